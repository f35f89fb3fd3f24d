"""The studio from end to end, with a pointer in headless Chromium."""

import io
import json
import shlex
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
import trimesh
from PIL import Image, ImageDraw
from playwright.sync_api import expect

import loopdraw as ld
from loopdraw.cli.app import main
from loopdraw.geometry.frames import turn_from_y_up
from loopdraw.geometry.polygons import centroid, circle, signed_area
from loopdraw.studio.testing import serving

STAR = '<svg xmlns="http://www.w3.org/2000/svg"><path d="M50 0 62 38 100 50 62 62 50 100 38 62 0 50 38 38Z"/></svg>'  # noqa: E501
STORED = Path(__file__).parents[1] / "stored"
KEEP_AS_VERSION_1 = """(work) => new Promise((done) => {
    indexedDB.open("loopdraw-studio", 1).onsuccess = ({target}) => {
        const writing = target.result.transaction("tabs", "readwrite");
        const value = {works: [{...work, steps: [], pins: []}, work], index: 1};
        writing.objectStore("tabs").put({value, time: Date.now()}, "an old tab");
        writing.oncomplete = () => done();
    };
})"""

expect.set_options(timeout=120_000)


def kinds(user):
    return [label.split()[0] for label in user.labels]


def sides(user, plane):
    """The centres of a plane's outlines but the largest, by rising v."""
    return sorted((centroid(x) for x in user.stack.loops[plane][1:]), key=lambda point: point[1])


def click_section(user, point, **options):
    user.page.mouse.click(*user.section_pixel(point), **options)


def red_and_blue(user):
    """How many pixels of the 3D view are plainly red, and plainly blue."""
    picture = Image.open(io.BytesIO(user.page.locator("#stage").screenshot())).convert("RGB")
    red, green, blue = np.moveaxis(np.asarray(picture, int), 2, 0)
    return ((red > 150) & (green + blue < 60)).sum(), ((blue > 150) & (red + green < 60)).sum()


