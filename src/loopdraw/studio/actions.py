"""What the page can ask for. Each action answers with JSON values or with bytes.

A request's `work` is as in a saved file, but names its base by digest.
"""

import io
import json
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from loopdraw import (
    Delete,
    InputError,
    LoopStack,
    Pin,
    Transplant,
    edit,
    export_shape,
    fill_stack,
    hollow,
    render,
    revolve,
    slice_mesh,
)
from loopdraw.editing import edits_from_document, edits_to_document
from loopdraw.editing.rebasing import off_root, unstretched
from loopdraw.editing.symmetry import symmetric
from loopdraw.errors import check_choice, check_count, check_positive
from loopdraw.limits import MAX_UPLOAD_BYTES
from loopdraw.studio.bases import folder_of, load_base, mesh_base, quarter_turned, solid_base
from loopdraw.studio.buffers import PageFrame, pack_mesh, pack_textures
from loopdraw.studio.models import TURNED
from loopdraw.studio.previews import pack_drag
from loopdraw.studio.recognising import recognise
from loopdraw.studio.removing import without_step
from loopdraw.studio.results import Result, Workshop
from loopdraw.studio.work import (
    all_edits,
    check_planes,
    field_of,
    new_work,
    work_from_document,
    work_to_document,
)

Request = Mapping[str, Any]
MAX_SHAPES = 24  # in one answer
SOLID_FORMATS = ("stl", "3mf", "obj", "ply", "glb")
ANY_UP_SUFFIXES = (".obj", ".off", ".ply", ".stl")  # the other formats fix their up axis
DONOR_POINTS = 48  # in each loop of a donor, which its step holds whole


def hello(workshop: Workshop, request: Request) -> Any:
    """What the page needs at its start: the models' names, and the largest upload in bytes."""
    models = workshop.models
    named = {"models": models.names, "families": models.families, "photos": models.photo_names}
    return named | {"limit": MAX_UPLOAD_BYTES}


def samples(workshop: Workshop, request: Request) -> Any:
    """`count` new bases from `model`, for `seed`."""
    count = check_count("count", request["count"], 1, MAX_SHAPES)
    stacks = workshop.models.loop_model(request["model"]).sample(count, request["seed"])
    return [workshop.add_base(solid_base(stack)) for stack in stacks]


def base(workshop: Workshop, request: Request) -> bytes:
    """The JSON of a `base`, for the page to keep."""
    return workshop.base_bytes(request["base"])


def migrate(workshop: Workshop, request: Request) -> Any:
    """The work in a `document` of any version."""
    work = work_from_document(request["document"])
    return work | {"base": workshop.add_base(work["base"])}


def picture(workshop: Workshop, request: Request) -> bytes:
    """A thumbnail of `work`, in colour between the two `marked` shares of its length, if given."""
    result, file = workshop.result(request["work"]), io.BytesIO()
    size = check_count("size", request["size"], 16, 1024)
    if request.get("marked"):
        stack, (low, high) = _outline_stack(result), _pair(request, "marked")
        count = len(stack.heights)
        marked = [(k, None) for k in range(count) if low <= (k + 0.5) / count <= high]
        image = render(stack, size, show="solid", highlight=marked, background=None, method="loft")
    else:
        image = render(result.surface, size, background=None)
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def shape(workshop: Workshop, request: Request) -> bytes:
    """The surface and the loops that `work` makes."""
    result = workshop.result(request["work"])
    header = {
        "stack": result.stack.to_document(),
        "baseHeights": unstretched(result.stack.heights, result.edits).tolist(),
        "isMesh": result.is_mesh,
        "canStand": result.file_name.endswith(ANY_UP_SUFFIXES),
        "hasFamily": result.axis == result.model.axis and result.model.config.kind != "paper",
        "up": result.shape.metadata.get("up", "y"),
        "units": result.shape.metadata.get("units"),
    }
    return pack_mesh(
        result.surface, PageFrame(result.base_bounds, result.axis), result.stack, header
    )


