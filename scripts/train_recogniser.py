"""Remake the network that tells the studio what an opened mesh shows, and which way it stands.

python scripts/train_recogniser.py        (about two minutes on one core)
"""

from pathlib import Path

import cyclopts
import numpy as np
import torch
import torch.nn.functional as F
import trimesh
from safetensors.torch import save_file
from scipy.spatial.transform import Rotation

from loopdraw import make_shape
from loopdraw.geometry.frames import turn_from_y_up, turn_to_y_up
from loopdraw.progress import track
from loopdraw.studio.recognising import KINDS, WEIGHTS, features, make_network, probe_points

VARIANTS = 3  # of each shape
BATCH = 48
UPRIGHT_POSES = 4  # the quarter turns, which come before the poses that lie down


def lump(random: np.random.Generator) -> trimesh.Trimesh:
    """A few balls, boxes, rods and rings at any angle, which stand for scans and machine parts."""
    makers = trimesh.creation
    kinds = [makers.icosphere(1), makers.box((2, 2, 2)), makers.torus(1, 0.3, 12, 6)]
    shape, is_square = kinds[random.integers(3)], random.random() < 0.4
    pieces = []
    for _ in range(random.integers(1, 8)):
        turn = np.eye(3) if is_square else Rotation.random(rng=random).as_matrix()
        vertices = shape.vertices * random.uniform(0.15, 1, 3) @ turn + random.normal(0, 0.45, 3)
        pieces.append(trimesh.Trimesh(vertices, shape.faces, process=False))
    return trimesh.util.concatenate(pieces)


def varied(points: np.ndarray, kind: str, random: np.random.Generator) -> np.ndarray:
    """Other proportions, for real shapes vary more than the procedural ones do."""
    low, sides = points.min(axis=0), np.ptp(points, axis=0)
    shares = (points - low) / sides
    shares[:, 1] = np.clip(shares[:, 1], random.choice([0, 0.1]) * random.random(), 1)  # no feet
    bent = [1] if kind == "vases" else [1, 2]
    shares[:, bent] **= np.exp(random.normal(0, 0.25, len(bent)))
    stretch = np.exp(random.normal(0, [0.05, 0.25, 0.05] if kind == "vases" else 0.13, 3))
    points = shares * sides * stretch * (random.choice([-1, 1]), 1, 1)
    angle = random.uniform(0, 2 * np.pi) if kind == "vases" else 0
    return Rotation.from_rotvec((0, angle, 0)).apply(points)


def examples(count: int, random: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    """(n, 12, features) of each shape upright, on its back and on its face; and their kinds."""
    rows, labels = [], []
    for seed in track(range(count), "Making shapes"):
        label = seed % len(KINDS)
        family = KINDS[label].replace("general", "objects")
        is_lump = family == "objects" and random.random() < 0.5
        points = probe_points(lump(random) if is_lump else make_shape(family, seed))
        for _ in range(VARIANTS):
            own = varied(points, family, random)
            side = own[:, ::-1] * (1, 1, -1) if random.random() < 0.5 else own
            poses = own, turn_to_y_up(side, "z"), turn_from_y_up(side, "z")
            rows.append(np.vstack([features(pose) for pose in poses]).astype(np.float16))
            labels.append(label)
    return torch.from_numpy(np.array(rows)), torch.tensor(labels)


def right_answers(poses: int) -> torch.Tensor:
    """(kinds, poses, kinds): how likely each pose and kind should be, for a shape of each kind."""
    wanted = torch.zeros(len(KINDS), poses, len(KINDS))
    for label, kind in enumerate(KINDS):
        count = {"vases": UPRIGHT_POSES, "general": poses}.get(kind, 1)
        wanted[label, :count, label] = 1 / count
    return wanted


def train(rows: torch.Tensor, labels: torch.Tensor, steps: int) -> torch.nn.Module:
    network, wanted = make_network(), right_answers(rows.shape[1])
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2e-3, total_steps=steps)
    for _ in track(range(steps), "Training"):
        batch = torch.randint(len(rows), (BATCH,))
        kept = (torch.rand(BATCH, 1, rows.shape[2]) > 0.25) / 0.75
        kept[..., :3] = 1
        scores = network(rows[batch] * kept).flatten(1)
        loss = F.cross_entropy(scores, wanted[labels[batch]].flatten(1), label_smoothing=0.02)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return network


def main(out: Path = WEIGHTS, shapes: int = 3_200, steps: int = 2_500, seed: int = 0) -> None:
    """Train on SHAPES procedural shapes. benchmarks/recognising.py measures it on real ones."""
    torch.manual_seed(seed)
    network = train(*examples(shapes, np.random.default_rng(seed)), steps)
    save_file({name: values.half() for name, values in network.state_dict().items()}, out)


if __name__ == "__main__":
    cyclopts.run(main)
