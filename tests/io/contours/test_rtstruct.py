import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from loopdraw import (
    InputError,
    InputWarning,
    LoopStack,
    load_mesh,
    load_shape,
    load_stack,
    save_stack,
)
from loopdraw.cli.app import main
from loopdraw.errors import collecting_warnings
from loopdraw.geometry.frames import turn_from_y_up
from loopdraw.geometry.polygons import circle, signed_area
from loopdraw.io.stacks import load_body

pydicom = pytest.importorskip("pydicom")

UNIT = np.array([(-1.0, -1), (1, -1), (1, 1), (-1, 1)])


def item(**fields):
    dataset = pydicom.Dataset()
    dataset.update(fields)
    return dataset


def contour(ring, z, kind="CLOSED_PLANAR", turn=None):
    points = np.column_stack([ring, np.full(len(ring), z)])
    points = points if turn is None else turn.apply(points)
    return item(ContourGeometricType=kind, ContourData=[f"{x:.3f}" for x in points.ravel()])


def written(folder, **structures):
    numbered = list(enumerate(structures.items(), 1))
    dataset = item(
        Modality="RTSTRUCT",
        StructureSetROISequence=[item(ROINumber=n, ROIName=name) for n, (name, _) in numbered],
        ROIContourSequence=[
            item(ReferencedROINumber=n, ContourSequence=c) for n, (_, c) in numbered[::-1]
        ],
    )
    dataset.save_as(folder / "set.dcm", implicit_vr=True)
    return folder / "set.dcm"


def keyhole(inner):
    return np.vstack([5 * UNIT, 5 * UNIT[:1], inner, inner[:1]])


@pytest.mark.parametrize(
    ("rings", "kind", "areas"),
    [
        ([UNIT, 5 * UNIT[::-1], 3 * UNIT], "CLOSED_PLANAR", [100, -36, 4]),
        ([keyhole(3 * UNIT[[0, 3, 2, 1]]), UNIT], "CLOSED_PLANAR", [100, -36, 4]),
        ([keyhole(3 * UNIT)], "CLOSED_PLANAR", [100, -36]),
        ([5 * UNIT, 5 * UNIT], "CLOSED_PLANAR", [100]),
        ([5 * UNIT, 5 * UNIT + [5, 0]], "CLOSED_PLANAR", [150]),
        ([5 * UNIT, 5 * UNIT + [5, 0]], "CLOSEDPLANAR_XOR", [50, 50]),
    ],
)
def test_contours_on_one_plane(tmp_path, rings, kind, areas):
    stack = load_stack(written(tmp_path, A=[contour(r, z, kind) for z in (3, 0) for r in rings]))
    assert (stack.axis, stack.extent) == ("z", (-1.5, 4.5))
    assert [signed_area(loop) for loop in stack.loops[0]] == pytest.approx(areas)


@pytest.mark.parametrize(
    ("levels", "empty"),
    [
        ([0, 2, 4, 20, 22], [6, 8, 10, 12, 14, 16, 18]),
        ([0, 2, 6, 8, 10], [4]),
        ([0, 1, 2, 3, 4, 9, 14, 19], []),
    ],
)
def test_gaps_stay_gaps_but_thicker_slices_are_none(tmp_path, levels, empty):
    stack = load_stack(written(tmp_path, A=[contour(UNIT, z) for z in levels]))
    assert [z for z, loops in zip(stack.heights, stack.loops) if not loops] == empty


def test_one_plane_is_as_thick_as_the_scan(tmp_path):
    path = written(tmp_path, Body=[contour(UNIT, z) for z in (0, 3, 6)], Spot=[contour(UNIT, 3)])
    assert load_stack(path, " spot").extent == (1.5, 4.5)


def test_tilted_planes_are_sliced_along_z(tmp_path):
    turn = Rotation.from_euler("x", 30, degrees=True)
    stack = load_stack(written(tmp_path, A=[contour(5 * UNIT, z, turn=turn) for z in range(10)]))
    mesh = stack.to_mesh()
    assert stack.axis == "z"
    assert mesh.volume == pytest.approx(1000, rel=0.03)
    assert mesh.center_mass == pytest.approx(turn.apply([0, 0, 4.5]), abs=0.1)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        (None, "pick one.*'Heart'"),
        ("Hart", "no structure 'Hart'.*'Heart', 'Bare'"),
        ("Bare", "no contours"),
        ("Iso", "only points"),
    ],
)
def test_messages(tmp_path, name, message):
    path = written(tmp_path, Heart=[contour(UNIT, 0)], Bare=[], Iso=[contour(UNIT[:1], 0, "POINT")])
    with pytest.raises(InputError, match=f"set.dcm.*{message}"):
        load_stack(path, name)


