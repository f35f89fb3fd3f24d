import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from loopdraw import InputError, load_stack
from loopdraw.geometry.polygons import signed_area

nibabel, nrrd = pytest.importorskip("nibabel"), pytest.importorskip("nrrd")

GRIDS = {
    "plain": np.diag([0.5, 0.8, 2]),
    "flipped": np.diag([0.5, -0.8, -2]),
    "mirrored": np.diag([-0.5, 0.8, 2]),
    "sagittal": np.diag([0.5, 0.8, 2])[[2, 0, 1]],
    "oblique": Rotation.from_euler("xy", [25, 40], degrees=True).as_matrix() * [0.5, 0.8, 2],
}


def volume_of(stack):
    slab = np.ptp(stack.extent) / len(stack.heights)
    return slab * sum(signed_area(loop) for plane in stack.loops for loop in plane)


def two_labels():
    voxels = np.zeros((40, 30, 20), np.uint8)
    voxels[4:34, 3:27, 2:14] = 7
    voxels[14:24, 10:20, 2:14] = 2
    return voxels


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd"])
def test_spacing_and_orientation(tmp_path, grid, suffix):
    path, steps, origin = tmp_path / f"a{suffix}", GRIDS[grid], np.array([10.0, -20, 30])
    if suffix == ".nrrd":
        nrrd.write(
            str(path),
            two_labels(),
            {"space": "LPS", "space directions": steps.T, "space origin": origin},
        )
    else:
        affine = np.diag([-1, -1, 1, 1]) @ nibabel.affines.from_matvec(steps, origin)
        nibabel.Nifti1Image(two_labels(), affine).to_filename(path)
    stack = load_stack(path, 7)
    assert volume_of(stack) == pytest.approx((two_labels() == 7).sum() * 0.8, rel=0.03)
    assert stack.bounds.mean(axis=0) == pytest.approx(steps @ [18.5, 14.5, 7.5] + origin, abs=0.3)


def test_labels_by_name_value_or_all(tmp_path):
    path = tmp_path / "a.seg.nrrd"
    header = {"Segment0_Name": "Liver", "Segment0_LabelValue": "7", "Segment0_Layer": "0"}
    header |= {"Segment1_Name": "Cyst", "Segment1_LabelValue": "2", "Segment1_Layer": "0"}
    nrrd.write(str(path), two_labels(), header)
    assert load_stack(path, "cyst") == load_stack(path, 2)
    assert volume_of(load_stack(path, "all")) == pytest.approx(30 * 24 * 12, rel=0.01)
    with pytest.raises(InputError, match=r"pick one.*'Liver', 'Cyst'"):
        load_stack(path)


@pytest.mark.parametrize(
    ("voxels", "message"),
    [
        (np.zeros((4, 4, 4)), "no labelled"),
        (np.full((4, 4, 4), 3.5), "scan"),
        (np.ones((4, 4)), "dimensions"),
    ],
)
def test_what_is_no_label_volume(tmp_path, voxels, message):
    nrrd.write(str(tmp_path / "a.nrrd"), voxels)
    with pytest.raises(InputError, match=message):
        load_stack(tmp_path / "a.nrrd")


def test_detached_data_stays_in_its_folder(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "a.raw").write_bytes(bytes([1] * 8))
    header = "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 2 2 2\nencoding: raw\ndata file: {}\n"
    (tmp_path / "a.nhdr").write_text(header.format("a.raw"))
    (tmp_path / "inner/a.nhdr").write_text(header.format("../a.raw"))
    assert len(load_stack(tmp_path / "a.nhdr").heights) == 2
    with pytest.raises(InputError, match="outside its own folder"):
        load_stack(tmp_path / "inner/a.nhdr")
