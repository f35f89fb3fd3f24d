import numpy as np
import pytest
import trimesh
from PIL import Image

import loopdraw as ld
from loopdraw.cli.app import main
from loopdraw.geometry.surface.voxels import voxelise
from loopdraw.metrics import f_score
from loopdraw.vision.data.variants import normalised
from loopdraw.vision.heads.icosphere import Icosphere
from loopdraw.vision.shapes import shape_points

TARGET = trimesh.creation.box(bounds=[(100, 0, -5), (110, 20, 0)])


@pytest.mark.parametrize(
    ("kind", "options"),
    [("points", {"points": 1500}), ("mesh", {"level": 2}), ("loops", {"planes": 8})],
)
def test_a_fit_lands_on_the_target_in_its_own_units(kind, options):
    fitted = ld.fit(TARGET, as_=kind, steps=40, **options)
    assert f_score(shape_points(fitted, 5_000), shape_points(TARGET, 5_000), 0.7) > 0.93


def test_fitted_voxels_are_the_targets():
    assert np.array_equal(ld.fit(TARGET, "voxels", steps=20) > 0.5, voxelise(normalised(TARGET)))


def test_the_command_turns_the_result_back_and_pictures_it(tmp_path):
    ld.save_mesh(TARGET, target := tmp_path / "box.obj")
    words = [
        "fit",
        target,
        "--as",
        "voxels",
        "--up",
        "z",
        "--steps",
        20,
        "-o",
        tmp_path / "fit.ply",
    ]
    assert main(words) == 0
    assert ld.load_mesh(tmp_path / "fit.ply").bounds == pytest.approx(TARGET.bounds, abs=0.8)
    with Image.open(tmp_path / "fit.png") as picture:
        assert picture.width > picture.height
    assert main(words) == 1


def test_icospheres_are_closed_and_nest():
    coarse, fine = Icosphere(3), Icosphere(4)
    assert (len(fine.vertices), len(fine.faces)) == (2_562, 5_120)
    assert fine.mesh(-fine.vertices).is_volume
    assert (fine.subdivide(coarse.vertices[None])[0] - fine.vertices).abs().max() < 0.01
