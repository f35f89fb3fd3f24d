"""`loopdraw interpolate`"""

from pathlib import Path
from typing import Any

from loopdraw.cli.options import Count, Force, MeshFormat, Model, Output, Up
from loopdraw.cli.warming import compiling_ahead
from loopdraw.errors import InputError, about, check_count
from loopdraw.files import check_readable
from loopdraw.limits import MAX_SHAPES_PER_CALL


@compiling_ahead("resample", "loft", "render")
def run(
    model: Model,
    a: Path,
    b: Path,
    /,
    *,
    out: Output,
    count: Count = 8,
    format: MeshFormat = "obj",
    up: Up = None,
    force: Force = False,
) -> None:
    """Blend one shape into another, both ends included.

    Example: `loopdraw interpolate vases jug.obj urn.obj -n 8 -o blend`

    Args:
        a: The first shape: a mesh, a stack, or a latent (.npy) that sample wrote.
        b: The last shape.
    """
    check_count("count", count, 2, MAX_SHAPES_PER_CALL)
    import numpy as np

    from loopdraw.cli.outputs import ShapeFolder, counted, numbered
    from loopdraw.io.shapes import load_shape
    from loopdraw.loading import load_loop_model
    from loopdraw.model.blending import blend

    folder = ShapeFolder(out, numbered("step", count), format, "steps.png", force, (a, b))
    loaded = load_loop_model(model)
    ends: list[Any] = []
    for path in (a, b):
        with about(path):
            if path.suffix.lower() == ".npy":
                ends.append(loaded.latent_of(_read_latent(path)))
            else:
                ends.append(load_shape(path, up, appearance=False, assume_up=loaded.up))
                loaded.input_stack(ends[-1])  # so that a shape that cannot be sliced is named
    latents, stacks = blend(loaded, ends[0], ends[1], np.linspace(0, 1, count))
    folder.write_all(stacks, latents, columns=min(count, 8))
    print(f"Wrote {counted(count)} and {folder.picture}")


def _read_latent(path: Path) -> Any:
    import numpy as np

    check_readable(path, max_bytes=2**16)
    try:
        return np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise InputError("is not a NumPy file of plain numbers") from error
