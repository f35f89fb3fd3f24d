"""Shapes as the planner reads them: compact tables on disk, and batches of loops."""

from collections.abc import Sequence

import numpy as np
import torch
from numba import njit

from loopdraw.errors import InputError
from loopdraw.geometry.polygons import points_along, signed_area
from loopdraw.geometry.stack import LoopStack, Packed
from loopdraw.model.inputs import slab_centres
from loopdraw.training.task import Batch

OUTLINE_SLOTS, HOLE_SLOTS = 16, 8  # the most of each kind on a plane; the smallest are left out
OVERSAMPLING = 3  # tables hold this many planes for each of the model's, to choose among
QUANTUM = 1 / 32_000

# The columns of a row of `variations`. All zeros leave a shape as it is.
SLIDE, WIDEN, BEND, STRETCH, MIRROR, SWAP = 0, 3, 7, 11, 14, 17
VARIATIONS = 18


def upright(loops: np.ndarray, axis: str, back: bool = False) -> np.ndarray:
    """Turn loops about x so that v is up, as it is about z: one network then serves both."""
    if axis != "x":
        return loops
    return loops[..., ::-1] * ((1, -1) if back else (-1, 1))


def to_table(stack: LoopStack) -> np.ndarray:
    """A stack in the unit frame as int16 rows: (planes, length), then (plane, hole, points).

    Every loop runs anticlockwise, and each plane's go by falling area.
    """
    points, loop_starts, plane_starts = stack.packed
    if not len(points):
        raise InputError("the shape has no loops on these planes")
    loops = upright(points.reshape(len(loop_starts) - 1, -1, 2), stack.axis)
    areas = signed_area(loops)
    planes = np.repeat(np.arange(len(stack.heights)), np.diff(plane_starts))
    loops = np.where(areas[:, None, None] < 0, loops[:, ::-1], loops)
    rows = np.column_stack([planes, areas < 0, np.rint(loops.reshape(len(loops), -1) / QUANTUM)])
    header = np.zeros((1, rows.shape[1]))
    header[0, :2] = len(stack.heights), max(1, round((stack.extent[1] - stack.extent[0]) / QUANTUM))
    return np.concatenate([header, rows[np.lexsort((-np.abs(areas), planes))]]).astype(np.int16)


def assemble(
    loops: np.ndarray, planes: np.ndarray, holes: np.ndarray, count: int, length: float, axis: str
) -> LoopStack:
    """The stack of `count` planes with these upright, anticlockwise loops, given plane by plane."""
    wound = upright(np.where(holes[:, None, None], loops[:, ::-1], loops), axis, back=True)
    packed = Packed(
        np.ascontiguousarray(wound.reshape(-1, 2)),
        np.arange(len(loops) + 1) * loops.shape[1],
        np.searchsorted(planes, np.arange(count + 1)),
    )
    extent = (-length / 2, length / 2)
    return LoopStack(axis, slab_centres(extent, count), packed, extent)


def from_table(table: np.ndarray, axis: str) -> LoopStack:
    (count, length), rows = table[0, :2].tolist(), table[1:]
    loops = rows[:, 2:].reshape(len(rows), -1, 2) * QUANTUM
    return assemble(loops, rows[:, 0], rows[:, 1] > 0, count, length * QUANTUM, axis)


@njit(cache=True, nogil=True)
def _choose_planes(table: np.ndarray, planes: int, change: np.ndarray) -> np.ndarray:
    """The table's plane for each of the model's: the slab's middle, or a thin plate within it."""
    stored, count = table[0, 0], (table.shape[1] - 2) // 2
    areas = np.zeros(stored)
    for row in range(1, len(table)):
        area = 0.0
        for i in range(count):
            a, b = 2 + 2 * i, 2 + 2 * ((i + 1) % count)
            area += (
                float(table[row, a]) * table[row, b + 1] - float(table[row, b]) * table[row, a + 1]
            )
        areas[table[row, 0]] += -area if table[row, 1] else area
    middles = np.empty(planes, np.int64)
    for k in range(planes):
        t = (k + 0.5) / planes
        slid = t
        for wave in range(1, 4):
            slid += change[SLIDE + wave - 1] * np.sin(wave * np.pi * t) / (wave * np.pi)
        if change[MIRROR + 2]:
            slid = 1 - slid
        middles[k] = min(max(int(slid * stored), 0), stored - 1)
    chosen = middles.copy()
    reach = stored // planes // 2
    for k in range(planes):
        around = max(areas[middles[max(k - 1, 0)]], areas[middles[min(k + 1, planes - 1)]])
        best = 2.0 * max(around, areas[middles[k]])
        for plane in range(max(middles[k] - reach, 0), min(middles[k] + reach + 1, stored)):
            if areas[plane] > best:
                best, chosen[k] = areas[plane], plane
    return chosen


