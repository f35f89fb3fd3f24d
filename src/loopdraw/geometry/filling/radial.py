"""A smooth function in space that is zero on contours, negative inside them and positive outside.

It is a Hermite radial basis interpolant (Macêdo, Gois and Velho 2011) with the kernel r³:

    f(x) = Σ aᵢ r³ - 3 bᵢ r (x - pᵢ) · nᵢ + a linear term,   r = |x - pᵢ|,

where f(pᵢ) = 0, and the slope along the contour's normal nᵢ within its plane is cᵢ. A wall that
leans has cᵢ < 1. The lean is unknown, so c starts at 1 and is divided by the length of the fitted
gradient a few times, with one factorisation.

Many points are shared among the leaves of a k-d tree, whose fits are blended: a partition of
unity. Each leaf also takes points from outside itself, ever fewer with distance, so that it
comes close to the fit of all the points.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import lu_factor, lu_solve
from scipy.spatial.distance import cdist

from loopdraw.compiling import kernel
from loopdraw.geometry.polygons import arc_lengths, points_along

Field = Callable[[np.ndarray], np.ndarray]  # from (n, 3) points to (n,) values

LEAST_SAMPLES = 8  # on a loop, however small
LEAN_ROUNDS = 3
VALUE_SLACK = 0.01  # ridge terms, in units of the samples' spacing: drawn contours disagree
SLOPE_SLACK = 1.0
ERROR_SLACK = 1.0  # likewise, in squared errors times the size of the shape
ONE_FIT = 450  # so many samples need no tree
LEAF_SAMPLES, PATCH_SAMPLES = 48, 220  # in a leaf, and in its fit
BLEND = 0.2  # half the width over which two leaves are blended, in sizes of a leaf


class Samples(NamedTuple):
    """What the function is fitted to. A sample with no normal gives a value only."""

    points: np.ndarray  # (n, 3)
    normals: np.ndarray  # (n, 3) outward, within the sample's plane
    across: np.ndarray  # (n, 3) the normal of that plane
    spacings: np.ndarray  # (n,) the distance to the next sample
    values: np.ndarray  # (n,)

    def pick(self, chosen: np.ndarray | slice) -> "Samples":
        return Samples(*(column[chosen] for column in self))


def join_samples(groups: Sequence[Samples]) -> Samples:
    """All the `groups` as one."""
    return Samples(*map(np.concatenate, zip(*groups)))


def value_samples(points: np.ndarray, values: np.ndarray, spacing: float) -> Samples:
    """Samples off the contours, which say only what the function is at `points`."""
    return Samples(points, 0 * points, 0 * points, np.full(len(points), spacing), values)


def sample_loop(loop: np.ndarray, height: float, frame: np.ndarray, spacing: float) -> Samples:
    """Samples at most `spacing` apart on a loop whose points are `(u, v, height) @ frame`."""
    loop = np.array(loop)
    length = arc_lengths(loop)[-1]
    count = max(LEAST_SAMPLES, int(np.ceil(length / spacing)))
    shares = (np.arange(count) + 0.5) / count
    du, dv = (points_along(loop, shares + 0.3 / count) - points_along(loop, shares - 0.3 / count)).T
    normals = np.column_stack([dv, -du]) / np.maximum(np.hypot(du, dv), 1e-300)[:, None]
    return Samples(
        points_along(loop, shares) @ frame[:2] + height * frame[2],
        normals @ frame[:2],
        np.tile(frame[2], (count, 1)),
        np.full(count, length / count),
        np.zeros(count),
    )


def fit_field(samples: Samples, error: float = 0.0) -> Field:
    """The function through `samples`. Near them it is about the signed distance to the surface.

    `error` is the distance by which the samples may be wrong.
    """
    points = samples.points
    slack = ERROR_SLACK * error**2 * np.ptp(points, axis=0).max()
    if len(points) <= ONE_FIT:
        return _fit_patch(samples, slack)
    scales = _scales(points, float(np.median(samples.spacings)))

    def fit_cell(inside: np.ndarray, box: np.ndarray, blend: float) -> Field:
        if len(inside) <= LEAF_SAMPLES:
            away = np.linalg.norm(points - points.clip(*box), axis=1)
            nearest = np.argpartition(away / scales, PATCH_SAMPLES)[:PATCH_SAMPLES]
            return _fit_patch(samples.pick(nearest), slack)
        axis = int(np.ptp(points[inside], axis=0).argmax())
        leaves = -(-len(inside) // LEAF_SAMPLES)  # they are shared out, so that each is full
        ordered = inside[np.argsort(points[inside, axis])]
        lower, upper = np.split(ordered, [len(inside) * (leaves // 2) // leaves])
        split, lower_box, upper_box = points[upper[0], axis], box.copy(), box.copy()
        lower_box[1, axis] = upper_box[0, axis] = split
        halves = fit_cell(lower, lower_box, blend), fit_cell(upper, upper_box, blend)
        return partial(_blend, halves, axis, split, blend)

    box = np.array([points.min(axis=0), points.max(axis=0)])
    return fit_cell(np.arange(len(points)), box, BLEND * _leaf_size(points))


def _leaf_size(points: np.ndarray) -> float:
    """The usual width of a group of `LEAF_SAMPLES` neighbours."""
    distances = cdist(points[:: len(points) // 32], points)
    return 2 * float(np.median(np.partition(distances, LEAF_SAMPLES)[:, LEAF_SAMPLES]))


def _scales(points: np.ndarray, finest: float) -> np.ndarray:
    """For each point, the side of the largest cell that it stands for, in a hierarchy of grids."""
    scales, kept = np.full(len(points), finest), np.arange(len(points))
    side, local = finest, points - points.min(axis=0)
    while len(kept) > 1:
        side *= np.sqrt(2)
        cells, within = np.divmod(local[kept] / side, 1)
        central = np.argsort(np.abs(within - 0.5).sum(axis=1))
        kept = kept[central[np.unique(cells[central] @ [1, 2**17, 2**34], return_index=True)[1]]]
        scales[kept] = side
    return scales


def _blend(
    halves: tuple[Field, Field], axis: int, split: float, width: float, points: np.ndarray
) -> np.ndarray:
    share = ((points[:, axis] - split) / (2 * width) + 0.5).clip(0, 1)
    share = share * share * (3 - 2 * share)
    values = np.zeros(len(points))
    for half, weights in zip(halves, (1 - share, share)):
        if len(used := np.flatnonzero(weights)):
            values[used] += weights[used] * half(points[used])
    return values


def _fit_patch(samples: Samples, slack: float) -> Field:
    centre, size = samples.points.mean(axis=0), np.ptp(samples.points, axis=0).max()
    points, normals, count = (samples.points - centre) / size, samples.normals, len(samples.points)
    spacings, values, slopes = samples.spacings / size, slice(count), slice(count, 2 * count)

    def offsets_along(directions: np.ndarray) -> np.ndarray:  # (pᵢ - pⱼ) · directionᵢ
        return (points * directions).sum(axis=1)[:, None] - directions @ points.T

    r = cdist(points, points)
    along, across = offsets_along(normals), offsets_along(samples.across)
    turning = along.T / np.maximum(r, 1e-7)
    system = np.zeros((2 * count + 4, 2 * count + 4))
    system[values, values] = r * r * r
    system[slopes, values] = 3 * r * along
    system[values, slopes] = system[slopes, values].T
    system[slopes, slopes] = 3 * (along * turning - r * (normals @ normals.T))
    system[values, -4], system[values, -3:], system[slopes, -3:] = 1, points, normals
    system[-4:] = system[:, -4:].T
    # The last ridge settles the linear term where all the samples lie in one plane.
    ridge = np.r_[
        VALUE_SLACK * spacings**3 + slack / size**3, SLOPE_SLACK * spacings, np.full(4, -1e-9)
    ]
    system[np.diag_indices(len(system))] += ridge
    factors = lu_factor(system.T, overwrite_a=True, check_finite=False)

    leaning = [3 * r * across, 3 * (across * turning - r * (samples.across @ normals.T))]
    lean = np.hstack([*leaning, np.zeros((count, 1)), samples.across])
    wanted = np.r_[samples.values / size, np.ones(count), np.zeros(4)]
    weights = lu_solve(factors, wanted, check_finite=False)
    for _ in range(LEAN_ROUNDS):
        wanted[slopes] /= np.hypot(wanted[slopes], lean @ weights)
        weights = lu_solve(factors, wanted, check_finite=False)

    terms = np.vstack([points.T, weights[values], -3 * weights[slopes] * normals.T])
    terms = np.ascontiguousarray(terms)

    def field(queries: np.ndarray) -> np.ndarray:
        x = np.ascontiguousarray((queries - centre) / size)
        sums = x @ weights[-3:] + weights[-4]
        _add_terms(x, terms, sums)
        return size * sums

    return field


@kernel(fastmath=True)
def _add_terms(queries: np.ndarray, terms: np.ndarray, sums: np.ndarray) -> None:
    """Add Σ r (aᵢ r² + (x - pᵢ) · cᵢ) at each query x. The rows of `terms` are p, a and c."""
    for q in range(len(queries)):
        total = 0.0
        for i in range(terms.shape[1]):
            x = queries[q, 0] - terms[0, i]
            y = queries[q, 1] - terms[1, i]
            z = queries[q, 2] - terms[2, i]
            squared = x * x + y * y + z * z
            along = x * terms[4, i] + y * terms[5, i] + z * terms[6, i]
            total += math.sqrt(squared) * (terms[3, i] * squared + along)
        sums[q] += total
