"""`loopdraw fit`"""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from loopdraw.cli.options import Axis, Force, HeadName, Output, Seed, Up
from loopdraw.errors import about
from loopdraw.files import check_free, writing


def run(
    mesh: Path,
    /,
    *,
    out: Output,
    as_: Annotated[HeadName, Parameter(name="--as")] = "points",
    steps: int = 300,
    points: int | None = None,
    resolution: int = 32,
    level: int = 4,
    smoothness: float = 0.1,
    loss: Literal["f1", "chamfer"] = "f1",
    planes: int = 40,
    axis: Axis = "y",
    up: Up = None,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Optimise voxels, points, an icosphere or loops to a mesh, and picture both side by side.

    Example: `loopdraw fit chair.obj --as mesh -o fitted.obj`

    Args:
        mesh: The target.
        out: A mesh or point file; also .npy for voxels, and .loops.json for loops.
            The picture goes beside it, as a .png.
        as_: What to optimise.
        steps: Steps of gradient descent; for a mesh, at each level from 2 up.
        points: Points in the cloud (5,000), or in each loop (32).
        resolution: Voxels along each side.
        level: Subdivisions of the icosphere.
        smoothness: The weight of the Laplacian loss on a mesh.
        loss: For a mesh, f1 also shrinks the webs between parts; chamfer is the report's.
        planes: Planes of loops.
        axis: The axis that the planes cross.
    """
    import numpy as np

    from loopdraw.geometry.rendering import contact_sheet
    from loopdraw.geometry.stack import LoopStack
    from loopdraw.io.meshes.writing import MESH_FORMATS, POINT_FORMATS, format_of
    from loopdraw.io.pictures import save_picture
    from loopdraw.io.shapes import load_shape
    from loopdraw.metrics import chamfer, f_score

    own = {"voxels": ("npy",), "loops": ("json",)}.get(as_, ())
    format = format_of(out, POINT_FORMATS if as_ == "points" else (*MESH_FORMATS, *own))
    picture = out.with_suffix(".png")
    check_free(out, picture, force=force)
    shape = load_shape(mesh, up, appearance=False)

    from loopdraw.vision.data.variants import unit_frame
    from loopdraw.vision.fitting import fit
    from loopdraw.vision.shapes import as_surface, save_surface, shape_points, to_user_frame

    with about(mesh):
        target = shape.to_mesh() if isinstance(shape, LoopStack) else shape
        fitted = fit(
            target,
            as_,
            steps=steps,
            points=points,
            resolution=resolution,
            level=level,
            smoothness=smoothness,
            loss=loss,
            planes=planes,
            axis=axis,
            seed=seed,
        )
    frame, turn = unit_frame(target), target.metadata["up"]
    surface = as_surface(to_user_frame(fitted, target) if as_ == "voxels" else fitted)
    if format == "npy":
        with writing(out, force=force) as draft, draft.open("wb") as file:
            np.save(file, np.asarray(fitted))
    elif format == "json" and isinstance(fitted, LoopStack):
        fitted.save(out, force=force)
    else:
        save_surface(surface, out, turn, force)
    shown = [target, fitted if as_ == "loops" else surface]
    sheet = contact_sheet(shown, 2, 448, ["target", as_], bounds=target.bounds)
    save_picture(sheet, picture, force)
    clouds = [
        frame.to_unit(shape_points(each, 20_000, i)) for i, each in enumerate((target, surface))
    ]
    distance, score = chamfer(clouds[0], clouds[1]), f_score(clouds[0], clouds[1], 0.02)
    print(f"Chamfer {distance:.2g} and F1@0.02 {100 * score:.1f}, at box diagonal 1")
    print(f"Wrote {out} and {picture}")
