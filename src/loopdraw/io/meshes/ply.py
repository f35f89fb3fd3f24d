"""PLY, as text and in both byte orders."""

import io
import re
import struct
from array import array
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.surface.appearance import Appearance, colour_bytes
from loopdraw.geometry.surface.triangles import check_face_count
from loopdraw.io.meshes.contents import Contents
from loopdraw.io.meshes.text import batches, columns, content, corner_lists, truncated
from loopdraw.io.meshes.triangulation import strip_triangles, triangle_corners, triangulate

_HEADER_END = re.compile(rb"(?<=[\r\n])\s{0,9}end_header[ \t]*")
_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_CODES = {
    **dict(zip(("char", "uchar", "short", "ushort", "int", "uint", "float", "double"), "bBhHiIfd")),
    **dict(zip(("int8", "uint8", "int16", "uint16", "int32", "uint32"), "bBhHiI")),
    **dict(zip(("int64", "uint64", "float32", "float64"), "qQfd")),
}
_COLOUR_NAMES = [
    ("red", "green", "blue"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
    ("r", "g", "b"),
]
_UV_NAMES = [("s", "t"), ("u", "v"), ("texture_u", "texture_v"), ("texture_s", "texture_t")]
_APPEARANCE_NAMES = {"alpha", "texnumber", *chain(*_COLOUR_NAMES, *_UV_NAMES)}
_TEXTURE_FILE = re.compile(r"^\s*comment\s+TextureFile[ \t]+([^\r\n]*\S)", re.I | re.M)

# For each property read, its values end to end, and how many each record has.
PropertyValues = dict[str, tuple[np.ndarray, np.ndarray]]


class Property(NamedTuple):
    """A field that the header declares, with its NumPy type code."""

    name: str
    code: str
    size_code: str  # empty unless it is a list


class Element(NamedTuple):
    """A table that the header declares, such as the vertices."""

    name: str
    records: int
    properties: list[Property]
    appearance: bool  # whether colours and UVs are wanted

    @property
    def index_list(self) -> str:
        lists = [each.name for each in self.properties if each.size_code]
        return next(iter([name for name in lists if name.startswith("vertex_ind")] or lists), "")

    @property
    def wanted(self) -> set[str]:
        singles = {each.name for each in self.properties if not each.size_code}
        lists = {each.name for each in self.properties if each.size_code}
        extra = singles & _APPEARANCE_NAMES if self.appearance else set()
        if self.name == "vertex":
            return singles & set("xyz") | extra
        if self.name not in ("face", "tristrips"):
            return set()
        return lists & {self.index_list, "texcoord" if self.appearance else ""} | extra


def read(path: Path, appearance: bool = False) -> Contents:
    data = path.read_bytes()
    if not data[:64].decode("utf-8-sig", "replace").lstrip().lower().startswith("ply"):
        raise InputError("is not a PLY file: it does not begin with 'ply'")
    if not (end := _HEADER_END.search(data, 0, 2**20)):
        raise InputError("is truncated: its header has no 'end_header'")
    header = data[: end.start()].decode("utf-8", "replace")
    order, elements = _header(header.splitlines(), appearance)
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
    if not set("xyz") <= tables.get("vertex", {}).keys():
        raise InputError("has no faces: it lacks vertices with x, y and z")
    vertices = np.column_stack([tables["vertex"][axis][0] for axis in "xyz"]).astype(np.float64)
    named = {element.name: element for element in elements}
    lists = {name: tables[name].get(element.index_list) for name, element in named.items()}
    if strips := lists.get("tristrips"):
        joined = np.insert(strips[0].astype(np.int64), strips[1].cumsum(), -1)
        corners = strip_triangles(joined).ravel()
        sizes, tables["face"] = np.full(len(corners) // 3, 3), {}
    else:
        corners, sizes = lists.get("face") or np.empty((2, 0), np.int64)
    corners = corners.astype(np.int64)
    tables.setdefault("face", {})
    if len(tables["vertex"]) == 3 and len(tables["face"]) <= 1:  # only geometry was read
        return Contents(*triangulate(vertices, corners, sizes))
    chosen, polygons = triangle_corners(vertices, corners, sizes)
    found = Appearance(vertex_colours=_colours(tables["vertex"], named["vertex"]))
    if tables["face"] and (colours := _colours(tables["face"], named["face"])) is not None:
        found.face_colours = colours[polygons]
    if (uv := _corner_uv(tables["vertex"], tables["face"], corners, sizes)) is not None:
        found.corner_uv = uv[chosen]
        numbers = tables["face"].get("texnumber", [np.zeros(len(sizes))])[0][polygons]
        _add_textures(found, path.parent, _TEXTURE_FILE.findall(header), numbers)
    return Contents(vertices, corners[chosen], found)


def _colours(table: PropertyValues, element: Element) -> np.ndarray | None:
    for names in _COLOUR_NAMES:
        if set(names) <= table.keys():
            values = np.column_stack([table[k][0] for k in (*names, "alpha") if k in table])
            code = next(each.code for each in element.properties if each.name == names[0])
            if code in "fd":
                return colour_bytes(values, 255 if values.max(initial=0) > 2 else 1)
            return colour_bytes(values, 65535 if values.max(initial=0) > 255 else 255)
    return None


def _corner_uv(
    vertex: PropertyValues, face: PropertyValues, corners: np.ndarray, sizes: np.ndarray
) -> np.ndarray | None:
    """A UV for each of `corners`: from the faces' own lists, or else from the vertices."""
    if "texcoord" in face:
        values, counts = face["texcoord"]
        if (whole := counts == 2 * sizes).any():
            uv = np.zeros((len(corners), 2))
            uv[whole.repeat(sizes)] = values[whole.repeat(counts)].reshape(-1, 2)
            return uv
    for names in _UV_NAMES:
        if set(names) <= vertex.keys():
            uv = np.column_stack([vertex[name][0] for name in names]).astype(np.float64)
            return uv.take(corners, axis=0, mode="clip")
    return None


def _add_textures(found: Appearance, folder: Path, names: list[str], numbers: np.ndarray) -> None:
    """Make a material of each texture file. `numbers` says which one each face has."""
    from loopdraw.geometry.surface.materials import plain_material
    from loopdraw.io.meshes.textures import find_beside, open_texture

    known = np.where(np.isin(numbers, range(len(names))), numbers, -1).astype(int)
    used, found.face_materials = np.unique(known, return_inverse=True)
    for number in used:
        found.materials.append(material := plain_material())
        if number >= 0:
            try:
                path = find_beside(folder, names[number])
                material.image, material.name = (
                    open_texture(path.read_bytes(), path.name),
                    path.stem,
                )
            except InputError as error:
                found.unread.append(str(error))


def _plural(element: Element) -> str:
    return {"vertex": "vertices", "face": "faces"}.get(element.name, f"{element.name!r} records")


def _header(lines: list[str], appearance: bool) -> tuple[str, list[Element]]:
    order, elements = None, []
    for line in lines:
        try:
            match line.lower().split():
                case ["format", name, *_]:
                    order = _ORDERS[name]
                case ["element", name, count] if count.isdigit():
                    elements.append(Element(name, int(count), [], appearance))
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
                    kind = int if each.name == element.index_list else float
                    found[each.name][0].append(corner_lists(rows, sizes, column + 1, kind))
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
