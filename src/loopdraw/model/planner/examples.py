"""Training examples for the planner: compact records, and augmented batches of their loops.

A *record* is one stack in the unit frame, quantised to int16, as it is cached on disk.
"""

from collections.abc import Sequence

import numpy as np
import torch

from loopdraw.compiling import kernel
from loopdraw.errors import InputError
from loopdraw.geometry.polygons import points_along, signed_area
from loopdraw.geometry.stack import LoopStack, PackedLoops
from loopdraw.model.config import ModelConfig
from loopdraw.model.inputs import Shape, as_stack, frame_of, has_planes, slab_centres
from loopdraw.training.task import Batch

OUTLINE_SLOTS, HOLE_SLOTS = 16, 8  # the most of each kind on a plane; the smallest are left out
OVERSAMPLING = 3  # records hold this many planes for each of the model's, to choose among
QUANTUM = 1 / 32_000  # the length of one step of a record's coordinates
PLATE_AREA_RATIO = 2.0  # a plane with this many times the area of those around it is a thin plate
MIN_HALF_SIDE = 1e-3  # of a loop's box

# The first column of each field in a row of augmentations. All zeros leave a shape as it is.
SLIDE = 0  # 3 sine coefficients of a shift of the planes along the axis
WIDEN = 3  # 4 cosine coefficients of the log width along the axis
BEND = 7  # the quadratic and cubic coefficients of a warp of u, then those of v
STRETCH = 11  # the log scales of u, v and the axis
MIRROR = 14  # whether to mirror u, v and the axis
SWAP = 17  # whether to swap u and v
AUGMENTATION_SIZE = 18


def upright(loops: np.ndarray, axis: str, back: bool = False) -> np.ndarray:
    """Turn the loops of a stack along x so that v points up, as it does along z; `back` undoes it.

    One network then serves both axes.
    """
    if axis != "x":
        return loops
    return loops[..., ::-1] * ((1, -1) if back else (-1, 1))


def to_record(stack: LoopStack) -> np.ndarray:
    """A stack in the unit frame, with N points in each loop, as a (1 + loops, 2 + 2N) record.

    Row 0 starts with the number of planes and the length along the axis. Each other row is a loop:
    its plane, whether it is a hole, and its points, anticlockwise. A plane's largest comes first.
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


def slice_for_planner(shape: Shape, config: ModelConfig) -> LoopStack:
    """`shape` in the unit frame, on more planes than the model has, so as to catch thin plates."""
    ready = isinstance(shape, LoopStack) and has_planes(shape, config.axis, config.planes)
    planes = config.planes * (1 if ready else OVERSAMPLING)
    return as_stack(shape, config.axis, planes, config.points).to_unit(frame_of(shape))


def record_of(shape: Shape, config: ModelConfig) -> np.ndarray:
    """The record of a mesh or a stack in any position and units."""
    return to_record(slice_for_planner(shape, config))


def assemble(
    loops: np.ndarray, planes: np.ndarray, holes: np.ndarray, count: int, length: float, axis: str
) -> LoopStack:
    """The stack of (L, N, 2) `upright`, anticlockwise `loops`.

    Args:
        planes: (L,) the plane of each, rising.
        holes: (L,) whether each is a hole.
        count: The number of planes, which are spread over a centred `length` along `axis`.
    """
    wound = upright(np.where(holes[:, None, None], loops[:, ::-1], loops), axis, back=True)
    packed = PackedLoops(
        np.ascontiguousarray(wound.reshape(-1, 2)),
        np.arange(len(loops) + 1) * loops.shape[1],
        np.searchsorted(planes, np.arange(count + 1)),
    )
    extent = (-length / 2, length / 2)
    return LoopStack(axis, slab_centres(extent, count), packed, extent)


def record_loops(record: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A record's (L,) planes, (L,) holes and (L, N, 2) `upright` loops, in steps of `QUANTUM`."""
    rows = record[1:]
    loops = rows[:, 2:].reshape(len(rows), -1, 2).astype(np.float64)
    return rows[:, 0].astype(np.int64), rows[:, 1] > 0, loops


def loops_beyond_slots(record: np.ndarray, planes: int) -> int:
    """How many loops of `record` a model of `planes` planes has no slots for."""
    at, holes, _ = record_loops(record)
    counts = np.bincount(2 * at + holes, minlength=2 * record[0, 0]).reshape(-1, 2)
    read = _choose_planes(record, planes, np.zeros(AUGMENTATION_SIZE))
    return int((counts[read] - (OUTLINE_SLOTS, HOLE_SLOTS)).clip(0).sum())


def from_record(record: np.ndarray, axis: str) -> LoopStack:
    """The stack along `axis` that `to_record` stored."""
    (count, length), (planes, holes, loops) = record[0, :2].tolist(), record_loops(record)
    return assemble(loops * QUANTUM, planes, holes, count, length * QUANTUM, axis)


