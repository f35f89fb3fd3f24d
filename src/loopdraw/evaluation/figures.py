"""The figures of a report, for shapes from any model: stacks or meshes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from loopdraw import metrics
from loopdraw.errors import InputError
from loopdraw.evaluation.pointnet import POINTS, pointnet_features
from loopdraw.evaluation.reference import RealShape, Reference
from loopdraw.evaluation.report import Report
from loopdraw.geometry.frames import Frame
from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.sampling import sample_loops, sample_surface
from loopdraw.metrics import CHAMFER_POINTS, COARSE_POINTS
from loopdraw.model.inputs import as_stack
from loopdraw.parallel import on_all_cores

F_SCORE_POINTS = {0.01: 100_000, 0.02: 20_000}
_UNIT = Frame(np.zeros(3), 1.0)

DEFINITIONS = {
    "held_out_shapes": "Real shapes measured against, each centred and with longest side 1.",
    "chamfer": "Mean squared distance to the nearest point, summed over both directions, between "
    "10,000 points on a held-out shape and on its meshed reconstruction; the mean over shapes. "
    "Of a soup, only the surface seen from outside counts.",
    "chamfer_median": "The median of the same.",
    "nearest_training_chamfer": "The same mean, for the training shape nearest to each held-out "
    "shape. A model that cannot beat this has not generalised.",
    "best_single_chamfer": "The same mean, for the one training shape that suits all held-out "
    "shapes best. A model that ignores its input can reach this.",
    "chamfer_to_true": "The part of chamfer from the reconstruction to the true shape: what it "
    "adds.",
    "chamfer_from_true": "The other part: what it misses.",
    "f_score_0.01": "Harmonic mean of precision and recall at distance 0.01, on 100,000 points; "
    "the mean over shapes. 1 is best.",
    "f_score_0.02": "The same at distance 0.02, on 20,000 points.",
    "chamfer_loops": "Chamfer, loops only: on points spread along the true and the reconstructed "
    "loops by length, with no meshing.",
    "f_score_0.01_loops": "The F-score at 0.01, loops only.",
    "f_score_0.02_loops": "The F-score at 0.02, loops only.",
    "samples": "New shapes drawn from the model.",
    "frechet": "Fréchet distance between Gaussians fitted to a PointNet's pooled features of the "
    "meshed samples and of the held-out shapes. Lower is better.",
    "frechet_loops": "The same, loops only.",
    "frechet_training": "The same, with real training shapes as the samples: about the best that "
    "sets of this size allow.",
    "mmd": "Minimum matching distance: the mean Chamfer from each held-out shape to its nearest "
    "sample.",
    "coverage": "The share of held-out shapes that are some sample's nearest.",
    "one_nna": "1-NNA: leave-one-out nearest-neighbour accuracy at telling samples from as many "
    "held-out shapes, by Chamfer on 1,024 points; the mean over groups of samples. 0.5 is ideal.",
    "novelty": "Median Chamfer from a sample to its nearest training shape, divided by the same "
    "for held-out shapes. Copies give about 0, and real new shapes 1. Copies also get an ideal "
    "1-NNA, so read the two together.",
    "spacing": "Median Chamfer from a sample to the nearest other, less the noise of sampling, "
    "divided by the same among as many training shapes. Repeats give 0.",
    "single_solids": "The share of meshed samples that are watertight, consistently wound and one "
    "part of positive volume. No sample is redrawn or left out.",
    "whole": "The share of single solids that also have no loose end, such as half a handle. Legs "
    "and spouts count as loose, so for furniture read single_solids.",
    "held_out_whole": "The share of held-out shapes with no loose end.",
}
NO_NOVELTY_NOTE = (
    "With no training shapes, novelty is not measured, and one_nna, mmd, coverage and frechet "
    "cannot tell new shapes from copies."
)
POINTNET_NOTE = (
    "The PointNet is a small one, trained on LoopDraw's procedural families and their styles. "
    "Its Fréchet distances do not compare with the paper's, nor between sets of different sizes."
)


@dataclass(frozen=True)
class _Output:
    """A model's shape as points in the unit frame. An empty one counts as a point at the centre."""

    surface: np.ndarray
    loops: np.ndarray | None  # None for a mesh
    single_solid: bool
    whole: bool

    @classmethod
    def of(
        cls, shape: Any, frame: Frame, count: int, method: str, seed: int, axis: str | None = None
    ) -> "_Output":
        """Loose ends are looked for along `axis`, if there is one."""
        surface = np.zeros((count, 3))
        loops, solid, whole = (surface if isinstance(shape, LoopStack) else None), False, False
        with suppress(InputError):  # it has no loops, or they enclose nothing
            if isinstance(shape, LoopStack):
                loops = frame.to_unit(sample_loops(shape, count, seed))
                shape = shape.to_mesh(method)
            surface = frame.to_unit(sample_surface(shape, count, seed))
            solid = metrics.is_single_solid(shape)
            whole = solid and not (axis and metrics.has_loose_end(shape, axis))
        return cls(_float32(surface), None if loops is None else _float32(loops), solid, whole)


