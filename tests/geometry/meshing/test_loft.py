import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

import loopdraw as ld
from loopdraw.geometry.regions import plane_region
from loopdraw.geometry.resample import resample_loop

HEIGHTS = (np.arange(40) + 0.5) / 40


def circle(radius, u=0.0, v=0.0, points=32, phase=0.0):
    turn = phase + np.linspace(0, 2 * np.pi, points, endpoint=False)
    return radius * np.column_stack([np.cos(turn), np.sin(turn)]) + [u, v]


def box(u0, v0, u1, v1, points=None):
    corners = np.array([[u0, v0], [u1, v0], [u1, v1], [u0, v1]], dtype=float)
    return resample_loop(corners, points) if points else corners


def solid(planes, heights=HEIGHTS, axis="z", method="loft", meshing=None, **options):
    """The mesh with coincident vertices merged, which must be watertight and face outwards."""
    mesh = ld.LoopStack(axis, heights, planes, **options).to_mesh(method, **meshing or {})
    mesh = trimesh.Trimesh(mesh.vertices, mesh.faces)
    assert mesh.is_volume
    return mesh


def off_axis_area(mesh):
    return mesh.area_faces[np.abs(mesh.face_normals).max(axis=1) < 0.9999].sum()


@pytest.mark.parametrize("axis", "xyz")
@pytest.mark.parametrize("points", [None, 32])
def test_a_box_is_a_box(axis, points):
    mesh = solid([[box(0, 0, 2, 3, points)]] * 40, axis=axis)
    assert (mesh.volume, mesh.area) == pytest.approx((6, 22))


@pytest.mark.parametrize("points", [None, 32])
@pytest.mark.parametrize(
    "top", [(0.2, 0.2, 0.7, 0.7), (0, 0, 0.5, 1), (0.5, 0, 1.5, 1), (0.4, -0.5, 0.6, 1.5)]
)
def test_steps_are_flat(top, points):
    mesh = solid([[box(0, 0, 1, 1, points)]] * 20 + [[box(*top, points)]] * 20)
    assert mesh.volume == pytest.approx((1 + (top[2] - top[0]) * (top[3] - top[1])) / 2, rel=1e-4)
    assert off_axis_area(mesh) < 1e-4
    assert mesh.euler_number == 2
    assert mesh.nondegenerate_faces().all()


@pytest.mark.parametrize("inset", [0, 0.05])
def test_a_seat_on_legs_has_a_flat_underside(inset):
    corners = (inset, 0.9 - inset)
    legs = [box(u, v, u + 0.1, v + 0.1, 32) for u in corners for v in corners]
    mesh = solid([legs] * 20 + [[box(0, 0, 1, 1, 32)]] + [[box(0, 0, 1, 0.1, 32)]] * 19)
    assert mesh.volume == pytest.approx((20 * 0.04 + 1 + 19 * 0.1) / 40, rel=1e-4)
    assert off_axis_area(mesh) < 1e-4
    assert mesh.euler_number == 2


def test_a_pyramid_keeps_its_edges():
    sides = 1 - HEIGHTS[::8] * 0.9
    mesh = solid([[box(-s, -s, s, s, 32)] for s in sides], HEIGHTS[::8])
    assert np.abs(mesh.face_normals[:, :2]).min(axis=1).max() < 0.01


def test_a_shallow_dome_has_no_stairs():
    heights = HEIGHTS[:6]
    mesh = solid([[circle(np.sqrt(1 - h / 0.15), phase=h)] for h in heights], heights)
    between = (mesh.triangles_center[:, 2] > heights[0]) & (
        mesh.triangles_center[:, 2] < heights[-1]
    )
    assert 0.8 < mesh.face_normals[between, 2].min() <= mesh.face_normals[between, 2].max() < 0.999


@pytest.mark.parametrize("slope", [0, 1, 3])
def test_a_thin_slanted_wall_stays_whole(slope):
    radii = 0.2 + slope * HEIGHTS
    planes = [[circle(r), circle(r - 0.005)[::-1]] for r in radii]
    mesh = solid([planes[0][:1], *planes[1:]])
    assert (mesh.body_count, mesh.euler_number) == (1, 2)
    wall = sum(plane_region(plane).area for plane in planes) / 40
    assert mesh.volume == pytest.approx(wall + np.pi * radii[0] ** 2 / 40, rel=0.1)


@pytest.mark.parametrize("slope", [1, 2, 4])
def test_a_thin_slanted_handle_joins_at_both_ends(slope):
    planes = [[circle(0.2)] for _ in HEIGHTS]
    for k in range(10, 31):
        planes[k].append(circle(0.008, 0.215 + slope * (10 - abs(k - 20)) / 40))
    mesh = solid(planes)
    assert (mesh.body_count, mesh.euler_number) == (1, 0)


def test_branches_join_and_gaps_stay():
    fork = [[circle(0.1, -h / 2), circle(0.1, h / 2)] for h in HEIGHTS]
    assert solid(fork).euler_number == 2
    fork[5] = []
    assert solid(fork).body_count == 2


