"""A shape before and after its edits, with the edited loops in colour."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from loopdraw.editing.places import loop_at, nearest_planes
from loopdraw.editing.values import Edit, Insert, Pin, Stretch, Transplant, Tube
from loopdraw.geometry.polygons import centroid
from loopdraw.geometry.rendering import contact_sheet, make_scene, render
from loopdraw.geometry.rendering.scenes import Scene
from loopdraw.geometry.stack import LoopStack

Marks = list[tuple[int, int | None]]
MAX_SHADOWED_FACES = 50_000  # with more, shadows would take longer than all the rest


def edited_loops(stack: LoopStack, edits: Sequence[Edit]) -> Marks:
    """The (plane, loop) pairs of a shape that `edits` name, or have added."""
    marks: Marks = []
    for edit in edits:
        if isinstance(edit, Transplant):
            marks += [(k, None) for k in edit.planes or ()]
        elif not isinstance(edit, Stretch | Tube | Pin):
            k = edit.plane if edit.height is None else nearest_planes(stack, np.array(edit.height))
            loops = stack.loops[k := min(int(k or 0), len(stack.loops) - 1)]
            at = centroid(edit.outline) if isinstance(edit, Insert) else getattr(edit, "at", None)
            loop = getattr(edit, "loop", None) if at is None or not loops else loop_at(loops, at)
            marks.append((k, loop if loop is not None and loop < len(loops) else None))
    return marks


def side_on(stack: LoopStack, marks: Marks) -> float:
    """An azimuth that shows the marked loop farthest from the middle standing clear of the body."""
    centres = [centroid(stack.loops[k][i]) for k, i in marks if i is not None]
    if stack.axis != "y" or not centres:
        return 30.0
    points = stack.packed.points
    z, x = max(np.array(centres) - np.median(points, axis=0), key=lambda way: np.hypot(*way))
    if np.hypot(z, x) < 0.15 * np.ptp(points, axis=0).max():
        return 30.0
    return float(np.degrees(np.arctan2(x, z))) - 70


def before_and_after(
    shapes: Sequence[Any], stacks: Sequence[LoopStack], edits: Sequence[Edit], size: int = 512
) -> Image.Image:
    """Two meshes or stacks side by side at one scale, under the loops of their `stacks`."""
    corners = np.concatenate([stack.bounds for stack in stacks])
    bounds = np.array([corners.min(axis=0), corners.max(axis=0)])
    azimuth, tiles = side_on(stacks[1], edited_loops(stacks[1], edits)), []
    shadow = all(len(getattr(shape, "faces", ())) < MAX_SHADOWED_FACES for shape in shapes)
    for shape, stack in zip(shapes, stacks):
        # A scene would stand a patient up, but not the bounds or a mesh.
        stack = stack.replace(patient=False)
        if isinstance(shape, LoopStack):
            scene = make_scene(stack, "solid")
        else:  # flat shading needs no welding and no normals
            scene = Scene(np.array(shape.vertices, order="C"), np.array(shape.faces, order="C"))
        scene = replace(scene, lines=make_scene(stack, "loops", edited_loops(stack, edits)).lines)
        tiles.append(render(scene, size, azimuth, 20, bounds=bounds, shading="flat", shadow=shadow))
    return contact_sheet(tiles, size=size, labels=["before", "after"])
