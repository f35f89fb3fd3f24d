"""Any mesh as solids that manifold3d can cut, with a vessel's own inside filled."""

import numpy as np
import shapely
from manifold3d import CrossSection, Manifold, ManifoldError, Mesh64, OpType

from loopdraw.errors import warn
from loopdraw.geometry.indexing import connect, label_rows, offsets, weld, without_unused
from loopdraw.geometry.meshing import mesh_triangles
from loopdraw.geometry.polygons import signed_area
from loopdraw.geometry.regions import region_loops
from loopdraw.geometry.slicing import slice_mesh
from loopdraw.geometry.slicing.cutting import inspect_mesh
from loopdraw.geometry.slicing.repair import repair_mesh
from loopdraw.geometry.surface.triangles import area_vectors, norms

_LOOSE_SHARE = 0.01  # of the surface: with more that bounds nothing, a mesh is rebuilt
_REBUILD_PLANES, _REBUILD_POINTS = 200, 128
_SEARCH_PLANES = 48  # in the search for a vessel's brim, and again to refine it
_MIN_MOUTH_SHARE = 0.02  # of the largest outline's area: a smaller hole is no vessel's inside
_MIN_CAPACITY = 0.15  # of the filled volume: a smaller hollow is a detail of the outside
_SUNKEN = 0.1  # of the height: a hollow this near the top is filled however small
_PLUG_OVERLAP = 1e-4  # of the shape's size


def to_manifold(
    vertices: np.ndarray, faces: np.ndarray, kept: np.ndarray | bool = True
) -> Manifold:
    """The solid that `faces` bound. It is empty unless they are closed and consistently wound.

    Later operations may merge faces that lie in one plane, except those that are `kept`.
    """
    arrays = np.array(vertices, np.float64, order="C"), np.array(faces, np.uint64, order="C")
    mesh = Mesh64(
        *arrays,
        face_id=np.arange(1, len(faces) + 1, dtype=np.uint64) * kept if np.any(kept) else None,
    )
    try:
        return Manifold(mesh)
    except ManifoldError:
        return Manifold()


def to_arrays(solid: Manifold) -> tuple[np.ndarray, np.ndarray]:
    """The (n, 3) vertices and (m, 3) faces of `solid`."""
    mesh = solid.to_mesh64()
    return np.array(mesh.vert_properties[:, :3]), mesh.tri_verts.astype(np.int64)


def difference(body: Manifold, cavity: Manifold, tolerance: float) -> Manifold:
    """`body` less `cavity`, without slivers along the cut. Uncut faces stay as they are."""
    old, (vertices, faces) = to_arrays(body)[0], to_arrays(body - cavity)
    labels, firsts = label_rows(np.concatenate([old, vertices]) + 0.0)
    uncut = (firsts[labels[len(old) :]] < len(old))[faces].all(axis=1)
    return to_manifold(vertices, faces, uncut).simplify(tolerance)


