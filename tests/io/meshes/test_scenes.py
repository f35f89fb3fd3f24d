"""3MF as a print slicer builds it, and glTF as a viewer poses it."""

import base64
import json
import zipfile

import DracoPy
import numpy as np
import pytest
import trimesh

import loopdraw as ld
from loopdraw.io.meshes import load_triangles

CUBE, ROD = trimesh.creation.box([20, 20, 20]), trimesh.creation.box([10, 10, 30])
BOOLEANS = "http://schemas.3mf.io/3dmanufacturing/booleanoperations/2023/07"


def xml_object(number, mesh, kind="model"):
    vertices = "".join('<vertex x="{}" y="{}" z="{}"/>'.format(*v) for v in mesh.vertices)
    faces = "".join('<triangle v1="{}" v2="{}" v3="{}"/>'.format(*f) for f in mesh.faces)
    return f'<object id="{number}" type="{kind}"><mesh>{vertices}{faces}</mesh></object>'


@pytest.fixture
def load_3mf(tmp_path):
    def load(objects, build='<item objectid="3"/>', header="", **settings):
        with zipfile.ZipFile(tmp_path / "a.3mf", "w") as archive:
            archive.writestr("_rels/.rels", "<Relationships/>")
            archive.writestr("3D/3dmodel.model", f"<model {header}>{objects}{build}</model>")
            for name, text in settings.items():
                config = f'<config><object id="3">{text}</object></config>'
                archive.writestr(f"Metadata/{name}.config", config)
        return ld.load_mesh(tmp_path / "a.3mf")

    return load


@pytest.mark.parametrize(
    ("role", "volume"),
    [("negative_part", 7000), ("modifier_part", 8000), ("support_blocker", 8000)],
)
def test_bambu_parts_act_on_their_own_object_only(load_3mf, role, volume):
    components = '<component objectid="1"/><component objectid="2" transform="{}"/>'
    objects = xml_object(1, CUBE) + xml_object(2, ROD, "other")
    objects += f'<object id="3">{components.format("-1 0 0 0 1 0 0 0 1 10 0 0")}</object>'
    build = '<item objectid="3"/><item objectid="1" transform="1 0 0 0 1 0 0 0 1 0 0 21"/>'
    build += '<item objectid="1" printable="0"/>'
    parts = f'<part id="1" subtype="normal_part"/><part id="2" subtype="{role}"/>'
    mesh = load_3mf(objects, build, model_settings=parts)
    assert mesh.is_watertight
    assert mesh.volume == pytest.approx(volume + 8000)


@pytest.mark.parametrize(
    ("key", "value", "volume"),
    [
        ("volume_type", "NegativeVolume", 6000),
        ("volume_type", "ParameterModifier", 8000),
        ("volume_type", "SupportEnforcer", 8000),
        ("modifier", "1", 8000),
        ("volume_type", "ModelPart", 11000),
    ],
)
def test_prusa_volumes(load_3mf, key, value, volume):
    volumes = '<volume firstid="0" lastid="11"/><volume firstid="12" lastid="23">'
    volumes += f'<metadata key="{key}" value="{value}"/></volume>'
    mesh = load_3mf(xml_object(3, CUBE + ROD), Slic3r_PE_model=volumes)
    assert mesh.volume == pytest.approx(volume)


@pytest.mark.parametrize(
    ("operation", "volume"), [("union", 9000), ("difference", 6000), ("intersection", 2000)]
)
def test_boolean_shapes(load_3mf, operation, volume):
    shape = f'<object id="3"><b:booleanshape objectid="1" operation="{operation}">'
    shape += '<b:boolean objectid="2"/></b:booleanshape></object>'
    header = f'xmlns:b="{BOOLEANS}" requiredextensions="b"'
    mesh = load_3mf(xml_object(1, CUBE) + xml_object(2, ROD) + shape, header=header)
    assert mesh.volume == pytest.approx(volume)
    with pytest.raises(ld.InputError, match="not closed"):
        load_3mf(xml_object(1, CUBE.submesh([range(9)])[0]) + xml_object(2, ROD) + shape)


def test_an_unknown_required_extension_is_named(load_3mf):
    header = 'xmlns:p="urn:beamlattice" requiredextensions="p"'
    with pytest.raises(ld.InputError, match="extension urn:beamlattice"):
        load_3mf(xml_object(3, CUBE), header=header)


def test_3mf_output_stays_manifold_when_read_as_float32(tmp_path):
    near = trimesh.creation.box([20, 20, 20]).apply_translation([20 + 1e-7, 20 + 1e-7, 0])
    ld.save_mesh(CUBE + near, tmp_path / "a.3mf")
    vertices, faces, _ = load_triangles(tmp_path / "a.3mf")
    assert trimesh.Trimesh(vertices.astype(np.float32), faces).is_watertight
    assert np.abs(vertices - (CUBE + near).vertices).max() < 1e-5


