import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

import loopdraw as ld
from loopdraw.metrics import f_score
from loopdraw.vision.colours import Colours
from loopdraw.vision.data.cameras import Viewpoint
from loopdraw.vision.data.variants import normalised
from loopdraw.vision.framing import crop_object
from loopdraw.vision.matching import Estimate, Matcher
from loopdraw.vision.shapes import shape_points
from loopdraw.vision.stretching import StackDeformation

CPU = torch.device("cpu")


@pytest.mark.parametrize("axis", "xyz")
def test_a_stretch_keeps_the_mirror_and_moves_a_stack_as_it_does_points(axis):
    stack = ld.slice_mesh(normalised(ld.make_shape("chairs", 0)), axis)
    stretch, points = StackDeformation(stack, "x", CPU), torch.tensor(stack.vertices)
    assert stretch.points(points, torch.zeros(stretch.size)) == pytest.approx(points, abs=1e-6)
    amounts = 5 * torch.randn(stretch.size, generator=torch.Generator().manual_seed(0))
    moved, flip = stretch.points(points, amounts), torch.tensor([-1, 1, 1])
    assert (moved - points).abs().max() > 0.02
    assert stretch.applied(amounts).vertices == pytest.approx(moved.numpy())
    assert torch.allclose(stretch.points(points * flip, amounts), moved * flip, atol=1e-5)


def test_a_vase_is_stretched_to_its_silhouette():
    true, start = (
        normalised(ld.revolve([(20, 0), belly, (14, 110), (20, 130)]).to_mesh())
        for belly in ((38, 35), (30, 55))
    )
    view = Viewpoint(0, 15, 2.0)
    crop = crop_object(ld.render(true, 256, **view._asdict(), background=None, shadow=False), 140)
    estimate = Estimate(torch.zeros(1, 1), torch.tensor(view.pose(256, crop.window))[None], None)
    stack = ld.slice_mesh(start)
    fitted = Matcher(estimate, crop.silhouette, "x").stretched(stack, torch.zeros(7))
    before, after = (
        f_score(shape_points(normalised(each.to_mesh()), 5_000), shape_points(true, 5_000), 0.02)
        for each in (stack, fitted)
    )
    assert before < 0.7 and after > 0.8


def test_a_mask_grows_along_a_thin_leg_of_its_colour_and_no_further():
    picture = Image.new("RGB", (192, 192), "beige")
    pen = ImageDraw.Draw(picture)
    pen.rectangle((60, 30, 119, 89), "teal")
    pen.rectangle((70, 90, 71, 170), "teal")
    pen.rectangle((120, 40, 170, 80), "crimson")
    seat = np.zeros((64, 64), bool)
    seat[10:30, 20:40] = True
    colours = Colours(picture, 64)
    box = Image.fromarray(colours.grown(seat)).getbbox()
    assert box == pytest.approx((60, 30, 120, 171), abs=1)
    assert colours.spread(seat) < 0.01 < colours.spread(np.roll(seat, 8, axis=1))
