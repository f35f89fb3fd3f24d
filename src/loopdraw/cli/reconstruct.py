"""`loopdraw reconstruct`"""

from pathlib import Path
from typing import Any

from loopdraw.cli.options import Force, MeshFormat, Model, Output, Up
from loopdraw.cli.warming import compiling_ahead


@compiling_ahead("resample", "loft", "render")
def run(
    model: Model,
    /,
    *shapes: Path,
    out: Output,
    format: MeshFormat = "obj",
    up: Up = None,
    force: Force = False,
) -> None:
    """Encode shapes and decode them again, in their own position and units.

    Example: `loopdraw reconstruct vases jug.obj urn.obj -o redrawn`

    Args:
        shapes: Meshes or stacks, or folders of them.
    """
    from loopdraw.cli.failures import Failures
    from loopdraw.cli.outputs import MAX_PICTURED, TILE, ShapeFolder, counted
    from loopdraw.errors import about
    from loopdraw.geometry.rendering import render
    from loopdraw.io.shapes import distinct_stems, expand_folders, load_shape
    from loopdraw.loading import load_loop_model
    from loopdraw.progress import track

    paths = expand_folders(shapes, out)
    folder = ShapeFolder(out, distinct_stems(paths), format, "reconstructions.png", force, paths)
    loaded = load_loop_model(model)
    tiles: list[Any] = []
    labels, failures = [], Failures(len(paths))
    for path, name in track(zip(paths, folder.names), "Reconstructing", len(paths)):
        with failures.of(path):
            shape = load_shape(path, up, assume_up=loaded.up)
            with about(path):
                latent = loaded.encode(shape)
            made = loaded.placed_like(loaded.decode(latent), shape)
            if tile := folder.write(name, made, latent, draw=len(tiles) < MAX_PICTURED):
                tiles += [render(shape, TILE, colour="#9aa3ad"), tile]
                labels += [path.name, "reconstructed"]
    if tiles:
        folder.write_sheet(tiles, labels, columns=6)
    failures.check()
    print(f"Wrote {counted(len(paths))} and {folder.picture}")
