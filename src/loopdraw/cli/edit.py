"""`loopdraw edit`"""

import math
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from loopdraw.cli.options import Flag, Force, Model, Up
from loopdraw.errors import InputError, about
from loopdraw.files import check_apart, check_free

if TYPE_CHECKING:
    from loopdraw.geometry.stack import LoopStack

Pair = Annotated[tuple[float, float] | None, Parameter(negative="")]


@Parameter(name="*", group="Edits of one plane")
@dataclass(frozen=True)
class EditOptions:
    """Edits as options.

    Args:
        plane: The plane to edit, counted from 0.
        height: Or its coordinate along the slicing axis.
        loop: Only this loop of the plane, or of the donor.
        scale: Scale by this factor.
        rotate: Turn by these degrees.
        shift: Move by U V, in the shape's units.
        delete: Delete the loop, and the part that it belongs to.
        ring: Insert a circle: U V RADIUS.
        insert: Insert the outlines of this SVG drawing.
        replace: Replace the plane with this SVG drawing.
        centre: Put the drawing's middle at U V. A replacement goes where the plane's loops are.
        width: Make the drawing this wide. A replacement is as wide as the plane's loops.
        transplant: Transplant from this mesh or stack.
        through: The last plane of the transplant.
        switch: From the plane on, become this mesh or stack as the model draws it.
    """

    plane: int | None = None
    height: float | None = None
    loop: int | None = None
    scale: float | None = None
    rotate: float | None = None
    shift: Pair = None
    delete: Flag = False
    ring: Annotated[tuple[float, float, float] | None, Parameter(negative="")] = None
    insert: Path | None = None
    replace: Path | None = None
    centre: Pair = None
    width: float | None = None
    transplant: Path | None = None
    through: int | None = None
    switch: Path | None = None

    def check(self) -> None:
        """Refuse an option that would have no effect."""
        given = {f.name for f in fields(self) if getattr(self, f.name) is not f.default}
        on_loops = {"scale", "rotate", "shift", "delete", "transplant"}
        edits = on_loops | {"ring", "insert", "replace", "switch"}
        needs = {name: {"plane", "height"} for name in edits}
        needs |= {name: {"insert", "replace"} for name in ("centre", "width")}
        needs |= {"plane": edits, "height": edits, "loop": on_loops, "through": {"transplant"}}
        for name in sorted(given):
            if not given & needs[name]:
                raise InputError(f"--{name} needs --{' or --'.join(sorted(needs[name]))}")
        if given >= {"plane", "height"}:
            raise InputError("give either --plane or --height")

    def entries(self, stack: "LoopStack") -> list[dict[str, Any]]:
        """The edits as a file would list them: new sections first, then moves, then insertions."""
        import numpy as np

        from loopdraw.editing.places import check_plane, plane_at

        if self.plane is None and self.height is None:
            return []
        k = (
            check_plane(stack, self.plane)
            if self.plane is not None
            else plane_at(stack, self.height or 0)
        )
        place = {"centre": self.centre, "width": self.width}
        place = {name: value for name, value in place.items() if value is not None}
        entries: list[dict[str, Any]] = []
        if self.transplant:
            last = k if self.through is None else check_plane(stack, self.through)
            span = {
                "planes": range(min(k, last), max(k, last) + 1),
                "plane": None,
                "loop": self.loop,
            }
            entries.append({"edit": "transplant", "donor": str(self.transplant), **span})
        if self.replace:
            points = np.concatenate(stack.loops[k] or [stack.packed.points])
            own = {
                "centre": (points.min(0) + points.max(0)) / 2,
                "width": float(np.ptp(points[:, 0])),
            }
            entries.append({"edit": "replace", "loops": {"svg": str(self.replace), **own, **place}})
        moves = ("scale", "factor"), ("rotate", "degrees"), ("shift", "offset")
        for name, field in moves:
            if getattr(self, name) is not None:
                entries.append({"edit": name, field: getattr(self, name), "loop": self.loop})
        if self.delete:
            entries.append({"edit": "delete", "loop": self.loop})
        if self.ring:
            entries.append(
                {"edit": "insert", "outline": {"centre": self.ring[:2], "radius": self.ring[2]}}
            )
        if self.insert:
            entries.append({"edit": "insert", "outline": {"svg": str(self.insert), **place}})
        return [{"plane": k, **entry} for entry in entries]


