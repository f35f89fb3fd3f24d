"""The JSON document of a glTF 2 file, and the arrays in its buffers."""

import base64
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from loopdraw.errors import InputError
from loopdraw.files import check_readable, parse_json
from loopdraw.geometry.surface.triangles import check_face_count
from loopdraw.io.meshes.contents import file_beside
from loopdraw.limits import MAX_MESH_BYTES

COMPONENT_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
DRACO = "KHR_draco_mesh_compression"


@contextmanager
def reading_gltf() -> Iterator[None]:
    """Turn the errors of following a damaged document into an `InputError`."""
    try:
        yield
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
        raise InputError("is not valid glTF: a value has the wrong type or size") from error


def extension(item: dict[str, Any], name: str) -> dict[str, Any]:
    """The fields that the extension `name` adds to `item`; empty if it adds none."""
    return item.get("extensions", {}).get(name, {})


class GltfData:
    """A .gltf or .glb file. Buffers are read when first needed."""

    def __init__(self, path: Path) -> None:
        text, self._packed = _unpack(path.read_bytes())
        self.folder, self.document = path.parent, parse_json(text)
        self._buffer = cache(self._read_buffer)

    def item(self, kind: str, index: int) -> Any:
        """Number `index` of the document's list `kind`, such as "nodes"."""
        if not 0 <= index < len(self.document.get(kind, ())):
            raise InputError(f"it names number {index} of its {kind}, which does not exist")
        return self.document[kind][index]

    def buffer_files(self) -> list[Path]:
        """The other files that hold its buffers."""
        uris = [buffer.get("uri", "data:") for buffer in self.document.get("buffers", ())]
        return [file_beside(self.folder, unquote(u)) for u in uris if not u.startswith("data:")]

    def view(self, index: int) -> memoryview:
        """The bytes of a buffer view."""
        view = self.item("bufferViews", index)
        if (start := view.get("byteOffset", 0)) < 0:
            raise InputError("is not valid glTF: a buffer view has a negative offset")
        return self._buffer(view["buffer"])[start : start + view["byteLength"]]

    def accessor(self, index: int) -> np.ndarray:
        """An accessor's (count, width) values."""
        accessor = self.item("accessors", index)
        kind, width = np.dtype(COMPONENT_TYPES[accessor["componentType"]]), WIDTHS[accessor["type"]]
        check_face_count((count := accessor["count"]) // 3)
        if "bufferView" in accessor:
            values = self._array(accessor, kind, count, width)
        else:
            values = np.zeros((count, width), kind)
        if sparse := accessor.get("sparse"):
            places = np.dtype(COMPONENT_TYPES[sparse["indices"]["componentType"]])
            rows = self._array(sparse["indices"], places, sparse["count"], 1).ravel()
            values = values.copy()
            values[rows] = self._array(sparse["values"], kind, sparse["count"], width)
        return _normalized(values, accessor)

    def primitive(
        self, primitive: dict[str, Any]
    ) -> tuple[Callable[[str], np.ndarray], np.ndarray | None]:
        """A function that gives each attribute by name, and the vertex indices if there are any."""
        names, draco = primitive["attributes"], extension(primitive, DRACO)
        decoded = _decode_draco(self.view(draco["bufferView"])) if draco else None

        def attribute(name: str) -> np.ndarray:
            if decoded is None or name not in draco["attributes"]:
                return self.accessor(names[name])
            values = decoded.get_attribute_by_unique_id(draco["attributes"][name])["data"]
            return _normalized(np.asarray(values), self.item("accessors", names[name]))

        if decoded is not None:
            return attribute, np.asarray(decoded.faces, np.int64).ravel()
        if "indices" in primitive:
            return attribute, self.accessor(primitive["indices"]).ravel().astype(np.int64)
        return attribute, None

    def _array(self, source: dict[str, Any], kind: np.dtype, count: int, width: int) -> np.ndarray:
        data, skip = self.view(source["bufferView"]), source.get("byteOffset", 0)
        stride = self.item("bufferViews", source["bufferView"]).get("byteStride")
        stride = stride or kind.itemsize * width
        needed = skip + stride * (count - 1) + kind.itemsize * width
        if min(skip, stride, count) < 0 or needed > len(data):
            raise InputError("is truncated or damaged: a buffer holds less than is read from it")
        return np.ndarray((count, width), kind, data, skip, (stride, kind.itemsize))

    def _read_buffer(self, index: int) -> memoryview:
        uri = self.item("buffers", index).get("uri")
        if uri is None:
            return self._packed
        if uri.startswith("data:"):
            return memoryview(embedded_bytes(uri))
        file = check_readable(file_beside(self.folder, unquote(uri)), MAX_MESH_BYTES)
        return memoryview(file.read_bytes())


def embedded_bytes(uri: str) -> bytes:
    """The content of a `data:` URI."""
    try:
        return base64.b64decode(uri.partition(",")[2])
    except ValueError as error:
        raise InputError("is truncated or damaged: its embedded data is not base64") from error


def _unpack(data: bytes) -> tuple[bytes, memoryview]:
    """The JSON of a file, and its packed buffer if it has one."""
    if not data.startswith(b"glTF"):
        return data, memoryview(b"")
    if len(data) < 20:
        raise InputError("is truncated: it ends inside its header")
    version, length, text = struct.unpack("<3I", data[4:16])
    if length > len(data):
        raise InputError(f"is truncated: {length:,} bytes announced, {len(data):,} present")
    if version != 2:
        raise InputError(f"is glTF version {version}; only version 2 can be read")
    return data[20 : 20 + text].rstrip(b"\0"), memoryview(data)[28 + text :]


def _normalized(values: np.ndarray, accessor: dict[str, Any]) -> np.ndarray:
    if accessor.get("normalized") and values.dtype.kind != "f":
        return np.maximum(values / np.iinfo(COMPONENT_TYPES[accessor["componentType"]]).max, -1)
    return values


def _decode_draco(data: memoryview) -> Any:
    import DracoPy

    try:
        return DracoPy.decode(bytes(data))
    except Exception as error:  # its own errors share no narrower class
        raise InputError("its Draco-compressed data is damaged") from error
