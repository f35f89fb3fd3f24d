"""From the decoder's raw loops to a clean stack."""

import numpy as np
from numba import njit

from loopdraw.geometry.polygons import signed_area
from loopdraw.geometry.stack import LoopStack
from loopdraw.model.base import ModelConfig
from loopdraw.model.planner.examples import OUTLINE_SLOTS, assemble
from loopdraw.model.planner.mending import fit_holes, join_pieces, open_cavities

RIPPLE = 0.003  # a bend along the axis much smaller than this is noise; a larger one is design
IRONING_PASSES = 4
THINNEST_PART = 0.009
CROSSING = 0.04  # sides that face each other across more than this bound a gap, not a sheet


@njit(cache=True, nogil=True)
def _iron(loops: np.ndarray, runs: np.ndarray, ripple: float) -> None:
    """Flatten small bends in place. `runs` are (below, here, above) loops of one slot."""
    moves = np.empty((len(runs), loops.shape[1], 2))
    for _ in range(IRONING_PASSES):
        for n in range(len(runs)):
            below, here, above = loops[runs[n, 0]], loops[runs[n, 1]], loops[runs[n, 2]]
            for i in range(len(here)):
                du = (below[i, 0] + above[i, 0]) / 2 - here[i, 0]
                dv = (below[i, 1] + above[i, 1]) / 2 - here[i, 1]
                share = 0.5 / (1 + ((du * du + dv * dv) / ripple**2) ** 2)
                moves[n, i, 0], moves[n, i, 1] = share * du, share * dv
        for n in range(len(runs)):
            for i in range(loops.shape[1]):
                for d in range(2):
                    loops[runs[n, 1], i, d] += moves[n, i, d]


def ironed(loops: np.ndarray, planes: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """The loops without ripples along the axis; steps and corners stay as they are."""
    order = np.lexsort((planes, slots))
    goes_on = (np.diff(slots[order]) == 0) & (np.diff(planes[order]) == 1)
    starts = np.flatnonzero(goes_on[:-1] & goes_on[1:])
    loops = loops.copy()
    _iron(loops, order[starts[:, None] + np.arange(3)], RIPPLE)
    return loops


@njit(cache=True, nogil=True)
def _thicken(loops: np.ndarray) -> None:
    """Part the two sides of a thin loop, in place, wherever they have touched or crossed."""
    count = loops.shape[1]
    normals, pushes = np.empty((count, 2)), np.empty(count)
    for n in range(len(loops)):
        loop = loops[n]
        for i in range(count):
            du, dv = (
                loop[(i + 1) % count, 0] - loop[i - 1, 0],
                loop[(i + 1) % count, 1] - loop[i - 1, 1],
            )
            size = np.sqrt(du * du + dv * dv) + 1e-12
            normals[i, 0], normals[i, 1] = dv / size, -du / size
        for i in range(count):
            # Look along the normal for the nearest edge that faces the other way.
            nu, nv, thickness = normals[i, 0], normals[i, 1], np.inf
            au, av = loop[-1, 0] - loop[i, 0], loop[-1, 1] - loop[i, 1]
            for j in range(count):
                bu, bv = loop[j, 0] - loop[i, 0], loop[j, 1] - loop[i, 1]
                first, second = nu * av - nv * au, nu * bv - nv * bu
                if first > 0 >= second:
                    t = first / (first - second)
                    depth = -(nu * (au + t * (bu - au)) + nv * (av + t * (bv - av)))
                    if abs(depth) < abs(thickness) and depth > -CROSSING:
                        thickness = depth
                au, av = bu, bv
            pushes[i] = max(THINNEST_PART - thickness, 0.0) / 2
        for i in range(count):
            for d in range(2):
                loop[i, d] += pushes[i] * normals[i, d]


def finish(
    loops: np.ndarray, planes: np.ndarray, slots: np.ndarray, length: float, config: ModelConfig
) -> LoopStack:
    """`loops` are (L, N, 2), upright and anticlockwise, and come plane by plane."""
    loops = ironed(loops, planes, slots)
    _thicken(loops)
    valid, inner = signed_area(loops) > 0, slots >= OUTLINE_SLOTS
    outlines = loops[valid & ~inner], planes[valid & ~inner]
    mend = config.one_piece and len(outlines[0]) > 0
    if mend:
        outlines = join_pieces(*outlines, config.planes, length / config.planes)
    holes = fit_holes((loops[valid & inner], planes[valid & inner]), outlines)
    if mend and len(holes[0]):
        holes = open_cavities(holes, outlines)
    loops, planes = np.concatenate([outlines[0], holes[0]]), np.concatenate([outlines[1], holes[1]])
    order = np.lexsort((-signed_area(loops), planes))
    return assemble(
        loops[order], planes[order], order >= len(outlines[0]), config.planes, length, config.axis
    )
