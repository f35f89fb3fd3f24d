"""Curve the loops within their planes: find the corners, and put cubic arcs between the points."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from loopdraw.geometry.indexing import enumerate_runs, offsets, owners, successors
from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.crossings import CLEARANCE, separated
from loopdraw.geometry.meshing.smooth.fineness import (
    DEFAULT_TOLERANCE,
    MAX_CURVED_EDGE,
    MAX_EDGE,
    MIN_EDGE,
    pieces_needed,
)
from loopdraw.geometry.meshing.smooth.tangents import estimate_tangents
from loopdraw.geometry.meshing.vectors import cross, cubic_offsets, length
from loopdraw.geometry.stack import LoopStack

CORNER_TURN = np.radians(75)  # a sharper turn is always a corner
ONE_SIDED_TURN = np.radians(35)  # and so is this, if the loop is straight on one side
FACET_TURN = np.radians(27)  # a polygon whose turns are all less stands for a curve
DENSE_LOOP = 64  # a loop of more points loses those that the tolerance does not need
MAX_POLYGON = 9  # a loop of no more points is a polygon
STRAIGHT_TURN = np.radians(1.5)  # the sides of a corner that lies between two points turn less
ANGULAR_SHARE = 0.5  # an angular loop makes at least this share of its turn at corners,
CURVED_SHARE = 0.3  # and is curved along no more than this share of its length
NOISE_HARMONICS = 4  # a nearly elliptical loop has no finer shape than this,
MAX_NOISE = 0.0015  # if no point lies further from it, as a share of the shape's size
DRAWING_TOLERANCE = 1 / 1500


class CurvedLoops(NamedTuple):
    """A stack's loops with points added along smooth curves."""

    boundary: Boundary  # with its `corners` marked
    firsts: np.ndarray  # where each vertex of the coarse boundary is in the fine one
    curved: np.ndarray  # for each loop, whether it is curved rather than angular


def with_curved_loops(stack: LoopStack) -> LoopStack:
    """`stack` with each loop on its own as the smooth surface follows it, for drawing."""
    points, starts, _ = stack.packed
    origin, size = points.min(axis=0), np.ptp(stack.bounds, axis=0).max()
    kept = length(points[successors(starts)] - points) > CLEARANCE * size
    loop, each = owners(starts)[kept], np.arange(len(starts) - 1)
    if np.bincount(loop, minlength=len(each)).min() < 3:
        return stack
    unused, corners = np.empty(0), np.zeros(len(loop), bool)
    apart = Boundary(
        (points[kept] - origin) / size, loop, loop, unused, each, unused, unused, corners
    )
    fine = curve_loops(tidy_loops(apart, DRAWING_TOLERANCE), DRAWING_TOLERANCE).boundary
    packed = stack.packed._replace(points=fine.points * size + origin, loop_starts=fine.loop_starts)
    return stack.replace(loops=packed)


def tidy_loops(boundary: Boundary, tolerance: float) -> Boundary:
    """The loops without points that say nothing of a curve, and with corners that were cut off."""
    boundary = boundary.thinned(tolerance / 16, DENSE_LOOP, MIN_EDGE * np.sqrt(tolerance))
    turns = boundary.turns
    beside = turns[[boundary.before, boundary.after]]
    on_facet = (np.abs(turns) < 0.1 * np.abs(beside).min(axis=0)) & (beside.prod(axis=0) > 0)
    on_facet &= (np.abs(beside).max(axis=0) < FACET_TURN) & (np.abs(beside).min(axis=0) > 1e-3)
    return _with_cut_corners(boundary.take(boundary.needed(on_facet)))


def _with_cut_corners(boundary: Boundary) -> Boundary:
    """Restore each corner that lies between two evenly spaced points of straight sides."""
    turns, before, after, lengths = (
        boundary.turns,
        boundary.before,
        boundary.after,
        boundary.lengths,
    )
    straight, total = np.abs(turns) < STRAIGHT_TURN, turns + turns[after]
    cut = straight[before] & straight[after[after]] & (turns * turns[after] > 0)
    cut &= np.minimum(np.abs(turns), np.abs(turns[after])) > STRAIGHT_TURN / 3
    edge = np.flatnonzero(cut & (np.abs(total) > FACET_TURN) & (np.abs(total) < 2.4))
    legs = lengths[edge] * np.sin(turns[[after[edge], edge]]) / np.sin(total[edge])
    even = (np.abs(legs.sum(axis=0) / lengths[[before[edge], after[edge]]] - 1) < 0.03).all(axis=0)
    edge, leg = edge[even], legs[0, even]
    if not len(edge):
        return boundary
    restored = boundary.take(np.sort(np.r_[np.arange(len(turns)), edge]))
    restored.points[edge + np.arange(len(edge)) + 1] = boundary.at(
        before[edge], 1 + leg / lengths[before[edge]]
    )
    return boundary if len(restored.crossed_edges()) else restored


