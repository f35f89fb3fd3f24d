"""Measures of shapes, and of sets of shapes. They take (n, 3) points, and move or scale nothing.

MMD and coverage are from Achlioptas et al. (2018), and 1-NNA as used by Yang et al. (2019).
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from loopdraw.errors import InputError
from loopdraw.geometry.branches import longest_loose_branch
from loopdraw.geometry.slicing import slice_mesh
from loopdraw.geometry.spatial.nearest import PointTree, nearest, nearest_both
from loopdraw.geometry.surface.sampling import sample_surface
from loopdraw.parallel import on_all_cores

Clouds = Sequence[np.ndarray] | np.ndarray

CHAMFER_POINTS = 10_000
COARSE_POINTS = 1_024
_SHORTLIST = 6  # candidates that `near_chamfers` measures in full
_PROBES, _JUDGED = 512, 500  # of `spacing`: points of a distance field; shapes in its median
LOOSE_END_PLANES, LOOSE_END_SHARE = 150, 0.04


def surface_points(mesh: Any, count: int, seed: int = 0) -> np.ndarray:
    """(count, 3) points spread by area over a solid, or over a triangle soup's visible part."""
    return sample_surface(mesh, count, seed, visible=not is_single_solid(mesh))


def chamfer(a: ArrayLike, b: ArrayLike) -> float:
    """The Chamfer distance between (n, 3) and (m, 3) points, in squared units.

    mean_i min_j |a_i - b_j|² + mean_j min_i |a_i - b_j|²
    """
    return sum(directed_chamfers(a, b))


def directed_chamfers(a: ArrayLike, b: ArrayLike) -> tuple[float, float]:
    """The two terms of `chamfer`: from `a` to `b`, and from `b` to `a`."""
    there, back = (float(squared.mean(dtype=np.float64)) for squared, _ in nearest_both(a, b))
    return there, back


def precision_recall(
    predicted: ArrayLike, true: ArrayLike, threshold: ArrayLike
) -> tuple[Any, Any]:
    """The shares of predicted and of true points closer than `threshold` to the other set.

    Several thresholds give arrays, from one neighbour search.
    """
    limits = np.square(threshold)[..., None]
    precision, recall = (
        (squared < limits).mean(-1) for squared, _ in nearest_both(predicted, true)
    )
    return precision, recall


def harmonic_mean(precision: Any, recall: Any) -> Any:
    """2PR / (P + R), elementwise; 0 where both are 0."""
    return 2 * precision * recall / np.maximum(precision + recall, 1e-300)


def f_score(a: ArrayLike, b: ArrayLike, threshold: ArrayLike) -> Any:
    """The F-score of two point sets (Knapitsch et al. 2017), from 0 to 1.

    It is the harmonic mean of `precision_recall` at `threshold`, an unsquared distance in the units
    of the points. Several thresholds give an array.
    """
    return harmonic_mean(*precision_recall(a, b, threshold))


def chamfer_matrix(rows: Clouds, columns: Clouds | None = None) -> np.ndarray:
    """The Chamfer distance of every pair, on all cores. No `columns`: `rows` among themselves."""
    first = [PointTree(cloud) for cloud in rows]
    second = first if columns is None else [PointTree(cloud) for cloud in columns]

    def one_way(sources: list[PointTree], targets: list[PointTree]) -> np.ndarray:
        means = on_all_cores(
            lambda tree: [tree.mean_squared_to(target) for target in targets], sources, "Comparing"
        )
        return np.reshape(means, (len(sources), len(targets)))

    forward = one_way(first, second)
    return forward + (forward if columns is None else one_way(second, first)).T


def coarse_chamfers(rows: Clouds, columns: Clouds) -> np.ndarray:
    """`chamfer_matrix` on the first `COARSE_POINTS` points of each cloud."""
    return chamfer_matrix(*([cloud[:COARSE_POINTS] for cloud in side] for side in (rows, columns)))


