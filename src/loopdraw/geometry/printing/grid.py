"""A solid sampled on a grid whose first axis is up."""

from typing import NamedTuple

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.indexing import enumerate_runs
from loopdraw.geometry.slicing.cutting import cut

MAX_NODES = 64_000_000
MARGIN = 4  # empty cells all round
_CELL_IN_WALLS = 1.5  # the offset of even a sharp groove then holds nodes
_COARSEST_IN_WALLS = 1.9  # an edge longer than two walls could step over the surface
_MIN_SURFACE_CELLS = 10_000
_OFF_LATTICE = np.array([0.4142, 0.3183, 0.2718])  # in cells, so that no node lies on a face


class Grid(NamedTuple):
    """Node (i, j, k) is at `origin + cell * (i, j, k)`."""

    origin: np.ndarray
    cell: float
    shape: tuple[int, ...]

    @classmethod
    def for_wall(cls, bounds: np.ndarray, area: float, wall: float) -> "Grid":
        """A grid round (2, 3) `bounds`, fine enough for a surface of this `area` and its `wall`."""
        sides = bounds[1] - bounds[0]
        cell = min(_CELL_IN_WALLS * wall, (area / _MIN_SURFACE_CELLS) ** 0.5)
        while np.prod(sides / cell + 2 * MARGIN + 2) > MAX_NODES:
            cell *= 1.05
        if cell > _COARSEST_IN_WALLS * wall:
            raise InputError(
                f"walls of {wall:g} mm are too thin for a shape {sides.max():.4g} mm across; "
                f"ask for at least {1.05 * cell / _COARSEST_IN_WALLS:.2g} mm"
            )
        shape = tuple((sides / cell + 2 * MARGIN + 2).astype(int).tolist())
        return cls(bounds[0] - cell * (MARGIN + _OFF_LATTICE), cell, shape)

    def points(self, nodes: np.ndarray) -> np.ndarray:
        """The positions of (..., 3) `nodes`, which may be fractions."""
        return self.origin + self.cell * nodes

    def nodes(self, points: np.ndarray) -> np.ndarray:
        """The nearest node to each of (..., 3) `points`."""
        nodes = np.rint((points - self.origin) / self.cell).astype(np.int64)
        return nodes.clip(0, np.array(self.shape) - 1)

    def box(self, points: np.ndarray, margin: float) -> tuple[slice, ...]:
        """The nodes within `margin` of the box round (n, 3) `points`."""
        low, high = self.nodes(np.array([points.min(axis=0) - margin, points.max(axis=0) + margin]))
        return tuple(map(slice, low, high + 1))

    def inside(self, vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
        """Which nodes lie inside a closed mesh, by winding numbers along the rows of its cuts."""
        in_cells = np.ascontiguousarray(((vertices - self.origin) / self.cell)[:, [1, 2, 0]])
        steps = np.zeros(self.shape, np.int8)
        for lines, levels, _ in cut(in_cells, faces, np.arange(self.shape[0], dtype=np.float64)):
            first, last = np.sort(np.ceil(lines[:, ::2]).astype(np.int64), axis=1).T
            line, rows = enumerate_runs(last - first)
            rows += first[line]
            u0, v0, u1, v1 = lines[line].T
            columns = np.ceil(v0 + (rows - u0) / (u1 - u0) * (v1 - v0)).astype(np.int64)
            np.add.at(steps, (levels[line], rows, columns), np.sign(u1 - u0).astype(np.int8))
        return steps.cumsum(axis=2, dtype=np.int8) > 0
