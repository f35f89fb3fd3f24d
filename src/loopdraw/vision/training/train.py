"""Train an image model on a folder of shapes."""

import shutil
import time
from collections.abc import Collection
from dataclasses import fields, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from loopdraw.errors import InputError, check_choice, check_count
from loopdraw.files import PathLike
from loopdraw.io.meshes.writing import save_mesh
from loopdraw.locating import find_model
from loopdraw.model.base import LoopModel
from loopdraw.model.kinds import open_loop_model
from loopdraw.training.loop import train_task
from loopdraw.training.run import Run
from loopdraw.vision.config import PRESETS, ImageConfig, decoders_of
from loopdraw.vision.data.building import ExampleBuilder
from loopdraw.vision.data.sources import (
    MeshFolder,
    ViewSource,
    at_most,
    open_view_source,
    usable_meshes,
)
from loopdraw.vision.data.variants import Symmetry
from loopdraw.vision.model import ImageModel
from loopdraw.vision.networks.encoders import ResNetEncoder, full_name, load_encoder
from loopdraw.vision.training.pretraining import load_pretrained, pretrained_start
from loopdraw.vision.training.task import ImageTask

MOST_VIEWS = 96
VIEWS_SHARE = 0.35  # of the budget, at most, goes on drawing and encoding pictures
LOOP_MODEL_SHARE = 0.17
SYMMETRY_SHAPES, VALIDATION_SHAPES = 48, 48
DERIVED_SETTINGS = {"kind", "grid", "channels", "loop_fingerprint", "latent_spread"}
LOOP_TRAINING = ".loop-training"  # hidden, so a folder that holds nothing else counts as unused


def train_image(
    data: PathLike,
    out: PathLike,
    minutes: float | None = None,
    *,
    as_: str | None = None,
    epochs: int | None = None,
    preset: str | None = None,
    views: int | None = None,
    loop_model: PathLike | LoopModel | None = None,
    axis: str | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    resume: bool = False,
    force: bool = False,
    started: float | None = None,
    **options: Any,
) -> ImageModel:
    """Train an image model on the meshes or the R2N2 layout in `data`, and return it.

    Args:
        out: The model's folder; it holds a usable model throughout.
        minutes: The time for everything; 20 unless `epochs` is given.
        as_: "voxels", "points" (the default), "mesh" or "loops".
        preset: "report" for the settings of the course report.
        views: The most pictures of each shape.
        loop_model: For loops, the model whose latents to predict; by default one is trained first,
            slicing along `axis`.
        batch_size: Pictures in a step, for each process.
        resume: Go on with the run in `out`; `force` replaces it instead.
        started: The `time.monotonic` value that `minutes` counts from.
        options: Fields of `ImageConfig`, which override the preset.
    """
    run = Run(Path(out), minutes, epochs, seed, resume, force, started or time.monotonic())
    with run.holding_folder():
        given = {
            name: value for name, value in {"head": as_, **options}.items() if value is not None
        }
        if "encoder" in given:
            given["encoder"] = full_name(given["encoder"])
        resumed = _resumed(run, given) if run.resuming else None
        settings = vars(resumed.config) if resumed else _settings(preset, given)
        config = resumed.config if resumed else ImageConfig(**settings)
        device = run.accelerator.device
        if batch_size is None:
            batch_size = 256 if device.type == "cuda" else 32
        check_count("batch_size", batch_size, 1, 4_096)
        if config.head != "loops" and (loop_model is not None or axis is not None):
            raise InputError(f"a loop model and an axis are for loops, not for {config.head}")

        source = open_view_source(data, config.up, config.synset, config.photos)
        if config.synset is not None and source.drawn:
            raise InputError(
                f"{data}: is not in the R2N2 layout, so it has no synset {config.synset}"
            )
        if views is None:
            views = MOST_VIEWS if source.drawn else 24
        check_count("views", views, 1, 4_096)
        symmetry = _dataset_symmetry(source)
        if "mirror" in settings:
            symmetry = replace(symmetry, mirror=config.mirror)

        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            model = resumed or _new_model(config, settings, symmetry, loop_model, source, axis, run)
        model.to(device)
        encoder = None if config.finetune else model.encoder
        builder = ExampleBuilder(
            source, model.config, symmetry, encoder, model.network.head.target(), seed
        )
        held_out = builder.round(at_most(source.held_out, VALIDATION_SHAPES), range(1), run, 0.1)[1]
        training = builder.gather(views, run, VIEWS_SHARE)
        if not training:
            raise InputError(
                f"{data}: none of its {len(source.training)} training shapes can be used"
            )
        train_task(ImageTask(model, training, held_out, batch_size), run)
        shutil.rmtree(run.folder / LOOP_TRAINING, ignore_errors=True)
    return model.to("cpu")


