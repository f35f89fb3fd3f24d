"""Untangle lines on many planes into a graph whose edges meet only at their ends."""

from typing import NamedTuple

import numpy as np
from numba import njit

from loopdraw.geometry.indexing import label_rows
from loopdraw.geometry.polygons import project_onto_segment
from loopdraw.geometry.slicing.loops import Loops
from loopdraw.geometry.spatial.segments import crossing, near_pairs

# What an edge was drawn for; one edge can have several of these bits.
SOLID, LOOSE, BRIDGE = 1, 2, 4
_ROUNDS = 16


class Strokes(NamedTuple):
    """Lines, what each stands for, and by how much the winding number is higher on its left."""

    lines: np.ndarray
    planes: np.ndarray
    windings: np.ndarray
    leanings: np.ndarray  # positive if an open part's inner side is on the left
    kinds: np.ndarray
    parts: np.ndarray

    @classmethod
    def of_kind(cls, lines: np.ndarray, planes: np.ndarray, kind: int) -> "Strokes":
        ones = np.ones_like(planes)
        return cls(lines, planes, ones * (kind == SOLID), ones * 0, ones * kind, -ones)

    @classmethod
    def around(cls, loops: Loops) -> "Strokes":
        lines, owner = loops.lines()
        return cls.of_kind(lines, loops.planes[owner], SOLID)

    def pick(self, rows: np.ndarray) -> "Strokes":
        return Strokes(*(column.take(rows, axis=0) for column in self))

    def join(self, *others: "Strokes") -> "Strokes":
        return Strokes(*map(np.concatenate, zip(self, *others)))


class Drawing(NamedTuple):
    strokes: Strokes
    ends: np.ndarray  # (n, 2): the two nodes of each stroke


