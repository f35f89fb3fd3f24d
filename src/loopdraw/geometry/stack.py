"""The `LoopStack`: a shape as closed loops on parallel planes."""

import io
import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from loopdraw.errors import InputError, check_choice
from loopdraw.files import PathLike, check_format, number_text, write_bytes
from loopdraw.geometry.frames import MILLIMETRES, Frame, check_axis, from_planes, to_planes
from loopdraw.limits import MAX_COORDINATE, MAX_PLANES, MAX_STACK_POINTS

if TYPE_CHECKING:
    import trimesh

FORMAT, VERSION = "loopdraw-stack", 2
# What a stack remembers besides its geometry. A document leaves out those that are not set.
_REMEMBERED = ("up", "units", "patient", "method", "name")


class PackedLoops(NamedTuple):
    """Every loop of a stack in flat arrays, for compiled code."""

    points: np.ndarray  # (n, 2) float64
    loop_starts: np.ndarray  # (loops + 1,) int64 offsets into points
    plane_starts: np.ndarray  # (planes + 1,) int64 offsets into the loops


def as_numbers(values: Any, name: str) -> np.ndarray:
    """A float64 copy of `values`, which must be finite numbers."""
    if hasattr(values, "detach"):  # a tensor, on any device
        values = values.detach().cpu().double().numpy()
    try:
        numbers = np.array(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be numbers in a regular array") from error
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} must be finite numbers, with no NaN")
    return numbers


def as_loop(points: Any, name: str) -> np.ndarray:
    """`points` as an (n, 2) loop whose first vertex is not repeated."""
    loop = as_numbers(points, name)
    if loop.ndim != 2 or loop.shape[1] != 2 or len(loop) < 3:
        raise InputError(f"{name} must be 3 or more (u, v) points, but has shape {loop.shape}")
    return loop[:-1] if len(loop) > 3 and (loop[0] == loop[-1]).all() else loop


def _pack(planes: Iterable[Iterable[ArrayLike]]) -> PackedLoops:
    try:
        checked = [
            [as_loop(loop, f"loop {i} of plane {k}") for i, loop in enumerate(plane)]
            for k, plane in enumerate(planes)
        ]
    except TypeError as error:
        raise InputError("loops must hold one list of loops for each plane") from error
    flat = [loop for plane in checked for loop in plane]
    return PackedLoops(
        np.concatenate(flat) if flat else np.empty((0, 2)),
        np.cumsum([0, *map(len, flat)], dtype=np.int64),
        np.cumsum([0, *map(len, checked)], dtype=np.int64),
    )


def _check_coordinates(*arrays: np.ndarray) -> None:
    if not all(np.abs(array).max(initial=0) <= MAX_COORDINATE for array in arrays):
        raise InputError(f"a stack's coordinates must lie within ±{MAX_COORDINATE:g}")


def _slab_extent(heights: np.ndarray, points: np.ndarray) -> tuple[float, float]:
    if len(heights) > 1:
        below, above = heights[1] - heights[0], heights[-1] - heights[-2]
    else:
        below = above = np.ptp(points, axis=0).max() / 40 if len(points) else 0.0
    return heights[0] - below / 2, heights[-1] + above / 2


