"""Read DICOM RTSTRUCT (PS3.3, C.8.8.5 and C.8.8.6): structures in patient millimetres."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from loopdraw.errors import InputError, import_extra, warn
from loopdraw.geometry.filling.curves import (
    Body,
    TiltedStack,
    as_curve,
    encloses_area,
    oblique_body,
    plane_regions,
)
from loopdraw.geometry.filling.parallel import fill_stack, skips_planes
from loopdraw.geometry.filling.planes import Direction, common_direction, size_of
from loopdraw.geometry.regions import nested_region, region_loops
from loopdraw.geometry.stack import LoopStack, as_numbers
from loopdraw.io.contours import choose, reading, warn_of_sparse
from loopdraw.io.contours.scan_slices import Mark, ScanSlices, find_slices

CONTOUR_DATA = 0x30060050  # the DICOM tag
_XOR = "CLOSEDPLANAR_XOR"
_NOT_CLOSED = ("POINT", "OPEN_PLANAR", "OPEN_NONPLANAR")
_SLACK = 0.02  # mm; coordinates are stored as rounded decimals


class Contour(NamedTuple):
    """One contour of a structure set, in patient coordinates."""

    points: np.ndarray  # (n, 3)
    item: Any  # its DICOM dataset


class StructureSet:
    """An RTSTRUCT file. Its structures are known by their index in `names`."""

    def __init__(self, path: Path) -> None:
        pydicom = import_extra("pydicom", "Reading DICOM")
        # Planning systems often leave out the preamble, which only `force` accepts.
        self.dataset = dataset = pydicom.dcmread(path, force=True, stop_before_pixels=True)
        if "StructureSetROISequence" not in dataset:
            modality = dataset.get("Modality")
            found = f"DICOM {modality}" if modality and modality != "RTSTRUCT" else "no structures"
            raise InputError(f"holds {found}, but a structure set (RTSTRUCT) is needed")
        if "ROIContourSequence" not in dataset or _is_cut_short(dataset):
            raise InputError("its contours are missing or cut short")
        self.structures = list(dataset.StructureSetROISequence)
        if not self.structures:
            raise InputError("holds no structures")
        names = [str(s.get("ROIName") or f"#{s.ROINumber}") for s in self.structures]
        counts = Counter(names)
        self.names = [
            n if counts[n] == 1 else f"{n} #{s.ROINumber}" for n, s in zip(names, self.structures)
        ]
        self._items: dict[int, list[Any]] = defaultdict(list)
        for item in dataset.ROIContourSequence:
            self._items[int(item.ReferencedROINumber)] += item.get("ContourSequence") or []
        self._closed: dict[int, list[Contour]] = {}

    def items(self, index: int) -> list[Any]:
        """The datasets of all the contours of a structure."""
        return self._items[int(self.structures[index].ROINumber)]

    def closed(self, index: int) -> list[Contour]:
        """The contours of a structure that enclose an area."""
        if index not in self._closed:
            contours = (
                Contour(_points(item), item)
                for item in self.items(index)
                if item.get("ContourGeometricType") not in _NOT_CLOSED
            )
            self._closed[index] = [c for c in contours if encloses_area(c.points)]
        return self._closed[index]

    def frame_of_reference(self, index: int) -> str | None:
        return self.structures[index].get("ReferencedFrameOfReferenceUID")

    def slices(self, index: int, direction: Direction, slabs: bool = False) -> ScanSlices:
        """The slices of the scan that a structure is drawn on.

        With `slabs`, contours that all state their thickness are taken to be the slices.
        """
        own = [_mark(contour, direction) for contour in self.closed(index)]
        width = float(np.quantile([size_of(c.points) for c in self.closed(index)], 0.75))
        if slabs and all(mark.thickness for mark in own):
            return find_slices(own, [], [], width)
        frame, others = self.frame_of_reference(index), []
        for other in range(len(self.names)):
            if other != index and self.frame_of_reference(other) == frame:
                with suppress(InputError):  # a damaged structure spoils no other
                    others.append(self._marks(other, direction))
        images = [
            image
            for reference in self.dataset.get("ReferencedFrameOfReferenceSequence") or []
            if frame in (None, reference.get("FrameOfReferenceUID"))
            for study in reference.get("RTReferencedStudySequence") or []
            for series in study.get("RTReferencedSeriesSequence") or []
            for image in series.get("ContourImageSequence") or []
        ]
        return find_slices(own, others, [_image_key(image) for image in images], width)

    def _marks(self, index: int, direction: Direction) -> list[Mark]:
        parallel = (c for c in self.closed(index) if direction.holds(c.points, _SLACK))
        return [_mark(contour, direction) for contour in parallel]


def load_structure(path: Path, name: str | None, fill: bool) -> Body:
    """The structure called `name`, or the only one. With `fill`, skipped slices are filled in."""
    with reading("DICOM"):
        file = StructureSet(path)
        index = choose(file.names, name, "structure")
        name, contours = file.names[index], file.closed(index)
        subject, count = f"the structure {name!r}", len(file.items(index))
        kinds = [contour.item.get("ContourGeometricType") for contour in contours]
    if not contours:
        found = "only points or open lines, no closed contours" if count else "no contours"
        raise InputError(f"{subject} has {found}")
    if dropped := count - len(contours):
        warn(f"left out {dropped} of the {count} contours of {name!r}: they are points or lines")

    def rule(chosen: Sequence[int], shapes: list[shapely.Geometry]) -> shapely.Geometry:
        xor = [shape for i, shape in zip(chosen, shapes) if kinds[i] == _XOR]
        plain = [shape for i, shape in zip(chosen, shapes) if kinds[i] != _XOR]
        return reduce(shapely.symmetric_difference, xor, nested_region(plain))

    curves = [contour.points for contour in contours]
    remembered: dict[str, Any] = {"units": "mm", "patient": True, "name": name}
    if (direction := common_direction(curves)) is None:
        return oblique_body(curves, rule, remembered)
    regions = plane_regions(curves, direction, rule)
    with reading("DICOM"):
        scan = file.slices(index, direction, slabs=not fill)
    stack = _on_slices(regions, scan.refined() if fill else scan).replace(**remembered)
    if not any(stack.loops):
        raise InputError(f"the contours of {name!r} enclose nothing")
    if scan.assumed:
        warn(f"the file does not show its slices' spacing, so {scan.spacing:g} mm is assumed")
    if fill:
        stack = fill_stack(stack, spacing=float(np.ptp(stack.extent)) if scan.sure else None)
    elif skips_planes(stack):
        warn_of_sparse(subject)
    elif not scan.sure and len(regions) > 2:
        warn(
            f"{subject} is drawn {scan.spacing:.3g} mm apart; if that skips slices, "
            "--fill (fill=True) fills them in"
        )
    return stack if direction.axis == "z" else TiltedStack(stack, direction.frame)


def _on_slices(regions: dict[float, shapely.Geometry], scan: ScanSlices) -> LoopStack:
    """A stack with an empty plane for each skipped slice, so that separate parts stay apart."""
    drawn = scan.nearest(np.array(list(regions)))
    heights, loops = scan.levels.copy(), [[] for _ in scan.levels]  # type: ignore[var-annotated]
    for k, (height, region) in zip(drawn, regions.items()):
        heights[k] = height
        loops[k] += region_loops(region)
    first, end = drawn[0], drawn[-1] + 1  # the scan has a slice to spare at each end
    extent = heights[first - 1 : first + 1].mean(), heights[end - 1 : end + 1].mean()
    return LoopStack("z", heights[first:end], loops[first:end], extent)


def _is_cut_short(dataset: Any) -> bool:
    stored = dataset.get_item("ROIContourSequence")
    return isinstance(stored.value, bytes) and len(stored.value) < stored.length < 0xFFFFFFFF


def _points(item: Any) -> np.ndarray:
    # The raw text: far faster, and long contours are stored with an unknown value type.
    text = item.get_item(CONTOUR_DATA).value if CONTOUR_DATA in item else None
    if not text:
        return np.empty((0, 3))
    values = text.rstrip(b"\0 ").split(b"\\") if isinstance(text, bytes) else text
    if len(values) % 3:
        raise InputError(f"a contour has {len(values)} coordinates, which are not whole points")
    points = as_curve(as_numbers(values, "contour points").reshape(-1, 3), "contour points")
    if offset := item.get("ContourOffsetVector"):  # to the middle of the contour's slab
        return points + as_numbers(offset, "a contour's offset")
    return points


def _mark(contour: Contour, direction: Direction) -> Mark:
    images = contour.item.get("ContourImageSequence")
    thickness = float(contour.item.get("ContourSlabThickness") or 0)
    image = _image_key(images[0]) if images else None
    return Mark(direction.height(contour.points), image, thickness if 0 < thickness < 1e6 else 0)


def _image_key(image: Any) -> tuple[str, str, str]:
    keywords = "ReferencedSOPClassUID", "ReferencedSOPInstanceUID", "ReferencedFrameNumber"
    kind, instance, frame = (str(image.get(keyword) or "") for keyword in keywords)
    return kind, instance, frame
