"""More training shapes for a small family: its parts swapped, and procedural shapes like it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loopdraw.families import FAMILIES, STYLES, make_shape
from loopdraw.geometry.polygons import signed_area, winding_number
from loopdraw.model.config import ModelConfig
from loopdraw.model.planner.examples import QUANTUM, record_loops, record_of
from loopdraw.model.planner.orientation import QUARTER_TURNS, occupancy, turned, turned_grids

JOINT_AREA = 0.5  # a shape's joint is its lowest plane with this share of its largest area
JOINT_RANGE = 0.15, 0.7  # of the height; a shape whose joint is elsewhere has no base to swap
MAX_REFIT = 1.35  # the most that a base is widened or narrowed to fit another top
DONORS_TRIED = 12
COMPARED = 12  # shapes of each procedural family, to find the one most like the user's
MIN_LIKENESS = 0.85  # the cosine between two families' mean occupancy grids
FIRST_SEED = 2**31  # of the procedural shapes; tests and bundled models use lower ones


class Joint(NamedTuple):
    """Where a shape's base meets the rest: under a chair's seat, or above a vase's foot."""

    plane: int
    outline: np.ndarray  # (N, 2) the only one on that plane, in a record's steps


def find_joint(record: np.ndarray) -> Joint | None:
    """The joint of a `record` that is sliced upwards, if it has a plain one."""
    planes, holes, loops = record_loops(record)
    areas = np.bincount(planes, signed_area(loops) * (1 - 2 * holes))
    plane = int(np.argmax(areas >= JOINT_AREA * areas.max()))
    alone = np.count_nonzero(planes == plane) == 1
    if alone and JOINT_RANGE[0] < plane / record[0, 0] < JOINT_RANGE[1]:
        return Joint(plane, loops[planes == plane][0])
    return None


def with_base(base: np.ndarray, below: Joint, top: np.ndarray, above: Joint) -> np.ndarray | None:
    """The record `top` from its joint up, on `base` below its own. None if they do not fit."""
    (low, high), (new_low, new_high) = (
        (joint.outline.min(axis=0), joint.outline.max(axis=0)) for joint in (below, above)
    )
    refit = (new_high - new_low) / np.maximum(high - low, 1)
    if refit.max() > MAX_REFIT or refit.min() < 1 / MAX_REFIT:
        return None
    lower = base[1:][base[1:, 0] < below.plane].astype(np.float64)
    upper = top[1:][top[1:, 0] >= above.plane].astype(np.float64)
    loops = (lower[:, 2:].reshape(len(lower), -1, 2) - low) * refit + new_low
    meeting = loops[lower[:, 0] == below.plane - 1].mean(axis=1)
    if not len(meeting) or not all(winding_number(above.outline, u, v) for u, v in meeting):
        return None
    lower[:, 2:] = loops.reshape(len(lower), -1)
    upper[:, 0] += below.plane - above.plane
    rows = np.concatenate([np.zeros_like(upper[:1]), lower, upper])
    count = int(top[0, 0]) + below.plane - above.plane
    length = count * float(top[0, 1]) / top[0, 0]
    shrink = min(1.0, 1 / (QUANTUM * max(length, np.abs(rows[:, 2:]).max())))  # to fit 16 bits
    rows[:, 2:] *= shrink
    rows[0, :2] = count, max(1, length * shrink)
    return np.rint(rows).astype(np.int16)


class BaseSwapper:
    """Puts one shape's top on another's base, among `records` that are sliced upwards."""

    def __init__(self, records: Sequence[np.ndarray]) -> None:
        self.records = records
        joints = enumerate(map(find_joint, records))
        self.joints = {index: joint for index, joint in joints if joint is not None}

    def swapped(self, top: int, donors: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
        """The record `top` on the base of one of `donors`; None if none was found that fits."""
        for base in rng.choice(donors, DONORS_TRIED).tolist() if top in self.joints else ():
            if base != top and base in self.joints:
                parts = self.records[base], self.joints[base], self.records[top], self.joints[top]
                if (hybrid := with_base(*parts)) is not None:
                    return hybrid
        return None


class ProceduralRecords(Sequence[np.ndarray]):
    """`count` records of a procedural `family` after a `turn`, each made when it is first used."""

    def __init__(self, family: str, turn: np.ndarray, config: ModelConfig, count: int) -> None:
        self.family, self.turn, self.config = family, turn, config
        self._made: list[np.ndarray | None] = [None] * count

    def __len__(self) -> int:
        return len(self._made)

    def __getitem__(self, index: int) -> np.ndarray:  # type: ignore[override]
        if (record := self._made[index]) is None:
            styles = STYLES[self.family]
            mesh = make_shape(self.family, FIRST_SEED + index, styles[index % len(styles)])
            record = self._made[index] = record_of(turned(mesh, self.turn), self.config)
        return record


def procedural_records(
    records: Sequence[np.ndarray], config: ModelConfig, count: int
) -> Sequence[np.ndarray]:
    """`count` records of the procedural family most like `records`, facing the way that they do.

    There are none if no family is much like them.
    """

    def mean_grid(some: Sequence[np.ndarray]) -> np.ndarray:
        mean = np.mean([occupancy(record, config.axis) for record in some], axis=0)
        return mean / np.linalg.norm(mean)

    grids = [mean_grid(ProceduralRecords(each, np.eye(3), config, COMPARED)) for each in FAMILIES]
    likeness = turned_grids(np.stack(grids), QUARTER_TURNS) @ mean_grid(records).ravel()
    if likeness.max() < MIN_LIKENESS:
        return ()
    turn, best = np.unravel_index(likeness.argmax(), likeness.shape)
    return ProceduralRecords(FAMILIES[best], QUARTER_TURNS[turn], config, count)
