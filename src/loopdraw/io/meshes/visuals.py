"""Make a Trimesh whose `visual` holds an `Appearance`."""

from typing import Any

import numpy as np
import trimesh
from trimesh.caching import cache_decorator
from trimesh.visual import ColorVisuals, TextureVisuals
from trimesh.visual.material import MultiMaterial

from loopdraw.geometry.indexing import label_rows, weld
from loopdraw.geometry.surface.appearance import Appearance
from loopdraw.geometry.surface.materials import is_plain, plain_material
from loopdraw.limits import MAX_COORDINATE


class SeamedMesh(trimesh.Trimesh):
    """A mesh whose vertices are repeated along seams of UV or colour.

    Its edges join the first vertex at each position, so a closed surface is still watertight.
    """

    @cache_decorator
    def first_at_position(self) -> np.ndarray:
        """For each vertex, the first one at the same position."""
        labels, firsts = label_rows(np.asarray(self.vertices) + 0.0)
        return firsts[labels]

    @cache_decorator
    def edges(self) -> np.ndarray:
        edges, faces = trimesh.geometry.faces_to_edges(np.asarray(self.faces), return_index=True)
        self._cache["edges_face"] = faces
        return self.first_at_position[edges]

    @cache_decorator
    def euler_number(self) -> int:
        return len(np.unique(self.edges)) - len(self.edges_unique) + len(self.faces)

    @cache_decorator
    def body_count(self) -> int:
        return len(trimesh.graph.connected_components(self.edges))

    def copy(self, *arguments: Any, **options: Any) -> "SeamedMesh":
        copied: Any = super().copy(*arguments, **options)
        copied.__class__ = SeamedMesh
        return copied


def split_at_seams(faces: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, ...]:
    """Repeat each vertex whose corners differ in their (m, 3, k) `values`; copies come last.

    Returns:
        The old index of each new vertex, its (k,) values, and the new faces.
    """
    corners, values = faces.ravel(), values.reshape(faces.size, -1)
    labels, firsts = label_rows(np.column_stack([corners, values]) + 0.0)
    is_copy = np.ones(len(firsts), bool)
    is_copy[np.unique(corners[firsts], return_index=True)[1]] = False
    order = np.lexsort((corners[firsts], is_copy))
    return corners[firsts[order]], values[firsts[order]], np.argsort(order)[labels].reshape(-1, 3)


def to_trimesh(
    vertices: np.ndarray, faces: np.ndarray, appearance: Appearance, metadata: dict[str, Any]
) -> trimesh.Trimesh:
    """The mesh with its `visual`. Vertices are merged where position, UV and colour agree."""
    colours, uv = appearance.vertex_colours, None
    face_colours, materials = appearance.face_colours, appearance.materials
    has_uv = appearance.corner_uv is not None
    if face_colours is not None and (has_uv or materials or colours is not None):
        # A visual holds face colours only alone, so the corners take any that add something.
        varied = colours is not None and (colours != colours[0]).any()
        per_corner = None if varied else face_colours[:, None].repeat(3, axis=1)
    else:
        per_corner = None
    if appearance.corner_uv is not None or per_corner is not None:
        values = [each for each in (appearance.corner_uv, per_corner) if each is not None]
        finite = np.nan_to_num(np.concatenate(values, axis=2)).clip(-MAX_COORDINATE, MAX_COORDINATE)
        source, split, faces = split_at_seams(faces, finite)
        vertices, uv = vertices[source], split[:, :2] if has_uv else None
        if per_corner is not None:
            colours = split[:, -4:]
        elif colours is not None:
            colours = colours[source]
    table, faces = weld(np.hstack([a for a in (vertices, uv, colours) if a is not None]), faces)
    if colours is not None:
        colours = table[:, -4:].astype(np.uint8)
    visual: Any
    if has_uv or not all(map(is_plain, materials)):
        visual = TextureVisuals(
            uv=table[:, 3:5] if has_uv else None,
            material=MultiMaterial(materials)
            if len(materials) > 1
            else (materials or [plain_material()])[0],
            face_materials=appearance.face_materials if len(materials) > 1 else None,
        )
        if colours is not None:
            visual.vertex_attributes["color"] = colours
    else:
        visual = ColorVisuals(
            face_colors=face_colours if colours is None else None, vertex_colors=colours
        )
    vertices = np.ascontiguousarray(table[:, :3])
    seamed = table.shape[1] > 3 and len(label_rows(vertices)[1]) < len(vertices)
    if appearance.unread:
        metadata = {**metadata, "unread": appearance.unread}
    kind = SeamedMesh if seamed else trimesh.Trimesh
    return kind(vertices, faces, visual=visual, metadata=metadata, process=False)
