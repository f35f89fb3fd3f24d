"""Train a loop model on a folder of shapes."""

import math
import time
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from loopdraw.errors import InputError, check_count, check_positive
from loopdraw.files import PathLike
from loopdraw.io.datasets import Source, read_dataset
from loopdraw.io.stacks import STACK_SUFFIXES, load_stack
from loopdraw.locating import BUNDLED, find_model
from loopdraw.model.base import LoopModel
from loopdraw.model.config import ModelConfig
from loopdraw.model.kinds import open_loop_model
from loopdraw.model.loose_parts import is_closed
from loopdraw.model.planner.bridging import largest_piece_share
from loopdraw.model.planner.examples import from_record
from loopdraw.model.planner.model import PlannerModel
from loopdraw.model.planner.network import Sizes
from loopdraw.model.planner.preparing import held_out_records, training_records
from loopdraw.model.planner.task import SMALL_FAMILY, PlannerTask
from loopdraw.model.planner.variety import procedural_records
from loopdraw.model.prior import Prior
from loopdraw.model.storage import open_prior
from loopdraw.model.task import MAX_VALIDATED, LoopTask
from loopdraw.training.folder import read_config
from loopdraw.training.loop import train_task
from loopdraw.training.run import Run

CPU_BATCH, GPU_BATCH = 32, 128
FINE_TUNING_RATE, SCRATCH_RATE = 1e-3, 3e-3
SURVEYED = 64  # shapes looked at to decide `ModelConfig.one_piece`
CONNECTED_SHARE = 0.8  # a shape counts as connected if its largest piece has this share of it
CONNECTED_FAMILY = 0.7  # and a family, if this share of its shapes do
CLOSED_FAMILY = 0.85  # the share of upright shapes with no loose part, for `closed_parts`
# Procedural shapes are made in a long run only, where a small family would be learned by heart.
PROCEDURAL_PER_SECOND, PROCEDURAL_PER_EXAMPLE = 3.0, 1 / 40
PROCEDURAL_RANGE = 750, 4_000
FLOWS = ("general", "vases", "chairs", "sofas")  # bundled priors, to fine-tune the nearest


def train(
    data: PathLike,
    out: PathLike,
    minutes: float | None = None,
    *,
    epochs: int | None = None,
    axis: str | None = None,
    up: str | None = None,
    planes: int | None = None,
    seed: int = 0,
    preset: str | None = None,
    resume: bool = False,
    force: bool = False,
    started: float | None = None,
    **options: Any,
) -> LoopModel:
    """Train a model on a folder of meshes or stacks, and return it on the CPU.

    Args:
        out: The model's folder, which holds a usable model from the first step on.
        minutes: The time for everything; 20 unless `epochs` is given.
        epochs: Stop after this many passes over the data.
        axis: To slice along, once the shapes are turned from `up` to Y up.
        preset: "paper-vases", "paper-sofas" or "paper-quick", in place of the default model.
        resume: Go on from the checkpoint in `out`.
        force: Replace a model in `out`.
        started: The `time.monotonic` value from which `minutes` count; by default, now.
        options: `batch_size`, `learning_rate`, `start_from`, `variety`, `latent`, `width` and
            `layers`.
    """
    run = Run(Path(out), minutes, epochs, seed, resume, force, started or time.monotonic())
    given = {"axis": axis, "up": up, "planes": planes, **options}
    given = {name: value for name, value in given.items() if value is not None}
    with run.holding_folder():
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            if preset or (run.resuming and read_config(run.folder).get("kind") == "paper"):
                from loopdraw.model.paper import paper_task

                task: LoopTask = paper_task(data, run, preset, **given)
            else:
                task = planner_task(data, run, **given)
        trained_on = f"{task.examples:,} shapes, with `loopdraw train`."
        task.model.config = replace(task.model.config, trained_on=trained_on)
        train_task(task, run)
    return task.model.to("cpu")


