"""Hollow a solid into a vessel, by subtracting a cavity from its untouched outside."""

import numpy as np
from manifold3d import Manifold

from loopdraw.errors import InputError, warn
from loopdraw.geometry.frames import from_planes, to_planes
from loopdraw.geometry.printing.cavity import Cavity
from loopdraw.geometry.printing.channels import Channel
from loopdraw.geometry.printing.grid import Grid
from loopdraw.geometry.printing.mouths import find_mouths
from loopdraw.geometry.printing.parts import GridParts
from loopdraw.geometry.printing.solids import (
    difference,
    filled_to_brim,
    joined,
    shell_volumes,
    solid_bodies,
    to_arrays,
)

_MIN_BODY_SHARE = 0.1  # of the largest body's volume: a smaller body stays solid
_BALLS = 0, 1.5, 3  # in cells: each next one is tried if the vessel has holes that it should not
_SLIVER = 0.008  # of the wall: thinner faces along the cut are removed
_THIN = 0.9  # of the wall: anything thinner is reported


def hollow_triangles(
    vertices: np.ndarray, faces: np.ndarray, wall: float, up: str = "y"
) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and faces of any mesh, made a vessel that opens towards the axis `up`.

    Lengths are taken to be mm. A warning says where a neck forces a thinner `wall`.
    """
    vertices = np.roll(to_planes(vertices, up), 1, axis=1)  # the grid's first axis is up
    bodies = [filled_to_brim(body) for body in solid_bodies(vertices, faces, "x")]
    largest = max((body.volume() for body, _ in bodies), default=0)
    foot, top = vertices[faces, 0].min(), vertices[faces, 0].max()
    vessels = [
        _vessel(body, brims, wall, foot) if body.volume() >= _MIN_BODY_SHARE * largest else None
        for body, brims in bodies
    ]
    if all(vessel is None for vessel in vessels):
        raise InputError(
            f"walls of {wall:g} mm leave no room inside a shape {top - foot:.4g} mm "
            "tall; ask for thinner walls or a greater height (--height-mm)"
        )
    vertices, faces = joined(
        [vessel or to_arrays(body) for (body, _), vessel in zip(bodies, vessels)]
    )
    return from_planes(np.roll(vertices, -1, axis=1), up), faces


def _vessel(
    body: Manifold, brims: list[np.ndarray], wall: float, foot: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """The hollow `body`, or None if it has no room. Lids that hold a part are only bored."""
    vertices, faces = to_arrays(body)
    bounds = np.reshape(body.bounding_box(), (2, 3))
    if np.ptp(bounds, axis=0).min() <= wall:
        return None
    grid = Grid.for_wall(bounds, body.surface_area(), wall)
    if not (inside := grid.inside(vertices, faces)).any():
        return None
    parts = GridParts(inside)
    mouths = find_mouths(vertices, faces, grid, parts, brims, wall)
    for some in mouths, [mouth._replace(lid=mouth.lid[:0]) for mouth in mouths]:
        cavity = Cavity(vertices, faces, grid, parts, some, wall)
        if (vessel := _cut(body, cavity, body.genus() + len(mouths) - 1, wall)) is not None:
            for channel in cavity.channels:
                _report_thin_wall(channel, wall, foot)
            return vessel
    if cavity.solid().is_empty():
        return None
    raise InputError(
        f"walls of {wall:g} mm would not hold it together, or would leave its inside shut; "
        "ask for thinner walls or a greater height (--height-mm)"
    )


def _cut(
    body: Manifold, cavity: Cavity, genus: int, wall: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """`body` less `cavity`, in one piece, with this `genus` or as near to it as can be."""
    best, least = None, np.inf
    for ball in _BALLS:
        if least <= genus or (solid := cavity.solid(ball)).is_empty():
            break
        vessel = difference(body, solid, _SLIVER * wall)
        vertices, faces = to_arrays(vessel)
        if len(shell_volumes(vertices, faces)[1]) == 1 and vessel.genus() < least:
            # Simplifying may lift a vertex of the rim a few microns.
            best = vertices.clip(*np.reshape(body.bounding_box(), (2, 3))), faces
            least = vessel.genus()
    return best


def _report_thin_wall(channel: Channel, wall: float, foot: float) -> None:
    walls = channel.clearances - channel.radii
    if walls.min() < _THIN * wall:
        height = channel.points[walls.argmin(), 0] - foot
        warn(
            f"the neck is too narrow for walls of {wall:g} mm: to keep it open they thin to "
            f"{walls.min():.2g} mm, at {height:.0f} mm above the foot"
        )
