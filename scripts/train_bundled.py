"""Remake the bundled loop models, from procedural shapes only.

The networks, as they were made on one H200 (`general` went on from an earlier run of its own):

    python scripts/train_bundled.py network general --minutes 12 --shapes 80000 \\
        --batch-size 1024 --learning-rate 2e-3
    python scripts/train_bundled.py network vases --minutes 4 --shapes 16000 \\
        --batch-size 512 --learning-rate 8e-4         # chairs: 24000 shapes; sofas: 12000

A new network needs a new prior, and new photo models. On a GPU, a prior from nothing:

    python scripts/train_bundled.py prior vases --shapes 16000 --steps 16500 --batch-size 4096

`vases` and `chairs` had that, and all four were then fine-tuned on a CPU:

    python scripts/train_bundled.py prior vases --start-from vases --steps 600    # likewise chairs
    python scripts/train_bundled.py prior sofas --start-from chairs --steps 1000  # general: 700

Last, so that users' saved latents keep their shapes, where OLD holds the last release's models:

    python scripts/train_bundled.py align vases OLD/vases                    # likewise the others
"""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import cyclopts
import numpy as np
import torch

from loopdraw.families import make_shape
from loopdraw.locating import BUNDLED
from loopdraw.model.card import write_card
from loopdraw.model.config import ModelConfig
from loopdraw.model.kinds import open_loop_model
from loopdraw.model.loose_parts import is_closed
from loopdraw.model.planner.augment import PLAUSIBLE, keeps_up
from loopdraw.model.planner.examples import from_record, record_of
from loopdraw.model.planner.model import PlannerModel
from loopdraw.model.planner.network import Sizes
from loopdraw.model.planner.task import PlannerTask
from loopdraw.model.prior.fitting import Schedule, fit_prior
from loopdraw.model.storage import PRIOR, open_prior
from loopdraw.parallel import cores
from loopdraw.training.folder import prefixed, write_model, write_tensors
from loopdraw.training.loop import train_task
from loopdraw.training.run import Run

Name = Literal["general", "vases", "sofas", "chairs"]
AXES = {"general": "y", "vases": "y", "sofas": "x", "chairs": "y"}
# The general network's training data: one (family, axis) for each twentieth of it.
MIXTURE = (
    [("vases", "y")] * 5
    + [("chairs", "y")] * 5
    + [("sofas", "x")] * 3
    + [("objects", "y")] * 3
    + [("objects", "x"), ("objects", "z"), ("sofas", "y"), ("chairs", "x")]
)
# Its prior's: upright shapes only, as its samples should stand.
UPRIGHT = [
    (family, "y") for family in ("objects", "vases", "objects", "chairs", "objects", "sofas")
]
HELD_OUT = 40
ALIGNMENT_RIDGE = 0.01
PRIOR_WIDTH = 384
VARIANTS = 12  # of each shape, for a prior
WAVY = PLAUSIBLE._replace(widen=(0.08, 0.06, 0.03, 0.02), across=0.04)  # a wavy vase is a vase

app = cyclopts.App(help=__doc__)


def make_record(job: tuple[str, str, int]) -> np.ndarray:
    family, axis, seed = job
    return record_of(make_shape(family, seed), ModelConfig("loops", axis))


def make_records(mixture: list[tuple[str, str]], count: int) -> list[np.ndarray]:
    jobs = [(*mixture[seed % len(mixture)], seed) for seed in range(count)]
    make_record(jobs[0])  # compiles once, before the workers start
    with ProcessPoolExecutor(cores()) as pool:
        return list(pool.map(make_record, jobs, chunksize=50))


def save_network(model: PlannerModel, name: str, out: Path) -> None:
    kinds = "shapes of all four families" if name == "general" else name
    trained_on = f"Only LoopDraw's own procedural {kinds}."
    config = replace(model.config, closed_parts=name == "vases", trained_on=trained_on)
    tensors = prefixed("network", model.network.state_dict())
    write_model(out / name, asdict(config), tensors, half=True)


