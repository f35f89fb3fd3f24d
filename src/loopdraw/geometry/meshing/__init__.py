"""Stacks to watertight solids."""

from typing import TYPE_CHECKING, Any

import numpy as np

from loopdraw.errors import InputError, check_choice
from loopdraw.geometry.frames import from_planes
from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.triangles import Triangles
from loopdraw.geometry.surface.welding import keep_apart

if TYPE_CHECKING:
    import trimesh

METHODS = ("loft", "poisson")


def mesh_stack(stack: LoopStack, method: str = "loft", **options: Any) -> "trimesh.Trimesh":
    """A watertight, outward-facing solid for `stack`, in its own position and units.

    `"loft"` passes through the loops. `"poisson"` is the paper's way, which smooths them; its one
    option is `resolution`, the number of grid cells along the longest side.
    """
    import trimesh

    vertices, faces, metadata = mesh_triangles(stack, method, **options)
    return trimesh.Trimesh(keep_apart(vertices), faces, process=False, metadata=metadata)


def mesh_triangles(stack: LoopStack, method: str = "loft", **options: Any) -> Triangles:
    """`mesh_stack` as plain arrays, in which distinct vertices may coincide."""
    from loopdraw.geometry.meshing.outlines import trace

    check_choice("method", method, METHODS)
    if unknown := options.keys() - ({"resolution"} if method == "poisson" else set()):
        raise InputError(f"method {method!r} has no option {min(unknown)!r}")
    outlines, frame = trace(stack)
    if method == "poisson":
        from loopdraw.geometry.meshing.poisson import reconstruct

        vertices, faces = reconstruct(outlines, **options)
    else:
        from loopdraw.geometry.meshing.loft import loft

        vertices, faces = loft(outlines)
    return Triangles(from_planes(frame.from_unit(vertices), stack.axis), faces, {"up": stack.up})


def oriented_points(stack: LoopStack) -> tuple[np.ndarray, np.ndarray]:
    """The (n, 3) points on the loops and caps that Poisson meshing uses, and their normals."""
    from loopdraw.geometry.meshing.cloud import oriented_cloud
    from loopdraw.geometry.meshing.outlines import trace

    outlines, frame = trace(stack)
    cloud = oriented_cloud(outlines, spacing=1 / 128)
    points = frame.from_unit(cloud.points)
    return from_planes(points, stack.axis), from_planes(cloud.normals, stack.axis)
