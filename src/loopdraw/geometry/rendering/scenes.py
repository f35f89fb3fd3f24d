"""Every kind of shape as what the rasteriser draws: triangles, and lines over them."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from loopdraw.errors import InputError, check_choice, check_count
from loopdraw.geometry.frames import Frame, turn_to_y_up
from loopdraw.geometry.indexing import offsets, successors, without_unused
from loopdraw.geometry.meshing import METHODS, mesh_triangles
from loopdraw.geometry.rendering import palette, rasteriser
from loopdraw.geometry.rendering.texturing import Paint, paint_of
from loopdraw.geometry.stack import LoopStack, as_numbers
from loopdraw.geometry.surface.triangles import area_vectors, norms
from loopdraw.limits import MAX_FACES

Highlight = Iterable[tuple[int, int | None]]

LINE_WIDTH, LINE_WIDTH_ON_SOLID, HIGHLIGHT_WIDTH = 0.004, 0.0026, 0.009  # shares of the picture
LINE_OPACITY_ON_SOLID = 0.55

_OCTAHEDRON = np.concatenate([np.eye(3), -np.eye(3)])
_OCTAHEDRON_FACES = np.array(
    [(x, y, z) if (x + y + z) % 2 else (x, z, y) for x, y, z in product((0, 3), (1, 4), (2, 5))]
)


@dataclass(frozen=True)
class Lines:
    """A line from each of `points` to `points[ends]`."""

    points: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    ends: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    colours: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    widths: np.ndarray = field(default_factory=lambda: np.empty(0))  # as shares of the picture


@dataclass(frozen=True)
class Scene:
    """A shape made ready to draw. Make it once to render many views."""

    vertices: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    faces: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.int64))
    given_normals: np.ndarray | None = None  # float32, in place of the usual `normals`
    lines: Lines = field(default_factory=Lines)
    shading: str = "smooth"  # unless another is asked for
    paint: Paint | None = None  # a mesh's own colours

    @property
    def points(self) -> np.ndarray:
        return np.concatenate([self.vertices, self.lines.points])

    @cached_property
    def normals(self) -> np.ndarray:
        """(faces, 3, 3): a unit normal at each corner, smooth except across creases."""
        if self.given_normals is not None:
            return self.given_normals
        if not len(self.faces):
            return self.flat_normals
        return _corner_normals(_near_origin(self.vertices), self.faces)

    @cached_property
    def flat_normals(self) -> np.ndarray:
        """Like `normals`, with each face's own unit normal at all three of its corners."""
        normals = area_vectors(self.vertices, self.faces)
        normals /= np.maximum(norms(normals), 1e-300)[:, None]
        return normals.astype(np.float32)[:, None].repeat(3, axis=1)


def make_scene(
    shape: Any, show: str = "both", highlight: Highlight = (), method: str = "smooth"
) -> Scene:
    """Prepare a shape once, to `render` it many times.

    Args:
        shape: A mesh, a (vertices, faces) pair, a stack, (n, 3) points or a voxel grid. A grid is
            indexed [x, y, z], is full above 0.5, and has its longest side on [-0.5, 0.5].
        show: Of a stack, its "loops", its "solid" or "both".
        highlight: (plane, loop) pairs of a stack to colour; a loop of None is the whole plane.
        method: How a stack is meshed, as in `LoopStack.to_mesh`; by default, as for printing.
    """
    check_choice("method", method, METHODS)
    check_choice("show", show, ("both", "loops", "solid"))
    if isinstance(shape, Scene):
        return shape
    if isinstance(shape, LoopStack):
        return _upright(_stack_scene(shape, show, highlight, method), shape)
    if hasattr(shape, "vertices"):
        faces = getattr(shape, "faces", ())
        if not len(faces):
            return _upright(make_scene(shape.vertices), shape)
        return _upright(replace(_mesh_scene(shape.vertices, faces), paint=paint_of(shape)), shape)
    if isinstance(shape, tuple) and len(shape) == 2 and np.ndim(shape[0]) == 2:
        return _mesh_scene(*shape)
    if shape is None or isinstance(shape, str | os.PathLike):
        raise InputError(f"a shape is needed, not {shape!r}; load_shape opens a file")
    values = as_numbers(shape, "a shape that is not a mesh or a stack")
    if values.ndim == 3:
        return _voxel_scene(values > 0.5)
    if values.ndim == 2 and values.shape[1] == 3:
        return _point_scene(values)
    raise InputError(f"an array to draw must be (n, 3) points or a 3-d grid, not {values.shape}")


def _upright(scene: Scene, shape: Any) -> Scene:
    """`scene`, turned head up and facing the camera if `shape` is in a patient's coordinates."""
    if not (getattr(shape, "metadata", None) or {}).get("patient"):
        return scene
    if scene.given_normals is not None:
        scene = replace(scene, given_normals=turn_to_y_up(scene.normals, "z").astype(np.float32))
    lines = replace(scene.lines, points=turn_to_y_up(scene.lines.points, "z"))
    return replace(scene, vertices=turn_to_y_up(scene.vertices, "z"), lines=lines)


def _mesh_scene(vertices: Any, faces: Any) -> Scene:
    vertices, faces = as_numbers(vertices, "vertices"), np.asarray(faces, dtype=np.int64)
    if not faces.size:
        return Scene()
    if vertices.shape[1:] != (3,) or faces.shape[1:] != (3,):
        raise InputError("a mesh must have (n, 3) vertices and (m, 3) faces")
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise InputError("a face names a vertex that the mesh lacks")
    check_count("the number of faces", len(faces), 0, MAX_FACES)

    # Weld equal vertices, so that an STL is smooth too, and drop those that no face uses.
    vertices, faces = without_unused(vertices, faces)
    x, y, z = _near_origin(vertices).T
    _, kept, welded = np.unique(x + y * np.pi + z * np.e**3, return_index=True, return_inverse=True)
    return Scene(vertices[kept], np.ascontiguousarray(welded[faces]))


