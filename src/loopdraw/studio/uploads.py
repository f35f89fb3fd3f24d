"""Files that the user hands to the page. Of a file's name, only a known suffix reaches the disk."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from loopdraw import InputError, LoopStack, load_shape
from loopdraw.errors import about
from loopdraw.files import read_json
from loopdraw.io.meshes import MESH_SUFFIXES
from loopdraw.io.photos import IMAGE_SUFFIXES
from loopdraw.io.stacks import STACK_SUFFIXES
from loopdraw.studio.actions import Request
from loopdraw.studio.models import ModelRegistry
from loopdraw.studio.work import FORMAT, all_edits, new_work, work_from_document


def open_file(models: ModelRegistry, data: bytes, request: Request) -> Any:
    """The work in a saved file, or new work from a mesh, a stack, contours or a photo."""
    name, model = request["name"], request["model"]
    with _on_disk(name, data, (*MESH_SUFFIXES, *STACK_SUFFIXES, *IMAGE_SUFFIXES)) as path:
        if path.suffix == ".json" and _is_work(document := read_json(path)):
            work = work_from_document(document)
            # Replay it, so that a file whose edits cannot be applied is refused now.
            models.loop_model(work["model"]).edit(
                LoopStack.from_document(work["base"]), all_edits(work)
            )
            return work
        if path.suffix in IMAGE_SUFFIXES:
            shape, model = models.predict(path)
        else:
            up, structure = request.get("up"), request.get("structure")
            shape = load_shape(path, up, structure, assume_up=models.loop_model(model).up)
        stack = models.loop_model(model).edit(shape, [])
        if not any(stack.loops):
            raise InputError("it has no loops")
    return new_work(model, name[: -len("".join(path.suffixes))], stack)


def outlines(models: ModelRegistry, data: bytes, request: Request) -> Any:
    """The loops of an SVG drawing."""
    from loopdraw import load_outlines

    with _on_disk(request["name"], data, (".svg",)) as path:
        return [loop.tolist() for loop in load_outlines(path)]


def _is_work(document: Any) -> bool:
    return isinstance(document, dict) and document.get("format") == FORMAT


@contextmanager
def _on_disk(name: str, data: bytes, suffixes: Sequence[str]) -> Iterator[Path]:
    """The upload alone in a folder of its own. Messages call it by the user's `name`."""
    with about(name), tempfile.TemporaryDirectory(prefix="loopdraw-") as folder:
        suffix = max(filter(name.lower().endswith, suffixes), key=len, default=None)
        if suffix is None:
            raise InputError(f"{name}: the studio opens only {', '.join(suffixes)} here")
        path = Path(folder) / f"upload{suffix}"
        path.write_bytes(data)
        try:
            yield path
        except InputError as error:
            message = str(error).replace("--name (name=)", "Structure name, in the gallery")
            raise InputError(message.replace(str(path), name)) from error


UPLOADS: dict[str, Callable[[ModelRegistry, bytes, Request], Any]] = {
    "open": open_file,
    "outlines": outlines,
}