def _settings(preset: str | None, given: dict[str, Any]) -> dict[str, Any]:
    known = {field.name for field in fields(ImageConfig)} - DERIVED_SETTINGS
    if unknown := given.keys() - known:
        raise InputError(f"training has no option {min(unknown)!r}")
    settings = {"head": "points", **PRESETS[check_choice("preset", preset or "default", PRESETS)]}
    settings |= given
    settings.setdefault("decoder", decoders_of(settings["head"])["depth" in given])
    if settings["decoder"] == "mlp":
        settings.setdefault("learning_rate", PRESETS["report"]["learning_rate"])
    elif "depth" in given:
        raise InputError(f"depth is an option of the mlp decoder, not of {settings['decoder']}")
    return settings


def _resumed(run: Run, given: dict[str, Any]) -> ImageModel:
    model = ImageModel.open(run.folder)
    for name, value in given.items():
        if (stored := getattr(model.config, name, None)) != value:
            raise InputError(f"{run.folder}: was started with {name} {stored}, not {value}")
    return model


def _dataset_symmetry(source: ViewSource) -> Symmetry:
    shuffled = np.random.default_rng(0).permutation(len(source.training))
    files = (source.training[index] for index in shuffled)
    meshes = list(islice(usable_meshes(source, files), SYMMETRY_SHAPES))
    if not meshes:
        source.mesh(source.training[0])  # raises, with the reason
    return Symmetry.of(meshes)


def _new_model(
    config: ImageConfig,
    given: Collection[str],
    symmetry: Symmetry,
    loop_model: PathLike | LoopModel | None,
    source: ViewSource,
    axis: str | None,
    run: Run,
) -> ImageModel:
    config, start = pretrained_start(replace(config, mirror=symmetry.mirror), given, symmetry)
    encoder = load_encoder(config.encoder)
    if config.finetune and not isinstance(encoder, ResNetEncoder):
        raise InputError(f"only a ResNet-18 can be fine-tuned, not {config.encoder}")
    size = config.size if "size" in given or config.size % encoder.stride == 0 else 128
    if size % encoder.stride:
        raise InputError(f"size must be a multiple of {encoder.stride} for {config.encoder}")
    config = replace(config, size=size, grid=size // encoder.stride, channels=encoder.channels)
    loops = _loop_model(loop_model, source, axis, run) if config.head == "loops" else None
    model = ImageModel(config, loops)
    if model.network.encoder is not None:
        model.network.encoder.load_state_dict(encoder.state_dict())
    if start is not None:
        load_pretrained(model.network, start)
    return model


def _loop_model(
    given: PathLike | LoopModel | None, source: ViewSource, axis: str | None, run: Run
) -> LoopModel:
    """The given loop model, or one trained now on the same shapes."""
    if given is not None:
        model = given if isinstance(given, LoopModel) else open_loop_model(find_model(given))
        if model.config.kind != "loops":
            raise InputError(f"{given}: is the paper's network; the loops head needs the default")
        return model

    from loopdraw.model.train import train

    folder = run.folder / LOOP_TRAINING
    deadline = time.monotonic() + LOOP_MODEL_SHARE * run.seconds_left()
    data, up = (
        (source.folder, source.up) if isinstance(source, MeshFolder) else (folder / "meshes", None)
    )
    if not source.drawn:
        halfway = (time.monotonic() + deadline) / 2
        for number, mesh in enumerate(usable_meshes(source, source.training)):
            if run.accelerator.is_main_process:
                save_mesh(mesh, data / f"{number}.ply", force=True)
            if time.monotonic() > halfway:
                break
        run.accelerator.wait_for_everyone()
    minutes = max(deadline - time.monotonic(), 1) / 60 if run.budget < np.inf else None
    schedule: dict[str, Any] = {
        "epochs": run.epochs,
        "seed": run.seed,
        "resume": run.resume,
        "force": True,
    }
    return train(data, folder / "model", minutes, up=up, axis=axis, **schedule)
