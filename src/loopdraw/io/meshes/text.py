"""Rows of numbers in text files."""

import json
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from loopdraw.errors import InputError

_BATCH = 100_000  # lines held at once
_BLANKS = " \t\r\n\f\v\xa0\0\x1a"  # old programs end a file with NUL or Ctrl-Z

# Before 2.3, numpy would read the vertex index 3.7 as 3, unless this warning is an error.
warnings.filterwarnings("error", "loadtxt.*integer via a float", DeprecationWarning, __name__)


def open_text(path: Path) -> TextIO:
    """`path` opened as UTF-8, 16 or 32. Other bytes can only be in names and comments."""
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    return path.open(encoding=encoding, errors="replace")


def content(lines: Iterator[str]) -> Iterator[str]:
    """The `lines` without comments and outer spaces, and without those then empty."""
    return filter(None, (line.partition("#")[0].strip(_BLANKS) for line in lines))


def batches(lines: Iterator[str], count: int | None = None, what: str = "") -> Iterator[list[str]]:
    """All `lines`, or exactly `count` of them, in lists. A message calls them `what`."""
    wanted, seen = islice(lines, count), 0
    while batch := list(islice(wanted, _BATCH)):
        seen += len(batch)
        if count is not None and seen < count and len(batch) < _BATCH:
            break
        yield batch
    if count is not None and seen < count:
        raise truncated(what, count, seen)


def truncated(what: str, announced: int, present: int) -> InputError:
    """The error for a file that holds fewer of `what` than it announces."""
    return InputError(f"is truncated: {announced:,} {what} announced, {present:,} present")


def columns(rows: list[str], wanted: Sequence[int], kind: type, what: str) -> np.ndarray:
    """The `wanted` columns of `rows` as an array of `kind`. A message calls a row `what`."""
    if not rows:
        return np.empty((0, len(wanted)), kind)
    try:
        return np.loadtxt(rows, kind, comments=None, usecols=wanted, ndmin=2)
    except (ValueError, OverflowError) as error:
        if len(rows) > 1:  # find the row to blame
            for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]):
                columns(half, wanted, kind, what)
        if len(rows[0].split()) <= max(wanted):
            cause = "has too few numbers; the file may be truncated"
        elif "," in rows[0]:
            cause = "has commas; numbers need decimal points, and spaces between them"
        else:
            cause = f"has something that is not a {'finite' if kind is float else 'whole'} number"
        raise InputError(f"the {what} {rows[0][:60]!r} {cause}") from error


def corner_lists(rows: list[str], sizes: np.ndarray, first: int, kind: type = int) -> np.ndarray:
    """One after another, the `sizes` numbers that each row has from column `first`."""
    distinct = np.unique(sizes).tolist()
    if distinct and not 0 <= distinct[0] <= distinct[-1] <= max(map(len, rows)):
        wrong = distinct[0] if distinct[0] < 0 else distinct[-1]
        raise InputError(f"a face announces {wrong:,} corners but does not list them")
    corners, starts = np.empty(sizes.sum(), kind), sizes.cumsum() - sizes
    for size in filter(None, distinct):
        chosen = np.flatnonzero(sizes == size)
        alike = rows if len(distinct) == 1 else [rows[i] for i in chosen]
        indices = columns(alike, range(first, first + size), kind, "face")
        corners[starts[chosen, None] + np.arange(size)] = indices
    return corners
