"""Caps: the horizontal faces that close a solid at its ends, steps and branches.

The borders are split where they cross, regrouped into simple cycles, nested into polygons with
holes, and triangulated by manifold3d. Each border edge goes to exactly one polygon whatever the
geometry, so rounding can misshape a sliver but never open the surface.
"""

import numpy as np
import shapely
from manifold3d import triangulate

from loopdraw.geometry.meshing.boundary import TOLERANCE
from loopdraw.geometry.meshing.crossings import crossings, separated, side_by_side
from loopdraw.geometry.meshing.extrusion import CapBorders
from loopdraw.geometry.polygons import signed_area

Patch = list[np.ndarray]  # cycles of vertices: the outer one, then its holes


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
    patches = _nest(laid, _cycles(pieces[:, 0], following))
    fills = [_fill(vertices, patch) for patch in patches]
    centres: list[np.ndarray] = []
    for i in _non_manifold(walls, fills):  # a fan round a new vertex shares no edge with anything
        fans = []
        for cycle in patches[i]:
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
    edge = np.r_[np.arange(count), crossed.ravel()]
    start = np.r_[edges[:, 0], first_new + made, first_new + made]
    order = np.lexsort([np.r_[np.full(count, -1.0), shares.ravel()], edge])
    leaving = np.empty(first_new, dtype=int)
    leaving[edges[:, 0]] = np.arange(count)
    twin = np.r_[np.arange(count), count + len(made) + made, count + made]
    following = leaving[edges[edge, 1]]
    inner = edge[order[:-1]] == edge[order[1:]]
    following[order[:-1][inner]] = twin[order[1:][inner]]
    return np.column_stack([start, start[following]]), edge, following


def _cycles(starts: np.ndarray, following: np.ndarray) -> list[np.ndarray]:
    """The closed paths, split wherever one meets itself. Those of two vertices are dropped."""
    cycles, vertex_of, next_of = [], starts.tolist(), following.tolist()
    for piece in range(len(next_of)):
        path: dict[int, None] = {}
        while next_of[piece] >= 0 or path:
            vertex = vertex_of[piece]
            if vertex in path:
                cycle = [path.popitem()[0]]
                while cycle[-1] != vertex:
                    cycle.append(path.popitem()[0])
                cycles.append(np.array(cycle[::-1]))
            if next_of[piece] >= 0:
                path[vertex] = None
                next_of[piece], piece = -1, next_of[piece]
    return [cycle for cycle in cycles if len(cycle) > 2]


def _nest(points: np.ndarray, cycles: list[np.ndarray]) -> list[Patch]:
    """A cycle is a hole of the smallest round it, if that is no hole and is wound the other way."""
    areas = np.array([signed_area(points[cycle]) for cycle in cycles])
    order = np.argsort(-np.abs(areas), kind="stable")
    cycles, upward = [cycles[i] for i in order], areas[order] > 0
    owner = np.repeat(np.arange(len(cycles)), list(map(len, cycles)))
    polygons = shapely.polygons(shapely.linearrings(points[np.concatenate(cycles)], indices=owner))
    probes = shapely.points([points[cycle[:2]].mean(axis=0) for cycle in cycles])
    outer, inner = shapely.STRtree(probes).query(polygons, predicate="intersects")
    parents = np.full(len(cycles), -1)
    np.maximum.at(parents, inner[outer < inner], outer[outer < inner])
    patches: dict[int, Patch] = {}
    for i, parent in enumerate(parents.tolist()):
        if parent in patches and upward[parent] != upward[i]:
            patches[parent].append(cycles[i])
        else:
            patches[i] = [cycles[i]]
    return list(patches.values())


def _fill(vertices: np.ndarray, patch: Patch) -> np.ndarray:
    mirror = [1, 1] if signed_area(vertices[patch[0], :2]) > 0 else [-1, 1]
    loops = [vertices[cycle, :2] * mirror for cycle in patch]
    return np.concatenate(patch)[triangulate(loops, TOLERANCE / 4, allow_convex=False)]


def _non_manifold(walls: np.ndarray, fills: list[np.ndarray]) -> list[int]:
    """The fills with a directed edge that another face has too, or whose two ends are one."""
    faces = np.vstack([walls, *fills])
    start, end = faces, np.roll(faces, -1, axis=1)
    _, index, counts = np.unique(
        start * (faces.max() + 1) + end, return_inverse=True, return_counts=True
    )
    bad = ((counts[index].reshape(-1, 3) > 1) | (start == end)).any(axis=1)[len(walls) :]
    return np.unique(np.repeat(np.arange(len(fills)), list(map(len, fills)))[bad]).tolist()