def near_chamfers(
    rows: Clouds, columns: Clouds, both_ways: bool = False, coarse: np.ndarray | None = None
) -> np.ndarray:
    """`chamfer_matrix` for finding each row's nearest column; if `both_ways`, the reverse too.

    Every pair is ranked on `coarse_chamfers`, which may be given. Only the nearest few are then
    measured in full, and the other entries are infinite.
    """
    coarse = coarse_chamfers(rows, columns) if coarse is None else coarse
    near = coarse.argsort(axis=1).argsort(axis=1) < _SHORTLIST
    if both_ways:
        near |= coarse.argsort(axis=0).argsort(axis=0) < _SHORTLIST
    distances = np.full(coarse.shape, np.inf)
    pairs = np.argwhere(near).tolist()
    distances[near] = on_all_cores(
        lambda ij: chamfer(rows[ij[0]], columns[ij[1]]), pairs, "Comparing"
    )
    return distances


def minimum_matching_distance(samples_to_real: np.ndarray) -> float:
    """MMD: the mean distance from each real shape (a column) to its nearest sample (a row)."""
    return float(samples_to_real.min(axis=0).mean())


def coverage(samples_to_real: np.ndarray) -> float:
    """The share of real shapes (columns) that are the nearest of some sample (row)."""
    return len(np.unique(samples_to_real.argmin(axis=1))) / samples_to_real.shape[1]


def one_nna(among_samples: np.ndarray, across: np.ndarray, among_real: np.ndarray) -> float:
    """Leave-one-out nearest-neighbour accuracy at telling samples from as many real shapes.

    `across` has a row for each sample. 0.5 is ideal; 1 means that they are easy to tell apart.
    """
    count = len(across)
    if across.shape != (count, count) or count < 2:
        raise InputError("1-NNA needs as many samples as real shapes, and two or more of each")
    distances = np.block([[among_samples, across], [across.T, among_real]]).astype(np.float64)
    np.fill_diagonal(distances, np.inf)
    is_sample = np.arange(2 * count) < count
    return float((is_sample[distances.argmin(axis=1)] == is_sample).mean())


def novelty(samples_to_training: np.ndarray, unseen_to_training: np.ndarray) -> float:
    """The median distance from a sample to its nearest training shape (a column), divided by
    the same for real unseen shapes. Copies of the training set give about 0."""
    samples, unseen = (np.median(d.min(axis=1)) for d in (samples_to_training, unseen_to_training))
    return float(samples / unseen) if unseen else math.nan


