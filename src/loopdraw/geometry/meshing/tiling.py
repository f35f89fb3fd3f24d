"""Contour tiling by dynamic programming (Keppel 1975; Fuchs, Kedem and Uselton 1977).

A strip of triangles between polylines a and b is a monotone path through the grid of vertex pairs
(i, j), where each move adds one triangle. The cheapest path satisfies

    C(i, j) = min(C(i - 1, j) + w(a[i - 1], a[i], b[j]), C(i, j - 1) + w(b[j - 1], b[j], a[i]))

with the weight w of `_cost`. A large grid is searched only in a band round the path of a coarser
one, as in FastDTW (Salvador and Chan 2007).
"""

import math

import numpy as np

from loopdraw.compiling import kernel, subroutine
from loopdraw.geometry.indexing import offsets, successors
from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.strips import Strips

FULL_TABLE = 2_500  # larger tables are searched only near the path of a coarser one
COARSEST = 48  # a polyline keeps this many edges in the coarsest table
BAND = 3  # how near, in steps of the coarser table
TWIST_COST = 4.0  # makes corners join corners


def tile(boundary: Boundary, rings: np.ndarray, motions: np.ndarray, arcs: np.ndarray) -> Strips:
    """Triangulate between corresponding stretches of loop.

    Args:
        boundary: The loops.
        rings: (n, 2) a lower and an upper vertex of each two loops that correspond all round.
        motions: (n, 2) complex numbers (a, b), such that a p + b lays each lower loop on its upper.
        arcs: (m, 2, 2) the first and the last (lower, upper) vertices of each shorter stretch.
    """
    firsts, lasts = np.vstack([rings, arcs[:, 0]]), np.vstack([rings, arcs[:, 1]])
    starts, sizes = boundary.loop_starts[boundary.loop[firsts]], boundary.loop_size(firsts)
    counts = (lasts - firsts - 1) % sizes + 1
    runs = np.stack([starts, sizes, firsts - starts, counts], axis=2)
    motions = np.vstack([motions, np.tile([1 + 0j, 0], (len(arcs), 1))]).view(np.float64)
    ends, longest = offsets(counts.sum(axis=1)), counts.max(initial=0) + 1
    triangles, spans = np.empty((3, ends[-1]), np.int64), np.empty(ends[-1])
    _tile(
        boundary.points,
        runs,
        motions,
        len(rings),
        np.zeros((2, 7, longest)),
        np.empty((2, longest)),
        np.empty((3, longest), np.int64),
        np.empty((2, 2 * longest), np.int64),
        np.empty((2, max(FULL_TABLE, COARSEST**2) + 40 * (BAND + 1) * longest)),
        triangles,
        spans,
    )
    following = successors(ends)
    following[ends[len(rings) + 1 :] - 1] = -1
    return Strips(triangles[:2].T, triangles[2], following, spans)


