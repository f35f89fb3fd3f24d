"""Curve the spans from plane to plane.

A span bends so as to lie in the tangent plane at each end, like an edge of a curved point-normal
triangle (Vlachos, Peters, Boyd and Mitchell 2001). Where a crease lies between the planes, it is
two straight lines that meet there instead (subcell resolution; Harten 1989).
"""

from typing import NamedTuple

import numpy as np

from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.smooth.fineness import pieces_needed
from loopdraw.geometry.meshing.smooth.slopes import Slopes, span_facings
from loopdraw.geometry.meshing.smooth.tangents import ramp
from loopdraw.geometry.meshing.strips import Strips
from loopdraw.geometry.meshing.vectors import cubic_offsets
from loopdraw.geometry.section_graph import DOWN, UP
from loopdraw.geometry.surface.triangles import norms

CREASE_CERTAINTY = 0.15, 0.5  # from this `straighter` at both its ends, a span has a crease
CREASE_MARGIN = 0.04  # of the slab: a crease lies no nearer to a plane
WRINKLE = 0.15, 0.5  # the difference between neighbouring curves, over the edge between them
EVENING_PASSES = 24


class SpanCurves(NamedTuple):
    """A curve for each of `Strips.all_spans`: its chord, plus a cubic and a tent."""

    bends: np.ndarray  # (n, 3, 3): the two vectors of `cubic_offsets`, and the tent's peak
    pieces: np.ndarray  # (n,) how many it needs, not rounded

    @property
    def creased(self) -> np.ndarray:
        return norms(self.bends[:, 2]) > 0

    def offsets(self, span: np.ndarray, share: np.ndarray) -> np.ndarray:
        """The (m, 3) offsets from their chords of the points a `share` along each `span`."""
        out, into, peak = self.bends.take(span, axis=0).transpose(1, 0, 2)
        return cubic_offsets(out, into, share) + peak * (1 - np.abs(2 * share[:, None] - 1))


def curve_spans(boundary: Boundary, slopes: Slopes, strips: Strips, tolerance: float) -> SpanCurves:
    """The curve of each span of the `strips`, and how many pieces it needs."""
    spans = strips.all_spans(boundary)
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
    cubic = (handles - chord / 3) * (1 - creased[:, None])
    bends = np.stack([*cubic, (apex - chord / 2) * creased[:, None]], axis=1)
    _even_out(boundary, strips, bends.reshape(-1, 9))
    return SpanCurves(bends, pieces)


def _even_out(boundary: Boundary, strips: Strips, bends: np.ndarray) -> None:
    """Blend the (n, 9) `bends` of neighbouring spans that differ enough to wrinkle the surface."""
    onward, room = strips.onward, boundary.lengths[strips.edge]
    triangles = np.arange(len(room))
    for _ in range(EVENING_PASSES):
        difference = bends.take(onward[triangles], axis=0) - bends.take(triangles, axis=0)
        weights = ramp(norms(difference) / room[triangles], WRINKLE) / 3
        if not (uneven := weights > 0).any():
            break
        triangles, flow = triangles[uneven], difference[uneven] * weights[uneven, None]
        bends[triangles] += flow
        bends[onward[triangles]] -= flow
        near = np.zeros(len(room) + 1, bool)
        near[triangles] = near[strips.following[triangles]] = True
        near[strips.preceding[triangles]] = True
        triangles = np.flatnonzero(near[:-1])


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...k,...k->...", a, b)
