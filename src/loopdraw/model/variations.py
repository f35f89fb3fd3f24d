"""Completions and variations: shapes from the prior that agree with what the user gave."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from loopdraw.errors import InputError, check_count, check_seed
from loopdraw.geometry.meshing import mesh_triangles
from loopdraw.geometry.slicing import slice_mesh
from loopdraw.geometry.stack import LoopStack, check_stack
from loopdraw.limits import MAX_SHAPES_PER_CALL
from loopdraw.model.distance import LoopPoints
from loopdraw.model.inputs import Shape, as_stack, frame_of, only_planes, snapped_to_slabs
from loopdraw.model.loose_parts import is_closed, join_loose_parts
from loopdraw.model.pinning import pin_planes
from loopdraw.model.registration import ProfileWarp

if TYPE_CHECKING:
    import trimesh

    from loopdraw.model.base import LoopModel

# A draw's own loops are used only if a deformation would miss this share of the change and more
# than this length in the unit frame, and if the model can redraw the shape to within that length.
UNEXPLAINED, NOTICED = 0.7, 0.025
# In the unit frame, between the known loops and the model's. A loft suits a vessel, but leaves
# furniture in pieces, so for that it is a last resort.
MAX_VESSEL_MISFIT, MAX_MISFIT = 0.045, 0.15
RIB = 0.012  # a draw that misses a vessel's kept planes by more gets a visible rib at each


def complete(model: "LoopModel", stack: LoopStack, known: Sequence[int] | None) -> LoopStack:
    """Decode the latent that best fits the `known` planes. See `LoopModel.complete`."""
    check_stack(stack)
    if known is None:
        known = [k for k, plane in enumerate(stack.loops) if plane]
    partial = only_planes(stack, known)
    frame = frame_of(partial)
    seen = snapped_to_slabs(partial.to_unit(frame), model.axis, model.planes, model.points)
    made = model.decode(model.encode_stack(seen, None, partial=True))
    if _misfit(made, seen) < (MAX_VESSEL_MISFIT if model.config.closed_parts else MAX_MISFIT):
        made = made.from_unit(frame)
    else:  # the planes are like none that the model knows, and geometry does better
        made = _lofted(partial)
    whole, _ = pin_planes(made, partial, known)
    if not model.config.one_piece:
        return whole
    return join_loose_parts(whole, known, model.config.closed_parts)


def _misfit(made: LoopStack, seen: LoopStack) -> float:
    """How far a decoded stack is from `seen` on the planes that `seen` fills."""
    filled = [k for k, plane in enumerate(seen.loops) if plane]
    redrawn = only_planes(made, filled).replace(heights=seen.heights)
    return LoopPoints.of(redrawn).distance(LoopPoints.of(seen))


def _lofted(partial: LoopStack) -> LoopStack:
    """`partial` with its empty planes cut from a loft of the filled ones."""
    filled = [k for k, plane in enumerate(partial.loops) if plane]
    loops = [partial.loops[k] for k in filled]
    sparse = partial.replace(heights=partial.heights[filled], loops=loops, extent=partial.extent)
    cut = slice_mesh(mesh_triangles(sparse), partial.axis, heights=partial.heights, points=None)
    return partial.replace(loops=cut.packed)


class _Variations:
    """Draws near a shape's latent, as SDEdit does (Meng et al. 2022): add noise, then flow on."""

    def __init__(
        self,
        model: "LoopModel",
        shape: Shape,
        keep: Sequence[int],
        count: int,
        seed: int,
        strength: float,
    ) -> None:
        if not 0 <= strength <= 1:
            raise InputError(f"strength must be from 0 to 1, not {strength}")
        check_count("count", count, 1, MAX_SHAPES_PER_CALL)
        self.frame = frame_of(shape)
        if isinstance(shape, LoopStack) and shape.axis == model.axis:
            self.stack = shape
        elif isinstance(shape, LoopStack) and len(keep):
            raise InputError(f"the stack runs along {shape.axis}, but the model along {model.axis}")
        else:
            self.stack = as_stack(shape, model.axis, model.planes, None)
        self.unit, kept = self.stack.to_unit(self.frame), only_planes(self.stack, keep)
        self.keep = sorted(set(map(int, keep)))
        latent = model.encode(shape, refine=0)
        noise = np.random.default_rng(check_seed(seed)).standard_normal((count, model.latent))
        time = 1 - strength
        latents = model.prior.from_noise(model.prior.noised(latent, time, noise), time)
        self.seen = None
        if strength and len(kept.packed.points):
            self.seen = snapped_to_slabs(
                kept.to_unit(self.frame), model.axis, model.planes, model.points
            )
            latents = model.fit_to_planes(latents, self.seen)
        self.stiff = not model.config.closed_parts
        self.redrawn, *self.made = model.decode(np.vstack([latent, latents]))

    def points(self, made: LoopStack) -> LoopPoints:
        """The points of a decoded stack, stretched along the axis to the shape's own length."""
        found = LoopPoints.of(made)
        found.points[:, 2] = np.interp(found.points[:, 2], made.extent, self.unit.extent)
        return found

    @cached_property
    def source(self) -> LoopPoints:
        return self.points(self.redrawn)

    @cached_property
    def is_foreign(self) -> bool:
        """Whether the model cannot redraw the shape."""
        return self.source.distance(LoopPoints.of(self.unit)) > NOTICED

    def warp_to(self, made: LoopStack) -> ProfileWarp:
        """The warp from the model's drawing of the shape towards a draw."""
        fixed = self.unit.heights[self.keep]
        return ProfileWarp.fit(self.source, self.points(made), self.unit.extent, fixed, self.stiff)

    def suffices(self, warp: ProfileWarp, made: LoopStack) -> bool:
        """Whether `warp` comes near to the draw `made`, or that draw would be the worse shape."""
        if self.is_foreign:
            return True
        if self.seen is not None and not self.stiff and _misfit(made, self.seen) > RIB:
            return True
        source, target = self.source, self.points(made)
        missed = source._replace(points=warp(source.points)).distance(target)
        return missed < max(NOTICED, UNEXPLAINED * source.distance(target))


