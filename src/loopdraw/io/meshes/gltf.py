"""glTF 2, packed (.glb) or not: the visible triangles of its scene, posed as a viewer opens it."""

from collections.abc import Callable
from functools import cache
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.surface.triangles import check_face_count
from loopdraw.io.meshes.contents import Contents
from loopdraw.io.meshes.gltf_data import DRACO, GltfData, extension, reading_gltf
from loopdraw.io.meshes.scene_graph import Node, Placed, flatten
from loopdraw.io.meshes.triangulation import strip_triangles
from loopdraw.limits import MAX_INSTANCES

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_INSTANCING, _VISIBILITY = "EXT_mesh_gpu_instancing", "KHR_node_visibility"
_UNDERSTOOD = (DRACO, _INSTANCING, _VISIBILITY, "KHR_mesh_quantization")
# An extension with one of these in its name cannot change the shape.
_NOT_GEOMETRY = ("material", "texture", "light", "technique", "animation", "audio", "physics")


def read(path: Path, appearance: bool = False) -> Contents:
    with reading_gltf():
        return _Scene(GltfData(path), appearance).contents()


def _matrix(
    translation: Any = (0, 0, 0), rotation: Any = (0, 0, 0, 1), scale: Any = (1, 1, 1)
) -> np.ndarray:
    x, y, z, w = np.array(rotation, dtype=np.float64) / np.linalg.norm(rotation)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * scale
    matrix[:3, 3] = translation
    return matrix


def _local_matrix(node: dict[str, Any]) -> np.ndarray:
    if "matrix" in node:
        return np.array(node["matrix"], dtype=np.float64).reshape(4, 4).T
    return _matrix(**{k: node[k] for k in node.keys() & {"translation", "rotation", "scale"}})


def _check_supported(document: dict[str, Any]) -> None:
    if not (version := str(document["asset"].get("version", 2))).startswith("2"):
        raise InputError(f"is glTF version {version[:10]}; only version 2 can be read")
    for name in document.get("extensionsRequired", ()):
        if name not in _UNDERSTOOD and not any(word in name.lower() for word in _NOT_GEOMETRY):
            raise InputError(
                f"needs the extension {name[:40]}, which cannot be read; export it without that"
            )


