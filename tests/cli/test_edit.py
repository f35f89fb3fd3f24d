import subprocess
import sys

import numpy as np
import pytest
import trimesh
from PIL import Image

import loopdraw as ld
from loopdraw.cli.app import main
from loopdraw.metrics import genus


@pytest.fixture
def can(tmp_path):
    """A Z-up cylinder, 100 tall and 50 wide, away from the origin."""
    trimesh.creation.cylinder(25, 100).apply_translation((200, 0, 50)).export(tmp_path / "can.stl")
    return ["edit", "vases", tmp_path / "can.stl", "--up", "z"]


def test_flags_and_a_file_write_mesh_stack_and_picture_in_place(can, tmp_path):
    ld.save_edits([ld.Scale(height=90, factor=1.2)], tmp_path / "edits.json")
    flags = ["--plane", 12, "--ring", -33, 200, 2.5, "--edits", tmp_path / "edits.json"]
    assert main([*can, *flags, "--planes", 50, "--points", 48, "-o", tmp_path / "mug.ply"]) == 0
    mesh = trimesh.load(tmp_path / "mug.ply")
    assert genus(mesh) == 1
    assert np.allclose(mesh.bounds, [(170, -30, 0), (230, 35.5, 100)], atol=0.5)
    stack = ld.load_stack(tmp_path / "mug.loops.json")
    assert (len(stack.heights), len(stack.loops[45][0])) == (50, 48)
    with Image.open(tmp_path / "mug.png") as picture:
        red, _, blue = np.asarray(picture.convert("RGB"), int).T
    assert (red > blue + 100).any()


def test_the_new_flags_edit_the_mesh_itself_without_torch(can, tmp_path):
    flags = ["--height", 20, "--at", 0, 200, "--scale", 1.2, "--reach", 15, "--pin", 30]
    flags += ["--stretch", 90, 100, 2, "--tube", 220, 50, 0, "--tube", 250, 60, 0, "--radius", 3]
    words = [str(word) for word in (*can, *flags, "-o", tmp_path / "out.ply")]
    program = "import sys; from loopdraw.cli.app import main\n"
    program += "sys.exit(main(sys.argv[1:]) or 'torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program, *words], check=True)
    bounds = trimesh.load(tmp_path / "out.ply").bounds
    assert np.allclose(bounds, [(170, -30, 0), (253, 30, 110)], atol=0.5)


def test_list_shows_where_the_loops_are(can, capsys):
    assert main([*can, "--list"]) == 0
    assert "0: (0.0, 200.0), 24.9" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--plane", 40, "--scale", 2], "planes 0 to 39"),
        (["--plane", 4, "--loop", 2, "--delete"], "plane 4 has only loop 0"),
        (["--scale", 2], "--scale needs --height or --plane"),
        (["--plane", 4], "--plane needs"),
        (["--plane", 4, "--scale", 0], "factor must be positive"),
    ],
)
def test_a_bad_edit_is_one_message_and_writes_nothing(can, tmp_path, capsys, flags, message):
    assert main([*can, *flags, "-o", tmp_path / "out" / "x.obj"]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_nothing_is_overwritten(can, tmp_path, capsys):
    (tmp_path / "x.png").write_text("mine")
    assert main([*can, "-o", tmp_path / "x.obj"]) == 1
    assert "x.png: already exists" in capsys.readouterr().err
    assert not (tmp_path / "x.obj").exists()