@app.command
def network(
    name: Name,
    minutes: float = 5,
    shapes: int = 20_000,
    batch_size: int = 256,
    learning_rate: float | None = None,
    start_from: Path | None = None,
    out: Path = BUNDLED,
) -> None:
    """Train the network of `name`. `general` starts from nothing; the others fine-tune it."""
    general = name == "general"
    records = make_records(MIXTURE if general else [(name, AXES[name])], HELD_OUT + shapes)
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
        swaps=False,
    )
    if general:  # users' families may face any way
        axes = [MIXTURE[seed % len(MIXTURE)][1] for seed in range(HELD_OUT, len(records))]
        task.vertical = np.array(axes) == "y"
        task.symmetries = np.where(task.vertical[:, None], keeps_up(True), keeps_up(False))
    task.fits_prior = False
    with TemporaryDirectory() as scratch:
        train_task(task, Run(Path(scratch), minutes))
    save_network(model, name, out)


@app.command
def prior(
    name: Name,
    shapes: int = 3_000,
    steps: int = 1_000,
    batch_size: int = 768,
    start_from: Name | None = None,
    out: Path = BUNDLED,
) -> None:
    """Fit the prior of the model `name` in `out`, from nothing or from a bundled one."""
    model = open_loop_model(out / name).to("cuda" if torch.cuda.is_available() else "cpu")
    assert isinstance(model, PlannerModel)
    records = make_records(UPRIGHT if name == "general" else [(name, AXES[name])], shapes)
    if name == "vases":  # a prior that knows spouts turns a handle into one, half way to a blend
        records = [each for each in records if is_closed(from_record(each, "y"), "y")]
    task = PlannerTask(model, records, [], 1, 1, swaps=False)
    task.prior_deviations = WAVY if name == "vases" else PLAUSIBLE
    latents, _ = task.prior_latents(shapes, VARIANTS * shapes, np.random.default_rng(0))
    rate = 1e-3 if start_from == name else 3e-3  # its own prior needs only trimming
    schedule = Schedule(steps, batch_size=batch_size, learning_rate=rate, width=PRIOR_WIDTH)
    starts = [open_prior(BUNDLED / start_from)] if start_from else []
    model.prior = fit_prior(latents, schedule, starts, device=model.device)
    save_prior(model, out / name)


def save_prior(model: PlannerModel, folder: Path) -> None:
    write_tensors(folder / PRIOR, {k: t.half() for k, t in model.prior.to_tensors().items()})
    write_card(model, folder)


@app.command
@torch.no_grad()
def align(name: Name, old: Path, shapes: int = 3_000, out: Path = BUNDLED) -> None:
    """Express the latents of `name` in the coordinates of an `old` model's. Its shapes stay.

    An affine map from old latents to new ones is fitted by ridge regression, and folded into the
    layers that read and write latents.
    """
    model, earlier = open_loop_model(out / name), open_loop_model(old)
    assert isinstance(model, PlannerModel) and isinstance(earlier, PlannerModel)
    records = make_records(MIXTURE if name == "general" else [(name, AXES[name])], shapes)
    chunks = [records[i : i + 100] for i in range(0, len(records), 100)]
    x, y = (np.concatenate(list(map(each.means, chunks))) for each in (earlier, model))
    centred, eye = x - x.mean(axis=0), np.eye(model.latent, dtype=np.float32)
    spread = centred.T @ centred + ALIGNMENT_RIDGE * len(x) * eye
    matrix = eye + np.linalg.solve(spread, centred.T @ (y - x))  # new = old @ matrix + shift
    shift, inverse = y.mean(axis=0) - x.mean(axis=0) @ matrix, np.linalg.inv(matrix)

    decoder, summary = model.network.decoder, model.network.encoder.summary
    for layer in (decoder.spread, decoder.whole, *(b.modulation for b in decoder.layers.blocks)):
        layer.bias += layer.weight @ torch.tensor(shift)
        layer.weight.copy_(layer.weight @ torch.tensor(matrix.T))
    summary.bias.copy_((summary.bias - torch.tensor(shift)) @ torch.tensor(inverse))
    summary.weight.copy_(torch.tensor(inverse.T) @ summary.weight)
    found = model.prior
    model.prior = replace(
        found,
        mean=(found.mean - shift) @ inverse,
        covariance=inverse.T @ found.covariance @ inverse,
        basis=found.basis @ inverse,
    )
    save_network(model, name, out)
    save_prior(model, out / name)


if __name__ == "__main__":
    app()
