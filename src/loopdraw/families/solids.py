"""Primitives and sweeps for constructive solid geometry, joined by manifold3d."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from manifold3d import CrossSection, Manifold, Mesh64, OpType
from numpy.typing import ArrayLike

from loopdraw.families.curves import polygon
from loopdraw.geometry.polygons import oriented

Interval = tuple[float, float]
Solids = list[Manifold]

SQUARE, ROUND, CIRCLE = polygon(4), polygon(10), polygon(24)


def union(parts: Iterable[Manifold]) -> Manifold:
    """The Boolean union of `parts`."""
    return Manifold.batch_boolean(list(parts), OpType.Add)


def with_reflections(*parts: Manifold) -> Solids:
    """The parts and their reflections in x = 0."""
    return [*parts, *(part.mirror((1, 0, 0)) for part in parts)]


def around(part: Manifold, count: int, start: float = 0.0) -> Solids:
    """`count` copies evenly turned about the y axis, from `start` degrees."""
    return [part.rotate((0, start + 360 * i / count, 0)) for i in range(count)]


@cache
def _loft_faces(rings: int, size: int, fan: bool) -> np.ndarray:
    here = np.arange(rings * size).reshape(rings, size)
    after = np.roll(here, -1, axis=1)
    a, b, c, d = here[:-1], after[:-1], after[1:], here[1:]
    walls = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    if fan:
        first = np.column_stack([here[0], after[0], np.full(size, here.size)])
        last = np.column_stack([here[-1], after[-1], np.full(size, here.size + 1)])
    else:  # a zigzag, which also covers a thin curved band
        order = np.column_stack([here[0], here[0, ::-1]]).ravel()[:size]
        first = np.sort(np.column_stack([order[:-2], order[1:-1], order[2:]]), axis=1)
        last = first + here[-1, 0]
    return np.vstack([walls, first[:, ::-1], last]).astype(np.uint64)


def loft_rings(rings: np.ndarray, fan: bool = False) -> Manifold:
    """The solid through (k, n, 3) rings of either winding; `fan` caps star-shaped ends."""
    vertices, faces = rings.reshape(-1, 3), _loft_faces(*rings.shape[:2], fan)
    if fan:
        vertices = np.vstack([vertices, rings[0].mean(axis=0), rings[-1].mean(axis=0)])
    if np.linalg.det(vertices[faces]).sum() < 0:
        faces = faces[:, ::-1]
    return Manifold(Mesh64(np.array(vertices, order="C"), np.array(faces, order="C")))


@cache
def _fillet_template(steps: int) -> tuple[np.ndarray, np.ndarray]:
    """For each vertex of a rounded box, the corner it belongs to and its direction from there."""
    quarter = np.linspace(0, np.pi / 2, steps + 1)
    turn = np.concatenate([quarter + i * np.pi / 2 for i in range(4)])
    # The end rings stop short of the pole, where their points would coincide.
    tilt = np.concatenate([-quarter[::-1], quarter])[:, None] * 0.85
    x, y, z = (
        np.cos(tilt) * np.cos(turn),
        np.sin(tilt) / np.sin(tilt[-1]),
        np.cos(tilt) * np.sin(turn),
    )
    sx, sy, sz = (
        np.repeat([[1, -1, -1, 1]], steps + 1, 1),
        np.repeat([[-1], [1]], steps + 1, 0),
        np.repeat([[1, 1, -1, -1]], steps + 1, 1),
    )
    return np.stack(np.broadcast_arrays(sx, sy, sz), -1), np.stack(np.broadcast_arrays(x, y, z), -1)


def box(x: Interval, y: Interval, z: Interval, soft: float = 0.0) -> Manifold:
    """A box between the given coordinates, its edges rounded by the radius `soft`."""
    low, high = np.sort([x, y, z]).T
    if not soft:
        return Manifold.cube((1, 1, 1)).scale(high - low).translate(low)
    half = (high - low) / 2
    radius = np.minimum(soft, 0.9 * half)
    corners, directions = _fillet_template(2 if soft < 0.03 else 3)
    return loft_rings(low + half + corners * (half - radius) + directions * radius)


def both(half: float) -> Interval:
    """The span from -`half` to `half`."""
    return -half, half


def lathe(profile: ArrayLike, section: np.ndarray = CIRCLE, twist: float = 0.0) -> Manifold:
    """An (x, z) `section` scaled along (radius, y) points, turning `twist` radians a unit of y."""
    radius, y = np.asarray(profile, dtype=float).T[:, :, None]
    flat = radius * np.exp(1j * twist * y) * (section @ [1, 1j])
    return loft_rings(np.stack(np.broadcast_arrays(flat.real, y, flat.imag), axis=-1), fan=True)


def slab(outline: np.ndarray, y: Interval, soft: float = 0.0) -> Manifold:
    """An (x, z) outline around the origin, between two heights, with a `soft` upper edge."""
    if not soft:
        return lathe([(1, y[0]), (1, y[1])], outline)
    soft = min(soft, 0.7 * (y[1] - y[0]))
    inset = soft / np.abs(outline).max()
    edge = [(1, y[1] - soft), (1 - 0.3 * inset, y[1] - 0.3 * soft), (1 - 1.5 * inset, y[1])]
    return lathe([(1, y[0]), *edge], outline)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt((vectors**2).sum(axis=-1, keepdims=True))


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`np.cross`, without the overhead that dominates on arrays this small."""
    return a[..., [1, 2, 0]] * b[..., [2, 0, 1]] - a[..., [2, 0, 1]] * b[..., [1, 2, 0]]


