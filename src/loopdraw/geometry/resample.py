"""Give loops a fixed number of points: corners first, the rest evenly by arc length.

Corners are the sharp vertices of a Douglas-Peucker simplification (Douglas and Peucker 1973).
The vertex that the result misses most is then kept too, until the error is small enough.
"""

import numpy as np
from numpy.typing import ArrayLike

from loopdraw.compiling import kernel, subroutine
from loopdraw.errors import InputError, check_count
from loopdraw.geometry.indexing import owners
from loopdraw.geometry.polygons import project_onto_segment
from loopdraw.geometry.spatial.segments import crossing, near_pairs
from loopdraw.geometry.stack import LoopStack, PackedLoops, as_loop
from loopdraw.limits import MAX_POINTS_PER_LOOP, MAX_STACK_POINTS

_CORNER_COSINE = np.cos(np.radians(28))  # a sharper turn than this is kept
# In units of the even spacing:
_MIN_DETAIL = 0.01  # a smaller bump has no corners
_MAX_ERROR = 0.08  # a vertex farther than this from the result is kept, even if it is no corner
_MIN_SIDE = 0.5  # a polygon with no shorter side keeps every vertex, if there are enough points


def check_points(points: object) -> int:
    """`points` as a valid number of points for one loop."""
    return check_count("points", points, 3, MAX_POINTS_PER_LOOP)


def resample_loop(loop: ArrayLike, points: int) -> np.ndarray:
    """Resample one loop, keeping its corners.

    Args:
        loop: (n, 2) vertices, wound either way.
        points: How many points the result has, at least 3.

    Returns:
        (points, 2) vertices, wound the same way, beginning on the loop's +u side.
    """
    outline = as_loop(loop, "the loop")
    alone = PackedLoops(outline, np.array([0, len(outline)]), np.array([0, 1]))
    return resample_packed(alone, check_points(points)).points


def resample_stack(stack: LoopStack, points: int) -> LoopStack:
    """A copy of `stack` in which each loop has `points` points; see `resample_loop`."""
    return stack.replace(loops=resample_packed(stack.packed, check_points(points)))


def resample_packed(packed: PackedLoops, count: int) -> PackedLoops:
    """Give every loop of `packed` `count` points.

    They lie on the loop, except where the two sides of a thin wall would then cross.
    """
    points, starts = (np.require(array, requirements=["C", "W"]) for array in packed[:2])
    loops = len(starts) - 1
    if loops * count > MAX_STACK_POINTS:
        raise InputError(
            f"{loops:,} loops of {count:,} points are past the limit of {MAX_STACK_POINTS:,} points"
        )
    lines, depths = np.empty((loops * count, 4)), np.empty(loops * count)
    if loops:
        longest = int((starts[1:] - starts[:-1]).max())
        ring, work = np.empty((longest + 1, 3)), np.empty((3, count + 1))
        _resample(points, starts, ring, np.empty((4, count + 1), np.int64), work, lines, depths)
        planes = owners(packed.plane_starts).repeat(count)
        for _ in range(3):
            if not depths.any() or not _uncross(
                lines, depths, near_pairs(lines, planes, 0.0), count
            ):
                break
    return PackedLoops(lines[:, :2].copy(), np.arange(loops + 1) * count, packed.plane_starts)


@kernel()
def _resample(
    points: np.ndarray,
    starts: np.ndarray,
    ring: np.ndarray,
    marks: np.ndarray,
    work: np.ndarray,
    lines: np.ndarray,
    depths: np.ndarray,
) -> None:
    count = marks.shape[1] - 1
    for loop in range(len(starts) - 1):
        size = starts[loop + 1] - starts[loop]
        origin = _unroll(points, starts[loop], size, ring)
        spacing = ring[size, 2] / count
        kept = _corners(ring, size, count, spacing, marks, work)
        while True:
            _distribute(ring[size, 2], ring, kept, origin, marks, work)
            worst_vertex, error = _place(ring, size, work, loop * count, lines, depths)
            if kept == count or error <= (_MAX_ERROR * spacing) ** 2:
                break
            place = kept
            while place and marks[0, place - 1] > worst_vertex:
                marks[0, place] = marks[0, place - 1]
                place -= 1
            marks[0, place] = worst_vertex
            kept += 1


