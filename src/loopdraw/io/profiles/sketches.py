"""Find a dark drawing in a scan, or in a photograph of paper on a table in uneven light."""

import numpy as np
import shapely
from PIL import Image
from scipy import ndimage
from skimage.transform import estimate_transform, warp

from loopdraw.errors import InputError
from loopdraw.io.photos import on_white

WORKING_SIDE = 1_200  # pixels; larger pictures are reduced

# Shares of the picture's longer side.
WIDEST_LINE = 0.035
PAPER_MARGIN = 0.012  # where the edge of the sheet casts a line of shadow
JOINED_GAP = 0.025  # marks this near are one line, such as the dashes of an axis
MIN_DRAWING = 0.04
# Shares of the paper's brightness.
DEEPEST_SHADOW = 0.5  # what is much darker is ink, however wide
TABLE_LEVELS = (0.4, 0.55, 0.7, 0.85)  # tried in turn, to tell the sheet from the table
FAINTEST_INK = 0.85

MIN_COMPANION = 0.45  # a separate line belongs to the drawing if it spans this much of its height
FOCAL_LENGTH = 0.62  # of a phone's main camera, in picture diagonals
MAX_SKEW = 0.12  # the cosine of a sheet's corner, once the perspective is undone


def find_ink(picture: Image.Image) -> tuple[np.ndarray, float]:
    """The (n, 2) dark pixels of the drawing, as (x, y) with y up, and the width of its lines.

    The width is 0 for a filled shape. Notes and specks beside the drawing are left out.
    """
    small = on_white(picture).convert("L")
    small.thumbnail((WORKING_SIDE, WORKING_SIDE))
    grey, sheet = _paper(np.asarray(small, np.float32) + 1)
    side = max(grey.shape)
    light = ndimage.gaussian_filter(_without_lines(grey), 1)
    shade = grey / np.maximum(light, DEEPEST_SHADOW * np.quantile(light, 0.95))
    shade = np.where(sheet, ndimage.gaussian_filter(shade, 0.6), 1)
    darkest = np.quantile(shade, 0.0003)
    if darkest > FAINTEST_INK:
        raise InputError("shows no dark drawing on light paper")
    ink = _main_drawing(shade < (1 + darkest) / 2, side)
    rows, columns = np.nonzero(ink)
    if np.ptp(rows) < max(MIN_DRAWING * side, 8):
        raise InputError("shows no dark drawing on light paper, only specks or level lines")
    pen = 2 * ink.sum() / _outline_length(ink)
    filled = pen > WIDEST_LINE * side or pen > 0.15 * np.ptp(columns) > 4
    return np.column_stack([columns + 0.5, -rows]), 0.0 if filled else float(pen)


def _outline_length(ink: np.ndarray) -> float:
    return np.hypot(*np.gradient(ndimage.gaussian_filter(np.pad(ink, 3) * 1.0, 0.5))).sum()


def _without_lines(grey: np.ndarray) -> np.ndarray:
    return ndimage.grey_closing(grey, int(WIDEST_LINE * max(grey.shape)) | 1)


def _paper(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The picture, seen square on if a whole sheet shows, and where in it the paper lies."""
    light = _without_lines(grey)
    margin = PAPER_MARGIN * max(grey.shape)
    frame = shapely.box(0, 0, grey.shape[1] - 1, grey.shape[0] - 1)
    hulls = [_hull(light > level * np.quantile(light, 0.95)) for level in TABLE_LEVELS]
    for hull in hulls:
        if frame.contains_properly(hull) and (flat := _rectified(grey, hull)) is not None:
            return flat, ndimage.minimum_filter(
                np.ones_like(flat, bool), int(2 * margin) | 1, mode="constant"
            )
    table = frame.difference(hulls[0]).buffer(-1).buffer(margin)
    shapely.prepare(table)
    rows, columns = np.indices(grey.shape)
    return grey, ~shapely.contains_xy(table, columns, rows)


def _hull(bright: np.ndarray) -> shapely.Geometry:
    """The convex hull of the largest bright part, which takes in what is drawn on it."""
    parts = ndimage.label(bright)[0]
    largest = parts == 1 + np.bincount(parts.ravel())[1:].argmax()
    edge = np.argwhere(largest & ~ndimage.binary_erosion(largest))
    return shapely.multipoints(edge[:, ::-1]).convex_hull


def _rectified(grey: np.ndarray, hull: shapely.Geometry) -> np.ndarray | None:
    """The sheet inside `hull` in its true proportions; None if it is no rectangle in perspective.

    With the focal length assumed, the homography's columns give the sides (Zhang and He 2007).
    """
    if hull.area < 0.1 * grey.size:
        return None
    around = shapely.get_coordinates(hull)[:-1]
    scaled = around / np.ptp(around, axis=0)
    corners = around[(scaled @ [[-1, 1, 1, -1], [-1, -1, 1, 1]]).argmax(axis=0)]
    if shapely.Polygon(corners).area < 0.97 * hull.area:
        return None
    square = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
    centred = (corners - np.array(grey.shape[::-1]) / 2) / (FOCAL_LENGTH * np.hypot(*grey.shape))
    across, down = estimate_transform("projective", square, centred).params.T[:2]
    lengths = np.linalg.norm([across, down], axis=1)
    if abs(across @ down) > MAX_SKEW * lengths.prod():
        return None
    size = np.rint(lengths * np.sqrt(hull.area / lengths.prod())).astype(int)
    onto_picture = estimate_transform("projective", square * size, corners)
    return warp(grey, onto_picture, output_shape=size[::-1], order=1, mode="edge")


def _main_drawing(ink: np.ndarray, side: int) -> np.ndarray:
    """The tallest group of marks, and those that run beside it: the other wall, or the axis."""
    gap = int(JOINED_GAP * side) | 1
    marks = ndimage.label(ink, np.ones((3, 3)))[0]
    lengths = [max(r.stop - r.start, c.stop - c.start) for r, c in ndimage.find_objects(marks)]
    ink = np.array([False, *(length > gap / 5 for length in lengths)])[marks]
    groups, count = ndimage.label(ndimage.maximum_filter(ink, (gap, gap // 3)))
    if not count:
        raise InputError("shows no dark drawing on light paper, only specks")
    spans = np.array([(rows.start, rows.stop) for rows, _ in ndimage.find_objects(groups)])
    # A line right across the page is a margin, a fold or the edge of the sheet.
    across = (spans[:, 0] == 0) & (spans[:, 1] == len(ink))
    heights = np.ptp(spans, axis=1) * (across.all() | ~across)
    top, bottom = spans[heights.argmax()]
    shared = np.minimum(spans[:, 1], bottom) - np.maximum(spans[:, 0], top)
    kept = (shared > MIN_COMPANION * (bottom - top)) & (heights > 0)
    return ink & np.array([False, *kept])[groups]
