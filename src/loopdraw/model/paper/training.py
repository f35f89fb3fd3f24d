"""Training the paper's model on a dataset."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from loopdraw.errors import InputError, check_choice
from loopdraw.files import PathLike
from loopdraw.geometry.frames import to_planes
from loopdraw.geometry.stack import LoopStack
from loopdraw.io.datasets import DataSplit, Source, open_source, read_dataset
from loopdraw.model.config import ModelConfig
from loopdraw.model.inputs import Shape, frame_of, slab_centres
from loopdraw.model.paper import network as paper
from loopdraw.model.paper.augment import randomly_edited, randomly_widened
from loopdraw.model.paper.model import PaperModel, fixed_planes, sequence_of
from loopdraw.model.paper.presets import PRESETS, Settings
from loopdraw.model.task import MAX_VALIDATED, LoopTask
from loopdraw.progress import console
from loopdraw.training.folder import opening, read_config
from loopdraw.training.optim import muon_and_adamw
from loopdraw.training.prepare import prepare
from loopdraw.training.run import Run
from loopdraw.training.task import Batch, Clock

T = TypeVar("T")
_SURVEYED = 200  # shapes looked at to choose the planes
# Until it learns to stop, the decoder runs to its token limit, which would take minutes a save.
_STOPS_AFTER = 200  # steps
_VALIDATED = 8  # held-out shapes
_PRIOR_AUGMENTATION = 0.5  # as a share of that in training


class PaperTask(LoopTask):
    """Teacher-forced training on token `sequences`.

    With Adam the schedule is the paper's. With Muon it is the default model's, with clipping.
    """

    model: PaperModel
    network: paper.PaperNetwork

    def __init__(
        self, model: PaperModel, sequences: Sequence[np.ndarray], held_out: list[LoopStack]
    ) -> None:
        super().__init__(model, held_out[:_VALIDATED])
        self.sequences, self.settings = sequences, model.settings
        self.max_gradient_norm = 1.0 if self.settings.optimizer == "muon" else None
        self.fits_prior = self.settings.prior == "fitted"  # the paper samples from N(0, I)
        self.examples, self.step = len(sequences), 0
        self.batch_size = min(self.settings.batch_size, self.examples)
        rows = sum(map(len, sequences))
        mean = sum(tokens[:, :-1].sum(axis=0, dtype=np.float64) for tokens in sequences) / rows
        variance = sum(np.square(tokens[:, :-1] - mean).sum(axis=0) for tokens in sequences) / rows
        self.network.centre[:-1] = torch.as_tensor(mean)
        if self.settings.edits:  # in round shapes some coordinates hardly vary, until an edit
            variance = np.full_like(variance, np.mean(variance))
        self.network.spread[:-1] = torch.as_tensor(variance).sqrt().clamp(min=1e-4)

    def batch(self, rng: np.random.Generator) -> Batch:
        chosen = rng.choice(self.examples, self.batch_size, replace=False)
        sequences = self._widened(chosen, rng, self.settings.augmentation)
        batch = _padded(sequences)
        if edits := self.settings.edits:
            edited = [randomly_edited(each, self.model.planes, edits, rng) for each in sequences]
            batch["edited"] = _padded(edited)["tokens"]
        return batch

    def forward(self, batch: Batch, clock: Clock) -> dict[str, Tensor]:
        self.step = clock.step
        tokens, real = self.network.standardise(batch["tokens"]), batch["real"]
        mean, log_variance = (part.float() for part in self.network.encode(tokens, real))
        z = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        if "edited" in batch:  # the latent knows nothing of the edits, as in `decode`
            tokens = self.network.standardise(batch["edited"])
        previous = self.network.corrupted(tokens, self.settings.hiding, self.settings.jitter)
        predicted = self.network.teacher_forced(z, previous).float()
        root = self.settings.error == "root"
        error, flags = paper.reconstruction_losses(predicted, tokens, real, root)
        divergence = paper.kl_divergence(mean, log_variance)
        loss = error + flags + paper.kl_loss(divergence, self.settings, clock.step)
        return {
            "loss": loss,
            f"{self.settings.error} error": error,
            "flags": flags,
            "kl": divergence,
        }

    def validate(self) -> dict[str, float]:
        return super().validate() if self.step >= _STOPS_AFTER else {}

    def preview(self) -> Image.Image | None:
        return super().preview() if self.step >= _STOPS_AFTER else None

    def optimizers(self) -> list[torch.optim.Optimizer]:
        if self.settings.optimizer == "muon":
            return muon_and_adamw(self, self.settings.learning_rate, lambda name: "blocks" in name)
        return [torch.optim.Adam(self.parameters(), self.settings.learning_rate, fused=True)]

    def rate(self, clock: Clock) -> float:
        if self.settings.optimizer == "muon":
            return super().rate(clock)
        return paper.learning_rate_factor(clock.progress)

    @torch.no_grad()
    def varied_latents(
        self, indices: np.ndarray, strength: float, rng: np.random.Generator
    ) -> np.ndarray:
        strength *= _PRIOR_AUGMENTATION * self.settings.augmentation
        batch = _padded(self._widened(indices, rng, strength))
        tokens, real = (batch[name].to(self.model.device) for name in ("tokens", "real"))
        return self.network.encode(self.network.standardise(tokens), real)[0].float().cpu().numpy()

    def _widened(
        self, indices: np.ndarray, rng: np.random.Generator, strength: float
    ) -> list[np.ndarray]:
        sequences = [self.sequences[i] for i in indices.tolist()]
        if not strength:
            return sequences
        return [randomly_widened(each, self.model.planes, strength, rng) for each in sequences]


def _padded(sequences: list[np.ndarray]) -> Batch:
    lengths = torch.tensor([len(tokens) for tokens in sequences])
    tokens = pad_sequence([torch.tensor(tokens) for tokens in sequences], batch_first=True)
    return {"tokens": tokens, "real": torch.arange(tokens.shape[1]) < lengths[:, None]}


def paper_task(data: PathLike, run: Run, preset: str | None, **options: Any) -> PaperTask:
    """Prepare a dataset, and a new model of a preset to train on it.

    `options` that are not None override the preset: `axis`, `up`, `planes`, `points`, `latent`
    and the fields of `Settings`. A run that resumes keeps the settings in its folder.
    """
    given = {name: value for name, value in options.items() if value is not None}
    if preset is not None or not run.resuming:
        check_choice("preset", preset, PRESETS)
    dataset = read_dataset(data)
    config = (
        _resumed(run, given) if run.resuming else _configure(PRESETS[str(preset)], dataset, given)
    )
    settings = Settings(**config.network)
    heights = np.linspace(settings.lowest, settings.highest, config.planes)

    def cut(shape: Shape) -> LoopStack:
        return fixed_planes(shape, config.axis, heights)

    def tokens(source: Source) -> np.ndarray:
        return sequence_of(cut(open_source(source, config.up)), config.points, settings.stop)

    sequences: Sequence[np.ndarray]
    if files := [source for source in dataset.train if isinstance(source, Path)]:
        key = f"paper {config.axis} {config.up} {config.points} {settings.stop} {heights.tolist()}"
        sequences = prepare(files, tokens, key, run)
    else:
        sequences = [tokens(source) for source in dataset.train]
    if not len(sequences):
        raise InputError(f"{data}: none of its shapes could be sliced")
    settings = replace(settings, longest=max(map(len, sequences)))
    model = PaperModel(replace(config, network=asdict(settings)))
    held_out = list(islice(_usable(dataset.held_out, config.up, cut), MAX_VALIDATED))
    return PaperTask(model, sequences, held_out)


def _resumed(run: Run, options: dict[str, Any]) -> ModelConfig:
    with opening(run.folder):
        config = ModelConfig(**read_config(run.folder))
        if config.kind != "paper":
            raise InputError("is not a paper model, so it resumes with no --preset")
        stored = vars(config) | asdict(Settings(**config.network))
        for name, value in options.items():
            if stored.get(name) != value:
                raise InputError(f"was started with {name} {stored.get(name)}, not {value}")
    return config


def _configure(preset: ModelConfig, dataset: DataSplit, options: dict[str, Any]) -> ModelConfig:
    """The preset, overridden by the dataset's plane spec, overridden by `options`."""
    spec, settings = dataset.spec, asdict(Settings(**preset.network))
    if spec:
        options = {"axis": spec.axis, "planes": spec.planes, **options}
    sizes = {name: options.pop(name) for name in options.keys() & settings.keys()}
    if unknown := options.keys() - {"axis", "up", "planes", "points", "latent"}:
        raise InputError(f"the paper's presets have no option {min(unknown)!r}")
    if "width" in sizes:
        sizes.setdefault("hidden", settings["hidden"] * sizes["width"] // settings["width"])
    config = replace(preset, **options)
    Settings(**settings | sizes)  # refuse bad sizes before any file is read
    lowest, highest = _outer_planes(dataset, config)
    return replace(config, network=settings | {"lowest": lowest, "highest": highest} | sizes)


def _outer_planes(dataset: DataSplit, config: ModelConfig) -> tuple[float, float]:
    """A plane spec's own, or those of equal slabs that cover the dataset's longest shape."""
    spec = dataset.spec
    if spec and spec.axis == config.axis and isinstance(dataset.train[0], Path):
        if spec.lowest >= -0.5 and spec.highest <= 0.5:
            return spec.lowest, spec.highest
        console.print(
            "The plane spec reaches outside a centred unit cube, to which each shape is scaled; "
            f"spreading {config.planes} planes over the shapes instead."
        )

    def length(shape: Shape) -> float:
        sides = to_planes(np.ptp(shape.bounds, axis=0), config.axis)
        return float(sides[2] / frame_of(shape).size)

    longest = 0.0
    for found in _usable(dataset.train[:: len(dataset.train) // _SURVEYED + 1], config.up, length):
        longest = max(longest, found)
        if longest > 0.999:
            break
    reach = 0.5 if longest > 0.999 or not longest else longest / 2
    lowest, *_, highest = slab_centres((-reach, reach), config.planes).tolist()
    return lowest, highest


def _usable(sources: Sequence[Source], up: str, use: Callable[[Shape], T]) -> Iterator[T]:
    for source in sources:
        with suppress(InputError):  # bad training files are reported when they are prepared
            yield use(open_source(source, up))
