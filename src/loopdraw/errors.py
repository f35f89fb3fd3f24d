"""The one error that bad input raises, and the checks that many places share."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib import import_module
from numbers import Integral, Real
from types import ModuleType


class InputError(ValueError):
    """A file, value or option cannot be used. The message names it and the cause."""


@contextmanager
def about(source: object) -> Iterator[None]:
    """Make every `InputError` raised inside name `source`, usually a file."""
    try:
        yield
    except InputError as error:
        if re.search(rf"(^|\s){re.escape(str(source))}[:/\\]", str(error)):
            raise
        raise InputError(f"{source}: {error}") from error


def check_count(name: str, value: object, low: int, high: int) -> int:
    """`value` as an int, if it is a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return int(value)


def check_positive(name: str, value: object) -> float:
    """`value` as a float, if it is finite and above 0. `name` is what the message calls it."""
    if not isinstance(value, Real) or not 0 < float(value) < float("inf"):
        raise InputError(f"{name} must be a positive number, not {value!r}")
    return float(value)


def check_seed(seed: object) -> int:
    """`seed` as an int, if it fits in 32 unsigned bits."""
    return check_count("seed", seed, 0, 2**32 - 1)


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """`value`, if it is one of `choices`. `name` is what the message calls it."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def import_extra(module: str, purpose: str) -> ModuleType:
    """Import `module` of the extra `all`, or say that `purpose` needs it and how to get it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs {module}, which comes with the extra 'all': "
            "run pip install '.[all]' in the LoopDraw folder"
        ) from error
