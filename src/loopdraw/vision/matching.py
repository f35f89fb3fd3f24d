"""From a regressed latent to whole shapes that match the picture: analysis by synthesis.

A regression averages all that the picture leaves open, so an unsure arm comes out as a stub. Noise
is added to its latent and the prior's flow removes it (SDEdit, Meng et al. 2022), which gives
*draws* that are each one shape of the family. The latent before, and the best few draws after, are
fitted with their cameras by lowering

    outside + uncovered + POINTS_WEIGHT points + LATENT_WEIGHT |w|² + CAMERA_WEIGHT |c|²

`outside` is how far the projected surface lies outside the silhouette, and `uncovered` how far the
silhouette lies from it. Both are robust, as the object may be partly hidden. `points` is the
distance to the network's own point cloud, which supplies depth. w is the latent's step along the
prior's principal directions, and c the camera's, both in deviations. Last, the decoded loops are
fitted likewise by a smooth `StackDeformation`, which cannot change their parts.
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

from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.sampling import sample_surface
from loopdraw.losses import nearest_offsets
from loopdraw.model.planner.model import PlannerModel
from loopdraw.vision.data.cameras import project
from loopdraw.vision.stretching import StackDeformation
from loopdraw.vision.training.objective import THRESHOLD, folded, soft_f1_costs

NOISE_TIMES = (0.7, 0.6, 0.5, 0.4)  # of the flow, at which draws start; 1 is no noise
DRAWS, FITTED = 12, 3
FIRST_STEPS, LAST_STEPS = 12, 12
SURFACE_POINTS, SILHOUETTE_POINTS = 1_500, 500
FIRST_RATE, LAST_RATE, CAMERA_RATE = 0.15, 0.08, 0.25
POINTS_WEIGHT, LATENT_WEIGHT, CAMERA_WEIGHT = 0.6, 3e-5, 1e-4
STRETCH_STEPS, STRETCHED_POINTS, STRETCH_RATE, STRETCH_WEIGHT = 16, 2_500, 0.25, 3e-5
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
    """The object's mask, in the form that a shape is fitted to."""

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


def unit_points(points: Tensor) -> Tensor:
    """Each of (B, N, 3) clouds centred, with box diagonal 1."""
    low, high = points.amin(dim=1, keepdim=True), points.amax(dim=1, keepdim=True)
    return (points - (low + high) / 2) / (high - low).norm(dim=2, keepdim=True).clamp(min=1e-3)


def _robust(misses: Tensor) -> Tensor:
    return ROBUST_SCALE * torch.log1p(misses / ROBUST_SCALE)


class Matcher:
    """Fits shapes, each with a camera, to one picture. A camera is a step from the estimated pose.

    Args:
        mask: The silhouette in the crop, if the object was found.
        mirror: As in `ImageConfig`.
    """

    def __init__(self, estimate: Estimate, mask: Image.Image | None, mirror: str) -> None:
        self.estimate, self.mirror, self.device = estimate, mirror, estimate.latent.device
        self.silhouette = None
        if mask is not None and estimate.pose is not None:
            self.silhouette = Silhouette.of(mask, self.device)
        self.deviations = torch.tensor(POSE_DEVIATIONS, device=self.device)

    def cost(self, points: Tensor, cameras: Tensor) -> Tensor:
        """(B,) costs of (B, N, 3) points on surfaces, seen by (B, POSE_SIZE) cameras."""
        _, pose, cloud = self.estimate
        total = CAMERA_WEIGHT * cameras.square().sum(dim=1)
        if self.silhouette is not None and pose is not None:
            total = total + self.silhouette.mismatch(points, pose + cameras * self.deviations)
        if cloud is not None:
            cloud = folded(cloud, self.mirror).expand(len(points), -1, -1)
            for offsets in nearest_offsets(folded(points, self.mirror), cloud):
                total = total + POINTS_WEIGHT * soft_f1_costs(offsets).mean(dim=1) / THRESHOLD
        return total

    def latents(
        self, loop_model: PlannerModel, surface: Callable[[Tensor, int], Tensor], count: int
    ) -> tuple[np.ndarray, Tensor]:
        """(count, latent) latents of whole shapes, the best first, and their cameras.

        Args:
            surface: Gives so many points on the shape of each latent, at box diagonal 1.
        """
        regressed, device = self.estimate.latent, self.device
        directions = torch.tensor(loop_model.prior.directions.copy(), device=device)

        @torch.no_grad()
        def ranked(latents: Tensor, cameras: Tensor) -> Tensor:
            doubt = torch.tensor(loop_model.uncertainty(latents.cpu().numpy()), device=device)
            straying = (latents - regressed).square().sum(dim=1) / directions.square().sum()
            matching = self.cost(surface(latents, 2 * SURFACE_POINTS), cameras)
            return (matching + DOUBT_WEIGHT * doubt + STRAYING_WEIGHT * straying).argsort()

        def fit(latents: Tensor, cameras: Tensor, rate: float, count: int) -> tuple[Tensor, Tensor]:
            steps, cameras = torch.zeros_like(latents), cameras.expand(len(latents), -1).clone()

            def total() -> Tensor:
                points = surface(latents + steps @ directions, SURFACE_POINTS)
                cost = self.cost(points, cameras)
                return cost + LATENT_WEIGHT * steps.square().sum(dim=1)

            _descend([steps, cameras], [rate, CAMERA_RATE], total, count)
            return latents + steps @ directions, cameras

        with torch.random.fork_rng([device] * (device.type == "cuda")):
            torch.manual_seed(0)
            camera = torch.zeros_like(self.deviations)
            start, camera = fit(regressed, camera, FIRST_RATE, FIRST_STEPS)
            draws = torch.cat([start, _draws(loop_model, start, max(DRAWS, 2 * count))])
            best = ranked(draws, camera.expand(len(draws), -1))[: max(FITTED, count)]
            fitted, cameras = fit(draws[best], camera, LAST_RATE, LAST_STEPS)
            best = ranked(fitted, cameras)[:count]
            return fitted[best].cpu().numpy(), cameras[best]

    def stretched(self, stack: LoopStack, camera: Tensor) -> LoopStack:
        """`stack` in the picture's proportions, which a latent reaches only by changing parts."""
        if self.silhouette is None and self.estimate.points is None:
            return stack
        stretch = StackDeformation(stack, self.mirror, self.device)
        points = torch.tensor(sample_surface(stack.to_mesh(), STRETCHED_POINTS)).to(camera)
        amounts, cameras = camera.new_zeros(1, stretch.size), camera[None].clone()

        def total() -> Tensor:
            cost = self.cost(unit_points(stretch.points(points, amounts[0])[None]), cameras)
            return cost + STRETCH_WEIGHT * amounts.square().sum(dim=1)

        _descend([amounts, cameras], [STRETCH_RATE, CAMERA_RATE / 2], total, STRETCH_STEPS)
        return stretch.applied(amounts[0])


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
