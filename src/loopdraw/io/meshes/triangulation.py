"""Split faces of any size into triangles that stay inside them.

A face becomes a triangle fan where that is valid, and otherwise goes to manifold3d's ear clipping.
"""

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.surface.triangles import area_vectors, check_corners, check_face_count
from loopdraw.limits import MAX_CONCAVE_CORNERS

_BATCH = 100_000  # faces split at once


def triangulate(
    vertices: np.ndarray, corners: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The `vertices`, and (m, 3) triangles for the faces. Points and lines are left out.

    Args:
        vertices: (n, 3) positions.
        corners: The vertex indices of all the faces, one face after another.
        sizes: How many corners each face has.
    """
    if sizes.min(initial=3) < 3:
        corners, sizes = corners[(sizes >= 3).repeat(sizes)], sizes[sizes >= 3]
    check_face_count(len(corners) - 2 * len(sizes))
    check_corners(vertices, corners)
    if len(corners) == 3 * len(sizes):
        return vertices, corners.reshape(-1, 3)
    starts, parts = sizes.cumsum() - sizes, []
    for size in np.unique(sizes).tolist():
        alike = starts[sizes == size]
        for some in np.array_split(alike, 1 + len(alike) // _BATCH):
            parts.append(_split(vertices, corners[some[:, None] + np.arange(size)]))
    return vertices, np.concatenate(parts)


def triangle_corners(
    vertices: np.ndarray, corners: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The triangles of `triangulate` as (m, 3) indices into `corners`, and the face of each."""
    drawn = np.flatnonzero((sizes >= 3).repeat(sizes))
    check_corners(vertices, corners[drawn])
    places = np.arange(len(drawn))
    chosen = drawn[triangulate(vertices[corners[drawn]], places, sizes[sizes >= 3])[1]]
    return chosen, np.arange(len(sizes)).repeat(sizes)[chosen[:, 0]]


def _split(vertices: np.ndarray, polygons: np.ndarray) -> np.ndarray:
    """Triangles for polygons of one size: a fan, unless one of its triangles would be flipped."""
    size = polygons.shape[1]
    fan = np.column_stack([np.zeros(size - 2, int), np.arange(1, size - 1), np.arange(2, size)])
    areas = area_vectors(vertices, polygons[:, fan].reshape(-1, 3)).reshape(len(polygons), -1, 3)
    normals = areas.sum(axis=1)
    folded = (np.einsum("pbi,pi->pb", areas, normals) < 0).any(axis=1)
    if size == 4:  # the other diagonal is inside
        turned = np.where(folded[:, None], np.roll(polygons, 1, axis=1), polygons)
        return turned[:, fan].reshape(-1, 3)
    concave = [_split_concave(vertices, *each) for each in zip(polygons[folded], normals[folded])]
    return np.concatenate([polygons[~folded][:, fan].reshape(-1, 3), *concave])


def _split_concave(vertices: np.ndarray, polygon: np.ndarray, normal: np.ndarray) -> np.ndarray:
    import manifold3d

    if len(polygon) > MAX_CONCAVE_CORNERS:
        raise InputError(
            f"a concave face has {len(polygon):,} corners, past the limit of "
            f"{MAX_CONCAVE_CORNERS:,}"
        )
    axis = int(np.abs(normal).argmax())
    across = [(axis + 1) % 3, (axis + 2) % 3][:: 1 if normal[axis] > 0 else -1]
    outline = (vertices[polygon] - vertices[polygon[0]])[:, across]
    return polygon[manifold3d.triangulate([np.ascontiguousarray(outline)])]


def strip_triangles(strips: np.ndarray) -> np.ndarray:
    """The triangles of strips of indices that are parted by -1."""
    faces = np.column_stack([strips[:-2], strips[1:-1], strips[2:]])
    places = np.arange(len(faces))
    odd = (places - np.maximum.accumulate(np.where(faces[:, 0] == -1, places + 1, 0))) % 2 == 1
    faces[odd] = faces[odd, ::-1]
    return faces[(faces != -1).all(axis=1)]
