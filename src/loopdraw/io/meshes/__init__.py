"""Read mesh files, as real programs write them. `writing` writes them.

Each format's module has a `read(path, appearance)` that gives the file's `Contents`.
docs/formats.md says why trimesh's readers are not used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from loopdraw.errors import InputError, about
from loopdraw.files import PathLike, check_readable
from loopdraw.geometry.frames import check_axis, turn_to_y_up
from loopdraw.geometry.surface.appearance import Appearance
from loopdraw.geometry.surface.triangles import Triangles, check_triangles
from loopdraw.io.meshes.contents import Contents, noted_frame
from loopdraw.limits import MAX_MESH_BYTES

if TYPE_CHECKING:
    import trimesh

_READERS = {
    ".obj": "obj",
    ".off": "off",
    ".ply": "ply",
    ".stl": "stl",
    ".glb": "gltf",
    ".gltf": "gltf",
    ".3mf": "threemf",
}
MESH_SUFFIXES = tuple(_READERS)
_FIXED_FRAMES = {"gltf": {"up": "y", "units": "m"}, "threemf": {"up": "z", "units": "mm"}}


def load_mesh(
    path: PathLike, up: str | None = None, *, appearance: bool = True, assume_up: str = "y"
) -> "trimesh.Trimesh":
    """The triangles of a file, turned so that +Y is up, with equal vertices merged.

    Args:
        path: An OBJ, OFF, PLY, STL, glTF or 3MF file. Its numbers are kept, but 3MF comes in mm.
        up: The file's up axis. glTF and 3MF fix their own, and our files in known units state it.
        appearance: Keep the colours, UVs, materials and textures of OBJ, PLY and glTF in `visual`.
            Vertices that differ in UV or colour then stay apart, but the mesh is still watertight.
        assume_up: The up axis if neither `up` nor the file gives one.

    Returns:
        A mesh with its vertices in the file's order. Its `metadata` holds `up` and `units`.
    """
    return _as_trimesh(*_read(path, up, assume_up, appearance))


def load_triangles(path: PathLike, up: str | None = None, *, assume_up: str = "y") -> Triangles:
    """The geometry of `load_mesh` as plain arrays, which saves importing trimesh."""
    return _as_triangles(*_read(path, up, assume_up, appearance=False))


def load_to_draw(path: PathLike, up: str | None = None) -> "trimesh.Trimesh | Triangles":
    """As `load_mesh` for a file with colours, and otherwise as the quicker `load_triangles`."""
    contents, metadata = _read(path, up, "y", appearance=True)
    has_colours = contents.appearance and contents.appearance.has_colours
    return (_as_trimesh if has_colours else _as_triangles)(contents, metadata)


def _as_trimesh(contents: Contents, metadata: dict[str, Any]) -> "trimesh.Trimesh":
    from loopdraw.io.meshes.visuals import to_trimesh

    vertices, faces, appearance = contents
    return to_trimesh(vertices, faces, appearance or Appearance(), metadata)


def _as_triangles(contents: Contents, metadata: dict[str, Any]) -> Triangles:
    from loopdraw.geometry.indexing import weld

    return Triangles(*weld(contents.vertices, contents.faces), metadata)


def _read(
    path: PathLike, up: str | None, assume_up: str, appearance: bool
) -> tuple[Contents, dict[str, Any]]:
    """The file's contents, checked and turned to Y up, and the metadata of its mesh."""
    given = {} if up is None else {"up": check_axis(up, "up")}
    metadata: dict[str, Any] = {"up": check_axis(assume_up, "up"), "units": None}
    file = check_readable(path, MAX_MESH_BYTES)
    with about(file), np.errstate(all="ignore"):
        if not (reader := _READERS.get(file.suffix.lower())):
            raise InputError(f"is not a mesh format that can be read: {', '.join(MESH_SUFFIXES)}")
        read = import_module(f"{__name__}.{reader}").read
        try:
            contents = read(file, appearance)
        except InputError as error:
            if not appearance:
                raise
            # Sound geometry opens even if its colours or materials are damaged.
            contents = read(file, False)._replace(appearance=Appearance(unread=[str(error)]))
        vertices, faces = check_triangles(contents)
        metadata |= _FIXED_FRAMES.get(reader) or noted_frame(file) | given
        vertices = turn_to_y_up(vertices, metadata["up"])
    return Contents(vertices, faces, contents.appearance), {**metadata, "source": str(file)}
