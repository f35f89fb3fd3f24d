"""How new, whole and even a model's shapes are. VASES, CHAIRS and SOFAS are dataset folders.

A minute or two each:

    python benchmarks/generation.py blends VASES        # and variations, of its handled shapes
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


@app.command
def blends(data: Path, model: str = "vases", pairs: int = 20, out: Picture = None) -> None:
    """Blend and vary the shapes of DATA that are whole and have a handle."""
    loaded, rng = ld.load_model(model), np.random.default_rng(0)
    meshes = (ld.load_mesh(path) for files in split_files(data) for path in files)
    handled = [mesh for mesh in meshes if metrics.genus(mesh) and metrics.is_whole(mesh)]
    rows: dict[str, list[float]] = {}
    pictured = []
    for seed in range(pairs):
        a, b = (handled[i] for i in rng.choice(len(handled), 2, replace=False))
        steps = [stack.to_mesh() for stack in loaded.interpolate(a, b, 9)]
        free = [stack.to_mesh() for stack in loaded.vary(a, count=2, seed=seed)]
        pinned = [stack.to_mesh() for stack in loaded.vary(a, [8, 24], count=2, seed=seed)]
        clouds = [points(mesh, seed=i) for i, mesh in enumerate(steps)]
        found = {
            "Whole blends (mean)": list(map(metrics.is_whole, steps[1:-1])),
            "Whole variations (mean)": list(map(metrics.is_whole, free)),
            "Whole variations with two planes kept (mean)": list(map(metrics.is_whole, pinned)),
            "Largest step (median)": [metrics.largest_step(clouds)],
            "Chamfer from the first step to its shape (median)": [
                metrics.chamfer(clouds[0], points(a, a, 1))
            ],
            "Chamfer from a variation to its shape (median)": [
                metrics.chamfer(points(mesh, a), points(a, a, 1)) for mesh in free
            ],
        }
        for name, values in found.items():
            rows.setdefault(name, []).extend(values)
        pictured += [*steps, *free, *pinned]
    print(f"{pairs} pairs of {len(handled)} handled shapes")
    for name, values in rows.items():
        print(f"{name}: {(np.mean if 'mean' in name else np.median)(values):.3g}")
    draw(pictured[: 8 * 13], 13, out, azimuth=70, elevation=10)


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
