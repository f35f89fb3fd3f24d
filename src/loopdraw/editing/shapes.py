"""A mesh or a stack while it is edited. The operations see both through one interface.

Inside, coordinates are (u, v, height), so every stack here runs along z.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import shapely

from loopdraw.editing.deformations import Deformation, Stretching
from loopdraw.editing.outlines import PlaneLoops, enclosed, footprint
from loopdraw.editing.parts import Part, PartFinder
from loopdraw.editing.places import check_plane, plane_at
from loopdraw.editing.refining import refined
from loopdraw.editing.surface import Surface
from loopdraw.editing.values import Pin
from loopdraw.errors import InputError
from loopdraw.geometry.indexing import weld
from loopdraw.geometry.polygons import is_hole
from loopdraw.geometry.regions import plane_region, polygons_of, region_loops
from loopdraw.geometry.slicing import slice_mesh
from loopdraw.geometry.slicing.heights import even_heights
from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.triangles import area_vectors, norms
from loopdraw.geometry.surface.welding import keep_apart
from loopdraw.limits import MAX_PLANES

if TYPE_CHECKING:
    from loopdraw.editing.roots import Depths, End

Span = tuple[float, float]
Solid = tuple[np.ndarray, np.ndarray]  # the vertices and faces of a closed mesh
PART_PLANES = 96  # the fewest that a mesh is cut into, to find its parts
BLUR = 1.0  # of the gap between planes: how far a loft smears a root over the wall
PART_POINTS = 128  # in each of those loops
PIN_CLEARANCE = 0.4  # of a slab


class Place(NamedTuple):
    """Where an edit is, and the heights that stop it."""

    height: float
    plane: int  # the nearest
    snapped: float  # that plane's height
    pins: tuple[float, ...]  # these stop deformations
    barriers: tuple[float, ...]  # and these stop parts as well

    def limits(self, low: float, high: float) -> Span:
        """The nearest barriers below `low` and above `high`, which may be infinitely far."""
        return (
            max((pin for pin in self.barriers if pin < low), default=-np.inf),
            min((pin for pin in self.barriers if pin > high), default=np.inf),
        )


class PinnedStack(LoopStack):
    """A stack that carries pins to the next edit. In all else it is a plain stack."""

    pins: dict[str, list[float]]

    @classmethod
    def of(cls, stack: LoopStack, pins: dict[str, list[float]]) -> "PinnedStack":
        """`stack` with `pins`, as `Editable.pin_shares` gives them."""
        pinned = object.__new__(cls)
        pinned.__dict__.update(vars(stack), pins=pins)
        return pinned

    def __reduce__(self) -> tuple[Any, ...]:
        return PinnedStack.of, (self.replace(), self.pins)


@dataclass(frozen=True)
class Editable(ABC):
    """An immutable shape, with the heights of its `pins`."""

    pins: tuple[float, ...]

    @property
    @abstractmethod
    def planes(self) -> LoopStack:
        """The planes that edits count, and the extent. Its loops may be left out."""

    @property
    @abstractmethod
    def triangles(self) -> Solid:
        """Its surface."""

    @abstractmethod
    def section(self, height: float) -> PlaneLoops:
        """The loops at `height`."""

    @abstractmethod
    def sliced(self) -> LoopStack:
        """Its `planes` with their loops."""

    @abstractmethod
    def parts(self, height: float) -> tuple[PartFinder, int]:
        """Its parts, from planes of which one is at `height`; and that plane's index."""

    @abstractmethod
    def deformed(self, deformation: Deformation) -> Self:
        """With every point moved."""

    @abstractmethod
    def joined(self, solid: Solid, subtract: bool = False) -> Self:
        """With a solid added, or cut away."""

    @abstractmethod
    def without(self, stack: LoopStack, parts: list[Part], limits: Span) -> Self:
        """Without what lies between two heights of some `parts` of `stack`, which are outlines."""

    @abstractmethod
    def without_cavity(self, stack: LoopStack, part: Part, limits: Span) -> Self:
        """With a `part` of `stack`, which is a chain of holes, filled in between two heights."""

    @abstractmethod
    def skin(self, stack: LoopStack, ends: list["End"]) -> Surface:
        """Its surface as one closed sheet round `ends`; for a soup, that of a solid like it."""

    def depths(self, stack: LoopStack, part: Part) -> "Depths | None":
        """How far points are into a `part` of `stack`; None if it is too thin to have faces."""
        from loopdraw.editing.roots import Depths, part_ends, traced

        ends = part_ends(stack, part)
        skin, own = traced(self.skin(stack, ends), ends, (-np.inf, np.inf))
        return Depths(skin, own) if own.any() else None

    def with_loops(self, plane: int, loops: PlaneLoops) -> Self:
        """With exactly `loops` on a plane that has nearly those. A mesh has no loops to set."""
        return self

    @property
    def length(self) -> float:
        """Along the axis."""
        return self.planes.extent[1] - self.planes.extent[0]

    @property
    def slab(self) -> float:
        """The mean distance between planes."""
        return self.length / len(self.planes.heights)

    def short_of(self, limits: Span) -> Span:
        """How near to the pinned heights `limits` a part may be added or taken away."""
        return limits[0] + PIN_CLEARANCE * self.slab, limits[1] - PIN_CLEARANCE * self.slab

    @property
    def pin_shares(self) -> list[float]:
        """The pins as shares of the length, which survive moving and scaling the shape."""
        return [(pin - self.planes.extent[0]) / self.length for pin in self.pins]

    def euler_number(self) -> float:
        """Of its surface, if that is closed. Each handle lowers it by 2."""
        vertices, faces = weld(*self.triangles)
        return len(vertices) - len(faces) / 2

    def locate(self, edit: Any, exact: bool = False) -> tuple[float, int]:
        """The height and nearest plane of `edit`. If `exact`, a mesh is met between its planes."""
        planes = self.planes
        k = plane_at(planes, edit.height) if edit.plane is None else check_plane(planes, edit.plane)
        return float(planes.heights[k]), k

    def heights_of(self, pin: Pin) -> tuple[float, ...]:
        """The heights that a pin holds: its own, and its nearest plane's."""
        return tuple({self.locate(pin, exact)[0] for exact in (False, True)})

    def place(self, edit: Any, forward: bool, exact: bool = False) -> Place:
        """Where `edit` is. If `forward`, the plane before it counts as pinned."""
        height, k = self.locate(edit, exact)
        snapped = float(self.planes.heights[k])
        if any(min(abs(pin - height), abs(pin - snapped)) < 1e-6 * self.slab for pin in self.pins):
            raise InputError(f"plane {k} is pinned, so it cannot be edited")
        barriers = (*self.pins, *self.planes.heights[max(k - 1, 0) : k * forward].tolist())
        kept = [self.locate(pin) for pin in getattr(edit, "keep", ())]
        return Place(height, k, snapped, (*barriers, *(h for h, j in kept if j != k)), barriers)


