"""Find which line segments come near each other, on many planes at once.

A line is a row (u0, v0, u1, v1). The method is sweep and prune (Baraff 1992; Cohen et al. 1995):
boxes are sorted along one direction, and only those that overlap along it are compared. That
direction is oblique, because real shapes put long runs of segments on lines of equal u or v.
"""

import numpy as np

from loopdraw.compiling import kernel, subroutine
from loopdraw.errors import InputError
from loopdraw.geometry.polygons import project_onto_segment
from loopdraw.limits import MAX_CONTACTS

COS, SIN = 0.9171208228166051, 0.3986093279844229  # the direction of the sweep
_TRIES_PER_CONTACT = 200


def near_pairs(
    lines: np.ndarray, planes: np.ndarray, reach: float, leading: int | None = None
) -> np.ndarray:
    """Candidate pairs among (n, 4) `lines`, which lie on the (n,) `planes`.

    With `leading`, only pairs that have one of the first so many lines count.

    Returns:
        (m, 2) indices that include every pair on one plane within the distance `reach`.
    """
    count = len(lines)
    if not count:
        return np.empty((0, 2), np.int64)
    bins = np.zeros((int(planes.max()) + 1, 4))
    boxes, order = np.empty((count, 6)), np.empty(count, np.int64)
    ends = np.zeros(count + 2, np.int64)
    _sort(lines, planes, reach / 2, bins, np.empty((count, 6)), boxes, order, ends)
    found, leading = 8 * count, count if leading is None else leading
    while True:
        pairs = np.empty((found, 2), np.int64)
        found = _scan(boxes, order, ends, leading, pairs, _TRIES_PER_CONTACT * MAX_CONTACTS)
        if found <= len(pairs):
            return pairs[:found]
        if found > MAX_CONTACTS:
            raise InputError(
                f"is too tangled: its cuts are past the limit of {MAX_CONTACTS:,} contacts"
            )


def lines_below(
    lines: np.ndarray, planes: np.ndarray, groups: np.ndarray, count: int, size: float
) -> tuple[np.ndarray, np.ndarray]:
    """Cast a ray downwards from the lowest point of each group of lines, to see what it lies in.

    Down is perpendicular to the sweep, so that a ray has few candidates.

    Args:
        lines: (n, 4) lines that do not cross.
        planes: (n,) the plane of each.
        groups: (n,) the group of each, from 0 to `count` - 1.
        count: The number of groups.
        size: The longest side of the shape.

    Returns:
        For each group, the first line hit, or -1, and whether it is hit from its left.
    """
    rays, ray_planes = np.empty((count, 4)), np.empty(count, np.int64)
    _make_rays(lines, planes, groups, 2.0 * size, np.full(count, np.inf), rays, ray_planes)
    places = COS * rays[:, 0] + SIN * rays[:, 1]
    order = np.lexsort((places, ray_planes))
    starts = ray_planes[order].searchsorted(np.arange(planes.max(initial=0) + 2))
    met, from_left = np.full(count, -1), np.zeros(count, bool)
    sweep = order, places[order], starts, 1e-9 * size
    _first_hits(lines, planes, groups, rays, *sweep, np.full(count, np.inf), met, from_left)
    return met, from_left


@subroutine
def project_onto_row(lines: np.ndarray, i: int, u: float, v: float) -> tuple[float, float]:
    """`project_onto_segment` of (u, v), for the segment `lines[i]`."""
    return project_onto_segment(u, v, lines[i, 0], lines[i, 1], lines[i, 2], lines[i, 3])


@subroutine
def crossing(lines: np.ndarray, i: int, others: np.ndarray, j: int) -> float:
    """Where, from 0 to 1, `lines[i]` passes right through `others[j]`; -1 if it does not."""
    iu0, iv0, iu1, iv1 = lines[i, 0], lines[i, 1], lines[i, 2], lines[i, 3]
    ju0, jv0, ju1, jv1 = others[j, 0], others[j, 1], others[j, 2], others[j, 3]
    iu, iv, ju, jv = iu1 - iu0, iv1 - iv0, ju1 - ju0, jv1 - jv0
    start, end = ju * (iv0 - jv0) - jv * (iu0 - ju0), ju * (iv1 - jv1) - jv * (iu1 - ju1)
    if (start > 0) == (end > 0):
        return -1.0
    first, last = iu * (jv0 - iv0) - iv * (ju0 - iu0), iu * (jv1 - iv1) - iv * (ju1 - iu1)
    return start / (start - end) if (first > 0) != (last > 0) else -1.0


