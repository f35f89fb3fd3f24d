"""Where a scan's slices lie, as far as a structure set shows. Lengths are in mm.

The file does not list them. A step between a structure's contours may be a thick slice or a gap,
and the evidence is, from the strongest: the list of the scan's images, the other structures, the
contours' stated thickness, and the lengths of the steps themselves.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.filling.planes import usual_step
from loopdraw.limits import MAX_PLANES

Image = tuple[str, str, str]  # its class UID, its instance UID, and its frame number or ""

SAME_SLICE = 0.15  # in spacings,
SAME_SLICE_AT_MOST = 0.3  # and in mm
GAP_RATIO = 1.6  # a step of this many times the usual spacing has skipped a slice
EQUAL_STEPS = 0.1  # steps that differ by less than this share count as equal
THICKEST = 10.0  # a longer step is no one slice, unless the sections are four times as wide
LONGEST_EVEN = 3.0  # in widths: sections that are evenly but further apart are separate bodies
THICKEST_USUAL = 5.0  # steps that are all longer are probably of every few slices
COMMON_SPACINGS = 3.0, 2.5, 2.0, 1.5, 1.25, 1.0
SAME_GRID = 0.8  # the share of its levels that a structure has in common with one of its scan


class Mark(NamedTuple):
    """What one contour says of its slice."""

    level: float
    image: Image | None
    thickness: float  # 0 if unknown


class ScanSlices(NamedTuple):
    """Where a scan's slices lie, as far as a structure set shows."""

    levels: np.ndarray  # rising, with one more at each end than the file shows
    images: dict[float, Image]  # by level, where known
    spacing: float  # the usual one
    complete: bool  # every image of the scan is placed
    stated: bool  # contours give their own thickness
    assumed: bool  # nothing shows the spacing

    @property
    def sure(self) -> bool:
        """Whether these look like all the slices, and not every few of them."""
        return self.complete or self.stated or self.spacing <= THICKEST_USUAL + 0.01

    @property
    def tolerance(self) -> float:
        return _tolerance(self.spacing)

    def nearest(self, levels: np.ndarray) -> np.ndarray:
        """The index of the slice that is nearest to each of `levels`."""
        return _nearest(self.levels, levels)

    def refined(self) -> "ScanSlices":
        """If not `sure`, the slices of a common spacing that has all the known ones, if any has."""
        shown = self.levels[1:-1]
        if self.sure or len(shown) < 2 or (spacing := _common_spacing(np.diff(shown))) is None:
            return self
        gaps = np.diff(shown) > GAP_RATIO * spacing
        levels = _with_skipped(shown, np.full(len(shown), spacing), gaps)
        return self._replace(levels=levels, spacing=spacing)


def find_slices(
    own: Sequence[Mark], others: Sequence[Sequence[Mark]], listed: Sequence[Image], width: float
) -> ScanSlices:
    """The slices of the scan on which one structure is drawn.

    Args:
        own: The marks of that structure.
        others: Those of each other structure.
        listed: The scan's images, if the file lists them.
        width: The usual width of the structure's sections.
    """
    rough = np.diff(np.unique([mark.level for mark in own]))
    tolerance = _tolerance(usual_step(rough) if len(rough) else 1.0)
    mine, marks, spans = _levels(own, tolerance), list(own), []
    for other in others:
        # Contours that a planning system puts between the images refer to none, or repeat one.
        other = _one_level_an_image(other)
        if len(theirs := _levels(other, tolerance)) and _same_grid(mine, theirs, tolerance):
            marks += other
            spans.append(theirs)
    marks += _placed_by_order(marks, listed, tolerance)
    levels = _levels(marks, tolerance)
    places = _nearest(levels, np.array([mark.level for mark in marks]))
    images = {float(levels[k]): mark.image for k, mark in zip(places, marks) if mark.image}
    complete = len(listed) > 1 and set(listed) <= set(images.values())
    complete &= len(listed) > len(mine) or bool(np.diff(levels).max(initial=0) <= THICKEST)

    steps, thickest = np.diff(levels), max(THICKEST, width / 4)
    stated = np.zeros(len(levels))
    np.maximum.at(stated, places, [mark.thickness for mark in marks])
    spacing = _usual_spacing(steps, stated, thickest, width)
    usual = spacing or (len(steps) and _common_spacing(steps)) or 1.0
    thick = _equal_runs(steps)
    for theirs in spans:
        k = _nearest(levels, theirs)
        thick[k[:-1][np.diff(k) == 1]] = True
    gaps = (steps >= GAP_RATIO * usual) & ~((thick | complete) & (steps <= thickest))
    slabs = (stated[:-1] > 0) & (stated[1:] > 0)
    gaps[slabs] = (steps >= GAP_RATIO * (stated[:-1] + stated[1:]) / 2)[slabs]

    sides = np.pad(np.where(gaps, np.nan, steps), 1, constant_values=np.nan)
    thickness = np.where(
        stated > 0, stated, np.nan_to_num(np.fmin(sides[:-1], sides[1:]), nan=usual)
    )
    levels = _with_skipped(levels, thickness, gaps)
    return ScanSlices(levels, images, usual, complete, bool(stated.any()), not spacing)


