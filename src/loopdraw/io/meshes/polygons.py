"""Split faces of any size into triangles that stay inside them."""

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.surface.triangles import area_vectors, check_corners, check_face_count
from loopdraw.limits import MAX_CONCAVE_CORNERS


def triangulate(
    vertices: np.ndarray, corners: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mesh whose faces list `sizes` of `corners` each. Points and lines are left out."""
    if sizes.min(initial=3) < 3:
        corners, sizes = corners[(sizes >= 3).repeat(sizes)], sizes[sizes >= 3]
    check_face_count(len(corners) - 2 * len(sizes))
    check_corners(vertices, corners)
    if len(corners) == 3 * len(sizes):
        return vertices, corners.reshape(-1, 3)
    starts, parts = sizes.cumsum() - sizes, []
    for size in np.unique(sizes).tolist():
        alike = starts[sizes == size]
        for some in np.array_split(alike, 1 + len(alike) // 100_000):
            parts.append(_split(vertices, corners[some[:, None] + np.arange(size)]))
    return vertices, np.concatenate(parts)


def _split(vertices: np.ndarray, polygons: np.ndarray) -> np.ndarray:
    """Triangles for polygons of one size: a fan wherever none of its blades folds back."""
    size = polygons.shape[1]
    fan = np.column_stack([np.zeros(size - 2, int), np.arange(1, size - 1), np.arange(2, size)])
    blades = area_vectors(vertices, polygons[:, fan].reshape(-1, 3)).reshape(len(polygons), -1, 3)
    normals = blades.sum(axis=1)
    folded = (np.einsum("pbi,pi->pb", blades, normals) < 0).any(axis=1)
    if size == 4:  # the other diagonal is inside
        return np.where(folded[:, None], np.roll(polygons, 1, axis=1), polygons)[:, fan].reshape(
            -1, 3
        )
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
