"""The planes on which closed curves in space lie."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from loopdraw.errors import InputError
from loopdraw.geometry.frames import AXIS_COLUMNS
from loopdraw.limits import MAX_CONTOUR_PLANES

OFF_PLANE = 0.01  # how far a curve may stray from a plane, as a share of its own size
WARPED = 0.1  # likewise, before it is refused as not planar
LEVEL_TILT = np.radians(0.1)  # planes that are tilted less than this count as level
SAME_LEVEL = 0.06  # heights that are this share of the usual step apart are of one plane,
SAME_LEVEL_AT_MOST = 2e-3  # if that is also within this share of the shape's size


class CrossSection(NamedTuple):
    """A `region` of (u, v) points, which lie at `(u, v, height) @ frame`."""

    frame: np.ndarray
    height: float
    region: shapely.Geometry

    def to_space(self, uv: np.ndarray) -> np.ndarray:
        return uv @ self.frame[:2] + self.height * self.frame[2]


class Direction(NamedTuple):
    """How parallel planes lie: a point's (u, v, height) is about `frame @ point`.

    Planes that are all but level get the frame of their axis, so that (u, v) stay exact.
    Their heights are still measured along their own `normal`, from `offset`.
    """

    frame: np.ndarray  # a rotation
    normal: np.ndarray
    offset: float = 0.0

    @property
    def axis(self) -> str | None:
        """The axis to which the planes are perpendicular, if there is one."""
        return next((a for a, c in AXIS_COLUMNS.items() if self.frame[2, c[2]] == 1), None)

    def height(self, curve: np.ndarray) -> float:
        """The height of the plane of the (n, 3) `curve`."""
        return float(np.median(curve @ self.normal) + self.offset)

    def holds(self, curve: np.ndarray, slack: float) -> bool:
        """Whether `curve` lies on one of the planes, given rounding errors of `slack`."""
        return bool(np.ptp(curve @ self.normal) / 2 <= OFF_PLANE * size_of(curve) + slack)

    def to_space(self, loop: np.ndarray, height: float) -> np.ndarray:
        """The (n, 3) points of a (u, v) `loop` on the plane at `height`."""
        flat, up = loop @ self.frame[:2], self.frame[2]
        return flat + np.outer((height - self.offset - flat @ self.normal) / (up @ self.normal), up)


def size_of(points: np.ndarray) -> float:
    """The longest side of the box round `points`."""
    return float(np.ptp(points, axis=0).max())


def principal_frame(centred: np.ndarray) -> np.ndarray:
    """The rotation whose rows are the directions of most to least spread of (n, 3) points."""
    normal, _, u = np.linalg.eigh(centred.T @ centred)[1].T
    normal = normal * np.sign(normal[np.abs(normal).argmax()])
    return np.array([u, np.cross(normal, u), normal])


def common_direction(curves: Sequence[np.ndarray]) -> Direction | None:
    """The direction of the planes of (n, 3) `curves`, or None if they are not parallel."""
    axis_frames = [np.eye(3)[list(AXIS_COLUMNS[axis])] for axis in "zyx"]
    for frame in axis_frames:
        if not any(np.ptp(curve @ frame[2]) for curve in curves):
            return Direction(frame, frame[2])
    frame = principal_frame(np.concatenate([curve - curve.mean(axis=0) for curve in curves]))
    direction, normal = Direction(frame, frame[2]), frame[2]
    slack = 2 * _rounding(curves)
    if not all(direction.holds(curve, slack) for curve in curves):
        return None
    for frame in axis_frames:
        if normal @ frame[2] > np.cos(LEVEL_TILT):
            middle = np.concatenate(curves).mean(axis=0)
            return Direction(frame, normal, float(middle @ (frame[2] - normal)))
    return direction


def usual_step(steps: np.ndarray) -> float:
    """The mean of `steps`, weighted by their length so that rounding errors hardly count."""
    return float(np.sum(steps**2) / steps.sum())


def group_levels(heights: Sequence[float], size: float) -> tuple[np.ndarray, np.ndarray]:
    """Merge the `heights` that differ only by rounding, in a shape whose longest side is `size`.

    Returns:
        The rising heights of the planes, and the plane of each of the given heights.
    """
    distinct, index = np.unique(heights, return_inverse=True)
    steps, most = np.diff(distinct), SAME_LEVEL_AT_MOST * size
    usual = usual_step(steps) if steps.sum() > most else np.inf
    planes = np.r_[0, np.cumsum(steps > min(SAME_LEVEL * usual, most))]
    return np.bincount(planes, distinct) / np.bincount(planes), planes[index]


def group_planes(curves: Sequence[np.ndarray]) -> list[tuple[np.ndarray, float, list[int]]]:
    """Each plane of `curves` in any direction: its frame, its height, and its curves' indices."""
    slack = 4 * _rounding(curves) + 1e-4 * size_of(np.concatenate(curves))
    planes: list[tuple[np.ndarray, float, list[int]]] = []
    equations = np.empty((0, 4))
    for i in np.argsort([-size_of(curve) for curve in curves]):  # large curves fix a plane best
        strays = np.abs(curves[i] @ equations[:, :3].T - equations[:, 3]).max(axis=0)
        if strays.min(initial=np.inf) <= slack:
            planes[strays.argmin()][2].append(i)
            continue
        if len(planes) == MAX_CONTOUR_PLANES:
            raise InputError(
                f"the sections are not parallel, and past the limit of {MAX_CONTOUR_PLANES} planes"
            )
        middle = curves[i].mean(axis=0)
        frame = principal_frame(curves[i] - middle)
        planes.append((frame, float(middle @ frame[2]), [i]))
        equations = np.vstack([equations, [*frame[2], middle @ frame[2]]])
    return planes


def _rounding(curves: Sequence[np.ndarray]) -> float:
    """How far the points of `curves` commonly lie off their own planes. Refuses a warped curve."""
    centred = [curve - curve.mean(axis=0) for curve in curves]
    strays = np.array([np.abs(curve @ principal_frame(curve)[2]).max() for curve in centred])
    sizes = np.array([size_of(curve) for curve in curves])
    if len(warped := np.flatnonzero(strays > WARPED * sizes + 1e-3 * sizes.max())):
        raise InputError(
            f"contour {warped[0] + 1} is not planar: it lies up to {strays[warped[0]]:.3g} "
            "off the nearest plane"
        )
    return float(np.quantile(strays, 0.9))


def split_by_plane(points: np.ndarray) -> list[np.ndarray]:
    """A run of (n, 3) points as curves: each ends where it closes, or the points change plane."""
    starts = np.empty(0, int)
    if not _is_flat(points):
        # Planes along an axis are told apart exactly. Those of other curves need them closed.
        changes = min((np.flatnonzero(np.diff(column)) + 1 for column in points.T), key=len)
        if len(changes) < len(points) / 3:
            starts = changes
    return [curve for run in np.split(points, starts) for curve in _split_where_closed(run)]


def _is_flat(points: np.ndarray) -> bool:
    centred = points - points.mean(axis=0)
    return bool(np.abs(centred @ principal_frame(centred)[2]).max() <= 1e-3 * size_of(points))


def _split_where_closed(points: np.ndarray) -> list[np.ndarray]:
    rows, curves, start = points.tolist(), [], 0
    for i, row in enumerate(rows):
        if i > start + 2 and row == rows[start] and rows[i + 1 : i + 2] != [row]:
            curves.append(points[start:i])
            start = i + 1
    return [*curves, points[start:]] if start < len(points) else curves
