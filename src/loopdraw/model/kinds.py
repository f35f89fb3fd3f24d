"""Open a stored loop model as the class that its config names."""

from pathlib import Path

import torch

from loopdraw.errors import check_choice
from loopdraw.model.base import LoopModel
from loopdraw.model.config import ModelConfig
from loopdraw.model.planner.model import PlannerModel
from loopdraw.model.storage import load_tensors
from loopdraw.training.folder import opening, read_config, read_weights


def open_loop_model(folder: Path) -> LoopModel:
    """The model in `folder`, on the CPU. A damaged folder raises `InputError`."""
    settings = read_config(folder)
    with opening(folder):
        tensors = read_weights(folder)
        kind: type[LoopModel] = PlannerModel
        if check_choice("the model's kind", settings.get("kind"), ("loops", "paper")) == "paper":
            from loopdraw.model.paper import PaperModel

            kind = PaperModel
        with torch.device("meta"):  # a damaged config must not get to allocate anything
            model = kind(ModelConfig(**settings))
        load_tensors(model, tensors, folder)
    return model
