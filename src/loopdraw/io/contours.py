"""What the readers of contours share: choosing by name, and damaged files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from loopdraw.errors import InputError


@contextmanager
def reading(kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"is not a readable {kind} file: {str(error) or type(error).__name__}"
        ) from error


def choose(names: Sequence[str], wanted: str | None, noun: str) -> int:
    """The index of `wanted` in `names`: matched exactly, else ignoring case and outer spaces.

    With no `wanted` there must be only one name. Messages call each a `noun`, such as "label".
    """
    listed = ", ".join(map(repr, names))
    if wanted is None:
        if len(names) == 1:
            return 0
        raise InputError(f"holds {len(names)} {noun}s; pick one with --name (name=): {listed}")
    for form in (str, lambda name: name.strip().casefold()):
        matches = [i for i, name in enumerate(names) if form(name) == form(wanted)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(f"more than one {noun} is called {wanted!r}: {listed}")
    raise InputError(f"has no {noun} {wanted!r}; it holds {listed}")
