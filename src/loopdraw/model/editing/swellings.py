"""Loops that moved: the planes around them take as much of the motion as the follower says."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from loopdraw.editing.outlines import Loops
from loopdraw.geometry.polygons import equivalent_radius, is_hole
from loopdraw.model.editing.curves import between, nearest_on, subdivided
from loopdraw.model.editing.motions import Motion
from loopdraw.model.editing.network import Follower
from loopdraw.model.editing.pins import Pin
from loopdraw.model.editing.scenery import Scenery
from loopdraw.model.editing.walks import FULL_GAIN, Kind, Track, Walk, take_walks

FINE = 192  # edges round a loop that is to take a new outline
COARSE = 64  # vertices of a loop that hand on their shares
NEAREST = 4  # loops that hand them to each loop of the next plane

Planes = list[list[np.ndarray]]


def swelling_walk(scenery: Scenery, height: float, way: int, motion: Motion) -> Walk:
    lengths = np.array([*motion.sizes, equivalent_radius(motion.loop)]) / scenery.unit
    growth = np.log(abs(np.linalg.det(motion.stretch)) + 1e-9) / 2
    facts = np.array([*np.arcsinh(15 * lengths), growth])
    start = np.full(4, FULL_GAIN)
    return Walk(scenery, Kind.SWELLING, height, way, motion.centre, np.eye(2), start, facts)


def swell(follower: Follower, scenery: Scenery, planes: Planes, pins: Sequence[Pin]) -> Planes:
    """`planes` with the loops that no edit holds moved along with those that edits moved."""
    at = {pin.plane: pin for pin in pins}
    starts = [
        (pin, motions, owners, way)
        for pin in pins
        for motions, owners in [_distinct_motions(pin)]
        for way in pin.ways
        if motions and not ((after := at.get(pin.plane + way)) and _holds_all(after))
    ]
    walks = [
        swelling_walk(scenery, scenery.heights[pin.plane], way, max(motions, key=_size))
        for pin, motions, _, way in starts
    ]
    tracks = take_walks(follower, walks)
    bent = {
        k
        for (_, motions, _, _), track in zip(starts, tracks)
        if any(motion.residue is not None for motion in motions)
        for k in track.on_planes()[0].tolist()
    }
    fine = [[subdivided(x, FINE) for x in p] if k in bent else p for k, p in enumerate(planes)]
    pushes: dict[tuple[int, int], list[np.ndarray]] = defaultdict(list)
    for (pin, motions, owners, _), track in zip(starts, tracks):
        for k, i, push in _pushes(pin, motions, owners, track, fine, at):
            if not (k in at and at[k].held[i]) and np.abs(push).max() > 1e-6 * scenery.unit:
                pushes[k, i].append(push)
    result = [list(plane) for plane in planes]
    for (k, i), parts in pushes.items():
        loop = fine[k][i] + sum(parts)
        result[k][i] = _thinned(loop) if k in bent else loop
    return result


def _size(motion: Motion) -> float:
    return float(motion.sizes.max())


def _holds_all(pin: Pin) -> bool:
    return pin.closed or len(pin.motions) == len(pin.old) > 0


def _distinct_motions(pin: Pin) -> tuple[list[Motion], np.ndarray]:
    """The motions of a pin, each once, and which of them each old loop made, as 0s and 1s."""
    motions: list[Motion] = []
    owners = np.zeros((len(pin.old), len(pin.motions)))
    for i, motion in pin.motions.items():
        if motion.still:
            continue
        old, new = pin.old[i], motion.apply(pin.old[i])
        same = next((n for n, other in enumerate(motions) if other.explains(old, new)), None)
        if same is None:
            motions.append(motion)
        owners[i, len(motions) - 1 if same is None else same] = 1
    owners = owners[:, : len(motions)]
    moved = (
        np.concatenate([pin.old[i] for i in np.flatnonzero(column).tolist()]) for column in owners.T
    )
    return [motion.confined_to(points) for motion, points in zip(motions, moved)], owners


def _gains(track: Track) -> Iterator[tuple[int, np.ndarray]]:
    planes, states = track.on_planes()
    rest = np.minimum(track.states[-1], FULL_GAIN / 2) * track.ended  # so that it lands on zero
    return zip(planes.tolist(), ((states - rest) / (FULL_GAIN - rest)).clip(0, 1))


def _pushes(
    pin: Pin,
    motions: list[Motion],
    owners: np.ndarray,
    track: Track,
    planes: Planes,
    at: dict[int, Pin],
) -> Iterator[tuple[int, int, np.ndarray]]:
    """(plane, loop, displacement) for the loops along one track."""
    heights, reached = track.walk.scenery.heights, list(_gains(track))
    screens = [at[k] for k, _ in reached if k in at and (at[k].motions or at[k].closed)]
    # Each surface hands on, from plane to plane, its share in each motion.
    sources, shares = pin.old, _for_vertices(pin.old, owners)
    for k, gains in reached:
        if not planes[k] or (k in at and _holds_all(at[k])):
            return
        sources, shares = planes[k], _hand_on(sources, shares, planes[k])
        for i, (loop, share) in enumerate(zip(sources, shares)):
            push = np.zeros_like(loop)
            for n in np.flatnonzero(share.max(axis=0) > 0):
                push += share[:, n, None] * (motions[n].apply(loop, gains) - loop)
            for screen in screens:
                t = min(
                    (heights[k] - heights[pin.plane])
                    / (heights[screen.plane] - heights[pin.plane]),
                    1,
                )
                push *= 1 - t * t * (3 - 2 * t) * _held_by(screen, loop)
            yield k, i, push


def _held_by(pin: Pin, loop: np.ndarray) -> np.ndarray | float:
    if _holds_all(pin):
        return 1.0
    held = np.array([[float(i in pin.motions)] for i in range(len(pin.old))])
    return _hand_on(pin.old, _for_vertices(pin.old, held), [loop])[0]


def _for_vertices(loops: Loops, rows: np.ndarray) -> list[np.ndarray]:
    return [np.tile(row, (len(loop), 1)) for loop, row in zip(loops, rows)]


def _hand_on(sources: Loops, shares: list[np.ndarray], targets: Loops) -> list[np.ndarray]:
    """The shares of the vertices of `targets`, by inverse distance to `sources` of their kind."""
    if not np.ptp(np.concatenate(shares), axis=0).any():
        return _for_vertices(targets, np.tile(shares[0][0], (len(targets), 1)))
    holes, handed = np.array([is_hole(source) for source in sources]), []
    low, high = np.array([(x.min(axis=0), x.max(axis=0)) for x in sources]).swapaxes(0, 1)
    for target in targets:
        alike = np.flatnonzero((holes == is_hole(target)) | (holes != is_hole(target)).all())
        apart = np.maximum(low - target.max(axis=0), target.min(axis=0) - high).max(axis=1)[alike]
        near = alike[np.argsort(apart)[: max(NEAREST, np.count_nonzero(apart <= 0))]]
        total, weights = np.zeros((len(target), shares[0].shape[1])), np.zeros((len(target), 1))
        softness = (1e-3 * equivalent_radius(target)) ** 2
        for n in near:
            stride = -(-len(sources[n]) // COARSE)
            squared, places = nearest_on(sources[n][::stride], target)
            weight = (softness / (squared + softness))[:, None] ** 3
            total += weight * between(shares[n][::stride], places)
            weights += weight
        share = total / weights
        handed.append(np.where(share < 0.01, 0, np.where(share > 0.99, 1, share)))
    return handed


def _thinned(loop: np.ndarray) -> np.ndarray:
    """Without the vertices that subdividing added in vain."""
    line = shapely.simplify(shapely.linearrings(loop), 1e-3 * equivalent_radius(loop))
    return shapely.get_coordinates(line)[:-1]
