"""Tell what a mesh shows, which way is up, and which way it faces.

A small network scores the mesh's six depth maps, in each pose, as an upright vase, or as a sofa or
a chair that faces +z, or as something else. scripts/train_recogniser.py trains it on procedural
shapes.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import trimesh
from safetensors.torch import load_file
from torch import nn

KINDS = ("vases", "sofas", "chairs", "general")
WEIGHTS = Path(__file__).with_name("recogniser.safetensors")
CELLS = 14  # along each side of a shape's box
POINTS = 12_000  # on its surface, to fill those cells
# Training shares a vase's likelihood among its 4 turns, and that of other shapes among 12 poses.
POSES = (4, 1, 1, 12)


class Recognition(NamedTuple):
    """What a mesh is, once it has had `turns` quarter turns about y."""

    kind: str
    turns: int
    score: float  # a log likelihood, to compare with those of the same mesh in other poses


def recognise(meshes: Sequence[Any]) -> Recognition:
    """The likeliest kind for Y-up `meshes`, which are all of one kind and face one way."""
    rows = np.array([features(probe_points(mesh)) for mesh in meshes])
    with torch.no_grad():
        scores = _network()(torch.from_numpy(rows)).mean(dim=0).numpy() + np.log(POSES)
    turns, kind = np.unravel_index(scores.argmax(), scores.shape)
    return Recognition(KINDS[kind], int(turns) if POSES[kind] == 1 else 0, float(scores.max()))


@cache
def _network() -> nn.Module:
    network = make_network()
    network.load_state_dict(load_file(WEIGHTS))
    return network


def make_network() -> nn.Module:
    """From `features` to a score for each of `KINDS`."""
    return nn.Sequential(
        *(nn.Linear(6 * CELLS**2 + 3, 128), nn.ReLU()),
        *(nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, len(KINDS))),
    )


def probe_points(mesh: Any) -> np.ndarray:
    """(POINTS, 3) points, the same for the same mesh."""
    return trimesh.sample.sample_surface(mesh, POINTS, seed=0)[0]


def features(points: np.ndarray) -> np.ndarray:
    """(4, n): for each quarter turn of `points`, their box's proportions and its six depth maps."""
    columns = np.ascontiguousarray(points.T)
    low, sides = columns.min(axis=1), np.ptp(columns, axis=1)
    sides = np.maximum(sides, 1e-3 * sides.max() + 1e-300)
    cells = ((columns - low[:, None]) / sides[:, None] * CELLS).astype(int).clip(0, CELLS - 1)
    filled = np.zeros((CELLS,) * 3, bool)
    filled[*cells] = True
    rows = []
    for _ in range(4):
        depths = [
            np.where(seen.any(axis), seen.argmax(axis), CELLS) / CELLS - 0.5
            for axis in range(3)
            for seen in (filled, np.flip(filled, axis))
        ]
        rows.append(np.r_[4 * np.log(sides / sides.max()), np.ravel(depths)])
        filled, sides = np.rot90(filled, axes=(2, 0)), sides[::-1]
    return np.array(rows, np.float32)
