"""Edits as values, and what they do to a mesh or a stack; `operations.edit` is the way in."""

from loopdraw.editing.applying import EditedPlane, apply_edits, edit_plane, edits_by_plane
from loopdraw.editing.documents import edits_from_document, edits_to_document
from loopdraw.editing.values import (
    DIRECTIONS,
    Delete,
    Edit,
    Insert,
    Pin,
    PlaneEdit,
    Replace,
    Rotate,
    Scale,
    Shift,
    Stretch,
    Switch,
    Transplant,
    Tube,
    as_edits,
)

__all__ = [
    "DIRECTIONS",
    "Delete",
    "Edit",
    "EditedPlane",
    "Insert",
    "Pin",
    "PlaneEdit",
    "Replace",
    "Rotate",
    "Scale",
    "Shift",
    "Stretch",
    "Switch",
    "Transplant",
    "Tube",
    "apply_edits",
    "as_edits",
    "edit_plane",
    "edits_by_plane",
    "edits_from_document",
    "edits_to_document",
]
