"""From a drawn side profile to the half section that it means, as a region of (radius, height).

A profile is *whole* if it shows both sides of the axis, and otherwise *half*. Its *envelope* is its
leftmost and rightmost point at each height, which gaps and inner lines do not disturb.
"""

from typing import NamedTuple

import numpy as np
import shapely
from scipy import ndimage

from loopdraw.errors import InputError, warn
from loopdraw.geometry.regions import fill_region, nested_region, polygons_of
from loopdraw.geometry.revolving import crossings_at_level

ROWS = 400  # of an envelope
# These are shares of the profile's height.
JOINING_GAP = 0.004  # ends this near are one point
HAND_ERROR = 0.035  # the most that a drawn axis, or the middle of two walls, strays from a line
HANDLE_REACH = 0.07  # a side that is wider than the other by more has a handle or a spout

MIN_TWO_SIDED = 0.4  # the share of rows with two sides, below which there is only one wall
TILT_COST = 0.05  # how much a line's slope counts against it as the axis, beside its straying
WHOLE_PREFERENCE = 0.7  # scales the cost of the middle, so that a rectangle is whole
MAX_TILT = np.radians(20)
MAX_FOOT_SLOPE = 0.35  # of a line that runs in to the axis


class Envelope(NamedTuple):
    """How far left and right a drawing reaches at each height."""

    heights: np.ndarray
    left: np.ndarray  # NaN where nothing is drawn
    right: np.ndarray
    pen: float  # the width of a line

    @property
    def size(self) -> float:
        return float(np.ptp(self.heights))

    @property
    def two_sided(self) -> np.ndarray:
        return self.right - self.left > 3 * self.pen + JOINING_GAP * self.size


class ProfileAxis(NamedTuple):
    """The line x = `offset` + `slope` y."""

    offset: float
    slope: float
    side: int  # 1 if the profile lies to its right, -1 to its left, and 0 for a whole profile


def section_of_points(points: np.ndarray, half: bool | None) -> shapely.Geometry:
    """The section of one run of (n, 2) points, whose x is a radius unless they are whole."""
    if not np.ptp(points[:, 1]):
        raise InputError("the profile is flat: all its points have one height")
    low, high = points[:, 0].min(), points[:, 0].max()
    margin = JOINING_GAP * np.ptp(points[:, 1])
    if half is None and low < -margin and high > margin:
        half = False
    if half is None:
        on_axis = points[np.abs(points[:, 0]) <= margin, 1]
        spans = len(on_axis) and np.ptp(on_axis) > 0.9 * np.ptp(points[:, 1])
        half = bool(spans) or not _is_symmetric(points)
    if not half:
        return section_of_curves([points], False)
    if low < -margin and high > margin:
        raise InputError(f"a radius cannot be negative, but they run from {low:g} to {high:g}")
    points = np.column_stack([np.abs(points[:, 0]), points[:, 1]])
    if not shapely.LineString(points).is_simple and len(set(points[:, 1])) == len(points):
        points = points[points[:, 1].argsort()]  # a list of measurements, in any order
    return _enclosed(points, margin)


def section_of_curves(
    curves: list[np.ndarray], half: bool | None, page_edge: float = 0.0
) -> shapely.Geometry:
    """The section of (n, 2) `curves`, of which a closed one repeats its first point.

    One path, or closed paths, are followed exactly, inner walls too. Of others the envelope counts.

    Args:
        half: Whether they are half a profile; None finds out.
        page_edge: The x of the axis, if the curves do not show one.
    """
    if not (size := np.ptp(np.vstack(curves)[:, 1])):
        raise InputError("the profile is flat: all its points have one height")
    gap = JOINING_GAP * size
    curves = _joined(curves, gap)
    guides = [each for each in curves if np.ptp(each[:, 0]) < gap < np.ptp(each[:, 1])]
    drawn = [each for each in curves if not any(each is guide for guide in guides)] or curves
    axis = find_axis(_envelope_of(drawn), half, tilted=False)
    if len(guides) == 1 and len(curves) > 1 and half is not False:
        guide, xs = guides[0][:, 0].mean(), np.vstack(drawn)[:, 0]
        if not xs.min() + gap < guide < xs.max() - gap:
            axis = ProfileAxis(guide, 0, 1 if xs.mean() > guide else -1)
    if axis is None:
        warn("the drawing shows no axis, so the page's left edge is taken; draw one to choose")
        axis = ProfileAxis(page_edge, 0, 1)

    placed = [(each - [axis.offset, 0]) * [axis.side or 1, 1] for each in drawn]
    closed = all(np.abs(each[0] - each[-1]).max() <= gap for each in placed)
    if axis.side and len(placed) == 1:
        return _enclosed(placed[0], gap)
    if closed:
        region = nested_region([fill_region([each], even_odd=False) for each in placed])
        mirrored = shapely.transform(region, lambda xy: xy * [-1, 1])
        one_piece = len(polygons_of(region)) == 1 and not polygons_of(region)[0].interiors
        if one_piece and (axis.side or (region ^ mirrored).area < 0.02 * region.area):
            return _right_half(region)
    return section_of_envelope(_envelope_of(placed), abs(axis.side))


