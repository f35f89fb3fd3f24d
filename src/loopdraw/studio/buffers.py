"""Meshes as the page draws them: a JSON header, then arrays that WebGL takes as they are."""

import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from loopdraw import LoopStack
from loopdraw.geometry.frames import to_planes
from loopdraw.geometry.surface.materials import base_colour, base_texture, is_blank

TEXTURE_SIDE = 4_096  # larger pictures are shown smaller, but are downloaded whole


class PageFrame:
    """Takes (x, y, z) to (u, v, height), centred in `bounds` with their longest side as 1."""

    def __init__(self, bounds: np.ndarray, axis: str) -> None:
        self.axis, self.centre = axis, to_planes(bounds.mean(axis=0), axis)
        self.size = float(np.ptp(bounds, axis=0).max()) or 1.0

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return (to_planes(points, self.axis) - self.centre) / self.size


def pack(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> bytes:
    """The header's length in 4 bytes, the header with `arrays` listed, and those in order."""
    listed = [[name, array.dtype.name, array.size] for name, array in arrays.items()]
    text = json.dumps({**header, "arrays": listed}).encode()
    text += b" " * (-len(text) % 4)
    return b"".join(
        [len(text).to_bytes(4, "little"), text, *(a.tobytes() for a in arrays.values())]
    )


def pack_mesh(
    mesh: Any,
    frame: PageFrame,
    stack: LoopStack | None,
    header: Mapping[str, Any],
    **per_vertex: np.ndarray,
) -> bytes:
    """A mesh with its appearance, and more values `per_vertex`.

    `points` are (u, v, height, level), where the level is a whole number on each of the planes of
    `stack`. `groups` are runs of `triangles`, one for each material.
    """
    vertices, faces, visual = np.asarray(mesh.vertices), np.asarray(mesh.faces), mesh.visual
    levels = _levels(vertices[:, "xyz".index(frame.axis)], stack)
    arrays = {"points": np.column_stack([frame(vertices), levels]), **per_vertex}
    if visual.kind == "texture" and visual.uv is not None:
        arrays["uv"] = visual.uv
    arrays = {name: np.asarray(values, "<f4") for name, values in arrays.items()}
    numbers = np.zeros(len(faces), int)
    if visual.kind == "vertex":
        arrays["colours"] = np.asarray(visual.vertex_colors)
    elif visual.kind == "face":
        arrays = {name: values[faces.ravel()] for name, values in arrays.items()}
        arrays["colours"] = np.asarray(visual.face_colors).repeat(3, axis=0)
        faces = np.arange(faces.size).reshape(-1, 3)
    elif visual.kind == "texture":
        if (colours := visual.vertex_attributes.get("color")) is not None:
            arrays["colours"] = np.asarray(colours, np.uint8)
        if visual.face_materials is not None:
            numbers = np.asarray(visual.face_materials)
    arrays["triangles"] = faces[np.argsort(numbers, kind="stable")].astype("<u4")
    colours = [_tint(material) for material in _materials(mesh)] or [None]
    counts = np.bincount(numbers, minlength=len(colours)).tolist()
    place = {
        "frame": {"axis": frame.axis, "centre": frame.centre.tolist(), "size": frame.size},
        "patient": bool(mesh.metadata.get("patient")),
        "box": frame(np.asarray(mesh.bounds)).tolist(),
        "groups": [{"count": 3 * n, "colour": colour} for n, colour in zip(counts, colours)],
    }
    return pack({**header, **place}, arrays)


def pack_textures(mesh: Any) -> bytes:
    """The picture of each material that has one, as a JPEG file under the material's number."""
    arrays = {}
    for number, material in enumerate(_materials(mesh)):
        if (image := base_texture(material)) is not None:
            image = image.convert("RGB")
            image.thumbnail((TEXTURE_SIDE, TEXTURE_SIDE))
            image.save(file := io.BytesIO(), "JPEG", quality=92)
            arrays[str(number)] = np.frombuffer(file.getvalue(), np.uint8)
    return pack({}, arrays)


def _levels(heights: np.ndarray, stack: LoopStack | None) -> np.ndarray:
    if stack is None:
        return np.full(len(heights), 0.5)
    count, (low, high) = len(stack.heights), stack.extent
    return np.interp(heights, [low, *stack.heights, high], [-0.5, *range(count), count - 0.5])


def _materials(mesh: Any) -> list[Any]:
    material = getattr(mesh.visual, "material", None)
    return [] if material is None else getattr(material, "materials", [material])


def _tint(material: Any) -> list[float] | None:
    """A material's RGB from 0 to 1, or None if it is there only to hold UVs."""
    return None if is_blank(material) else (base_colour(material)[:3] / 255).tolist()
