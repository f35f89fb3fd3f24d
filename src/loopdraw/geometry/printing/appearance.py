"""Carry a mesh's colours and texture over to a solid that was cut from it."""

import numpy as np
from trimesh import Trimesh, triangles
from trimesh.visual import ColorVisuals, TextureVisuals

from loopdraw.geometry.indexing import label_rows
from loopdraw.geometry.spatial.distances import Surface

_UV_STEPS = 2**20  # corners whose texture coordinates round alike share a vertex


def with_appearance_of(source: Trimesh, vertices: np.ndarray, faces: np.ndarray) -> Trimesh:
    """A mesh of `vertices` and `faces` in which each point looks as the nearest of `source` does.

    Only the seams of a texture repeat vertices.
    """
    surface, visual = Surface(source.vertices, source.faces), source.visual
    if isinstance(visual, ColorVisuals) and visual.kind == "vertex":
        origins = surface.nearest(vertices).faces
        colours = _interpolate(source, visual.vertex_colors, origins, vertices)
        return Trimesh(vertices, faces, vertex_colors=colours.round().astype("u1"), process=False)
    origins = surface.nearest(vertices[faces].mean(axis=1)).faces
    if isinstance(visual, ColorVisuals):
        return Trimesh(vertices, faces, face_colors=visual.face_colors[origins], process=False)
    assert isinstance(visual, TextureVisuals)
    corners, uv = faces.ravel(), None
    if visual.uv is not None:
        uv = _interpolate(source, visual.uv, origins.repeat(3), vertices[corners])
    keys = np.column_stack([corners, 0 * corners if uv is None else np.rint(uv * _UV_STEPS)])
    labels, firsts = label_rows(keys.astype(np.int64))
    mesh = Trimesh(vertices[corners[firsts]], labels.reshape(-1, 3), process=False)
    materials = (
        None if visual.face_materials is None else np.asarray(visual.face_materials)[origins]
    )
    mesh.visual = TextureVisuals(
        None if uv is None else uv[firsts], visual.material, face_materials=materials
    )
    if (colours := visual.vertex_attributes.data.get("color")) is not None:
        colours = _interpolate(source, colours, origins[firsts // 3], mesh.vertices)
        mesh.visual.vertex_attributes["color"] = colours.round().astype("u1")
    return mesh


def _interpolate(
    source: Trimesh, values: np.ndarray, faces: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """The `values` at the vertices of `source`, blended at each point over its one of `faces`."""
    with np.errstate(all="ignore"):  # a face may have no area
        weights = triangles.points_to_barycentric(source.triangles[faces], points)
    weights = np.nan_to_num(weights, nan=1, posinf=1).clip(1e-15)
    weights /= weights.sum(axis=1, keepdims=True)
    return np.einsum("ij,ijk->ik", weights, np.asarray(values, np.float64)[source.faces[faces]])
