"""A walk away from an edited plane: what it senses at each step, and the decoding of many at once.

A walk's state is four numbers. Those of a swelling are how much of the edit's shift, stretch, turn
and residue apply. Those of a strand or a bore are the box around its section, in a frame that
faces the nearest wall: the far edge, the near edge, the sideways offset and the half-width.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F

from loopdraw.model import decoding
from loopdraw.model.editing.curves import smoothly
from loopdraw.model.editing.network import Follower
from loopdraw.model.editing.scenery import Scenery

STEP = 1 / 48  # in the scenery's unit, whatever the spacing of the planes
AHEAD = np.array([0, 1, 2, 4, 7, 11, 16])  # the steps at which a walk looks ahead
# It looks from the middle of its box, and from the far and near edge here and one step on.
_PROBE_STEPS = np.array([*AHEAD, 0, 0, 1, 1])
_PROBES = np.hstack([np.full((2, len(AHEAD)), 0.5), np.eye(2), np.eye(2)])
FULL_GAIN = 0.2  # the state of a swelling that follows wholly; its moves are then a strand's size
EVEN_ODDS = math.log(2)  # the summed hazard at which a walk has as likely ended as not
THINNEST = 0.15  # of the pinned section


class Kind(IntEnum):
    SWELLING = 0
    STRAND = 1
    BORE = 2


@dataclass(frozen=True)
class Walk:
    scenery: Scenery
    kind: Kind
    height: float
    way: int  # 1 up the axis, -1 down
    origin: np.ndarray
    axes: np.ndarray  # rows: towards the wall, and along it
    start: np.ndarray  # the state on the edited plane
    facts: np.ndarray  # six numbers about the edit
    hollow: bool = False  # whether the walls of cavities count
    speed: np.ndarray | None = None  # the move that led to `start`, if other pins tell it

    @cached_property
    def room(self) -> float:
        """The steps from the edited plane to the end of the shape."""
        end = self.scenery.extent[self.way > 0]
        return abs(end - self.height) / (self.scenery.unit * STEP)

    def heights(self, steps: np.ndarray) -> np.ndarray:
        return self.height + self.way * STEP * self.scenery.unit * steps

    @cached_property
    def _setting(self) -> np.ndarray:
        """The senses that are the same at every step."""
        length = np.ptp(self.scenery.extent) / self.scenery.unit
        flags = [self.way, self.scenery.upright, self.speed is not None]
        return np.array(
            [*np.eye(3)[self.kind], *flags, length, length - self.room * STEP, *self.facts]
        )

    def senses(self, steps: np.ndarray, states: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """The (T, SENSES) tokens at `steps`, with the (T, 4) `states` that `moves` led to."""
        scenery, count, steps = self.scenery, len(steps), steps[:, None]
        box = states * (self.kind != Kind.SWELLING)
        places = (box[:, :2] @ _PROBES)[..., None] * self.axes[0] + box[:, 2:3, None] * self.axes[1]
        heights = self.heights(steps + _PROBE_STEPS)
        places = self.origin + places.reshape(-1, 2) * scenery.unit
        sight = scenery.look(places, heights.ravel(), self.hollow)
        ways = (sight.way @ self.axes.T).reshape(count, -1, 2)[:, : len(AHEAD)]
        ways *= self.kind == Kind.STRAND  # from within, no wall is clearly the nearest
        centres = (sight.centre @ self.axes.T).reshape(count, -1, 2)[:, 0:3:2]
        lengths = [states, box[:, 1] - box[:, 0], box[:, 3] - self.start[3], ways, centres]
        lengths += [sight.gap, sight.radius[:: len(_PROBE_STEPS)]]
        girths = np.log(scenery.girth(heights[:, : len(AHEAD)]) + 0.02)
        columns = [
            self._setting[None].repeat(count, axis=0),
            np.arcsinh(25 * np.concatenate([x.reshape(count, -1) for x in lengths], axis=1)) / 1.5,
            np.arcsinh(2 * moves / STEP),
            np.arcsinh(steps / 5),
            np.tanh((self.room - steps) * STEP * np.array([4, 16])),
            girths[:, :1] + 2,
            np.arcsinh(5 * (girths[:, 1:] - girths[:, :-1])),
        ]
        return np.concatenate(columns, axis=1).clip(-8, 8).astype(np.float32)

    def ending(self, states: list[np.ndarray]) -> int | None:
        """How many of `states` count, now that the follower would end; None if it must go on.

        A part ends where it last touched the body, and in the air only once it has dwindled.
        """
        if self.kind != Kind.STRAND:
            return len(states)
        for step in range(len(states) - 1, max(len(states) - 4, -1), -1):
            far, near, side, width = states[step]
            marks = np.column_stack([np.tile(np.linspace(far, near, 7), 2), np.full(14, side)])
            places = self.origin + marks @ self.axes * self.scenery.unit
            sight = self.scenery.look(
                places, self.heights(np.repeat([step, step + 1], 7)), self.hollow
            )
            if sight.gap.min() < 0 or sight.gap[3] < 0.7 * min(width, (near - far) / 2):
                return step + 1
        return len(states) - 1 if states[-1][3] < self.start[3] / 2 else None

    def moved(self, state: np.ndarray, move: np.ndarray) -> np.ndarray:
        state = state + move
        if self.kind == Kind.SWELLING:
            return state.clip(0, FULL_GAIN)
        state[1] = max(state[1], state[0] + THINNEST * (self.start[1] - self.start[0]))
        state[3] = max(state[3], THINNEST * self.start[3])
        return state


@dataclass(frozen=True)
class Track:
    """Where a walk went."""

    walk: Walk
    states: np.ndarray  # (steps + 1, 4)
    ended: bool  # by itself, before the shape did

    def on_planes(self) -> tuple[np.ndarray, np.ndarray]:
        """The planes that it reaches, nearest first, and its state on each."""
        walk = self.walk
        steps = (walk.scenery.heights - walk.height) * walk.way / (STEP * walk.scenery.unit)
        planes = np.flatnonzero((steps > 0) & (steps < len(self.states) - 0.5))[:: walk.way]
        return planes, smoothly(self.states, steps[planes])


def take_walks(follower: Follower, walks: Sequence[Walk]) -> list[Track]:
    """Decode the walks side by side, each until its chance of having ended passes a half."""
    return decoding.decode(follower.decoder, _walking(follower, walks)) if walks else []


def _walking(follower: Follower, walks: Sequence[Walk]) -> decoding.Strategy[list[Track]]:
    states = [[walk.start] for walk in walks]
    moves = [np.zeros(4) if walk.speed is None else walk.speed for walk in walks]
    hazards, going, keep = np.zeros(len(walks)), list(range(len(walks))), None
    device, step = follower.head.weight.device, 0
    while going:
        now = np.array([step])
        senses = [walks[i].senses(now, states[i][-1][None], moves[i][None]) for i in going]
        tokens = follower.embed(torch.from_numpy(np.stack(senses)).to(device))
        answers = follower.head((yield decoding.Step(tokens, keep))).cpu()
        hazards[going] += F.softplus(answers[:, 4]).numpy()
        step, rows = step + 1, []
        for row, (i, move) in enumerate(zip(going, answers[:, :4].numpy() * STEP)):
            if hazards[i] >= EVEN_ODDS:
                if (count := walks[i].ending(states[i])) is not None:
                    del states[i][count:]
                    continue
                hazards[i] = 0
            states[i].append(walks[i].moved(states[i][-1], move))
            moves[i] = states[i][-1] - states[i][-2]
            if step < walks[i].room:
                rows.append(row)
        keep = None if len(rows) == len(going) else torch.tensor(rows, device=device)
        going = [going[row] for row in rows]
    return [Track(w, np.array(s), bool(h >= EVEN_ODDS)) for w, s, h in zip(walks, states, hazards)]
