"""The published system behind the interface that every loop model has."""

import numpy as np
import torch

from loopdraw.editing import DIRECTIONS, Edit, PlaneEdit, Switch, edits_by_plane
from loopdraw.errors import InputError, check_choice
from loopdraw.geometry.frames import Frame, to_planes
from loopdraw.geometry.meshing import mesh_triangles
from loopdraw.geometry.slicing import slice_mesh
from loopdraw.geometry.stack import LoopStack
from loopdraw.limits import MAX_PAPER_TOKENS
from loopdraw.model.base import LoopModel, ModelConfig, Shape
from loopdraw.model.decoding import decode
from loopdraw.model.editing import Follower, follow
from loopdraw.model.inputs import frame_of
from loopdraw.model.paper.drawing import Drawer
from loopdraw.model.paper.network import PaperNetwork
from loopdraw.model.paper.presets import Settings
from loopdraw.model.paper.tokens import to_tokens


def fixed_planes(shape: Shape, axis: str, heights: np.ndarray) -> tuple[LoopStack, Frame]:
    """`shape` in the unit frame, cut at a dataset's `heights`; and the frame that takes it back."""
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
    return stack.to_unit(frame), frame


def sequence_of(stack: LoopStack, points: int, stop: str) -> np.ndarray:
    if (loops := len(stack.packed.loop_starts) - 1) > MAX_PAPER_TOKENS:
        raise InputError(
            f"{loops:,} loops are past the paper model's limit of {MAX_PAPER_TOKENS:,}"
        )
    return to_tokens(stack.loops, points, stop)


class PaperModel(LoopModel):
    """Its planes are the same for every shape, so a short shape leaves some of them empty."""

    default_prior = "normal"
    network: PaperNetwork

    def __init__(self, config: ModelConfig, follower: Follower | None = None) -> None:
        super().__init__(config, follower)
        self.settings = Settings(**config.network)
        self.network = PaperNetwork(self.settings, config.points, config.latent).eval()
        self.heights = np.linspace(self.settings.lowest, self.settings.highest, config.planes)

    def _slice(self, shape: Shape) -> tuple[LoopStack, Frame]:
        return fixed_planes(shape, self.axis, self.heights)

    @torch.inference_mode()
    def _encode(self, stack: LoopStack, refine: int | None, partial: bool) -> np.ndarray:
        if refine:
            raise InputError("refine is for the default model; the paper's encoder is one pass")
        planes = list(stack.loops)
        if partial:  # the encoder knows only whole shapes: each gap takes the nearest known plane
            known = np.flatnonzero([len(loops) for loops in planes])
            planes = [planes[known[np.abs(known - k).argmin()]] for k in range(len(planes))]
        sequence = sequence_of(stack.replace(loops=planes), self.points, self.settings.stop)
        tokens = self.network.standardise(torch.as_tensor(sequence, device=self.device))
        return self.network.encode(tokens[None])[0][0].cpu().numpy()

    def _decode(
        self, latents: np.ndarray, edits: list[Edit], direction: str | None
    ) -> list[LoopStack]:
        """Edits go forward, through the paper's own decoder, unless `direction` is "both"."""
        direction = check_choice("direction", direction or "forward", DIRECTIONS)
        plain = self._draw(latents, {})
        if not edits:
            return plain
        if direction == "both":
            return [follow(self.follower, stack, edits, direction, model=self) for stack in plain]
        for edit in edits:
            if isinstance(edit, Switch):
                self._check_latents(edit.latent)
        return [
            self._draw(latent[None], edits_by_plane(edits, stack))[0]
            for latent, stack in zip(latents, plain)
        ]

    def _draw(self, latents: np.ndarray, edits: dict[int, list[PlaneEdit]]) -> list[LoopStack]:
        settings, heights = self.settings, self.heights
        longest = settings.longest * 3 // 2
        drawer = Drawer(self.network, self.planes, self.points, settings.stop, longest)
        walk = drawer.walk(torch.as_tensor(latents, device=self.device), edits)
        half = (heights[1] - heights[0]) / 2
        extent = np.clip([heights[0] - half, heights[-1] + half], -0.5, 0.5)
        drawn = decode(self.network.decoder, walk)
        return [LoopStack(self.axis, heights, planes, extent) for planes in drawn]
