"""A body as it would be without its handles and spouts, whose roots are bumps on its sections."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from loopdraw.editing.deformations import Deformation, Local, ease
from loopdraw.editing.outlines import PlaneLoops, body_of
from loopdraw.editing.parts import Part, PartFinder
from loopdraw.editing.shapes import Editable, Solid, Span
from loopdraw.editing.surface import Surface
from loopdraw.editing.warping import Warp
from loopdraw.errors import InputError
from loopdraw.geometry.polygons import is_hole
from loopdraw.geometry.spatial.distances import FaceSearch
from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.sampling import sample_surface
from loopdraw.geometry.surface.triangles import Triangles

if TYPE_CHECKING:
    from loopdraw.editing.roots import End

ROOT_LENGTH = 0.2  # of the shape's length: how far past its last free loop a root may run
WALL_POINTS = 2_000
WALL_HOLD = 0.04  # of the shape's size: how far from a wall a part still changes as that does
CHUNK = 1_024  # points weighed against the wall's at a time


def side_parts(parts: PartFinder, planes: Sequence[int]) -> list[Part]:
    """The parts that stand clear of the body on some `planes`."""
    traced: list[Part] = []
    found = []
    for k in planes:
        loops = parts.stack.loops[k]
        body = body_of(loops)
        outlines = [x for x in loops if not is_hole(x) and not any(x is loop for loop in body)]
        if not body and not any(parts.is_body(k, loop) for loop in outlines):
            continue
        for loop in outlines:
            if not any(loop is x for part in traced for x in part.loops.get(k, ())):
                traced.append(part := parts.through(k, loop))
                # A neck may be no thicker than its handles, so that neither is the main outline.
                if not part.is_body and (body or _is_appendage(parts, part)):
                    found.append(part)
    return found


def _is_appendage(parts: PartFinder, part: Part) -> bool:
    return part.is_rooted and parts.is_thin(part.loop)


def without_roots(shape: Editable, heights: Sequence[float], crossing: bool = True) -> Editable:
    """`shape` without the thin parts that may be rooted in its wall at some rising `heights`.

    Unless `crossing`, a part that stands free at any of them stays.
    """
    parts = shape.parts(heights[0])[0]
    levels, reach = parts.stack.heights, ROOT_LENGTH * shape.length
    near = np.flatnonzero((levels > heights[0] - reach) & (levels < heights[-1] + reach))
    met = set() if crossing else {int(np.abs(levels - height).argmin()) for height in heights}
    rooted = [
        part
        for part in side_parts(parts, near.tolist())
        if _is_appendage(parts, part) and not met & part.loops.keys()
    ]
    if rooted:
        with suppress(InputError):  # a part too thin to trace leaves no bump either
            return shape.without(parts.stack, rooted, (-np.inf, np.inf))
    return shape


@dataclass(frozen=True)
class Carrying(Local):
    """A deformation of a wall, which takes along what stands off it with no ripples.

    There it is the wall's moves weighted by the inverse fourth power of their distance
    (Shepard 1968), which smooths them over a width of about the distance to the wall.
    """

    of_wall: Local
    wall: FaceSearch
    samples: np.ndarray  # (n, 3) on the wall
    moves: np.ndarray  # (n, 2) theirs, at full weight
    fineness: ClassVar[float] = Warp.fineness

    @classmethod
    def along(cls, deformation: Local, wall: Solid) -> Self:
        """That which is `deformation` on the surface `wall`."""
        samples = sample_surface(Triangles(*wall, {}), WALL_POINTS)
        moves = deformation.displacements(samples, np.ones(WALL_POINTS))
        return cls(deformation.influence, deformation, FaceSearch(*wall), samples, moves)

    @property
    def key_heights(self) -> tuple[float, ...]:
        return self.of_wall.key_heights

    def displacements(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        from scipy.spatial.distance import cdist

        found = self.of_wall.displacements(points, weights)
        hold = WALL_HOLD * np.ptp(self.samples, axis=0).max()
        shares = ease(self.wall.nearest(points).distances / hold)
        off = np.flatnonzero(shares > 1e-9)
        for rows in np.split(off, range(CHUNK, len(off), CHUNK)):
            pulls = 1 / np.square(cdist(points[rows], self.samples, "sqeuclidean") + hold**2)
            carried = weights[rows, None] * (pulls @ self.moves) / pulls.sum(axis=1, keepdims=True)
            found[rows] += shares[rows, None] * (carried - found[rows])
        return found


@dataclass(frozen=True)
class BodyOf(Editable):
    """An edit sees the sections of a `bare` body, and changes the `whole` shape as it does that."""

    bare: Editable
    whole: Editable

    @property
    def planes(self) -> LoopStack:
        return self.whole.planes

    @property
    def triangles(self) -> Solid:
        return self.bare.triangles

    def section(self, height: float) -> PlaneLoops:
        low, high = self.bare.planes.extent
        return self.bare.section(height) if low < height < high else ()

    def sliced(self) -> LoopStack:
        return self.planes.replace(loops=[self.section(height) for height in self.planes.heights])

    def parts(self, height: float) -> tuple[PartFinder, int]:
        return self.bare.parts(height)

    def skin(self, stack: LoopStack, ends: list["End"]) -> Surface:
        return self.bare.skin(stack, ends)

    def deformed(self, deformation: Deformation) -> Self:
        bare = self.bare.deformed(deformation)
        if isinstance(deformation, Local):
            deformation = Carrying.along(deformation, self.bare.triangles)
        return replace(self, bare=bare, whole=self.whole.deformed(deformation))

    def joined(self, solid: Solid, subtract: bool = False) -> Self:
        return self._both("joined", solid, subtract)

    def without(self, stack: LoopStack, parts: list[Part], limits: Span) -> Self:
        return self._both("without", stack, parts, limits)

    def without_cavity(self, stack: LoopStack, part: Part, limits: Span) -> Self:
        return self._both("without_cavity", stack, part, limits)

    def _both(self, change: str, *arguments: object) -> Self:
        bare, whole = (getattr(shape, change)(*arguments) for shape in (self.bare, self.whole))
        return replace(self, bare=bare, whole=whole)
