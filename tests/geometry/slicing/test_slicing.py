from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely
import trimesh

from loopdraw import InputError, slice_mesh
from loopdraw.geometry.polygons import signed_area


def box(low, high):
    return trimesh.creation.box(bounds=np.array([low, high], float))


def sheet(*corners):
    return trimesh.Trimesh(corners, [[0, 1, 2], [0, 2, 3]])


def soup(*parts):
    return trimesh.util.concatenate(parts)


def without(mesh, normal):
    return trimesh.Trimesh(mesh.vertices, mesh.faces[mesh.face_normals @ normal < 0.9])


def areas(mesh, height, axis="y"):
    (loops,) = slice_mesh(mesh, axis, heights=[height], points=None).loops
    return [signed_area(loop) for loop in loops]


@pytest.mark.parametrize(("axis", "size"), [("x", (2, 3)), ("y", (3, 1)), ("z", (1, 2))])
def test_planes_are_slab_centres_with_right_handed_coordinates(axis, size):
    stack = slice_mesh(box((0, 0, 0), (1, 2, 3)), axis, planes=4)
    length = "xyz".index(axis) + 1
    assert stack.extent == (0, length)
    assert stack.heights == pytest.approx(np.array([1, 3, 5, 7]) / 8 * length)
    for (loop,) in stack.loops:
        assert loop.shape == (32, 2)
        assert tuple(loop.max(axis=0)) == size
        assert signed_area(loop) == pytest.approx(np.prod(size))


def test_planes_at_the_ends_and_beyond():
    stack = slice_mesh(box((0, 0, 0), (1, 1, 2)), heights=[5, 1, 0], points=None)
    assert [sum(map(signed_area, loops)) for loops in stack.loops] == pytest.approx([2, 2, 0])


@pytest.mark.parametrize("seed", range(20))
def test_boxes_that_overlap_and_touch_are_their_union(seed):
    random = np.random.default_rng(seed)
    lows = random.integers(0, 5, (7, 3))
    highs = lows + random.integers(1, 4, (7, 3))
    mesh = soup(*map(box, lows, highs))
    mesh.apply_transform(trimesh.transformations.rotation_matrix(seed % 3, (0, 0, 1)))
    for height in np.arange(0.5, 6):
        cut = [shapely.box(*a[:2], *b[:2]) for a, b in zip(lows, highs) if a[2] < height < b[2]]
        assert sum(areas(mesh, height, "z")) == pytest.approx(shapely.union_all(cut).area)


@pytest.mark.parametrize("seed", range(10))
def test_tumbled_parts_match_a_boolean_union(seed):
    random = np.random.default_rng(seed)
    parts = [
        trimesh.creation.torus(1, 0.3, 12, 6).apply_transform(
            trimesh.transformations.random_rotation_matrix(random.random(3))
        )
        for _ in range(4)
    ]
    expected = sum(areas(trimesh.boolean.union(parts), 0.1))
    assert sum(areas(soup(*parts), 0.1)) == pytest.approx(expected, rel=1e-4)


def test_an_island_in_a_hole():
    ring = trimesh.creation.annulus(2, 3, 1, sections=4)
    assert areas(soup(ring, box((-0.5,) * 3, (0.5,) * 3)), 0.1, "z") == pytest.approx([18, -8, 1])


def test_a_part_that_is_inside_out_is_still_solid():
    mirrored = box((1, 0, 1), (3, 1, 3))
    mirrored.invert()
    assert areas(soup(box((0, 0, 0), (2, 2, 2)), mirrored), 0.5) == pytest.approx([7])


def test_a_bottle_stays_hollow_with_reversed_and_missing_faces():
    profile = [[0, 0], [1, 0], [1, 2], [0.1, 2.2], [0.1, 4], [0.05, 4], [0.05, 2.1], [0.9, 1.9]]
    bottle = trimesh.creation.revolve([*profile, [0.9, 0.1], [0, 0.1]], sections=16)
    faces = bottle.faces[1:].copy()
    faces[::2] = faces[::2, ::-1]
    assert areas((bottle.vertices, faces), 1, "z") == pytest.approx(areas(bottle, 1, "z"))


@pytest.mark.parametrize("side", [(0, -1, 0), (0, 1, 0), (1, 0, 0), (0, 0, -1)])
@pytest.mark.parametrize("height", [0.05, 1.5, 2.95])
def test_a_box_that_lacks_a_side_is_solid(side, height):
    assert areas(without(box((0, 0, 0), (2, 3, 4)), side), height) == pytest.approx([8])


def test_open_boxes_that_overlap_have_no_hole():
    parts = box((0, 0, 0), (2, 2, 2)), box((1, 0, 1), (3, 2, 3))
    assert areas(soup(*(without(part, (0, -1, 0)) for part in parts)), 0.1) == pytest.approx([7])


