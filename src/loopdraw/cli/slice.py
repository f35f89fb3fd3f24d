"""`loopdraw slice`"""

import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from loopdraw.cli.options import Axis, Flag, Force, Output, Up
from loopdraw.errors import InputError, about
from loopdraw.files import check_apart, check_free, check_writable


def run(
    source: Path,
    /,
    *,
    out: Output,
    axis: Axis | None = None,
    planes: int | None = None,
    points: int | None = None,
    heights: Annotated[list[float] | None, Parameter(consume_multiple=True, negative="")] = None,
    flats: Flag = False,
    up: Up = None,
    name: str | None = None,
    format: Literal["loops.json", "svg", "nii.gz", "nrrd"] | None = None,
    force: Force = False,
) -> None:
    """Slice a mesh, a contour file or a folder of them into loops.

    The output's suffix picks its format: .json, .svg, .nii, .nii.gz or .nrrd.

    Example: `loopdraw slice vase.obj -o vase.loops.json --planes 40 --points 32`

    Args:
        source: A mesh, a DICOM structure set, a label volume, an SVG drawing, a stack, or a folder.
        axis: The axis to slice a mesh along, after turning it upright. By default y, which is up.
        planes: How many evenly spaced planes cut a mesh. By default 40.
        points: Points in each loop; 0 keeps exact outlines. 32 for a mesh, 0 for contours.
        heights: Cut a mesh at these heights, in place of evenly spaced ones.
        flats: Add planes beside a mesh's flat faces, so that a thin floor or seat is not missed.
        name: The structure or label to take from a contour file.
        format: The format of the stacks written for a folder. By default loops.json.
    """
    from loopdraw.geometry.resample import check_points, resample_stack
    from loopdraw.geometry.slicing import slice_mesh
    from loopdraw.io.meshes import load_triangles
    from loopdraw.io.shapes import is_stack_file
    from loopdraw.io.stacks import load_stack, save_stack

    if points:
        check_points(points)
    if heights and planes is not None:
        raise InputError("give --planes or --heights, not both")
    options = {"axis": axis, "planes": planes, "heights": heights, "flats": flats or None}
    slicing: dict[str, Any] = {key: value for key, value in options.items() if value is not None}

    def convert(path: Path, target: Path) -> None:
        check_free(target, force=force)
        if is_stack_file(path):
            stack = load_stack(path, name=name)
            unused = slicing.keys() - ({"axis"} if axis == stack.axis else set())
            if path == source and unused:
                raise InputError(f"{path}: has its own planes, so --{min(unused)} does not apply")
            with about(path):
                stack = resample_stack(stack, points) if points else stack
        elif path == source and name is not None:
            raise InputError(f"{path}: --name picks from a contour file, but this is a mesh")
        else:
            count = 32 if points is None else points or None
            stack = slice_mesh(load_triangles(path, up), points=count, **slicing)
            if not len(stack.packed.points):
                print(f"{path}: no plane meets it, so its stack is empty", file=sys.stderr)
        save_stack(stack, target, force=force)

    if source.is_dir():
        _convert_folder(convert, source, out, format or "loops.json")
    elif format and not out.name.lower().endswith(format):
        raise InputError(f"{out}: for one file its suffix picks the format, not --format")
    else:
        convert(source, out)


def _convert_folder(
    convert: Callable[[Path, Path], None], source: Path, out: Path, suffix: str
) -> None:
    """Convert every shape in `source` to the same place under `out`, going on past bad ones."""
    from loopdraw.cli.failures import Failures
    from loopdraw.io.shapes import distinct_stems, expand_folders
    from loopdraw.parallel import on_all_cores

    if out.is_file() or out.resolve() == source.resolve():
        raise InputError(f"{out}: a folder's stacks need a folder of their own")
    check_writable(out)
    folders = defaultdict(list)
    for path in expand_folders([source], out):
        folders[out / path.parent.relative_to(source)].append(path)
    targets = {
        path: folder / f"{stem}.{suffix}"
        for folder, paths in folders.items()
        for path, stem in zip(paths, distinct_stems(paths))
    }
    check_apart(targets.values(), targets)
    failures = Failures(len(targets))

    def attempt(path: Path) -> None:
        with failures.of(path):
            convert(path, targets[path])

    on_all_cores(attempt, list(targets), "Slicing")
    failures.check()
