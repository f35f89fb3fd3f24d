"""Point correspondence between neighbouring planes: which stretches of wall continue each other.

A *match* pairs a place on one plane with a place on the plane above. As in the matching step of
iterative closest points (Rusinkiewicz and Levoy 2001), it joins closest points with compatible
normals that are roughly mutual. Matches that are consecutive on both planes bound a strip for
`tiling`. What no strip covers is a step, a branch or an end, and is left to `extrusion`.

A wall's *slope* is how far it moves outwards for a unit of height: 0 if it is upright.
"""

from typing import NamedTuple

import numpy as np
import shapely

from loopdraw.geometry.indexing import enumerate_runs
from loopdraw.geometry.meshing.boundary import TOLERANCE, VERY_DENSE, Boundary
from loopdraw.geometry.meshing.edge_search import EdgeSearch
from loopdraw.geometry.meshing.links import Links, link_sections
from loopdraw.geometry.meshing.twists import align_loops, twist_angles
from loopdraw.geometry.meshing.vectors import common_shift, dot, length
from loopdraw.geometry.section_graph import DOWN, MAX_SLANT, UP

MATCHED_POINTS = 400  # what a very dense loop is simplified to
CORNER_COSINE = 0.95  # a vertex that turns more than this is matched too
STEP_SLOPE = 0.75  # a wall with less slope is never a step
STEP_RATIO = 4.0  # a step has this many times the slope of the walls above and below it
CLIFF_SLOPE = 6.0  # a wall with more slope is a step, unless a neighbour slopes likewise
MUTUAL_RATIO = 1.3  # a match may be this many times as long as the one back from its far end,
MUTUAL_SLACK = 0.02  # plus this share of the gap between the planes
INWARD_COSINE = 0.7  # a loose end's matches point at least this directly into its own solid
MAX_DETOUR = 0.8  # how far a loop may leave its partner between two matches, over their lengths


class Correspondence(NamedTuple):
    """The matched stretches, as (lower, upper) places."""

    rings: np.ndarray  # (n, 2): one match for each two loops that correspond all the way round
    arcs: np.ndarray  # (n, 2, 2): the first and the last match of each shorter stretch
    motions: np.ndarray  # (n, 2): what lays the lower loop of each ring on the upper; see `tile`
    twisted: np.ndarray  # (n,): whether each ring turns

    def on_finer(self, boundary: Boundary, firsts: np.ndarray) -> "Correspondence":
        """The same on a `boundary` with more points, in which the old vertices are `firsts`.

        An arc ends at the nearest vertex, unless another would end there too.
        """
        arcs = boundary.places_of(self.arcs, firsts)
        edge = arcs.astype(int)
        nearest = np.where(arcs - edge < 0.5, edge, boundary.after[edge])
        taken = 2 * nearest + [0, 1]
        arcs = np.where(np.bincount(taken.ravel())[taken] == 1, nearest, arcs)
        return self._replace(rings=boundary.places_of(self.rings, firsts), arcs=arcs)


def match_walls(boundary: Boundary, steps: bool = True) -> Correspondence:
    """The stretches of `boundary` that continue from each plane to the next.

    Without `steps`, a sudden slope is a wall too, and loops at no fork correspond all round.
    """
    # The normals of a very dense loop may be noise, so a simpler one is matched in its place.
    coarse, kept, error = boundary, np.arange(len(boundary.points)), TOLERANCE
    if np.diff(boundary.loop_starts).max() > VERY_DENSE:
        while np.diff(coarse.loop_starts).max() > MATCHED_POINTS:
            left = np.flatnonzero(~coarse.spare(error, MATCHED_POINTS))
            coarse, kept, error = coarse.take(left), kept[left], 2 * error
    matches = _match(coarse, steps)
    return matches if coarse is boundary else matches.on_finer(boundary, kept)


def _match(boundary: Boundary, steps: bool) -> Correspondence:
    links, search = link_sections(boundary), EdgeSearch(boundary)
    down, down_slopes = _find_matches(boundary, links, search, DOWN)
    up, up_slopes = _find_matches(boundary, links, search, UP)
    slopes = np.array([down_slopes, up_slopes])
    matches = np.vstack([down, up])
    matches = matches[np.argsort(matches[:, 0], kind="stable")]
    dropped = _steps(boundary, links, matches, slopes) if steps else np.zeros(len(matches), bool)

    angles = twist_angles(boundary, links.loop_pairs)
    section = boundary.section[boundary.loop_starts[links.loop_pairs[:, 0]]]
    whole = np.zeros(len(boundary.polygons), bool)
    whole[section[(angles != 0) | (not steps)]] = True
    pairs, angles = links.loop_pairs[whole[section]], angles[whole[section]]
    dropped |= whole[boundary.section[matches[:, 2].astype(int)]]
    dropped |= np.isin(boundary.loop[matches[:, 3].astype(int)], pairs[:, 1])

    matches = _monotone(boundary, matches[~dropped])
    following, joined = _joins(boundary, matches)
    for end in (0, 1):
        joined &= _stays_close(boundary, matches, matches[following], end, slopes[end])
    rings, arcs = _chains(boundary, matches, following, joined)
    aligned, motions = align_loops(boundary, pairs, angles)
    return Correspondence(
        np.vstack([aligned, np.floor(rings)]),
        arcs,
        np.vstack([motions, _ring_shifts(boundary, rings)]),
        np.r_[angles != 0, np.zeros(len(rings), bool)],
    )


