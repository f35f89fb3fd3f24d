import warnings

import numpy as np
import pytest
import trimesh
from manifold3d import CrossSection, Manifold
from PIL import Image
from scipy.spatial import KDTree

import loopdraw as ld
from loopdraw.geometry.printing.marching_squares import isosurface
from loopdraw.geometry.printing.solids import to_arrays, to_manifold
from loopdraw.geometry.spatial.distances import FaceSearch


def upright(solid):
    """A solid that was built with Z up, as a mesh with Y up."""
    return trimesh.Trimesh(*to_arrays(solid.rotate((-90, 0, 0))), process=False)


def rod(start, end, radius, end_radius=None):
    way = np.subtract(end, start, dtype=float)
    place = trimesh.geometry.align_vectors([0, 0, 1], way)
    place[:3, 3] = start
    return Manifold.cylinder(np.linalg.norm(way), radius, end_radius or radius, 24).transform(
        place[:3]
    )


def ring(radius, thickness, centre):
    torus = CrossSection.circle(thickness, 16).translate((radius, 0)).revolve(32)
    return torus.rotate((90, 0, 0)).translate(centre)


def genus(mesh):
    assert mesh.is_volume
    assert mesh.body_count == 1
    return 1 - mesh.euler_number // 2


def is_solid_at(mesh, x, y, z):
    probe = Manifold.cube((0.1, 0.1, 0.1), True).translate((x, y, z))
    return (to_manifold(mesh.vertices, mesh.faces) ^ probe).volume() > 0


def walls(vessel, solid):
    """The thickness at the corners and middles of the inner faces."""
    points = np.vstack([vessel.vertices, vessel.triangles_center])
    depths = FaceSearch(solid.vertices, solid.faces).nearest(points).distances
    return depths[(depths > 0.01) & (points[:, 1] < solid.bounds[:, 1] @ [0.3, 0.7])]


BALL = Manifold.sphere(50, 48).trim_by_plane((0, 0, 1), -42)
POT = BALL + rod((0, 0, 30), (0, 0, 56), 22)
CAN = Manifold.cylinder(60, 40, 40, 32)


