"""The body that closed planar curves outline, whichever way their planes lie."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike

from loopdraw.errors import InputError, warn
from loopdraw.geometry.filling.freeform import is_freeform
from loopdraw.geometry.filling.parallel import fill_stack
from loopdraw.geometry.filling.planes import (
    CrossSection,
    Direction,
    common_direction,
    group_levels,
    group_planes,
    size_of,
)
from loopdraw.geometry.frames import AXIS_COLUMNS, UP_TURNS, conventions, unit_scale
from loopdraw.geometry.regions import fill_region, nested_region, region_loops
from loopdraw.geometry.stack import LoopStack, as_numbers
from loopdraw.geometry.surface.triangles import Triangles
from loopdraw.limits import MAX_COORDINATE, MAX_PLANES, MAX_STACK_POINTS

if TYPE_CHECKING:
    import trimesh

# The region of one plane, from its curves' indices and what each of them encloses.
FillRule = Callable[[Sequence[int], list[shapely.Geometry]], shapely.Geometry]


class TiltedStack(NamedTuple):
    """A stack along z, whose points are turned into place by `points @ frame`."""

    stack: LoopStack
    frame: np.ndarray


Body = LoopStack | TiltedStack | Triangles


def mesh_contours(curves: Iterable[ArrayLike]) -> "trimesh.Trimesh":
    """A smooth watertight solid through cross-sections that lie in any direction.

    Args:
        curves: Closed planar curves, each (n, 3) points in any units. They may run either way.
            On one plane, a curve inside another is a hole.

    Returns:
        The solid, in the position and units of the curves.
    """
    try:
        checked = [as_curve(curve, f"contour {i}") for i, curve in enumerate(curves, 1)]
    except TypeError as error:
        raise InputError("curves must be a list of (n, 3) arrays") from error
    return as_trimesh(body_of(enclosing(checked)))


def as_curve(points: Any, name: str) -> np.ndarray:
    """`points` as (n, 3) numbers. An error calls them `name`."""
    curve = as_numbers(points, name)
    if curve.ndim != 2 or curve.shape[1] != 3:
        raise InputError(f"{name} must be (x, y, z) points, but has shape {curve.shape}")
    if np.abs(curve).max(initial=0) > MAX_COORDINATE:
        raise InputError(f"{name} must lie within ±{MAX_COORDINATE:g}")
    return curve


def encloses_area(curve: np.ndarray) -> bool:
    """Whether an (n, 3) curve is more than a point or a straight line."""
    if len(curve) < 3:
        return False
    local = curve - curve[0]
    return bool(np.abs(np.cross(local[:-1], local[1:])).sum() > 1e-9 * size_of(curve) ** 2)


def enclosing(curves: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The `curves` that enclose an area. The others are reported."""
    kept = [curve for curve in curves if encloses_area(curve)]
    if not kept:
        raise InputError("there are no contours of three or more points that enclose an area")
    if dropped := len(curves) - len(kept):
        warn(f"left out {dropped} of {len(curves)} contours, which are points or straight lines")
    return kept


def by_nesting(_: Sequence[int], shapes: list[shapely.Geometry]) -> shapely.Geometry:
    """The `FillRule` by which a curve inside another is a hole."""
    return nested_region(shapes)


def plane_regions(
    curves: Sequence[np.ndarray], direction: Direction, rule: FillRule = by_nesting
) -> dict[float, shapely.Geometry]:
    """What parallel `curves` enclose, by the rising height of their planes."""
    heights = [direction.height(curve) for curve in curves]
    levels, planes = group_levels(heights, size_of(np.concatenate(curves)))
    if len(levels) > MAX_PLANES:
        raise InputError(f"the contours are past the limit of {MAX_PLANES:,} planes")
    groups = np.split(np.argsort(planes, kind="stable"), np.cumsum(np.bincount(planes))[:-1])
    regions = (_region(curves, group.tolist(), direction.frame, rule) for group in groups)
    return dict(zip(levels.tolist(), regions))


def _region(
    curves: Sequence[np.ndarray], chosen: list[int], frame: np.ndarray, rule: FillRule
) -> shapely.Geometry:
    # The even-odd rule opens a keyhole contour however it is wound.
    return rule(chosen, [fill_region([curves[i] @ frame[:2].T]) for i in chosen])


