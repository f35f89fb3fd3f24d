"""`LoopModel`: what users call, whichever network lies behind it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

import numpy as np
import torch
from torch import nn

from loopdraw.editing import DIRECTIONS, Edit, Replace, as_edits
from loopdraw.editing.places import loops_alongside
from loopdraw.errors import InputError, check_choice, check_count, check_seed
from loopdraw.files import PathLike, check_free
from loopdraw.geometry.frames import Frame, check_axis
from loopdraw.geometry.stack import LoopStack, as_numbers
from loopdraw.limits import MAX_SHAPES_PER_CALL
from loopdraw.model.editing import Follower, follow
from loopdraw.model.inputs import (
    MAX_MODEL_PLANES,
    as_stack,
    frame_of,
    is_shape,
    only_planes,
    snapped_to_slabs,
    unit_stack,
    with_points,
)
from loopdraw.model.prior import Prior
from loopdraw.parallel import on_all_cores
from loopdraw.training.folder import CONFIG, WEIGHTS, Tensors, prefixed, under, write_model

if TYPE_CHECKING:
    import trimesh

Shape: TypeAlias = "trimesh.Trimesh | LoopStack"
DECODE_BATCH = 256
TRIES, REDRAWS = 4, 6
MAX_LATENT_VALUE = 1e4


@dataclass(frozen=True)
class ModelConfig:
    kind: str  # "loops" for the default network, "paper" for the published one
    axis: str = "y"
    up: str = "y"  # of the training files
    planes: int = 40
    points: int = 32
    latent: int = 128
    network: dict[str, Any] = field(default_factory=dict)
    one_piece: bool = True  # whether the family's shapes are, so that decodings should be

    def __post_init__(self) -> None:
        object.__setattr__(self, "axis", check_axis(self.axis))
        object.__setattr__(self, "up", check_axis(self.up, "up"))
        check_count("planes", self.planes, 2, MAX_MODEL_PLANES)
        check_count("points", self.points, 8, 256)
        check_count("latent", self.latent, 1, 128)


class LoopModel(ABC):
    """A family of shapes as loops. Its own frame is centred, with longest side 1."""

    default_prior: ClassVar[str] = "fitted"
    network: nn.Module

    def __init__(self, config: ModelConfig, follower: Follower | None = None) -> None:
        self.config = config
        self.axis, self.up = config.axis, config.up
        self.planes, self.points, self.latent = config.planes, config.points, config.latent
        self.follower = follower or Follower.bundled()
        self.prior = Prior(np.zeros((1, config.latent), np.float32))

    @abstractmethod
    def _encode(self, stack: LoopStack, refine: int | None, partial: bool) -> np.ndarray:
        """The latent of a stack in the unit frame. If `partial`, empty planes are unknown."""

    @abstractmethod
    def _decode(
        self, latents: np.ndarray, edits: list[Edit], direction: str | None
    ) -> list[LoopStack]:
        """Stacks in the unit frame for (B, latent) float32 values, each with `edits`."""

    def _slice(self, shape: Shape) -> tuple[LoopStack, Frame]:
        """`shape` in the unit frame, on the planes that the network reads."""
        return unit_stack(shape, self.axis, self.planes, self.points)

    def __repr__(self) -> str:
        return f"<LoopModel ({self.config.kind}): {self.planes} planes along {self.axis}>"

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def to(self, device: str | torch.device) -> Self:
        self.network.to(device)
        return self

    def encode(self, shape: Shape, *, refine: int | None = None) -> np.ndarray:
        """The latent of a mesh or stack. `refine` sets the steps that then fit it more closely."""
        if refine is not None:
            check_count("refine", refine, 0, 10_000)
        return self._encode(self._slice(shape)[0], refine, partial=False)

    def decode(self, z: Any, edits: Iterable[Edit] = (), direction: str | None = None) -> Any:
        """The stack of a latent, or a list of stacks for a (B, latent) array."""
        latents, edits = self._check_latents(z), as_edits(edits)
        if direction is not None:
            check_choice("direction", direction, DIRECTIONS)
        rows = np.atleast_2d(latents)
        stacks = [
            stack
            for start in range(0, len(rows), DECODE_BATCH)
            for stack in self._decode(rows[start : start + DECODE_BATCH], edits, direction)
        ]
        return stacks if latents.ndim == 2 else stacks[0]

    def reconstruct(self, shape: Shape, *, refine: int | None = None) -> LoopStack:
        """`decode(encode(shape))`, moved back to the shape's own position and units."""
        return self.placed_like(self.decode(self.encode(shape, refine=refine)), shape)

    def placed_like(self, decoded: LoopStack, shape: Shape) -> LoopStack:
        """A stack from the model's frame, at the position, size and up axis of `shape`."""
        up = (
            shape.up
            if isinstance(shape, LoopStack)
            else getattr(shape, "metadata", {}).get("up", "y")
        )
        return decoded.from_unit(frame_of(shape)).replace(up=up)

    def sample_latents(
        self, count: int = 16, seed: int = 0, prior: str | None = None
    ) -> np.ndarray:
        """Draws of the "fitted" prior, redrawn if they fall apart, or of "normal" N(0, I)."""
        check_count("count", count, 1, MAX_SHAPES_PER_CALL)
        rng = np.random.default_rng(check_seed(seed))
        if check_choice("prior", prior or self.default_prior, ("fitted", "normal")) == "normal":
            return rng.standard_normal((count, self.latent), dtype=np.float32)
        latents, pending = self._surest_draws(count, rng), np.arange(count)

        def falls_apart(z: np.ndarray) -> bool:
            try:
                return self.decode(z).to_mesh().body_count > 1
            except InputError:  # its loops enclose nothing
                return True

        for _ in range(REDRAWS if self.config.one_piece else 0):
            pending = pending[on_all_cores(falls_apart, list(latents[pending]), "Sampling")]
            if not len(pending):
                break
            latents[pending] = self._surest_draws(len(pending), rng)
        return latents

    def _surest_draws(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Of a few draws near each anchor, the one that the decoder is surest of."""
        draws = self.prior.sample(count, rng, TRIES)
        chunks = np.array_split(draws.reshape(-1, self.latent), 1 + count * TRIES // DECODE_BATCH)
        doubts = np.concatenate([self._doubt(chunk) for chunk in chunks]).reshape(count, TRIES)
        return draws[np.arange(count), doubts.argmin(axis=1)]

    def _doubt(self, latents: np.ndarray) -> np.ndarray:
        """For each latent, how unsure the decoder is of which loops its shape has."""
        return np.zeros(len(latents))

    def sample(self, count: int = 16, seed: int = 0, prior: str | None = None) -> list[LoopStack]:
        """New shapes: the decodings of `sample_latents`."""
        return self.decode(self.sample_latents(count, seed, prior))

    def blend(self, a: Any, b: Any, t: Any = 0.5) -> Any:
        """The shape a share `t` of the way from `a` to `b`: meshes, stacks or latents."""
        share = as_numbers(t, "t")[..., None]
        return self.decode((1 - share) * self.latent_of(a) + share * self.latent_of(b))

    def interpolate(self, a: Any, b: Any, steps: int = 8) -> list[LoopStack]:
        """`steps` evenly spaced blends, both ends included."""
        return self.blend(
            a, b, np.linspace(0, 1, check_count("steps", steps, 2, MAX_SHAPES_PER_CALL))
        )

    def edit(
        self,
        shape: Shape,
        edits: Iterable[Edit] = (),
        direction: str = "both",
        *,
        planes: int | None = None,
        points: int | None = None,
    ) -> LoopStack:
        """The shape's own loops with `edits` held exactly, and the planes around them following.

        A mesh is cut into the model's number of `planes`, with exact outlines unless `points`
        is given. `direction="forward"` leaves the planes before an edit as they are.
        """
        if not isinstance(shape, LoopStack):
            stack = as_stack(shape, self.axis, self.planes if planes is None else planes, points)
        elif planes is None:
            stack = with_points(shape, points)
        else:
            stack = as_stack(shape, shape.axis, planes, points)
        return follow(self.follower, stack, edits, direction, model=self)

    def complete(self, stack: LoopStack, known: Sequence[int] | None = None) -> LoopStack:
        """Fill in a stack of which only the `known` planes count: by default, those with loops.

        The stack's `extent` says how long the whole shape is.
        """
        if known is None:
            known = [k for k, plane in enumerate(stack.loops) if plane]
        partial = only_planes(stack, known)
        frame = frame_of(partial)
        seen = snapped_to_slabs(partial.to_unit(frame), self.axis, self.planes, self.points)
        return self._pinned(
            self.decode(self._encode(seen, None, partial=True)), frame, stack, known
        )

    def vary(
        self,
        shape: Shape,
        keep: Sequence[int] = (),
        count: int = 6,
        seed: int = 0,
        strength: float = 0.6,
    ) -> list[LoopStack]:
        """Variations of a shape, on the planes of `edit(shape)`, with those in `keep` held exactly.

        Each lies a share `strength` of the way towards a sample.
        """
        if not 0 <= strength <= 1:
            raise InputError(f"strength must be from 0 to 1, not {strength}")
        stack, frame = self.edit(shape), frame_of(shape)
        kept = only_planes(stack, keep)
        own = self.encode(shape, refine=0)
        latents = own + strength * (self.sample_latents(count, seed) - own)
        if len(kept.packed.points):
            seen = snapped_to_slabs(kept.to_unit(frame), self.axis, self.planes, self.points)
            latents = self._hold(latents, seen)
        return [self._pinned(made, frame, stack, keep) for made in self.decode(latents)]

    def _hold(self, latents: np.ndarray, partial: LoopStack) -> np.ndarray:
        """Latents near these whose shapes come closer to the filled planes of `partial`."""
        return latents

    def _pinned(
        self, made: LoopStack, frame: Frame, like: LoopStack, planes: Sequence[int]
    ) -> LoopStack:
        """A decoded stack on the planes of `like`, with its loops on `planes`."""
        moved = like.replace(loops=loops_alongside(like, made.from_unit(frame)))
        return self.edit(moved, [Replace(plane=int(k), loops=like.loops[k]) for k in planes])

    def tensors(self) -> Tensors:
        return {
            **prefixed("network", self.network.state_dict()),
            **prefixed("follower", self.follower.state_dict()),
            "prior.anchors": torch.from_numpy(self.prior.anchors),
            "prior.spread": torch.tensor(self.prior.spread),
        }

    @classmethod
    def from_tensors(cls, config: ModelConfig, tensors: Tensors) -> Self:
        with torch.device("meta"):  # a damaged config must not get to allocate anything
            model = cls(config, Follower())
        model.network.load_state_dict(under("network", tensors), assign=True)
        model.follower.load_state_dict(under("follower", tensors), assign=True)
        model.network.eval()
        model.follower.eval()
        anchors = tensors["prior.anchors"].numpy().reshape(-1, config.latent)
        model.prior = Prior(anchors, float(tensors["prior.spread"]))
        return model

    def save(self, folder: PathLike, *, force: bool = False, half: bool = False) -> None:
        """Write the model as a folder; `half` stores the weights in 16 bits."""
        check_free(Path(folder) / CONFIG, Path(folder) / WEIGHTS, force=force)
        write_model(Path(folder), asdict(self.config), self.tensors(), half)

    def _check_latents(self, z: Any) -> np.ndarray:
        latents = as_numbers(z, "a latent")
        if latents.ndim not in (1, 2) or latents.shape[-1] != self.latent:
            raise InputError(
                f"a latent has {self.latent} numbers, but this has shape {latents.shape}"
            )
        if len(latents) > MAX_SHAPES_PER_CALL:
            raise InputError(f"at most {MAX_SHAPES_PER_CALL:,} latents are decoded at once")
        if latents.size and np.abs(latents).max() > MAX_LATENT_VALUE:
            raise InputError(f"a latent's numbers must lie within ±{MAX_LATENT_VALUE:g}")
        return latents.astype(np.float32)

    def latent_of(self, value: Any) -> np.ndarray:
        """A shape's latent, or `value` itself if it is a latent of this model."""
        latent = self.encode(value) if is_shape(value) else self._check_latents(value)
        if latent.ndim != 1:
            raise InputError(f"one latent is needed here, not an array of shape {latent.shape}")
        return latent
