"""The slope of the smooth surface at each loop vertex.

A corner has two walls, so every vertex has two *facings*: number 2v belongs to the edge that
arrives at vertex v, and 2v + 1 to the edge that leaves it. A *tilt* is the angle by which a wall
leans outwards as it rises.
"""

from typing import NamedTuple

import numpy as np

from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.smooth.tangents import estimate_tangents
from loopdraw.geometry.meshing.strips import Strips
from loopdraw.geometry.meshing.vectors import dot, length
from loopdraw.geometry.section_graph import DOWN, UP

MAX_TILT = np.radians(87)
MAX_ONWARD_BEND = np.radians(12)  # of a wall past its last plane, or a foot could flare to a blade
LIKE_COSINE = 0.8  # between the normals of two points of one wall
BLURS = 2  # passes that even out the measured slopes along each loop


class Slopes(NamedTuple):
    """How the surface leans where it meets each point of each loop."""

    normals: np.ndarray  # (2n, 2) each facing's unit normal in the plane
    tilts: np.ndarray  # [side, facing]: of the surface as it leaves the plane
    onward: np.ndarray  # [side, facing]: the mean tilt, if it carried on to the middle of the slab
    straighter: np.ndarray  # [side, facing]: as in `Tangents`
    short: np.ndarray  # for each facing, whether its wall spans just one slab

    def surface_normals(self, side: int | np.ndarray, facing: np.ndarray) -> np.ndarray:
        """The (m, 3) unit normals of these facings, on one side of their plane."""
        tilt = self.tilts[side, facing]
        return np.column_stack([self.normals[facing] * np.cos(tilt)[:, None], -np.sin(tilt)])

    def for_extrusion(self, boundary: Boundary) -> np.ndarray:
        """[side, edge]: the slopes that `wall_moves` takes."""
        tilts = (self.onward[:, 1::2] + self.onward[:, 2 * boundary.after]) / 2
        return np.tan(tilts) * [[-1], [1]]


def estimate_slopes(boundary: Boundary, strips: Strips) -> Slopes:
    """The tangent planes that the `strips` below and above each vertex imply."""
    normals = _facing_normals(boundary)
    plane, count = boundary.plane.repeat(2), len(normals)
    growth, partner = np.full((2, count), np.nan), np.tile(np.arange(count), (2, 1))
    side, tip = 1 - strips.base, _facing_like(normals, strips.tip, boundary.normals[strips.edge])
    for facing in (2 * strips.edge + 1, 2 * boundary.after[strips.edge]):
        own, other = normals[facing], normals[tip]
        # Along the mean normal, the distance between two circles is exact whatever the span.
        other = np.where(dot(own, other)[:, None] > LIKE_COSINE, other, own)
        span = boundary.points[strips.tip] - boundary.points[facing // 2]
        growth[side, facing] = dot(span, own + other) / (1 + dot(own, other)) * (2 * side - 1)
        partner[side, facing] = tip
    _blur(boundary, growth, partner)

    gaps = np.pad(np.diff(boundary.heights), 1, constant_values=1)
    gaps = np.where(gaps < boundary.gaps / 2, np.nan, gaps)[[plane, plane + 1]]  # too thin to tell
    chords, lengths = np.arctan(growth / gaps), np.hypot(growth, gaps)
    partner = np.where(np.isnan(chords), np.arange(count), partner)
    tangents = estimate_tangents(chords[UP] - chords[DOWN], lengths, partner)
    away = np.array([[-1], [1]])
    tilts = chords - away * tangents.bends

    rises = np.abs(boundary.middles[[plane, plane + 1]] - boundary.heights[plane])
    reach = np.fmin(rises / gaps[::-1], 1)
    bend = (tangents.bends[::-1] * (1 + reach)).clip(-MAX_ONWARD_BEND, MAX_ONWARD_BEND)
    onward = chords[::-1] + away * bend
    tilts = np.where(np.isnan(tilts), tilts[::-1], tilts)
    tilts, onward = (np.nan_to_num(t).clip(-MAX_TILT, MAX_TILT) for t in (tilts, onward))
    walled = ~np.isnan(chords)
    short = (walled[DOWN] != walled[UP]) & np.isnan(tangents.curvature[partner]).all(axis=0)
    return Slopes(normals, tilts, onward, tangents.straighter, short)


def _facing_normals(boundary: Boundary) -> np.ndarray:
    normals = np.stack([boundary.normals[boundary.before], boundary.normals], axis=1)
    mean = normals[:, 0] + normals[:, 1]
    mean /= length(mean)[:, None] + 1e-300
    return np.where(boundary.corners[:, None, None], normals, mean[:, None]).reshape(-1, 2)


def _facing_like(normals: np.ndarray, vertex: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The facing of each `vertex` whose normal is nearer to the `wanted` one."""
    difference = (normals[1::2] - normals[::2]).take(vertex, axis=0)
    return 2 * vertex + (dot(difference, wanted) > 0)


def _blur(boundary: Boundary, growth: np.ndarray, partner: np.ndarray) -> None:
    """Make the two facings of each smooth vertex one, and average along each smooth stretch."""
    smooth = ~boundary.corners
    for values, across in zip(growth.reshape(2, -1, 2), partner.reshape(2, -1, 2)):
        arriving, leaving = values.T
        across[:, 0] = np.where(smooth & np.isnan(arriving), across[:, 1], across[:, 0])
        across[:, 1] = np.where(smooth, across[:, 0], across[:, 1])
        mean = (np.fmin(arriving, leaving) + np.fmax(arriving, leaving)) / 2
        share = boundary.lengths / (boundary.lengths + boundary.lengths[boundary.before])
        for _ in range(BLURS + 1):
            values[:] = np.where(smooth[:, None], mean[:, None], values)
            between = share * leaving[boundary.before] + (1 - share) * arriving[boundary.after]
            mean = np.where(np.isnan(between), mean, (mean + between) / 2)


def span_facings(slopes: Slopes, spans: np.ndarray) -> np.ndarray:
    """[end, span]: the facing at the lower and at the upper end that each span runs in."""
    facings = slopes.normals[::2] + slopes.normals[1::2]
    lower, upper = spans.T
    return np.array(
        [
            _facing_like(slopes.normals, lower, facings.take(upper, axis=0)),
            _facing_like(slopes.normals, upper, facings.take(lower, axis=0)),
        ]
    )
