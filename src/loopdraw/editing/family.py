"""`follow="family"`: carry an edit the way that a model's shapes vary.

The model says how every loop's box changes along each of its main directions. An edit observes a
few boxes, and the answer is the likeliest mix of directions that explains them: the mean of a
linear Gaussian posterior. It is spread from the sections into space.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from loopdraw.compiling import kernel
from loopdraw.editing.deformations import Amount, Falloff, Influence
from loopdraw.editing.distances import spline_weight
from loopdraw.editing.outlines import PlaneLoops, main_outline
from loopdraw.editing.parts import PartFinder, Proportions
from loopdraw.geometry.frames import Frame
from loopdraw.geometry.polygons import centroid, is_hole, points_along, signed_distance
from loopdraw.geometry.stack import LoopStack

# Lengths are in the unit frame, whose longest side is 1.
PLACE_NOISE = 0.001  # of an observed centre
SIZE_NOISE = 0.01  # of an observed side, as a share of it
STILLNESS = 1e4  # against moving any centre
STIFFNESS = 1e5  # against differences between one section's answer and the next one's
MATCH_HEIGHT = 2.0  # how much a decoded loop's height counts, when finding a section's own
SMOOTHING_PASSES = 24  # along each part
GRID = 28, 28, 40
NEIGHBOURS = 24
MAX_DRAGS = 2.0  # no point moves more than this many times as far as the edited loop
FREE_MOVE = 0.04  # but a thin part, which itself hardly moves as it grows, may move others so far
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
        limit = max(MAX_DRAGS * drag, min(FREE_MOVE, 8 * drag))
        farthest = np.hypot(*(self.samples @ moves).T).max()
        growths, allowed = self.growths @ moves, MAX_GROWTH + 2 * np.abs(moves[2:]).max()
        excess = growths.max() / allowed, -growths.min() / min(allowed, MAX_SHRINKING)
        return moves / max(1, farthest / (limit + 1e-300), *excess)


_remembered: list[Any] = [None, None, None]


def modes_for(model: Model, stack: LoopStack) -> Modes:
    """The model's modes. The last are kept, since a drag and then its edit ask for the same."""
    last_model, last_stack, modes = _remembered
    if last_model is not model or last_stack != stack:
        _remembered[:] = model, stack, (modes := model.modes(stack))
    return modes


def response(
    modes: Modes, stack: LoopStack, observed: dict[int, PlaneLoops], edited: PlaneLoops
) -> Response:
    """How `stack` answers when all its `observed` outlines move as the `edited` ones do."""
    from scipy.spatial import KDTree

    frame = Frame.around(stack.replace(axis="z").bounds)
    unit = stack.replace(axis="z").to_unit(frame)
    sections, links = PartFinder(unit).chain_links()
    low, high = np.hsplit(sections.boxes, 2)
    centres, halves = (low + high) / 2, (high - low) / 2 + 1e-9
    heights = unit.heights[sections.planes]

    # Each section varies as the likest decoded loop does, and its sides by shares of themselves.
    tree = KDTree(np.c_[modes.boxes, MATCH_HEIGHT * modes.heights])
    nearest = tree.query(np.c_[centres, halves, MATCH_HEIGHT * heights])[1]
    changes = modes.changes[nearest].astype(np.float64)
    changes[:, 2:] /= np.maximum(halves, modes.boxes[nearest, 2:])[..., None]
    changes = _along_parts(changes, *links)

    places = [(*centroid(x), stack.heights[k]) for k, loops in observed.items() for x in loops]
    weight = np.array([1, 1, 1e3])  # on its own plane
    seen = KDTree(np.c_[centres, heights] * weight).query(frame.to_unit(np.array(places)) * weight)[
        1
    ]
    wanted = np.tile(np.eye(4), (len(seen), 1, 1))
    if len(observed) == 1:  # a whole plane's loops scale about their common centre
        middle = np.average(centres[seen], axis=0, weights=halves[seen].prod(axis=1))
        wanted[:, [0, 1], [2, 3]] = centres[seen] - middle
    answers = changes @ _likeliest(changes, halves, links, seen, wanted)

    growths = answers[:, 2:]
    values = np.hstack([answers[:, :2] - growths * centres[..., None], growths]).reshape(-1, 16)
    samples, owners = _samples(sections.points, sections.loop_starts, heights)
    grid = _spread(samples, values[owners], unit.bounds)
    arm = np.ptp(np.vstack(edited), axis=0) / (2 * frame.size)
    return Response(frame, unit.bounds, grid, _basis(grid, unit.bounds, samples), growths, arm)


def _likeliest(
    changes: np.ndarray, halves: np.ndarray, links: np.ndarray, seen: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """(K, 4): for each unit move, the mix w of directions that minimises

        mean |J_seen w - wanted|² / noise² + |w|² + STILLNESS mean |J w|² + STIFFNESS mean |D J w|²

    where J is the (sections, 4, K) `changes`, and D takes differences along the `links`.
    """

    def mean_square(rows: np.ndarray) -> np.ndarray:
        flat = rows.reshape(-1, changes.shape[2])
        return flat.T @ flat / max(len(rows), 1)

    lengths = changes * np.c_[np.ones_like(halves), halves][..., None]
    precision = 1 / np.array([PLACE_NOISE, PLACE_NOISE, SIZE_NOISE, SIZE_NOISE])[:, None]
    normal = np.eye(changes.shape[2]) + mean_square(precision * changes[seen])
    normal += STILLNESS * mean_square(lengths[:, :2])
    normal += STIFFNESS * mean_square(lengths[links[1]] - lengths[links[0]])
    pull = np.einsum("sik,sij->kj", precision**2 * changes[seen], wanted) / len(seen)
    return np.linalg.solve(normal, pull)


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
    from scipy.spatial import KDTree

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
    _sample_grid(
        grid, np.array(places, order="C"), np.empty((3, 3), np.int64), np.empty((3, 3)), values
    )
    a, b = values.reshape(-1, 2, 2, 4).swapaxes(0, 1)
    return a + b * points[:, :2, None]


@kernel()
def _sample_grid(
    grid: np.ndarray, places: np.ndarray, cells: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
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
    fineness: ClassVar[float] = 1.0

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
        if loop is not None and gap > 0:
            parts = PartFinder(stack)
            if (part := parts.through(plane, loop)).is_handle:
                found.append(parts.proportions(part, plane, plane))
    return Proportions(*np.median(found, axis=0)) if len(found) > 2 else Proportions()
