"""3MF: the build's objects in mm, with components from any part of the package."""

import posixpath
import zipfile
import zlib
from array import array
from functools import cache
from pathlib import Path
from urllib.parse import unquote
from xml.parsers import expat

import numpy as np

from loopdraw.errors import InputError, check_choice
from loopdraw.geometry.surface.triangles import check_face_count
from loopdraw.io.meshes.scene_graph import Node, Placed, flatten
from loopdraw.limits import MAX_MESH_BYTES

_MILLIMETRES = {
    "micron": 0.001,
    "millimeter": 1.0,
    "centimeter": 10.0,
    "inch": 25.4,
    "foot": 304.8,
    "meter": 1000.0,
}
_SUPPORTS = ("support", "solidsupport")


class _PackagePart:
    """What one XML file of the package says, gathered as it streams past."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self.name, self.unit, self.main = name, "millimeter", "3d/3dmodel.model"
        self.objects: dict[str, tuple[array[float], array[int], Placed]] = {}
        self.build: Placed = []
        self._object: tuple[array[float], array[int], Placed] = array("d"), array("q"), []
        members = {_part_name(member.filename): member for member in archive.infolist()}
        if name not in members:
            raise InputError(f"is not a whole 3MF package: it lacks {name!r}")
        if members[name].file_size > MAX_MESH_BYTES:
            raise InputError(f"unpacks to more than the limit of {MAX_MESH_BYTES:,} bytes")
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._start
        parser.StartDoctypeDeclHandler = _refuse_doctype
        with archive.open(members[name]) as file:
            while chunk := file.read(2**20):
                parser.Parse(chunk)
                check_face_count(len(self._object[1]) // 3)
        parser.Parse(b"", True)

    def _start(self, tag: str, fields: dict[str, str]) -> None:
        match tag.rpartition(":")[2]:
            case "triangle":
                self._object[1].extend((int(fields["v1"]), int(fields["v2"]), int(fields["v3"])))
            case "vertex" if "z" in fields:  # those of the slice extension are flat
                self._object[0].extend((float(fields["x"]), float(fields["y"]), float(fields["z"])))
            case "object":
                self._object = array("d"), array("q"), []
                support = fields.get("type") in _SUPPORTS
                self.objects[fields["id"]] = (
                    (array("d"), array("q"), []) if support else self._object
                )
            case "component":
                self._object[2].append(self._reference(fields))
            case "item":
                self.build.append(self._reference(fields))
            case "model":
                self.unit = fields.get("unit", self.unit)
            case "Relationship" if fields.get("Type", "").endswith("/3dmodel"):
                self.main = _part_name(fields["Target"])

    def _reference(self, fields: dict[str, str]) -> tuple[tuple[str, str], np.ndarray]:
        paths = [_part_name(value) for key, value in fields.items() if key.endswith(":path")]
        matrix = np.eye(4)
        if numbers := fields.get("transform", "").split():
            matrix[:3] = np.array(numbers, dtype=np.float64).reshape(4, 3).T
        return (paths[0] if paths else self.name, fields["objectid"]), matrix


def _part_name(name: str) -> str:
    return posixpath.normpath("/" + unquote(name).replace("\\", "/")).lstrip("/").lower()


def _refuse_doctype(*_: object) -> None:
    raise InputError("has an XML document type declaration, which 3MF forbids")


def read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    try:
        with zipfile.ZipFile(path) as archive:
            return _read_package(archive)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise InputError(f"is truncated, or is not a 3MF (zip) package: {error}") from error
    except KeyError as error:
        raise InputError(f"is not valid 3MF: an element lacks its {error}") from error
    except (expat.ExpatError, ValueError, OverflowError, LookupError) as error:
        raise InputError(f"is not valid 3MF: {error}") from error


def _read_package(archive: zipfile.ZipFile) -> tuple[np.ndarray, np.ndarray]:
    part = cache(lambda name: _PackagePart(archive, name))

    def read_node(key: tuple[str, str]) -> Node:
        name, number = key
        if number not in part(name).objects:
            raise InputError(f"it places object {number[:20]!r}, which it does not define")
        points, corners, children = part(name).objects[number]
        mesh = np.asarray(points).reshape(-1, 3), np.asarray(corners).reshape(-1, 3)
        return Node([mesh], children)

    main = part(part("_rels/.rels").main)
    scale = _MILLIMETRES[check_choice("its unit", main.unit.lower(), _MILLIMETRES)]
    vertices, faces = flatten(main.build, read_node)
    return vertices * scale, faces
