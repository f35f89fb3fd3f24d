"""Make a stack symmetric."""

import numpy as np

from loopdraw.editing.transplanting import usual_box
from loopdraw.errors import check_choice
from loopdraw.geometry.frames import AXIS_COLUMNS
from loopdraw.geometry.regions import plane_region, region_loops
from loopdraw.geometry.stack import LoopStack


def symmetric(stack: LoopStack, normal: str) -> LoopStack:
    """`stack` joined with its mirror image, so that a handle on one side is on both.

    The mirror runs through the middle of most planes, which such a handle does not move.

    Args:
        normal: The one of "x", "y" and "z" that the mirror reverses. It is not the stack's axis.
    """
    names = ["xyz"[column] for column in AXIS_COLUMNS[stack.axis][:2]]
    signs = np.where(np.equal(names, check_choice("normal", normal, names)), -1, 1)
    shift = (1 - signs) * usual_box(stack).mean(axis=0)
    return stack.replace(
        loops=[
            region_loops(plane_region(own) | plane_region([x[::-1] * signs + shift for x in own]))
            for own in stack.loops
        ]
    )