def test_a_sitting_on_the_users_own_mesh_downloads_and_replays(
    start, column, tmp_path, monkeypatch
):
    user = start(column)
    assert min(red_and_blue(user)) > 1000
    for canvas in "#overlay", "#section":  # at 820 pixels
        expect(user.page.locator(canvas)).to_be_in_viewport(ratio=0.99)

    user.page.locator("#reach").fill("40")
    user.page.mouse.move(*(grip := user.grip_pixel("scale")))
    user.page.mouse.down()
    user.page.mouse.move(*np.add(grip, (25, 0)))
    user.wait_for("view.draft && !view.field.isEstimate")
    weights = np.array(user.read("[...view.field.influence]"))[::3]
    assert (weights.min(), weights.max()) == pytest.approx((0, 1), abs=1e-3)
    heights = np.array(user.read("[...view.field.points]"))[2::4]
    assert np.ptp(heights[weights > 1e-4]) == pytest.approx(0.8, abs=0.1)
    previewed = red_and_blue(user)
    user.page.mouse.up()
    user.settle()
    user.wait_for("!view.field.isEstimate")
    assert red_and_blue(user) == pytest.approx(previewed, rel=0.03)
    factor = user.read("current().steps[0].edits[0].factor")
    assert np.ptp(user.stack.loops[20][0][:, 1]) == pytest.approx(50 * factor, rel=0.01)

    user.page.click("#drag-tools [value=stretch]")
    user.drag(pixel := user.loop_pixel(30), np.add(pixel, (0, -30)))
    assert (top := user.stack.extent[1]) > 105

    user.page.click("#drag-tools [value=profile]")
    height = user.stack.heights[4]
    user.drag(user.stage_pixel(0, 25, height), user.stage_pixel(0, 18, height))
    assert user.stack.loops[4][0][:, 1].max() == pytest.approx(18, abs=1)

    user.page.click("#drag-tools [value=handle]")
    stroke = [(-20, 90), (-42, 90), (-50, 75), (-45, 60), (-20, 55)]
    user.drag(*(user.stage_pixel(0, v, h) for v, h in stroke), steps=1)
    middle = user.read("openTubes()[0].path[2]")
    user.drag(user.stage_pixel(*middle), user.stage_pixel(*np.add(middle, (0, -8, 0))))
    assert user.stack.bounds[0, 0] < middle[1] - 8
    end = user.read("openTubes()[0].path[4]")
    user.drag(user.stage_pixel(*end), user.stage_pixel(*np.add(end, (0, 0, -12))))
    assert user.read("openTubes()[0].path[4][2]") == pytest.approx(end[2] - 12, abs=2.5)
    assert kinds(user) == ["Scale", "Stretch", "Scale", "Draw"]

    user.page.click("#print")
    user.page.click("#formats [value=ply]")
    own = trimesh.load(user.download("#download", tmp_path))
    assert (own.is_volume, own.euler_number, own.bounds[1, 1]) == (True, 0, pytest.approx(top))
    assert (own.visual.vertex_colors[own.vertices[:, 1] > top - 1, :3] == (255, 0, 0)).all()

    user.page.click("#formats [value=stl]")
    user.page.fill("#height", "60")
    user.page.check("#hollow")
    user.wait_for("view.print.mesh !== view.shape && view.print.isCut")
    expect(user.page.locator("#print-size")).to_contain_text("60 mm tall")
    assert user.page.inner_text("#overhang-share") != "none"
    user.page.click("#true-size")
    pixels_per_mm = user.read("camera.state.focal / camera.state.range / view.print.millimetres")
    assert pixels_per_mm == pytest.approx(96 / 25.4)
    vessel = trimesh.load(user.download("#download", tmp_path))
    assert (vessel.is_volume, vessel.extents[2]) == (True, pytest.approx(60, abs=0.01))
    assert 1.5 < 2 * vessel.volume / vessel.area < 2.5  # the mean thickness of its wall

    user.page.click("summary")
    user.download("#download-base", tmp_path)
    user.download("#download-edits", tmp_path)
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(user.page.inner_text("#replay"))[1:]) == 0
    assert trimesh.load("edited.stl").volume == pytest.approx(vessel.volume, rel=1e-6)


def test_handles_are_added_moved_removed_and_deleted(start, column):
    user = start(column)
    user.page.click("#section-tools [value=ring]")
    click_section(user, (0, 0))
    expect(user.page.locator("#message")).to_contain_text("inside the shape")

    # The second handle is asked for, by a double click, while the first is still being made.
    held = []
    user.page.route("**/api/shape", lambda route: route.continue_() if held else held.append(route))
    with user.page.expect_request("**/api/shape"):
        click_section(user, (0, -33))
    click_section(user, (0, 33), click_count=2)
    held[0].continue_()
    user.settle()
    assert kinds(user) == ["Add", "Add"]

    user.page.click("#section-tools [value=points]")
    user.page.click("#follow [value=part]")
    user.drag(user.section_pixel((0, -33)), user.section_pixel((0, -38)))
    user.drag(user.section_pixel((0, 33)), user.section_pixel((0, 37)))
    user.press("#steps li:last-child [aria-label^=Remove]")
    expect(user.page.locator("#message")).to_contain_text("Also removed")
    assert kinds(user) == ["Add", "Move"]
    assert sides(user, 20) == [pytest.approx((0, 37), abs=1)]

    merged = next(k for k in range(20, 40) if len(user.stack.loops[k]) == 1)
    user.page.locator("#plane").fill(str(merged))
    click_section(user, (0, user.stack.loops[merged][0][:, 1].max() - 2))
    user.page.keyboard.press("Delete")
    user.page.keyboard.press("Delete")
    user.settle()
    assert kinds(user) == ["Add", "Move", "Delete"]
    areas = [sum(map(signed_area, plane)) for plane in user.stack.loops]
    assert areas == pytest.approx([areas[0]] * 40, rel=0.02)

    user.page.select_option("#mirror", "v")
    user.page.locator("#plane").fill("20")
    user.page.click("#section-tools [value=ring]")
    click_section(user, (0, -33))  # away from the last click, or it could be a double click
    user.settle()
    user.page.click("#section-tools [value=points]")
    user.drag(user.section_pixel((0, 33)), user.section_pixel((0, 38)))
    assert np.array(sides(user, 20)) == pytest.approx(np.array([(0, -38), (0, 38)]), abs=1)

    merged = next(k for k in range(20, 40) if len(user.stack.loops[k]) == 1)
    user.page.locator("#plane").fill(str(merged))
    click_section(user, (0, user.stack.loops[merged][0][:, 1].max() - 2))
    user.press("#delete")
    areas = [sum(map(signed_area, plane)) for plane in user.stack.loops]
    assert areas == pytest.approx([areas[0]] * 40, rel=0.03)


