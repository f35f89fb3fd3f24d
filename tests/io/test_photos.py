from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from loopdraw.errors import InputError
from loopdraw.io.photos import load_mask, load_photo

GREY = np.kron([[0, 60, 120], [180, 240, 255]], np.ones((16, 16))).astype(np.uint8)


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("grey.png", Image.fromarray(GREY)),
        ("palette.gif", Image.fromarray(GREY).convert("P")),
        ("deep.png", Image.fromarray(GREY.astype(np.uint16) * 257)),
        ("float.tif", Image.fromarray(GREY / np.float32(255))),
        ("ink.jpg", Image.fromarray(GREY).convert("CMYK")),
        ("alpha.png", Image.fromarray(GREY).convert("LA")),
    ],
)
def test_every_way_of_storing_gives_the_same_picture(tmp_path, name, image):
    image.save(tmp_path / name)
    pixels = np.asarray(load_photo(tmp_path / name), int)
    assert np.abs(pixels[..., :3] - GREY[..., None]).max() <= 2
    assert (pixels[..., 3] == 255).all()


def test_exif_turns_a_photo_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(tmp_path / "phone.jpg", exif=exif)
    assert np.abs(np.asarray(load_photo(tmp_path / "phone.jpg"), int)[..., 0] - GREY).max() <= 2


@pytest.mark.parametrize(
    "image", [Image.fromarray(GREY).convert("P"), Image.fromarray(GREY.astype(np.uint16) * 257)]
)
def test_a_transparent_colour_becomes_alpha(tmp_path, image):
    image.save(tmp_path / "keyed.png", transparency=0)
    assert np.array_equal(np.asarray(load_photo(tmp_path / "keyed.png"))[..., 3] > 0, GREY > 0)


@pytest.mark.parametrize("array", [GREY, GREY / 255, GREY.astype(int), np.dstack([GREY] * 3)])
def test_arrays(array):
    assert np.array_equal(np.asarray(load_photo(array))[..., 1], GREY)


@pytest.mark.parametrize(
    "array", [np.zeros((3, 9, 9)), np.full((4, 4), np.nan), np.zeros((0, 4)), None]
)
def test_bad_arrays(array):
    with pytest.raises(InputError, match="picture"):
        load_photo(array)


def test_bad_files_are_named(tmp_path):
    Image.fromarray(GREY).save(whole := tmp_path / "whole.png")
    (tmp_path / "cut.png").write_bytes(whole.read_bytes()[:60])
    (tmp_path / "text.png").write_text("not a picture")
    with pytest.raises(InputError, match=r"cut\.png: is damaged"):
        load_photo(tmp_path / "cut.png")
    with pytest.raises(InputError, match=r"text\.png: is not a picture"):
        load_photo(tmp_path / "text.png")


def test_masks_may_be_labels_at_another_size_but_not_another_shape():
    labels = (GREY > 100).astype(np.uint8)
    assert load_mask(labels, (96, 64)).getextrema() == (0, 255)
    with pytest.raises(InputError, match="proportions"):
        load_mask(labels, (64, 64))
    with pytest.raises(InputError, match="marks nothing"):
        load_mask(0 * labels, (48, 32))


def test_an_iphones_heic_opens_and_a_cut_one_is_named(tmp_path):
    file = Path(__file__).parents[1] / "reported/iphone.heic"
    assert min(load_photo(file).size) > 1
    (tmp_path / "cut.heic").write_bytes(file.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"cut\.heic"):
        load_photo(tmp_path / "cut.heic")
