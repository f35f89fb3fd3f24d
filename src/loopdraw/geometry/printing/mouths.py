"""Find where a solid opens. A *lid* is a flat patch of faces that closes a mouth."""

from typing import NamedTuple

import numpy as np

from loopdraw.geometry.indexing import connect, label_rows
from loopdraw.geometry.printing.grid import Grid
from loopdraw.geometry.printing.parts import GridParts, Tip
from loopdraw.geometry.spatial.distances import FaceSearch
from loopdraw.geometry.surface.triangles import area_vectors, norms

_LID_ANGLES = 35, 20  # degrees between a lid's faces and its normal, tried in turn
_PLANE_ANGLE = 10  # degrees
_SQUARE_CUT = 0.8  # of a branch's radius: the least radius of a plane lid that cuts it square
_SPOUT_LENGTH, _SPOUT_GIRTH = 0.15, 0.2  # of the height, and of the body's radius
_MAX_BULGE = 0.12  # of its radius: a top that rises more is a dome
_MAX_LOSS = 0.02  # of the height: the most that a mouth takes off the top
_INWARD = 0.3  # the cosine at which a face looks towards the mouth's axis
_STEEPEST_LID = 0.4  # the cosine between its normal and the way that its neck points
_LOWEST_NORMAL = -0.3  # the upward part of a lid's normal


class Mouth(NamedTuple):
    """An opening at `end`, whose axis leaves the solid at the point `exit`."""

    end: Tip
    exit: np.ndarray
    lid: np.ndarray  # the indices of its faces; none if the top is a dome, which is bored
    cut_square: bool = False  # the lid is plane, and nearly as wide as what it closes
    reach: float = np.inf  # from `exit` to the border of the lid


def find_mouths(
    vertices: np.ndarray,
    faces: np.ndarray,
    grid: Grid,
    parts: GridParts,
    brims: list[np.ndarray],
    wall: float,
) -> list[Mouth]:
    """The mouths of a closed mesh: its necks and spouts, and the top unless necks stand on that.

    `brims` are points on the mouths that it had before it was filled, which are opened again.
    """
    lids = _Lids(vertices, faces, grid, parts, wall)
    branches = map(lids.mouth_at, parts.branch_ends(least_depth=max(1.4, 0.75 * wall / grid.cell)))
    mouths = _spouts(list(branches), parts)
    below = [grid.nodes(brim - [0.51 * grid.cell, 0, 0]) for brim in brims]
    if tops := [parts.end_under(node) for node in below if parts.inside[tuple(node)]]:
        mouths = [*map(lids.mouth_at, tops), *mouths]
    elif not any(parts.stands_on_top(mouth.end) for mouth in mouths):
        mouths.insert(0, lids.mouth_at(parts.trunk_end()))
    taken, distinct = np.zeros(len(faces), bool), []
    for mouth in mouths:
        if not taken[mouth.lid].any():
            taken[mouth.lid] = True
            distinct.append(mouth)
    return distinct


def _spouts(branches: list[Mouth], parts: GridParts) -> list[Mouth]:
    """The branches that are necks or spouts, rather than ears or rods.

    An ear is small and tapers off. Rods are long and thin, and come several together.
    """
    long = [mouth.end.length > _SPOUT_LENGTH * len(parts.inside) for mouth in branches]
    least = 0.5 + _SPOUT_GIRTH * parts.depths[tuple(parts.core)]
    stout = [mouth.end.radius > least for mouth in branches]
    lone = sum(is_long and not is_stout for is_long, is_stout in zip(long, stout)) == 1
    spouts = []
    for mouth, is_long, is_stout in zip(branches, long, stout):
        if mouth.cut_square:
            pours = is_stout or (is_long and lone) or parts.stands_on_top(mouth.end)
        else:
            pours = is_stout and is_long and mouth.end.length > 3 * mouth.end.radius
        if pours:
            spouts.append(mouth)
    return spouts


def bore_radius(mouth: Mouth, grid: Grid, parts: GridParts, wall: float) -> float:
    """The radius of a round mouth that takes little off the top, and leaves a wall round it."""
    loss = _MAX_LOSS * grid.shape[0] * grid.cell
    width = parts.widths[tuple(grid.nodes(mouth.exit - loss * mouth.end.direction))] * grid.cell
    return min(0.8 * width, 0.7 * mouth.reach, 0.9 * ((mouth.end.radius - 0.5) * grid.cell - wall))


