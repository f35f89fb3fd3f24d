"""A mesh as two plain arrays, checked."""

from typing import Any, NamedTuple

import numpy as np

from loopdraw.errors import InputError
from loopdraw.limits import MAX_COORDINATE, MAX_FACES


class Triangles(NamedTuple):
    """What slicing, drawing and writing need of a mesh, without the slow import of trimesh."""

    vertices: np.ndarray
    faces: np.ndarray
    metadata: dict[str, Any]  # see `frames.conventions`


def check_face_count(count: int) -> None:
    """Raise `InputError` if a mesh of `count` faces is too large."""
    if count > MAX_FACES:
        raise InputError(f"{count:,} faces is past the limit of {MAX_FACES:,}")


def check_corners(vertices: np.ndarray, corners: np.ndarray) -> None:
    """Refuse indices that name no vertex, and vertices in use that are not ordinary numbers."""
    if not corners.size:
        points = f", only {len(vertices):,} points (a point cloud)" if len(vertices) else ""
        raise InputError(f"has no faces{points}")
    low, high = int(corners.min()), int(corners.max())
    if low < 0 or high >= len(vertices):
        raise InputError(
            f"a face's vertex index is out of range: it names vertex "
            f"{(low if low < 0 else high) + 1:,} of {len(vertices):,}, counting from 1"
        )
    if not -MAX_COORDINATE < vertices.min() <= vertices.max() < MAX_COORDINATE:
        bad = corners[~(np.abs(vertices) < MAX_COORDINATE).all(axis=1)[corners]]
        if bad.size:
            raise InputError(
                f"vertex {bad.min() + 1:,} is at {tuple(vertices[bad.min()].tolist())}, but "
                f"coordinates must be finite, not NaN, and below {MAX_COORDINATE:g}"
            )


def check_triangles(mesh: Any) -> tuple[np.ndarray, np.ndarray]:
    """The (n, 3) float64 vertices and int64 faces of a mesh, or of that pair."""
    try:
        vertices, faces = (mesh.vertices, mesh.faces) if hasattr(mesh, "faces") else mesh
        vertices, faces = np.asarray(vertices, dtype=np.float64), np.asarray(faces)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"a mesh, or its vertices and faces, is needed, not this {type(mesh).__name__}; "
            "load_mesh reads one from a file"
        ) from error
    if faces.size and (vertices.shape[1:] != (3,) or faces.shape[1:] != (3,)):
        raise InputError(
            f"vertices and faces must have shape (n, 3), not {vertices.shape} and {faces.shape}"
        )
    if faces.size and faces.dtype.kind not in "iu":
        raise InputError(f"faces must be whole numbers, not {faces.dtype}")
    check_face_count(faces.size // 3)
    check_corners(np.atleast_2d(vertices) if vertices.size else np.empty((0, 3)), faces)
    return vertices, np.require(faces, np.int64, ["C", "W"])


def area_vectors(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(m, 3) normals of the `faces`, each with its face's area as its length."""
    corner = vertices.take(faces[:, 0], axis=0)
    a, b = (vertices.take(faces[:, i], axis=0) - corner for i in (1, 2))
    return np.cross(a, b) / 2


def norms(vectors: np.ndarray) -> np.ndarray:
    """The (n,) lengths of (n, k) `vectors`; faster than `np.linalg.norm`."""
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
