"""How new, whole and even a model's shapes are. VASES, CHAIRS and SOFAS are dataset folders.

A minute or two each:

    python benchmarks/generation.py blends VASES        # of its handled shapes; likewise variations
    python benchmarks/generation.py completion VASES
    python benchmarks/generation.py bundled vases       # spacing and wholeness; likewise chairs
    python benchmarks/generation.py speed               # run it with each release on PYTHONPATH

These train first, unless OUT holds a model, and are meant for an idle machine:

    python benchmarks/generation.py family CHAIRS out/chairs --up z --minutes 20
    python benchmarks/generation.py family CHAIRS out/chairs-5 --up z --minutes 5
    python benchmarks/generation.py family SOFAS out/sofas-5 --up z --axis z --planes 32 --minutes 5
    python benchmarks/generation.py family VASES out/quick --preset paper-quick --minutes 20
    python benchmarks/generation.py forward-edits out/quick VASES -o edits.png

Pictures are flat-shaded, and show the first shapes, with no picking.
"""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import cyclopts
import numpy as np

import loopdraw as ld
from loopdraw import metrics
from loopdraw.io.datasets import split_files
from loopdraw.model.inputs import frame_of

app = cyclopts.App(help=__doc__, help_format="plaintext")
Picture = Annotated[Path | None, cyclopts.Parameter(name=["--out", "-o"])]
UNSEEN = 10**8  # the first seed of procedural shapes that no model has seen
KNOWN = [2, 11, 20, 29, 38]  # of 40 planes


def as_mesh(shape: Any) -> Any:
    return shape.to_mesh() if isinstance(shape, ld.LoopStack) else shape


def points(shape: Any, like: Any = None, seed: int = 0) -> np.ndarray:
    """Points on `shape`, in the unit frame of `like` if there is one."""
    found = metrics.surface_points(as_mesh(shape), metrics.CHAMFER_POINTS, seed)
    return (found if like is None else frame_of(like).to_unit(found)).astype(np.float32)


def draw(shapes: Sequence[Any], columns: int, out: Path | None, **view: Any) -> None:
    if out is not None:
        ld.contact_sheet(map(as_mesh, shapes), columns, 180, shading="flat", **view).save(out)


def handled_shapes(data: Path) -> list[Any]:
    meshes = (ld.load_mesh(path) for files in split_files(data) for path in files)
    return [mesh for mesh in meshes if metrics.genus(mesh) and metrics.is_whole(mesh)]


@app.command
def blends(data: Path, model: str = "vases", out: Picture = None) -> None:
    """Blend, in random pairs, the shapes of DATA that are whole and have a handle."""
    loaded, handled = ld.load_model(model), handled_shapes(data)
    order = np.random.default_rng(0).permutation(len(handled))
    whole, largest, misses, pictured = [], [], [], []
    for a, b in zip(order[::2], order[1::2]):
        first = handled[a]
        steps = [stack.to_mesh() for stack in loaded.interpolate(first, handled[b], 9)]
        clouds = [points(mesh, seed=i) for i, mesh in enumerate(steps)]
        whole += map(metrics.is_whole, steps[1:-1])
        largest.append(metrics.largest_step(clouds))
        misses.append(metrics.chamfer(clouds[0], points(first, first, 1)))
        pictured += steps
    print(f"{len(largest)} pairs: {np.mean(whole):.1%} of the steps between them are whole")
    print(f"Largest step, median: {np.median(largest):.2f}")
    print(f"Chamfer from the first step to its shape, median: {np.median(misses):.5f}")
    draw(pictured[:72], 9, out, azimuth=70, elevation=10)


@app.command
def variations(data: Path, model: str = "vases", out: Picture = None) -> None:
    """Vary each such shape of DATA twice freely, and once with two planes kept."""
    loaded, whole, changes, pictured = ld.load_model(model), [], [], []
    for seed, mesh in enumerate(handled_shapes(data)):
        stacks = loaded.vary(mesh, count=2, seed=seed) + loaded.vary(mesh, [8, 24], 1, seed)
        made, true = [stack.to_mesh() for stack in stacks], points(mesh, mesh, 1)
        whole.append(list(map(metrics.is_whole, made)))
        changes.append([metrics.chamfer(points(each, mesh), true) for each in made])
        pictured += [mesh, *made]
    for name, columns in ("No plane kept", slice(2)), ("Two planes kept", 2):
        share, change = np.array(whole)[:, columns].mean(), np.median(np.array(changes)[:, columns])
        print(f"{name}, {len(whole)} shapes: {share:.1%} whole, at a Chamfer of {change:.5f}")
    draw(pictured[:84], 12, out, azimuth=70, elevation=10)


