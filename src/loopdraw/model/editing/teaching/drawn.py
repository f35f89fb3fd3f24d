"""Lessons drawn onto a shape: handles of many proportions on any wall, wings and swellings."""

from collections.abc import Iterator

import numpy as np

from loopdraw.editing.outlines import main_outline, turn_matrix
from loopdraw.geometry.polygons import centroid, circle, equivalent_radius
from loopdraw.geometry.stack import LoopStack
from loopdraw.model.editing.motions import Motion
from loopdraw.model.editing.scenery import Scenery, unit_of
from loopdraw.model.editing.strands import strand_walk
from loopdraw.model.editing.swellings import swelling_walk
from loopdraw.model.editing.teaching.lessons import Lesson, part_lesson
from loopdraw.model.editing.walks import FULL_GAIN, STEP, Walk


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def handle_lessons(stack: LoopStack, rng: np.random.Generator, count: int) -> Iterator[Lesson]:
    """Tubes that arc from a ring beside the body into its wall, above and below."""
    unit = unit_of(stack)
    scenery = Scenery(stack, stack.loops, unit)
    for k in rng.integers(1, len(stack.heights) - 1, count):
        radius, outwards = _log_uniform(rng, 0.01, 0.08), turn_matrix(rng.uniform(0, 7))[0]
        main = main_outline(stack.loops[k])
        if main is None or equivalent_radius(body := stack.loops[k][main]) < 0.5 * radius * unit:
            continue
        gap = rng.choice(
            [radius + _log_uniform(rng, 0.015, 0.4), rng.uniform(0, rng.choice([0.14, 0.3]))]
        )
        far = centroid(body) + outwards * np.ptp(body, axis=0).max()
        here = stack.heights[k : k + 1]
        way = scenery.look(far[None], here, False).way[0]
        centre = far + way * unit * (1 - gap / max(np.hypot(*way), 1e-9))
        walk = strand_walk(scenery, here[0], 1, circle(centre, radius * unit))
        width = radius * rng.choice([1, _log_uniform(rng, 0.6, 2.2)])
        for way in (-1, 1):
            told = rng.random() < 0.45
            slope = told * np.tan(rng.uniform(-1.15, 0.9))
            if (arc := _arc(walk, gap, radius, way, slope, rng)) is None:
                continue
            boxes = np.vstack([arc[0] - slope * STEP * np.array([1, 1, 0]), arc])
            heights = here[0] + way * unit * STEP * np.arange(-1, len(arc))
            corners = boxes[:, [[0, 2], [1, 2], [1, 2], [0, 2]]] * [
                [1, -1],
                [1, -1],
                [1, 1],
                [1, 1],
            ]
            sections = list(centre + unit * (corners * [1, width]) @ walk.axes)
            pin = int(rng.integers(1, len(arc))) if told and rng.random() < 0.3 else 1
            pin = pin if way > 0 else len(arc) - pin
            yield part_lesson(scenery, heights[::way], sections[::way], pin, way, told)


def post_lessons(stack: LoopStack, rng: np.random.Generator, count: int) -> Iterator[Lesson]:
    """Straight posts from a ring with no body beside it, to whatever is over it or to the floor."""
    unit, heights = unit_of(stack), stack.heights
    scenery, points = Scenery(stack, stack.loops, unit), stack.packed.points
    sparse = [k for k, plane in enumerate(stack.loops) if main_outline(plane) is None]
    for k in rng.choice(sparse, count) if len(sparse) > 3 else ():
        centre, radius = rng.uniform(points.min(0), points.max(0)), _log_uniform(rng, 0.01, 0.06)
        gaps = scenery.look(np.tile(centre, (len(heights), 1)), heights, True).gap
        sections = [circle(centre, radius * unit, 8)] * len(heights)
        for way in (-1, 1) if gaps[k] > radius else ():
            met = np.flatnonzero(gaps[k::way] < -0.5 * radius)
            if len(met) or (way < 0 and scenery.upright):
                last = k + way * met[0] if len(met) else 0
                low, high = min(k, last), max(k, last) + 1
                yield part_lesson(
                    scenery, heights[low:high], sections[low:high], k - low, way, False
                )


