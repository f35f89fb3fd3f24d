"""The colours, UVs and metallic-roughness materials of a glTF file."""

from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import unquote

import numpy as np
from PIL import Image
from trimesh.visual.material import PBRMaterial

from loopdraw.errors import InputError
from loopdraw.geometry.surface.appearance import Appearance, colour_bytes
from loopdraw.geometry.surface.materials import plain_material
from loopdraw.io.meshes.gltf_data import GltfData, embedded_bytes, extension
from loopdraw.io.meshes.textures import find_beside, open_texture

# trimesh names a material's fields as glTF does, which keeps these in "pbrMetallicRoughness".
PBR_VALUES = ("metallicFactor", "roughnessFactor")
PBR_TEXTURES = ("baseColorTexture", "metallicRoughnessTexture")
OTHER_VALUES = ("name", "emissiveFactor", "alphaMode", "alphaCutoff", "doubleSided")
OTHER_TEXTURES = ("normalTexture", "occlusionTexture", "emissiveTexture")
SAMPLER, STRENGTH = "loopdraw gltf sampler", "loopdraw gltf strength"  # keys of `Image.info`
_TRANSFORM = "KHR_texture_transform"


class MaterialReader:
    """Gives each primitive's vertices more columns, and makes an `Appearance` of them all."""

    def __init__(self, data: GltfData) -> None:
        self._data, self._found = data, Appearance()
        self._has_uv = self._has_colours = False
        self._image_bytes = cache(self._read_image)

    def columns(
        self, primitive: dict[str, Any], attribute: Callable[[str], np.ndarray], count: int
    ) -> np.ndarray:
        """For each of `count` vertices: u, v, red, green, blue, alpha, and its material or -1."""
        index = primitive.get("material", -1)
        table = np.tile([0.0, 0, 1, 1, 1, 1, index], (count, 1))
        uv_set, matrix = _mapping(next(iter(_textures(self._fields(index)).values()), {}))
        if (name := f"TEXCOORD_{uv_set}") in primitive["attributes"]:
            uv = attribute(name) @ np.array(matrix)[:, :2].T + np.array(matrix)[:, 2]
            table[:, :2], self._has_uv = uv * [1, -1] + [0, 1], True  # glTF's v runs downwards
        if "COLOR_0" in primitive["attributes"]:
            colours = attribute("COLOR_0")
            if colours.dtype.kind != "f":  # not marked as normalized, though it must be
                colours = colours / np.iinfo(colours.dtype).max
            table[:, 2 : 2 + colours.shape[1]], self._has_colours = colours, True
        return table

    def appearance(self, table: np.ndarray, faces: np.ndarray) -> Appearance:
        """The appearance of the whole scene, from the `columns` of its vertices."""
        found = self._found
        if not len(faces):
            return found
        if self._has_uv:
            found.corner_uv = table[:, :2][faces]
        if self._has_colours:
            found.vertex_colours = colour_bytes(table[:, 2:6], 1)
        used, found.face_materials = np.unique(table[faces[:, 0], 6], return_inverse=True)
        found.materials = [self._material(int(index)) for index in used]
        return found

    def _fields(self, index: int) -> dict[str, Any]:
        """A material's fields in one flat dictionary."""
        material = {} if index < 0 else self._data.item("materials", index)
        older = extension(material, "KHR_materials_pbrSpecularGlossiness")
        renamed = {
            f"baseColor{end}": older[f"diffuse{end}"]
            for end in ("Factor", "Texture")
            if f"diffuse{end}" in older
        }
        metal = {"metallicFactor": 0} if older else {}
        return {**material, **metal, **renamed, **material.get("pbrMetallicRoughness", {})}

    def _material(self, index: int) -> Any:
        if index < 0:
            return plain_material()
        fields = self._fields(index)
        values = {key: fields[key] for key in (*PBR_VALUES, *OTHER_VALUES) if key in fields}
        if "baseColorFactor" in fields:
            values["baseColorFactor"] = colour_bytes(np.array([fields["baseColorFactor"]]), 1)[0]
        textures = _textures(fields)
        for key, reference in textures.items():
            try:
                if _mapping(reference) != _mapping(next(iter(textures.values()))):
                    raise InputError(f"the {key} of material {index} has UVs of its own")
                values[key] = self._texture(reference)
            except InputError as error:
                self._found.unread.append(str(error))
        return PBRMaterial(**values)

    def _texture(self, reference: dict[str, Any]) -> Image.Image:
        texture = self._data.item("textures", reference["index"])
        sources = [texture, *texture.get("extensions", {}).values()]
        index = next((each["source"] for each in sources if "source" in each), -1)
        image = open_texture(self._image_bytes(index), f"number {index}")
        image.info[STRENGTH] = {k: reference[k] for k in reference.keys() & {"scale", "strength"}}
        if "sampler" in texture:
            image.info[SAMPLER] = self._data.item("samplers", texture["sampler"])
        return image

    def _read_image(self, index: int) -> bytes:
        image = self._data.item("images", index)
        if "bufferView" in image:
            return bytes(self._data.view(image["bufferView"]))
        if image["uri"].startswith("data:"):
            return embedded_bytes(image["uri"])
        return find_beside(self._data.folder, unquote(image["uri"])).read_bytes()


def _textures(fields: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {key: fields[key] for key in (*PBR_TEXTURES, *OTHER_TEXTURES) if key in fields}


def _mapping(reference: dict[str, Any]) -> tuple[int, list[list[float]]]:
    """Which set of UVs a texture uses, and the 2 x 3 matrix that moves them."""
    transform = extension(reference, _TRANSFORM)
    (x, y), (wide, high) = transform.get("offset", (0, 0)), transform.get("scale", (1, 1))
    cos, sin = np.cos(transform.get("rotation", 0)), np.sin(transform.get("rotation", 0))
    matrix = [[cos * wide, sin * high, x], [-sin * wide, cos * high, y]]
    return transform.get("texCoord", reference.get("texCoord", 0)), matrix
