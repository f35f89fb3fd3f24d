"""A solid from cross-sections in any direction: the zero set of the function of `radial`."""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy.spatial import cKDTree

from loopdraw.errors import InputError, warn
from loopdraw.geometry.filling.ends import Hull, cut_ends, open_ends
from loopdraw.geometry.filling.level_set import zero_surface
from loopdraw.geometry.filling.planes import CrossSection, principal_frame, size_of
from loopdraw.geometry.filling.radial import (
    Field,
    Samples,
    fit_field,
    join_samples,
    sample_loop,
    value_samples,
)
from loopdraw.geometry.indexing import connect, offsets, successors, without_unused
from loopdraw.geometry.regions import polygons_of, region_loops
from loopdraw.limits import MAX_OBLIQUE_CONTOURS

SAMPLES_ALONG = 80  # the longest side,
SAMPLES_ACROSS = 1.5  # or the usual thickness of a section, if that is finer
SAMPLES_IN_ERROR = 0.5  # but no more in the distance by which contours miss each other
MOST_SAMPLES = 7_000
CELLS_ALONG, CELLS_ACROSS = 128, 7  # likewise, for the grid of the surface
MOST_PROBES = 40_000
REFITS = 3
WRONG_SHARE = 0.002  # of the probes, which is not worth a second refit
AGREEING = 0.95  # the share of crossings at which complete sections meet one another's contours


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
    vertices, faces = without_unused(vertices, faces[kept[faces[:, 0]]])
    return vertices @ frame + middle, faces


def section_field(sections: Sequence[CrossSection]) -> tuple[Field, Samples]:
    """The function that is negative in the solid of `sections`, and its samples on the contours."""
    pieces = [s._replace(region=polygon) for s in sections for polygon in polygons_of(s.region)]
    if sum(not section.region.is_empty for section in sections) < 2:
        raise InputError("the contours enclose no volume")
    loops = [s.to_space(loop) for s in pieces for loop in region_loops(s.region)]
    vertices = np.concatenate(loops)
    if len(loops) > MAX_OBLIQUE_CONTOURS:
        raise InputError(
            f"the contours are not parallel, and past the limit of {MAX_OBLIQUE_CONTOURS:,}"
        )

    # Sections drawn along a vessel do not show all that their planes cut. Others show it by
    # meeting where they cross, and how nearly they meet tells how well they are drawn.
    misfits, thickness = _misfits(sections, loops), _thickness(sections)
    meeting = misfits[misfits < thickness / 2]
    parallel = all(np.array_equal(section.frame, sections[0].frame) for section in sections)
    complete = parallel or len(meeting) > AGREEING * len(misfits)
    error = float(np.quantile(meeting, 0.8)) if len(meeting) > len(misfits) / 2 else 0.0
    spacing = max(
        min(size_of(vertices) / SAMPLES_ALONG, thickness / SAMPLES_ACROSS),
        error / SAMPLES_IN_ERROR,
        sum(piece.region.length for piece in pieces) / MOST_SAMPLES,
    )
    by_piece = [
        join_samples([sample_loop(x, s.height, s.frame, spacing) for x in region_loops(s.region)])
        for s in pieces
    ]
    samples = join_samples(by_piece)
    probes, hull = _probes(sections, vertices, spacing, complete), Hull.around(samples)

    # The contours alone do not fix the sign elsewhere, so the worst points join the fit.
    fitted = [samples, hull.cage()]
    field = fit_field(join_samples(fitted), error)
    for attempt in range(REFITS):
        wrong = np.flatnonzero(field(probes.points) * probes.values < 0)
        runaway = hull.runaway(field)
        if not len(runaway.points) and len(wrong) <= bool(attempt) * WRONG_SHARE * len(
            probes.points
        ):
            break
        fitted += [probes.pick(wrong[:: len(wrong) // MOST_SAMPLES + 1]), runaway]
        field = fit_field(join_samples(fitted), error)
    ends = open_ends(pieces, by_piece, field)
    return (lambda points: cut_ends(field(points), points, ends)), samples


def _thickness(sections: Sequence[CrossSection]) -> float:
    """Twice the area over the perimeter: the width of a strip, or the radius of a disc."""
    regions = [section.region for section in sections]
    return float(2 * shapely.area(regions).sum() / shapely.length(regions).sum())


def _misfits(sections: Sequence[CrossSection], loops: list[np.ndarray]) -> np.ndarray:
    """Wherever the (n, 3) `loops` cross another plane, their distance to its contours."""
    starts = np.concatenate(loops)
    ends = starts[successors(offsets(np.array([*map(len, loops)])))]
    least, misfits = np.linalg.norm(ends - starts, axis=1) / 5, []  # at a clear angle
    for section in sections:
        a, b = (points @ section.frame[2] - section.height for points in (starts, ends))
        i = np.flatnonzero((a * b <= 0) & (np.abs(a - b) > least))
        crossings = starts[i] + (a[i] / (a[i] - b[i]))[:, None] * (ends[i] - starts[i])
        points = shapely.points(crossings @ section.frame[:2].T)
        misfits.append(shapely.distance(section.region.boundary, points))
    return np.nan_to_num(np.concatenate(misfits), nan=np.inf)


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
