"""`follow="family"`: carry an edit the way that a model's shapes vary.

The model says how every loop's box changes along each of its main directions. An edit observes a
few boxes, and the answer is the likeliest mix of directions that explains them: the mean of a
linear Gaussian posterior. It is spread from the sections into space.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numba import njit
from scipy.spatial import KDTree

from loopdraw.editing.deformations import Amount, Falloff, Influence
from loopdraw.editing.distances import spline_weight
from loopdraw.editing.growing import Proportions
from loopdraw.editing.outlines import Loops, enclosed, main_outline
from loopdraw.editing.parts import Parts
from loopdraw.geometry.frames import Frame
from loopdraw.geometry.polygons import centroid, is_hole, points_along, signed_distance
from loopdraw.geometry.stack import LoopStack

# Lengths are in the unit frame, whose longest side is 1.
NOISE = 0.01  # of an observed box, as a share of its size
STIFFNESS = 300.0  # against differences between one section's answer and the next one's
MATCH_HEIGHT = 2.0  # how much a decoded loop's height counts, when finding a section's own
SMOOTHING_PASSES = 24  # along each part
GRID = 28, 28, 40
NEIGHBOURS = 24
MAX_DRAGS = 2.0  # no point moves more than this many times as far as the edited loop
MAX_GROWTH = 0.18  # of any section, as a share of its size, beyond twice the edit's own
MAX_SHRINKING = 0.8


class Modes(NamedTuple):
    """A shape as a model draws it, and how its outlines vary; all in the unit frame."""

    heights: np.ndarray  # (L,)
    boxes: np.ndarray  # (L, 4): each outline's centre and half sides
    changes: np.ndarray  # (L, 4, K): of those, for one standard deviation along each direction


class Model(Protocol):
    """What editing needs of a model."""

    axis: str

    def modes(self, stack: LoopStack) -> Modes:
        """The modes of a stack along the model's axis."""

    def decode(self, z: Any) -> Any:
        """The stack of a latent, in the unit frame."""

    def sample(self, count: int, seed: int) -> list[LoopStack]:
        """Typical shapes of the family."""


@dataclass(frozen=True)
class Response:
    """The family's answer to each unit move of the edited loops: u, v, log u and log v."""

    frame: Frame
    bounds: np.ndarray  # (2, 3) of the grid
    grid: np.ndarray  # (*GRID, 16): a and b of the move a + b (u, v), for each unit move
    samples: np.ndarray  # (n, 2, 4) `basis` at points all over the shape
    growths: np.ndarray  # (sections, 2, 4)
    arm: np.ndarray  # (2,) the half sides of the edited loop

    def basis(self, points: np.ndarray) -> np.ndarray:
        """(n, 2, 4): how each point moves for each unit move."""
        return _basis(self.grid, self.bounds, self.frame.to_unit(points)) * self.frame.size

    def coefficients(self, amount: Amount) -> np.ndarray:
        """(4,) the unit moves in `amount`, reduced where the family would overdo its answer."""
        moves = np.r_[amount.offset / self.frame.size, np.expm1(amount.log_factor)]
        drag = np.hypot(*moves[:2]) + np.abs(moves[2:] * self.arm).max()
        farthest = np.hypot(*(self.samples @ moves).T).max()
        growths, allowed = self.growths @ moves, MAX_GROWTH + 2 * np.abs(moves[2:]).max()
        excess = growths.max() / allowed, -growths.min() / min(allowed, MAX_SHRINKING)
        return moves / max(1, farthest / (MAX_DRAGS * drag + 1e-300), *excess)


def response(model: Model, stack: LoopStack, observed: dict[int, Loops], edited: Loops) -> Response:
    """How `stack` answers when all its `observed` outlines move as the `edited` ones do."""
    frame = Frame.around(stack.replace(axis="z").bounds)
    unit = stack.replace(axis="z").to_unit(frame)
    sections, (lower, upper) = Parts(unit).chain_links()
    low, high = np.hsplit(sections.boxes, 2)
    centres, halves, heights = (
        (low + high) / 2,
        (high - low) / 2 + 1e-9,
        unit.heights[sections.planes],
    )

    modes = model.modes(stack.replace(axis=model.axis))
    tree = KDTree(np.c_[modes.boxes, MATCH_HEIGHT * modes.heights])
    nearest = tree.query(np.c_[centres, halves, MATCH_HEIGHT * heights])[1]
    changes = modes.changes[nearest].astype(np.float64)  # sides change by shares of themselves
    changes[:, 2:] /= np.maximum(halves, modes.boxes[nearest, 2:])[..., None]
    changes = _along_parts(changes, lower, upper)

    def sections_of(plane: int, loops: Loops) -> list[int]:
        rows = np.flatnonzero(sections.planes == plane)
        places = [(centroid(x) - frame.centre[:2]) / frame.size for x in loops if not is_hole(x)]
        return [
            rows[np.hypot(*(centres[rows] - place).T).argmin()] for place in places if len(rows)
        ]

    seen = np.array([row for k, loops in observed.items() for row in sections_of(k, loops)])
    points = (np.vstack(edited) - frame.centre[:2]) / frame.size
    wanted = np.tile(np.eye(4), (len(seen), 1, 1))
    if len(observed) == 1:  # a whole plane's loops scale about their common centre
        wanted[:, [0, 1], [2, 3]] = centres[seen] - np.average(
            centres[seen], 0, halves[seen].prod(1)
        )
    sizes = np.c_[
        np.tile(halves[seen].mean(axis=1, keepdims=True).clip(0.1), 2), np.ones((len(seen), 2))
    ]
    weights = 1 / (NOISE * sizes * np.sqrt(len(seen)))[..., None]
    rows = (weights * changes[seen]).reshape(-1, changes.shape[2])
    bends = (changes[upper] - changes[lower])[:, :2].reshape(-1, changes.shape[2])
    normal = rows.T @ rows + np.eye(changes.shape[2]) + STIFFNESS * bends.T @ bends
    answers = changes @ np.linalg.solve(normal, rows.T @ (weights * wanted).reshape(-1, 4))

    growths = answers[:, 2:]
    values = np.hstack([answers[:, :2] - growths * centres[..., None], growths]).reshape(-1, 16)
    samples, owners = _samples(sections.points, sections.loop_starts, heights)
    grid = _spread(samples, values[owners], unit.bounds)
    basis = _basis(grid, unit.bounds, samples)
    return Response(frame, unit.bounds, grid, basis, growths, np.ptp(points, axis=0) / 2)


