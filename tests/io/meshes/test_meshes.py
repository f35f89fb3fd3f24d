import base64
import io
import json
import struct
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from loopdraw import InputError, load_mesh, slice_mesh

CASES = Path(__file__).parents[2] / "cases"
CORNERS = [(x, y, z) for x in (1, 3) for y in (-1, 2) for z in (0.5, 4.5)]
QUADS = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
TRIANGLES = [triangle for a, b, c, d in QUADS for triangle in ((a, b, c), (a, c, d))]
MIXED = QUADS[:3] + TRIANGLES[6:]


@pytest.fixture
def load(tmp_path):
    def load(name, data):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return load_mesh(tmp_path / name)

    return load


def assert_box(mesh, volume=24):
    assert mesh.is_watertight
    assert mesh.volume == pytest.approx(volume)


def rows(form, items):
    return "".join(form.format(" ".join(map(str, item)), len(item)) + "\n" for item in items)


OBJ = rows("v {}", CORNERS) + rows("f {}", np.add(QUADS, 1))
OFF = "OFF\n8 9 0\n" + rows("{}", CORNERS) + rows("{1} {0}", MIXED)
STL = (CASES / "box_ascii.stl").read_text()
PLY = (CASES / "box_ascii.ply").read_text()
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "padded": lambda text: text.replace(" ", "  ").replace("\n", " \n\n  "),
    "no last line end": str.rstrip,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("kind", ["obj", "off", "stl", "ply"])
def test_text_as_people_save_it(load, kind, saved):
    assert_box(load(f"é box.{kind}", SAVED[saved](globals()[kind.upper()])))


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.obj", OBJ.encode("utf-16")),
        ("a.obj", OBJ.replace("f 1 2 ", "f 1//1 2/5 \\\n") + "l 1 2\np 3\nf 1 2\nv nan 0 0\n"),
        ("a.obj", OBJ + "vp 1 2\nvn nan 0 0\nusemtl f\nmtllib c:\\a\\\n"),
        ("a.off", "COFF 8 6\n" + rows("{} 9 9 9 255", CORNERS) + rows("4 {} 0.5 0 0", QUADS)),
        ("a.off", OFF.removeprefix("OFF\n")),
        ("a.stl", STL.upper()),
        ("a.stl", STL + "\0" * 300),
        ("a.stl", STL + "\r\n\x1a"),
        ("a.obj", OBJ.rstrip() + "\x1a"),
        ("a.stl", STL.replace("endfacet", "endfacet\nendsolid a\nsolid b", 1)),
        ("a.stl", (CASES / "box_binary_says_solid.stl").read_bytes() + b"\0\0\n"),
    ],
    ids=range(11),
)
def test_dialects(load, name, data):
    assert_box(load(name, data))


def ply(order, faces, line_end="\n"):
    """With properties before, between and after the ones that matter."""
    form = {"<": "binary_little_endian", ">": "binary_big_endian", "": "ascii"}[order]
    header = (
        f"ply\nformat {form} 1.0\ncomment end_header\nelement camera 1\nproperty short k\n"
        "element vertex 8\nproperty uchar red\nproperty double x\nproperty float y\n"
        f"property float32 z\nelement face {len(faces)}\nproperty list uchar float texcoord\n"
        "property list ushort uint vertex_indices\nproperty uchar green\nend_header\n"
    )
    records = [("h", (7,)), *(("Bdff", (10, *corner)) for corner in CORNERS)]
    records += [(f"B{len(f)}fH{len(f)}IB", (len(f), *f, len(f), *f, 13)) for f in faces]
    if not order:
        return header + rows("{}", [values for _, values in records])
    body = b"".join(struct.pack(order + codes, *values) for codes, values in records)
    return header.replace("\n", line_end).encode() + body


@pytest.mark.parametrize("order", ["<", ">", ""])
@pytest.mark.parametrize("faces", [TRIANGLES, QUADS, MIXED, MIXED[::-1]])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_ply_layouts(load, order, faces, line_end):
    assert_box(load("a.ply", ply(order, faces, line_end)))