def spacing(clouds: Clouds) -> float:
    """The median Chamfer from a shape to the nearest other, less that to itself. Repeats give 0.

    Args:
        clouds: Independent points on each of two or more shapes in the unit frame. Half of them
            are compared with other shapes, and with the other half for the noise of sampling.
    """
    if len(clouds) < 2:
        raise InputError("spacing needs two or more shapes")
    halves = [cloud[: len(cloud) // 2] for cloud in clouds]
    # Near shapes have near distance fields, which shortlists them without comparing every pair.
    probes = np.random.default_rng(0).uniform(-0.5, 0.5, (_PROBES, 3))
    fields = np.sqrt([nearest(probes, half[: 2 * COARSE_POINTS])[0] for half in halves])
    apart = np.square(fields).sum(axis=1) - 2 * fields @ fields.T
    np.fill_diagonal(apart, np.inf)
    shortlists = apart.argsort(axis=1)[:, : min(2 * _SHORTLIST, len(clouds) - 1)]

    def gap(i: int) -> float:
        own = halves[i]
        coarse = [chamfer(own[:COARSE_POINTS], halves[j][:COARSE_POINTS]) for j in shortlists[i]]
        least = min(chamfer(own, halves[j]) for j in shortlists[i, np.argsort(coarse)[:2]])
        return least - chamfer(own, clouds[i][len(own) :])

    judged = range(0, len(clouds), 1 + len(clouds) // _JUDGED)
    return max(0.0, float(np.median(on_all_cores(gap, judged, "Comparing"))))


def largest_step(clouds: Clouds) -> float:
    """The root of the largest Chamfer between neighbours of a blend, over that between its ends."""
    return math.sqrt(max(map(chamfer, clouds[:-1], clouds[1:])) / chamfer(clouds[0], clouds[-1]))


def frechet_distance(a: ArrayLike, b: ArrayLike) -> float:
    """The Fréchet distance between Gaussians fitted to (n, d) and (m, d) features.

    As in FID (Heusel et al. 2017), it is |μa - μb|² + tr(Σa + Σb - 2 √(Σa Σb)).
    """
    sets = [np.asarray(features, np.float64) for features in (a, b)]
    if min(map(len, sets)) < 2:
        raise InputError("the Fréchet distance needs two or more shapes on each side")
    # With covariances x'x and y'y, the trace of the root of their product is the sum of the
    # singular values of xy'. Unlike a matrix root, this is exact with fewer shapes than features.
    x, y = (np.asarray(np.linalg.qr(f - f.mean(axis=0), "r")) / np.sqrt(len(f) - 1) for f in sets)
    shift = sets[0].mean(axis=0) - sets[1].mean(axis=0)
    spread = (x * x).sum() + (y * y).sum() - 2 * np.linalg.norm(x @ y.T, "nuc")
    return float(shift @ shift + max(spread, 0.0))


def is_single_solid(mesh: Any) -> bool:
    """Whether a mesh is watertight, consistently wound, and one part of positive volume.

    A sealed cavity is a part of negative volume, so it does not count as a second one.
    """
    shells = _shells(mesh)
    return shells is not None and int((shells[0] > 0).sum()) == 1 and bool(shells[0].sum() > 0)


def has_loose_end(mesh: Any, axis: str = "y") -> bool:
    """Whether a part leaves the trunk, joins nothing again, and spans 4% of the length.

    Half a handle is such a part, but so are a spout and a chair's legs. It is looked for in the
    graph of 150 sections along `axis`.
    """
    stack = slice_mesh(mesh, axis=axis, planes=LOOSE_END_PLANES, points=None)
    return longest_loose_branch(stack) >= LOOSE_END_SHARE * LOOSE_END_PLANES


def is_whole(mesh: Any, axis: str = "y") -> bool:
    """Whether a vessel is a single solid with no loose end. Of furniture, ask only the first."""
    return is_single_solid(mesh) and not has_loose_end(mesh, axis)


def genus(mesh: Any) -> int | None:
    """The number of handles, summed over the parts; None unless watertight and well wound."""
    shells = _shells(mesh)
    return None if shells is None else len(shells[0]) - shells[1] // 2


def _shells(mesh: Any) -> tuple[np.ndarray, int] | None:
    """A closed mesh's signed volume for each connected shell, and its Euler characteristic."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    vertices, faces = np.asarray(mesh.vertices, np.float64), np.asarray(mesh.faces, np.int64)
    if not len(faces):
        return None
    order = np.lexsort(vertices.T)  # vertices at one place are one vertex, as in an STL file
    merged = np.empty(len(vertices), np.int64)
    merged[order] = np.cumsum(np.diff(vertices[order], axis=0, prepend=np.nan).any(axis=1)) - 1
    tails, heads = merged[faces].ravel(), merged[faces[:, [1, 2, 0]]].ravel()
    edges = np.sort(tails * len(vertices) + heads)
    reverses = np.sort(heads * len(vertices) + tails)
    if (tails == heads).any() or not np.diff(edges).all() or (edges != reverses).any():
        return None
    graph = coo_array((np.ones(len(tails), bool), (tails, heads)), shape=(len(vertices),) * 2)
    labels = connected_components(graph, directed=False)[1][tails[::3]]
    a, b, c = (vertices[faces[:, corner]] - vertices[faces[0, 0]] for corner in range(3))
    volumes = np.bincount(labels, np.einsum("ij,ij->i", a, np.cross(b, c)) / 6)
    used = np.count_nonzero(np.bincount(tails))
    return volumes[np.bincount(labels) > 0], int(used) - len(faces) // 2
