"""Read contours from CSV point lists, as people type them and spreadsheets save them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.filling.curves import Body, as_curve, body_of, enclosing
from loopdraw.geometry.filling.planes import split_by_plane
from loopdraw.io.contours import choose, millimetres_in
from loopdraw.io.delimited import (
    DELIMITERS,
    HEAD_LINES,
    NUMBER,
    Columns,
    Row,
    cell_of,
    points_in,
    read_table_text,
    rows_of,
    titles_of,
    ungrouped,
)

_COORDINATE = re.compile(
    r"(?:(?:pos|position|point|coord|coordinate)s?[ ._:-]?)?([xyz])"
    r"(?:[ ._-]?(?:pos|position|coord|coordinate|axis|value))?"
    r"(?:[ _/]*[(\[](.*)[)\]]|(?:[ _/]+(?:in )?)([^\W\d_]+))?"
)
_CONTOUR_WORDS = {"contour", "curve", "loop", "ring", "polygon", "polyline", "outline", "path"}
_PLANE_WORDS = {"section", "slice", "plane", "layer", "station"}
_NAME_WORDS = {"name", "structure", "label", "roi", "organ", "object", "body"}


def load_table(path: Path, name: str | None) -> Body:
    """The body outlined by the points of a table, or by those of its structure `name`."""
    columns, lines = _split(read_table_text(path))
    rows, points, runs = points_in(lines, columns)
    points = as_curve(points, "points")
    values = {i: [cell_of(row, i) for row in rows] for i in columns.titles}
    keys = {i: _filled_down(cells) for i, cells in values.items()}
    words = {i: set(re.findall(r"[^\W\d_]+", title)) for i, title in columns.titles.items()}

    # A column that changes on most rows numbers or measures the points, and groups nothing.
    grouping = [i for i, cells in keys.items() if 0 < _changes(cells) + 1 <= len(rows) / 2]
    known = [
        i for i in keys if words[i] & (_CONTOUR_WORDS | _PLANE_WORDS) and "point" not in words[i]
    ]
    named = [i for i in grouping if words[i] & _NAME_WORDS and i not in known]
    known += [i for i in grouping if known and words[i] == {"id"}]
    chosen = np.arange(len(rows))
    if named and (known or name is not None or _names_bodies(keys[named[0]], points)):
        names = list(dict.fromkeys(keys[named[0]]))
        name = names[choose(names, name, "structure")]
        chosen = chosen[np.array(keys[named[0]]) == name]
    elif name is not None:
        raise InputError(f"has no column of names, so there is no {name!r} to pick from it")
    groups = defaultdict(list)
    # Where contours are numbered, an empty row within one does not end it.
    numbered = any(not words[i] & _PLANE_WORDS for i in known or grouping)
    for k in chosen:
        key = tuple(keys[i][k] for i in known or grouping)
        groups[key, 0 if numbered else runs[k]].append(k)
    curves = [curve for group in groups.values() for curve in split_by_plane(points[group])]
    return body_of(enclosing(curves), units="mm" if columns.scales else None, name=name)


def _split(text: str) -> tuple[Columns, Iterator[Row]]:
    """The columns, and the rows from the first point on."""
    for delimiter in DELIMITERS:
        head = list(islice(rows_of(text, delimiter), HEAD_LINES))
        for k, row in enumerate(head):
            if columns := _named_columns(row.cells):
                return columns, islice(rows_of(text, delimiter), k + 1, None)
    for delimiter in DELIMITERS:
        head = list(islice(rows_of(text, delimiter), HEAD_LINES))
        numeric = [
            [i for i, c in enumerate(row.cells) if NUMBER.fullmatch(ungrouped(c))] for row in head
        ]
        counts = [len(found) for found in numeric]
        if starts := [k for k, count in enumerate(counts) if count >= max(3, *counts)]:
            for row in head[: starts[0]]:
                _refuse_partial_header(row)
            columns = _unnamed_columns([head[k] for k in starts], numeric[starts[0]])
            return columns, islice(rows_of(text, delimiter), starts[0], None)
    raise InputError("has no columns x, y and z, nor rows of three numbers")


def _named_columns(cells: list[str]) -> Columns | None:
    """The columns of a header row, or None if `cells` are not one."""
    titles = titles_of(cells)
    found: dict[str, tuple[int, str]] = {}
    for i, title in enumerate(titles):
        if match := _COORDINATE.fullmatch(title):
            if match[1] in found:
                raise InputError(
                    f"has two columns for {match[1]}; put the contours one below another"
                )
            found[match[1]] = i, match[2] or match[3] or ""
    if len(found) < 3:
        return None
    coordinates, units = zip(*(found[axis] for axis in "xyz"))
    stated = next((unit for unit in units if unit), None)
    scales = [millimetres_in(unit or stated) for unit in units] if stated else None
    others = {i: title for i, title in enumerate(titles) if i not in coordinates}
    return Columns(dict(zip("xyz", coordinates)), others, scales)


def _refuse_partial_header(row: Row) -> None:
    named = {match[1] for match in map(_COORDINATE.fullmatch, titles_of(row.cells)) if match}
    if named:
        raise InputError(f"line {row.line} is a header, but has no column {min({*'xyz'} - named)}")


def _unnamed_columns(rows: list[Row], numeric: list[int]) -> Columns:
    """With no header: x, y and z, with the contour's number or name before or after them."""
    whole = [i for i in numeric if all(cell_of(row, i).isdecimal() for row in rows)]
    ends = [i for i in (numeric[0], numeric[-1]) if i in whole]
    if len(ends) > 1:  # a column that numbers things counts up by one
        ends = [i for i in ends if {*np.diff([float(cell_of(row, i)) for row in rows])} <= {0, 1}]
    if len(numeric) > 4 or (len(numeric) == 4 and len(ends) != 1):
        raise InputError(
            f"line {rows[0].line} has {len(numeric)} numbers, and no header says which are which; "
            "add one such as contour,x,y,z"
        )
    coordinates = [i for i in numeric if len(numeric) == 3 or i != ends[0]]
    return Columns(
        dict(zip("xyz", coordinates)),
        {i: "" for i in range(len(rows[0].cells)) if i not in coordinates},
        None,
    )


def _filled_down(cells: list[str]) -> list[str]:
    """`cells`, with an empty one taking the value above it, as merged cells are saved."""
    last = ""
    return [last := cell or last for cell in cells]


def _changes(cells: list[str]) -> int:
    return sum(a != b for a, b in pairwise(cells))


def _names_bodies(names: list[str], points: np.ndarray) -> bool:
    """Whether some name covers several planes, and so is a structure's and not a contour's."""
    labels = np.array(names)
    return any(len(split_by_plane(points[labels == name])) > 1 for name in dict.fromkeys(names))
