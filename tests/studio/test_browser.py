"""The studio from end to end, with a pointer in headless Chromium."""

import shlex

import numpy as np
import pytest
import trimesh
from playwright.sync_api import expect

import loopdraw as ld
from loopdraw.cli.app import main
from loopdraw.geometry.polygons import centroid, circle, signed_area

STAR = '<svg xmlns="http://www.w3.org/2000/svg"><path d="M50 0 62 38 100 50 62 62 50 100 38 62 0 50 38 38Z"/></svg>'  # noqa: E501


@pytest.fixture
def cup(tmp_path):
    """A hollow cup with a post beside it, 100 mm tall and far from the origin."""
    wall, hole, post = circle((500, 0), 30), circle((502, 0), 22)[::-1], circle((500, -45), 6)
    loops = [[wall, hole, post] if plane > 1 else [wall, post] for plane in range(20)]
    ld.LoopStack("y", np.arange(20) * 5.0, loops).save(path := tmp_path / "cup.loops.json")
    return path


@pytest.fixture
def user(open_tab, cup):
    user = open_tab()
    user.upload(cup, "#upload")
    user.settle()
    return user


def labels(user):
    return user.read("current().steps.map((step) => step.label)")


def press(user, selector):
    user.page.click(selector)
    user.settle()


def test_a_newcomer_picks_drags_and_downloads_a_vase(open_tab, tmp_path, monkeypatch):
    user = open_tab()
    user.pick(0)
    before = user.stack
    user.page.locator("#plane").fill("12")
    grip = user.grip_pixel("scale")
    user.drag(grip, np.add(grip, (20, 0)))
    growth = [
        signed_area(user.stack.loops[k][0]) / signed_area(before.loops[k][0]) for k in (12, 13)
    ]
    assert min(growth) > 1.05

    # This plane has followed the first edit: the second starts from where it is now.
    seen = user.stack.loops[15][0]
    user.page.locator("#plane").fill("15")
    user.drag(start := user.section_pixel(centroid(seen)), np.add(start, (15, 0)))
    assert np.ptp(user.stack.loops[15][0] - seen, axis=0).max() < 1e-9
    assert np.abs(user.stack.loops[15][0] - seen).max() > 0.01

    user.page.click("#print")
    vase = trimesh.load(user.download("#download", tmp_path))
    assert vase.is_volume
    assert vase.extents[2] == pytest.approx(120, abs=0.01)
    assert 1 < 2 * vase.volume / vase.area < 4  # the mean thickness of its wall

    user.page.click("summary")
    user.download("#download-base", tmp_path)
    user.download("#download-edits", tmp_path)
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(user.page.inner_text("#replay"))[1:]) == 0
    replayed = ld.load_stack("edited.loops.json")
    assert np.allclose(replayed.packed.points, user.stack.packed.points, atol=1e-6)


def test_an_outline_takes_its_hole_along_and_each_step_can_be_undone(user):
    base = user.stack
    user.page.mouse.move(*user.loop_pixel(14))
    assert user.read("view.hovered.plane") == 14
    user.drag(user.loop_pixel(14))
    assert (user.read("view.selected.plane"), labels(user)) == (14, [])

    user.drag(start := user.loop_pixel(10), np.add(start, (20, 0)))
    wall, hole, _ = (now - was for now, was in zip(user.stack.loops[10], base.loops[10]))
    assert np.allclose(wall, hole)
    assert wall[0] @ user.read("bearings().side") > 2

    user.drag(grip := user.grip_pixel("scale"), np.add(grip, (-20, 0)))
    user.drag(grip := user.grip_pixel("rotate"), np.add(grip, (40, 0)))
    assert [label.split()[0] for label in labels(user)] == ["Move", "Scale", "Rotate"]
    wall, hole, _ = (edited := user.stack).loops[10]
    arm, spoke = centroid(hole) - centroid(wall), wall[0] - centroid(wall)
    assert np.allclose(spoke, arm * 15)  # as in the cup: 30 against 2, and in one direction
    assert np.linalg.norm(spoke) < 28
    assert spoke[1] > 3

    press(user, "#undo")
    assert user.stack != edited
    user.page.reload()
    user.settle()
    press(user, "#redo")
    assert user.stack == edited
    for _ in range(3):
        press(user, "#steps li:last-child [aria-label^=Remove]")
    assert user.stack == base