@kernel()
def _tile(
    points: np.ndarray,
    runs: np.ndarray,
    motions: np.ndarray,
    rings: int,
    tables: np.ndarray,
    weights: np.ndarray,
    band: np.ndarray,
    path: np.ndarray,
    costs: np.ndarray,
    triangles: np.ndarray,
    spans: np.ndarray,
) -> None:
    """`runs[strip, side]` is its loop's start and size, its first vertex there, and its edges."""
    done = 0
    for strip in range(len(runs)):
        closed, n, m = strip < rings, runs[strip, 0, 3], runs[strip, 1, 3]
        for attempt in range(1 + closed):
            if attempt:  # the start was a guess, so solve again from where it matters least
                for side in range(2):
                    runs[strip, side, 2] += path[side, (n + m + 1) // 2]
            stride, rows, columns = 1, 0, 0
            while max(n // stride, 1) * max(m // stride, 1) > FULL_TABLE or (
                stride > 1 and max(n, m) // stride > COARSEST
            ):
                stride *= 3
            while stride:
                coarse_rows, coarse_columns = rows, columns
                rows = max(n // stride, min(n, COARSEST))
                columns = max(m // stride, min(m, COARSEST))
                for side in range(2):
                    count = columns if side else rows
                    _tabulate(points, runs, motions, strip, side, count, closed, tables)
                _band(path, coarse_rows, coarse_columns, rows, columns, closed, band)
                _cheapest(tables, weights, band, rows, costs, path)
                stride //= 3
        for step in range(n + m):
            i, j = path[0, step], path[1, step]
            for side in range(2):
                along = runs[strip, side, 2] + path[side, step]
                triangles[side, done] = runs[strip, side, 0] + along % runs[strip, side, 1]
            triangles[2, done] = path[1, step + 1] - j
            du, dv = tables[0, 0, i] - tables[1, 0, j], tables[0, 1, i] - tables[1, 1, j]
            spans[done] = math.sqrt(du * du + dv * dv)
            done += 1


@subroutine
def _band(
    path: np.ndarray, coarse_n: int, coarse_m: int, n: int, m: int, closed: bool, band: np.ndarray
) -> None:
    """For each row: its first and last column near the coarse `path`, and its offset in `costs`."""
    early = late = cells = 0
    for i in range(n + 1):
        low, high = 0, m
        if coarse_n:
            while (path[0, early] + BAND) * n < i * coarse_n:
                early += 1
            while late < coarse_n + coarse_m and (path[0, late + 1] - BAND) * n <= i * coarse_n:
                late += 1
            low = max(path[1, early] - BAND, 0) * m // coarse_m
            high = min(path[1, late] + BAND, coarse_m) * m // coarse_m
        if closed:  # a path that went right round one vertex would use an edge twice
            high = min(high, m // 2 if i == 0 else m - 1 if i <= n // 2 else m)
            low = max(low, m // 2 + 1 if i == n else 1 if i > n // 2 else 0)
        band[0, i], band[1, i], band[2, i] = low, high, cells - low
        cells += high - low + 1


@subroutine
def _tabulate(
    points: np.ndarray,
    runs: np.ndarray,
    motions: np.ndarray,
    strip: int,
    side: int,
    last: int,
    closed: bool,
    tables: np.ndarray,
) -> None:
    """A column for `last` + 1 points: itself, the directions in and out, and the length in."""
    for i in range(last + 1):
        along = runs[strip, side, 2] + i * runs[strip, side, 3] // last
        vertex = runs[strip, side, 0] + along % runs[strip, side, 1]
        u, v = points[vertex, 0], points[vertex, 1]
        if not side:
            u, v = (
                motions[strip, 0] * u - motions[strip, 1] * v + motions[strip, 2],
                motions[strip, 1] * u + motions[strip, 0] * v + motions[strip, 3],
            )
        tables[side, 0, i], tables[side, 1, i] = u, v
        if i:
            du, dv = u - tables[side, 0, i - 1], v - tables[side, 1, i - 1]
            tables[side, 6, i] = size = math.sqrt(du * du + dv * dv) + 1e-300
            tables[side, 2, i] = tables[side, 4, i - 1] = du / size
            tables[side, 3, i] = tables[side, 5, i - 1] = dv / size
    for k in range(2):
        tables[side, 2 + k, 0] = tables[side, 2 + k, last if closed else 1]
        tables[side, 4 + k, last] = tables[side, 2 + k, 1 if closed else last]


@subroutine
def _cost(tables: np.ndarray, side: int, i: int, j: int) -> float:
    """The weight of the triangle from the edge into point `i` of one side to point `j` opposite.

    w = size (reach + TWIST_COST (1 - cos θ) (reach + size)), where size is the edge's length, reach
    is from its middle to the tip, and θ is its least angle to the two edges at the tip.
    """
    size, x, y, tip = tables[side, 6, i], tables[side, 2, i], tables[side, 3, i], 1 - side
    dx = tables[side, 0, i] - x * size / 2 - tables[tip, 0, j]
    dy = tables[side, 1, i] - y * size / 2 - tables[tip, 1, j]
    reach = math.sqrt(dx * dx + dy * dy)
    agreement = max(
        x * tables[tip, 2, j] + y * tables[tip, 3, j], x * tables[tip, 4, j] + y * tables[tip, 5, j]
    )
    return size * (reach + TWIST_COST * (1 - agreement) * (reach + size))


@subroutine
def _cheapest(
    tables: np.ndarray,
    weights: np.ndarray,
    band: np.ndarray,
    n: int,
    costs: np.ndarray,
    path: np.ndarray,
) -> None:
    """Write the cheapest `path`. Each cell of the `band` holds its cost, and its last move."""
    for i in range(n + 1):
        low, high, row = band[0, i], band[1, i] + 1, band[2, i]
        for k in range(np.uint64(low), np.uint64(high)):  # apart and unsigned, to be vectorised
            weights[0, k], weights[1, k] = _cost(tables, 0, i, k), _cost(tables, 1, k, i)
        first, last, before = (band[0, i - 1], band[1, i - 1], band[2, i - 1]) if i else (1, 0, 0)
        best = np.inf
        for j in range(low, high):
            across = costs[0, before + j] + weights[0, j] if first <= j <= last else np.inf
            along = best + weights[1, j]
            move = along < across
            best = (along if move else across) if i + j else 0.0
            costs[0, row + j], costs[1, row + j] = best, move
    i, j = n, band[1, n]
    while i + j:
        path[0, i + j], path[1, i + j] = i, j
        if costs[1, band[2, i] + j]:
            j -= 1
        else:
            i -= 1
    path[0, 0] = path[1, 0] = 0