def _tolerance(spacing: float) -> float:
    return min(SAME_SLICE * spacing, SAME_SLICE_AT_MOST)


def _levels(marks: Sequence[Mark], tolerance: float) -> np.ndarray:
    """The distinct levels of `marks`, rising."""
    levels = np.unique([mark.level for mark in marks])
    planes = np.cumsum(np.diff(levels, prepend=levels[:1]) > tolerance)
    return np.bincount(planes, levels) / np.bincount(planes)


def _nearest(known: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return np.searchsorted((known[1:] + known[:-1]) / 2, levels)


def _one_level_an_image(marks: Sequence[Mark]) -> list[Mark]:
    """`marks`, unless they are finer than the images to which they refer."""
    if not any(mark.image for mark in marks):
        return list(marks)
    referring = [mark for mark in marks if mark.image]
    levels = len(_levels(referring, SAME_SLICE_AT_MOST))
    return referring if levels <= len({mark.image for mark in referring}) else []


def _same_grid(mine: np.ndarray, theirs: np.ndarray, tolerance: float) -> bool:
    """Whether two structures are on the slices of one scan, and not between each other's."""
    for a, b in (mine, theirs), (theirs, mine):
        within = a[(b[0] - tolerance <= a) & (a <= b[-1] + tolerance)]
        if (
            len(within)
            and np.mean(np.abs(b[_nearest(b, within)] - within) <= tolerance) >= SAME_GRID
        ):
            return True
    inside = ((theirs[0] < mine) & (mine < theirs[-1])).any()
    return len(theirs) > 1 and not inside


def _placed_by_order(marks: list[Mark], listed: Sequence[Image], tolerance: float) -> list[Mark]:
    """A mark for every image, if those with contours show the list to be evenly spaced."""
    order = {image: k for k, image in enumerate(listed)}
    known = {order[mark.image]: mark.level for mark in marks if mark.image in order}
    if not 3 <= len(known) < len(listed):
        return []
    step, start = np.polyfit(list(known), list(known.values()), 1)
    if abs(step) <= tolerance or any(
        abs(start + k * step - z) > tolerance for k, z in known.items()
    ):
        return []
    return [
        Mark(round(start + k * step, 6), image, 0) for image, k in order.items() if k not in known
    ]


def _usual_spacing(
    steps: np.ndarray, stated: np.ndarray, thickest: float, width: float
) -> float | None:
    if stated.any():
        return float(np.median(stated[stated > 0]))
    if (steps <= thickest).any():
        return float(np.quantile(steps[steps <= thickest], 0.5, method="lower"))
    even = len(steps) > 0 and np.ptp(steps) < EQUAL_STEPS * steps.min()
    return float(steps.min()) if even and steps.min() <= LONGEST_EVEN * width else None


def _common_spacing(steps: np.ndarray) -> float | None:
    """The largest of the common spacings that divides all of `steps`."""
    dividing = (s for s in COMMON_SPACINGS if np.abs(steps - s * np.rint(steps / s)).max() < 0.05)
    return next(dividing, None)


def _equal_runs(steps: np.ndarray) -> np.ndarray:
    """Which `steps` are among three equal ones in a row."""
    equal = np.zeros(len(steps), bool)
    for i in range(len(steps) - 2):
        equal[i : i + 3] |= np.ptp(steps[i : i + 3]) < EQUAL_STEPS * steps[i]
    return equal


def _with_skipped(levels: np.ndarray, thickness: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """`levels` of slices of this `thickness`, with those in the `gaps` and one past each end."""
    counts = np.rint(2 * np.diff(levels) / (thickness[:-1] + thickness[1:])).clip(2)
    if counts[gaps].sum() > 16 * MAX_PLANES:
        raise InputError(f"the contours span far more than the limit of {MAX_PLANES:,} slices")
    added = [[levels[0] - thickness[0], levels[-1] + thickness[-1]]]
    added += [
        np.linspace(levels[k], levels[k + 1], int(counts[k]) + 1)[1:-1].round(9).tolist()
        for k in np.flatnonzero(gaps)
    ]
    return np.union1d(levels, np.concatenate(added))
