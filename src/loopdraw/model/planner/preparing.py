"""A dataset's files as records, all standing the same way, with what is odd about them reported."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from loopdraw.errors import warn
from loopdraw.io.datasets import Source, open_source
from loopdraw.model.config import ModelConfig
from loopdraw.model.planner.examples import OVERSAMPLING, loops_beyond_slots, record_of
from loopdraw.model.planner.model import SLOT_LIMIT
from loopdraw.model.planner.orientation import TURNS, find_turns, turned
from loopdraw.training.prepare import Prepared, prepare
from loopdraw.training.run import Run

MAX_INSPECTED = 5_000  # shapes, evenly spread over a larger dataset
NAMED = 5  # files in a warning


class _WithReplacements(Sequence[np.ndarray]):
    def __init__(self, records: Sequence[np.ndarray], replaced: dict[int, np.ndarray]) -> None:
        self.records, self.replaced = records, replaced

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: int) -> np.ndarray:  # type: ignore[override]
        return self.replaced[index] if index in self.replaced else self.records[index]


def _record(config: ModelConfig, turn: int, source: Source) -> np.ndarray:
    shape = open_source(source, config.up)
    return record_of(turned(shape, TURNS[turn]) if turn else shape, config)


def _prepared(files: list[Path], config: ModelConfig, run: Run, turn: int = 0) -> Prepared:
    # Part of the key of every cached record: change its first word when records change.
    key = f"table2 {config.axis} {config.up} {config.planes * OVERSAMPLING} {config.points} {turn}"
    return prepare(files, partial(_record, config, turn), key, run)


def held_out_records(sources: list[Source], config: ModelConfig, run: Run) -> Sequence[np.ndarray]:
    """The records of the usable `sources`, as they stand."""
    files = [source for source in sources if isinstance(source, Path)]
    if len(files) < len(sources):  # stacks from the authors' cache
        return [_record(config, 0, source) for source in sources]
    return _prepared(files, config, run)


def training_records(sources: list[Source], config: ModelConfig, run: Run) -> Sequence[np.ndarray]:
    """The records of the usable `sources`, with those that stand differently turned."""
    records = held_out_records(sources, config, run)
    inspected = np.arange(0, len(records), 1 + len(records) // MAX_INSPECTED)
    files = records.sources if isinstance(records, Prepared) else []

    def report(indices: np.ndarray, what: str) -> None:
        if len(indices) and run.accelerator.is_main_process:
            names = [files[i].name if files else f"shape {i}" for i in indices[:NAMED]]
            more = " and others" * (len(indices) > NAMED)
            warn(f"{len(indices):,} of {len(inspected):,} shapes {what}: {', '.join(names)}{more}")

    crowded = (
        np.array([loops_beyond_slots(records[i], config.planes) for i in inspected.tolist()]) > 0
    )
    report(inspected[crowded], f"lose their smallest loops, as {SLOT_LIMIT}")
    turns, sure = find_turns([records[i] for i in inspected.tolist()], config.axis)
    sure &= bool(files)
    replaced: dict[int, np.ndarray] = {}
    for turn in np.unique(turns[sure]).tolist():
        index_of = {files[i]: i for i in inspected[sure & (turns == turn)].tolist()}
        again = _prepared(list(index_of), config, run, turn)
        replaced |= {index_of[path]: record for path, record in zip(again.sources, again)}
    done = np.isin(inspected, list(replaced))
    report(inspected[done], "were turned to stand and face as the rest do")
    report(inspected[(turns > 0) & ~done], "may lie differently from the rest, but were not turned")
    return _WithReplacements(records, replaced)