def test_a_cut_file_is_refused(tmp_path):
    path = written(tmp_path, A=[contour(UNIT, z) for z in range(5)])
    data = path.read_bytes()
    for size in range(10, len(data), 23):
        path.write_bytes(data[:size])
        with pytest.raises(InputError):
            load_stack(path)


def column(levels, size=3):
    return [contour(size * UNIT, z) for z in levels]


@pytest.mark.parametrize(
    ("levels", "other", "height"),
    [
        ([0, 20, 40, 60], range(-10, 70, 2), 8),
        ([0, 2, 30, 70], [], 8),
        ([0, 1, 2, 3, 8, 9, 10, 15], [-1, 0, 1, 2, 3, 8, 9, 10, 15, 20], 18),
        ([0, 3, 6, 9], [1.5, 4.5, 7.5, 10.5], 12),
        ([0, 3, 6, 9], [0.01, 2.99, 6.01], 12),
    ],
    ids=["even lesions", "lesions alone", "mixed thickness", "another scan's", "rounded"],
)
def test_slices_come_from_the_whole_file(tmp_path, levels, other, height):
    stack = load_stack(written(tmp_path, A=column(levels), B=column(other, 50)), "A")
    assert stack.to_mesh().volume == pytest.approx(36 * height, rel=0.01)


@pytest.mark.parametrize(("levels", "height"), [([0], 5), ([0, 6, 12], 17), ([0, 20], 10)])
def test_a_stated_thickness_outweighs_other_structures(tmp_path, levels, height):
    slabs = column(levels)
    for slab in slabs:
        slab.ContourSlabThickness = 5
    stack = load_stack(written(tmp_path, A=slabs, B=column(range(-8, 30, 2), 50)), "A")
    assert stack.to_mesh().volume == pytest.approx(36 * height, rel=0.01)


def test_dropped_contours_and_guesses_are_reported(tmp_path):
    path = written(
        tmp_path, A=[*column([0]), contour(UNIT, 2, "OPEN_PLANAR"), contour(UNIT[:2], 4)]
    )
    with collecting_warnings() as said:
        load_stack(path)
    assert "2 of the 3 contours of 'A'" in said[0]
    assert "1 mm is assumed" in said[1]


def on_images(folder, levels, body=range(0, 26, 2), ordered=False):
    """A set with "Organ" on `levels` of a scan whose images lie at 0, 2, ... 24."""

    def image(z):
        return item(
            ReferencedSOPClassUID="1.2.840.10008.5.1.4.1.1.2", ReferencedSOPInstanceUID=f"1.2.{z}"
        )

    dataset = pydicom.dcmread(
        written(folder, Body=column(body, 50), Organ=column(levels, 9)), force=True
    )
    for drawing in dataset.ROIContourSequence:
        for each in drawing.ContourSequence:
            each.ContourImageSequence = [image(int(each.ContourData[2]))]
    for structure in dataset.StructureSetROISequence:
        structure.ReferencedFrameOfReferenceUID = "1.3"
    series = item(
        ContourImageSequence=[
            image(z) for z in sorted(range(0, 26, 2), key=int if ordered else str)
        ]
    )
    study = item(RTReferencedSeriesSequence=[series])
    frame = item(FrameOfReferenceUID="1.3", RTReferencedStudySequence=[study])
    dataset.update({"ReferencedFrameOfReferenceSequence": [frame], "ApprovalStatus": "APPROVED"})
    dataset.update({"SOPInstanceUID": "1.4", "SeriesInstanceUID": "1.5", "StudyInstanceUID": "1.6"})
    dataset.save_as(folder / "set.dcm")
    return folder / "set.dcm"


