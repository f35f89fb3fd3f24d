"""DICOM RTSTRUCT: one structure's contours as a stack in patient millimetres."""

from collections import defaultdict
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from loopdraw.errors import InputError, import_extra
from loopdraw.geometry.regions import fill_region, nested_region, region_loops
from loopdraw.geometry.stack import LoopStack, as_numbers
from loopdraw.io.contours import choose, reading
from loopdraw.limits import MAX_PLANES

_XOR = "CLOSEDPLANAR_XOR"
_SAME_PLANE = 0.02  # mm; coordinates are stored as rounded decimals
_CONTOUR_DATA = 0x30060050  # the DICOM tag
_GAP_RATIO = 1.6  # a step of this many times the usual spacing has skipped a slice
_EQUAL_STEPS = 0.1  # steps that differ by less than this share count as equal


def load_structure(path: Path, name: str | None) -> LoopStack:
    """The structure called `name`, or the only one, on planes along the patient's z."""
    pydicom = import_extra("pydicom", "Reading DICOM")
    with reading("DICOM"):
        # Planning systems often leave out the preamble, which only `force` accepts.
        dataset = pydicom.dcmread(path, force=True, stop_before_pixels=True)
        if "StructureSetROISequence" not in dataset:
            modality = dataset.get("Modality")
            found = f"DICOM {modality}" if modality and modality != "RTSTRUCT" else "no structures"
            raise InputError(f"holds {found}, but a structure set (RTSTRUCT) is needed")
        if "ROIContourSequence" not in dataset or _is_cut_short(dataset):
            raise InputError("its contours are missing or cut short")
        by_number: dict[int, list[Any]] = defaultdict(list)
        for item in dataset.ROIContourSequence:
            by_number[int(item.ReferencedROINumber)] += item.get("ContourSequence") or []
        structures = dataset.StructureSetROISequence
        if not structures:
            raise InputError("holds no structures")
        names = [str(s.get("ROIName") or f"#{s.ROINumber}") for s in structures]
        names = [
            n if names.count(n) == 1 else f"{n} #{s.ROINumber}" for n, s in zip(names, structures)
        ]
        index = choose(names, name, "structure")
        contours = by_number[int(structures[index].ROINumber)]
        if not contours:
            raise InputError(f"the structure {names[index]!r} has no contours")
        closed = _closed(contours)
        if not closed:
            raise InputError(
                f"the structure {names[index]!r} has only points or open lines, no closed contours"
            )
        frame = _plane_frame([ring for ring, _ in closed])
        planes = _group([(ring @ frame.T, xor) for ring, xor in closed])
        # Too few planes do not show the scan's spacing, but the other structures do.
        others = [c for group in by_number.values() for c in group] if len(planes) < 4 else []
        levels = [*planes, *(ring[0] @ frame[2] for ring, _ in _closed(others))]
    stack = _with_gaps(planes, _spacing(levels))
    if not any(stack.loops):
        raise InputError(f"the contours of {names[index]!r} enclose nothing")
    return stack if frame[2, 2] == 1 else _upright(stack, frame)


def _is_cut_short(dataset: Any) -> bool:
    stored = dataset.get_item("ROIContourSequence")
    return isinstance(stored.value, bytes) and len(stored.value) < stored.length < 0xFFFFFFFF


def _closed(contours: list[Any]) -> list[tuple[np.ndarray, bool]]:
    """Each closed contour's (n, 3) points, and whether it is of the XOR type."""
    rings = []
    for contour in contours:
        kind = contour.get("ContourGeometricType", "CLOSED_PLANAR")
        if kind in ("CLOSED_PLANAR", _XOR) and _CONTOUR_DATA in contour:
            # The raw text: far faster, and long contours are stored with an unknown value type.
            text = contour.get_item(_CONTOUR_DATA).value or b""
            values = text.rstrip(b"\0 ").split(b"\\") if isinstance(text, bytes) else text
            if len(values) >= 9:
                rings.append((as_numbers(values, "contour points").reshape(-1, 3), kind == _XOR))
    return rings


def _plane_frame(rings: list[np.ndarray]) -> np.ndarray:
    """A rotation whose last row is the normal that all the contours share."""
    if all(np.ptp(ring[:, 2]) <= _SAME_PLANE for ring in rings):
        return np.eye(3)
    centred = np.concatenate([ring - ring.mean(axis=0) for ring in rings])
    u, v, _ = np.linalg.svd(centred, full_matrices=False)[2]
    frame = np.array([u, v, np.cross(u, v)])
    if np.abs(centred @ frame[2]).max() > 10 * _SAME_PLANE:
        raise InputError("the structure's contours do not lie on parallel planes")
    return frame


def _group(rings: list[tuple[np.ndarray, bool]]) -> dict[float, list[np.ndarray]]:
    """The loops at each rising height. The even-odd rule opens a keyhole however it is wound."""
    planes: dict[float, list[tuple[shapely.Geometry, bool]]] = defaultdict(list)
    level = -np.inf
    for ring, xor in sorted(rings, key=lambda item: np.median(item[0][:, 2])):
        if (height := float(np.median(ring[:, 2]))) - level > _SAME_PLANE:
            level = height
        planes[level].append((fill_region([ring[:, :2]]), xor))
    return {
        level: region_loops(
            reduce(
                shapely.symmetric_difference,
                [shape for shape, xor in shapes if xor],
                nested_region(shape for shape, xor in shapes if not xor),
            )
        )
        for level, shapes in planes.items()
    }


def _spacing(levels: list[float]) -> float:
    """The usual step between planes; 1 mm if there is only one plane."""
    steps = np.diff(np.sort(levels))
    steps = steps[steps > _SAME_PLANE]
    return float(np.quantile(steps, 0.5, method="lower")) if len(steps) else 1.0


def _with_gaps(planes: dict[float, list[np.ndarray]], spacing: float) -> LoopStack:
    """Empty planes where slices were skipped, so that separate parts stay separate."""
    if len(planes) > MAX_PLANES:
        raise InputError(f"the structure is past the limit of {MAX_PLANES:,} planes")
    levels = list(planes)
    steps = np.diff(levels)
    # Three equal steps in a row are thicker slices, not gaps.
    regular = np.zeros(len(steps), dtype=bool)
    for i in range(len(steps) - 2):
        regular[i : i + 3] |= np.ptp(steps[i : i + 3]) < _EQUAL_STEPS * steps[i]
    slabs = np.where(regular | (steps < _GAP_RATIO * spacing), steps, spacing)
    complete = dict(planes)
    for level, step, slab in zip(levels, steps, slabs):
        skipped = np.linspace(level, level + step, min(round(step / slab), MAX_PLANES) + 1)[1:-1]
        complete |= {height: [] for height in (*skipped[:1], *skipped[-1:])}
    first, last = slabs[[0, -1]] if len(slabs) else (spacing, spacing)
    heights = sorted(complete)
    extent = (levels[0] - first / 2, levels[-1] + last / 2)
    return LoopStack("z", heights, [complete[height] for height in heights], extent)


def _upright(stack: LoopStack, frame: np.ndarray) -> LoopStack:
    """Contours drawn on tilted planes, as a solid sliced again along the patient's z."""
    from loopdraw.geometry.slicing import slice_mesh

    mesh = stack.to_mesh()
    planes = int(np.clip(2 * len(stack.heights), 64, MAX_PLANES))
    return slice_mesh((mesh.vertices @ frame, mesh.faces), "z", planes, points=None)
