"""Find the closed parts of a triangle soup, and wind each one so that it bounds a solid."""

from typing import NamedTuple

import numpy as np

from loopdraw.geometry.indexing import connect, label_rows, weld
from loopdraw.geometry.surface.triangles import area_vectors, norms

_CRACK = 1e-3  # of the shape's size: open edges this close are one
_SMALL_HOLES = 0.08  # of a part's surface: holes that add up to less are capped
_PINHOLE = 0.001  # likewise, for one hole
_LARGE_HOLES = 0.45  # a part with more than this has no inner side
_NO_VOLUME = 1e-6  # of the shape's size: a part that is thinner is a sheet
_MEANT = 0.6  # the net share of a part's faces that must agree for its winding to be meant


class Parts(NamedTuple):
    """Distinct triangles, each either on a closed part or loose."""

    vertices: np.ndarray
    faces: np.ndarray
    windings: np.ndarray  # how the winding number rises behind each face; 0 if it is loose
    leanings: np.ndarray  # the same for a part with a wide opening, such as a bottomless box
    parts: np.ndarray
    sound: bool  # so nearly closed that what the winding leaves empty is meant to be
    assembled: bool  # of several pieces, and not closed as it was written


def find_parts(vertices: np.ndarray, faces: np.ndarray, size: float, balanced: bool) -> Parts:
    vertices, faces = weld(vertices, faces)
    faces, votes = _distinct(faces, np.ones(len(faces), np.int8))
    windings, parts = _closed_as_written(faces, votes, len(vertices))
    gaping = np.zeros(len(faces), bool)
    if len(rest := np.flatnonzero(windings == 0)):
        loose, loose_votes = _distinct(_close_cracks(vertices, faces[rest], size), votes[rest])
        vertices, loose, loose_windings, patches, loose_gaping = _close_patches(vertices, loose)
        keep = windings != 0
        caps = np.zeros(len(loose) - len(loose_votes), votes.dtype)
        faces = np.concatenate([faces[keep], loose])
        votes = np.concatenate([votes[keep], loose_votes, caps])
        parts = np.concatenate([parts[keep], patches + len(vertices)])
        windings = np.concatenate([windings[keep], loose_windings])
        gaping = np.concatenate([gaping[keep], loose_gaping])
    parts, _ = label_rows(parts[:, None])
    areas, volumes = _measure(vertices, faces, windings, parts)
    windings[(np.abs(volumes) <= _NO_VOLUME * size * areas)[parts]] = 0
    closed = areas[np.bincount(parts, (windings != 0) & ~gaping) > 0].sum() / max(
        areas.sum(), 1e-300
    )
    sound = bool(closed > (0.5 if balanced and votes.any() else 0.95))
    outward = np.sign(volumes).astype(np.int8)
    if sound:
        meant = np.bincount(parts, np.sign(votes * windings)) / np.bincount(parts)
        facing = outward * np.sign(meant) * (np.abs(meant) > _MEANT)
        outward[_cavities(vertices, faces, parts, np.abs(volumes), facing)] *= -1
    assembled = len(rest) > 0 and (len(areas) > 1 or not sound)
    windings *= outward[parts]
    leanings = (np.sign(windings) * gaping).astype(np.int8)
    return Parts(vertices, faces, windings * ~gaping, leanings, parts, sound, assembled)


