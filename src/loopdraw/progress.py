"""Progress and messages on standard error. Users' text is never read as markup."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.segment import Segment

from loopdraw.errors import escape_controls

T = TypeVar("T")


class _PlainConsole(Console):
    """Spells out the control characters in what it prints. Its own styles still work."""

    def render(self, *arguments: Any, **options: Any) -> Iterator[Segment]:
        for each in super().render(*arguments, **options):
            yield each if each.control else each._replace(text=escape_controls(each.text, "\n"))


console = _PlainConsole(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def track(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, with a bar on a terminal. `total` counts them if they have no length."""
    columns = TextColumn(label, markup=False), BarColumn(), MofNCompleteColumn()
    with Progress(
        *columns,
        TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        yield from bar.track(items, total=total)
