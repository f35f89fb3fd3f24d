"""Segment intersections within each slab, for all slabs in one R-tree query."""

import numpy as np
import shapely

from loopdraw.geometry.meshing.boundary import cross


def side_by_side(points: np.ndarray, edges: np.ndarray, slab: np.ndarray) -> np.ndarray:
    """`points` with each `slab`'s `edges` moved apart in u, and perturbed into general position."""
    laid = points + np.random.default_rng(0).uniform(-1e-9, 1e-9, points.shape)
    laid[edges, 0] += (np.ptp(points[:, 0]) + 1) * slab[:, None]
    return laid


def crossings(points: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(2, n) pairs of edges that cross, and how far along each they do."""
    lines = shapely.linestrings(points[edges])
    pairs = shapely.STRtree(lines).query(lines)
    pairs = pairs[:, pairs[0] < pairs[1]]
    pairs = pairs[:, (edges[pairs[0]] != edges[pairs[1], ::-1]).all(axis=1)]
    starts, ends = points[edges[pairs, 0]], points[edges[pairs, 1]]
    other = (ends - starts)[::-1]
    before, after = cross(other, starts - starts[::-1]), cross(other, ends - starts[::-1])
    met = (before * after < 0).all(axis=0)
    return pairs[:, met], before[:, met] / (before - after)[:, met]
