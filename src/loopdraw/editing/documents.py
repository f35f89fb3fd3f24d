"""Edit lists as JSON values, in the form they are saved in and the forms people type."""

import re
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, Protocol, get_args

import numpy as np

from loopdraw.editing.outlines import placed
from loopdraw.editing.values import Edit, Insert, Pin, Replace, Stretch, Switch, Transplant, Tube
from loopdraw.errors import InputError, about, check_choice
from loopdraw.files import check_format
from loopdraw.geometry.polygons import circle, signed_area
from loopdraw.geometry.stack import LoopStack, as_numbers

FORMAT, VERSION = "loopdraw-edits", 2
KINDS = {kind.__name__.lower(): kind for kind in get_args(Edit)}


class Files(Protocol):
    """Opens the files that a document names."""

    def outlines(self, name: str) -> list[np.ndarray]: ...

    def donor(self, name: str) -> LoopStack: ...


def edits_to_document(edits: Iterable[Edit]) -> dict[str, Any]:
    """`edits` as the JSON values of an edit list."""
    return {"format": FORMAT, "version": VERSION, "edits": [edit.to_document() for edit in edits]}


def edits_from_document(document: Any, files: Files | None = None) -> list[Edit]:
    """The edits of a saved document, a bare list of edits, or one edit.

    Without `files`, a document that names a file is refused.
    """
    version = VERSION
    if isinstance(document, Mapping) and document.keys() & {"format", "version"}:
        version = check_format(document, FORMAT, VERSION)["version"]
    if isinstance(document, Mapping) and document.keys() & {"format", "edits"}:
        _check_fields(document, {"format", "version", "edits"}, "an edit list")
        document = document.get("edits")
    entries = [document] if isinstance(document, Mapping) else document
    if not isinstance(entries, list):
        raise InputError('must hold a list of edits, such as [{"edit": "scale", "plane": 20, ...}]')
    edits = []
    for number, entry in enumerate(entries, 1):
        with about(f"edit {number} of {len(entries)}"):
            edits += _read_entry(entry, files)
    if version == 1:  # it applied its switches first
        return from_version_1(sorted(edits, key=lambda edit: not isinstance(edit, Switch)))
    return edits


def from_version_1(edits: Sequence[Edit]) -> list[Edit]:
    """Edits that froze their planes, as edits that each `keep` the planes of all the others."""
    changes = [edit for edit in edits if not isinstance(edit, Switch | Stretch | Tube)]
    edited = dict.fromkeys(pin for edit in changes for pin in _places(edit))
    migrated = list(edits)
    for i, edit in enumerate(edits):
        if not isinstance(edit, Switch | Stretch | Tube | Pin):
            own = set(_places(edit))
            migrated[i] = replace(edit, keep=tuple(pin for pin in edited if pin not in own))
    return migrated


def _places(edit: Any) -> list[Pin]:
    if edit.height is not None:
        return [Pin(height=height) for height in np.atleast_1d(edit.height)]
    return [Pin(plane) for plane in (edit.planes if isinstance(edit, Transplant) else [edit.plane])]


def _check_fields(entry: Mapping[str, Any], known: set[str], owner: str) -> None:
    if unknown := entry.keys() - known:
        choices = ", ".join(sorted(known))
        raise InputError(f"{owner} has no field {min(unknown)!r}; it takes {choices}")


def _read_entry(entry: Any, files: Files | None) -> list[Edit]:
    if not isinstance(entry, Mapping):
        raise InputError(f"must be an object in braces, not {reprlib.repr(entry)}")
    given = dict(entry)
    name = given.pop("edit" if "edit" in given else "type", None)
    name = check_choice('"edit"', name.lower() if isinstance(name, str) else name, KINDS)
    kind = KINDS[name]
    _check_fields(given, {f.name for f in fields(kind)}, name)
    if isinstance(given.get("keep"), list):
        given["keep"] = [pin for item in given["keep"] for pin in _read_entry(item, None)]
    if kind is Transplant:
        given["donor"] = _read_donor(given.get("donor"), files)
        given |= {key: _read_span(given[key]) for key in given.keys() & {"planes", "donor_planes"}}
    elif kind is Replace and isinstance(loops := given.get("loops"), list | str | Mapping):
        drawings = loops if isinstance(loops, list) else [loops]
        given["loops"] = [loop for drawing in drawings for loop in _read_drawing(drawing, files)]
    elif kind is Insert:
        drawn = _read_drawing(given.pop("outline", None), files)
        return [Insert(**given, outline=loop) for loop in drawn]
    return [kind(**given)]


def _read_span(value: Any) -> Any:
    """Planes as a list, or as "14-17" with both ends included."""
    if isinstance(value, str) and (span := re.fullmatch(r"\s*(\d{1,9})\s*-\s*(\d{1,9})\s*", value)):
        return range(int(span[1]), int(span[2]) + 1)
    return value


def _opener(files: Files | None, name: str) -> Files:
    if files is None:
        raise InputError(f"names the file {name!r}, but only points and stacks can be used here")
    return files


def _read_donor(value: Any, files: Files | None) -> LoopStack:
    if isinstance(value, str):
        return _opener(files, value).donor(value)
    if not isinstance(value, Mapping):
        raise InputError("donor must be a stack, or the name of a mesh or stack file")
    with about("its donor"):
        return LoopStack.from_document(value)


def _read_drawing(value: Any, files: Files | None) -> list[Any]:
    """The loops of a list of points, a circle, or an SVG file that may be placed and sized."""
    if isinstance(value, str):
        value = {"svg": value}
    if not isinstance(value, Mapping):
        return [value]
    given = {"centre" if key == "center" else key: item for key, item in value.items()}
    if "svg" not in given:
        _check_fields(given, {"centre", "radius"}, "a circle")
        return [circle(_centre(given.get("centre")), _length("radius", given.get("radius")))]
    _check_fields(given, {"svg", "centre", "width"}, "a drawing")
    name = str(given["svg"])
    loops = sorted(_opener(files, name).outlines(name), key=lambda loop: -abs(signed_area(loop)))
    centre = _centre(given["centre"]) if "centre" in given else None
    return placed(loops, centre, _length("width", given["width"]) if "width" in given else None)


def _centre(value: Any) -> np.ndarray:
    if value is None or (centre := as_numbers(value, "centre")).shape != (2,):
        raise InputError(f"centre must be two numbers, not {reprlib.repr(value)}")
    return centre


def _length(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < 1e100:
        raise InputError(f"{name} must be a positive number, not {reprlib.repr(value)}")
    return value
