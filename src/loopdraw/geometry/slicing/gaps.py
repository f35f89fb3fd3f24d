"""Lines across the gaps of open outlines. Whether they shut anything in is decided later."""

import numpy as np
from numba import njit

from loopdraw.geometry.polygons import project_onto_segment
from loopdraw.geometry.slicing.drawing import BRIDGE, Drawing, Strokes
from loopdraw.geometry.spatial.segments import near_pairs

_SHORT_GAP = 0.01  # of the shape's size
_MOST_TIPS = 256  # on one plane; with more, only short gaps are bridged


def bridges(drawing: Drawing, size: float) -> Strokes:
    """Join each loose tip to what lies just ahead of it, or else to the nearest other tip."""
    lines, planes = drawing.strokes.lines, drawing.strokes.planes
    nodes = drawing.ends.ravel()
    tips = np.flatnonzero(np.bincount(nodes)[nodes] == 1)
    tips = tips[np.argsort(planes[tips // 2], kind="stable")]
    points, levels = lines.reshape(-1, 2), planes[tips // 2]
    spans = np.tile(points[tips], 2)
    if len(tips):
        reach = size * min(_SHORT_GAP, 1 / np.bincount(levels).max())
        behind = points[tips ^ 1] - points[tips]
        nearby = np.flatnonzero(np.isin(planes, levels))
        lines = np.concatenate([spans, lines.take(nearby, axis=0)])
        pairs = near_pairs(lines, np.concatenate([levels, planes[nearby]]), reach)
        gaps = np.full(len(tips), reach**2)
        _reach_ahead(lines, pairs, behind, gaps, spans)
        left = np.flatnonzero((gaps == reach**2) & (np.bincount(levels) <= _MOST_TIPS)[levels])
        partners = np.full(len(left), -1)
        _pair_up(spans[left], levels[left], tips[left] // 2, partners, np.empty_like(partners))
        spans[left[partners >= 0], 2:] = spans[left[partners[partners >= 0]], :2]
    drawn = np.flatnonzero((spans[:, :2] != spans[:, 2:]).any(axis=1))
    return Strokes.of_kind(spans[drawn], levels[drawn], BRIDGE)


@njit(cache=True, nogil=True)
def _reach_ahead(
    lines: np.ndarray, pairs: np.ndarray, behind: np.ndarray, gaps: np.ndarray, spans: np.ndarray
) -> None:
    for pair in range(len(pairs)):
        tip, j = pairs[pair, 0], pairs[pair, 1]
        if tip > j:
            tip, j = j, tip
        if tip < len(spans) <= j:
            u, v = spans[tip, 0], spans[tip, 1]
            along, gap = project_onto_segment(
                u, v, lines[j, 0], lines[j, 1], lines[j, 2], lines[j, 3]
            )
            to_u = lines[j, 0] * (1 - along) + lines[j, 2] * along
            to_v = lines[j, 1] * (1 - along) + lines[j, 3] * along
            back = (to_u - u) * behind[tip, 0] + (to_v - v) * behind[tip, 1]
            sideways = back * back < 0.25 * gap * (behind[tip, 0] ** 2 + behind[tip, 1] ** 2)
            if (to_u != u or to_v != v) and gap < gaps[tip] and (back < 0 or sideways):
                gaps[tip], spans[tip, 2], spans[tip, 3] = gap, to_u, to_v


@njit(cache=True, nogil=True)
def _pair_up(
    spans: np.ndarray,
    levels: np.ndarray,
    strokes: np.ndarray,
    partners: np.ndarray,
    nearest: np.ndarray,
) -> None:
    """Pair tips that are each other's nearest, again and again."""
    for _ in range(4):
        first = 0
        for i in range(len(spans)):
            if levels[i] != levels[first]:
                first = i
            nearest[i], best = -1, np.inf
            for j in range(first, len(spans)):
                if levels[j] != levels[i] or partners[i] >= 0:
                    break
                du, dv = spans[i, 0] - spans[j, 0], spans[i, 1] - spans[j, 1]
                if partners[j] < 0 and strokes[j] != strokes[i] and du * du + dv * dv < best:
                    nearest[i], best = j, du * du + dv * dv
        for i in range(len(spans)):
            if nearest[i] >= 0 and nearest[nearest[i]] == i:
                partners[i] = nearest[i]