def block_lessons(stack: LoopStack, rng: np.random.Generator, count: int) -> Iterator[Lesson]:
    """Wings of more proportions than the sofas have: boxes against the body, mostly at one end."""
    unit, planes = unit_of(stack), len(stack.heights)
    scenery = Scenery(stack, stack.loops, unit)
    for span in (planes * rng.uniform(0.26, 0.38, count)).astype(int):
        low = int(rng.choice([0, planes - span, rng.integers(planes - span)], p=(0.35, 0.35, 0.3)))
        pin = int(rng.integers(span))
        if not (plane := stack.loops[low + pin]):
            continue
        axes = turn_matrix(rng.integers(4) * np.pi / 2)
        local = plane[0] @ axes.T
        face, side = local[:, 0].max(), np.quantile(local[:, 1], [0.05, 0.95])
        side = side[0] + np.ptp(side) * np.array([rng.uniform(0, 0.2), rng.uniform(0.4, 1)])
        ends = face + unit * np.array([-rng.uniform(0.005, 0.08), _log_uniform(rng, 0.12, 1.0)])
        box = np.column_stack([ends[[0, 1, 1, 0]], side[[0, 0, 1, 1]]]) @ axes
        for way in (-1, 1):
            sections = [box] * span
            if 0 <= pin - way < span:  # the sections that a user pins differ a little
                sections[pin - way] = box + unit * rng.normal(0, rng.choice([0, 0.005]), (4, 2))
            yield part_lesson(
                scenery, stack.heights[low : low + span], sections, pin, way, rng.random() < 0.7
            )


def _walls(walk: Walk, rises: np.ndarray) -> np.ndarray:
    """How far the wall is from the pinned section, straight ahead, at each of `rises` above it."""
    scenery = walk.scenery
    heights, walls = walk.height + rises * scenery.unit, np.full(len(rises), -0.05)
    for _ in range(12):  # a step as long as the gap cannot pass a wall
        places = walk.origin + walls[:, None] * walk.axes[0] * scenery.unit
        gaps = scenery.look(places, heights, False).gap
        walls += gaps.clip(min=0)
    return np.where(gaps < 0.004, walls, np.inf)


def _arc(
    walk: Walk, gap: float, radius: float, way: int, slope: float, rng: np.random.Generator
) -> np.ndarray | None:
    """The far edge, near edge and relative width, at each step, of a tube that bends to the wall.

    It sets out towards the wall at `slope`.
    """
    room = abs(walk.scenery.extent[way > 0] - walk.height) / walk.scenery.unit
    rises = np.linspace(0.003, max(min(room - 1.3 * radius - 0.008, 0.45), 0.004), 40)
    walls = _walls(walk, way * rises)
    wanted = (0.03 + 0.9 * gap + 1.4 * radius) * (1 - 0.8 * np.tanh(slope))
    wanted *= _log_uniform(rng, 0.88, 1.14)
    cost = np.abs(np.log(rises / wanted)) + 2.2 * np.log(
        np.maximum(walls, gap + 0.02) / (gap + 0.02)
    )
    if not np.isfinite(cost.min()):
        return None
    rise, wall = rises[cost.argmin()], max(walls[cost.argmin()], 0.6 * gap)
    lead = np.array([slope, 1]) * 0.6 * rise / np.hypot(slope, 1)
    root = np.array([wall + 0.3 * radius, rise])
    turn = root - [0.5 * max(root[0] - lead[0], 0), 0.05 * rise]
    t = np.linspace(0, 1, 120)[:, None]
    path = 3 * t * (1 - t) * ((1 - t) * lead + t * turn) + t**3 * root
    onward = (root - turn) / np.hypot(*(root - turn))
    x, z = np.vstack([path, root + np.linspace(0, 2.5 * radius, 12)[:, None] * onward]).T
    radii = radius * (1 + 0.22 * (x / (wall + radius)).clip(0, 1) ** 2)  # it flares at its root
    steps = np.arange(int((z[-1] + radii[-1]) / STEP) + 1) * STEP
    halves = np.sqrt((radii**2 - (steps[:, None] - z) ** 2).clip(min=0))
    far, near = (np.where(halves > 0, side * x + halves, -np.inf).max(axis=1) for side in (-1, 1))
    walls = np.minimum(_walls(walk, way * steps), wall + 4 * radius)
    boxes = np.column_stack([-far, np.minimum(near, walls + radius), halves.max(axis=1) / radius])
    boxes[0] = -radius * np.hypot(slope, 1), radius * np.hypot(slope, 1), 1
    boxes[:, 1] = np.maximum(boxes[:, 1], boxes[:, 0] + radius)
    buried = np.flatnonzero(boxes[:, 0] > walls)
    boxes = boxes[: buried[0] + 1 if len(buried) else None]
    return boxes if len(boxes) > 1 else None


