import numpy as np
import pytest
import torch
from PIL import Image

import loopdraw as ld
from loopdraw.errors import InputError
from loopdraw.geometry.surface.sampling import sample_surface
from loopdraw.vision.data.cameras import project
from loopdraw.vision.data.variants import Symmetry, normalised
from loopdraw.vision.data.views import crop_view, draw_views
from loopdraw.vision.framing import FILL, crop_object


def overlap(a, b):
    a, b = (np.asarray(seen.silhouette) > 127 for seen in (a, b))
    return (a & b).sum() / (a | b).sum()


def on(ground, picture, scale=3):
    photo = Image.fromarray(np.broadcast_to(ground, (600, 800, 3)).astype(np.uint8)).convert("RGBA")
    photo.alpha_composite(picture.resize((137 * scale,) * 2, Image.Resampling.BICUBIC), (300, 20))
    return photo


def test_the_object_is_centred_and_fills_the_crop(picture):
    left, top, right, bottom = (
        crop_object(picture, 100).silhouette.point(lambda v: v > 127).getbbox()
    )
    assert (left + right, top + bottom) == pytest.approx((100, 100), abs=2)
    assert max(right - left, bottom - top) == pytest.approx(100 * FILL, abs=2)


@pytest.mark.parametrize(
    "ground", [255, 0, (200, 30, 30), np.linspace(215, 255, 600)[:, None, None]]
)
def test_a_plain_background_is_as_good_as_alpha(picture, ground):
    assert overlap(crop_object(on(ground, picture), 112), crop_object(picture, 112)) > 0.93


def test_a_busy_background_needs_a_mask(picture):
    photo = on(np.random.default_rng(0).integers(255, size=(600, 800, 3)), picture)
    assert crop_object(photo, 112).silhouette is None
    mask = Image.new("L", photo.size)
    mask.paste(picture.getchannel("A").resize((411, 411)), (300, 20))
    assert overlap(crop_object(photo, 112, mask), crop_object(picture, 112)) > 0.93


@pytest.mark.parametrize("colour", [(0, 0, 0, 0), "white"])
@pytest.mark.parametrize("size", [(1, 1), (3, 900), (64, 64)])
def test_an_empty_picture_is_refused(colour, size):
    with pytest.raises(InputError, match="shows nothing"):
        crop_object(Image.new("RGBA", size, colour), 112)


@pytest.mark.parametrize("photos", [False, True])
def test_the_pose_of_a_training_view_puts_the_surface_on_its_silhouette(photos):
    rng = np.random.default_rng(0)
    mesh = Symmetry("x").vary(normalised(ld.make_shape("sofas", 1)), rng)
    points = torch.tensor(sample_surface(mesh, 300)).float()[None]
    covered = []
    for view in draw_views(mesh, 12, rng, photos):
        seen, pose = crop_view(*view, 112, rng, photos)
        if seen.silhouette is not None:
            u, v = (56 * (project(points, torch.tensor(pose)[None])[0] + 1)).long().clamp(0, 111).T
            covered.append((np.asarray(seen.silhouette)[v, u] > 20).mean())
    assert np.median(covered) > 0.98


def test_symmetry_is_read_from_the_shapes(seats):
    meshes = [normalised(ld.load_mesh(path)) for path in seats.rglob("*.obj")]
    assert Symmetry.of(meshes).mirror == "x"
    assert (
        Symmetry.of([normalised(ld.load_mesh(p, up="x")) for p in seats.rglob("*.obj")]).mirror
        == "none"
    )
