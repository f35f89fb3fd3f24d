"""What several loops on one plane enclose, as shapely regions: the fill rules.

A stack's own rule is positive winding: a point is solid where the loops' winding numbers sum to
more than zero. Drawings and medical contours come with other rules, which are here too.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise

import numpy as np
import shapely
from numpy.typing import ArrayLike
from shapely import Geometry, MultiPolygon, Polygon

from loopdraw.geometry.indexing import connect, equal_runs, marked, owners
from loopdraw.geometry.polygons import find_holes, made_valid, signed_area, winding_number
from loopdraw.geometry.stack import PackedLoops

OverlayStep = tuple[Geometry, bool]  # a region, and whether it is added or else erased


def plane_region(loops: Iterable[ArrayLike]) -> Polygon | MultiPolygon:
    """The valid region that `loops` enclose. They may overlap and cross themselves.

    Overlapping outlines are their union, and holes cut into them. A clockwise loop that can be
    no outline's hole is an outline drawn the other way round.
    """
    rings = [np.asarray(loop, dtype=np.float64) for loop in loops]
    region = _assign_holes(rings)
    if region is None or not region.is_valid:
        region = _positive_winding(_turn_stray_holes(rings))
    return region


def plane_polygons(packed: PackedLoops) -> tuple[np.ndarray, np.ndarray]:
    """The polygons of every plane's `plane_region` in turn, and the plane of each.

    Planes of simple outlines, each followed by its holes, are settled all at once.
    """
    points, loop_starts, plane_starts = packed
    planes = owners(plane_starts)
    rings = shapely.linearrings(points, indices=owners(loop_starts))
    outline = shapely.is_ccw(rings)
    leads = outline | marked(len(planes), equal_runs(planes)[:-1])
    polygons, planes = shapely.polygons(rings, indices=np.cumsum(leads) - 1), planes[leads]
    regions = np.full(len(plane_starts) - 1, None)
    shapely.multipolygons(polygons, indices=planes, out=regions)
    settled = shapely.is_valid(regions)
    settled[planes[~outline[leads]]] = False
    clean = settled[planes]
    found = [(polygons[clean], planes[clean])]
    for plane in set(planes[~clean].tolist()):
        ends = loop_starts[plane_starts[plane] : plane_starts[plane + 1] + 1]
        some = polygons_of(plane_region(points[a:b] for a, b in pairwise(ends)))
        found.append((some, np.full(len(some), plane)))
    polygons, planes = map(np.concatenate, zip(*found))
    order = np.argsort(planes, kind="stable")
    return polygons[order], planes[order]


def fill_region(rings: Sequence[np.ndarray], even_odd: bool = True) -> shapely.Geometry:
    """What (n, 2) `rings` fill by the `even_odd` rule, or else by the non-zero winding rule."""
    closed = [shapely.linearrings(ring) for ring in rings if len(ring) > 2]
    if len(closed) == 1 and (simple := shapely.polygons(closed[0])).is_valid:
        return simple
    faces = shapely.get_parts(shapely.polygonize([shapely.union_all(closed)]))
    if not len(faces):
        return shapely.Polygon()
    probes = shapely.point_on_surface(faces)
    places, winding = shapely.get_coordinates(probes), np.zeros(len(faces), int)
    corners = [shapely.get_coordinates(ring) for ring in closed]
    for ring, face in shapely.STRtree(probes).query(closed).T:
        winding[face] += winding_number(corners[ring], *places[face])
    return shapely.union_all(faces[(winding % 2 if even_odd else winding) != 0])


def nested_region(shapes: Iterable[shapely.Geometry]) -> shapely.Geometry:
    """The region of filled `shapes`, where one inside another is a hole. Repeats count once."""
    given = list(shapes)
    if len(given) == 1:
        return given[0]
    distinct = dict(zip(shapely.to_wkb(shapely.normalize(given)), given))
    ordered = sorted(distinct.values(), key=lambda shape: -shape.area)
    return overlay(list(zip(ordered, ~find_holes(ordered)))) if ordered else Polygon()


def overlay(steps: list[OverlayStep]) -> Geometry:
    """What is left after adding and erasing regions in order."""
    if all(adds for _, adds in steps):
        return union_of([region for region, _ in steps])
    # Regions that are far apart cannot affect each other, and are much quicker done apart.
    regions = [region for region, _ in steps]
    clusters = defaultdict(list)
    for step, cluster in zip(
        steps, connect(len(steps), *shapely.STRtree(regions).query(regions))[0]
    ):
        clusters[cluster].append(step)
    return shapely.multipolygons(polygons_of(list(map(_overlay_cluster, clusters.values()))))


def _overlay_cluster(steps: list[OverlayStep]) -> Geometry:
    """`overlay` by divide and conquer, so that no region is rebuilt for every step."""
    runs = [(union_of([r for r, _ in run]), adds) for adds, run in groupby(steps, lambda s: s[1])]

    def combine(runs: list[OverlayStep], needs_erased: bool) -> tuple[Geometry, Geometry]:
        if len(runs) <= 1:
            return union_of([r for r, adds in runs if adds]), union_of(
                [r for r, a in runs if not a]
            )
        under, erased_under = combine(runs[: len(runs) // 2], needs_erased)
        over, erased = combine(runs[len(runs) // 2 :], True)
        left = under if erased.is_empty else under.difference(erased)
        return union_of([left, over]), union_of([erased_under, erased] if needs_erased else [])

    return combine(runs, False)[0]


def union_of(regions: list[Geometry]) -> Geometry:
    """The union of any number of `regions`; quick if most of them are apart."""
    regions = [region for region in regions if not region.is_empty]
    if len(regions) <= 1:
        return regions[0] if regions else shapely.Polygon()
    return shapely.disjoint_subset_union_all(regions)


def region_loops(region: shapely.Geometry) -> list[np.ndarray]:
    """The loops of a region's polygons, largest first, each outline followed by its holes."""
    polygons = shapely.orient_polygons(polygons_of(region))
    rings = shapely.get_rings(polygons[np.argsort(-shapely.area(polygons), kind="stable")])
    return [shapely.get_coordinates(ring)[:-1] for ring in rings]


