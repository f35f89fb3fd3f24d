"""The planner's reconstruction loss: how far a plan is from a shape's true loops.

It is a set-prediction loss. True loops are matched to slots as in DETR (Carion et al. 2020), but
greedily rather than by the Hungarian algorithm. Lengths are in the unit frame.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from loopdraw.compiling import kernel
from loopdraw.model.planner.examples import OUTLINE_SLOTS
from loopdraw.model.planner.network import SLOTS, Decoder, Plan, Planner
from loopdraw.training.task import Batch

LOSS_WEIGHTS = {
    "box": 15.0,  # each loop's centre and size
    "ripple": 15.0,  # how that error changes from plane to plane
    "curve": 15.0,  # the distance between the drawn and the true outline
    "path": 15.0,  # the same, between points at equal shares of arc length
    "direction": 0.7,  # the angle between their edges
    "slide": 0.04,  # how far points stray from even spacing
    "presence": 1.0,
    "length": 1.0,
}
KL_WEIGHT = 0.03
FACING_PENALTY = 1e-4  # keeps the two sides of a thin loop from being taken for each other
PRESENCE_BONUS = 0.1  # in matching, for a slot that is already predicted to be present
WRONG_KIND_COST = 1e3  # and for a hole in an outline's slot, or the reverse
BUNCHING_PENALTY = 5  # on sliding further than one step, which is enough to reach a corner
ROUGH_PRESENCE_WEIGHT = 4  # of wrong presences in `roughness`, beside edge directions


@kernel(allocates=True)
def _assign(costs: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Greedy matching on (L, K) `costs`: in each cell, pair off the cheapest loop and slot."""
    slots = np.full(len(cells), -1, np.int64)
    start = 0
    while start < len(cells):
        end = start
        while end < len(cells) and cells[end] == cells[start]:
            end += 1
        taken = 0
        for _ in range(start, end):
            best, best_loop, best_slot = np.inf, start, 0
            for loop in range(start, end):
                if slots[loop] < 0:
                    for slot in range(costs.shape[1]):
                        if not taken >> slot & 1 and not costs[loop, slot] >= best:
                            best, best_loop, best_slot = costs[loop, slot], loop, slot
            slots[best_loop] = best_slot
            taken |= 1 << best_slot
        start = end
    return slots


@torch.no_grad()
def match(plan: Plan, batch: Batch) -> Tensor:
    """(L,) the slot matched to each true loop, by the L1 distance between their boxes."""
    cells = batch["cell"]
    costs = (plan.boxes.flatten(0, 1)[cells] - batch["boxes"][:, None]).abs().sum(dim=2)
    costs -= PRESENCE_BONUS * plan.presence.flatten(0, 1)[cells].sigmoid()
    hole_slots = torch.arange(SLOTS, device=cells.device) >= OUTLINE_SLOTS
    costs += WRONG_KIND_COST * (hole_slots != batch["hole"][:, None])
    return torch.from_numpy(_assign(costs.cpu().numpy(), cells.cpu().numpy())).to(cells.device)


def _norm(vectors: Tensor) -> Tensor:
    return (vectors[..., 0].square() + vectors[..., 1].square() + 1e-8).sqrt()


