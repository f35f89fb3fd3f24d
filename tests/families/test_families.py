import io

import numpy as np
import pytest
import trimesh

from loopdraw import InputError
from loopdraw.families import FAMILIES, STYLES, make_shape


@pytest.mark.parametrize(("family", "style"), [(f, s) for f in FAMILIES for s in STYLES[f]])
def test_every_style_is_one_solid_after_export(family, style):
    for seed in range(4):
        made = make_shape(family, seed, style)
        mesh = trimesh.load_mesh(io.BytesIO(made.export(file_type="stl")), file_type="stl")
        assert made.metadata["style"] == style
        assert mesh.is_volume
        assert sum(shell.volume > 1e-6 for shell in mesh.split()) == 1  # sealed air is negative
        assert len(mesh.faces) < 10_000
        assert mesh.extents.max() == pytest.approx(1, abs=1e-4)
        assert mesh.bounds.mean(axis=0) == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_seed_fixes_the_shape(family):
    first, again, other = (make_shape(family, seed) for seed in (5, 5, 6))
    assert np.array_equal(first.vertices, again.vertices)
    assert np.array_equal(first.faces, again.faces)
    assert first.volume != other.volume


def test_handles_are_open():
    assert sum(make_shape("vases", seed, "jug").euler_number < 2 for seed in range(20)) >= 18


@pytest.mark.parametrize(("family", "style"), [("sofas", "armless"), ("chairs", "ladder")])
def test_seats_face_forward(family, style):
    for seed in range(5):
        vertices = make_shape(family, seed, style).vertices
        assert vertices[vertices[:, 1].argmax(), 2] < 0


def test_a_wrong_style_lists_the_right_ones():
    with pytest.raises(InputError, match="amphora"):
        make_shape("vases", 0, "sofa")


def test_a_seed_alone_keeps_its_shape_when_styles_are_added():
    volumes = [make_shape("chairs", seed).volume for seed in range(4)]
    assert volumes == pytest.approx([0.069467, 0.032288, 0.114482, 0.014679], rel=1e-3)
