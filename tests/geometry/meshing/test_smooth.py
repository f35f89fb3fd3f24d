import numpy as np
import pytest
import trimesh

import loopdraw as ld
from loopdraw.geometry.filling.masks import outline_mask
from loopdraw.geometry.polygons import circle, points_along
from loopdraw.geometry.resample import resample_loop

HEIGHTS = (np.arange(40) + 0.5) / 40


def ring(radius, u=0.0, points=32):
    return circle((u, 0), radius, points)


def smooth(planes, heights=HEIGHTS, extent=None, **options):
    return checked(ld.LoopStack("z", heights, planes, extent).to_mesh("smooth", **options))


def checked(mesh):
    assert trimesh.Trimesh(mesh.vertices, mesh.faces).is_volume
    return mesh


def level_area(mesh, low=-np.inf, high=np.inf):
    height = mesh.triangles_center[:, 2]
    level = np.abs(mesh.face_normals[:, 2]) > 0.9999
    return mesh.area_faces[level & (height > low) & (height < high)].sum()


def wall_error(mesh, profile):
    """The distances of the faces' centres from a surface of revolution, along its radius."""
    x, y, z = mesh.triangles_center[np.abs(mesh.face_normals[:, 2]) < 0.9999].T
    return np.abs(np.hypot(x, y) - profile(z))


def belly(z):
    return 0.22 + 0.08 * np.sin(7 * z)


def test_a_round_vase_is_round_with_flat_ends_and_passes_through_its_loops():
    planes = [[ring(r)] for r in belly(HEIGHTS)]
    mesh = smooth(planes)
    assert wall_error(mesh, belly).max() < 3e-4
    assert level_area(mesh) == pytest.approx(np.pi * (belly(0) ** 2 + belly(1) ** 2), rel=0.005)
    for point in ld.LoopStack("z", HEIGHTS, planes).vertices[::97]:
        assert np.abs(mesh.vertices - point).sum(axis=1).min() < 2e-6


def test_the_tolerance_sets_the_fineness():
    heights = HEIGHTS[::2]
    planes = [[ring(r)] for r in belly(heights)]
    coarse, fine = (smooth(planes, heights, tolerance=t) for t in (2e-3, 2e-4))
    assert len(fine.faces) > 5 * len(coarse.faces)
    assert wall_error(fine, belly).mean() < 2e-4 < wall_error(coarse, belly).mean() < 2e-3


@pytest.mark.parametrize("tolerance", [0, -1, np.nan, "fine"])
def test_a_bad_tolerance_is_refused(tolerance):
    with pytest.raises(ld.InputError, match="tolerance"):
        smooth([[ring(1)]], [0], tolerance=tolerance)


@pytest.mark.parametrize(
    "sampled",
    [
        lambda p: p,
        lambda p: resample_loop(p, 32),
        lambda p: points_along(p, np.arange(32) / 32 + 0.01),
    ],
)
def test_a_six_sided_vase_keeps_its_edges(sampled):
    mesh = smooth([[sampled(ring(r, points=6))] for r in belly(HEIGHTS)])
    x, y, z = mesh.face_normals.T
    askew = (np.abs(np.cos(3 * np.arctan2(y, x))) > 0.06) & (np.abs(z) < 0.9999)
    assert mesh.area_faces[askew].sum() < 1e-3 * mesh.area


def test_points_cut_from_facets_give_a_round_wall():
    shares = np.arange(32) / 32
    mesh = smooth([[points_along(ring(0.2, points=24), shares + h)] for h in HEIGHTS])
    assert np.ptp(wall_error(mesh, lambda z: 0.2)) < 3e-4


@pytest.mark.parametrize("height", [0.5, 0.507, HEIGHTS[20]])
def test_a_crease_stays_sharp_wherever_it_lies(height):
    def profile(z):
        return 0.4 - 0.6 * np.abs(z - height)

    assert wall_error(smooth([[ring(r)] for r in profile(HEIGHTS)]), profile).max() < 5e-4