def section_of_ink(ink: np.ndarray, pen: float, half: bool | None) -> shapely.Geometry:
    """The section of a drawing's (n, 2) dark pixels, which may be tilted.

    Args:
        pen: The width of its lines in pixels; 0 for a filled shape.
        half: Whether it is half a profile; None finds out.
    """
    places = ink @ [1, 1j]
    for _ in range(3):  # the envelope of a tilted drawing is skewed, so look again
        envelope = _envelope_of_pixels(places, pen)
        if (axis := find_axis(envelope, half, tilted=True)) is None:
            warn("the drawing shows no axis, so the page's left edge is taken; draw one to choose")
            return section_of_envelope(envelope, 1)
        places = (places - axis.offset) * np.exp(1j * np.arctan(axis.slope))
    assert axis is not None
    places = places.real * (axis.side or 1) + 1j * places.imag
    return section_of_envelope(_envelope_of_pixels(places, pen), abs(axis.side))


def find_axis(envelope: Envelope, half: bool | None, tilted: bool) -> ProfileAxis | None:
    """The straightest of the envelope's middle and its two sides; or else where its foot ends."""
    heights, left, right, pen = envelope
    rows, costs = envelope.two_sided, {}
    if rows.mean() > MIN_TWO_SIDED or half is False:
        if rows.sum() < 3:
            raise InputError("the profile has only one side, so it cannot be whole")
        lines = {0: (left + right) / 2, 1: left + pen / 2, -1: right - pen / 2}
        for side in {None: (0, 1, -1), True: (1, -1), False: (0,)}[half]:
            offset, slope, straying = _fit_line(heights[rows], lines[side][rows], tilted)
            straying /= envelope.size
            width = np.median((right - left)[rows]) / envelope.size
            # The two faces of one thin wall stray by more than the wall is wide.
            if half is False or straying < min(HAND_ERROR, width / 4):
                cost = straying + TILT_COST * abs(slope) + 1e-9
                costs[ProfileAxis(offset, slope, side)] = cost * (1 if side else WHOLE_PREFERENCE)
    best = min(costs, key=costs.__getitem__, default=None)
    foot = None if half is False else _axis_at_foot(envelope)
    if best is None or foot is None:
        return best or foot
    # The upright wall of a cup's half section is straight too, but its floor reaches far past it.
    walls = np.nanmedian(right - left)
    beyond = foot.side * (np.nanmedian(left if foot.side > 0 else right) - foot.offset)
    return foot if beyond > 2 * walls else best


def section_of_envelope(envelope: Envelope, half: int) -> shapely.Geometry:
    """The solid inside an envelope whose axis is x = 0: its right side, or the mean of both."""
    heights, left, right, pen = envelope
    sides = np.array([right] if half else [right, -left]) - pen / 2
    sides[~(sides > pen)] = np.nan  # the axis itself, or a gap in the wall
    known = ~np.isnan(sides).all(axis=0)
    if known.sum() < 3:
        raise InputError("the profile encloses nothing: it needs both a height and a width")
    sides, heights = sides[:, known], heights[known]
    narrow, wide = np.nanmin(sides, axis=0), np.nanmax(sides, axis=0)
    lopsided = (wide - narrow) / (HANDLE_REACH * envelope.size)
    if (lopsided > 1).mean() > 0.1:
        warn("one side reaches further than the other, as a handle does; that part is left out")
    radii = narrow + (wide - narrow) / 2 * (2 - 2 * lopsided).clip(0, 1)
    if pen:
        radii, heights = _steadied(radii, heights, pen)
    return _enclosed(np.column_stack([radii, heights]), 0)


def _steadied(radii: np.ndarray, heights: np.ndarray, pen: float) -> tuple[np.ndarray, np.ndarray]:
    """Without the tremor of pixels, or the ragged rows within the lines of the foot and the rim."""
    ragged = min(pen + 0.012 * np.ptp(heights), np.ptp(heights) / 4)
    levels = np.arange(heights[0] + ragged, heights[-1] - ragged)
    radii = ndimage.median_filter(
        np.interp(levels, heights, radii), int(2 * pen) | 1, mode="nearest"
    )
    # Odd reflection carries the wall's slope on to the ends.
    reach = len(levels)
    radii = np.pad(radii, reach, "reflect", reflect_type="odd")
    radii = ndimage.gaussian_filter1d(radii, 0.004 * np.ptp(heights) + 0.5)
    kept = np.linspace(heights[0] + pen / 2 - 0.5, heights[-1] - pen / 2 + 0.5, ROWS)
    return np.interp(kept, levels[0] + np.arange(-reach, 2 * reach), radii).clip(0), kept


