"""Wavefront OBJ."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.surface.triangles import check_face_count
from loopdraw.io.meshes.text import batches, columns, content, corner_lists, open_text
from loopdraw.io.meshes.triangulation import triangulate

_TEXTURE_AND_NORMAL = re.compile(r"/\S*")


def read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    points, corners, sizes = [np.empty((0, 3))], [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    vertex_count = face_count = 0
    with open_text(path) as file:
        for rows in batches(_statements(content(file))):
            keys = np.array(rows, dtype="U2")
            is_vertex, is_face = (np.char.rstrip(keys) == key for key in "vf")
            listed = [rows[i] for i in np.flatnonzero(is_vertex).tolist()]
            points.append(columns(listed, (1, 2, 3), float, "vertex"))
            if is_face.any():
                faces = "\n".join([rows[i] for i in np.flatnonzero(is_face).tolist()])
                listed = _TEXTURE_AND_NORMAL.sub("", faces).split("\n")
                sizes.append(np.array([len(row.split()) - 1 for row in listed]))
                check_face_count(face_count := face_count + len(listed))
                before = (vertex_count + is_vertex.cumsum())[is_face].repeat(sizes[-1])
                corners.append(_from_zero(corner_lists(listed, sizes[-1], 1), before))
            vertex_count += len(points[-1])
    return triangulate(np.concatenate(points), np.concatenate(corners), np.concatenate(sizes))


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
