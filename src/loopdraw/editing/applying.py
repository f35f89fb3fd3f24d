"""What edits do to their own plane. The paper's decoder draws the rest from that."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from loopdraw.editing.outlines import (
    PlaneLoops,
    joint_centroid,
    surrounds,
    turn_matrix,
    wound_among,
    wound_as_drawn,
)
from loopdraw.editing.places import check_plane, named_loop, plane_at
from loopdraw.editing.transplanting import fit_transplant
from loopdraw.editing.values import (
    Delete,
    Edit,
    Insert,
    PlaneEdit,
    Replace,
    Rotate,
    Scale,
    Shift,
    Stretch,
    Transplant,
    Tube,
    as_edits,
)
from loopdraw.errors import InputError
from loopdraw.geometry.stack import LoopStack


@dataclass
class EditedPlane:
    """A plane after its edits. The three lists run side by side."""

    loops: list[np.ndarray]
    sources: list[int | None]  # the loop that each was, point for point; None if it is drawn anew
    held: list[bool]  # whether an edit placed it


def edits_by_plane(edits: Iterable[Edit], stack: LoopStack) -> dict[int, list[PlaneEdit]]:
    """The edits of each plane of `stack`, in their order; the planes rise.

    Heights become planes, and transplants become the fitted loops that they insert or replace.
    """
    found = defaultdict(list)
    for given in as_edits(edits):
        if isinstance(given, Stretch | Tube):
            raise InputError(f'a {type(given).__name__} is of no one plane; use direction="both"')
        own = fit_transplant(given, stack).edits() if isinstance(given, Transplant) else [given]
        for edit in own:
            if edit.height is not None:
                edit = replace(edit, plane=plane_at(stack, edit.height), height=None)
            assert edit.plane is not None
            found[check_plane(stack, edit.plane)].append(edit)
    return dict(sorted(found.items()))


def apply_edits(loops: PlaneLoops, edits: Iterable[PlaneEdit]) -> list[np.ndarray]:
    """One plane's loops after its edits. A `Switch` changes nothing here."""
    return edit_plane(loops, edits).loops


def edit_plane(loops: PlaneLoops, edits: Iterable[PlaneEdit]) -> EditedPlane:
    """Like `apply_edits`, and tell where each loop came from.

    An edit's `loop` counts the loops as the edits before it have left them.
    """
    plane = EditedPlane(list(loops), list(range(len(loops))), [False] * len(loops))
    for edit in edits:
        if isinstance(edit, Scale | Shift | Rotate):
            _move(plane, edit)
        elif isinstance(edit, Delete):
            _delete(plane, edit)
        elif isinstance(edit, Insert):
            plane.loops.append(wound_among(edit.outline, plane.loops))
            plane.sources.append(None)
            plane.held.append(True)
        elif isinstance(edit, Replace):
            count = len(edit.loops)
            plane = EditedPlane(wound_as_drawn(edit.loops), [None] * count, [True] * count)
    return plane


def _choose(plane: EditedPlane, edit: Scale | Shift | Rotate | Delete) -> list[int]:
    """The loops that an edit acts on: all, or the named one followed by those inside it."""
    if (named := named_loop(plane.loops, edit)) is None:
        return list(range(len(plane.loops)))
    return [named, *(i for i, x in enumerate(plane.loops) if surrounds(plane.loops[named], x))]


def _move(plane: EditedPlane, edit: Scale | Shift | Rotate) -> None:
    chosen = _choose(plane, edit)
    centre = joint_centroid([plane.loops[i] for i in chosen])
    for i in chosen:
        loop = plane.loops[i]
        if isinstance(edit, Scale):
            change = (loop - centre) * (np.asarray(edit.factor) - 1)
        elif isinstance(edit, Rotate):
            change = (loop - centre) @ (turn_matrix(np.radians(edit.degrees)) - np.eye(2)).T
        else:
            change = np.asarray(edit.offset)
        plane.loops[i], plane.held[i] = loop + change, True


def _delete(plane: EditedPlane, edit: Delete) -> None:
    for i in sorted(_choose(plane, edit), reverse=True):
        del plane.loops[i], plane.sources[i], plane.held[i]
