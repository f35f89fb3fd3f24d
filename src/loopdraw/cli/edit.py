"""`loopdraw edit`"""

import math
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from loopdraw.cli.options import Axis, Flag, Force, Model, Up
from loopdraw.cli.warming import compiling_ahead
from loopdraw.errors import InputError, about
from loopdraw.files import check_apart, check_free, read_json

if TYPE_CHECKING:
    from loopdraw.geometry.stack import LoopStack
    from loopdraw.model.base import LoopModel

Pair = Annotated[tuple[float, float] | None, Parameter(negative="")]
Triple = Annotated[tuple[float, float, float] | None, Parameter(negative="")]


@Parameter(name="*", group="Edits")
@dataclass(frozen=True)
class EditOptions:
    """Edits as options.

    Args:
        plane: The plane to edit, counted from 0.
        height: Or its coordinate along the slicing axis.
        loop: Only this loop of the plane, or of the donor.
        at: Or the loop that contains the point U V, or is nearest to it.
        follow: What follows: what is near, the loop's whole part, or what the model has learned.
        reach: How far along the axis the shape follows; by default a quarter of its length.
        pin: Leave this plane as it is. May be repeated.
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
        stretch: Make a range of heights longer or shorter: LOW HIGH FACTOR.
        tube: A point X Y Z on the path of a handle or spout. Repeat it for each point.
        radius: The tube's radius. Repeat it for a radius that varies along the path.
        hollow: Bore the tube and the wall that it starts from, so that it pours.
    """

    plane: int | None = None
    height: float | None = None
    loop: int | None = None
    at: Pair = None
    follow: Literal["near", "part", "family"] | None = None
    reach: float | None = None
    pin: Annotated[list[int] | None, Parameter(negative="")] = None
    scale: float | None = None
    rotate: float | None = None
    shift: Pair = None
    delete: Flag = False
    ring: Triple = None
    insert: Path | None = None
    replace: Path | None = None
    centre: Pair = None
    width: float | None = None
    transplant: Path | None = None
    through: int | None = None
    switch: Path | None = None
    stretch: Triple = None
    tube: Annotated[list[tuple[float, float, float]] | None, Parameter(negative="")] = None
    radius: Annotated[list[float] | None, Parameter(negative="")] = None
    hollow: Flag = False

    def check(self) -> None:
        """Refuse an option that would have no effect."""
        given = {f.name for f in fields(self) if getattr(self, f.name) is not f.default}
        moves = {"scale", "rotate", "shift"}
        on_loops = moves | {"delete", "transplant"}
        edits = on_loops | {"ring", "insert", "replace", "switch"}
        needs = {name: {"plane", "height"} for name in edits}
        needs |= {name: {"insert", "replace"} for name in ("centre", "width")}
        needs |= {"plane": edits, "height": edits, "loop": on_loops, "through": {"transplant"}}
        needs |= {"at": moves | {"delete"}, "follow": moves | {"ring", "insert"}}
        needs |= {"reach": moves | {"replace"}, "tube": {"radius"}}
        needs |= {"radius": {"tube"}, "hollow": {"tube"}}
        for name in sorted(given & needs.keys()):
            if not given & needs[name]:
                raise InputError(f"--{name} needs --{' or --'.join(sorted(needs[name]))}")
        if given >= {"plane", "height"}:
            raise InputError("give either --plane or --height")

    def entries(self, stack: "LoopStack") -> list[dict[str, Any]]:
        """The edits as a file would list them: pins, those of the plane, a stretch, a tube."""
        entries: list[dict[str, Any]] = [{"edit": "pin", "plane": k} for k in self.pin or ()]
        if self.plane is not None or self.height is not None:
            entries += self._on_plane(stack)
        if self.stretch:
            entries.append(
                {"edit": "stretch", "height": self.stretch[:2], "factor": self.stretch[2]}
            )
        if self.tube:
            entries.append({"edit": "tube", "path": self.tube, **self._given("radius", "hollow")})
        return entries

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def _on_plane(self, stack: "LoopStack") -> list[dict[str, Any]]:
        """New sections first, then moves, then insertions."""
        import numpy as np

        from loopdraw.editing.places import check_plane, plane_at

        k = (
            plane_at(stack, self.height or 0)
            if self.plane is None
            else check_plane(stack, self.plane)
        )
        place, entries = self._given("centre", "width"), []
        if self.replace:
            points = np.concatenate(stack.loops[k] or [stack.packed.points])
            own = {
                "centre": (points.min(0) + points.max(0)) / 2,
                "width": float(np.ptp(points[:, 0])),
            }
            drawing = {"svg": str(self.replace), **own, **place}
            entries.append({"edit": "replace", "loops": drawing, **self._given("reach")})
        for name, field in ("scale", "factor"), ("rotate", "degrees"), ("shift", "offset"):
            if (amount := getattr(self, name)) is not None:
                how = self._given("loop", "at", "follow", "reach")
                entries.append({"edit": name, field: amount, **how})
        if self.delete:
            entries.append({"edit": "delete", **self._given("loop", "at")})
        how = {"edit": "insert", "follow": "family" if self.follow == "family" else "near"}
        if self.ring:
            entries.append({**how, "outline": {"centre": self.ring[:2], "radius": self.ring[2]}})
        if self.insert:
            entries.append({**how, "outline": {"svg": str(self.insert), **place}})
        entries = [{**self._given("plane", "height"), **entry} for entry in entries]
        if self.transplant:
            last = k if self.through is None else check_plane(stack, self.through)
            span = {"planes": range(min(k, last), max(k, last) + 1), "loop": self.loop}
            entries.insert(0, {"edit": "transplant", "donor": str(self.transplant), **span})
        return entries


