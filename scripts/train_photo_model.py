"""Train the bundled `chair-photo` or `vase-photo`, on procedural shapes and backgrounds only.

    python scripts/train_photo_model.py chairs --first-seed 20000 --shapes 2400 --epochs 6 \\
        --learning-rate 1.5e-3
    python scripts/train_photo_model.py vases --first-seed 20000 --shapes 2800 --epochs 7 \\
        --learning-rate 2e-3

Those commands made the bundled weights from the ones committed before them, in 34 and 43 minutes of
one core. Both still gain from more: give a new `--first-seed`, and `--work` so that the run can be
stopped and resumed. With a GPU, take `--shapes 30000 --batch-size 256`.

They predict latents of the bundled `chairs` and `vases`, so run it with `--afresh` whenever those
change. `loopdraw train-image --photos` trains the same way, but draws its pictures in threads,
which cannot keep many cores busy.
"""

import pickle
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import cyclopts
import numpy as np
import torch
import trimesh

from loopdraw.families import make_shape
from loopdraw.families.draws import Draws
from loopdraw.files import writing
from loopdraw.geometry.slicing import slice_mesh
from loopdraw.loading import load_model
from loopdraw.locating import BUNDLED
from loopdraw.model.base import LoopModel
from loopdraw.parallel import cores
from loopdraw.progress import track
from loopdraw.training.loop import train_task
from loopdraw.training.run import CHECKPOINT, Run
from loopdraw.vision.config import ImageConfig
from loopdraw.vision.data.building import ExampleBuilder
from loopdraw.vision.data.examples import ImageExample
from loopdraw.vision.data.sources import MeshFolder, Views
from loopdraw.vision.data.variants import Symmetry, normalised
from loopdraw.vision.data.views import draw_views
from loopdraw.vision.model import ImageModel
from loopdraw.vision.networks.encoders import ImageEncoder, load_encoder
from loopdraw.vision.training.task import ImageTask

CONFIG = ImageConfig("loops", photos=True, mirror="x", size=140, grid=10, width=160)
HELD_OUT = 8
SHAPES_PER_JOB = 8
HIGHEST_ORDER = 8  # of rotational symmetry; a vase with a higher one counts as round
MIN_HARMONIC = 0.0015  # the least bulge that sets a vase's direction, at box diagonal 1
# How often each style is drawn. Shells, tubes and handles are the hardest to read, so they get more
# than their share of the families.
STYLES = {
    "chairs": {
        **{"slatted": 11, "ladder": 6, "open": 8, "solid": 13, "office": 11, "tubular": 6},
        **{"shell": 7, "tub": 7, "club": 8, "lounge": 7, "stool": 2},
        **{"plywood": 3, "egg": 5, "wire": 6},
    },
    "vases": {
        **{"bottle": 16, "tiered": 14, "amphora": 25, "urn": 5, "jug": 4, "teapot": 2},
        **{"beaker": 5, "mug": 14, "bucket": 10, "goblet": 3, "bowl": 2},
    },
}

Drawn = list[tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]]  # records, vertices and faces


def facing_front(vase: trimesh.Trimesh) -> tuple[trimesh.Trimesh, int]:
    """`vase` turned so that a handle, or else a flat side, faces +z; and its order of symmetry.

    A picture cannot show which way a vase was modelled, so all must face one way. The order is the
    lowest harmonic of its sections' support functions, or 0 if it is round.
    """
    sections = [np.vstack(plane) for plane in slice_mesh(vase, "y", 24, None).loops if plane]
    foot = (sections[0].min(axis=0) + sections[0].max(axis=0)) / 2
    turns = np.exp(2j * np.pi * np.arange(120) / 120)
    supports = [((each - foot) @ [turns.real, turns.imag]).max(axis=0) for each in sections]
    harmonics = 2 * np.fft.ifft(supports)
    for order in range(1, HIGHEST_ORDER + 1):
        # A polygon with an odd number of sides is off the centre of its box at every height.
        uneven = harmonics[:, order] - (order == 1) * harmonics[0, 1]
        if abs(bulge := uneven.mean()) > MIN_HARMONIC:
            faceted = order > 2 and np.quantile(np.abs(uneven), 0.25) > MIN_HARMONIC / 2
            angle = (np.angle(bulge) + np.pi * faceted) / order
            turn = trimesh.transformations.rotation_matrix(-angle, (0, 1, 0))
            return normalised(vase.copy().apply_transform(turn)), order
    return vase, 0


def reshaped_vase(vase: trimesh.Trimesh, rng: np.random.Generator) -> trimesh.Trimesh:
    """A vase that faces the front with another profile, and at times flattened or four-lobed."""
    x, y, z = np.array(vase.vertices).T
    level = (y - y.min()) / np.ptp(y)
    knots = np.linspace(0, 1, rng.integers(3, 8))
    swell = np.exp(np.interp(level, knots, rng.normal(0, 0.09, len(knots))))
    if rng.random() < 0.12:
        swell *= 1 + rng.uniform(0.05, 0.22) * np.cos(4 * np.arctan2(x, z))
    flat = rng.uniform(0.4, 0.85) if rng.random() < 0.08 else 1
    heights = np.cumsum([0, *np.exp(rng.normal(0, 0.25, 3))])
    y = np.ptp(y) * np.interp(level, np.linspace(0, 1, 4), heights / heights[-1])
    vertices = np.column_stack([x * swell * flat, y, z * swell])
    return normalised(trimesh.Trimesh(vertices, vase.faces, process=False))


