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
from loopdraw.studio.actions import Request
from loopdraw.studio.bases import (
    SIDE_SUFFIXES,
    Base,
    check_file_name,
    files_base,
    folder_of,
    mesh_base,
    solid_base,
)
from loopdraw.studio.models import TURNED
from loopdraw.studio.results import Workshop
from loopdraw.studio.work import FORMAT, check_planes, new_work, work_from_document

# A file that states no up axis is taken as Z up if the models then miss it by less than this share
# of what they otherwise do.
Z_UP_MISS = {".stl": 0.95, ".off": 0.95, ".obj": 0.7, ".ply": 0.7}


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
            model, up = _model_and_up(workshop, path)
            work = new_work(model, title, files_base(path.name, {path.name: data, **beside}, up))
        else:
            shape = load_shape(path, name=request.get("structure"))
            if not len(shape.vertices):
                raise InputError("it has no loops")
            own = getattr(shape, "name", None) or ""
            title = f"{title} {own}".strip() if own.isdecimal() or not own else own
            work = new_work(workshop.models.best_fit(shape)[0], title, _base_of(shape))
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


def _model_and_up(workshop: Workshop, path: Path) -> tuple[str, str]:
    """The model that fits a mesh file best, and the file's up axis."""
    models = workshop.models
    fits: dict[str, tuple[float, str, str]] = {}
    for guess in dict.fromkeys([models.usual_up, *"z" * (path.suffix in Z_UP_MISS)]):
        with collecting_warnings():  # they are given when the base is loaded
            mesh = load_mesh(path, appearance=False, assume_up=guess)
        if (up := mesh.metadata["up"]) not in fits:
            model, miss = models.best_fit(mesh)
            fits[up] = miss / (Z_UP_MISS[path.suffix] if fits else 1), model, up
    return min(fits.values())[1:]


def _tried(workshop: Workshop, work: Mapping[str, Any]) -> dict[str, Any]:
    """`work` as the page holds it. One that cannot be made is refused now."""
    named = {**work, "base": workshop.add_base(work["base"])}
    check_planes(work["pins"], len(workshop.result(named).stack.heights))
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