@dataclass(frozen=True)
class EditableMesh(Editable):
    """A mesh, whose `count` planes are always spread evenly over its present extent."""

    surface: Surface
    count: int
    axis: str  # for messages

    @cached_property
    def bounds(self) -> np.ndarray:
        """The (2, 3) corners of its faces."""
        vertices, used = self.surface.vertices, np.zeros(len(self.surface.vertices), bool)
        used[self.surface.faces] = True
        columns = np.ascontiguousarray((vertices if used.all() else vertices[used]).T)
        return np.array([columns.min(axis=1), columns.max(axis=1)])

    @cached_property
    def planes(self) -> LoopStack:
        low, high = self.bounds[:, 2]
        if low == high:
            raise InputError("is flat, so it encloses no volume")
        heights = even_heights(low, high, self.count)
        return LoopStack(self.axis, heights, [()] * self.count, (low, high))

    @property
    def triangles(self) -> Solid:
        return self.surface.vertices, self.surface.faces

    def locate(self, edit: Any, exact: bool = False) -> tuple[float, int]:
        snapped, k = super().locate(edit)
        if not exact or edit.height is None:
            return snapped, k
        low, high = self.planes.extent  # nothing is cut at the very ends
        return float(np.clip(edit.height, low + 1e-3 * self.slab, high - 1e-3 * self.slab)), k

    def section(self, height: float) -> PlaneLoops:
        (exact,) = slice_mesh(self.triangles, "z", heights=[height], points=None).loops
        outlines = [enclosed(loop) for loop in exact if not is_hole(loop)]
        if len(outlines) < 2 and all(x.area > x.convex_hull.area / 2 for x in outlines):
            return exact
        # A wall so thin that its two sides cross is one arc or several. Resampling makes it a ring.
        (resampled,) = slice_mesh(self.triangles, "z", heights=[height], points=PART_POINTS).loops
        return resampled if footprint(resampled).area > 1.5 * footprint(exact).area else exact

    def sliced(self) -> LoopStack:
        cut = slice_mesh(self.triangles, "z", heights=self.planes.heights, points=PART_POINTS)
        return self.planes.replace(loops=cut.packed)

    def parts(self, height: float) -> tuple[PartFinder, int]:
        (low, high), step = self.planes.extent, self.length / max(PART_PLANES, self.count)
        below, above = (max(int(gap / step - 0.05), 0) for gap in (height - low, high - height))
        heights = height + step * np.arange(-below, above + 1)
        return PartFinder(
            slice_mesh(self.triangles, "z", heights=heights, points=PART_POINTS)
        ), below

    def refined(self, deformation: Deformation) -> Self:
        """With the triangles split that `deformation` would bend."""
        size = float(np.ptp(self.bounds, axis=0).max())
        return replace(self, surface=refined(self.surface, deformation, size))

    def deformed(self, deformation: Deformation) -> Self:
        surface = self.refined(deformation).surface
        return replace(self, surface=surface.moved(deformation(surface.vertices)))

    def joined(self, solid: Solid, subtract: bool = False) -> Self:
        from loopdraw.editing.booleans import combined

        return replace(self, surface=combined(self.surface, solid, subtract))

    def without(self, stack: LoopStack, parts: list[Part], limits: Span) -> Self:
        from loopdraw.editing.patching import patched
        from loopdraw.editing.removing import without_part
        from loopdraw.editing.roots import Depths, part_ends, traced

        ends = [end for part in parts for end in part_ends(stack, part)]
        found = traced(skin := self.skin(stack, ends), ends, limits)
        if not found[1].any():
            raise InputError("the part is too thin to be told from the rest of the shape")
        if skin is self.surface:
            return replace(self, surface=patched(*found))
        radius = min(end.radius for end in ends)
        return replace(self, surface=without_part(self.surface, Depths(*found), radius))

    def without_cavity(self, stack: LoopStack, part: Part, limits: Span) -> Self:
        from loopdraw.editing.removing import without_cavity

        return replace(self, surface=without_cavity(self.surface, stack, part, limits))

    def skin(self, stack: LoopStack, ends: list["End"]) -> Surface:
        from loopdraw.editing.roots import is_one_skin

        return (
            self.surface
            if is_one_skin(self.surface, ends)
            else self.surface.solidified(stack.heights)
        )


