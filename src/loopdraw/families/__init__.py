"""Procedural shapes to train on with no download: vases, sofas, chairs and everyday objects."""

from typing import TYPE_CHECKING

import numpy as np
from manifold3d import Manifold

from loopdraw.errors import check_choice, check_seed
from loopdraw.families import chairs, objects, sofas, vases
from loopdraw.families.draws import Draws
from loopdraw.geometry.frames import Frame
from loopdraw.geometry.indexing import without_unused

if TYPE_CHECKING:
    import trimesh

# Each module has `SHARES`, how often each style is drawn, and `build(style, draw)`.
_MODULES = {"vases": vases, "sofas": sofas, "chairs": chairs, "objects": objects}
FAMILIES = tuple(_MODULES)
STYLES: dict[str, tuple[str, ...]] = {name: tuple(m.SHARES) for name, m in _MODULES.items()}

_ATTEMPTS = 100
_WELD = 2e-6  # vertices this close could merge when a file is reloaded


def make_shape(family: str, seed: int, style: str | None = None) -> "trimesh.Trimesh":
    """One watertight solid, Y up, centred, with longest side 1; furniture faces +z.

    `metadata["style"]` is one of `STYLES[family]`, drawn by the seed unless `style` is given.

    Args:
        family: "vases", "sofas", "chairs" or "objects".
        seed: The same seed gives the same mesh.
    """
    import trimesh

    module = _MODULES[check_choice("family", family, FAMILIES)]
    draw = Draws(f"{family} {check_seed(seed)}")
    drawn = draw.weighted(module.SHARES)
    style = drawn if style is None else check_choice("style", style, STYLES[family])
    for _ in range(_ATTEMPTS):
        if arrays := _single_solid(module.build(style, draw)):
            return trimesh.Trimesh(*arrays, process=False, metadata={"style": style, "up": "y"})
    raise RuntimeError(f"no {style} of the {family} held together with seed {seed}")


def _single_solid(solid: Manifold) -> tuple[np.ndarray, np.ndarray] | None:
    """Unit-frame vertices and faces, unless a part floats or the surface touches itself."""
    from trimesh.graph import connected_component_labels

    mesh = solid.simplify(1e-5).to_mesh64()
    vertices, faces = np.asarray(mesh.vert_properties), np.array(mesh.tri_verts, dtype=np.int64)
    edges = np.vstack([faces[:, :2], faces[:, 1:]])
    shells = connected_component_labels(edges, len(vertices))[faces[:, 0]]
    volumes = np.bincount(shells, np.linalg.det(vertices[faces]) / 6)
    if np.count_nonzero(volumes > 1e-8) != 1:  # slivers and sealed voids are dropped
        return None
    vertices, faces = without_unused(vertices, faces[shells == volumes.argmax()])
    frame = Frame.around(np.array([vertices.min(axis=0), vertices.max(axis=0)]))
    vertices = frame.to_unit(vertices)
    cells = np.rint(vertices / _WELD).astype(np.int64) @ [1, 2**20, 2**40]
    if len(np.unique(cells)) < len(cells):
        return None
    return vertices, faces.reshape(-1, 3)
