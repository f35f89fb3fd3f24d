"""NIfTI and NRRD files as voxels placed in DICOM's patient frame: LPS, in millimetres."""

import io
import math
import re
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from loopdraw.errors import InputError, import_extra
from loopdraw.files import PathLike, writing
from loopdraw.io.contours import millimetres_in, reading
from loopdraw.limits import MAX_LABEL_VOXELS

_FLIP_RAS = np.diag([-1.0, -1, 1, 1])  # RAS to LPS, and back
_NIFTI_UNITS = ("", "m", "mm", "um")  # by the low three bits of xyzt_units
_NIFTI_PLACEMENT = (
    *("pixdim", "xyzt_units", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)
_NRRD_PLACEMENT = ("space", "space dimension", "space directions", "space origin", "space units")
_NRRD_SIGNS = {
    **dict.fromkeys(("right-anterior-superior", "ras", "rast"), (-1, -1, 1)),
    **dict.fromkeys(("left-anterior-superior", "las", "last"), (1, -1, 1)),
}
_NRRD_SPATIAL_KINDS = ("domain", "space", "???", "none")


class Segment(NamedTuple):
    """A named label of a volume."""

    name: str
    layer: int
    value: int | None  # None is any but zero


class VolumeGrid(NamedTuple):
    """The size of a volume, and its voxels' place in space."""

    shape: tuple[int, ...]
    affine: np.ndarray  # from (i, j, k, 1) to (x, y, z, 1)
    placement: dict[str, Any]  # the fields that say so in the file's own header


class Volume(NamedTuple):
    """What a NIfTI or NRRD file holds."""

    layers: np.ndarray  # (layer, i, j, k); overlapping segments are kept in separate layers
    grid: VolumeGrid
    segments: list[Segment]  # those that the file names
    rounding: float = 0.0  # how far storage may have moved a value


def read_volume(path: Path) -> Volume:
    """The voxels of a NIfTI or NRRD file, as its suffix says."""
    volume = _read_nrrd(path) if _is_nrrd(path) else _read_nifti(path)
    if volume.layers.dtype.kind not in "biuf":
        raise InputError(f"its voxels are {volume.layers.dtype}, not label numbers")
    return volume


def read_grid(path: Path) -> VolumeGrid:
    """Where the voxels of a NIfTI or NRRD file lie. Only its header is read."""
    if _is_nrrd(path):
        with reading("NRRD"), path.open("rb") as file:
            return _nrrd_grid(_nrrd_header(file))[0]
    with reading("NIfTI"):
        return _nifti_grid(import_extra("nibabel", "Reading NIfTI").load(path))


def write_volume(
    voxels: np.ndarray, grid: VolumeGrid, segment: Segment, path: PathLike, force: bool
) -> None:
    """Write (i, j, k) `voxels` as NRRD or NIfTI. A .seg.nrrd also names their one `segment`."""
    with writing(path, force=force) as draft:
        if _is_nrrd(draft):
            named = draft.name.lower().endswith(".seg.nrrd")
            draft.write_bytes(_nrrd_bytes(voxels, grid, segment if named else None))
        else:
            _nifti_image(voxels, grid).to_filename(draft)


def _is_nrrd(path: Path) -> bool:
    return path.suffix.lower() in (".nrrd", ".nhdr")


def _check_size(shape: Any) -> None:
    if len(shape) < 3:
        raise InputError(f"has {len(shape)} dimensions, but a volume needs 3")
    if (count := math.prod(map(int, shape))) > MAX_LABEL_VOXELS:
        raise InputError(f"{count:,} voxels is past the limit of {MAX_LABEL_VOXELS:,}")


def _checked_grid(shape: Any, affine: np.ndarray, placement: dict[str, Any]) -> VolumeGrid:
    if not np.isfinite(affine).all() or np.linalg.matrix_rank(affine[:3, :3]) < 3:
        raise InputError("its voxel spacing is zero or missing")
    return VolumeGrid(tuple(map(int, shape)), affine, placement)


def _nifti_grid(image: Any) -> VolumeGrid:
    _check_size(image.shape[:3])
    header = image.header
    placed = header["sform_code"] > 0 or header["qform_code"] > 0
    # With neither, the standard's "method 1" only scales the indices. nibabel would mirror x.
    affine = _FLIP_RAS @ (image.affine if placed else np.diag([*header["pixdim"][1:4], 1]))
    if (unit := int(header["xyzt_units"]) & 7) >= len(_NIFTI_UNITS):
        raise InputError(f"its unit code {unit} is not a length that NIfTI defines")
    affine[:3] *= millimetres_in(_NIFTI_UNITS[unit])
    return _checked_grid(image.shape[:3], affine, {key: header[key] for key in _NIFTI_PLACEMENT})


def _read_nifti(path: Path) -> Volume:
    nibabel = import_extra("nibabel", "Reading NIfTI")
    with reading("NIfTI"):
        image = nibabel.load(path, mmap=False)
        _check_size(image.shape)
        grid = _nifti_grid(image)
        voxels = np.asanyarray(image.dataobj).reshape(*grid.shape, -1, order="F")
        step = abs(float(image.dataobj.slope)) if image.get_data_dtype().kind in "iu" else 1.0
    return Volume(np.moveaxis(voxels, 3, 0), grid, [], step if step < 0.25 else 0.0)


def _nifti_image(voxels: np.ndarray, grid: VolumeGrid) -> Any:
    nibabel = import_extra("nibabel", "Writing NIfTI")
    image = nibabel.Nifti1Image(voxels, None, dtype=voxels.dtype)
    if "sform_code" in grid.placement:
        for key, value in grid.placement.items():
            image.header[key] = value
    else:
        image.set_sform(_FLIP_RAS @ grid.affine, code="aligned")
        image.set_qform(_FLIP_RAS @ grid.affine, code="scanner")
        image.header.set_xyzt_units("mm")
    image.header.set_intent("label")
    return image


def _nrrd_header(file: BinaryIO) -> dict[str, Any]:
    # Given bytes, pynrrd drops every character that is not ASCII.
    lines = (line.decode("utf-8", "replace") for line in iter(file.readline, b""))
    return import_extra("nrrd", "Reading NRRD").read_header(lines)


def _nrrd_grid(header: dict[str, Any]) -> tuple[VolumeGrid, list[int]]:
    """The grid, and which of the file's axes are its three."""
    sizes = header["sizes"]
    _check_size(sizes[:3])
    affine = np.eye(4)
    if "space directions" in header:
        # A fourth coordinate is time, or in older 3D Slicer files the layer.
        rows = [np.full(3, np.nan) if r is None else r[:3] for r in header["space directions"]]
        spatial = [i for i, row in enumerate(rows) if np.isfinite(row).all()]
        spatial = [i for i in spatial if rows[i].any() or len(spatial) == 3]
        _check_axes(spatial)
        affine[:3, :3] = np.transpose([rows[i] for i in spatial])
        affine[:3, 3] = np.nan_to_num(header.get("space origin", np.zeros(3))[:3])
        units = header.get("space units", [""] * 3)[:3]
    else:
        kinds = header.get("kinds", ["domain"] * len(sizes))
        spatial = [i for i, kind in enumerate(kinds) if kind.lower() in _NRRD_SPATIAL_KINDS]
        steps, starts = _axis_placement(header)
        if len(spatial) > 3:
            spatial = [i for i in spatial if np.isfinite(steps[i])] or spatial
        _check_axes(spatial)
        affine[:3, :3] = np.diag(np.nan_to_num(steps[spatial], nan=1))
        affine[:3, 3] = np.nan_to_num(starts[spatial])
        units = np.array(header.get("units", header.get("space units", [""] * len(sizes))))[spatial]
    signs = _NRRD_SIGNS.get(header.get("space", "").lower().removesuffix("-time"), (1, 1, 1))
    affine[:3] *= np.multiply(signs, [millimetres_in(str(unit)) for unit in units])[:, None]
    copied = {key: header[key] for key in _NRRD_PLACEMENT if key in header}
    plain = len(sizes) == 3 and "".join(units).isascii()  # as pynrrd can write it again
    return _checked_grid(sizes[spatial], affine, copied if plain else {}), spatial


def _check_axes(spatial: list[int]) -> None:
    if len(spatial) != 3:
        raise InputError(f"has {len(spatial)} axes in space, but a volume needs 3")


def _axis_placement(header: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Each axis's step and first position, or NaN, in a header that has no space directions."""
    unknown = np.full(len(header["sizes"]), np.nan)
    low, high = (
        header.get(f"axis {end}", header.get(f"axis{end}", unknown)) for end in ("mins", "maxs")
    )
    centres = header.get("centerings") or header.get("centers", "").split() or ["cell"]
    nodes = np.array(centres) == "node"  # else the bounds are those of cells round the samples
    steps = header.get("spacings", unknown)
    steps = np.where(np.isnan(steps), (high - low) / np.maximum(header["sizes"] - nodes, 1), steps)
    return steps, low + np.where(nodes, 0, steps / 2)


def _read_nrrd(path: Path) -> Volume:
    nrrd = import_extra("nrrd", "Reading NRRD")
    with reading("NRRD"), path.open("rb") as file:
        header = _nrrd_header(file)
        _check_size(header["sizes"])
        grid, spatial = _nrrd_grid(header)
        for key in header.keys() & {"data file", "datafile"}:
            if not (path.parent / header[key]).resolve().is_relative_to(path.parent.resolve()):
                raise InputError(f"its data file {header[key]!r} lies outside its own folder")
        voxels = np.moveaxis(nrrd.read_data(header, file, str(path)), spatial, (-3, -2, -1))
        layers = voxels.reshape(-1, *grid.shape)
        segments = _slicer_segments(header)
        if any(not 0 <= segment.layer < len(layers) for segment in segments):
            raise InputError("a segment names a layer that the file lacks")
        return Volume(layers, grid, segments)


def _slicer_segments(header: dict[str, Any]) -> list[Segment]:
    """The names in a 3D Slicer .seg.nrrd; older files give each segment a layer of its own."""
    segments = []
    for key, name in header.items():
        if match := re.fullmatch(r"(Segment(\d+)_)Name", key):
            layer, value = header.get(f"{match[1]}Layer"), header.get(f"{match[1]}LabelValue")
            segments.append(Segment(name, int(layer or match[2]), int(value) if value else None))
    return segments


def _nrrd_bytes(voxels: np.ndarray, grid: VolumeGrid, segment: Segment | None) -> bytes:
    header = {
        "space": "left-posterior-superior",
        "space directions": grid.affine[:3, :3].T,
        "space origin": grid.affine[:3, 3],
    }
    if "space directions" in grid.placement:
        header = dict(grid.placement)
    file = io.BytesIO()
    header["kinds"] = ["domain"] * 3
    import_extra("nrrd", "Writing NRRD").write(file, voxels, header, compression_level=3)
    if segment is None:
        return file.getvalue()
    fields = {
        "ID": "Segment_1",
        "Name": " ".join(segment.name.split()),
        "Layer": segment.layer,
        "LabelValue": segment.value,
        "Extent": " ".join(f"0 {size - 1}" for size in grid.shape),
    }
    # pynrrd writes only ASCII, so these lines are put in before the one that ends the header.
    lines = "".join(f"\nSegment0_{key}:={value}" for key, value in fields.items())
    return file.getvalue().replace(b"\n\n", f"{lines}\n\n".encode(errors="replace"), 1)
