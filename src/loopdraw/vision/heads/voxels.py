"""A voxel grid: a field of blobs round the parts, or every cell from one vector."""

from abc import abstractmethod

import numpy as np
import torch
import trimesh
from torch import Tensor, nn

from loopdraw.geometry.surface.voxels import cell_centres, voxelise
from loopdraw.losses import voxel_loss
from loopdraw.training.task import Batch
from loopdraw.vision.config import ImageConfig
from loopdraw.vision.data.examples import Target
from loopdraw.vision.heads.base import ShapeHead, mlp
from loopdraw.vision.networks.necks import small_init
from loopdraw.vision.shapes import Prediction
from loopdraw.vision.training.objective import folded

BLOBS = 2  # for each part
BLOB_RADIUS = 0.06
NEAR, ANYWHERE = 768, 256  # cells sampled in a training step: near the surface, and uniformly
NEAR_SPREAD = 0.04  # the standard deviation of the near ones about the surface
BLOB_LOSS_WEIGHT = 0.01


class VoxelHead(ShapeHead):
    """Predicts a logit for each cell. The surface is where they cross `isovalue`."""

    isovalue: Tensor

    def __init__(self, config: ImageConfig) -> None:
        super().__init__(config)
        self.register_buffer("isovalue", torch.tensor(float(config.isovalue or 0)))

    def target(self) -> Target:
        def bits(mesh: trimesh.Trimesh) -> np.ndarray:
            return np.packbits(voxelise(mesh, self.config.resolution), bitorder="little")

        return Target("voxels", str(self.config.resolution), bits)

    @abstractmethod
    def logits(self, latent: Tensor) -> Tensor:
        """(B, side³) logits, in the order of `cell_centres`."""

    def shape(self, latent: Tensor) -> Prediction:
        return self.grid(self.logits(latent)[0], float(self.isovalue))

    def grid(self, logits: Tensor, isovalue: float) -> np.ndarray:
        """Occupancies that cross 0.5 where `logits` cross the isovalue; never wholly empty."""
        level = min(isovalue, float(logits.max()) - 0.5)
        return (logits.float() - level).sigmoid().view((self.config.resolution,) * 3).cpu().numpy()


class BlobVoxels(VoxelHead):
    """An implicit field of ellipsoidal blobs, whose cost to train is the same at any resolution.

    logit(q) = g0 log Σ_i w_i (1 + |A_i (q - c_i)|² / r²)^-3 + g1, where the parts predict each
    centre c, matrix A and weight w, g is `gain` and r is `BLOB_RADIUS`.
    """

    def __init__(self, config: ImageConfig) -> None:
        super().__init__(config)
        self.blobs = small_init(nn.Linear(config.width, BLOBS * 13))
        self.spread = nn.Parameter(0.3 * torch.randn(BLOBS, 3))
        self.gain = nn.Parameter(torch.tensor([2.0, 1.0]))

    def forward(self, latent: Tensor, queries: Tensor) -> Tensor:
        """The logits at (B, N, 3) places."""
        raw = self.blobs(latent[..., 3:]).float().unflatten(2, (BLOBS, 13))
        with torch.autocast(latent.device.type, enabled=False):
            centres = (latent[:, :, None, :3] + 0.05 * (raw[..., :3] + self.spread)).flatten(1, 2)
            raw = raw.flatten(1, 2)
            axes = raw[..., 3:12].unflatten(2, (3, 3)) + torch.eye(3, device=raw.device)
            metric = (axes[..., None] * axes[..., None, :]).sum(dim=2) / BLOB_RADIUS**2
            # (q - c)' M (q - c) for every query and blob, as one matrix product.
            pulled = (metric * centres[:, :, None]).sum(dim=3)
            constant = 1 + (pulled * centres).sum(dim=2, keepdim=True)
            forms = torch.cat([metric.flatten(2), -2 * pulled, constant], dim=2)
            q = folded(queries, self.config.mirror)
            terms = [(q[..., None] * q[..., None, :]).flatten(2), q, torch.ones_like(q[..., :1])]
            bumps = (torch.cat(terms, dim=2) @ forms.mT).reciprocal().pow(3)
            field = (bumps @ raw[..., 12:].clamp(max=8).exp())[..., 0]
            return self.gain[0] * (field + 1e-12).log() + self.gain[1]

    def logits(self, latent: Tensor) -> Tensor:
        centres = torch.from_numpy(cell_centres(self.config.resolution)).to(latent)
        blocks = centres.expand(len(latent), -1, -1).split(8_192, dim=1)
        return torch.cat([self(latent, block) for block in blocks], dim=1)

    def losses(self, latent: Tensor, batch: Batch) -> dict[str, Tensor]:
        side, surface = self.config.resolution, batch["points"][:, :NEAR]
        anywhere = torch.rand(len(surface), ANYWHERE, 3, device=surface.device) - 0.5
        places = torch.cat([surface + NEAR_SPREAD * torch.randn_like(surface), anywhere], dim=1)
        cells = ((places + 0.5) * side).long().clamp(0, side - 1)
        x, y, z = cells.unbind(2)
        number = (x * side + y) * side + z
        occupied = (batch["target"].gather(1, number // 8) >> number % 8) & 1
        logits = self(latent, (cells + 0.5) / side - 0.5)
        return {"voxels": BLOB_LOSS_WEIGHT * voxel_loss(logits, occupied)}


class MlpVoxels(VoxelHead):
    """A logit for every cell, from the pooled latent."""

    def __init__(self, config: ImageConfig) -> None:
        super().__init__(config)
        self.layers = mlp(config, config.resolution**3)

    def logits(self, latent: Tensor) -> Tensor:
        return self.layers(latent).float() - 3  # most of a grid is empty

    def losses(self, latent: Tensor, batch: Batch) -> dict[str, Tensor]:
        bits = torch.arange(8, dtype=torch.uint8, device=latent.device)
        occupied = ((batch["target"][..., None] >> bits) & 1).flatten(1)
        logits = self.logits(latent)
        return {"voxels": voxel_loss(logits, occupied[:, : logits.shape[1]])}