def textures(workshop: Workshop, request: Request) -> bytes:
    """The pictures of the materials of `work`."""
    return pack_textures(workshop.result(request["work"]).surface)


def drag(workshop: Workshop, request: Request) -> bytes:
    """How the surface of `work` follows `edits`, whose amounts are still open."""
    return pack_drag(workshop.result(request["work"]), edits_from_document(request["edits"]))


def remove(workshop: Workshop, request: Request) -> Any:
    """The `steps` of `work` without the one at `index`, and the indices of others now `lost`."""
    count = len(field_of(request["work"], "steps", list))
    index = check_count("index", request["index"], 0, count - 1)
    return dict(zip(("steps", "lost"), without_step(workshop, request["work"], index)))


def part(workshop: Workshop, request: Request) -> Any:
    """The `height` and `at` of a loop of its own, for the part of `work` that is at those given."""
    given = Delete(height=request["height"], at=request["at"])
    return off_root(given, workshop.result(request["work"]).stack).to_document()


def stand(workshop: Workshop, request: Request) -> Any:
    """The `base` and `model` of `work`, with another axis of its mesh file as `up`."""
    lying = workshop.base(field_of(request["work"], "base", str))
    field_of(lying, "mesh", str)
    standing = lying | {"up": request["up"], "turns": 0}
    model, turns = workshop.models.fitting(recognise([load_base(standing, appearance=False)]))
    return {"base": workshop.add_base(standing | {"turns": turns}), "model": model}


def change_model(workshop: Workshop, request: Request) -> Any:
    """`work` with another `model`, which must leave its edits where they are."""
    work = request["work"]
    moved = {**work, "model": request["model"]}
    was, now = (workshop.result(each, 0).axis for each in (work, moved))
    if was == now:
        return moved
    if work["steps"]:
        raise InputError(
            f"{moved['model']} cuts shapes along {now}, but the edits so far are along {was}: "
            "choose it before editing"
        )
    return moved | {"pins": []}


def fill(workshop: Workshop, request: Request) -> Any:
    """A base with the sections between the drawn ones of `work` filled in."""
    return workshop.add_base(fill_stack(workshop.result(request["work"]).stack).to_document())


def turn(workshop: Workshop, request: Request) -> Any:
    """New work from a `profile` of (radius, height) points."""
    stack = revolve(field_of(request, "profile", list), half=True)
    return new_work(TURNED, "profile", workshop.add_base(solid_base(stack)))


def transplant(workshop: Workshop, request: Request) -> Any:
    """The edits that bring the `donor` work's loops to `planes`, and `keep` the pinned ones.

    With `sides`, only side parts come. With a `mirror`, what comes is symmetric in that coordinate.
    """
    result = workshop.result(request["work"])
    heights = result.stack.heights
    planes, kept = (check_planes(request[name], len(heights)) for name in ("planes", "keep"))
    donor = _outline_stack(workshop.result(request["donor"]), result.axis)
    if request.get("mirror"):
        donor = symmetric(donor, request["mirror"])
    if planes and set(planes) <= set(kept):
        raise InputError("those planes are pinned")
    whole = Transplant(donor, set(planes) - set(kept), keep=[Pin(k) for k in kept])
    edits = [replace(whole, parts_only=True)]
    if not request["sides"]:
        try:
            edit(_outline_stack(result), edits)
            # A plain transplant would bring only those side parts; loop 0 is the body's section.
            edits.insert(0, replace(whole, loop=0))
        except InputError:
            edits = [whole]
    return [each.to_document() for each in edits]


def blend(workshop: Workshop, request: Request) -> Any:
    """A base a `share` of the way from `work` to the `donor` work, placed as `work` is."""
    start, end = workshop.result(request["work"]), workshop.result(request["donor"])
    share = check_positive("share", request["share"])
    blended = start.model.blend(start.latent, end.latent, share)
    bounds, own = np.array(start.shape.bounds), start.stack
    placed = blended.transformed(np.ptp(bounds, axis=0).max(), bounds.mean(axis=0))
    placed = placed.replace(up=own.up, units=own.units, patient=own.patient)
    return workshop.add_base(solid_base(placed, start.turns))


