"""glTF 2, packed (.glb) or not: the triangles of its scene, at rest."""

import base64
import json
import struct
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

import numpy as np

from loopdraw.errors import InputError
from loopdraw.files import check_readable
from loopdraw.geometry.surface.triangles import check_face_count
from loopdraw.io.meshes.scene_graph import Node, Placed, flatten
from loopdraw.io.meshes.triangulation import strip_triangles
from loopdraw.limits import MAX_INSTANCES, MAX_MESH_BYTES

_KINDS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_COMPRESSIONS = ("draco", "meshopt")


def read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    try:
        return _Asset(path).triangles()
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"is not valid glTF: {error} is missing or unknown") from error
    except (
        IndexError,
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise InputError(f"is truncated, or is not valid glTF: {error}") from error


def _unpack(data: bytes) -> tuple[bytes, memoryview]:
    """The JSON of a file, and its packed buffer if it has one."""
    if not data.startswith(b"glTF"):
        return data, memoryview(b"")
    version, length, text = struct.unpack("<3I", data[4:16].ljust(12, b"\xff"))
    if length > len(data):
        raise InputError(f"is truncated: {length:,} bytes announced, {len(data):,} present")
    if version != 2:
        raise InputError(f"is glTF version {version}; only version 2 can be read")
    return data[20 : 20 + text].rstrip(b"\0"), memoryview(data)[28 + text :]


def _matrix(
    translation: Any = (0, 0, 0), rotation: Any = (0, 0, 0, 1), scale: Any = (1, 1, 1)
) -> np.ndarray:
    x, y, z, w = np.array(rotation, dtype=np.float64) / np.linalg.norm(rotation)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * scale
    matrix[:3, 3] = translation
    return matrix


class _Asset:
    def __init__(self, path: Path) -> None:
        text, self._packed = _unpack(path.read_bytes())
        self._folder, self._document = path.parent, json.loads(text)
        self._buffer = cache(self._read_buffer)
        self._faces = 0

    def triangles(self) -> tuple[np.ndarray, np.ndarray]:
        document = self._document
        if not (version := str(document["asset"].get("version", 2))).startswith("2"):
            raise InputError(f"is glTF version {version[:10]}; only version 2 can be read")
        for name in document.get("extensionsRequired", ()):
            if any(word in name.lower() for word in _COMPRESSIONS):
                raise InputError(f"is compressed with {name[:40]}; export it without compression")
        nodes = document.get("nodes", [])
        if document.get("scenes"):
            roots = self._item("scenes", document.get("scene", 0)).get("nodes", [])
        else:
            children = {child for node in nodes for child in node.get("children", ())}
            roots = [index for index in range(len(nodes)) if index not in children]
        meshes = range(0 if roots else len(document.get("meshes", ())))
        placed = self._place(roots) + [(("meshes", index), np.eye(4)) for index in meshes]
        return flatten(placed, self._node)

    def _item(self, kind: str, index: int) -> Any:
        if not 0 <= index < len(self._document.get(kind, ())):
            raise InputError(f"it names number {index} of its {kind}, which does not exist")
        return self._document[kind][index]

    def _place(self, indices: list[int]) -> Placed:
        placed: Placed = []
        for index in indices:
            node = self._item("nodes", index)
            if "matrix" in node:
                matrix = np.array(node["matrix"], dtype=np.float64).reshape(4, 4).T
            else:
                matrix = _matrix(
                    **{k: node[k] for k in node.keys() & {"translation", "rotation", "scale"}}
                )
            placed.append((("nodes", index), matrix))
        return placed

    def _node(self, key: tuple[str, int]) -> Node:
        item = self._item(*key)
        if key[0] == "meshes":
            surfaces = [
                each
                for each in item["primitives"]
                if each.get("mode", _TRIANGLES) >= _TRIANGLES and "POSITION" in each["attributes"]
            ]
            return Node([self._primitive(each) for each in surfaces], [])
        children = self._place(item.get("children", []))
        if "mesh" in item:
            children += [(("meshes", item["mesh"]), matrix) for matrix in self._copies(item)]
        return Node([], children)

    def _copies(self, node: dict[str, Any]) -> list[np.ndarray]:
        instancing = node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {})
        fields = {
            name.lower(): self._accessor(index)[: MAX_INSTANCES + 1]
            for name, index in instancing.get("attributes", {}).items()
            if not name.startswith("_")
        }
        return [_matrix(**dict(zip(fields, row))) for row in zip(*fields.values())] or [np.eye(4)]

    def _primitive(self, primitive: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        vertices = self._accessor(primitive["attributes"]["POSITION"])
        if vertices.shape[1] != 3:
            raise InputError("its positions are not 3D")
        if "indices" in primitive:
            corners = self._accessor(primitive["indices"]).ravel().astype(np.int64)
        else:
            corners = np.arange(len(vertices))
        if (mode := primitive.get("mode")) == _STRIP:
            faces = strip_triangles(corners)
        elif mode == _FAN:
            faces = np.column_stack(
                [corners[1:-1], corners[2:], corners[:1].repeat(len(corners[2:]))]
            )
        else:
            faces = corners[: len(corners) // 3 * 3].reshape(-1, 3)
        self._faces += len(faces)
        check_face_count(self._faces)
        return vertices, faces

    def _accessor(self, index: int) -> np.ndarray:
        accessor = self._item("accessors", index)
        kind, width = np.dtype(_KINDS[accessor["componentType"]]), _WIDTHS[accessor["type"]]
        check_face_count((count := accessor["count"]) // 3)
        if "bufferView" in accessor:
            values = self._view(accessor, kind, count, width)
        else:
            values = np.zeros((count, width), kind)
        if sparse := accessor.get("sparse"):
            places = np.dtype(_KINDS[sparse["indices"]["componentType"]])
            rows = self._view(sparse["indices"], places, sparse["count"], 1).ravel()
            values = values.copy()
            values[rows] = self._view(sparse["values"], kind, sparse["count"], width)
        if accessor.get("normalized") and kind.kind != "f":
            return np.maximum(values / np.iinfo(kind).max, -1)
        return values

    def _view(self, source: dict[str, Any], kind: np.dtype, count: int, width: int) -> np.ndarray:
        view = self._item("bufferViews", source["bufferView"])
        start, skip = view.get("byteOffset", 0), source.get("byteOffset", 0)
        data = self._buffer(view["buffer"])[start : start + view["byteLength"]]
        stride = view.get("byteStride") or kind.itemsize * width
        needed = skip + stride * (count - 1) + kind.itemsize * width
        if min(start, skip, stride, count) < 0 or needed > len(data):
            raise InputError(
                f"is truncated: it needs {needed:,} bytes of a {len(data):,}-byte view"
            )
        return np.ndarray((count, width), kind, data, skip, (stride, kind.itemsize))

    def _read_buffer(self, index: int) -> memoryview:
        uri = self._item("buffers", index).get("uri")
        if uri is None:
            return self._packed
        if uri.startswith("data:"):
            return memoryview(base64.b64decode(uri.partition(",")[2]))
        name = PureWindowsPath(unquote(uri))  # takes both kinds of slash
        if name.anchor or ".." in name.parts or ":" in uri:
            raise InputError(f"its buffer {uri[:60]!r} is outside its own folder")
        file = check_readable(self._folder.joinpath(*name.parts), MAX_MESH_BYTES)
        return memoryview(file.read_bytes())
