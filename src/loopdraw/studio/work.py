"""The studio's file: a base stack, the steps that edit it, and the pinned planes."""

from collections.abc import Mapping
from typing import Any

from loopdraw import InputError, LoopStack
from loopdraw.editing import Edit, edits_by_plane, edits_from_document, edits_to_document
from loopdraw.editing.documents import from_version_1
from loopdraw.errors import about, check_count
from loopdraw.files import check_format

FORMAT, VERSION = "loopdraw-studio", 2


def work_to_document(work: Any) -> dict[str, Any]:
    """The page's `work`, checked, as the JSON of a file."""
    return {"format": FORMAT, "version": VERSION, **_checked(work)}


def work_from_document(document: Any) -> dict[str, Any]:
    """The work in a file's JSON, checked, as the page holds it."""
    work = _checked(check_format(document, FORMAT, VERSION))
    if document["version"] == 1:
        edits = iter(from_version_1(all_edits(work)))
        for step in work["steps"]:
            step["edits"] = [next(edits).to_document() for _ in step["edits"]]
    return work


def new_work(model: str, title: str, base: LoopStack) -> dict[str, Any]:
    """Work with no steps, to be edited by the model with the name `model`."""
    return {"model": model, "title": title, "base": base.to_document(), "steps": [], "pins": []}


def all_edits(work: Mapping[str, Any]) -> list[Edit]:
    """The edits of every step, in order."""
    return edits_from_document([edit for step in work["steps"] for edit in step["edits"]])


def check_planes(planes: Any, stack: LoopStack) -> list[int]:
    """`planes`, if it is a list of indices of planes of `stack`."""
    if not isinstance(planes, list):
        raise InputError("planes must be given as a list")
    return [check_count("a plane", plane, 0, len(stack.heights) - 1) for plane in planes]


def _checked(work: Any) -> dict[str, Any]:
    with about("its base"):
        base = LoopStack.from_document(_field(work, "base", dict))
    steps = []
    for number, step in enumerate(_field(work, "steps", list), 1):
        with about(f"step {number}"):
            edits = edits_from_document(_field(step, "edits", list))
            steps.append(
                {
                    "label": _field(step, "label", str),
                    "planes": list(edits_by_plane(edits, base)),
                    "edits": edits_to_document(edits)["edits"],
                }
            )
    pins = check_planes(_field(work, "pins", list), base)
    named = new_work(_field(work, "model", str), _field(work, "title", str), base)
    return named | {"steps": steps, "pins": pins}


def _field(owner: Any, name: str, kind: type) -> Any:
    if not isinstance(owner, Mapping) or not isinstance(owner.get(name), kind):
        raise InputError(f"its {name!r} is missing or of the wrong kind")
    return owner[name]
