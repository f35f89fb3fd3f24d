"""Edits as data, and what each does to its own plane. How the rest follows is a model's job."""

from loopdraw.editing.applying import EditedPlane, apply_edits, edit_plane, edits_by_plane
from loopdraw.editing.documents import edits_from_document, edits_to_document
from loopdraw.editing.values import (
    DIRECTIONS,
    Delete,
    Edit,
    Insert,
    PlaneEdit,
    Replace,
    Rotate,
    Scale,
    Shift,
    Switch,
    Transplant,
    as_edits,
)

__all__ = [
    "DIRECTIONS",
    "Delete",
    "Edit",
    "EditedPlane",
    "Insert",
    "PlaneEdit",
    "Replace",
    "Rotate",
    "Scale",
    "Shift",
    "Switch",
    "Transplant",
    "apply_edits",
    "as_edits",
    "edit_plane",
    "edits_by_plane",
    "edits_from_document",
    "edits_to_document",
]
