"""The edits. Each is an immutable value that checks itself when it is made."""

import reprlib
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from itertools import islice
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from loopdraw.errors import InputError, check_choice, check_positive
from loopdraw.geometry.polygons import signed_area
from loopdraw.geometry.stack import LoopStack, as_loop, as_numbers
from loopdraw.limits import MAX_PLANES

DIRECTIONS = ("both", "forward")
FOLLOW = ("near", "part", "family")
MAX_FACTOR = 1_000.0
MAX_PATH_POINTS = 10_000


def _index(name: str, value: Any) -> int | None:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, bool) or not isinstance(value, Integral | None):
        raise InputError(f"{name} must be a whole number, not {reprlib.repr(value)}")
    return None if value is None else int(value)


def _indices(name: str, values: Any) -> tuple[int, ...]:
    if isinstance(values, str) or not hasattr(values, "__iter__"):
        values = [values]
    found = [_index(f"each of {name}", value) for value in islice(values, MAX_PLANES + 1)]
    planes = tuple(sorted({k for k in found if k is not None}))
    if not 1 <= len(planes) <= MAX_PLANES:
        raise InputError(f"{name} must list 1 to {MAX_PLANES:,} planes")
    return planes


def _number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"{name} must be a number, not {reprlib.repr(value)}")
    return float(as_numbers(value, name))


def _pair(name: str, value: Any) -> tuple[float, float]:
    if value is None or (numbers := as_numbers(value, name)).shape != (2,):
        raise InputError(f"{name} must be two numbers, not {reprlib.repr(value)}")
    return float(numbers[0]), float(numbers[1])


def _factor(value: Any) -> Any:
    if not 1 / MAX_FACTOR <= np.min(value) <= np.max(value) <= MAX_FACTOR:
        limits = f"from {1 / MAX_FACTOR:g} to {MAX_FACTOR:g}"
        raise InputError(f"factor must be positive, {limits}, not {value}")
    return value


def _pins(values: Any) -> tuple["Pin", ...]:
    if not isinstance(values, list | tuple) or not all(isinstance(pin, Pin) for pin in values):
        raise InputError(f"keep must be a list of Pins, not {reprlib.repr(values)}")
    return tuple(values)


def _frozen(array: np.ndarray) -> np.ndarray:
    array.setflags(write=False)
    return array


def _drawn_loop(name: str, points: Any) -> np.ndarray:
    loop = as_loop(() if points is None else points, name)
    if abs(signed_area(loop)) <= 1e-12 * np.ptp(loop, axis=0).max() ** 2:
        raise InputError(f"{name} encloses no area")
    return _frozen(loop)


def _plain(value: Any) -> Any:
    if isinstance(value, LoopStack | _Value):
        return value.to_document()
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray) else value


class _Value:
    """Equality by content, arrays included."""

    def _set(self, **values: Any) -> None:
        self.__dict__.update(values)

    def to_document(self) -> dict[str, Any]:
        """The edit as JSON values, with unset fields left out."""
        given = [(f, getattr(self, f.name)) for f in fields(self)]  # type: ignore[arg-type]
        kept = {
            f.name: _plain(value)
            for f, value in given
            if not (type(value) is type(f.default) and value == f.default)
        }
        return {"edit": type(self).__name__.lower(), **kept}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Value) and self.to_document() == other.to_document()

    def __hash__(self) -> int:
        return hash(repr(self.to_document()))


@dataclass(frozen=True, eq=False)
class _OnPlane(_Value):
    """An edit of the plane with the index `plane`, or of the one nearest to `height`."""

    plane: int | None = None
    height: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if (self.plane is None) == (self.height is None):
            raise InputError(f"{type(self).__name__} needs either a plane or a height")
        self._set(plane=_index("plane", self.plane))
        if self.height is not None:
            self._set(height=_number("height", self.height))


@dataclass(frozen=True, eq=False)
class Pin(_OnPlane):
    """Have later edits leave this plane as it is now. The edited shape carries its pins."""


