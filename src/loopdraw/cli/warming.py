"""Shorten a first run: spare cores compile the kernels that a command will need later.

Numba compiles on one core, so other processes work on a tiny shape and fill its cache on disk.
`python -m loopdraw.cli.warming` does every job, on all cores.
"""

import gc
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import loopdraw as ld

_CORNERS = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]
_FACES = [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)]


class Job(NamedTuple):
    """Some small work, and the module of `geometry` whose kernels tell that it has been done."""

    work: Callable[[], Any]
    module: str


def _ball() -> "ld.LoopStack":
    from loopdraw.geometry.polygons import circle

    heights = [(k - 3.5) / 4 for k in range(8)]
    return ld.LoopStack("y", heights, [[circle((0, 0), (1 - h * h) ** 0.5)] for h in heights])


def _resample() -> None:
    from loopdraw.geometry.resample import resample_stack

    resample_stack(_ball(), 16)


def _loft() -> None:
    from loopdraw.geometry.meshing import mesh_triangles

    mesh_triangles(_ball(), "smooth")  # which starts from the loft


def _render() -> None:
    ld.render((_CORNERS, _FACES), 8)
    ld.render(_ball(), 8, show="loops")


JOBS = {
    "loft": Job(_loft, "meshing.tiling"),
    "slice": Job(lambda: ld.slice_mesh((_CORNERS, _FACES), points=None), "slicing.cutting"),
    "render": Job(_render, "rendering.rasteriser"),
    "resample": Job(_resample, "resample"),
}


def _start_helpers(jobs: Sequence[str], busy: int) -> list[subprocess.Popen[bytes]]:
    """Processes that share those of `jobs` that are yet to do, and leave so many cores `busy`."""
    from loopdraw.compiling import is_compiled
    from loopdraw.parallel import cores

    jobs = [job for job in jobs if not is_compiled(f"loopdraw.geometry.{JOBS[job].module}")]
    count = min(len(jobs), cores() - busy)
    command, quiet = [sys.executable, "-P", "-m", "loopdraw.cli.warming"], subprocess.DEVNULL
    return [
        subprocess.Popen([*command, *jobs[i::count]], stdin=quiet, stdout=quiet, stderr=quiet)
        for i in range(count)
    ]


@contextmanager
def compiling_ahead(*jobs: str) -> Iterator[None]:
    """While a block or a decorated command runs, share out the `JOBS` named.

    Name first what the command does not begin with, or two processes would compile the same.
    """
    helpers = _start_helpers(jobs, busy=1)
    try:
        yield
    finally:
        for helper in helpers:
            helper.kill()
            helper.wait()


if __name__ == "__main__":
    gc.disable()  # compiling makes millions of objects, and this process is short
    for name in sys.argv[1:]:
        JOBS[name].work()
    for process in [] if sys.argv[1:] else _start_helpers(list(JOBS), busy=0):
        process.wait()
