"""Flatten the scene graph of a glTF or 3MF file into one mesh."""

from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.indexing import without_unused
from loopdraw.geometry.surface.triangles import check_corners, check_face_count
from loopdraw.limits import MAX_INSTANCES

Placed = list[tuple[Hashable, np.ndarray]]  # nodes, each with its 4 x 4 matrix


class Node(NamedTuple):
    """A node's own (vertices, faces) pairs, and the nodes that it places."""

    meshes: list[tuple[np.ndarray, np.ndarray]]
    children: Placed


def flatten(roots: Placed, read_node: Callable[[Any], Node]) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and faces of every instance under `roots`, each moved by its matrices.

    `read_node` gives the node for a key, and is called once for each. Columns that follow a
    vertex's x, y and z are carried along.
    """

    @cache
    def node(key: Hashable) -> Node:
        meshes, children = read_node(key)
        return Node([_used(*mesh) for mesh in meshes if len(mesh[1])], children)

    @cache
    def count(key: Hashable) -> tuple[int, int]:
        """The faces and instances under a node, so that too many are refused before any is made."""
        meshes, children = node(key)
        below = [count(child) for child, _ in children]
        faces = sum(len(faces) for _, faces in meshes) + sum(faces for faces, _ in below)
        return faces, 1 + len(meshes) + sum(instances for _, instances in below)

    try:
        totals = [count(key) for key, _ in roots]
    except RecursionError as error:
        raise InputError("its objects contain themselves, or are nested too deeply") from error
    check_face_count(sum(faces for faces, _ in totals))
    if sum(instances for _, instances in totals) > MAX_INSTANCES:
        raise InputError(f"is past the limit of {MAX_INSTANCES:,} placed objects")
    points, triangles, first = [], [np.empty((0, 3), np.int64)], 0
    waiting = roots[::-1]
    while waiting:
        key, matrix = waiting.pop()
        waiting += [(child, matrix @ inner) for child, inner in node(key).children[::-1]]
        for vertices, faces in node(key).meshes:
            moved = vertices[:, :3] @ matrix[:3, :3].T + matrix[:3, 3]
            points.append(np.hstack([moved, vertices[:, 3:]]) if vertices.shape[1] > 3 else moved)
            mirrored = np.linalg.det(matrix[:3, :3]) < 0
            triangles.append((faces[:, ::-1] if mirrored else faces) + first)
            first += len(vertices)
    return np.concatenate(points or [np.empty((0, 3))]), np.concatenate(triangles)


def _used(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mesh, checked, and with no more vertices than its faces can name."""
    check_corners(vertices[:, :3], faces)
    return without_unused(vertices, faces) if len(vertices) > faces.size else (vertices, faces)
