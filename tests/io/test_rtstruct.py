import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from loopdraw import InputError, load_stack
from loopdraw.geometry.polygons import signed_area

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
    [([0, 2, 4, 20, 22], [6, 8, 10, 12, 14, 16, 18]), ([0, 2, 6, 8, 10], [4]), ([0, 1, 2, 3, 4, 9, 14, 19], [])],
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
