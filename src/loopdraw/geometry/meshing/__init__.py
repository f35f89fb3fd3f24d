"""Surface reconstruction from contours: stacks to watertight solids."""

from typing import TYPE_CHECKING, Any

import numpy as np

from loopdraw.errors import InputError, check_choice
from loopdraw.geometry.frames import from_planes
from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.triangles import Triangles
from loopdraw.geometry.surface.welding import keep_apart

if TYPE_CHECKING:
    import trimesh

METHODS = ("loft", "ruled", "smooth", "radial", "poisson")
OPTIONS = {"smooth": {"tolerance"}, "poisson": {"resolution"}}


def mesh_stack(stack: LoopStack, method: str | None = None, **options: Any) -> "trimesh.Trimesh":
    """A watertight, outward-facing solid for `stack`, in its own position and units.

    Args:
        stack: The loops.
        method: "loft" joins the loops by flat faces, and finds steps. "ruled" joins them by
            straight lines, with no steps. "smooth" curves through them, and keeps what is sharp.
            "radial" fits one function to few sections of a rounded shape, and closes its own ends.
            "poisson" is the paper's way, on a grid. By default the stack's own, or else "loft".
        **options: For "smooth", `tolerance`: how far a face may lie from the curved surface, in
            the stack's units; 1/5,000 of its longest side by default. For "poisson",
            `resolution`: the cells along the longest side.
    """
    import trimesh

    vertices, faces, metadata = mesh_triangles(stack, method, **options)
    return trimesh.Trimesh(keep_apart(vertices), faces, process=False, metadata=metadata)


def mesh_triangles(stack: LoopStack, method: str | None = None, **options: Any) -> Triangles:
    """`mesh_stack` as plain arrays, in which distinct vertices may coincide."""
    from loopdraw.geometry.meshing.boundary import stack_boundary
    from loopdraw.geometry.meshing.self_intersections import in_general_position

    method = (stack.method or "loft") if method is None else method
    check_choice("method", method, METHODS)
    if unknown := options.keys() - OPTIONS.get(method, set()):
        raise InputError(f"method {method!r} has no option {min(unknown)!r}")
    if method == "radial":
        from loopdraw.geometry.filling.freeform import radial_surface

        return radial_surface(stack)
    if method == "smooth":
        from loopdraw.geometry.filling.freeform import with_more_planes

        stack = with_more_planes(stack)
    boundary, frame = stack_boundary(stack)
    if method == "poisson":
        from loopdraw.geometry.meshing.poisson import reconstruct

        vertices, faces = reconstruct(boundary, **options)
    elif method == "smooth":
        from loopdraw.geometry.meshing.smooth import smooth_surface
        from loopdraw.geometry.meshing.smooth.fineness import unit_tolerance

        tolerance = unit_tolerance(options.get("tolerance"), frame.size)
        vertices, faces = smooth_surface(boundary, tolerance, stack.method == "smooth")
    else:
        from loopdraw.geometry.meshing.loft import loft

        vertices, faces = loft(boundary, steps=method != "ruled")
    vertices = frame.from_unit(in_general_position(vertices, faces))
    return Triangles(from_planes(vertices, stack.axis), faces, stack.metadata)


def oriented_points(stack: LoopStack) -> tuple[np.ndarray, np.ndarray]:
    """The points on `stack`'s loops and caps from which Poisson reconstruction starts.

    Returns:
        (n, 3) points in the stack's coordinates, and their (n, 3) outward unit normals.
    """
    from loopdraw.geometry.meshing.boundary import stack_boundary
    from loopdraw.geometry.meshing.cloud import oriented_cloud

    boundary, frame = stack_boundary(stack)
    cloud = oriented_cloud(boundary, spacing=1 / 128)
    points = frame.from_unit(cloud.points)
    return from_planes(points, stack.axis), from_planes(cloud.normals, stack.axis)
