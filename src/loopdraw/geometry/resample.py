"""Give loops a fixed number of points: corners first, the rest evenly along the outline."""

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from loopdraw.errors import InputError, check_count
from loopdraw.geometry.indexing import owners
from loopdraw.geometry.polygons import project_onto_segment
from loopdraw.geometry.spatial.segments import crossing, near_pairs
from loopdraw.geometry.stack import LoopStack, Packed, as_loop
from loopdraw.limits import MAX_POINTS_PER_LOOP, MAX_STACK_POINTS

_CORNER = np.cos(np.radians(28))  # a sharper turn than this is kept
# In units of the even spacing:
_DETAIL = 0.01  # a smaller bump has no corners
_STRAY = 0.08  # a vertex farther than this from the result is kept, though it is no corner
_CROWDED = 0.5  # a polygon with no shorter side keeps every vertex, if it has room


def check_points(points: object) -> int:
    return check_count("points", points, 3, MAX_POINTS_PER_LOOP)


def resample_loop(loop: ArrayLike, points: int) -> np.ndarray:
    """`loop` as (points, 2), wound the same way, beginning near its +u side."""
    outline = as_loop(loop, "the loop")
    alone = Packed(outline, np.array([0, len(outline)]), np.array([0, 1]))
    return resample_packed(alone, check_points(points)).points


def resample_stack(stack: LoopStack, points: int) -> LoopStack:
    """`stack` with `points` points in each loop."""
    return stack.replace(loops=resample_packed(stack.packed, check_points(points)))


def resample_packed(packed: Packed, count: int) -> Packed:
    """Resample every loop. Points stay on the outline, except where a thin wall would cross."""
    points, starts = (np.require(array, requirements=["C", "W"]) for array in packed[:2])
    loops = len(starts) - 1
    if loops * count > MAX_STACK_POINTS:
        raise InputError(
            f"{loops:,} loops of {count:,} points are past the limit of {MAX_STACK_POINTS:,} points"
        )
    lines, lost = np.empty((loops * count, 4)), np.empty(loops * count)
    if loops:
        longest = int((starts[1:] - starts[:-1]).max())
        ring, work = np.empty((longest + 1, 3)), np.empty((3, count + 1))
        _resample(points, starts, ring, np.empty((4, count + 1), np.int64), work, lines, lost)
        planes = owners(packed.plane_starts).repeat(count)
        for _ in range(3):
            if not lost.any() or not _part(lines, lost, near_pairs(lines, planes, 0.0), count):
                break
    return Packed(lines[:, :2].copy(), np.arange(loops + 1) * count, packed.plane_starts)


@njit(cache=True, nogil=True, error_model="numpy")
def _resample(
    points: np.ndarray,
    starts: np.ndarray,
    ring: np.ndarray,
    marks: np.ndarray,
    work: np.ndarray,
    lines: np.ndarray,
    lost: np.ndarray,
) -> None:
    count = marks.shape[1] - 1
    for loop in range(len(starts) - 1):
        size = starts[loop + 1] - starts[loop]
        home = _unroll(points, starts[loop], size, ring)
        spacing = ring[size, 2] / count
        kept = _corners(ring, size, count, spacing, marks, work)
        while True:
            _space(ring[size, 2], ring, kept, home, marks, work)
            stray, error = _place(ring, size, work, loop * count, lines, lost)
            if kept == count or error <= (_STRAY * spacing) ** 2:
                break
            place = kept
            while place and marks[0, place - 1] > stray:
                marks[0, place] = marks[0, place - 1]
                place -= 1
            marks[0, place] = stray
            kept += 1


@njit(cache=True, nogil=True, error_model="numpy")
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
    middle, home, farthest = ring[0, 1] + moment / length, 0.0, -np.inf
    for i in range(size):
        if (ring[i, 1] > middle) != (ring[i + 1, 1] > middle):
            part = (middle - ring[i, 1]) / (ring[i + 1, 1] - ring[i, 1])
            u = ring[i, 0] + part * (ring[i + 1, 0] - ring[i, 0])
            if u > farthest:
                home, farthest = ring[i, 2] + part * (ring[i + 1, 2] - ring[i, 2]), u
    return home


