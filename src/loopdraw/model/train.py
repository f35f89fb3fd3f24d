"""Train a loop model on a folder of shapes."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from loopdraw.errors import InputError, check_count, check_positive
from loopdraw.files import PathLike
from loopdraw.geometry.polygons import signed_area
from loopdraw.geometry.section_graph import SectionGraph, Sections
from loopdraw.geometry.stack import LoopStack
from loopdraw.io.datasets import Source, open_source, read_dataset
from loopdraw.io.stacks import STACK_SUFFIXES, load_stack
from loopdraw.locating import BUNDLED, find_model
from loopdraw.model.base import LoopModel, ModelConfig
from loopdraw.model.kinds import open_loop_model
from loopdraw.model.planner.examples import OVERSAMPLING, from_table, to_table
from loopdraw.model.planner.model import PlannerModel, slice_for_planner
from loopdraw.model.planner.network import Sizes
from loopdraw.model.planner.task import PlannerTask
from loopdraw.model.task import MAX_VALIDATED, LoopTask
from loopdraw.training.folder import read_config
from loopdraw.training.loop import train_task
from loopdraw.training.prepare import prepare
from loopdraw.training.run import Run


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
    """Train on the meshes or stacks in `data`, keeping a usable model in `out` throughout.

    `minutes` (20 unless `epochs` is given) covers everything, counted from the `time.monotonic`
    value `started`. `options` are `batch_size`, `learning_rate`, `start_from` and the sizes
    `latent`, `width` and `layers`.
    """
    run = Run(Path(out), minutes, epochs, seed, resume, force, started or time.monotonic())
    given = {"axis": axis, "up": up, "planes": planes, **options}
    given = {name: value for name, value in given.items() if value is not None}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        if preset or (run.resuming and read_config(run.folder).get("kind") == "paper"):
            from loopdraw.model.paper import paper_task

            task: LoopTask = paper_task(data, run, preset, **given)
        else:
            task = planner_task(data, run, **given)
    train_task(task, run)
    return task.model.to("cpu")


def planner_task(
    data: PathLike,
    run: Run,
    *,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    start_from: PathLike | None = None,
    **settings: Any,
) -> PlannerTask:
    if batch_size is not None:
        check_count("batch_size", batch_size, 1, 4096)
    if learning_rate is not None:
        check_positive("learning_rate", learning_rate)
    training, held_out, implied = _read_dataset(data)
    model, warm = _starting_model(run, start_from, implied, settings)
    config = model.config
    tables = _tables(training, config, run)
    if not len(tables):
        raise InputError(f"{data}: none of its {len(training)} training files can be used")
    if not run.resuming:
        some = [
            from_table(tables[i], config.axis) for i in range(0, len(tables), 1 + len(tables) // 64)
        ]
        joined = np.mean([_largest_share(stack) > 0.8 for stack in some])
        model.config = replace(config, one_piece=bool(joined >= 0.7))
    on_gpu = run.accelerator.device.type == "cuda"
    return PlannerTask(
        model,
        tables,
        [
            from_table(table, config.axis)
            for table in _tables(held_out[:MAX_VALIDATED], config, run)
        ],
        batch_size or (128 if on_gpu else 32),
        learning_rate or (1e-3 if warm else 3e-3),
    )


def _largest_share(stack: LoopStack) -> float:
    """The share of a stack's outlines that are in its largest connected piece."""
    outlines = [[loop for loop in plane if signed_area(loop) > 0] for plane in stack.loops]
    planes = np.repeat(np.arange(len(outlines)), [len(plane) for plane in outlines])
    sections = Sections.of_loops([loop for plane in outlines for loop in plane], planes)
    sizes = np.bincount(SectionGraph.by_overlap(sections).components(), minlength=1)
    return float(sizes.max() / max(sizes.sum(), 1))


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
) -> tuple[PlannerModel, bool]:
    """The model to train, and whether it has learned anything yet."""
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
        return model, True
    config = ModelConfig("loops", network=asdict(Sizes(**sizes)), **(implied | settings))
    model = PlannerModel(config)
    if start_from == "scratch":
        return model, False
    source = open_loop_model(BUNDLED / "general" if start_from is None else find_model(start_from))
    fixed = ("kind", "points", "latent", "network")
    if all(getattr(source.config, name) == getattr(config, name) for name in fixed):
        model.network.load_state_dict(source.network.state_dict())
        return model, True
    if start_from is not None:
        raise InputError(f"{start_from}: has other sizes than the model to train")
    return model, False


def _tables(sources: list[Source], config: ModelConfig, run: Run) -> Sequence[np.ndarray]:
    def make(source: Source) -> np.ndarray:
        return to_table(slice_for_planner(open_source(source, config.up), config)[0])

    if any(isinstance(source, LoopStack) for source in sources):
        return [make(source) for source in sources]
    settings = f"table {config.axis} {config.up} {config.planes * OVERSAMPLING} {config.points}"
    return prepare([path for path in sources if isinstance(path, Path)], make, settings, run)