def curve_loops(boundary: Boundary, tolerance: float) -> CurvedLoops:
    """Loops that follow smooth curves through those of `boundary`, to within the `tolerance`."""
    corners = _find_corners(boundary)
    even = replace(boundary, points=_without_noise(boundary, corners))
    neighbours = np.array([even.before, even.after])
    lengths = np.array([even.lengths[even.before], even.lengths])
    bends = estimate_tangents(np.where(corners, np.nan, even.turns), lengths, neighbours).bends
    bends = np.array([bends[1], bends[0, even.after]])  # at the start and the end of each edge

    bent, turns = np.abs(bends).sum(axis=0), np.abs(even.turns)
    at_corners, all_turns, on_curves, perimeter = np.add.reduceat(
        [turns * corners, turns, even.lengths * (bent > 2 * STRAIGHT_TURN), even.lengths],
        even.loop_starts[:-1],
        axis=1,
    )
    is_curved = (at_corners < ANGULAR_SHARE * all_turns) | (on_curves > CURVED_SHARE * perimeter)
    # Straight stretches are cut too, so that they can twist, or border a plate.
    coarseness = max(np.sqrt(tolerance / DEFAULT_TOLERANCE), 1)
    longest = np.minimum(np.where(is_curved, MAX_CURVED_EDGE * coarseness, MAX_EDGE), MAX_EDGE)
    pieces = np.maximum(
        pieces_needed(even.lengths, bent, tolerance), even.lengths / longest[even.loop]
    )
    pieces = np.ceil(pieces - 0.1).astype(int).clip(1)
    edge, piece = enumerate_runs(pieces)
    share = piece / pieces[edge]
    # Handles of this length make a cubic as near to a circular arc as it can be.
    handles = even.edges.view(complex).T * np.exp(1j * bends * [[-1], [1]])
    handles = (handles / (3 * np.cos(bends / 2) ** 2))[..., None].view(float) - even.edges / 3
    out, into = handles.take(edge, axis=1)
    curved = even.at(edge, share) + cubic_offsets(out, into, share)

    fine = replace(boundary.take(edge), points=curved, corners=corners[edge] & (piece == 0))
    straight = boundary.at(edge, share)
    for attempt in range(8):  # walls too near each other to curve stay as they were
        if not len(crossed := fine.crossed_edges()):
            break
        group = edge if attempt < 4 else fine.plane
        undone = np.isin(group, group[crossed])
        undone[fine.after[undone]] = True
        fine = replace(fine, points=np.where(undone[:, None], straight, fine.points))
    points = separated(fine.points, fine.edge_ends, fine.plane)
    return CurvedLoops(replace(fine, points=points), offsets(pieces)[:-1], is_curved)


def _find_corners(boundary: Boundary) -> np.ndarray:
    lengths = np.array([boundary.lengths[boundary.before], boundary.lengths])
    neighbours = np.array([boundary.before, boundary.after])
    sides = estimate_tangents(boundary.turns, lengths, neighbours).straighter > 0.5
    turns = np.abs(boundary.turns)
    polygon = boundary.loop_size(np.arange(len(turns))) <= MAX_POLYGON
    corners = sides.all(axis=0) | (sides.any(axis=0) & (turns > ONE_SIDED_TURN))
    return corners | (turns > CORNER_TURN) | (polygon & (turns > FACET_TURN / 2))


def _without_noise(boundary: Boundary, corners: np.ndarray) -> np.ndarray:
    """The points, with those of each nearly elliptical loop moved onto its curve.

    Points cut from a faceted surface scatter about the round one that it stands for. A few
    harmonics of 1 / r² describe an ellipse exactly, and leave out that scatter. They are used only
    if they miss no point by much more than the loop's own chords miss the curve.
    """
    starts, loop = boundary.loop_starts[:-1], boundary.loop
    weights = (boundary.lengths + boundary.lengths[boundary.before])[:, None]
    centres = np.add.reduceat(boundary.points * weights, starts) / np.add.reduceat(weights, starts)
    rays = boundary.points - centres[loop]
    radii, sweep = length(rays), cross(rays, boundary.edges)
    plain = np.minimum.reduceat(sweep, starts) * np.maximum.reduceat(sweep, starts) > 0
    plain &= ~np.logical_or.reduceat(corners, starts)
    plain &= np.diff(boundary.loop_starts) > 3 * NOISE_HARMONICS + 3
    points = boundary.points.copy()
    sags = np.abs(boundary.turns) * weights[:, 0] / 16
    sizes = np.diff(boundary.loop_starts)
    for size in np.unique(sizes[plain]):
        vertex = starts[plain & (sizes == size), None] + np.arange(size)
        angles = np.arctan2(rays[vertex, 1], rays[vertex, 0])
        phases = angles[..., None] * np.arange(NOISE_HARMONICS + 1)
        basis = np.concatenate([np.cos(phases), np.sin(phases[..., 1:])], axis=2)
        normal = basis.mT @ basis + 1e-12 * np.eye(basis.shape[2])
        fitted = basis @ np.linalg.solve(normal, basis.mT @ radii[vertex, None] ** -2.0)
        moves = fitted[..., 0].clip(1e-9) ** -0.5 - radii[vertex]
        limit = np.minimum(2 * sags[vertex].mean(axis=1), MAX_NOISE)
        noisy = np.abs(moves).max(axis=1) < limit
        vertex = vertex[noisy]
        points[vertex] += rays[vertex] * (moves[noisy] / radii[vertex])[..., None]
    return points