def _distinct(faces: np.ndarray, votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each triangle once, and how many more times it was written that way round than the other."""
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
    """The votes of the connected parts that they close, else 0; and each face's part."""
    edges, directions, firsts = _edges(faces)
    open_sides = firsts[np.bincount(edges, directions * votes.repeat(3)) != 0]
    del edges, directions, firsts
    voted = faces[votes != 0]
    roots, _ = connect(vertex_count, voted[:, :2].ravel(), voted[:, 1:].ravel())
    broken = np.zeros(vertex_count, bool)
    broken[roots[faces.ravel()[open_sides]]] = True
    parts = roots[faces[:, 0]]
    return np.where(broken[parts], 0, votes), parts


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


def _close_patches(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, ...]:
    """Wind each patch of faces one way, and cap its holes if they are small.

    Gives the vertices and faces, and each face's winding, its patch, and whether that gapes.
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

    rim = firsts[sharing == 1]
    del edges, directions, firsts, sharing
    rim = rim[closed[patches[rim // 3]]]
    centres, caps = _caps(vertices, *_ends(faces, rim), patches[rim // 3])
    capped = np.concatenate([vertices, centres])
    holes = norms(area_vectors(capped, caps))
    areas = np.bincount(patches, norms(area_vectors(vertices, faces)), len(faces))
    # One lost triangle, or a pinhole, is no opening, so it counts for less.
    hole = caps[:, 2] - len(vertices)
    pinhole = np.bincount(hole, holes)[hole] < _PINHOLE * areas[patches[rim // 3]]
    holes[pinhole | (np.bincount(hole)[hole] == 3)] /= 4
    holes = np.bincount(patches[rim // 3], holes, len(faces))
    closed &= holes <= _LARGE_HOLES * areas
    windings *= closed[patches]
    gaping = closed & (holes > _SMALL_HOLES * areas)
    small = (closed & ~gaping)[patches[rim // 3]]
    beside = rim[small] // 3
    return (
        capped,
        np.concatenate([faces, caps[small]]),
        np.concatenate([windings, windings[beside]]),
        np.concatenate([patches, patches[beside]]),
        np.concatenate([gaping[patches], np.zeros(len(beside), bool)]),
    )


def _caps(
    vertices: np.ndarray, a: np.ndarray, b: np.ndarray, patches: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A new vertex amid each hole with the rim from `a` to `b`, and a fan of faces round it."""
    corners, firsts = label_rows(np.column_stack([np.concatenate([a, b]), np.tile(patches, 2)]))
    roots, _ = connect(len(firsts), corners[: len(a)], corners[len(a) :])
    holes, _ = label_rows(roots[corners[: len(a)], None])
    sums = [np.bincount(holes, column) for column in (vertices[a] + vertices[b]).T]
    centres = np.column_stack(sums) / (2 * np.bincount(holes)[:, None])
    return centres, np.column_stack([b, a, holes + len(vertices)])


def _measure(
    vertices: np.ndarray, faces: np.ndarray, windings: np.ndarray, parts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The area and the signed volume of each part."""
    normals = area_vectors(vertices, faces)
    apexes = np.empty(int(parts.max(initial=0)) + 1, np.int64)  # on the part, in case it is open
    apexes[parts] = faces[:, 0]
    cones = np.zeros(len(faces))
    for axis, places in enumerate(vertices.T):
        cones += normals[:, axis] * (places[faces[:, 0]] - places[apexes][parts]) / 3
    return np.bincount(parts, norms(normals)), np.bincount(parts, cones * windings)


def _cavities(
    vertices: np.ndarray,
    faces: np.ndarray,
    parts: np.ndarray,
    volumes: np.ndarray,
    facing: np.ndarray,
) -> np.ndarray:
    """The parts that were wound against the largest part whose box holds them."""
    if not facing.min() < 0 < facing.max():
        return np.empty(0, np.int64)
    low, high = np.full((3, len(volumes)), np.inf), np.full((3, len(volumes)), -np.inf)
    for axis in range(3):
        for corner in faces.T:
            np.minimum.at(low[axis], parts, vertices[corner, axis])
            np.maximum.at(high[axis], parts, vertices[corner, axis])
    slack = 1e-6 * (high - low).max()
    around = np.zeros(len(volumes))
    for part in np.argsort(volumes)[-1000:]:  # each larger one overrules the last
        held = (low >= low[:, [part]] - slack) & (high <= high[:, [part]] + slack)
        around[held.all(axis=0) & (volumes < volumes[part])] = facing[part]
    return np.flatnonzero(around * facing < 0)