def test_an_upright_sheet_is_a_thin_wall_and_the_solid_does_not_grow():
    back = sheet((0, 1, 0.5), (2, 1, 0.5), (2, 3, 0.5), (0, 3, 0.5))
    chair = soup(box((0, 0, 0), (2, 1, 2)), back)
    assert areas(chair, 0.5) == pytest.approx([4])
    assert areas(chair, 2) == pytest.approx([2 * 0.015], rel=0.02)


def test_a_level_sheet_lands_on_the_nearest_plane():
    seat = sheet((0, 1.02, 0), (1, 1.02, 0), (1, 1.02, 1), (0, 1.02, 1))
    stack = slice_mesh(soup(box((0, 0, 0), (0.1, 2, 0.1)), seat), planes=10)
    found = [sum(map(signed_area, loops)) for loops in stack.loops]
    assert found == pytest.approx([0.01] * 5 + [1] + [0.01] * 4, rel=1e-3)


def test_slits_in_a_soup_close_unless_outlines_are_exact():
    parts = box((0, 0, 0), (1, 1, 1)), box((1.002, 0, 0), (2, 1, 1))
    mesh = soup(*(without(part, (0, -1, 0)) for part in parts))
    assert areas(mesh, 0.5) == pytest.approx([1, 0.998])
    assert list(map(signed_area, slice_mesh(mesh).loops[20])) == pytest.approx([2])


def test_flats_place_a_thin_floor_exactly():
    profile = [[0, 0], [1, 0], [1, 2], [0.9, 2], [0.9, 0.01], [0, 0.01]]
    cup = trimesh.creation.revolve(profile, sections=16)
    stack = slice_mesh(cup, "z", flats=True)
    assert [len(loops) for loops in stack.loops[:4]] == [1, 1, 2, 2]
    assert stack.heights[1:3] == pytest.approx([0.01, 0.01], abs=1e-3)


@pytest.mark.parametrize("seed", range(12))
def test_random_triangles_give_valid_loops(seed):
    random = np.random.default_rng(seed)
    vertices = random.integers(0, 4, (30, 3)) + random.normal(size=(30, 3)) * 10.0**-seed
    stack = slice_mesh((vertices, random.integers(0, 30, (40, 3))), planes=9, points=None)
    for loops in stack.loops:
        assert not loops or sum(map(signed_area, loops)) > 0
        for polygon in map(shapely.Polygon, loops):
            assert shapely.make_valid(polygon).area == pytest.approx(polygon.area, abs=1e-6)


def test_batches_and_threads_change_nothing(monkeypatch):
    meshes = [trimesh.creation.icosphere(2), soup(box((0,) * 3, (2,) * 3), box((1,) * 3, (3,) * 3))]
    expected = list(map(slice_mesh, meshes))
    monkeypatch.setattr("loopdraw.geometry.slicing.cutting._BATCH", 50)
    with ThreadPoolExecutor(2) as pool:
        for stack, other in zip(pool.map(slice_mesh, meshes * 2), expected * 2):
            assert stack.packed.points == pytest.approx(other.packed.points)


CUBE = box((0, 0, 0), (1, 1, 1))


@pytest.mark.parametrize(
    ("mesh", "options", "cause"),
    [
        (CUBE, {"planes": 10**9}, "planes must be"),
        (CUBE, {"points": 2}, "points must be"),
        (CUBE, {"planes": 4096, "points": 4096}, "past the limit"),
        (CUBE, {"axis": "w"}, "axis must be"),
        (CUBE, {"heights": [np.nan]}, "finite"),
        (CUBE, {"heights": []}, "heights must be"),
        ("vase.obj", {}, "load_mesh"),
        ((CUBE.vertices, CUBE.faces + 1), {}, "out of range"),
        ((CUBE.vertices, CUBE.faces - 1), {}, "out of range"),
        ((CUBE.vertices, CUBE.faces * 1.0), {}, "whole numbers"),
        ((CUBE.vertices[:, :2], CUBE.faces), {}, "shape"),
        ((CUBE.vertices, []), {}, "no faces"),
        ((CUBE.vertices, np.broadcast_to(0, (10**8, 3))), {}, "past the limit"),
        (sheet((0, 0, 0), (1, 0, 1), (1, 1, 2), (0, 1, 1)), {}, "no volume"),
    ],
)
def test_refusals(mesh, options, cause):
    with pytest.raises(InputError, match=cause):
        slice_mesh(mesh, **options)


def test_a_wall_whose_sides_cross_stays_a_ring():
    tube = trimesh.creation.annulus(0.98, 1, 1, sections=12)
    inner = np.linalg.norm(tube.vertices[:, :2], axis=1) < 0.99
    tube.vertices[inner] += (0.03, 0, 0)
    assert len(areas(tube, 0, "z")) == 1
    outline, hole = slice_mesh(tube, "z").loops[20]
    assert shapely.Polygon(outline, [hole]).is_valid


def test_a_shallow_box_with_no_bottom_is_solid():
    assert areas(without(box((0, 0, 0), (4, 0.5, 4)), (0, -1, 0)), 0.02) == pytest.approx([16])


