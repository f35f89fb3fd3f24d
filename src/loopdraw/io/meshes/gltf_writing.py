"""A mesh as glTF 2: one primitive for each material, with the textures inside the file."""

import base64
import json
import struct
from typing import Any

import numpy as np

from loopdraw.geometry.indexing import without_unused
from loopdraw.geometry.surface.appearance import Appearance
from loopdraw.io.meshes.gltf_data import COMPONENT_TYPES, WIDTHS

_VERTEX_BUFFER, _INDEX_BUFFER = 34962, 34963


class GltfWriter:
    """A document with one node, placed at `offset`. Add its mesh, then take the bytes."""

    def __init__(self, offset: np.ndarray) -> None:
        self._buffer = bytearray()
        self._textures: dict[tuple[bytes, str], int] = {}
        self._document: dict[str, Any] = {
            "asset": {"version": "2.0", "generator": "LoopDraw"},
            "scene": 0,
            "scenes": [{"nodes": [0]}],
            "nodes": [{"name": "shape", "mesh": 0, "translation": offset.tolist()}],
        }

    def add_mesh(self, positions: np.ndarray, faces: np.ndarray, appearance: Appearance) -> None:
        """Add float32 `positions`. The corners at one vertex must share their UV."""
        attributes = {"POSITION": positions}
        if appearance.corner_uv is not None:
            attributes["TEXCOORD_0"] = np.zeros((len(positions), 2), np.float32)
            attributes["TEXCOORD_0"][faces] = appearance.corner_uv * [1, -1] + [0, 1]
        if appearance.vertex_colours is not None:
            attributes["COLOR_0"] = appearance.vertex_colours
        groups = appearance.face_materials
        primitives = []
        for number in [0] if groups is None else dict.fromkeys(groups.tolist()):
            corners, used = faces.ravel(), np.arange(len(positions))
            if groups is not None:
                used, corners = without_unused(used, faces[groups == number].ravel())
            primitive: dict[str, Any] = {
                "attributes": {k: self._accessor(a[used], k) for k, a in attributes.items()},
                "indices": self._accessor(corners.astype("<u4")[:, None], "indices"),
                "mode": 4,
            }
            if appearance.materials and (fields := self._material(appearance.materials[number])):
                primitive["material"] = self._add("materials", fields)
            primitives.append(primitive)
        self._add("meshes", {"name": "shape", "primitives": primitives})

    def glb(self) -> bytes:
        """The packed file."""
        text = self._json({})
        text += b" " * (-len(text) % 4)
        header = struct.pack("<4s3I", b"glTF", 2, 28 + len(text) + len(self._buffer), len(text))
        return (
            header + b"JSON" + text + struct.pack("<I4s", len(self._buffer), b"BIN") + self._buffer
        )

    def gltf(self) -> bytes:
        """The text file, with its buffer embedded."""
        data = base64.b64encode(self._buffer).decode()
        return self._json({"uri": f"data:application/octet-stream;base64,{data}"})

    def _json(self, buffer: dict[str, str]) -> bytes:
        buffers = [{"byteLength": len(self._buffer), **buffer}]
        return json.dumps({**self._document, "buffers": buffers}).encode()

    def _add(self, kind: str, item: dict[str, Any]) -> int:
        self._document.setdefault(kind, []).append(item)
        return len(self._document[kind]) - 1

    def _view(self, data: bytes, **fields: int) -> int:
        view = {"buffer": 0, "byteOffset": len(self._buffer), "byteLength": len(data), **fields}
        self._buffer += data + bytes(-len(data) % 4)
        return self._add("bufferViews", view)

    def _accessor(self, values: np.ndarray, name: str) -> int:
        target = _INDEX_BUFFER if name == "indices" else _VERTEX_BUFFER
        accessor: dict[str, Any] = {
            "bufferView": self._view(values.tobytes(), target=target),
            "componentType": next(k for k, kind in COMPONENT_TYPES.items() if values.dtype == kind),
            "type": next(kind for kind, width in WIDTHS.items() if width == values.shape[1]),
            "count": len(values),
        }
        if name == "POSITION":
            accessor |= {"min": values.min(axis=0).tolist(), "max": values.max(axis=0).tolist()}
        if name == "COLOR_0":
            accessor["normalized"] = True
        return self._add("accessors", accessor)

    def _material(self, material: Any) -> dict[str, Any]:
        from loopdraw.geometry.surface.materials import base_colour, is_plain
        from loopdraw.io.meshes import gltf_materials as names

        if is_plain(material):
            return {}
        if hasattr(material, "diffuse"):  # as in OBJ, whose surfaces are not metal
            name, material = material.name, material.to_pbr()
            material.name, material.metallicFactor = name, 0
            material.alphaMode = "BLEND" if base_colour(material)[3] < 255 else None

        def fields(values: tuple[str, ...], textures: tuple[str, ...]) -> dict[str, Any]:
            given = {key: getattr(material, key) for key in (*values, *textures)}
            return {
                key: self._texture(value) if key in textures else np.asarray(value).tolist()
                for key, value in given.items()
                if value is not None
            }

        pbr = fields(names.PBR_VALUES, names.PBR_TEXTURES)
        pbr["baseColorFactor"] = (base_colour(material) / 255).tolist()
        return {**fields(names.OTHER_VALUES, names.OTHER_TEXTURES), "pbrMetallicRoughness": pbr}

    def _texture(self, image: Any) -> dict[str, Any]:
        from loopdraw.io.meshes.gltf_materials import SAMPLER, STRENGTH
        from loopdraw.io.meshes.textures import encode_texture

        (data, suffix), sampler = encode_texture(image), image.info.get(SAMPLER)
        if (key := (data, repr(sampler))) not in self._textures:
            kind = "image/png" if suffix == "png" else "image/jpeg"
            texture = {
                "source": self._add("images", {"bufferView": self._view(data), "mimeType": kind})
            }
            if sampler:
                texture["sampler"] = self._add("samplers", sampler)
            self._textures[key] = self._add("textures", texture)
        return {"index": self._textures[key], **image.info.get(STRENGTH, {})}
