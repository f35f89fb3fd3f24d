"""Random points on a mesh's surface, or along a stack's loops."""

from typing import Any

import numpy as np

from loopdraw.errors import InputError, check_count, check_seed
from loopdraw.geometry.indexing import successors
from loopdraw.geometry.spatial.visibility import Occluder
from loopdraw.geometry.stack import LoopStack
from loopdraw.limits import MAX_SAMPLED_POINTS

_MOST_ROUNDS = 20  # of rejection sampling
_CLEARANCE = 1e-4  # of the shape's size: doubled faces do not hide one another


def sample_surface(mesh: Any, count: int, seed: int = 0, visible: bool = False) -> np.ndarray:
    """Independent points, uniform over a mesh's area. Any prefix of them is uniform too.

    Args:
        mesh: Anything with `vertices` and `faces`.
        count: How many points.
        seed: The same seed gives the same points.
        visible: Reject points that cannot be seen from outside, such as those on buried faces.

    Returns:
        (count, 3) points in the mesh's coordinates.
    """
    count = check_count("count", count, 1, MAX_SAMPLED_POINTS)
    random = np.random.default_rng(check_seed(seed))
    vertices, faces = np.asarray(mesh.vertices, np.float64), np.asarray(mesh.faces, np.int64)
    corners = vertices[faces.reshape(-1, 3)]
    origins, sides = corners[:, 0], corners[:, 1:] - corners[:, :1]
    areas = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1)
    if not 0 < areas.sum() < np.inf:
        raise InputError("the mesh has no surface to sample")

    def draw(number: int) -> tuple[np.ndarray, np.ndarray]:
        chosen = _choose(areas, number, random)
        shares = random.random((number, 2))
        shares = np.where(shares[:, :1] + shares[:, 1:] > 1, 1 - shares, shares)
        return origins[chosen] + np.einsum("ij,ijk->ik", shares, sides[chosen]), chosen

    if not visible:
        return draw(count)[0]

    occluder = Occluder(np.array(vertices, order="C"), faces)
    clearance = _CLEARANCE * np.ptp(corners, axis=(0, 1)).max()
    kept, drawn = np.empty((0, 3)), 0
    for _ in range(_MOST_ROUNDS):
        share = (len(kept) + 1) / (drawn + 1) if drawn else 0.8
        points, chosen = draw(min(int(1.1 * (count - len(kept)) / share) + 64, MAX_SAMPLED_POINTS))
        by_face, seen = np.argsort(chosen), np.empty(len(points), bool)
        seen[by_face] = occluder.sees_sky(points[by_face, None], clearance=clearance)
        kept = np.concatenate([kept, points[seen]])
        drawn += len(points)
        if len(kept) >= count:
            return kept[:count]
    raise InputError("almost none of the mesh can be seen from outside")


def sample_loops(stack: LoopStack, count: int, seed: int = 0) -> np.ndarray:
    """(count, 3) independent (x, y, z) points, uniform over the length of `stack`'s loops."""
    count = check_count("count", count, 1, MAX_SAMPLED_POINTS)
    random = np.random.default_rng(check_seed(seed))
    vertices, starts = stack.vertices, stack.packed.loop_starts
    edges = vertices[successors(starts)] - vertices
    lengths = np.linalg.norm(edges, axis=1)
    if not lengths.sum() > 0:
        raise InputError("the stack has no loops to sample")
    chosen = _choose(lengths, count, random)
    return vertices[chosen] + random.random((count, 1)) * edges[chosen]


def _choose(weights: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """`count` independent indices, each as likely as its weight."""
    totals = np.cumsum(weights)
    marks = np.sort(random.random(count)) * totals[-1]  # sorted, the search stays in cache
    return random.permutation(np.searchsorted(totals[:-1], marks, side="right"))
