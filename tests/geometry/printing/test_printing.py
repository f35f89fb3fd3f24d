import numpy as np
import pytest
import trimesh

import loopdraw as ld
from loopdraw.io import printing
from loopdraw.geometry.regions import plane_region


def printable(*arguments, **options):
    return trimesh.Trimesh(*printing.printable(*arguments, **options)[:2])


@pytest.mark.parametrize("axis", "xyz")
def test_a_box_becomes_an_open_box(axis):
    stack = ld.slice_mesh(trimesh.creation.box([2, 5, 3]), axis=axis, planes=8)
    mesh = printable(stack, height_mm=100, wall_mm=2)
    assert mesh.is_volume
    assert mesh.euler_number == 2
    assert mesh.bounds == pytest.approx(np.array([[-20, 0, -30], [20, 100, 30]]))
    assert mesh.volume == pytest.approx(40 * 100 * 60 - 36 * 98 * 56, rel=1e-3)


def test_a_ball_gets_a_mouth_and_walls_as_thick_on_slopes():
    mesh = printable(ld.slice_mesh(trimesh.creation.icosphere(3), points=64), 100, 4)
    assert (mesh.body_count, mesh.euler_number) == (1, 2)
    (loops,) = ld.slice_mesh(mesh, heights=[15], points=None).loops
    assert plane_region(loops).area == pytest.approx(np.pi * (50**2 - 46**2), rel=0.05)


@pytest.mark.parametrize("sizes", [(0, None), (np.nan, None), (10, -1), (10, 6), (None, 50)])
def test_impossible_sizes_are_refused(sizes):
    with pytest.raises(ld.InputError, match="mm"):
        printable(ld.slice_mesh(trimesh.creation.box(), planes=4), *sizes)


def test_a_sealed_void_leaves_nothing_floating():
    void = trimesh.creation.box([0.2] * 3)
    void.invert()
    mesh = printable(ld.slice_mesh(trimesh.creation.box() + void, planes=20), 50, 2)
    assert mesh.body_count == 1