def polygons_of(region: shapely.Geometry) -> np.ndarray:
    """The polygons in any geometry, without its stray lines and points."""
    parts = shapely.get_parts(shapely.get_parts(region))
    return parts[shapely.area(parts) > 0]


def _assign_holes(rings: list[np.ndarray]) -> Polygon | MultiPolygon | None:
    """Each hole put into the smallest outline around it, or None if one has no outline."""
    areas = np.array([signed_area(ring) for ring in rings])
    if (areas == 0).any():
        return None
    shells = [shapely.linearrings(rings[i]) for i in np.argsort(areas) if areas[i] > 0]
    holes = [ring for ring, area in zip(rings, areas) if area < 0]
    polygons = [shapely.polygons(shell) for shell in shells]
    if holes:
        probes = shapely.points([hole[0] for hole in holes])
        hole, shell = shapely.STRtree(polygons).query(probes, predicate="intersects")
        owners = np.full(len(holes), len(shells))
        np.minimum.at(owners, hole, shell)
        if owners.max() == len(shells):
            return None
        for owner in np.unique(owners):
            inner = [shapely.linearrings(holes[i]) for i in np.flatnonzero(owners == owner)]
            polygons[owner] = shapely.polygons(shells[owner], inner)
    return polygons[0] if len(polygons) == 1 else MultiPolygon(polygons)


def _turn_stray_holes(rings: list[np.ndarray]) -> list[np.ndarray]:
    """Reverse each clockwise loop that meets no outline, except those that it wholly contains."""
    areas = np.array([signed_area(ring) for ring in rings])
    if (areas >= 0).all():
        return rings
    filled = shapely.make_valid([shapely.polygons(ring) for ring in rings], method="structure")
    tree, turned = shapely.STRtree(filled), np.zeros(len(rings), dtype=bool)
    for i in np.argsort(areas)[: np.count_nonzero(areas < 0)]:
        outline = (areas > 0) != turned
        met = tree.query(filled[i], predicate="intersects")
        within = shapely.contains_properly(filled[i], filled[met])
        if turned[i] or (outline[met] & ~within).any():
            continue
        turned[i] = True
        if outline[met].any():  # a whole drawing is mirrored: its holes run anticlockwise
            turned[met[within]] = True
    return [ring[::-1] if turn else ring for ring, turn in zip(rings, turned)]


def _positive_winding(rings: list[np.ndarray]) -> Polygon | MultiPolygon:
    from manifold3d import CrossSection

    points = np.concatenate(rings)
    origin, size = points[0], np.ptp(points, axis=0).max()
    if size == 0:
        return MultiPolygon()
    scale = 2.0 ** np.round(np.log2(1e3 / size))  # the clipper rounds to fixed decimal places
    section = CrossSection([(ring - origin) * scale for ring in rings])
    polygons = []
    for part in section.decompose():
        outline, *holes = sorted(part.to_polygons(), key=signed_area, reverse=True)
        polygons.append(Polygon(outline / scale + origin, [h / scale + origin for h in holes]))
    return made_valid(MultiPolygon(polygons))  # the clipper lets a loop touch itself