@njit(cache=True, nogil=True)
def _read_loops(
    table: np.ndarray, planes: int, change: np.ndarray, loops: np.ndarray, labels: np.ndarray
) -> tuple[int, float]:
    """Write a varied shape's loops and (plane, hole) labels; give their count and its length."""
    count = loops.shape[1]
    starts = np.zeros(table[0, 0] + 1, np.int64)
    for row in range(1, len(table)):
        starts[table[row, 0] + 1] += 1
    starts[0] = 1
    for plane in range(table[0, 0]):
        starts[plane + 1] += starts[plane]
    chosen = _choose_planes(table, planes, change)
    mirrored = (change[MIRROR] + change[MIRROR + 1] + change[SWAP]) % 2 == 1
    used = 0
    for k in range(planes):
        widen = 0.0
        for wave in range(1, 5):
            widen += change[WIDEN + wave - 1] * np.cos(wave * np.pi * (k + 0.5) / planes)
        outlines = holes = 0
        for row in range(starts[chosen[k]], starts[chosen[k] + 1]):
            hole = table[row, 1]
            holes, outlines = holes + hole, outlines + 1 - hole
            if holes > HOLE_SLOTS if hole else outlines > OUTLINE_SLOTS:
                continue
            for d in range(2):
                scale = np.exp(widen + change[STRETCH + d]) * (1 - 2 * change[MIRROR + d])
                even, odd = change[BEND + 2 * d], change[BEND + 2 * d + 1]
                column = 1 - d if change[SWAP] else d
                for i in range(count):
                    x = table[row, 2 + 2 * i + d] * QUANTUM
                    loops[used, count - 1 - i if mirrored else i, column] = scale * (
                        x + even * x * x + odd * x * x * x
                    )
            labels[used, 0], labels[used, 1] = k, hole
            used += 1
    return used, table[0, 1] * QUANTUM * np.exp(change[STRETCH + 2])


@njit(cache=True, nogil=True)
def _describe(loops: np.ndarray, even: np.ndarray, boxes: np.ndarray) -> None:
    """Give each loop its (centre, half sides) box and evenly spaced points.

    These start at the phase of the first Fourier harmonic, which moves smoothly with the loop.
    """
    count = loops.shape[1]
    shares, cosines, sines = np.empty(count), np.empty(count), np.empty(count)
    for i in range(count):
        shares[i] = i / count
        cosines[i], sines[i] = np.cos(2 * np.pi * i / count), np.sin(2 * np.pi * i / count)
    for n in range(len(loops)):
        loop = loops[n]
        for d in range(2):
            low = high = loop[0, d]
            for i in range(count):
                low, high = min(low, loop[i, d]), max(high, loop[i, d])
            boxes[n, d], boxes[n, 2 + d] = (low + high) / 2, max((high - low) / 2, 1e-3)
        points = points_along(loop, shares)
        real = imaginary = 0.0
        for i in range(count):
            real += points[i, 0] * cosines[i] + points[i, 1] * sines[i]
            imaginary += points[i, 1] * cosines[i] - points[i, 0] * sines[i]
        points = points_along(loop, shares - np.arctan2(imaginary, real) / (2 * np.pi))
        for i in range(count):
            even[n, i, 0], even[n, i, 1] = points[i, 0], points[i, 1]


@njit(cache=True, nogil=True)
def _refit(loops: np.ndarray, length: float) -> float:
    """Centre a varied shape again, with longest side 1. Returns its new length."""
    size, centre = length, np.zeros(2)
    for d in range(2):
        low, high = np.inf, -np.inf
        for n in range(len(loops)):
            for i in range(loops.shape[1]):
                low, high = min(low, loops[n, i, d]), max(high, loops[n, i, d])
        centre[d], size = (low + high) / 2, max(size, high - low)
    for n in range(len(loops)):
        for i in range(loops.shape[1]):
            for d in range(2):
                loops[n, i, d] = (loops[n, i, d] - centre[d]) / size
    return length / size


def to_batch(
    tables: Sequence[np.ndarray], planes: int, variations: np.ndarray | None = None
) -> Batch:
    """The loops of many shapes in one flat list; "cell" is `shape * planes + plane`."""
    points = (tables[0].shape[1] - 2) // 2
    room = len(tables) * planes * (OUTLINE_SLOTS + HOLE_SLOTS)
    loops, labels = np.empty((room, points, 2), np.float32), np.empty((room, 2), np.int64)
    lengths, used = np.empty(len(tables), np.float32), 0
    for shape, table in enumerate(tables):
        change = np.zeros(VARIATIONS) if variations is None else variations[shape]
        count, length = _read_loops(table, planes, change, loops[used:], labels[used:])
        lengths[shape] = (
            length if variations is None else _refit(loops[used : used + count], length)
        )
        labels[used : used + count, 0] += shape * planes
        used += count
    loops, labels = loops[:used].copy(), labels[:used]
    even, boxes = np.empty_like(loops), np.empty((used, 4), np.float32)
    _describe(loops, even, boxes)
    arrays = {"loops": loops, "even": even, "boxes": boxes, "length": lengths}
    arrays |= {"cell": labels[:, 0].copy(), "hole": labels[:, 1].astype(bool)}
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
