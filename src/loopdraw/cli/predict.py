"""`loopdraw predict`"""

from pathlib import Path

from loopdraw.cli.options import Force, MeshFormat, Model, Output
from loopdraw.errors import InputError
from loopdraw.files import check_free

TILE = 320


def run(
    model: Model,
    /,
    *images: Path,
    out: Output,
    mask: Path | None = None,
    format: MeshFormat = "ply",
    force: Force = False,
) -> None:
    """Make a 3D shape from each picture: Y up, centred, with box diagonal 1.

    Writes NAME.ply, a picture of it as NAME.preview.png, what the network saw as NAME.seen.png,
    and from a loops model the editable NAME.loops.json.

    Example: `loopdraw predict chair-photo photo.jpg -o shapes`

    Args:
        model: An image model's folder, or chair-photo.
        images: Pictures, or folders of them.
        mask: A picture that is white on the object, for photos with a busy background;
            or a folder of them, named as the photos are.
    """
    from loopdraw.cli.failures import Failures
    from loopdraw.geometry.rendering import contact_sheet, render
    from loopdraw.geometry.stack import LoopStack
    from loopdraw.io.meshes.writing import POINT_FORMATS, format_of
    from loopdraw.io.photos import image_files
    from loopdraw.io.pictures import save_picture
    from loopdraw.io.shapes import distinct_stems
    from loopdraw.progress import console, track

    paths = [file for path in images for file in (image_files(path) if path.is_dir() else [path])]
    if not (paths := list(dict.fromkeys(paths))):
        raise InputError("no pictures were given: name some, or a folder of them")
    masks = {file.stem: file for file in image_files(mask)} if mask and mask.is_dir() else None

    from loopdraw.loading import load_model
    from loopdraw.vision.model import ImageModel
    from loopdraw.vision.shapes import as_surface, save_surface

    loaded = load_model(model)
    if not isinstance(loaded, ImageModel):
        raise InputError(f"{model}: is a loop model; predict needs one from train-image")
    if loaded.head == "points":
        format_of(f"a point cloud as .{format}", POINT_FORMATS)
    ends = [format, "preview.png", "seen.png", *["loops.json"] * (loaded.head == "loops")]
    outputs = [[out / f"{name}.{end}" for end in ends] for name in distinct_stems(paths)]
    check_free(*(file for files in outputs for file in files), force=force)
    loaded.warm_up()

    failures = Failures(len(paths))
    for path, files in track(zip(paths, outputs), "Predicting", len(paths)):
        with failures.of(path):
            if masks is not None and path.stem not in masks:
                raise InputError(f"{mask} has no mask named {path.stem}")
            seen = loaded.see(path, mask if masks is None else masks[path.stem])
            if seen.silhouette is None:
                console.print(
                    f"{path}: the background is busy, so all of it was used; --mask helps"
                )
            shape = loaded.predict(seen)
            surface = as_surface(shape)
            save_surface(surface, files[0], "y", force)
            views = [render(surface, TILE, azimuth) for azimuth in (30, 120, 210)]
            save_picture(contact_sheet([seen.image, *views], size=TILE), files[1], force)
            save_picture(seen.image, files[2], force)
            if isinstance(shape, LoopStack):
                shape.save(files[3], force=force)
    failures.check()
    print(f"Wrote {outputs[0][0] if len(paths) == 1 else f'{len(paths)} shapes to {out}'}")
