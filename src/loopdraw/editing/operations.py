"""`edit`: apply edits to a mesh or a stack, each to what the last one left."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, cast

import numpy as np

from loopdraw.editing.bodies import BodyOf, without_roots
from loopdraw.editing.deformations import Stretching
from loopdraw.editing.family import Model, handle_proportions
from loopdraw.editing.growing import grown
from loopdraw.editing.moving import motion_of, needed
from loopdraw.editing.outlines import main_outline, wound_among, wound_as_drawn
from loopdraw.editing.parts import Proportions
from loopdraw.editing.places import named_loop
from loopdraw.editing.replacing import budded, deleted, inserted, replaced, shape_with
from loopdraw.editing.shapes import Editable, EditableMesh, EditableStack, PinnedStack, Place
from loopdraw.editing.surface import Surface
from loopdraw.editing.sweeping import with_tube
from loopdraw.editing.transplanting import Sections, fit_transplant
from loopdraw.editing.values import (
    DIRECTIONS,
    Delete,
    Edit,
    Insert,
    Pin,
    Replace,
    Shift,
    Stretch,
    Switch,
    Transplant,
    Tube,
    as_edits,
)
from loopdraw.errors import InputError, check_choice, check_count
from loopdraw.geometry.frames import check_axis, to_planes
from loopdraw.geometry.resample import resample_stack
from loopdraw.geometry.slicing import slice_mesh
from loopdraw.geometry.stack import LoopStack
from loopdraw.limits import MAX_PLANES

PINS = "pins"  # the key in a mesh's metadata


def edit(
    shape: Any,
    edits: Iterable[Edit] | Edit = (),
    model: Model | None = None,
    axis: str | None = None,
    planes: int = 40,
    *,
    direction: str = "both",
) -> Any:
    """Edit a mesh or a stack. What the edits do not reach stays exactly as it is.

    Args:
        shape: A mesh, solid or soup, or a `LoopStack`. It is not changed.
        edits: In the shape's own position and units. Each acts on what the last one left, so a
            list gives the same as one call for each.
        model: Only `follow="family"` and `Switch` need one.
        axis: "x", "y" or "z". By default a stack's own, or else the model's, or else "y".
        planes: How many planes, evenly spread over a mesh as it is, an edit's `plane` counts.
        direction: "both", or "forward" to leave the planes before each edit as they are.

    Returns:
        For a stack, a stack. For a mesh, a `trimesh.Trimesh` with its colours and textures; a
        deformation keeps its vertices in order, and appends any that it needs.
    """
    forward = check_choice("direction", direction, DIRECTIONS) == "forward"
    axis = axis_for(shape, model, axis)
    if isinstance(shape, LoopStack) and axis != shape.axis:
        mesh = edit(shape.to_mesh(), edits, model, axis, planes, direction=direction)
        return loops_of(mesh, shape.axis, len(shape.heights), None)
    if not (edits := as_edits(edits)):
        return as_given(as_editable(shape, axis, planes), shape, axis)
    # Going through the user's own type at every step is what makes the two ways the same.
    for each in edits:
        shape = as_given(
            _applied(as_editable(shape, axis, planes), each, model, forward), shape, axis
        )
    return shape


def loops_of(shape: Any, axis: str, planes: int | None, points: int | None) -> LoopStack:
    """A shape as a stack with its pins. A stack keeps its own `planes` or `points` for None."""
    stack, pins = shape, _pins_of(shape)
    if not isinstance(shape, LoopStack):
        stack = slice_mesh(shape, axis, 40 if planes is None else planes, points)
    elif (count := len(shape.heights) if planes is None else planes) != len(
        shape.heights
    ) or axis != shape.axis:
        stack = slice_mesh(shape.to_mesh(), axis, count, points)
    elif points is not None and (np.diff(shape.packed.loop_starts) != points).any():
        stack = resample_stack(shape, points)
    return PinnedStack.of(stack, pins) if pins else stack


def axis_for(shape: Any, model: Model | None, axis: str | None) -> str:
    """The axis along which `edit` works."""
    if axis is not None:
        return check_axis(axis)
    return shape.axis if isinstance(shape, LoopStack) else getattr(model, "axis", "y")


def _pins_of(shape: Any) -> dict[str, list[float]]:
    if isinstance(shape, LoopStack):
        return getattr(shape, "pins", {})
    return getattr(shape, "metadata", {}).get(PINS, {})


def as_editable(shape: Any, axis: str, planes: int) -> Editable:
    """A user's mesh or stack, ready to be edited along `axis`."""
    editable: Editable
    if isinstance(shape, LoopStack):
        editable = EditableStack((), shape)
    else:
        count = check_count("planes", planes, 1, MAX_PLANES)
        editable = EditableMesh((), Surface.of_mesh(shape, axis), count, axis)
    if not (shares := _pins_of(shape).get(axis)):
        return editable
    low = editable.planes.extent[0]
    return replace(editable, pins=tuple(low + share * editable.length for share in shares))