@pytest.mark.parametrize(
    "outline", [[(0, 0), (2, 1), (4, 0), (2, 3)], [(0, 0), (3, 0), (3, 3), (2, 1), (0, 3)]]
)
@pytest.mark.parametrize("first", range(4))
def test_concave_faces_do_not_spill(load, outline, first):
    text = rows("v 7 {}", np.roll(outline, first, axis=0)) + rows(
        "f {}", [range(1, len(outline) + 1)]
    )
    mesh = load("a.obj", text)
    assert mesh.area == pytest.approx(4 if len(outline) == 4 else 6)
    assert (mesh.face_normals[:, 0] == 1).all()


def gltf(indices=TRIANGLES, mode=4, **changes):
    data = np.array([(*c, 0) for c in CORNERS], "<f4").tobytes() + np.array(indices, "u1").tobytes()
    document = {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": "data:;base64," + base64.b64encode(data).decode()}],
        "bufferViews": [
            {"buffer": 0, "byteLength": 128, "byteStride": 16},
            {"buffer": 0, "byteOffset": 128, "byteLength": len(data) - 128},
        ],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 8},
            {"bufferView": 1, "componentType": 5121, "type": "SCALAR", "count": len(data) - 128},
        ],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1, "mode": mode}]}],
        "nodes": [{"mesh": 0, "scale": [-2, 1, 1]}],
        "scenes": [{"nodes": [0]}],
    }
    return json.dumps(document | changes)


def test_gltf_strips_and_buffers_beside_the_file(load, tmp_path):
    assert_box(load("a.gltf", gltf()), 48)
    assert load("a.gltf", gltf([0, 1, 2, 3], mode=5)).face_normals.tolist() == [[1, 0, 0]] * 2
    uri = json.loads(gltf())["buffers"][0]["uri"]
    (tmp_path / "a b.bin").write_bytes(base64.b64decode(uri.partition(",")[2]))
    assert_box(load("a.gltf", gltf(buffers=[{"uri": "a%20b.bin"}])), 48)


def package(inner=None, unit="centimeter", prefix=""):
    mesh = "".join('<vertex x="{}" y="{}" z="{}"/>'.format(*corner) for corner in CORNERS)
    mesh += "".join('<triangle v1="{}" v2="{}" v3="{}"/>'.format(*face) for face in TRIANGLES)
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(
            "_rels/.rels", '<a><Relationship Type="x/3dmodel" Target="/3D/a.model"/></a>'
        )
        archive.writestr("3D/b.model", f'<model><object id="1">{inner or mesh}</object></model>')
        archive.writestr(
            "3D/A.model",
            f'{prefix}<model unit="{unit}"><object id="1"><component p:path="/3D/b.model" '
            'objectid="1" transform="-1 0 0 0 1 0 0 0 1 0 0 0"/></object><item objectid="1"/>'
            '<item objectid="1" transform="1 0 0 0 1 0 0 0 1 0 0 10"/></model>',
        )
    return data.getvalue()


def test_3mf_components_in_other_parts(load):
    mesh = load("a.3mf", package())
    assert_box(mesh, 48_000)
    assert mesh.bounds.tolist() == [[-30, 5, -20], [-10, 145, 10]]
    assert mesh.metadata["up"] == "z"


