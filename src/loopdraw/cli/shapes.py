"""`loopdraw shapes`"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Literal

from loopdraw.cli.options import Count, Force, MeshFormat, Output, Seed

_SHAPES_PER_WORKER = 100  # fewer are made sooner than a process starts


def run(
    family: Literal["vases", "sofas", "chairs", "objects"],
    /,
    *,
    out: Output,
    count: Count = 500,
    style: str | None = None,
    seed: Seed = 0,
    format: MeshFormat = "obj",
    force: Force = False,
) -> None:
    """Make procedural meshes to train on.

    Example: `loopdraw shapes vases -n 500 -o vases`

    Args:
        family: The kind of shape; objects are tables, lamps, aeroplanes and much else.
        style: Make only this style, such as amphora. A wrong name lists the right ones.
    """
    import numpy as np

    from loopdraw.errors import check_choice, check_count, check_seed
    from loopdraw.families import STYLES
    from loopdraw.files import check_free
    from loopdraw.limits import MAX_SHAPES_PER_CALL
    from loopdraw.parallel import cores
    from loopdraw.progress import console, track

    check_count("count", count, 1, MAX_SHAPES_PER_CALL)
    if style is not None:
        check_choice("style", style, STYLES[family])
    seeds = np.random.default_rng(check_seed(seed)).integers(2**32, size=count).tolist()
    paths = [out / f"{style or family[:-1]}_{i:05}.{format}" for i in range(count)]
    check_free(*paths, force=force)
    write = partial(_write, family, style, force)
    workers = min(cores(), count // _SHAPES_PER_WORKER)
    if workers < 2:
        list(track(map(write, seeds, paths), family, count))
    else:
        pool = ProcessPoolExecutor(workers, get_context("spawn"))
        try:
            list(track(pool.map(write, seeds, paths, chunksize=16), family, count))
        finally:
            pool.shutdown(cancel_futures=True)
    console.print(f"Wrote {count:,} {family} to {out}")


def _write(family: str, style: str | None, force: bool, seed: int, path: Path) -> None:
    from loopdraw.families import make_shape
    from loopdraw.io.meshes.writing import save_mesh

    save_mesh(make_shape(family, seed, style), path, force=force)