def as_given(editable: Editable, original: Any, axis: str) -> Any:
    """The inverse of `as_editable`, which was given `original`."""
    pins = {**_pins_of(original), **({axis: editable.pin_shares} if editable.pins else {})}
    if isinstance(editable, EditableStack):
        return PinnedStack.of(editable.stack, pins) if pins else editable.stack
    assert isinstance(editable, EditableMesh)
    mesh = editable.surface.to_mesh(original, axis)
    if pins:
        mesh.metadata[PINS] = pins
    return mesh


def _applied(shape: Editable, edit: Edit, model: Model | None, forward: bool) -> Editable:
    if isinstance(edit, Pin):
        return replace(shape, pins=(*shape.pins, *shape.heights_of(edit)))
    if isinstance(edit, Stretch):
        return _stretched(shape, edit)
    if isinstance(edit, Tube):
        return with_tube(shape, edit, to_planes(edit.path, shape.planes.axis))
    if isinstance(edit, Transplant):
        return _transplanted(shape, edit, forward)
    place = shape.place(edit, forward)
    if isinstance(edit, Switch):
        from loopdraw.editing.switching import switched

        return switched(shape, place, needed(model, "a Switch").decode(edit.latent))
    if isinstance(edit, Insert):
        like_family = edit.follow == "family"
        style = (
            handle_proportions(needed(model, 'follow="family"')) if like_family else Proportions()
        )
        return inserted(shape, place, edit.outline, style)
    if isinstance(edit, Replace):
        return replaced(shape, {place: wound_as_drawn(edit.loops)}, edit.reach)
    if isinstance(edit, Delete):
        index = named_loop(loops := shape.section(place.height), edit)
        doomed = loops if index is None else [loops[index]]
        return deleted(shape, place._replace(barriers=place.pins), doomed, edit.at)
    named, plain = (edit.loop, edit.at) != (None, None), (edit.follow, edit.reach) == ("near", None)
    if isinstance(edit, Shift) and named and plain:
        loops = shape.section(place.height)
        index = named_loop(loops, edit) if loops else None
        if index is not None and index == main_outline(loops):
            loop = loops[index]
            if (with_handle := budded(shape, place, loop, loop + edit.offset)) is not None:
                return with_handle
    return shape.deformed(motion_of(shape, edit, model, forward))


def _stretched(shape: Editable, edit: Stretch) -> Editable:
    (low, high), (start, end) = edit.height, shape.planes.extent
    if high <= start or low >= end:
        raise InputError(
            f"heights {low:g} to {high:g} are outside the shape, which runs from {start:g} to "
            f"{end:g} along {shape.planes.axis}"
        )
    stretching = Stretching(edit.height, edit.factor)
    pins = tuple(stretching.heights(np.array(shape.pins)).tolist())
    return replace(shape.deformed(stretching), pins=pins)


def _transplanted(shape: Editable, edit: Transplant, forward: bool) -> Editable:
    stack = shape.sliced()
    fitted, heights = fit_transplant(edit, stack), stack.heights.tolist()
    planes = sorted({*fitted.sections, *(k for rings, _ in fitted.parts for k in rings)})
    first = shape.place(Replace(planes[0], [], keep=edit.keep), forward)
    places = {
        k: shape.place(Pin(k), False)._replace(pins=first.pins, barriers=first.barriers)
        for k in planes
    }
    if fitted.sections:
        shape = _with_sections(shape, edit, fitted.sections, places)
    for rings, proportions in (part for part in fitted.parts if part[0]):
        before = {k: shape.section(heights[k]) for k in rings}
        middle = places[sorted(rings)[len(rings) // 2]]
        shape = grown(shape, middle, {heights[k]: ring for k, ring in rings.items()}, proportions)
        for k, ring in rings.items():
            shape = shape_with(shape, places[k], [*before[k], wound_among(ring, before[k])])
    return shape


def _with_sections(
    shape: Editable, edit: Transplant, sections: Sections, places: dict[int, Place]
) -> Editable:
    """With a transplant's new `sections`. A handle that stays goes along with its wall."""

    def by_place(found: Sections) -> dict[Place, list[np.ndarray]]:
        return {places[k]: wound_as_drawn(found[k]) for k in sorted(found.keys() & places.keys())}

    heights = [places[k].height for k in sorted(sections)]
    if (bare := without_roots(shape, heights, crossing=edit.loop is not None)) is shape:
        return replaced(shape, by_place(sections))
    body = BodyOf(shape.pins, bare, shape)
    sections = fit_transplant(edit, body.sliced()).sections
    return cast(BodyOf, replaced(body, by_place(sections))).whole