class _Lids:
    def __init__(
        self, vertices: np.ndarray, faces: np.ndarray, grid: Grid, parts: GridParts, wall: float
    ) -> None:
        self.vertices, self.faces = vertices, faces
        self.grid, self.parts, self.wall = grid, parts, wall
        normals = area_vectors(vertices, faces)
        self.areas = norms(normals)
        self.normals = normals / self.areas.clip(1e-300)[:, None]
        corners = vertices.take(faces.T, axis=0)
        self.centroids = corners.mean(axis=0)
        self.lows, self.highs = corners.min(axis=0), corners.max(axis=0)
        ends = np.sort(np.stack([faces, faces[:, [1, 2, 0]]], axis=2).reshape(-1, 2), axis=1)
        edges, firsts = label_rows(ends)
        later = np.flatnonzero(firsts[edges] != np.arange(len(edges)))
        self.neighbours = firsts[edges[later]] // 3, later // 3

    def mouth_at(self, end: Tip) -> Mouth:
        """The mouth straight ahead of `end`, with its lid if it has one."""
        grid = self.grid
        ray = grid.points(end.centre + np.arange(0, max(grid.shape), 0.5)[:, None] * end.direction)
        exit = ray[np.argmin(self.parts.inside[tuple(grid.nodes(ray).T)])]
        exit, normal, seeds = self._surface_near(exit, end)
        agree = self.normals[seeds] @ normal > np.cos(np.radians(_LID_ANGLES[0]))
        plane = agree.sum() > len(seeds) / 2 and normal[0] > _LOWEST_NORMAL
        for angle in _LID_ANGLES if plane else ():
            lid = self._grow(seeds, exit, normal, end, np.cos(np.radians(angle)))
            if lid.all():
                continue
            level = lid & (self.normals @ normal > np.cos(np.radians(_PLANE_ANGLE)))
            gentle = lid & (self.normals @ normal > np.cos(np.radians(angle)))
            if self._is_flat(lid, exit, normal) or self._is_flat(gentle, exit, normal):
                disc = np.pi * (_SQUARE_CUT * (end.radius - 0.5) * grid.cell) ** 2
                square = bool(self.areas[level].sum() > disc)
                return Mouth(end, exit, np.flatnonzero(lid), square, self._reach(lid, exit))
        return Mouth(end, exit, np.empty(0, np.int64))

    def _is_flat(self, patch: np.ndarray, exit: np.ndarray, normal: np.ndarray) -> bool:
        """Whether `exit` stands barely above the nearest stretch of the border of a `patch`."""
        within, beyond = np.zeros((2, len(self.vertices)), bool)
        within[self.faces[patch]] = beyond[self.faces[~patch]] = True
        if not len(rim := self.vertices[within & beyond] - exit):
            return False
        reach = norms(rim)
        bulge = np.median(-rim[reach <= 1.5 * reach.min()] @ normal)
        loss = max(self.wall, _MAX_LOSS * self.grid.shape[0] * self.grid.cell)
        return bool(bulge < min(_MAX_BULGE * reach.min(), loss))

    def _reach(self, lid: np.ndarray, exit: np.ndarray) -> float:
        """The distance from `exit` to the nearest face beside `lid`, or steep face in it."""
        first, second = self.neighbours
        flat = lid & (self.normals[:, 0] > 0.5)
        border = flat[first] != flat[second]
        if not len(beside := np.where(flat[first], second, first)[border]):
            return np.inf
        return float(FaceSearch(self.vertices, self.faces[beside]).nearest(exit[None]).distances[0])

    def _surface_near(self, point: np.ndarray, end: Tip) -> tuple[np.ndarray, ...]:
        """Of the faces near `point` that look ahead: the nearest point, median normal, and some."""
        cell, turns = self.grid.cell, np.arange(24)
        radii = np.sqrt(turns / len(turns)) * np.clip(0.4 * end.radius, 1.2, 3) * cell
        disc = np.column_stack([np.cos(2.4 * turns), np.sin(2.4 * turns)]) * radii[:, None]
        probes = point + disc @ np.linalg.svd(end.direction[None])[2][1:]
        reach = radii[-1] + 2 * cell
        near = (self.lows < point + reach) & (self.highs > point - reach)
        near = np.flatnonzero(near.all(axis=1))
        near = near[self.normals[near] @ end.direction > _STEEPEST_LID]
        if not len(near):
            return point, end.direction, near
        distances, away, found = FaceSearch(self.vertices, self.faces[near]).nearest(probes)
        normals = self.normals[near[found]]
        normal = np.median(normals, axis=0) + 1e-3 * end.direction
        return point - distances[0] * away[0], normal / np.linalg.norm(normal), near[found]

    def _grow(
        self, seeds: np.ndarray, exit: np.ndarray, normal: np.ndarray, end: Tip, cosine: float
    ) -> np.ndarray:
        """Which faces continue the flat patch at `exit`, or line what rises round it."""
        offsets = self.centroids - exit
        rises, facing = offsets @ normal, self.normals @ normal
        flat = (facing > cosine) | ((self.normals @ end.direction > cosine) & (facing > 0.5))
        radial = offsets - rises[:, None] * normal
        inward = np.einsum("ij,ij->i", radial, self.normals) < -_INWARD * norms(radial)
        lining = inward & (rises > -self.grid.cell) & (facing > -0.9)
        # The side of a groove or a step, unlike an outer wall, has solid ahead and just below.
        step = max(self.wall, self.grid.cell)
        sunk = (np.abs(rises) < 2 * step) & ~flat
        ahead = self.normals[sunk] - facing[sunk, None] * normal
        ahead /= norms(ahead).clip(1e-9)[:, None]
        probes = self.centroids[sunk] + step * (np.multiply.outer([1, 2, 3], ahead) - normal)
        sunk[sunk] = self.parts.inside[tuple(self.grid.nodes(probes).T)].all(axis=1)
        patches = self._patches(flat | lining | sunk | ~self.normals.any(axis=1))
        lid = np.isin(patches, patches[seeds[flat[seeds]]])
        # Dents and bumps that the lid surrounds belong to it.
        islands, tall = self._patches(~lid), np.zeros(len(lid), bool)
        tall[islands[np.abs(rises) > 2 * self.wall]] = True
        tall[islands[rises.argmin()]] = True  # the body itself, however shallow
        return lid | ~tall[islands]

    def _patches(self, chosen: np.ndarray) -> np.ndarray:
        """A label for each face, shared by `chosen` faces that edges connect."""
        first, second = self.neighbours
        joined = chosen[first] & chosen[second]
        return connect(len(chosen), first[joined], second[joined])[0]