@dataclass(frozen=True, eq=False)
class _Change(_OnPlane):
    """An edit whose deformation stops at the planes of the pins in `keep`."""

    keep: tuple[Pin, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(keep=_pins(self.keep))


@dataclass(frozen=True, eq=False)
class _OnLoop(_Change):
    """An edit of the whole plane, of its `loop`, or of the loop that is `at` a (u, v) point."""

    at: Any = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(loop=_index("loop", vars(self)["loop"]))
        if self.at is not None:
            self._set(at=_pair("at", self.at))
            if vars(self)["loop"] is not None:
                raise InputError("give either loop or at")


@dataclass(frozen=True, eq=False)
class _Move(_OnLoop):
    """A move that the shape will `follow`: "near" it, within `reach`; by "part"; or by "family"."""

    follow: str = field(default="near", kw_only=True)
    reach: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("follow", self.follow, FOLLOW)
        if self.reach is not None:
            self._set(reach=check_positive("reach", self.reach))


@dataclass(frozen=True, eq=False)
class Scale(_Move):
    """Scale one loop, or the whole plane, about its centre.

    Args:
        plane: Counted from 0. Or give `height`, a coordinate along the axis.
        factor: One number, or a (u, v) pair.
        loop: Only this loop. Or give `at`, a (u, v) point in it or near it.
        follow: "near" fades out within `reach`, "part" takes the loop's whole leg, handle or
            back, and "family" does what the model's shapes do.
        reach: A length along the axis; by default a quarter of the shape's.
        keep: `Pin`s that hold for this edit only.
    """

    factor: Any = None
    loop: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check = _pair if isinstance(self.factor, list | tuple | np.ndarray) else _number
        self._set(factor=_factor(check("factor", self.factor)))


@dataclass(frozen=True, eq=False)
class Shift(_Move):
    """Move one loop, or the whole plane, by a (u, v) `offset`. The rest is as for `Scale`."""

    offset: Any = None
    loop: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(offset=_pair("offset", self.offset))


@dataclass(frozen=True, eq=False)
class Rotate(_Move):
    """Turn one loop, or the whole plane, from u towards v. The rest is as for `Scale`."""

    degrees: Any = None
    loop: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(degrees=_number("degrees", self.degrees))


@dataclass(frozen=True, eq=False)
class Insert(_Change):
    """Add an `outline` of either winding, and grow a handle, a leg or a cavity through it.

    With `follow="family"`, a handle takes the proportions of the model's handles.
    """

    outline: Any = None
    follow: str = field(default="near", kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("follow", self.follow, ("near", "family"))
        self._set(outline=_drawn_loop("outline", self.outline))


@dataclass(frozen=True, eq=False)
class Replace(_Change):
    """Give a plane other `loops`, of either winding: one inside another is a hole."""

    loops: Any = None
    reach: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.loops, list | tuple | np.ndarray):
            raise InputError("loops must be a list of loops, each a list of (u, v) points")
        self._set(loops=tuple(_drawn_loop(f"loop {i}", loop) for i, loop in enumerate(self.loops)))
        if self.reach is not None:
            self._set(reach=check_positive("reach", self.reach))


@dataclass(frozen=True, eq=False)
class Delete(_OnLoop):
    """Remove one loop, or every loop of the plane, with the part that it belongs to."""

    loop: int | None = None


@dataclass(frozen=True, eq=False)
class Stretch(_Value):
    """Make the (low, high) range of `height` `factor` times as long. What is above moves along."""

    height: Any = None
    factor: Any = None

    def __post_init__(self) -> None:
        low, high = sorted(_pair("height", self.height))
        if low == high:
            raise InputError("height must be two different heights")
        self._set(height=(low, high), factor=_factor(_number("factor", self.factor)))


@dataclass(frozen=True, eq=False)
class Tube(_Value):
    """Add a handle or a spout. An end that meets the shape is blended into its wall.

    Args:
        path: Two or more (x, y, z) points, through which a smooth curve is drawn.
        radius: One number, or several that are spread along the path.
        hollow: Bore it, and the wall that it starts from, so that it pours.
    """

    path: Any = None
    radius: Any = 0.02
    hollow: bool = False

    def __post_init__(self) -> None:
        path, radius = as_numbers(self.path, "path"), as_numbers(self.radius, "radius")
        if path.ndim != 2 or path.shape[1] != 3 or not np.diff(path, axis=0).any():
            raise InputError("path must be two or more different (x, y, z) points")
        if len(path) > MAX_PATH_POINTS:
            raise InputError(f"path is past the limit of {MAX_PATH_POINTS:,} points")
        if radius.ndim > 1 or not radius.size or radius.min() <= 0:
            raise InputError("radius must be a positive number, or a list of them")
        if not isinstance(self.hollow, bool):
            raise InputError("hollow must be true or false")
        self._set(path=_frozen(path), radius=_frozen(radius) if radius.ndim else float(radius))


@dataclass(frozen=True, eq=False)
class Switch(_OnPlane):
    """From this plane on, go on as the shape of another `latent`."""

    latent: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.latent is None or (latent := as_numbers(self.latent, "latent")).ndim != 1:
            raise InputError("latent must be one list of numbers")
        self._set(latent=_frozen(latent))


@dataclass(frozen=True, eq=False)
class Transplant(_Value):
    """Fit a donor's sections, or only its `loop`, onto `planes` of the shape being edited.

    In place of `planes`, give one `plane`, or a `height`: one, or a (lowest, highest) pair.
    The loops come from as far along the donor, unless `donor_planes` says from where.
    With `parts_only`, just the donor's side parts, such as all its handles, are added.
    """

    donor: LoopStack
    planes: Any = None
    loop: int | None = None
    plane: int | None = field(default=None, kw_only=True)
    height: Any = field(default=None, kw_only=True)
    donor_planes: Any = field(default=None, kw_only=True)
    parts_only: bool = field(default=False, kw_only=True)
    keep: tuple[Pin, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.donor, LoopStack):
            raise InputError("donor must be a LoopStack; model.edit(mesh) makes one of a mesh")
        if sum(place is not None for place in (self.planes, self.plane, self.height)) != 1:
            raise InputError("Transplant needs either planes, a plane or a height")
        if self.height is None:
            planes = self.plane if self.planes is None else self.planes
            self._set(planes=_indices("planes", planes), plane=None)
        elif isinstance(self.height, Real):
            self._set(height=_number("height", self.height))
        else:
            self._set(height=tuple(sorted(_pair("height", self.height))))
        if self.donor_planes is not None:
            self._set(donor_planes=_indices("donor_planes", self.donor_planes))
        if not isinstance(self.parts_only, bool) or (self.parts_only and self.loop is not None):
            raise InputError("parts_only must be true or false, and takes the place of loop")
        self._set(loop=_index("loop", self.loop), keep=_pins(self.keep))


Move: TypeAlias = Scale | Shift | Rotate
PlaneEdit: TypeAlias = Move | Insert | Replace | Delete | Switch | Pin
Edit: TypeAlias = PlaneEdit | Transplant | Stretch | Tube


def as_edits(edits: Any) -> list[Edit]:
    """One edit, several or None, as a list."""
    listed = list(edits) if isinstance(edits, Iterable) else [] if edits is None else [edits]
    for edit in listed:
        if not isinstance(edit, Edit):
            raise InputError(
                f"an edit is a Scale, an Insert or the like, not a {type(edit).__name__}"
            )
    return listed
