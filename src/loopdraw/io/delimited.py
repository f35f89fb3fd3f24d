"""Points in a table of delimited text, as people type it and spreadsheets save it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from loopdraw.errors import InputError, warn
from loopdraw.files import check_readable
from loopdraw.geometry.stack import as_numbers
from loopdraw.limits import MAX_CONTOUR_TEXT_BYTES

DELIMITERS = "\t;|, "  # a comma may be a decimal mark, and a space padding, so they come last
HEAD_LINES = 50  # the points begin within these
NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?\d{1,3}([,. '])\d{3}(?:\1\d{3})*((?!\1)[.,]\d+)?")


class Row(NamedTuple):
    """A row of a table, with its line number for messages."""

    line: int
    cells: list[str]


class Columns(NamedTuple):
    """What each column of a table holds."""

    coordinates: dict[str, int]  # by their names, such as x
    titles: dict[int, str]  # of the other columns, in lower case
    scales: list[float] | None  # to mm, if the header names units


def read_table_text(path: Path) -> str:
    """The text of a table, which must be UTF-8."""
    text = check_readable(path, MAX_CONTOUR_TEXT_BYTES).read_text("utf-8-sig", "replace")
    if "\0" in text[:1000]:
        raise InputError("is not UTF-8 text; save it as CSV UTF-8")
    return text


def titles_of(cells: list[str]) -> list[str]:
    """A header's `cells` as words in lower case."""
    return [re.sub(r"(?<=[a-z])(?=[A-Z])", " ", c).lower().lstrip("#/ ") for c in cells]


def rows_of(text: str, delimiter: str) -> Iterator[Row]:
    """The rows of `text`, with their cells stripped."""
    lines = io.StringIO(text.replace("\t", " ") if delimiter == " " else text)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield Row(reader.line_num, [cell.strip().replace("\u2212", "-") for cell in cells])
    except csv.Error as error:
        raise InputError(f"is not a readable CSV file: {error}") from error


def points_in(rows: Iterator[Row], columns: Columns) -> tuple[list[Row], np.ndarray, list[int]]:
    """The rows that are points, their coordinates, and which unbroken run of rows each is in."""
    kept, texts, runs, run, notes = [], [], [], 0, []
    for row in rows:
        cells = [ungrouped(cell_of(row, i)) for i in columns.coordinates.values()]
        numbers = [bool(NUMBER.fullmatch(cell)) for cell in cells]
        if all(numbers):
            if any(row.cells[len(columns.titles) + len(cells) :]):
                raise InputError(f"line {row.line} has more cells than there are columns")
            kept.append(row)
            texts.append(cells)
            runs.append(run)
        elif any(numbers):
            axis = numbers.index(False)
            name = list(columns.coordinates)[axis]
            raise InputError(f"line {row.line}: {name} is {cells[axis]!r}, not a number")
        else:
            run += 1
            notes += [row.line] * any(row.cells)
    if not kept:
        raise InputError("holds no points")
    if notes:
        warn(f"left out {len(notes)} line(s) with no point, such as line {notes[0]}")
    _check_commas(kept, texts)
    points = as_numbers([[cell.replace(",", ".") for cell in cells] for cells in texts], "points")
    return kept, points * (columns.scales or 1), runs


def cell_of(row: Row, column: int) -> str:
    """A row's cell; empty if the row is short."""
    return row.cells[column] if column < len(row.cells) else ""


def ungrouped(cell: str) -> str:
    """A number without its thousands separators, where they can be nothing else."""
    cell = unicodedata.normalize("NFKC", cell)  # wide digits, and spaces that do not break
    match = _GROUPED.fullmatch(cell)
    return cell.replace(match[1], "") if match and (match[2] or match[1] in " '") else cell


def _check_commas(rows: list[Row], texts: list[list[str]]) -> None:
    """Refuse commas that may group thousands, and not mark decimals."""
    commas = [(row, cell) for row, cells in zip(rows, texts) for cell in cells if "," in cell]
    dots = any("." in cell for cells in texts for cell in cells)
    grouped = all(re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell) for _, cell in commas)
    if commas and (dots or (grouped and len(commas) < len(texts[0]) * len(rows) / 2)):
        row, cell = commas[0]
        raise InputError(
            f"line {row.line}: the comma in {cell!r} may mark decimals or thousands; "
            "save the numbers with one decimal mark and no thousands separator"
        )
