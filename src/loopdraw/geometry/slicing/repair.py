"""Mesh repair: find the closed shells of a triangle soup, and orient each to bound a solid.

A *shell* is a connected set of faces. Vertices are welded and repeated faces merged. Shells that
are not closed as written then have their cracks stitched, their orientation propagated across
manifold edges, and their small holes filled with fans. The sign of a shell's volume says which
side is out. A face's *vote* is how many more times it was written one way round than the other.
"""

from typing import NamedTuple

import numpy as np

from loopdraw.geometry.indexing import connect, label_rows, weld
from loopdraw.geometry.surface.triangles import area_vectors, norms

_CRACK = 1e-3  # of the shape's size: open edges this close are one
_SMALL_HOLES = 0.08  # of a shell's surface: holes that add up to less are capped
_PINHOLE = 0.001  # likewise, for one hole
_LARGE_HOLES = 0.45  # a shell with more than this has no inner side
_FLAT_HOLES = 0.9  # and one with more than this is not even a dish
_MOUTH = 0.01  # of the square of the shape's size: the least area of a bowl's opening
_NO_VOLUME = 1e-6  # of the shape's size: a shell that is thinner is a sheet
_MAJORITY = 0.6  # the net share of a shell's faces that must agree for its orientation to count
_CLOSED_SHARE = 0.95  # of the surface: with more in closed shells, the mesh is mostly closed
_CLOSED_SHARE_IF_BALANCED = 0.5


class RepairedMesh(NamedTuple):
    """Distinct triangles, each either on a closed shell or *loose*."""

    vertices: np.ndarray
    faces: np.ndarray
    windings: np.ndarray  # how the winding number rises behind each face; 0 if it is loose
    open_windings: np.ndarray  # the same for a wide-open shell, such as a box with no bottom
    shells: np.ndarray  # of each face
    mostly_closed: bool  # so that space with winding number 0 can be trusted to be empty
    assembled: bool  # of several pieces, and not closed as it was written
    open_edges: int  # those with only one face


def repair_mesh(
    vertices: np.ndarray, faces: np.ndarray, size: float, balanced: bool, up: np.ndarray | None
) -> RepairedMesh:
    """Repair a mesh whose longest side is `size`. `balanced` is from `inspect_mesh`.

    Given the unit vector `up`, a wide opening that faces up is not filled if another open shell
    may line it, as the inner wall of a bowl does. Given None, a solid is wanted: a shell that is
    most of the mesh has even its widest openings filled.
    """
    vertices, faces = weld(vertices, faces)
    faces, votes = _distinct(faces, np.ones(len(faces), np.int8))
    windings, shells = _closed_as_written(faces, votes, len(vertices))
    wide_open = np.zeros(len(faces), bool)
    open_edges = 0
    if len(rest := np.flatnonzero(windings == 0)):
        loose, loose_votes = _distinct(_close_cracks(vertices, faces[rest], size), votes[rest])
        open_edges = int((np.bincount(_edges(loose)[0]) == 1).sum())
        body_area = norms(area_vectors(vertices, faces)).sum() / 2 if up is None else np.inf
        closed_patches = _close_patches(vertices, loose, body_area, size, up)
        vertices, loose, loose_windings, patches, loose_wide_open = closed_patches
        keep = windings != 0
        caps = np.zeros(len(loose) - len(loose_votes), votes.dtype)
        faces = np.concatenate([faces[keep], loose])
        votes = np.concatenate([votes[keep], loose_votes, caps])
        shells = np.concatenate([shells[keep], patches + len(vertices)])
        windings = np.concatenate([windings[keep], loose_windings])
        wide_open = np.concatenate([wide_open[keep], loose_wide_open])
    shells, _ = label_rows(shells[:, None])
    areas, volumes = _measure(vertices, faces, windings, shells)
    windings[(np.abs(volumes) <= _NO_VOLUME * size * areas)[shells]] = 0
    closed = areas[np.bincount(shells, (windings != 0) & ~wide_open) > 0].sum()
    closed /= max(areas.sum(), 1e-300)
    needed = _CLOSED_SHARE_IF_BALANCED if balanced and votes.any() else _CLOSED_SHARE
    mostly_closed = bool(closed > needed)
    outward = np.sign(volumes).astype(np.int8)
    if mostly_closed:
        agreement = np.bincount(shells, np.sign(votes * windings)) / np.bincount(shells)
        facing = outward * np.sign(agreement) * (np.abs(agreement) > _MAJORITY)
        outward[_cavities(vertices, faces, shells, np.abs(volumes), facing)] *= -1
    assembled = len(rest) > 0 and (len(areas) > 1 or not mostly_closed)
    windings *= outward[shells]
    open_windings = (np.sign(windings) * wide_open).astype(np.int8)
    return RepairedMesh(
        vertices,
        faces,
        windings * ~wide_open,
        open_windings,
        shells,
        mostly_closed,
        assembled,
        open_edges,
    )


