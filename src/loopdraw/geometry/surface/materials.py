"""Read the materials and colours that trimesh keeps in a mesh's `visual`."""

from typing import Any

import numpy as np
import trimesh
from trimesh.visual.material import MultiMaterial, PBRMaterial, SimpleMaterial

from loopdraw.errors import InputError
from loopdraw.geometry.surface.appearance import Appearance, colour_bytes

WHITE = (255, 255, 255, 255)


def plain_material() -> SimpleMaterial:
    """What faces with no material get, since trimesh needs one to hold UVs."""
    material = SimpleMaterial(diffuse=WHITE)
    material.name = "default"
    return material


def is_plain(material: Any) -> bool:
    """Whether `material` is only a `plain_material`."""
    blank = isinstance(material, SimpleMaterial) and material.image is None
    return blank and material.name == "default" and tuple(material.diffuse) == WHITE


def base_colour(material: Any) -> np.ndarray:
    """A material's RGBA bytes, by which any texture is multiplied."""
    colour = material.baseColorFactor if isinstance(material, PBRMaterial) else material.diffuse
    return np.array(WHITE if colour is None else colour, np.uint8)


def base_texture(material: Any) -> Any:
    """A material's colour picture, or None."""
    return material.baseColorTexture if isinstance(material, PBRMaterial) else material.image


def is_blank(material: Any) -> bool:
    """Whether `material` is white with no texture, and so best shown in the viewer's own colour."""
    return base_texture(material) is None and bool(base_colour(material)[:3].min() == 255)


def appearance_of(mesh: trimesh.Trimesh) -> Appearance:
    """What the `visual` of any Trimesh holds."""
    visual: Any = mesh.visual
    if visual.kind == "vertex":
        return Appearance(vertex_colours=np.asarray(visual.vertex_colors))
    if visual.kind == "face":
        return Appearance(face_colours=np.asarray(visual.face_colors))
    several = isinstance(visual.material, MultiMaterial)
    found = Appearance(materials=list(visual.material.materials) if several else [visual.material])
    found.face_materials = np.zeros(len(mesh.faces), int)
    if several and visual.face_materials is not None:
        found.face_materials = _sized(visual.face_materials, len(mesh.faces), "face materials")
    if all(map(is_plain, found.materials)):
        found = Appearance()
    if visual.uv is not None:
        found.corner_uv = _sized(visual.uv, len(mesh.vertices), "UVs")[mesh.faces][..., :2]
    if (colours := visual.vertex_attributes.get("color")) is not None:
        colours = _sized(colours, len(mesh.vertices), "colours")
        full = 1 if colours.dtype.kind == "f" else 65535 if colours.dtype == np.uint16 else 255
        found.vertex_colours = colour_bytes(colours, full)
    return found


def _sized(values: Any, count: int, what: str) -> np.ndarray:
    if len(values) != count:
        raise InputError(f"the mesh's visual has {len(values):,} {what}, but needs {count:,}")
    return np.asarray(values)
