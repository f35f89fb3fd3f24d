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

from loopdraw.geometry.indexing import enumerate_runs, equal_runs, label_rows, marked, successors
from loopdraw.geometry.meshing.boundary import TOLERANCE, VERY_DENSE, Boundary
from loopdraw.geometry.meshing.edge_search import EdgeSearch, Scope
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
    matches = matches.take(np.argsort(matches[:, 0], kind="stable"), axis=0)
    dropped = _steps(boundary, links, matches, slopes) if steps else np.zeros(len(matches), bool)

    angles = twist_angles(boundary, links.loop_pairs)
    section = boundary.section[boundary.loop_starts[links.loop_pairs[:, 0]]]
    whole = marked(len(boundary.polygons), section[(angles != 0) | (not steps)])
    pairs, angles = links.loop_pairs[whole[section]], angles[whole[section]]
    dropped |= whole[boundary.section[matches[:, 2].astype(int)]]
    dropped |= marked(len(boundary.loop_starts), pairs[:, 1])[
        boundary.loop[matches[:, 3].astype(int)]
    ]

    matches, following, joined = _monotone(boundary, matches[:, :2].compress(~dropped, axis=0))
    joined[_detours(boundary, matches, following, slopes)] = False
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
    corners = np.flatnonzero(dot(normals, normals.take(boundary.before, axis=0)) < CORNER_COSINE)
    edge = np.concatenate([np.arange(count), corners, boundary.before[corners]])
    share = np.repeat([0.5, 0.0, 1.0], [count, len(corners), len(corners)])
    there, back = (
        Scope(links.span[way], links.wanted[way], links.label[1 - way], links.shift[way])
        for way in (side, 1 - side)
    )
    foot, foot_share, distance = search.nearest(edge, share, there)
    section, gap = boundary.section[edge], boundary.gaps[boundary.plane[edge] + side]
    growth = dot(
        boundary.at(foot, foot_share) - boundary.at(edge, share), normals.take(edge, axis=0)
    )
    reach = np.where(foot < 0, 0, (distance - MUTUAL_SLACK * gap) / MUTUAL_RATIO).clip(0)
    mutual = search.nearest(foot, foot_share, back, reach).edge < 0
    # A loose end joins its target by its far side. Those matches cannot be mutual, because the
    # target has a nearer partner.
    unlinked = (links.wanted != links.label)[side][section]
    lands, nearest = growth < -INWARD_COSINE * distance, np.full(len(boundary.polygons), np.inf)
    np.minimum.at(nearest, section[lands], distance[lands])
    lands &= distance < np.minimum(2 * nearest[section] + gap, MAX_SLANT * gap)
    kept = (foot >= 0) & np.where(unlinked, lands, mutual)
    slopes = np.where(kept, growth / gap * (2 * side - 1), np.nan)[:count]
    places, edges = [boundary.place(edge, share), boundary.place(foot, foot_share)], [edge, foot]
    upward = slice(None, None, 2 * side - 1)
    return np.column_stack(places[upward] + edges[upward]).compress(kept, axis=0), slopes


