"""Repair the topology of decoded loops: bridge gaps, drop specks, keep holes inside their walls.

The network only estimates on which planes a loop is present. A wrong guess leaves a handle's end
just short of the wall, or a cavity just short of the mouth. Lengths are in the unit frame.
"""

import numpy as np
from numba import njit

from loopdraw.geometry.branches import loose_branches
from loopdraw.geometry.polygons import signed_area, signed_distance
from loopdraw.geometry.section_graph import SectionGraph, Sections
from loopdraw.geometry.stack import LoopStack

NEAR = 0.04  # a loose end this close to another loop is bridged to it
FAR = 0.2  # and so is one this close, if the two are in separate pieces
CLOSING = 0.07  # or this close, if it is of a long loose branch where there should be none
MIN_BRANCH = 4  # loops, of such a branch
MAX_AREA_RATIO = 3  # an end is not bridged to a loop that is this many times smaller
BRIDGE_OVERLAP = 0.006  # how deep a bridge goes into what it meets
MIN_WALL = 0.007  # between a hole and its outline
MAX_DROPPED_SHARE = 0.025  # a separate piece with less of the shape than this is dropped
MAX_LID_PLANES = 3  # a cavity is opened through a lid of up to this many planes

LoopsOnPlanes = tuple[np.ndarray, np.ndarray]  # (L, N, 2) anticlockwise loops; (L,) rising planes


