"""The deformation of a `Scale`, a `Shift` or a `Rotate`."""

from dataclasses import replace

import numpy as np

from loopdraw.editing import influences
from loopdraw.editing.deformations import Amount, Falloff, Motion
from loopdraw.editing.family import FamilyMotion, Model, modes_for, response
from loopdraw.editing.outlines import PlaneLoops, enclosed, joint_centroid, surrounds
from loopdraw.editing.places import named_loop
from loopdraw.editing.shapes import Editable, Place
from loopdraw.editing.values import Move, Rotate, Shift
from loopdraw.errors import InputError
from loopdraw.geometry.polygons import centroid, is_hole

FAMILY_REACH = 0.2  # of the shape's length: where the edit itself hands over to the family


def needed(model: Model | None, purpose: str) -> Model:
    """`model`, or an error that says what it is needed for."""
    if model is None:
        raise InputError(f"{purpose} needs a model, such as load_model('vases')")
    return model


def motion_of(
    shape: Editable, edit: Move, model: Model | None, forward: bool
) -> Motion | FamilyMotion:
    """How `edit` moves the points of `shape`."""
    place = shape.place(edit, forward, exact=edit.loop is None)
    if not (loops := shape.section(place.height)):  # the very tip of a shape may have none
        place = shape.place(edit, forward)
        loops = shape.section(place.height)
    amount, index = Amount.of(edit), named_loop(loops, edit)
    chosen = loops if index is None else [loops[index]]
    centre, outlines = joint_centroid(chosen), [loop for loop in loops if not is_hole(loop)]
    loop: np.ndarray | None
    if index is not None and is_hole(loops[index]):
        loop = _hole_or_wall(loops[index], outlines, amount)
    else:
        loop = loops[index] if index is not None else outlines[0] if len(outlines) == 1 else None
    follow, reach = edit.follow, edit.reach
    if follow == "family":
        model = needed(model, 'follow="family"')
        if model.axis != shape.planes.axis:
            raise InputError(
                f"the model learned its shapes along {model.axis}: edit along that axis"
            )
        # The boxes that a model gives do not turn, and it is asked only about outlines.
        if isinstance(edit, Rotate) or is_hole(chosen[0]):
            follow = "part" if len(outlines) > 1 and loop is not None else "near"
        else:
            reach = reach or FAMILY_REACH * shape.length

    influence = influences.near(shape, place, centre, reach)
    alone = loop is None or (len(outlines) == 1 and not is_hole(loop))
    if follow == "near" and alone:
        return Motion(influence, amount)
    parts, plane = shape.parts(place.height)
    observed: dict[int, PlaneLoops] = {plane: chosen}
    if loop is not None:
        part = parts.through(plane, loop)
        whole = follow == "part" or (follow == "family" and not part.is_body)
        options = edit.reach if whole else reach, whole, isinstance(edit, Shift)
        influence = influences.of_part(shape, place, parts.stack, part, *options)
        if not part.is_body:
            observed = dict(part.loops)
        if loop is not chosen[0] and is_hole(chosen[0]):
            influence = replace(influence, spine=np.array([[*centre, place.height]]))
    elif follow == "part":
        spanned = [k for x in outlines for k in parts.through(plane, x).loops]
        low, high = parts.stack.heights[[min(spanned), max(spanned)]]
        influence = replace(influence, falloff=influences.over(shape, place, low, high, reach))
    if follow != "family":
        return Motion(influence, amount)
    assert model is not None
    answer = response(modes_for(model, shape.sliced()), parts.stack, observed, chosen)
    return FamilyMotion(influence, amount, answer, _between_pins(shape, place))


def _hole_or_wall(hole: np.ndarray, outlines: PlaneLoops, amount: Amount) -> np.ndarray:
    """A hole moves by itself, unless it would go more than half way through its wall."""
    moved = hole + amount.displacements(hole - centroid(hole), np.ones(len(hole)))
    for wall in outlines:
        if surrounds(wall, hole):
            before, after = (enclosed(wall).boundary.distance(enclosed(x)) for x in (hole, moved))
            if after < before / 2 or not surrounds(wall, moved):
                return wall
    return hole


def _between_pins(shape: Editable, place: Place) -> Falloff:
    (low, high), length = shape.planes.extent, shape.length
    everywhere = Falloff(low - 2 * length, low - length, high + length, high + 2 * length)
    return everywhere.stopped(place.height, place.pins)
