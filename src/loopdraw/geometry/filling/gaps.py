"""The sections of a solid within one gap between parallel planes.

This is shape-based interpolation (Raya and Udupa 1990): each section becomes its signed distance,
and a monotone cubic (Fritsch and Butland 1984) runs through four planes of those. Four things
are added:

- Each part that the section graph finds is interpolated alone, and one that ends gets a dome.
- A thin part that leans is followed, by shearing space along it.
- Cavities are parts of their own, so that a thin wall does not tear.
- The radial fit bends the result as a smooth surface would bend, where the shape is curved.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import shapely
from shapely.affinity import translate

from loopdraw.geometry.filling.radial import fit_field, join_samples, sample_loop
from loopdraw.geometry.filling.rasters import signed_distances, trace
from loopdraw.geometry.indexing import connect, offsets
from loopdraw.geometry.regions import plane_region, polygons_of, region_loops
from loopdraw.geometry.section_graph import SectionGraph, Sections

BEFORE, LOWER, UPPER, AFTER = range(4)

CELLS = 128, 400  # the fewest and most along a part's longer side
CELLS_ACROSS = 4  # its thickness
SAMPLE_SPACING = 0.6  # in gaps
MOST_SAMPLES = 1_200
FOLLOWED = 0.35  # a part is followed if that leaves this share of the mismatch of its sections
FOLLOWED_GROWTH = 3.0  # and, if they overlap, neither has this many times the area of the other
OPEN_HOLE = 0.25  # a hole is no cavity if this share of it faces a bay of the other section
LONE_SLANT = 2.0  # in gaps: how far apart two sections that continue nowhere else are joined
DOME_HEIGHTS = 0.5, 0.85  # in gaps: of an even part, and of one that tapers to the next plane
RADIAL_SHARE = 0.75  # of the way from the cubic to the radial fit,
MOST_BEND = 0.6  # but no more than this, as a share of the second difference of the distances


@dataclass(frozen=True)
class Gap:
    """The regions on the two planes of a gap and on the next plane either side, which may be empty.

    The heights rise, and are in the units of the regions.
    """

    regions: tuple[shapely.Geometry, ...]
    heights: np.ndarray

    @property
    def width(self) -> float:
        return float(self.heights[UPPER] - self.heights[LOWER])

    def mirrored(self) -> "Gap":
        return Gap(self.regions[::-1], -self.heights[::-1])


def sections_in(gap: Gap, shares: np.ndarray, one_body: bool = True) -> np.ndarray:
    """The solid's regions at `shares` of the way from the gap's lower plane to its upper one.

    Args:
        gap: The known regions.
        shares: From 0 to 1.
        one_body: Join the nearest two sections if no others continue across the gap.
    """
    parts = [_part_sections(part, shares) for part in _parts(gap, one_body)]
    return shapely.union_all([[shapely.Polygon()] * len(shares), *parts], axis=0)


def sections_beyond(gap: Gap, shares: np.ndarray) -> np.ndarray:
    """`sections_in` past the last plane, the gap's lower one. Parts go on tapering, or straight."""
    parts = [
        _shrunk(part.regions[LOWER], (1 - _taper(part) * shares).clip(0))
        for part in _parts(gap, one_body=False)
    ]
    return shapely.union_all(parts, axis=0)


def _parts(gap: Gap, one_body: bool) -> Iterator[Gap]:
    """`gap` divided into the groups of sections that are linked across it."""
    by_plane = [polygons_of(region) for region in gap.regions]
    polygons, planes = np.concatenate(by_plane), np.repeat(range(4), [*map(len, by_plane)])
    if not np.isin(planes, (LOWER, UPPER)).any():
        return
    links = _links(polygons, planes, gap)
    below, across, above = (links[:, planes[links[0]] == plane] for plane in range(3))
    if one_body and not across.size and len(by_plane[LOWER]) and len(by_plane[UPPER]):
        pairs, distances = shapely.STRtree(by_plane[UPPER]).query_nearest(
            by_plane[LOWER], return_distance=True
        )
        across = pairs[:, [distances.argmin()]] + planes.searchsorted([[LOWER], [UPPER]])
    groups = connect(len(polygons), across[0].copy(), across[1].copy())[0]
    for group in np.unique(groups[(planes == LOWER) | (planes == UPPER)]):
        chosen = groups == group
        chosen[np.r_[below[0, chosen[below[1]]], above[1, chosen[above[0]]]]] = True
        regions = (shapely.MultiPolygon(list(polygons[chosen & (planes == k)])) for k in range(4))
        yield Gap(tuple(regions), gap.heights)