def _distinct(faces: np.ndarray, votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each triangle once, with its vertices in rising order, and its vote for that order."""
    a, b, c = faces.T
    proper = (a != b) & (b != c) & (c != a)
    rising = (a < b) ^ (b < c) ^ (c < a)
    votes = np.where(rising, -votes, votes)[proper]
    faces = faces[proper]
    faces.sort(axis=1)
    labels, firsts = label_rows(faces)
    return faces.take(firsts, axis=0), np.bincount(labels, votes).astype(np.int32)


def _edges(faces: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For every side of every face, its edge and direction (1 or -1); each edge's first side."""
    ahead = faces[:, [1, 2, 0]].ravel()
    directions = np.where(faces.ravel() < ahead, np.int8(1), np.int8(-1))
    keys = np.minimum(faces.ravel(), ahead) << 32
    keys |= np.maximum(faces.ravel(), ahead, out=ahead)
    del ahead
    edges, firsts = label_rows(keys[:, None])
    return edges, directions, firsts


def _ends(faces: np.ndarray, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return faces[sides // 3, sides % 3], faces[sides // 3, (sides + 1) % 3]


def _closed_as_written(
    faces: np.ndarray, votes: np.ndarray, vertex_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each face's vote if its shell is closed by the votes, else 0; and each face's shell."""
    edges, directions, firsts = _edges(faces)
    open_sides = firsts[np.bincount(edges, directions * votes.repeat(3)) != 0]
    del edges, directions, firsts
    voted = faces[votes != 0]
    roots, _ = connect(vertex_count, voted[:, :2].ravel(), voted[:, 1:].ravel())
    broken = np.zeros(vertex_count, bool)
    broken[roots[faces.ravel()[open_sides]]] = True
    shells = roots[faces[:, 0]]
    return np.where(broken[shells], 0, votes), shells


def _close_cracks(vertices: np.ndarray, faces: np.ndarray, size: float) -> np.ndarray:
    """Merge the ends of open edges that are much nearer to each other than the edges are long."""
    edges, _, firsts = _edges(faces)
    a, b = _ends(faces, firsts[np.bincount(edges) == 1])
    if not len(a):
        return faces
    reach = np.full(len(vertices), np.inf)
    lengths = np.minimum(norms(vertices[a] - vertices[b]) / 4, _CRACK * size)
    np.minimum.at(reach, np.concatenate([a, b]), np.tile(lengths, 2))
    loose = np.flatnonzero(reach < np.inf)
    points, reach = vertices[loose], reach[loose]
    # Points that are near share a cell in one of these shifted grids, of one size or the other.
    links = []
    for cell in (4 * _CRACK * size, _CRACK * size / 2):
        for shift in (0.1, 0.35, 0.6, 0.85):
            cells, leaders = label_rows(np.floor((points - points[0]) / cell + shift) + 0.0)
            leaders = leaders[cells]
            near = norms(points - points[leaders]) < np.minimum(reach, reach[leaders])
            links.append(loose[[np.flatnonzero(near), leaders[near]]])
    return connect(len(vertices), *np.concatenate(links, axis=1))[0][faces]


def _close_patches(
    vertices: np.ndarray, faces: np.ndarray, body_area: float, size: float, up: np.ndarray | None
) -> tuple[np.ndarray, ...]:
    """Orient each manifold patch of faces consistently, and fill its holes if they are small.

    A patch larger than `body_area` has its holes filled unless it is nearly flat.

    Returns:
        The vertices and faces, and each face's winding, patch, and whether that is wide open.
    """
    edges, directions, firsts = _edges(faces)
    sharing = np.bincount(edges)
    second = sharing[edges] == 2
    second[firsts] = False
    second = np.flatnonzero(second)
    first = firsts[edges[second]]
    clash = directions[first] == directions[second]
    patches, flips = connect(len(faces), first // 3, second // 3, clash)
    windings = (1 - 2 * (flips & 1)).astype(np.int32)
    closed = np.ones(len(faces), bool)
    closed[patches[first[clash == (windings[first // 3] == windings[second // 3])] // 3]] = False
    del first, second, flips

    # Where more than two faces meet, a patch is closed only if its own sides there cancel.
    sides = np.flatnonzero((sharing > 2)[edges])
    groups, _ = label_rows(np.column_stack([edges[sides], patches[sides // 3]]))
    net = np.bincount(groups, directions[sides] * windings[sides // 3])
    closed[patches[sides[net[groups] != 0] // 3]] = False

    border = firsts[sharing == 1]
    several_open = len(np.unique(patches[border // 3])) > 1
    del edges, directions, firsts, sharing
    border = border[closed[patches[border // 3]]]
    centres, caps = _caps(vertices, *_ends(faces, border), patches[border // 3])
    capped = np.concatenate([vertices, centres])
    holes = norms(area_vectors(capped, caps))
    areas = np.bincount(patches, norms(area_vectors(vertices, faces)), len(faces))
    # A missing triangle or a pinhole is probably damage, not design, so it counts for less.
    hole = caps[:, 2] - len(vertices)
    pinhole = np.bincount(hole, holes)[hole] < _PINHOLE * areas[patches[border // 3]]
    holes[pinhole | (np.bincount(hole)[hole] == 3)] /= 4
    mouths = np.zeros(len(faces), bool)
    if up is not None and several_open:
        spans = np.abs(np.bincount(hole, area_vectors(capped, caps) @ up))
        levels = np.bincount(patches, vertices[faces[:, 0]] @ up) / np.bincount(patches).clip(1)
        high = centres[hole] @ up > levels[patches[border // 3]]
        wide = (spans > _MOUTH * size**2) & (np.bincount(hole) > 3)
        mouths[patches[border // 3][wide[hole] & high]] = True
    holes = np.bincount(patches[border // 3], holes, len(faces))
    holes[(areas > body_area) & (holes < _FLAT_HOLES * areas)] = 0
    closed &= holes <= _LARGE_HOLES * areas
    windings *= closed[patches]
    wide_open = closed & (mouths | (holes > _SMALL_HOLES * areas))
    small = (closed & ~wide_open)[patches[border // 3]]
    beside = border[small] // 3
    return (
        capped,
        np.concatenate([faces, caps[small]]),
        np.concatenate([windings, windings[beside]]),
        np.concatenate([patches, patches[beside]]),
        np.concatenate([wide_open[patches], np.zeros(len(beside), bool)]),
    )


def _caps(
    vertices: np.ndarray, a: np.ndarray, b: np.ndarray, patches: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A new vertex amid each hole with the border from `a` to `b`, and a fan of faces round it."""
    corners, firsts = label_rows(np.column_stack([np.concatenate([a, b]), np.tile(patches, 2)]))
    roots, _ = connect(len(firsts), corners[: len(a)], corners[len(a) :])
    holes, _ = label_rows(roots[corners[: len(a)], None])
    sums = [np.bincount(holes, column) for column in (vertices[a] + vertices[b]).T]
    centres = np.column_stack(sums) / (2 * np.bincount(holes)[:, None])
    return centres, np.column_stack([b, a, holes + len(vertices)])


def _measure(
    vertices: np.ndarray, faces: np.ndarray, windings: np.ndarray, shells: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The area and the signed volume of each shell."""
    normals = area_vectors(vertices, faces)
    apexes = np.empty(int(shells.max(initial=0)) + 1, np.int64)  # on the shell, in case it is open
    apexes[shells] = faces[:, 0]
    cones = np.zeros(len(faces))
    for axis, places in enumerate(vertices.T):
        cones += normals[:, axis] * (places[faces[:, 0]] - places[apexes][shells]) / 3
    return np.bincount(shells, norms(normals)), np.bincount(shells, cones * windings)


def _cavities(
    vertices: np.ndarray,
    faces: np.ndarray,
    shells: np.ndarray,
    volumes: np.ndarray,
    facing: np.ndarray,
) -> np.ndarray:
    """The shells that were oriented opposite to the largest shell whose box holds them."""
    if not facing.min() < 0 < facing.max():
        return np.empty(0, np.int64)
    low, high = np.full((3, len(volumes)), np.inf), np.full((3, len(volumes)), -np.inf)
    for axis in range(3):
        for corner in faces.T:
            np.minimum.at(low[axis], shells, vertices[corner, axis])
            np.maximum.at(high[axis], shells, vertices[corner, axis])
    slack = 1e-6 * (high - low).max()
    around = np.zeros(len(volumes))
    for shell in np.argsort(volumes)[-1000:]:  # each larger one overrules the last
        held = (low >= low[:, [shell]] - slack) & (high <= high[:, [shell]] + slack)
        around[held.all(axis=0) & (volumes < volumes[shell])] = facing[shell]
    return np.flatnonzero(around * facing < 0)
