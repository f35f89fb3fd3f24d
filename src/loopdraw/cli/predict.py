"""`loopdraw predict`"""

from pathlib import Path

from loopdraw.cli.options import Force, MeshFormat, Model, Output
from loopdraw.cli.warming import compiling_ahead
from loopdraw.errors import InputError, check_count
from loopdraw.files import check_apart, check_free

TILE = 320


@compiling_ahead("loft", "render")
def run(
    model: Model,
    /,
    *images: Path,
    out: Output,
    point: tuple[float, float] | None = None,
    box: tuple[float, float, float, float] | None = None,
    mask: Path | None = None,
    candidates: int = 1,
    format: MeshFormat = "ply",
    force: Force = False,
) -> None:
    """Make a 3D shape from each picture: Y up, centred, with box diagonal 1.

    Writes NAME.ply, a picture of it as NAME.preview.png, what the network saw as NAME.seen.png,
    and from a loops model the editable NAME.loops.json.

    Example: `loopdraw predict chair-photo photo.jpg -o shapes`

    Args:
        model: An image model's folder, or chair-photo or vase-photo.
        images: Pictures, or folders of them.
        point: X Y on the wanted object, in pixels from the top left; by default it is searched for.
        box: X0 Y0 X1 Y1 round the wanted object, likewise.
        mask: A picture that is white on the object, or a folder of them named as the photos are.
        candidates: From a loops model, this many likely shapes: NAME, NAME.2 and so on, best first.
    """
    from loopdraw.cli.failures import Failures
    from loopdraw.geometry.rendering import contact_sheet, render
    from loopdraw.geometry.stack import LoopStack
    from loopdraw.io.meshes.writing import POINT_FORMATS, format_of
    from loopdraw.io.photos import image_files
    from loopdraw.io.pictures import save_picture
    from loopdraw.io.shapes import distinct_stems
    from loopdraw.progress import track

    paths = [file for path in images for file in (image_files(path) if path.is_dir() else [path])]
    if not (paths := list(dict.fromkeys(paths))):
        raise InputError("no pictures were given: name some, or a folder of them")
    masks = {file.stem: file for file in image_files(mask)} if mask and mask.is_dir() else None

    from loopdraw.loading import load_model
    from loopdraw.vision.model import MAX_CANDIDATES, ImageModel
    from loopdraw.vision.shapes import as_surface, save_surface

    loaded = load_model(model)
    if not isinstance(loaded, ImageModel):
        raise InputError(f"{model}: is a loop model; predict needs one from train-image")
    if loaded.head == "points":
        format_of(f"a point cloud as .{format}", POINT_FORMATS)
    if check_count("candidates", candidates, 1, MAX_CANDIDATES) > 1 and loaded.head != "loops":
        raise InputError(f"{model}: predicts {loaded.head}; only a loops model has candidates")
    ranks = ["", *(f"{rank}." for rank in range(2, candidates + 1))]
    kinds = [format, *["loops.json"] * (loaded.head == "loops")]
    ends = [*(rank + kind for rank in ranks for kind in kinds), "preview.png", "seen.png"]
    outputs = [{end: out / f"{name}.{end}" for end in ends} for name in distinct_stems(paths)]
    written = [file for files in outputs for file in files.values()]
    if len(set(written)) < len(written):
        raise InputError("one picture is named as another's candidate would be; rename it")
    check_apart(written, paths)
    check_free(*written, force=force)
    loaded.warm_up()

    failures = Failures(len(paths))
    for path, files in track(zip(paths, outputs), "Predicting", len(paths)):
        with failures.of(path):
            if masks is not None and path.stem not in masks:
                raise InputError(f"{mask} has no mask named {path.stem}")
            cover = mask if masks is None else masks[path.stem]
            seen = loaded.see(path, cover, point=point, box=box)
            shapes = (
                loaded.candidates(seen, candidates) if candidates > 1 else [loaded.predict(seen)]
            )
            tiles = []
            for rank, shape in zip(ranks, shapes):
                surface = as_surface(shape)
                save_surface(surface, files[rank + format], "y", force)
                if isinstance(shape, LoopStack):
                    shape.save(files[f"{rank}loops.json"], force=force)
                tiles += [seen.image, *(render(surface, TILE, turn) for turn in (30, 120, 210))]
            save_picture(contact_sheet(tiles, 4, TILE), files["preview.png"], force)
            save_picture(seen.image, files["seen.png"], force)
    failures.check()
    print(f"Wrote {written[0] if len(paths) == 1 else f'{len(paths)} shapes to {out}'}")
