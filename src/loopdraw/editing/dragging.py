"""An edit that is prepared once and then tried at many amounts, as when a loop is dragged."""

from dataclasses import replace
from typing import Any

import numpy as np

from loopdraw.editing.deformations import Amount
from loopdraw.editing.family import FamilyMotion, Model
from loopdraw.editing.moving import motion_of
from loopdraw.editing.operations import as_editable, as_given, axis_for
from loopdraw.editing.shapes import EditableMesh
from loopdraw.editing.values import Move, Rotate, Shift
from loopdraw.errors import InputError
from loopdraw.geometry.frames import AXIS_COLUMNS, to_planes


class Drag:
    """A `Scale`, `Shift` or `Rotate` of a shape, whose amount is still open.

    Within its plane, vertex p moves to

        c + turn(w degrees) (factor^w (p - c)) + w offset + basis @ coefficients(edit)

    for its weight w and centre c, so a viewer can also show the steps by itself.

    Args:
        shape, model, axis, planes: As for `edit`.
        edit: Says where, and how the shape follows. Triangles are split to suit its amount, so
            give a typical one, such as a factor of 1.3.

    Attributes:
        shape: The unmoved mesh or stack, with those triangles split.
        weights: (n,) for each of its vertices, from 0 to 1.
        centres: (n, 2) as (u, v).
        basis: (n, 2, 4) for `follow="family"`, and otherwise None.
    """

    def __init__(
        self,
        shape: Any,
        edit: Move,
        model: Model | None = None,
        axis: str | None = None,
        planes: int = 40,
    ) -> None:
        if not isinstance(edit, Move):
            raise InputError("only a Scale, a Shift or a Rotate can be dragged")
        axis = axis_for(shape, model, axis)
        if axis != getattr(shape, "axis", axis):
            raise InputError(f"a stack is dragged along its own axis, {shape.axis}")
        editable = as_editable(shape, axis, planes)
        self._motion = motion = motion_of(editable, edit, model, forward=False)
        if isinstance(editable, EditableMesh):
            editable = editable.refined(motion)
        self.shape = as_given(editable, shape, axis)
        self._vertices, self._columns = np.array(self.shape.vertices), AXIS_COLUMNS[axis][:2]
        points = np.ascontiguousarray(to_planes(self._vertices, axis))
        self.weights = motion.influence.weights(points)
        self.centres = motion.influence.centres(points)
        self.basis = (
            motion.basis(points, self.weights) if isinstance(motion, FamilyMotion) else None
        )
        self._reached = np.flatnonzero(self.weights)
        self._arms = (points[:, :2] - self.centres)[self._reached]

    def coefficients(self, edit: Move) -> np.ndarray:
        """(4,) what `basis` is multiplied by for the amount of `edit`."""
        if isinstance(self._motion, FamilyMotion):
            return self._motion.response.coefficients(Amount.of(edit))
        return np.zeros(4)

    def vertices(self, edit: Move) -> np.ndarray:
        """(n, 3) the vertices of `shape` after `edit`, of which only the amount is read."""
        vertices = self._vertices.copy()
        moves = Amount.of(edit).displacements(self._arms, self.weights[self._reached])
        for i, column in enumerate(self._columns):
            vertices[self._reached, column] += moves[:, i]
        if self.basis is not None:
            moves = (self.basis.reshape(-1, 4) @ self.coefficients(edit)).reshape(-1, 2)
            for i, column in enumerate(self._columns):
                vertices[:, column] += moves[:, i]
        return vertices


def mirrored(edit: Any, normal: str, middle: float, axis: str = "y") -> Any:
    """The mirror image of an edit, which makes it symmetric when it follows that edit.

    Args:
        edit: One that names its loop by `at`, or an `Insert` or a `Tube`.
        normal: "x", "y" or "z": the mirror is where this coordinate is `middle`.
        axis: The axis of editing, which lies in the mirror.
    """
    column = "xyz".index(normal)
    if column not in AXIS_COLUMNS[axis][:2] or getattr(edit, "loop", None) is not None:
        raise InputError("a mirror must contain the axis, and needs loops that are named by at")
    signs = np.where(np.arange(3) == column, -1.0, 1.0)
    flat = to_planes(signs, axis)[:2]
    changes = {
        name: np.asarray(value) * own + (1 - own) * middle
        for name, own in (("at", flat), ("outline", flat), ("path", signs))
        if (value := getattr(edit, name, None)) is not None
    }
    if not changes:
        raise InputError(f"this {type(edit).__name__} is on no one side, so it has no mirror image")
    if isinstance(edit, Shift):
        changes["offset"] = flat * edit.offset
    elif isinstance(edit, Rotate):
        changes["degrees"] = -edit.degrees
    return replace(edit, **changes)
