"""Find the stretches of wall that run on from each plane to the next.

A *rung* joins a place on one plane to a place on the plane above that faces the same way, where
each is about the other's nearest. Rungs that follow one another on both planes bound a strip of
wall. What no strip covers is a step, a fork or an end, and is left to `ledges`.
"""

from typing import NamedTuple

import numpy as np
import shapely

from loopdraw.geometry.meshing.links import Links, link_sections
from loopdraw.geometry.meshing.outlines import Outlines, count_up, dot, length
from loopdraw.geometry.meshing.search import EdgeSearch
from loopdraw.geometry.section_graph import DOWN, MAX_SLANT, UP

CORNER = 0.95  # the cosine of the least turn that gets rungs of its own
STEP_SLOPE = 0.75  # a wall that leans less than this is never a step
STEP_RATIO = 4.0  # a step leans this many times more than the wall above and below it
CLIFF_SLOPE = 6.0  # past this, a wall needs a neighbour that leans likewise


class Matches(NamedTuple):
    """Places on the lower and the upper plane."""

    rings: np.ndarray  # (n, 2): one rung of each pair of loops that match all the way round
    arcs: np.ndarray  # (n, 2, 2): the first and the last rung of each partial match


def match_walls(outlines: Outlines) -> Matches:
    links, search = link_sections(outlines), EdgeSearch(outlines)
    down, down_slopes = _cast_rungs(outlines, links, search, DOWN)
    up, up_slopes = _cast_rungs(outlines, links, search, UP)
    slopes = np.array([down_slopes, up_slopes])
    rungs = np.vstack([down, up])
    rungs = rungs[np.argsort(rungs[:, 0], kind="stable")]
    rungs = _untangle(outlines, rungs[~_steps(outlines, links, rungs, slopes)])
    following, joined = _joins(outlines, rungs)
    for end in (0, 1):
        joined &= _hugs(outlines, rungs, rungs[following], end, slopes[end])
    return _chains(outlines, rungs, following, joined)


def _cast_rungs(
    outlines: Outlines, links: Links, search: EdgeSearch, side: int
) -> tuple[np.ndarray, np.ndarray]:
    """Rungs from edges' middles and from corners to one side, and each edge's slope, or NaN."""
    count, normals = len(outlines.points), outlines.normals
    corners = np.flatnonzero(dot(normals, normals[outlines.before]) < CORNER)
    edge = np.r_[np.arange(count), corners, outlines.before[corners]]
    share = np.repeat([0.5, 0.0, 1.0], [count, len(corners), len(corners)])

    def look(edge: np.ndarray, share: np.ndarray, side: int) -> tuple[np.ndarray, ...]:
        part = outlines.part[edge]
        points = outlines.at(edge, share) + links.shift[side, part]
        labels = links.wanted[side, part], links.label[1 - side, outlines.part]
        return search.nearest(points, normals[edge], links.span[side, part], labels)

    foot, foot_share, distance = look(edge, share, side)
    gap = outlines.gaps[outlines.plane[edge] + side]
    growth = dot(outlines.at(foot, foot_share) - outlines.at(edge, share), normals[edge])
    mutual = distance <= 1.3 * look(foot, foot_share, 1 - side)[2] + 0.02 * gap
    # A loose end lands with its far side, though the wall that it meets has a nearer partner.
    adrift = (links.wanted != links.label)[side, outlines.part[edge]]
    lands, nearest = growth < -0.7 * distance, np.full(len(outlines.polygons), np.inf)
    np.minimum.at(nearest, outlines.part[edge[lands]], distance[lands])
    lands &= distance < np.minimum(2 * nearest[outlines.part[edge]] + gap, MAX_SLANT * gap)
    kept = (foot >= 0) & np.where(adrift, lands, mutual)
    slopes = np.where(kept, growth / gap * (2 * side - 1), np.nan)[:count]
    rungs = np.column_stack([outlines.place(edge, share), outlines.place(foot, foot_share)])
    rungs = (
        np.column_stack([rungs, edge, foot]) if side == UP else np.c_[rungs[:, ::-1], foot, edge]
    )
    return rungs[kept], slopes


