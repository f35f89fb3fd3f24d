"""How the library tells its user something: one error, one warning, and shared checks."""

import re
import sys
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from numbers import Integral, Real
from types import ModuleType

# What a terminal would obey: C0 and C1 controls, line separators, and overrides of text direction.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_sources: ContextVar[tuple[object, ...]] = ContextVar("sources", default=())
_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


def escape_controls(text: object, keep: str = "") -> str:
    """`text` with its control characters, except those in `keep`, spelled out as in `\\x1b`."""
    return _CONTROLS.sub(lambda c: c[0] if c[0] in keep else ascii(c[0])[1:-1], str(text))


class InputError(ValueError):
    """A file, value or option cannot be used. The message names it and the cause."""

    def __init__(self, message: object = "") -> None:
        super().__init__(escape_controls(message))


class InputWarning(UserWarning):
    """The work went on, but part of the input was left out, or could not be done as asked."""


def warn(message: str) -> None:
    """Tell the user: an `InputWarning` in Python, and one line on the command line.

    The message names the sources of the enclosing `about` blocks, as an error would.
    """
    for source in reversed(_sources.get()):
        message = _naming(source, message)
    message = escape_controls(message)
    if (collected := _collected.get()) is not None:
        collected.append(message)
        return
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("loopdraw"):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, InputWarning, stacklevel=level)


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """Give a list that receives this thread's `warn` messages, which are then not shown."""
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)


def _naming(source: object, message: str) -> str:
    name = escape_controls(source)
    named = re.search(rf"(^|\s){re.escape(name)}[:/\\]", escape_controls(message))
    return message if named else f"{name}: {message}"


@contextmanager
def about(source: object) -> Iterator[None]:
    """Make every `InputError` and `warn` inside name `source`, usually a file."""
    token = _sources.set((*_sources.get(), source))
    try:
        yield
    except InputError as error:
        if (message := _naming(source, str(error))) == str(error):
            raise
        raise InputError(message) from error
    finally:
        _sources.reset(token)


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
