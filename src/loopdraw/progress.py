"""Progress and messages on standard error. Users' text is never read as markup."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from loopdraw.errors import escape_controls

T = TypeVar("T")


class _PlainConsole(Console):
    def render_str(self, text: str, **options: Any) -> Any:
        return super().render_str(escape_controls(text, keep="\n"), **options)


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
