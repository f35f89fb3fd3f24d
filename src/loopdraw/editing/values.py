"""The edits. Each is an immutable value that checks itself when it is made."""

import reprlib
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from itertools import islice
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.polygons import signed_area
from loopdraw.geometry.stack import LoopStack, as_loop, as_numbers
from loopdraw.limits import MAX_PLANES

DIRECTIONS = ("both", "forward")
MAX_FACTOR = 1_000.0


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


def _frozen(array: np.ndarray) -> np.ndarray:
    array.setflags(write=False)
    return array


def _drawn_loop(name: str, points: Any) -> np.ndarray:
    loop = as_loop(() if points is None else points, name)
    if abs(signed_area(loop)) <= 1e-12 * np.ptp(loop, axis=0).max() ** 2:
        raise InputError(f"{name} encloses no area")
    return _frozen(loop)


def _plain(value: Any) -> Any:
    if isinstance(value, LoopStack):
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
        given = {f.name: getattr(self, f.name) for f in fields(self)}  # type: ignore[arg-type]
        kept = {name: _plain(value) for name, value in given.items() if value is not None}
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
        if hasattr(self, "loop"):
            self._set(loop=_index("loop", self.loop))


@dataclass(frozen=True, eq=False)
class Scale(_OnPlane):
    """Scale one loop, or the whole plane, about its centre. `factor` may be a (u, v) pair."""

    factor: Any = None
    loop: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check = _pair if isinstance(self.factor, list | tuple | np.ndarray) else _number
        self._set(factor=check("factor", self.factor))
        if not 1 / MAX_FACTOR <= np.min(self.factor) <= np.max(self.factor) <= MAX_FACTOR:
            limits = f"from {1 / MAX_FACTOR:g} to {MAX_FACTOR:g}"
            raise InputError(f"factor must be positive, {limits}, not {self.factor}")


@dataclass(frozen=True, eq=False)
class Shift(_OnPlane):
    """Move one loop, or the whole plane, by a (u, v) `offset` in the shape's own units."""

    offset: Any = None
    loop: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(offset=_pair("offset", self.offset))


@dataclass(frozen=True, eq=False)
class Rotate(_OnPlane):
    """Turn one loop, or the whole plane, about its centre, from u towards v."""

    degrees: Any = None
    loop: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(degrees=_number("degrees", self.degrees))


@dataclass(frozen=True, eq=False)
class Insert(_OnPlane):
    """Add a loop of either winding. Drawn wholly inside the solid, it is a hole."""

    outline: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(outline=_drawn_loop("outline", self.outline))


@dataclass(frozen=True, eq=False)
class Replace(_OnPlane):
    """Give a plane other `loops`, of either winding: one inside another is a hole."""

    loops: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.loops, list | tuple | np.ndarray):
            raise InputError("loops must be a list of loops, each a list of (u, v) points")
        self._set(loops=tuple(_drawn_loop(f"loop {i}", loop) for i, loop in enumerate(self.loops)))


@dataclass(frozen=True, eq=False)
class Delete(_OnPlane):
    """Remove one loop, an outline with its holes, or every loop of the plane."""

    loop: int | None = None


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
        self._set(loop=_index("loop", self.loop))


PlaneEdit: TypeAlias = Scale | Shift | Rotate | Insert | Replace | Delete | Switch
Edit: TypeAlias = PlaneEdit | Transplant


def as_edits(edits: Any) -> list[Edit]:
    """One edit, several or None, as a list."""
    listed = list(edits) if isinstance(edits, Iterable) else [] if edits is None else [edits]
    for edit in listed:
        if not isinstance(edit, Edit):
            raise InputError(
                f"an edit is a Scale, an Insert or the like, not a {type(edit).__name__}"
            )
    return listed
