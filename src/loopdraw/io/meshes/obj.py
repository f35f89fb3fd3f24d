"""Wavefront OBJ."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.surface.appearance import Appearance, colour_bytes
from loopdraw.geometry.surface.triangles import check_face_count
from loopdraw.io.meshes.contents import Contents
from loopdraw.io.meshes.text import batches, columns, content, corner_lists, open_text
from loopdraw.io.meshes.triangulation import triangle_corners, triangulate

_TEXTURE_AND_NORMAL = re.compile(r"/\S*")
_UV_INDEX = re.compile(r"[ \t][^\s/]+/?([^\s/]*)")


def read(path: Path, appearance: bool = False) -> Contents:
    points, corners, sizes = [np.empty((0, 3))], [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    vertex_count = face_count = 0
    gathered = _AppearanceStatements() if appearance else None
    with open_text(path) as file:
        for rows in batches(_statements(content(file))):
            keys = np.char.rstrip(np.array(rows, dtype="U2"))
            is_vertex, is_face = keys == "v", keys == "f"
            points.append(columns(_pick(rows, is_vertex), (1, 2, 3), float, "vertex"))
            if is_face.any():
                listed = _TEXTURE_AND_NORMAL.sub("", "\n".join(_pick(rows, is_face))).split("\n")
                sizes.append(np.array([len(row.split()) - 1 for row in listed]))
                check_face_count(face_count := face_count + len(listed))
                before = (vertex_count + is_vertex.cumsum())[is_face].repeat(sizes[-1])
                corners.append(_from_zero(corner_lists(listed, sizes[-1], 1), before))
            vertex_count += len(points[-1])
            if gathered:
                gathered.add(rows, keys, sizes[-1] if is_face.any() else sizes[0])
    vertices, indices, counts = np.concatenate(points), np.concatenate(corners), np.hstack(sizes)
    if not gathered or not gathered.found:
        return Contents(*triangulate(vertices, indices, counts))
    chosen, polygons = triangle_corners(vertices, indices, counts)
    return Contents(vertices, indices[chosen], gathered.appearance(path.parent, chosen, polygons))


class _AppearanceStatements:
    """The vertex colours, `vt`, `usemtl` and `mtllib` of a file, gathered batch by batch."""

    def __init__(self) -> None:
        self.colours: list[np.ndarray] = []  # NaN where a vertex has none
        self.uv: list[np.ndarray] = []
        self.uv_indices: list[np.ndarray] = []  # -1 where a corner has none
        self.face_uses: list[np.ndarray] = []  # for each face, its index into `used`
        self.used = [""]  # the name in each `usemtl`
        self.libraries: list[str] = []
        self.coloured = False

    @property
    def found(self) -> bool:
        return self.coloured or bool(self.libraries) or any(map(len, self.uv))

    def add(self, rows: list[str], keys: np.ndarray, sizes: np.ndarray) -> None:
        vertices, is_uv, is_face = _pick(rows, keys == "v"), keys == "vt", keys == "f"
        coloured = np.array([len(row.split()) >= 7 for row in vertices], bool)
        self.colours.append(np.full((len(vertices), 3), np.nan))
        self.colours[-1][coloured] = columns(_pick(vertices, coloured), (4, 5, 6), float, "vertex")
        self.coloured |= bool(coloured.any())
        before = (sum(map(len, self.uv)) + is_uv.cumsum())[is_face].repeat(sizes)
        self.uv.append(columns([f"{row} 0" for row in _pick(rows, is_uv)], (1, 2), float, "UV"))
        indices = np.zeros(len(before), np.int64)
        if "/" in (faces := "\n".join(_pick(rows, is_face))):
            words = [word or "0" for word in _UV_INDEX.findall(faces)]
            if len(words) == len(indices):
                indices = columns(words, [0], int, "UV index")[:, 0]
        self.uv_indices.append(np.where(indices < 0, before + indices, indices - 1))
        self.face_uses.append((len(self.used) - 1 + (keys == "us").cumsum())[is_face])
        self.used += [row[len("usemtl") :].strip() for row in _pick(rows, keys == "us")]
        self.libraries += [row[len("mtllib") :].strip() for row in _pick(rows, keys == "mt")]

    def appearance(self, folder: Path, corners: np.ndarray, polygons: np.ndarray) -> Appearance:
        """For the triangles that have these `corners`, and come from these `polygons`."""
        from loopdraw.geometry.surface.materials import plain_material
        from loopdraw.io.meshes.mtl import read_materials

        found = Appearance()
        if self.coloured:
            colours = np.concatenate(self.colours)
            full = 255 if np.nanmax(colours) > 2 else 1  # some programs write bytes
            found.vertex_colours = colour_bytes(np.nan_to_num(colours, nan=full), full)
        uv, indices = np.concatenate(self.uv), np.concatenate(self.uv_indices)[corners]
        if (known := (indices >= 0) & (indices < len(uv))).any():
            found.corner_uv = np.where(known[..., None], uv[indices * known], 0)
        library = read_materials(folder, self.libraries, found.unread)
        uses, face_uses = np.unique(np.concatenate(self.face_uses)[polygons], return_inverse=True)
        names = [self.used[use] if self.used[use] in library else None for use in uses]
        numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        found.materials = [plain_material() if name is None else library[name] for name in numbers]
        found.face_materials = np.array([numbers[name] for name in names])[face_uses]
        return found


def _pick(rows: list[str], chosen: np.ndarray) -> list[str]:
    return [rows[i] for i in np.flatnonzero(chosen).tolist()]


def _statements(lines: Iterator[str]) -> Iterator[str]:
    """`lines`, with geometry that ends in a backslash joined to what follows."""
    for line in lines:
        if line[-1] == "\\" and line[0] in "vf":
            pieces = [line]
            while pieces[-1].endswith("\\"):
                pieces.append(next(lines, ""))
            line = " ".join(pieces).replace("\\", " ")
        yield line


def _from_zero(indices: np.ndarray, before: np.ndarray) -> np.ndarray:
    """Indices count from 1, or if negative back from the `before` vertices listed so far."""
    if not indices.all():
        raise InputError("a face's vertex index is out of range: it is 0, but OBJ counts from 1")
    return np.where(indices < 0, before + indices, indices - 1)