def _links(polygons: np.ndarray, planes: np.ndarray, gap: Gap) -> np.ndarray:
    """The (2, m) links of the section graph among `polygons`, which lie on `planes`."""
    grouped = [region_loops(polygon) for polygon in polygons]
    loops = [loop for group in grouped for loop in group]
    loop_starts, starts = (offsets(np.array([*map(len, items)])) for items in (loops, grouped))
    overlaps = SectionGraph.by_overlap(Sections(np.concatenate(loops), loop_starts, starts, planes))
    graph = overlaps.with_slanted_links(np.pad(np.diff(gap.heights), 1, mode="edge"))
    lone = (graph.degrees.sum(axis=0)[graph.links] == 1).all(axis=0)
    lone[lone] = shapely.distance(*polygons[graph.links[:, lone]]) > LONE_SLANT * gap.width
    return graph.links[:, ~lone]


def _part_sections(part: Gap, shares: np.ndarray) -> np.ndarray:
    if part.regions[LOWER].is_empty:
        return _dome(part.mirrored(), 1 - shares)
    if part.regions[UPPER].is_empty:
        return _dome(part, shares)
    shift = _lean(part)
    moves = np.outer((part.heights[LOWER] - part.heights) / part.width, shift)
    upright = replace(part, regions=tuple(map(translate, part.regions, *moves.T)))
    sections = _hollow_sections(upright, shares)
    return np.array([translate(region, *share * shift) for region, share in zip(sections, shares)])


def _lean(part: Gap) -> np.ndarray:
    """How far a part moves across its gap; zero for one that changes shape more than place."""
    lower, upper = part.regions[LOWER], part.regions[UPPER]
    shift = np.subtract(upper.centroid.coords[0], lower.centroid.coords[0])
    shared, followed = (lower.intersection(x).area for x in (upper, translate(upper, *-shift)))
    most = min(lower.area, upper.area)
    if shared and max(lower.area, upper.area) > FOLLOWED_GROWTH * most:
        return 0 * shift
    return shift * (most - followed < FOLLOWED * (most - shared) - 0.02 * most)


def _hollow_sections(part: Gap, shares: np.ndarray) -> np.ndarray:
    """The sections of the part with its cavities filled, less the sections of the cavities."""
    if not shapely.get_num_interior_rings(shapely.get_parts(part.regions)).any():
        return _blend(part, shares)
    filled = [
        shapely.union_all(shapely.polygons(shapely.get_exterior_ring(polygons_of(region))))
        for region in part.regions
    ]
    cavities = []
    for plane, facing in enumerate((LOWER, UPPER, LOWER, UPPER)):
        holes, hull = polygons_of(filled[plane] - part.regions[plane]), filled[facing].convex_hull
        bays, all_round = (shapely.area(holes & x) for x in (hull - filled[facing], hull))
        cavities.append(shapely.MultiPolygon(list(holes[bays <= OPEN_HOLE * all_round])))
    if cavities[LOWER].is_empty and cavities[UPPER].is_empty:
        return _blend(part, shares)
    solid = tuple(shapely.union(part.regions, cavities))
    outer = _blend(replace(part, regions=solid), shares)
    inner = sections_in(replace(part, regions=tuple(cavities)), shares, one_body=False)
    wall = np.nanmin([cavities[k].distance(solid[k].boundary) for k in (LOWER, UPPER)])
    return outer - (inner & shapely.buffer(outer, -wall / 2, quad_segs=2))


def _dome(part: Gap, shares: np.ndarray) -> np.ndarray:
    """The end of a part that the upper plane misses. A part that tapers goes on tapering."""
    taper = _taper(part)
    height = np.interp(taper, [0, 1], DOME_HEIGHTS) / max(taper, 1)
    rise = (shares / height).clip(max=1)
    areas = (1 - taper * height * rise - (1 - taper * height) * rise**4).clip(0)
    return _shrunk(part.regions[LOWER], areas)


def _taper(part: Gap) -> float:
    """The share of its area that a part would lose across the gap, at the rate it has before."""
    step = (part.heights[LOWER] - part.heights[BEFORE]) / part.width
    return max(part.regions[BEFORE].area / part.regions[LOWER].area - 1, 0) / step


def _shrunk(region: shapely.Geometry, areas: np.ndarray) -> np.ndarray:
    """`region` offset inwards, to what would be these shares of its area if it were a disc."""
    u, v = _grid(region)
    distances = signed_distances(region, u, v)
    return np.array([_region(distances - distances.min() * (1 - a**0.5), u, v) for a in areas])