@kernel()
def _sort(
    lines: np.ndarray,
    planes: np.ndarray,
    pad: float,
    bins: np.ndarray,
    unsorted: np.ndarray,
    boxes: np.ndarray,
    order: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Counting-sort the lines' slanted boxes into one bin per line; columns 4 and 5 are bins."""
    for i in range(len(lines)):
        s0, s1 = COS * lines[i, 0] + SIN * lines[i, 1], COS * lines[i, 2] + SIN * lines[i, 3]
        t0, t1 = COS * lines[i, 1] - SIN * lines[i, 0], COS * lines[i, 3] - SIN * lines[i, 2]
        low, high = min(s0, s1) - pad, max(s0, s1) + pad
        unsorted[i, 0], unsorted[i, 1] = low, high
        unsorted[i, 2], unsorted[i, 3] = min(t0, t1) - pad, max(t0, t1) + pad
        k = planes[i]
        if bins[k, 2] == 0 or low < bins[k, 0]:
            bins[k, 0] = low
        if bins[k, 2] == 0 or high > bins[k, 1]:
            bins[k, 1] = high
        bins[k, 2] += 1
    for k in range(len(bins)):  # each row becomes: lowest s, bins per unit of s, count, first bin
        span = bins[k, 1] - bins[k, 0]
        bins[k, 1] = (bins[k, 2] - 0.5) / span if span > 1e-290 else 0.0
        bins[k, 3] = bins[k - 1, 3] + bins[k - 1, 2] if k else 0.0
    for i in range(len(lines)):
        k = planes[i]
        for side in range(2):
            unsorted[i, 4 + side] = bins[k, 3] + (unsorted[i, side] - bins[k, 0]) * bins[k, 1]
        ends[int(unsorted[i, 4]) + 2] += 1
    for i in range(2, len(ends)):
        ends[i] += ends[i - 1]
    for i in range(len(lines)):
        slot = int(unsorted[i, 4]) + 1
        place = ends[slot]
        ends[slot] += 1
        order[place] = i
        for column in range(6):
            boxes[place, column] = unsorted[i, column]


@kernel()
def _scan(
    boxes: np.ndarray,
    order: np.ndarray,
    ends: np.ndarray,
    leading: int,
    pairs: np.ndarray,
    tries: int,
) -> int:
    found = 0
    for i in range(len(boxes)):
        low, high, bottom, top = boxes[i, 0], boxes[i, 1], boxes[i, 2], boxes[i, 3]
        own, stop = order[i], ends[int(boxes[i, 5]) + 1]
        tries -= stop - i
        if tries < 0:
            return 1 << 62
        for j in range(np.uint64(i + 1), np.uint64(stop)):  # unsigned indices need no wrapping
            other = order[j]
            if found < len(pairs):
                pairs[np.uint64(found), 0], pairs[np.uint64(found), 1] = own, other
            across = (boxes[j, 2] <= top) & (boxes[j, 3] >= bottom)
            across &= (own < leading) | (other < leading)
            found += across & (boxes[j, 0] <= high) & (boxes[j, 1] >= low)
    return found


@kernel()
def _make_rays(
    lines: np.ndarray,
    planes: np.ndarray,
    groups: np.ndarray,
    length: float,
    lowest: np.ndarray,
    rays: np.ndarray,
    ray_planes: np.ndarray,
) -> None:
    for i in range(len(lines)):
        for end in range(0, 4, 2):
            u, v, group = lines[i, end], lines[i, end + 1], groups[i]
            if COS * v - SIN * u < lowest[group]:
                lowest[group], ray_planes[group] = COS * v - SIN * u, planes[i]
                rays[group, 0], rays[group, 1] = u, v
                rays[group, 2], rays[group, 3] = u + SIN * length, v - COS * length


@kernel()
def _first_hits(
    lines: np.ndarray,
    planes: np.ndarray,
    groups: np.ndarray,
    rays: np.ndarray,
    order: np.ndarray,
    places: np.ndarray,
    starts: np.ndarray,
    pad: float,
    nearest: np.ndarray,
    met: np.ndarray,
    from_left: np.ndarray,
) -> None:
    """`order` sorts the `rays` by their `places` along the sweep, within each plane's `starts`."""
    for line in range(len(lines)):
        s0 = COS * lines[line, 0] + SIN * lines[line, 1]
        s1 = COS * lines[line, 2] + SIN * lines[line, 3]
        first, end = starts[planes[line]], starts[planes[line] + 1]
        while first < end:
            middle = (first + end) >> 1
            first, end = (
                (middle + 1, end) if places[middle] < min(s0, s1) - pad else (first, middle)
            )
        for ray in range(first, starts[planes[line] + 1]):
            if places[ray] > max(s0, s1) + pad:
                break
            group = order[ray]
            along = crossing(rays, group, lines, line)
            if groups[line] != group and 0 <= along < nearest[group]:
                nearest[group], met[group], from_left[group] = along, line, s1 > s0
