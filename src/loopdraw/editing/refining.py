"""Split a mesh's triangles where a deformation would bend them, and nowhere else."""

from functools import partial

import numpy as np

from loopdraw.editing.deformations import Deformation
from loopdraw.editing.surface import EdgeCuts, SplitRule, Surface, meets, on_grid
from loopdraw.geometry.surface.triangles import norms

# Lengths are shares of the shape's longest side.
TOLERANCE = 2e-4  # how far a straight edge may lie from its bent image
KEY_TOLERANCE = 3e-5  # the same on the edited plane, on pins and where the edit ends
MIDPOINT_TOLERANCE = 1e-3  # and where it bends within a plane
SHORTEST = 1 / 128  # smaller triangles are left alone, unless the deformation is as small
HALVINGS = 4  # of the gaps between key heights, at which edges are cut next
GRID_PASSES = 3  # for what bends within a plane
MAX_GRID_CUTS = 3_000  # in each; beyond that, the tolerance is raised
LEVELNESS = 8.0  # how much more a new edge's rise counts than its run, so that cuts form rings


def refined(surface: Surface, deformation: Deformation, size: float) -> Surface:
    """`surface`, in the same place, with enough vertices to follow `deformation`.

    Edges are cut at shared heights, so the new edges form level rings.
    """
    box = np.array([[-np.inf, -np.inf, deformation.span[0]], [np.inf, np.inf, deformation.span[1]]])
    shortest = min(SHORTEST * size, np.ptp(deformation.span) / 32)
    if not len(rows := surface.faces_in(box, shortest)):
        return surface

    def split(rule: SplitRule, levelness: float = LEVELNESS) -> tuple[Surface, np.ndarray]:
        def on_long_edges(a: np.ndarray, b: np.ndarray) -> EdgeCuts:
            # Both faces of such an edge are among the rows.
            tried = np.flatnonzero(meets(box, a, b) & (np.abs(b - a) >= shortest).any(axis=1))
            edges, shares = rule(a[tried], b[tried])
            return tried[edges], shares

        return surface.split(rows, on_long_edges, levelness)

    keys = [np.array([height]) for height in deformation.key_heights]
    stages, levels = [(key, KEY_TOLERANCE * size) for key in keys], np.unique(keys)
    for _ in range(HALVINGS):
        stages.append(((levels[1:] + levels[:-1]) / 2, TOLERANCE * size))
        levels = np.union1d(levels, stages[-1][0])
    surface, rows = split(partial(_at_levels, deformation, stages))

    def where_bent(a: np.ndarray, b: np.ndarray) -> EdgeCuts:
        # A bend falls with the square of an edge's length.
        tolerance = MIDPOINT_TOLERANCE * size / deformation.fineness
        bends = _bends(deformation, a, b, np.full(len(a), 0.5)) / tolerance
        counts = np.sqrt(bends[bent := np.flatnonzero(bends > 1)])
        counts /= max(1, counts.sum() / (MAX_GRID_CUTS * deformation.fineness))
        lengths = np.abs(b - a)[bent].max(axis=1)
        spacings = 2 ** np.floor(np.log2(lengths / counts / shortest)).clip(0) * shortest
        edges, shares = on_grid(a[bent], b[bent], spacings)
        return bent[edges], shares

    for _ in range(GRID_PASSES):
        count = len(rows)
        surface, rows = split(where_bent, 1.0)
        if len(rows) == count:
            break
    # The diagonals that were added may cross the edited plane too.
    return split(partial(_at_levels, deformation, stages[:3]))[0]


def _at_levels(
    deformation: Deformation, stages: list[tuple[np.ndarray, float]], a: np.ndarray, b: np.ndarray
) -> EdgeCuts:
    """Cut the pieces of each edge again and again, at each stage's heights and tolerance."""
    edges, starts, ends = np.arange(len(a)), np.zeros(len(a)), np.ones(len(a))
    for levels, tolerance in stages:
        first, rise = a[edges, 2], b[edges, 2] - a[edges, 2]
        nearest = np.searchsorted(
            (levels[1:] + levels[:-1]) / 2, first + rise * (starts + ends) / 2
        )
        with np.errstate(all="ignore"):
            shares = (levels[nearest] - first) / rise
        rows = np.flatnonzero((shares > starts + 1e-4) & (shares < ends - 1e-4))
        p, way = a[edges[rows]], b[edges[rows]] - a[edges[rows]]
        within = (shares[rows] - starts[rows]) / (ends - starts)[rows]
        pieces = p + starts[rows, None] * way, p + ends[rows, None] * way
        rows = rows[_bends(deformation, *pieces, within) > tolerance]
        edges, starts = np.r_[edges, edges[rows]], np.r_[starts, shares[rows]]
        ends = np.r_[ends, ends[rows]]
        ends[rows] = shares[rows]
    return edges[len(a) :], starts[len(a) :]


def _bends(
    deformation: Deformation, a: np.ndarray, b: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """How far a point of each edge moves from where the straight edge would take it."""
    t = shares[:, None]
    start, end, middle = np.split(deformation(np.vstack([a, b, a + t * (b - a)])), 3)
    return norms(start + t * (end - start) - middle)