def swelling_lessons(stack: LoopStack, rng: np.random.Generator, count: int) -> Iterator[Lesson]:
    """Random motions of a loop. They spread farther the larger they and the loop are, die sooner
    over a slope, and take a foot, a lip or a slab along whole."""
    unit = unit_of(stack)
    scenery = Scenery(stack, stack.loops, unit)
    for k in rng.integers(0, len(stack.heights), count):
        if not (plane := stack.loops[k]):
            continue
        loop = plane[rng.integers(len(plane)) if rng.random() < 0.35 else 0]
        used = rng.random(4) < 0.25
        used[rng.choice([0, 1, 1, 2, 3])] = True
        stretch = np.exp(rng.normal(0, 0.45) + rng.normal(0, 0.3, 2) * (rng.random() < 0.3))
        motion = Motion(
            loop,
            centroid(loop),
            used[0] * unit * turn_matrix(rng.uniform(0, 7))[0] * _log_uniform(rng, 0.005, 0.6),
            np.diag(stretch ** used[1]),
            used[2] * rng.uniform(-1, 1) * rng.choice([0.8, np.pi]),
            np.full_like(loop, used[3] * equivalent_radius(loop) * _log_uniform(rng, 0.02, 0.8)),
        )
        walk = swelling_walk(scenery, stack.heights[k], int(rng.choice([-1, 1])), motion)
        yield Lesson(
            walk,
            FULL_GAIN * _spread(walk, motion.sizes.sum() / unit, equivalent_radius(loop) / unit),
        )


def _spread(walk: Walk, size: float, radius: float) -> np.ndarray:
    length = np.ptp(walk.scenery.extent) / walk.scenery.unit
    reach = min(0.1 + 1.7 * size + 0.2 * radius, 0.38 * length) * np.array([1.1, 1, 1.1, 0.95])
    steps = np.arange(40)
    girths = walk.scenery.girth(walk.heights(steps)) * (steps <= walk.room)
    slopes = np.abs(np.diff(girths)) / STEP
    ledges = np.flatnonzero((girths[:-1] - girths[1:] > 0.2 * girths[0]) & (slopes > 1.3))
    whole = np.interp(ledges[0] if len(ledges) else 99, [0, 3, 7], [0, 3, 0]) * STEP
    walked = np.r_[0, np.cumsum(STEP * np.hypot(1, 0.7 * np.minimum(slopes, 1)))]
    share = ((walked[:, None] - whole) / (reach - whole / 2)).clip(0, 1)
    return (np.cos(share * np.pi / 2) ** 2)[: int((share.min(axis=1) < 1).sum()) + 1]
