"""From the decoder's raw loops to a clean stack: smoothing, `bridging` and `cavities`.

Lengths are in the unit frame.
"""

import numpy as np

from loopdraw.compiling import kernel
from loopdraw.geometry.polygons import signed_area
from loopdraw.geometry.stack import LoopStack
from loopdraw.model.config import ModelConfig
from loopdraw.model.planner.bridging import join_pieces
from loopdraw.model.planner.cavities import fit_holes, open_cavities
from loopdraw.model.planner.examples import OUTLINE_SLOTS, assemble

RIPPLE = 0.003  # bends along the axis that are much smaller than this are smoothed away
SMOOTHING_PASSES = 4
MIN_THICKNESS = 0.009  # between the two sides of a loop
MAX_CROSSING = 0.04  # sides that seem to have crossed by more are the two walls of a real gap


@kernel()
def _smooth(loops: np.ndarray, runs: np.ndarray, moves: np.ndarray) -> None:
    """Flatten small bends in place. `runs` are (below, here, above) loops of one slot.

    `moves` is (runs, N, 2) working space.
    """
    for _ in range(SMOOTHING_PASSES):
        for n in range(len(runs)):
            below, here, above = loops[runs[n, 0]], loops[runs[n, 1]], loops[runs[n, 2]]
            for i in range(len(here)):
                du = (below[i, 0] + above[i, 0]) / 2 - here[i, 0]
                dv = (below[i, 1] + above[i, 1]) / 2 - here[i, 1]
                share = 0.5 / (1 + ((du * du + dv * dv) / RIPPLE**2) ** 2)
                moves[n, i, 0], moves[n, i, 1] = share * du, share * dv
        for n in range(len(runs)):
            for i in range(loops.shape[1]):
                for d in range(2):
                    loops[runs[n, 1], i, d] += moves[n, i, d]


def smoothed_along_axis(loops: np.ndarray, planes: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """(L, N, 2) `loops` after feature-preserving Laplacian smoothing within each of the `slots`.

    A point moves by d / (2 + 2 (|d| / RIPPLE)⁴), where d leads to the middle of its neighbours on
    the `planes` below and above. So ripples vanish, while steps and corners stay.
    """
    order = np.lexsort((planes, slots))
    goes_on = (np.diff(slots[order]) == 0) & (np.diff(planes[order]) == 1)
    starts = np.flatnonzero(goes_on[:-1] & goes_on[1:])
    loops = loops.copy()
    _smooth(loops, order[starts[:, None] + np.arange(3)], np.empty((len(starts), *loops.shape[1:])))
    return loops


@kernel()
def _thicken(loops: np.ndarray, normals: np.ndarray, pushes: np.ndarray) -> None:
    """Push the two sides of each loop apart, in place, where they nearly touch or have crossed.

    The (N, 2) `normals` and (N,) `pushes` are working space.
    """
    count = loops.shape[1]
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
                    if abs(depth) < abs(thickness) and depth > -MAX_CROSSING:
                        thickness = depth
                au, av = bu, bv
            pushes[i] = max(MIN_THICKNESS - thickness, 0.0) / 2
        for i in range(count):
            for d in range(2):
                loop[i, d] += pushes[i] * normals[i, d]


def postprocess(
    loops: np.ndarray, planes: np.ndarray, slots: np.ndarray, length: float, config: ModelConfig
) -> LoopStack:
    """The stack of one decoded shape.

    Args:
        loops: (L, N, 2), `upright` and anticlockwise.
        planes: (L,) the plane of each, rising.
        slots: (L,) the decoder's slot of each, which tells holes from outlines.
        length: Of the shape along the axis.
    """
    loops = smoothed_along_axis(loops, planes, slots)
    _thicken(loops, np.empty(loops.shape[1:]), np.empty(loops.shape[1]))
    valid, inner = signed_area(loops) > 0, slots >= OUTLINE_SLOTS
    outlines = loops[valid & ~inner], planes[valid & ~inner]
    repair = config.one_piece and len(outlines[0]) > 0
    if repair:
        outlines = join_pieces(
            *outlines, config.planes, length / config.planes, config.closed_parts
        )
    holes = fit_holes((loops[valid & inner], planes[valid & inner]), outlines)
    if repair and len(holes[0]):
        holes = open_cavities(holes, outlines)
    loops, planes = np.concatenate([outlines[0], holes[0]]), np.concatenate([outlines[1], holes[1]])
    order = np.lexsort((-signed_area(loops), planes))
    return assemble(
        loops[order], planes[order], order >= len(outlines[0]), config.planes, length, config.axis
    )
