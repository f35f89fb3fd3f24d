"""Geomview OFF, with any of its colour, normal and texture columns."""

import re
from pathlib import Path

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.surface.triangles import check_face_count
from loopdraw.io.meshes.contents import Contents
from loopdraw.io.meshes.text import batches, columns, content, corner_lists, open_text
from loopdraw.io.meshes.triangulation import triangulate

_KEYWORD = re.compile(r"(?:ST)?C?N?C?OFF", re.IGNORECASE)
_COUNTS = re.compile(r"\s*(\d{1,18})\s+(\d{1,18})(?:\s+\d+)?")


def read(path: Path, appearance: bool = False) -> Contents:
    with open_text(path) as file:
        lines = content(file)
        header = next(lines, "")
        if keyword := _KEYWORD.match(header):  # it is optional, and the counts may share its line
            header = header[keyword.end() :] or next(lines, "")
        if not header:
            raise InputError("is empty or truncated: it ends before the counts of an OFF file")
        if not (counts := _COUNTS.fullmatch(header)):
            raise InputError(
                f"is not a 3D text OFF file: {header[:40]!r} stands where the counts of vertices "
                "and faces belong"
            )
        check_face_count(int(counts[2]))
        points, corners, sizes = [np.empty((0, 3))], [np.empty(0, int)], [np.empty(0, int)]
        for rows in batches(lines, int(counts[1]), "vertices"):
            points.append(columns(rows, (0, 1, 2), float, "vertex"))
        for rows in batches(lines, int(counts[2]), "faces"):
            sizes.append(columns(rows, [0], int, "face")[:, 0])
            corners.append(corner_lists(rows, sizes[-1], 1))
    vertices = np.concatenate(points)
    return Contents(*triangulate(vertices, np.concatenate(corners), np.concatenate(sizes)))
