import shutil

import numpy as np
import pytest

import loopdraw as ld
from loopdraw.errors import InputError
from loopdraw.io.r2n2 import read_binvox, read_r2n2
from loopdraw.vision.data.sources import open_view_source


def test_r2n2_follows_its_split_file(r2n2):
    training, held_out = read_r2n2(r2n2)
    assert [[view.image.name for view in each.views()] for each in training + held_out] == [
        ["01.png"],
        ["00.png", "01.png"],
        ["00.png"],
    ]
    assert [each.mesh is None for each in training] == [True, False]


def test_r2n2_shapes_and_cameras_agree_with_its_pictures(r2n2):
    source = open_view_source(r2n2)
    for path in source.training:
        mesh = source.mesh(path)
        for picture, viewpoint in source.views(path, mesh, range(2), None):
            drawn = ld.render(mesh, 137, **viewpoint._asdict(), background=None, shadow=False)
            a, b = (np.asarray(each)[..., 3] > 127 for each in (picture, drawn))
            assert (a & b).sum() / (a | b).sum() > 0.8


def test_faults_in_r2n2_name_the_file(r2n2, tmp_path):
    with pytest.raises(InputError, match="it holds 03001627"):
        read_r2n2(r2n2, "02691156")
    entry = read_r2n2(shutil.copytree(r2n2, tmp_path / "copy"))[0][0]
    entry.voxels.write_bytes(entry.voxels.read_bytes()[:-10])
    with pytest.raises(InputError, match=r"model\.binvox: is not a whole"):
        read_binvox(entry.voxels)
    entry.metadata.write_text("30 25 zero\n")
    with pytest.raises(InputError, match=r"rendering_metadata\.txt: is not a table"):
        entry.views()
    (tmp_path / "copy/split_03001627.json").write_text("[1]")
    with pytest.raises(InputError, match="a split file is"):
        read_r2n2(tmp_path / "copy")
