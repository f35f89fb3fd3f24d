"""Triangle-plane intersection, in one pass over the faces for each batch of planes.

Each vertex is ranked among the heights, so a face visits only the planes that cut it (Minetto et
al. 2017). A vertex on a plane counts as above it, so no cut is ambiguous.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from loopdraw.compiling import kernel, subroutine
from loopdraw.errors import InputError
from loopdraw.geometry.indexing import offsets, owners, scramble
from loopdraw.limits import MAX_CUTS

_BATCH = 400_000  # cuts worked on at once, which bounds memory
_SAMPLED = 61  # one face in so many
_MINUS_ZERO = np.uint64(1 << 63)


class Cuts(NamedTuple):
    """Where triangles meet planes, in plane order. The inside of a solid is left of each line."""

    lines: np.ndarray  # (n, 4): u0, v0, u1, v1
    planes: np.ndarray
    faces: np.ndarray


def inspect_mesh(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, bool]:
    """The (2, 3) bounds of the faces that have area, and whether the mesh is *balanced*.

    It is if each edge is used equally often in both directions, as in a closed, oriented mesh.
    """
    bounds = np.array([[np.inf] * 3, [-np.inf] * 3])
    # Few vertices lie outside the bounds of a sample of the faces, and only those need testing.
    _widen(vertices, faces[::_SAMPLED].copy(), np.empty(len(vertices), bool), bounds)
    _widen(vertices, faces, np.empty(len(vertices), bool), bounds)
    codes = np.empty((len(vertices), 2), np.uint64)
    return bounds, _is_balanced(vertices.view(np.uint64), faces, codes)


def cut(vertices: np.ndarray, faces: np.ndarray, heights: np.ndarray) -> Iterator[Cuts]:
    """Cut a mesh at the rising `heights`, yielding one batch of planes at a time."""
    ranks = heights.searchsorted(vertices[:, 2], side="right")
    changes = np.zeros(len(heights) + 1, np.int64)
    _count(ranks, faces, changes)
    starts = offsets(changes[:-1].cumsum())
    if starts[-1] > MAX_CUTS:
        raise InputError(
            f"the planes cut {starts[-1]:,} triangles, past the limit of {MAX_CUTS:,}; "
            "use fewer planes"
        )
    low = 0
    while low < len(heights):
        high = max(low + 1, int(starts.searchsorted(starts[low] + _BATCH, side="right")) - 1)
        slots = starts[low : high + 1] - starts[low]
        lines, sources = np.empty((slots[-1], 4)), np.empty(slots[-1], np.int64)
        planes = owners(slots) + low
        _cut(vertices, faces, ranks, heights, low, high, slots, lines, sources)
        yield Cuts(lines, planes, sources)
        low = high


@kernel()
def _is_balanced(bits: np.ndarray, faces: np.ndarray, codes: np.ndarray) -> bool:
    for i in range(len(bits)):
        code = ~np.uint64(0)
        for axis in range(3):
            code = scramble(
                code + (bits[i, axis] if bits[i, axis] != _MINUS_ZERO else np.uint64(0))
            )
        codes[i, 0], codes[i, 1] = code, scramble(~code)
    balance = np.uint64(0)  # a hash of each edge that changes sign with its direction
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        for _ in range(3):
            balance += codes[a, 0] * (codes[b, 1] - codes[c, 1])
            a, b, c = b, c, a
    return bool(balance == 0)


@kernel()
def _widen(vertices: np.ndarray, faces: np.ndarray, beyond: np.ndarray, bounds: np.ndarray) -> None:
    """Widen `bounds` to hold the `faces` that have area."""
    for i in range(len(vertices)):
        outside = False
        for axis in range(3):
            outside |= (vertices[i, axis] < bounds[0, axis]) | (vertices[i, axis] > bounds[1, axis])
        beyond[i] = outside
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        if (beyond[a] | beyond[b] | beyond[c]) and _has_area(vertices, a, b, c):
            for axis in range(3):
                x, y, z = vertices[a, axis], vertices[b, axis], vertices[c, axis]
                bounds[0, axis] = min(bounds[0, axis], x, y, z)
                bounds[1, axis] = max(bounds[1, axis], x, y, z)


@subroutine
def _has_area(vertices: np.ndarray, a: int, b: int, c: int) -> bool:
    for axis in range(3):
        other = (axis + 1) % 3
        one = (vertices[b, axis] - vertices[a, axis]) * (vertices[c, other] - vertices[a, other])
        two = (vertices[c, axis] - vertices[a, axis]) * (vertices[b, other] - vertices[a, other])
        if abs(one - two) > 1e-12 * abs(one):
            return True
    return False


@subroutine
def _by_rank(ranks: np.ndarray, faces: np.ndarray, face: int) -> tuple[int, int, int, bool]:
    """A face's corners from low to high, and whether that reverses it."""
    a, b, c, turned = faces[face, 0], faces[face, 1], faces[face, 2], False
    if ranks[a] > ranks[b]:
        a, b, turned = b, a, not turned
    if ranks[b] > ranks[c]:
        b, c, turned = c, b, not turned
    if ranks[a] > ranks[b]:
        a, b, turned = b, a, not turned
    return a, b, c, turned


@kernel()
def _count(ranks: np.ndarray, faces: np.ndarray, changes: np.ndarray) -> None:
    for face in range(len(faces)):
        a, _, c, _ = _by_rank(ranks, faces, face)
        if ranks[a] != ranks[c]:
            changes[ranks[a]] += 1
            changes[ranks[c]] -= 1


@kernel()
def _cut(
    vertices: np.ndarray,
    faces: np.ndarray,
    ranks: np.ndarray,
    heights: np.ndarray,
    low: int,
    high: int,
    slots: np.ndarray,
    lines: np.ndarray,
    sources: np.ndarray,
) -> None:
    for face in range(len(faces)):
        if ranks[faces[face, 0]] == ranks[faces[face, 1]] == ranks[faces[face, 2]]:
            continue
        a, b, c, turned = _by_rank(ranks, faces, face)
        for k in range(ranks[a] if ranks[a] > low else low, ranks[c] if ranks[c] < high else high):
            row = slots[k - low]
            slots[k - low] += 1
            sources[row] = face
            under, over, column = a, c, 2 if turned else 0
            for _ in range(2):
                # Measured from the upper end, so both faces of an edge get the very same point.
                share = (vertices[over, 2] - heights[k]) / (vertices[over, 2] - vertices[under, 2])
                for axis in range(2):
                    step = vertices[under, axis] - vertices[over, axis]
                    lines[row, column + axis] = vertices[over, axis] + share * step + 0.0
                under, over = (a, b) if k < ranks[b] else (b, c)
                column = 2 - column
