"""DINOv2's vision transformer (Oquab et al. 2023), for inference from its published weights.

transformers has it too, but takes longer to import than a picture takes to predict.
"""

from collections.abc import Mapping
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from loopdraw.training.folder import Tensors, under


class Layer(nn.Module):
    """The weight and bias of a linear layer or of a normalisation."""

    def __init__(self, weights: Tensors, *names: str, scale: Tensor | None = None) -> None:
        """Several `names` are stacked as one layer. Its outputs are multiplied by `scale`."""
        super().__init__()
        matrices = [weights[f"{name}.weight"] for name in names]
        biases = [weights.get(f"{n}.bias", m.new_zeros(len(m))) for n, m in zip(names, matrices)]
        weight, bias = torch.cat(matrices), torch.cat(biases)
        if scale is not None:
            weight, bias = scale[:, None] * weight, scale * bias
        self.weight, self.bias = nn.Parameter(weight), nn.Parameter(bias)

    def linear(self, x: Tensor) -> Tensor:
        return F.linear(x, self.weight, self.bias)

    def normalise(self, x: Tensor, epsilon: float) -> Tensor:
        return F.layer_norm(x, self.weight.shape, self.weight, self.bias, epsilon)


class DinoBlock(nn.Module):
    """Pre-norm attention and a feed-forward layer, which is gated (SwiGLU) in the largest model."""

    def __init__(self, config: Mapping[str, Any], weights: Tensors) -> None:
        super().__init__()
        self.heads, self.epsilon = config["num_attention_heads"], config["layer_norm_eps"]
        self.gated = bool(config.get("use_swiglu_ffn"))
        widen, narrow = ("weights_in", "weights_out") if self.gated else ("fc1", "fc2")
        self.norm1, self.norm2 = Layer(weights, "norm1"), Layer(weights, "norm2")
        self.qkv = Layer(weights, *(f"attention.attention.{n}" for n in ("query", "key", "value")))
        self.mix = Layer(weights, "attention.output.dense", scale=weights["layer_scale1.lambda1"])
        self.widen = Layer(weights, f"mlp.{widen}")
        self.narrow = Layer(weights, f"mlp.{narrow}", scale=weights["layer_scale2.lambda1"])

    def forward(self, x: Tensor) -> Tensor:
        qkv = self.qkv.linear(self.norm1.normalise(x, self.epsilon))
        query, key, value = qkv.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        # On a CPU, and for so few tokens, this is faster than the fused attention.
        mixed = (query * query.shape[3] ** -0.5 @ key.mT).softmax(dim=3) @ value
        x = x + self.mix.linear(mixed.transpose(1, 2).flatten(2))
        hidden = self.widen.linear(self.norm2.normalise(x, self.epsilon))
        if not self.gated:
            return x + self.narrow.linear(F.gelu(hidden))
        gate, hidden = hidden.chunk(2, dim=2)
        return x + self.narrow.linear(F.silu(gate) * hidden)


class DinoV2(nn.Module):
    """Takes (B, 3, S, S) pictures to (B, 1 + patches, channels): the class token comes first."""

    def __init__(self, config: Mapping[str, Any], weights: Tensors) -> None:
        """From the `config.json` and the tensors of a folder in the format of transformers."""
        super().__init__()
        weights = under("dinov2", weights) or weights  # a classifier holds it under that name
        self.patches = Layer(weights, "embeddings.patch_embeddings.projection")
        self.channels, _, self.patch_size, _ = self.patches.weight.shape
        positions = weights["embeddings.position_embeddings"]
        side = round((positions.shape[1] - 1) ** 0.5)
        self.class_token = nn.Parameter(weights["embeddings.cls_token"] + positions[:, :1])
        self.positions = nn.Parameter(positions[:, 1:].mT.unflatten(2, (side, side)))
        layers = (under(f"encoder.layer.{n}", weights) for n in range(config["num_hidden_layers"]))
        self.blocks = nn.Sequential(*(DinoBlock(config, each) for each in layers))
        self.norm, self.epsilon = Layer(weights, "layernorm"), config["layer_norm_eps"]

    def forward(self, pixels: Tensor) -> Tensor:
        cells = F.conv2d(pixels, self.patches.weight, self.patches.bias, self.patch_size)
        positions = F.interpolate(self.positions.float(), cells.shape[2:], mode="bicubic")
        cells = (cells + positions.to(cells.dtype)).flatten(2).mT
        x = torch.cat([self.class_token.expand(len(cells), -1, -1), cells], dim=1)
        return self.norm.normalise(self.blocks(x), self.epsilon)
