"""The shape that a piece of work starts from, as JSON values. There are three kinds.

A stack's own document is edited plane by plane. `{"solid": stack}` is edited as that stack's
smooth surface. `{"mesh": name, "up": axis, "files": {name: base64}}` is a user's mesh, with any
materials and textures beside it.

Furniture must face the way that its model's shapes do. `turns` counts the quarter turns from a
user's file to the shape that is edited, and a download undoes them.
"""

import base64
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from loopdraw import InputError, LoopStack, load_mesh, save_mesh
from loopdraw.errors import check_count
from loopdraw.io.meshes import MESH_SUFFIXES
from loopdraw.io.photos import IMAGE_SUFFIXES

Base = dict[str, Any]
SIDE_SUFFIXES = (".mtl", ".bin", ".tga", *IMAGE_SUFFIXES)  # what a mesh file may refer to
MESHED = {"solid", "mesh"}  # the keys of the bases that are edited as meshes
_PLAIN_NAME = re.compile(r'[^\x00-\x1f/\\:*?"<>|]{1,120}')


def solid_base(stack: LoopStack, turns: int = 0) -> Base:
    """A base for a stack that stands for a smooth solid, as a model's shapes do."""
    return {"solid": stack.to_document(), "turns": turns}


def files_base(name: str, files: Mapping[str, bytes], up: str, turns: int) -> Base:
    """A base for the mesh file `name` among `files`."""
    encoded = {each: base64.b64encode(data).decode() for each, data in files.items()}
    return {"mesh": name, "up": up, "turns": turns, "files": encoded}


def mesh_base(mesh: Any, turns: int = 0) -> Base:
    """A base for a mesh in memory, which has had its `turns` already."""
    with folder_of({}) as folder:
        save_mesh(quarter_turned(mesh, -turns), folder / "shape.ply")
        files = {path.name: path.read_bytes() for path in sorted(folder.iterdir())}
    return files_base("shape.ply", files, mesh.metadata.get("up", "y"), turns)


def load_base(base: Any, appearance: bool = True) -> Any:
    """The mesh or stack that edits act on."""
    if not isinstance(base, Mapping) or not base.keys() & MESHED:
        return LoopStack.from_document(base)
    if "solid" in base:
        return LoopStack.from_document(base["solid"]).to_mesh("smooth")
    try:
        files = {name: base64.b64decode(text) for name, text in base["files"].items()}
        files[base["mesh"]]
    except (KeyError, AttributeError, TypeError, ValueError) as error:
        raise InputError("its mesh is damaged") from error
    for name in files:
        check_file_name(name, MESH_SUFFIXES if name == base["mesh"] else SIDE_SUFFIXES)
    with folder_of(files) as folder:
        mesh = load_mesh(folder / base["mesh"], base.get("up"), appearance=appearance)
    mesh.metadata.pop("source", None)  # messages would name the folder
    return quarter_turned(mesh, turns_of(base))


def turns_of(base: Mapping[str, Any]) -> int:
    """The quarter turns of a base. A stack's own document has none."""
    return check_count("turns", base.get("turns", 0), 0, 3) if base.keys() & MESHED else 0


def quarter_turned(mesh: Any, turns: int) -> Any:
    """`mesh` after quarter turns about y, anticlockwise from above. Its numbers stay exact."""
    if turns % 4 == 0:
        return mesh
    mesh = mesh.copy()
    for _ in range(turns % 4):
        mesh.vertices = mesh.vertices[:, ::-1] * (1, 1, -1)
    return mesh


def check_file_name(name: str, suffixes: tuple[str, ...]) -> str:
    """`name`, if it ends in one of `suffixes` and cannot lead out of a folder."""
    if not _PLAIN_NAME.fullmatch(name) or not name.lower().endswith(suffixes):
        raise InputError(f"{name}: must be a plain name that ends in {', '.join(suffixes)}")
    return name


@contextmanager
def folder_of(files: Mapping[str, bytes]) -> Iterator[Path]:
    """A temporary folder that holds only `files`, whose names must have been checked."""
    with tempfile.TemporaryDirectory(prefix="loopdraw-") as folder:
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
        yield Path(folder)