def reshaped_chair(chair: trimesh.Trimesh, rng: np.random.Generator) -> trimesh.Trimesh:
    """A chair whose seat slopes and sags, and whose legs spread, with its feet on the floor."""
    x, y, z = np.array(chair.vertices).T
    level = (y - y.min()) / np.ptp(y)
    middle, low = np.sin(np.pi * level), (1 - 2 * level).clip(0)
    slope, sag, spread, rake = rng.normal((0.04, 0.1, 0, 0), (0.08, 0.3, 0.1, 0.04))
    y = y + middle * (slope * z + sag * x * x)
    z = z * (1 + spread * low) + rake * low
    return normalised(trimesh.Trimesh(np.column_stack([x, y, z]), chair.faces, process=False))


class ProceduralShape(MeshFolder):
    """A dataset of one shape of a family."""

    def __init__(self, family: str, seed: int) -> None:
        rng, style = np.random.default_rng(seed), Draws(str(seed)).weighted(STYLES[family])
        self.shape, order = normalised(make_shape(family, seed, style)), 1
        if family == "vases":
            self.shape, order = facing_front(reshaped_vase(facing_front(self.shape)[0], rng))
        elif rng.random() < 0.6:
            self.shape = reshaped_chair(self.shape, rng)
        # Views that a symmetry makes alike would have different cameras, so only one is taken.
        half = 180 / order if order else 0
        self.azimuths = 90 - half, 90 + half

    def mesh(self, path: Path) -> trimesh.Trimesh:
        return self.shape

    def views(
        self, path: Path, mesh: trimesh.Trimesh, numbers: range, rng: np.random.Generator
    ) -> Views:
        return draw_views(mesh, len(numbers), rng, True, self.azimuths)


@cache
def encoder() -> ImageEncoder:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    return load_encoder(CONFIG.encoder).frozen(device)


def draw(family: str, first: int) -> Drawn:
    """The shapes from this seed on, most in new proportions, with their pictures in pixels."""
    drawn, symmetry = [], Symmetry("x", round=family == "vases")
    for seed in range(first, first + SHAPES_PER_JOB):
        builder = ExampleBuilder(ProceduralShape(family, seed), CONFIG, symmetry, None, None, 0)
        variant = range(seed % 4, seed % 4 + 1)
        (record,), ((mesh, _),) = (
            builder.records(Path(), variant),
            builder.variants(Path(), variant),
        )
        fields = {name: record[name].copy() for name in record.dtype.names}
        drawn.append((fields, np.array(mesh.vertices), np.array(mesh.faces)))
    return drawn


def encoded_pictures(family: str, seeds: range, work: Path) -> list[Path]:
    """Files in `work` that hold `draw`'s results with the encoder's tokens. Old ones are kept."""
    files = {first: work / f"{family}-{first}.pickle" for first in seeds[::SHAPES_PER_JOB]}
    missing = [first for first, file in files.items() if not file.exists()]
    work.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(cores(), get_context("spawn")) as pool:
        spread = pool.map if torch.get_num_threads() > 1 else map
        jobs = spread(draw, [family] * len(missing), missing)
        for first, drawn in track(zip(missing, jobs), "Drawing", len(missing)):
            tokens = encoder().describe(np.concatenate([row["picture"] for row, _, _ in drawn]))
            for (row, _, _), views in zip(drawn, np.split(tokens, len(drawn))):
                row["picture"] = views
            with writing(files[first]) as draft:
                draft.write_bytes(pickle.dumps(drawn))
    return list(files.values())


def with_latents(files: list[Path], loop_model: LoopModel) -> list[ImageExample]:
    return [
        ImageExample(record, loop_model.encode(trimesh.Trimesh(*mesh, process=False), refine=0))
        for file in track(files, "Encoding")
        for record, *mesh in pickle.loads(file.read_bytes())
    ]


def main(
    family: Literal["chairs", "vases"],
    shapes: int = 2_000,
    epochs: int = 8,
    first_seed: int = 10_000,
    batch_size: int = 48,
    learning_rate: float = 3e-3,
    afresh: bool = False,
    work: Path | None = None,
    out: Path | None = None,
) -> None:
    """Draw four pictures of each of `shapes`, and train the bundled model further on them.

    Args:
        first_seed: Of the shapes. Choose it past those of earlier runs, to train on new ones.
        afresh: Start from random weights, as is needed after the loop model has changed.
        work: A folder for the encoded pictures and the checkpoint. With it, a run that was stopped
            goes on when the same command is given again.
        out: The model's folder; by default the bundled one.
    """
    torch.manual_seed(0)
    bundled, loop_model = BUNDLED / f"{family.removesuffix('s')}-photo", load_model(family)
    old = None if afresh else ImageModel.open(bundled)
    config = replace(old.config if old else CONFIG, loop_model=family, learning_rate=learning_rate)
    model = ImageModel(config, loop_model)
    if old:
        model.network.load_state_dict(old.network.state_dict())
    with TemporaryDirectory() as scratch:
        work, seeds = work or Path(scratch), range(first_seed, first_seed + shapes)
        examples = with_latents(encoded_pictures(family, seeds, work), loop_model)
        model.to("cuda" if torch.cuda.is_available() else "cpu")
        task = ImageTask(model, examples[HELD_OUT:], examples[:HELD_OUT], batch_size)
        folder = work / f"{family}-run-{first_seed}"
        train_task(task, Run(folder, epochs=epochs, resume=(folder / CHECKPOINT).exists()))
    model.save(out or bundled, force=True, half=True)


if __name__ == "__main__":
    cyclopts.run(main)
