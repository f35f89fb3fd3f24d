"""The planar arrangement of segments: a graph whose edges meet only at their ends.

It is built in floating point for many planes at once, by iterated snapping: nearby ends are merged
and crossing segments are split until nothing changes. For arrangements, see de Berg et al.,
"Computational Geometry", chapters 2 and 8.
"""

from typing import NamedTuple

import numpy as np

from loopdraw.compiling import kernel
from loopdraw.geometry.indexing import label_rows, marked
from loopdraw.geometry.polygons import project_onto_segment
from loopdraw.geometry.slicing.loop_table import LoopTable
from loopdraw.geometry.spatial.segments import crossing, near_pairs, project_onto_row

# A segment's kind, as bits: cut from a closed shell, cut from an open one, or added across a gap.
SOLID, LOOSE, BRIDGE = 1, 2, 4
_ROUNDS = 16


class Segments(NamedTuple):
    """Directed line segments on many planes, with one row of each array for each."""

    lines: np.ndarray  # (n, 4): u0, v0, u1, v1
    planes: np.ndarray
    windings: np.ndarray  # how much higher the winding number is on the left
    open_windings: np.ndarray  # positive if an open shell's inner side is on the left
    kinds: np.ndarray
    shells: np.ndarray  # the shell that it was cut from, or -1

    @classmethod
    def of_kind(cls, lines: np.ndarray, planes: np.ndarray, kind: int) -> "Segments":
        """(n, 4) `lines` of one `kind` and of no shell. Only `SOLID` ones have a winding."""
        ones = np.ones_like(planes)
        return cls(lines, planes, ones * (kind == SOLID), ones * 0, ones * kind, -ones)

    @classmethod
    def around(cls, loops: LoopTable) -> "Segments":
        """The edges of `loops`, as the boundary of a solid."""
        lines, owner = loops.lines()
        return cls.of_kind(lines, loops.planes[owner], SOLID)

    def pick(self, rows: np.ndarray) -> "Segments":
        """The segments with the indices `rows`."""
        return Segments(*(column.take(rows, axis=0) for column in self))

    def join(self, *others: "Segments") -> "Segments":
        """These segments, followed by the `others`."""
        return Segments(*map(np.concatenate, zip(self, *others)))


class Arrangement(NamedTuple):
    """Segments that meet only at shared nodes."""

    segments: Segments
    ends: np.ndarray  # (n, 2): the two nodes of each segment


