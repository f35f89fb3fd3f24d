"""Colours, UVs, materials and textures survive reading and writing, and seams stay closed."""

import io
import json

import numpy as np
import pytest
import trimesh
from PIL import Image

import loopdraw as ld
from loopdraw.errors import InputWarning
from loopdraw.geometry.surface.materials import appearance_of, base_colour, base_texture
from loopdraw.io.meshes import load_triangles
from loopdraw.io.meshes.writing import mesh_bytes

BOX = trimesh.creation.box([1, 2, 3])
RANDOM = np.random.default_rng(0)
UV = RANDOM.integers(0, 64, (12, 3, 2)) / 64
COLOURS = np.column_stack([RANDOM.integers(0, 256, (12, 3)), [255] * 12]).astype(np.uint8)
FORMATS = ["obj", "ply", "glb", "gltf"]


def picture(seed, format):
    file = io.BytesIO()
    pixels = np.random.default_rng(seed).integers(0, 256, (8, 8, 3), np.uint8)
    Image.fromarray(pixels).save(file, format)
    return file.getvalue()


@pytest.fixture
def painted(tmp_path):
    """A box with seams along every edge, two textures and one plain red material."""
    (tmp_path / "my wood.jpg").write_bytes(picture(0, "JPEG"))
    (tmp_path / "tile.png").write_bytes(picture(1, "PNG"))
    (tmp_path / "a box.mtl").write_text(
        "newmtl wood\nKd 1 1 1\nillum 2\nmap_Kd -s 1 1 1 my wood.jpg\nbump -bm 0.5 tile.png\n"
        "newmtl tile\nmap_Kd C:\\Users\\me\\TILE.PNG\nnewmtl red\nKd 1 0 0\n"
    )
    lines = ["mtllib a box.mtl", *("v {} {} {}".format(*v) for v in BOX.vertices)]
    for i, face in enumerate(BOX.faces + 1):
        lines += ["vt {} {}".format(*uv) for uv in UV[i]]
        lines += [f"usemtl {['wood', 'tile', 'red'][i // 4]}", "f {}/-3 {}/-2 {}/-1".format(*face)]
    (tmp_path / "box.obj").write_text("\n".join(lines))
    return tmp_path / "box.obj"


def assert_painted(mesh):
    found = appearance_of(mesh)
    assert np.array_equal(mesh.triangles, BOX.triangles)
    assert np.array_equal(found.corner_uv, UV)
    wood, tile, red = (found.materials[i] for i in found.face_materials[::4])
    assert base_texture(wood).tobytes() == Image.open(io.BytesIO(picture(0, "JPEG"))).tobytes()
    assert base_texture(tile).tobytes() == Image.open(io.BytesIO(picture(1, "PNG"))).tobytes()
    colour = base_colour(red) * 1
    if found.vertex_colours is not None:  # PLY has no materials
        colour = found.vertex_colours[mesh.faces[8, 0]]
    assert base_texture(red) is None
    assert colour.tolist() == [255, 0, 0, 255]


def test_a_textured_mesh_is_still_a_solid_with_the_files_vertices_first(painted):
    mesh = ld.load_mesh(painted)
    assert_painted(mesh)
    assert np.array_equal(mesh.vertices[:8], BOX.vertices)
    for each in mesh, mesh.copy():
        assert (each.is_volume, each.euler_number, each.body_count) == (True, 2, 1)
    assert ld.slice_mesh(mesh, planes=3) == ld.slice_mesh(load_triangles(painted), planes=3)
    assert np.array_equal(ld.load_mesh(painted, appearance=False).faces, BOX.faces)
    ld.save_mesh(mesh, painted.with_suffix(".3mf"))
    assert len(ld.load_mesh(painted.with_suffix(".3mf")).vertices) == 8


@pytest.mark.parametrize("first", FORMATS)
@pytest.mark.parametrize("second", ["obj", "glb"])
def test_materials_pass_through_every_format(painted, tmp_path, first, second):
    mesh = ld.load_mesh(painted).copy()
    for name in f"one/my #1.{first}", f"two/b.{second}":
        ld.save_mesh(mesh, tmp_path / name)
        assert_painted(mesh := ld.load_mesh(tmp_path / name))


def test_an_obj_keeps_its_vertices_statements_and_texture_bytes(painted, tmp_path):
    ld.save_mesh(ld.load_mesh(painted).copy(), tmp_path / "b.obj")
    assert (tmp_path / "b.obj").read_text().count("\nv ") == 8
    assert (tmp_path / "b_texture0.jpg").read_bytes() == picture(0, "JPEG")
    for statement in "illum 2", "map_Kd -s 1 1 1 b_texture0.jpg", "bump -bm 0.5 b_texture1.png":
        assert statement in (tmp_path / "b.mtl").read_text()


