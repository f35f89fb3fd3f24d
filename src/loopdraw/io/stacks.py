"""Read and write stacks in every format, chosen by the file's suffix."""

from pathlib import Path

from loopdraw.errors import InputError, about
from loopdraw.files import PathLike, check_readable, read_json
from loopdraw.geometry.stack import LoopStack, check_stack

_VOLUMES = (".nii", ".nii.gz", ".nrrd", ".nhdr")
STACK_SUFFIXES = (".loops.json", ".json", ".dcm", ".dicom", *_VOLUMES, ".svg")


def load_stack(path: PathLike, name: str | int | None = None) -> LoopStack:
    """The stack in a file. Medical files come in patient coordinates (LPS) and millimetres.

    Args:
        path: JSON, a DICOM structure set, a label volume, SVG, or a folder of SVG planes.
        name: A structure's name, or a label's name or value, where the file holds several.
    """
    path = Path(path)
    lower, wanted = path.name.lower(), None if name is None else str(name)
    with about(path):
        if path.is_dir() or lower.endswith((".json", ".svg")):
            if name is not None:
                raise InputError(f"holds one shape, so there is no {name!r} to pick from it")
            if lower.endswith(".json"):
                return LoopStack.from_document(read_json(path))
            from loopdraw.io.svg import load_planes

            return load_planes(path)
        check_readable(path)
        if lower.endswith(_VOLUMES):
            from loopdraw.io.labels import load_labels

            return load_labels(path, wanted)
        if lower.endswith((".dcm", ".dicom")) or _has_dicom_mark(path):
            from loopdraw.io.rtstruct import load_structure

            return load_structure(path, wanted)
        raise InputError(f"stacks are read from {', '.join(STACK_SUFFIXES)} files")


def save_stack(stack: LoopStack, path: PathLike, force: bool = False) -> None:
    """Write a stack, in its own units.

    Args:
        stack: The loops.
        path: Its suffix picks the format: .json, a label volume (.nii, .nii.gz, .nrrd) or a
            layered .svg. With no suffix it is a folder, with one SVG a plane.
        force: Replace files that exist.
    """
    check_stack(stack)
    path = Path(path)
    lower = path.name.lower()
    with about(path):
        if lower.endswith(".json"):
            stack.save(path, force=force)
        elif lower.endswith((".nii", ".nii.gz", ".nrrd")):
            from loopdraw.io.labels import save_labels

            save_labels(stack, path, force=force)
        elif lower.endswith(".svg") or not path.suffix:
            from loopdraw.io.svg_writing import save_layers, save_planes

            (save_layers if path.suffix else save_planes)(stack, path, force=force)
        else:
            raise InputError(
                "a stack is written as .json, .svg, .nii, .nii.gz or .nrrd, "
                "or with no suffix as a folder of SVG planes"
            )


def _has_dicom_mark(path: Path) -> bool:
    """Scanners often name DICOM files by a number alone."""
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"