@dataclass(frozen=True)
class EditableStack(Editable):
    """A stack, which keeps its own planes and points."""

    stack: LoopStack

    @property
    def planes(self) -> LoopStack:
        return self.stack

    @cached_property
    def triangles(self) -> Solid:
        from loopdraw.geometry.meshing import mesh_triangles

        vertices, faces, _ = mesh_triangles(self.stack.replace(axis="z"), "loft")
        return keep_apart(vertices), faces

    def section(self, height: float) -> PlaneLoops:
        return self.stack.loops[plane_at(self.stack, height)]

    def sliced(self) -> LoopStack:
        return self.stack

    def parts(self, height: float) -> tuple[PartFinder, int]:
        return PartFinder(self.stack), plane_at(self.stack, height)

    def deformed(self, deformation: Deformation) -> Self:
        stack = self.stack
        if isinstance(deformation, Stretching):
            heights, extent = (
                deformation.heights(np.array(x)) for x in (stack.heights, stack.extent)
            )
            return replace(self, stack=stack.replace(heights=heights, extent=extent))
        points = np.array(deformation(stack.replace(axis="z").vertices)[:, :2], order="C")
        return replace(self, stack=stack.replace(loops=stack.packed._replace(points=points)))

    def joined(self, solid: Solid, subtract: bool = False) -> Self:
        stack = self.stack if subtract else _reaching(self.stack, solid[0][:, 2])
        # The sections on either side keep a thin, level part from slipping between planes.
        areas = area_vectors(*solid)
        diameter = (
            4 / 3 * ((solid[0] - solid[0][0])[solid[1][:, 0]] * areas).sum() / norms(areas).sum()
        )
        thin = not subtract and diameter < 1.2 * self.slab
        sides = np.array([0, -0.3, 0.3] if thin else [0]) * self.slab
        cuts = [slice_mesh(solid, "z", heights=stack.heights + side, points=None) for side in sides]
        planes = list(stack.loops)
        for k, own in enumerate(zip(*(cut.loops for cut in cuts))):
            if any(own):
                region = shapely.union_all([plane_region(loops) for loops in own])
                planes[k] = _combined(planes[k], region, subtract)
        return replace(self, stack=stack.replace(loops=planes))

    def without(self, stack: LoopStack, parts: list[Part], limits: Span) -> Self:
        from loopdraw.editing.patching import patched
        from loopdraw.editing.roots import part_ends, traced

        ends = [end for part in parts for end in part_ends(stack, part, BLUR * self.slab)]
        skin, gone = traced(self.skin(stack, ends), ends, limits)
        left, heights, planes = patched(skin, gone), self.stack.heights, list(self.stack.loops)
        levels = np.r_[skin.vertices[skin.faces[gone], 2].ravel(), [end.height for end in ends]]
        rows = np.flatnonzero((heights >= levels.min()) & (heights <= levels.max()))
        cuts = slice_mesh((left.vertices, left.faces), "z", heights=heights[rows], points=None)
        for k, loops in zip(rows, cuts.loops):
            simple = plane_region(loops).simplify(1e-3 * self.slab)
            planes[k] = _in_order(region_loops(simple), planes[k], 1e-3 * self.slab)
        return replace(self, stack=self.stack.replace(loops=planes))

    def without_cavity(self, stack: LoopStack, part: Part, limits: Span) -> Self:
        planes = list(self.stack.loops)
        for k, holes in part.loops.items():
            gone = {loop.tobytes() for loop in holes}
            planes[k] = tuple(loop for loop in planes[k] if loop.tobytes() not in gone)
        return replace(self, stack=self.stack.replace(loops=planes))

    def skin(self, stack: LoopStack, ends: list["End"]) -> Surface:
        return Surface.of_mesh(self.triangles, "z")

    def with_loops(self, plane: int, loops: PlaneLoops) -> Self:
        planes = [loops if k == plane else own for k, own in enumerate(self.stack.loops)]
        return replace(self, stack=self.stack.replace(loops=planes))