@kernel(allocates=True)
def _choose_planes(record: np.ndarray, planes: int, changes: np.ndarray) -> np.ndarray:
    """The record's plane for each of the model's: its slab's middle, or a thin plate in it."""
    stored, count = record[0, 0], (record.shape[1] - 2) // 2
    areas = np.zeros(stored)
    for row in range(1, len(record)):
        area = 0.0
        for i in range(count):
            a, b = 2 + 2 * i, 2 + 2 * ((i + 1) % count)
            area += (
                float(record[row, a]) * record[row, b + 1]
                - float(record[row, b]) * record[row, a + 1]
            )
        areas[record[row, 0]] += -area if record[row, 1] else area
    middles = np.empty(planes, np.int64)
    for k in range(planes):
        t = (k + 0.5) / planes
        slid = t
        for wave in range(1, 4):
            slid += changes[SLIDE + wave - 1] * np.sin(wave * np.pi * t) / (wave * np.pi)
        if changes[MIRROR + 2]:
            slid = 1 - slid
        middles[k] = min(max(int(slid * stored), 0), stored - 1)
    chosen = middles.copy()
    reach = stored // planes // 2
    for k in range(planes):
        around = max(areas[middles[max(k - 1, 0)]], areas[middles[min(k + 1, planes - 1)]])
        best = PLATE_AREA_RATIO * max(around, areas[middles[k]])
        for plane in range(max(middles[k] - reach, 0), min(middles[k] + reach + 1, stored)):
            if areas[plane] > best:
                best, chosen[k] = areas[plane], plane
    return chosen


@kernel(allocates=True)
def _read_loops(
    record: np.ndarray, planes: int, changes: np.ndarray, loops: np.ndarray, labels: np.ndarray
) -> tuple[int, float]:
    """Write the augmented loops and (plane, hole) labels; return their count and the length."""
    count = loops.shape[1]
    starts = np.zeros(record[0, 0] + 1, np.int64)
    for row in range(1, len(record)):
        starts[record[row, 0] + 1] += 1
    starts[0] = 1
    for plane in range(record[0, 0]):
        starts[plane + 1] += starts[plane]
    chosen = _choose_planes(record, planes, changes)
    mirrored = (changes[MIRROR] + changes[MIRROR + 1] + changes[SWAP]) % 2 == 1
    used = 0
    for k in range(planes):
        widen = 0.0
        for wave in range(1, 5):
            widen += changes[WIDEN + wave - 1] * np.cos(wave * np.pi * (k + 0.5) / planes)
        outlines = holes = 0
        for row in range(starts[chosen[k]], starts[chosen[k] + 1]):
            hole = record[row, 1]
            holes, outlines = holes + hole, outlines + 1 - hole
            if holes > HOLE_SLOTS if hole else outlines > OUTLINE_SLOTS:
                continue
            for d in range(2):
                scale = np.exp(widen + changes[STRETCH + d]) * (1 - 2 * changes[MIRROR + d])
                even, odd = changes[BEND + 2 * d], changes[BEND + 2 * d + 1]
                column = 1 - d if changes[SWAP] else d
                for i in range(count):
                    x = record[row, 2 + 2 * i + d] * QUANTUM
                    loops[used, count - 1 - i if mirrored else i, column] = scale * (
                        x + even * x * x + odd * x * x * x
                    )
            labels[used, 0], labels[used, 1] = k, hole
            used += 1
    return used, record[0, 1] * QUANTUM * np.exp(changes[STRETCH + 2])


@kernel(allocates=True)
def _boxes_and_even_points(loops: np.ndarray, even: np.ndarray, boxes: np.ndarray) -> None:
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
            boxes[n, d], boxes[n, 2 + d] = (low + high) / 2, max((high - low) / 2, MIN_HALF_SIDE)
        points = points_along(loop, shares)
        real = imaginary = 0.0
        for i in range(count):
            real += points[i, 0] * cosines[i] + points[i, 1] * sines[i]
            imaginary += points[i, 1] * cosines[i] - points[i, 0] * sines[i]
        points = points_along(loop, shares - np.arctan2(imaginary, real) / (2 * np.pi))
        for i in range(count):
            even[n, i, 0], even[n, i, 1] = points[i, 0], points[i, 1]


@kernel(allocates=True)
def _renormalise(loops: np.ndarray, length: float) -> float:
    """Centre an augmented shape again, with longest side 1. Returns its new length."""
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
    records: Sequence[np.ndarray], planes: int, augmentations: np.ndarray | None = None
) -> Batch:
    """The L loops of B `records` on `planes` planes, after the rows of `augmentations`.

    Returns:
        "loops" (L, N, 2); "even" (L, N, 2), the same at equal steps of arc length; "boxes" (L, 4),
        centres and half sides; "cell" (L,), `shape * planes + plane`; "hole" (L,); "length" (B,).
    """
    points = (records[0].shape[1] - 2) // 2
    room = len(records) * planes * (OUTLINE_SLOTS + HOLE_SLOTS)
    loops, labels = np.empty((room, points, 2), np.float32), np.empty((room, 2), np.int64)
    lengths, used = np.empty(len(records), np.float32), 0
    for shape, record in enumerate(records):
        changes = np.zeros(AUGMENTATION_SIZE) if augmentations is None else augmentations[shape]
        count, length = _read_loops(record, planes, changes, loops[used:], labels[used:])
        lengths[shape] = (
            length if augmentations is None else _renormalise(loops[used : used + count], length)
        )
        labels[used : used + count, 0] += shape * planes
        used += count
    return batch_of_loops(loops[:used].copy(), labels[:used, 0], labels[:used, 1], lengths)


def batch_of_loops(
    loops: np.ndarray, cells: np.ndarray, holes: np.ndarray, lengths: np.ndarray
) -> Batch:
    """The batch that `to_batch` describes, from its float32 `loops` and their labels."""
    even, boxes = np.empty_like(loops), np.empty((len(loops), 4), np.float32)
    _boxes_and_even_points(loops, even, boxes)
    arrays = {"loops": loops, "even": even, "boxes": boxes, "length": lengths}
    arrays |= {"cell": cells.copy(), "hole": holes.astype(bool)}
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