class _Scene:
    """Keys of its scene graph are ("node", index) and ("mesh", index, morph weights, skin)."""

    def __init__(self, data: GltfData, appearance: bool) -> None:
        self._data, self._faces, self._materials = data, 0, None
        if appearance:
            from loopdraw.io.meshes.gltf_materials import MaterialReader

            self._materials = MaterialReader(data)
        nodes = enumerate(data.document.get("nodes", []))
        self._parents = {child: i for i, node in nodes for child in node.get("children", ())}
        self._world_matrix = cache(self._find_world_matrix)

    def contents(self) -> Contents:
        document = self._data.document
        _check_supported(document)
        if document.get("scenes"):
            roots = self._data.item("scenes", document.get("scene", 0)).get("nodes", [])
        else:
            roots = [i for i in range(len(document.get("nodes", ()))) if i not in self._parents]
        placed = self._place(roots) + self._skinned(roots)
        if not roots:
            meshes = range(len(document.get("meshes", ())))
            placed = [(self._mesh_key({"mesh": index}), np.eye(4)) for index in meshes]
        table, faces = flatten(placed, self._node)
        found = self._materials.appearance(table[:, 3:], faces) if self._materials else None
        return Contents(table[:, :3], faces, found)

    def _visible(self, indices: list[int]) -> list[tuple[int, dict[str, Any]]]:
        nodes = [(index, self._data.item("nodes", index)) for index in indices]
        return [each for each in nodes if extension(each[1], _VISIBILITY).get("visible", True)]

    def _place(self, indices: list[int]) -> Placed:
        return [(("node", index), _local_matrix(node)) for index, node in self._visible(indices)]

    def _skinned(self, roots: list[int]) -> Placed:
        """The skinned meshes. Only their joints move them, not their own nodes or ancestors."""
        placed: Placed = []
        seen, waiting = set(), self._visible(roots)[::-1]
        while waiting:
            index, node = waiting.pop()
            if index not in seen:
                seen.add(index)
                waiting += self._visible(node.get("children", []))[::-1]
                if self._is_skinned(node):
                    placed.append((self._mesh_key(node, node["skin"]), np.eye(4)))
        return placed

    def _is_skinned(self, node: dict[str, Any]) -> bool:
        if "mesh" not in node or "skin" not in node:
            return False
        primitives = self._data.item("meshes", node["mesh"])["primitives"]
        return any("JOINTS_0" in each["attributes"] for each in primitives)

    def _mesh_key(self, node: dict[str, Any], skin: int | None = None) -> tuple[Any, ...]:
        weights = node.get("weights", self._data.item("meshes", node["mesh"]).get("weights", ()))
        return "mesh", node["mesh"], tuple(weights), skin

    def _node(self, key: tuple[Any, ...]) -> Node:
        if key[0] == "mesh":
            _, index, weights, skin = key
            joints = None if skin is None else self._joint_matrices(skin)
            surfaces = [
                self._primitive(each, weights, joints)
                for each in self._data.item("meshes", index)["primitives"]
                if each.get("mode", _TRIANGLES) >= _TRIANGLES and "POSITION" in each["attributes"]
            ]
            return Node(surfaces, [])
        node = self._data.item("nodes", key[1])
        children = self._place(node.get("children", []))
        if "mesh" in node and not self._is_skinned(node):
            children += [(self._mesh_key(node), matrix) for matrix in self._copies(node)]
        return Node([], children)

    def _copies(self, node: dict[str, Any]) -> list[np.ndarray]:
        fields = {
            name.lower(): self._data.accessor(index)[: MAX_INSTANCES + 1]
            for name, index in extension(node, _INSTANCING).get("attributes", {}).items()
            if not name.startswith("_")
        }
        return [_matrix(**dict(zip(fields, row))) for row in zip(*fields.values())] or [np.eye(4)]

    def _find_world_matrix(self, index: int) -> np.ndarray:
        local = _local_matrix(self._data.item("nodes", index))
        return self._world_matrix(self._parents[index]) @ local if index in self._parents else local

    def _joint_matrices(self, index: int) -> np.ndarray:
        skin = self._data.item("skins", index)
        matrices = np.array([self._world_matrix(joint) for joint in skin["joints"]])
        if "inverseBindMatrices" not in skin:
            return matrices
        inverses = self._data.accessor(skin["inverseBindMatrices"])[: len(matrices)]
        return matrices @ inverses.reshape(-1, 4, 4).transpose(0, 2, 1)

    def _primitive(
        self, primitive: dict[str, Any], weights: tuple[float, ...], joints: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        attribute, corners = self._data.primitive(primitive)
        vertices = attribute("POSITION")
        if vertices.shape[1] != 3:
            raise InputError("its positions are not 3D")
        mode = _TRIANGLES if extension(primitive, DRACO) else primitive.get("mode", _TRIANGLES)
        faces = _triangles(np.arange(len(vertices)) if corners is None else corners, mode)
        self._faces += len(faces)
        check_face_count(self._faces)
        for weight, target in zip(weights, primitive.get("targets", ())):
            if weight and "POSITION" in target:
                vertices = vertices + np.float64(weight) * self._data.accessor(target["POSITION"])
        if joints is not None and "JOINTS_0" in primitive["attributes"]:
            matrices = _blend_joints(joints, attribute, primitive["attributes"])
            vertices = np.einsum("nij,nj->ni", matrices[..., :3], vertices) + matrices[..., 3]
            if np.linalg.det(matrices[..., :3]).sum() < 0:
                faces = faces[:, ::-1]
        if self._materials:
            extra = self._materials.columns(primitive, attribute, len(vertices))
            vertices = np.hstack([vertices, extra])
        return vertices, faces


def _triangles(corners: np.ndarray, mode: int) -> np.ndarray:
    if mode == _STRIP:
        return strip_triangles(corners)
    if mode == _FAN:
        return np.column_stack([corners[1:-1], corners[2:], corners[:1].repeat(len(corners[2:]))])
    return corners[: len(corners) // 3 * 3].reshape(-1, 3)


def _blend_joints(
    joints: np.ndarray, attribute: Callable[[str], np.ndarray], names: dict[str, int]
) -> np.ndarray:
    """Each vertex's (3, 4) matrix, by linear blend skinning."""
    sets = list(takewhile(lambda n: f"JOINTS_{n}" in names, count()))
    indices = np.hstack([attribute(f"JOINTS_{n}") for n in sets]).astype(np.int64)
    weights = np.hstack([attribute(f"WEIGHTS_{n}") for n in sets]).astype(np.float64)
    weights[~weights.any(axis=1), 0] = 1
    weights /= weights.sum(axis=1, keepdims=True)
    matrices = np.zeros((len(weights), 3, 4))
    for index, weight in zip(indices.T, weights.T):
        matrices += weight[:, None, None] * joints[index * (weight != 0), :3]
    return matrices