def variations(workshop: Workshop, request: Request) -> Any:
    """`count` bases that vary `work`, and `keep` some of its planes."""
    work = request["work"]
    result = workshop.result(work)
    options = {
        "keep": check_planes(request["keep"], len(result.stack.heights)),
        "count": check_count("count", request["count"], 1, MAX_SHAPES),
        "seed": request["seed"],
        "strength": check_positive("strength", request["strength"]),
    }
    if not result.is_mesh:
        bases = [stack.to_document() for stack in result.model.vary(result.shape, **options)]
    elif not work["steps"] and not result.file_name:
        stacks = result.model.vary(_outline_stack(result), **options)
        bases = [solid_base(stack, result.turns) for stack in stacks]
    else:  # its detail, colours and spouts are more than loops can hold
        meshes = result.model.vary_mesh(result.shape, **options)
        bases = [mesh_base(mesh, result.turns) for mesh in meshes]
    return [workshop.add_base(each) for each in bases]


def vessel(workshop: Workshop, request: Request) -> bytes:
    """The surface of `work` with walls of `wall_mm`, at `height_mm` if that is given."""
    result, sizes = workshop.result(request["work"]), _sizes(request)
    mesh = hollow(
        result.shape, request["wall_mm"], height_mm=sizes.get("height_mm"), **_how(result)
    )
    header = {"units": mesh.metadata.get("units")}
    return pack_mesh(mesh, PageFrame(np.array(mesh.bounds), "y"), None, header)


def download(workshop: Workshop, request: Request) -> bytes:
    """The solid in a mesh format, the "work" or its "edits" as JSON, or its "base"."""
    format = check_choice("format", request["format"], (*SOLID_FORMATS, "work", "base", "edits"))
    work = request["work"]
    if format == "work":
        whole = {**work, "base": workshop.base(field_of(work, "base", str))}
        return json.dumps(work_to_document(whole)).encode()
    if format == "edits":
        return json.dumps(edits_to_document(all_edits(work))).encode()
    if format != "base":
        result = workshop.result(work)
        return _exported(
            quarter_turned(result.shape, -result.turns), format, _sizes(request) | _how(result)
        )
    if (start := workshop.result(work, 0)).is_mesh:
        return _exported(start.shape, "ply", {})
    return json.dumps(start.shape.replace(method="smooth").to_document()).encode()


def _exported(shape: Any, format: str, options: Mapping[str, Any]) -> bytes:
    """A mesh file, or a ZIP archive if its materials and textures are files of their own."""
    with folder_of({}) as folder:
        export_shape(shape, folder / f"shape.{format}", **options)
        if len(paths := sorted(folder.iterdir())) == 1:
            return paths[0].read_bytes()
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for path in paths:
                archive.write(path, path.name)
    return file.getvalue()


def _how(result: Result) -> dict[str, Any]:
    return {} if result.is_mesh else {"method": "smooth"}


def _sizes(request: Request) -> dict[str, float]:
    names = request.keys() & {"height_mm", "wall_mm"}
    return {name: check_positive(name, request[name]) for name in names}


def _pair(request: Request, name: str) -> list[float]:
    pair = field_of(request, name, list)
    if len(pair) != 2 or not all(isinstance(value, int | float) for value in pair):
        raise InputError(f"{name} must be two numbers")
    return pair


def _outline_stack(result: Result, axis: str | None = None) -> LoopStack:
    """A light stack of a result, by default along its own axis."""
    return slice_mesh(result.surface, axis or result.axis, len(result.stack.heights), DONOR_POINTS)


ACTIONS: dict[str, Callable[[Workshop, Request], Any]] = {
    action.__name__: action
    for action in (
        *(hello, samples, base, migrate, picture, shape, textures, drag, remove, part, stand),
        *(fill, change_model, turn, transplant, blend, variations, vessel, download),
    )
}
