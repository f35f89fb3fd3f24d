import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from loopdraw.errors import InputError, InputWarning
from loopdraw.vision import masking
from loopdraw.vision.data.masks import MIN_KEPT_SHARE, spoiled_mask

CPU = torch.device("cpu")
BUSY = Image.fromarray(np.random.default_rng(0).integers(255, size=(60, 80, 3), dtype=np.uint8))


@pytest.fixture
def offline(monkeypatch):
    def unreachable(_):
        raise InputError("the segmenter is not on this machine")

    monkeypatch.setattr(masking, "networks", unreachable)


def stool(shadow):
    """A red seat on one thin leg, on white."""
    picture = Image.new("RGBA", (200, 200), "white")
    pen = ImageDraw.Draw(picture)
    if shadow:
        pen.ellipse((80, 150, 180, 175), "#999")
    pen.rectangle((50, 40, 120, 70), "darkred")
    pen.rectangle((84, 70, 85, 160), "darkred")
    return picture


def test_a_lone_object_on_a_plain_background_needs_no_segmenter(offline, recwarn):
    assert masking.object_mask(stool(False), None, CPU, None, None).getbbox() == (50, 40, 121, 161)
    assert not recwarn


def test_a_shadow_goes_and_a_leg_that_the_segmenter_lost_stays(monkeypatch):
    seat = Image.new("L", (200, 200))
    seat.paste(255, (50, 40, 121, 71))
    monkeypatch.setattr(masking, "networks", lambda _: None)
    monkeypatch.setattr(masking, "find_object", lambda *_: seat)
    left, top, right, bottom = masking.object_mask(stool(True), None, CPU, None, None).getbbox()
    assert (left, top, right) == (50, 40, 121) and 148 < bottom < 163


def test_with_no_segmenter_the_user_is_told(offline):
    with pytest.warns(InputWarning, match="all of the picture was used, because the segmenter"):
        assert masking.object_mask(BUSY.convert("RGBA"), None, CPU, None, None) is None
    with pytest.raises(InputError, match="not on this machine"):
        masking.object_mask(BUSY.convert("RGBA"), None, CPU, (5, 5), None)


@pytest.mark.parametrize(
    ("point", "box", "message"),
    [
        ((81, 5), None, "within the picture of 80 x 60"),
        ((1, 2, 3), None, "an x and a y"),
        ((np.nan, 1), None, "finite"),
        (None, (0.1, 0.1, 0.9, 0.9), "round a part"),
        (None, (90, 0, 120, 50), "round a part"),
        ((5, 5), (10, 10, 50, 50), "outside the box"),
    ],
)
def test_a_bad_point_or_box_is_refused(offline, point, box, message):
    with pytest.raises(InputError, match=message):
        masking.object_mask(BUSY.convert("RGBA"), None, CPU, point, box)


def test_spoiled_masks_hide_a_part_but_keep_much(picture):
    rng, alpha = np.random.default_rng(0), picture.getchannel("A")
    true = np.asarray(alpha) > 127
    kept = [(np.asarray(spoiled_mask(alpha, rng, True)) > 127)[true].mean() for _ in range(40)]
    assert min(kept) > 0.9 * MIN_KEPT_SHARE and np.median(kept) < 0.95