def _steps(outlines: Outlines, links: Links, rungs: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Which rungs cross a flat step: a sudden lean that the walls beyond do not share."""
    lower, upper = rungs[:, 2:].astype(int).T
    start, end = outlines.point(rungs[:, 0]), outlines.point(rungs[:, 1])
    facing = outlines.normals[lower] + outlines.normals[upper]
    slope = dot(end - start, facing) / length(facing) / outlines.gaps[outlines.plane[upper]]
    lean = np.abs(slope)
    beyond = np.array([slopes[DOWN, lower], slopes[UP, upper]]) * np.sign(slope)
    step = lean > STEP_SLOPE + STEP_RATIO * np.fmax(np.fmax(*beyond), 0)
    cliff = (lean > CLIFF_SLOPE) & (len(outlines.heights) > 2)
    step &= cliff | (np.fmin(*np.abs(beyond)) < lean / STEP_RATIO)
    asked = np.flatnonzero(cliff & ~step)  # a long rung over empty air would spread a web
    parts = outlines.polygons[outlines.part[[lower[asked], upper[asked]]]]
    step[asked] = ~shapely.intersects_xy(parts, *(start + end)[asked].T / 2).any(axis=0)
    step &= links.overlaps[UP, outlines.part[lower]] & links.overlaps[DOWN, outlines.part[upper]]

    # A step has solid under its whole tread. A wall too thin for that must lean, or it would tear.
    asked = np.flatnonzero(step & ~cliff)
    grows = slope[asked] > 0
    wider = outlines.polygons[outlines.part[np.where(grows, upper[asked], lower[asked])]]
    inner = shapely.points(np.where(grows[:, None], start[asked], end[asked]))
    step[asked] = shapely.dwithin(wider, inner, length(end - start)[asked] / 20)

    # Each run of leaning rungs votes, so that noise cannot break a wall into teeth.
    kind = np.sign(slope) * (lean > STEP_SLOPE) * (1 + np.floor(np.log2(lean + 1) / 2))
    turns = [np.diff(key, prepend=0) != 0 for key in (kind, *outlines.loop[[lower, upper]])]
    run = np.cumsum(np.any(turns, axis=0))
    return (2 * np.bincount(run, step) > np.bincount(run))[run]


def _following(outlines: Outlines, places: np.ndarray) -> np.ndarray:
    """For each of `places`, the index of the next round its loop."""
    order = np.argsort(places)
    loop = outlines.loop[places[order].astype(int)]
    last = np.diff(loop, append=-1) != 0
    following = np.empty_like(order)
    following[order] = order[np.where(last, np.searchsorted(loop, loop), np.arange(len(loop)) + 1)]
    return following


def _joins(outlines: Outlines, rungs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The next rung round each one's lower loop, and whether it is next on the upper loop too."""
    below, above = (_following(outlines, places) for places in rungs.T)
    return below, below == above


def _untangle(outlines: Outlines, rungs: np.ndarray) -> np.ndarray:
    """The (lower, upper) places of the rungs, without those that share a place or are strays."""
    spans = length(outlines.point(rungs[:, 1]) - outlines.point(rungs[:, 0]))
    rungs = rungs[np.argsort(spans, kind="stable"), :2]
    for end in (0, 1):
        rungs = rungs[np.sort(np.unique(rungs[:, end], return_index=True)[1])]
    for _ in range(2):  # of two that cross, the shorter stays
        below, above = (_following(outlines, places) for places in rungs.T)
        crossing = np.flatnonzero((above[below] == np.arange(len(rungs))) & (below != above))
        rungs = np.delete(rungs, np.maximum(crossing, below[crossing]), axis=0)
    rungs = rungs[np.argsort(rungs[:, 0])]
    for pairs_too in (False, True, False):
        following, joined = _joins(outlines, rungs)
        first = np.ones(len(rungs), dtype=bool)
        first[following[joined]] = False
        stray = first & ~joined
        if pairs_too:
            pair = first & joined & ~joined[following]
            stray[pair] = stray[following[pair]] = True
        rungs = rungs[~stray]
    return rungs


def _hugs(
    outlines: Outlines, first: np.ndarray, second: np.ndarray, end: int, slopes: np.ndarray
) -> np.ndarray:
    """Whether the loop at one `end` of each two rungs stays near the other loop between them."""
    start, stop = first[:, end], second[:, end]
    edge = start.astype(int)
    size = outlines.loop_size(edge)
    passed = np.ceil(stop).astype(int) - edge - 1 + size * (stop <= start)
    strip, steps = count_up(passed.clip(0, size))
    vertex = outlines.ahead(edge[strip], steps + 1)

    corners = [[outlines.point(rung[:, e]) for e in (1 - end, end)] for rung in (first, second)]
    origin, chord = corners[0][0][strip], (corners[1][0] - corners[0][0])[strip]
    offset = outlines.points[vertex] - origin
    along = (dot(offset, chord) / dot(chord, chord).clip(1e-30)).clip(0, 1)
    offset -= chord * along[:, None]

    # It may stray further where its wall already leans towards the other loop.
    edges = np.array([vertex, outlines.before[vertex]])
    outward = np.sign(dot(offset, outlines.normals[edges].sum(axis=0)))
    lean = (np.nan_to_num(slopes[edges]) * outward * (2 * end - 1)).max(axis=0).clip(0)
    rungs = np.add(*(length(a - b) for a, b in corners))[strip]
    gap = outlines.gaps[outlines.plane[vertex] + 1 - end]
    strays = length(offset) > 0.8 * rungs + gap * (STEP_SLOPE + 2 * lean)
    return np.bincount(strip[strays], minlength=len(first)) == 0


def _chains(
    outlines: Outlines, rungs: np.ndarray, following: np.ndarray, joined: np.ndarray
) -> Matches:
    """Gather the joined rungs, which are sorted along the lower loops, into rings and arcs."""
    loop = outlines.loop[rungs[:, 0].astype(int)]
    breaks = np.flatnonzero(~joined)
    whole = ~np.isin(loop, loop[breaks]) & (np.diff(loop, prepend=-1) != 0)
    # An arc starts after one break, and ends at the next on the same loop.
    first, last = following[breaks], breaks[_following(outlines, rungs[breaks, 0])]
    arcs = np.stack([rungs[first], rungs[last]], axis=1)
    return Matches(rungs[whole], arcs[first != last])
