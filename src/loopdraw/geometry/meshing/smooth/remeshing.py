"""Give patches of surface small, well-shaped triangles, leaving their borders as they are.

Long edges are split, edges are flipped until they are Delaunay, and vertices slide along the
surface towards their neighbours (after Botsch and Kobbelt 2004). Half-edge 3f + i runs from corner
i of face f to the next.
"""

import numpy as np

from loopdraw.compiling import kernel, subroutine

LONG = 1.5  # an edge of more than this many times the wanted size is split


def twin_edges(faces: np.ndarray) -> np.ndarray:
    """For each half-edge, the one that runs the other way; -1 on a border."""
    start, end = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    keys, wanted = start << 32 | end, end << 32 | start
    order = np.argsort(keys)
    twins = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
    return np.where(keys[twins] == wanted, twins, -1)


def remesh(
    vertices: np.ndarray, faces: np.ndarray, fixed: np.ndarray, sizes: np.ndarray, rounds: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Refine an open mesh until no inner edge is much longer than the `sizes` at its ends.

    No inner edge is left between two `fixed` vertices, which are those on the border.

    Returns:
        The vertices with more added, the faces, and for each vertex an old one of its patch.
    """
    corners, twins = faces.ravel().copy(), twin_edges(faces)
    points, source = np.column_stack([vertices, sizes, fixed]), np.arange(len(vertices))
    for _ in range(rounds):
        _flip_edges(points, corners, twins, np.empty(4 * len(corners), np.int64))
        count, room = len(points), len(corners) // 6 + 1
        points = np.vstack([points, np.zeros((room, 5))])
        source = np.r_[source, np.zeros(room, np.int64)]
        used = len(corners)
        corners, twins = (np.r_[a, np.zeros(6 * room, np.int64)] for a in (corners, twins))
        added = _split_edges(points, source, count, corners, twins, used, np.zeros(used, np.bool_))
        points, source = points[: count + added], source[: count + added]
        corners, twins = corners[: used + 6 * added], twins[: used + 6 * added]
        if not added:
            break
    _flip_edges(points, corners, twins, np.empty(4 * len(corners), np.int64))
    return points[:, :3].copy(), corners.reshape(-1, 3), source


@subroutine
def _next(edge: int) -> int:
    return edge - 2 if edge % 3 == 2 else edge + 1


@subroutine
def _squared(points: np.ndarray, a: int, b: int) -> float:
    x, y, z = points[a, 0] - points[b, 0], points[a, 1] - points[b, 1], points[a, 2] - points[b, 2]
    return x * x + y * y + z * z + 1e-300


@subroutine
def _join(twins: np.ndarray, edge: int, twin: int) -> None:
    twins[edge] = twin
    if twin >= 0:
        twins[twin] = edge


@kernel()
def _flip_edges(
    points: np.ndarray, corners: np.ndarray, twins: np.ndarray, todo: np.ndarray
) -> None:
    """Rows of `points` are (u, v, height, size, fixed)."""
    top = len(corners)
    for edge in range(top):
        todo[edge] = edge
    for _ in range(40 * len(corners)):  # on a folded surface, flips need not end
        if not top:
            break
        top -= 1
        ab = todo[top]
        ba = twins[ab]
        if ba < 0:
            continue
        bc, ad = _next(ab), _next(ba)
        ca, db = _next(bc), _next(ad)
        a, b, c, d = corners[ab], corners[ba], corners[ca], corners[db]
        if c == d or points[c, 4] + points[d, 4] == 2:
            continue
        base, cosines = _squared(points, a, b), 0.0
        for tip in (c, d):
            p, q = _squared(points, a, tip), _squared(points, b, tip)
            cosines += (p + q - base) / np.sqrt(p * q)
        if cosines > -1e-6:
            continue
        first, other = (db, c) if points[c, 4] else (ca, d)
        edge = twins[_next(_next(first))]
        while edge != first and corners[_next(edge)] != other:  # round the inner one of the two
            edge = twins[_next(_next(edge))]
        if edge != first:
            continue
        beyond_bc, beyond_ad = twins[bc], twins[ad]
        corners[bc], corners[ad] = d, c
        _join(twins, ab, beyond_ad)
        _join(twins, ba, beyond_bc)
        _join(twins, bc, ad)
        if top + 4 <= len(todo):
            todo[top], todo[top + 1], todo[top + 2], todo[top + 3] = ab, ba, ca, db
            top += 4


@kernel()
def _split_edges(
    points: np.ndarray,
    source: np.ndarray,
    count: int,
    corners: np.ndarray,
    twins: np.ndarray,
    used: int,
    changed: np.ndarray,
) -> int:
    """Split at most one edge of each face, its longest if it may; return how many were split."""
    added = 0
    for ab in range(used):
        ba = twins[ab]
        if ba < ab or ba >= used or changed[ab // 3] or changed[ba // 3]:
            continue
        a, b = corners[ab], corners[ba]
        squared = _squared(points, a, b)
        wanted = squared > (LONG * (points[a, 3] + points[b, 3]) / 2) ** 2
        for edge in (ab, ba):
            tip = corners[_next(_next(edge))]
            wanted &= 2 * squared > max(_squared(points, a, tip), _squared(points, b, tip))
        if not (wanted or points[a, 4] + points[b, 4] == 2):
            continue
        middle, new = count + added, used + 6 * added
        for x in range(4):
            points[middle, x] = (points[a, x] + points[b, x]) / 2
        points[middle, 3] = 0.75 * points[middle, 3] + 0.25 * min(points[a, 3], points[b, 3])
        source[middle] = source[b if points[a, 4] else a]
        for edge, half, other in ((ab, new, ba), (ba, new + 3, ab)):
            onward = _next(edge)
            corners[half], corners[half + 1] = middle, corners[onward]
            corners[half + 2] = corners[_next(onward)]
            corners[onward] = middle
            _join(twins, half + 1, twins[onward])
            _join(twins, onward, half + 2)
            _join(twins, half, other)
            changed[edge // 3] = True
        added += 1
    return added
