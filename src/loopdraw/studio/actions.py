"""What the page can ask for. Each action answers with JSON values or with a file's bytes."""

import io
import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from loopdraw.editing import (
    apply_edits,
    edits_by_plane,
    edits_from_document,
    edits_to_document,
)
from loopdraw.errors import InputError, check_choice, check_count
from loopdraw.geometry.frames import Frame
from loopdraw.geometry.rendering import make_scene, render
from loopdraw.geometry.stack import LoopStack, as_numbers
from loopdraw.io.export import stack_bytes
from loopdraw.limits import MAX_UPLOAD_BYTES
from loopdraw.studio.shelf import Shelf, latent_of
from loopdraw.studio.work import check_planes, work_to_document

Ask = Mapping[str, Any]
MOST_SHAPES = 24
SOLID_FORMATS = ("stl", "3mf", "obj", "glb")


def hello(shelf: Shelf, ask: Ask) -> Any:
    return {"models": shelf.names, "photos": shelf.photo_name, "limit": MAX_UPLOAD_BYTES}


def samples(shelf: Shelf, ask: Ask) -> Any:
    count = check_count("count", ask["count"], 1, MOST_SHAPES)
    return [stack.to_document() for stack in shelf.model(ask["model"]).sample(count, ask["seed"])]


def picture(shelf: Shelf, ask: Ask) -> bytes:
    """A thumbnail, with the loops of the `marked` planes in colour."""
    stack = LoopStack.from_document(ask["stack"])
    marked = [(plane, None) for plane in check_planes(ask["marked"], stack)]
    size = check_count("size", ask["size"], 16, 1024)
    file = io.BytesIO()
    image = render(stack, size, show="solid", highlight=marked, background=None)
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def edit(shelf: Shelf, ask: Ask) -> Any:
    """The edited stack, and the planes on which the model has moved something.

    Edits act on the base's loops, so an edit of such a plane must first fix it as it is seen.
    """
    base, edits = LoopStack.from_document(ask["base"]), edits_from_document(ask["edits"])
    stack = shelf.model(ask["model"]).edit(base, edits)
    on_plane = edits_by_plane(edits, base)
    followed = []
    for plane, (before, after) in enumerate(zip(base.loops, stack.loops)):
        held = apply_edits(before, on_plane.get(plane, []))
        if len(held) != len(after) or not all(map(np.array_equal, held, after)):
            followed.append(plane)
    return {"stack": stack.to_document(), "followed": followed}


def surface(shelf: Shelf, ask: Ask) -> bytes:
    """A count n, n points as (position, normal), and triangles: all of 32 bits.

    Positions are in the frame that the page names, where 32 bits are enough.
    """
    scene = make_scene(LoopStack.from_document(ask["stack"]), show="solid")
    frame = Frame(as_numbers(ask["centre"], "centre"), float(as_numbers(ask["size"], "size")))
    corners, normals = scene.faces.ravel(), scene.normals.reshape(-1, 3)
    # Corners that share a vertex and nearly a normal are sent, and shaded, once.
    keys = corners * 2**18 + np.rint(normals * 31 + 31).astype(np.int64) @ [1, 2**6, 2**12]
    _, kept, triangles = np.unique(keys, return_index=True, return_inverse=True)
    points = np.hstack([frame.to_unit(scene.vertices[corners[kept]]), normals[kept]])
    parts = np.array(len(kept), "<u4"), points.astype("<f4"), triangles.astype("<u4")
    return b"".join(part.tobytes() for part in parts)


def blend(shelf: Shelf, ask: Ask) -> Any:
    """A `share` of the way from one stack to another, where the first is and at its size."""
    model = shelf.model(ask["model"])
    start, end = (LoopStack.from_document(ask[name]) for name in ("stack", "donor"))
    blended = model.blend(latent_of(model, start), latent_of(model, end), _number(ask, "share"))
    return blended.from_unit(Frame.around(start.bounds)).replace(up=start.up).to_document()


def variations(shelf: Shelf, ask: Ask) -> Any:
    stack = LoopStack.from_document(ask["stack"])
    varied = shelf.model(ask["model"]).vary(
        stack,
        keep=check_planes(ask["pins"], stack),
        count=check_count("count", ask["count"], 1, MOST_SHAPES),
        seed=ask["seed"],
        strength=_number(ask, "strength"),
    )
    return [variation.to_document() for variation in varied]


def download(shelf: Shelf, ask: Ask) -> bytes:
    """The solid in a mesh format, or the "work", its "base" stack or its "edits" as JSON."""
    format = check_choice("format", ask["format"], (*SOLID_FORMATS, "work", "base", "edits"))
    work = work_to_document(ask["work"])
    edits = edits_from_document([edit for step in work["steps"] for edit in step["edits"]])
    documents = {"work": work, "base": work["base"], "edits": edits_to_document(edits)}
    if format in documents:
        return json.dumps(documents[format]).encode()
    stack = shelf.model(work["model"]).edit(LoopStack.from_document(work["base"]), edits)
    sizes = {name: _number(ask, name) for name in ("height_mm", "wall_mm") if name in ask}
    return stack_bytes(stack, format, method="loft", **sizes)


def _number(ask: Ask, name: str) -> float:
    if (value := as_numbers(ask[name], name)).ndim:
        raise InputError(f"{name} must be one number")
    return float(value)


ACTIONS: dict[str, Callable[[Shelf, Ask], Any]] = {
    action.__name__: action
    for action in (hello, samples, picture, edit, surface, blend, variations, download)
}
