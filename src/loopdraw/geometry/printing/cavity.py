"""The cavity of a vessel: the space that is at least a wall's thickness from all but its lids."""

import numpy as np
from manifold3d import Manifold
from scipy import ndimage

from loopdraw.geometry.printing.channels import plan_channels
from loopdraw.geometry.printing.grid import MARGIN, Grid
from loopdraw.geometry.printing.marching_squares import isosurface
from loopdraw.geometry.printing.mouths import Mouth
from loopdraw.geometry.printing.parts import GridParts
from loopdraw.geometry.printing.solids import to_manifold
from loopdraw.geometry.spatial.distances import FaceSearch, squared_distances

_BLOCK = 3  # nodes along a block, which is skipped whole if it is far from the walls
_PRECISION = 0.002  # of the wall
_TOLERANCE = 0.01  # of the wall: how far simplifying may move the surface
_MAX_STEPS = 10
_THINNEST = 0.97  # of the wall: no crease is added nearer to the outside
_FAR = 4.0  # in cells


class Cavity:
    """The cavity for `mouths` in a closed mesh, whose `parts` were found on `grid`.

    The grid decides only which space belongs to it. Its vertices lie on the exact offset surface.
    """

    def __init__(
        self,
        vertices: np.ndarray,
        faces: np.ndarray,
        grid: Grid,
        parts: GridParts,
        mouths: list[Mouth],
        wall: float,
    ) -> None:
        self._grid, self._parts, self._mouths, self._wall = grid, parts, mouths, wall
        lids = np.concatenate([mouth.lid for mouth in mouths])
        self._walls = FaceSearch(vertices, np.delete(faces, lids, axis=0))
        self._near_lids = [
            grid.box(vertices[faces[mouth.lid]].reshape(-1, 3), (MARGIN - 1.5) * grid.cell)
            for mouth in mouths
            if len(mouth.lid)
        ]
        self._clear = self._clear_nodes()
        self.channels = plan_channels(mouths, grid, parts, self._walls, wall)
        self._room = self._room_left()

    def _clear_nodes(self) -> np.ndarray:
        """The nodes, inside the solid or just beyond a lid, that are far enough from the walls."""
        grid, clear = self._grid, self._parts.inside.copy()
        for box in self._near_lids:
            clear[box] = True
        clear[[0, -1]] = clear[:, [0, -1]] = clear[:, :, [0, -1]] = False
        middle = (slice(_BLOCK // 2, None, _BLOCK),) * 3
        blocks = np.argwhere(clear[middle])
        reach = self._wall + 3**0.5 * (_BLOCK // 2) * grid.cell
        near = self._walls.within(grid.points(_BLOCK * blocks + _BLOCK // 2), reach)
        unsure = np.ones([-(-side // _BLOCK) for side in grid.shape], bool)
        unsure[tuple(blocks[~near].T)] = False
        for axis in range(3):
            unsure = unsure.repeat(_BLOCK, axis)
        nodes = np.argwhere(clear & unsure[tuple(map(slice, grid.shape))])
        clear[tuple(nodes.T)] = ~self._walls.within(grid.points(nodes), self._wall)
        return clear

    def _room_left(self) -> np.ndarray:
        """How far each node is, in cells, from the limbs and narrow necks that stay solid."""
        grid, wall = self._grid, self._wall / self._grid.cell
        room = np.full(grid.shape, _FAR, np.float32)
        limbs = self._parts.limbs([mouth.end for mouth in self._mouths], wall)
        if limbs.any():
            box = grid.box(grid.points(np.argwhere(limbs)), self._wall + _FAR * grid.cell)
            distances = np.sqrt(squared_distances(limbs[box], (2, 1, 0)))
            room[box] = ndimage.gaussian_filter(distances, 1.0, truncate=2) - wall - 0.5
        for channel in self.channels:
            reach = (
                channel.clearances.clip(self._wall, self._wall + 2 * grid.cell) - self._wall
            ) + 1.5 * grid.cell
            for point, radius in zip(channel.points[channel.narrow], reach[channel.narrow]):
                if np.linalg.norm(point - channel.points[-1]) > radius + grid.cell:
                    box = grid.box(point[None], radius + grid.cell)
                    offsets = grid.points(np.moveaxis(np.mgrid[box], 0, -1)) - point
                    beyond = (np.linalg.norm(offsets, axis=-1) - radius) / grid.cell
                    room[box] = np.minimum(room[box], beyond)
        return room

    def solid(self, ball: float = 0) -> Manifold:
        """The cavity with its channels; empty if there is no room for one.

        Args:
            ball: Leave out where a ball of this radius, in cells, cannot reach.
        """
        grid, inside, room = self._grid, self._parts.inside, self._room
        chosen = self._clear & inside & (room > 0)
        if ball:
            centres = squared_distances(~self._through_lids(chosen), (2, 1, 0)) > ball**2
            distances = np.sqrt(squared_distances(centres, (2, 1, 0))).clip(max=ball + _FAR)
            room = np.minimum(room, ball + 0.5 - ndimage.gaussian_filter(distances, 0.7))
            chosen &= room > 0
        pieces, count = ndimage.label(chosen)
        wanted = np.zeros(count + 1, bool)
        wanted[pieces[tuple(self._parts.core)]] = True
        for channel in self.channels:
            wanted[pieces[tuple(grid.nodes(channel.points).T)]] = True
        wanted[0] = False
        if not wanted.any():
            return Manifold()
        vertices, faces = isosurface(
            self._through_lids(wanted[pieces]),
            lambda nodes, steps: self._locate(nodes, steps, room),
            lambda nodes: ~self._walls.within(grid.points(nodes), _THINNEST * self._wall),
        )
        cavity = to_manifold(grid.points(vertices), faces, kept=False)
        for channel in self.channels:
            cavity += channel.solid()
        return cavity.simplify(_TOLERANCE * self._wall)

    def _through_lids(self, chosen: np.ndarray) -> np.ndarray:
        """`chosen`, continued a little way out through the lids, and with no bubbles there."""
        chosen = chosen.copy()
        for box in self._near_lids:
            air = self._clear[box] & ~self._parts.inside[box]
            chosen[box] = ndimage.binary_dilation(chosen[box], iterations=MARGIN, mask=air)
        return chosen

    def _locate(
        self, nodes: np.ndarray, steps: np.ndarray, room: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Where each step from the cavity leaves it, by Newton's method within a bracket."""
        grid, wall = self._grid, self._wall
        shares, normals = np.full(len(nodes), 0.5), np.zeros((len(nodes), 3))
        low, high = np.zeros(len(nodes)), np.ones(len(nodes))
        there = tuple((nodes + steps).T)
        active = np.flatnonzero(walled := ~self._clear[there])
        for _ in range(_MAX_STEPS):
            share, step = shares[active], steps[active]
            distances, away, _ = self._walls.nearest(
                grid.points(nodes[active] + share[:, None] * step)
            )
            normals[active], excess = -away, distances - wall
            low[active] = np.where(excess > 0, share, low[active])
            high[active] = np.where(excess > 0, high[active], share)
            slopes = np.einsum("ij,ij->i", away, step) * grid.cell
            guess = share - excess / slopes.clip(max=-1e-9)
            bracketed = (low[active] <= guess) & (guess <= high[active])
            going = np.abs(excess) > _PRECISION * wall
            otherwise = np.where(going, (low[active] + high[active]) / 2, share)
            shares[active] = np.where(bracketed, guess, otherwise)
            active = active[going]
        before, after = room[tuple(nodes.T)].clip(0), room[there]
        limits = np.where(after <= 0, before / (before - after).clip(1e-9), np.inf)
        limited = (limits < shares) | (~walled & (after <= 0))
        normals[limited] = 0
        return np.where(limited, limits, shares), normals
