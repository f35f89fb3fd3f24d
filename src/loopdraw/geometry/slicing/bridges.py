"""Close open outlines by bridging their dangling ends. `classify` decides what that encloses."""

import numpy as np

from loopdraw.compiling import kernel
from loopdraw.geometry.slicing.arrangement import BRIDGE, Arrangement, Segments
from loopdraw.geometry.spatial.segments import near_pairs, project_onto_row

_SHORT_GAP = 0.01  # of the shape's size
_MAX_DANGLING = 256  # on one plane; with more, only short gaps are bridged


def bridges(arrangement: Arrangement, size: float) -> Segments:
    """Segments from each dangling end to what lies just ahead, or else to the nearest other end."""
    lines, planes = arrangement.segments.lines, arrangement.segments.planes
    nodes = arrangement.ends.ravel()
    dangling = np.flatnonzero(np.bincount(nodes)[nodes] == 1)
    dangling = dangling[np.argsort(planes[dangling // 2], kind="stable")]
    points, levels = lines.reshape(-1, 2), planes[dangling // 2]
    spans = np.tile(points[dangling], 2)
    if len(dangling):
        reach = size * min(_SHORT_GAP, 1 / np.bincount(levels).max())
        behind = points[dangling ^ 1] - points[dangling]
        nearby = np.flatnonzero(np.isin(planes, levels))
        lines = np.concatenate([spans, lines.take(nearby, axis=0)])
        pairs = near_pairs(lines, np.concatenate([levels, planes[nearby]]), reach, len(spans))
        gaps = np.full(len(dangling), reach**2)
        _reach_ahead(lines, pairs, behind, gaps, spans)
        left = np.flatnonzero((gaps == reach**2) & (np.bincount(levels) <= _MAX_DANGLING)[levels])
        partners = np.full(len(left), -1)
        _pair_up(spans[left], levels[left], dangling[left] // 2, partners, np.empty_like(partners))
        spans[left[partners >= 0], 2:] = spans[left[partners[partners >= 0]], :2]
    kept = np.flatnonzero((spans[:, :2] != spans[:, 2:]).any(axis=1))
    return Segments.of_kind(spans[kept], levels[kept], BRIDGE)


@kernel()
def _reach_ahead(
    lines: np.ndarray, pairs: np.ndarray, behind: np.ndarray, gaps: np.ndarray, spans: np.ndarray
) -> None:
    for pair in range(len(pairs)):
        end, j = pairs[pair, 0], pairs[pair, 1]
        if end > j:
            end, j = j, end
        if end < len(spans) <= j:
            u, v = spans[end, 0], spans[end, 1]
            along, gap = project_onto_row(lines, j, u, v)
            to_u = lines[j, 0] * (1 - along) + lines[j, 2] * along
            to_v = lines[j, 1] * (1 - along) + lines[j, 3] * along
            back = (to_u - u) * behind[end, 0] + (to_v - v) * behind[end, 1]
            sideways = back * back < 0.25 * gap * (behind[end, 0] ** 2 + behind[end, 1] ** 2)
            if (to_u != u or to_v != v) and gap < gaps[end] and (back < 0 or sideways):
                gaps[end], spans[end, 2], spans[end, 3] = gap, to_u, to_v


@kernel()
def _pair_up(
    spans: np.ndarray,
    levels: np.ndarray,
    segments: np.ndarray,
    partners: np.ndarray,
    nearest: np.ndarray,
) -> None:
    """Pair ends that are mutual nearest neighbours, in a few rounds."""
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
                if partners[j] < 0 and segments[j] != segments[i] and du * du + dv * dv < best:
                    nearest[i], best = j, du * du + dv * dv
        for i in range(len(spans)):
            if nearest[i] >= 0 and nearest[nearest[i]] == i:
                partners[i] = nearest[i]
