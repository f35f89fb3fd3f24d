"""Find the shapes of a family that lie or face differently from the rest.

Each shape is a coarse, blurred occupancy grid. A turn is proposed if it brings a grid nearer to
the family's mean. It is accepted only if it also brings it much nearer to its nearest neighbours,
so a shape that is merely unusual, like a dish among bottles, stays as it is.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from loopdraw.compiling import kernel
from loopdraw.geometry.frames import AXIS_COLUMNS
from loopdraw.geometry.meshing import mesh_triangles
from loopdraw.geometry.polygons import winding_number
from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.triangles import Triangles
from loopdraw.model.planner.examples import QUANTUM, record_loops, upright

CELLS = 12  # along each side of a grid
BLUR = 0.7  # in cells
MIN_FAMILY = 16  # shapes; fewer have no usual way to stand
NEIGHBOURS = 3
MEAN_GAIN = 0.8  # a turn must shrink the squared distance to the mean by this factor
NEIGHBOUR_GAIN = 0.5  # and that to the nearest neighbours, by this
TIPPING_GAIN = 0.2  # or by this, to tip it over: a sofa on its back is much like another sofa

_SIGNED = [
    np.diag(signs)[list(order)]
    for order in itertools.permutations(range(3))
    for signs in itertools.product((1, -1), repeat=3)
]
# The 24 rotations of a cube. Those about the vertical come first, and the very first is no turn.
TURNS = np.array(sorted((m for m in _SIGNED if np.linalg.det(m) > 0), key=lambda m: m[1, 1] != 1))
QUARTER_TURNS = TURNS[:4]


def turned(shape: Any, turn: np.ndarray) -> Any:
    """A mesh or a stack as triangles, rotated by the (3, 3) `turn`."""
    mesh = mesh_triangles(shape) if isinstance(shape, LoopStack) else shape
    return Triangles(np.asarray(mesh.vertices) @ turn.T, np.asarray(mesh.faces), {})


@kernel()
def _fill(grid: np.ndarray, loops: np.ndarray, layers: np.ndarray) -> None:
    """Mark the cells that `loops` touch or enclose. Both are measured in cells."""
    for n in range(len(loops)):
        low_u = low_v = CELLS
        high_u = high_v = 0
        for i in range(loops.shape[1]):
            u, v = int(loops[n, i, 0]), int(loops[n, i, 1])
            grid[u, v, layers[n]] = 1
            low_u, low_v, high_u, high_v = (
                min(low_u, u),
                min(low_v, v),
                max(high_u, u),
                max(high_v, v),
            )
        for u in range(low_u, high_u + 1):
            for v in range(low_v, high_v + 1):
                if not grid[u, v, layers[n]] and winding_number(loops[n], u + 0.5, v + 0.5):
                    grid[u, v, layers[n]] = 1


def occupancy(record: np.ndarray, axis: str) -> np.ndarray:
    """The [x, y, z] grid of a `record` along `axis`, with its holes filled, of unit length."""

    def in_cells(values: np.ndarray) -> np.ndarray:
        return ((values * QUANTUM + 0.5) * CELLS).clip(0, CELLS - 1e-6)

    planes, _, loops = record_loops(record)
    heights = ((planes + 0.5) / record[0, 0] - 0.5) * record[0, 1]
    grid = np.zeros((CELLS,) * 3, np.float32)
    flat = np.ascontiguousarray(in_cells(upright(loops, axis, back=True)))
    _fill(grid, flat, in_cells(heights).astype(np.int64))
    grid = gaussian_filter(grid, BLUR, mode="constant")
    return grid.transpose(np.argsort(AXIS_COLUMNS[axis])) / np.linalg.norm(grid)


def turned_grids(grids: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """(turns, B, CELLS³): each of the (B, CELLS, CELLS, CELLS) `grids` after each of `turns`."""
    centres = np.indices(grids.shape[1:]).reshape(3, -1) - (CELLS - 1) / 2
    sources = np.rint(turns.mT @ centres + (CELLS - 1) / 2).astype(np.int64)
    return np.stack([grids[:, x, y, z] for x, y, z in sources])


def find_turns(records: Sequence[np.ndarray], axis: str) -> tuple[np.ndarray, np.ndarray]:
    """For each record, the index in `TURNS` that stands it like the rest, which is 0 for most,
    and whether that is sure enough to act on."""
    found, sure = np.zeros(len(records), np.int64), np.zeros(len(records), bool)
    if len(records) < MIN_FAMILY:
        return found, sure
    grids = np.stack([occupancy(record, axis) for record in records])
    flat = grids.reshape(len(grids), -1)
    for _ in range(2):  # the second mean is of the shapes that the first left alone
        mean = grids[found == 0].mean(axis=0, keepdims=True)
        misfits = 1 - flat @ turned_grids(mean / np.linalg.norm(mean), TURNS.mT)[:, 0].T
        best = misfits.argmin(axis=1)
        found = np.where(misfits.min(axis=1) < MEAN_GAIN * misfits[:, 0], best, 0)
        if np.count_nonzero(found == 0) < NEIGHBOURS:
            return 0 * found, sure
    usual = flat[found == 0]
    for index in np.flatnonzero(found):
        misfits = 1 - turned_grids(grids[[index]], TURNS)[:, 0] @ usual.T
        nearest = np.sort(misfits, axis=1)[:, :NEIGHBOURS].mean(axis=1)
        found[index] = nearest.argmin() if nearest.min() < NEIGHBOUR_GAIN * nearest[0] else 0
        tips = found[index] >= len(QUARTER_TURNS)
        sure[index] = found[index] and (not tips or nearest.min() < TIPPING_GAIN * nearest[0])
    return found, sure