def body_of(
    curves: Sequence[np.ndarray], empty_planes: Sequence[np.ndarray] = (), **remembered: Any
) -> Body:
    """A stack of `curves` whose planes are parallel, and otherwise their meshed solid.

    Args:
        curves: (n, 3) closed planar curves.
        empty_planes: (A, B, C, D) of the planes Ax + By + Cz + D = 0 that miss the body.
        **remembered: `units` and `name`, as for a `LoopStack`.
    """
    if sum(map(len, curves)) > MAX_STACK_POINTS:
        raise InputError(f"the contours are past the limit of {MAX_STACK_POINTS:,} points")
    if (direction := common_direction(curves)) is None:
        return oblique_body(curves, by_nesting, remembered, empty_planes)
    planes = {z: region_loops(region) for z, region in plane_regions(curves, direction).items()}
    if len(planes) < 2:
        raise InputError("all the contours lie on one plane, so they enclose no volume")
    for plane in empty_planes:
        if abs(along := plane[:3] @ direction.normal) > 0.9999 * np.linalg.norm(plane[:3]):
            height = direction.offset - plane[3] / along
            if np.abs(np.subtract(list(planes), height)).min() > 1e-4 * np.ptp(list(planes)):
                planes[height] = []
    heights = sorted(planes)
    loops = [planes[height] for height in heights]
    stack = LoopStack(direction.axis or "z", heights, loops, method="smooth", **remembered)
    if is_freeform(stack):
        stack = stack.replace(method="radial")
    return stack if direction.axis else TiltedStack(stack, direction.frame)


def oblique_body(
    curves: Sequence[np.ndarray],
    rule: FillRule,
    metadata: dict[str, Any],
    empty_planes: Sequence[np.ndarray] = (),
) -> Triangles:
    """The solid of `curves` whose planes are not parallel."""
    from loopdraw.geometry.filling.oblique import mesh_sections

    sections = [
        CrossSection(frame, height, _region(curves, chosen, frame, rule))
        for frame, height, chosen in group_planes(curves)
    ]
    for plane in empty_planes:
        if length := plane[:3] @ plane[:3]:
            frame = np.linalg.svd(plane[None, :3])[2][::-1]
            height = float(-plane[3] * plane[:3] @ frame[2] / length)
            sections.append(CrossSection(frame, height, shapely.Polygon()))
    return Triangles(*mesh_sections(sections), {"up": "y", **metadata})


def fill_body(body: Body) -> Body:
    """`fill_stack` for any body. A meshed one is whole already."""
    if isinstance(body, TiltedStack):
        return body._replace(stack=fill_stack(body.stack))
    return fill_stack(body) if isinstance(body, LoopStack) else body


def name_of(body: Body) -> str | None:
    """The name of the structure that `body` came from."""
    if isinstance(body, Triangles):
        return body.metadata.get("name")
    return (body.stack if isinstance(body, TiltedStack) else body).name


def points_of(body: Body) -> np.ndarray:
    """The (n, 3) vertices of `body`, in place. A body with none is refused."""
    points = body.stack.vertices @ body.frame if isinstance(body, TiltedStack) else body.vertices
    if not len(points):
        raise InputError("the stack has no loops")
    return points


def in_patient_space(body: Body) -> Body:
    """`body` in mm and turned back as its file had it, which is taken to be as the scan has it."""
    known = conventions(body.stack if isinstance(body, TiltedStack) else body)
    scale = unit_scale(known["units"], "mm")
    turn = UP_TURNS["y" if known["patient"] else known["up"]]
    if isinstance(body, Triangles):
        return body._replace(vertices=scale * body.vertices @ turn)
    stack, frame = as_tilted(body)
    return TiltedStack(stack.transformed(scale), frame @ turn)


def as_tilted(body: LoopStack | TiltedStack) -> TiltedStack:
    """Any stack as one along z, and the frame that turns it into place."""
    if isinstance(body, TiltedStack):
        return body
    return TiltedStack(body.replace(axis="z"), np.eye(3)[list(AXIS_COLUMNS[body.axis])])


def as_triangles(body: Body) -> Triangles:
    """The surface of `body`, in its place."""
    from loopdraw.geometry.meshing import mesh_triangles

    if isinstance(body, Triangles):
        return body
    stack, frame = as_tilted(body)
    vertices, faces, _ = mesh_triangles(stack)
    return Triangles(vertices @ frame, faces, {**stack.metadata, "name": stack.name})


def as_trimesh(body: Body) -> "trimesh.Trimesh":
    """`as_triangles` as a `Trimesh`."""
    import trimesh

    from loopdraw.geometry.surface.welding import keep_apart

    vertices, faces, metadata = as_triangles(body)
    return trimesh.Trimesh(keep_apart(vertices), faces, process=False, metadata=metadata)


def as_level_stack(body: Body) -> LoopStack:
    """`body` if it is a stack, and otherwise its solid, sliced along z."""
    if isinstance(body, LoopStack):
        return body
    from loopdraw.geometry.slicing import slice_mesh

    mesh = as_triangles(body)
    drawn = 64
    method: str | None = "smooth"
    if isinstance(body, TiltedStack):
        drawn, method = len(body.stack.heights), body.stack.method and "smooth"
    stack = slice_mesh(mesh, "z", int(np.clip(2 * drawn, 64, MAX_PLANES)), points=None)
    return stack.replace(**conventions(mesh), method=method, name=name_of(body))