class Gltf:
    """A document with the unit cube as its mesh, to which a test adds."""

    def __init__(self):
        self.cube = trimesh.creation.box()
        self.document = {"asset": {}, "buffers": [], "bufferViews": [], "accessors": []}
        attributes = {"POSITION": self.accessor(self.cube.vertices, "VEC3")}
        indices = self.accessor(self.cube.faces.ravel(), "SCALAR", "u1")
        self.primitive = {"attributes": attributes, "indices": indices}
        self.document["meshes"] = [{"primitives": [self.primitive]}]

    def view(self, data):
        number = len(self.document["buffers"])
        self.document["buffers"].append({"uri": f"data:;base64,{base64.b64encode(data).decode()}"})
        self.document["bufferViews"].append({"buffer": number, "byteLength": len(data)})
        return number

    def accessor(self, values, shape, kind="<f4"):
        view, code = self.view(np.array(values, kind).tobytes()), {"u1": 5121, "<f4": 5126}[kind]
        self.document["accessors"].append(
            {"bufferView": view, "componentType": code, "type": shape, "count": len(values)}
        )
        return len(self.document["accessors"]) - 1

    def load(self, folder, **fields):
        (folder / "a.gltf").write_text(json.dumps(self.document | fields))
        return ld.load_mesh(folder / "a.gltf")


@pytest.mark.parametrize(
    ("node", "height"), [({}, 2), ({"weights": [1]}, 3), ({"weights": [0]}, 1)]
)
def test_default_morph_weights(tmp_path, node, height):
    gltf = Gltf()
    gltf.primitive["targets"] = [
        {"POSITION": gltf.accessor(gltf.cube.vertices * [0, 2, 0], "VEC3")}
    ]
    gltf.document["meshes"][0]["weights"] = [0.5]
    assert gltf.load(tmp_path, nodes=[{"mesh": 0, **node}]).extents.tolist() == [1, height, 1]


def test_joints_alone_move_a_skinned_mesh(tmp_path):
    gltf = Gltf()
    weights = [[0.5, 0.5, 0, 0] if y > 0 else [1, 0, 0, 0] for y in gltf.cube.vertices[:, 1]]
    gltf.primitive["attributes"] |= {
        "JOINTS_0": gltf.accessor([[0, 1, 0, 0]] * 8, "VEC4", "u1"),
        "WEIGHTS_0": gltf.accessor(weights, "VEC4"),
    }
    lowered = trimesh.transformations.translation_matrix([0, -1, 0]).T
    skin = {"joints": [1, 2], "inverseBindMatrices": gltf.accessor([np.eye(4), lowered], "MAT4")}
    nodes = [
        {"mesh": 0, "skin": 0, "scale": [9, 9, 9]},
        {"children": [2], "translation": [5, 0, 0]},
        {"translation": [0, 3, 0]},
    ]
    mesh = gltf.load(tmp_path, nodes=nodes, skins=[skin])
    assert mesh.bounds.tolist() == [[4.5, -0.5, -0.5], [5.5, 1.5, 0.5]]


def test_a_hidden_node_hides_its_children(tmp_path):
    hidden = {"children": [2], "extensions": {"KHR_node_visibility": {"visible": False}}}
    nodes = [{"mesh": 0}, hidden, {"mesh": 0, "scale": [3, 3, 3]}]
    assert Gltf().load(tmp_path, nodes=nodes).volume == pytest.approx(1)


def test_draco(tmp_path):
    gltf = Gltf()
    uv = gltf.cube.vertices[:, :2] + 0.5
    data = DracoPy.encode(gltf.cube.vertices, gltf.cube.faces, tex_coord=uv)
    numbers = {
        each["num_components"]: each["unique_id"] for each in DracoPy.decode(data).attributes
    }
    gltf.primitive["attributes"]["TEXCOORD_0"] = gltf.accessor(uv, "VEC2")
    for accessor in gltf.document["accessors"]:
        del accessor["bufferView"]
    attributes = {"POSITION": numbers[3], "TEXCOORD_0": numbers[2]}
    draco = {"bufferView": gltf.view(data), "attributes": attributes}
    gltf.primitive["extensions"] = {"KHR_draco_mesh_compression": draco}
    mesh = gltf.load(tmp_path, extensionsRequired=["KHR_draco_mesh_compression"])
    assert mesh.volume == pytest.approx(1, rel=1e-3)
    assert mesh.visual.uv == pytest.approx(mesh.vertices[:, :2] * [1, -1] + 0.5, abs=1e-3)
    draco["bufferView"] = gltf.view(data[:20])
    with pytest.raises(ld.InputError, match="Draco-compressed data is damaged"):
        gltf.load(tmp_path)


@pytest.mark.parametrize("first", ["obj", "ply", "stl", "glb", "3mf"])
@pytest.mark.parametrize(("last", "height"), [("3mf", 120), ("stl", 120), ("glb", 0.12)])
def test_units_and_up_pass_through_every_format(tmp_path, first, last, height):
    cup = trimesh.creation.box([4, 12, 5])
    cup.metadata.update(units="centimeters", up="z")
    ld.save_mesh(cup, tmp_path / f"a.{first}")
    ld.slice_mesh(ld.load_mesh(tmp_path / f"a.{first}"), planes=4).save(tmp_path / "a.json")
    ld.save_mesh(ld.load_stack(tmp_path / "a.json").to_mesh(), tmp_path / f"b.{last}")
    assert ld.load_mesh(tmp_path / f"b.{last}").extents == pytest.approx(cup.extents * height / 12)


def test_a_stated_up_axis_gives_way_only_to_the_users(tmp_path):
    ld.save_mesh(
        trimesh.Trimesh(ROD.vertices, ROD.faces, metadata={"units": "mm"}),
        tmp_path / "a.stl",
        up="z",
    )
    assert ld.load_mesh(tmp_path / "a.stl", assume_up="x").extents.argmax() == 2
    assert ld.load_mesh(tmp_path / "a.stl", up="y").extents.argmax() == 1
