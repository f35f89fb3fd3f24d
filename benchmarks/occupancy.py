"""A small occupancy-network VAE (after Mescheder et al. 2019): the baseline of `models.py`.

A PointNet encodes surface points, and a residual MLP conditioned on the latent by FiLM says
whether a point is inside. It shares the default model's training loop and optimiser.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
import trimesh
from torch import Tensor, nn

from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.voxels import cell_centres, voxelise, voxels_to_mesh
from loopdraw.io.datasets import split_files
from loopdraw.io.shapes import load_shape
from loopdraw.metrics import surface_points
from loopdraw.model.inputs import frame_of
from loopdraw.progress import track
from loopdraw.training.folder import read_weights, write_model
from loopdraw.training.loop import train_task
from loopdraw.training.optim import muon_and_adamw
from loopdraw.training.prepare import prepare
from loopdraw.training.run import Run
from loopdraw.training.task import Batch, Clock, Task

LATENT, WIDTH, BLOCKS = 64, 128, 4
BOX = 1.1  # the side of the cube that the decoder is asked about
SURFACE_ROWS, QUERY_ROWS = 4_096, 65_536  # kept for each shape
ENCODED, QUERIED = 512, 1_024  # drawn from those in each step
LABEL_GRID, MESH_GRID = 128, 64


class OccupancyVAE(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.Linear(3, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))
        self.second = nn.Sequential(nn.ReLU(), nn.Linear(2 * WIDTH, 2 * WIDTH))
        self.posterior = nn.Sequential(nn.LayerNorm(2 * WIDTH), nn.Linear(2 * WIDTH, 2 * LATENT))
        self.place, self.logit = nn.Linear(3, WIDTH), nn.Linear(WIDTH, 1)
        self.modulation = nn.Linear(LATENT, BLOCKS * 2 * WIDTH)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))
            for _ in range(BLOCKS)
        )

    def encode(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and log-variance for (B, N, 3) surface points."""
        local = self.first(4 * points)
        both = torch.cat([local, local.amax(dim=1, keepdim=True).expand_as(local)], dim=2)
        mean, log_variance = self.posterior(self.second(both).amax(dim=1)).float().chunk(2, dim=1)
        return mean, log_variance - 4

    def decode(self, z: Tensor, points: Tensor) -> Tensor:
        """(B, N) logits of being inside."""
        x = self.place(4 * points)
        for block, (scale, shift) in zip(
            self.blocks, self.modulation(z).view(len(z), 1, BLOCKS, 2, WIDTH).permute(2, 3, 0, 1, 4)
        ):
            x = x + block(x * (1 + scale) + shift)
        return self.logit(F.relu(x))[..., 0].float()


class OccupancyTask(Task):
    def __init__(self, records: Sequence[np.ndarray], batch_size: int) -> None:
        super().__init__()
        self.network, self.records = OccupancyVAE(), records
        self.examples, self.batch_size = len(records), batch_size

    def batch(self, rng: np.random.Generator) -> Batch:
        records = [self.records[i] for i in rng.integers(self.examples, size=self.batch_size)]
        a = rng.integers(SURFACE_ROWS - ENCODED)  # the rows are in random order
        b = SURFACE_ROWS + rng.integers(QUERY_ROWS - QUERIED)
        return {
            "surface": torch.tensor(np.stack([t[a : a + ENCODED, :3] for t in records])).float(),
            "queries": torch.tensor(np.stack([t[b : b + QUERIED] for t in records])).float(),
        }

    def forward(self, batch: Batch, clock: Clock) -> dict[str, Tensor]:
        """As published, KL weighs as much as one of 2,048 query points."""
        mean, log_variance = self.network.encode(batch["surface"])
        z = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        logits = self.network.decode(z, batch["queries"][..., :3])
        error = F.binary_cross_entropy_with_logits(logits, batch["queries"][..., 3])
        kl = -0.5 * (1 + log_variance - mean.square() - log_variance.exp()).sum(dim=1).mean()
        return {"loss": error + kl / 2_048, "cross-entropy": error, "kl": kl}

    def optimizers(self) -> list[torch.optim.Optimizer]:
        return muon_and_adamw(
            self.network, 3e-3, lambda name: name.startswith(("blocks", "second"))
        )

    def save(self, folder: Path) -> None:
        write_model(folder, {"kind": "occupancy"}, self.network.state_dict())


