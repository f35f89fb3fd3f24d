"""Read CSL files: labelled contours on planes in any direction. docs/contours.md has the format."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from loopdraw.errors import InputError, about
from loopdraw.files import check_readable
from loopdraw.geometry.filling.curves import Body, as_curve, body_of, enclosing
from loopdraw.geometry.stack import as_numbers
from loopdraw.io.contours import choose
from loopdraw.limits import MAX_CONTOUR_TEXT_BYTES


def load_csl(path: Path, name: str | None) -> Body:
    """The body with the label `name`, or the only one, or "all" together."""
    words = iter(
        check_readable(path, MAX_CONTOUR_TEXT_BYTES).read_text("utf-8-sig", "replace").split()
    )
    if next(words, None) != "CSLC":
        raise InputError("is not a CSL file, which begins with CSLC")
    count, _ = _whole_numbers(words, 2)
    planes = []
    for number in range(1, count + 1):
        with about(f"plane {number}"):
            planes.append(_plane(words))
    if (extra := next(words, None)) is not None:
        raise InputError(f"goes on with {extra!r} after the {count} planes that it announces")
    labels = [str(label) for label in sorted({label for _, found in planes for label in found})]
    if not labels:
        raise InputError("holds no contours")
    if name != "all":
        labels = [name := labels[choose(labels, name, "label")]]
    by_plane = [[c for label in labels for c in found.get(int(label), [])] for _, found in planes]
    empty = [equation for (equation, _), curves in zip(planes, by_plane) if not curves]
    return body_of(enclosing([c for curves in by_plane for c in curves]), empty, name=name)


def _plane(words: Iterator[str]) -> tuple[np.ndarray, dict[int, list[np.ndarray]]]:
    """A plane's equation, and its contours by label. A hole has that of the contour round it."""
    _, vertices, contours = _whole_numbers(words, 3)
    equation = as_numbers(_take(words, 4), "its equation")
    points = as_curve(as_numbers(_take(words, 3 * vertices), "vertices").reshape(-1, 3), "vertices")
    curves, labels, parents = [], [], []
    for index in range(contours):
        size, _, parent = _take(words, 1)[0].partition("h")
        label, *indices = _whole_numbers(words, 1 + _whole_number(size))
        if max(indices, default=-1) >= vertices:
            raise InputError(f"a contour names vertex {max(indices)}, but there are {vertices}")
        curves.append(points[indices])
        labels.append(label)
        parents.append(_whole_number(parent) if parent else index)
    if max(parents, default=-1) >= contours:
        raise InputError(f"a hole lies in contour {max(parents)}, but there are {contours}")
    found = defaultdict(list)
    for curve, outer in zip(curves, parents):
        found[labels[outer]].append(curve)
    return equation, found


def _take(words: Iterator[str], count: int) -> list[str]:
    if len(taken := list(islice(words, count))) < count:
        raise InputError("the file ends too early")
    return taken


def _whole_numbers(words: Iterator[str], count: int) -> list[int]:
    return [_whole_number(word) for word in _take(words, count)]


def _whole_number(word: str) -> int:
    if not word.isdecimal() or len(word) > 12:
        raise InputError(f"a count or an index is needed, not {word[:20]!r}")
    return int(word)