def test_deleting_a_cavity_leaves_the_handle_beside_it(start, tmp_path):
    loops = [[circle((0, 0), 30), *[circle((0, 0), 20)[::-1]] * (k > 2)] for k in range(40)]
    mug = ld.edit(ld.LoopStack("y", np.arange(40) * 2.5, loops), ld.Insert(20, circle((42, 0), 3)))
    mug.save(path := tmp_path / "mug.loops.json")
    user = start(path)
    user.page.locator("#plane").fill("20")
    click_section(user, (19, 2))
    user.press("#delete")
    assert [signed_area(loop) > 0 for loop in user.stack.loops[20]] == [True, True]


def test_a_pin_keeps_its_place_when_a_stretch_comes_and_goes(start, column):
    user = start(column)
    user.page.click("#drag-tools [value=stretch]")
    user.drag(pixel := user.loop_pixel(12), np.add(pixel, (0, -60)))
    user.page.locator("#plane").fill("30")
    user.press("#pin")
    depth = user.stack.extent[1] - user.stack.heights[30]
    user.press("#steps [aria-label^=Remove]")
    (plane,) = user.read("pinnedPlanes()")
    assert plane < 30
    assert user.stack.heights[plane] == pytest.approx(100 - depth, abs=1.3)

    user.page.click("#drag-tools [value=scale]")
    user.drag(pixel := user.loop_pixel(plane - 4), np.add(pixel, (20, 0)))
    widths = [np.ptp(loops[0][:, 1]) for loops in user.stack.loops]
    assert widths[plane - 4] > 55
    assert widths[plane:] == pytest.approx([50] * (40 - plane))


def test_a_chair_gets_its_own_model_and_follows_its_family(start, column, tmp_path):
    user = start(column)
    user.page.select_option("#mirror", "v")
    chair = ld.make_shape("chairs", 1)
    trimesh.Trimesh(turn_from_y_up(chair.vertices, "z"), chair.faces).export(tmp_path / "a.stl")
    user.upload(tmp_path / "a.stl")
    expect(user.page.locator("#model")).to_have_value("chairs")
    user.settle()
    expect(user.page.locator("#follow [aria-pressed=true]")).to_have_text("Family")
    expect(user.page.locator("#mirror")).to_have_value("")

    legs = user.stack.loops[4]
    front = int(np.argmax([centroid(leg) @ user.read("bearings().front") for leg in legs]))
    user.drag(user.loop_pixel(4, front))
    user.drag(grip := user.grip_pixel("scale"), np.add(grip, (14, 0)))
    assert min(map(signed_area, user.stack.loops[4])) > 1.1 * max(map(signed_area, legs))


def test_a_drawn_spout_is_one_piece_with_the_body_and_is_bored(start, column, tmp_path):
    user = start(column)
    user.page.click("#drag-tools [value=spout]")
    user.drag(*(user.stage_pixel(0, v, h) for v, h in [(10, 40), (38, 50), (46, 85)]), steps=1)
    user.page.click("#print")
    pot = trimesh.load(user.download("#download", tmp_path))
    assert (pot.is_volume, pot.body_count) == (True, 1)
    assert [signed_area(x) > 0 for x in user.stack.loops[28]] == [True, True, False]


