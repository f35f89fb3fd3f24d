"""A smooth deformation of a stack that keeps its planes flat and its mirror symmetry.

Each plane is scaled, shifted and moved along the axis. Those amounts are cosine series in height.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from loopdraw.geometry.frames import AXIS_COLUMNS
from loopdraw.geometry.stack import LoopStack
from loopdraw.vision.data.variants import MIRRORS

KNOTS = 41  # heights at which the series are summed
# The deviation of each series' first term: the logs of size, of aspect and of the gap between
# planes, and the shifts along u and v at box diagonal 1. Term n has 1 / (n + 1) of it.
DEVIATIONS = 0.08, 0.03, 0.08, 0.015, 0.015
FIRST_SHIFT = 3  # its place among them
TERMS = 3  # more would follow the faults of a mask, bending legs and rippling straight walls


class StackDeformation:
    """The deformations of one stack, each given by `size` numbers in deviations.

    Args:
        mirror: As in `ImageConfig`.
    """

    def __init__(self, stack: LoopStack, mirror: str, device: torch.device) -> None:
        self.stack, self.columns = stack, list(AXIS_COLUMNS[stack.axis])
        mirrored = self.columns.index(MIRRORS[mirror]) if mirror in MIRRORS else None
        modes = []
        for series, deviation in enumerate(DEVIATIONS):
            if series - FIRST_SHIFT == mirrored:
                continue
            for n in range(0, TERMS, 2 if stack.axis == mirror else 1):
                wave = deviation * np.cos(n * np.linspace(0, np.pi, KNOTS)) / (n + 1)
                modes.append(np.outer(wave, np.arange(len(DEVIATIONS)) == series))
        self.modes = torch.tensor(np.stack(modes, axis=2), dtype=torch.float32, device=device)
        self.size = len(modes)

    def points(self, xyz: Tensor, amounts: Tensor) -> Tensor:
        """(n, 3) points within the stack's extent, deformed by (size,) `amounts`."""
        (low, high), uvh = self.stack.extent, xyz[:, self.columns]
        size, aspect, gap, *shifts = (self.modes.to(xyz) @ amounts.to(xyz)).T
        heights = F.pad((gap[1:] + gap[:-1]).div(2).softmax(dim=0).cumsum(dim=0), (1, 0))
        table = torch.stack([(size + aspect).exp(), (size - aspect).exp(), *shifts, heights], dim=1)
        place = (uvh[:, 2] - low) / (high - low) * (KNOTS - 1)
        below = place.long().clamp(0, KNOTS - 2)
        rows = table.index_select(0, below), table.index_select(0, below + 1)
        scale, shift, height = torch.lerp(*rows, (place - below)[:, None]).split(2, dim=1)
        moved = torch.cat([uvh[:, :2] * scale + shift, low + (high - low) * height], dim=1)
        return moved[:, np.argsort(self.columns).tolist()]

    def applied(self, amounts: Tensor) -> LoopStack:
        """The stack, deformed by (size,) `amounts`."""
        stack = self.stack
        on_axis = np.outer(stack.heights, np.arange(3) == self.columns[2])
        vertices, levels = (
            self.points(torch.tensor(each), amounts).numpy()[:, self.columns]
            for each in (stack.vertices, on_axis)
        )
        loops = stack.packed._replace(points=np.ascontiguousarray(vertices[:, :2]))
        return stack.replace(heights=levels[:, 2], loops=loops, extent=stack.extent)