def _float32(points: np.ndarray) -> np.ndarray:
    return points.astype(np.float32)


class Evaluator:
    """Adds figures to `report`. `method` meshes stacks; `planes` (axis, count) cut true loops."""

    def __init__(
        self,
        title: str,
        reference: Reference,
        planes: tuple[str, int] | None = None,
        method: str = "loft",
        seed: int = 0,
    ) -> None:
        self.reference, self.method = reference, method
        self.axis = planes[0] if planes else "y"
        self.random = np.random.default_rng([seed, 1])
        self.report = Report(title)
        self.report.notes += reference.notes
        self._add("held_out_shapes", len(reference.held_out))
        self.true_loops: dict[int, LoopStack] = {}  # of the held-out shapes that have any

        def cut(index: int) -> None:
            real = reference.held_out[index]
            with suppress(InputError):
                if planes and len((stack := as_stack(real.shape, *planes, None)).packed.points):
                    self.true_loops[index] = stack.to_unit(real.frame)

        on_all_cores(cut, range(len(reference.held_out)), "Slicing held-out shapes")

    def reconstructions(self, shapes: Sequence[Any]) -> None:
        """Score one shape for each held-out one, in that one's own position and units."""
        count, seeds = max(F_SCORE_POINTS.values()), self._seeds(shapes)

        def score(index: int) -> dict[str, float]:
            real = self.reference.held_out[index]
            made = _Output.of(shapes[index], real.frame, count, self.method, seeds[index])
            scores = _closeness(made.surface, real.surface(count))
            if made.loops is not None and index in self.true_loops:
                true = _float32(sample_loops(self.true_loops[index], count, real.seed))
                along = _closeness(made.loops, true).items()
                scores |= {f"{k}_loops": v for k, v in along if f"{k}_loops" in DEFINITIONS}
            return scores

        rows = on_all_cores(score, range(len(shapes)), "Measuring reconstructions")
        names = max(rows, key=len)
        means = {name: np.mean([row[name] for row in rows if name in row]) for name in names}
        self._add("chamfer", means.pop("chamfer"))
        self._add("chamfer_median", np.median([row["chamfer"] for row in rows]))
        if self.reference.training:
            nearest = self.reference.held_out_to_training.min(axis=1)
            self._add("nearest_training_chamfer", nearest.mean())
            self._add("best_single_chamfer", self.reference.best_single_chamfer())
        for name, mean in means.items():
            self._add(name, mean)

    def samples(self, shapes: Sequence[Any]) -> None:
        """Score new shapes, in the unit frame, as a set."""
        reference, seeds = self.reference, self._seeds(shapes)
        made = on_all_cores(
            lambda i: _Output.of(
                shapes[i], _UNIT, CHAMFER_POINTS, self.method, seeds[i], self.axis
            ),
            range(len(shapes)),
            "Meshing samples",
        )
        clouds, real = [each.surface for each in made], [each.points for each in reference.held_out]
        self._add("samples", len(made))
        self._add("frechet", _frechet(clouds, real))
        if loops := [each.loops for each in made if each.loops is not None and self.true_loops]:
            stacks = sorted(self.true_loops.items())
            true = [sample_loops(stack, POINTS, reference.held_out[i].seed) for i, stack in stacks]
            self._add("frechet_loops", _frechet(loops, true))
        if reference.training:
            chosen = self.random.permutation(len(reference.training))
            training = [reference.training[i] for i in chosen[: len(made)]]
            self._add("frechet_training", _frechet(training, real))
        to_real = metrics.near_chamfers(clouds, real, both_ways=True)
        self._add("mmd", metrics.minimum_matching_distance(to_real))
        self._add("coverage", metrics.coverage(to_real))
        self._add("one_nna", _one_nna(clouds, real))
        if reference.training:
            to_training = metrics.near_chamfers(clouds, reference.training)
            self._add("novelty", metrics.novelty(to_training, reference.held_out_to_training))
            self._add("spacing", _relative_spacing(clouds, training))
        else:
            self._add("novelty", None)
            self.report.notes.append(NO_NOVELTY_NOTE)
        self._add("single_solids", np.mean([each.single_solid for each in made]))
        self._add("whole", np.mean([each.whole for each in made]))
        closed = on_all_cores(self._has_no_loose_end, reference.held_out, "Finding loose ends")
        self._add("held_out_whole", np.mean(closed))
        if empty := sum(not cloud.any() for cloud in clouds):
            self.report.notes.append(f"{empty:,} of the samples were empty.")
        self.report.notes.append(POINTNET_NOTE)

    def _has_no_loose_end(self, real: RealShape) -> bool:
        with suppress(InputError):
            mesh = real.shape.to_mesh() if isinstance(real.shape, LoopStack) else real.shape
            return not metrics.has_loose_end(mesh, self.axis)
        return False

    def _seeds(self, shapes: Sequence[Any]) -> list[int]:
        return self.random.integers(2**32, size=len(shapes)).tolist()

    def _add(self, name: str, value: Any) -> None:
        self.report.add(name, value, DEFINITIONS[name])


