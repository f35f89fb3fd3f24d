"""The trained part of an image model: a neck and a head, and the encoder if it is fine-tuned."""

from typing import Any

from torch import Tensor, nn

from loopdraw.vision.config import ImageConfig
from loopdraw.vision.heads.base import ShapeHead
from loopdraw.vision.heads.loops import LoopsHead
from loopdraw.vision.heads.mesh import GraphMesh, MlpMesh
from loopdraw.vision.heads.points import MlpPoints, PatchPoints
from loopdraw.vision.heads.voxels import BlobVoxels, MlpVoxels
from loopdraw.vision.networks.encoders import ResNetEncoder
from loopdraw.vision.networks.necks import NeckOutput, PartsNeck, PooledNeck

_HEADS: dict[tuple[str, str], Any] = {
    ("voxels", "parts"): BlobVoxels,
    ("voxels", "mlp"): MlpVoxels,
    ("points", "parts"): PatchPoints,
    ("points", "mlp"): MlpPoints,
    ("mesh", "graph"): GraphMesh,
    ("mesh", "mlp"): MlpMesh,
}


class ImageNetwork(nn.Module):
    """The trained parts of an image model: its neck, its head, and any ResNet."""

    head: ShapeHead

    def __init__(self, config: ImageConfig, loop_model: Any = None) -> None:
        super().__init__()
        self.encoder = ResNetEncoder() if config.finetune else None
        # Stored models name the neck's tensors "reader".
        self.reader = PooledNeck(config) if config.decoder == "mlp" else PartsNeck(config)
        if config.head == "loops":
            self.head = LoopsHead(config, loop_model)
        else:
            self.head = _HEADS[config.head, config.decoder](config)

    def forward(self, pictures: Tensor, coverage: Tensor, pose: Tensor | None = None) -> NeckOutput:
        """`pictures` are a frozen encoder's tokens, or else pixels."""
        tokens = pictures if self.encoder is None else self.encoder(pictures)
        return self.reader(tokens, coverage, pose)
