"""PLY, as text and in both byte orders."""

import io
import re
import struct
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.surface.triangles import check_face_count
from loopdraw.io.meshes.text import batches, columns, content, corner_lists, truncated
from loopdraw.io.meshes.triangulation import strip_triangles, triangulate

_HEADER_END = re.compile(rb"(?<=[\r\n])\s{0,9}end_header[ \t]*")
_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_CODES = {
    **dict(zip(("char", "uchar", "short", "ushort", "int", "uint", "float", "double"), "bBhHiIfd")),
    **dict(zip(("int8", "uint8", "int16", "uint16", "int32", "uint32"), "bBhHiI")),
    **dict(zip(("int64", "uint64", "float32", "float64"), "qQfd")),
}

# For each property read, its values end to end, and how many each record has.
PropertyValues = dict[str, tuple[np.ndarray, np.ndarray]]


class Property(NamedTuple):
    name: str
    code: str
    size_code: str  # empty unless it is a list


class Element(NamedTuple):
    name: str
    records: int
    properties: list[Property]

    @property
    def wanted(self) -> set[str]:
        if self.name == "vertex":
            return {each.name for each in self.properties if not each.size_code} & set("xyz")
        lists = [each.name for each in self.properties if each.size_code]
        indices = [name for name in lists if name.startswith("vertex_ind")] or lists
        return set(indices[:1]) if self.name in ("face", "tristrips") else set()


def read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    data = path.read_bytes()
    if not data[:64].decode("utf-8-sig", "replace").lstrip().lower().startswith("ply"):
        raise InputError("is not a PLY file: it does not begin with 'ply'")
    if not (end := _HEADER_END.search(data, 0, 2**20)):
        raise InputError("is truncated: its header has no 'end_header'")
    order, elements = _header(data[: end.start()].decode("latin-1").splitlines())
    while elements and not elements[-1].wanted:
        elements.pop()
    # In binary, a line feed after a carriage return is data unless the header's lines have both.
    crlf = data.startswith(b"\r\n", end.end()) and b"\r\n" in data[: end.start()]
    offset, tables = end.end() + 1 + crlf, {}
    stream = io.BytesIO(data)
    stream.seek(offset)
    lines = content(io.TextIOWrapper(stream, "latin-1"))
    for element in elements:
        if order:
            tables[element.name], offset = _binary(data, offset, element, order)
        else:
            tables[element.name] = _text(batches(lines, element.records, _plural(element)), element)
    if len(tables.get("vertex", ())) < 3:
        raise InputError("has no faces: it lacks vertices with x, y and z")
    vertices = np.column_stack([tables["vertex"][axis][0] for axis in "xyz"]).astype(np.float64)
    for strips, sizes in tables.get("tristrips", {}).values():
        faces = strip_triangles(np.insert(strips.astype(np.int64), sizes.cumsum(), -1))
        return vertices, faces
    corners, sizes = next(iter(tables.get("face", {}).values()), np.empty((2, 0), np.int64))
    return triangulate(vertices, corners.astype(np.int64), sizes)


def _plural(element: Element) -> str:
    return {"vertex": "vertices", "face": "faces"}.get(element.name, f"{element.name!r} records")


def _header(lines: list[str]) -> tuple[str, list[Element]]:
    order, elements = None, []
    for line in lines:
        try:
            match line.lower().split():
                case ["format", name, *_]:
                    order = _ORDERS[name]
                case ["element", name, count] if count.isdigit():
                    elements.append(Element(name, int(count), []))
                case ["property", "list", size, kind, name] if _CODES[size] not in "fd":
                    elements[-1].properties.append(Property(name, _CODES[kind], _CODES[size]))
                case ["property", kind, name, *_]:
                    elements[-1].properties.append(Property(name, _CODES[kind], ""))
                case ["element" | "property", *_]:
                    raise ValueError(line)
        except (LookupError, ValueError) as error:
            raise InputError(f"the header line {line[:60]!r} is not valid PLY") from error
    if order is None:
        raise InputError("its header has no 'format' line")
    check_face_count(sum(element.records for element in elements if element.name == "face"))
    return order, [element for element in elements if element.properties]


def _text(blocks: Iterator[list[str]], element: Element) -> PropertyValues:
    found = {name: ([np.empty(0, np.int64)], [np.empty(0, np.int64)]) for name in element.wanted}
    for rows in blocks:
        column, left = 0, element.wanted
        for each in element.properties:
            if not left:
                break
            if each.size_code:
                sizes = columns(rows, [column], int, element.name)[:, 0]
            if each.name in left:
                left.remove(each.name)
                if each.size_code:
                    found[each.name][0].append(corner_lists(rows, sizes, column + 1))
                    found[each.name][1].append(sizes)
                else:
                    found[each.name][0].append(columns(rows, [column], float, element.name)[:, 0])
            column += 1
            if each.size_code and left:  # drop this list, so that the later columns line up
                skips = (column + sizes.clip(0, 2**31)).tolist()
                rows = [" ".join(["_", *row.split()[skip:]]) for row, skip in zip(rows, skips)]
                column = 1
    return {name: (np.concatenate(a), np.concatenate(b)) for name, (a, b) in found.items()}


def _binary(data: bytes, offset: int, element: Element, order: str) -> tuple[PropertyValues, int]:
    """The wanted properties of the element at `offset`, and where it ends."""
    shortest = sum(struct.calcsize(order + (p.size_code or p.code)) for p in element.properties)
    first, end = _locate_records(data, offset, element, order, min(element.records, 1))
    stride = end - offset
    if element.records and offset + stride * element.records <= len(data):
        # Usually every record is laid out like the first, and each property is one strided view.
        def view(code: str, at: int, size: int) -> np.ndarray:
            kind = np.dtype(order + code)
            return np.ndarray((element.records, size), kind, data, at, (stride, kind.itemsize))

        table = {}
        for each, (at, size) in zip(element.properties, first[0].tolist()):
            size_at = at - struct.calcsize(order + each.size_code)
            if each.size_code and (view(each.size_code, size_at, 1) != size).any():
                break
            if each.name in element.wanted:
                table[each.name] = view(each.code, at, size).ravel(), np.full(element.records, size)
        else:
            return table, offset + stride * element.records
    if offset + shortest * element.records > len(data):
        raise truncated(_plural(element), element.records, (len(data) - offset) // max(stride, 1))
    places, end = _locate_records(data, offset, element, order, element.records)
    table = {}
    for each, (starts, sizes) in zip(element.properties, places.transpose(1, 2, 0)):
        if each.name in element.wanted:
            kind = np.dtype(order + each.code)
            anywhere = np.ndarray(len(data) - kind.itemsize + 1, kind, data, strides=(1,))
            steps = np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)
            table[each.name] = anywhere[starts.repeat(sizes) + steps * kind.itemsize], sizes
    return table, end


def _locate_records(
    data: bytes, offset: int, element: Element, order: str, records: int
) -> tuple[np.ndarray, int]:
    """Where each property of the first `records` starts and how many values it has; their end."""
    layout = [
        (struct.Struct(order + each.size_code), struct.calcsize(order + each.code))
        for each in element.properties
    ]
    places = array("q")
    for record in range(records):
        for counter, width in layout:
            size = 1
            if counter.size and offset + counter.size <= len(data):
                (size,) = counter.unpack_from(data, offset)
            start = offset + counter.size
            offset = start + size * width
            if size < 0 or offset > len(data):
                raise truncated(_plural(element), element.records, record)
            places.extend((start, size))
    return np.array(places, np.int64).reshape(records, len(layout), 2), offset
