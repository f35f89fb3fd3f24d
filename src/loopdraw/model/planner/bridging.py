"""Bridge the small gaps between decoded outlines, and drop specks. Every decoding does this.

The network only estimates on which planes a loop is present. A wrong guess leaves a handle's end
just short of the wall, or a leg just short of the seat. Lengths are in the unit frame.
"""

import numpy as np

from loopdraw.compiling import kernel, subroutine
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
MAX_DROPPED_SHARE = 0.025  # a separate piece with less of the shape than this is dropped

LoopsOnPlanes = tuple[np.ndarray, np.ndarray]  # (L, N, 2) anticlockwise loops; (L,) rising planes


@kernel()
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


@subroutine
def _box_gap(boxes: np.ndarray, a: int, b: int) -> float:
    """How far apart two of the (low u, low v, high u, high v) `boxes` are; negative if not."""
    along_u = max(boxes[a, 0] - boxes[b, 2], boxes[b, 0] - boxes[a, 2])
    return max(along_u, boxes[a, 1] - boxes[b, 3], boxes[b, 1] - boxes[a, 3])


@kernel()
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


def largest_piece_share(stack: LoopStack) -> float:
    """The share of a stack's outlines that are in its largest connected piece."""
    outlines = [[loop for loop in plane if signed_area(loop) > 0] for plane in stack.loops]
    planes = np.repeat(np.arange(len(outlines)), [len(plane) for plane in outlines])
    sections = Sections.of_loops([loop for plane in outlines for loop in plane], planes)
    sizes = np.bincount(SectionGraph.by_overlap(sections).components(), minlength=1)
    return float(sizes.max() / max(sizes.sum(), 1))