def _unit_mesh(shape: Any) -> trimesh.Trimesh:
    mesh = shape.to_mesh() if isinstance(shape, LoopStack) else shape
    vertices = frame_of(shape).to_unit(np.asarray(mesh.vertices)).clip(-0.5, 0.5)
    return trimesh.Trimesh(vertices, mesh.faces, process=False)


def _record(shape: Any) -> np.ndarray:
    """Rows of x, y, z and inside: surface points, then queries, half of them near the surface."""
    mesh, rng = _unit_mesh(shape), np.random.default_rng(0)
    points = surface_points(mesh, SURFACE_ROWS + QUERY_ROWS)
    queries = points[SURFACE_ROWS:]
    queries += rng.normal(0, 0.03, queries.shape)
    queries[::2] = rng.uniform(-BOX / 2, BOX / 2, queries[::2].shape)
    cells = np.floor((points + 0.5) * LABEL_GRID).astype(int).clip(-1, LABEL_GRID) + 1
    inside = np.pad(voxelise(mesh, LABEL_GRID), 1)[tuple(cells.T)]
    return np.column_stack([points, inside]).astype(np.float16)


def train_occupancy(data: Path, run: Run, up: str | None) -> None:
    settings = f"occupancy {up} {SURFACE_ROWS} {QUERY_ROWS} {LABEL_GRID}"
    files = split_files(data)[0]
    records = prepare(
        files, lambda path: _record(load_shape(path, up=up)), settings, run, "Labelling"
    )
    torch.manual_seed(run.seed)
    train_task(OccupancyTask(records, 64 if run.accelerator.device.type == "cuda" else 8), run)


class OccupancyModel:
    """Makes meshes in the way that a loop model makes stacks."""

    def __init__(self, folder: Path, device: str) -> None:
        self.network, self.device = OccupancyVAE().to(device), device
        self.network.load_state_dict(read_weights(folder))

    @torch.inference_mode()
    def reconstruct(self, shape: Any) -> trimesh.Trimesh:
        points = self._tensor(surface_points(_unit_mesh(shape), ENCODED))
        mesh = self._mesh(self.network.encode(points[None])[0])
        return trimesh.Trimesh(frame_of(shape).from_unit(mesh.vertices), mesh.faces, process=False)

    @torch.inference_mode()
    def sample(self, count: int, seed: int) -> list[trimesh.Trimesh]:
        latents = self._tensor(np.random.default_rng(seed).standard_normal((count, 1, LATENT)))
        return [self._mesh(z) for z in track(latents, "Sampling")]

    def _mesh(self, z: Tensor) -> trimesh.Trimesh:
        """Marching cubes on a grid that is asked in full only near a coarser one's surface."""
        half = MESH_GRID // 2
        coarse = self._logits(z, self._tensor(BOX * cell_centres(half)))
        coarse = coarse.view(1, 1, half, half, half)
        near = (F.max_pool3d(coarse, 3, 1, 1) > -2) & (F.max_pool3d(-coarse, 3, 1, 1) > -2)
        logits, near = (
            F.interpolate(grid.float(), scale_factor=2).flatten() for grid in (coarse, near)
        )
        asked = self._tensor(BOX * cell_centres(MESH_GRID))[near > 0]
        logits[near > 0] = self._logits(z, asked)
        if not (logits > 0).any():
            return trimesh.Trimesh(np.empty((0, 3)), np.empty((0, 3), int))
        return voxels_to_mesh(logits.view((MESH_GRID,) * 3).cpu().numpy(), 0.0).apply_scale(BOX)

    def _logits(self, z: Tensor, points: Tensor) -> Tensor:
        parts = points.split(2_048 if self.device == "cpu" else 2**20)  # to stay in the cache
        return torch.cat([self.network.decode(z, part[None])[0] for part in parts])

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self.device)