def _along_parts(values: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """`values` of the sections, smoothed along their links."""
    for _ in range(SMOOTHING_PASSES):
        flow = (values[upper] - values[lower]) / 4
        values[lower] += flow
        values[upper] -= flow
    return values


def _samples(
    points: np.ndarray, starts: np.ndarray, heights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Points along each outline, about a grid cell apart, and the outline of each."""
    found = []
    for loop in np.split(points, starts[1:-1]):
        count = int(3 * np.ptp(loop, axis=0).max() * GRID[0]) + 3
        found.append(points_along(loop, np.arange(count) / count))
    owners = np.arange(len(found)).repeat([len(loop) for loop in found])
    return np.column_stack([np.vstack(found), heights[owners]]), owners


def _spread(samples: np.ndarray, values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The samples' values on a grid, by inverse distance weighting (Shepard 1968), smoothed."""
    from scipy.ndimage import gaussian_filter
    from scipy.sparse import csr_array

    nodes = np.meshgrid(*map(np.linspace, *bounds, GRID), indexing="ij")
    count = min(NEIGHBOURS, len(samples))
    gaps, nearest = KDTree(samples).query(np.reshape(nodes, (3, -1)).T, count, eps=0.5)
    weights = 1 / (gaps**2 + 1 / GRID[0] ** 2)
    weights /= weights.sum(axis=1, keepdims=True)
    starts = np.arange(len(gaps) + 1) * count
    mixing = csr_array((weights.ravel(), nearest.ravel(), starts), (len(gaps), len(samples)))
    return gaussian_filter((mixing @ values).reshape(*GRID, -1), (1, 1, 1.3, 0), mode="nearest")


def _basis(grid: np.ndarray, bounds: np.ndarray, points: np.ndarray) -> np.ndarray:
    last = np.subtract(GRID, 1)
    places = ((points - bounds[0]) / (bounds[1] - bounds[0]) * last).clip(0, last)
    values = np.zeros((len(points), grid.shape[3]))
    _sample_grid(grid, np.array(places, order="C"), values)
    a, b = values.reshape(-1, 2, 2, 4).swapaxes(0, 1)
    return a + b * points[:, :2, None]


@njit(cache=True, nogil=True)
def _sample_grid(grid: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    cells, weights = np.empty((3, 3), np.int64), np.empty((3, 3))
    for p in range(len(places)):
        for axis in range(3):
            nearest = int(places[p, axis] + 0.5)
            for step in range(3):
                cells[axis, step] = min(max(nearest + step - 1, 0), grid.shape[axis] - 1)
                weights[axis, step] = spline_weight(places[p, axis] - nearest, step - 1)
        for i in range(3):
            for j in range(3):
                for k in range(3):
                    weight = weights[0, i] * weights[1, j] * weights[2, k]
                    for c in range(grid.shape[3]):
                        out[p, c] += weight * grid[cells[0, i], cells[1, j], cells[2, k], c]


@dataclass(frozen=True)
class FamilyMotion:
    """The edit itself within its `influence`, and the family's answer everywhere else."""

    influence: Influence
    amount: Amount
    response: Response
    between_pins: Falloff

    @property
    def span(self) -> tuple[float, float]:
        low, high = self.response.frame.from_unit(self.response.bounds)[:, 2]
        return max(low, self.between_pins.start), min(high, self.between_pins.end)

    @property
    def key_heights(self) -> tuple[float, ...]:
        return self.influence.height, *self.span

    def basis(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(n, 2, 4): the family's share of the moves of points with the influence's `weights`."""
        shares = (1 - weights) * self.between_pins(points[:, 2])
        return self.response.basis(points) * shares[:, None, None]

    def __call__(self, points: np.ndarray) -> np.ndarray:
        weights, moved = self.influence.weights(points), points.copy()
        arms = points[:, :2] - self.influence.centres(points)
        moved[:, :2] += self.amount.displacements(arms, weights)
        moved[:, :2] += self.basis(points, weights) @ self.response.coefficients(self.amount)
        return moved


def handle_proportions(model: Model) -> Proportions:
    """The median proportions of the model's handles; the usual ones if its shapes have none."""
    found = []
    for stack in model.sample(48, 0):
        beside = [
            (signed_distance(np.array(loops[main]), *centroid(loop))[0], k, loop)
            for k, loops in enumerate(stack.loops)
            if (main := main_outline(loops)) is not None
            for loop in loops
            if not is_hole(loop)
        ]
        gap, plane, loop = max(beside, key=lambda row: row[0], default=(0, 0, None))
        if loop is not None and gap > 0 and (part := Parts(stack).through(plane, loop)).stumps:
            ends = stack.heights[[min(part.loops), max(part.loops)]] - stack.heights[plane]
            radius = np.sqrt(enclosed(loop).area / np.pi)
            found.append((np.abs(ends) + 1.5 * radius) / (gap + radius))
    return Proportions(*np.median(found, axis=0).clip(0.6, 4)) if len(found) > 2 else Proportions()
