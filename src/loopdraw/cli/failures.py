"""Go on past a bad file, and fail at the end."""

from collections.abc import Iterator
from contextlib import contextmanager

from loopdraw.errors import InputError, about
from loopdraw.progress import console


class Failures:
    """Reports each of `total` jobs that fails, from any thread. A lone job's error is raised."""

    def __init__(self, total: int) -> None:
        self.total = total
        self.sources: list[object] = []

    @contextmanager
    def of(self, source: object) -> Iterator[None]:
        """Run one job, whose `InputError` is reported under the name `source`."""
        try:
            with about(source):
                yield
        except InputError as error:
            if self.total == 1:
                raise
            self.sources.append(source)
            console.print(f"loopdraw: {error}")

    def check(self) -> None:
        """Raise if any job failed."""
        if self.sources:
            raise InputError(f"{len(self.sources)} of {self.total} failed")
