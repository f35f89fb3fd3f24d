"""The studio's file: a base, the steps that edit it, and the pinned heights.

Pins are heights on the base, so no edit has to renumber them.
"""

import math
from collections.abc import Mapping
from typing import Any

from loopdraw import InputError, LoopStack
from loopdraw.editing import Edit, edits_by_plane, edits_from_document
from loopdraw.editing.documents import from_version_1
from loopdraw.errors import about, check_count
from loopdraw.files import check_format
from loopdraw.limits import MAX_PLANES

FORMAT, VERSION = "loopdraw-studio", 2


def work_to_document(work: Any) -> dict[str, Any]:
    """`work`, checked, as the JSON of a file."""
    return {"format": FORMAT, "version": VERSION, **_checked(work)}


def work_from_document(document: Any) -> dict[str, Any]:
    """The work in a file's JSON, checked but for its base."""
    work = _checked(check_format(document, FORMAT, VERSION))
    if document["version"] == 1:
        with about("its base"):
            base = LoopStack.from_document(work["base"])
        planes = check_planes(work["pins"], len(base.heights))
        work["pins"] = base.heights[planes].tolist()
        migrated = iter(from_version_1(all_edits(work)))
        for step in work["steps"]:
            edits = [next(migrated) for _ in step["edits"]]
            step["planes"] = step["planes"] or list(edits_by_plane(edits, base))
            step["edits"] = [edit.to_document() for edit in edits]
    return work


def new_work(model: str, title: str, base: Any) -> dict[str, Any]:
    """Work with no steps, to be edited by the model with the name `model`."""
    return {"model": model, "title": title, "base": base, "steps": [], "pins": []}


def all_edits(work: Mapping[str, Any]) -> list[Edit]:
    """The edits of every step, in order."""
    steps = field_of(work, "steps", list)
    return edits_from_document([edit for step in steps for edit in field_of(step, "edits", list)])


def check_planes(planes: Any, count: int = MAX_PLANES) -> list[int]:
    """`planes`, if it is a list of indices below `count`."""
    if not isinstance(planes, list):
        raise InputError("planes must be given as a list")
    return [check_count("a plane", plane, 0, count - 1) for plane in planes]


def field_of(owner: Any, name: str, kind: type) -> Any:
    """`owner[name]`, if it is there and of this `kind`."""
    if not isinstance(owner, Mapping) or not isinstance(owner.get(name), kind):
        raise InputError(f"its {name!r} is missing or of the wrong kind")
    return owner[name]


def _checked(work: Any) -> dict[str, Any]:
    steps = []
    for number, step in enumerate(field_of(work, "steps", list), 1):
        with about(f"step {number}"):
            edits = edits_from_document(field_of(step, "edits", list))
            steps.append(
                {
                    "label": field_of(step, "label", str),
                    "planes": check_planes(step.get("planes", [])),
                    "edits": [edit.to_document() for edit in edits],
                }
            )
    model, title = field_of(work, "model", str), field_of(work, "title", str)
    pins = field_of(work, "pins", list)
    if not all(type(pin) in (int, float) and abs(pin) < math.inf for pin in pins):
        raise InputError("its pins must be numbers")
    return new_work(model, title, field_of(work, "base", dict)) | {"steps": steps, "pins": pins}