@pytest.mark.parametrize("axis", "xyz")
def test_a_box_becomes_an_open_box_with_sharp_corners(axis):
    stack = ld.slice_mesh(trimesh.creation.box([2, 5, 3]), axis=axis, planes=8)
    mesh = ld.hollow(stack, 2, height_mm=100)
    assert genus(mesh) == 0
    assert mesh.bounds == pytest.approx(np.array([[-20, 0, -30], [20, 100, 30]]))
    assert mesh.volume == pytest.approx(40 * 100 * 60 - 36 * 98 * 56, rel=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_walls_are_as_asked_on_any_slope_and_the_outside_is_kept(seed):
    random = np.random.default_rng(seed)
    profile = np.column_stack([random.uniform(12, 45, 7), np.sort(random.uniform(0, 100, 7))])
    outline = [(0, profile[0, 1]), *profile, (profile[-1, 0], 110), (0, 110)]
    solid, wall = upright(CrossSection([outline]).revolve(5 + 9 * seed)), random.uniform(1.2, 3)
    vessel = ld.hollow(solid, wall)
    assert genus(vessel) == 0
    assert np.quantile(walls(vessel, solid), [0.01, 0.5]) == pytest.approx([wall] * 2, rel=0.1)
    assert KDTree(vessel.vertices).query(solid.vertices[solid.vertices[:, 1] < 109])[0].max() < 1e-9


def test_a_flat_side_keeps_its_vertices_and_their_colours():
    box = trimesh.creation.box([40, 40, 40]).subdivide().subdivide()
    box.visual.vertex_colors = np.random.default_rng(0).integers(0, 256, (len(box.vertices), 4))
    vessel, low = ld.hollow(box, 2), box.vertices[:, 1] < 19
    distances, same = KDTree(vessel.vertices).query(box.vertices[low])
    assert distances.max() < 1e-9
    assert np.array_equal(vessel.visual.vertex_colors[same], box.visual.vertex_colors[low])


def test_a_texture_stays_in_place():
    box = trimesh.creation.box([40, 40, 40])
    picture = Image.new("RGB", (4, 4), "red")
    box.visual = trimesh.visual.TextureVisuals(box.vertices[:, :2] / 40 + 0.5, image=picture)
    vessel = ld.hollow(box, 2)
    assert vessel.visual.material.image.getpixel((0, 0)) == (255, 0, 0)
    outside = np.abs(vessel.vertices).max(axis=1) > 19.9
    assert vessel.is_watertight
    assert vessel.visual.uv[outside] == pytest.approx(
        vessel.vertices[outside, :2] / 40 + 0.5, abs=0.06
    )


def test_a_teapot_has_an_open_spout_and_a_solid_handle():
    vessel = ld.hollow(
        upright(POT + ring(25, 7, (-50, 0, 0)) + rod((30, 0, -15), (85, 0, 45), 9)), 2
    )
    assert genus(vessel) == 2
    assert not is_solid_at(vessel, 84.5, 44.5, 0)
    for angle in np.radians([90, 135, 180, 225, 270]):
        assert is_solid_at(vessel, -50 + 25 * np.cos(angle), 25 * np.sin(angle), 0)


@pytest.mark.parametrize(
    ("solid", "holes", "empty", "full"),
    [
        pytest.param(Manifold.sphere(50, 48), 0, (0, 49, 0), (30, 39, 0), id="dome"),
        pytest.param(Manifold.cylinder(100, 40, 0, 32), 0, (0, 96, 0), (0, 1, 0), id="cone"),
        pytest.param(
            CAN.trim_by_plane((-0.5, 0, -0.87), -32), 0, (30, 19, 0), (0, 1, 0), id="slant"
        ),
        pytest.param(
            BALL + rod((0, 0, 0), (45, 0, 100), 12), 0, (44, 99, 0), (-9, 48, 0), id="lean"
        ),
        pytest.param(CAN + rod((30, 0, 40), (140, 0, 40), 6), 0, (0, 59, 0), (50, 40, 0), id="pan"),
        pytest.param(CAN + ring(36, 5, (0, 0, 62)), 1, (0, 59, 0), (0, 98, 0), id="basket"),
        pytest.param(CAN + ring(20, 4, (0, 0, 62)), 1, (0, 59, 0), (20, 59, 0), id="kettle"),
        pytest.param(
            POT + rod((35, 0, 20), (42, 0, 42), 5, 1), 0, (0, 55, 0), (41.5, 40, 0), id="ear"
        ),
        pytest.param(
            ring(40, 15, (0, 0, 0)) + rod((0, 0, 45), (0, 0, 80), 9),
            2,
            (0, 79, 0),
            (0, -26, 0),
            id="ring",
        ),
    ],
)
def test_it_opens_where_a_user_would_expect(solid, holes, empty, full):
    vessel = ld.hollow(upright(solid), 2)
    assert genus(vessel) == holes
    assert not is_solid_at(vessel, *empty)
    assert is_solid_at(vessel, *full)


def test_a_narrow_waist_is_kept_open_and_reported():
    lower, upper = Manifold.sphere(35, 32), Manifold.sphere(28, 32).translate((0, 0, 72))
    gourd = upright(
        lower + upper + rod((0, 0, 0), (0, 0, 60), 2.2) + rod((0, 0, 80), (0, 0, 110), 8)
    )
    with pytest.warns(ld.InputWarning, match=r"thin to 1\.[1-3] mm, at 7\d mm above the foot"):
        vessel = ld.hollow(gourd, 2)
    assert genus(vessel) == 0
    assert not any(is_solid_at(vessel, 0, y, 0) for y in (0, 40, 72, 109))


@pytest.mark.parametrize("old_wall", [0.5, 6])
@pytest.mark.parametrize("as_stack", [False, True])
def test_a_vessel_gets_the_new_wall(old_wall, as_stack):
    inside = Manifold.cylinder(60, 40 - old_wall, 40 - old_wall, 32).translate((0, 0, old_wall))
    cup = upright(CAN - inside)
    vessel = ld.hollow(ld.slice_mesh(cup) if as_stack else cup, 2)
    assert genus(vessel) == 0
    assert vessel.volume == pytest.approx(ld.hollow(upright(CAN), 2).volume, rel=0.02)


def test_a_saucer_round_a_neck_is_not_filled():
    saucer = Manifold.cylinder(20, 30, 30, 32).translate((0, 0, 45))
    vessel = ld.hollow(upright(CAN - saucer + rod((0, 0, 0), (0, 0, 63), 10)), 2)
    assert not is_solid_at(vessel, 20, 58, 0)


def faulty(name):
    can = upright(CAN)
    void = trimesh.creation.box([9] * 3).apply_translation([0, 30, 0])
    void.invert()
    faces = np.where(np.arange(len(can.faces))[:, None] % 3, can.faces, can.faces[:, ::-1])
    return {
        "inside out": (can.vertices, can.faces[:, ::-1]),
        "loose triangles": (
            can.vertices[faces].reshape(-1, 3),
            np.arange(faces.size).reshape(-1, 3),
        ),
        "no top": (can.vertices, can.faces[can.face_normals[:, 1] < 0.9]),
        "sealed void": can + void,
        "overlapping": can + upright(Manifold.cylinder(30, 20, 20).translate((0, 0, 9))),
    }[name]


@pytest.mark.parametrize(
    "name", ["inside out", "loose triangles", "no top", "sealed void", "overlapping"]
)
def test_faults_change_nothing(name):
    with warnings.catch_warnings(action="error"):
        vessel = ld.hollow(faulty(name), 2)
    assert genus(vessel) == 0
    assert vessel.volume == pytest.approx(ld.hollow(upright(CAN), 2).volume, rel=1e-3)


def test_a_soup_of_crossing_sheets_is_rebuilt_with_a_warning():
    box = trimesh.creation.box([40, 40, 40])
    sheets = np.where(np.abs(box.face_normals[:, None]) > 0.5, box.triangles, box.triangles * 1.01)
    with pytest.warns(ld.InputWarning, match="rebuilt"):
        vessel = ld.hollow((sheets.reshape(-1, 3), np.arange(36).reshape(-1, 3)), 2)
    assert vessel.is_volume
    assert vessel.volume == pytest.approx(40**3 - 36 * 36 * 38, rel=0.1)


def test_each_large_body_is_hollowed_in_the_shapes_own_units():
    pair = upright(CAN + CAN.translate((100, 0, 0))).apply_scale(0.001)
    pair.metadata["units"] = "m"
    vessels = ld.hollow(pair, 2)
    assert vessels.body_count == 2
    assert vessels.volume == pytest.approx(2e-9 * ld.hollow(upright(CAN), 2).volume, rel=1e-3)


@pytest.mark.parametrize(
    ("height", "wall"), [(0, 1), (np.nan, 1), (10, -1), (10, 6), (None, 50), (500, 0.01), (9, None)]
)
def test_impossible_sizes_are_refused(height, wall):
    with pytest.raises(ld.InputError, match="mm"):
        ld.hollow(ld.slice_mesh(trimesh.creation.box(), planes=4), wall, height_mm=height)


@pytest.mark.parametrize("seed", range(3))
def test_the_isosurface_of_random_nodes_is_closed(seed):
    random = np.random.default_rng(seed)

    def locate(nodes, steps):
        normals = steps + random.normal(size=nodes.shape) / 2
        return random.random(len(nodes)), trimesh.util.unitize(normals)

    inside = np.pad(random.random((8, 9, 10)) < 0.5, 1)
    mesh = trimesh.Trimesh(*isosurface(inside, locate, lambda points: np.ones(len(points), bool)))
    assert mesh.is_volume
    assert np.array_equal(
        [is_solid_at(mesh.copy().apply_scale(100), 400, 400, 100 * k) for k in range(12)],
        inside[4, 4],
    )


@pytest.mark.filterwarnings("error")
def test_a_shallow_dish_keeps_its_floor():
    dish = ld.hollow(trimesh.creation.box([40, 3.5, 40]), 2)
    assert dish.volume == pytest.approx(40 * 40 * 3.5 - 36 * 36 * 1.5, rel=0.01)