class LoopStack:
    """An immutable shape: closed loops on parallel planes.

    Args:
        axis: "x", "y" or "z", to which the planes are perpendicular. Their (u, v) coordinates
            are (y, z), (z, x) or (x, y) respectively.
        heights: Each plane's coordinate along `axis`, rising.
        loops: For each plane, its (n, 2) loops: anticlockwise outlines and clockwise holes.
        extent: Where the solid begins and ends along `axis`; by default half a gap beyond the
            outer planes.
        up: The up axis of the file that it came from, so that exports can turn it back.
        units: "um", "mm", "cm", "m", "in" or "ft", so that exports can convert; None if unknown.
        patient: The coordinates are DICOM's patient coordinates (LPS), which no export turns.
        method: The meshing method to use when none is asked for; None for the usual one.
        name: The name of the structure or label that it came from.
    """

    axis: str
    heights: np.ndarray
    packed: PackedLoops
    extent: tuple[float, float]
    up: str
    units: str | None
    patient: bool
    method: str | None
    name: str | None

    def __init__(
        self,
        axis: str,
        heights: ArrayLike,
        loops: Iterable[Iterable[ArrayLike]] | PackedLoops,
        extent: Sequence[float] | np.ndarray | None = None,
        up: str = "y",
        units: str | None = None,
        patient: bool = False,
        method: str | None = None,
        name: str | None = None,
    ) -> None:
        if not isinstance(patient, bool):
            raise InputError(f"patient must be true or false, not {patient!r}")
        for field, text in ("method", method), ("name", name):
            if not isinstance(text, str | None):
                raise InputError(f"{field} must be text, not {text!r}")
        levels = as_numbers(heights, "heights")
        if levels.ndim != 1 or not 1 <= len(levels) <= MAX_PLANES:
            raise InputError(f"heights must list 1 to {MAX_PLANES:,} planes, not {levels.size:,}")
        if (np.diff(levels) <= 0).any():
            raise InputError("heights must rise from each plane to the next")
        packed = loops if isinstance(loops, PackedLoops) else _pack(loops)
        if (planes := len(packed.plane_starts) - 1) != len(levels):
            raise InputError(f"there are {len(levels)} heights but loops for {planes} planes")
        if len(packed.points) > MAX_STACK_POINTS:
            raise InputError(f"the stack is past the limit of {MAX_STACK_POINTS:,} points")
        _check_coordinates(levels, packed.points)
        ends = as_numbers(
            _slab_extent(levels, packed.points) if extent is None else extent, "extent"
        )
        if ends.shape != (2,) or ends[0] > levels[0] or ends[1] < levels[-1]:
            raise InputError("extent must be two heights with every plane between them")
        _check_coordinates(ends)
        for array in (levels, *packed):
            array.setflags(write=False)
        self.__dict__.update(
            axis=check_axis(axis),
            heights=levels,
            packed=packed,
            extent=(float(ends[0]), float(ends[1])),
            up=check_axis(up, "up"),
            units=None if units is None else check_choice("units", units, MILLIMETRES),
            patient=patient,
            method=method,
            name=name,
        )

    @property
    def metadata(self) -> dict[str, Any]:
        """`up`, `units` and `patient`, as the `metadata` of a mesh made from the stack."""
        return {"up": self.up, "units": self.units, "patient": self.patient}

    @property
    def _remembered(self) -> dict[str, Any]:
        return {field: getattr(self, field) for field in _REMEMBERED}

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError("a LoopStack is immutable; replace() makes a changed copy")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[Any, ...]:
        geometry = self.axis, self.heights, self.packed, self.extent
        return LoopStack, (*geometry, *self._remembered.values())

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, LoopStack)
            and (self.axis, self.extent) == (other.axis, other.extent)
            and self._remembered == other._remembered
            and np.array_equal(self.heights, other.heights)
            and all(map(np.array_equal, self.packed, other.packed))
        )

    def __hash__(self) -> int:
        return hash((self.axis, self.extent, len(self.packed.points)))

    def __repr__(self) -> str:
        loops = len(self.packed.loop_starts) - 1
        return f"<LoopStack: {loops} loops on {len(self.heights)} planes along {self.axis}>"

    @cached_property
    def loops(self) -> tuple[tuple[np.ndarray, ...], ...]:
        """`loops[k][i]` is loop i of plane k: read-only (n, 2) vertices, as (u, v)."""
        points, loop_starts, plane_starts = self.packed
        flat = [points[start:end] for start, end in pairwise(loop_starts.tolist())]
        return tuple(tuple(flat[start:end]) for start, end in pairwise(plane_starts.tolist()))

    @cached_property
    def bounds(self) -> np.ndarray:
        """The (2, 3) lowest and highest corner of the solid, as (x, y, z)."""
        if not len(self.packed.points):
            raise InputError("the stack has no loops")
        sides = [(column.min(), column.max()) for column in self.packed.points.T]
        corners = from_planes(np.column_stack([*sides, self.extent]), self.axis)
        corners.setflags(write=False)
        return corners

    @property
    def vertices(self) -> np.ndarray:
        """Every loop vertex as (x, y, z), in the order of `packed.points`."""
        points, loop_starts, plane_starts = self.packed
        levels = np.repeat(self.heights, np.diff(loop_starts[plane_starts]))
        return from_planes(np.column_stack([points, levels]), self.axis)

    def replace(self, **changes: Any) -> "LoopStack":
        """A copy with other values for any of the constructor's arguments."""
        extent = None if "heights" in changes else self.extent
        kept = {"axis": self.axis, "heights": self.heights, "loops": self.packed, "extent": extent}
        return LoopStack(**{**kept, **self._remembered, **changes})

    def transformed(self, scale: float = 1.0, offset: ArrayLike = (0, 0, 0)) -> "LoopStack":
        """The stack scaled about the origin, then moved by an (x, y, z) `offset`."""
        shift = to_planes(as_numbers(offset, "offset"), self.axis)
        return self.replace(
            heights=self.heights * scale + shift[2],
            loops=self.packed._replace(points=self.packed.points * scale + shift[:2]),
            extent=np.array(self.extent) * scale + shift[2],
        )

    def to_unit(self, frame: Frame) -> "LoopStack":
        """The stack moved and scaled from its own coordinates into the unit `frame`."""
        scaled = self.transformed(offset=-frame.centre).transformed(scale=1 / frame.size)
        return scaled.replace(units=None)

    def from_unit(self, frame: Frame) -> "LoopStack":
        """The inverse of `to_unit`, except that the units stay unknown."""
        return self.transformed(frame.size, frame.centre)

    def to_mesh(self, method: str | None = None, **options: Any) -> "trimesh.Trimesh":
        """A watertight solid through the loops, in the stack's position and units.

        Args:
            method: "loft", "ruled", "smooth", or "poisson", which is the paper's way. By default
                the stack's own `method`, or else "loft".
            **options: Those of the method; see `mesh_stack`.
        """
        from loopdraw.geometry.meshing import mesh_stack

        return mesh_stack(self, method, **options)

    def to_document(self) -> dict[str, Any]:
        """The stack as JSON values; `from_document` gives it back exactly."""
        return self._header() | {
            "loops": [[loop.tolist() for loop in plane] for plane in self.loops]
        }

    def _header(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "version": VERSION,
            "axis": self.axis,
            **{field: value for field, value in self._remembered.items() if value},
            "extent": list(self.extent),
            "heights": self.heights.tolist(),
        }

    @classmethod
    def from_document(cls, document: Any) -> "LoopStack":
        """The stack that `to_document` described. Anything else raises `InputError`."""
        fields = dict(check_format(document, FORMAT, VERSION))
        del fields["format"], fields["version"]
        required = {"axis", "heights", "loops"}
        if unknown := fields.keys() - required - {"extent", *_REMEMBERED}:
            raise InputError(f"a stack has no field {min(unknown)!r}")
        if missing := required - fields.keys():
            raise InputError(f"the stack lacks its {min(missing)!r}")
        return cls(**fields)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the stack as JSON; `save_stack` writes the other formats."""
        if Path(path).suffix.lower() != ".json":
            raise InputError(
                f"{path}: the name must end in .json, as in vase.loops.json; "
                "save_stack writes drawings and volumes, and export_stack meshes"
            )
        loops = number_text(
            [[np.ascontiguousarray(loop) for loop in plane] for plane in self.loops]
        )
        header = json.dumps(self._header()).removesuffix("}")
        write_bytes(path, f'{header}, "loops": {loops}}}\n'.encode(), force=force)

    def _repr_png_(self) -> bytes:
        from loopdraw.geometry.rendering import render

        picture = io.BytesIO()
        render(self, size=384).save(picture, format="PNG")
        return picture.getvalue()


def check_stack(value: object) -> None:
    """Raise `InputError` unless `value` is a `LoopStack`."""
    if not isinstance(value, LoopStack):
        raise InputError(
            f"a LoopStack is needed, not {type(value).__name__}; slice_mesh makes one of a mesh"
        )
