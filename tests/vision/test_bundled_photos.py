"""The bundled photo models, with their pretrained networks; skipped if those cannot be had."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageChops

import loopdraw as ld
from loopdraw.cli.app import main
from loopdraw.errors import InputError
from loopdraw.geometry.polygons import signed_area
from loopdraw.metrics import f_score, genus, is_single_solid, is_whole
from loopdraw.vision.config import ImageConfig
from loopdraw.vision.data.variants import Symmetry, normalised
from loopdraw.vision.data.views import _cluttered_background
from loopdraw.vision.networks.detector import DETR
from loopdraw.vision.networks.encoders import DINO
from loopdraw.vision.networks.pretrained import locate
from loopdraw.vision.networks.segmenter import SAM
from loopdraw.vision.shapes import shape_points
from loopdraw.vision.training.pretraining import pretrained_start

REPORTED = Path(__file__).parents[1] / "reported"


def loaded(name):
    """Only a missing download skips. Any fault in loading what is there fails."""
    pytest.importorskip("transformers")
    for network in DINO, SAM, DETR:
        try:
            locate(network, "network")
        except InputError as error:
            pytest.skip(str(error))
    return ld.load_model(name)


@pytest.fixture(scope="module")
def chairs():
    return loaded("chair-photo")


@pytest.fixture(scope="module")
def vases():
    return loaded("vase-photo")


def score(stack, mesh, threshold):
    return f_score(shape_points(stack, 5_000), shape_points(normalised(mesh), 5_000), threshold)


def cutout(mesh, colour="sienna"):
    return ld.render(mesh, 256, 60, colour=colour, background=None, shadow=False)


def test_an_unseen_chair_is_recovered_the_same_each_time(chairs):
    chair = ld.make_shape("chairs", 100_000)
    first, *others = chairs.candidates(cutout(chair), 3)
    assert score(first, chair, 0.05) > 0.9
    assert first == chairs.predict(cutout(chair)) and len({first, *others}) == 3


@pytest.mark.parametrize("name", ["photo_no_seat.png", "photo_shadow.jpg"])
def test_the_reported_chair_has_a_seat_and_no_shadow(chairs, name):
    seen = chairs.see(REPORTED / name)
    left, top, right, bottom = seen.silhouette.point(lambda v: v > 127).getbbox()
    assert (right - left) / (bottom - top) < 0.75  # with its shadow it is wider than high
    stack = chairs.predict(seen)
    areas = [sum(map(signed_area, plane)) for plane in stack.loops]
    assert max(areas[12:24]) > 0.07 and is_single_solid(stack.to_mesh())


def test_the_object_is_found_in_clutter_and_a_point_or_box_picks_another(vases):
    room = _cluttered_background((512, 320), np.random.default_rng(1))
    vase = ld.revolve([(20, 0), (35, 45), (14, 110), (20, 130)]).to_mesh()
    chair = ld.make_shape("chairs", 100_000)
    room.alpha_composite(cutout(chair, "teal"), (30, 30))
    room.alpha_composite(cutout(vase), (250, 30))

    def matches(seen, mesh):
        difference = ImageChops.difference(seen.silhouette, vases.see(cutout(mesh)).silhouette)
        return np.mean(difference) < 0.25 * np.mean(seen.silhouette)

    assert matches(seen := vases.see(room), vase)
    assert score(vases.predict(seen), vase, 0.02) > 0.75
    left, top, right, bottom = cutout(chair).getbbox()
    assert matches(vases.see(room, box=np.add([left, top, right, bottom], 30)), chair)
    assert matches(vases.see(room, point=(378, 180)), vase)


def test_a_chair_in_front_of_another_is_found_alone(chairs):
    room = _cluttered_background((320, 320), np.random.default_rng(1))
    behind, chair = (ld.make_shape("chairs", 100_000, style) for style in ("office", "slatted"))
    room.alpha_composite(cutout(behind, "crimson"), (70, 10))
    room.alpha_composite(front := cutout(chair, "teal"), (30, 45))
    difference = ImageChops.difference(chairs.see(room).silhouette, chairs.see(front).silhouette)
    assert np.mean(difference) < 0.25 * np.mean(chairs.see(front).silhouette)


def test_a_new_model_starts_from_the_bundled_one_unless_its_sizes_differ(chairs, tmp_path):
    chair, options = ld.make_shape("chairs", 100_000), {"epochs": 1, "batch_size": 8}
    for seed in range(3):
        ld.save_mesh(ld.make_shape("chairs", seed), tmp_path / f"data/{seed}.ply")
    model = ld.train_image(tmp_path / "data", tmp_path / "a", views=4, mirror="x", **options)
    assert score(model.predict(cutout(chair)), chair, 0.05) > 0.85
    assert pretrained_start(ImageConfig("points", mirror="x"), ["width"], Symmetry("x"))[1] is None


def test_a_mug_keeps_its_handle(vases, tmp_path):
    mug = ld.make_shape("vases", 100_001, "mug")
    views = (ld.render(mug, 256, turn, background=None, shadow=False) for turn in (0, 90))
    max(views, key=lambda view: np.ptp(view.getbbox()[::2])).save(tmp_path / "mug.png")
    command = ["predict", "vase-photo", tmp_path / "mug.png", "--candidates", "2", "-o", tmp_path]
    assert main(command) == 0
    mesh = ld.load_mesh(tmp_path / "mug.ply")
    assert is_whole(mesh) and genus(mesh) >= 1
    assert ld.load_stack(tmp_path / "mug.2.loops.json") != ld.load_stack(
        tmp_path / "mug.loops.json"
    )
    assert Image.open(tmp_path / "mug.preview.png").height > 600