def _steps(boundary: Boundary, links: Links, matches: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Which matches cross a step: a sudden slope that the walls above and below do not share."""
    lower, upper = matches[:, 2:].astype(int).T
    start, end = boundary.point(matches[:, 0]), boundary.point(matches[:, 1])
    facing = boundary.normals.take(lower, axis=0) + boundary.normals.take(upper, axis=0)
    slope = dot(end - start, facing) / length(facing) / boundary.gaps[boundary.plane[upper]]
    steepness = np.abs(slope)
    beyond = np.array([slopes[DOWN][lower], slopes[UP][upper]]) * np.sign(slope)
    step = steepness > STEP_SLOPE + STEP_RATIO * np.fmax(np.fmax(*beyond), 0)
    cliff = (steepness > CLIFF_SLOPE) & (len(boundary.heights) > 2)
    step &= cliff | (np.fmin(*np.abs(beyond)) < steepness / STEP_RATIO)
    asked = np.flatnonzero(cliff & ~step)  # a long match must not bridge empty space
    sections = boundary.polygons[boundary.section[[lower[asked], upper[asked]]]]
    step[asked] = ~shapely.intersects_xy(sections, *(start[asked] + end[asked]).T / 2).any(axis=0)
    step &= links.overlaps[UP][boundary.section[lower]]
    step &= links.overlaps[DOWN][boundary.section[upper]]

    # The wider section of a step covers the narrower one. A wall too thin for that is a slope.
    asked = np.flatnonzero(step & ~cliff)
    grows = slope[asked] > 0
    wider = boundary.polygons[boundary.section[np.where(grows, upper[asked], lower[asked])]]
    inner = shapely.points(np.where(grows[:, None], start[asked], end[asked]))
    step[asked] = shapely.dwithin(wider, inner, length(end[asked] - start[asked]) / 20)

    # Each run of similar slopes takes a majority vote, so that noise cannot make a wall jagged.
    kind = np.sign(slope) * (steepness > STEP_SLOPE) * (1 + np.floor(np.log2(steepness + 1) / 2))
    turns = [equal_runs(key)[:-1] for key in (kind, boundary.loop[lower], boundary.loop[upper])]
    run = np.cumsum(marked(len(kind), np.concatenate(turns)))
    return (2 * np.bincount(run, step) > np.bincount(run))[run]


def _following(order: np.ndarray, loops: np.ndarray) -> np.ndarray:
    """For each match in `order`, the next round its loop, given the loop of every match."""
    following = np.arange(len(loops))
    following[order] = order[successors(equal_runs(loops[order]))]
    return following


def _monotone(boundary: Boundary, matches: np.ndarray) -> tuple[np.ndarray, ...]:
    """Drop the (lower, upper) `matches` that repeat, cross or stand alone.

    Returns:
        The rest, sorted along the lower loops; the next after each round its lower loop; and
        whether that is the next round its upper loop too.
    """
    spans = length(boundary.point(matches[:, 1]) - boundary.point(matches[:, 0]))
    matches = matches.take(np.argsort(spans, kind="stable"), axis=0)
    for end in (0, 1):
        matches = matches.take(label_rows(matches[:, end, None])[1], axis=0)
    orders = [np.argsort(places) for places in matches.T]
    loops, kept = (
        [boundary.loop[places.astype(int)] for places in matches.T],
        np.ones(len(matches), bool),
    )

    def next_kept() -> list[np.ndarray]:
        return [_following(order[kept[order]], loop) for order, loop in zip(orders, loops)]

    for _ in range(2):  # of two that cross, the shorter stays
        below, above = next_kept()
        crossing = np.flatnonzero((above[below] == np.arange(len(kept))) & (below != above))
        kept[np.maximum(crossing, below[crossing])] = False
    for pairs_too in (False, True, False):
        below, above = next_kept()
        joined = below == above
        first = ~marked(len(kept), below[joined])
        kept &= joined | ~first
        if pairs_too:
            pair = np.flatnonzero(first & joined & ~joined[below])
            kept[pair] = kept[below[pair]] = False
    below, above = next_kept()
    order, rank = orders[0][kept[orders[0]]], np.empty_like(below)
    rank[order] = np.arange(len(order))
    return matches.take(order, axis=0), rank[below[order]], (below == above)[order]


def _detours(
    boundary: Boundary, matches: np.ndarray, following: np.ndarray, slopes: np.ndarray
) -> np.ndarray:
    """The matches after which, before the `following` one, a loop strays from the other."""
    ends, found = [boundary.point(places) for places in matches.T], []
    lengths = length(ends[0] - ends[1])
    allowed = MAX_DETOUR * (lengths + lengths[following])
    for end, start in enumerate(matches.T):
        edge, stop = start.astype(int), start[following]
        size = boundary.loop_size(edge)
        passed = np.ceil(stop).astype(int) - edge - 1 + size * (stop <= start)
        match, steps = enumerate_runs(passed.clip(0, size))
        vertex = boundary.ahead(edge[match], steps + 1)
        origin = ends[1 - end].take(match, axis=0)
        chord = ends[1 - end].take(following[match], axis=0) - origin
        offset = boundary.points.take(vertex, axis=0) - origin
        offset -= chord * (dot(offset, chord) / dot(chord, chord).clip(1e-30)).clip(0, 1)[:, None]
        gap = boundary.gaps[boundary.plane[vertex] + 1 - end]
        excess = (length(offset) - allowed[match]) / gap - STEP_SLOPE

        # It may be further away where its wall already slopes towards the other loop.
        far = np.flatnonzero(excess > 0)
        edges = np.array([vertex[far], boundary.before[vertex[far]]])
        outward = np.sign(dot(offset[far], boundary.normals[edges].sum(axis=0)))
        steepness = np.fmax(*slopes[end][edges] * outward * (2 * end - 1))
        found.append(match[far[~(excess[far] <= 2 * steepness)]])
    return np.concatenate(found)


def _chains(
    boundary: Boundary, matches: np.ndarray, following: np.ndarray, joined: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Gather the joined matches, which are sorted along the lower loops, into rings and arcs."""
    loop = boundary.loop[matches[:, 0].astype(int)]
    breaks = np.flatnonzero(~joined)
    firsts = equal_runs(loop)[:-1]
    whole = firsts[~marked(len(boundary.loop_starts), loop[breaks])[loop[firsts]]]
    # An arc starts after one break, and ends at the next on the same loop.
    first, last = following[breaks], _following(breaks, loop)[breaks]
    arcs = np.stack([matches[first], matches[last]], axis=1)
    return matches[whole], arcs[first != last]
