import numpy as np
import pytest
import trimesh

import loopdraw as ld
from loopdraw.io.export import export_stack
from loopdraw.io.meshes.writing import MESH_FORMATS, save_points


@pytest.fixture(scope="module")
def stack():
    return ld.slice_mesh(trimesh.creation.capsule(4, 1), planes=20)


@pytest.mark.parametrize("format", MESH_FORMATS)
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-4, 0), (1, 1e6)])
def test_solids_reload_watertight(stack, tmp_path, format, scale, offset):
    moved, path = stack.transformed(scale, [offset] * 3), tmp_path / f"a.{format}"
    export_stack(moved, path)
    mesh, read = moved.to_mesh(), ld.load_mesh(path)
    read = trimesh.Trimesh(read.vertices, read.faces)
    assert read.is_watertight
    assert len(read.faces) == len(mesh.faces)
    assert read.bounds == pytest.approx(mesh.bounds, abs=1e-3 * scale + 1e-6 * offset)


@pytest.mark.parametrize("format", ["stl", "3mf"])
def test_prints_stand_on_a_z_up_bed(stack, tmp_path, format):
    export_stack(stack, tmp_path / f"a.{format}", height_mm=120)
    assert ld.load_mesh(tmp_path / f"a.{format}", up="z").bounds[:, 1] == pytest.approx([0, 120])


def test_a_z_up_shape_is_turned_back(stack, tmp_path):
    export_stack(stack.replace(up="z"), tmp_path / "a.obj")
    assert trimesh.load(tmp_path / "a.obj").extents.argmax() == 1


def test_points_keep_their_normals(tmp_path):
    points, normals = np.random.default_rng(0).random((2, 5, 3))
    save_points(points, tmp_path / "a.xyz", normals=normals)
    save_points(points, tmp_path / "a.ply", normals=normals)
    assert np.array_equal(np.loadtxt(tmp_path / "a.xyz"), np.hstack([points, normals]))
    assert np.array_equal(trimesh.load(tmp_path / "a.ply").vertices, points)


def test_extreme_units_are_scaled_for_printing_or_refused(tmp_path):
    box = ld.slice_mesh(trimesh.creation.box([1, 2, 3]), planes=4)
    speck = box.transformed(1e-20)
    ld.export_stack(speck, tmp_path / "a.stl", height_mm=20)
    assert trimesh.load(tmp_path / "a.stl").volume == pytest.approx(6_000)
    with pytest.raises(ld.InputError, match="scale it up"):
        speck.to_mesh()
    with pytest.raises(ld.InputError, match="within ±1e"):
        box.transformed(1e200)


def test_mixing_up_meshes_and_stacks_is_explained(tmp_path):
    mesh = trimesh.creation.box()
    stack = ld.slice_mesh(mesh, planes=4)
    for save, shape in (ld.save_mesh, stack), (ld.export_stack, mesh), (ld.LoopStack.save, stack):
        with pytest.raises(ld.InputError, match=r"export_stack|slice_mesh"):
            save(shape, tmp_path / "a.stl")
