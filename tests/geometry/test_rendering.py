import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from loopdraw import InputError, LoopStack, contact_sheet, load_stack, render, turntable
from loopdraw.geometry.rendering import make_scene

BOX = trimesh.creation.box()
BALL = trimesh.creation.icosphere(3)
PLAIN = {"shadow": False, "background": None}
SQUARE = np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])
TOWER = LoopStack("y", np.arange(5.0), [[SQUARE]] * 5)


def pixels(shape, size=64, **options):
    return np.asarray(render(shape, size, **options)).astype(int)


def cover(shape, size=64, **options):
    return pixels(shape, size, **PLAIN, **options)[..., 3] / 255


def test_a_fixed_camera_is_a_pinhole():
    seen = cover(BOX, 137, azimuth=0, elevation=0, distance=3, fov=49.1, samples=8)
    side = 137 * 0.5 / 2.5 / np.tan(np.radians(49.1 / 2))
    assert seen.sum() == pytest.approx(side**2, rel=0.005)
    assert ((seen > 0) & (seen < 1)).any()


@pytest.mark.parametrize(("azimuth", "offset"), [(0, (1, 1, 0)), (90, (0, 1, -1))])
def test_right_and_up_are_where_the_convention_says(azimuth, offset):
    seen = cover(BOX.copy().apply_translation(offset), azimuth=azimuth, elevation=0, distance=9)
    assert seen[:32, 32:].sum() == seen.sum() > 0


def test_creases_stay_and_curves_are_smooth():
    box = pixels(BOX, samples=1, light=(0, 0, -1), ambient=1, **PLAIN)
    assert len(np.unique(box[box[..., 3] > 0], axis=0)) == 1
    assert np.allclose(np.abs(make_scene(BOX).normals).max(axis=2), 1)
    soup = BALL.triangles.reshape(-1, 3), np.arange(3 * len(BALL.faces)).reshape(-1, 3)
    assert np.allclose(make_scene(soup).normals, BALL.triangles, atol=0.02)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.floats(-180, 180), st.floats(-90, 90), st.floats(-4, 4))
def test_winding_position_and_units_change_nothing(seed, azimuth, elevation, power):
    flipped = np.random.default_rng(seed).random((len(BALL.faces), 1)) < 0.5
    soup = (BALL.vertices + 1e4) * 10**power, np.where(flipped, BALL.faces[:, ::-1], BALL.faces)
    view = {"azimuth": azimuth, "elevation": elevation}
    assert np.abs(pixels(soup, **view) - pixels(BALL, **view)).mean() < 0.2


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.tuples(*[st.floats(0.2, 5)] * 3), st.floats(0, 360), st.floats(-90, 90))
def test_framing_shows_all_of_a_shape_and_no_cracks(sides, azimuth, elevation):
    seen = cover(trimesh.creation.box(sides), azimuth=azimuth, elevation=elevation, samples=1)
    assert seen[2:-2, 2:-2].sum() == seen.sum() > 0
    assert np.abs(np.diff(seen, axis=1)).sum(axis=1).max() == 2


def test_shared_bounds_keep_sizes_comparable():
    half = BALL.copy().apply_scale(0.5)
    ratio = cover(half, bounds=BALL.bounds).sum() / cover(BALL, bounds=BALL.bounds).sum()
    assert ratio == pytest.approx(0.25, abs=0.02)


def test_light_and_face_colours():
    lit = pixels(BALL, light=(1, 0, 0), ambient=0.1, **PLAIN)[..., :3]
    assert lit[:, 32:].sum() > 1.5 * lit[:, :32].sum()
    colours = np.where(BALL.triangles_center[:, 1:2] > 0, [1.0, 0, 0], [0, 0, 1.0])
    painted = pixels(BALL, elevation=0, colour=colours)
    assert (painted[20, 32].argmax(), painted[44, 32].argmax()) == (0, 2)


def test_the_shadow_lies_on_the_floor():
    shadow = pixels(BALL, background=None)[..., 3] / 255 - cover(BALL)
    assert shadow[32:].sum() > 5 > shadow[:20].sum()


def test_voxels_are_their_cubes_and_points_are_beads():
    assert np.abs(cover(np.ones((4, 4, 4)), distance=5) - cover(BOX, distance=5)).sum() < 1
    assert 0 < cover(BALL.vertices).sum() < cover(BALL).sum()
    assert cover(np.zeros((4, 4, 4))).sum() == cover(np.empty((0, 3))).sum() == 0


@pytest.mark.parametrize("show", ["both", "loops", "solid"])
def test_highlighted_loops_are_in_colour(show):
    def orange(highlight):
        picture = pixels(TOWER, 128, show=show, highlight=highlight)
        return (picture[..., 0] > picture[..., 2] + 50).sum()

    assert orange([]) == 0 < orange([(2, 0)]) == orange([(2, None)])


def test_a_stack_that_encloses_nothing_still_draws():
    assert cover(LoopStack("y", [0, 1], [[SQUARE[::-1]]] * 2)).sum() > 0
    assert cover(LoopStack("y", [0, 1], [[], []])).sum() == 0


def test_sheets_and_turntables():
    sheet = contact_sheet([BOX, Image.new("RGB", (9, 9), "red"), None], 2, 40, ["a" * 99, "b", ""])
    assert sheet.size == (80, 124)
    assert sheet.getpixel((60, 20)) == (255, 0, 0)
    first, second, third = map(np.asarray, turntable(BOX, 8, 48, **PLAIN)[:3])
    assert np.abs(first - third.astype(int)).mean() < 0.1 < np.abs(first - second).mean()