@pytest.mark.parametrize("evidence", [{}, {"body": [], "ordered": True}])
def test_a_filled_structure_replaces_its_drawing_in_a_new_set(tmp_path, evidence):
    path, out = on_images(tmp_path, [4, 12, 18], **evidence), tmp_path / "out.dcm"
    with pytest.warns(InputWarning, match="'Organ' skips slices.*--fill"):
        load_stack(path, "Organ")
    assert main(["slice", path, "--name", "organ", "--fill", "-o", tmp_path / "a.json"]) == 0
    assert main(["slice", tmp_path / "a.json", "-o", out, "--like", path]) == 0
    old, new = pydicom.dcmread(path, force=True), pydicom.dcmread(out)
    assert [s.ROIName for s in new.StructureSetROISequence] == ["Body", "Organ"]
    assert new.ROIContourSequence[1] == old.ROIContourSequence[1]
    assert new.ReferencedFrameOfReferenceSequence == old.ReferencedFrameOfReferenceSequence
    assert new.SOPInstanceUID == new.file_meta.MediaStorageSOPInstanceUID != "1.4"
    assert new.SeriesInstanceUID != "1.5"
    assert (new.StudyInstanceUID, new.ApprovalStatus) == ("1.6", "UNAPPROVED")
    contours = new.ROIContourSequence[0].ContourSequence
    assert [c.ContourData[2] for c in contours] == list(range(4, 20, 2))
    images = [c.ContourImageSequence[0].ReferencedSOPInstanceUID for c in contours]
    assert images == [f"1.2.{z}" for z in range(4, 20, 2)]
    assert set(contours[0].ContourData) == {-9, 9, 4}


def test_a_new_structure_is_cut_on_the_scan_and_keeps_its_hole(tmp_path):
    path, out = on_images(tmp_path, [4, 6]), tmp_path / "out.dcm"
    tube = LoopStack("z", [15, 20, 25], [[5 * UNIT, UNIT[::-1]]] * 3)
    with pytest.warns(InputWarning, match="past the ends of the scan"):
        save_stack(tube, out, like=path, name="Rör")
    back = load_stack(out, "Rör")
    assert back.heights.tolist() == [14, 16, 18, 20, 22, 24]
    assert [signed_area(loop) for loop in back.loops[0]] == pytest.approx([100, -4])
    assert load_stack(out, "Organ") == load_stack(path, "Organ")
    added = pydicom.dcmread(out).StructureSetROISequence[2]
    assert (added.ROINumber, added.ReferencedFrameOfReferenceUID) == (3, "1.3")
    with pytest.raises(InputError, match="--like"):
        save_stack(tube, tmp_path / "alone.dcm")
    with pytest.raises(InputError, match="meets no slice"), collecting_warnings():
        save_stack(tube.transformed(1, (0, 0, 99)), tmp_path / "above.dcm", like=path)


@pytest.mark.parametrize("degrees", [0, 0.03, 30, 90])
def test_a_lone_sparse_structure_is_filled_on_its_own_planes(tmp_path, degrees):
    turn, out = Rotation.from_euler("x", degrees, degrees=True), tmp_path / "out.dcm"
    path = written(tmp_path, A=[contour(40 * UNIT, z, turn=turn) for z in (0, 12, 24, 36)])
    with pytest.warns(InputWarning, match="'A' is drawn 12 mm apart.*--fill"):
        load_body(path)
    assert main(["slice", path, "--fill", "-o", out, "--like", path]) == 0
    contours = pydicom.dcmread(out).ROIContourSequence[0].ContourSequence
    points = [turn.inv().apply(np.reshape(c.ContourData, (-1, 3))) for c in contours]
    assert sorted(p[0, 2] for p in points) == pytest.approx(range(0, 37, 3), abs=0.01)
    assert np.abs(points[4][:, :2]) == pytest.approx(40, abs=0.02)


def test_a_long_contour_fits_in_an_explicit_file(tmp_path):
    dataset = pydicom.dcmread(written(tmp_path, A=column([0, 2])), force=True)
    dataset.save_as(tmp_path / "RS.1", implicit_vr=False, little_endian=True)
    disc = LoopStack("z", [0, 2], [[circle((0, 0), 9, 4000)]] * 2)
    save_stack(disc, tmp_path / "disc.dcm", like=tmp_path / "RS.1")
    assert load_shape(tmp_path / "RS.1").name == "A"
    assert (
        len(
            pydicom.dcmread(tmp_path / "disc.dcm")
            .ROIContourSequence[1]
            .ContourSequence[0]
            .ContourData
        )
        == 12000
    )


@pytest.mark.parametrize("format", ["stl", "obj", "ply", "3mf"])
def test_patient_coordinates_outlast_a_stack_file(tmp_path, format):
    path, out = written(tmp_path, A=column([100, 102])), tmp_path / f"a.{format}"
    assert main(["slice", path, "-o", tmp_path / "a.json"]) == 0
    assert main(["mesh", tmp_path / "a.json", "-o", out]) == 0
    mesh = load_mesh(out)
    stored = turn_from_y_up(mesh.vertices, mesh.metadata["up"])
    assert [stored.min(axis=0).tolist(), stored.max(axis=0).tolist()] == [[-3, -3, 99], [3, 3, 103]]