def _ring_shifts(boundary: Boundary, rings: np.ndarray) -> np.ndarray:
    """The motions of `rings` whose loops do not turn."""
    lower, upper = boundary.loop[rings.T.astype(int)]
    low, high = (
        end.reduceat(boundary.points, boundary.loop_starts[:-1]) for end in (np.minimum, np.maximum)
    )
    shift = common_shift(low[upper] - low[lower], high[upper] - high[lower])
    return np.column_stack([np.ones(len(rings)), shift @ [1, 1j]])


def _find_matches(
    boundary: Boundary, links: Links, search: EdgeSearch, side: int
) -> tuple[np.ndarray, np.ndarray]:
    """Match edge midpoints and corners with the plane on one `side`.

    Returns:
        (m, 4) matches as (lower place, upper place, lower edge, upper edge), and each edge's
        slope, or NaN if it has no match.
    """
    count, normals = len(boundary.points), boundary.normals
    corners = np.flatnonzero(dot(normals, normals[boundary.before]) < CORNER_COSINE)
    edge = np.r_[np.arange(count), corners, boundary.before[corners]]
    share = np.repeat([0.5, 0.0, 1.0], [count, len(corners), len(corners)])

    def look(edge: np.ndarray, share: np.ndarray, side: int) -> tuple[np.ndarray, ...]:
        section = boundary.section[edge]
        points = boundary.at(edge, share) + links.shift[side, section]
        labels = links.wanted[side, section], links.label[1 - side, boundary.section]
        return search.nearest(points, normals[edge], links.span[side, section], labels)

    foot, foot_share, distance = look(edge, share, side)
    gap = boundary.gaps[boundary.plane[edge] + side]
    growth = dot(boundary.at(foot, foot_share) - boundary.at(edge, share), normals[edge])
    mutual = distance <= MUTUAL_RATIO * look(foot, foot_share, 1 - side)[2] + MUTUAL_SLACK * gap
    # A loose end joins its target by its far side. Those matches cannot be mutual, because the
    # target has a nearer partner.
    unlinked = (links.wanted != links.label)[side, boundary.section[edge]]
    lands, nearest = growth < -INWARD_COSINE * distance, np.full(len(boundary.polygons), np.inf)
    np.minimum.at(nearest, boundary.section[edge[lands]], distance[lands])
    lands &= distance < np.minimum(2 * nearest[boundary.section[edge]] + gap, MAX_SLANT * gap)
    kept = (foot >= 0) & np.where(unlinked, lands, mutual)
    slopes = np.where(kept, growth / gap * (2 * side - 1), np.nan)[:count]
    matches = np.column_stack([boundary.place(edge, share), boundary.place(foot, foot_share)])
    matches = (
        np.column_stack([matches, edge, foot])
        if side == UP
        else np.c_[matches[:, ::-1], foot, edge]
    )
    return matches[kept], slopes