def run(
    model: Model,
    shape: Path,
    /,
    *,
    out: Annotated[Path | None, Parameter(name=["--out", "-o"])] = None,
    edits: Path | None = None,
    flags: EditOptions | None = None,
    list_: Annotated[Flag, Parameter(name="--list")] = False,
    direction: Literal["both", "forward"] = "both",
    planes: int | None = None,
    points: int | None = None,
    height_mm: float | None = None,
    wall_mm: float | None = None,
    name: str | None = None,
    up: Up = None,
    force: Force = False,
) -> None:
    """Change loops of a shape, and have the rest follow.

    Example: `loopdraw edit vases vase.obj --plane 20 --scale 1.3 -o wider.obj`

    Args:
        shape: A mesh, a stack or a contour file. It keeps its detail, position and units.
        out: The mesh to write. The stack and a before/after picture go beside it.
        edits: A JSON file of edits. Those given as options come after them.
        list_: Only print the planes, with the centre and size of each loop.
        direction: With forward, the planes before an edit stay as they are.
        planes: Cut the shape into this many planes, in place of the model's number.
        points: Points in each loop, in place of exact outlines.
        height_mm: Scale the mesh to this height, for printing.
        wall_mm: Make the mesh a vessel with walls this thick.
        name: The structure or label to edit, in a contour file that holds several.
    """
    from loopdraw.editing import Switch, edits_from_document
    from loopdraw.editing.pictures import before_and_after
    from loopdraw.io.edits import EditFiles, load_edits
    from loopdraw.io.export import export_stack
    from loopdraw.io.pictures import save_picture
    from loopdraw.io.shapes import load_shape

    flags = flags or EditOptions()
    flags.check()
    if not list_:
        inputs = [path for path in (shape, edits, flags.transplant, flags.switch) if path]
        mesh_path, stack_path, picture_path = _outputs(out, force, inputs)

    from loopdraw.loading import load_loop_model

    loaded = load_loop_model(model)
    file_up = up or loaded.up
    with about(shape):
        base = loaded.edit(load_shape(shape, up=file_up, name=name), planes=planes, points=points)
    if list_:
        print(_listing(base))
        return
    slicing: dict[str, Any] = {"axis": base.axis, "planes": len(base.heights), "up": file_up}
    wanted = load_edits(edits, **slicing) if edits else []
    for entry in flags.entries(base):
        wanted += edits_from_document(entry, EditFiles(Path(), **slicing))
    if flags.switch:
        with about(flags.switch):
            latent = loaded.encode(load_shape(flags.switch, up=file_up))
        wanted.append(Switch(flags.plane, latent, height=flags.height))
    with about(edits or shape):
        result = loaded.edit(base, wanted, direction)
    picture = before_and_after(base, result, wanted)
    export_stack(result, mesh_path, height_mm=height_mm, wall_mm=wall_mm, force=force)
    result.save(stack_path, force=force)
    save_picture(picture, picture_path, force)
    print(f"Wrote {mesh_path}, {stack_path} and {picture_path}")


def _outputs(out: Path | None, force: bool, inputs: list[Path]) -> tuple[Path, Path, Path]:
    """The mesh, the stack and the picture. If `out` names the stack, the mesh is an OBJ file."""
    from loopdraw.io.meshes.writing import format_of

    if out is None:
        raise InputError("-o must name the mesh to write, such as -o edited.obj")
    if out.suffix.lower() == ".json":
        stem = out.stem.removesuffix(".loops")
        paths = out.with_name(f"{stem}.obj"), out, out.with_name(f"{stem}.png")
    else:
        format_of(out)
        paths = out, out.with_suffix(".loops.json"), out.with_suffix(".png")
    check_apart(set(paths) - {out}, inputs)
    check_free(*paths, force=force)
    return paths


def _listing(stack: "LoopStack") -> str:
    from loopdraw.geometry.frames import AXIS_COLUMNS
    from loopdraw.geometry.polygons import centroid, equivalent_radius, is_hole

    u, v, height = ("xyz"[column] for column in AXIS_COLUMNS[stack.axis])
    places = max(0, 3 - math.floor(math.log10(stack.extent[1] - stack.extent[0] or 1)))
    lines = [f"plane {f'height ({height})':>11}  loop: centre (u = {u}, v = {v}), radius"]
    for k, (level, plane) in enumerate(zip(stack.heights, stack.loops)):
        lines.append(f"{k:5} {level:z11.{places}f}")
        for i, loop in enumerate(plane):
            at_u, at_v, radius = (
                f"{x:z.{places}f}" for x in (*centroid(loop), equivalent_radius(loop))
            )
            lines[-1] += f"  {i}: ({at_u}, {at_v}), {radius}{' hole' if is_hole(loop) else ''}"
    return "\n".join(lines)
