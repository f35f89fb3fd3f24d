"""Prepare a shape for printing, and keep its colours and textures through that."""

from typing import TYPE_CHECKING, Any

import numpy as np

from loopdraw.geometry.printing import at_print_size, check_length, hollowed, without_inside
from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.triangles import Triangles
from loopdraw.geometry.surface.welding import keep_apart

if TYPE_CHECKING:
    import trimesh


def hollow(
    shape: Any, wall_mm: float, *, height_mm: float | None = None, method: str | None = None
) -> "trimesh.Trimesh":
    """`shape` as a vessel: one piece, open at every mouth, with its handles left solid.

    A mesh keeps its outside faces and its colours. An `InputWarning` says where a narrow neck
    gets a thinner wall.

    Args:
        shape: A stack, or any mesh with Y up.
        wall_mm: The thickness of the walls and the floor. Unknown units count as mm.
        height_mm: First scale it to this height, centred and standing on y = 0.
        method: How to mesh a stack; by default "smooth" with `height_mm`.
    """
    import trimesh

    check_length("wall_mm", wall_mm)
    mesh = printable(shape, height_mm, wall_mm, method)
    if isinstance(mesh, Triangles):
        return trimesh.Trimesh(mesh.vertices, mesh.faces, metadata=mesh.metadata, process=False)
    return mesh


def printable(
    shape: Any,
    height_mm: float | None = None,
    wall_mm: float | None = None,
    method: str | None = None,
    *,
    closed: bool = False,
) -> "Triangles | trimesh.Trimesh":
    """A stack or a mesh as it is to be written, with the arguments of `hollow`.

    Args:
        closed: Make a solid of a mesh that is not one, even with no `wall_mm`.

    Returns:
        A `Trimesh` if `shape` has colours or a texture, and otherwise plain arrays.
    """
    if wall_mm is not None:
        check_length("wall_mm", wall_mm)
        shape = without_inside(shape) if isinstance(shape, LoopStack) else shape
    result = mesh = at_print_size(shape, height_mm, method)
    if wall_mm is not None:
        result = hollowed(mesh, wall_mm)
    elif closed and not isinstance(shape, LoopStack):
        from loopdraw.geometry.printing.solids import closed_triangles

        vertices, faces = closed_triangles(mesh.vertices, mesh.faces)
        result = Triangles(keep_apart(vertices), faces, mesh.metadata)
    if not getattr(getattr(shape, "visual", None), "kind", None):
        return result
    source = shape.copy()
    source.vertices, source.metadata = mesh.vertices, mesh.metadata
    return source if result is mesh else _with_appearance_of(source, result)


def _with_appearance_of(source: "trimesh.Trimesh", mesh: Triangles) -> "trimesh.Trimesh":
    """`mesh`, with each point looking as the nearest point of `source` does."""
    from trimesh.triangles import points_to_barycentric

    from loopdraw.geometry.spatial.distances import FaceSearch
    from loopdraw.geometry.surface.materials import appearance_of
    from loopdraw.io.meshes.visuals import to_trimesh

    def blend(corner_values: np.ndarray, faces: np.ndarray, points: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):  # a face may have no area
            weights = points_to_barycentric(source.triangles[faces], points)
        weights = np.nan_to_num(weights, nan=1, posinf=1).clip(1e-15)
        return np.einsum("ij,ijk->ik", weights / weights.sum(1)[:, None], corner_values[faces])

    surface, look = FaceSearch(source.vertices, source.faces), appearance_of(source)
    corners = mesh.vertices[mesh.faces]
    if look.vertex_colours is not None:
        nearest = surface.nearest(mesh.vertices).faces
        colours = blend(look.vertex_colours[source.faces], nearest, mesh.vertices)
        look.vertex_colours = colours.round().astype(np.uint8)
    if source.visual is not None and source.visual.kind != "vertex":
        nearest = surface.nearest(corners.mean(axis=1)).faces
        if look.corner_uv is not None:  # rounded, so that only true seams split vertices
            uv = blend(look.corner_uv, nearest.repeat(3), corners.reshape(-1, 3))
            look.corner_uv = uv.round(7).reshape(-1, 3, 2)
        if look.face_colours is not None:
            look.face_colours = look.face_colours[nearest]
        if look.face_materials is not None:
            look.face_materials = look.face_materials[nearest]
    return to_trimesh(mesh.vertices, mesh.faces, look, mesh.metadata)
