"""Fit a donor's loops to the shape that receives them.

Side parts, such as handles, land on the recipient's wall. A wing, as of an L-shaped sofa, is added
to the recipient's own section. Any other section is scaled as the donor is to the recipient.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import shapely

from loopdraw.editing.bodies import side_parts, without_roots
from loopdraw.editing.outlines import (
    PlaneLoops,
    body_of,
    enclosed,
    footprint,
    main_outline,
    surrounds,
)
from loopdraw.editing.parts import Part, PartFinder, Proportions
from loopdraw.editing.places import (
    check_loop,
    check_plane,
    heights_alongside,
    loops_alongside,
    nearest_planes,
    plane_at,
)
from loopdraw.editing.shapes import EditableStack
from loopdraw.editing.values import Insert, PlaneEdit, Replace, Transplant
from loopdraw.errors import InputError
from loopdraw.geometry.polygons import centroid, equivalent_radius, is_hole, lies_inside
from loopdraw.geometry.regions import plane_region, region_loops
from loopdraw.geometry.stack import LoopStack

WING = 0.25  # a section that juts out by this share of the usual one, on one side, has a wing


RingsByPlane = dict[int, np.ndarray]  # a part's loop on each of some planes
Sections = dict[int, list[np.ndarray]]  # all the loops of some planes


@dataclass
class Fitted:
    """A donor's loops in the recipient's place: new sections by plane, and new parts."""

    sections: Sections = field(default_factory=dict)
    parts: list[tuple[RingsByPlane, Proportions]] = field(default_factory=list)

    def edits(self) -> list[PlaneEdit]:
        """The same as edits of single planes."""
        inserts = [Insert(k, ring) for rings, _ in self.parts for k, ring in rings.items()]
        return [*(Replace(k, loops) for k, loops in self.sections.items()), *inserts]


def fit_transplant(edit: Transplant, stack: LoopStack) -> Fitted:
    """What a transplant brings to `stack`."""
    donor, planes = edit.donor, _target_planes(edit, stack)
    if not len(donor.packed.points):
        raise InputError("the donor has no loops")
    if donor.axis != stack.axis:
        raise InputError(f"the donor is cut along {donor.axis}, but the shape along {stack.axis}")
    if edit.donor_planes is None:
        theirs, rows = loops_alongside(stack, donor), planes
        named = nearest_planes(donor, heights_alongside(stack, donor))[planes].tolist()
    else:
        named = [check_plane(donor, k, "the donor") for k in edit.donor_planes]
        named = [named[round(i)] for i in np.linspace(0, len(named) - 1, len(planes))]
        theirs, rows = donor.loops, named
    if not any(theirs[row] for row in rows):
        raise InputError(f"the donor has no loops on planes {named[0]} to {named[-1]}")
    graft = _Graft(stack, donor, theirs, dict(zip(planes, rows)))
    if edit.loop is None:
        fitted = graft.side_parts() if edit.parts_only else graft.whole_planes()
    else:
        # The loops of a part need not keep their number, so the middlemost one names it.
        order = sorted(range(len(planes)), key=lambda n: abs(n - (len(planes) - 1) / 2))
        counts = [min(len(donor.loops[named[n]]), edit.loop + 1) for n in order]
        n = order[counts.index(max(counts))]
        loops = donor.loops[named[n]]
        index = check_loop(loops, edit.loop, f"the donor's plane {named[n]}")
        fitted = graft.one_part(rows[n], loops, index)
    if not fitted.sections and not any(rings for rings, _ in fitted.parts):
        raise InputError("the donor's loops find no room on those planes of the shape")
    return fitted


def _target_planes(edit: Transplant, stack: LoopStack) -> list[int]:
    if edit.height is None:
        return [check_plane(stack, k) for k in edit.planes]
    ends = [plane_at(stack, height) for height in np.atleast_1d(edit.height)]
    return list(range(ends[0], ends[-1] + 1))


def usual_box(stack: LoopStack) -> np.ndarray:
    """The (2, 2) corners of the median box around a plane's body, or else all its loops."""
    corners = [np.concatenate(body_of(x) or x) for x in stack.loops if x] or [np.eye(2)]
    return np.median([(points.min(axis=0), points.max(axis=0)) for points in corners], axis=0)


