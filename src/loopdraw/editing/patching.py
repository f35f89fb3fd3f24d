"""Close the openings that removed faces leave, with patches that continue the wall."""

from collections.abc import Iterator

import numpy as np
import shapely

from loopdraw.editing.surface import Surface
from loopdraw.errors import InputError
from loopdraw.geometry.indexing import connect, cycles
from loopdraw.geometry.surface.triangles import area_vectors, norms

PATCH_EDGE = 1 / 28  # of the rim's length
REMESHING_ROUNDS = 10
MIN_FACING = 0.25  # the cosine to the opening below which a face is round a corner from it


def patched(surface: Surface, gone: np.ndarray) -> Surface:
    """`surface` without the faces that are `gone`, and with a patch in each opening."""
    if gone.all():
        raise InputError("the edit would leave nothing of the shape")
    faces = surface.welded_faces()[0]
    count, heads = faces.max() + 1, np.roll(faces, -1, axis=1)
    cut = np.isin(faces * count + heads, (heads * count + faces)[gone]) & ~gone[:, None]
    for neighbours, corners in rims(faces, cut):
        surface = _with_patch(surface, surface.faces[neighbours, corners][::-1], neighbours[::-1])
    return surface.pick(np.r_[np.flatnonzero(~gone), len(faces) : len(surface.faces)])


def rims(faces: np.ndarray, cut: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The closed chains among the (m, 3) `cut` edges, as faces and the corners that they start at.

    A soup's chains may not close, and are left out.
    """
    rows, corners = np.nonzero(cut)
    count, tails, heads = faces.max() + 1, faces[rows, corners], faces[rows, (corners + 1) % 3]
    labels = connect(count, tails, heads)[0]
    balance = np.bincount(tails, minlength=count) - np.bincount(heads, minlength=count)
    whole = ~np.isin(labels[tails], labels[balance != 0])
    rows, corners, tails, heads = rows[whole], corners[whole], tails[whole], heads[whole]
    following = np.empty(len(rows), np.int64)
    # A two-sided rim runs both ways, and this order keeps each way from turning back.
    following[np.lexsort((tails, heads))] = np.lexsort((-heads, tails))
    order, starts = cycles(following)
    chains = [x for chain in np.split(order, starts[1:-1]) for x in _simple(chain, tails[chain])]
    return [(rows[x], corners[x]) for x in chains if len(x) > 2]


def _simple(edges: np.ndarray, tails: np.ndarray) -> Iterator[list[int]]:
    """A closed chain of `edges` as chains that each pass a vertex once."""
    path: dict[int, int] = {}
    for tail, edge in zip(tails.tolist(), edges.tolist()):
        chain = []
        while tail in path:
            chain.append(path.popitem()[1])
        yield chain[::-1]
        path[tail] = edge
    yield list(path.values())


def ring_normal(ring: np.ndarray) -> np.ndarray:
    """The unit vector about which the (n, 3) `ring` runs anticlockwise (Newell's method)."""
    local = ring - ring.mean(axis=0)
    normal = np.cross(local, np.roll(local, -1, axis=0)).sum(axis=0)
    return normal / (np.linalg.norm(normal) + 1e-300)


def flattened(ring: np.ndarray) -> np.ndarray:
    """(n, 2) a ring as it is seen against its normal."""
    normal = ring_normal(ring)
    across = np.linalg.svd(normal[None])[2][1]
    return (ring - ring.mean(axis=0)) @ np.column_stack([across, np.cross(normal, across)])


def _with_patch(surface: Surface, rim: np.ndarray, neighbours: np.ndarray) -> Surface:
    """With a thin plate across the vertices `rim`, which goes on as its `neighbours` slope.

    It is triangulated, refined and faired, as in Liepa's "Filling holes in meshes" (2003).
    """
    from manifold3d import triangulate

    from loopdraw.geometry.meshing.smooth.fairing import thin_plate
    from loopdraw.geometry.meshing.smooth.remeshing import remesh

    ring, count = surface.vertices[rim], len(rim)
    edges = ring - np.roll(ring, 1, axis=0)  # each is its neighbour's
    size = norms(edges).sum() + 1e-300
    centre = np.average(ring, axis=0, weights=norms(edges) + 1e-300)
    points, edges, flat = (ring - centre) / size, edges / size, flattened(ring)
    if shapely.linearrings(flat).is_simple and flat.any():
        faces = triangulate([flat / size]).astype(np.int64)
    else:
        around, points = np.arange(count), np.vstack([points, np.zeros(3)])
        faces = np.column_stack([around, np.roll(around, -1), np.full(count, count)])
    sizes, fixed = np.full(len(points), PATCH_EDGE), np.arange(len(points)) < count
    points, faces, _ = remesh(points, faces, fixed, sizes, REMESHING_ROUNDS)

    normal, facing = ring_normal(ring), area_vectors(surface.vertices, surface.faces[neighbours])
    facing /= norms(facing)[:, None] + 1e-300
    facing[facing @ normal < MIN_FACING] = normal
    # The slopes are averaged along the rim, so that no stray sliver kinks the patch.
    along = (lengths := norms(edges)).cumsum()
    apart = np.abs((along[:, None] - along + 0.5) % 1 - 0.5) / PATCH_EDGE
    facing = (np.exp(-(apart**2)) * (lengths + 1e-300)) @ facing
    facing /= norms(facing)[:, None] + 1e-300
    inwards, flux = np.cross(facing, edges), np.zeros_like(points)
    flux[:count] = (inwards + np.roll(inwards, -1, axis=0)) / 2
    numbers = np.arange(len(points))
    for _ in range(2 if len(points) > count else 0):  # the second time, with better weights
        points = thin_plate(points, faces, numbers < count, flux, numbers)

    weights = (np.square(points[count:, None] - points[:count]).sum(axis=2) + 1e-12) ** -1.5
    attributes = weights @ surface.attributes[rim] / weights.sum(axis=1, keepdims=True)
    numbers = np.r_[rim, len(surface.vertices) + np.arange(len(points) - count)]
    source = surface.sources[neighbours[0]]
    return surface.extended(centre + size * points[count:], numbers[faces], attributes, source)
