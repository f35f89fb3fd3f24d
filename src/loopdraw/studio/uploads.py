"""Files that the user hands to the page. They are read in a folder that holds nothing else."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from loopdraw import InputError, LoopStack, load_mesh, load_outlines, load_shape, revolve
from loopdraw.errors import about, collecting_warnings
from loopdraw.files import read_json
from loopdraw.io.meshes import MESH_SUFFIXES
from loopdraw.io.photos import IMAGE_SUFFIXES
from loopdraw.io.stacks import STACK_SUFFIXES
from loopdraw.studio.actions import ANY_UP_SUFFIXES, Request
from loopdraw.studio.bases import (
    SIDE_SUFFIXES,
    Base,
    check_file_name,
    files_base,
    folder_of,
    mesh_base,
    solid_base,
)
from loopdraw.studio.models import GENERAL, TURNED
from loopdraw.studio.recognising import Recognition, recognise
from loopdraw.studio.results import Workshop
from loopdraw.studio.work import FORMAT, new_work, work_from_document

Z_UP_SUFFIXES = (".stl", ".off")  # as most such files are
OTHER_UP_LEAD = 1.0  # the log likelihood by which another up axis must beat the usual one


def open_file(workshop: Workshop, data: bytes, request: Request) -> Any:
    """The work in a saved file, or new work from a mesh, a stack or contours.

    `data` ends with the files that `beside` lists as [name, length], such as a mesh's textures.
    """
    name, (data, beside) = request["name"], _split(data, request.get("beside", "[]"))
    with _on_disk(name, data, (*MESH_SUFFIXES, *STACK_SUFFIXES), beside) as path:
        title = _title(name, path)
        if path.suffix == ".json" and _is_work(document := read_json(path)):
            work = work_from_document(document)
        elif path.suffix in MESH_SUFFIXES:
            up, seen = _stood_up(path, workshop.models.usual_up)
            model, turns = workshop.models.fitting(seen)
            base = files_base(path.name, {path.name: data, **beside}, up, turns)
            work = new_work(model, title, base)
        else:
            shape = load_shape(path, name=request.get("structure"))
            if not len(shape.vertices):
                raise InputError("it has no loops")
            own = getattr(shape, "name", None) or ""
            title = f"{title} {own}".strip() if own.isdecimal() or not own else own
            mesh = shape.to_mesh("loft") if isinstance(shape, LoopStack) else shape
            work = new_work(workshop.models.fitting_as_it_faces(mesh), title, _base_of(shape))
        return _tried(workshop, work)


def photo(workshop: Workshop, data: bytes, request: Request) -> Any:
    """New work from the object in a photo, as `model` sees it; at the pixel `x`, `y` if given."""
    try:
        point = (float(request["x"]), float(request["y"])) if "x" in request else None
    except ValueError as error:
        raise InputError("x and y must be numbers") from error
    with _on_disk(request["name"], data, IMAGE_SUFFIXES) as path:
        stack, model = workshop.models.predict(request["model"], path, point)
        return _tried(workshop, new_work(model, _title(request["name"], path), solid_base(stack)))


def profile(workshop: Workshop, data: bytes, request: Request) -> Any:
    """New work from a drawing or a table of a side profile."""
    with _on_disk(request["name"], data, (".svg", ".csv", *IMAGE_SUFFIXES)) as path:
        base = solid_base(revolve(path))
        return _tried(workshop, new_work(TURNED, _title(request["name"], path), base))


def outlines(workshop: Workshop, data: bytes, request: Request) -> Any:
    """The loops of an SVG drawing."""
    with _on_disk(request["name"], data, (".svg",)) as path:
        return [loop.tolist() for loop in load_outlines(path)]


def restore(workshop: Workshop, data: bytes, request: Request) -> Any:
    """Take back a base that the page has kept, and give its digest."""
    return workshop.add_base(data)


def _base_of(shape: Any) -> Base:
    """Only the shape is kept of a contour file, for the rest may name a patient."""
    return shape.to_document() if isinstance(shape, LoopStack) else mesh_base(shape)


def _stood_up(path: Path, usual: str) -> tuple[str, Recognition]:
    """A mesh file's up axis, and what it then shows. One that shows nothing known is as `usual`."""
    usual = "z" if path.suffix in Z_UP_SUFFIXES else usual
    readings: dict[str, Recognition] = {}
    for guess in usual, "z" if usual == "y" else "y":
        with collecting_warnings():  # they are given when the base is loaded
            mesh = load_mesh(path, appearance=False, assume_up=guess)
        readings[up := mesh.metadata["up"]] = recognise([mesh])
        if up != guess or path.suffix not in ANY_UP_SUFFIXES:  # the file states it
            return up, readings[up]
    other = readings[up]
    if other.kind == GENERAL or other.score < readings[usual].score + OTHER_UP_LEAD:
        up = usual
    return up, readings[up]


def _tried(workshop: Workshop, work: Mapping[str, Any]) -> dict[str, Any]:
    """`work` as the page holds it. One that cannot be made is refused now."""
    named = {**work, "base": workshop.add_base(work["base"])}
    _ = workshop.result(named).stack
    return named


def _title(name: str, path: Path) -> str:
    return name[: -len("".join(path.suffixes))].removesuffix(".loops")


def _is_work(document: Any) -> bool:
    return isinstance(document, dict) and document.get("format") == FORMAT


def _split(data: bytes, listed: str) -> tuple[bytes, dict[str, bytes]]:
    try:
        lengths = [(str(name), int(length)) for name, length in json.loads(listed)]
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError("beside must list names and lengths") from error
    end, beside = len(data), {}
    for name, length in reversed(lengths):
        beside[check_file_name(name, SIDE_SUFFIXES)], end = data[end - length : end], end - length
    return data[:end], beside


@contextmanager
def _on_disk(
    name: str, data: bytes, suffixes: Sequence[str], beside: Mapping[str, bytes] | None = None
) -> Iterator[Path]:
    """The upload in a folder of its own. Messages call it by the user's `name`."""
    suffix = max(filter(name.lower().endswith, suffixes), key=len, default=None)
    if suffix is None:
        raise InputError(f"{name}: the studio opens only {', '.join(suffixes)} here")
    with about(name), folder_of({**(beside or {}), f"upload{suffix}": data}) as folder:
        yield folder / f"upload{suffix}"


UPLOADS: dict[str, Callable[[Workshop, bytes, Request], Any]] = {
    "open": open_file,
    **{action.__name__: action for action in (photo, profile, outlines, restore)},
}
