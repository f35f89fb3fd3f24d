"""Named figures, each with its definition."""

import math
import textwrap
from typing import Any

WIDTH = 100


class Report(dict[str, float | None]):
    """A dict from a figure's name to its value, or to None where it could not be measured.

    `print(report)` gives a table with the definitions and notes.
    """

    def __init__(self, title: str) -> None:
        super().__init__()
        self.title = title
        self.definitions: dict[str, str] = {}
        self.notes: list[str] = []

    def add(self, name: str, value: float | None, definition: str) -> None:
        """Record a figure. A value that is not finite is stored as None."""
        measured = value is not None and math.isfinite(value)
        self[name] = (value if type(value) is int else float(value or 0)) if measured else None
        self.definitions[name] = definition

    def to_document(self) -> dict[str, Any]:
        """The report as plain data for JSON."""
        return {
            "title": self.title,
            "figures": dict(self),
            "definitions": self.definitions,
            "notes": self.notes,
        }

    def __str__(self) -> str:
        names = max(map(len, self), default=0)
        rows = [
            textwrap.fill(
                self.definitions[name],
                WIDTH,
                initial_indent=f"{name:<{names}}  {format_figure(value):>9}  ",
                subsequent_indent=" " * (names + 13),
            )
            for name, value in self.items()
        ]
        notes = [textwrap.fill(note, WIDTH, break_long_words=False) for note in self.notes]
        return "\n\n".join([self.title, "\n".join(rows), *notes])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def format_figure(value: float | None) -> str:
    """Three or four significant digits, a whole number, or "-" for None."""
    if value is None:
        return "-"
    if isinstance(value, int) or abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:#.3g}".rstrip(".") if abs(value) < 0.1 else f"{value:#.4g}"