def _reaching(stack: LoopStack, heights: np.ndarray) -> LoopStack:
    """`stack` with empty planes added at its ends, as far as `heights` go."""
    (low, high), slab = stack.extent, np.ptp(stack.extent) / len(stack.heights)
    below, above = (
        max(round(gap / slab), 0) for gap in (low - heights.min(), heights.max() - high)
    )
    if below + above > MAX_PLANES:
        raise InputError(f"the part would take the stack past the limit of {MAX_PLANES:,} planes")
    before, after = low - slab * np.arange(below - 0.5, 0, -1), high + slab * np.arange(0.5, above)
    return stack.replace(
        heights=np.r_[before, stack.heights, after],
        loops=[*[()] * below, *stack.loops, *[()] * above],
        extent=(low - slab * below, high + slab * above),
    )


def _combined(
    loops: PlaneLoops, region: shapely.Geometry, subtract: bool
) -> tuple[np.ndarray, ...]:
    """A plane with a region added or cut away. Loops that it does not touch stay as they are."""
    solid = plane_region(loops)
    result = solid - region if subtract else solid | region
    if not subtract:  # a root across a crease in the wall would trap a sliver of air
        traps = polygons_of(footprint(region_loops(result)) - result - footprint(loops))
        small = [trap.buffer(1e-3 * trap.length) for trap in traps if trap.area < 0.1 * region.area]
        result = shapely.union_all([result, *small])
    return _in_order(region_loops(result), loops, 1e-9 * np.sqrt(solid.area))


def _in_order(new: list[np.ndarray], old: PlaneLoops, tolerance: float) -> tuple[np.ndarray, ...]:
    """`new` in the order of the `old` loops, and as those where they are within `tolerance`."""
    ordered = []
    for loop in old:
        shape = enclosed(loop)
        shared = np.array([(shape & enclosed(x)).area * (is_hole(x) == is_hole(loop)) for x in new])
        either = shape.area + shapely.area([enclosed(x) for x in new]) - shared
        if new and (likeness := shared / either).max() > 0.3:
            successor = new.pop(best := int(likeness.argmax()))
            same = either[best] - shared[best] <= tolerance * shape.length / 4
            ordered.append(loop if same else successor)
    return (*ordered, *new)