def test_a_step_a_rim_and_a_floor_stay_flat():
    cup = [ring(0.3), ring(0.28)[::-1]]
    mesh = smooth([[ring(0.2)]] * 10 + [[ring(0.3)]] * 10 + [cup] * 20)
    assert level_area(mesh) == pytest.approx(2 * np.pi * 0.3**2, rel=0.002)
    assert mesh.volume == pytest.approx(np.pi * (0.13 / 4 + (0.09 - 0.28**2) / 2), rel=0.002)


def test_a_seat_on_square_legs_is_as_the_loft_has_it():
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    legs = [resample_loop(square / 10 + 0.9 * corner, 32) for corner in square]
    mesh = smooth([legs] * 38 + [[resample_loop(square, 32)]] * 2)
    assert mesh.volume == pytest.approx((38 * 0.04 + 2) / 40, rel=1e-4)


@pytest.mark.parametrize("planes", [8, 40])
def test_a_ball_closes_round_at_both_ends(planes):
    heights = (np.arange(planes) + 0.5) / planes - 0.5
    mesh = smooth([[ring(np.sqrt(0.25 - h * h))] for h in heights], heights)
    assert mesh.bounds[:, 2] == pytest.approx([-0.5, 0.5])
    assert np.abs(np.linalg.norm(mesh.vertices, axis=1) - 0.5).max() < 0.1 / planes


def test_a_handle_is_round_where_it_runs_level():
    torus = trimesh.creation.torus(0.4, 0.05, major_sections=96, minor_sections=32)
    mesh = checked(ld.slice_mesh(torus, axis="y").to_mesh("smooth"))
    x, y, z = mesh.vertices.T
    assert mesh.euler_number == 0
    assert np.abs(np.hypot(np.hypot(x, y) - 0.4, z) - 0.05).max() < 0.006
    assert np.quantile(mesh.face_adjacency_angles, 0.99) < np.radians(20)


def test_a_fork_has_a_crotch_and_no_shelf():
    mesh = smooth([[ring(0.2)], [ring(0.1, -0.22), ring(0.1, 0.22)]], [0, 0.4], (0, 0.4))
    assert mesh.euler_number == 2
    assert level_area(mesh, 0.01, 0.39) < 1e-3


def labelled(mask, steps=(1, 1, 1), degrees=0):
    affine = trimesh.transformations.rotation_matrix(np.radians(degrees), [0, 0, 1])
    return outline_mask(mask, affine @ np.diag([*steps, 1])).stack


@pytest.mark.parametrize(("steps", "degrees"), [((1, 1, 1), 0), ((-0.7, 0.9, 2), 20)])
def test_a_ball_of_voxels_loses_its_terraces_and_keeps_its_volume(steps, degrees):
    mask = np.square((np.indices((41,) * 3).T - 20.2) * steps).sum(axis=-1).T < 12**2
    mesh = checked(labelled(mask, steps, degrees).to_mesh("smooth"))
    assert mesh.volume == pytest.approx(mask.sum() * abs(np.prod(steps)), rel=1e-3)
    assert mesh.area == pytest.approx(4 * np.pi * 12**2, rel=0.015)


def test_a_block_of_voxels_stays_a_block():
    mesh = checked(labelled(np.ones((3, 4, 5), bool)).replace(method="smooth").to_mesh())
    assert mesh.extents == pytest.approx([3, 4, 5], abs=1e-3)
    assert (mesh.volume, mesh.area) == pytest.approx((60, 94), rel=0.015)


@pytest.mark.parametrize("seed", range(3))
def test_any_voxels_give_a_solid_of_their_volume(seed):
    mask = np.random.default_rng(seed).random((7, 7, 7)) < 0.3 + 0.2 * seed
    mesh = checked(labelled(mask).replace(method="smooth").to_mesh(tolerance=1))
    assert mesh.volume == pytest.approx(mask.sum(), rel=0.05)


def test_a_bevelled_box_is_no_label_volume():
    outline = np.array([[1, 0], [9, 0], [10, 1], [10, 9], [9, 10], [1, 10], [0, 9], [0, 1]])
    assert smooth([[outline]] * 3, [0, 1, 2]).volume == pytest.approx(3 * 98, rel=1e-4)