def _near_origin(vertices: np.ndarray) -> np.ndarray:
    """`vertices` moved and scaled to within ±1, where single precision is enough."""
    local = vertices - vertices[0]
    return local / (np.abs(local).max() or 1.0)


def _corner_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    corners = vertices.astype(np.float32)[faces]
    edges = np.roll(corners, -1, axis=1) - corners
    normals = np.cross(edges[:, 0], edges[:, 1])
    areas = np.linalg.norm(normals, axis=1, keepdims=True)
    angles = np.arctan2(areas, -np.einsum("fcx,fcx->fc", edges, np.roll(edges, 1, axis=1)))
    # Weights are by angle, and by size so that a broad face stays flat beside its bevel.
    weights = (angles * np.sqrt(areas)).ravel()
    starts = offsets(np.bincount(faces.ravel()))
    normals = np.ascontiguousarray(normals / np.maximum(areas, 1e-30))
    smooth = np.empty((len(faces), 3, 3), np.float32)
    rasteriser.smooth_corners(faces, normals, weights, starts, np.argsort(faces.ravel()), smooth)
    return smooth


def _point_scene(points: np.ndarray) -> Scene:
    """Each point as an octahedron that is shaded as a sphere."""
    if not check_count("the number of points", len(points), 0, MAX_FACES // 8):
        return Scene()
    size = np.linalg.norm(np.ptp(points, axis=0)) or 1.0
    radius = size * np.clip(0.6 / np.sqrt(len(points)), 0.002, 0.015)
    return Scene(
        (points[:, None] + radius * _OCTAHEDRON).reshape(-1, 3),
        (6 * np.arange(len(points))[:, None, None] + _OCTAHEDRON_FACES).reshape(-1, 3),
        np.tile(_OCTAHEDRON[_OCTAHEDRON_FACES].astype(np.float32), (len(points), 1, 1)),
    )


def _voxel_scene(full: np.ndarray) -> Scene:
    squares = []
    for axis in range(3):
        u, v = np.roll(np.eye(3), -axis, axis=0)[1:]
        corners = np.argwhere(np.diff(full, axis=axis, prepend=False, append=False))
        squares.append(corners[:, None] + np.array([0 * u, u, u + v, v]))
    grid = Frame(np.array(full.shape) / 2, max(*full.shape, 1))
    vertices = grid.to_unit(np.concatenate(squares).reshape(-1, 3))
    faces = np.arange(len(vertices)).reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]]
    return _mesh_scene(vertices, faces.reshape(-1, 3))


def _stack_scene(stack: LoopStack, show: str, highlight: Highlight, method: str) -> Scene:
    highlight = list(highlight)
    marked = _marked_points(stack, highlight)
    solid = Scene()
    if show != "loops" and len(marked):
        try:
            # Flat shading hides none of the facets that a print would have.
            solid = replace(_mesh_scene(*mesh_triangles(stack, method)[:2]), shading="flat")
            if method == "smooth" and stack.method is None and (show == "both" or marked.any()):
                from loopdraw.geometry.meshing.smooth.loops import with_curved_loops

                stack = with_curved_loops(stack)  # or the solid would hide their straight edges
                marked = _marked_points(stack, highlight)
        except InputError:
            show = "loops"  # they enclose nothing, and the picture shows why

    _, loop_starts, plane_starts = stack.packed
    planes = len(stack.heights)
    if len(solid.faces):
        colours = np.tile(
            [*palette.as_colours(palette.LOOP)[0], LINE_OPACITY_ON_SOLID], (len(marked), 1)
        )
    else:
        ramp = np.concatenate([palette.as_colours(stop) for stop in palette.LOOP_RAMP])
        along = np.repeat(np.linspace(0, len(ramp) - 1, planes), np.diff(loop_starts[plane_starts]))
        channels = [np.interp(along, np.arange(len(ramp)), values) for values in ramp.T]
        colours = np.column_stack([*channels, np.ones(len(marked))])
    width = LINE_WIDTH_ON_SOLID if len(solid.faces) else LINE_WIDTH
    widths = np.full(len(marked), min(width, 0.2 / planes))
    colours[marked] = [*palette.as_colours(palette.HIGHLIGHT)[0], 1]
    widths[marked] = HIGHLIGHT_WIDTH

    drawn = marked if show == "solid" else np.ones_like(marked)
    ends = (np.cumsum(drawn) - 1)[successors(loop_starts)[drawn]]
    return replace(solid, lines=Lines(stack.vertices[drawn], ends, colours[drawn], widths[drawn]))


def _marked_points(stack: LoopStack, highlight: Highlight) -> np.ndarray:
    points, loop_starts, plane_starts = stack.packed
    marked = np.zeros(len(points), bool)
    for plane, loop in highlight:
        check_count("a highlighted plane", plane, 0, len(stack.heights) - 1)
        first, last = plane_starts[plane : plane + 2]
        if loop is not None:
            first += check_count(f"a highlighted loop of plane {plane}", loop, 0, last - first - 1)
            last = first + 1
        marked[loop_starts[first] : loop_starts[last]] = True
    return marked
