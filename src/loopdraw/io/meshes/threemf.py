"""3MF: what its build would print, in mm, after boolean shapes and slicers' negative parts."""

import zipfile
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from loopdraw.errors import InputError, check_choice
from loopdraw.geometry.frames import unit_scale, unit_symbol
from loopdraw.geometry.surface.triangles import check_corners, check_face_count
from loopdraw.io.meshes.contents import Contents
from loopdraw.io.meshes.scene_graph import Node, Placed, flatten
from loopdraw.io.meshes.threemf_package import ModelFile, ModelObject, Package, SlicerPart

Mesh = tuple[np.ndarray, np.ndarray]
_SUPPORTS = ("support", "solidsupport")
_OPERATIONS = {"union": "Add", "difference": "Subtract", "intersection": "Intersect"}


def read(path: Path, appearance: bool = False) -> Contents:
    try:
        with zipfile.ZipFile(path) as archive:
            return Contents(*_Build(Package(archive)).mesh())
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise InputError("is truncated or damaged, or is not a 3MF (zip) package") from error
    except KeyError as error:
        raise InputError(f"is not valid 3MF: an element lacks its {error}") from error
    except (ValueError, OverflowError, LookupError) as error:
        raise InputError("is not valid 3MF: a number, a matrix or a name is malformed") from error


class _Build:
    """Keys of its scene graph are (model file, object id)."""

    def __init__(self, package: Package) -> None:
        self._model = cache(lambda name: ModelFile(package, name))
        self._main = self._model(package.main_model())
        self._slicer_parts = package.slicer_parts()
        self._node = cache(self._read_node)
        self._operand_faces = 0

    def mesh(self) -> Mesh:
        if not (units := unit_symbol(self._main.unit)):
            raise InputError(f"its unit {self._main.unit[:20]!r} is not one that 3MF has")
        vertices, faces = flatten(self._main.build or self._main.unprintable, self._node)
        return vertices * unit_scale(units, "mm"), faces

    def _object(self, key: Any) -> ModelObject:
        name, number = key
        if number not in self._model(name).objects:
            raise InputError(f"it places object {number[:20]!r}, which it does not define")
        return self._model(name).objects[number]

    def _read_node(self, key: tuple[str, str]) -> Node:
        found = self._object(key)
        if found.type in _SUPPORTS:
            return Node([], [])
        if found.operation:
            check_choice("a boolean shape's operation", found.operation, _OPERATIONS)
            return Node([_boolean(self._operands(found.components), found.operation)], [])
        vertices = np.asarray(found.points).reshape(-1, 3)
        faces = np.asarray(found.corners).reshape(-1, 3)
        parts = self._slicer_parts.get(key[1], []) if key[0] == self._main.name else []
        solid, cutters = np.ones(len(faces), bool), []
        for part in parts:
            if part.triangles and not part.is_solid:
                solid[part.triangles] = False
                if part.is_negative:
                    cutters.append((vertices, faces[part.triangles]))
        children: Placed = []
        for component, role in zip(found.components, self._roles(found.components, parts)):
            if role.is_solid:
                children.append(component)
            elif role.is_negative:
                cutters += self._operands([component])
        if not (cutters := [cutter for cutter in cutters if len(cutter[1])]):
            return Node([(vertices, faces[solid])], children)
        # A slicer's parts may overlap, so each is cut by itself.
        ranges: list[Any] = [part.triangles for part in parts if part.triangles and part.is_solid]
        pieces = [(vertices, faces[each]) for each in ranges or [solid]] + self._operands(children)
        return Node([_cut(piece, cutters) for piece in pieces if len(piece[1])], [])

    def _roles(self, components: Placed, parts: list[SlicerPart]) -> list[SlicerPart]:
        """Each component's part. Parts that share a mesh share its id too, and come in order."""
        waiting: dict[str | None, list[SlicerPart]] = {}
        for part in parts[::-1]:
            waiting.setdefault(part.component, []).append(part)
        roles = []
        for key, _ in components:
            if named := waiting.get(key[1]):  # type: ignore[index]
                roles.append(named.pop() if len(named) > 1 else named[0])
            else:
                unbuilt = self._object(key).type == "other"
                roles.append(SlicerPart(None, None, "other" if unbuilt else "normal_part"))
        return roles

    def _operands(self, components: Placed) -> list[Mesh]:
        meshes = []
        for component in components:
            meshes.append(flatten([component], self._node))
            self._operand_faces += len(meshes[-1][1])
            check_face_count(self._operand_faces)
        return meshes


def _cut(piece: Mesh, cutters: list[Mesh]) -> Mesh:
    """`piece` less the `cutters`. One that none of them reaches need not be closed."""

    def bounds(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
        check_corners(vertices, faces)
        corners = vertices[faces.ravel()]
        return np.array([corners.min(axis=0), corners.max(axis=0)])

    low, high = bounds(*piece)
    boxes = [bounds(*cutter) for cutter in cutters]
    near = [
        cutter for cutter, (a, b) in zip(cutters, boxes) if (a < high).all() and (b > low).all()
    ]
    return _boolean([piece, *near], "difference") if near else piece


def _boolean(meshes: list[Mesh], operation: str) -> Mesh:
    from manifold3d import Manifold, OpType

    kind = getattr(OpType, _OPERATIONS[operation])
    result = Manifold.batch_boolean([_solid(*mesh) for mesh in meshes], kind).to_mesh64()
    return np.array(result.vert_properties)[:, :3], np.array(result.tri_verts, np.int64)


def _solid(vertices: np.ndarray, faces: np.ndarray) -> Any:
    from manifold3d import Manifold, ManifoldError, Mesh64

    def build(faces: np.ndarray) -> Any:
        mesh = Mesh64(np.array(vertices, np.float64, order="C"), faces.astype(np.uint64, order="C"))
        mesh.merge()
        return Manifold(mesh)

    if not len(faces):
        return Manifold()
    try:
        solid = build(faces)
    except ManifoldError as error:
        raise InputError(
            "it has a negative part or a boolean shape, but a mesh involved is not closed; "
            "repair it, or export it as STL from the print slicer"
        ) from error
    return solid if solid.volume() > 0 else build(faces[:, ::-1])