@app.command
def completion(
    data: Path, model: str = "vases", up: str = "y", limit: int = 25, out: Picture = None
) -> None:
    """Complete DATA's shapes from five planes, beside a loft of those. Held-out ones come first."""
    loaded, errors, whole, pictured = ld.load_model(model), [], [], []
    training, held_out = split_files(data)
    for path in [*held_out, *training][:limit]:
        mesh = ld.load_mesh(path, up)
        stack = ld.slice_mesh(mesh, loaded.axis, 40)
        loops = [stack.loops[k] for k in KNOWN]
        sparse = ld.LoopStack(stack.axis, stack.heights[KNOWN], loops, stack.extent)
        made = [loaded.complete(stack, KNOWN).to_mesh(), sparse.to_mesh("loft")]
        true = points(mesh, mesh, 1)
        errors.append([metrics.chamfer(points(each, mesh), true) for each in made])
        whole.append([metrics.is_single_solid(made[0]), metrics.is_whole(made[0])])
        pictured += [mesh, *made]
    for name, (ours, loft) in (("mean", np.mean(errors, 0)), ("median", np.median(errors, 0))):
        print(f"Chamfer, {name}: {ours:.5f}; the loft's {loft:.5f} is {loft / ours:.2f}x that")
    solids, closed = np.mean(whole, axis=0)
    print(f"Of {len(errors)}: {solids:.0%} single solids, {closed:.0%} with no loose end too")
    draw(pictured[:72], 12, out, azimuth=70, elevation=10)


@app.command
def bundled(family: str, count: int = 2_000, judged: int = 400, out: Picture = None) -> None:
    """The spacing of a bundled model's samples over that of procedural shapes; their wholeness."""
    made = [stack.to_mesh() for stack in ld.load_model(family).sample(count, seed=1)]
    real = [ld.make_shape(family, UNSEEN + i) for i in range(count)]
    ours, theirs = (
        metrics.spacing([points(mesh, seed=i) for i, mesh in enumerate(meshes)])
        for meshes in (made, real)
    )
    is_whole = metrics.is_whole if family == "vases" else metrics.is_single_solid
    print(f"Spacing of {count:,}: {ours:.5f} over {theirs:.5f} is {ours / theirs:.2f}")
    print(f"Whole, of the first {judged}: {np.mean(list(map(is_whole, made[:judged]))):.1%}")
    draw(made[:40], 10, out)


@app.command
def speed(count: int = 100, repeats: int = 2) -> None:
    """Time `sample` with meshes, warm."""
    for family in ("vases", "chairs"):
        model = ld.load_model(family)
        model.sample(4)[0].to_mesh()
        began = np.array([time.perf_counter(), time.process_time()])
        for seed in range(repeats):
            for stack in model.sample(count, seed):
                stack.to_mesh()
        wall, cpu = (np.array([time.perf_counter(), time.process_time()]) - began) / repeats
        print(f"{count} {family}: {wall:.2f} s, and {cpu:.2f} s of CPU")


@app.command
def family(
    data: Path,
    out: Path,
    minutes: float = 20,
    up: str | None = None,
    axis: str | None = None,
    planes: int | None = None,
    preset: str | None = None,
    samples: int = 250,
) -> None:
    """Train on DATA, evaluate, and draw the first 40 samples in OUT/first-40.png."""
    if not (out / "config.json").exists():
        ld.train(data, out, minutes, up=up, axis=axis, planes=planes, preset=preset)
    print(report := ld.evaluate(out, data, samples=samples))
    gain = (report["nearest_training_chamfer"] or 0) / (report["chamfer"] or 1)
    print(f"\nReconstruction is {gain:.1f}x better than the nearest training shape.")
    stacks = [stack for stack in ld.load_model(out).sample(40) if len(stack.packed.points)]
    draw(stacks, 10, out / "first-40.png")


@app.command
def forward_edits(model: Path, data: Path, out: Picture = Path("forward-edits.png")) -> None:
    """As in the paper's figures: change one loop, and let the decoder go on from it."""
    loaded, tiles, plane = ld.load_model(model), [], 16
    edits = [ld.Scale(plane, 0.6), ld.Scale(plane, 1.5), ld.Shift(plane, (0, 0.12))]
    for path in split_files(data)[1][:4]:
        mesh = ld.load_mesh(path, loaded.up)
        z = loaded.encode(mesh)
        stacks = [loaded.decode(z), *(loaded.decode(z, [edit]) for edit in edits)]
        view = {"azimuth": 0, "elevation": 12, "bounds": [[-0.4, -0.5, -0.4], [0.4, 0.5, 0.4]]}
        tiles.append(ld.render(mesh, 180, azimuth=0, elevation=12))
        tiles += [ld.render(each, 180, highlight=[(plane, None)], **view) for each in stacks]
    labels = ["input", "decoded", "scaled by 0.6", "scaled by 1.5", "shifted"] * (len(tiles) // 5)
    ld.contact_sheet(tiles, 10, 180, labels).save(out)


if __name__ == "__main__":
    app()
