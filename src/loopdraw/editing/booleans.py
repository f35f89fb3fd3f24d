"""Add a solid to a surface, or cut one out of it, keeping the surface's order and appearance."""

import numpy as np
from manifold3d import Manifold, ManifoldError, Mesh64

from loopdraw.editing.patching import rims
from loopdraw.editing.shapes import Solid
from loopdraw.editing.surface import Surface, mutual_twins, pieces
from loopdraw.errors import InputError
from loopdraw.geometry.indexing import label_rows
from loopdraw.geometry.spatial.nearest import nearest
from loopdraw.geometry.surface.triangles import area_vectors, norms
from loopdraw.geometry.surface.welding import keep_apart

SCRAP = 0.02  # of the solid's volume, or of the shape's if that is less
FLAT = 1e-5  # a volume below this times area^1.5 is none
ROOT_POINTS = 24  # of a new part that are nearest to the surface, and choose its colour
MAX_GAPS = 0.25  # of a sheet's area: with no more missing, it still bounds a solid
SOUP_DETAIL = 12  # a soup's edges across the solid that is cut from it


def combined(surface: Surface, solid: Solid, subtract: bool) -> Surface:
    """The union of a surface and a closed `solid`, or their difference.

    A scan with gaps is joined as if it were closed. A soup has no inside to join, so it gets the
    solid as one more overlapping piece.
    """
    count = len(surface.faces)
    tool = _manifold(*solid, count + np.arange(len(solid[1])))
    if (found := _as_solid(surface, lids := count + len(solid[1]))) is None:
        return _cut_soup(surface, solid, tool) if subtract else _beside(surface, *solid)
    body, turn = found
    result = (body - tool if subtract else body + tool).to_mesh64()
    vertices, faces = np.array(result.vert_properties), result.tri_verts.astype(np.int64)[:, ::turn]
    if not len(faces):
        raise InputError("the edit would leave nothing of the shape")
    parents = np.array(result.face_id, np.int64)
    new = (parents >= count) & (parents < lids)
    if len(made := np.unique(faces[new])):
        vertices[made] = keep_apart(vertices[made])
    scraps = _scraps(vertices, faces, new, SCRAP * min(tool.volume(), body.volume()))
    kept = ~scraps & (parents < lids)
    return _restored(surface, vertices, faces[kept], parents[kept])


def _scraps(vertices: np.ndarray, faces: np.ndarray, new: np.ndarray, volume: float) -> np.ndarray:
    """Which faces are of a chip or a trapped bubble: a shell with `new` faces, under `volume`."""
    shells, volumes = _shell_volumes(vertices, faces)
    return ((np.abs(volumes) < volume) & (np.bincount(shells, new) > 0))[shells]