def test_a_stack_is_moved_reshaped_and_undone(start, cup, tmp_path):
    user = start(cup)
    base = user.stack
    user.drag(pixel := user.loop_pixel(14), np.add(pixel, (20, 0)), pixel)
    assert (user.read("view.selected.plane"), user.labels) == (14, [])

    user.drag(pixel := user.loop_pixel(10), np.add(pixel, (20, 0)))
    wall, hole, _ = (now - was for now, was in zip(user.stack.loops[10], base.loops[10]))
    assert np.allclose(wall[0], hole[0])
    assert wall[0] @ user.read("bearings().side") > 2

    user.page.click("#whole")
    post = user.stack.loops[10][2]
    user.drag(grip := user.grip_pixel("rotate"), np.add(grip, (30, 0)))
    assert np.abs(user.stack.loops[10][2] - post).max() > 5
    user.press("#undo")

    wall = user.stack.loops[10][0]
    user.drag(user.section_pixel(wall[0]), user.section_pixel(np.add(wall[0], (8, 0))))
    moves = np.linalg.norm(user.stack.loops[10][0] - wall, axis=1)
    assert moves[0] == pytest.approx(8, abs=1)
    assert moves[0] > moves[1] > moves[16]

    # The move must not survive in the outline that the reshaping holds.
    user.press("#steps li:last-child [aria-label^=Remove]")
    moves = np.linalg.norm(user.stack.loops[10][0] - base.loops[10][0], axis=1)
    assert (moves[0], moves[16]) == (pytest.approx(8, abs=1), pytest.approx(0, abs=0.1))

    user.page.locator("#plane").fill("17")
    (star := tmp_path / "star.svg").write_text(STAR)
    user.drop(star)
    expect(user.page.locator("#steps")).to_contain_text("Import star.svg")
    user.settle()
    wall, hole, _ = user.stack.loops[17]
    assert 0 < -signed_area(hole) < signed_area(wall) < 0.4 * np.pi * 30**2

    user.page.click("[value=draw]")
    user.drag(*map(user.section_pixel, circle((525, 25), 6, 8)), steps=1)
    assert kinds(user) == ["Reshape", "Import", "Draw"]
    assert len(user.stack.loops[17]) == 4


def test_the_page_carries_on_after_the_server_restarts(start, column):
    with serving() as first:
        user = start(column, url=first.url)
    user.drag(pixel := user.loop_pixel(10), np.add(pixel, (20, 0)), settle=False)
    expect(user.page.locator("#offline")).to_be_visible()
    with serving(port=first.server_port):
        user.settle()
        expect(user.page.locator("#offline")).to_be_hidden()
        user.drag(grip := user.grip_pixel("scale"), np.add(grip, (20, 0)))
        edited = user.stack
    assert kinds(user) == ["Move", "Scale"]
    with serving(port=first.server_port):
        user.page.reload()
        user.settle()
        assert user.stack == edited


def test_all_kept_work_can_be_reached_and_that_of_version_1_too(start, cup, column, tmp_path):
    user, other = start(cup), start(column)
    other.drag(pixel := other.loop_pixel(10), np.add(pixel, (20, 0)))
    edited, saved = other.stack, other.download("#save", tmp_path)
    other.page.close()
    user.page.reload()
    user.settle()
    user.page.click("#new")
    user.page.click("#resume")
    expect(user.page.locator("#title")).to_have_text("column")
    user.settle()
    assert user.stack == edited

    old = json.loads((STORED / "cup.studio.json").read_text())
    del old["format"], old["version"]
    user.page.evaluate(KEEP_AS_VERSION_1, old)
    user.page.click("#new")
    expect(user.page.locator("#kept b")).to_have_text(["Café cup", "cup"])
    user.page.click("#kept button")
    expect(user.page.locator("#title")).to_have_text("Café cup")
    user.settle()
    user.page.reload()
    user.settle()
    assert (user.labels, user.read("current().pins")) == (["Scale"], [1.5])
    assert np.ptp(user.stack.loops[0][0]) == 6
    user.press("#undo")
    assert np.ptp(user.stack.loops[0][0]) == 4

    (bad := tmp_path / "<img src=x>.stl").write_text("not a mesh")
    user.upload(bad)
    expect(user.page.locator("#message")).to_contain_text(bad.name)
    user.upload(saved)
    user.settle()
    assert user.stack == edited


