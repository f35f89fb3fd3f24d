import pytest
import trimesh

import loopdraw as ld
from loopdraw.cli.app import main


@pytest.fixture
def loops(tmp_path):
    ld.slice_mesh(trimesh.creation.box(), planes=4).save(tmp_path / "box.loops.json")
    return tmp_path / "box.loops.json"


def test_it_writes_a_vessel_and_its_points(loops, tmp_path):
    out, cloud = tmp_path / "box.stl", tmp_path / "points.ply"
    assert (
        main(["mesh", loops, "-o", out, "--height-mm", 50, "--wall-mm", 2, "--cloud", cloud]) == 0
    )
    assert trimesh.load(out).volume == pytest.approx(50**3 - 46 * 46 * 48, rel=1e-3)
    assert trimesh.load(cloud).extents == pytest.approx([1, 1, 1])


def test_it_keeps_what_exists_and_names_the_formats(loops, tmp_path, capsys):
    out = tmp_path / "box.obj"
    out.write_text("mine")
    assert main(["mesh", loops, "-o", out]) == 1
    assert out.read_text() == "mine"
    assert main(["mesh", loops, "-o", out, "--force"]) == 0
    assert main(["mesh", loops, "-o", tmp_path / "box.step"]) == 1
    assert ".stl" in capsys.readouterr().err


@pytest.mark.parametrize("method", ["loft", "ruled", "smooth", "poisson"])
def test_every_method_gives_a_solid(loops, tmp_path, method):
    assert main(["mesh", loops, "-o", tmp_path / "a.stl", "--method", method]) == 0
    assert trimesh.load(tmp_path / "a.stl").volume == pytest.approx(1, rel=0.05)


def test_a_print_is_smooth_unless_asked_otherwise(tmp_path):
    source = tmp_path / "can.loops.json"
    ld.slice_mesh(trimesh.creation.cylinder(1, 2, 64), "z", 4, 16).save(source)
    volumes = []
    for i, more in enumerate([[], ["--method", "loft"]]):
        assert main(["mesh", source, "-o", tmp_path / f"{i}.stl", "--height-mm", 100, *more]) == 0
        volumes.append(trimesh.load(tmp_path / f"{i}.stl").volume / (3.1416 * 50**2 * 100))
    assert volumes == pytest.approx([1, 0.974], abs=0.008)


@pytest.mark.parametrize("up", [1, 2])
def test_a_mesh_is_hollowed_in_place_whichever_way_it_stands(tmp_path, capsys, up):
    can = trimesh.creation.cylinder(20, segment=[[0, 0, 0], [0, 50 * (up == 1), 50 * (up == 2)]])
    can.export(tmp_path / "can.stl")
    assert main(["mesh", tmp_path / "can.stl", "-o", tmp_path / "cup.stl", "--wall-mm", 2]) == 0
    cup = trimesh.load(tmp_path / "cup.stl")
    assert cup.bounds == pytest.approx(can.bounds, abs=1e-4)
    assert cup.volume == pytest.approx(can.volume * (1 - 0.9**2 * 0.96), rel=0.02)
    assert cup.center_mass[up] < 24
    assert ("z is taken to be up" in capsys.readouterr().err) == (up == 2)


@pytest.mark.parametrize("more", [["--method", "smooth"], ["--name", "a"], ["--fill"]])
def test_options_for_loops_are_refused_for_a_mesh(tmp_path, capsys, more):
    trimesh.creation.box().export(tmp_path / "box.stl")
    assert main(["mesh", tmp_path / "box.stl", "-o", tmp_path / "a.stl", *more]) == 1
    assert "this is a mesh" in capsys.readouterr().err


def test_an_open_mesh_is_closed_for_the_printer(tmp_path):
    box = trimesh.creation.box()
    trimesh.Trimesh(box.vertices, box.faces[2:]).export(tmp_path / "box.obj")
    assert main(["mesh", tmp_path / "box.obj", "-o", tmp_path / "a.stl", "--height-mm", 10]) == 0
    assert trimesh.load(tmp_path / "a.stl").is_volume