@njit(cache=True, nogil=True, error_model="numpy")
def _corners(
    ring: np.ndarray, size: int, count: int, spacing: float, marks: np.ndarray, work: np.ndarray
) -> int:
    """List the vertices to keep in `marks[0]`, in order, and return their number.

    Douglas-Peucker, worst stretch first, finds the vertices that matter; the sharp ones stay.
    A stretch runs from `marks[1]` to the start of stretch `marks[2]`, and strays at `marks[3]`.
    """
    marks[1, 0], marks[2, 0] = 0, 0
    found, split, slack = 1, 0, (_DETAIL * spacing) ** 2
    while True:
        stretch = split
        for _ in range(2):
            a, b = marks[1, stretch], marks[1, marks[2, stretch]] if marks[2, stretch] else size
            worst, where = 0.0, a
            for i in range(a + 1, b):
                off = project_onto_segment(
                    ring[i, 0], ring[i, 1], ring[a, 0], ring[a, 1], ring[b, 0], ring[b, 1]
                )
                if off[1] > worst * (1 + 1e-9):  # of a parallel side, take the end
                    worst, where = off[1], i
            work[0, stretch], marks[3, stretch] = worst, where
            stretch = found - 1
        worst = 0.0
        for stretch in range(found):
            if work[0, stretch] > worst:
                split, worst = stretch, work[0, stretch]
        if found == count or worst <= slack:
            break
        marks[1, found], marks[2, found] = marks[3, split], marks[2, split]
        marks[2, split] = found
        found += 1
    roomy, stretch = worst <= slack * 1e-6, 0
    for i in range(found):
        marks[3, i], stretch = marks[1, stretch], marks[2, stretch]
    marks[3, found] = size
    for i in range(found):
        roomy &= ring[marks[3, i + 1], 2] - ring[marks[3, i], 2] >= _CROWDED * spacing
    kept = 0
    for i in range(found):
        a, b, c = marks[3, i - 1 if i else found - 1], marks[3, i], marks[3, i + 1]
        u0, v0 = ring[b, 0] - ring[a, 0], ring[b, 1] - ring[a, 1]
        u1, v1 = ring[c, 0] - ring[b, 0], ring[c, 1] - ring[b, 1]
        if roomy or u0 * u1 + v0 * v1 < _CORNER * np.sqrt((u0**2 + v0**2) * (u1**2 + v1**2)):
            marks[0, kept] = b
            kept += 1
    return kept


@njit(cache=True, nogil=True, error_model="numpy")
def _space(
    length: float, ring: np.ndarray, kept: int, home: float, marks: np.ndarray, work: np.ndarray
) -> None:
    """Put in `work[1]` how far along each point lies, with the widest gap as small as can be."""
    count, runs = marks.shape[1] - 1, kept if kept else 1
    for i in range(runs):
        work[0, i] = ring[marks[0, i], 2] if kept else home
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
            away = length / 2 - abs(abs(along - home) - length / 2)
            if away < nearest - 1e-9 * length:
                first, nearest = row, away
            row += 1
    for row in range(count + 1):
        work[1, row] = work[2, first + row if first + row < count else first + row - count]


@njit(cache=True, nogil=True, error_model="numpy")
def _place(
    ring: np.ndarray, size: int, work: np.ndarray, row: int, lines: np.ndarray, lost: np.ndarray
) -> tuple[int, float]:
    """Write the edges, and how deep each cuts into the solid; return the vertex missed most."""
    edge, stray, error = 0, 0, 0.0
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
                    stray, error = passed, off
                left = (u - u0) * (ring[passed, 1] - v0) - (v - v0) * (ring[passed, 0] - u0)
                if left < 0 and off > deepest:
                    deepest = off
            lines[row, 0], lines[row, 1], lines[row, 2], lines[row, 3] = u0, v0, u, v
            lost[row] = np.sqrt(deepest)
            row += 1
        u0, v0 = u, v
    return stray, error


@njit(cache=True, nogil=True, error_model="numpy")
def _part(lines: np.ndarray, lost: np.ndarray, pairs: np.ndarray, count: int) -> bool:
    """Move edges that cross out by what they cut off the solid. True if any moved."""
    moved = False
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        gap = abs(i - j)
        if ((gap == 1 or gap == count - 1) and i // count == j // count) or lost[i] + lost[j] == 0:
            continue
        if crossing(lines, i, j) >= 0:
            for _ in range(2):
                du, dv = lines[i, 2] - lines[i, 0], lines[i, 3] - lines[i, 1]
                push = lost[i] / np.sqrt(du * du + dv * dv)
                base = i - i % count
                before, after = base + (i + count - 1) % count, base + (i + 1) % count
                for axis in range(2):
                    shift = -du * push if axis else dv * push
                    lines[before, 2 + axis] = lines[i, axis] = lines[i, axis] + shift
                    lines[after, axis] = lines[i, 2 + axis] = lines[i, 2 + axis] + shift
                lost[i] = 0.0
                i, j = j, i
            moved = True
    return moved
