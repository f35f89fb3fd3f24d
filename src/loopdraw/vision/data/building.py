"""Render, encode and cache the training examples of a dataset, in rounds.

Every round adds variants of all the shapes, so a faster machine or a longer budget gets more
pictures of each, and a slow one still gets every shape.
"""

import hashlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import trimesh
from accelerate.utils import gather_object

from loopdraw.geometry.surface.sampling import sample_surface
from loopdraw.training.prepare import prepare
from loopdraw.training.run import Run
from loopdraw.vision.config import ImageConfig
from loopdraw.vision.data.examples import STORED_POINTS, VIEWS, ImageExample, Target, fingerprint
from loopdraw.vision.data.sources import ViewSource, one_thread_each
from loopdraw.vision.data.variants import Symmetry
from loopdraw.vision.data.views import crop_view
from loopdraw.vision.networks.encoders import ImageEncoder

LARGEST_ROUND = 4  # variants of each shape
MOST_BYTES = {"cpu": 2 * 2**30, "cuda": 16 * 2**30}


@dataclass(frozen=True)
class ExampleBuilder:
    """Renders, encodes and caches the examples of a dataset."""

    source: ViewSource
    config: ImageConfig
    symmetry: Symmetry
    encoder: ImageEncoder | None  # None keeps the pixels, for an encoder that is being trained
    target: Target | None
    seed: int

    def gather(self, views: int, run: Run, share: float) -> list[ImageExample]:
        """Up to `views` pictures of each training shape, in `share` of the time that is left."""
        spare = (1 - share) * run.seconds_left()
        files, done, examples = self.source.training, 0, []
        wanted, count = -(-views // VIEWS), 1
        while count and files:
            began = time.monotonic()
            files, made = self.round(files, range(done, done + count), run, 0.5)
            examples += made
            done += count
            if not made:
                break
            pace = (time.monotonic() - began) / count
            weight = len(files) * made[0].record.nbytes
            room = MOST_BYTES.get(run.accelerator.device.type, 2**31) // weight - done
            count = max(0, min(done, LARGEST_ROUND, wanted - done, room))
            if run.seconds_left() - count * pace < spare:
                count = 0
            count = min(gather_object([count]))
        return examples

    def round(
        self, files: Sequence[Path], numbers: range, run: Run, share: float
    ) -> tuple[list[Path], list[ImageExample]]:
        """The usable files, and the variants with these `numbers` of each. Variant 0 is itself."""
        source = hashlib.sha256(self.source.settings.encode()).hexdigest()
        shapes = f"variants-3 {source} {self.symmetry} {self.seed} {numbers}"
        encoder = self.encoder and fingerprint(self.encoder)
        pictures = f"{self.config.size} {self.config.photos} {encoder}"
        label = f"Views {numbers.start * VIEWS + 1} to {numbers.stop * VIEWS}"
        with one_thread_each():
            make = partial(self.records, numbers=numbers)
            records = prepare(files, make, f"{shapes} {pictures}", run, label, share)
            if self.target is None:
                return records.sources, [
                    ImageExample(row, None) for rows in records for row in rows
                ]
            make = partial(self.targets, numbers=numbers)
            settings = f"{shapes} {self.target.name} {self.target.settings}"
            targets = prepare(records.sources, make, settings, run, self.target.name.title(), share)
        by_file = dict(zip(records.sources, records))
        pairs = (zip(by_file[path], rows) for path, rows in zip(targets.sources, targets))
        return targets.sources, [ImageExample(*pair) for file in pairs for pair in file]

    def targets(self, path: Path, numbers: range) -> np.ndarray:
        """The head's target for each numbered variant of a shape."""
        assert self.target is not None
        return np.stack([self.target.make(mesh) for mesh, _ in self.variants(path, numbers)])

    def variants(
        self, path: Path, numbers: range
    ) -> Iterator[tuple[trimesh.Trimesh, np.random.Generator]]:
        """Each numbered variant of a shape, with the generator that goes on to draw its views."""
        mesh = self.source.mesh(path)
        identity = int.from_bytes(hashlib.sha256(mesh.vertices.tobytes()).digest()[:8])
        for number in numbers:
            rng = np.random.default_rng([self.seed, identity, number])
            yield self.symmetry.vary(mesh, rng) if number and self.source.drawn else mesh, rng

    def records(self, path: Path, numbers: range) -> np.ndarray:
        """An `ImageExample.record` for each numbered variant of a shape."""
        clouds, crops = [], []
        for number, (mesh, rng) in zip(numbers, self.variants(path, numbers)):
            clouds.append(sample_surface(mesh, STORED_POINTS, number))
            views = self.source.views(path, mesh, range(number * VIEWS, (number + 1) * VIEWS), rng)
            crops += [crop_view(*view, self.config.size, rng, self.config.photos) for view in views]
        images = [crop.image for crop, _ in crops]
        by_view = {
            "picture": self.encoder.describe(images) if self.encoder else np.array(images),
            "coverage": np.stack([crop.coverage() for crop, _ in crops]),
            "pose": np.stack([pose for _, pose in crops]),
        }
        fields = {name: rows.reshape(-1, VIEWS, *rows.shape[1:]) for name, rows in by_view.items()}
        fields["points"] = np.array(clouds, np.float16)
        records = np.empty(len(numbers), [(k, v.dtype, v.shape[1:]) for k, v in fields.items()])
        for name, values in fields.items():
            records[name] = values
        return records