def test_dropped_files_keep_their_size_place_name_and_texture(start, column, tmp_path):
    nrrd = pytest.importorskip("nrrd")
    trimesh.creation.box((10, 20, 60)).export(lying := tmp_path / "<b>box.obj")
    user = start(lying)
    expect(user.page.locator("#title")).to_have_text("<b>box")
    heights = [round(np.ptp(user.stack.extent))]
    for _ in range(3):
        user.press("#stand")
        heights.append(round(np.ptp(user.stack.extent)))
    assert (sorted(heights[:2]), heights[2:]) == ([20, 60], [10, heights[0]])
    user.page.click("#print")
    user.page.fill("#height", "77")
    user.page.click("#print-close")

    labels = np.zeros((12, 12, 14), np.uint8)
    labels[2:8, 2:8, 2:11:2], labels[10, 10, 1] = 1, 2
    names = {f"Segment{i}_Name": name for i, name in enumerate(["Nodule", "Speck"])}
    values = {f"Segment{i}_LabelValue": str(i + 1) for i in range(2)}
    values |= {f"Segment{i}_Layer": "0" for i in range(2)}
    place = {"space": "LPS", "space directions": np.eye(3), "space origin": [100, 50, -300]}
    nrrd.write(str(volume := tmp_path / "scan.seg.nrrd"), labels, place | names | values)
    user.drop(volume)
    user.page.click("#structure-list button:has-text('Nodule')")
    expect(user.page.locator("#message")).to_contain_text("Fill gaps fills")
    user.settle()
    user.press("#fill")
    user.page.click("#print")
    path = user.download("#download", tmp_path)
    solid = trimesh.load(path)
    assert (path.name, solid.is_volume, solid.body_count) == ("Nodule.stl", True, 1)
    assert solid.bounds == pytest.approx(
        np.array([(101.5, 51.5, -298.5), (107.5, 57.5, -289.5)]), abs=0.3
    )

    mesh, picture = ld.load_mesh(column), Image.new("RGB", (2, 64), "blue")
    picture.paste("red", (0, 0, 2, 16))
    mesh.visual = trimesh.visual.TextureVisuals(uv=mesh.vertices[:, :2] / 101, image=picture)
    mesh.visual.material.diffuse = np.full(4, 255, np.uint8)
    (folder := tmp_path / "textured").mkdir()
    ld.save_mesh(mesh, folder / "painted.obj")
    user.drop(*folder.iterdir())
    user.wait_for("isSettled() && view.textures.length")
    user.drag(pixel := user.loop_pixel(5), np.add(pixel, (20, 0)))
    assert min(red_and_blue(user)) > 1000
    user.page.click("#print")
    user.page.click("#formats [value=obj]")
    zipfile.ZipFile(user.download("#download", tmp_path)).extractall(tmp_path / "out")
    assert trimesh.load(tmp_path / "out" / "shape.obj").visual.material.image.size == (2, 64)


