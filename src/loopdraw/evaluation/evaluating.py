"""Measure a model of either kind on a dataset."""

import os
from typing import Any

from loopdraw.errors import InputError, check_choice, check_count, check_seed, collecting_warnings
from loopdraw.evaluation.figures import Evaluator
from loopdraw.evaluation.reference import Reference, read_reference
from loopdraw.evaluation.report import Report
from loopdraw.files import PathLike
from loopdraw.geometry.frames import check_axis
from loopdraw.geometry.meshing import METHODS
from loopdraw.geometry.stack import LoopStack
from loopdraw.limits import MAX_EVALUATED_SHAPES
from loopdraw.loading import load_model
from loopdraw.model.base import LoopModel
from loopdraw.progress import track

DEFAULT_LIMIT = 500


def evaluate(
    model: Any,
    data: PathLike,
    *,
    up: str | None = None,
    samples: int = 250,
    limit: int | None = None,
    training_limit: int = 1_000,
    unseen: bool = False,
    prior: str | None = None,
    refine: int | None = None,
    method: str = "loft",
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
) -> Report:
    """Named figures for a model, or its folder or bundled name, on the held-out part of `data`.

    Args:
        up: The up axis of the files; by default that of the model's training data.
        samples: New shapes to draw from a loop model; 0 measures reconstruction only.
        limit: The most held-out shapes to use; 500 for a loop model unless given.
        training_limit: The most training shapes to search for the nearest; 0 reads none.
        unseen: Treat every shape in `data` as held out.
        prior: "fitted" or "normal"; by default the model's own.
        refine: As for `encode`; 0 measures one pass of the encoder, as the paper does.
        method: How loops become meshes: "loft", or the paper's "poisson".
        out: A folder for an image model's plot and turntables; `force` replaces them.
    """
    check_count("samples", samples, 0, MAX_EVALUATED_SHAPES)
    check_count("training_limit", training_limit, 0, MAX_EVALUATED_SHAPES)
    if limit is not None:
        check_count("limit", limit, 1, MAX_EVALUATED_SHAPES)
    check_choice("method", method, METHODS)
    if prior is not None:
        check_choice("prior", prior, ("fitted", "normal"))
    if refine is not None:
        check_count("refine", refine, 0, 10_000)
    check_seed(seed)
    up = None if up is None else check_axis(up, "up")
    named = isinstance(model, str | os.PathLike)
    title = f"{model if named else 'The model'} on {data}"
    opened = load_model(model) if named else model
    if hasattr(opened, "predict"):
        from loopdraw.evaluation.single_view import evaluate_images

        return evaluate_images(
            opened,
            data,
            up=up,
            limit=limit,
            training_limit=training_limit,
            unseen=unseen,
            seed=seed,
            out=out,
            force=force,
        )
    if not isinstance(opened, LoopModel):
        raise InputError(f"a model, its folder or its name is needed, not {type(model).__name__}")
    if refine and opened.config.kind == "paper":
        raise InputError("refine is for the default model; the paper's encoder is one pass")
    if out is not None:
        raise InputError("out is for an image model's pictures; a loop model has only figures")
    reference = read_reference(
        data, up or opened.up, limit or DEFAULT_LIMIT, training_limit, seed, unseen
    )
    drawn = opened.sample(samples, seed, prior) if samples else []
    return evaluate_against(opened, drawn, reference, title, method, seed, refine)


def evaluate_against(
    model: LoopModel,
    samples: list[Any],
    reference: Reference,
    title: str,
    method: str = "loft",
    seed: int = 0,
    refine: int | None = None,
) -> Report:
    """The report on a loop model and its `samples`, for real shapes that are already read.

    Args:
        samples: Stacks or meshes in the unit frame; with none, only reconstruction is measured.
        method: How loops become meshes.
        seed: Seeds the points that are sampled on each shape.
        refine: As for `encode`.
    """
    examiner = Evaluator(title, reference, (model.axis, model.planes), method, seed)
    reconstructions, notes = [], examiner.report.notes
    with collecting_warnings() as crowded:
        for real in track(reference.held_out, "Reconstructing"):
            try:
                reconstructions.append(model.reconstruct(real.shape, refine=refine))
            except InputError as error:
                notes.append(f"A reconstruction counts as empty: {error}")
                reconstructions.append(LoopStack(model.axis, [0.0], [[]]))
    if crowded:
        notes.append(f"Reconstructing gave {len(crowded):,} warnings, such as: {crowded[0]}.")
    if refine != 0 and model.config.kind != "paper":
        notes.append("Each latent was optimised to fit its shape; --refine 0 is one encoder pass.")
    examiner.reconstructions(reconstructions)
    if samples:
        examiner.samples(samples)
    return examiner.report
