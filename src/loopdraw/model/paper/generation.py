"""The paper's autoregressive generation, with its interventions (section 4.2)."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from loopdraw.editing import PlaneEdit, Switch, edit_plane
from loopdraw.geometry.polygons import orient_by_nesting, signed_area
from loopdraw.model.decoding import Step, Strategy
from loopdraw.model.paper import tokens as coding
from loopdraw.model.paper.network import PaperNetwork

LoopsByPlane = list[list[np.ndarray]]  # the loops of each plane


@dataclass
class _PartialShape:
    """One shape as far as it is decoded."""

    planes: list[list[np.ndarray]] = field(default_factory=list)  # the tokens of each
    exact: dict[int, list[np.ndarray]] = field(default_factory=dict)  # edited planes' exact loops
    closed: bool = True  # whether the next token must open a new plane

    def raw_loops(self, plane: int) -> list[np.ndarray]:
        tokens = np.array(self.planes[plane])
        return list(coding.as_loops(tokens[~coding.is_empty(tokens)]))

    def loops(self, plane: int) -> list[np.ndarray]:
        if plane in self.exact:
            return self.exact[plane]
        return orient_by_nesting(self.raw_loops(plane)) if plane < len(self.planes) else []

    def edit_last_plane(self, edits: list[PlaneEdit], points: int) -> None:
        plane = len(self.planes) - 1
        raw, edited = self.raw_loops(plane), edit_plane(self.loops(plane), edits)
        fed = [  # a loop that was only moved keeps the order in which the decoder drew it
            coding.canonical(loop, points)
            if source is None
            else loop[:: -1 if signed_area(loop) * signed_area(raw[source]) < 0 else 1]
            for loop, source in zip(edited.loops, edited.sources)
        ]
        fed = coding.largest_first(fed) if None in edited.sources else fed
        self.planes[plane] = list(coding.plane_tokens(fed, points))
        self.exact[plane] = edited.loops


@dataclass
class SequenceGenerator:
    """The paper's greedy decoding, as a `Strategy` for `decode`."""

    network: PaperNetwork
    planes: int
    points: int
    stop: str  # one of `STOPS`
    longest: int  # past this many tokens each one opens a plane, so that decoding always ends

    def strategy(
        self, latents: Tensor, edits: dict[int, list[PlaneEdit]]
    ) -> Strategy[list[LoopsByPlane]]:
        """Draw the shapes of (B, latent) values. With `edits` by plane, B must be 1."""
        shapes = active = [_PartialShape() for _ in latents]
        switches = {k: e for k, listed in edits.items() for e in listed if isinstance(e, Switch)}
        pending = {k: v for k, v in edits.items() if not all(isinstance(e, Switch) for e in v)}
        start = self.network.start(latents)[:, None]
        step, length = Step(self.network.embed(start)), 1
        while True:
            tokens = self._read((yield step))
            tokens[[shape.closed or length > self.longest for shape in active], -1] = 1

            first, last = active[0], len(active[0].planes) - 1
            if tokens[0, -1] and (last in pending or last + 1 in switches):
                # The plane is complete: change it, and let the decoder read it again.
                kept = length - len(first.planes[-1]) if first.planes else 0
                if last in pending:
                    first.edit_last_plane(pending.pop(last), self.points)
                if switch := switches.pop(last + 1, None):
                    start, kept = self.network.start(start.new_tensor(switch.latent))[None, None], 0
                drawn = np.reshape(
                    [t for plane in first.planes for t in plane], (1, -1, tokens.shape[1])
                )
                sequence = torch.cat([start, self._standard(drawn)], dim=1)
                step = Step(self.network.embed(sequence)[:, kept:], rewind=length - kept)
                first.closed, length = True, sequence.shape[1]
                continue

            continues = self._append(tokens, active, may_end=not (pending or switches))
            if not continues.any():
                return [[each.loops(k) for k in range(self.planes)] for each in shapes]
            active = [shape for shape, on in zip(active, continues) if on]
            keep = None if continues.all() else torch.as_tensor(continues, device=latents.device)
            places = [[(length, len(each.planes), len(each.planes[-1]) - 1)] for each in active]
            fed = self._standard(tokens[continues, None])
            step = Step(self.network.embed(fed, torch.tensor(places, device=fed.device)), keep)
            length += 1

    def _append(self, tokens: np.ndarray, shapes: list[_PartialShape], may_end: bool) -> np.ndarray:
        """Append its token to each shape, and return which are not yet complete."""
        ends = coding.is_end(tokens) & (self.stop == "end")
        empties = coding.is_empty(tokens) | ends  # an end before an edit becomes an empty plane
        tokens[empties] = coding.empty_token(self.points)
        continues = ~(ends & may_end)
        for row in np.flatnonzero(continues):
            shape, token = shapes[row], tokens[row]
            if not token[-1]:
                shape.planes[-1].append(token)
            elif len(shape.planes) < self.planes:
                shape.planes.append([token])
            else:
                continues[row] = False
            shape.closed = empties[row]
        return continues

    def _read(self, state: Tensor) -> np.ndarray:
        """The tokens that the decoder's state predicts, in the unit frame, with flags of 0 or 1."""
        network = self.network
        tokens = (network.output(state) * network.spread + network.centre).cpu().numpy()
        tokens[:, -1] = tokens[:, -1] > 0
        return tokens

    def _standard(self, tokens: np.ndarray) -> Tensor:
        return self.network.standardise(self.network.centre.new_tensor(tokens))
