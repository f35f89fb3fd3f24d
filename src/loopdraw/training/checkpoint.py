"""All that `--resume` needs, in one file that is replaced whole."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from torch import nn
from torch.optim import Optimizer

from loopdraw.errors import check_count
from loopdraw.files import check_format
from loopdraw.training.folder import opening, prefixed, read_tensors, under, write_tensors
from loopdraw.training.optim import Muon

FORMAT, VERSION = "loopdraw-checkpoint", 2


@dataclass
class TrainingState:
    """How far training has come."""

    step: int = 0
    progress: float = 0.0  # from 0 to 1 over the budget
    history: list[dict[str, float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_count("step", self.step, 0, 2**62)
        self.progress = min(max(0.0, float(self.progress)), 1.0)
        self.history = [dict(row) for row in self.history]


def save_checkpoint(
    path: Path, task: nn.Module, optimizers: list[Optimizer], position: TrainingState
) -> None:
    """Write the task's weights, the optimizers' state and the `position` to `path`."""
    tensors = prefixed("task", task.state_dict())
    for number, optimizer in enumerate(optimizers):
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= prefixed(f"optimizer{number}.{index}", state)
    header = {"format": FORMAT, "version": VERSION, "position": asdict(position)}
    write_tensors(path, tensors, {"loopdraw": json.dumps(header)})


def load_checkpoint(path: Path, task: nn.Module, optimizers: list[Optimizer]) -> TrainingState:
    """Restore `task` and `optimizers` in place, and return how far training had come."""
    tensors, metadata = read_tensors(path)
    with opening(path, "it cannot resume the model beside it, but --force starts again"):
        header = check_format(json.loads(metadata["loopdraw"]), FORMAT, VERSION)
        task.load_state_dict(under("task", tensors))
        for number, optimizer in enumerate(optimizers):
            whole = optimizer.state_dict()
            for name, tensor in under(f"optimizer{number}", tensors).items():
                index, key = name.split(".")
                whole["state"].setdefault(int(index), {})[key] = tensor
            optimizer.load_state_dict(whole)
            _check_state(optimizer)
        return TrainingState(**header["position"])


def _check_state(optimizer: Optimizer) -> None:
    """Fused optimizers trust their state, and write past the end of a tensor that is too small."""
    if len({frozenset(state) for state in optimizer.state.values()}) > 1:
        raise ValueError("part of the optimizer's state is missing")
    for parameter, state in optimizer.state.items():
        for key, tensor in state.items():
            shape = tensor.shape[1:] if isinstance(optimizer, Muon) else tensor.shape
            if shape != (() if key == "step" else parameter.shape):
                raise ValueError(f"the optimizer's {key} has the wrong shape")
