"""Round channels that keep a vessel open where its neck is too narrow for the grid or the wall."""

from typing import NamedTuple

import numpy as np
from manifold3d import Manifold
from scipy import ndimage

from loopdraw.geometry.printing.grid import Grid
from loopdraw.geometry.printing.mouths import Mouth, bore_radius
from loopdraw.geometry.printing.parts import GridParts
from loopdraw.geometry.printing.solids import to_manifold
from loopdraw.geometry.spatial.distances import FaceSearch
from loopdraw.geometry.surface.triangles import norms

_MIN_RADIUS = 0.5  # in walls: a channel thins the wall rather than be narrower
_MAX_SHARE = 0.45  # of a neck's radius: the most that a channel takes to get that wide
_NARROW = 1.2  # in cells: a cavity with a smaller radius is left to a channel
_CHAMBER_SHARE = 0.2  # of the largest chamber's volume: a smaller one, as in a foot, stays solid
_TIP = 3  # in walls: the most that is cut off a pointed top
_SIDES = 16


class Channel(NamedTuple):
    """A tube along (n, 3) `points`, with its radius and the distance to the walls at each."""

    points: np.ndarray
    radii: np.ndarray
    clearances: np.ndarray  # infinite where it bores through a dome, or is outside
    narrow: np.ndarray  # where it takes the place of the cavity

    def solid(self) -> Manifold:
        """The tube, swept with frames that turn as little as they can."""
        tangents = _tangents(self.points)
        across = np.empty_like(tangents)
        side = np.linalg.svd(tangents[:1])[2][1]
        for i, tangent in enumerate(tangents):
            side = side - (side @ tangent) * tangent
            across[i] = side = side / np.linalg.norm(side)
        turns = (np.arange(_SIDES)[:, None] + 0.37) * 2 * np.pi / _SIDES
        circles = (
            np.cos(turns) * across[:, None] + np.sin(turns) * np.cross(tangents, across)[:, None]
        )
        rings = self.points[:, None] + self.radii[:, None, None] * circles
        here = np.arange(rings.size // 3).reshape(-1, _SIDES)
        on = np.roll(here, -1, axis=1)
        tips = np.full((2, _SIDES), here.size) + np.array([[0], [1]])
        strips = [
            (here[:-1], on[:-1], on[1:]),
            (here[:-1], on[1:], here[1:]),
            (tips[0], on[0], here[0]),
            (tips[1], here[-1], on[-1]),
        ]
        faces = np.concatenate([np.stack(strip, axis=-1).reshape(-1, 3) for strip in strips])
        vertices = np.concatenate([rings.reshape(-1, 3), self.points[[0, -1]]])
        return to_manifold(vertices, faces, kept=False)


def plan_channels(
    mouths: list[Mouth], grid: Grid, parts: GridParts, walls: FaceSearch, wall: float
) -> list[Channel]:
    """A channel to the core from each mouth and each large chamber that needs one."""
    deepest = parts.depths[tuple(parts.core)]
    roomy = min(wall / grid.cell + _NARROW + 1, deepest)
    chambers, _ = ndimage.label(parts.depths >= roomy)
    main = chambers[tuple(parts.core)]
    goal = (chambers == main) & (parts.depths >= min(roomy + 1.5, deepest))
    channels, reached = [], {0, main}
    for mouth in mouths:
        start = mouth.end.centre
        shallow = (
            np.linalg.norm(grid.points(parts.core) - mouth.exit) + 2 * wall < mouth.reach < np.inf
        )
        if len(mouth.lid) and (shallow or chambers[tuple(start)] == main):
            continue
        route = start[None] if goal[tuple(start)] else _widest_route(start, goal, parts)
        reached.update(chambers[tuple(route.T)].tolist())
        bore = 0 if len(mouth.lid) else max(bore_radius(mouth, grid, parts, wall), 0)
        channels.append(_channel(grid.points(route), grid, walls, wall, mouth, bore))
    volumes = np.bincount(chambers[chambers > 0])
    for chamber in np.flatnonzero(volumes > _CHAMBER_SHARE * volumes.max()):
        if chamber not in reached:
            start = np.array(
                np.unravel_index((parts.depths * (chambers == chamber)).argmax(), grid.shape)
            )
            if parts.in_trunk(start):
                route = _widest_route(start, goal, parts)
                reached.update(chambers[tuple(route.T)].tolist())
                channels.append(_channel(grid.points(route), grid, walls, wall))
    return [channel for channel in channels if len(channel.points) > 1]


def _widest_route(start: np.ndarray, goal: np.ndarray, parts: GridParts) -> np.ndarray:
    """The (n, 3) nodes from `start` to the `goal` that keep deepest, by Dijkstra's algorithm."""
    from skimage.graph import MCP_Geometric

    search = MCP_Geometric(np.where(parts.inside, parts.depths.clip(0.5) ** -3, -1))
    ends = np.argwhere(goal & (parts.depths < parts.depths[goal].min() + 2))
    costs, _ = search.find_costs([start], ends, find_all_ends=False)
    reached = costs[tuple(ends.T)]
    if not np.isfinite(reached.min()):
        return start[None]
    return np.array(search.traceback(ends[reached.argmin()]))


def _channel(
    route: np.ndarray,
    grid: Grid,
    walls: FaceSearch,
    wall: float,
    mouth: Mouth | None = None,
    bore: float = 0,
) -> Channel:
    """The channel along `route`, and on through any `mouth`; through a dome with radius `bore`."""
    cell, outside = grid.cell, 0
    if mouth is not None:
        beyond = mouth.exit + mouth.end.direction * (bore / 2 + 3 * cell)
        outside = int(np.linalg.norm(beyond - route[0]) / cell)
        route = np.concatenate([np.linspace(beyond, route[0], outside, endpoint=False), route])
    if len(route) < 2:
        return Channel(*np.empty((4, 0)))
    points = _smoothed(route)
    if mouth is not None and len(mouth.lid):
        outside = int(((points[:outside] - mouth.exit) @ mouth.end.direction > 0).sum())
    elif mouth is not None:  # a pointed tip is cut off
        tip = walls.nearest(points[outside : outside + int(_TIP * wall / cell)]).distances
        outside += int(np.cumprod(tip < wall * _MIN_RADIUS / _MAX_SHARE).sum())
    free = np.arange(len(points)) >= min(outside, len(points) - 1)
    for step in cell * 0.4 * 0.75 ** np.arange(12):  # climb to the middle of the neck
        tangents, away = _tangents(points), walls.nearest(points).away
        moves = step * (away - tangents * np.einsum("ij,ij->i", away, tangents)[:, None])
        moves[~free] = moves[free.argmax()]
        points = _smoothed(points + moves, 1.0)
    clearances = walls.nearest(points).distances
    clearances[~free] = clearances[free.argmax()]
    least = np.minimum(_MIN_RADIUS * wall, _MAX_SHARE * clearances)
    radii = np.maximum(least, np.minimum(clearances - wall, max(0.9 * cell, bore)))
    radii = ndimage.gaussian_filter1d(ndimage.minimum_filter1d(radii, 7), 1.2)
    narrow = clearances < wall + _NARROW * cell
    clearances[~free] = np.inf
    return Channel(points, radii, clearances, narrow)


def _smoothed(points: np.ndarray, spread: float = 2.0) -> np.ndarray:
    """`points` blurred along their length, with both ends left in place."""
    margin = int(4 * spread)
    padded = np.pad(points, ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
    return ndimage.gaussian_filter1d(padded, spread, axis=0)[margin:-margin]


def _tangents(points: np.ndarray) -> np.ndarray:
    tangents = np.gradient(points, axis=0)
    return tangents / norms(tangents)[:, None]