def test_the_cross_section_reshapes_draws_deletes_and_imports(user, tmp_path):
    wall = user.stack.loops[10][0]
    user.drag(user.section_pixel(wall[0]), user.section_pixel(np.add(wall[0], (8, 0))))
    moves = np.linalg.norm(user.stack.loops[10][0] - wall, axis=1)
    assert moves[0] == pytest.approx(8, abs=1)
    assert moves[0] > moves[1] > moves[16]

    user.page.click("[value=draw]")
    user.drag(*map(user.section_pixel, circle((500, 42), 7, 8)), steps=1)
    drawn = user.stack.loops[10][3]
    assert centroid(drawn) == pytest.approx((500, 42), abs=1)
    assert signed_area(drawn) > 100
    press(user, "#delete")
    assert len(user.stack.loops[10]) == 3

    user.page.locator("#plane").fill("16")
    (star := tmp_path / "star.svg").write_text(STAR)
    user.upload(star, "#import")
    expect(user.page.locator("#steps")).to_contain_text("Import star.svg")
    user.settle()
    wall, hole, _ = user.stack.loops[16]
    assert 0 < -signed_area(hole) < signed_area(wall) < 0.4 * np.pi * 30**2


def test_transplant_blend_and_variations(open_tab):
    user = open_tab()
    user.pick(0)
    base = user.stack
    user.page.click("#donor")
    user.pick(1)
    press(user, "#transplant")
    assert labels(user) == ["Transplant"]
    assert (mixed := user.stack) != base

    user.page.locator("#blend").fill("50")
    expect(user.page.locator("#steps li")).to_have_count(0, timeout=60_000)
    user.settle()
    assert (blended := user.stack) not in (base, mixed)

    user.page.click("#pin")
    (plane,) = user.read("current().pins")
    user.page.click("#vary")
    user.pick(0, "#variations")
    assert user.stack != blended
    assert np.allclose(user.stack.loops[plane][0], blended.loops[plane][0])
    for _ in range(3):
        press(user, "#undo")
    assert user.stack == mixed


def test_bad_files_and_other_tabs_leave_the_work_alone(user, open_tab, tmp_path):
    user.drag(start := user.loop_pixel(10), np.add(start, (20, 0)))
    edited = user.stack
    (bad := tmp_path / "<img src=x>.stl").write_text("not a mesh")
    user.upload(bad)
    expect(user.page.locator("#message")).to_contain_text(bad.name)
    assert user.stack == edited

    other = open_tab()
    other.upload(user.download("#save", tmp_path), "#upload")
    other.settle()
    assert (other.stack, labels(other)) == (edited, labels(user))
    trimesh.creation.box().export(box := tmp_path / "<b>box.obj")
    other.upload(box)
    expect(other.page.locator("#title")).to_have_text("<b>box")

    user.page.reload()
    user.settle()
    assert user.stack == edited


def test_stale_requests_are_dropped(user):
    held = []
    user.page.route("**/api/edit", lambda route: route.continue_() if held else held.append(route))
    asked = []
    user.page.on("request", lambda request: asked.append(request.url.rpartition("/")[2]))
    user.page.mouse.move(*(start := user.loop_pixel(10)))
    user.page.mouse.down()
    user.page.mouse.move(*np.add(start, (40, 0)), steps=8)
    user.page.mouse.up()
    held[0].continue_()
    user.settle()
    assert asked == ["edit", "edit", "surface"]