@pytest.mark.parametrize(
    ("shape", "options", "cause"),
    [
        (BOX, {"size": 10**6}, "size"),
        (BOX, {"colour": "nope"}, "nope"),
        (BOX, {"azimuth": np.nan}, "azimuth"),
        (BOX, {"colour": np.ones((5, 3))}, "each face"),
        (np.zeros((5, 2)), {}, "points"),
        (np.full((5, 3), np.nan), {}, "NaN"),
        ((np.eye(3), [[0, 1, 3]]), {}, "vertex"),
        (TOWER, {"highlight": [(5, 0)]}, "0 to 4"),
    ],
)
def test_bad_input_is_named(shape, options, cause):
    with pytest.raises(InputError, match=cause):
        render(shape, **options)


def test_flat_shading_gives_each_facet_one_colour():
    ball = trimesh.creation.icosphere(1)

    def colours(shading):
        picture = render(ball, 96, shading=shading, shadow=False, samples=1, fov=1)
        return np.unique(np.reshape(picture, (-1, 3)), axis=0)

    assert len(colours("flat")) < len(ball.faces) < len(colours("smooth"))
    assert turntable(ball, 1, 32, shading="flat")[0] != turntable(ball, 1, 32)[0]
    assert contact_sheet([ball], size=32, shading="flat") != contact_sheet([ball], size=32)
    with pytest.raises(InputError, match="shading"):
        render(ball, shading="phong")


def test_a_stack_is_drawn_as_it_will_be_printed():
    turns = np.arange(16) * np.pi / 8
    stack = LoopStack("y", [0, 1], [[np.column_stack([np.cos(turns), np.sin(turns)])]] * 2)

    def difference(meshed, **options):
        own = render(stack, 64, show="solid", shadow=False, **options)
        mesh = render(stack.to_mesh(meshed), 64, shading="flat", shadow=False)
        return np.abs(np.asarray(own, int) - np.asarray(mesh, int)).mean()

    assert max(difference("smooth"), difference("loft", method="loft")) < 0.01
    assert min(difference("loft"), difference("loft", method="loft", shading="smooth")) > 0.1


def test_a_patient_stands_upright():
    stack = LoopStack("z", [0, 9], [[[[0, 0], [1, 0], [0, 2]]]] * 2).replace(patient=True)
    for shape in (stack, stack.to_mesh()):
        assert np.ptp(make_scene(shape).points, axis=0) == pytest.approx([1, 18, 2], abs=1e-4)


def test_loops_stored_by_column_are_drawn_and_saved_like_any_others(tmp_path):
    angles = np.arange(12) * np.pi / 6
    by_column = [[np.array([np.cos(angles), np.sin(angles)]).T * (1 + k / 9)] for k in range(5)]
    stack = LoopStack("y", range(5), by_column)
    stack.save(tmp_path / "stack.json")
    loaded = load_stack(tmp_path / "stack.json")
    assert loaded == stack
    assert render(stack, 32).tobytes() == render(loaded, 32).tobytes()


def square(**visual):
    """A square that fills the picture of `unlit`, with (0, 0) of its UVs at the bottom left."""
    uv = (SQUARE + 1) / 2
    mesh = trimesh.Trimesh(np.c_[SQUARE, np.zeros(4)], [[0, 1, 2], [0, 2, 3]], process=False)
    mesh.visual = (
        trimesh.visual.TextureVisuals(uv, **visual)
        if "material" in visual
        else trimesh.visual.ColorVisuals(**visual)
    )
    return mesh


def unlit(shape, **options):
    view = {"azimuth": 0, "elevation": 0, "distance": 1, "fov": 90, "light": (0, 0, -1)}
    return pixels(shape, 32, ambient=1, **view, **PLAIN, **options)[..., :3]


def test_a_texture_is_drawn_the_right_way_up_and_times_its_colour():
    texels = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 255)]], np.uint8)
    material = trimesh.visual.material.PBRMaterial(
        baseColorTexture=Image.fromarray(texels), baseColorFactor=(255, 255, 128, 255)
    )
    seen = unlit(square(material=material))
    assert seen[8::16, 8::16] == pytest.approx(texels * np.array([1, 1, 0.5]), abs=2)


def test_vertex_colours_are_blended_and_face_colours_are_not():
    seen = unlit(square(vertex_colors=[(0, 0, 0), (255, 0, 0), (255, 0, 0), (0, 0, 0)]))
    assert seen[5, :, 0] == pytest.approx((np.arange(32) + 0.5) * 255 / 32, abs=2)
    seen = unlit(square(face_colors=[(200, 0, 0), (0, 0, 200)]))
    assert seen[[28, 3], [28, 3]].tolist() == [[200, 0, 0], [0, 0, 200]]


def test_a_given_colour_replaces_a_meshs_own_and_a_blank_material_is_no_colour():
    red, plain = square(face_colors=[(200, 0, 0)] * 2), square()
    assert np.array_equal(unlit(red, colour="teal"), unlit(plain, colour="teal"))
    blank = square(material=trimesh.visual.material.SimpleMaterial(diffuse=(255, 255, 255, 255)))
    assert np.array_equal(unlit(blank), unlit(plain))
