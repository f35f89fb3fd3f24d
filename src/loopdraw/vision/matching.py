"""From a regressed latent to whole shapes that match the picture: analysis by synthesis.

A regression averages all that the picture leaves open, so an unsure arm comes out as a stub. Noise
is added to its latent and the prior's flow removes it (SDEdit, Meng et al. 2022), which gives
*draws* that are each one shape of the family. The latent before, and the best few draws after, are
fitted with their cameras by lowering

    outside + uncovered + POINTS_WEIGHT points + LATENT_WEIGHT |w|² + CAMERA_WEIGHT |c|²

`outside` is how far the projected surface lies outside the silhouette, and `uncovered` how far the
silhouette lies from it. Both are robust, as the object may be partly hidden. `points` is the
distance to the network's own point cloud, which supplies depth. w is the latent's step along the
prior's principal directions, and c the camera's, both in deviations.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from scipy import ndimage
from torch import Tensor

from loopdraw.losses import nearest_offsets
from loopdraw.model.planner.model import PlannerModel
from loopdraw.vision.data.cameras import project
from loopdraw.vision.training.objective import THRESHOLD, folded, soft_f1_costs

NOISE_TIMES = (0.7, 0.6, 0.5, 0.4)  # of the flow, at which draws start; 1 is no noise
DRAWS, FITTED = 12, 3
FIRST_STEPS, LAST_STEPS = 12, 12
SURFACE_POINTS, SILHOUETTE_POINTS = 1_500, 500
FIRST_RATE, LAST_RATE, CAMERA_RATE = 0.15, 0.08, 0.25
POINTS_WEIGHT, LATENT_WEIGHT, CAMERA_WEIGHT = 0.6, 3e-5, 1e-4
# In choosing among shapes: the decoder's doubt about which loops there are, and the distance from
# the regressed latent, which knows of slats and arms that no silhouette shows.
DOUBT_WEIGHT, STRAYING_WEIGHT = 0.02, 0.03
# Lengths in the crop, whose side is 2.
SAMPLE_GAP = 0.012  # between the points of a surface, which is no fault
ROBUST_SCALE = 0.08  # a miss much larger than this is something hidden, or a fault of the mask
OUTSIDE_COST = 0.045  # of any miss, however near, so that narrow gaps between slats count
POSE_DEVIATIONS = (0.1, 0.1, 0.05, 0.1, 0.03, 0.025, 0.025)  # the usual errors of the estimate


class Estimate(NamedTuple):
    """What the network makes of one picture."""

    latent: Tensor  # (1, latent) of the loop model
    pose: Tensor | None  # (1, POSE_SIZE)
    points: Tensor | None  # (1, n, 3), of one half if there is a mirror


@dataclass(frozen=True)
class Silhouette:
    distances: Tensor  # (1, 1, S, S) from each pixel to the object
    points: Tensor  # (1, n, 3) on the object, half of them at its outline; z is 0

    @classmethod
    def of(cls, mask: Image.Image, device: torch.device) -> "Silhouette":
        """Of the greyscale mask of a crop."""
        cover = np.asarray(mask)
        inside, pixel = cover >= cover.max() / 2, 2 / mask.width
        distances = (ndimage.distance_transform_edt(~inside) - 0.5).clip(0) * pixel
        rng, count = np.random.default_rng(0), SILHOUETTE_POINTS // 2
        outline = inside & ~ndimage.binary_erosion(inside)
        pixels = np.vstack([rng.choice(np.argwhere(each), count) for each in (outline, inside)])
        points = np.pad((pixels[:, ::-1] + 0.5) * pixel - 1, [(0, 0), (0, 1)])
        arrays = distances[None, None], points[None]
        return cls(*(torch.tensor(each, dtype=torch.float32, device=device) for each in arrays))

    def mismatch(self, points: Tensor, pose: Tensor) -> Tensor:
        """(B,) `outside` + `uncovered`, for (B, N, 3) `points` seen from (B, POSE_SIZE) poses."""
        landed = project(points, pose)
        within = landed.clamp(-1, 1)
        outside = F.grid_sample(self.distances, within[None], "bilinear", "border", False)[0, 0]
        outside = outside + (landed - within).abs().sum(dim=2)
        gaps = nearest_offsets(self.points.expand(len(points), -1, -1), F.pad(landed, (0, 1)))[0]
        uncovered = ((gaps.square().sum(dim=2) + 1e-9).sqrt() - SAMPLE_GAP).relu()
        outside = _robust(outside) + OUTSIDE_COST * torch.tanh(outside / SAMPLE_GAP)
        return outside.mean(dim=1) + _robust(uncovered).mean(dim=1)


def _robust(misses: Tensor) -> Tensor:
    return ROBUST_SCALE * torch.log1p(misses / ROBUST_SCALE)


def matching_latents(
    loop_model: PlannerModel,
    surface: Callable[[Tensor, int], Tensor],
    estimate: Estimate,
    mask: Image.Image | None,
    mirror: str,
    count: int,
) -> np.ndarray:
    """(count, latent) latents of whole shapes that match a picture, the best first.

    Args:
        surface: Gives so many points on the shape of each latent, at box diagonal 1.
        mask: The silhouette in the crop, if the object was found.
        mirror: As in `ImageConfig`.
    """
    start, prior, device = estimate.latent, loop_model.prior, estimate.latent.device
    silhouette = None if mask is None or estimate.pose is None else Silhouette.of(mask, device)
    directions = torch.tensor(prior.directions.copy(), device=device)
    deviations = torch.tensor(POSE_DEVIATIONS, device=device)

    def cost(points: Tensor, camera: Tensor) -> Tensor:
        total = CAMERA_WEIGHT * camera.square().sum(dim=1)
        if silhouette is not None and estimate.pose is not None:
            total = total + silhouette.mismatch(points, estimate.pose + camera * deviations)
        if estimate.points is not None:
            cloud = folded(estimate.points, mirror).expand(len(points), -1, -1)
            for offsets in nearest_offsets(folded(points, mirror), cloud):
                total = total + POINTS_WEIGHT * soft_f1_costs(offsets).mean(dim=1) / THRESHOLD
        return total

    @torch.no_grad()
    def ranked(latents: Tensor, cameras: Tensor) -> Tensor:
        doubt = torch.tensor(loop_model.uncertainty(latents.cpu().numpy()), device=device)
        straying = (latents - estimate.latent).square().sum(dim=1) / directions.square().sum()
        matching = cost(surface(latents, 2 * SURFACE_POINTS), cameras)
        return (matching + DOUBT_WEIGHT * doubt + STRAYING_WEIGHT * straying).argsort()

    def fit(latents: Tensor, cameras: Tensor, rate: float, count: int) -> tuple[Tensor, Tensor]:
        steps, cameras = torch.zeros_like(latents), cameras.expand(len(latents), -1).clone()

        def total() -> Tensor:
            points = surface(latents + steps @ directions, SURFACE_POINTS)
            return cost(points, cameras) + LATENT_WEIGHT * steps.square().sum(dim=1)

        _descend([steps, cameras], [rate, CAMERA_RATE], total, count)
        return latents + steps @ directions, cameras

    with torch.random.fork_rng([device] * (device.type == "cuda")):
        torch.manual_seed(0)
        start, camera = fit(start, torch.zeros_like(deviations), FIRST_RATE, FIRST_STEPS)
        draws = torch.cat([start, _draws(loop_model, start, max(DRAWS, 2 * count))])
        best = ranked(draws, camera.expand(len(draws), -1))[: max(FITTED, count)]
        fitted, cameras = fit(draws[best], camera, LAST_RATE, LAST_STEPS)
        return fitted[ranked(fitted, cameras)[:count]].cpu().numpy()


def _draws(loop_model: PlannerModel, latent: Tensor, count: int) -> Tensor:
    """At least `count` latents of the family near (1, latent) `latent`, from near to far."""
    prior, start, rng = loop_model.prior, latent.cpu().numpy(), np.random.default_rng(0)
    size = -(-count // len(NOISE_TIMES)), start.shape[1]
    drawn = [
        prior.from_noise(prior.noised(start, time, rng.standard_normal(size, np.float32)), time)
        for time in NOISE_TIMES
    ]
    return torch.tensor(np.vstack(drawn), device=latent.device)


def _descend(
    values: list[Tensor], rates: list[float], costs: Callable[[], Tensor], steps: int
) -> None:
    """Lower the sum of `costs` in place, by normalised gradient descent with momentum.

    Each row moves by its `rate` in root mean square at first, and by nothing at the end.
    """
    momenta = [torch.zeros_like(each) for each in values]
    for step in range(steps):
        with torch.enable_grad():
            wanted = [each.requires_grad_() for each in values]
            gradients = torch.autograd.grad(costs().sum(), wanted)
        for value, momentum, gradient, rate in zip(values, momenta, gradients, rates):
            momentum.lerp_(F.normalize(gradient, dim=1), 0.4)
            value.requires_grad_(False)
            value -= rate * value.shape[1] ** 0.5 * (1 - step / steps) * momentum