def test_rails_made_of_sheets_leave_their_middle_open():
    corners = [(0, 0), (2, 0), (2, 2), (0, 2)]
    rails = [
        sheet(
            (a, 0.3 + i / 50, b), (c, 0.3 + i / 50, d), (c, 0.6 - i / 50, d), (a, 0.6 - i / 50, b)
        )
        for i, ((a, b), (c, d)) in enumerate(zip(corners, np.roll(corners, 1, axis=0)))
    ]
    outline, hole = areas(soup(box((0, 1, 0), (2, 1.2, 2)), *rails), 0.45)
    assert outline + hole == pytest.approx(8 * 0.01, rel=0.01)


def turned(profile, sections=24):
    """A profile of (radius, height), revolved about Y."""
    upright = trimesh.transformations.rotation_matrix(-np.pi / 2, [1, 0, 0])
    mesh = trimesh.creation.revolve(profile, sections=sections)
    places = np.dstack([np.hypot(*mesh.triangles.T[:2]).T, mesh.triangles[..., 2]])
    first, last = (np.isclose(places, profile[end]).all(axis=2).any(axis=1) for end in (0, -1))
    if len(profile) > 2 and not np.allclose(profile[0], profile[-1]):
        mesh.update_faces(~(first & last))  # older releases of trimesh close the profile
    return mesh.apply_transform(upright)


@pytest.mark.parametrize("level", np.random.default_rng(0).uniform(0, 1.9, 5))
@pytest.mark.parametrize("radius", [0.03, 1])
def test_a_closed_tube_keeps_a_thin_floor_at_any_height(level, radius):
    inner, top = 0.8 * radius, level + 0.002
    side = [[inner, level], [inner, -0.01], [radius, -0.01], [radius, 2], [inner, 2], [inner, top]]
    stack = slice_mesh(turned([[0, level], *side, [0, top]]))
    assert len(stack.heights) == 40
    assert stack.to_mesh().euler_number == 2


@pytest.mark.parametrize("tilt", [0, 0.05])
@pytest.mark.parametrize("width", [0.02, 1])
def test_a_closed_shelf_or_rail_still_joins_its_posts(tilt, width):
    shelf = box((0.05, 0.999, 0), (0.95, 1.001, width))
    shelf.vertices[:, 1] += tilt * shelf.vertices[:, 0]
    posts = box((0, 0, 0), (0.1, 2, 1)), box((0.9, 0, 0), (1, 2, 1))
    assert slice_mesh(soup(shelf, *posts)).to_mesh().body_count == 1


def test_a_flared_lip_leaves_the_sections_true():
    vase = turned([[0, 0], [0.5, 0], [0.3, 1.8], [0.5, 2], [0, 2]])
    stack = slice_mesh(vase)
    assert stack == slice_mesh(vase, heights=stack.heights).replace(extent=stack.extent)


BOWL = [[0, 0.6], [0.2, 0.62], [0.4, 1], [0.4, 2]]


@pytest.mark.parametrize("axis", "xyz")
@pytest.mark.parametrize(
    "outside",
    [
        None,
        [[0, 0], [0.7, 0], [0.7, 2], [0.39, 2]],  # its opening is small enough to be a fault
        [[0.7, 0], [0.7, 2], [0.45, 2]],  # with no bottom, and a gap at the rim
    ],
)
def test_a_bowl_with_a_single_inner_sheet_stays_open(axis, outside):
    bowl = turned(BOWL, 17) if outside is None else soup(turned(BOWL, 17), turned(outside))
    mesh = slice_mesh(bowl, axis).to_mesh()
    between_walls = np.pi * (0.7**2 - 0.4**2) if outside else 0.03
    assert sum(areas(mesh, 1.5)) == pytest.approx(between_walls, rel=0.05, abs=0.02)


def test_an_underside_on_legs_stays_open():
    top = without(box((0, 0.5, 0), (2, 1, 2)), (0, -1, 0))
    legs = [box((x, 0, z), (x + 0.1, 0.6, z + 0.1)) for x in (0, 1.9) for z in (0, 1.9)]
    assert sum(areas(soup(top, *legs), 0.8)) < 0.1


def test_a_long_slit_that_can_be_seen_into_stays_open():
    parts = box((0, 0, 0), (1, 1, 1)), box((1.01, 0, 0), (2, 1, 1))
    mesh = soup(*(without(part, (0, -1, 0)) for part in parts))
    assert list(map(signed_area, slice_mesh(mesh).loops[20])) == pytest.approx([1, 0.99], rel=1e-3)


def test_a_scan_with_a_hole_in_its_round_base_is_solid():
    ball = trimesh.creation.icosphere(3)
    tilted = ball.faces[ball.triangles_center @ [0.75, -0.66, 0] < 0.8]
    crumb = sheet((0, 1.1, 0), (0.01, 1.1, 0), (0.01, 1.11, 0), (0, 1.11, 0))
    scan = soup(trimesh.Trimesh(ball.vertices, tilted), crumb)
    assert sum(areas(scan, 0.1)) == pytest.approx(np.pi, rel=0.03)
