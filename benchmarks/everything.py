"""Time every feature through the command line and Python, on a small and a ten times larger input.

    python benchmarks/everything.py [--only slice mesh] [--peers DATA]

"First" is a process that has to compile all that it needs; "later" one that finds it compiled;
"Python" is the same work in a process that is already running. With --peers, the benchmarks that
stand beside other programs follow, on the real shapes in DATA.
"""

import contextlib
import io
import math
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import cyclopts

# Each feature's command. SIZE is "small" or "large", and a number in braces grows tenfold with it.
COMMANDS = {
    "--help": "--help",
    "demo": "demo -o out",
    "shapes": "shapes chairs -n {50} -o out",
    "slice": "slice SIZE.stl -o out.loops.json",
    "slice --fill": "slice SIZE-sparse.nrrd --fill -o out.nrrd --like SIZE-sparse.nrrd",
    "mesh": "mesh SIZE.loops.json -o out.stl",
    "mesh --height-mm": "mesh SIZE.loops.json -o out.stl --height-mm 120",
    "mesh --wall-mm": "mesh SIZE.stl -o out.stl --height-mm 120 --wall-mm 2",
    "mesh, oblique sections": "mesh SIZE-oblique.csv -o out.stl",
    "revolve": "revolve SIZE-sketch.png -o out.loops.json",
    "render": "render SIZE.stl -o out.png",
    "edit --scale": "edit vases SIZE.stl --plane 20 --scale 1.3 -o out.obj",
    "edit --follow family": "edit vases SIZE.stl --plane 9 --scale 1.3 --follow family -o out.obj",
    "edit --ring": "edit vases SIZE.stl --plane 9 --ring 0.28 0 0.025 -o out.obj",
    "edit --delete": "edit vases SIZE.stl --plane 22 --at 0 0.17 --delete -o out.obj",
    "train": "train SIZE -o out --epochs 1",
    "sample": "sample vases -n {8} -o out",
    "reconstruct": "reconstruct vases SIZE.stl -o out",
    "interpolate": "interpolate vases small.stl small/0.ply -n {8} -o out",
    "evaluate": "evaluate vases SIZE -n {20}",
    "fit": "fit SIZE.stl --as points -o out.ply",
    "train-image": "train-image SIZE --as points -o out --epochs 1 --views 4",
    "predict, cut out": "predict chair-photo SIZE.png -o out",
    "predict, in clutter": "predict chair-photo SIZE-clutter.jpg -o out",
    "explain": "explain vases SIZE -o out",
}
WRITE_NOTHING = ("--help", "evaluate")
SCALES = {"small": 1, "large": 10}
UNSEEN = 10**9  # the first seed of procedural shapes that no model has seen


def sized(name: str) -> list[list[str]]:
    """The words of a command for the small input, and for the large one if size is a choice."""
    command = COMMANDS[name] + ("" if name in WRITE_NOTHING else " --force")
    small = re.sub(r"{(\d+)}", r"\1", command).replace("SIZE", "small")
    large = re.sub(r"{(\d+)}", r"\g<1>0", command).replace("SIZE", "large")
    return [shlex.split(line) for line in dict.fromkeys([small, large])]


