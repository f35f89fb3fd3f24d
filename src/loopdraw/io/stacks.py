"""Read and write stacks in every format, chosen by the file's suffix."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from loopdraw.errors import InputError, about
from loopdraw.files import PathLike, check_readable, read_json
from loopdraw.geometry.stack import LoopStack, check_stack
from loopdraw.io.contours import DICOM_SUFFIXES, VOLUME_SUFFIXES

if TYPE_CHECKING:
    from loopdraw.geometry.filling.curves import Body

TABLE_SUFFIXES = (".csv", ".tsv")
STACK_SUFFIXES = (
    *(".loops.json", ".json", *DICOM_SUFFIXES, *VOLUME_SUFFIXES, ".svg", ".csl", *TABLE_SUFFIXES),
)
# Without its preamble, a DICOM file begins with an element of group 2 or 8.
_DICOM_START = re.compile(rb"[\x02\x08]\0.\0(?:[A-Z]{2}|.\0\0\0)|.{128}DICM", re.DOTALL)


def load_stack(path: PathLike, name: str | int | None = None, fill: bool = False) -> LoopStack:
    """The stack in a file. Medical files come in patient coordinates (LPS) and millimetres.

    Sections that are tilted or not parallel are meshed, and sliced along z.

    Args:
        path: JSON, a DICOM structure set, a label volume, CSL, CSV, SVG, or a folder of SVG planes.
        name: A structure's name, or a label's name or value, where the file holds several.
        fill: The drawn sections are of one body: fill in those between, as `fill_stack` does.
    """
    if isinstance(body := load_body(path, name, fill), LoopStack):
        return body
    from loopdraw.geometry.filling.curves import as_level_stack

    with about(path):
        return as_level_stack(body)


def load_body(
    path: PathLike, name: str | int | None = None, fill: bool = False, level: bool = True
) -> "Body":
    """`load_stack`, but sections that are tilted or not parallel are left in their own planes.

    So are those of an oblique label volume, unless `level`. They then mesh without terraces.
    """
    path = Path(path)
    lower, wanted = path.name.lower(), None if name is None else str(name)
    with about(path):
        if path.is_dir() or lower.endswith((".json", ".svg")):
            return _filled(_load_own(path, wanted), fill)
        check_readable(path)
        if lower.endswith(VOLUME_SUFFIXES):
            from loopdraw.io.contours.masks import load_labels

            return load_labels(path, wanted, fill, level)
        if lower.endswith(".csl"):
            from loopdraw.io.contours.csl import load_csl

            return _filled(load_csl(path, wanted), fill)
        if lower.endswith(TABLE_SUFFIXES):
            from loopdraw.io.contours.tables import load_table

            return _filled(load_table(path, wanted), fill)
        if is_dicom(path):
            from loopdraw.io.contours.rtstruct import load_structure

            return load_structure(path, wanted, fill)
        raise InputError(f"stacks are read from {', '.join(STACK_SUFFIXES)} files")


def _load_own(path: Path, name: str | None) -> LoopStack:
    """A stack from JSON or SVG, which hold one shape."""
    if path.name.lower().endswith(".json"):
        stack = LoopStack.from_document(read_json(path))
    else:
        from loopdraw.io.svg import load_planes

        stack = load_planes(path)
    if name is not None and name.strip().casefold() != (stack.name or "").casefold():
        raise InputError(f"holds one shape, so there is no {name!r} to pick from it")
    return stack


def _filled(body: "Body", fill: bool) -> "Body":
    if not fill:
        return body
    from loopdraw.geometry.filling.curves import fill_body

    return fill_body(body)


def save_stack(
    stack: LoopStack,
    path: PathLike,
    force: bool = False,
    *,
    like: PathLike | None = None,
    name: str | int | None = None,
) -> None:
    """Write a stack, in its own units.

    Args:
        stack: The loops.
        path: Its suffix picks the format: .json, a label volume (.nii, .nii.gz, .nrrd), a DICOM
            structure set (.dcm) or a layered .svg. With no suffix it is a folder, with one SVG
            a plane.
        force: Replace files that exist.
        like: For a label volume, the scan or mask whose grid it takes. For DICOM, the structure
            set to copy: the stack is added on its slices, or replaces the structure of its name.
        name: The structure's name, or the label's value. By default the stack's own, or else
            that of the file.
    """
    check_stack(stack)
    save_body(stack, path, force, like=like, name=None if name is None else str(name))


def save_body(
    body: "Body", path: PathLike, force: bool, *, like: PathLike | None, name: str | None
) -> None:
    """`save_stack` for whatever `load_body` gives, or a mesh's triangles."""
    from loopdraw.geometry.filling.curves import as_level_stack, name_of

    path = Path(path)
    lower, name = path.name.lower(), name or name_of(body)
    with about(path):
        if lower.endswith((".nii", ".nii.gz", ".nrrd")):
            from loopdraw.io.labels import save_labels

            save_labels(body, path, like=like, name=name, force=force)
        elif lower.endswith(DICOM_SUFFIXES):
            if like is None:
                raise InputError(
                    "a structure set is a copy of another; name it with --like (like=)"
                )
            from loopdraw.io.contours.rtstruct_writing import save_structure

            save_structure(body, path, like, name or path.stem, force)
        elif like is not None:
            raise InputError("--like (like=) is for writing .dcm, .nii, .nii.gz or .nrrd")
        elif lower.endswith(".json"):
            as_level_stack(body).replace(name=name).save(path, force=force)
        elif lower.endswith(".svg") or not path.suffix:
            from loopdraw.io.svg_writing import save_layers, save_planes

            (save_layers if path.suffix else save_planes)(as_level_stack(body), path, force=force)
        else:
            raise InputError(
                "a stack is written as .json, .svg, .nii, .nii.gz, .nrrd or .dcm, "
                "or with no suffix as a folder of SVG planes"
            )


def is_dicom(path: Path) -> bool:
    """By its suffix or else its first bytes, as scanners often name files by a number alone."""
    if path.name.lower().endswith(DICOM_SUFFIXES):
        return True
    with check_readable(path).open("rb") as file:
        return bool(_DICOM_START.match(file.read(132)))
