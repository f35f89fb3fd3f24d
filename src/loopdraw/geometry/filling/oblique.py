"""A solid from cross-sections in any direction: the zero set of the function of `radial`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import ConvexHull, cKDTree
from scipy.spatial.distance import cdist

from loopdraw.errors import InputError, warn
from loopdraw.geometry.filling.isosurface import survey, zero_surface
from loopdraw.geometry.filling.planes import principal_frame, size_of
from loopdraw.geometry.filling.radial import (
    Field,
    Samples,
    fit_field,
    join_samples,
    sample_loop,
    value_samples,
)
from loopdraw.geometry.indexing import connect, offsets, successors
from loopdraw.geometry.regions import polygons_of, region_loops

SAMPLES_ALONG = 80  # the longest side,
SAMPLES_ACROSS = 1.5  # or the usual thickness of a section, if that is finer
MOST_SAMPLES = 7_000
CELLS_ALONG, CELLS_ACROSS = 128, 7  # likewise, for the grid of the surface
MOST_PROBES = 40_000
MOST_FACETS = 1_000
REFITS = 3
AGREEING = 0.95  # the share of crossings at which complete sections meet one another's contours
MOST_ENDS = 256  # the largest sections are checked for being ends


class CrossSection(NamedTuple):
    """A `region` of (u, v) points, which lie at `(u, v, height) @ frame`."""

    frame: np.ndarray
    height: float
    region: shapely.Geometry

    def to_space(self, uv: np.ndarray) -> np.ndarray:
        return uv @ self.frame[:2] + self.height * self.frame[2]


class End(NamedTuple):
    """Where the body stops: `beyond` the last section, within `reach` of its `centre`."""

    centre: np.ndarray
    outward: np.ndarray
    beyond: float
    reach: float


class Hull(NamedTuple):
    """The convex hull of the contours. The solid stays within about a `gap` of it."""

    facets: np.ndarray  # (m, 4) plane equations, positive outside
    gap: float  # between contours, where they are far apart
    beyond: np.ndarray  # (n, 3) points that are further out than that

    @classmethod
    def around(cls, samples: Samples) -> "Hull":
        points, some = samples.points, samples.pick(np.s_[:: len(samples.points) // 200 + 1])
        away = cdist(some.points, points)
        heights = some.across @ points.T - (some.across * some.points).sum(axis=1)[:, None]
        gaps = np.where(
            np.abs(heights) > (away + some.spacings[:, None]) / 2, away, size_of(points)
        ).min(axis=1)
        gap = float(np.quantile(gaps, 0.9))
        facets, grid = ConvexHull(points, qhull_options="QJ").equations, survey(points, gap)[0]
        facets = facets[:: len(facets) // MOST_FACETS + 1]
        return cls(facets, gap, grid[(grid @ facets[:, :3].T + facets[:, 3]).max(axis=1) > gap])

    def runaway(self, field: Field) -> Samples:
        """Samples that pull `field` back to the hull, wherever it flares out from the contours."""
        far = self.beyond[field(self.beyond) < 0]
        heights = far @ self.facets[:, :3].T + self.facets[:, 3]
        out, normals = heights.max(axis=1), self.facets[heights.argmax(axis=1), :3]
        near = far - (out - self.gap / 2)[:, None] * normals
        points = np.vstack([near, far])
        values = np.r_[np.full(len(near), self.gap / 2), out] - self.gap / 4
        distinct = np.unique(points // (self.gap / 2), axis=0, return_index=True)[1]
        distinct = distinct[field(points[distinct]) < values[distinct]]
        return value_samples(points[distinct], values[distinct], self.gap)


def mesh_sections(sections: Sequence[CrossSection]) -> tuple[np.ndarray, np.ndarray]:
    """The (n, 3) vertices and (m, 3) faces of a watertight solid through `sections`."""
    field, samples = section_field(sections)
    middle = samples.points.mean(axis=0)
    frame = principal_frame(samples.points - middle)  # a slanted shape needs a smaller grid in it
    local = (samples.points - middle) @ frame.T
    cell = min(size_of(local) / CELLS_ALONG, _thickness(sections) / CELLS_ACROSS)
    vertices, faces, cell = zero_surface(lambda x: field(x @ frame + middle), local, cell)

    distances, nearest = cKDTree(vertices, balanced_tree=False).query(local)
    met = distances < 2 * cell + samples.spacings / 2
    if met.mean() < 0.95:
        warn(
            f"the surface misses {1 - met.mean():.0%} of the contours, which are too thin for "
            "their size or contradict one another"
        )
    shells = connect(len(vertices), faces[:, :2].ravel(), faces[:, 1:].ravel())[0]
    kept = np.isin(shells, shells[nearest[met]])  # any other shell is the fit's own invention
    if not kept.any():
        raise InputError("the contours enclose no volume")
    return vertices[kept] @ frame + middle, (np.cumsum(kept) - 1)[faces[kept[faces[:, 0]]]]


def section_field(sections: Sequence[CrossSection]) -> tuple[Field, Samples]:
    """The function that is negative in the solid of `sections`, and its samples on the contours."""
    pieces = [s._replace(region=polygon) for s in sections for polygon in polygons_of(s.region)]
    if len(pieces) < 2:
        raise InputError("the contours enclose no volume")
    loops = [s.to_space(loop) for s in pieces for loop in region_loops(s.region)]
    vertices = np.concatenate(loops)
    spacing = max(
        min(size_of(vertices) / SAMPLES_ALONG, _thickness(sections) / SAMPLES_ACROSS),
        sum(piece.region.length for piece in pieces) / MOST_SAMPLES,
    )
    by_piece = [
        join_samples([sample_loop(x, s.height, s.frame, spacing) for x in region_loops(s.region)])
        for s in pieces
    ]
    samples = join_samples(by_piece)
    if len(samples.points) > 4 * MOST_SAMPLES:
        raise InputError(f"{len(loops):,} contours that are not parallel are too many to fit")
    following = successors(offsets(np.array([*map(len, loops)])))
    complete = _are_complete(sections, vertices, following, spacing)
    probes, hull = _probes(sections, vertices, spacing, complete), Hull.around(samples)

    # The contours alone do not fix the sign elsewhere, so the worst points join the fit.
    field, fitted = fit_field(samples), [samples]
    for attempt in range(REFITS):
        wrong = np.flatnonzero(field(probes.points) * probes.values < 0)
        runaway = hull.runaway(field)
        if not len(runaway.points) and (attempt or not len(wrong)):
            break
        fitted += [probes.pick(wrong[:: len(wrong) // MOST_SAMPLES + 1]), runaway]
        field = fit_field(join_samples(fitted))
    ends = _open_ends(pieces, by_piece, field)
    return (lambda points: _cut_ends(field(points), points, ends)), samples


def _thickness(sections: Sequence[CrossSection]) -> float:
    """Twice the area over the perimeter: the width of a strip, or the radius of a disc."""
    regions = [section.region for section in sections]
    return float(2 * shapely.area(regions).sum() / shapely.length(regions).sum())


def _are_complete(
    sections: Sequence[CrossSection], vertices: np.ndarray, following: np.ndarray, spacing: float
) -> bool:
    """Whether each plane shows all that it cuts, unlike the sections drawn along a vessel.

    That is known only if the contours cross other planes, and do so on those planes' contours.
    """
    agreeing = []
    for section in sections:
        h = vertices @ section.frame[2] - section.height
        i = np.flatnonzero((h * h[following] < 0) & (np.abs(h - h[following]) > spacing / 50))
        share = (h[i] / (h[i] - h[following[i]]))[:, None]
        crossings = (vertices[i] + share * (vertices[following[i]] - vertices[i])) @ section.frame[
            :2
        ].T
        agreeing += [*shapely.dwithin(section.region, shapely.points(crossings), 3 * spacing)]
    return bool(agreeing) and bool(np.mean(agreeing) >= AGREEING)


def _probes(
    sections: Sequence[CrossSection], vertices: np.ndarray, spacing: float, complete: bool
) -> Samples:
    """Points of the planes that are known to be inside or outside, with values of that sign."""
    sparse = vertices[:: len(vertices) // 2_000 + 1]
    boxes = np.array(
        [
            shapely.multipoints(sparse @ s.frame[:2].T).bounds if complete else s.region.bounds
            for s in sections
        ]
    )
    area = np.nansum(np.prod(boxes[:, 2:] - boxes[:, :2], axis=1))
    pitch = max(1.5 * spacing, np.sqrt(area / MOST_PROBES))
    points, values = [], []
    for section, (*low, right, top) in zip(sections, np.nan_to_num(boxes)):
        uv = np.mgrid[low[0] : right : pitch, low[1] : top : pitch].reshape(2, -1).T
        inside, near, known = (
            shapely.contains_xy(region, *uv.T)
            for region in (
                section.region.buffer(-spacing / 2, quad_segs=2),
                section.region.buffer(spacing / 2, quad_segs=2),
                shapely.union_all(shapely.convex_hull(polygons_of(section.region))),
            )
        )
        used = inside | (~near & (known | complete))
        points.append(section.to_space(uv[used]))
        values.append(np.where(inside[used], -spacing / 4, spacing / 4))
    return value_samples(np.concatenate(points), np.concatenate(values), spacing)


def _open_ends(pieces: list[CrossSection], by_piece: list[Samples], field: Field) -> list[End]:
    """The last sections of parts, such as a length of vessel, that `field` would carry on past."""
    points, ends = np.concatenate([samples.points for samples in by_piece]), []
    for i in np.argsort([-piece.region.area for piece in pieces])[:MOST_ENDS]:
        piece, own = pieces[i], by_piece[i].points
        centre = piece.to_space(shapely.get_coordinates(piece.region.centroid)[0])
        radius = np.linalg.norm(own - centre, axis=1).max()
        heights, away = (points - centre) @ piece.frame[2], np.linalg.norm(points - centre, axis=1)
        for side in (1, -1):
            ahead, behind = (sign * heights > radius / 100 for sign in (side, -side))
            clear = away[ahead].min(initial=np.inf)
            if clear < 3 * radius or not behind.any():
                continue
            gap = float(np.median(cKDTree(points[behind]).query(own)[0]))
            if clear < 3 * (gap + radius):
                continue
            inner = (own + centre) / 2 + side * gap * piece.frame[2]
            if (field(np.vstack([inner, own + side * gap * piece.frame[2]])) < 0).any():
                ends.append(End(centre, side * piece.frame[2], gap / 2, 2.5 * (gap + radius)))
    return ends


def _cut_ends(values: np.ndarray, points: np.ndarray, ends: list[End]) -> np.ndarray:
    """`values` at `points`, made positive past `ends`, with a rounded edge."""
    for centre, outward, beyond, reach in ends:
        local = points - centre
        cut = np.minimum(local @ outward - beyond, reach - np.linalg.norm(local, axis=1))
        values = np.maximum(values, cut) + (beyond - np.abs(values - cut)).clip(0) ** 2 / (
            4 * beyond
        )
    return values
