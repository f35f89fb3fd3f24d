"""Read a side profile from two columns of a table."""

import re
from itertools import islice
from pathlib import Path

import numpy as np

from loopdraw.errors import InputError, warn
from loopdraw.io.contours import millimetres_in
from loopdraw.io.delimited import (
    DELIMITERS,
    HEAD_LINES,
    NUMBER,
    Columns,
    points_in,
    read_table_text,
    rows_of,
    titles_of,
)

_RADII, _DIAMETERS = ("radius", "radii", "r"), ("diameter", "dia", "diam", "d", "ø", "width")
_HEIGHTS = ("height", "h", "z", "y", "level", "elevation")
_TITLE = re.compile(r"([^\W\d_]+)\.?(?:[ _/]*[(\[](.*)[)\]]|[ _/,]+(?:in )?([^\W\d_]+))?")


def load_profile_table(path: Path) -> tuple[np.ndarray, str | None, bool]:
    """The (n, 2) points as (x, height), their units, and whether the header calls x a radius."""
    text = read_table_text(path)
    heads = {each: list(islice(rows_of(text, each), HEAD_LINES)) for each in DELIMITERS}
    for delimiter, head in heads.items():
        for k, row in enumerate(head):
            if named := _named_columns(row.cells):
                columns, across = named
                points = points_in(islice(rows_of(text, delimiter), k + 1, None), columns)[1]
                points = points / (2 if across in _DIAMETERS else 1, 1)
                units = "mm" if columns.scales else None
                return _upright(points) if across == "x" else points, units, across != "x"
    for delimiter, head in heads.items():
        numeric = [[i for i, c in enumerate(row.cells) if NUMBER.fullmatch(c)] for row in head]
        if (most := max(map(len, numeric), default=0)) >= 2:
            k = [len(found) for found in numeric].index(most)
            if most > 2:
                raise InputError(
                    f"line {head[k].line} has {most} numbers, and no header says which are "
                    "which; add one such as radius,height"
                )
            others = {i: "" for i in range(len(head[k].cells)) if i not in numeric[k]}
            columns = Columns(dict(zip(("radius", "height"), numeric[k])), others, None)
            points = points_in(islice(rows_of(text, delimiter), k, None), columns)[1]
            return _upright(points), None, False
    raise InputError("has no columns radius and height, nor rows of two numbers")


def _named_columns(cells: list[str]) -> tuple[Columns, str] | None:
    """The columns of a header row, and the word for the first; None if `cells` are not one."""
    titles = titles_of(cells)
    matches = [_TITLE.fullmatch(title) for title in titles]
    found = {match[1]: (i, match[2] or match[3] or "") for i, match in enumerate(matches) if match}
    across = next((word for word in (*_RADII, *_DIAMETERS, "x") if word in found), None)
    along = next((word for word in _HEIGHTS if word in found), None)
    if across is None or along is None:
        return None
    if across == "x" and {"y", "z"} <= found.keys():
        raise InputError("has columns x, y and z; name the two of the profile radius and height")
    indices, units = [found[across][0], found[along][0]], [found[across][1], found[along][1]]
    stated = units[0] or units[1]
    scales = [millimetres_in(unit or stated) for unit in units] if stated else None
    others = {i: title for i, title in enumerate(titles) if i not in indices}
    return Columns(dict(zip((across, along), indices)), others, scales), across


def _upright(points: np.ndarray) -> np.ndarray:
    """`points` with their columns swapped, if only the first runs one way, as heights do."""
    first, second = ((steps >= 0).all() or (steps <= 0).all() for steps in np.diff(points.T))
    if first and not second and points.min() >= 0:
        warn("the first column is taken as the height; a header such as radius,height chooses")
        return points[:, ::-1]
    return points