@njit(cache=True, nogil=True)
def gap_between(a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    """The shortest move (du, dv) that brings loop `a` to loop `b`: none if they overlap."""
    best, best_u, best_v = np.inf, 0.0, 0.0
    for i in range(2 * len(a)):
        first, second, sign = (a, b, 1.0) if i % 2 else (b, a, -1.0)
        j = i // 2 * 13 % len(a) if len(a) % 13 else i // 2  # scattered, to find an overlap early
        for t in (0.0, 0.5):
            u = first[j, 0] + t * (first[j - 1, 0] - first[j, 0])
            v = first[j, 1] + t * (first[j - 1, 1] - first[j, 1])
            distance, near_u, near_v = signed_distance(second, u, v)
            if distance <= 0:
                return 0.0, 0.0
            if distance < best:
                best, best_u, best_v = distance, sign * (near_u - u), sign * (near_v - v)
    return best_u, best_v


@njit(cache=True, nogil=True)
def _box_gap(boxes: np.ndarray, a: int, b: int) -> float:
    """How far apart two of the (low u, low v, high u, high v) `boxes` are; negative if not."""
    along_u = max(boxes[a, 0] - boxes[b, 2], boxes[b, 0] - boxes[a, 2])
    return max(along_u, boxes[a, 1] - boxes[b, 3], boxes[b, 1] - boxes[a, 3])


@njit(cache=True, nogil=True)
def _nearest_bridge(
    loops: np.ndarray,
    planes: np.ndarray,
    boxes: np.ndarray,
    areas: np.ndarray,
    pieces: np.ndarray,
    branches: np.ndarray,
    a: int,
    step: int,
    slab: float,
) -> tuple[float, int, float, float]:
    """The (distance, loop, du, dv) of the shortest bridge from the loose end `a`; loop -1 if none.

    It looks up the axis if `step` is 1, and down if it is -1. An end of one of the `branches`,
    which are -1 for other loops, reaches further and sideways too, but not to its own branch.
    """
    best = FAR, -1, 0.0, 0.0
    b, closing = a, branches[a] >= 0
    while closing and 0 <= b - step < len(loops) and planes[b - step] == planes[a]:
        b -= step
    while 0 <= b < len(loops) and (abs(planes[b] - planes[a]) - 1) * slab < best[0]:
        reach = min(best[0], FAR if pieces[a] != pieces[b] else CLOSING if closing else NEAR)
        if (
            (branches[b] != branches[a] if closing else planes[b] != planes[a])
            and areas[a] < MAX_AREA_RATIO * areas[b]
            and _box_gap(boxes, a, b) < reach
        ):
            du, dv = gap_between(loops[a], loops[b])
            distance = np.sqrt(du**2 + dv**2 + (max(abs(planes[b] - planes[a]) - 1, 0) * slab) ** 2)
            if distance < reach:
                best = distance, b, du, dv
        b += step
    return best


def swept(loop: np.ndarray, move: np.ndarray) -> np.ndarray:
    """The loop with its side that faces `move` carried along it."""
    tangents = np.roll(loop, -1, axis=0) - np.roll(loop, 1, axis=0)
    return loop + (tangents @ (-move[1], move[0]) > 0)[:, None] * move


def join_pieces(
    loops: np.ndarray, planes: np.ndarray, count: int, slab: float, close: bool = False
) -> LoopsOnPlanes:
    """Bridge the loose ends of outlines, nearest first, then drop small separate pieces.

    Args:
        loops, planes: As in `LoopsOnPlanes`.
        count: The number of planes, which are `slab` apart.
        close: Bridge wider gaps at the ends of long loose branches, which are broken handles.
    """
    graph = SectionGraph.by_overlap(Sections.of_loops(loops, planes))
    linked = graph.degrees.T > 0
    if np.count_nonzero(~linked) == 2:  # one bottom and one top, so it is one closed piece
        return loops, planes
    pieces = graph.components()
    boxes, areas = graph.sections.boxes, signed_area(loops)
    branches = np.full(len(loops), -1)
    if close:
        branches = loose_branches(graph, areas)
        branches[np.bincount(branches + 1)[branches + 1] < MIN_BRANCH] = -1
    loose = ~linked & ((planes[:, None] != (0, count - 1)) | (branches[:, None] >= 0))
    ends = [
        (*_nearest_bridge(loops, planes, boxes, areas, pieces, branches, a, 2 * side - 1, slab), a)
        for a, side in np.argwhere(loose).tolist()
    ]
    bridged, sources, added, added_planes = set(), [], [], []
    for distance, b, du, dv, a in sorted(ends):
        reach = CLOSING if branches[a] >= 0 else NEAR
        if b < 0 or (b, a) in bridged or (distance >= reach and pieces[a] == pieces[b]):
            continue
        bridged.add((a, b))
        pieces[pieces == pieces[a]] = pieces[b]
        steps = max(abs(planes[b] - planes[a]), 1)
        move = np.array([du, dv]) * (1 + BRIDGE_OVERLAP / (np.hypot(du, dv) + 1e-12)) / steps
        for i in range(steps):
            sources.append(a)
            added.append(swept(loops[a] + i * move, move))
            added_planes.append(planes[a] + (i + 1) * np.sign(planes[b] - planes[a]))
    weights = np.bincount(pieces, np.sqrt(areas))
    kept = (weights >= min(weights.max(), MAX_DROPPED_SHARE * weights.sum()))[pieces]
    if added:
        loops, planes = np.concatenate([loops, added]), np.concatenate([planes, added_planes])
        kept = np.concatenate([kept, kept[sources]])
    order = np.flatnonzero(kept)[np.argsort(planes[kept], kind="stable")]
    return loops[order], planes[order]


@njit(cache=True, nogil=True)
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


@njit(cache=True, nogil=True)
def _keep_walls(
    holes: np.ndarray, at: np.ndarray, outlines: np.ndarray, planes: np.ndarray
) -> np.ndarray:
    """Push each hole back inside its outline, in place. Returns which holes have one."""
    enclosed = np.zeros(len(holes), np.bool_)
    for a in range(len(holes)):
        b = _enclosing_outline(holes[a], outlines, planes, at[a])
        enclosed[a] = b >= 0
        for i in range(holes.shape[1] if b >= 0 else 0):
            u, v = holes[a, i, 0], holes[a, i, 1]
            distance, near_u, near_v = signed_distance(outlines[b], u, v)
            if distance > -MIN_WALL and distance != 0:
                holes[a, i, 0] = near_u - MIN_WALL * (u - near_u) / distance
                holes[a, i, 1] = near_v - MIN_WALL * (v - near_v) / distance
    return enclosed


def fit_holes(holes: LoopsOnPlanes, outlines: LoopsOnPlanes) -> LoopsOnPlanes:
    """The `holes` that lie in one of the `outlines`, each moved to leave a wall all round."""
    loops, planes = holes[0].copy(), holes[1]
    kept = _keep_walls(loops, planes, *outlines) & (signed_area(loops) > MIN_WALL**2)
    return loops[kept], planes[kept]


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
    last, sources = outlines[1][-1], []
    added_planes: list[int] = []
    for piece, a in tops.items():
        deep = (pieces == piece).sum() > MAX_LID_PLANES
        if not is_open[piece] and deep and last - planes[a] <= MAX_LID_PLANES:
            is_open[piece] = True
            sources += [a] * (last - planes[a])
            added_planes += range(planes[a] + 1, last + 1)
    kept = is_open[pieces]
    if not sources:
        return loops[kept], planes[kept]
    mouths, mouth_planes = fit_holes((loops[sources], np.array(added_planes)), outlines)
    if len(mouths) < len(sources):  # the lid narrows past the cavity: it really is closed
        kept &= ~np.isin(pieces, pieces[sources])
        return loops[kept], planes[kept]
    return np.concatenate([loops[kept], mouths]), np.concatenate([planes[kept], mouth_planes])


def largest_piece_share(stack: LoopStack) -> float:
    """The share of a stack's outlines that are in its largest connected piece."""
    outlines = [[loop for loop in plane if signed_area(loop) > 0] for plane in stack.loops]
    planes = np.repeat(np.arange(len(outlines)), [len(plane) for plane in outlines])
    sections = Sections.of_loops([loop for plane in outlines for loop in plane], planes)
    sizes = np.bincount(SectionGraph.by_overlap(sections).components(), minlength=1)
    return float(sizes.max() / max(sizes.sum(), 1))