def test_mixing_and_varying_a_drawn_profile(open_tab):
    user = open_tab(samples=1)
    user.page.click("#from-profile")
    box = user.page.locator("#lathe-canvas").bounding_box()
    stroke = np.array([(0.65, 0.1), (0.6, 0.3), (0.75, 0.6), (0.65, 0.9)]) * box["width"]
    user.drag(*stroke + np.array([box["x"], box["y"]]), steps=4, settle=False)
    user.press("#turn")
    drawn = user.stack
    radii = np.array([plane[0].max() for plane in drawn.loops])
    assert (radii.max(), radii.argmax()) == (
        pytest.approx(0.24, abs=0.02),
        pytest.approx(15, abs=2),
    )

    user.page.click("#donor")
    user.pick(0)
    user.page.reload()
    user.settle()
    user.page.select_option("#mirror", "v")
    with user.page.expect_request("**/api/transplant") as sent:
        user.press("#transplant")
    assert sent.value.post_data_json["mirror"] == "x"
    assert user.labels == ["Transplant"]
    mixed = user.stack
    assert mixed != drawn

    user.page.locator("#blend").fill("50")
    expect(user.page.locator("#steps li")).to_have_count(0)
    user.settle()
    blended = user.stack
    assert blended not in (drawn, mixed)

    user.page.locator("#plane").fill("20")
    user.press("#pin")
    user.page.route(
        "**/api/variations",
        lambda route: route.continue_(post_data=route.request.post_data_json | {"count": 1}),
    )
    user.page.click("#vary")
    user.pick(0, "#variations")
    assert user.stack != blended
    areas = [signed_area(stack.loops[20][0]) for stack in (user.stack, blended)]
    assert areas[0] == pytest.approx(areas[1], rel=0.02)

    expect(user.page.locator("#stale")).to_be_hidden()
    user.press("#pin")
    expect(user.page.locator("#stale")).to_be_visible()
    assert user.read("document.getElementById('variations').inert")
    for _ in range(4):
        user.press("#undo")
    assert user.stack == mixed

    user.page.click("#new")
    user.pick(0)
    expect(user.page.locator("#variations button")).to_have_count(0)
    expect(user.page.locator("#transplant")).to_be_disabled()


@pytest.fixture
def offline_vision(monkeypatch, tmp_path):
    """Stands in for the two downloads: a random encoder, and a flood fill from the click."""
    transformers = pytest.importorskip("transformers")
    from loopdraw.vision import model

    def flooded(picture, likeness, device, point, box):
        ImageDraw.floodfill(grey := picture.convert("L"), tuple(map(int, point)), 1)
        return grey.point(lambda value: 255 * (value == 1))

    torch.manual_seed(0)
    sizes = {"hidden_size": 384, "num_hidden_layers": 1, "num_attention_heads": 6, "image_size": 56}
    transformers.Dinov2Model(transformers.Dinov2Config(**sizes)).save_pretrained(tmp_path / "dino")
    encoder = model.load_encoder(str(tmp_path / "dino"))
    monkeypatch.setattr(model, "load_encoder", lambda name: encoder)
    monkeypatch.setattr(model, "object_mask", flooded)


def test_a_click_on_a_photo_starts_from_that_vase(open_tab, offline_vision, tmp_path):
    room = Image.new("RGB", (1000, 500), "white")
    ImageDraw.Draw(room).ellipse((50, 150, 500, 450), "red")
    ImageDraw.Draw(room).ellipse((690, 50, 810, 450), "blue")
    room.save(path := tmp_path / "room.png")
    with serving() as own:  # whose models are loaded with the stand-ins
        user = open_tab(own.url)
        user.page.set_input_files("#photo-file", path)
        user.page.click("#photo-kinds [value=vase-photo]")
        user.wait_for("document.getElementById('photo-image').naturalWidth")
        box = user.page.locator("#photo-image").bounding_box()
        with user.page.expect_response("**/api/photo?*") as answer:
            user.page.mouse.click(box["x"] + 0.75 * box["width"], box["y"] + 0.5 * box["height"])
        assert answer.value.ok, answer.value.text()
        user.settle()
        assert user.read("[current().title, current().model]") == ["room", "vases"]
        # The stand-ins' random weights differ between versions, and with them the shapes.
        wide = ld.load_model("vase-photo").predict(path, point=(275, 300))
        slim, stout = (np.divide(*np.ptp(x.bounds, axis=0)[:2]) for x in (user.stack, wide))
        assert slim < 0.7 * stout

        user.drag(grip := user.grip_pixel("scale"), np.add(grip, (20, 0)))
        user.page.click("#print")
        solid = trimesh.load(user.download("#download", tmp_path))
        assert (solid.is_volume, solid.extents[2]) == (True, pytest.approx(120, abs=0.01))
