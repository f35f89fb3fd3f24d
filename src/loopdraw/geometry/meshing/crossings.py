"""Edges of closed paths that cross or touch in a plane, for all planes or slabs at once."""

import numpy as np

from loopdraw.geometry.meshing.vectors import cross, dot, length
from loopdraw.geometry.spatial.segments import near_pairs

CLEARANCE = 4e-6  # in the unit frame; well above the rounding of 32-bit coordinates
SEPARATING_ROUNDS = 4


def side_by_side(points: np.ndarray, edges: np.ndarray, slab: np.ndarray) -> np.ndarray:
    """`points` with each `slab`'s `edges` moved apart in u, and perturbed into general position."""
    laid = points + np.random.default_rng(0).uniform(-1e-9, 1e-9, points.shape)
    laid[edges, 0] += (np.ptp(points[:, 0]) + 1) * slab[:, None]
    return laid


def crossings(
    points: np.ndarray, edges: np.ndarray, level: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(2, n) pairs of `edges` on one `level` that cross, and how far along each they do."""
    pairs = near_pairs(points.take(edges, axis=0).reshape(-1, 4), level, 0.0).T
    first, last = edges[:, 0][pairs], edges[:, 1][pairs]
    pairs = pairs[:, (first[0] != last[1]) & (first[1] != last[0])]
    starts, ends = points[edges[pairs, 0]], points[edges[pairs, 1]]
    other = (ends - starts)[::-1]
    before, after = cross(other, starts - starts[::-1]), cross(other, ends - starts[::-1])
    met = (before * after < 0).all(axis=0)
    return pairs[:, met], before[:, met] / (before - after)[:, met]


def separated(points: np.ndarray, edges: np.ndarray, level: np.ndarray) -> np.ndarray:
    """`points`, with each that touches another of the `edges` on its `level` moved just clear."""
    points, random = points.copy(), np.random.default_rng(0)
    previous = np.empty(len(points), int)
    previous[edges[:, 1]] = edges[:, 0]
    for _ in range(SEPARATING_ROUNDS):
        lines = points.take(edges, axis=0)
        pairs = near_pairs(lines.reshape(-1, 4), level, CLEARANCE)
        own, other = pairs.T.ravel(), pairs.T[::-1].ravel()
        vertex = edges[:, 0][own]
        apart = (vertex != edges[:, 0][other]) & (vertex != edges[:, 1][other])
        own, other = (lines.take(edge[apart], axis=0) for edge in (own, other))
        offset, along = own[:, 0] - other[:, 0], other[:, 1] - other[:, 0]
        share = dot(offset, along) / (dot(along, along) + 1e-300)
        offset -= along * share.clip(0, 1)[:, None]
        onward, distance = own[:, 1] - own[:, 0], length(offset)
        # The next points of a very dense loop are near, but do not touch.
        in_line = ((share < 0) | (share > 1)) & (dot(onward, along) > 0) & (distance > 1e-9)
        near = np.flatnonzero((distance < CLEARANCE) & ~in_line)
        if not len(near):
            break
        vertex, onward, offset = vertex[apart][near], _unit(onward[near]), offset[near]
        # A vertex right on an edge backs into its own corner, or else steps to its left.
        corner = onward + _unit(points[previous[vertex]] - points[vertex])
        aside = np.where(length(corner)[:, None] > 0.1, corner, onward[:, ::-1] * [-1, 1])
        way = _unit(np.where(distance[near, None] > 1e-9, offset, aside))
        points[vertex] += way * CLEARANCE * random.uniform(1.5, 3, (len(near), 1))
    return points


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (length(vectors)[:, None] + 1e-300)