def planner_task(
    data: PathLike,
    run: Run,
    *,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    start_from: PathLike | None = None,
    variety: bool = True,
    **settings: Any,
) -> PlannerTask:
    """Prepare `data`, and a default model to train on it. The options are those of `train`."""
    if batch_size is not None:
        check_count("batch_size", batch_size, 1, 4096)
    if learning_rate is not None:
        check_positive("learning_rate", learning_rate)
    training, held_out, implied = _read_dataset(data)
    model, source = _starting_model(run, start_from, implied, settings)
    config = model.config
    records = training_records(training, config, run)
    if not len(records):
        raise InputError(f"{data}: none of its {len(training)} training files can be used")
    some = [records[i] for i in range(0, len(records), 1 + len(records) // SURVEYED)]
    if not run.resuming:
        stacks = [from_record(record, config.axis) for record in some]
        joined = np.mean([largest_piece_share(stack) > CONNECTED_SHARE for stack in stacks])
        closed = np.mean([is_closed(stack, config.axis) for stack in stacks])
        model.config = replace(
            config,
            one_piece=bool(joined >= CONNECTED_FAMILY),
            closed_parts=bool(closed >= CLOSED_FAMILY),
        )
    count = _procedural_count(run, len(records)) if variety else 0
    held = held_out_records(held_out[:MAX_VALIDATED], config, run)
    task = PlannerTask(
        model,
        records,
        [from_record(record, config.axis) for record in held],
        batch_size or (GPU_BATCH if run.accelerator.device.type == "cuda" else CPU_BATCH),
        learning_rate or (FINE_TUNING_RATE if source else SCRATCH_RATE),
        procedural=procedural_records(some, config, count) if count else (),
        swaps=variety,
    )
    task.prior_starts = _prior_starts(source) if source else ()
    return task


def _procedural_count(run: Run, shapes: int) -> int:
    examples = run.epochs * shapes if run.epochs else math.inf
    count = min(PROCEDURAL_PER_SECOND * run.budget, PROCEDURAL_PER_EXAMPLE * examples)
    least, most = PROCEDURAL_RANGE
    return int(min(count, most)) if count >= least and shapes <= SMALL_FAMILY else 0


def _prior_starts(source: LoopModel) -> list[Prior]:
    """The prior of the model that is fine-tuned, and the bundled ones if they have its size."""
    bundled = (open_prior(BUNDLED / name) for name in FLOWS)
    return [source.prior, *(prior for prior in bundled if len(prior.mean) == source.latent)]


def _read_dataset(data: PathLike) -> tuple[list[Source], list[Source], dict[str, Any]]:
    """The training and held-out shapes, and the settings that the data itself suggests."""
    dataset = read_dataset(data)
    training, held_out = dataset.train, dataset.held_out
    if dataset.spec:
        return training, held_out, {"axis": dataset.spec.axis, "planes": dataset.spec.planes}
    for path in training[:5]:
        if isinstance(path, Path) and path.name.lower().endswith(STACK_SUFFIXES):
            with suppress(InputError):  # reported when the files are prepared
                stack = load_stack(path)
                return training, held_out, {"axis": stack.axis, "up": stack.up}
    return training, held_out, {}


def _starting_model(
    run: Run, start_from: PathLike | None, implied: dict[str, Any], settings: dict[str, Any]
) -> tuple[PlannerModel, LoopModel | None]:
    """The model to train, and the one whose weights it starts from, if any."""
    sizes = {name: settings.pop(name) for name in ("width", "layers") if name in settings}
    if unknown := settings.keys() - {"axis", "up", "planes", "points", "latent"}:
        raise InputError(f"training has no option {min(unknown)!r}")
    if run.resuming:
        model = open_loop_model(run.folder)
        stored = vars(model.config) | model.config.network
        for name, value in (settings | sizes).items():
            if stored.get(name) != value:
                raise InputError(
                    f"{run.folder}: was started with {name} {stored.get(name)}, not {value}"
                )
        assert isinstance(model, PlannerModel)
        return model, model
    config = ModelConfig("loops", network=asdict(Sizes(**sizes)), **(implied | settings))
    model = PlannerModel(config)
    if start_from == "scratch":
        return model, None
    source = open_loop_model(BUNDLED / "general" if start_from is None else find_model(start_from))
    fixed = ("kind", "points", "latent", "network")
    if all(getattr(source.config, name) == getattr(config, name) for name in fixed):
        model.network.load_state_dict(source.network.state_dict())
        return model, source
    if start_from is not None:
        raise InputError(f"{start_from}: has other sizes than the model to train")
    return model, None
