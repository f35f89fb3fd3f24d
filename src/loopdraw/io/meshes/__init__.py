"""Read the geometry of mesh files, as real programs write them. `writing` writes them.

Each format's module has a `read(path)` that gives (n, 3) vertices and (m, 3) faces.
docs/formats.md says why trimesh's readers are not used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

from loopdraw.errors import InputError, about
from loopdraw.files import PathLike, check_readable
from loopdraw.geometry.frames import check_axis, turn_to_y_up
from loopdraw.geometry.surface.triangles import Triangles, check_triangles
from loopdraw.limits import MAX_MESH_BYTES

if TYPE_CHECKING:
    import trimesh

# For each suffix, the module whose `read` gives vertices and faces, and any fixed up axis.
_FORMATS = {
    ".obj": ("obj", None),
    ".off": ("off", None),
    ".ply": ("ply", None),
    ".stl": ("stl", None),
    ".glb": ("gltf", "y"),
    ".gltf": ("gltf", "y"),
    ".3mf": ("threemf", "z"),
}
MESH_SUFFIXES = tuple(_FORMATS)


def load_mesh(path: PathLike, up: str | None = None) -> "trimesh.Trimesh":
    """The triangles of a file, turned so that +Y is up, with equal vertices merged.

    Args:
        path: An OBJ, OFF, PLY, STL, glTF or 3MF file. Its numbers are kept, but 3MF comes in mm.
        up: The file's up axis, by default y. glTF and 3MF fix their own.
    """
    vertices, faces, metadata = load_triangles(path, up)
    import trimesh

    return trimesh.Trimesh(vertices, faces, metadata=metadata, process=False)


def load_triangles(path: PathLike, up: str | None = None) -> Triangles:
    """`load_mesh` as plain arrays, which saves importing trimesh."""
    up = "y" if up is None else check_axis(up, "up")
    file = check_readable(path, MAX_MESH_BYTES)
    with about(file), np.errstate(all="ignore"):
        if file.suffix.lower() not in _FORMATS:
            raise InputError(f"is not a mesh format that can be read: {', '.join(MESH_SUFFIXES)}")
        module, fixed_up = _FORMATS[file.suffix.lower()]
        vertices, faces = check_triangles(import_module(f"{__name__}.{module}").read(file))
    from loopdraw.geometry.indexing import weld

    vertices, faces = weld(vertices, faces)
    up = fixed_up or up
    units = {"gltf": "m", "threemf": "mm"}.get(module)
    metadata = {"up": up, "units": units, "source": str(file)}
    return Triangles(turn_to_y_up(vertices, up), faces, metadata)
