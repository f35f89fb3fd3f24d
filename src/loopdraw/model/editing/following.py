"""Apply edits to a stack, and have the planes around them follow."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from loopdraw.editing import (
    DIRECTIONS,
    Edit,
    Replace,
    Switch,
    as_edits,
    edit_plane,
    edits_by_plane,
)
from loopdraw.editing.parts import find_part
from loopdraw.editing.places import loops_alongside
from loopdraw.errors import InputError, check_choice
from loopdraw.geometry.frames import Frame
from loopdraw.geometry.polygons import is_hole
from loopdraw.geometry.stack import LoopStack
from loopdraw.model.editing.network import Follower
from loopdraw.model.editing.pins import Pin, read_pin
from loopdraw.model.editing.scenery import Scenery, unit_of
from loopdraw.model.editing.strands import grow
from loopdraw.model.editing.swellings import swell

if TYPE_CHECKING:
    from loopdraw.model.base import LoopModel


def follow(
    follower: Follower,
    stack: LoopStack,
    edits: Iterable[Edit],
    direction: str = "both",
    model: "LoopModel | None" = None,
) -> LoopStack:
    """`stack` with `edits` held exactly. Planes that the follower does not reach stay as they are.

    `model` is only needed to decode the latent of a `Switch`.
    """
    ways = (1, -1) if check_choice("direction", direction, DIRECTIONS) == "both" else (1,)
    edits = as_edits(edits)
    switches = edits_by_plane([edit for edit in edits if isinstance(edit, Switch)], stack)
    base = stack
    for k, (*_, last) in switches.items():
        assert isinstance(last, Switch)
        base = _switched(
            follower, base, k, _decoded(model, last).from_unit(Frame.around(stack.bounds))
        )
    found = edits_by_plane([edit for edit in edits if not isinstance(edit, Switch)], base)
    pins = [read_pin(k, ways, base.loops[k], edit_plane(base.loops[k], found[k])) for k in found]
    return _settled(follower, base, pins) if pins else base


def _decoded(model: "LoopModel | None", edit: Switch) -> LoopStack:
    if model is None:
        raise InputError("a Switch needs a model to decode its latent")
    return model.decode(edit.latent)


def _switched(follower: Follower, stack: LoopStack, plane: int, other: LoopStack) -> LoopStack:
    """`other` from `plane` on, following the last plane before it as it would an edit."""
    theirs = loops_alongside(stack, other)
    spliced = stack.replace(loops=[*stack.loops[:plane], *theirs[plane:]])
    if plane == 0:
        return spliced
    seam = plane - 1
    pin = read_pin(
        seam, (1,), theirs[seam], edit_plane(theirs[seam], [Replace(seam, stack.loops[seam])])
    )
    pin.gone = [i for i in pin.gone if not is_hole(pin.old[i])]  # its cavity just gets a floor
    return _settled(follower, spliced, [pin])


def _settled(follower: Follower, stack: LoopStack, pins: list[Pin]) -> LoopStack:
    """Drop the parts whose loops are gone, move what is left, and grow the new parts on it."""
    unit, pinned = unit_of(stack), {pin.plane for pin in pins}
    planes = [list(plane) for plane in stack.loops]
    for pin in pins:
        for i in pin.gone:
            part = find_part(planes, pin.plane, pin.old, i, pin.ways, pinned)
            for k, rest in part.rest.items():
                planes[k] = rest
    for pin in pins:
        planes[pin.plane] = pin.loops
    if any(pin.motions for pin in pins):
        planes = swell(follower, Scenery(stack, stack.loops, unit), planes, pins)
    if any(pin.born for pin in pins):
        bodies = {pin.plane: pin.body for pin in pins}
        bare = [bodies.get(k, plane) for k, plane in enumerate(planes)]
        planes = grow(follower, Scenery(stack, bare, unit), planes, pins)
    return stack.replace(loops=planes)
