"""Find the object in a photograph: propose masks, choose one, and look at it again more closely.

The segmenter outlines an object well from its exact box. But a detector often puts one box round
two things that overlap, so boxes also come from the masks of single points.

Places are shares of the picture's width and height, and masks are logits on a grid that covers it.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from scipy import ndimage

from loopdraw.errors import InputError
from loopdraw.vision.colours import Colours
from loopdraw.vision.networks.detector import Detector
from loopdraw.vision.networks.segmenter import Segmenter

FIRST_SIDE, CLOSE_SIDE = 512, 640  # pixels that the segmenter sees
CLOSE_MARGIN = 0.12  # round the chosen mask, of its sides
DETECTIONS, MIN_DETECTION = 4, 0.15
# The subject of a photograph nearly always covers one of these points.
CENTRAL_POINTS = np.array([(0.5, 0.5), (0.5, 0.36), (0.5, 0.64), (0.38, 0.56), (0.62, 0.56)])
GROWN, COMPARED = 4, 14  # the most masks of points that give boxes; that the image encoder is shown
SAME_MASK_IOU, SAME_PART_IOU, SAME_BOX_IOU = 0.93, 0.7, 0.78
MIN_AREA, SPECK_SHARE = 0.001, 0.02  # of the picture; of a mask's largest piece
# Added to logits, since SAM is least sure of thin legs: in a rough mask, and in taking its box.
GENEROSITY, BOX_GENEROSITY = 1.5, 3.0
EDGE_LOGITS = 1.0  # over which a mask fades out
MISS_FACTOR = 4  # a given point's distance from a mask counts so many times more than an offset


class Evidence(NamedTuple):
    """What speaks for a mask being the whole of the wanted object. Also the weights of those."""

    confidence: float  # the segmenter's estimate of its IoU
    stability: float  # the IoU of its logits cut at 1 and at -1 (Kirillov et al. 2023)
    hue_spread: float  # two things seldom have one colour
    size: float  # the log of its box's diagonal
    cohesion: float  # the share of that box which the box of its largest piece fills
    border: float  # the share of the picture's edge that it covers
    detection: float  # the detector's belief in a box like its own
    offset: float  # of its middle from the picture's, or of itself from a given point


WEIGHTS = Evidence(1.5, 6.0, -40.0, 3.5, 3.0, -7.0, 3.0, -14.0)
LIKENESS_WEIGHT = 15.0  # of the cosine between its cut-out and the model's training pictures

Likeness = Callable[[Image.Image, Sequence[Image.Image]], np.ndarray]  # of each mask of a picture


class Proposal(NamedTuple):
    """A mask that may be the object."""

    logits: np.ndarray
    box: np.ndarray
    score: float  # its weighted `Evidence`
    point: np.ndarray | None  # that prompted it


@cache
def networks(device: torch.device) -> tuple[Detector, Segmenter]:
    """The pretrained networks, which are downloaded if need be, and shared by all models."""
    return Detector(device), Segmenter(device)


def find_object(
    picture: Image.Image,
    likeness: Likeness | None,
    device: torch.device,
    point: np.ndarray | None = None,
    box: np.ndarray | None = None,
) -> Image.Image:
    """A greyscale mask of the main object of an RGB picture, or of that at `point` or in `box`.

    Args:
        likeness: Scores masks of a picture by how like the wanted kind of object they cut out.
    """
    detector, segmenter = networks(device)
    rough = None
    if box is None:
        boxes, beliefs = _detections(*detector.boxes(picture), point)
        search = _Search(segmenter, picture, FIRST_SIDE, point, boxes, beliefs)
        search.grow_points(CENTRAL_POINTS if point is None else point[None])
        for each in boxes:
            search.outline(each, point)
        search.grow_colours()
        rough, box, *_ = search.best(likeness)
    return _close_look(segmenter, picture, box, point, rough, likeness)


class _Search:
    """The masks proposed for one picture.

    Args:
        side: Pixels that the segmenter sees.
        point: One that the object is known to cover.
        boxes: (n, 4) from the detector, with its `beliefs`.
    """

    def __init__(
        self,
        segmenter: Segmenter,
        picture: Image.Image,
        side: int,
        point: np.ndarray | None,
        boxes: np.ndarray,
        beliefs: np.ndarray,
    ) -> None:
        self.picture, self.point, self.boxes, self.beliefs = picture, point, boxes, beliefs
        features = segmenter.embed(picture, side)
        self.masks = partial(segmenter.masks, features)
        self.colours = Colours(picture, features[0].shape[-1])
        self.proposals: list[Proposal] = []

    def ask(
        self,
        point: np.ndarray | None,
        box: np.ndarray | None = None,
        rough: np.ndarray | None = None,
    ) -> np.ndarray:
        """Propose the segmenter's masks for a prompt, and return the logits of the first."""
        masks, confidences = self.masks(point=point, box=box, rough=rough)
        for logits, confidence in zip(map(_cleaned, masks), confidences):
            if (logits > 0).mean() > MIN_AREA:
                own = _box_of(logits > 0)
                score = np.dot(self._evidence(logits, own, confidence), WEIGHTS)
                self.proposals.append(Proposal(logits, own, score, point))
        return masks[0]

    def outline(self, box: np.ndarray, point: np.ndarray | None) -> np.ndarray:
        """Propose the mask in `box`, and a fuller one that starts from it."""
        return self.ask(point, box, self.ask(point, box) + GENEROSITY)

    def grow_points(self, points: np.ndarray) -> None:
        """Propose the masks at `points`, then those in the boxes of the best and of their pairs."""
        for point in points:
            self.ask(point)
        parts = self._distinct(GROWN, SAME_PART_IOU)
        for part in parts:
            self.ask(part.point, part.box)
        for part in parts[: GROWN // 2]:
            self.ask(part.point, _generous_box(part.logits))
        for a, b in combinations(parts, 2):
            both = _box_round(a.box, b.box)
            if _box_overlaps(both, np.array([a.box, b.box])).max() < SAME_MASK_IOU:
                self.ask(self.point, both)

    def grow_colours(self) -> None:
        """Propose the best masks again, in boxes round all that adjoins them in their colours."""
        for each in self._distinct(GROWN // 2, SAME_PART_IOU):
            box = _box_of(self.colours.grown(each.logits > 0))
            if _box_overlaps(box, each.box[None])[0] < SAME_MASK_IOU:
                self.outline(box, self.point)

    def best(self, likeness: Likeness | None) -> Proposal:
        if not (shortlist := self._distinct(COMPARED, SAME_MASK_IOU)):
            raise InputError("no object was found in it; say where it is with --point or --box")
        if likeness is None or len(shortlist) == 1:
            return shortlist[0]
        covers = [_as_mask(each.logits, self.picture.size) for each in shortlist]
        alike = LIKENESS_WEIGHT * likeness(self.picture, covers)
        return shortlist[int(np.argmax(alike + [each.score for each in shortlist]))]

    def _evidence(self, logits: np.ndarray, box: np.ndarray, confidence: float) -> Evidence:
        mask = logits > 0
        if self.point is None:
            offset = np.linalg.norm((box[:2] + box[2:]) / 2 - 0.5)
        else:
            places = (np.argwhere(mask)[:, ::-1] + 0.5) / len(mask)
            offset = MISS_FACTOR * np.linalg.norm(places - self.point, axis=1).min()
        pieces = ndimage.label(ndimage.maximum_filter(mask, 3))[0]
        largest = _box_of(mask & (pieces == np.bincount(pieces[mask]).argmax()))
        return Evidence(
            confidence=confidence,
            stability=_iou(logits > 1, logits > -1),
            hue_spread=self.colours.spread(mask),
            size=np.log(np.linalg.norm(box[2:] - box[:2])),
            cohesion=_box_overlaps(largest, box[None])[0],
            border=np.r_[mask[1], mask[-2], mask[:, 1], mask[:, -2]].mean(),
            detection=(self.beliefs * _box_overlaps(box, self.boxes) ** 2).max(initial=0),
            offset=float(offset),
        )

    def _distinct(self, count: int, same: float) -> list[Proposal]:
        """The best `count`, but for any whose mask and box have IoUs of `same` with a better."""
        kept: list[Proposal] = []
        for each in sorted(self.proposals, key=lambda each: -each.score):
            alike = (k for k in kept if _box_overlaps(each.box, k.box[None])[0] > same)
            if len(kept) < count and all(_iou(each.logits > 0, k.logits > 0) < same for k in alike):
                kept.append(each)
        return kept


def _detections(
    boxes: np.ndarray, beliefs: np.ndarray, point: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The few distinct boxes that are large, central and likely; or that hold the `point`."""
    middles, sides = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    offsets = middles - (0.5 if point is None else point)
    merits = beliefs * np.sqrt(sides.prod(axis=1)) * (1 - np.linalg.norm(offsets, axis=1)) ** 2
    usable = (beliefs > MIN_DETECTION) & (
        point is None or (2 * np.abs(offsets) < sides).all(axis=1)
    )
    kept: list[int] = []
    for index in np.argsort(-merits):
        if usable[index] and (_box_overlaps(boxes[index], boxes[kept]) < SAME_BOX_IOU).all():
            kept.append(index)
    return boxes[kept[:DETECTIONS]], beliefs[kept[:DETECTIONS]]


def _close_look(
    segmenter: Segmenter,
    picture: Image.Image,
    box: np.ndarray,
    point: np.ndarray | None,
    rough: np.ndarray | None,
    likeness: Likeness | None,
) -> Image.Image:
    """The mask of the object in `box`, from a crop round it. `rough` is an earlier mask of it."""
    room = box if rough is None else _generous_box(rough)
    sides, size = np.tile(room[2:] - room[:2], 2), np.tile(picture.size, 2)
    window = (room + CLOSE_MARGIN * sides * [-1, -1, 1, 1]).clip(0, 1) * size
    window = np.r_[np.floor(window[:2]), np.ceil(window[2:])].astype(int)

    def in_window(places: np.ndarray) -> np.ndarray:
        inside = (places.reshape(-1, 2) * picture.size - window[:2]) / (window[2:] - window[:2])
        return inside.ravel()

    crop, box = picture.crop(tuple(window)), in_window(box)
    point = None if point is None else in_window(point)
    search = _Search(segmenter, crop, CLOSE_SIDE, point, np.empty((0, 4)), np.empty(0))
    found = search.outline(box, point)
    if rough is not None:
        bounds = tuple(window / size * len(rough))
        near = np.array(
            Image.fromarray(rough).resize(found.shape, Image.Resampling.BILINEAR, bounds)
        )
        search.ask(point, box, near + GENEROSITY)
        # Thin legs that the first look lost may reach past its box.
        search.ask(point, _generous_box(np.maximum(found, near)))
    whole = Image.new("L", picture.size)
    whole.paste(_as_mask(search.best(likeness).logits, crop.size), tuple(window[:2]))
    return whole


def _cleaned(logits: np.ndarray) -> np.ndarray:
    """Without the checkerboard of SAM's upsampling, or specks away from the object."""
    logits = ndimage.gaussian_filter(logits, 0.6)
    pieces = ndimage.label(ndimage.maximum_filter(logits > 0, len(logits) // 40 | 1))[0]
    areas = np.bincount(pieces.ravel(), (logits > 0).ravel())
    kept = areas > SPECK_SHARE * areas.max()
    return np.where(kept[pieces], logits, np.minimum(logits, -2 * EDGE_LOGITS))


def _as_mask(logits: np.ndarray, size: tuple[int, int]) -> Image.Image:
    values = np.asarray(Image.fromarray(logits).resize(size, Image.Resampling.BICUBIC))
    return Image.fromarray((255 * (0.5 + values / EDGE_LOGITS).clip(0, 1)).astype(np.uint8))


def _box_of(mask: np.ndarray) -> np.ndarray:
    rows, columns = np.nonzero(mask)
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) / len(mask)


def _generous_box(logits: np.ndarray) -> np.ndarray:
    """The box of a mask, with the parts of which the segmenter was unsure."""
    return _box_of(_cleaned(logits + BOX_GENEROSITY) > 0)


def _box_round(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.r_[np.minimum(a, b)[:2], np.maximum(a, b)[2:]]


def _box_overlaps(box: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The IoU of `box` with each of (n, 4) `boxes`."""
    shared = np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])
    shared = shared.clip(0).prod(axis=1)
    areas = (box[2:] - box[:2]).prod() + (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    return shared / np.maximum(areas - shared, 1e-9)


def _iou(a: np.ndarray, b: np.ndarray) -> float:
    return (a & b).sum() / (a | b).sum()
