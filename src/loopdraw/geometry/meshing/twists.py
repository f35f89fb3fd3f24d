"""Find loops that turn from one plane to the next, so that they are joined point to like point.

Closest points join a turned loop to the wrong parts of its partner, and the surface then bulges.
A loop is described by the harmonics c_k = Σ length e^(i k angle) of its edges (its extended
circular image), which ignore position; turning it by θ multiplies c_k by e^(i k θ).
"""

import numpy as np

from loopdraw.geometry.meshing.boundary import Boundary

ORDERS = np.arange(2, 25)
MAX_TWIST = 50  # in degrees, across one slab
MIN_CHANGE = 0.01  # loops whose harmonics differ by less have not turned
MAX_RESIDUAL = 0.2  # of the squared difference, what may be left once the turn is undone
SUDDEN_SLOPE = 0.75  # a turn that moves the walls faster is a step, unless the next slab turns too

_TRIED = np.radians(np.arange(-MAX_TWIST, MAX_TWIST + 1))
_UNDOING = np.exp(-1j * np.outer(ORDERS, _TRIED))


def twist_angles(boundary: Boundary, pairs: np.ndarray) -> np.ndarray:
    """How far, in radians, each of the (n, 2) lower and upper loops turns; 0 if it does not."""
    starts, lengths = boundary.loop_starts[:-1], boundary.lengths
    direction = boundary.edges.view(complex)[:, 0] / lengths
    perimeter, term = np.add.reduceat(lengths, starts), lengths * direction
    harmonics = np.empty((len(starts), len(ORDERS)), complex)
    for k in range(len(ORDERS)):
        term *= direction
        np.add.reduceat(term, starts, out=harmonics[:, k])
    harmonics /= np.outer(perimeter, np.sqrt(ORDERS))
    below, above = harmonics[pairs.T]
    change = (np.abs(above - below) ** 2).sum(axis=1)

    # A symmetric loop fits at several angles, of which the smallest wins.
    product = above * below.conj()
    angle = _TRIED[((product @ _UNDOING).real * (1 - 0.05 * np.abs(_TRIED))).argmax(axis=1)]
    left = product * np.exp(-1j * np.outer(angle, ORDERS))
    angle += left.imag @ ORDERS / (np.abs(left) @ ORDERS**2 + 1e-300)
    residual = (np.abs(above - below * np.exp(1j * np.outer(angle, ORDERS))) ** 2).sum(axis=1)
    angle *= (change > MIN_CHANGE**2) & (residual < MAX_RESIDUAL * change)

    arriving, leaving = np.full((2, len(starts)), np.nan)
    arriving[pairs[:, 1]] = leaving[pairs[:, 0]] = angle
    beyond = np.fmax(arriving[pairs[:, 0]] * angle, leaving[pairs[:, 1]] * angle)
    gap = boundary.gaps[boundary.plane[starts[pairs[:, 1]]]]
    fast = np.abs(angle) * perimeter[pairs[:, 0]] / (2 * np.pi) > SUDDEN_SLOPE * gap
    return np.where(fast & (beyond < angle**2 / 8), 0.0, angle)


def align_loops(
    boundary: Boundary, pairs: np.ndarray, angles: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Lay each lower loop of the (n, 2) `pairs` on its upper one, turned by its angle.

    Returns:
        (n, 2) a lower and an upper vertex that correspond, and the motions, as `tile` takes them.
    """
    starts, points = boundary.loop_starts, boundary.points.view(complex)[:, 0]
    middles = (points + points[boundary.after]) / 2
    perimeter = np.add.reduceat(boundary.lengths, starts[:-1])
    centre = np.add.reduceat(middles * boundary.lengths, starts[:-1]) / perimeter
    turn = np.exp(1j * angles) * perimeter[pairs[:, 1]] / perimeter[pairs[:, 0]]
    shift = centre[pairs[:, 1]] - turn * centre[pairs[:, 0]]
    matches = np.empty_like(pairs)
    for k, (lower, upper) in enumerate(pairs):
        below, above = (points[starts[loop] : starts[loop + 1]] for loop in (lower, upper))
        first = np.abs(below - centre[lower]).argmax()
        matches[k] = first, np.abs(above - turn[k] * below[first] - shift[k]).argmin()
    return matches + starts[pairs], np.column_stack([turn, shift])