@subroutine
def _unroll(points: np.ndarray, begin: int, size: int, ring: np.ndarray) -> float:
    """Fill `ring` with (u, v, length so far) from an extreme vertex round to itself.

    Returns the length at which the loop's +u side is level with its middle. Starting there
    puts the points of neighbouring planes, and of a wall's two sides, in step.
    """
    first, farthest = 0, -np.inf
    for i in range(size):
        reach = points[begin + i, 0] + 0.37 * points[begin + i, 1]
        if reach > farthest:
            first, farthest = i, reach
    length = moment = 0.0
    for i in range(size + 1):
        row = begin + (first + i if first + i < size else first + i - size)
        ring[i, 0], ring[i, 1] = points[row, 0], points[row, 1]
        if i:
            du, dv = ring[i, 0] - ring[i - 1, 0], ring[i, 1] - ring[i - 1, 1]
            step = np.sqrt(du * du + dv * dv)
            length += step
            moment += step * (ring[i, 1] - dv / 2 - ring[0, 1])
        ring[i, 2] = length
    middle, origin, farthest = ring[0, 1] + moment / length, 0.0, -np.inf
    for i in range(size):
        if (ring[i, 1] > middle) != (ring[i + 1, 1] > middle):
            part = (middle - ring[i, 1]) / (ring[i + 1, 1] - ring[i, 1])
            u = ring[i, 0] + part * (ring[i + 1, 0] - ring[i, 0])
            if u > farthest:
                origin, farthest = ring[i, 2] + part * (ring[i + 1, 2] - ring[i, 2]), u
    return origin


@subroutine
def _corners(
    ring: np.ndarray, size: int, count: int, spacing: float, marks: np.ndarray, work: np.ndarray
) -> int:
    """List the vertices to keep in `marks[0]`, in order, and return their number.

    Douglas-Peucker splits the worst chord first; of its vertices, the sharp ones are kept. Chords
    are a linked list: `marks[1]` is the first vertex, `marks[2]` the next chord, and `marks[3]`
    the vertex farthest from it.
    """
    marks[1, 0], marks[2, 0] = 0, 0
    found, split, slack = 1, 0, (_MIN_DETAIL * spacing) ** 2
    while True:
        chord = split
        for _ in range(2):
            a, b = marks[1, chord], marks[1, marks[2, chord]] if marks[2, chord] else size
            worst, where = 0.0, a
            for i in range(a + 1, b):
                off = project_onto_segment(
                    ring[i, 0], ring[i, 1], ring[a, 0], ring[a, 1], ring[b, 0], ring[b, 1]
                )
                if off[1] > worst * (1 + 1e-9):  # on a side parallel to the chord, keep its end
                    worst, where = off[1], i
            work[0, chord], marks[3, chord] = worst, where
            chord = found - 1
        worst = 0.0
        for chord in range(found):
            if work[0, chord] > worst:
                split, worst = chord, work[0, chord]
        if found == count or worst <= slack:
            break
        marks[1, found], marks[2, found] = marks[3, split], marks[2, split]
        marks[2, split] = found
        found += 1
    keep_all, chord = worst <= slack * 1e-6, 0
    for i in range(found):
        marks[3, i], chord = marks[1, chord], marks[2, chord]
    marks[3, found] = size
    for i in range(found):
        keep_all &= ring[marks[3, i + 1], 2] - ring[marks[3, i], 2] >= _MIN_SIDE * spacing
    kept = 0
    for i in range(found):
        a, b, c = marks[3, i - 1 if i else found - 1], marks[3, i], marks[3, i + 1]
        u0, v0 = ring[b, 0] - ring[a, 0], ring[b, 1] - ring[a, 1]
        u1, v1 = ring[c, 0] - ring[b, 0], ring[c, 1] - ring[b, 1]
        if keep_all or u0 * u1 + v0 * v1 < _CORNER_COSINE * np.sqrt(
            (u0**2 + v0**2) * (u1**2 + v1**2)
        ):
            marks[0, kept] = b
            kept += 1
    return kept


