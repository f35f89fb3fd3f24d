"""`loopdraw slice`"""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from loopdraw.cli.options import Axis, Flag, Force, Output, Up
from loopdraw.errors import InputError, about, warn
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
    fill: Flag = False,
    like: Path | None = None,
    format: Literal["loops.json", "svg", "nii.gz", "nrrd", "dcm"] | None = None,
    force: Force = False,
) -> None:
    """Slice a mesh, a contour file or a folder of them into loops.

    The output's suffix picks its format: .json, .svg, .nii, .nii.gz, .nrrd or .dcm.

    Example: `loopdraw slice vase.obj -o vase.loops.json --planes 40 --points 32`

    Args:
        source: A mesh, a stack, contours (RTSTRUCT, a label volume, CSL, CSV, SVG) or a folder.
        axis: The axis to slice a mesh along, after turning it upright. By default y, which is up.
        planes: How many evenly spaced planes cut a mesh. By default 40.
        points: Points in each loop; 0 keeps exact outlines. 32 for a mesh, 0 for contours.
        heights: Cut a mesh at these heights, in place of evenly spaced ones.
        flats: Add planes beside a mesh's flat faces, so that a thin floor or seat is not missed.
        name: The structure or label to take from a contour file. With --like, also that to write.
        fill: The drawn sections are of one body: fill in those between.
        like: The scan whose grid a label volume takes, or the structure set that a .dcm copies.
        format: The format of the stacks written for a folder. By default loops.json.
    """
    from loopdraw.geometry.filling.curves import Body, as_level_stack, name_of
    from loopdraw.geometry.resample import check_points, resample_stack
    from loopdraw.geometry.stack import LoopStack
    from loopdraw.geometry.surface.triangles import Triangles
    from loopdraw.io.meshes import load_triangles
    from loopdraw.io.shapes import distinct_stems, is_stack_file
    from loopdraw.io.stacks import load_body, save_body

    if points:
        check_points(points)
    if heights and planes is not None:
        raise InputError("give --planes or --heights, not both")
    options = {"axis": axis, "planes": planes, "heights": heights, "flats": flats or None}
    slicing: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
    if like and (slicing or points):
        unused = min(slicing, default="points")
        raise InputError(
            f"--like gives the slices and keeps outlines, so --{unused} does not apply"
        )

    def sliced(mesh: Triangles, path: Path, default_points: int | None) -> LoopStack:
        from loopdraw.geometry.slicing import slice_mesh

        stack = slice_mesh(
            mesh, points=default_points if points is None else points or None, **slicing
        )
        if not len(stack.packed.points):
            warn(f"{path}: no plane meets it, so its stack is empty")
        return stack

    def read_contours(path: Path) -> Body:
        # A file of one shape has nothing to pick, so with --like the name is only the new one.
        unnamed = like and path.suffix.lower() in (".json", ".svg")
        body = load_body(path, None if unnamed else name, fill, level=not like)
        if isinstance(body, Triangles) and slicing:
            return sliced(body, path, None).replace(name=name_of(body))
        own_axis = body.axis if isinstance(body, LoopStack) else "z"
        unused = slicing.keys() - ({"axis"} if axis == own_axis else set())
        if path == source and unused:
            raise InputError(f"{path}: has its own planes, so --{min(unused)} does not apply")
        with about(path):
            return resample_stack(as_level_stack(body), points) if points else body

    def read_mesh(path: Path) -> Body:
        if path == source and (fill or (name is not None and not like)):
            flag = "--fill is for" if fill else "--name picks from"
            raise InputError(f"{path}: {flag} a contour file, but this is a mesh")
        mesh = load_triangles(path, up)
        return mesh if like else sliced(mesh, path, 32)

    def convert(path: Path, target: Path) -> None:
        check_free(target, force=force)
        body = read_contours(path) if is_stack_file(path) else read_mesh(path)
        written = (name or name_of(body) or distinct_stems([path])[0]) if like else None
        save_body(body, target, force, like=like, name=written)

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
