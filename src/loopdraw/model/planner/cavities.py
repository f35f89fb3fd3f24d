"""Keep decoded holes inside their walls, and leave no cavity sealed.

The network draws holes and outlines separately, and only estimates on which planes a hole is
present. Lengths are in the unit frame.
"""

import numpy as np

from loopdraw.compiling import kernel
from loopdraw.geometry.polygons import signed_area, signed_distance
from loopdraw.geometry.section_graph import SectionGraph, Sections
from loopdraw.model.planner.bridging import LoopsOnPlanes

MIN_WALL = 0.007  # between a hole and its outline
MAX_LID_PLANES = 3  # a cavity is opened through a lid of up to this many planes


@kernel()
def _enclosing_outline(
    hole: np.ndarray, outlines: np.ndarray, planes: np.ndarray, plane: int
) -> int:
    """The smallest outline on `plane` that holds most of the hole, or -1."""
    best, best_depth = -1, np.inf
    for b in range(len(outlines)):
        if planes[b] == plane:
            inside, tried, depth = 0, 0, 0.0
            for i in range(0, len(hole), 4):
                distance = signed_distance(outlines[b], hole[i, 0], hole[i, 1])[0]
                inside, tried, depth = (
                    inside + (distance < MIN_WALL),
                    tried + 1,
                    depth - distance,
                )
            if 2 * inside > tried and depth < best_depth:
                best, best_depth = b, depth
    return best


@kernel()
def _keep_walls(
    holes: np.ndarray,
    at: np.ndarray,
    outlines: np.ndarray,
    planes: np.ndarray,
    enclosed: np.ndarray,
) -> None:
    """Push each hole back inside its outline, in place, and mark it as `enclosed` if it has one."""
    for a in range(len(holes)):
        b = _enclosing_outline(holes[a], outlines, planes, at[a])
        enclosed[a] = b >= 0
        for i in range(holes.shape[1] if b >= 0 else 0):
            u, v = holes[a, i, 0], holes[a, i, 1]
            distance, near_u, near_v = signed_distance(outlines[b], u, v)
            if distance > -MIN_WALL and distance != 0:
                holes[a, i, 0] = near_u - MIN_WALL * (u - near_u) / distance
                holes[a, i, 1] = near_v - MIN_WALL * (v - near_v) / distance


def fit_holes(holes: LoopsOnPlanes, outlines: LoopsOnPlanes) -> LoopsOnPlanes:
    """The `holes` that lie in one of the `outlines`, each moved to leave a wall all round."""
    loops, planes = holes[0].copy(), holes[1]
    kept = np.empty(len(loops), bool)
    _keep_walls(loops, planes, *outlines, kept)
    kept &= signed_area(loops) > MIN_WALL**2
    return loops[kept], planes[kept]


def _lid_planes(hole: np.ndarray, plane: int, outlines: LoopsOnPlanes) -> range:
    """The planes of the lid over a cavity's last `hole`; none if it is too thick to be opened.

    It may end below the top of the shape, as it does under a bucket's bail.
    """
    for above in range(plane + 1, plane + MAX_LID_PLANES + 2):
        if _enclosing_outline(hole, *outlines, above) < 0:
            return range(plane + 1, above)
    return range(0)


def open_cavities(holes: LoopsOnPlanes, outlines: LoopsOnPlanes) -> LoopsOnPlanes:
    """The `holes` with no sealed cavity: one under a thin lid is opened, and the rest filled."""
    loops, planes = holes
    graph = SectionGraph.by_overlap(Sections.of_loops(loops, planes))
    linked = graph.degrees.T > 0
    single = np.count_nonzero(~linked) == 2
    if single and planes[-1] == outlines[1][-1]:  # a vessel, open at the top
        return holes
    pieces = np.zeros(len(loops), np.int64) if single else graph.components()
    is_open = np.zeros(len(loops), bool)
    tops = {}
    for a, side in np.argwhere(~linked).tolist():
        is_open[pieces[a]] |= _enclosing_outline(loops[a], *outlines, planes[a] + 2 * side - 1) < 0
        if side:
            tops[pieces[a]] = a
    sources: list[int] = []
    added_planes: list[int] = []
    for piece, a in tops.items():
        deep = (pieces == piece).sum() > MAX_LID_PLANES
        if not is_open[piece] and deep and (lid := _lid_planes(loops[a], planes[a], outlines)):
            is_open[piece] = True
            sources += [a] * len(lid)
            added_planes += lid
    kept = is_open[pieces]
    if not sources:
        return loops[kept], planes[kept]
    mouths, mouth_planes = fit_holes((loops[sources], np.array(added_planes)), outlines)
    if len(mouths) < len(sources):  # the lid narrows past the cavity: it really is closed
        kept &= ~np.isin(pieces, pieces[sources])
        return loops[kept], planes[kept]
    return np.concatenate([loops[kept], mouths]), np.concatenate([planes[kept], mouth_planes])
