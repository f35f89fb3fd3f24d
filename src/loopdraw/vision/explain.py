"""Principal component analysis of a model's latents, with a traversal of each of two axes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from loopdraw.errors import InputError, check_count, check_seed
from loopdraw.files import PathLike, check_free, writing
from loopdraw.geometry.rendering import contact_sheet
from loopdraw.io.pictures import save_picture
from loopdraw.io.shapes import load_shape
from loopdraw.limits import MAX_EVALUATED_SHAPES
from loopdraw.model.base import LoopModel
from loopdraw.vision.data.sources import at_most, each_usable, open_view_source, pictures_of
from loopdraw.vision.model import ImageModel
from loopdraw.vision.shapes import PREVIEW_BOUNDS, Prediction

PICTURES = ("map.png", "walk-1.png", "walk-2.png")
WALKS = (("red", "#d1495b"), ("blue", "#3a7ca5"))


@dataclass(frozen=True)
class Explanation:
    """The map of the latents, and the walks across it."""

    files: list[Path]
    places: np.ndarray  # (files, 2) on the map
    shares: np.ndarray  # of the latents' variance, along each of the two axes
    stops: np.ndarray  # (2, steps, 2): the two walks on the map
    walks: list[list[Prediction]]  # what each stop decodes to


def explain(
    model: ImageModel | LoopModel,
    data: PathLike,
    out: PathLike | None = None,
    *,
    steps: int = 10,
    limit: int = 1_000,
    up: str | None = None,
    seed: int = 0,
    force: bool = False,
) -> Explanation:
    """Map the latents of the shapes in `data`, and decode a walk along each axis of the map.

    Args:
        model: A loop model, or an image model, which is shown one picture of each shape.
        out: A folder for the map and a sheet for each walk; `force` replaces them.
        steps: Shapes on each walk.
        limit: The most shapes to encode, chosen by `seed`.
        up: The up axis of the files; by default that of the model's training data.
    """
    if not isinstance(model, ImageModel | LoopModel):
        raise InputError(f"a model is needed, not {type(model).__name__}; load_model opens one")
    check_count("steps", steps, 2, 100)
    check_count("limit", limit, 3, MAX_EVALUATED_SHAPES)
    check_seed(seed)
    if out is not None:
        check_free(*(Path(out, name) for name in PICTURES), force=force)
    synset = None if isinstance(model, LoopModel) else model.config.synset
    source = open_view_source(data, up, synset, assume_up=model.up)
    if not isinstance(model, LoopModel):
        model.warm_up()

    def latent_of(path: Path) -> np.ndarray:
        if isinstance(model, LoopModel):
            if not source.drawn:
                return model.encode(source.mesh(path), refine=0)
            shape = load_shape(path, up, appearance=False, assume_up=model.up)
            return model.encode(shape, refine=0)
        return model.encode(pictures_of(source, path, source.mesh(path), 1, seed)[0])

    files = at_most([*source.training, *source.held_out], limit, seed)
    latents = each_usable(latent_of, files, "Encoding")
    if len(latents) < 3:
        raise InputError(f"{data}: a map needs 3 or more usable shapes, not {len(latents)}")
    rows = np.array(list(latents.values()), np.float64)
    mean, axes, shares = principal_axes(rows)
    places = (rows - mean) @ axes.T
    # The walks span the latents, leaving out outliers.
    low, high = np.quantile(places, [0.005, 0.995], axis=0)
    stops = np.linspace(low, high, steps) * np.eye(2)[:, None]
    walks = [[model.decode(mean + stop @ axes) for stop in walk] for walk in stops]
    explanation = Explanation(list(latents), places, shares, stops, walks)
    if out is not None:
        _draw(
            explanation,
            Path(out),
            1.4 * PREVIEW_BOUNDS if isinstance(model, LoopModel) else PREVIEW_BOUNDS,
            force,
        )
    return explanation


def principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean of `rows`, their two widest directions, and the share of variance along each."""
    from scipy.sparse.linalg import svds

    mean = rows.mean(axis=0)
    centred = rows - mean
    if not centred.any() or min(centred.shape) < 3:
        raise InputError("the latents do not spread in two directions, so there is no map to draw")
    _, sizes, axes = svds(centred, 2, v0=np.random.default_rng(0).random(min(centred.shape)))
    order = np.argsort(-sizes)
    return mean, axes[order], sizes[order] ** 2 / np.square(centred).sum()


def _draw(explanation: Explanation, folder: Path, bounds: np.ndarray, force: bool) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 6), layout="constrained")
    chart = figure.subplots()
    across, along = explanation.places.T
    chart.scatter(across, along, s=12, c="#66a182", alpha=0.6, linewidths=0, label="shapes")
    for (name, ink), stops, shapes, file in zip(
        WALKS, explanation.stops, explanation.walks, PICTURES[1:]
    ):
        chart.plot(*stops.T, "o-", color=ink, linewidth=0.8, label=f"{name} walk: {file}")
        for number, stop in enumerate(stops):
            chart.annotate(str(number), stop, (5, 5), textcoords="offset points", color=ink)
        labels = [f"{name}-{number}" for number in range(len(shapes))]
        sheet = contact_sheet(
            shapes, 5, labels=labels, bounds=bounds, colour=ink, show="solid", shadow=False
        )
        save_picture(sheet, folder / file, force)
    first, second = (f"{share:.0%} of the variance" for share in explanation.shares)
    chart.set(xlabel=f"first component: {first}", ylabel=f"second component: {second}")
    chart.legend()
    with writing(folder / PICTURES[0], force=force) as draft:
        figure.savefig(draft, dpi=130)
