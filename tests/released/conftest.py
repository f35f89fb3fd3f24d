"""Small stand-ins for the files and variables that the released programs assume."""

import numpy as np
import pytest
import trimesh

import loopdraw as ld
from loopdraw.geometry.polygons import circle

DRAWING = (
    '<svg xmlns="http://www.w3.org/2000/svg"><path d="M0 0 5 2 10 0 8 5 10 10 5 8 0 10Z"/></svg>'
)


def write_structure_set(path):
    pydicom = pytest.importorskip("pydicom")

    def item(**fields):
        dataset = pydicom.Dataset()
        dataset.update(fields)
        return dataset

    contours = [
        item(
            ContourGeometricType="CLOSED_PLANAR",
            ContourData=[f"{x:.2f}" for u, v in circle((0, 0), radius) for x in (u, v, 3 * k)],
        )
        for k, radius in enumerate((10, 14, 15, 12))
    ]
    item(
        Modality="RTSTRUCT",
        StructureSetROISequence=[item(ROINumber=1, ROIName="Heart")],
        ROIContourSequence=[item(ReferencedROINumber=1, ContourSequence=contours)],
    ).save_as(path, implicit_vr=True)


def small_shape(family, seed, style=None):
    """A procedural shape of few faces, standing on y = 0 with longest side 1."""
    mesh = ld.slice_mesh(ld.make_shape(family, seed, style), planes=16, points=12).to_mesh()
    mesh.apply_scale(1 / mesh.extents.max())
    return mesh.apply_translation([0, -mesh.bounds[0, 1], 0])


@pytest.fixture(scope="session")
def stand_in_files(tmp_path_factory, vase_model):
    folder = tmp_path_factory.mktemp("stand-ins")
    vase, chair = small_shape("vases", 2, "urn"), small_shape("chairs", 0)
    meshes = {"vase.obj": vase, "cup.stl": vase, "chair.off": chair, "sofa.off": chair}
    meshes["amphora.obj"] = ld.make_shape("vases", 2, "amphora")
    for name, mesh in meshes.items():
        mesh.export(folder / name)
    for seed in range(4):
        mesh = small_shape("vases", seed)
        for name in ("meshes", "chairs", "my-meshes", "my-vases", "my-sofas", "my-chairs"):
            ld.save_mesh(mesh, folder / name / ("train" if seed else "val") / f"{seed}.ply")
    ld.slice_mesh(vase).save(folder / "vase.loops.json")
    ld.render(chair, 160, shadow=False).convert("RGB").save(folder / "photo.jpg")
    for name in ("logo.svg", "star.svg"):
        (folder / name).write_text(DRAWING)
    write_structure_set(folder / "rtss.dcm")
    vase_model.save(folder / "my-model")
    return folder


@pytest.fixture
def stand_in_variables(stand_in_files, vase_model):
    import loopdraw.geometry.meshing
    import loopdraw.io.labels

    mesh = ld.load_mesh(stand_in_files / "vase.obj")
    stack, clouds = ld.slice_mesh(mesh), np.random.default_rng(0).random((4, 50, 3))
    return {
        **{"ld": ld, "loopdraw": loopdraw, "model": vase_model, "edits": [], "path": "a.nrrd"},
        **{"mesh": mesh, "vertices": mesh.vertices, "faces": mesh.faces, "stack": stack},
        **{"shape": mesh, "shapes": [mesh, stack], "names": ["mesh", "stack"]},
        **{"other": trimesh.creation.box(), "sample_clouds": clouds[:2], "real_clouds": clouds[2:]},
    }
