"""Join the sections of new parts to the planes that they cross, and cut bores out of them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import shapely

from loopdraw.editing.outlines import Loops, enclosed, main_outline
from loopdraw.editing.parts import filled
from loopdraw.geometry.regions import plane_region, polygons_of, region_loops
from loopdraw.model.editing.pins import Pin
from loopdraw.model.editing.walks import STEP, Kind, Walk

BURIED = 0.12  # a part ends where less than this share of its pinned section shows

Sections = Iterable[tuple[int, np.ndarray]]  # (plane, outline), going away from the pin
Crossings = Iterable[tuple[int, Any, Loops]]  # (plane, the section's shape, the body's loops)


def join(
    planes: list[list[np.ndarray]], runs: Iterable[tuple[Walk, Sections]], pins: Mapping[int, Pin]
) -> list[list[np.ndarray]]:
    def crossings(sections: Sections) -> Crossings:
        for k, section in sections:
            if k in pins and pins[k].closed:
                return
            yield k, enclosed(section), pins[k].body if k in pins else planes[k]

    parts: dict[int, list[Any]] = defaultdict(list)
    bores: dict[int, list[Any]] = defaultdict(list)
    for walk, sections in runs:
        found, fit = (bores, _within_walls) if walk.kind == Kind.BORE else (parts, _outside_walls)
        for k, shape in fit(walk, crossings(sections)):
            found[k].append(shape)
    return [
        _joined(plane, parts[k], bores[k], k in pins) if parts[k] or bores[k] else plane
        for k, plane in enumerate(planes)
    ]


def _within_walls(walk: Walk, crossings: Crossings) -> Iterator[tuple[int, Any]]:
    """A bore, with a wall left all round it, until it has no room."""
    gap = walk.scenery.look(walk.origin[None], np.array([walk.height]), hollow=True).gap[0]
    wall = np.clip((-gap - walk.start[3]) / 2, STEP / 8, STEP) * walk.scenery.unit
    for k, section, loops in crossings:
        if (room := section.intersection(plane_region(loops).buffer(-wall))).is_empty:
            return
        yield k, room


def _outside_walls(walk: Walk, crossings: Crossings) -> Iterator[tuple[int, Any]]:
    """A part, without what pokes through a wall, until it is buried or has landed on the body."""
    far, near, _, width = walk.start * walk.scenery.unit
    origin, was_free, landed = shapely.points(walk.origin), False, False
    for k, section, loops in crossings:
        solid = plane_region(loops)
        if not solid.intersects(section):
            if landed or (not walk.hollow and filled(loops).intersects(section)):
                return
            was_free = True
            yield k, section
            continue
        free = polygons_of(section.difference(solid if walk.hollow else filled(loops)))
        piece = min(free, key=origin.distance, default=shapely.Polygon())
        if piece.area < BURIED * (near - far) * width:
            return
        landed = was_free and main_outline(loops) is not None
        yield k, section.intersection(piece.buffer(0.02 * width, quad_segs=1))


def _joined(loops: Loops, parts: list[Any], bores: list[Any], pinned: bool) -> list[np.ndarray]:
    """A plane with parts added and bores cut. Pinned loops stay as they are, overlapped."""
    region, added, cut = plane_region(loops), shapely.union_all(parts), shapely.union_all(bores)
    if pinned or not region.intersects(added):
        return [*loops, *(hole[::-1] for hole in region_loops(cut)), *region_loops(added)]
    grown = region.union(added)
    # A root across a crease in the wall would trap a sliver of air.
    traps = polygons_of(filled(region_loops(grown)).difference(grown).difference(filled(loops)))
    slivers = [trap.buffer(1e-3 * trap.length) for trap in traps if trap.area < 0.5 * added.area]
    return region_loops(shapely.union_all([grown, *slivers]).difference(cut))
