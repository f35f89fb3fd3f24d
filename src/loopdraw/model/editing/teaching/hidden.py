"""Lessons from a shape's own handles, legs, cavities and wings, hidden but for one section."""

from collections.abc import Iterator

import numpy as np
import shapely

from loopdraw.editing.outlines import enclosed, main_outline
from loopdraw.editing.parts import Part, filled, find_part, outer_loop, protrusions
from loopdraw.editing.transplanting import usual_box
from loopdraw.geometry.polygons import centroid, equivalent_radius, is_hole
from loopdraw.geometry.regions import plane_region, region_loops
from loopdraw.geometry.stack import LoopStack
from loopdraw.model.editing.scenery import Scenery, unit_of
from loopdraw.model.editing.teaching.lessons import Lesson, part_lesson

STEEP = 0.5  # a lone section is only taught where its part slants less than this


def part_lessons(stack: LoopStack, rng: np.random.Generator, count: int) -> Iterator[Lesson]:
    unit = unit_of(stack)
    seeds = [
        (k, i)
        for k, plane in enumerate(stack.loops)
        for i, loop in enumerate(plane)
        if i != main_outline(plane) and equivalent_radius(loop) > 0.008 * unit
    ]
    for n in rng.permutation(len(seeds))[:count]:
        k, i = seeds[n]
        part = find_part(stack.loops, k, stack.loops[k], i)
        bare = [part.rest.get(j, plane) for j, plane in enumerate(stack.loops)]
        scenery, loop = Scenery(stack, bare, unit), stack.loops[k][i]
        below, above = (_run(part, k, loop, way) for way in (-1, 1))
        sections = [*below[::-1], loop, *above]
        heights = stack.heights[k - len(below) : k + len(above) + 1]
        for way, run in ((-1, below), (1, above)):
            beyond = k + way * (len(run) + 1)
            if is_hole(loop) or _is_held(bare, beyond, way, [loop, *run][-1]):
                lesson = part_lesson(scenery, heights, sections, len(below), way, told=True)
                speed = lesson.walk.speed
                upright = speed is not None and abs(speed[:2].mean()) < STEEP / 48
                if (upright or is_hole(loop)) and rng.random() < 0.7:
                    lesson = part_lesson(scenery, heights, sections, len(below), way, told=False)
                elif speed is None:
                    continue
                yield lesson


def _run(part: Part, plane: int, loop: np.ndarray, way: int) -> list[np.ndarray]:
    """A part's sections in one direction; where it forks, those of the nearer branch."""
    run = [loop]
    while choices := part.loops[plane + way * len(run)] + part.roots[plane + way * len(run)]:
        run.append(min(choices, key=lambda x: np.hypot(*(centroid(x) - centroid(run[-1])))))
    return run[1:]


def _is_held(bare: list, beyond: int, way: int, last: np.ndarray) -> bool:
    """Whether a part ends on the body or on the floor, and not in the air like a spout."""
    if not 0 <= beyond < len(bare):
        return way < 0
    return any(filled(bare[k]).intersects(enclosed(last)) for k in (beyond, beyond - way))


def wing_lessons(stack: LoopStack, rng: np.random.Generator, count: int) -> Iterator[Lesson]:
    """From runs of planes that jut far out of the usual section, as an L-shaped sofa's do."""
    box = usual_box(stack)
    usual = shapely.box(*(box + np.ptp(box, axis=0) * [[-0.03], [0.03]]).ravel())
    regions = [plane_region(plane) for plane in stack.loops]
    wings = [protrusions(region, usual, 0.1 * usual.area) for region in regions]
    winged = [k for k, found in enumerate(wings) if len(found) == 1]
    if not winged:
        return
    bare = [region_loops(region.intersection(usual)) for region in regions]
    scenery = Scenery(stack, bare, unit_of(stack))
    for k in rng.choice(winged, count):
        low = next((j + 1 for j in range(k, -1, -1) if j not in winged), 0)
        high = next((j for j in range(k, len(wings)) if j not in winged), len(wings))
        heights, section = stack.heights[low:high], outer_loop(wings[k][0])
        if rng.random() < 0.3:  # the same wing, somewhere else along the shape
            heights = heights + rng.uniform(
                stack.extent[0] - heights[0], stack.extent[1] - heights[-1]
            )
        for way in (-1, 1):
            yield part_lesson(
                scenery, heights, [section] * len(heights), k - low, way, rng.random() < 0.6
            )
