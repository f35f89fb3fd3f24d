"""Few sections of a rounded shape that forks, such as a figure or an organ.

Matching points between loops has little to go on there, and fitting a function does better. It
does worse on straight edges, steps and thin walls, so those are told apart first.
"""

import numpy as np
import shapely

from loopdraw.geometry.filling.parallel import fill_stack
from loopdraw.geometry.filling.planes import CrossSection, size_of
from loopdraw.geometry.frames import from_planes
from loopdraw.geometry.polygons import signed_area
from loopdraw.geometry.regions import plane_region
from loopdraw.geometry.stack import LoopStack, PackedLoops
from loopdraw.geometry.surface.triangles import Triangles

MOST_FITTED, MOST_DIVIDED = 48, 24  # planes
PIECES = 3  # into which a gap is divided
TOLERANCE = 2e-4  # of the curved loops, as a share of the size
STRAIGHT = 0.3  # an edge is straight if it is this long, as a share of its loop's size
MOST_CRISP = 0.2  # the share of straight edges, of holes, or of planes that repeat the last


def is_freeform(stack: LoopStack, most_planes: int = MOST_FITTED) -> bool:
    """Whether `stack` has few planes, on which rounded sections fork or join."""
    counts = np.diff(stack.packed.plane_starts)
    if len(counts) > most_planes or not counts.all() or np.count_nonzero(np.diff(counts)) < 2:
        return False
    areas = np.array([sum(map(signed_area, loops)) for loops in stack.loops])
    repeated = np.isclose(areas[1:], areas[:-1], rtol=1e-3, atol=0).mean()
    whole = straight = hollow = 0.0
    for loop in (loop for loops in stack.loops for loop in loops):
        corners = shapely.get_coordinates(shapely.linearrings(loop).simplify(size_of(loop) / 1000))
        edges = np.hypot(*np.diff(corners, axis=0).T)
        whole += edges.sum()
        straight += edges[edges > STRAIGHT * size_of(loop)].sum()
        hollow += edges.sum() * (signed_area(loop) < 0)
    return bool(max(straight, hollow, repeated * whole) < MOST_CRISP * whole)


def with_more_planes(stack: LoopStack) -> LoopStack:
    """`stack` with sections filled in, if it has so few that a smooth mesh gains by that."""
    if stack.method == "smooth" or not is_freeform(stack, MOST_DIVIDED):  # as a mask's, or filled
        return stack
    filled = fill_stack(_curved(stack), float(np.diff(stack.heights).max()) / PIECES)
    return filled.replace(method=stack.method)


def _curved(stack: LoopStack) -> LoopStack:
    """`stack` with its loops as the smooth mesh has them, which the new ones must match."""
    from loopdraw.geometry.meshing.boundary import stack_boundary
    from loopdraw.geometry.meshing.smooth.loops import curve_loops, tidy_loops

    boundary, frame = stack_boundary(stack)
    curved = curve_loops(tidy_loops(boundary, TOLERANCE), TOLERANCE).boundary
    starts, points = curved.loop_starts, curved.points * frame.size + frame.centre[:2]
    planes = curved.plane[starts[:-1]].searchsorted(np.arange(len(stack.heights) + 1))
    return stack.replace(loops=PackedLoops(points, starts.astype(np.int64), planes))


def radial_surface(stack: LoopStack) -> Triangles:
    """The solid of the radial fit to all the loops of `stack`. It closes its own ends."""
    from loopdraw.geometry.filling.oblique import mesh_sections

    frame = from_planes(np.eye(3), stack.axis)
    sections = [
        CrossSection(frame, height, plane_region(loops) if loops else shapely.Polygon())
        for height, loops in zip(stack.heights, stack.loops)
    ]
    return Triangles(*mesh_sections(sections), stack.metadata)