def _closeness(made: np.ndarray, true: np.ndarray) -> dict[str, float]:
    added, missed = metrics.directed_chamfers(made[:CHAMFER_POINTS], true[:CHAMFER_POINTS])
    scores = {"chamfer": added + missed, "chamfer_to_true": added, "chamfer_from_true": missed}
    for distance, count in F_SCORE_POINTS.items():
        scores[f"f_score_{distance}"] = metrics.f_score(made[:count], true[:count], distance)
    return scores


def _relative_spacing(samples: list[np.ndarray], training: list[np.ndarray]) -> float | None:
    size = min(len(samples), len(training))
    if size < 2 or not (usual := metrics.spacing(training[:size])):
        return None
    return metrics.spacing(samples[:size]) / usual


def _frechet(a: list[np.ndarray], b: list[np.ndarray]) -> float | None:
    if min(len(a), len(b)) < 2:
        return None
    return metrics.frechet_distance(pointnet_features(a), pointnet_features(b))


def _one_nna(samples: list[np.ndarray], real: list[np.ndarray]) -> float | None:
    """Each group of samples meets the same real shapes, which steadies a small held-out set."""
    size = min(len(samples), len(real))
    if size < 2:
        return None
    samples = [cloud[:COARSE_POINTS] for cloud in samples]
    real = [
        real[i][:COARSE_POINTS] for i in np.linspace(0, len(real) - 1, size).round().astype(int)
    ]
    among_real = metrics.chamfer_matrix(real)
    groups = [samples[start : start + size] for start in range(0, len(samples) - size + 1, size)]
    scores = [
        metrics.one_nna(
            metrics.chamfer_matrix(group), metrics.chamfer_matrix(group, real), among_real
        )
        for group in groups
    ]
    return float(np.mean(scores))