@subroutine
def _distribute(
    length: float, ring: np.ndarray, kept: int, origin: float, marks: np.ndarray, work: np.ndarray
) -> None:
    """Put each point's arc length in `work[1]`, so that the widest gap is as small as possible."""
    count, runs = marks.shape[1] - 1, kept if kept else 1
    for i in range(runs):
        work[0, i] = ring[marks[0, i], 2] if kept else origin
    work[0, runs] = work[0, 0] + length
    spare = count
    for i in range(runs):
        share = (work[0, i + 1] - work[0, i]) / length if length > 0 else 0.0
        marks[1, i] = 1 + int(share * (count - runs) * 0.999999)
        spare -= marks[1, i]
    for _ in range(spare):
        widest, gap = 0, 0.0
        for i in range(runs):
            if work[0, i + 1] - work[0, i] > gap * marks[1, i] * 1.000001:
                widest, gap = i, (work[0, i + 1] - work[0, i]) / marks[1, i]
        marks[1, widest] += 1
    row, first, nearest = 0, 0, np.inf
    for i in range(runs):
        for step in range(marks[1, i]):
            along = work[0, i] + (work[0, i + 1] - work[0, i]) * step / marks[1, i]
            work[2, row] = along = along - length if along >= length else along
            away = length / 2 - abs(abs(along - origin) - length / 2)
            if away < nearest - 1e-9 * length:
                first, nearest = row, away
            row += 1
    for row in range(count + 1):
        work[1, row] = work[2, first + row if first + row < count else first + row - count]


@subroutine
def _place(
    ring: np.ndarray, size: int, work: np.ndarray, row: int, lines: np.ndarray, depths: np.ndarray
) -> tuple[int, float]:
    """Write the edges, and how deep each cuts into the solid; return the vertex missed most."""
    edge, worst_vertex, error = 0, 0, 0.0
    u0 = v0 = 0.0
    for i in range(work.shape[1]):
        along, passed = work[1, i], edge
        if along < ring[edge, 2]:
            edge = 0
        while edge < size - 1 and ring[edge + 1, 2] <= along:
            edge += 1
        part = (along - ring[edge, 2]) / (ring[edge + 1, 2] - ring[edge, 2] + 1e-300)
        u = ring[edge, 0] + part * (ring[edge + 1, 0] - ring[edge, 0])
        v = ring[edge, 1] + part * (ring[edge + 1, 1] - ring[edge, 1])
        if i:
            deepest = 0.0
            while passed != edge:
                passed = passed + 1 if passed + 1 < size else 0
                off = project_onto_segment(ring[passed, 0], ring[passed, 1], u0, v0, u, v)[1]
                if off > error:
                    worst_vertex, error = passed, off
                left = (u - u0) * (ring[passed, 1] - v0) - (v - v0) * (ring[passed, 0] - u0)
                if left < 0 and off > deepest:
                    deepest = off
            lines[row, 0], lines[row, 1], lines[row, 2], lines[row, 3] = u0, v0, u, v
            depths[row] = np.sqrt(deepest)
            row += 1
        u0, v0 = u, v
    return worst_vertex, error


@kernel()
def _uncross(lines: np.ndarray, depths: np.ndarray, pairs: np.ndarray, count: int) -> bool:
    """Push crossing edges outwards by the `depths` that they cut off. True if any moved."""
    moved = False
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        gap = abs(i - j)
        if ((gap == 1 or gap == count - 1) and i // count == j // count) or depths[i] + depths[
            j
        ] == 0:
            continue
        if crossing(lines, i, lines, j) >= 0:
            for _ in range(2):
                du, dv = lines[i, 2] - lines[i, 0], lines[i, 3] - lines[i, 1]
                push = depths[i] / np.sqrt(du * du + dv * dv)
                base = i - i % count
                before, after = base + (i + count - 1) % count, base + (i + 1) % count
                for axis in range(2):
                    shift = -du * push if axis else dv * push
                    lines[before, 2 + axis] = lines[i, axis] = lines[i, axis] + shift
                    lines[after, axis] = lines[i, 2 + axis] = lines[i, 2 + axis] + shift
                depths[i] = 0.0
                i, j = j, i
            moved = True
    return moved
