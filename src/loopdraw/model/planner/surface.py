"""Points on a plan's surface that carry gradients, for losses on whole shapes."""

import torch
import torch.nn.functional as F
from torch import Tensor

from loopdraw.model.planner.examples import OUTLINE_SLOTS
from loopdraw.model.planner.network import Decoder, Plan, chosen_slots

PATCHES = 3  # for each edge: its wall, and its fan to the centre in the cap below and above


def _patch_areas(plan: Plan, loops: Tensor, cells: Tensor, slots: Tensor) -> Tensor:
    """(L, N, PATCHES) areas. A cap shows where no outline's box on the next plane covers it."""
    planes = plan.boxes.shape[1]
    shapes, centres = cells // planes, loops.mean(dim=1, keepdim=True)
    a, b = loops - centres, loops.roll(-1, dims=1) - centres
    fans = (a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]).relu() / 2
    boxes = plan.boxes * (plan.presence > 0)[..., None]
    boxes = F.pad(boxes[:, :, :OUTLINE_SLOTS], (0, 0, 0, 0, 1, 1))
    areas = [(b - a).norm(dim=2) * plan.length[shapes, None] / planes]
    u, v = (centres + (a + b) / 3).permute(2, 0, 1).contiguous()[:, :, None]  # each (L, 1, N)
    for side in (0, 2):
        near_u, near_v, half_u, half_v = boxes[shapes, cells % planes + side].split(1, dim=2)
        depths = torch.minimum(half_u - (u - near_u).abs_(), half_v - (v - near_v).abs_())
        areas.append(fans * (depths.amax(dim=1) <= 0) * (slots < OUTLINE_SLOTS)[:, None])
    return torch.stack(areas, dim=2)


def _choose(areas: Tensor, shapes: Tensor, batch: int, count: int) -> Tensor:
    """`count` flat patch indices for each shape, each as likely as its area."""
    weights = areas.double().flatten(1) + 1e-12
    totals = weights.new_zeros(batch).index_add(0, shapes, weights.sum(dim=1))
    running = (weights / totals[shapes, None]).flatten().cumsum(0)
    marks = torch.rand(batch, count, dtype=running.dtype, device=running.device)
    marks += torch.arange(batch, device=running.device)[:, None]
    return torch.searchsorted(running, marks).clamp(max=len(running) - 1).flatten()


def sample_plan(decoder: Decoder, plan: Plan, count: int, axis: str) -> Tensor:
    """(B, count, 3) points (u, v, height) in the unit frame, spread evenly over each solid."""
    batch, planes = plan.boxes.shape[:2]
    cells, slots = chosen_slots(plan)
    loops = decoder.draw(plan, cells, slots)[0]
    with torch.no_grad():
        patch = _choose(_patch_areas(plan, loops, cells, slots), cells // planes, batch, count)
    edge, kind = patch // PATCHES, patch % PATCHES
    loop = edge // loops.shape[1]
    along, outward, upward = torch.rand(3, len(patch), device=loops.device)
    ends = torch.cat([loops, loops.roll(-1, dims=1)], dim=2).flatten(0, 1).index_select(0, edge)
    rim = torch.lerp(ends[:, :2], ends[:, 2:], along[:, None])
    centres = loops.mean(dim=1).index_select(0, loop)
    u, v = torch.lerp(centres, rim, outward.sqrt().where(kind > 0, 1)[:, None]).unbind(dim=1)
    level = (cells[loop] % planes + upward.where(kind == 0, kind - 1)) / planes - 0.5
    height = level * plan.length.index_select(0, cells[loop] // planes)
    return torch.stack([*((v, -u) if axis == "x" else (u, v)), height], dim=1).view(batch, count, 3)