def make_inputs() -> None:
    """A mesh of 25,000 faces, 40 planes, 20 shapes, contours and pictures; and ten times each."""
    import nrrd
    import numpy as np
    from PIL import Image, ImageDraw

    import loopdraw as ld

    vase, rng = ld.make_shape("vases", UNSEEN, style="amphora"), np.random.default_rng(0)
    for name, scale in SCALES.items():
        ld.slice_mesh(vase, planes=40 * scale).save(f"{name}.loops.json")
        ld.save_mesh(ld.slice_mesh(vase, planes=100 * scale, points=96).to_mesh(), f"{name}.stl")
        for seed in range(20 * scale):
            ld.save_mesh(ld.make_shape("vases", UNSEEN + seed), f"{name}/{seed}.ply")

        side, chair = round(500 * scale**0.5), ld.make_shape("chairs", UNSEEN)
        ld.render(chair, side, background=None).save(f"{name}.png")
        clutter = Image.fromarray(rng.integers(120, 220, (6, 6, 3), np.uint8)).resize((side, side))
        cutout = ld.render(chair, side, colour="sienna", background=None)
        Image.alpha_composite(clutter.convert("RGBA"), cutout).convert("RGB").save(
            f"{name}-clutter.jpg"
        )
        sketch, levels = Image.new("L", (side, side), 235), np.linspace(0.1, 0.9, 60)
        wall = np.column_stack([0.15 + 0.08 * np.sin(7 * levels), levels])
        outline = side * (np.vstack([wall, wall[::-1] * (-1, 1)]) + np.array([0.5, 0]))
        ImageDraw.Draw(sketch).polygon(outline.ravel().tolist(), None, 30, side // 150)
        sketch.save(f"{name}-sketch.png")

        cells = round(64 * scale ** (1 / 3))
        x, y, z = np.ogrid[-1 : 1 : cells * 1j, -1 : 1 : cells * 1j, -1 : 1 : cells * 1j]
        body = x**2 + (y - 0.3 * z) ** 2 + z**2 + 0.1 * np.sin(5 * x) * np.cos(4 * z) < 0.6
        body[..., np.arange(cells) % 4 > 0] = False
        nrrd.write(f"{name}-sparse.nrrd", body.astype(np.uint8))

        rows = ["contour,x,y,z"]
        for normal in rng.normal(size=(10 * scale, 3)):
            section = vase.section(normal, vase.centroid + rng.normal(0, 0.08, 3))
            for curve in section.discrete if section else ():
                number = len(rows)
                rows += [f"{number},{x},{y},{z}" for x, y, z in curve]
        Path(f"{name}-oblique.csv").write_text("\n".join(rows))


def in_a_process(arguments: list[str], **variables: str) -> tuple[float, float]:
    """Seconds, and peak memory in MB. A failure is shown, and takes NaN seconds."""
    began, log = time.perf_counter(), Path("output.txt")
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, *arguments], env=os.environ | variables, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    print(f"{seconds:6.2f} s  {shlex.join(arguments)}", file=sys.stderr)
    if status:
        print(log.read_text(), file=sys.stderr)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return math.nan if status else seconds, megabytes


def in_python(words: list[str]) -> float:
    from loopdraw.cli.app import main

    began = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        main(words)
    return time.perf_counter() - began


def main(
    only: Annotated[list[str] | None, cyclopts.Parameter(consume_multiple=True)] = None,
    peers: Path | None = None,
    first: bool = True,
) -> None:
    """Print a Markdown table. --no-first leaves out the slow runs that compile."""
    here = Path(__file__).resolve()
    commands = {
        name: sized(name) for name in COMMANDS if not only or COMMANDS[name].split()[0] in only
    }
    with TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        # A child's peak memory starts from its parent's, so this process stays small for now.
        in_a_process(["-c", f"import runpy; runpy.run_path({str(here)!r})['make_inputs']()"])
        torch_seconds = min(in_a_process(["-c", "import torch"])[0] for _ in range(2))
        print(f"Importing torch takes {torch_seconds:.2f} s.\n")
        rows = {}
        for name, sizes in commands.items():
            runs = [["-m", "loopdraw", *words] for words in sizes]
            cold = {"NUMBA_CACHE_DIR": f"compiled-{name}", "LOOPDRAW_CACHE": f"cold-{name}"}
            rows[name] = [f"{in_a_process(runs[0], **cold)[0]:.1f}" if first else ""]
            reuse = {"NUMBA_CACHE_DIR": cold["NUMBA_CACHE_DIR"]} if first else {}
            later = [in_a_process(run, LOOPDRAW_CACHE=f"later-{name}", **reuse) for run in runs]
            rows[name] += [
                " / ".join(f"{s:.2f}" for s, _ in later),
                " / ".join(f"{mb:,.0f}" for _, mb in later),
            ]
        print(
            "| Command | First, s | Later, s: small / large | Peak MB | Python, s: small / large |"
        )
        print("|---|---|---|---|---|")
        for name, sizes in commands.items():
            os.environ["LOOPDRAW_CACHE"] = f"warming-{name}"
            in_python(sizes[0])
            os.environ["LOOPDRAW_CACHE"] = f"python-{name}"
            warm = " / ".join(f"{in_python(words):.2f}" for words in sizes)
            print(f"| `{name}` | {' | '.join(rows[name])} | {warm} |", flush=True)
    if peers:
        for script, *data in (("slicing", peers), ("meshing", peers), ("decoding",), ("chamfer",)):
            subprocess.run([sys.executable, here.with_name(f"{script}.py"), *data], check=True)


if __name__ == "__main__":
    cyclopts.run(main)