def vary(
    model: "LoopModel",
    shape: Shape,
    keep: Sequence[int],
    count: int,
    seed: int,
    strength: float,
    deform: bool | None,
) -> list[LoopStack]:
    """The shape deformed towards each draw, or else the draw itself. See `LoopModel.vary`."""
    drawn = _Variations(model, shape, keep, count, seed, strength)
    stack, frame, close = drawn.stack, drawn.frame, is_closed(shape, model.axis)
    results = []
    for made in drawn.made:
        warp = None if deform is False else drawn.warp_to(made)
        if warp is None or (deform is None and not drawn.suffices(warp, made)):
            pinned, unmatched = pin_planes(made.from_unit(frame), stack, drawn.keep)
            if warp is None or not unmatched:
                if model.config.one_piece:
                    pinned = join_loose_parts(pinned, drawn.keep, close)
                results.append(pinned)
                continue
        warped = warp.of_stack(drawn.unit).from_unit(frame)
        heights, loops = warped.heights.copy(), list(warped.loops)
        for k in drawn.keep:  # the warp leaves them still, but for rounding
            heights[k], loops[k] = stack.heights[k], stack.loops[k]
        warped = stack.replace(
            heights=heights.clip(*stack.extent), loops=loops, extent=stack.extent
        )
        # The planes may have missed a thin, level piece of one of the mesh's handles.
        cut = close and stack is not shape and model.config.one_piece
        results.append(join_loose_parts(warped, drawn.keep, drop=False) if cut else warped)
    return results


def vary_mesh(
    model: "LoopModel",
    mesh: "trimesh.Trimesh",
    keep: Sequence[int],
    count: int,
    seed: int,
    strength: float,
) -> "list[trimesh.Trimesh]":
    """Copies of `mesh`, each deformed towards a draw. See `LoopModel.vary_mesh`."""
    if isinstance(mesh, LoopStack):
        raise InputError("a mesh is needed, not a stack; vary takes a stack")
    drawn, results = _Variations(model, mesh, keep, count, seed, strength), []
    for warp in map(drawn.warp_to, drawn.made):
        varied = mesh.copy()
        moved = warp.of_vertices(drawn.frame.to_unit(np.asarray(mesh.vertices)), model.axis)
        varied.vertices = drawn.frame.from_unit(moved)
        results.append(varied)
    return results
