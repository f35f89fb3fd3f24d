"""Add a solid to a surface, or cut one out of it, keeping the surface's order and appearance."""

from contextlib import suppress

import numpy as np
from manifold3d import Manifold, ManifoldError, Mesh64

from loopdraw.editing.shapes import Solid
from loopdraw.editing.surface import Cuts, Surface, halves, meets, pieces
from loopdraw.errors import InputError
from loopdraw.geometry.indexing import label_rows
from loopdraw.geometry.spatial.nearest import nearest
from loopdraw.geometry.surface.triangles import area_vectors, norms
from loopdraw.geometry.surface.welding import keep_apart

SCRAP = 0.02  # of the solid's volume, or of the shape's if that is less
FLAT = 1e-5  # a volume below this times area^1.5 is none
SOUP_HALVINGS = 10  # of the edges of a soup that a cut passes through


def combined(surface: Surface, solid: Solid, subtract: bool) -> Surface:
    """The union of a surface and a closed `solid`, or their difference.

    A soup has no inside to join, so it gets the solid as one more overlapping piece.
    """
    tool = _manifold(*solid, len(surface.faces) + np.arange(len(solid[1])))
    if (found := _as_solid(surface)) is None:
        return _cut_soup(surface, solid, tool) if subtract else _beside(surface, *solid)
    body, turn = found
    result = (body - tool if subtract else body + tool).to_mesh64()
    vertices, faces = np.array(result.vert_properties), result.tri_verts.astype(np.int64)[:, ::turn]
    if not len(faces):
        raise InputError("the edit would leave nothing of the shape")
    parents = np.array(result.face_id, np.int64)
    made = np.unique(faces[parents >= len(surface.faces)])
    if len(made):
        vertices[made] = keep_apart(vertices[made])
    kept = ~_scraps(
        vertices, faces, parents >= len(surface.faces), SCRAP * min(tool.volume(), body.volume())
    )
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


def _as_solid(surface: Surface) -> tuple[Manifold, int] | None:
    """The solid that a surface bounds, if any, and -1 if its faces had to be turned over."""
    welded, firsts = surface.welded_faces()
    for vertices, faces in (surface.vertices[firsts], welded), (surface.vertices, surface.faces):
        rows = np.flatnonzero((faces != np.roll(faces, 1, axis=1)).all(axis=1))
        with suppress(ManifoldError):
            volumes = _shell_volumes(vertices, faces[rows])[1]
            turn = 1 if volumes.sum() > 0 else -1
            body = _manifold(vertices, faces[rows, ::turn], rows)
            # Two-sided faces pair up like a solid's, but enclose nothing, and manifold drops them.
            area = norms(area_vectors(vertices, faces)).sum()
            if body.surface_area() > 0.999 * area and body.volume() > FLAT * area**1.5:
                return body, turn
    return None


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
    """With more faces, which look like the surface near them.

    Args:
        shared: For each of their `vertices`, the same one of the surface, or -1.
        seamed: Whether the surface's looks jump. Then the faces all take those of one place, as
            stripes would lie between texture coordinates from either side of a seam.
    """
    if not len(faces):
        return surface
    used = np.unique(faces)
    origin = vertices[used[0]]
    beside = nearest(vertices[used] - origin, surface.vertices - origin)[1]
    if seamed:
        beside[:], shared = beside[np.argmax(shared[used] >= 0)], np.full(len(vertices), -1)
    faces_at = np.zeros(len(surface.vertices), np.int64)
    faces_at[surface.faces] = surface.sources[:, None]
    new = shared[used] < 0
    shared[used[new]] = len(surface.vertices) + np.arange(new.sum())
    sources = faces_at[beside[used.searchsorted(faces[:, 0])]]
    return surface.extended(
        vertices[used[new]], shared[faces], surface.attributes[beside[new]], sources
    )


def _cut_soup(surface: Surface, solid: Solid, tool: Manifold) -> Surface:
    """Drop what is in the solid, and line the gap with those of its faces that are in the soup."""
    from loopdraw.editing.sweeping import is_inside
    from loopdraw.geometry.slicing import slice_mesh

    def within(points: np.ndarray) -> np.ndarray:
        return np.array(tool.winding_number(np.array(points, order="C"))) > 0

    def rim(a: np.ndarray, b: np.ndarray) -> Cuts:
        """Where an edge enters the solid, by bisection."""
        edges = np.flatnonzero((starts_in := within(a)) != within(b))
        a, b, t = a[edges], b[edges], np.full(len(edges), 0.5)
        for step in 0.5 ** np.arange(2, 16) if len(edges) else ():
            t += np.where(within(a + t[:, None] * (b - a)) == starts_in[edges], step, -step)
        return edges, t

    def too_long(a: np.ndarray, b: np.ndarray) -> Cuts:
        return halves(meets(box, a, b) & (norms(b - a) > np.median(box[1] - box[0]) / 12))

    box = np.array([solid[0].min(axis=0), solid[0].max(axis=0)])
    sections = slice_mesh((surface.vertices, surface.faces), "z", 256, points=None)
    for _ in range(SOUP_HALVINGS):
        surface = surface.split(surface.faces_in(box), too_long)[0]
    if len(rows := surface.faces_in(box)):
        surface, rows = surface.split(rows, rim)
        gone = rows[within(surface.vertices[surface.faces[rows]].mean(axis=1))]
        surface = surface.pick(np.setdiff1d(np.arange(len(surface.faces)), gone))
    vertices, faces = solid
    lining = is_inside(sections, vertices[faces].mean(axis=1), cavities=False)
    lining &= norms(area_vectors(vertices, faces)) > 0
    return _beside(surface, vertices, faces[lining, ::-1])