def _grid(*regions: shapely.Geometry) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced u and v round `regions`, with room for a surface to bulge."""
    low, high = shapely.total_bounds(regions).reshape(2, 2)
    size, thickness = (high - low).max(), 2 * shapely.area(regions) / shapely.length(regions)
    cell = size / np.clip(CELLS_ACROSS * size / thickness.max(), *CELLS)
    u, v = (np.arange(a - size / 10, b + size / 10, cell) for a, b in zip(low, high))
    return u, v


def _region(distances: np.ndarray, u: np.ndarray, v: np.ndarray) -> shapely.Geometry:
    """Where `distances` on a grid are negative, without specks of a cell or so."""
    cell = u[1] - u[0]
    loops = trace(0.5 - 1e-6 - distances / cell, cell * np.eye(2), np.array([u[0], v[0]]))
    loops = [loop for loop in loops if len(loop) > 6]
    return plane_region(loops).simplify(cell / 50) if loops else shapely.Polygon()


def _blend(part: Gap, shares: np.ndarray) -> np.ndarray:
    """The sections of a part that is on both planes of its gap."""
    u, v = _grid(*part.regions[LOWER : UPPER + 1])
    cell = u[1] - u[0]
    known = {k: r.simplify(cell / 20) for k, r in enumerate(part.regions) if not r.is_empty}
    distances = {k: signed_distances(region, u, v) for k, region in known.items()}
    blended = _monotone_cubic(distances, part.heights, shares)

    # The bend towards the radial fit is limited, to nothing on the planes themselves.
    limits = np.multiply.outer(4 * shares * (1 - shares), _bend_limit(distances, part.heights))
    i, j = np.nonzero((np.abs(blended) < limits + 2 * cell).any(axis=0))
    length = sum(region.length for region in known.values())
    spacing = max(SAMPLE_SPACING * part.width, length / MOST_SAMPLES)
    samples = [
        sample_loop(loop, part.heights[k], np.eye(3), spacing)
        for k, region in known.items()
        for loop in region_loops(region)
    ]
    field = fit_field(join_samples(samples))

    def fitted(points: np.ndarray, height: float) -> np.ndarray:
        return field(np.insert(points, 2, height, axis=1))

    # The fit misses fine detail of the contours. Putting it back keeps the walls free of ripples.
    places, details = np.column_stack([u[i], v[j]]), {}
    for k in LOWER, UPPER:
        away, outward = distances[k][i, j], np.array(np.gradient(distances[k], cell))[:, i, j]
        missed = fitted(places - (away * outward).T, part.heights[k])
        details[k] = -missed * np.exp(-((away / spacing) ** 2))
    curved = np.array([fitted(places, z) for z in part.heights[LOWER] + shares * part.width])
    curved += _monotone_cubic(details, part.heights, shares)
    bends = RADIAL_SHARE * (curved - blended[:, i, j])
    blended[:, i, j] += limits[:, i, j] * np.tanh(bends / (limits[:, i, j] + 1e-300))
    return np.array([_region(image, u, v) for image in blended])


def _slopes(values: dict[int, np.ndarray], heights: np.ndarray) -> dict[int, np.ndarray]:
    """The change from each plane that has `values` to the next, for the width of the middle gap."""
    steps = np.diff(heights)
    return {
        k: (values[k + 1] - values[k]) * (steps[LOWER] / steps[k])
        for k in values
        if k + 1 in values
    }


def _bend_limit(distances: dict[int, np.ndarray], heights: np.ndarray) -> np.ndarray:
    """How far the radial fit may move a wall: not at all on a prism, a cone or beside a step."""
    slopes = _slopes(distances, heights)
    middle = slopes.pop(LOWER)
    curves = [np.abs(slope - middle) for slope in slopes.values()] or [0 * middle]
    return MOST_BEND * np.min(curves, axis=0)


def _monotone_cubic(
    values: dict[int, np.ndarray], heights: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """The `values` on up to four planes, interpolated at each of `shares` of the middle gap."""
    slopes, steps = _slopes(values, heights), np.diff(heights)
    middle, extra = slopes.pop(LOWER), {}
    for k, slope in slopes.items():
        weight = (steps[k] + 2 * steps[LOWER]) / (3 * (steps[k] + steps[LOWER]))
        mean = weight * middle + (1 - weight) * slope
        extra[k] = (slope * middle).clip(0) / np.where(mean == 0, 1, mean) - middle
    # Where a plane is missing, the curve is a parabola.
    start = extra.get(BEFORE, -extra.get(UPPER, 0 * middle).clip(-np.abs(middle), np.abs(middle)))
    end = extra.get(UPPER, -start.clip(-np.abs(middle), np.abs(middle)))
    t = shares.reshape(-1, *[1] * middle.ndim)
    return values[LOWER] + t * (middle + (1 - t) * ((1 - t) * start - t * end))
