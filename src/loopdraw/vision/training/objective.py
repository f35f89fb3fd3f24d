"""How far predicted points are from true ones, for training and fitting."""

import torch
from torch import Tensor

from loopdraw.losses import chamfer_distance, nearest_offsets, sample_faces
from loopdraw.vision.data.variants import MIRRORS

THRESHOLD, SOFTNESS = 0.05, 0.01
FAIR_COST = THRESHOLD**2 / 4  # about that of a point half the threshold away
SKIN_RECALL = 2.5  # or legs, which have little area to lose, would wither


def miss_loss(a: Tensor, b: Tensor) -> Tensor:
    """Unsquared Chamfer, plus a smooth count of the points that F1@0.05 would call misses."""
    forward, backward = nearest_offsets(a, b)
    return miss_costs(forward).mean() + miss_costs(backward).mean()


def miss_costs(offsets: Tensor) -> Tensor:
    """Scaled to the size of squared Chamfer, so that one smoothness weight suits both."""
    distances = (offsets.square().sum(dim=2) + 1e-8).sqrt()
    misses = torch.sigmoid((distances - THRESHOLD) / SOFTNESS)
    return (distances + THRESHOLD * misses) * (THRESHOLD / 2)


def shape_loss(predicted: Tensor, true: Tensor, loss: str, mirror: str = "none") -> Tensor:
    """The named loss. With a `mirror`, both are folded onto one side, which doubles density."""
    measure = miss_loss if loss == "f1" else chamfer_distance
    return measure(folded(predicted, mirror), folded(true, mirror))


def skin_loss(vertices: Tensor, faces: Tensor, true: Tensor, mirror: str = "none") -> Tensor:
    """`miss_loss` for (B, V, 3) meshes deformed from a sphere, which must not span the gaps.

    Plain sampling leaves webs between a chair's legs, as nothing rewards a smaller one. Here
    faces that lie far from the truth are also charged for their area.
    """
    samples, corners = sample_faces(vertices, faces, true.shape[1])
    forward, backward = nearest_offsets(folded(samples, mirror), folded(true, mirror))
    a, b, c = corners.unbind(2)
    log_areas = (torch.linalg.cross(b - a, c - a).square().sum(dim=2) + 1e-9).log() / 2
    costs = miss_costs(forward)
    webs = (costs.detach() - FAIR_COST).relu() * (log_areas - log_areas.detach())
    return (costs + webs).mean() + SKIN_RECALL * miss_costs(backward).mean()


def flip(mirror: str, like: Tensor) -> Tensor:
    """The three factors that mirror a point."""
    return 1 - 2.0 * (torch.arange(3, device=like.device) == MIRRORS.get(mirror, -1))


def folded(points: Tensor, mirror: str) -> Tensor:
    if mirror not in MIRRORS:
        return points
    return torch.where(flip(mirror, points) < 0, points.abs(), points)


def unfolded(points: Tensor, mirror: str) -> Tensor:
    """(B, N, 3) points followed by their mirror images, if there is a mirror."""
    if mirror not in MIRRORS:
        return points
    return torch.cat([points, points * flip(mirror, points)], dim=1)
