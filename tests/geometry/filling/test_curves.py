import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from loopdraw import InputError, InputWarning, mesh_contours, slice_mesh
from loopdraw.geometry.filling import radial
from loopdraw.geometry.filling.freeform import with_more_planes
from loopdraw.geometry.polygons import circle

BALL = 4 / 3 * np.pi


def hoop(radius, height=0.0, centre=(0, 0), turn=None):
    points = np.column_stack([circle(centre, radius, 48), np.full(48, height)])
    return points if turn is None else points @ turn


def turns(count, seed=0):
    return Rotation.random(count, random_state=seed).as_matrix()


def test_three_great_circles_give_a_ball():
    mesh = mesh_contours([np.roll(hoop(1), k, axis=1) for k in range(3)])
    assert mesh.is_volume
    assert mesh.volume == pytest.approx(BALL, rel=0.05)


def test_a_hollow_ball_far_away_with_rounded_and_reversed_curves():
    curves = [hoop(r, turn=turn)[:: (-1) ** k] for k, turn in enumerate(turns(5)) for r in (30, 18)]
    mesh = mesh_contours([(curve + 1e5).round(2) for curve in curves])
    assert (mesh.is_watertight, mesh.body_count) == (True, 2)
    assert mesh.volume == pytest.approx(BALL * (30**3 - 18**3), rel=0.02)


@pytest.mark.parametrize("degrees", [60, 270])
def test_a_length_of_vessel_stops_just_past_its_last_sections(degrees):
    angles = np.arange(0, degrees + 1, 15)
    along = Rotation.from_euler("y", angles[:, None], degrees=True).as_matrix()
    mesh = mesh_contours([hoop(1, centre=(6, 0), turn=turn) for turn in along])
    assert (mesh.is_volume, mesh.body_count, mesh.euler_number) == (True, 1, 2)
    assert mesh.volume == pytest.approx(np.pi * 6 * np.radians(degrees + 15), rel=0.05)


def test_a_widening_end_does_not_flare_out():
    cone = [
        hoop(1 + z, z, turn=turn)
        for z, turn in enumerate(
            Rotation.from_euler("x", [[0], [2], [-2], [2], [0]], degrees=True).as_matrix()
        )
    ]
    assert mesh_contours(cone).bounds[1] == pytest.approx([5, 5, 4.5], abs=0.7)


def test_hand_drawn_contours_need_not_meet():
    rng = np.random.default_rng(0)
    mesh = mesh_contours([hoop(rng.uniform(0.96, 1.04), turn=turn) for turn in turns(10)])
    assert (mesh.is_volume, mesh.body_count, mesh.euler_number) == (True, 1, 2)
    assert np.linalg.norm(mesh.vertices, axis=1) == pytest.approx(1, abs=0.1)


def test_parallel_curves_on_slanted_planes_stay_in_place():
    turn = turns(1)[0]
    with pytest.warns(InputWarning, match="1 of 6 contours"):
        mesh = mesh_contours([*(hoop(2, z, turn=turn) for z in range(5)), np.eye(3)[:2]])
    assert mesh.volume == pytest.approx(np.pi * 4 * 5, rel=0.08)
    assert mesh.center_mass == pytest.approx(2 * turn[2], abs=0.02)


def test_the_tree_of_fits_is_close_to_one_fit(monkeypatch):
    loop = circle((0, 0), 1, 200)
    samples = radial.join_samples([radial.sample_loop(loop, 0, turn, 0.07) for turn in turns(8)])
    points = turns(100, 1).reshape(-1, 3)
    blended = radial.fit_field(samples)(points)
    monkeypatch.setattr(radial, "ONE_FIT", len(samples.points))
    assert blended == pytest.approx(radial.fit_field(samples)(points), abs=2e-3)


@pytest.mark.parametrize(
    ("curves", "message"),
    [
        ([], "no contours"),
        (3, "list of"),
        ([circle((0, 0), 1)], r"contour 1 must be \(x, y, z\)"),
        ([hoop(1), hoop(1) * np.nan], "contour 2 must be finite"),
        ([hoop(1), hoop(2)], "one plane"),
        ([hoop(1), np.random.default_rng(0).random((20, 3))], "contour 2 is not planar"),
        ([hoop(1, turn=turn)[::12] for turn in turns(600)], "limit of 512 planes"),
    ],
)
def test_bad_curves(curves, message):
    with pytest.raises(InputError, match=message):
        mesh_contours(curves)


def test_few_parallel_sections_of_a_ring_are_fitted_whole():
    ring = trimesh.creation.torus(3, 1, 64, 32)
    stack = slice_mesh(ring, "x", 10, points=None)
    curves = [
        np.insert(loop, 0, x, axis=1)
        for x, loops in zip(stack.heights, stack.loops)
        for loop in loops
    ]
    mesh = mesh_contours(curves)
    assert (mesh.is_volume, mesh.euler_number) == (True, 0)
    off = np.hypot(np.hypot(*mesh.vertices[:, :2].T) - 3, mesh.vertices[:, 2]) - 1
    assert np.abs(off).mean() < 0.025
    assert len(with_more_planes(stack).heights) == 30
    square = slice_mesh(trimesh.creation.annulus(2, 4, 2), "x", 10, points=None)
    assert with_more_planes(square) is square
