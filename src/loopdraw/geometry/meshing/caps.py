"""Caps: the horizontal faces that close a solid at its ends, steps and branches.

The borders are split where they cross, regrouped into simple cycles, nested into polygons with
holes, and triangulated by manifold3d. Each border edge goes to exactly one polygon whatever the
geometry, so rounding can misshape a sliver but never open the surface.
"""

from itertools import chain, pairwise

import numpy as np
import shapely
from manifold3d import triangulate

from loopdraw.geometry.indexing import cycles, label_rows, offsets, owners
from loopdraw.geometry.meshing.boundary import TOLERANCE
from loopdraw.geometry.meshing.crossings import crossings, separated, side_by_side
from loopdraw.geometry.meshing.extrusion import CapBorders
from loopdraw.geometry.polygons import signed_areas


def triangulate_caps(borders: CapBorders) -> tuple[np.ndarray, np.ndarray]:
    """The vertices of `borders` with more added, and the faces of the extruded walls and caps."""
    vertices = borders.vertices.copy()
    vertices[:, :2] = separated(vertices[:, :2], borders.edges, borders.slab)
    laid = side_by_side(vertices[:, :2], borders.edges, borders.slab)
    crossed, shares = crossings(laid, borders.edges, borders.slab)
    start, end = borders.edges[crossed[0]].T
    first_new = len(vertices)
    vertices, laid = (
        np.vstack([points, points[start] + (points[end] - points[start]) * shares[0, :, None]])
        for points in (vertices, laid)
    )
    pieces, edge, following = _cut(borders.edges, crossed, shares, first_new)
    walls = np.vstack(
        [
            np.column_stack([borders.bases, borders.edges[:, 1]]),
            np.column_stack([borders.bases[edge, 0], pieces[:, ::-1]]),
        ]
    )
    corners, starts = _simple_cycles(pieces[:, 0], following)
    patches = _nest(laid.take(corners, axis=0), starts)
    points = vertices[corners, :2]
    mirrors = np.where(signed_areas(points, starts)[:, None] > 0, 1, [-1, 1])
    spans = [slice(*ends) for ends in pairwise(starts.tolist())]
    fills = []
    for patch in patches:
        loops = [points[spans[i]] * mirrors[patch[0]] for i in patch]
        faces = triangulate(loops, TOLERANCE / 4, allow_convex=False)
        fills.append(np.concatenate([corners[spans[i]] for i in patch])[faces])
    centres: list[np.ndarray] = []
    for i in _non_manifold(walls, fills):  # a fan round a new vertex shares no edge with anything
        fans = []
        for cycle in (corners[spans[k]] for k in patches[i]):
            centre = np.full(len(cycle), len(vertices) + len(centres))
            fans.append(np.column_stack([cycle, np.roll(cycle, -1), centre]))
            centres.append(vertices[cycle].mean(axis=0))
        fills[i] = np.vstack(fans)
    return np.vstack([vertices, *centres]), np.vstack([walls, *fills])


def _cut(
    edges: np.ndarray, crossed: np.ndarray, shares: np.ndarray, first_new: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pieces of `edges` between crossings, the edge of each, and the piece that follows it.

    At a crossing the path turns onto the other edge, which leaves paths that do not cross.
    """
    count, made = len(edges), np.arange(crossed.shape[1])
    edge = np.append(np.arange(count), crossed)
    start = np.append(edges[:, 0], [first_new + made] * 2)
    order = np.lexsort([np.append(np.full(count, -1.0), shares), edge])
    leaving = np.empty(first_new, dtype=int)
    leaving[edges[:, 0]] = np.arange(count)
    twin = np.append(np.arange(count), [count + len(made) + made, count + made])
    following = leaving[edges[edge, 1]]
    inner = edge[order[:-1]] == edge[order[1:]]
    following[order[:-1][inner]] = twin[order[1:][inner]]
    return np.column_stack([start, start[following]]), edge, following


def _simple_cycles(vertices: np.ndarray, following: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The closed paths through the pieces that start at `vertices`, as vertices and offsets.

    A path is split wherever it meets itself, and those of two vertices are dropped.
    """
    order, starts = cycles(following)
    walked, found = vertices[order].tolist(), []
    for start, end in pairwise(starts.tolist()):
        path = dict.fromkeys(walked[start:end])
        if len(path) < end - start:
            path = {}
            for vertex in walked[start:end]:
                if vertex in path:
                    cycle = [path.popitem()[0]]
                    while cycle[-1] != vertex:
                        cycle.append(path.popitem()[0])
                    found.append(cycle[::-1])
                path[vertex] = None
        found.append(list(path))
    found = [cycle for cycle in found if len(cycle) > 2]
    return np.fromiter(chain(*found), np.int64), offsets(np.array(list(map(len, found))))


def _nest(points: np.ndarray, starts: np.ndarray) -> list[list[int]]:
    """The cycles as polygons: the index of the outer one, and then those of its holes.

    A cycle is a hole of the smallest round it, if that is no hole and is wound the other way.
    """
    areas = signed_areas(points, starts)
    order = np.argsort(-np.abs(areas), kind="stable")
    polygons = shapely.polygons(shapely.linearrings(points, indices=owners(starts)))[order]
    probes = shapely.points((points[starts[order]] + points[starts[order] + 1]) / 2)
    outer, inner = shapely.STRtree(probes).query(polygons, predicate="intersects")
    parents = np.full(len(order), -1)
    np.maximum.at(parents, inner[outer < inner], outer[outer < inner])
    patches: dict[int, list[int]] = {}
    for i, (cycle, parent) in enumerate(zip(order.tolist(), parents.tolist())):
        if parent in patches and (areas[order[parent]] > 0) != (areas[cycle] > 0):
            patches[parent].append(cycle)
        else:
            patches[i] = [cycle]
    return list(patches.values())


def _non_manifold(walls: np.ndarray, fills: list[np.ndarray]) -> list[int]:
    """The fills with a directed edge that another face has too, or whose two ends are one."""
    faces = np.concatenate([walls, *fills])
    start, end = faces.ravel(), faces.take([1, 2, 0], axis=1).ravel()
    edges, _ = label_rows((start << 32 | end)[:, None])
    bad = np.flatnonzero(((np.bincount(edges)[edges] > 1) | (start == end))[walls.size :])
    ends = np.cumsum([fill.size for fill in fills])
    return sorted(set(ends.searchsorted(bad, side="right").tolist()))
