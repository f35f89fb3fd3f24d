"""The training loop of every model: data parallel, on a time budget, and resumable."""

import itertools
import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from loopdraw.errors import InputError
from loopdraw.files import remove_drafts, writing_together
from loopdraw.io.pictures import save_picture
from loopdraw.parallel import cores
from loopdraw.progress import console
from loopdraw.training.checkpoint import TrainingState, load_checkpoint, save_checkpoint
from loopdraw.training.folder import CONFIG
from loopdraw.training.logs import ProgressMeter, write_history
from loopdraw.training.run import CHECKPOINT, REPLACING, Run
from loopdraw.training.task import Allowance, Batch, Clock, Task

LOG_SECONDS = 2.0
MAX_HISTORY = 2_000  # rows; past this, every other training row is dropped
MAX_LOADER_WORKERS = 4
MIN_SAVE_PAUSE, MAX_SAVE_PAUSE = 20.0, 120.0  # seconds
FINAL_SAVE_MARGIN = 1.5  # seconds


class _Batches(Dataset[Batch]):
    """Step `n` always gets the same batch, so a resumed run sees what it would have seen."""

    def __init__(self, task: Task, seed: int, process: int) -> None:
        self.task, self.seed, self.process = task, seed, process

    def __getitem__(self, step: int) -> Batch:
        return self.task.batch(np.random.default_rng([self.seed, self.process, step]))


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C or SIGTERM into a request to save and stop."""
    requested = threading.Event()

    def request(*_: object) -> None:
        if requested.is_set():
            raise KeyboardInterrupt
        requested.set()

    on_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main else ()
    before = [signal.signal(number, request) for number in numbers]
    try:
        yield requested
    finally:
        for number, handler in zip(numbers, before):
            signal.signal(number, handler)


class _Trainer:
    def __init__(self, task: Task, run: Run) -> None:
        self.task, self.run, self.accelerator = task, run, run.accelerator
        self.objective = self.accelerator.prepare(task)
        self.optimizers = task.optimizers()
        self.rates = [[group["lr"] for group in each.param_groups] for each in self.optimizers]
        self.position = TrainingState()
        if run.resuming:
            self.position = load_checkpoint(run.folder / CHECKPOINT, task, self.optimizers)
            if self.position.progress >= 1:  # a finished run gets a whole new schedule
                self.position.progress = 0.0
        self.save_seconds = 0.0
        self.owns_folder = run.resuming  # before the first save, it may hold another model

    def batches(self) -> Iterator[Batch]:
        on_gpu = self.accelerator.device.type == "cuda" and sys.platform == "linux"
        spare = cores() // max(1, torch.cuda.device_count()) - 1
        loader = DataLoader(
            _Batches(self.task, self.run.seed, self.accelerator.process_index),
            batch_size=None,
            sampler=itertools.count(self.position.step),
            num_workers=max(0, min(MAX_LOADER_WORKERS, spare)) if on_gpu else 0,
            multiprocessing_context="fork" if on_gpu and spare > 0 else None,
            pin_memory=on_gpu,
            worker_init_fn=lambda _: signal.signal(signal.SIGINT, signal.SIG_IGN),  # type: ignore[arg-type]
        )
        for batch in loader:
            yield {
                name: value.to(self.accelerator.device, non_blocking=True)
                for name, value in batch.items()
            }

    def step(self, batch: Batch) -> dict[str, torch.Tensor]:
        clock = Clock(self.position.step, self.position.progress)
        process = self.accelerator.process_index
        torch.manual_seed(hash((self.run.seed, process, clock.step)) % 2**63)
        figures = self.objective(batch, clock)
        self.accelerator.backward(figures["loss"])
        limit = self.task.max_gradient_norm or math.inf
        norm = torch.nn.utils.clip_grad_norm_(self.task.parameters(), limit, foreach=True)
        if not norm.isfinite():
            raise InputError(
                f"training diverged at step {clock.step}; {self.run.folder} keeps its last good "
                "state. A lower learning rate may help"
            )
        factor = self.task.rate(clock)
        for optimizer, rates in zip(self.optimizers, self.rates):
            for group, rate in zip(optimizer.param_groups, rates):
                group["lr"] = rate * factor
            optimizer.step()
            optimizer.zero_grad()
        self.position.step += 1
        return {name: value.detach() for name, value in figures.items()}

    def synchronise(self, progress: float, stop: bool) -> tuple[float, bool]:
        """The furthest progress of any process and whether any stops, so all take equal steps."""
        if self.accelerator.num_processes == 1:
            return progress, stop
        views = torch.tensor([[progress, stop]], device=self.accelerator.device)
        progress, stopping = self.accelerator.gather(views).amax(dim=0).tolist()
        return progress, bool(stopping)

    def save(self, picture: bool) -> None:
        if not self.accelerator.is_main_process:
            return
        began, folder, position = time.monotonic(), self.run.folder, self.position
        self.task.eval()
        held_out = {f"val {k}": v for k, v in self.task.validate().items() if math.isfinite(v)}
        position.history.append({"step": position.step, **held_out})
        if len(position.history) > MAX_HISTORY:
            rows = enumerate(position.history)
            position.history = [row for i, row in rows if i % 2 or "loss" not in row]
        remove_drafts(folder)
        with (
            nullcontext(folder)
            if self.owns_folder
            else writing_together(folder, first=CHECKPOINT, key=CONFIG)
        ) as target:
            save_checkpoint(target / CHECKPOINT, self.task, self.optimizers, position)
            self.task.save(target)
        (folder / REPLACING).unlink(missing_ok=True)
        self.owns_folder = True
        write_history(folder, position.history)
        if picture and (image := self.task.preview()) is not None:
            save_picture(image, folder / "samples.png", force=True)
        self.task.train()
        self.save_seconds = time.monotonic() - began

    def finish(self, seconds: float, steps: float, stop: threading.Event) -> None:
        if self.accelerator.is_main_process:
            self.task.eval()
            self.task.finish(Allowance(seconds, steps, self.run.seed, stop.is_set))

    def train(self, meter: ProgressMeter, stop: threading.Event) -> None:
        run, position = self.run, self.position
        per_step = self.task.batch_size * self.accelerator.num_processes
        steps = run.epochs * math.ceil(self.task.examples / per_step) if run.epochs else math.inf
        began, first_step, first_progress = time.monotonic(), position.step, position.progress
        logged, next_save = began, began  # the first save comes at once: a kill then leaves a model
        recent: list[dict[str, torch.Tensor]] = []
        finishing = self.task.finishing_seconds(max(run.seconds_left(), 0))
        finishing = finishing if run.budget < math.inf else 0.0
        reserve = finishing  # seconds of the budget kept for finishing and for the last save
        for batch in self.batches():
            recent.append(self.step(batch))
            now = time.monotonic()
            by_steps = first_progress + (position.step - first_step) / steps
            spent = (now - began) / max(now - began + run.seconds_left() - reserve, 1e-9)
            by_time = first_progress + (1 - first_progress) * spent
            progress = max(position.progress, by_time, by_steps if by_steps < 1 - 1e-9 else 1.0)
            position.progress, stopping = self.synchronise(min(progress, 1.0), stop.is_set())
            ending = stopping or position.progress >= 1
            if ending or now - logged > LOG_SECONDS:
                means = {
                    k: torch.stack([row[k] for row in recent]).mean().item() for k in recent[0]
                }
                position.history.append({"step": position.step, **means})
                pace = (now - began) / max(position.progress - first_progress, 1e-9)
                meter.show(position.progress, pace * (1 - position.progress), position.history)
                logged, recent = now, []
            if ending:
                if position.progress >= 1:
                    if finishing > MIN_SAVE_PAUSE and not stopping:
                        self.save(picture=False)
                    counted = position.step - first_step if by_steps > by_time else math.inf
                    self.finish(run.seconds_left() - (reserve - finishing), counted, stop)
                self.save(picture=not stop.is_set())
                return
            if now >= next_save:
                self.save(picture=True)
                reserve = finishing + min(self.save_seconds, 0.1 * run.budget) + FINAL_SAVE_MARGIN
                # Saves grow rarer as the run goes on, and if they are slow.
                pause = max(MIN_SAVE_PAUSE, 0.3 * (now - began), 10 * self.save_seconds)
                next_save = time.monotonic() + min(pause, MAX_SAVE_PAUSE)


def train_task(task: Task, run: Run) -> None:
    """Train until the run's budget is spent, keeping a usable model in its folder all along.

    Ctrl-C or SIGTERM saves first, then raises `KeyboardInterrupt`.
    """
    main = run.accelerator.is_main_process
    with run.holding_folder():
        trainer = _Trainer(task.train(), run)
        with (
            torch.random.fork_rng(devices=[]),
            _stop_requests() as stop,
            ProgressMeter(main) as meter,
        ):
            trainer.train(meter, stop)
    run.accelerator.wait_for_everyone()
    run.accelerator.free_memory()
    task.eval()
    if trainer.position.progress < 1:
        if main:
            console.print(f"Stopped. {run.folder} holds a usable model; --resume goes on from it.")
        raise KeyboardInterrupt