def _fit_line(y: np.ndarray, x: np.ndarray, tilted: bool) -> tuple[float, float, float]:
    """The offset and slope of x = offset + slope y (Theil-Sen), and the points' usual distance."""
    slope = 0.0
    if tilted:
        first, second = np.triu_indices(len(y[:: 1 + len(y) // 100]), 1)
        xs, ys = x[:: 1 + len(y) // 100], y[:: 1 + len(y) // 100]
        slope = np.median((xs[second] - xs[first]) / (ys[second] - ys[first]))
        slope = float(np.clip(slope, -np.tan(MAX_TILT), np.tan(MAX_TILT)))
    offset = float(np.median(x - slope * y))
    return offset, slope, float(np.quantile(np.abs(x - slope * y - offset), 0.7))


def _axis_at_foot(envelope: Envelope) -> ProfileAxis | None:
    """The profile's furthest x, if a level line at one end leads there, or both ends lie there."""
    heights, left, right, pen = envelope
    near = pen + 0.02 * envelope.size
    ends = heights < heights[0] + near, heights > heights[-1] - near
    found = []
    for side, inner, outer in (1, left, right), (-1, -right, -left):
        furthest = np.nanmin(inner)
        reaching = [np.nanmin(inner[end]) < furthest + near / 4 for end in ends]
        level = [np.nanmax(outer[end]) - furthest > near / MAX_FOOT_SLOPE for end in ends]
        sloping = all(reaching) and np.nanmax(outer) - furthest > near
        if evidence := 2 * (reaching[0] and level[0]) + (reaching[1] and level[1]) + sloping:
            room = np.nanmean(inner) - furthest  # the wall lies away from the axis
            found.append((room, evidence, ProfileAxis(side * (furthest + pen / 2), 0, side)))
    return max(found)[2] if found else None


def _envelope_of(curves: list[np.ndarray]) -> Envelope:
    starts, ends = (np.vstack([each[part] for each in curves]) for part in np.s_[:-1, 1:])
    points = np.vstack(curves)
    heights = np.linspace(points[:, 1].min(), points[:, 1].max(), ROWS)
    sides = np.full((2, ROWS), np.nan)
    for row, level in enumerate(heights):
        found = crossings_at_level(starts, ends, level)
        if row in (0, ROWS - 1):  # where level lines lie, which cross nothing
            found = points[np.abs(points[:, 1] - level) <= (heights[1] - heights[0]) / 2, 0]
        if len(found):
            sides[:, row] = found.min(), found.max()
    return Envelope(heights, sides[0], sides[1], 0.0)


def _envelope_of_pixels(places: np.ndarray, pen: float) -> Envelope:
    rows = np.rint(places.imag - places.imag.min()).astype(int)
    left, right = np.full((2, rows.max() + 1), np.nan)
    np.fmin.at(left, rows, places.real - 0.5)
    np.fmax.at(right, rows, places.real + 0.5)
    return Envelope(places.imag.min() + np.arange(len(left)), left, right, max(pen, 1))


def _is_symmetric(points: np.ndarray) -> bool:
    axis = find_axis(_envelope_of([points]), None, tilted=False)
    return axis is not None and not axis.side


def _joined(curves: list[np.ndarray], gap: float) -> list[np.ndarray]:
    """`curves`, with those that meet end to end made one."""
    from scipy.spatial import KDTree

    ends = np.vstack([each[[0, -1]] for each in curves])
    ends = ends[[min(near) for near in KDTree(ends).query_ball_point(ends, gap)]]
    lines = [np.vstack([a, each[1:-1], b]) for each, a, b in zip(curves, ends[::2], ends[1::2])]
    merged = shapely.line_merge(shapely.MultiLineString(lines))
    return [shapely.get_coordinates(line) for line in shapely.get_parts(merged)] or curves


def _enclosed(points: np.ndarray, gap: float) -> shapely.Geometry:
    """What a half profile encloses. The ends of an open one are led level to the axis."""
    if len(points) < 4 or np.abs(points[0] - points[-1]).max() > gap:
        points = np.vstack([points[0] * [0, 1], points, points[-1] * [0, 1]])
    points = np.where((points[:, :1] <= gap) & [True, False], 0, points)
    return _right_half(fill_region([points], even_odd=False))


def _right_half(region: shapely.Geometry) -> shapely.Geometry:
    if region.is_empty:
        return region
    _, low, right, high = region.bounds
    return shapely.union_all(polygons_of(region & shapely.box(0, low, max(right, 0), high)))
