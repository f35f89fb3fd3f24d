"""A deformed icosphere: by graph convolutions, coarse to fine, or by offsets from one vector.

The coarse-to-fine deformation follows Pixel2Mesh (Wang et al. 2018). Attributes that hold layers
name tensors in stored models, so they must not change.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from loopdraw.losses import nearest_indices, pick
from loopdraw.training.task import Batch
from loopdraw.vision.config import ImageConfig
from loopdraw.vision.heads.base import ShapeHead, mlp
from loopdraw.vision.heads.icosphere import Icosphere
from loopdraw.vision.heads.points import TRAINING_POINTS, PatchPoints
from loopdraw.vision.networks.necks import PartPooling, small_init
from loopdraw.vision.shapes import Prediction
from loopdraw.vision.training.objective import unfolded

RADIUS = 0.25  # of the undeformed sphere
OFFSET_SCALE, STEP_SCALE = 0.1, 0.05  # from outputs to lengths: at first, and in each stage
OFFSET_GAIN = 25  # brings the offsets that a stage reads to about 1
GRAPH_WIDTH = 32


class MlpMesh(ShapeHead):
    """An offset for each vertex of the sphere, from the pooled latent."""

    def __init__(self, config: ImageConfig) -> None:
        super().__init__(config)
        self.sphere = Icosphere(config.level, config.mirror)
        self.layers = mlp(config, self.sphere.vertices.numel())

    def forward(self, latent: Tensor) -> Tensor:
        offsets = self.layers(latent).float().unflatten(1, (-1, 3))
        return self.sphere.symmetric(RADIUS * self.sphere.vertices + OFFSET_SCALE * offsets)

    def losses(self, latent: Tensor, batch: Batch) -> dict[str, Tensor]:
        return _mesh_losses(self, self.sphere, self(latent), batch)

    def shape(self, latent: Tensor) -> Prediction:
        return self.sphere.mesh(self(latent)[0])


class GraphMesh(ShapeHead):
    """The parts make a point cloud, and graph convolutions draw the sphere onto it.

    They work at levels 2 and 3. Finer levels only subdivide, which keeps training fast.
    """

    def __init__(self, config: ImageConfig) -> None:
        super().__init__(config)
        self.guide = PatchPoints(config)
        self.gist = PartPooling(config, 2 * config.width)
        spheres = [Icosphere(level, config.mirror) for level in range(2, config.level + 1)]
        self.spheres: Any = nn.ModuleList(spheres)
        self.stages = nn.ModuleList(GraphConvStage(len(sphere.vertices)) for sphere in spheres[:2])
        self.coarse = small_init(nn.Linear(2 * config.width, spheres[0].vertices.numel()))
        self.context = nn.Linear(2 * config.width, GRAPH_WIDTH)

    def forward(self, latent: Tensor, cloud: Tensor) -> Tensor:
        pooled = self.gist(latent)
        offsets = self.coarse(pooled).float().unflatten(1, (-1, 3))
        vertices = RADIUS * self.spheres[0].vertices + OFFSET_SCALE * offsets
        features = self.context(pooled)[:, None].expand(-1, vertices.shape[1], -1)
        for index, (sphere, stage) in enumerate(zip(self.spheres, self.stages)):
            if index:
                vertices, features = sphere.subdivide(vertices), sphere.subdivide(features)
            vertices, features = stage(sphere, vertices, features, cloud)
        return vertices

    def losses(self, latent: Tensor, batch: Batch) -> dict[str, Tensor]:
        half = self.guide(latent, TRAINING_POINTS // 2)
        vertices = self(latent, unfolded(half.detach(), self.config.mirror))
        sphere = self.spheres[len(self.stages) - 1]
        return {"points": self.distance(half, batch), **_mesh_losses(self, sphere, vertices, batch)}

    def shape(self, latent: Tensor) -> Prediction:
        half = self.guide(latent)[:, : TRAINING_POINTS // 2]
        vertices = self(latent, unfolded(half, self.config.mirror))
        for sphere in self.spheres[len(self.stages) :]:
            vertices = sphere.subdivide(vertices)
        return self.spheres[-1].mesh(vertices[0])


class GraphConvStage(nn.Module):
    """Graph convolutions that move each vertex, given its offsets to the nearest cloud points."""

    def __init__(self, vertices: int) -> None:
        super().__init__()
        self.identities = nn.Parameter(0.1 * torch.randn(vertices, GRAPH_WIDTH))
        self.senses = nn.Linear(13, GRAPH_WIDTH)
        self.convolutions = nn.ModuleList(nn.Linear(2 * GRAPH_WIDTH, GRAPH_WIDTH) for _ in range(2))
        self.move = small_init(nn.Linear(GRAPH_WIDTH, 3))

    def forward(
        self, sphere: Icosphere, vertices: Tensor, features: Tensor, cloud: Tensor
    ) -> tuple[Tensor, Tensor]:
        with torch.no_grad():
            in_cloud, in_mesh = nearest_indices(vertices, cloud)
            pulls = F.pad(cloud - pick(vertices, in_mesh), (0, 1), value=1.0)
            pulled = pulls.new_zeros(*vertices.shape[:2], 4)
            pulled.scatter_add_(1, in_mesh[..., None].expand_as(pulls), pulls)
            inputs = [
                4 * vertices,
                OFFSET_GAIN * (pick(cloud, in_cloud) - vertices),
                OFFSET_GAIN * pulled[..., :3] / pulled[..., 3:].clamp(min=1),
                pulled[..., 3:].log1p(),
                OFFSET_GAIN * (sphere.neighbours(vertices) - vertices),
            ]
        x = features + self.identities + self.senses(torch.cat(inputs, dim=2))
        for convolution in self.convolutions:
            x = x + F.silu(convolution(torch.cat([x, sphere.neighbours(x)], dim=2)))
        return sphere.symmetric(vertices + STEP_SCALE * self.move(x).float()), x


def _mesh_losses(
    head: ShapeHead, sphere: Icosphere, vertices: Tensor, batch: Batch
) -> dict[str, Tensor]:
    config = head.config
    return sphere.loss(vertices, batch["points"], config.loss, config.smoothness, config.level)