def test_a_repainted_texture_is_written_as_it_now_is(painted, tmp_path):
    mesh = ld.load_mesh(painted)
    mesh.visual.material.materials[0].image.paste((1, 2, 3), (0, 0, 8, 8))
    ld.save_mesh(mesh, tmp_path / "b.obj")
    assert Image.open(tmp_path / "b_texture0.png").getpixel((4, 4)) == (1, 2, 3)


def test_side_files_obey_force(painted, tmp_path):
    (tmp_path / "b.mtl").write_text("mine")
    with pytest.raises(ld.InputError, match=r"b\.mtl: already exists"):
        ld.save_mesh(ld.load_mesh(painted), tmp_path / "b.obj")
    assert [path.name for path in tmp_path.glob("b[._]*")] == ["b.mtl"]
    ld.save_mesh(ld.load_mesh(painted), tmp_path / "b.obj", force=True)
    assert "newmtl wood" in (tmp_path / "b.mtl").read_text()


def test_a_missing_texture_matters_only_when_it_would_be_written(painted, tmp_path):
    (tmp_path / "my wood.jpg").unlink()
    mesh = ld.load_mesh(painted)
    with pytest.warns(InputWarning, match=r"my wood\.jpg: no such file"):
        ld.save_mesh(mesh, tmp_path / "b.glb")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kind", ["vertex", "face"])
def test_colours(tmp_path, format, kind):
    mesh = BOX.copy()
    setattr(mesh.visual, f"{kind}_colors", COLOURS[: 8 if kind == "vertex" else 12])
    ld.save_mesh(mesh, path := tmp_path / f"a.{format}")
    expected = COLOURS[BOX.faces] if kind == "vertex" else COLOURS[:, None].repeat(3, axis=1)
    assert ld.load_mesh(path).is_watertight
    for read in ld.load_mesh(path), trimesh.load_mesh(path, process=False):
        if read.visual.kind == "face":
            assert np.array_equal(read.visual.face_colors, COLOURS)
        else:
            assert np.array_equal(read.visual.vertex_colors[read.faces], expected)


@pytest.mark.parametrize("format", ["obj", "ply", "glb"])
def test_trimesh_and_we_read_each_others_textures(tmp_path, format):
    image = Image.open(io.BytesIO(picture(1, "PNG")))
    visual = trimesh.visual.TextureVisuals(UV.reshape(-1, 2), image=image)
    corners = np.arange(36).reshape(-1, 3)
    mesh = trimesh.Trimesh(BOX.triangles.reshape(-1, 3), corners, visual=visual, process=False)
    ld.save_mesh(mesh, tmp_path / f"ours.{format}")
    read = trimesh.load_mesh(tmp_path / f"ours.{format}", process=False)
    assert np.allclose(read.visual.uv[read.faces], UV)
    assert base_texture(read.visual.material).tobytes() == image.tobytes()
    mesh.export(tmp_path / f"theirs.{format}")
    assert np.allclose(appearance_of(ld.load_mesh(tmp_path / f"theirs.{format}")).corner_uv, UV)


def test_a_ply_with_uvs_on_the_corners_of_a_quad(tmp_path):
    (tmp_path / "a.ply").write_text(
        "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\n"
        "property float z\nelement face 1\nproperty list uchar int vertex_indices\n"
        "property list uchar float texcoord\nend_header\n"
        "0 0 0\n2 0 0\n2 2 0\n0 2 0\n4 0 1 2 3 8 0 0 .5 0 .5 .5 0 .5\n"
    )
    mesh = ld.load_mesh(tmp_path / "a.ply")
    assert np.array_equal(mesh.visual.uv, mesh.vertices[:, :2] / 4)


def test_a_gltf_texture_transform_moves_the_uvs(painted, tmp_path):
    document = json.loads(mesh_bytes(ld.load_mesh(painted), "gltf"))
    texture = document["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]
    texture["extensions"] = {"KHR_texture_transform": {"offset": [0.5, 0], "scale": [2, 1]}}
    (tmp_path / "a.gltf").write_text(json.dumps(document))
    uv = appearance_of(ld.load_mesh(tmp_path / "a.gltf")).corner_uv
    assert np.array_equal(uv[:4], UV[:4] * [2, 1] + [0.5, 0])
