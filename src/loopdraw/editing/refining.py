"""Split a mesh's triangles where a deformation would bend them, and nowhere else."""

from functools import partial

import numpy as np

from loopdraw.editing.deformations import Deformation
from loopdraw.editing.surface import Surface
from loopdraw.geometry.surface.triangles import norms

# Lengths are shares of the shape's longest side.
TOLERANCE = 3e-4  # how far a straight edge may lie from its bent image
KEY_TOLERANCE = 2e-5  # the same on the edited plane, on pins and where the edit ends
SHORTEST = 1 / 128  # smaller triangles are left alone, unless the deformation is as small
HALVINGS = 4  # of the gaps between key heights, at which edges are cut next
MIDPOINT_PASSES = 5  # for what bends within a plane


def refined(surface: Surface, deformation: Deformation, size: float) -> Surface:
    """`surface`, in the same place, with enough vertices to follow `deformation`.

    Edges are cut at shared heights, from coarse to fine, so the new edges form level rings.
    """
    levels = np.unique(deformation.key_heights)
    box = np.array([[-np.inf, -np.inf, deformation.span[0]], [np.inf, np.inf, deformation.span[1]]])
    rows = surface.faces_in(box, min(SHORTEST * size, np.ptp(deformation.span) / 32))
    if not len(rows):
        return surface
    rule = partial(_where_bent, deformation)
    for level in deformation.key_heights:
        surface, rows = surface.split(rows, partial(rule, KEY_TOLERANCE * size, np.array([level])))
    for _ in range(HALVINGS if len(levels) > 1 else 0):
        between = (levels[1:] + levels[:-1]) / 2
        surface, rows = surface.split(rows, partial(rule, TOLERANCE * size, between))
        levels = np.union1d(levels, between)
    for _ in range(MIDPOINT_PASSES):
        count = len(rows)
        surface, rows = surface.split(rows, partial(rule, 2 * TOLERANCE * size, None))
        if len(rows) == count:
            break
    return surface


def crossings(levels: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """How far along each edge is the one of the rising `levels` nearest its middle; else NaN."""
    nearest = np.searchsorted((levels[1:] + levels[:-1]) / 2, (a[:, 2] + b[:, 2]) / 2)
    with np.errstate(all="ignore"):
        shares = (levels[nearest] - a[:, 2]) / (b[:, 2] - a[:, 2])
    return np.where((shares > 1e-4) & (shares < 1 - 1e-4), shares, np.nan)


def _where_bent(
    deformation: Deformation,
    tolerance: float,
    levels: np.ndarray | None,
    a: np.ndarray,
    b: np.ndarray,
) -> np.ndarray:
    shares = np.full(len(a), 0.5) if levels is None else crossings(levels, a, b)
    tried = np.flatnonzero(~np.isnan(shares))
    a, b, t = a[tried], b[tried], shares[tried, None]
    start, end, middle = np.split(deformation(np.vstack([a, b, a + t * (b - a)])), 3)
    shares[tried[norms(start + t * (end - start) - middle) <= tolerance]] = np.nan
    return shares