def _edges(loops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The middle, direction and half length of each edge of (L, N, 2) loops."""
    edges = loops.roll(-1, dims=1) - loops
    lengths = _norm(edges)[..., None]
    return loops + edges / 2, edges / lengths, lengths / 2


def _to_curve(points: Tensor, tangents: Tensor, edges: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
    """Each point's distance to the nearest of its loop's `edges`, and that edge's direction."""
    middles, directions, halves = edges
    with torch.no_grad():
        normals = directions.flip(2) * directions.new_tensor([1.0, -1.0])

        def reach(axes: Tensor) -> Tensor:  # (L, points, edges)
            return torch.baddbmm((axes * middles).sum(2)[:, None], points, axes.mT, beta=-1)

        costs = reach(directions).abs_().sub_(halves.mT).relu_().square_()
        across = reach(normals)
        costs.addcmul_(across, across).baddbmm_(tangents, directions.mT, alpha=-FACING_PENALTY)
        nearest = costs.min(dim=2).indices[..., None].expand(-1, -1, 5)
    middle, direction, half = torch.cat(edges, dim=2).gather(1, nearest).split([2, 2, 1], dim=2)
    offset = points - middle
    along = (offset * direction).sum(dim=2, keepdim=True).clamp(-half, half)
    return _norm(offset - along * direction), direction


def _curve_errors(drawn: Tensor, true: Tensor) -> tuple[Tensor, Tensor]:
    """(L,) two-way distances between `drawn` and `true` loops, and (L,) errors of edge direction.

    Neither depends on how the points are spaced, so points can settle on corners.
    """
    ours, theirs = _edges(drawn), _edges(true)
    outward, _ = _to_curve(drawn, ours[1] + ours[1].roll(1, dims=1), theirs)
    inward, _ = _to_curve(true, theirs[1] + theirs[1].roll(1, dims=1), ours)
    midway, direction = _to_curve(ours[0], ours[1], theirs)
    share = ours[2][..., 0] / ours[2].sum(dim=1)
    along = (outward + outward.roll(-1, dims=1) + 2 * midway) / 4
    distance = inward.mean(dim=1) + (along * share).sum(dim=1)
    return distance, (_norm(ours[1] - direction) * share).sum(dim=1)


def _evenly(loops: Tensor) -> Tensor:
    """Evenly spaced points on each loop, started as a batch's "even" points are.

    Comparing those follows both curves in order, so a tangled loop cannot pass for a right one.
    """
    count = loops.shape[1]
    edges = loops.roll(-1, dims=1) - loops
    lengths = _norm(edges)
    lengths = lengths / lengths.sum(dim=1, keepdim=True)
    ends, steps = lengths.cumsum(dim=1), torch.arange(count, device=loops.device) / count
    per_edge = torch.cat([loops, edges, ends[..., None], lengths[..., None]], dim=2)

    def resample_from(start: Tensor) -> Tensor:
        at = (start + steps) % 1
        edge = (
            torch.searchsorted(ends.detach(), at).clamp(max=count - 1)[..., None].expand(-1, -1, 6)
        )
        first, along, end, length = per_edge.gather(1, edge).split([2, 2, 1, 1], dim=2)
        return first + along * (1 - (end - at[..., None]) / length)

    with torch.no_grad():
        u, v = resample_from(torch.zeros_like(ends[:, :1])).unbind(dim=2)
        cos, sin = (2 * torch.pi * steps).cos(), (2 * torch.pi * steps).sin()
        phase = torch.atan2(v @ cos - u @ sin, u @ cos + v @ sin)
    return resample_from(-phase[:, None] / (2 * torch.pi))


def plan_errors(
    decoder: Decoder,
    plan: Plan,
    batch: Batch,
    drawn: int | None = None,
    known: Tensor | None = None,
) -> dict[str, Tensor]:
    """The scalar terms of the reconstruction loss, each times its entry in `LOSS_WEIGHTS`.

    Args:
        batch: The true shapes, from `to_batch`.
        drawn: Compare the outlines of only this many random loops, which is much quicker.
        known: The indices of the planes on which presence counts; by default, all.
    """
    cells, true_boxes = batch["cell"], batch["boxes"]
    slots = match(plan, batch)
    places = cells * SLOTS + slots
    importance = true_boxes[:, 2:].sum(dim=1).sqrt()
    importance = importance / importance.sum()
    some = torch.randperm(len(cells), device=cells.device)[:drawn] if drawn else slice(None)
    loops, within = decoder.draw(plan, cells[some], slots[some])
    with torch.autocast(cells.device.type, enabled=False):
        misses = plan.boxes.flatten(0, 2).index_select(0, places) - true_boxes
        present = (
            torch.zeros_like(plan.presence)
            .flatten()
            .index_fill(0, places, 1)
            .view_as(plan.presence)
        )
        dense = torch.zeros_like(plan.boxes).flatten(0, 2).index_copy(0, places, misses)
        ripple = (
            dense.view_as(plan.boxes).diff(dim=1).abs().sum(dim=3)
            * present[:, 1:]
            * present[:, :-1]
        )
        # Missing a large loop costs more than missing a small one.
        size_weights = 0.5 + 2 * plan.boxes[..., 2:].detach().sum(dim=3)
        entropy = F.binary_cross_entropy_with_logits(
            plan.presence, present, size_weights, reduction="none"
        )
        entropy = entropy.sum(dim=2) + F.binary_cross_entropy_with_logits(
            plan.filled, present.amax(dim=2), reduction="none"
        )
        boxes, weights = true_boxes[some, None], importance[some] / importance[some].sum()
        distance, turn = _curve_errors(loops, batch["loops"][some])
        even, boxed = batch["even"][some], boxes[..., :2] + boxes[..., 2:] * within
        slide = _norm(boxed - even) / _norm(even - even.roll(1, dims=1)).mean(dim=1, keepdim=True)
        slide = slide + BUNCHING_PENALTY * (slide - 1).relu()
        errors = {
            "box": misses.abs().mean(dim=1) @ importance,
            "ripple": ripple.sum() / (4 * len(cells)),
            "curve": distance @ weights,
            "slide": slide.mean(dim=1) @ weights,
            "path": _norm(_evenly(boxed) - even).mean(dim=1) @ weights,
            "direction": turn @ weights,
            "presence": (entropy if known is None else entropy[:, known]).mean(),
            "length": (plan.length.log() - batch["length"].log()).abs().mean(),
        }
    return {name: LOSS_WEIGHTS[name] * error for name, error in errors.items()}


def vae_loss(
    network: Planner, batch: Batch, planes: int, drawn: int | None = None
) -> dict[str, Tensor]:
    """The terms of `plan_errors` for a draw from each posterior, "kl", and their sum as "loss"."""
    mean, log_variance = network.encoder(batch, planes)
    z = mean + torch.randn_like(mean) * (log_variance / 2).exp()
    terms = plan_errors(network.decoder, network.decoder(z, planes), batch, drawn)
    terms["kl"] = KL_WEIGHT * 0.5 * (mean.square() + log_variance.exp() - 1 - log_variance).mean()
    return {"loss": torch.stack(list(terms.values())).sum(), **terms}


@torch.no_grad()
def roughness(decoder: Decoder, plan: Plan, batch: Batch) -> Tensor:
    """(B,) how ragged each plan is beside its shape: wrong edge directions and presences."""
    count, planes = plan.filled.shape
    cells, slots = batch["cell"], match(plan, batch)
    wrong = plan.presence.sigmoid().flatten()
    wrong[cells * SLOTS + slots] = 1 - wrong[cells * SLOTS + slots]
    size_weights = plan.boxes[..., 2:].sum(dim=3)
    some = slice(None, None, 3)
    turn = _curve_errors(decoder.draw(plan, cells[some], slots[some])[0], batch["loops"][some])[1]
    sizes = batch["boxes"][some, 2:].sum(dim=1)
    sums = turn.new_zeros(count, 2).index_add(
        0, cells[some] // planes, torch.stack([turn * sizes, sizes], dim=1)
    )
    missed = (wrong.view_as(size_weights) * size_weights).sum(dim=2).mean(dim=1)
    return sums[:, 0] / sums[:, 1].clamp(min=1e-6) + ROUGH_PRESENCE_WEIGHT * missed