def test_upright_bodies_that_pass_each_other_stay_apart():
    assert solid([[circle(0.05)]] * 20 + [[circle(0.05, 0.15)]] * 20).body_count == 2


def test_it_passes_through_uneven_planes_of_unequal_loops():
    heights = [0, 0.05, 0.4, 0.45, 1]
    planes = [[circle(0.3 + h / 5, points=n)] for h, n in zip(heights, [3, 700, 900, 9, 32])]
    stack = ld.LoopStack("z", heights, planes, extent=(-0.2, 1))
    mesh = solid(planes, heights, extent=stack.extent)
    assert mesh.bounds[:, 2] == pytest.approx([-0.2, 1], abs=1e-5)
    assert max(np.abs(mesh.vertices - p).sum(axis=1).min() for p in stack.vertices[::7]) < 1e-9


def test_a_single_plane_is_a_slab_and_a_clockwise_outline_counts():
    assert solid([[box(0, 0, 1, 2)[::-1]]], [0], extent=(-1, 2)).volume == pytest.approx(6)


@pytest.mark.parametrize("planes", [[[], []], [[[[0, 0], [1, 1], [2, 2]]], []]])
def test_nothing_to_mesh_is_refused(planes):
    with pytest.raises(ld.InputError, match=r"no loops|enclose nothing"):
        ld.LoopStack("y", [0, 1], planes).to_mesh()


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1), st.sampled_from([0, 0.003, 0.03, 0.3]), st.booleans())
@pytest.mark.parametrize("method", ["loft", "ruled", "smooth"])
def test_any_loops_give_the_same_watertight_solid_every_time(method, seed, noise, on_grid):
    random = np.random.default_rng(seed)

    def loop():
        points = circle(random.uniform(0.1, 0.4), *random.normal(0, 0.1, 2), random.integers(3, 33))
        points = (points + random.normal(0, noise, points.shape))[:: random.choice([1, 1, -1])]
        return np.round(points * 10) / 10 if on_grid else points

    planes = [[loop() for _ in range(random.integers(0, 4))] for _ in range(5)]
    planes.append([box(0, 0, 0.3, 0.3)])
    heights = np.cumsum(random.uniform(0.001, 0.1, 6))
    coarse = {"tolerance": 0.005} if method == "smooth" else None
    first, second = (solid(planes, heights, method=method, meshing=coarse) for _ in range(2))
    assert np.array_equal(first.triangles, second.triangles)


def turned(loop, degrees):
    return ((loop @ [1, 1j]) * np.exp(1j * np.radians(degrees)))[:, None].view(float)


@pytest.mark.parametrize(("method", "loss"), [("loft", 0.05), ("ruled", 0.05), ("smooth", 0.008)])
@pytest.mark.parametrize(("planes", "degrees"), [(4, 25), (30, -3)])
@pytest.mark.parametrize(
    "section",
    [[box(-2, -0.5, 2, 0.5)], [circle(1) * [2, 0.7]], [circle(2, points=5), circle(1)[::-1]]],
)
def test_a_twist_keeps_its_section(method, loss, planes, degrees, section):
    loops = [[turned(loop, k * degrees) for loop in section] for k in range(planes)]
    mesh = solid(loops, np.linspace(0, 6, planes), method=method, extent=(0, 6))
    if method == "smooth":  # which also curves the loops
        prism = solid([section] * 2, [0, 6], method=method, extent=(0, 6)).volume
    else:
        prism = 6 * plane_region(section).area
    assert 1 - loss < mesh.volume / prism < 1.005


def test_a_block_set_askew_on_another_is_a_step_and_no_twist():
    block = box(-0.5, -0.3, 0.5, 0.3)
    mesh = solid([[block]] * 20 + [[turned(block, 30)]] * 20)
    tilts = np.abs(mesh.face_normals[:, 2])
    assert mesh.area_faces[(tilts > 0.01) & (tilts < 0.99)].sum() < 0.02


def test_ruled_joins_what_the_loft_takes_for_a_step():
    planes = [[box(-r, -r, r, r)] for r in (1, 1, 3, 3)]
    assert solid(planes, range(4), extent=(0, 3)).volume == pytest.approx(60, rel=1e-4)
    ruled = solid(planes, range(4), method="ruled", extent=(0, 3))
    assert ruled.volume == pytest.approx(40 + 52 / 3, rel=1e-4)


@pytest.mark.parametrize("method", ["loft", "smooth"])
def test_a_very_dense_loop_keeps_its_shape_with_fewer_faces(method):
    planes = [[circle(r, points=100_000)] for r in (1, 0.9)]
    mesh = solid(planes, [0, 0.2], method=method, extent=(0, 0.2))
    assert mesh.volume == pytest.approx(np.pi * 0.2 * 2.71 / 3, rel=1e-4)
    assert len(mesh.faces) < 50_000
