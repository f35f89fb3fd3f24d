"""Solids for printing: scaled to a height, stood on the bed, and hollowed into vessels."""

from numbers import Real
from typing import TYPE_CHECKING, cast

import numpy as np
import shapely
from shapely import Polygon

from loopdraw.errors import InputError
from loopdraw.geometry.meshing import mesh_triangles
from loopdraw.geometry.polygons import signed_area
from loopdraw.geometry.regions import plane_region, polygons_of, region_loops
from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.triangles import Triangles
from loopdraw.geometry.surface.welding import keep_apart

if TYPE_CHECKING:
    import trimesh

CAVITY_PLANES = 60, 160  # the fewest and the most planes that describe a cavity
MIN_CAVITY_SHARE = 0.1  # of a plane's filled area: a smaller hole is not the vessel's cavity
NECK_WALL_SHARE = 0.7  # of a narrow neck's radius: the least that is left to its wall


def printable(
    stack: "LoopStack | trimesh.Trimesh | Triangles",
    height_mm: float | None = None,
    wall_mm: float | None = None,
    method: str = "loft",
) -> "Triangles | trimesh.Trimesh":
    """`stack` as a Y-up solid for printing.

    Args:
        stack: The loops.
        height_mm: Scale it to this height, centred and standing on y = 0. With None, the stack's
            units count as mm.
        wall_mm: Hollow it into a vessel that is open at the top, with walls and floor this thick.
        method: As for `mesh_stack`.
    """
    for name, value in (("height_mm", height_mm), ("wall_mm", wall_mm)):
        if value is not None and not (isinstance(value, Real) and 0 < float(value) < 1e9):
            raise InputError(f"{name} must be a length above 0, not {value!r}")
    if isinstance(stack, LoopStack):
        if wall_mm is not None and stack.axis == "y":
            stack = stack.replace(loops=[_without_inside(loops) for loops in stack.loops])
        vertices, faces, metadata = mesh_triangles(stack, method)[:3]
    else:
        vertices, faces, metadata = stack.vertices, stack.faces, stack.metadata
    if height_mm is not None:
        low, high = vertices.min(axis=0), vertices.max(axis=0)
        foot = np.where([False, True, False], low, (low + high) / 2)
        vertices = (vertices - foot) * (height_mm / (high - low)[1])
    if wall_mm is None and hasattr(stack, "visual"):
        scaled = cast("trimesh.Trimesh", stack).copy()
        scaled.vertices = vertices
        return scaled
    solid = Triangles(keep_apart(vertices), faces, metadata)
    return solid if wall_mm is None else _vessel(solid, wall_mm)


def _vessel(solid: Triangles, wall: float) -> Triangles:
    from manifold3d import Manifold, Mesh64
    from trimesh import Trimesh, util

    def to_solid(mesh: Trimesh) -> Manifold:
        arrays = np.array(mesh.vertices, order="C"), np.array(mesh.faces, np.uint64, order="C")
        return Manifold(Mesh64(*arrays))

    mesh = Trimesh(solid.vertices, solid.faces, process=False)
    # A sealed void would get a wall of its own, floating inside the vessel.
    shells = mesh.split(only_watertight=False, repair=False)
    filled = cast(Trimesh, util.concatenate([shell for shell in shells if shell.volume > 0]))
    hollow = (to_solid(filled) - to_solid(_cavity(filled, wall).to_mesh())).to_mesh64()
    vertices = keep_apart(np.array(hollow.vert_properties))
    return Triangles(vertices, hollow.tri_verts.astype(np.int64), solid.metadata)


def _without_inside(loops: tuple[np.ndarray, ...]) -> list[np.ndarray]:
    """The loops with a vessel's own inside filled, so that its new wall can be the thicker."""
    areas = [signed_area(loop) for loop in loops]
    outlines = plane_region(loop for loop, area in zip(loops, areas) if area > 0)
    return [
        loop
        for loop, area in zip(loops, areas)
        if -area < outlines.area * MIN_CAVITY_SHARE
        or not shapely.intersects_xy(outlines, *loop.T).any()
    ]


def _largest(region: shapely.Geometry) -> Polygon:
    return max(polygons_of(region), key=lambda section: section.area, default=Polygon())


def _body(regions: list[shapely.Geometry]) -> list[Polygon]:
    """Each plane's largest section, up to the mouth, above which only handles continue."""
    body = [_largest(region) for region in regions]
    widest = int(np.argmax(shapely.area(body)))
    for k in range(widest + 1, len(body)):
        ends = body[k].area < body[k - 1].area / 4 and body[k].area < 0.9 * regions[k].area
        if ends or not body[k].intersects(body[k - 1]):
            return body[:k]
    return body


def _cavity(solid: "trimesh.Trimesh", wall: float) -> LoopStack:
    """The inside of `solid` that is `wall` from its sides and floor, extended through the top."""
    from loopdraw.geometry.slicing import slice_mesh

    bottom, top = solid.bounds[:, 1]
    planes = int(np.clip(2 * (top - bottom) / wall, *CAVITY_PLANES))
    gap = (top - bottom) / planes
    heights = bottom + (np.arange(planes) + 0.5) * gap
    regions = list(map(plane_region, slice_mesh(solid, heights=heights, points=None).loops))
    body = _body(regions)
    body = list(shapely.simplify(body, wall / 100))

    # Erode by a ball, not a disc, so that sloping walls are as thick as upright ones.
    levels = np.r_[
        bottom + wall, heights[: len(body)][heights[: len(body)] > bottom + wall + gap / 4]
    ]
    insides = []
    for level in levels:
        rises = np.abs(heights[: len(body)] - level)
        near = np.flatnonzero(rises < max(wall, gap))
        depths = np.sqrt((wall**2 - rises[near] ** 2).clip(0)) if wall > gap else wall
        shrunk = shapely.buffer([body[k] for k in near], -depths, quad_segs=4)
        insides.append(_largest(shapely.intersection_all(shrunk)).simplify(wall / 100))
    first = start = int(np.argmax(shapely.area(insides)))
    if insides[start].is_empty or levels[0] >= top:
        raise InputError(
            f"walls of {wall:g} mm leave no room inside a shape {top - bottom:.4g} mm tall; "
            "ask for thinner walls or a greater height (--height-mm)"
        )
    while first and insides[first - 1].intersects(insides[first]):
        first -= 1
    for k in range(start + 1, len(insides)):  # a neck too narrow for such walls gets thinner ones
        neck = body[k - len(insides)]
        radius = shapely.maximum_inscribed_circle(neck).length if insides[k].area < wall**2 else 0
        if radius:
            insides[k] = _largest(neck.buffer(-max(NECK_WALL_SHARE * radius, radius - wall)))
    heights = np.r_[levels[first:], levels[-1] + gap]
    loops = [region_loops(inside) for inside in (*insides[first:], insides[-1])]
    return LoopStack("y", heights, loops, extent=(heights[0], heights[-1]))
