"""Precision, recall and F1 of an image model, beside retrieving a training shape."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import trimesh
from PIL import Image

from loopdraw.errors import InputError
from loopdraw.evaluation.report import Report
from loopdraw.files import PathLike, check_free, writing
from loopdraw.geometry.rendering import contact_sheet, turntable
from loopdraw.io.pictures import save_picture
from loopdraw.metrics import chamfer, harmonic_mean, precision_recall
from loopdraw.progress import track
from loopdraw.vision.data.sources import (
    ViewSource,
    at_most,
    each_usable,
    open_view_source,
    pictures_of,
)
from loopdraw.vision.framing import Crop
from loopdraw.vision.model import ImageModel
from loopdraw.vision.shapes import PREVIEW_BOUNDS, Prediction, shape_points

THRESHOLDS = (0.01, 0.02, 0.03, 0.04, 0.05)
POINTS = 5_000
VIEWS, RETRIEVAL_VIEWS = 2, 4  # of each held-out shape, and of each training shape
TURNTABLES, FRAMES, TILE = 3, 24, 224
PLOT = "f1.png"
DEFINITIONS = {
    "precision": "Percent of predicted points within {} of the true surface's points.",
    "recall": "Percent of the true surface's points within {} of a predicted point.",
    "F1": "The harmonic mean of the two at {}, averaged over pictures.",
}


class Case(NamedTuple):
    """One test picture, and the shape in it."""

    name: str
    truth: trimesh.Trimesh
    picture: Image.Image


def evaluate_images(
    model: ImageModel,
    data: PathLike,
    *,
    up: str | None = None,
    limit: int | None = None,
    training_limit: int = 1_000,
    unseen: bool = False,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
) -> Report:
    """Score pictures of the held-out shapes of `data`. `out` gets the plot and turntables.

    The arguments are those of `evaluate`. Precision, recall and F1 are in percent, at thresholds
    that are shares of the box diagonal.
    """
    names = [PLOT, *(f"turntable-{number}.gif" for number in range(1, TURNTABLES + 1))]
    outputs = [] if out is None else [Path(out, name) for name in names]
    check_free(*outputs, force=force)
    source = open_view_source(data, up, model.config.synset, assume_up=model.up)
    training, held_out = source.training, source.held_out
    if unseen or not held_out:
        training, held_out = [], [*training, *held_out]
    model.warm_up()

    def draw(path: Path) -> list[Case]:
        mesh = source.mesh(path)
        return [
            Case(source.name(path), mesh, p) for p in pictures_of(source, path, mesh, VIEWS, seed)
        ]

    drawn = each_usable(draw, at_most(held_out, limit, seed), "Drawing")
    cases = [case for each in drawn.values() for case in each]
    if not cases:
        raise InputError(f"{data}: none of its held-out shapes can be used")
    seen = [model.see(case.picture) for case in cases]
    truths = [shape_points(case.truth, POINTS, seed + 1) for case in cases]
    shapes = [model.predict(each) for each in track(seen, "Predicting")]
    clouds = [shape_points(shape, POINTS, seed) for shape in shapes]
    curves = {model.head: _curves(clouds, truths)}

    report = Report(f"Single-view {model.head} on {data}")
    report.add("shapes", len(drawn), f"Held-out shapes, with {VIEWS} pictures of each.")
    for column, threshold in enumerate(THRESHOLDS):
        for (name, definition), row in zip(DEFINITIONS.items(), curves[model.head]):
            report.add(f"{name}@{threshold}", row[column], definition.format(threshold))
    report.add(
        "chamfer",
        float(np.mean([chamfer(*pair) for pair in zip(clouds, truths)])),
        "The mean squared distance to the nearest point, summed over both directions.",
    )
    library = at_most(training, training_limit, seed)
    if retrieved := retrieve(model, source, library, seen, seed):
        curves["retrieval"] = _curves(retrieved, truths)
        for threshold, value in zip(THRESHOLDS, curves["retrieval"][2]):
            definition = "The same for the training shape whose picture's features are nearest."
            report.add(f"retrieval F1@{threshold}", value, definition)
    report.notes.append(f"Shapes have box diagonal 1, and {POINTS:,} points over all their faces.")
    if source.drawn:
        report.notes.append("The pictures come from the renderer that also draws training views.")
    if not source.held_out and not unseen:
        report.notes.append("The dataset holds nothing out, so these may be training shapes.")
    if outputs:
        _plot(curves, outputs[0], force)
        shown = VIEWS * np.unique(np.linspace(0, len(drawn) - 1, TURNTABLES).astype(int))
        for path, index in zip(outputs[1:], shown):
            save_picture(_turntable(cases[index], shapes[index]), path, force, frame_ms=120)
    return report


def _curves(clouds: Sequence[np.ndarray], truths: Sequence[np.ndarray]) -> np.ndarray:
    """Rows of precision, recall and F1 in percent, with a column for each threshold."""
    pairs = [precision_recall(cloud, truth, THRESHOLDS) for cloud, truth in zip(clouds, truths)]
    return 100 * np.mean([(*pair, harmonic_mean(*pair)) for pair in pairs], axis=0)


def retrieve(
    model: ImageModel,
    source: ViewSource,
    files: Sequence[Path],
    queries: Sequence[Crop],
    seed: int = 0,
) -> list[np.ndarray]:
    """The retrieval baseline: points on the shape whose picture is most like each of `queries`.

    Args:
        model: Only its encoder is used.
        files: The shapes of `source` to choose from. With none, the result is empty.
        seed: Of their pictures.
    """

    def features(views: Sequence[Crop]) -> np.ndarray:
        tokens = model.encoder.describe([view.image for view in views]).astype(np.float32)
        rows = np.hstack([tokens[:, 0], tokens[:, 1:].mean(axis=1)])
        return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)

    def described(path: Path) -> np.ndarray:
        pictures = pictures_of(source, path, source.mesh(path), RETRIEVAL_VIEWS, seed)
        return features(list(map(model.see, pictures)))

    library = each_usable(described, files, "Indexing")
    if not library:
        return []
    paths, table = list(library), np.stack(list(library.values()))
    best = [paths[(table @ features([query])[0]).max(axis=1).argmax()] for query in queries]
    clouds = {path: shape_points(source.mesh(path), POINTS) for path in set(best)}
    return [clouds[path] for path in best]


def _plot(curves: dict[str, np.ndarray], path: Path, force: bool) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.4), layout="constrained")
    charts = figure.subplots(1, 3, sharey=True)
    for row, (chart, title) in enumerate(zip(charts, DEFINITIONS)):
        for name, values in curves.items():
            chart.plot(THRESHOLDS, values[row], "o-", label=name)
        chart.set(title=title, xlabel="threshold", xticks=THRESHOLDS, ylim=(0, 100))
        chart.grid(alpha=0.3)
    charts[0].set_ylabel("percent")
    charts[-1].legend(loc="lower right")
    with writing(path, force=force) as draft:
        figure.savefig(draft, dpi=130)


def _turntable(case: Case, shape: Prediction) -> list[Image.Image]:
    truths = turntable(case.truth, FRAMES, TILE, bounds=PREVIEW_BOUNDS, colour="#9aa3ad")
    predictions = turntable(shape, FRAMES, TILE, bounds=PREVIEW_BOUNDS)
    labels = case.name, "truth", "prediction"
    return [
        contact_sheet([case.picture, *pair], 3, TILE, labels) for pair in zip(truths, predictions)
    ]
