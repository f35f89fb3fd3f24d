"""NIfTI and NRRD files as voxels placed in DICOM's patient frame: LPS, in millimetres."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from loopdraw.errors import InputError, import_extra
from loopdraw.files import PathLike, writing
from loopdraw.io.contours import reading
from loopdraw.limits import MAX_LABEL_VOXELS

_FLIP_RAS = np.diag([-1.0, -1, 1, 1])  # RAS to LPS, and back
_MILLIMETRES = {"meter": 1e3, "m": 1e3, "cm": 10.0, "micron": 1e-3, "microns": 1e-3, "um": 1e-3}
_NRRD_SIGNS = {
    "right-anterior-superior": (-1, -1, 1),
    "ras": (-1, -1, 1),
    "left-anterior-superior": (1, -1, 1),
    "las": (1, -1, 1),
}


class Segment(NamedTuple):
    name: str
    layer: int
    value: int


class Volume(NamedTuple):
    layers: np.ndarray  # (layer, i, j, k); overlapping segments are kept in separate layers
    affine: np.ndarray  # from (i, j, k, 1) to (x, y, z, 1)
    segments: list[Segment]  # those that the file names


def read_volume(path: Path) -> Volume:
    """The voxels of a NIfTI or NRRD file, as its suffix says."""
    volume = _read_nrrd(path) if path.suffix.lower() in (".nrrd", ".nhdr") else _read_nifti(path)
    if not np.isfinite(volume.affine).all() or np.linalg.matrix_rank(volume.affine[:3, :3]) < 3:
        raise InputError("its voxel spacing is zero or missing")
    if volume.layers.dtype.kind not in "biuf":
        raise InputError(f"its voxels are {volume.layers.dtype}, not label numbers")
    return volume


def write_volume(voxels: np.ndarray, affine: np.ndarray, path: PathLike, force: bool) -> None:
    """Write (i, j, k) `voxels` as NRRD or NIfTI. `affine` is as in `Volume`."""
    with writing(path, force=force) as draft:
        if draft.suffix.lower() == ".nrrd":
            header = {
                "space": "left-posterior-superior",
                "space directions": affine[:3, :3].T,
                "space origin": affine[:3, 3],
                "kinds": ["domain"] * 3,
            }
            import_extra("nrrd", "Writing NRRD").write(
                str(draft), voxels, header, compression_level=3
            )
        else:
            image = import_extra("nibabel", "Writing NIfTI").Nifti1Image(voxels, _FLIP_RAS @ affine)
            image.set_qform(image.affine, code="scanner")
            image.header.set_xyzt_units("mm")
            image.header.set_intent("label")
            image.to_filename(draft)


def _check_size(shape: Any) -> None:
    if len(shape) < 3:
        raise InputError(f"has {len(shape)} dimensions, but a volume needs 3")
    if (count := math.prod(map(int, shape))) > MAX_LABEL_VOXELS:
        raise InputError(f"{count:,} voxels is past the limit of {MAX_LABEL_VOXELS:,}")


def _read_nifti(path: Path) -> Volume:
    nibabel = import_extra("nibabel", "Reading NIfTI")
    with reading("NIfTI"):
        image = nibabel.load(path, mmap=False)
        _check_size(image.shape)
        voxels = np.asanyarray(image.dataobj).reshape(*image.shape[:3], -1, order="F")
        affine = _FLIP_RAS @ image.affine
        affine[:3] *= _MILLIMETRES.get(image.header.get_xyzt_units()[0], 1.0)
    return Volume(np.moveaxis(voxels, 3, 0), affine, [])


def _read_nrrd(path: Path) -> Volume:
    nrrd = import_extra("nrrd", "Reading NRRD")
    with reading("NRRD"), path.open("rb") as file:
        header = nrrd.read_header(file)
        _check_size(header["sizes"])
        for key in header.keys() & {"data file", "datafile"}:
            if not (path.parent / header[key]).resolve().is_relative_to(path.parent.resolve()):
                raise InputError(f"its data file {header[key]!r} lies outside its own folder")
        voxels = nrrd.read_data(header, file, str(path))
        spacings = np.diag(header.get("spacings", np.ones(voxels.ndim)))
        directions = header.get("space directions", spacings)
        spatial = [
            i for i, row in enumerate(directions) if row is not None and np.isfinite(row).all()
        ]
        if len(spatial) != 3:
            raise InputError(f"has {len(spatial)} axes in space, but a volume needs 3")
        steps = np.array([directions[i] for i in spatial])
        affine = np.eye(4)
        affine[:3, :3] = steps.T if steps.shape[1] == 3 else steps[:, spatial]
        affine[:3, 3] = header.get("space origin", 0)
        signs = _NRRD_SIGNS.get(header.get("space", "").lower(), (1, 1, 1))
        scales = [_MILLIMETRES.get(unit, 1.0) for unit in header.get("space units", ["mm"])]
        affine[:3] *= np.multiply(signs, scales)[:, None]
        voxels = np.moveaxis(voxels, spatial, (-3, -2, -1))
        layers = voxels.reshape(-1, *voxels.shape[-3:])
        segments = _slicer_segments(header)
        if any(not 0 <= segment.layer < len(layers) for segment in segments):
            raise InputError("a segment names a layer that the file lacks")
        return Volume(layers, affine, segments)


def _slicer_segments(header: dict[str, Any]) -> list[Segment]:
    """The names in a 3D Slicer .seg.nrrd; older files give each segment a layer of its own."""
    segments: list[Segment] = []
    while (key := f"Segment{len(segments)}") + "_Name" in header:
        layer, value = header.get(f"{key}_Layer", len(segments)), header.get(f"{key}_LabelValue", 1)
        segments.append(Segment(header[f"{key}_Name"], int(layer), int(value)))
    return segments
