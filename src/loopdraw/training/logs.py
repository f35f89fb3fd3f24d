"""What a run shows of itself: a progress line, and its history as a table and as curves."""

import math
import time
from datetime import timedelta
from pathlib import Path

from rich.progress import BarColumn, Progress, TextColumn

from loopdraw.files import write_json, writing
from loopdraw.progress import console

History = list[dict[str, float]]


class ProgressMeter:
    """A live bar on a terminal, and a line every half minute in a log."""

    def __init__(self, shown: bool) -> None:
        self.shown = shown
        self.bar = Progress(
            BarColumn(),
            TextColumn("{task.description}", markup=False),
            console=console,
            disable=not (shown and console.is_terminal),
        )
        self.row = self.bar.add_task("starting", total=1.0)
        self.printed = -math.inf

    def __enter__(self) -> "ProgressMeter":
        if not self.bar.disable:
            self.bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self.bar.disable:
            self.bar.stop()

    def show(self, progress: float, seconds_left: float, history: History) -> None:
        """Show the `progress`, from 0 to 1, and the latest losses in `history`."""
        latest = {name: value for row in history[-400:] for name, value in row.items()}
        figures = [f"{k} {v:.4g}" for k, v in latest.items() if k == "loss" or k.startswith("val")]
        left = timedelta(seconds=round(max(seconds_left, 0)))
        line = f"{progress:4.0%}  step {latest['step']:,.0f}  {'  '.join(figures)}  {left} left"
        self.bar.update(self.row, completed=progress, description=line)
        due = progress >= 1 or time.monotonic() - self.printed > 30
        if self.shown and self.bar.disable and due:
            console.print(line)
            self.printed = time.monotonic()


def write_history(folder: Path, history: History) -> None:
    """Write `history.json` and `losses.png`."""
    from matplotlib.figure import Figure

    write_json(folder / "history.json", history, force=True)
    names = list(dict.fromkeys(name for row in history for name in row if name != "step"))
    figure = Figure(figsize=(10, 3.8))
    training, held_out = figure.subplots(1, 2)
    for name in names:
        points = [(row["step"], row[name]) for row in history if row.get(name, 0) > 0]
        if points and name.startswith("val"):
            held_out.semilogy(*zip(*points), ".-", label=name)
        elif points:
            training.semilogy(*zip(*points), label=name)
    for axes, title in ((training, "training"), (held_out, "held out")):
        axes.set(title=title, xlabel="step")
        if axes.lines:
            axes.legend(fontsize="small")
    figure.subplots_adjust(0.08, 0.14, 0.98, 0.9)
    with writing(folder / "losses.png", force=True) as draft:
        figure.savefig(draft)
