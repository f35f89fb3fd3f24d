"""Time an older release and the present source side by side.

    python benchmarks/releases.py OLD_SRC DATA

OLD_SRC holds the older release's `loopdraw` folder. DATA holds the folders `vases`, of closed
meshes, and `chairs`, of Z-up soups. The two take turns, and each figure is the least of a few runs.
"""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import cyclopts
from slicing import torus

import loopdraw as ld

HERE = Path(__file__).resolve().parent
COMMANDS = (
    "--help",
    "slice vase.stl -o vase.loops.json --force",
    "mesh vase.loops.json -o out.stl --force",
    "render vase.stl -o out.png --force",
    "sample vases -n 16 -o samples --force",
    "edit vases vase.stl --plane 20 --scale 1.3 -o out.obj --force",
    "demo -o demo --force",
)


def python_tasks(data: Path) -> dict[str, Callable[[], object]]:
    """Calls that both releases offer. Their inputs are made in the first run, which is untimed."""
    model, tori = cache(ld.load_model), cache(lambda n, faces: [torus(faces, i) for i in range(n)])

    @cache
    def real(family: str) -> list:
        paths = sorted(path for path in (data / family).rglob("*") if path.is_file())
        return [ld.load_mesh(path, "z" if family == "chairs" else "y") for path in paths[:30]]

    @cache
    def stacks(family: str) -> list:
        return [ld.slice_mesh(mesh) for mesh in real(family)]

    def sample(family: str) -> list:
        return [stack.to_mesh() for stack in model(family).sample(100, seed=0)]

    latents = cache(lambda: model("vases").sample_latents(100, 0))
    return {
        "Slice 100 tori of 1,000 faces": lambda: [ld.slice_mesh(m, "z") for m in tori(100, 1_000)],
        "Slice 10 tori of 64,000 faces": lambda: [ld.slice_mesh(m, "z") for m in tori(10, 64_000)],
        "Slice a torus of 1,000,000 faces": lambda: ld.slice_mesh(tori(1, 1_000_000)[0], "z"),
        "Slice 30 real vases": lambda: list(map(ld.slice_mesh, real("vases"))),
        "Slice 30 real chairs": lambda: list(map(ld.slice_mesh, real("chairs"))),
        "Loft 30 real vases": lambda: [stack.to_mesh() for stack in stacks("vases")],
        "Loft 30 real chairs": lambda: [stack.to_mesh() for stack in stacks("chairs")],
        "Decode 100 vases": lambda: model("vases").decode(latents()),
        "Sample 100 vases, with meshes": lambda: sample("vases"),
        "Sample 100 chairs, with meshes": lambda: sample("chairs"),
        "Render 5 chairs": lambda: list(map(ld.render, real("chairs")[:5])),
        "Scale a plane of 5 vases": lambda: [
            model("vases").edit(stack, [ld.Scale(plane=20, factor=1.3)])
            for stack in stacks("vases")[:5]
        ],
    }


def serve(data: Path) -> None:
    """Run each task that is named on a line of input, and print its seconds and CPU seconds."""
    tasks = python_tasks(data)
    for line in sys.stdin:
        wall, cpu = time.perf_counter(), time.process_time()
        tasks[line.strip()]()
        print(time.perf_counter() - wall, time.process_time() - cpu, flush=True)


class Release:
    """The package in `source`, with a `folder` of its own for files and compiled code."""

    def __init__(self, source: Path, folder: Path, data: Path) -> None:
        ld.save_mesh(ld.make_shape("vases", 10**9, style="amphora"), folder / "vase.stl")
        variables = {
            "PYTHONPATH": os.pathsep.join(map(str, (source, HERE))),
            "NUMBA_CACHE_DIR": str(folder / "compiled"),
            "LOOPDRAW_CACHE": str(folder / "cache"),
            "PYTHONWARNINGS": "ignore",
        }
        self.options = {"cwd": folder, "env": os.environ | variables, "text": True}
        self.data = data

    def command(self, line: str) -> tuple[float, float]:
        wall, cpu = time.perf_counter(), sum(os.times()[2:4])
        words = [sys.executable, "-m", "loopdraw", *shlex.split(line)]
        if (done := subprocess.run(words, capture_output=True, **self.options)).returncode:
            raise SystemExit(f"loopdraw {line} failed:\n{done.stderr}")
        return time.perf_counter() - wall, sum(os.times()[2:4]) - cpu

    def task(self, name: str) -> tuple[float, ...]:
        print(name, file=self.server.stdin, flush=True)
        return tuple(map(float, self.server.stdout.readline().split()))

    @cached_property
    def server(self) -> subprocess.Popen:
        code = f"import pathlib, releases; releases.serve(pathlib.Path({str(self.data)!r}))"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen([sys.executable, "-c", code], **pipes, **self.options)


def main(old_src: Path, data: Path, /, *, repeats: int = 3, cpu_time: bool = False) -> None:
    """Print a Markdown table. --cpu-time suits a busy machine."""
    with TemporaryDirectory() as scratch:
        sources = {"old": old_src.resolve(), "new": HERE.parent / "src"}
        both = [
            Release(path, Path(scratch, name), data.resolve()) for name, path in sources.items()
        ]

        def row(label: str, run: Callable, what: str, repeats: int) -> None:
            """With `repeats`, a run to warm up comes first."""
            runs = [[run(each, what)[cpu_time] for each in both] for _ in range(1 + repeats)]
            old, new = map(min, zip(*(runs[1:] or runs)))
            print(f"| {label} | {old:.3g} | {new:.3g} | {old / new:.2f}x |", flush=True)

        print("| Task | Old, s | New, s | Speed-up |\n|---|---|---|---|")
        row("The very first `demo`", Release.command, COMMANDS[-1], 0)
        for line in COMMANDS:
            row(f"`{line.split()[0]}`", Release.command, line, repeats)
        for name in python_tasks(data):
            row(name, Release.task, name, repeats)
        for each in both:
            each.server.communicate()


if __name__ == "__main__":
    cyclopts.run(main)
