import ast
import inspect
import io
import json
import re
import zipfile
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode
from xml.etree import ElementTree

import numpy as np
import pytest
import trimesh

from loopdraw import (
    InputError,
    LoopStack,
    Pin,
    Scale,
    Stretch,
    Transplant,
    edit,
    make_shape,
    render,
    slice_mesh,
)
from loopdraw.geometry.frames import turn_from_y_up
from loopdraw.geometry.polygons import centroid, circle, signed_area
from loopdraw.limits import MAX_UPLOAD_BYTES
from loopdraw.studio import StudioServer
from loopdraw.studio.bases import mesh_base, solid_base
from loopdraw.studio.messages import reworded

SQUARE = np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])
TOWER = LoopStack("y", np.arange(8.0), [[SQUARE]] * 8)
STEP = {"label": "Wider", "planes": [3], "edits": [{"edit": "scale", "plane": 3, "factor": 1.5}]}
COLUMN = LoopStack("y", np.arange(5, 100, 10.0), [[circle((0, 0), 25)]] * 10)
VERSION_1 = """{"format": "loopdraw-studio", "version": 1, "model": "vases", "title": "wedge",
  "base": {"format": "loopdraw-stack", "version": 1, "axis": "y", "heights": [0, 1],
           "loops": [[[[0, 0], [1, 0], [0, 1]]], [[[0, 0], [1, 0], [0, 1]]]]},
  "steps": [{"label": "Move", "edits": [{"edit": "shift", "plane": 1, "offset": [0.1, 0]}]}],
  "pins": [0]}"""


def send(server, route, body=None, **headers):
    connection = HTTPConnection(*server.server_address)
    payload = json.dumps(body) if isinstance(body, dict) else body
    connection.request("GET" if body is None else "POST", route, payload, headers)
    response = connection.getresponse()
    data = response.read()
    connection.close()
    is_json = response.headers["Content-Type"] == "application/json"
    return response.status, json.loads(data) if is_json else data


def upload(server, name, data, action="open", **options):
    return send(server, f"/api/{action}?{urlencode({'name': name, **options})}", data)


def work_on(server, base, *edits, model="vases"):
    """Work with a step for each edit."""
    steps = [{"label": each["edit"], "planes": [], "edits": [each]} for each in edits]
    digest = server.workshop.add_base(base)
    return {"model": model, "title": "t", "base": digest, "steps": steps, "pins": []}


def unpack(data):
    file = io.BytesIO(data)
    header = json.loads(file.read(int.from_bytes(file.read(4), "little")))
    for name, kind, size in header.pop("arrays"):
        header[name] = np.frombuffer(file.read(size * np.dtype(kind).itemsize), kind)
    return header


def read_independently(data, format):
    if format != "3mf":  # for which trimesh needs lxml
        return trimesh.load(io.BytesIO(data), format, force="mesh")
    model = ElementTree.fromstring(zipfile.ZipFile(io.BytesIO(data)).read("3D/3dmodel.model"))
    vertices = [[float(node.get(k)) for k in "xyz"] for node in model.iterfind(".//{*}vertex")]
    faces = [[int(node.get(f"v{k}")) for k in "123"] for node in model.iterfind(".//{*}triangle")]
    return trimesh.Trimesh(vertices, faces)


def stack_of(server, work):
    return LoopStack.from_document(unpack(send(server, "/api/shape", {"work": work})[1])["stack"])


@pytest.fixture
def work(server):
    return work_on(server, TOWER.to_document()) | {"steps": [STEP], "pins": [2]}


def test_it_listens_on_loopback_and_answers_to_its_own_names(server):
    assert server.server_address[0] == "127.0.0.1"
    own = f"localhost:{server.server_port}"
    assert send(server, "/", Host=own, Origin=f"http://{own}")[0] == 200


