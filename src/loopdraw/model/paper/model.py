"""The published system behind the interface that every loop model has."""

import numpy as np
import torch

from loopdraw.editing import PlaneEdit
from loopdraw.errors import InputError
from loopdraw.geometry.frames import to_planes
from loopdraw.geometry.meshing import mesh_triangles
from loopdraw.geometry.slicing import slice_mesh
from loopdraw.geometry.stack import LoopStack
from loopdraw.limits import MAX_PAPER_TOKENS
from loopdraw.model.base import LoopModel
from loopdraw.model.config import ModelConfig
from loopdraw.model.decoding import decode
from loopdraw.model.inputs import Shape, frame_of
from loopdraw.model.paper.generation import SequenceGenerator
from loopdraw.model.paper.network import PaperNetwork
from loopdraw.model.paper.presets import Settings
from loopdraw.model.paper.tokens import to_tokens


def fixed_planes(shape: Shape, axis: str, heights: np.ndarray) -> LoopStack:
    """`shape` in the unit frame, cut at the `heights` that all shapes of a dataset share."""
    frame = frame_of(shape)
    own = heights * frame.size + to_planes(frame.centre, axis)[2]
    if not isinstance(shape, LoopStack):
        stack = slice_mesh(shape, axis=axis, heights=own, points=None)
    elif (shape.axis, len(shape.heights)) == (axis, len(own)) and np.abs(
        shape.heights - own
    ).max() < 0.25 * (own[1] - own[0]):
        stack = shape
    else:
        stack = slice_mesh(mesh_triangles(shape), axis=axis, heights=own, points=None)
    if not len(stack.packed.points):
        raise InputError("the shape lies between the model's planes, and meets none of them")
    return stack.to_unit(frame)


def sequence_of(stack: LoopStack, points: int, stop: str) -> np.ndarray:
    """`to_tokens` of a stack, which is refused if it has too many loops."""
    if (loops := len(stack.packed.loop_starts) - 1) > MAX_PAPER_TOKENS:
        raise InputError(
            f"{loops:,} loops are past the paper model's limit of {MAX_PAPER_TOKENS:,}"
        )
    return to_tokens(stack.loops, points, stop)


class PaperModel(LoopModel):
    """Its planes are the same for every shape, so a short shape leaves some of them empty."""

    network: PaperNetwork

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.settings = Settings(**config.network)
        self.default_prior = self.settings.prior
        self.network = PaperNetwork(self.settings, config.points, config.latent).eval()
        self.heights = np.linspace(self.settings.lowest, self.settings.highest, config.planes)

    def input_stack(self, shape: Shape) -> LoopStack:
        return fixed_planes(shape, self.axis, self.heights)

    @torch.inference_mode()
    def encode_stack(
        self, stack: LoopStack, refine: int | None, partial: bool = False
    ) -> np.ndarray:
        if refine:
            raise InputError("refine is for the default model; the paper's encoder is one pass")
        planes = list(stack.loops)
        if partial:  # the encoder knows only whole shapes: each gap takes the nearest known plane
            known = np.flatnonzero([len(loops) for loops in planes])
            planes = [planes[known[np.abs(known - k).argmin()]] for k in range(len(planes))]
        sequence = sequence_of(stack.replace(loops=planes), self.points, self.settings.stop)
        tokens = self.network.standardise(torch.as_tensor(sequence, device=self.device))
        return self.network.encode(tokens[None])[0][0].cpu().numpy()

    def decode_batch(self, latents: np.ndarray) -> list[LoopStack]:
        return self.generate(latents, {})

    def generate(self, latents: np.ndarray, edits: dict[int, list[PlaneEdit]]) -> list[LoopStack]:
        """Decode (B, latent) values token by token. With `edits` by plane index, B must be 1."""
        settings, heights = self.settings, self.heights
        longest = settings.longest * 3 // 2
        generator = SequenceGenerator(
            self.network, self.planes, self.points, settings.stop, longest
        )
        strategy = generator.strategy(torch.as_tensor(latents, device=self.device), edits)
        half = (heights[1] - heights[0]) / 2
        extent = np.clip([heights[0] - half, heights[-1] + half], -0.5, 0.5)
        drawn = decode(self.network.decoder, strategy)
        return [LoopStack(self.axis, heights, planes, extent) for planes in drawn]
