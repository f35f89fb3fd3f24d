import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from loopdraw import (
    InputError,
    InputWarning,
    load_stack,
    save_mesh,
    save_stack,
    slice_mesh,
)
from loopdraw.cli.app import main
from loopdraw.geometry.filling.curves import as_trimesh
from loopdraw.geometry.polygons import signed_area
from loopdraw.io.contours.volumes import read_grid
from loopdraw.io.stacks import load_body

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


def placed(path, voxels, steps, origin=(10.0, -20, 30)):
    """Write `voxels` with the LPS `steps` as columns."""
    if path.suffix == ".nrrd":
        flip = np.array([-1, -1, 1])
        header = {"space": "RAS", "space directions": steps.T * flip, "space origin": origin * flip}
        nrrd.write(str(path), voxels, header)
    else:
        affine = np.diag([-1, -1, 1, 1]) @ nibabel.affines.from_matvec(steps, origin)
        nibabel.Nifti1Image(voxels, affine).to_filename(path)
    return path


def voxels_in(path):
    return nrrd.read(str(path))[0] if path.suffix == ".nrrd" else nibabel.load(path).get_fdata()


@pytest.mark.filterwarnings("ignore::loopdraw.InputWarning")
@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("suffixes", [(".nii.gz", ".nrrd"), (".nrrd", ".nii"), (".nii", ".nii")])
def test_any_mask_comes_back_voxel_for_voxel(tmp_path, grid, suffixes):
    voxels = 7 * (np.random.default_rng(0).random((9, 8, 7)) < 0.4).astype(np.uint8)
    mask, out = (
        placed(tmp_path / f"a{suffixes[0]}", voxels, GRIDS[grid]),
        tmp_path / f"b{suffixes[1]}",
    )
    assert main(["slice", mask, "-o", tmp_path / "a.loops.json"]) == 0
    assert main(["slice", tmp_path / "a.loops.json", "-o", out, "--like", mask]) == 0
    assert np.array_equal(voxels_in(out), voxels)
    assert read_grid(out).affine == pytest.approx(read_grid(mask).affine, abs=1e-5)


@pytest.mark.parametrize("grid", ["mirrored", "oblique"])
@pytest.mark.parametrize("source", ["ball.stl", "ball.3mf", "ball.json"])
def test_a_shape_lands_on_a_scan(tmp_path, grid, source):
    scan = placed(tmp_path / "scan.nrrd", np.zeros((40, 30, 12), np.int16), GRIDS[grid])
    centre = read_grid(scan).affine[:3] @ [20, 15, 6, 1]
    ball = trimesh.creation.icosphere(3, 8).apply_translation(centre)
    ball.metadata["patient"] = True
    if source == "ball.json":
        slice_mesh(ball, "y", 12).save(tmp_path / source)
    else:
        save_mesh(ball, tmp_path / source)
    assert main(["slice", tmp_path / source, "-o", tmp_path / "a.seg.nrrd", "--like", scan]) == 0
    inside = np.argwhere(voxels_in(tmp_path / "a.seg.nrrd"))
    assert len(inside) * 0.8 == pytest.approx(ball.volume, rel=0.04)
    assert inside.mean(axis=0) == pytest.approx([20, 15, 6], abs=0.1)
    assert load_stack(tmp_path / "a.seg.nrrd").name == "ball"


def test_what_misses_the_scan_is_reported(tmp_path):
    mask = placed(tmp_path / "a.nrrd", two_labels(), np.eye(3))
    stack = load_stack(mask, 7)
    with pytest.warns(InputWarning, match="part of the shape lies outside a.nrrd"):
        save_stack(stack.transformed(1, (20, 0, 0)), tmp_path / "b.nii", like=mask)
    with pytest.raises(InputError, match=r"lies outside a\.nrrd"):
        save_stack(stack.transformed(1, (99, 0, 0)), tmp_path / "c.nii", like=mask)


@pytest.mark.parametrize("axes", [(0,), (1,), (2,), (0, 1, 2)])
def test_drawn_slices_are_filled_along_any_axes(tmp_path, axes):
    indices = np.indices((31, 31, 31))
    whole = np.linalg.norm((indices.T - 15) / (14, 11, 12), axis=-1).T < 1
    drawn = np.any([indices[axis] % 5 == 0 for axis in axes], axis=0)
    mask = placed(tmp_path / "a.nii", (whole & drawn).astype(np.uint8), GRIDS["mirrored"])
    with pytest.warns(InputWarning, match="label '1'.*--fill"):
        load_stack(mask)
    assert main(["slice", mask, "-o", tmp_path / "b.nii", "--like", mask, "--fill"]) == 0
    filled, between = voxels_in(tmp_path / "b.nii") > 0, abs(indices[axes[0]] - 15) <= 10
    assert np.array_equal(filled[drawn], whole[drawn])
    assert (filled != whole)[between].sum() < 0.05 * whole.sum()


@pytest.mark.parametrize(
    ("header", "side"),
    [
        ({"spacings": [2, 2, 2], "units": ["cm"] * 3}, 80),
        ({"axis mins": [0, 0, 0], "axis maxs": [2, 2, 2]}, 2),
        ({"space directions": np.eye(3), "space units": ["Micrometers"] * 3}, 4e-3),
        ({"space directions": np.eye(3), "space units": ["inch"] * 3}, 101.6),
        ({"space directions": np.eye(3), "space units": ["furlong"] * 3}, None),
    ],
)
def test_units_are_converted_or_refused_by_name(tmp_path, header, side):
    nrrd.write(str(tmp_path / "a.nrrd"), np.ones((4, 4, 4), np.uint8), header)
    if side is None:
        with pytest.raises(InputError, match="furlong"):
            load_stack(tmp_path / "a.nrrd")
    else:
        assert np.ptp(load_stack(tmp_path / "a.nrrd").bounds, axis=0) == pytest.approx([side] * 3)


@pytest.mark.parametrize("values", [(7, 2), (0, 7, 2)], ids=["channels", "with background"])
@pytest.mark.parametrize("softness", [0, 0.2])
def test_channels_are_labels_from_one(tmp_path, values, softness):
    channels = np.stack([abs((two_labels() == value) - softness) for value in values], axis=-1)
    path = placed(tmp_path / "a.nii", channels.astype(np.float32), np.eye(3))
    assert volume_of(load_stack(path, 2)) == pytest.approx(1200, rel=0.01)
    assert volume_of(load_stack(path, "all")) == pytest.approx(30 * 24 * 12, rel=0.01)


def test_an_oblique_ball_has_no_terraces(tmp_path):
    radii = np.linalg.norm(
        (np.indices((46, 30, 13)).T - (22.3, 14.4, 6.1)) * (0.5, 0.8, 2), axis=-1
    ).T
    mask = placed(tmp_path / "a.nrrd", (radii < 10).astype(np.uint8), GRIDS["oblique"])
    mesh = as_trimesh(load_body(mask, level=False))
    assert mesh.area == pytest.approx(400 * np.pi, rel=0.025)
    assert mesh.center_mass == pytest.approx(
        read_grid(mask).affine[:3] @ [22.3, 14.4, 6.1, 1], abs=0.1
    )
    assert main(["slice", mask, "-o", tmp_path / "b.nrrd", "--like", mask]) == 0
    assert np.array_equal(voxels_in(tmp_path / "b.nrrd"), radii < 10)
