"""Read an edited plane as loops that moved, loops that are new and loops that are gone."""

from dataclasses import dataclass, field

import numpy as np
import shapely

from loopdraw.editing import EditedPlane
from loopdraw.editing.outlines import Loops, enclosed, main_outline, surrounds
from loopdraw.editing.parts import outer_loop, protrusions
from loopdraw.geometry.polygons import centroid, equivalent_radius, is_hole
from loopdraw.model.editing.curves import nearest_on
from loopdraw.model.editing.motions import Motion

BUD = 0.3  # a body's loop this small a share of its area, and out of its place, is a side part
WING = 0.15  # a one-sided growth by this share of a loop's area is a part of its own
STUB = 0.2  # the size that a body narrows to beside a plane that it was deleted from


@dataclass
class Pin:
    plane: int
    ways: tuple[int, ...]  # the directions in which the shape follows it
    old: Loops
    loops: list[np.ndarray]  # what the plane holds now
    held: list[bool]  # for each of `loops`
    closed: bool  # whether nothing may be added to the plane
    body: list[np.ndarray] = field(default_factory=list)  # `loops` without the new parts
    motions: dict[int, Motion] = field(default_factory=dict)  # by old loop; a motion holds it
    born: list[np.ndarray] = field(default_factory=list)
    gone: list[int] = field(default_factory=list)


def read_pin(plane: int, ways: tuple[int, ...], old: Loops, edited: EditedPlane) -> Pin:
    closed = edited.whole and all(source is None for source in edited.sources)
    pin = Pin(plane, ways, old, list(edited.loops), list(edited.held), closed)
    drawn = [loop for loop, source in zip(edited.loops, edited.sources) if source is None]
    for loop, source, held in zip(edited.loops, edited.sources, edited.held):
        if source is None or not held or any(surrounds(bud, loop) for bud in pin.born):
            continue
        if not edited.whole and _has_budded(old, source, loop):
            pin.born.append(loop)
            body = [old[source], *(x for x in old if surrounds(old[source], x))]
            pin.loops += body
            pin.held += [False] * len(body)
        else:
            pin.motions[source] = Motion.affine(old[source], loop)
    _keep_walls(pin, edited)

    missing = set(range(len(old))) - set(edited.sources)
    matches = _match(old, missing, drawn)
    trimmed = {id(drawn[j]): _reshape(pin, i, drawn[j]) for j, i in matches.items()}
    for loop in (loop for j, loop in enumerate(drawn) if j not in matches):
        if not _swallows(pin, loop):
            pin.born.append(loop)
    new = set(map(id, pin.born))
    pin.body = [trimmed.get(id(loop), loop) for loop in pin.loops if id(loop) not in new]
    _read_losses(pin, sorted(missing - set(matches.values())))
    return pin


def _has_budded(old: Loops, source: int, loop: np.ndarray) -> bool:
    """Whether the body's loop is now better explained as a handle (the paper's figure 7)."""
    small = equivalent_radius(loop) ** 2 < BUD * equivalent_radius(old[source]) ** 2
    if not small or source != main_outline(old):
        return False
    return not shapely.contains_xy(enclosed(old[source]), *centroid(loop))


def _keep_walls(pin: Pin, edited: EditedPlane) -> None:
    """A hole that is moved more than halfway through a wall pushes the wall's outline along."""
    holes = [(pin.old[i], motion) for i, motion in pin.motions.items() if is_hole(pin.old[i])]
    for i, (wall, source) in enumerate(zip(edited.loops, edited.sources)):
        for hole, motion in holes:
            if source is None or pin.held[i] or is_hole(wall) or not surrounds(wall, hole):
                continue
            moved = motion.apply(hole)
            before, after = (np.sqrt(nearest_on(wall, x)[0].min()) for x in (hole, moved))
            if after < before / 2 or not surrounds(wall, moved):
                pin.loops[i], pin.held[i], pin.motions[source] = motion.apply(wall), True, motion


def _match(old: Loops, missing: set[int], drawn: Loops) -> dict[int, int]:
    """For each drawn loop that stands for a missing one, which."""
    if not missing or not drawn:
        return {}
    lost = sorted(missing)
    was, now = (
        np.array([(*centroid(loop), equivalent_radius(loop), is_hole(loop)) for loop in loops])
        for loops in ([old[i] for i in lost], drawn)
    )
    apart = np.linalg.norm(was[:, None, :2] - now[:, :2], axis=2) / (was[:, 2:3] + now[:, 2])
    cost = apart + 0.7 * np.abs(np.log(was[:, 2:3] / now[:, 2]))
    cost[was[:, 3:] != now[:, 3]] = np.inf
    if (body := main_outline(old)) in missing and (new_body := main_outline(drawn)) is not None:
        cost[lost.index(body), new_body] = 0
    matches: dict[int, int] = {}
    while cost.min() < 1.8:
        i, j = np.unravel_index(cost.argmin(), cost.shape)
        matches[int(j)] = lost[i]
        cost[i], cost[:, j] = np.inf, np.inf
    return matches


def _reshape(pin: Pin, source: int, loop: np.ndarray) -> np.ndarray:
    """Record that an old loop became `loop`, and return that without any wing it has grown."""
    old = pin.old[source]
    if not is_hole(old) and equivalent_radius(loop) ** 2 > (1 + WING) * equivalent_radius(old) ** 2:
        was, now = enclosed(old), enclosed(loop)
        kept = was.boundary.intersection(
            now.boundary.buffer(0.01 * equivalent_radius(old), quad_segs=1)
        )
        if kept.length > 0.5 * was.length:
            wings = protrusions(now, was, WING * was.area)
            pin.born += [outer_loop(wing) for wing in wings]
            if wings:
                loop = outer_loop(now.difference(shapely.union_all(wings)).union(was))
    pin.motions[source] = Motion.between(old, loop)
    return loop


def _swallows(pin: Pin, loop: np.ndarray) -> bool:
    """An outline drawn over most of the body is no side part: the body swells to meet it."""
    body = main_outline(pin.old)
    if body is None or is_hole(loop):
        return False
    was = enclosed(pin.motions[body].apply(pin.old[body]) if body in pin.motions else pin.old[body])
    if was.intersection(drawn := enclosed(loop)).area < 0.5 * was.area:
        return False
    pin.motions[body] = Motion.between(pin.old[body], outer_loop(was.union(drawn)))
    return True


def _read_losses(pin: Pin, lost: list[int]) -> None:
    """A deleted loop takes its part with it, but the body narrows and is cut through."""
    body = main_outline(pin.old)
    for i in lost:
        if body in lost and (i == body or surrounds(pin.old[body], pin.old[i])):
            centre = centroid(pin.old[body])
            pin.motions[i] = Motion.affine(pin.old[body], centre + STUB * (pin.old[body] - centre))
        else:
            pin.gone.append(i)
