"""Take a step out of the list, and carry the later ones over to the shape without it."""

from collections.abc import Mapping
from typing import Any

from loopdraw import InputError
from loopdraw.editing import edits_from_document
from loopdraw.editing.rebasing import Rebase
from loopdraw.studio.results import Workshop


def without_step(
    workshop: Workshop, work: Mapping[str, Any], index: int
) -> tuple[list[dict[str, Any]], list[int]]:
    """The steps that remain without the one at `index`, and the indices of those that went too."""
    kept, lost = work["steps"][:index], []
    for count, step in enumerate(work["steps"][index + 1 :], index + 1):
        old, new = workshop.result(work, count), workshop.result({**work, "steps": kept})
        rebase = Rebase(old.stack, new.stack, old.edits, new.edits)
        carried = [rebase.carried(each) for each in edits_from_document(step["edits"])]
        edits = [each.to_document() for each in carried if each is not None]
        longer = [*kept, {**step, "edits": edits}]
        if edits and _applies(workshop, {**work, "steps": longer}):
            kept = longer
        else:
            lost.append(count)
    return kept, lost


def _applies(workshop: Workshop, work: Mapping[str, Any]) -> bool:
    try:
        workshop.result(work)
    except InputError:
        return False
    return True
