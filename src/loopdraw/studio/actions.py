"""What the page can ask for. Each action answers with JSON values or with a file's bytes."""

import io
import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from loopdraw import InputError, LoopStack, render
from loopdraw.editing import edits_from_document, edits_to_document
from loopdraw.errors import check_choice, check_count
from loopdraw.geometry.rendering import make_scene
from loopdraw.geometry.stack import as_numbers
from loopdraw.io.export import stack_bytes
from loopdraw.limits import MAX_UPLOAD_BYTES
from loopdraw.studio.models import ModelRegistry, cached_latent
from loopdraw.studio.work import all_edits, check_planes, work_to_document

Request = Mapping[str, Any]
MAX_SHAPES = 24  # in one answer
SOLID_FORMATS = ("stl", "3mf", "obj", "glb")


def hello(models: ModelRegistry, request: Request) -> Any:
    """What the page needs at its start: the models' names, and the largest upload in bytes."""
    return {"models": models.names, "photos": models.photo_name, "limit": MAX_UPLOAD_BYTES}


def samples(models: ModelRegistry, request: Request) -> Any:
    """`count` new stacks from `model`, for `seed`."""
    count = check_count("count", request["count"], 1, MAX_SHAPES)
    return [
        stack.to_document()
        for stack in models.loop_model(request["model"]).sample(count, request["seed"])
    ]


def picture(models: ModelRegistry, request: Request) -> bytes:
    """A thumbnail, with the loops of the `marked` planes in colour."""
    stack = LoopStack.from_document(request["stack"])
    marked = [(plane, None) for plane in check_planes(request["marked"], stack)]
    size = check_count("size", request["size"], 16, 1024)
    file = io.BytesIO()
    image = render(stack, size, show="solid", highlight=marked, background=None)
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def edit(models: ModelRegistry, request: Request) -> Any:
    """`base` after `edits`."""
    base, edits = LoopStack.from_document(request["base"]), edits_from_document(request["edits"])
    return {"stack": models.loop_model(request["model"]).edit(base, edits).to_document()}


def surface(models: ModelRegistry, request: Request) -> bytes:
    """The solid of `stack` for WebGL: a count n, n (position, normal) rows, and triangles.

    All are of 32 bits. Positions are relative to `centre` and `size`, which keeps their precision.
    """
    stack = LoopStack.from_document(request["stack"]).replace(patient=False)  # as its loops lie
    scene = make_scene(stack, show="solid", method="loft")
    centre, size = as_numbers(request["centre"], "centre"), _number(request, "size")
    corners, normals = scene.faces.ravel(), scene.normals.reshape(-1, 3)
    # Corners with the same vertex, and the same normal to 6 bits an axis, are sent once.
    keys = corners * 2**18 + np.rint(normals * 31 + 31).astype(np.int64) @ [1, 2**6, 2**12]
    _, kept, triangles = np.unique(keys, return_index=True, return_inverse=True)
    points = np.hstack([(scene.vertices[corners[kept]] - centre) / size, normals[kept]])
    parts = np.array(len(kept), "<u4"), points.astype("<f4"), triangles.astype("<u4")
    return b"".join(part.tobytes() for part in parts)


def blend(models: ModelRegistry, request: Request) -> Any:
    """The shape a `share` of the way from `stack` to `donor`, at the place and size of `stack`."""
    model = models.loop_model(request["model"])
    start, end = (LoopStack.from_document(request[name]) for name in ("stack", "donor"))
    blended = model.blend(
        cached_latent(model, start), cached_latent(model, end), _number(request, "share")
    )
    placed = blended.transformed(np.ptp(start.bounds, axis=0).max(), start.bounds.mean(axis=0))
    return placed.replace(up=start.up).to_document()


def variations(models: ModelRegistry, request: Request) -> Any:
    """`count` variations of `stack` that keep the planes in `pins`."""
    stack = LoopStack.from_document(request["stack"])
    varied = models.loop_model(request["model"]).vary(
        stack,
        keep=check_planes(request["pins"], stack),
        count=check_count("count", request["count"], 1, MAX_SHAPES),
        seed=request["seed"],
        strength=_number(request, "strength"),
    )
    return [variation.to_document() for variation in varied]


def download(models: ModelRegistry, request: Request) -> bytes:
    """The solid in a mesh format, or the "work", its "base" stack or its "edits" as JSON."""
    format = check_choice("format", request["format"], (*SOLID_FORMATS, "work", "base", "edits"))
    work = work_to_document(request["work"])
    edits = all_edits(work)
    documents = {"work": work, "base": work["base"], "edits": edits_to_document(edits)}
    if format in documents:
        return json.dumps(documents[format]).encode()
    stack = models.loop_model(work["model"]).edit(LoopStack.from_document(work["base"]), edits)
    sizes = {name: _number(request, name) for name in ("height_mm", "wall_mm") if name in request}
    return stack_bytes(stack, format, **sizes)


def _number(request: Request, name: str) -> float:
    if (value := as_numbers(request[name], name)).ndim:
        raise InputError(f"{name} must be one number")
    return float(value)


ACTIONS: dict[str, Callable[[ModelRegistry, Request], Any]] = {
    action.__name__: action
    for action in (hello, samples, picture, edit, surface, blend, variations, download)
}
