import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from loopdraw.errors import InputError
from loopdraw.geometry.surface.voxels import voxelise, voxels_to_mesh


def test_a_box_fills_its_cells_however_its_faces_are_wound_or_doubled():
    box = trimesh.creation.box(bounds=[(-0.24, -0.49, 0.01), (0.24, 0.12, 0.37)])
    expected = np.zeros((8, 8, 8), bool)
    expected[2:6, 0:5, 4:7] = True
    soup = trimesh.Trimesh(box.vertices, [*box.faces[:, ::-1], *box.faces[:5]], process=False)
    assert np.array_equal(voxelise(box, 8), expected)
    assert np.array_equal(voxelise(soup, 8), expected)


def test_a_turned_box_is_solid_and_a_tube_is_not():
    box = trimesh.creation.box((0.5, 0.5, 0.5), trimesh.transformations.euler_matrix(0.3, 0.7, 1.1))
    assert voxelise(box)[13:19, 13:19, 13:19].all()
    tube = voxelise(trimesh.creation.annulus(0.299, 0.3, 0.8))
    assert tube[25, 16, 16] and not tube[16, 16].any()


@settings(deadline=None, max_examples=20, derandomize=True)
@given(st.integers(0, 999))
def test_any_grid_becomes_a_closed_outward_surface(seed):
    grid = np.random.default_rng(seed).random((6, 6, 6)).round(1)
    mesh = voxels_to_mesh(grid)
    mesh.merge_vertices()
    assert mesh.is_watertight and mesh.volume > 0


def test_a_surface_lies_on_the_cells_outer_faces():
    grid = np.zeros((4, 4, 4))
    grid[:2, 1:3, 3] = 1
    assert voxels_to_mesh(grid).bounds.tolist() == [[-0.5, -0.25, 0.25], [0, 0.25, 0.5]]


def test_refusals():
    with pytest.raises(InputError, match="within"):
        voxelise(trimesh.creation.box((2, 2, 2)))
    with pytest.raises(InputError, match="no voxel"):
        voxels_to_mesh(np.zeros((3, 3, 3)))
