"""Remake the bundled PointNet: a classifier of the procedural families and their styles.

python scripts/train_pointnet.py        (a few minutes on one core)
"""

from pathlib import Path

import cyclopts
import numpy as np
import torch
import torch.nn.functional as F

from loopdraw.evaluation.pointnet import FOLDER, POINTS, PointNet
from loopdraw.families import STYLES, make_shape
from loopdraw.geometry.surface.sampling import sample_surface
from loopdraw.progress import track
from loopdraw.training.folder import write_model

CLASSES = [(family, style) for family in ("vases", "sofas", "chairs") for style in STYLES[family]]
BATCH, TRAINING_POINTS = 32, 512


def make_clouds(seeds: range) -> tuple[torch.Tensor, torch.Tensor]:
    """Points and a label for one shape of each class and seed."""
    jobs = [(label, seed) for seed in seeds for label in range(len(CLASSES))]
    clouds = []
    for label, seed in track(jobs, "Making shapes"):
        family, style = CLASSES[label]
        mesh = make_shape(family, seed * len(CLASSES) + label, style)
        clouds.append(sample_surface(mesh, 2 * POINTS, seed))
    return torch.tensor(np.array(clouds), dtype=torch.float32), torch.tensor(jobs)[:, 0]


def augment(clouds: torch.Tensor) -> torch.Tensor:
    """Other points of each shape, stretched a little, and facing any of the four ways."""
    points = clouds[:, torch.randperm(clouds.shape[1])[:TRAINING_POINTS]]
    flips = torch.randint(2, (len(clouds), 1, 3)) * torch.tensor([-2, 0, -2]) + 1
    points = points * flips * (0.06 * torch.randn(len(clouds), 1, 3)).exp()
    points = torch.where(torch.rand(len(clouds), 1, 1) < 0.5, points, points.flip(-1))
    return points + 0.003 * torch.randn_like(points)


def main(out: Path = FOLDER, per_style: int = 64, steps: int = 3_000, seed: int = 0) -> None:
    """Train on PER_STYLE shapes of each style, and test on a quarter as many others."""
    torch.manual_seed(seed)
    clouds, labels = make_clouds(range(per_style))
    network = PointNet(len(CLASSES))
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=steps)
    for _ in track(range(steps), "Training"):
        chosen = torch.randint(len(clouds), (BATCH,))
        F.cross_entropy(network(augment(clouds[chosen])), labels[chosen]).backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()

    clouds, labels = make_clouds(range(per_style, per_style + max(1, per_style // 4)))
    with torch.no_grad():
        network.eval()
        guesses = torch.cat([network(batch[:, :POINTS]).argmax(1) for batch in clouds.split(BATCH)])
    accuracy = round((guesses == labels).float().mean().item(), 3)
    config = {"kind": "pointnet", "classes": list(map("/".join, CLASSES)), "accuracy": accuracy}
    write_model(out, config, network.state_dict())
    print(f"{accuracy:.1%} of {len(labels)} unseen shapes get their style, of {len(CLASSES)}")


if __name__ == "__main__":
    cyclopts.run(main)
