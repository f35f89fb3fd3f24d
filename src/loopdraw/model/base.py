"""`LoopModel`: what users call, whichever network lies behind it.

A subclass supplies the network. The rest is done by `edits`, `blending`, `variations` and
`storage`. A *shape* is a mesh or a stack, and the *unit frame* is centred, with longest side 1.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import torch
from torch import nn

from loopdraw.editing import DIRECTIONS, Edit, as_edits
from loopdraw.errors import InputError, check_choice, check_count, check_seed
from loopdraw.files import PathLike
from loopdraw.geometry.frames import conventions
from loopdraw.geometry.stack import LoopStack, as_numbers
from loopdraw.limits import MAX_SHAPES_PER_CALL
from loopdraw.model import blending, storage, variations
from loopdraw.model.config import ModelConfig
from loopdraw.model.edits import Modes, edit_decoded, edit_shape, modes_of
from loopdraw.model.inputs import Shape, check_latents, frame_of, is_shape
from loopdraw.model.prior import Prior

if TYPE_CHECKING:
    import trimesh

DECODE_BATCH = 256  # latents in one pass of the network
ENCODE_BATCH = 16


class LoopModel(ABC):
    """A family of shapes, learned as a variational autoencoder of their stacks."""

    default_prior = "fitted"
    network: nn.Module

    def __init__(self, config: ModelConfig) -> None:
        self.config = config
        self.axis, self.up = config.axis, config.up
        self.planes, self.points, self.latent = config.planes, config.points, config.latent
        self.prior = Prior.around(np.zeros((1, config.latent), np.float32))

    def __repr__(self) -> str:
        return f"<LoopModel ({self.config.kind}): {self.planes} planes along {self.axis}>"

    @property
    def device(self) -> torch.device:
        """Where the network runs."""
        return next(self.network.parameters()).device

    def to(self, device: str | torch.device) -> Self:
        """Move the network to `device`, and return this model."""
        self.network.to(device)
        return self

    def encode(self, shape: "Shape | Sequence[Shape]", *, refine: int | None = None) -> np.ndarray:
        """The (latent,) code of a shape in any position and units, or (B, latent) for a list.

        Args:
            refine: Steps of gradient descent that fit the encoder's answer to the shape.
                None takes the model's default, and 0 is one pass of the encoder.
        """
        if refine is not None:
            check_count("refine", refine, 0, 10_000)
        if not isinstance(shape, list | tuple):
            return self.encode_stack(self.input_stack(cast("Shape", shape)), refine)
        check_count("the number of shapes", len(shape), 0, MAX_SHAPES_PER_CALL)
        batches = [
            self.encode_stacks(list(map(self.input_stack, shape[i : i + ENCODE_BATCH])), refine)
            for i in range(0, len(shape), ENCODE_BATCH)
        ]
        return np.concatenate([np.empty((0, self.latent), np.float32), *batches])

    def decode(self, z: Any, edits: Iterable[Edit] = (), direction: str | None = None) -> Any:
        """The stack of a latent in the unit frame, or a list of stacks for a (B, latent) array.

        Args:
            edits: Applied to each stack, in the unit frame.
            direction: As for `edit`. The default is "both", but "forward" for a paper model.
        """
        latents, edits = check_latents(z, self.latent), as_edits(edits)
        if direction is not None:
            check_choice("direction", direction, DIRECTIONS)
        rows, stacks = np.atleast_2d(latents), []
        for start in range(0, len(rows), DECODE_BATCH):
            stacks += self.decode_batch(rows[start : start + DECODE_BATCH])
        if edits:
            stacks = [edit_decoded(self, *each, edits, direction) for each in zip(rows, stacks)]
        return stacks if latents.ndim == 2 else stacks[0]

    def reconstruct(self, shape: Shape, *, refine: int | None = None) -> LoopStack:
        """`decode(encode(shape, refine=refine))`, in the shape's own position and units."""
        return self.placed_like(self.decode(self.encode(shape, refine=refine)), shape)

    def placed_like(self, decoded: LoopStack, shape: Shape) -> LoopStack:
        """`decoded`, moved from the unit frame to the position, size and up axis of `shape`."""
        return decoded.from_unit(frame_of(shape)).replace(**conventions(shape))

    def latent_of(self, value: Any) -> np.ndarray:
        """A shape's latent, or `value` itself if it is a latent of this model."""
        latent = self.encode(value) if is_shape(value) else check_latents(value, self.latent)
        if latent.ndim != 1:
            raise InputError(f"one latent is needed here, not an array of shape {latent.shape}")
        return latent

    def sample_latents(
        self, count: int = 16, seed: int = 0, prior: str | None = None
    ) -> np.ndarray:
        """(count, latent) random latents; the same for the same `seed`.

        Args:
            prior: "fitted" to the training shapes, or "normal" for N(0, I). The default is
                "fitted", but "normal" for a paper model.
        """
        check_count("count", count, 1, MAX_SHAPES_PER_CALL)
        rng = np.random.default_rng(check_seed(seed))
        if check_choice("prior", prior or self.default_prior, ("fitted", "normal")) == "normal":
            return rng.standard_normal((count, self.latent), dtype=np.float32)
        return self.prior.sample(count, rng)

    def sample(self, count: int = 16, seed: int = 0, prior: str | None = None) -> list[LoopStack]:
        """`count` new stacks in the unit frame: the decodings of `sample_latents`."""
        return self.decode(self.sample_latents(count, seed, prior))

    def blend(self, a: Any, b: Any, t: Any = 0.5) -> Any:
        """A stack between two shapes or latents, in the unit frame.

        Args:
            t: The share of the way: 0 gives `a`, and 1 gives `b`, as the model draws them.
                Several values give a list of stacks.
        """
        stacks = blending.blend(self, a, b, t)[1]
        return stacks if np.ndim(t) else stacks[0]

    def interpolate(self, a: Any, b: Any, steps: int = 8) -> list[LoopStack]:
        """`steps` evenly spaced blends from `a` to `b`, both ends included."""
        check_count("steps", steps, 2, MAX_SHAPES_PER_CALL)
        return self.blend(a, b, np.linspace(0, 1, steps))

    def edit(
        self,
        shape: Shape,
        edits: Iterable[Edit] = (),
        direction: str = "both",
        *,
        planes: int | None = None,
        points: int | None = None,
    ) -> LoopStack:
        """The loops of `loopdraw.edit(shape, edits, model)`.

        Args:
            edits: In the shape's own position and units, as is the result.
            direction: "both", or "forward" to leave the planes before an edit as they are.
            planes: How many to cut. By default a mesh gets the model's, and a stack keeps its own.
            points: In each loop. By default outlines stay exact.
        """
        return edit_shape(self, shape, edits, direction, planes, points)

    def modes(self, stack: LoopStack) -> Modes:
        """How the loops of `stack` vary within the family, for `follow="family"`."""
        return modes_of(self, stack)

    def complete(self, stack: LoopStack, known: Sequence[int] | None = None) -> LoopStack:
        """A whole stack from some of its planes, in its own position and units.

        Args:
            stack: Its `extent` says how long the whole shape is.
            known: The indices of the planes to keep exactly; by default, those with loops.
        """
        return variations.complete(self, stack, known)

    def vary(
        self,
        shape: Shape,
        keep: Sequence[int] = (),
        count: int = 6,
        seed: int = 0,
        strength: float = 0.6,
        *,
        deform: bool | None = None,
    ) -> list[LoopStack]:
        """`count` random variations of a shape, in its own position and units.

        Args:
            keep: The indices of the planes of `edit(shape)` to keep exactly.
            strength: From 0, which changes nothing, to 1, which aims at a random sample.
            deform: True deforms the shape's own loops, which keeps its parts and its detail.
                False gives the model's loops, which may have other parts. By default each
                variation is a deformation unless that would miss most of its change.
        """
        return variations.vary(self, shape, keep, count, seed, strength, deform)

    def vary_mesh(
        self,
        mesh: "trimesh.Trimesh",
        keep: Sequence[int] = (),
        count: int = 6,
        seed: int = 0,
        strength: float = 0.6,
    ) -> "list[trimesh.Trimesh]":
        """`vary(..., deform=True)` of the mesh itself: its faces, colours and UVs are kept."""
        return variations.vary_mesh(self, mesh, keep, count, seed, strength)

    def fit_prior(self, latents: Any, steps: int = 2_000, seed: int = 0) -> None:
        """Fit the prior to (n, latent) values, after training the network in a loop of your own.

        Args:
            steps: Of flow matching, which goes on from the present prior. It learns a few hundred
                latents by heart, so give it those of varied shapes too. With too few steps for a
                flow, such as 0, the prior is Gaussians around the latents.
        """
        from loopdraw.model.prior.fitting import Schedule, fit_prior

        values = as_numbers(latents, "latents").astype(np.float32)
        if values.shape[1:] != (self.latent,) or not len(values):
            raise InputError(f"latents must be (n, {self.latent}), not {values.shape}")
        schedule = Schedule(check_count("steps", steps, 0, 10**8))
        self.prior = fit_prior(values, schedule, [self.prior], check_seed(seed), self.device)

    def save(self, folder: PathLike, *, force: bool = False, half: bool = False) -> None:
        """Write a folder for `load_model`. `force` overwrites; `half` stores 16-bit weights."""
        storage.save_model(self, folder, force, half)

    # Each kind of network supplies the methods below. They check nothing, and are not for users.

    @abstractmethod
    def input_stack(self, shape: Shape) -> LoopStack:
        """`shape` in the unit frame, on the planes that the encoder reads."""

    @abstractmethod
    def encode_stack(
        self, stack: LoopStack, refine: int | None, partial: bool = False
    ) -> np.ndarray:
        """The latent of a stack in the unit frame. If `partial`, its empty planes are unknown."""

    @abstractmethod
    def decode_batch(self, latents: np.ndarray) -> list[LoopStack]:
        """The stacks of (B, latent) float32 values, in the unit frame."""

    def encode_stacks(self, stacks: list[LoopStack], refine: int | None) -> np.ndarray:
        """`encode_stack` of each, as a (B, latent) array."""
        return np.stack([self.encode_stack(stack, refine) for stack in stacks])

    def fit_to_planes(self, latents: np.ndarray, partial: LoopStack) -> np.ndarray:
        """Latents near these whose shapes come closer to the filled planes of `partial`."""
        return latents