def shell_volumes(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shell of each face, and each shell's volume, which is negative for a sealed void."""
    roots, _ = connect(len(vertices), faces[:, :2].ravel(), faces[:, 1:].ravel())
    apexes, shells = np.unique(roots[faces[:, 0]], return_inverse=True)
    heights = vertices[faces[:, 0]] - vertices[apexes][shells]
    cones = np.einsum("ij,ij->i", area_vectors(vertices, faces), heights) / 3
    return shells, np.bincount(shells, cones)


def joined(meshes: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and faces of several meshes, as one."""
    starts = offsets(np.array([len(vertices) for vertices, _ in meshes]))
    faces = np.concatenate([faces + start for (_, faces), start in zip(meshes, starts)])
    return np.concatenate([vertices for vertices, _ in meshes]), faces


def closed_triangles(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Any mesh with Y up as a watertight one. One that is closed already is only welded."""
    for mesh in weld(vertices, faces), (vertices, faces):
        if to_manifold(*mesh).volume() > 0:
            return mesh
    return joined([to_arrays(body) for body in solid_bodies(vertices, faces, "y")])


def solid_bodies(vertices: np.ndarray, faces: np.ndarray, axis: str) -> list[Manifold]:
    """The separate bodies of any mesh, without their sealed voids.

    Shells that overlap are united. The faces are kept if they are closed, or can be closed by
    welding and by filling holes. Otherwise the solid is rebuilt from slices along `axis`,
    with a warning.
    """
    shells = _shells(vertices, faces) or _shells(*weld(vertices, faces))
    if not shells and not (shells := _repaired_shells(vertices, faces)):
        warn("its faces do not close round a solid, so its outside was rebuilt from slices")
        stack = slice_mesh((vertices, faces), axis, _REBUILD_PLANES, _REBUILD_POINTS, flats=True)
        shells = _shells(*mesh_triangles(stack, "loft")[:2])
    if len(shells) <= 1:
        return shells
    return _shells(*to_arrays(Manifold.batch_boolean(shells, OpType.Add)))


def _shells(vertices: np.ndarray, faces: np.ndarray) -> list[Manifold]:
    """Each shell as an outward solid; none unless all are closed. A void lies in its outer one."""
    if not len(faces) or (whole := to_manifold(vertices, faces)).is_empty():
        return []
    shells, volumes = shell_volumes(vertices, faces)
    if len(volumes) == 1 and volumes[0] > 0:
        return [whole]
    faces = np.where(volumes[shells, None] < 0, faces[:, ::-1], faces)[np.argsort(shells)]
    groups = np.split(faces, np.bincount(shells).cumsum()[:-1])
    return [
        to_manifold(*without_unused(vertices, some)) for some, size in zip(groups, volumes) if size
    ]


def _repaired_shells(vertices: np.ndarray, faces: np.ndarray) -> list[Manifold]:
    bounds, balanced = inspect_mesh(np.ascontiguousarray(vertices), faces)
    mesh = repair_mesh(vertices, faces, np.ptp(bounds, axis=0).max(), balanced, up=None)
    areas, closed = norms(area_vectors(mesh.vertices, mesh.faces)), mesh.windings != 0
    if areas[~closed].sum() > _LOOSE_SHARE * areas.sum():
        return []
    faces = np.where(mesh.windings[:, None] > 0, mesh.faces, mesh.faces[:, ::-1])[closed]
    # Shells that touch get vertices of their own.
    keys, corners = np.unique(
        mesh.shells[closed, None] * len(mesh.vertices) + faces, return_inverse=True
    )
    return _shells(mesh.vertices[keys % len(mesh.vertices)], corners.reshape(-1, 3))


def filled_to_brim(body: Manifold) -> tuple[Manifold, list[np.ndarray]]:
    """`body`, whose first axis is up, filled to the brim if it is a vessel or has a sunken top.

    A thin plug at each brim seals the space below it, and that void is then dropped. So a
    vessel's new wall can be thicker than its old one, and its outside is untouched.

    Returns:
        The filled body, and a point amid each of the vessel's former mouths.
    """
    mesh = to_arrays(body)
    mouths: list[np.ndarray] = []
    low, high = mesh[0][:, 0].min(), mesh[0][:, 0].max()
    overlap = _PLUG_OVERLAP * np.ptp(mesh[0], axis=0).max()
    for height, hole in _brims(mesh):
        outline = CrossSection(region_loops(hole.buffer(overlap, join_style="mitre")))
        plug = outline.extrude(overlap).transform(
            [[0, 0, 1, height - overlap], [1, 0, 0, 0], [0, 1, 0, 0]]
        )
        vertices, faces = to_arrays(body + plug)
        shells, volumes = shell_volumes(vertices, faces)
        vessel = -volumes.min() > _MIN_CAPACITY * volumes.max()
        if volumes.min() < 0 and (vessel or high - height < _SUNKEN * (high - low)):
            body = to_manifold(*without_unused(vertices, faces[shells == volumes.argmax()]))
            if vessel or mouths:
                middle = shapely.maximum_inscribed_circle(hole).coords[0]
                mouths = [point for point in mouths if not shapely.contains_xy(hole, *point[1:])]
                mouths.append(np.r_[height, middle])
    return body, mouths


def _brims(mesh: tuple[np.ndarray, np.ndarray]) -> list[tuple[float, shapely.Polygon]]:
    """From low to high: the last height at which each hole in the sections is closed, and it."""

    def holes(heights: np.ndarray) -> list[list[shapely.Polygon]]:
        planes = slice_mesh(mesh, "x", heights=heights, points=None).loops
        areas = [[signed_area(loop) for loop in loops] for loops in planes]
        least = _MIN_MOUTH_SHARE * max(max(some, default=0) for some in areas)
        return [
            [shapely.Polygon(loop) for loop, area in zip(*plane) if -area > least]
            for plane in zip(planes, areas)
        ]

    def is_moat(height: float, hole: shapely.Polygon) -> bool:
        (loops,) = slice_mesh(mesh, "x", heights=[height], points=None).loops
        islands = [
            a
            for loop in loops
            if (a := signed_area(loop)) > 0 and shapely.contains_xy(hole, *loop[0])
        ]
        return sum(islands) > _MIN_MOUTH_SHARE * hole.area

    low, high = mesh[0][:, 0].min(), mesh[0][:, 0].max()
    steps = (np.arange(_SEARCH_PLANES) + 0.493) / _SEARCH_PLANES
    heights = low + (high - low) * steps
    planes, brims = holes(heights), []
    for height, here, above in zip(heights, planes, [*planes[1:], []]):
        for hole in here:
            if not shapely.intersects(hole, above).any():
                brim, finer = (height, hole), height + (high - low) * steps / _SEARCH_PLANES
                for level, found in zip(finer, holes(finer)):
                    if not (same := [other for other in found if other.intersects(brim[1])]):
                        break
                    brim = level, max(same, key=lambda other: other.area)
                brims.append(brim)
    return [brim for brim in brims if not is_moat(*brim)]