def _shell_volumes(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each face's shell, and the signed volumes by shell."""
    shells = pieces(faces, len(vertices))[faces[:, 0]]
    arms = vertices[faces[:, 0]] - vertices[shells]
    return shells, np.bincount(shells, (arms * area_vectors(vertices, faces)).sum(axis=1) / 3)


def _as_solid(surface: Surface, lids: int) -> tuple[Manifold, int] | None:
    """The solid that a surface bounds, if any, and -1 if its faces had to be turned over.

    The faces that close any gaps in it are numbered from `lids`.
    """
    faces, firsts = surface.welded_faces()
    rows = np.flatnonzero((faces != np.roll(faces, 1, axis=1)).all(axis=1))
    vertices, faces = _with_lids(surface.vertices[firsts], faces[rows])
    numbers = np.r_[rows, lids : lids + len(faces) - len(rows)]
    turn = 1 if _shell_volumes(vertices, faces)[1].sum() > 0 else -1
    try:
        body = _manifold(vertices, faces[:, ::turn], numbers)
    except ManifoldError:
        return None
    # Two-sided faces pair up like a solid's, but enclose nothing, and manifold drops them.
    area = norms(area_vectors(vertices, faces)).sum()
    is_solid = body.surface_area() > 0.999 * area and body.volume() > FLAT * area**1.5
    return (body, turn) if is_solid else None


def _with_lids(vertices: np.ndarray, faces: np.ndarray) -> Solid:
    """One sheet with a fan of triangles over each small gap; any other mesh as it is."""
    border = mutual_twins(faces).reshape(-1, 3) < 0
    if not border.any() or np.ptp(pieces(faces, len(vertices))[faces[:, 0]]):
        return vertices, faces
    points, fans = [vertices], [faces]
    for number, rim in enumerate(rims(faces, border), len(vertices)):
        points.append(vertices[ring := faces[rim]].mean(axis=0, keepdims=True))
        fans.append(np.column_stack([np.roll(ring, -1), ring, np.full(len(ring), number)]))
    areas = norms(area_vectors(*(lidded := (np.vstack(points), np.vstack(fans)))))
    small = areas[len(faces) :].sum() < MAX_GAPS * areas[: len(faces)].sum()
    return lidded if small else (vertices, faces)


def _manifold(vertices: np.ndarray, faces: np.ndarray, numbers: np.ndarray) -> Manifold:
    arrays = np.array(vertices, order="C"), np.array(faces, np.uint64, order="C")
    return Manifold(Mesh64(*arrays, face_id=numbers.astype(np.uint64)))


def _restored(
    old: Surface, vertices: np.ndarray, faces: np.ndarray, parents: np.ndarray
) -> Surface:
    """A boolean's result on the `old` vertices. `parents` past the old faces are the solid's."""
    order = np.argsort(parents, kind="stable")
    faces, parents = faces[order], parents[order]
    own = parents < len(old.faces)
    added, faces, parents = faces[~own], faces[own], parents[own]
    labels = label_rows(np.vstack([old.vertices, vertices]) + 0.0)[0]
    was, now = labels[old.faces[parents]], labels[len(old.vertices) :][faces]
    same = now[:, :, None] == was[:, None, :]
    corners = np.take_along_axis(old.faces[parents], same.argmax(axis=2), axis=1)

    # A corner on the cut takes its attributes from within its parent face.
    rows, columns = np.nonzero(~same.any(axis=2))
    made, triangles = faces[rows, columns], old.faces[parents[rows]]
    a, b, c = (old.vertices[triangles[:, i]] - vertices[made] for i in range(3))
    shares = np.column_stack([norms(np.cross(*pair)) for pair in ((b, c), (c, a), (a, b))]) + 1e-300
    shares /= shares.sum(axis=1, keepdims=True)
    attributes = np.einsum("ni,nik->nk", shares, old.attributes[triangles])
    keys = [made, attributes.round(4) + 0.0] if (seamed := _has_seams(old)) else [made]
    distinct, firsts = label_rows(np.column_stack(keys))
    corners[rows, columns] = len(old.vertices) + distinct
    kept = Surface(
        np.vstack([old.vertices, vertices[made[firsts]]]),
        corners,
        np.vstack([old.attributes, attributes[firsts]]),
        old.sources[parents],
    )
    shared = np.full(len(vertices), -1)
    shared[faces] = corners
    return _with_faces(kept, vertices, added, shared, seamed).without_unused()


def _has_seams(surface: Surface) -> bool:
    return bool(surface.attributes.size) and len(surface.welded_faces()[1]) < len(surface.vertices)


def _beside(surface: Surface, vertices: np.ndarray, faces: np.ndarray) -> Surface:
    """With more faces, which share no vertex with it."""
    return _with_faces(surface, vertices, faces, np.full(len(vertices), -1), _has_seams(surface))


def _with_faces(
    surface: Surface, vertices: np.ndarray, faces: np.ndarray, shared: np.ndarray, seamed: bool
) -> Surface:
    """With more faces, which all look as the surface does where they meet it.

    Args:
        shared: For each of their `vertices`, the same one of the surface, or -1.
        seamed: Whether the surface's looks jump. Then no vertex is shared, as stripes would lie
            between texture coordinates from either side of a seam.
    """
    if not len(faces):
        return surface
    used = np.unique(faces)
    origin = vertices[used[0]]
    gaps, beside = nearest(vertices[used] - origin, surface.vertices - origin)
    roots = beside[gaps <= np.sort(gaps)[min(len(gaps) - 1, ROOT_POINTS)]]
    looks = surface.attributes[roots]
    root = roots[np.abs(looks - np.median(looks, axis=0)).sum(axis=1).argmin()]
    shared = np.full(len(vertices), -1) if seamed else shared
    new = used[shared[used] < 0]
    shared[new] = len(surface.vertices) + np.arange(len(new))
    source = surface.sources[(surface.faces == root).any(axis=1).argmax()]
    attributes = surface.attributes[np.full(len(new), root)]
    return surface.extended(vertices[new], shared[faces], attributes, source)


def _cut_soup(soup: Surface, solid: Solid, tool: Manifold) -> Surface:
    """Drop what is in the solid, and line the gap with what it would leave in a solid like it."""
    box = np.array([solid[0].min(axis=0), solid[0].max(axis=0)])
    like, detail = soup.solidified(), np.median(box[1] - box[0]) / SOUP_DETAIL
    trimmed, gone = soup.subdivided(box, detail).parted(
        lambda points: np.array(tool.winding_number(np.array(points, order="C"))) > 0,
        box,
        min(detail, (box[1] - box[0]).min() / 2),
    )
    if gone.all():
        raise InputError("the edit would leave nothing of the shape")
    cut = (_manifold(like.vertices, like.faces, np.zeros(len(like.faces))) - tool).to_mesh64()
    lining = cut.tri_verts.astype(np.int64)[np.array(cut.face_id) > 0]
    return _beside(trimmed.pick(np.flatnonzero(~gone)), np.array(cut.vert_properties), lining)
