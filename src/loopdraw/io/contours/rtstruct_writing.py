"""Write a copy of a DICOM structure set with one more structure, on the same slices."""

from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from loopdraw.errors import InputError, about, import_extra, warn
from loopdraw.files import PathLike, check_free, check_readable, writing
from loopdraw.geometry.filling.curves import (
    Body,
    as_tilted,
    as_triangles,
    in_patient_space,
    points_of,
)
from loopdraw.geometry.filling.planes import Direction, common_direction
from loopdraw.geometry.regions import plane_region, region_loops
from loopdraw.geometry.surface.triangles import Triangles
from loopdraw.io.contours import reading
from loopdraw.io.contours.rtstruct import CONTOUR_DATA, StructureSet
from loopdraw.io.contours.scan_slices import Image, ScanSlices
from loopdraw.limits import MAX_PLANES

_RT_STRUCTURE_SET = "1.2.840.10008.5.1.4.1.1.481.3"
_LONGEST_NAME = 64  # of the value type LO
_LONGEST_EXPLICIT = 0xFFFE  # bytes of decimals, where value types are written out
_COLOUR = [255, 128, 0]
# A changed set is no longer the one that was approved or signed.
_REVIEW = ("ReviewDate", "ReviewTime", "ReviewerName")
_SIGNATURES = ("DigitalSignaturesSequence", "MACParametersSequence", "InstanceCreatorUID")

Slice = tuple[list[np.ndarray], Image | None]  # (n, 3) contours, and the image that they are on


def save_structure(body: Body, path: PathLike, like: PathLike, name: str, force: bool) -> None:
    """Write the set `like` to `path`, with `body` as the structure `name`, in place of any such."""
    if not 0 < len(name) <= _LONGEST_NAME or "\\" in name or not name.isprintable():
        raise InputError(
            f"a structure's name has 1 to {_LONGEST_NAME} characters and no backslash: {name!r}"
        )
    check_free(path, force=force)
    with about(like), reading("DICOM"):
        file = StructureSet(check_readable(like))
        folded = [known.strip().casefold() for known in file.names]
        same = [i for i, known in enumerate(folded) if known == name.strip().casefold()]
        replaced = file.names.index(name) if name in file.names else next(iter(same), None)
        guide, direction = _guide(file, replaced)
        scan = file.slices(guide, direction)
        drawn = np.concatenate([contour.points for contour in file.closed(guide)])
    body = in_patient_space(body)
    points, margin = points_of(body), np.ptp(drawn, axis=0).max()
    if (np.abs(points.mean(axis=0) - drawn.mean(axis=0)) > margin + 500).any():
        warn(f"the shape lies far from the structures of {Path(like).name}")
    slices = _on_slices(body, direction, scan)
    if not slices:
        raise InputError(f"the shape meets no slice of {Path(like).name}")
    if scan.images and (loose := sum(image is None for _, image in slices)):
        warn(
            f"{Path(like).name} does not say which images lie at {loose} of the slices, "
            "so the contours there refer to none"
        )
    with about(like), reading("DICOM"):
        _put_structure(file, replaced, guide, name, slices)
        _mark_as_new(file.dataset)
    with writing(path, force=force) as draft, about(like), reading("DICOM"):
        file.dataset.save_as(draft, enforce_file_format=True)


def _guide(file: StructureSet, replaced: int | None) -> tuple[int, Direction]:
    """The structure that best shows the scan's slices, and their direction."""
    frame = None if replaced is None else file.frame_of_reference(replaced)
    for index in sorted(range(len(file.names)), key=lambda i: -len(file.items(i))):
        curves = [contour.points for contour in file.closed(index)]
        shared = frame in (None, file.frame_of_reference(index))
        if shared and curves and (direction := common_direction(curves)):
            return index, direction
    raise InputError("has no contours on parallel planes, so it does not show where its slices lie")


def _on_slices(body: Body, direction: Direction, scan: ScanSlices) -> list[Slice]:
    """The contours of `body` on each slice that meets it. A stack's own planes stay exact."""
    heights, tolerance = points_of(body) @ direction.normal + direction.offset, scan.tolerance
    low, high = heights.min(), heights.max()
    own: dict[float, list[np.ndarray]] = {}
    if not isinstance(body, Triangles):
        stack, frame = as_tilted(body)
        if abs(along := frame[2] @ direction.frame[2]) > 1 - 1e-7:
            turn, shift = frame[:2] @ direction.frame[:2].T, frame[2] @ direction.frame[:2].T
            for height, loops in zip(stack.heights, stack.loops):
                mended = region_loops(plane_region(loops)) if loops else []
                own[float(height * along)] = [loop @ turn + height * shift for loop in mended]
            low, high = np.sort(np.multiply(stack.extent, along))
    levels = _levels(scan, np.array(sorted(own)), low, high)

    planes, sections = np.array(list(own)), {}
    for level in levels:
        if (
            len(planes)
            and abs((near := planes[np.abs(planes - level).argmin()]) - level) <= tolerance
        ):
            sections[level] = own[near]
    if missing := [level for level in levels if level not in sections]:
        from loopdraw.geometry.slicing import slice_mesh

        vertices, faces, _ = as_triangles(body)
        local = vertices @ direction.frame.T
        local[:, 2] = vertices @ direction.normal + direction.offset
        cut = slice_mesh((local, faces), "z", 1, None, missing)
        sections.update(zip(missing, map(list, cut.loops)))
    return [
        ([direction.to_space(loop, level) for loop in sections[level]], scan.images.get(level))
        for level in levels
        if sections[level]
    ]


