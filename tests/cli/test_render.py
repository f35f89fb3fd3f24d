import trimesh
from PIL import Image

from loopdraw.cli.app import main


def test_a_still_and_a_turntable(tmp_path):
    trimesh.creation.box((1, 2, 3)).export(box := tmp_path / "box.stl")
    for name, frames in [("box.png", 1), ("box.gif", 36)]:
        assert main(["render", box, "-o", tmp_path / name, "--size", 32]) == 0
        with Image.open(tmp_path / name) as saved:
            assert (saved.size, saved.n_frames) == ((32, 32), frames)


def test_a_folder_is_a_sheet_that_goes_on_past_a_bad_file(tmp_path, capsys):
    for name in ("a.stl", "c.obj"):
        trimesh.creation.box().export(tmp_path / name)
    (tmp_path / "b.obj").touch()
    assert main(["render", tmp_path, "-o", tmp_path / "sheet.png", "--size", 32]) == 1
    assert "b.obj" in capsys.readouterr().err
    with Image.open(tmp_path / "sheet.png") as saved:
        assert saved.width == 64


def test_a_file_is_drawn_in_its_own_colours(tmp_path):
    box = trimesh.creation.box()
    box.visual.vertex_colors = (200, 0, 0)
    box.export(tmp_path / "red.ply")
    assert main(["render", tmp_path / "red.ply", "-o", tmp_path / "red.png", "--size", 32]) == 0
    with Image.open(tmp_path / "red.png") as saved:
        red, green, blue = saved.getpixel((14, 18))
    assert red > 3 * max(green, blue)
