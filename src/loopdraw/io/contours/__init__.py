"""Contour files: structure sets, label volumes, CSL and CSV. `io.stacks` picks among them.

This module has what their readers share: choosing by name, units, and damaged files.
"""

import struct
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from loopdraw.errors import InputError, warn
from loopdraw.geometry.frames import MILLIMETRES, unit_symbol

VOLUME_SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".nhdr")
DICOM_SUFFIXES = (".dcm", ".dicom")

# Millimetres in the units that scanners and microscopes use, beyond those that a shape can have.
_OTHER_UNITS = {
    **dict.fromkeys(("\u03bcm", "micrometer"), 1e-3),
    **dict.fromkeys(("nm", "nanometer"), 1e-6),
    **dict.fromkeys(("\u00e5", "angstrom"), 1e-7),
    **{"pm": 1e-9, "dm": 100.0, "km": 1e6},
}
# Errors whose text means nothing to a user, unlike those that a format's library defines.
_UNEXPLAINED = (
    *(ArithmeticError, AttributeError, LookupError, TypeError, EOFError, StopIteration),
    *(struct.error, zlib.error),
)


def millimetres_in(unit: str) -> float:
    """The length in mm of a `unit` that a file names. No name means mm."""
    name = unit.strip().casefold().replace("metre", "meter") or "mm"
    if symbol := unit_symbol(name):
        return MILLIMETRES[symbol]
    if (name := name.removesuffix("s")) not in _OTHER_UNITS:
        raise InputError(f"its unit {unit!r} is not a known length, such as mm, um or nm")
    return _OTHER_UNITS[name]


@contextmanager
def reading(kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into an `InputError`."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = str(error) or type(error).__name__
        if isinstance(error, UnicodeError):
            cause = "it is not UTF-8 text"
        elif isinstance(error, _UNEXPLAINED) or type(error) is ValueError:
            cause = "it is damaged or truncated"
        raise InputError(f"is not a readable {kind} file: {cause}") from error


def choose(names: Sequence[str], wanted: str | None, noun: str) -> int:
    """The index of `wanted` in `names`: matched exactly, else ignoring case and outer spaces.

    With no `wanted` there must be only one name. Messages call each a `noun`, such as "label".
    """
    listed = ", ".join(map(repr, names))
    if wanted is None:
        if len(names) == 1:
            return 0
        raise InputError(f"holds {len(names)} {noun}s; pick one with --name (name=): {listed}")
    for form in (str, lambda name: unicodedata.normalize("NFC", name).strip().casefold()):
        matches = [i for i, name in enumerate(names) if form(name) == form(wanted)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(f"more than one {noun} is called {wanted!r}: {listed}")
    raise InputError(f"has no {noun} {wanted!r}; it holds {listed}")


def warn_of_sparse(subject: str) -> None:
    """Say that `subject`, such as "the label '1'", looks drawn on some slices only."""
    warn(
        f"{subject} skips slices, so it falls into pieces; "
        "if it is one body, --fill (fill=True) fills them in"
    )