@pytest.mark.parametrize(("route", "body"), [("/", None), ("/api/hello", {})])
@pytest.mark.parametrize(
    "header",
    [
        {"Host": "other.invalid"},
        {"Host": "127.0.0.1:1"},
        {"Origin": "http://other.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_gets_403(server, route, body, header):
    assert send(server, route, body, **header)[0] == 403


def test_the_page_names_no_path_on_the_server(server, tmp_path):
    assert send(server, "/../server.py")[0] == 404
    status, answer = send(server, "/api/samples", {"model": str(tmp_path), "count": 1, "seed": 0})
    assert (status, "no model" in answer["error"]) == (400, True)

    TOWER.save(donor := tmp_path / "donor.loops.json")
    transplant = {"edit": "transplant", "donor": str(donor), "planes": [1]}
    work = work_on(server, TOWER.to_document(), transplant)
    status, answer = send(server, "/api/shape", {"work": work})
    assert (status, "names the file" in answer["error"]) == (400, True)

    assert upload(server, str(tmp_path / "made.loops.json"), donor.read_bytes())[0] == 200
    beside = json.dumps([[str(tmp_path / "made.mtl"), 1]])
    assert upload(server, "a.obj", b"v 0 0 0 ", beside=beside)[0] == 400
    base = mesh_base(COLUMN.to_mesh())
    base["files"][str(tmp_path / "made.png")] = ""
    assert send(server, "/api/shape", {"work": work_on(server, base)})[0] == 400
    assert list(tmp_path.iterdir()) == [donor]


def test_an_upload_cannot_point_at_another_file(server, tmp_path):
    files = trimesh.creation.box().export(file_type="gltf")
    scene = json.loads(files.pop("model.gltf"))
    for buffer in scene["buffers"]:
        (tmp_path / buffer["uri"]).write_bytes(files[buffer["uri"]])
        buffer["uri"] = str(tmp_path / buffer["uri"])
    assert upload(server, "box.gltf", json.dumps(scene))[0] == 400

    (tmp_path / "cells.raw").write_bytes(bytes([1] * 27))
    fields = "type: uint8\ndimension: 3\nsizes: 3 3 3\nencoding: raw"
    header = f"NRRD0004\n{fields}\ndata file: {tmp_path / 'cells.raw'}\n\n"
    assert upload(server, "cells.nrrd", header)[0] == 400

    (tmp_path / "red.mtl").write_text("newmtl red\nKd 1 0 0\n")
    box = trimesh.creation.box().export(file_type="obj")
    work = upload(server, "box.obj", f"mtllib {tmp_path / 'red.mtl'}\nusemtl red\n{box}")[1]
    assert unpack(send(server, "/api/shape", {"work": work})[1])["groups"][0]["colour"] is None


def test_too_large_an_upload_is_refused_unread(server):
    length = {"Content-Length": str(MAX_UPLOAD_BYTES + 1)}
    status, answer = send(server, "/api/open?name=a.stl", b"", **length)
    assert (status, "limit" in answer["error"]) == (413, True)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("notes.txt", b"hello", ".stl"),
        ("empty.obj", b"", "empty"),
        ("cut.json", b"{", "JSON"),
        ("w.json", VERSION_1.replace('"version": 1, "model"', '"version": 3, "model"'), "newer"),
        ("w.json", VERSION_1.replace('"plane": 1', '"plane": 7'), "0 to 1"),
        ("w.json", VERSION_1.replace('"pins"', '"pens"'), "pins"),
        ("w.json", VERSION_1.replace('"vases"', '"mugs"'), "no model 'mugs'"),
    ],
)
def test_a_bad_upload_is_named_with_its_cause(server, name, data, cause):
    status, answer = upload(server, name, data)
    assert status == 400
    assert answer["error"].startswith(name)
    assert cause in answer["error"]


@pytest.mark.parametrize("body", [b"[1", b"3", {}, {"work": 1}])
def test_a_malformed_request_gets_400(server, body):
    assert send(server, "/api/shape", body)[0] == 400


def test_work_is_saved_and_reopened_whatever_its_name(server, work):
    saved = send(server, "/api/download", {"work": work, "format": "work"})[1]
    assert upload(server, "t.studio (1).json", saved) == (200, work)
    assert upload(server, "wedge.studio.json", VERSION_1)[1]["steps"][0]["planes"] == [1]


def test_a_base_that_the_server_lacks_is_asked_for(server, work):
    assert send(server, "/api/shape", {"work": work | {"base": "x"}}) == (409, {"missing": "x"})


def test_version_1_work_keeps_every_edited_plane_as_it_was(server, work):
    shift = {"label": "Move", "edits": [{"edit": "shift", "plane": 4, "offset": [0.5, 0]}]}
    old = work | {"format": "loopdraw-studio", "version": 1, "steps": [STEP, shift]}
    opened = upload(server, "t.studio.json", json.dumps(old | {"base": TOWER.to_document()}))[1]
    loops = stack_of(server, opened).loops
    assert np.allclose(loops[3:5], [[1.5 * SQUARE], [SQUARE + np.array([0.5, 0])]])


@pytest.mark.parametrize("family", ["vases", "sofas", "chairs"])
def test_a_mesh_gets_the_model_of_its_kind(server, family):
    data = make_shape(family, 1).export(file_type="ply")
    work = upload(server, "Shape v1.2.PLY", data)[1]
    assert (work["title"], work["model"]) == ("Shape v1.2", family)


def test_edits_keep_a_mesh_from_a_model_with_another_axis(server):
    work = work_on(server, mesh_base(COLUMN.to_mesh()), *STEP["edits"])
    assert send(server, "/api/change_model", {"work": work, "model": "chairs"})[0] == 200
    status, answer = send(server, "/api/change_model", {"work": work, "model": "sofas"})
    assert (status, "along x" in answer["error"]) == (400, True)


@pytest.mark.parametrize("format", ["stl", "obj"])
@pytest.mark.parametrize("up", ["y", "z"])
@pytest.mark.parametrize("family", ["vases", "sofas", "chairs"])
def test_a_file_stands_and_faces_as_its_model_does_but_is_downloaded_as_it_lay(
    server, family, up, format
):
    shape = make_shape(family, 100_001)  # which the recogniser has not seen
    points = shape.vertices[:, ::-1] * (-1, 1, 1) + (3, 0, 1)
    lying = trimesh.Trimesh(turn_from_y_up(points, up), shape.faces)
    work = upload(server, f"a.{format}", lying.export(file_type=format))[1]
    opened = server.workshop.result(work).shape
    assert (work["model"], opened.metadata["up"]) == (family, up)
    if family != "vases":
        offset = opened.center_mass - opened.bounds.mean(axis=0)
        assert offset == pytest.approx(shape.center_mass, abs=1e-4)
    data = send(server, "/api/download", {"work": work, "format": format})[1]
    assert read_independently(data, format).center_mass == pytest.approx(
        lying.center_mass, abs=1e-4
    )


def test_variations_of_a_turned_sofa_stay_in_its_place(server):
    sofa = make_shape("sofas", 100_001)
    lying = trimesh.Trimesh(sofa.vertices[:, ::-1] * (-1, 1, 1) + (3, 0, 1), sofa.faces)
    work = upload(server, "a.obj", lying.export(file_type="obj"))[1]
    request = {"work": work, "donor": work, "share": 0.5}
    bases = [send(server, "/api/blend", request)[1]]
    request = {"work": work, "keep": [], "count": 1, "seed": 0, "strength": 0.2}
    for base in bases + send(server, "/api/variations", request)[1]:
        data = send(server, "/api/download", {"work": work | {"base": base}, "format": "obj"})[1]
        assert read_independently(data, "obj").bounds == pytest.approx(lying.bounds, abs=0.08)


@pytest.mark.parametrize(("format", "up"), [("stl", "z"), ("obj", "y")])
def test_a_shape_of_no_family_stands_as_is_usual_in_its_format(server, format, up):
    table = make_shape("objects", 100_001, "table")
    work = upload(server, f"a.{format}", table.export(file_type=format))[1]
    assert (work["model"], server.workshop.result(work).shape.metadata["up"]) == ("general", up)


@pytest.mark.parametrize("format", ["stl", "obj", "ply", "glb", "3mf"])
def test_each_format_is_a_solid_of_the_height_asked_and_opens_upright(server, work, format):
    data = send(server, "/api/download", {"work": work, "format": format, "height_mm": 80})[1]
    height = 0.08 if format == "glb" else 80
    solid = read_independently(data, format)
    assert (solid.is_volume, solid.extents.max()) == (True, pytest.approx(height, rel=1e-3))
    reopened = server.workshop.result(upload(server, f"a.{format}", data)[1]).shape
    assert reopened.extents[1] == pytest.approx(height, rel=1e-3)


def test_the_surface_shown_is_the_one_downloaded(server, work):
    shown = unpack(send(server, "/api/shape", {"work": work})[1])
    points = shown["points"].reshape(-1, 4)[:, :3] * shown["frame"]["size"]
    data = send(server, "/api/download", {"work": work, "format": "stl"})[1]
    volume = trimesh.Trimesh(points, shown["triangles"].reshape(-1, 3)).volume
    assert volume == pytest.approx(trimesh.load(io.BytesIO(data), "stl").volume, rel=1e-5)


def test_a_drags_field_previews_what_the_edit_makes(server):
    chair = make_shape("chairs", 1)
    stack = slice_mesh(chair)
    leg = {"height": stack.heights[4], "at": centroid(stack.loops[4][0]).tolist(), "reach": 0.2}
    scale = Scale(factor=np.exp(0.3), follow="family", **leg)
    work = work_on(server, mesh_base(chair), model="chairs")
    field = unpack(send(server, "/api/drag", {"work": work, "edits": [scale.to_document()]})[1])
    points, influence = field["points"].reshape(-1, 4)[:, :2], field["influence"].reshape(-1, 3)
    coefficients = field["table"]["values"][np.abs(np.add(field["table"]["rows"], -0.3)).argmin()][
        0
    ]
    family = [field[name].reshape(-1, 4) @ coefficients for name in ("familyU", "familyV")]
    moves = np.expm1(0.3 * influence[:, :1]) * (points - influence[:, 1:]) + np.transpose(family)
    previewed = (points + moves) * field["frame"]["size"] + field["frame"]["centre"][:2]
    result = server.workshop.result(work)
    made = edit(result.shape, scale, result.model)
    assert np.allclose(previewed, made.vertices[:, [2, 0]], atol=1e-5)


def test_later_edits_are_carried_over_when_one_is_removed(server):
    stretch = Stretch((0, 30), 2).to_document()
    scale = {"edit": "scale", "height": 79.625, "factor": 1.4, "reach": 200}
    ring = {"edit": "insert", "height": 79.625, "outline": circle((0, 45), 3).tolist()}
    pull = {"edit": "shift", "height": 79.625, "at": [0, 45], "offset": [0, 4], "follow": "part"}
    work = work_on(server, mesh_base(COLUMN.to_mesh()), stretch, scale, ring, pull)
    for _ in range(2):
        answer = send(server, "/api/remove", {"work": work, "index": 0})[1]
        assert answer["lost"] == []
        work |= {"steps": answer["steps"]}
    stack = stack_of(server, work)
    body, handle = stack.loops[19]
    assert (stack.extent, body.max()) == (pytest.approx((0, 100)), pytest.approx(25))
    assert centroid(handle) == pytest.approx((0, 39), abs=0.3)
    assert send(server, "/api/remove", {"work": work, "index": 0})[1] == {"steps": [], "lost": [1]}


@pytest.mark.parametrize("sides", [False, True])
def test_a_transplant_of_all_loops_brings_sections_as_well_as_handles(server, sides):
    ring = {"edit": "insert", "plane": 20, "outline": circle((0, 48), 3).tolist()}
    swelling = {"edit": "scale", "plane": 20, "factor": 1.4, "reach": 20}
    work = work_on(server, solid_base(COLUMN))
    donor = work_on(server, solid_base(COLUMN), swelling, ring)
    request = {"work": work, "donor": donor, "planes": [19, 20, 21], "sides": sides, "keep": []}
    edits = send(server, "/api/transplant", request)[1]
    body, _ = stack_of(server, work | {"steps": [{"edits": edits}]}).loops[20]
    assert (signed_area(body) > 1.5 * np.pi * 25**2) != sides


def test_a_mirrored_transplant_brings_a_handle_to_both_sides_and_spares_pins(server):
    ring = {"edit": "insert", "plane": 20, "outline": circle((0, 48), 3).tolist()}
    swelling = {"edit": "scale", "plane": 20, "factor": 1.4, "reach": 20}
    work = work_on(server, solid_base(COLUMN))
    donor = work_on(server, solid_base(COLUMN), swelling, ring)
    request = {"work": work, "donor": donor, "planes": [19, 20, 21], "sides": False, "keep": [17]}
    edits = send(server, "/api/transplant", request | {"mirror": "x"})[1]
    loops = stack_of(server, work | {"steps": [{"edits": edits}]}).loops
    left, right = sorted(centroid(loop)[1] for loop in loops[20][1:])
    assert -left == pytest.approx(right, abs=0.2)
    assert np.ptp(loops[17][0][:, 0]) == pytest.approx(50, abs=0.2)


def test_a_delete_at_a_root_goes_with_its_handle_and_never_cuts_the_body(server):
    ring = {"edit": "insert", "plane": 20, "outline": circle((0, 38), 3).tolist()}
    work = work_on(server, solid_base(COLUMN), ring)
    loops = stack_of(server, work).loops
    merged = next(k for k in range(20, 40) if len(loops[k]) == 1)
    delete = {"edit": "delete", "plane": merged, "at": [0, loops[merged][0][:, 1].max() - 1]}
    work = work_on(server, solid_base(COLUMN), ring, delete)
    assert send(server, "/api/remove", {"work": work, "index": 0})[1] == {"steps": [], "lost": [1]}


def test_removing_a_stretch_takes_later_pins_and_transplants_along(server):
    stretch = Stretch((0, 50), 3).to_document()  # plane k is then at 5 k + 2.5
    scale = Scale(36, 1.2, keep=[Pin(height=162.5)]).to_document()
    transplant = Transplant(slice_mesh(make_shape("vases", 1)), [24, 25]).to_document()
    work = work_on(server, solid_base(COLUMN), stretch, scale, transplant)
    heights = unpack(send(server, "/api/shape", {"work": work})[1])["baseHeights"]
    assert (heights[9], heights[32]) == (pytest.approx(17, abs=1), pytest.approx(62.5))
    steps = send(server, "/api/remove", {"work": work, "index": 0})[1]["steps"]
    (scale,), (transplant,) = (step["edits"] for step in steps)
    assert scale["keep"][0]["height"] == pytest.approx(62.5, abs=1.3)
    assert transplant["planes"] == [15, 16]


def test_messages_name_no_flags(server, work):
    status, answer = send(server, "/api/vessel", {"work": work, "height_mm": 5, "wall_mm": 40})
    assert (status, "thinner walls" in answer["error"]) == (400, True)
    assert "--" not in answer["error"]

    package = Path(inspect.getfile(InputError)).parent
    for path in (each for name in ("geometry", "io") for each in (package / name).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and ast.unparse(node.func) in ("InputError", "warn"):
                assert not re.search("--[a-z]", reworded(ast.unparse(node))), path


def test_a_named_model_comes_first_and_hides_no_bundled_one(server, tmp_path):
    server.models.loop_model("vases").save(tmp_path / "vases")
    with StudioServer(tmp_path / "vases", port=0) as named:
        assert named.models.names[:2] == ["./vases", "vases"]
        shapes = [make_shape(family, 100_001) for family in ("vases", "chairs")]
        assert [*map(named.models.fitting_as_it_faces, shapes)] == ["./vases", "chairs"]


def test_a_port_in_use_is_reported(server):
    with pytest.raises(InputError, match="--port"):
        StudioServer(port=server.server_port)


def test_a_photo_becomes_work_that_can_be_edited(server):
    pytest.importorskip("transformers")
    photo = io.BytesIO()
    render(make_shape("chairs", 0), 137, shadow=False, background=None).save(photo, "PNG")
    status, work = upload(server, "chair.png", photo.getvalue(), "photo", model="chair-photo")
    if status == 400 and "download" in work["error"]:
        pytest.skip(work["error"])
    assert (work["model"], work["title"]) == ("chairs", "chair")
    assert stack_of(server, work | {"steps": [STEP]}) != stack_of(server, work)
