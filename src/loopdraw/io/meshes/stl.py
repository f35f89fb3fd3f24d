"""STL, binary and text."""

from pathlib import Path

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.surface.triangles import check_face_count
from loopdraw.io.meshes.contents import Contents
from loopdraw.io.meshes.text import batches, columns, content, open_text, truncated
from loopdraw.io.meshes.triangulation import triangulate

_HEADER = 84
_LEAST_TEXT_AS_COUNT = 0x09000000  # four bytes of text give a larger count; no real mesh does
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])


def read(path: Path, appearance: bool = False) -> Contents:
    with path.open("rb") as file:
        announced = int.from_bytes(file.read(_HEADER)[80:], "little")
    present, spare = divmod(path.stat().st_size - _HEADER, _FACET.itemsize)
    # Binary files may begin with "solid" too, so the length and the content decide.
    if (present, spare) != (announced, 0) and _is_text(path):
        return Contents(*_read_text(path))
    if (present, spare) != (announced, 0) and announced > _LEAST_TEXT_AS_COUNT:
        raise InputError("is not an STL file: it has neither facets as text nor a binary header")
    if present < 0:
        raise InputError("is truncated: it ends inside the header of an STL file")
    if present < announced:
        raise truncated("triangles", announced, present)
    count = present if announced == spare == 0 else announced  # some programs never fill it in
    check_face_count(count)
    corners = np.fromfile(path, _FACET, count, offset=_HEADER)["corners"].reshape(-1, 3)
    return Contents(corners, np.arange(3 * count).reshape(-1, 3))


def _is_text(path: Path) -> bool:
    with open_text(path) as file:
        start = file.read(1024).lower()
    if "endsolid" in start and "vertex" in start:  # so short that its padding is here too
        return True
    return "\0" not in start[80:] and ("solid" in start or "facet" in start)


def _read_text(path: Path) -> tuple[np.ndarray, np.ndarray]:
    points, ends, count, last = [np.empty((0, 3))], [np.zeros(1, np.int64)], 0, ""
    with open_text(path) as file:
        for rows in batches(content(map(str.lower, file))):
            keys = np.array(rows, dtype="U6")
            listed = [rows[i] for i in np.flatnonzero(keys == "vertex").tolist()]
            points.append(columns(listed, (1, 2, 3), float, "vertex"))
            ends.append(count + (keys == "vertex").cumsum()[keys == "endloo"])
            count, last = count + len(listed), rows[-1]
            check_face_count(count // 3)
    sizes = np.diff(np.concatenate(ends))
    if sizes.sum() != count or (count and "endsolid" not in last.replace(" ", "")):
        raise InputError("is truncated: it ends before 'endsolid'")
    if sizes.min(initial=3) < 3:
        raise InputError(f"facet {sizes.argmin() + 1:,} has fewer than three vertices")
    return triangulate(np.concatenate(points), np.arange(count), sizes)
