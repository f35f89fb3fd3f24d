"""The slope of the smooth surface at each loop vertex, and the curves that spans then follow.

A corner has two walls, so every vertex has two *facings*: number 2v belongs to the edge that
arrives at vertex v, and 2v + 1 to the edge that leaves it. A *tilt* is the angle by which a wall
leans outwards as it rises. A span bends so as to lie in the tangent plane at each end, like an
edge of a curved point-normal triangle (Vlachos, Peters, Boyd and Mitchell 2001).
"""

from typing import NamedTuple

import numpy as np

from loopdraw.geometry.meshing.bands import SpanCurves
from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.smooth.fineness import pieces_needed
from loopdraw.geometry.meshing.smooth.tangents import estimate_tangents, ramp
from loopdraw.geometry.meshing.strips import Strips
from loopdraw.geometry.meshing.vectors import dot, length
from loopdraw.geometry.section_graph import DOWN, UP
from loopdraw.geometry.surface.triangles import norms

MAX_TILT = np.radians(87)
LIKE_COSINE = 0.8  # between the normals of two points of one wall
BLURS = 2  # passes that even out the measured slopes along each loop
CREASE_CERTAINTY = 0.15, 0.5  # from this `straighter` at both its ends, a span has a crease
CREASE_MARGIN = 0.04  # of the slab: a crease lies no nearer to a plane


class Slopes(NamedTuple):
    normals: np.ndarray  # (2n, 2) each facing's unit normal in the plane
    tilts: np.ndarray  # [side, facing]: of the surface as it leaves the plane
    onward: np.ndarray  # [side, facing]: the mean tilt, if it carried on to the middle of the slab
    straighter: np.ndarray  # [side, facing]: as in `Tangents`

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
    onward = tilts[::-1] + away * tangents.bends[::-1] * reach
    tilts = np.where(np.isnan(tilts), tilts[::-1], tilts)
    tilts, onward = (np.nan_to_num(t).clip(-MAX_TILT, MAX_TILT) for t in (tilts, onward))
    return Slopes(normals, tilts, onward, tangents.straighter)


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


def curve_spans(
    boundary: Boundary, slopes: Slopes, spans: np.ndarray, tolerance: float
) -> SpanCurves:
    """The curve of each of the (n, 2) `spans`, and how many pieces it needs."""
    chord = boundary.vertices[spans[:, 1]] - boundary.vertices[spans[:, 0]]
    size, gap = norms(chord), chord[:, 2]
    unit, facings = chord / size[:, None], span_facings(slopes, spans)
    on_crease = np.flatnonzero(boundary.corners[spans].all(axis=1))
    normals, tangents = np.empty((2, 2, len(spans), 3))
    for end, side in enumerate((UP, DOWN)):
        normals[end] = normal = slopes.surface_normals(side, facings[end])
        tangents[end] = unit - normal * _dot(normal, unit)[:, None]
        # A span from corner to corner lies in the tangent planes of both walls.
        other = slopes.surface_normals(side, facings[end, on_crease] ^ 1)
        other -= normal[on_crease] * _dot(normal[on_crease], other)[:, None]
        along = _dot(other, tangents[end, on_crease]) / (_dot(other, other) + 1e-3)
        tangents[end, on_crease] -= other * along[:, None]
        tangents[end] /= norms(tangents[end])[:, None] + 1e-300
    tangents[:, gap < boundary.gaps[boundary.plane[spans[:, 1]]] / 2] = 0
    tangents = np.where(tangents.any(axis=2, keepdims=True), tangents, unit)
    cosines = _dot(tangents, unit).clip(0, 1)

    # With each handle rising by less than the gap, a span stays within its slab.
    handles = tangents * (size / (1.5 * (1 + cosines)))[..., None]
    handles[..., 2] = np.maximum(handles[..., 2], 0.02 * gap)
    handles *= np.minimum(1, 0.9 * gap / handles[..., 2])[..., None]

    # A crease between the planes lies where the straighter walls on its two sides meet.
    between = _dot(*tangents)
    legs = size * (cosines - between * cosines[::-1]) / (1 - between**2 + 1e-9)
    apex = (legs[0, :, None] * tangents[0] + chord - legs[1, :, None] * tangents[1]) / 2
    certainty = np.minimum(slopes.straighter[DOWN, facings[0]], slopes.straighter[UP, facings[1]])
    creased = ramp(certainty, CREASE_CERTAINTY) * (legs > 0).all(axis=0)
    creased *= ramp(0.5 - np.abs(apex[:, 2] / gap - 0.5), (0, CREASE_MARGIN)) * (between < 0.999)

    turn = np.maximum(np.arccos(cosines).sum(axis=0), np.arccos(_dot(*normals).clip(-1, 1)) * 0.7)
    pieces = np.maximum(pieces_needed(size, turn * (1 - creased), tolerance), 2 * (creased > 0))
    return SpanCurves(handles, apex, creased, pieces)


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...k,...k->...", a, b)
