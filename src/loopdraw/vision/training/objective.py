"""How far predicted points are from true ones, for training and fitting."""

import torch
from torch import Tensor

from loopdraw.losses import chamfer_distance, nearest_offsets, sample_faces
from loopdraw.vision.data.variants import MIRRORS

THRESHOLD, SOFTNESS = 0.05, 0.01
AREA_PENALTY_FLOOR = THRESHOLD**2 / 4  # about that of a point half the threshold away
MESH_RECALL_WEIGHT = 2.5  # stops the area penalty from shrinking thin parts away


def soft_f1_loss(a: Tensor, b: Tensor) -> Tensor:
    """A smooth surrogate for F1@0.05 between (B, N, 3) and (B, M, 3) points.

    A point at distance d from the other set costs (d + t sigmoid((d - t) / s)) t / 2, where t is
    `THRESHOLD` and s is `SOFTNESS`. The means of both directions are summed.
    """
    forward, backward = nearest_offsets(a, b)
    return soft_f1_costs(forward).mean() + soft_f1_costs(backward).mean()


def soft_f1_costs(offsets: Tensor) -> Tensor:
    """The (B, N) costs of (B, N, 3) offsets to the nearest points.

    They are about the size of squared Chamfer, so that one smoothness weight suits both.
    """
    distances = (offsets.square().sum(dim=2) + 1e-8).sqrt()
    misses = torch.sigmoid((distances - THRESHOLD) / SOFTNESS)
    return (distances + THRESHOLD * misses) * (THRESHOLD / 2)


def shape_loss(predicted: Tensor, true: Tensor, loss: str, mirror: str = "none") -> Tensor:
    """The named loss. With a `mirror`, both are folded onto one side, which doubles density."""
    measure = soft_f1_loss if loss == "f1" else chamfer_distance
    return measure(folded(predicted, mirror), folded(true, mirror))


def mesh_loss(vertices: Tensor, faces: Tensor, true: Tensor, mirror: str = "none") -> Tensor:
    """`soft_f1_loss` for (B, V, 3) meshes deformed from a sphere, with a penalty on area.

    Sampling by area gives no gradient to the size of a face, so faces go on spanning gaps, such as
    those between a chair's legs. A score-function term, cost times the gradient of log area,
    shrinks the faces that lie far from `true`.
    """
    samples, corners = sample_faces(vertices, faces, true.shape[1])
    forward, backward = nearest_offsets(folded(samples, mirror), folded(true, mirror))
    a, b, c = corners.unbind(2)
    log_areas = (torch.linalg.cross(b - a, c - a).square().sum(dim=2) + 1e-9).log() / 2
    costs = soft_f1_costs(forward)
    area_penalty = (costs.detach() - AREA_PENALTY_FLOOR).relu() * (log_areas - log_areas.detach())
    return (costs + area_penalty).mean() + MESH_RECALL_WEIGHT * soft_f1_costs(backward).mean()


def flip(mirror: str, like: Tensor) -> Tensor:
    """The three factors that mirror a point."""
    return 1 - 2.0 * (torch.arange(3, device=like.device) == MIRRORS.get(mirror, -1))


def folded(points: Tensor, mirror: str) -> Tensor:
    """(..., 3) points reflected onto the mirror's positive side, if there is a mirror."""
    if mirror not in MIRRORS:
        return points
    return torch.where(flip(mirror, points) < 0, points.abs(), points)


def unfolded(points: Tensor, mirror: str) -> Tensor:
    """(B, N, 3) points followed by their mirror images, if there is a mirror."""
    if mirror not in MIRRORS:
        return points
    return torch.cat([points, points * flip(mirror, points)], dim=1)
