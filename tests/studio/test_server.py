import io
import json
from http.client import HTTPConnection
from urllib.parse import urlencode

import numpy as np
import pytest
import trimesh

from loopdraw import InputError, LoopStack, make_shape, render
from loopdraw.limits import MAX_UPLOAD_BYTES
from loopdraw.studio import StudioServer

SQUARE = np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])
TOWER = LoopStack("y", np.arange(8.0), [[SQUARE]] * 8)
STEP = {"label": "Wider", "planes": [3], "edits": [{"edit": "scale", "plane": 3, "factor": 1.5}]}
WORK = {"model": "vases", "title": "t", "base": TOWER.to_document(), "steps": [STEP], "pins": [2]}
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


def upload(server, name, data, **options):
    return send(server, f"/api/open?{urlencode({'name': name, 'model': 'vases', **options})}", data)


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
    edits = [{"edit": "transplant", "donor": str(donor), "planes": [1]}]
    status, answer = send(server, "/api/edit", WORK | {"edits": edits})
    assert (status, "names the file" in answer["error"]) == (400, True)

    assert upload(server, str(tmp_path / "made.loops.json"), donor.read_bytes())[0] == 200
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


@pytest.mark.parametrize("body", [b"[1", b"3", {}, {"stack": 1}])
def test_a_malformed_request_gets_400(server, body):
    assert send(server, "/api/surface", body)[0] == 400


def test_work_is_saved_and_reopened_whatever_its_name(server):
    saved = send(server, "/api/download", {"work": WORK, "format": "work"})[1]
    assert upload(server, "t.studio (1).json", saved) == (200, WORK)
    assert upload(server, "wedge.studio.json", VERSION_1)[1]["steps"][0]["planes"] == [1]


def test_version_1_work_keeps_every_edited_plane_as_it_was(server):
    shift = {"label": "Move", "edits": [{"edit": "shift", "plane": 4, "offset": [0.5, 0]}]}
    old = WORK | {"format": "loopdraw-studio", "version": 1, "steps": [STEP, shift]}
    work = upload(server, "t.studio.json", json.dumps(old))[1]
    edits = [edit for step in work["steps"] for edit in step["edits"]]
    loops = send(server, "/api/edit", work | {"edits": edits})[1]["stack"]["loops"]
    assert np.allclose(loops[3:5], [[1.5 * SQUARE], [SQUARE + np.array([0.5, 0])]])


def test_an_uploaded_mesh_keeps_its_place_and_is_turned_upright(server):
    box = trimesh.creation.box((10, 20, 30)).apply_translation((100, 0, 0))
    work = upload(server, "Box v1.2.STL", box.export(file_type="stl"), up="z")[1]
    assert work["title"] == "Box v1.2"
    assert np.allclose(
        LoopStack.from_document(work["base"]).bounds, [[95, -15, -10], [105, 15, 10]]
    )


@pytest.mark.parametrize("format", ["stl", "obj", "glb", "3mf"])
def test_each_format_is_a_solid_of_the_height_asked(server, format):
    data = send(server, "/api/download", {"work": WORK, "format": format, "height_mm": 80})[1]
    solid = LoopStack.from_document(upload(server, f"a.{format}", data)[1]["base"])
    assert np.ptp(solid.bounds, axis=0).max() == pytest.approx(
        0.08 if format == "glb" else 80, rel=1e-3
    )


def test_the_surface_is_the_solid_in_the_frame_asked(server):
    frame = {"centre": [0, 3.5, 0], "size": 8}
    data = io.BytesIO(send(server, "/api/surface", {"stack": TOWER.to_document(), **frame})[1])
    count = int.from_bytes(data.read(4), "little")
    points = np.frombuffer(data.read(24 * count), "<f4").reshape(-1, 6)
    mesh = trimesh.Trimesh(points[:, :3], np.frombuffer(data.read(), "<u4").reshape(-1, 3))
    assert mesh.volume == pytest.approx(2 * 2 * 8 / 8**3, rel=1e-3)
    assert np.allclose(mesh.bounds[:, 1], [-0.5, 0.5], atol=1e-3)


def test_a_named_model_comes_first_and_hides_no_bundled_one(server, tmp_path):
    server.models.loop_model("vases").save(tmp_path / "vases")
    with StudioServer(tmp_path / "vases", port=0) as named:
        assert named.models.names[:2] == ["./vases", "vases"]


def test_a_port_in_use_is_reported(server):
    with pytest.raises(InputError, match="--port"):
        StudioServer(port=server.server_port)


def test_a_photo_becomes_work_that_can_be_edited(server):
    pytest.importorskip("transformers")
    if server.models.photo_name is None:
        pytest.skip("no model for photos is bundled")
    photo = io.BytesIO()
    render(make_shape("chairs", 0), 137, shadow=False, background=None).save(photo, "PNG")
    status, work = upload(server, "chair.png", photo.getvalue())
    if status == 400 and "download" in work["error"]:
        pytest.skip(work["error"])
    assert (work["model"], work["title"]) == ("chair-photo", "chair")
    edited = send(
        server, "/api/edit", work | {"edits": [{"edit": "scale", "plane": 20, "factor": 2}]}
    )
    assert edited[1]["stack"]["loops"][19] != work["base"]["loops"][19]
