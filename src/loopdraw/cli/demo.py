"""`loopdraw demo`"""

from pathlib import Path
from typing import TYPE_CHECKING

from loopdraw.cli.options import Force, Output, Seed
from loopdraw.files import check_free

if TYPE_CHECKING:
    from loopdraw.cli.outputs import ShapeFolder

SAMPLES = 8
PRINT_HEIGHT_MM = 120
RING_GAP, RING_RADIUS = 0.1, 0.028  # from the wall to the ring's centre; the vase's size is 1


def run(*, out: Output = Path("demo"), seed: Seed = 0, force: Force = False) -> None:
    """Sample new vases, give one a handle by drawing a single ring, and export it for printing.

    Example: `loopdraw demo -o demo`
    """
    from loopdraw.cli.outputs import ShapeFolder, numbered
    from loopdraw.cli.warming import compiling_ahead

    folder = ShapeFolder(out, numbered("sample", SAMPLES), "obj", "samples.png", force)
    results = [out / f"edited.{end}" for end in ("stl", "loops.json", "png")]
    check_free(*results, out / "edits.json", force=force)
    # A lone spare core comes to "render" last, so as not to repeat this process's work.
    with compiling_ahead("loft", "slice", "render"):
        _sample_and_edit(folder, results, seed)
    print(f"Look at {folder.picture} and {results[2]}; {results[0]} is ready to print.")
    print("To sculpt your own, run: loopdraw studio")


def _sample_and_edit(folder: "ShapeFolder", results: list[Path], seed: int) -> None:
    import numpy as np

    import loopdraw as ld
    from loopdraw.editing.pictures import before_and_after
    from loopdraw.geometry.polygons import circle
    from loopdraw.io.pictures import save_picture
    from loopdraw.locating import BUNDLED
    from loopdraw.progress import console

    console.print("Sampling vases. The first run also compiles, so it takes longer than the next.")
    model = ld.load_model(BUNDLED / "vases")
    latents = model.sample_latents(SAMPLES, seed)
    vases = model.decode(latents)
    folder.write_all(vases, latents, columns=4)

    console.print("Editing: one ring is drawn beside a vase, and it becomes a handle.")
    middle = model.planes // 2
    # The vase whose number of loops varies least has no handle yet; of several, the tallest.
    plain = min(
        vases, key=lambda vase: (np.ptp(np.diff(vase.packed.plane_starts)), -np.ptp(vase.extent))
    )
    wall = max(np.concatenate(plain.loops[middle]), key=lambda point: point[1])
    edits = [ld.Insert(plane=middle, outline=circle(np.add(wall, (0, RING_GAP)), RING_RADIUS))]
    edited = model.edit(plain, edits)
    solid, stack, picture = results
    ld.export_stack(edited, solid, height_mm=PRINT_HEIGHT_MM, force=folder.force)
    edited.save(stack, force=folder.force)
    save_picture(before_and_after((plain, edited), (plain, edited), edits), picture, folder.force)
    ld.save_edits(edits, folder.folder / "edits.json", force=folder.force)
