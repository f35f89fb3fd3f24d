"""The `loopdraw` program. Commands import their work when they run, so help is instant."""

import gc
import io
import os
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from typing import Any, TextIO

from cyclopts import App

from loopdraw.errors import InputError, InputWarning, escape_controls

# Each command is the function `run` of the module with its name.
COMMANDS = (
    "demo",
    "studio",
    "shapes",
    "slice",
    "mesh",
    "revolve",
    "render",
    "train",
    "sample",
    "reconstruct",
    "interpolate",
    "edit",
    "evaluate",
    "fit",
    "train-image",
    "predict",
    "explain",
)


def build(words: Sequence[str]) -> App:
    """The parser for the command line `words`. If they name a command, only that is imported."""
    app = App(
        name="loopdraw",
        help="Make and edit 3D shapes as stacks of cross-section loops.",
        help_epilogue="Example: loopdraw demo -o demo" if not set(words) & set(COMMANDS) else "",
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    if any(word != escape_controls(word) for word in words):  # the parser's errors quote them
        app.error_console = import_module("loopdraw.progress").console
    named = [word for word in words[:1] if word in COMMANDS]
    for order, name in enumerate(named or COMMANDS):
        module = import_module(f"loopdraw.cli.{name.replace('-', '_')}")
        app.command(module.run, name=name, sort_key=order)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, by default the process's own, and give its exit status."""
    if arguments is not None:
        return _run([str(word) for word in arguments])
    if isinstance(sys.stdout, io.TextIOWrapper):  # the terminal may lack a name's characters
        sys.stdout.reconfigure(errors="backslashreplace")
    # Importing numba or torch makes a million lasting objects, which need no collecting.
    gc.set_threshold(100_000)
    try:
        return _run(sys.argv[1:])
    finally:
        gc.freeze()


class _PlainOutput:
    """A stream that spells out control characters, since what is printed may hold files' names."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return self._stream.write(escape_controls(text, keep="\n\t"))

    def isatty(self) -> bool:
        return False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def _warnings_as_lines() -> Iterator[None]:
    """Show each `InputWarning` once, as a plain line."""
    shown, show_other = set(), warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if not issubclass(category, InputWarning):
            show_other(message, category, *place)
        elif str(message) not in shown:
            shown.add(str(message))
            print(f"loopdraw: warning: {message}", file=sys.stderr)

    with warnings.catch_warnings(action="always", category=InputWarning):
        warnings.showwarning = show  # type: ignore[assignment]
        yield


def _run(words: list[str]) -> int:
    is_help = not words or {"-h", "--help"} & set(words)
    output: Any = sys.stdout if is_help else _PlainOutput(sys.stdout)
    try:
        with _warnings_as_lines(), redirect_stdout(output):
            build(words)(words)
        print(end="", flush=True)
    except BrokenPipeError:  # as after `| head`; the flush at exit must not fail too
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except InputError as error:
        return _fail(error)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else error)
    except (MemoryError, RuntimeError) as error:  # torch reports no memory as the latter
        if isinstance(error, RuntimeError) and not re.search(
            "(allocate|out of) memory", str(error)
        ):
            raise
        return _fail("out of memory: try a smaller input, count or batch size")
    except KeyboardInterrupt:
        return 130
    return 0


def _fail(message: object) -> int:
    print(f"loopdraw: {escape_controls(message)}", file=sys.stderr)
    return 1
