"""Remake the bundled loop models, from procedural shapes only.

    python scripts/train_bundled.py general --minutes 5 --batch-size 384     # on a GPU
    python scripts/train_bundled.py vases --minutes 15 --shapes 4000 --batch-size 48 \\
        --learning-rate 5e-4                                 # on a CPU; likewise sofas and chairs

`general` starts from nothing and sees every family; the others fine-tune it. The bundled weights
come from 5,000 steps of the first on an H100, each followed by 1,200 to 2,700 steps on a CPU.
"""

from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import cyclopts
import numpy as np
import torch

from loopdraw.families import make_shape
from loopdraw.locating import BUNDLED
from loopdraw.metrics import genus
from loopdraw.model.config import ModelConfig
from loopdraw.model.kinds import open_loop_model
from loopdraw.model.planner.augment import keeps_up
from loopdraw.model.planner.examples import from_record, to_record
from loopdraw.model.planner.model import PlannerModel, slice_for_planner
from loopdraw.model.planner.network import Sizes
from loopdraw.model.planner.objective import plan_errors
from loopdraw.model.planner.task import PlannerTask
from loopdraw.model.prior import Prior
from loopdraw.parallel import cores
from loopdraw.training.loop import train_task
from loopdraw.training.run import Run

AXES = {"general": "y", "vases": "y", "sofas": "x", "chairs": "y"}
# The general model's training data: one (family, axis) for each twentieth of it.
MIXTURE = (
    [("vases", "y")] * 5
    + [("chairs", "y")] * 5
    + [("sofas", "x")] * 3
    + [("objects", "y")] * 3
    + [("objects", "x"), ("objects", "z"), ("sofas", "y"), ("chairs", "x")]
)
HELD_OUT = 40


def make_record(job: tuple[str, str, int]) -> np.ndarray:
    family, axis, seed = job
    return to_record(slice_for_planner(make_shape(family, seed), ModelConfig("loops", axis)))


def make_records(jobs: list[tuple[str, str, int]]) -> list[np.ndarray]:
    make_record(jobs[0])  # compiles once, before the workers start
    with ProcessPoolExecutor(cores()) as pool:
        return list(pool.map(make_record, jobs, chunksize=50))


@torch.no_grad()
def curated_prior(model: PlannerModel, family: str, shapes: int = 2_000) -> Prior:
    """A prior on the shapes of each style that the model draws best, so that samples are clean."""
    by_style = defaultdict(list)
    for seed in range(HELD_OUT, HELD_OUT + shapes):
        mesh = make_shape(family, seed)
        batch = model.batch([to_record(slice_for_planner(mesh, model.config))])
        z, decoder = model.network.encoder(batch, model.planes)[0], model.network.decoder
        errors = plan_errors(decoder, decoder(z, model.planes), batch)
        # Wrong presences are what look ragged, so they count for more here than in training.
        error = float(sum(errors.values()) + 10 * errors["presence"])
        by_style[mesh.metadata["style"]].append((error, genus(mesh), z[0].tolist()))
    best = [
        z
        for drawn in by_style.values()
        for _, handles, z in sorted(drawn)[: len(drawn) // 3]
        if genus(model.decode(z).to_mesh()) == handles
    ]
    return Prior(np.array(best, np.float32), spread=0.25)


def main(
    name: str,
    minutes: float = 5,
    shapes: int = 20_000,
    batch_size: int = 256,
    learning_rate: float | None = None,
    start_from: Path | None = None,
    out: Path = BUNDLED,
) -> None:
    """Train the model `name` for `minutes`, after making its `shapes`."""
    general = name == "general"
    mixture = MIXTURE if general else [(name, AXES[name])]
    jobs = [(*mixture[seed % len(mixture)], seed) for seed in range(HELD_OUT + shapes)]
    records = make_records(jobs)
    model = PlannerModel(ModelConfig("loops", AXES[name], network=asdict(Sizes())))
    if start_from or not general:
        source = open_loop_model(start_from or BUNDLED / "general")
        model.network.load_state_dict(source.network.state_dict())
    task = PlannerTask(
        model,
        records[HELD_OUT:],
        [from_record(record, model.axis) for record in records[:HELD_OUT]],
        batch_size,
        learning_rate or (3e-3 if general else 1.5e-3),
        augmentation=1.0 if general else 0.7,
    )
    if general:  # users' families may face any way
        task.vertical = np.array([axis == "y" for _, axis, _ in jobs[HELD_OUT:]])
        task.symmetries = np.where(task.vertical[:, None], keeps_up(True), keeps_up(False))
    with TemporaryDirectory() as scratch:
        train_task(task, Run(Path(scratch), minutes))
    model.prior = curated_prior(model.to("cpu"), "objects" if general else name)
    model.save(out / name, force=True, half=True)


if __name__ == "__main__":
    cyclopts.run(main)