@compiling_ahead("render")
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
    axis: Axis | None = None,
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
        shape: A mesh, a stack or a contour file. It keeps its detail, colours, place and units.
        out: The mesh to write. The stack and a before/after picture go beside it.
        edits: A JSON file of edits. Those given as options come after them.
        list_: Only print the planes, with the centre and size of each loop.
        direction: With forward, the planes before an edit stay as they are.
        axis: Edit along this axis, in place of the model's or the stack's.
        planes: Cut the shape into this many planes, in place of the model's number.
        points: Points in each loop of the stack, in place of exact outlines.
        height_mm: Scale the mesh to this height, for printing.
        wall_mm: Make the mesh a vessel with walls this thick.
        name: The structure or label to edit, in a contour file that holds several.
    """
    from loopdraw.editing import Switch, edits_from_document
    from loopdraw.editing.operations import edit, loops_of
    from loopdraw.editing.pictures import before_and_after
    from loopdraw.geometry.stack import LoopStack
    from loopdraw.io.edits import EditFiles, load_edits
    from loopdraw.io.export import export_shape
    from loopdraw.io.pictures import save_picture
    from loopdraw.io.shapes import load_shape

    flags = flags or EditOptions()
    flags.check()
    if not list_:
        inputs = [path for path in (shape, edits, flags.transplant, flags.switch) if path]
        mesh_path, stack_path, picture_path = _outputs(out, force, inputs)

    config = _settings(model)
    opening: dict[str, Any] = {"up": up, "assume_up": config["up"]}
    with about(shape):
        before = load_shape(shape, name=name, **opening)
        if isinstance(before, LoopStack):
            before = base = loops_of(before, axis or before.axis, planes, points)
        else:
            base = loops_of(
                before,
                axis or config["axis"],
                config["planes"] if planes is None else planes,
                points,
            )
    if list_:
        print(_listing(base))
        return
    slicing: dict[str, Any] = {
        "axis": base.axis,
        "planes": len(base.heights),
        "up": up or config["up"],
    }
    wanted = load_edits(edits, **slicing) if edits else []
    for entry in flags.entries(base):
        wanted += edits_from_document(entry, EditFiles(Path(), **slicing))
    learned = any(isinstance(x, Switch) or getattr(x, "follow", "") == "family" for x in wanted)
    loaded = _load(model) if learned or flags.switch else None
    if flags.switch and loaded:
        with about(flags.switch):
            latent = loaded.encode(load_shape(flags.switch, **opening))
        wanted.append(Switch(flags.plane, latent, height=flags.height))
    with about(edits or shape):
        after = edit(before, wanted, loaded, base.axis, len(base.heights), direction=direction)
        stack = after if before is base else loops_of(after, base.axis, len(base.heights), points)
    picture = before_and_after((before, after), (base, stack), wanted)
    export_shape(after, mesh_path, height_mm=height_mm, wall_mm=wall_mm, force=force)
    stack.save(stack_path, force=force)
    save_picture(picture, picture_path, force)
    print(f"Wrote {mesh_path}, {stack_path} and {picture_path}")


def _load(model: str) -> "LoopModel":
    from loopdraw.loading import load_loop_model

    return load_loop_model(model)


def _settings(model: str) -> dict[str, Any]:
    """A model's axis, up axis and planes. Its config has them, which saves importing torch."""
    from loopdraw.locating import find_model

    names, path = ("axis", "up", "planes"), find_model(model) / "config.json"
    config = read_json(path) if path.is_file() else None
    if isinstance(config, dict) and config.keys() >= set(names):
        return config
    loaded = _load(model)
    return {name: getattr(loaded, name) for name in names}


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