def _levels(scan: ScanSlices, planes: np.ndarray, low: float, high: float) -> list[float]:
    """The slices from `low` to `high`, for a body that has its own `planes` there, or none."""
    levels = scan.levels[1:-1]
    if not scan.sure and len(planes):
        # The file is drawn on every few slices, and the stack may have those between.
        within = levels[(low < levels) & (levels < high)]
        distances = np.abs(planes[:, None] - within)
        if len(within) > 1 and distances.min(axis=0).max() <= scan.tolerance:
            levels = np.union1d(levels, planes[distances.min(axis=1) > scan.tolerance])
    if scan.complete:
        if low < scan.levels[0] or high > scan.levels[-1]:
            warn("part of the shape lies past the ends of the scan, and is left out")
    elif (high - low) / scan.spacing < MAX_PLANES:
        below, above = np.diff(scan.levels)[[0, -1]]
        for start, step in (levels[0], -below), (levels[-1], above):
            first, last = np.sort((np.array([low, high]) - start) / step)
            levels = np.union1d(levels, start + step * np.arange(max(1, np.floor(first)), last + 1))
    else:
        raise InputError(f"the shape is past the limit of {MAX_PLANES:,} slices")
    return levels[(low < levels) & (levels < high)].tolist()


def _item(**fields: Any) -> Any:
    item = import_extra("pydicom", "Writing DICOM").Dataset()
    item.update({key: value for key, value in fields.items() if value is not None})
    return item


def _put_structure(
    file: StructureSet, replaced: int | None, guide: int, name: str, slices: list[Slice]
) -> None:
    dataset = file.dataset
    if not name.isascii() and dataset.get("SpecificCharacterSet") != "ISO_IR 192":
        dataset.decode()
        dataset.SpecificCharacterSet = "ISO_IR 192"  # UTF-8
    if replaced is None:
        observations = dataset.setdefault("RTROIObservationsSequence", []).value
        taken = [item.ReferencedROINumber for item in dataset.ROIContourSequence]
        number = 1 + max(map(int, [*taken, *(known.ROINumber for known in file.structures)]))
        frame = file.frame_of_reference(guide)
        structure = _item(ROINumber=number, ReferencedFrameOfReferenceUID=frame, ROIName=name)
        dataset.StructureSetROISequence.append(structure)
        seen = 1 + max(
            (int(item.get("ObservationNumber") or 0) for item in observations), default=0
        )
        unset = {"RTROIInterpretedType": "", "ROIInterpreter": ""}
        observations.append(_item(ObservationNumber=seen, ReferencedROINumber=number, **unset))
    else:
        structure = file.structures[replaced]
        structure.pop("ROIVolume", None)
    structure.ROIGenerationAlgorithm = "SEMIAUTOMATIC"

    drawings = dataset.ROIContourSequence
    own = [item for item in drawings if item.ReferencedROINumber == structure.ROINumber]
    if not own:
        own = [_item(ReferencedROINumber=structure.ROINumber, ROIDisplayColor=_COLOUR)]
        drawings.append(own[0])
    for item in own[1:]:
        drawings.remove(item)
    own[0].ContourSequence = [
        _contour(curve, image) for curves, image in slices for curve in curves
    ]
    _set_encoding(dataset, own[0].ContourSequence)


def _contour(points: np.ndarray, image: Image | None) -> Any:
    from pydicom.dataelem import RawDataElement
    from pydicom.tag import Tag

    item = _item(ContourGeometricType="CLOSED_PLANAR", NumberOfContourPoints=len(points))
    if image:
        kind, instance, frame = image
        reference = _item(ReferencedSOPClassUID=kind, ReferencedSOPInstanceUID=instance)
        if frame.isdecimal():
            reference.ReferencedFrameNumber = frame
        item.ContourImageSequence = [reference]
    # A decimal string has at most 16 characters. As raw text it is written far faster.
    text = "\\".join(f"{x:.9g}" for x in points.round(7).ravel().tolist()).encode()
    text += b" " * (len(text) % 2)
    item[CONTOUR_DATA] = RawDataElement(Tag(CONTOUR_DATA), "DS", len(text), text, 0, True, True)
    return item


def _set_encoding(dataset: Any, contours: list[Any]) -> None:
    """Keep the file's transfer syntax, unless a contour is too long for it."""
    from pydicom import uid

    implicit, little = dataset.original_encoding
    longest = max(contour.get_item(CONTOUR_DATA).length for contour in contours)
    implicit = little and (implicit or longest > _LONGEST_EXPLICIT)
    explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
    dataset.ensure_file_meta()
    dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    for contour in contours:  # so that pydicom leaves their text unparsed
        contour.set_original_encoding(implicit, little, "iso8859")


def _mark_as_new(dataset: Any) -> None:
    from pydicom.uid import generate_uid

    dataset.SOPClassUID = _RT_STRUCTURE_SET
    if old := dataset.get("SOPInstanceUID"):
        dataset.PredecessorStructureSetSequence = [
            _item(ReferencedSOPClassUID=_RT_STRUCTURE_SET, ReferencedSOPInstanceUID=old)
        ]
    dataset.SOPInstanceUID, dataset.SeriesInstanceUID = generate_uid(None), generate_uid(None)
    date, time = datetime.now().strftime("%Y%m%d %H%M%S").split()
    dataset.InstanceCreationDate = dataset.StructureSetDate = date
    dataset.InstanceCreationTime = dataset.StructureSetTime = time
    dataset.ApprovalStatus = "UNAPPROVED"
    for keyword in (*_REVIEW, *_SIGNATURES):
        dataset.pop(keyword, None)
    syntax = dataset.file_meta.TransferSyntaxUID
    dataset.file_meta.clear()  # pydicom fills in the rest
    dataset.file_meta.TransferSyntaxUID = syntax