def arrange(segments: Segments, tolerance: float) -> Arrangement:
    """The arrangement of `segments`, in which points within the distance `tolerance` are one."""
    points, ends = _nodes(segments)
    finished, active = [], np.ones(len(points), bool)
    for round_ in range(_ROUNDS):
        segments, ends = _merge(segments, points, ends)
        if round_ >= _ROUNDS // 2:  # moving points can make new crossings, so move them ever less
            tolerance /= 8
        merged, splits, places = _contacts(segments, ends, active, tolerance)
        moved = merged != np.arange(len(merged))
        changed = np.zeros(int(segments.planes.max(initial=0)) + 1, bool)
        changed[segments.planes[splits[:, 0]]] = True
        changed[segments.planes[np.flatnonzero(moved[ends]) // 2]] = True
        if round_ == _ROUNDS - 1 or not changed.any():
            break
        settled = np.flatnonzero(~changed[segments.planes])
        finished.append((segments.pick(settled), ends.take(settled, axis=0)))
        crossings = np.flatnonzero(splits[:, 1] >= len(points))[::2]
        points = np.concatenate([points, places.take(crossings, axis=0)[:, 1:]])
        active = marked(len(points), np.append(merged[moved], splits[:, 1]))
        rows, ends = _split(ends, np.flatnonzero(changed[segments.planes]), splits, places[:, 0])
        segments = segments.pick(rows)
        ends = np.concatenate([merged, np.arange(len(merged), len(points))])[ends]
    finished.append((segments, ends))
    every, all_ends = zip(*finished)
    return Arrangement(Segments.join(*every), np.concatenate(all_ends))


def without_cancelled(segments: Segments) -> Segments:
    """`segments`, less those that occur equally often in each direction."""
    merged = _merge(segments, *_nodes(segments)).segments
    return merged.pick(np.flatnonzero(merged.windings))


def _nodes(segments: Segments) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ends of `segments`, and which two each segment has."""
    points = segments.lines.reshape(-1, 2)
    nodes, firsts = label_rows(np.column_stack([*points.T, segments.planes.repeat(2)]))
    return points.take(firsts, axis=0), nodes.reshape(-1, 2)


def _merge(segments: Segments, points: np.ndarray, ends: np.ndarray) -> Arrangement:
    """One segment for all those between the same two nodes."""
    a, b = ends.T
    labels, firsts = label_rows((np.minimum(a, b) << 32 | np.maximum(a, b))[:, None])
    repeats = np.flatnonzero(~marked(len(a), firsts))
    into = firsts[labels[repeats]]
    ways = np.where(a[repeats] == a[into], 1, -1)
    windings, open_windings, kinds = (column.copy() for column in segments[2:5])
    np.add.at(windings, into, windings[repeats] * ways)
    np.add.at(open_windings, into, open_windings[repeats] * ways)
    np.bitwise_or.at(kinds, into, kinds[repeats])
    rows = firsts[(a != b)[firsts]]
    ends = ends.take(rows, axis=0)
    lines = points.take(ends.ravel(), axis=0).reshape(-1, 4)
    columns = segments.planes, windings, open_windings, kinds, segments.shells
    return Arrangement(Segments(lines, *(column[rows] for column in columns)), ends)


def _contacts(
    segments: Segments, ends: np.ndarray, active: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The node that each node becomes; splits as (segment, node), and as (how far along, u, v).

    Two segments with no `active` node are known to have no contact.
    """
    pairs = near_pairs(segments.lines, segments.planes, tolerance)
    fresh = active[ends[:, 0]] | active[ends[:, 1]]
    merged, pinned = np.arange(len(active)), np.zeros(len(active), bool)
    splits, places = np.empty((4 * len(pairs), 2), np.int64), np.empty((4 * len(pairs), 3))
    count = _find_contacts(
        segments.lines, ends, pairs, fresh, tolerance**2, merged, pinned, splits, places
    )
    return merged, splits[:count], places[:count]


def _split(
    ends: np.ndarray, rows: np.ndarray, splits: np.ndarray, along: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The pieces of the segments `rows`: the segment that each is from, and its two nodes."""
    source = np.concatenate([rows, splits[:, 0]])
    order = np.argsort(np.concatenate([rows, splits[:, 0] + 0.25 + along / 2]), kind="stable")
    source, starts = source[order], np.concatenate([ends[:, 0][rows], splits[:, 1]])[order]
    stops = ends[:, 1][source]
    np.copyto(stops[:-1], starts[1:], where=source[1:] == source[:-1])
    return source, np.column_stack([starts, stops])


@kernel()
def _find_contacts(
    lines: np.ndarray,
    ends: np.ndarray,
    pairs: np.ndarray,
    fresh: np.ndarray,
    slack: float,
    merged: np.ndarray,
    pinned: np.ndarray,
    splits: np.ndarray,
    places: np.ndarray,
) -> int:
    count, new_node = 0, len(merged)
    for pair in range(len(pairs)):
        i, j, touching = pairs[pair, 0], pairs[pair, 1], False
        if not (fresh[i] | fresh[j]):
            continue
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
                    # Snap only to a node that does not move, or a dense curve would collapse.
                    other = ends[j, 0 if along < 0.5 else 1]
                    if merged[other] == other and merged[node] == node and not pinned[node]:
                        merged[node], pinned[other] = other, True
                    touching = True
                elif (u - u0) * (u - u1) + (v - v0) * (v - v1) < 0:
                    splits[count, 0], splits[count, 1], places[count, 0] = j, node, along
                    count += 1
                    touching = True
            i, j = j, i
        along = -1.0 if touching else crossing(lines, i, lines, j)
        if along >= 0:
            u = lines[i, 0] + along * (lines[i, 2] - lines[i, 0])
            v = lines[i, 1] + along * (lines[i, 3] - lines[i, 1])
            for k in (i, j):
                splits[count, 0], splits[count, 1] = k, new_node
                places[count, 0] = project_onto_row(lines, k, u, v)[0]
                places[count, 1], places[count, 2] = u, v
                count += 1
            new_node += 1
    return count
