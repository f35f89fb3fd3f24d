"""New loops: each grows into a part, or as a hole into a bore, along the follower's track."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice

import numpy as np
import shapely

from loopdraw.editing.outlines import enclosed
from loopdraw.editing.parts import filled, outer_loop
from loopdraw.geometry.polygons import centroid, equivalent_radius, is_hole, oriented
from loopdraw.model.editing.curves import paired
from loopdraw.model.editing.joining import Sections, join
from loopdraw.model.editing.network import Follower
from loopdraw.model.editing.pins import Pin
from loopdraw.model.editing.scenery import Scenery
from loopdraw.model.editing.walks import STEP, Kind, Track, Walk, take_walks

LONGEST_BRIDGE = 0.35  # new loops on planes farther apart start parts of their own


def box_of(walk: Walk, loop: np.ndarray) -> np.ndarray:
    """The state of `walk` at which its section is `loop`."""
    local = (loop - walk.origin) @ walk.axes.T / walk.scenery.unit
    low, high = local.min(axis=0), local.max(axis=0)
    return np.array([low[0], high[0], (low[1] + high[1]) / 2, (high[1] - low[1]) / 2])


def _bearing(scenery: Scenery, centre: np.ndarray, height: float) -> np.ndarray:
    """The way to the wall here and where a handle lands. A neck, easy to miss, weighs most."""
    heights = height + scenery.unit * np.array([0, -0.13, 0.13])
    sight = scenery.look(np.tile(centre, (3, 1)), heights, hollow=False)
    ways = sight.way * (np.sign(sight.gap) / (np.hypot(*sight.way.T) + 1e-12))[:, None]
    return ((ways @ ways[0] > 0.6) / (sight.radius + 0.01) ** 2) @ ways


def strand_walk(
    scenery: Scenery,
    height: float,
    way: int,
    loop: np.ndarray,
    before: tuple[float, np.ndarray] | None = None,
) -> Walk:
    """The walk of a new loop; `before` is the height and section that the part comes from."""
    centre, here = centroid(loop), np.array([height])
    outside, inside = (scenery.look(centre[None], here, hollow) for hollow in (False, True))
    # Among legs, the hole in a frame of rails is open air, and no cavity to keep out of.
    hollow = is_hole(loop) or outside.gap[0] < 0 < inside.gap[0] or not scenery.has_body(height)
    sight = inside if hollow else outside
    towards = (
        _bearing(scenery, centre, height)
        if scenery.has_body(height) and not hollow
        else sight.way[0]
    )
    u, v = towards / np.hypot(*towards) if towards.any() else (1.0, 0.0)
    kind = Kind.BORE if is_hole(loop) else Kind.STRAND
    axes, blank = np.array([[u, v], [-v, u]]), np.zeros(4)
    walk = Walk(scenery, kind, height, way, centre, axes, blank, blank, bool(hollow))
    start = box_of(walk, loop)
    sizes = np.array([(start[1] - start[0]) / 2, start[3]])
    lengths = np.array([*sizes, sight.gap[0], sight.gap[0] - sizes[0]])
    walk = replace(
        walk, start=start, facts=np.r_[np.arcsinh(25 * lengths), np.log(sizes + 1e-4) + 3]
    )
    if before is None:
        return walk
    steps = abs(height - before[0]) / (STEP * scenery.unit)
    return replace(walk, speed=(start - box_of(walk, before[1])) / steps)


def _section(walk: Walk, loop: np.ndarray, state: np.ndarray) -> np.ndarray:
    """`loop` in the box of `state`. Extra length goes to its middle, as in a tube cut aslant."""
    far, near, side, width = walk.start
    local = (loop - walk.origin) @ walk.axes.T / walk.scenery.unit
    x, y = ((local - [(far + near) / 2, side]) / [(near - far) / 2, width]).T
    length = (state[1] - state[0]) / 2
    ends = min(length, (near - far) / 2 * state[3] / width)
    x = (state[0] + state[1]) / 2 + ends * x + (length - ends) * np.sin(x * np.pi / 2)
    return (
        walk.origin + np.column_stack([x, state[2] + state[3] * y]) @ walk.axes * walk.scenery.unit
    )


@dataclass
class _Seed:
    """A new loop, and those of other planes that it is joined to, by direction."""

    pin: Pin
    loop: np.ndarray
    links: dict[int, "_Seed"]

    def has_landed(self, way: int) -> bool:
        """Whether this is the crest of an arch whose pinned sections have met the body."""
        chain = [self]
        while -way in chain[-1].links:
            chain.append(chain[-1].links[-way])
        touches = (filled(seed.pin.body).intersects(enclosed(seed.loop)) for seed in chain)
        return [touch for touch, _ in islice(groupby(touches), 3)] == [False, True, False]


def _untangled(loop: np.ndarray) -> np.ndarray:
    return (
        loop
        if shapely.polygons(loop).is_valid
        else oriented(outer_loop(enclosed(loop)), is_hole(loop))
    )


def _seeds(scenery: Scenery, pins: Sequence[Pin]) -> list[_Seed]:
    seeds: list[_Seed] = []
    loose: list[_Seed] = []
    for pin in pins:
        fresh, height = (
            [_Seed(pin, _untangled(loop), {}) for loop in pin.born],
            scenery.heights[pin.plane],
        )
        pairs = []
        for low in loose:
            rise = height - scenery.heights[low.pin.plane]
            for high in fresh:
                apart = np.hypot(*(centroid(high.loop) - centroid(low.loop)))
                reach = 2 * (equivalent_radius(high.loop) + equivalent_radius(low.loop)) + min(
                    rise, 0.1 * scenery.unit
                )
                close = rise < LONGEST_BRIDGE * scenery.unit or pin.plane == low.pin.plane + 1
                if close and apart < reach and is_hole(high.loop) == is_hole(low.loop):
                    pairs.append((apart + rise, low, high))
        for _, low, high in sorted(pairs, key=lambda pair: pair[0]):
            if 1 not in low.links and -1 not in high.links:
                low.links[1], high.links[-1] = high, low
        loose = [seed for seed in loose if 1 not in seed.links and not pin.closed] + fresh
        seeds += fresh
    return seeds


def _bridge(heights: np.ndarray, low: _Seed, high: _Seed) -> Sections:
    if high.pin.plane > low.pin.plane + 1:
        a, b = paired(low.loop, high.loop)
        for k in range(low.pin.plane + 1, high.pin.plane):
            share = np.interp(heights[k], heights[[low.pin.plane, high.pin.plane]], (0, 1))
            yield k, a + share * (b - a)


def _along(track: Track, loop: np.ndarray) -> Sections:
    planes, states = track.on_planes()
    return ((k, _section(track.walk, loop, state)) for k, state in zip(planes.tolist(), states))


def grow(
    follower: Follower, scenery: Scenery, planes: list[list[np.ndarray]], pins: Sequence[Pin]
) -> list[list[np.ndarray]]:
    """`planes` with the parts that the new loops of `pins` start. `scenery` shows none of them."""
    heights = scenery.heights
    runs: list[tuple[Walk, Sections]] = []
    walks, loops = [], []
    for seed in _seeds(scenery, pins):
        for way in seed.pin.ways:
            last = seed.links.get(-way)
            before = None if last is None else (heights[last.pin.plane], last.loop)
            if way not in seed.links and not seed.has_landed(way):
                walks.append(strand_walk(scenery, heights[seed.pin.plane], way, seed.loop, before))
                loops.append(seed.loop)
            elif way > 0 and way in seed.links:
                walk = strand_walk(scenery, heights[seed.pin.plane], way, seed.loop)
                runs.append((walk, _bridge(heights, seed, seed.links[way])))
    runs += [(t.walk, _along(t, loop)) for t, loop in zip(take_walks(follower, walks), loops)]
    return join(planes, runs, {pin.plane: pin for pin in pins})
