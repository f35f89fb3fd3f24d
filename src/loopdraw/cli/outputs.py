"""Write the shapes that a model made: a mesh, a stack and a latent each, and one picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from loopdraw.cli.failures import Failures
from loopdraw.files import check_apart, check_free, writing
from loopdraw.geometry.meshing import mesh_triangles
from loopdraw.geometry.rendering import contact_sheet, render
from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.welding import keep_apart
from loopdraw.io.meshes.writing import save_mesh
from loopdraw.io.pictures import save_picture
from loopdraw.parallel import on_all_cores

MAX_PICTURED = 64  # shapes on the contact sheet
TILE = 256  # pixels


def numbered(prefix: str, count: int) -> list[str]:
    """`count` names that sort in order: prefix_000, prefix_001 and so on."""
    return [f"{prefix}_{i:0{max(3, len(str(count - 1)))}}" for i in range(count)]


def counted(count: int) -> str:
    """ "1 shape" or "2 shapes"."""
    return f"{count:,} shape{'s' * (count != 1)}"


class ShapeFolder:
    """A folder of NAME.`format`, NAME.loops.json and NAME.npy for `names`, and one `picture`.

    Making it checks that no file would be replaced without `force`, and none of `inputs` at all.
    """

    def __init__(
        self,
        folder: Path,
        names: list[str],
        format: str,
        picture: str,
        force: bool,
        inputs: Sequence[Path] = (),
    ) -> None:
        self.folder, self.names, self.format, self.force = folder, names, format, force
        self.picture = folder / picture
        paths = [self.picture, *(path for name in names for path in self.paths(name))]
        if inputs:
            check_apart(paths, inputs)
        check_free(*paths, force=force)

    def paths(self, name: str) -> list[Path]:
        return [self.folder / f"{name}.{end}" for end in (self.format, "loops.json", "npy")]

    def write(
        self, name: str, stack: LoopStack, latent: np.ndarray, draw: bool = True
    ) -> Image.Image | None:
        """Write one shape's files, and give its picture if `draw`."""
        mesh_path, stack_path, latent_path = self.paths(name)
        mesh = mesh_triangles(stack)  # `to_mesh` would import trimesh, which is slow
        mesh = mesh._replace(vertices=keep_apart(mesh.vertices))
        save_mesh(mesh, mesh_path, force=self.force)
        stack.save(stack_path, force=self.force)
        with writing(latent_path, force=self.force) as draft:
            np.save(draft, latent)
        return render(mesh, TILE) if draw else None

    def write_all(
        self, stacks: Sequence[LoopStack], latents: np.ndarray, columns: int | None = None
    ) -> None:
        """Write a shape for each name, on all cores, and their contact sheet."""
        failures = Failures(len(stacks))

        def write(i: int) -> Image.Image | None:
            with failures.of(self.names[i]):
                return self.write(self.names[i], stacks[i], latents[i], draw=i < MAX_PICTURED)
            return None

        tiles = on_all_cores(write, range(len(stacks)), "Meshing")
        self.write_sheet(tiles[:MAX_PICTURED], self.names[:MAX_PICTURED], columns)
        failures.check()

    def write_sheet(
        self, tiles: Sequence[Image.Image | None], labels: list[str], columns: int | None
    ) -> None:
        save_picture(contact_sheet(tiles, columns, TILE, labels), self.picture, self.force)