def tube(path: ArrayLike, radius: ArrayLike, section: np.ndarray = ROUND) -> Manifold:
    """A section swept along a path, with mitred bends and a radius for the whole or each point.

    The section's first coordinate lies along x, or along y where the path runs along x.
    """
    points = np.asarray(path, dtype=float)
    edges = _unit(points[1:] - points[:-1])
    before, after = np.vstack([edges[:1], edges]), np.vstack([edges, edges[-1:]])
    tangent = _unit(before + after)
    side = np.eye(3)[np.argmax(np.abs(edges).max(axis=0) <= max(0.8, np.abs(edges).max(0).min()))]
    normal = _unit(_cross(tangent, side))
    across = _cross(normal, tangent)
    normal /= np.maximum((tangent * after).sum(axis=1, keepdims=True), 0.6)
    offsets = section[:, :1] * across[:, None] + section[:, 1:] * normal[:, None]
    return loft_rings(points[:, None] + np.reshape(radius, (-1, 1, 1)) * offsets)


def sheet(grid: np.ndarray, thickness: ArrayLike) -> Manifold:
    """A (k, n, 3) grid of points thickened to both sides, evenly or by a (k, n, 1) amount."""
    normal = _unit(_cross(np.gradient(grid, axis=0), np.gradient(grid, axis=1)))
    offset = normal * thickness / 2
    return loft_rings(np.concatenate([grid + offset, (grid - offset)[:, ::-1]], axis=1))


def prism(outline: ArrayLike, span: Interval, axis: str) -> Manifold:
    """Any simple outline pushed along x, as (z, y); along y, as (x, z); or along z, as (x, y)."""
    points = np.array(outline, dtype=float)
    section = CrossSection([oriented(points, hole=False).copy()])
    solid = Manifold.extrude(section, abs(span[1] - span[0])).translate((0, 0, min(span)))
    return solid.transform(np.eye(4)[{"x": [2, 1, 0], "y": [0, 2, 1], "z": [0, 1, 2]}[axis]])


def ball(centre: ArrayLike, radii: ArrayLike, segments: int = 16) -> Manifold:
    """An ellipsoid with one radius or three, and `segments` edges round its equator."""
    return (
        Manifold.sphere(1, segments)
        .scale(np.full(3, radii, dtype=float))
        .translate(np.array(centre, dtype=float))
    )