@dataclass
class _Graft:
    stack: LoopStack
    donor: LoopStack
    theirs: Sequence[PlaneLoops]
    rows: dict[int, int]  # for each of the stack's planes, which of `theirs`

    def __post_init__(self) -> None:
        self.their_box, self.box = usual_box(self.donor), usual_box(self.stack)
        self.scales = np.ptp(self.box, axis=0) / np.ptp(self.their_box, axis=0)
        self.scale = np.ptp(self.stack.extent) / np.ptp(self.donor.extent)
        heights = np.linspace(*self.donor.extent, 2 * len(self.theirs) + 1)[1::2]
        self.parts = PartFinder(self.donor.replace(heights=heights, loops=self.theirs))

    def fitted(self, points: np.ndarray) -> np.ndarray:
        return (points - self.their_box[0]) * self.scales + self.box[0]

    def whole_planes(self) -> Fitted:
        parts, sections = self._side_parts(), {}
        for k, row in self.rows.items():
            own, theirs = self.stack.loops[k], self._bare[row] or self.theirs[row]
            given = [self.fitted(loop) for loop in body_of(theirs) or theirs]
            if not (parts and body_of(own) and body_of(given)) or self._wing(given) is not None:
                sections[k] = self._section(own, given)
        return Fitted(sections, [self._landed(part) for part in parts])

    def side_parts(self) -> Fitted:
        if not (parts := self._side_parts()):
            raise InputError("the donor has no side parts, such as handles, on those planes")
        return Fitted(parts=[self._landed(part) for part in parts])

    def one_part(self, row: int, loops: PlaneLoops, index: int) -> Fitted:
        is_neck = not is_hole(loops[index]) and self.parts.is_body(row, loops[index])
        if index != main_outline(loops) and not is_neck:
            return Fitted(parts=[self._landed(self.parts.through(row, loops[index]))])
        sections = {}
        for k, row in self.rows.items():
            if other := body_of(self._bare[row]):
                own = self.stack.loops[k]
                body = body_of(own)
                sides = [x for x in own if not any(x is loop for loop in body)]
                sections[k] = [*self._section(body, [self.fitted(other[0])]), *sides]
        return Fitted(sections)

    def _side_parts(self) -> list[Part]:
        return side_parts(self.parts, list(self.rows.values()))

    @cached_property
    def _bare(self) -> Sequence[PlaneLoops]:
        """`theirs` without the roots of handles, which would be lumps on a wall that has none."""
        heights = self.parts.stack.heights[sorted(self.rows.values())].tolist()
        return without_roots(EditableStack((), self.parts.stack), heights).sliced().loops

    def _section(self, own: PlaneLoops, given: PlaneLoops) -> list[np.ndarray]:
        """A plane that takes the fitted loops `given`, and keeps the recipient's cavity."""
        if not own or not given:
            return list(given)
        if (wing := self._wing(given)) is not None:
            grown = region_loops(plane_region(own).union(wing))
            if len(grown) <= len(own) + 1:
                return grown
        body, other = body_of(own), body_of(given)
        if not body or not other:
            return list(given)
        sides = [x for x in given if not any(x is loop for loop in other)]
        return [*_with_cavity(other[0], body), *sides]

    def _wing(self, given: PlaneLoops) -> shapely.Geometry | None:
        """What juts out of the donor's usual section on one side, reaching back to its middle."""
        points = np.concatenate(given)
        jut = np.array([self.box[0] - points.min(axis=0), points.max(axis=0) - self.box[1]])
        jut /= np.ptp(self.box, axis=0)
        side, along = np.unravel_index(jut.argmax(), jut.shape)
        if jut[side, along] < WING or abs(jut[1 - side, along]) > WING / 2:
            return None
        beyond = np.array([points.min(axis=0), points.max(axis=0)])
        beyond[1 - side, along] = self.box[:, along].mean()
        return plane_region(given).intersection(shapely.box(*beyond.ravel()))

    def _landed(self, part: Part) -> tuple[RingsByPlane, Proportions]:
        """A part's loops, with their own curve, as far from the wall as they were."""
        rows = {k: row for k, row in self.rows.items() if row in part.loops}
        rings, moves, ways, leeways = {k: part.loops[row][0] for k, row in rows.items()}, [], [], []
        for k, ring in rings.items():
            theirs = body_of(self.theirs[rows[k]]) or body_of(self._bare[rows[k]])
            own = body_of(self.stack.loops[k])
            if theirs and own and not is_hole(ring):
                outwards = centroid(ring) - centroid(theirs[0])
                ways.append(outwards / (np.hypot(*outwards) + 1e-300))
                wall = _wall(theirs[0], ways[-1])
                moves.append(_wall(own[0], ways[-1]) - wall * self.scale)
                leeways.append(max(((ring - wall) @ ways[-1]).min(), 0) * self.scale / 2)
        if moves:
            move, way = np.mean(moves, axis=0), np.mean(ways, axis=0)
            move += way * max(((moves - move) @ way - leeways).max(), 0)
            rings = {k: ring * self.scale + move for k, ring in rings.items()}
        else:
            for k, ring in rings.items():
                moved = (ring - centroid(ring)) * self.scale + self.fitted(centroid(ring))
                rings[k] = self.fitted(ring) if is_hole(ring) else moved
        rings = {k: ring for k, ring in rings.items() if self._has_room(k, ring)}
        if not (rings and part.is_rooted):
            return rings, Proportions()
        return rings, self.parts.proportions(part, rows[min(rings)], rows[max(rings)])

    def _has_room(self, plane: int, ring: np.ndarray) -> bool:
        loops = self.stack.loops[plane]
        if is_hole(ring):
            return bool(plane_region(loops).contains_properly(enclosed(ring)))
        return not lies_inside(enclosed(ring), footprint(loops))


def _wall(loop: np.ndarray, outwards: np.ndarray) -> np.ndarray:
    """Where a ray from the centre of `loop` last leaves it."""
    centre = centroid(loop)
    tip = centre + outwards * 2 * np.ptp(loop, axis=0).max()
    hits = shapely.linestrings([centre, tip]).intersection(shapely.linearrings(loop))
    points = np.vstack([centre, shapely.get_coordinates(hits)])
    return points[(points @ outwards).argmax()]


def _with_cavity(outline: np.ndarray, body: PlaneLoops) -> list[np.ndarray]:
    """`outline` around the cavity of `body`, which keeps its walls as thick as they were."""
    if len(body) == 1:
        return [outline]
    was, now = enclosed(body[0]), enclosed(outline)
    cavity = was.difference(plane_region(body))
    wall = was.boundary.distance(cavity)
    if cavity.area < 0.6 * was.buffer(-wall).area:  # a small hole rather than a vessel's inside
        scale = equivalent_radius(outline) / equivalent_radius(body[0])
        holes = [(x - centroid(body[0])) * scale + centroid(outline) for x in body[1:]]
        return [outline, *(hole for hole in holes if surrounds(outline, hole))]
    return [outline, *(hole[::-1] for hole in region_loops(now.buffer(-wall, quad_segs=4)))]
