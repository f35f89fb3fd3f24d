"""Shorten a first run: spare cores compile the kernels that a command will need later.

Numba compiles on one core, so other processes work on a tiny shape and fill its cache on disk.
"""

import gc
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import loopdraw as ld
from loopdraw.compiling import is_compiled
from loopdraw.geometry.meshing import mesh_triangles
from loopdraw.geometry.polygons import circle
from loopdraw.geometry.rendering.rasteriser import shade
from loopdraw.parallel import cores

_CORNERS = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]
_FACES = [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)]


def _ball() -> "ld.LoopStack":
    heights = [(k - 3.5) / 4 for k in range(8)]
    return ld.LoopStack("y", heights, [[circle((0, 0), (1 - h * h) ** 0.5)] for h in heights])


JOBS = {
    "loft": lambda: mesh_triangles(_ball()),
    "slice": lambda: ld.slice_mesh((_CORNERS, _FACES), points=None),
    "smooth": lambda: mesh_triangles(_ball(), "smooth"),
    "render": lambda: (ld.render((_CORNERS, _FACES), 8), ld.render(_ball(), 8, show="loops")),
}


@contextmanager
def compiling_ahead(*jobs: str) -> Iterator[None]:
    """While the block runs, share out the `JOBS` named, unless a picture has been drawn before."""
    count = 0 if is_compiled(shade) else min(len(jobs), cores() - 1)
    command, quiet = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
    helpers = [
        subprocess.Popen([*command, *jobs[i::count]], stdin=quiet, stdout=quiet, stderr=quiet)
        for i in range(count)
    ]
    try:
        yield
    finally:
        for helper in helpers:
            helper.kill()
            helper.wait()


if __name__ == "__main__":
    gc.disable()  # compiling makes millions of objects, and this process is short
    for job in sys.argv[1:]:
        JOBS[job]()