def draw(strokes: Strokes, tolerance: float) -> Drawing:
    """Merge points within `tolerance`, and split lines where they touch or cross."""
    points, ends = _nodes(strokes)
    finished = []
    for round_ in range(_ROUNDS):
        strokes, ends = _merge(strokes, points, ends)
        if round_ >= _ROUNDS // 2:  # moving points can make new crossings, so move them ever less
            tolerance /= 8
        pairs = near_pairs(strokes.lines, strokes.planes, tolerance)
        merged, splits, places = _contacts(strokes, ends, len(points), pairs, tolerance)
        busy = np.zeros(int(strokes.planes.max(initial=0)) + 1, bool)
        busy[strokes.planes[splits[:, 0]]] = True
        busy[strokes.planes[np.flatnonzero(merged[ends] != ends) // 2]] = True
        if round_ == _ROUNDS - 1 or not busy.any():
            break
        calm = np.flatnonzero(~busy[strokes.planes])
        finished.append((strokes.pick(calm), ends.take(calm, axis=0)))
        fresh = splits[:, 1] >= len(points)
        points = np.concatenate([points, places[fresh, 1:][::2]])
        rows, ends = _split(ends, np.flatnonzero(busy[strokes.planes]), splits, places[:, 0])
        strokes = strokes.pick(rows)
        ends = np.concatenate([merged, np.arange(len(merged), len(points))])[ends]
    finished.append((strokes, ends))
    every, all_ends = zip(*finished)
    return Drawing(Strokes.join(*every), np.concatenate(all_ends))


def without_cancelled(strokes: Strokes) -> Strokes:
    """`strokes` less those that are drawn equally often each way."""
    merged = _merge(strokes, *_nodes(strokes)).strokes
    return merged.pick(np.flatnonzero(merged.windings))


def _nodes(strokes: Strokes) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ends of `strokes`, and which two each stroke has."""
    points = strokes.lines.reshape(-1, 2)
    nodes, firsts = label_rows(np.column_stack([points, strokes.planes.repeat(2)]))
    return points.take(firsts, axis=0), nodes.reshape(-1, 2)


def _merge(strokes: Strokes, points: np.ndarray, ends: np.ndarray) -> Drawing:
    """One stroke for all those between the same two nodes."""
    rows = np.flatnonzero(ends[:, 0] != ends[:, 1])
    a, b = ends[:, 0][rows], ends[:, 1][rows]
    labels, firsts = label_rows((np.minimum(a, b) << 32 | np.maximum(a, b))[:, None])
    ways = np.where(a == a[firsts][labels], 1, -1)
    windings, leanings = (
        np.bincount(labels, signed[rows] * ways).astype(np.int64)
        for signed in (strokes.windings, strokes.leanings)
    )
    kinds = np.zeros(len(firsts), np.int64)
    np.bitwise_or.at(kinds, labels, strokes.kinds[rows])
    rows = rows[firsts]
    ends = ends.take(rows, axis=0)
    lines = points.take(ends.ravel(), axis=0).reshape(-1, 4)
    return Drawing(
        Strokes(lines, strokes.planes[rows], windings, leanings, kinds, strokes.parts[rows]), ends
    )


def _contacts(
    strokes: Strokes, ends: np.ndarray, nodes: int, pairs: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The node that each node becomes; splits as (stroke, node), and as (how far along, u, v)."""
    merged, pinned = np.arange(nodes), np.zeros(nodes, bool)
    splits, places = np.empty((4 * len(pairs), 2), np.int64), np.empty((4 * len(pairs), 3))
    count = _find_contacts(strokes.lines, ends, pairs, tolerance**2, merged, pinned, splits, places)
    return merged, splits[:count], places[:count]


def _split(
    ends: np.ndarray, rows: np.ndarray, splits: np.ndarray, along: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The pieces of the strokes `rows`: the stroke that each is from, and its two nodes."""
    source = np.concatenate([rows, splits[:, 0]])
    order = np.argsort(np.concatenate([rows, splits[:, 0] + 0.25 + along / 2]), kind="stable")
    source, starts = source[order], np.concatenate([ends[:, 0][rows], splits[:, 1]])[order]
    stops = ends[:, 1][source]
    np.copyto(stops[:-1], starts[1:], where=source[1:] == source[:-1])
    return source, np.column_stack([starts, stops])


@njit(cache=True, nogil=True, error_model="numpy")
def _find_contacts(
    lines: np.ndarray,
    ends: np.ndarray,
    pairs: np.ndarray,
    slack: float,
    merged: np.ndarray,
    pinned: np.ndarray,
    splits: np.ndarray,
    places: np.ndarray,
) -> int:
    count, new_node = 0, len(merged)
    for pair in range(len(pairs)):
        i, j, touching = pairs[pair, 0], pairs[pair, 1], False
        for _ in range(2):
            u0, v0, u1, v1 = lines[j, 0], lines[j, 1], lines[j, 2], lines[j, 3]
            for end in range(2):
                node, u, v = ends[i, end], lines[i, 2 * end], lines[i, 2 * end + 1]
                if node == ends[j, 0] or node == ends[j, 1]:
                    touching = True
                    continue
                along, off = project_onto_segment(u, v, u0, v0, u1, v1)
                if off > slack:
                    continue
                du, dv = (u - u0, v - v0) if along < 0.5 else (u - u1, v - v1)
                if du * du + dv * dv <= slack:
                    # Only onto a node that stays put, or a finely cut curve would collapse.
                    other = ends[j, 0 if along < 0.5 else 1]
                    if merged[other] == other and merged[node] == node and not pinned[node]:
                        merged[node], pinned[other] = other, True
                    touching = True
                elif (u - u0) * (u - u1) + (v - v0) * (v - v1) < 0:
                    splits[count, 0], splits[count, 1], places[count, 0] = j, node, along
                    count += 1
                    touching = True
            i, j = j, i
        along = -1.0 if touching else crossing(lines, i, j)
        if along >= 0:
            u = lines[i, 0] + along * (lines[i, 2] - lines[i, 0])
            v = lines[i, 1] + along * (lines[i, 3] - lines[i, 1])
            for k in (i, j):
                splits[count, 0], splits[count, 1] = k, new_node
                places[count, 0] = project_onto_segment(
                    u, v, lines[k, 0], lines[k, 1], lines[k, 2], lines[k, 3]
                )[0]
                places[count, 1], places[count, 2] = u, v
                count += 1
            new_node += 1
    return count
