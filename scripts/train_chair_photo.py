"""Remake the bundled `chair-photo` model, from procedural chairs only.

    python scripts/train_chair_photo.py --drawing-minutes 5 --minutes 6 --batch-size 32

That, on a CPU, made the bundled weights. They predict latents of the bundled `chairs`, so run it
again whenever that model changes.
The defaults suit one large GPU and 16 cores. `loopdraw train-image --photos` trains the same
way, but draws its pictures in threads, which cannot keep that many cores busy.
"""

import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import cyclopts
import numpy as np
import torch
import trimesh

from loopdraw.families import make_shape
from loopdraw.loading import load_model
from loopdraw.locating import BUNDLED
from loopdraw.parallel import cores
from loopdraw.training.loop import train_task
from loopdraw.training.run import Run
from loopdraw.vision.config import ImageConfig
from loopdraw.vision.data.examples import ExampleBuilder, ImageExample
from loopdraw.vision.data.sources import MeshFolder
from loopdraw.vision.data.variants import Symmetry, normalised
from loopdraw.vision.model import ImageModel
from loopdraw.vision.training.task import ImageTask

CONFIG = ImageConfig("loops", photos=True, mirror="x", size=140, grid=10, width=160)
VARIANTS = range(2)
HELD_OUT = 24
CHAIRS_PER_JOB = 8


class ProceduralChairs(MeshFolder):
    """A chair's name is its seed."""

    def __init__(self) -> None:
        self.photos = True

    def mesh(self, path: Path) -> trimesh.Trimesh:
        return chair(int(path.name))


@cache
def chair(seed: int) -> trimesh.Trimesh:
    return normalised(make_shape("chairs", seed))


@cache
def builder(loop_model: str) -> ExampleBuilder:
    torch.set_num_threads(1)
    target = ImageModel(CONFIG, load_model(loop_model)).network.head.target()
    return ExampleBuilder(ProceduralChairs(), CONFIG, Symmetry("x"), None, target, seed=0)


def draw(first: int, loop_model: str) -> tuple[np.ndarray, np.ndarray]:
    """The records, still in pixels, and the latents of the chairs from this seed on."""
    names = [Path(str(seed)) for seed in range(first, first + CHAIRS_PER_JOB)]
    records = [builder(loop_model).records(name, VARIANTS) for name in names]
    latents = [builder(loop_model).targets(name, VARIANTS) for name in names]
    chair.cache_clear()
    return np.concatenate(records), np.concatenate(latents)


def make_examples(
    model: ImageModel, loop_model: str, chairs: int, seconds: float
) -> list[ImageExample]:
    deadline, examples = time.monotonic() + seconds, []
    draw(0, loop_model)  # compiles once, before the workers start
    firsts = range(0, chairs, CHAIRS_PER_JOB)
    with ProcessPoolExecutor(cores(), get_context("spawn")) as pool:
        for records, latents in pool.map(draw, firsts, [loop_model] * len(firsts)):
            pixels = records["picture"]
            tokens = model.encoder.describe(np.concatenate(pixels))
            for row, views, latent in zip(records, np.split(tokens, len(pixels)), latents):
                kept = {name: row[name].copy() for name in ("coverage", "pose", "points")}
                examples.append(ImageExample({**kept, "picture": views}, latent))
            if time.monotonic() > deadline and len(examples) > 2 * HELD_OUT:
                pool.shutdown(cancel_futures=True)
                break
    return examples


def main(
    minutes: float = 3,
    drawing_minutes: float = 1.5,
    chairs: int = 16_000,
    batch_size: int = 256,
    loop_model: str = "chairs",
    out: Path = BUNDLED / "chair-photo",
) -> None:
    """Draw up to `chairs` for `drawing_minutes`, then train for `minutes`."""
    torch.manual_seed(0)
    model = ImageModel(CONFIG, load_model(loop_model))
    model.to("cuda" if torch.cuda.is_available() else "cpu").warm_up()
    examples = make_examples(model, loop_model, chairs, 60 * drawing_minutes)
    print(f"Drew {len(examples):,} chairs", flush=True)
    if loop_model == "chairs":
        model.config = replace(CONFIG, loop_model=loop_model)
    task = ImageTask(model, examples[HELD_OUT:], examples[:HELD_OUT], batch_size)
    with TemporaryDirectory() as scratch:
        train_task(task, Run(Path(scratch), minutes))
    model.save(out, force=True, half=True)


if __name__ == "__main__":
    cyclopts.run(main)