DOUBLING = [{"children": [i + 1, i + 1]} for i in range(60)] + [{"mesh": 0}]
BAD = [
    ("a.obj", OBJ + "f 1 2 9", "vertex 9 of 8"),
    ("a.obj", OBJ + "f 0 1 2", "out of range"),
    ("a.obj", OBJ + "f -1 -2 -9", "out of range"),
    ("a.obj", OBJ + f"f 1 2 {10**30}", "whole number"),
    ("a.obj", OBJ.replace(".", ","), "commas"),
    ("a.obj", OBJ.replace("4.5", "inf"), "vertex 2 .* finite"),
    ("a.obj", OBJ + "v 1 2", "truncated"),
    ("a.obj", "# nothing\n", "no faces"),
    ("a.off", OFF[:-8], "truncated: 9 faces announced, 8 present"),
    ("a.off", OFF[:-3], "truncated"),
    ("a.off", f"OFF\n{10**15} 1 0\n0 0 0\n", "truncated"),
    ("a.off", f"OFF\n3 {10**9} 0\n", "limit"),
    ("a.off", OFF.replace("4 0 1", f"{10**12} 0 1"), "corners"),
    ("a.stl", STL[:900], "truncated"),
    ("a.stl", "<html>Not found</html>\n" * 9, "not an STL file"),
    ("a.stl", b"\0" * 50, "truncated"),
    ("a.stl", (CASES / "box_binary_says_solid.stl").read_bytes()[:400], "truncated"),
    ("a.ply", ply("<", MIXED)[:-9], "truncated: 9 faces announced, 8 present"),
    ("a.ply", ply(">", QUADS)[:330], "truncated"),
    ("a.ply", PLY[:60], "truncated"),
    ("a.ply", ply("<", [(0, 1, 8)]), "out of range"),
    ("a.glb", (CASES / "instances.glb").read_bytes()[:-20], "truncated"),
    ("a.gltf", gltf(extensionsRequired=["EXT_meshopt_compression"]), "meshopt"),
    ("a.gltf", gltf(nodes=[{"children": [0]}]), "contain themselves"),
    ("a.gltf", gltf(nodes=DOUBLING), "limit"),
    ("a.gltf", gltf(buffers=[{"uri": "../a.bin"}]), "outside"),
    ("a.gltf", gltf(buffers=[{"uri": "/a.bin"}]), "outside"),
    ("a.gltf", gltf(buffers=[{"uri": "gone.bin"}]), "gone.bin: no such file"),
    ("a.gltf", gltf([0, 1, 200]), "out of range"),
    ("a.gltf", gltf(mode=0), "no faces"),
    ("a.3mf", package()[:-30], "truncated"),
    ("a.3mf", package('<component objectid="1"/>'), "contain themselves"),
    ("a.3mf", package('<component objectid="2"/>'), "does not define"),
    ("a.3mf", package(unit="cubit"), "cubit"),
    ("a.3mf", package(prefix="<!DOCTYPE a>"), "forbids"),
    ("a.fbx", "x", r"\.obj"),
]


@pytest.mark.parametrize(("name", "data", "cause"), BAD, ids=range(len(BAD)))
def test_bad_files_name_themselves_and_the_cause(load, name, data, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        load(name, data)


def damage(data, random):
    at = random.integers(len(data))
    words = [b"", b"-", b"9" * 12, b" ", b"\n", b"\xff\xff", b"nan", b"1e308", b"0", b"[]"]
    match random.integers(3):
        case 0:
            return data[:at] + random.bytes(1) + data[at + 1 :]
        case 1:
            return data[:at] + words[random.integers(len(words))] + data[at + random.integers(4) :]
    return data[: at + 1]


SAMPLES = {"a.obj": (CASES / "u_concave_faces.obj").read_text(), "a.off": OFF, "a.stl": STL}
SAMPLES |= {"a.ply": ply("", MIXED), "b.ply": ply(">", MIXED), "c.ply": ply("<", QUADS)}
SAMPLES |= {"a.gltf": gltf(), "a.glb": (CASES / "instances.glb").read_bytes(), "a.3mf": package()}
SAMPLES |= {"b.stl": (CASES / "box_binary_says_solid.stl").read_bytes()}


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_files_load_or_are_refused(load, name, rounds=60):
    random, loaded = np.random.default_rng(0), 0
    data = SAMPLES[name].encode() if isinstance(SAMPLES[name], str) else SAMPLES[name]
    for _ in range(rounds):
        with suppress(InputError):
            stack = slice_mesh(load(name, damage(data, random)), planes=3)
            assert np.isfinite(stack.packed.points).all()
            loaded += 1
    assert 0 < loaded < rounds
