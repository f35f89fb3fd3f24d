"""Find the object in a photograph: propose masks, choose one, and look at it again more closely.

Places are shares of the picture's width and height, and masks are logits on a grid that covers it.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from scipy import ndimage

from loopdraw.errors import InputError
from loopdraw.vision.networks.detector import Detector
from loopdraw.vision.networks.segmenter import Segmenter

FIRST_SIDE, CLOSE_SIDE = 512, 640  # pixels that the segmenter sees
CLOSE_MARGIN = 0.12  # round the chosen mask, of its sides
DETECTIONS, MIN_DETECTION = 4, 0.15
# The subject of a photograph nearly always covers one of these points.
CENTRAL_POINTS = np.array([(0.5, 0.5), (0.5, 0.36), (0.5, 0.64), (0.38, 0.56), (0.62, 0.56)])
COMPARED = 12  # the most proposals that the image encoder is shown
SAME_MASK_IOU, SAME_BOX_IOU = 0.9, 0.78
MIN_AREA, SPECK_SHARE = 0.001, 0.02  # of the picture; of a mask's largest piece
GENEROSITY = 1.5  # added to logits: SAM is least sure of thin legs, and they matter most
GENEROUS_DOUBT = 0.05  # taken off the confidence of a mask that SAM did not give as it is
EDGE_LOGITS = 1.0  # over which a mask fades out
_NOTHING_FOUND = "no object was found in it; say where it is with --point or --box"


class Evidence(NamedTuple):
    """What speaks for a mask being the whole of the wanted object. Also the weights of those."""

    likeness: float  # of its cut-out to the model's training pictures, as a cosine
    confidence: float  # the segmenter's estimate of its IoU
    detection: float  # the detector's belief in a box like its own
    size: float  # the log of its box's diagonal
    offset: float  # of its middle from the picture's
    border: float  # the share of the picture's edge that it covers


WEIGHTS = Evidence(16.0, 4.0, 0.3, 0.7, -2.0, -3.0)
WEIGHTS_WITHOUT_LIKENESS = Evidence(0.0, 2.0, 1.0, 1.0, -2.0, -3.0)

Likeness = Callable[[Image.Image, Sequence[Image.Image]], np.ndarray]  # of each mask of a picture


class Proposal(NamedTuple):
    logits: np.ndarray
    confidence: float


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
    if box is not None:
        return _close_look(segmenter, picture, box, point, None, likeness)
    boxes, beliefs = _detections(*detector.boxes(picture), point)
    proposals = _proposals(segmenter, picture, boxes, point)
    shortlist = _shortlist(proposals, boxes, beliefs, point)
    best = 0
    if likeness is not None:
        alike = likeness(picture, [_as_mask(logits, picture.size) for logits, _ in shortlist])
        scores = WEIGHTS.likeness * alike + np.dot([each for _, each in shortlist], WEIGHTS)
        best = int(scores.argmax())
    rough = shortlist[best][0]
    box = _box_of(rough > 0)
    # A detector's box also holds the thin parts that the first look lost.
    if len(boxes) and (overlaps := _box_overlaps(box, boxes)).max() > SAME_BOX_IOU:
        both = np.array([box, boxes[overlaps.argmax()]])
        box = np.r_[both.min(axis=0)[:2], both.max(axis=0)[2:]]
    return _close_look(segmenter, picture, box, point, rough, likeness)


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


def _proposals(
    segmenter: Segmenter, picture: Image.Image, boxes: np.ndarray, point: np.ndarray | None
) -> list[Proposal]:
    features = segmenter.embed(picture, FIRST_SIDE)
    found = [segmenter.masks(features, point=point, box=box) for box in boxes]
    for box, (masks, _) in zip(boxes, found.copy()):
        found.append(segmenter.masks(features, point=point, box=box, rough=_union(masks)))
    places = CENTRAL_POINTS if point is None else point[None]
    found += [segmenter.masks(features, point=place) for place in places]
    return [Proposal(_cleaned(mask), sure) for each in found for mask, sure in zip(*each)]


def _shortlist(
    proposals: list[Proposal], boxes: np.ndarray, beliefs: np.ndarray, point: np.ndarray | None
) -> list[tuple[np.ndarray, Evidence]]:
    """The logits and evidence of the most promising distinct `proposals`, the best first."""
    evidence = {}
    for index, (logits, confidence) in enumerate(proposals):
        if (mask := logits > 0).mean() < MIN_AREA:
            continue
        box = _box_of(mask)
        middle = (box[:2] + box[2:]) / 2
        evidence[index] = Evidence(
            likeness=0,
            confidence=confidence,
            detection=(beliefs * _box_overlaps(box, boxes) ** 2).max(initial=0),
            size=np.log(np.linalg.norm(box[2:] - box[:2])),
            offset=float(np.linalg.norm(middle - 0.5)) if point is None else _miss(mask, point),
            border=np.r_[mask[1], mask[-2], mask[:, 1], mask[:, -2]].mean(),
        )
    kept: list[int] = []
    for index in sorted(
        evidence, key=lambda index: -np.dot(evidence[index], WEIGHTS_WITHOUT_LIKENESS)
    ):
        others = (_iou(proposals[index].logits > 0, proposals[k].logits > 0) for k in kept)
        if len(kept) < COMPARED and max(others, default=0) < SAME_MASK_IOU:
            kept.append(index)
    if not kept:
        raise InputError(_NOTHING_FOUND)
    return [(proposals[index].logits, evidence[index]) for index in kept]


def _close_look(
    segmenter: Segmenter,
    picture: Image.Image,
    box: np.ndarray,
    point: np.ndarray | None,
    rough: np.ndarray | None,
    likeness: Likeness | None,
) -> Image.Image:
    """The mask of the object in `box`, from a crop round it."""
    sides, size = np.tile(box[2:] - box[:2], 2), np.tile(picture.size, 2)
    window = (box + CLOSE_MARGIN * sides * [-1, -1, 1, 1]).clip(0, 1) * size
    window = np.r_[np.floor(window[:2]), np.ceil(window[2:])].astype(int)

    def in_window(places: np.ndarray) -> np.ndarray:
        return (places.reshape(-1, 2) * picture.size - window[:2]) / (window[2:] - window[:2])

    crop = picture.crop(tuple(window))
    features = segmenter.embed(crop, CLOSE_SIDE)
    ask = partial(
        segmenter.masks,
        features,
        box=in_window(box),
        point=None if point is None else in_window(point),
    )
    # Alone, a box gives speckled masks. Their union as a prompt gives a solid one.
    masks, confidences = ask()
    union = _union(masks)
    (solid,), (confidence,) = ask(rough=union)
    options = [
        Proposal(solid, confidence),
        Proposal((solid + union) / 2, confidence - GENEROUS_DOUBT),
        Proposal(masks[confidences.argmax()] + GENEROSITY / 2, confidences.max()),
    ]
    if rough is not None:
        bounds = tuple(window / size * len(rough))
        near = Image.fromarray(rough).resize(union.shape, Image.Resampling.BILINEAR, bounds)
        (again,), (confidence,) = ask(rough=np.asarray(near) + GENEROSITY)
        options += [
            Proposal(again, confidence),
            Proposal(np.array(near), confidence - GENEROUS_DOUBT),
        ]
    if not (options := [each for each in options if (_cleaned(each.logits) > 0).any()]):
        raise InputError(_NOTHING_FOUND)
    covers = [_as_mask(_cleaned(each.logits), crop.size) for each in options]
    scores = WEIGHTS.confidence * np.array([each.confidence for each in options])
    if likeness is not None:
        scores += WEIGHTS.likeness * likeness(crop, covers)
    whole = Image.new("L", picture.size)
    whole.paste(covers[int(scores.argmax())], tuple(window[:2]))
    return whole


def _union(masks: np.ndarray) -> np.ndarray:
    return ndimage.uniform_filter(masks.max(axis=0), 3) + GENEROSITY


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


def _box_overlaps(box: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The IoU of `box` with each of (n, 4) `boxes`."""
    shared = np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])
    shared = shared.clip(0).prod(axis=1)
    areas = (box[2:] - box[:2]).prod() + (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    return shared / np.maximum(areas - shared, 1e-9)


def _iou(a: np.ndarray, b: np.ndarray) -> float:
    return (a & b).sum() / (a | b).sum()


def _miss(mask: np.ndarray, point: np.ndarray) -> float:
    """How far `point` lies outside `mask`, scaled so that a near miss outweighs all else."""
    return 30 * np.linalg.norm(np.argwhere(mask)[:, ::-1] / len(mask) - point, axis=1).min()