def _steps(boundary: Boundary, links: Links, matches: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Which matches cross a step: a sudden slope that the walls above and below do not share."""
    lower, upper = matches[:, 2:].astype(int).T
    start, end = boundary.point(matches[:, 0]), boundary.point(matches[:, 1])
    facing = boundary.normals[lower] + boundary.normals[upper]
    slope = dot(end - start, facing) / length(facing) / boundary.gaps[boundary.plane[upper]]
    steepness = np.abs(slope)
    beyond = np.array([slopes[DOWN, lower], slopes[UP, upper]]) * np.sign(slope)
    step = steepness > STEP_SLOPE + STEP_RATIO * np.fmax(np.fmax(*beyond), 0)
    cliff = (steepness > CLIFF_SLOPE) & (len(boundary.heights) > 2)
    step &= cliff | (np.fmin(*np.abs(beyond)) < steepness / STEP_RATIO)
    asked = np.flatnonzero(cliff & ~step)  # a long match must not bridge empty space
    sections = boundary.polygons[boundary.section[[lower[asked], upper[asked]]]]
    step[asked] = ~shapely.intersects_xy(sections, *(start + end)[asked].T / 2).any(axis=0)
    step &= (
        links.overlaps[UP, boundary.section[lower]] & links.overlaps[DOWN, boundary.section[upper]]
    )

    # The wider section of a step covers the narrower one. A wall too thin for that is a slope.
    asked = np.flatnonzero(step & ~cliff)
    grows = slope[asked] > 0
    wider = boundary.polygons[boundary.section[np.where(grows, upper[asked], lower[asked])]]
    inner = shapely.points(np.where(grows[:, None], start[asked], end[asked]))
    step[asked] = shapely.dwithin(wider, inner, length(end - start)[asked] / 20)

    # Each run of similar slopes takes a majority vote, so that noise cannot make a wall jagged.
    kind = np.sign(slope) * (steepness > STEP_SLOPE) * (1 + np.floor(np.log2(steepness + 1) / 2))
    turns = [np.diff(key, prepend=0) != 0 for key in (kind, *boundary.loop[[lower, upper]])]
    run = np.cumsum(np.any(turns, axis=0))
    return (2 * np.bincount(run, step) > np.bincount(run))[run]


def _following(boundary: Boundary, places: np.ndarray) -> np.ndarray:
    """For each of `places`, the index of the next round its loop."""
    order = np.argsort(places)
    loop = boundary.loop[places[order].astype(int)]
    last = np.diff(loop, append=-1) != 0
    following = np.empty_like(order)
    following[order] = order[np.where(last, np.searchsorted(loop, loop), np.arange(len(loop)) + 1)]
    return following


def _joins(boundary: Boundary, matches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The next match round each one's lower loop, and whether it is next on the upper loop too."""
    below, above = (_following(boundary, places) for places in matches.T)
    return below, below == above


def _monotone(boundary: Boundary, matches: np.ndarray) -> np.ndarray:
    """The (lower, upper) places of the matches, less those that repeat, cross or stand alone."""
    spans = length(boundary.point(matches[:, 1]) - boundary.point(matches[:, 0]))
    matches = matches[np.argsort(spans, kind="stable"), :2]
    for end in (0, 1):
        matches = matches[np.sort(np.unique(matches[:, end], return_index=True)[1])]
    for _ in range(2):  # of two that cross, the shorter stays
        below, above = (_following(boundary, places) for places in matches.T)
        crossing = np.flatnonzero((above[below] == np.arange(len(matches))) & (below != above))
        matches = np.delete(matches, np.maximum(crossing, below[crossing]), axis=0)
    matches = matches[np.argsort(matches[:, 0])]
    for pairs_too in (False, True, False):
        following, joined = _joins(boundary, matches)
        first = np.ones(len(matches), dtype=bool)
        first[following[joined]] = False
        isolated = first & ~joined
        if pairs_too:
            pair = first & joined & ~joined[following]
            isolated[pair] = isolated[following[pair]] = True
        matches = matches[~isolated]
    return matches


def _stays_close(
    boundary: Boundary, first: np.ndarray, second: np.ndarray, end: int, slopes: np.ndarray
) -> np.ndarray:
    """Whether, between each two matches, the loop at one `end` stays near the other loop."""
    start, stop = first[:, end], second[:, end]
    edge = start.astype(int)
    size = boundary.loop_size(edge)
    passed = np.ceil(stop).astype(int) - edge - 1 + size * (stop <= start)
    strip, steps = enumerate_runs(passed.clip(0, size))
    vertex = boundary.ahead(edge[strip], steps + 1)

    corners = [[boundary.point(match[:, e]) for e in (1 - end, end)] for match in (first, second)]
    origin, chord = corners[0][0][strip], (corners[1][0] - corners[0][0])[strip]
    offset = boundary.points[vertex] - origin
    along = (dot(offset, chord) / dot(chord, chord).clip(1e-30)).clip(0, 1)
    offset -= chord * along[:, None]

    # It may be further away where its wall already slopes towards the other loop.
    edges = np.array([vertex, boundary.before[vertex]])
    outward = np.sign(dot(offset, boundary.normals[edges].sum(axis=0)))
    steepness = (np.nan_to_num(slopes[edges]) * outward * (2 * end - 1)).max(axis=0).clip(0)
    lengths = np.add(*(length(a - b) for a, b in corners))[strip]
    gap = boundary.gaps[boundary.plane[vertex] + 1 - end]
    too_far = length(offset) > MAX_DETOUR * lengths + gap * (STEP_SLOPE + 2 * steepness)
    return np.bincount(strip[too_far], minlength=len(first)) == 0


def _chains(
    boundary: Boundary, matches: np.ndarray, following: np.ndarray, joined: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Gather the joined matches, which are sorted along the lower loops, into rings and arcs."""
    loop = boundary.loop[matches[:, 0].astype(int)]
    breaks = np.flatnonzero(~joined)
    whole = ~np.isin(loop, loop[breaks]) & (np.diff(loop, prepend=-1) != 0)
    # An arc starts after one break, and ends at the next on the same loop.
    first, last = following[breaks], breaks[_following(boundary, matches[breaks, 0])]
    arcs = np.stack([matches[first], matches[last]], axis=1)
    return matches[whole], arcs[first != last]
