"""Contour tiling by dynamic programming (Keppel 1975; Fuchs, Kedem and Uselton 1977).

A strip of triangles between polylines a and b is a monotone path through the grid of vertex pairs
(i, j), where each move adds one triangle. The cheapest path satisfies

    C(i, j) = min(C(i - 1, j) + w(a[i - 1], a[i], b[j]), C(i, j - 1) + w(b[j - 1], b[j], a[i]))

with the weight w of `_cost`. A large grid is searched only in a band round the path of a coarser
one, as in FastDTW (Salvador and Chan 2007).
"""

import numba
import numpy as np

from loopdraw.geometry.meshing.boundary import Boundary, common_shift

FULL_TABLE = 10_000  # larger tables are searched only near the path of a coarser one
BAND = 3  # how near, in steps of the coarser table
TWIST_COST = 4.0  # makes corners join corners


def tile_ring(boundary: Boundary, lower: int, upper: int) -> np.ndarray:
    """The (m, 3) faces between two whole loops, given matching `lower` and `upper` vertices."""
    a, b = _run(boundary, lower, lower), _run(boundary, upper, upper)
    below, above = boundary.points[a], boundary.points[b]
    shift = common_shift(above.min(0) - below.min(0), above.max(0) - below.max(0))
    i, j = _path(below + shift, above, closed=True)
    # The start was a guess, so solve again from the middle of the path, which it affects least.
    lower, upper = a[i[len(i) // 2]], b[j[len(j) // 2]]
    a, b = _run(boundary, lower, lower), _run(boundary, upper, upper)
    return _triangles(a, b, *_path(boundary.points[a] + shift, boundary.points[b], closed=True))


def tile_arc(boundary: Boundary, ends: np.ndarray, middles: np.ndarray) -> np.ndarray:
    """The (m, 3) faces between two stretches of loop.

    `ends` are the first and the last (lower, upper) pair of vertices. The edge that joins each
    pair is split at a vertex from `middles`, where the caps meet it.
    """
    a, b = _run(boundary, *ends[:, 0]), _run(boundary, *ends[:, 1])
    faces = _triangles(a, b, *_path(boundary.points[a], boundary.points[b], closed=False))
    halves = []
    for face, match, middle in zip((faces[0], faces[-1]), ends, middles):
        halves += [np.where(face == corner, middle, face) for corner in match]
    return np.vstack([faces[1:-1], halves])


def _run(boundary: Boundary, first: int, last: int) -> np.ndarray:
    """The vertices from `first` to `last`; all the way round if they are the same."""
    if first < last:
        return np.arange(first, last + 1)
    loop = boundary.loop[first]
    start, end = boundary.loop_starts[loop : loop + 2]
    return np.concatenate([np.arange(first, end), np.arange(start, last + 1)])


def _triangles(a: np.ndarray, b: np.ndarray, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    lower, upper = a[i], b[j]
    return np.array([lower[:-1], np.where(i[1:] > i[:-1], lower[1:], upper[1:]), upper[:-1]]).T


def _path(a: np.ndarray, b: np.ndarray, closed: bool) -> np.ndarray:
    """The cheapest monotone path, as (2, steps) pairs (i, j), from the first points to the last."""
    n, m = len(a) - 1, len(b) - 1
    low, high = np.zeros(n + 1, dtype=np.int64), np.full(n + 1, m)
    if n * m > FULL_TABLE:
        rows, columns = (np.linspace(0, k, max(k // 3, min(k, 48)) + 1, dtype=int) for k in (n, m))
        i, j = _path(a[rows], b[columns], closed)
        early = np.searchsorted(rows[np.minimum(i + BAND, len(rows) - 1)], np.arange(n + 1))
        late = np.searchsorted(rows[np.maximum(i - BAND, 0)], np.arange(n + 1), side="right") - 1
        low = columns[np.maximum(j[early] - BAND, 0)]
        high = columns[np.minimum(j[late] + BAND, len(columns) - 1)]
    if closed:  # a path that went right round one vertex would use an edge twice
        high[0], low[n] = min(high[0], m // 2), max(low[n], m // 2 + 1)
        high[: n // 2 + 1] = np.minimum(high[: n // 2 + 1], m - 1)
        low[n // 2 + 1 :] = np.maximum(low[n // 2 + 1 :], 1)
    cells = np.cumsum(high - low + 1)
    path = np.empty((2, n + m + 1), dtype=np.int64)
    costs, tables = np.empty((2, cells[-1])), np.empty((2, max(n, m) + 1, 7))
    _tabulate(a, closed, tables[0])
    _tabulate(b, closed, tables[1])
    _cheapest(tables, low, high, cells - high - 1, costs, path)
    return path


@numba.njit(cache=True, nogil=True)
def _tabulate(points: np.ndarray, closed: bool, table: np.ndarray) -> None:
    """A row for each point: itself, the directions in and out, and the length of the edge in."""
    last = len(points) - 1
    for i in range(last + 1):
        table[i, 0], table[i, 1] = points[i, 0], points[i, 1]
        if i:
            dx, dy = points[i, 0] - points[i - 1, 0], points[i, 1] - points[i - 1, 1]
            table[i, 6] = size = (dx * dx + dy * dy) ** 0.5 + 1e-300
            table[i, 2] = table[i - 1, 4] = dx / size
            table[i, 3] = table[i - 1, 5] = dy / size
    for k in range(2):
        table[0, 2 + k] = table[last if closed else 1, 2 + k]
        table[last, 4 + k] = table[1 if closed else last, 2 + k]


@numba.njit(cache=True, nogil=True)
def _cost(tables: np.ndarray, side: int, i: int, j: int) -> float:
    """The weight of the triangle from the edge into point `i` of one side to point `j` opposite.

    w = size (reach + TWIST_COST (1 - cos θ) (reach + size)), where size is the edge's length, reach
    is from its middle to the tip, and θ is its least angle to the two edges at the tip.
    """
    size, x, y, tip = tables[side, i, 6], tables[side, i, 2], tables[side, i, 3], 1 - side
    dx = tables[side, i, 0] - x * size / 2 - tables[tip, j, 0]
    dy = tables[side, i, 1] - y * size / 2 - tables[tip, j, 1]
    reach = (dx * dx + dy * dy) ** 0.5
    agreement = max(
        x * tables[tip, j, 2] + y * tables[tip, j, 3], x * tables[tip, j, 4] + y * tables[tip, j, 5]
    )
    return size * (reach + TWIST_COST * (1 - agreement) * (reach + size))


@numba.njit(cache=True, nogil=True)
def _cheapest(
    tables: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    rows: np.ndarray,
    costs: np.ndarray,
    path: np.ndarray,
) -> None:
    """Cell (i, j), for j from low[i] to high[i], is at rows[i] + j: its cost, and its last move."""
    for i in range(len(low)):
        for j in range(low[i], high[i] + 1):
            best, move = (np.inf if i + j else 0.0), 0
            for side in range(2):
                row, column = i - 1 + side, j - side
                if row >= 0 and low[row] <= column <= high[row]:
                    cost = costs[0, rows[row] + column]
                    cost += _cost(tables, side, j if side else i, i if side else j)
                    if cost < best:
                        best, move = cost, side
            costs[0, rows[i] + j], costs[1, rows[i] + j] = best, move
    i, j = len(low) - 1, high[-1]
    while i + j:
        path[0, i + j], path[1, i + j] = i, j
        if costs[1, rows[i] + j]:
            j -= 1
        else:
            i -= 1
    path[0, 0] = path[1, 0] = 0
