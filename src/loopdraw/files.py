"""Reading and writing files: whole or not at all, and never over a user's work unasked."""

import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from loopdraw.errors import InputError, about
from loopdraw.limits import MAX_JSON_BYTES

PathLike = str | os.PathLike[str]
_DRAFT = ".draft-"


def check_readable(path: PathLike, max_bytes: int | None = None) -> Path:
    """`path`, if it is a readable file that is not empty, nor larger than `max_bytes`."""
    path = Path(path)
    with _as_input_error(path, "read"):
        if not path.is_file():
            raise InputError(f"{path}: {'is not a file' if path.exists() else 'no such file'}")
    if not os.access(path, os.R_OK):
        raise InputError(f"{path}: permission to read it is denied")
    size = path.stat().st_size
    if size == 0:
        raise InputError(f"{path}: the file is empty")
    if max_bytes is not None and size > max_bytes:
        raise InputError(f"{path}: {size:,} bytes is past the limit of {max_bytes:,}")
    return path


def check_folder(path: PathLike) -> Path:
    """`path`, if it is a folder."""
    folder = Path(path)
    if not folder.is_dir():
        raise InputError(f"{folder}: {'is not a folder' if folder.exists() else 'no such folder'}")
    return folder


def _why_unwritable(folder: Path) -> str | None:
    """Why no file can be made in `folder`, which need not exist yet."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    if not os.path.isdir(nearest):  # noqa: PTH112 (pathlib raises where it may not look)
        return f"{nearest} is not a folder"
    return None if os.access(nearest, os.W_OK | os.X_OK) else f"{nearest} is read-only"


def can_write_in(folder: Path) -> bool:
    """Whether files can be made in `folder`, which need not exist yet."""
    return _why_unwritable(folder) is None


def check_writable(folder: Path) -> None:
    """Refuse a `folder` in which no file can be made."""
    if reason := _why_unwritable(folder):
        raise InputError(f"{folder}: cannot be written: {reason}")


def check_free(*paths: PathLike, force: bool) -> None:
    """Refuse outputs that cannot be written or, without `force`, that exist. Call it early."""
    for folder in {Path(path).parent for path in paths}:
        check_writable(folder)
    for path in map(Path, paths):
        with _as_input_error(path, "written"):
            if not path.exists():
                continue
        if not path.is_file():
            kind = "a folder" if path.is_dir() else "a device or a pipe"
            raise InputError(f"{path}: is {kind}, but a file name is needed")
        if not force and path.stat().st_size:
            raise InputError(f"{path}: already exists; --force (force=True) replaces it")


def check_apart(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse `outputs` that are also `inputs`. `--force` does not lift this check."""
    read = {os.path.realpath(path) for path in inputs}
    for path in outputs:
        if os.path.realpath(path) in read:
            raise InputError(f"{path}: is an input, and would be overwritten; choose another -o")


@contextmanager
def _as_input_error(path: Path, done: str) -> Iterator[None]:
    """Report an `OSError` as "`path` cannot be `done`"."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be {done}: {error.strerror or error}") from error


def _draft_name() -> str:
    return f"{_DRAFT}{secrets.token_hex(4)}"


@contextmanager
def writing(path: PathLike, *, force: bool = False) -> Iterator[Path]:
    """Write atomically: give a hidden draft, which becomes `path` if the block raises nothing.

    The draft has the same suffix. An existing file is replaced only with `force`.
    """
    path = Path(path)
    check_free(path, force=force)
    draft = path.with_name(_draft_name() + "".join(path.suffixes[-2:]))
    with _as_input_error(path, "written"):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def writing_together(folder: Path, first: str, key: str) -> Iterator[Path]:
    """Give a hidden folder, whose files move into `folder` if the block raises nothing.

    Args:
        folder: Where files of the same names are replaced.
        first: The name of the file to move first.
        key: The name of the file that marks `folder` as complete. It is removed before the moves
            and moved last, so that a mix of old and new files is never taken for a whole.
    """
    draft = folder / _draft_name()
    try:
        yield draft
        with _as_input_error(folder, "written"):
            (folder / key).unlink(missing_ok=True)
            files = [path.relative_to(draft) for path in draft.rglob("*") if path.is_file()]
            for name in sorted(files, key=lambda name: (name == Path(key), name != Path(first))):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).replace(folder / name)
    except InputError as error:
        raise InputError(str(error).replace(str(draft), str(folder))) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def remove_drafts(folder: Path) -> None:
    """Clear what a killed process left in a folder to which nobody else is writing."""
    for draft in folder.glob(f"{_DRAFT}*"):
        if draft.is_dir():
            shutil.rmtree(draft)
        else:
            draft.unlink()


def write_bytes(path: PathLike, data: bytes, *, force: bool = False) -> None:
    """Write `data` atomically; see `writing`."""
    with writing(path, force=force) as draft:
        draft.write_bytes(data)


def write_json(
    path: PathLike, value: Any, *, force: bool = False, indent: int | None = None
) -> None:
    """Write `value` atomically as strict JSON, on one line unless `indent` is given."""
    text = json.dumps(value, allow_nan=False, indent=indent)
    write_bytes(path, f"{text}\n".encode(), force=force)


def number_text(numbers: Any) -> str:
    """C-ordered arrays of `numbers`, or lists of them, as exact JSON. NaN becomes null.

    orjson writes them twenty times as fast as `json` or `repr`.
    """
    import orjson

    return orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def read_json(path: PathLike) -> Any:
    """The value in a JSON file. A syntax error is reported with its line and likely cause."""
    data = check_readable(path, MAX_JSON_BYTES).read_bytes()
    with about(path):
        return parse_json(data)


def parse_json(data: bytes) -> Any:
    """The value in the bytes of a JSON file; see `read_json`."""
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        raise InputError(f"is not valid JSON: {_json_fault(error)}") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"is not valid JSON: line {line} is not UTF-8 text; if it is JSON, save it as UTF-8"
        ) from error
    except RecursionError as error:
        raise InputError("is not valid JSON: its lists are nested too deeply") from error
    except ValueError as error:
        raise InputError("is not valid JSON: a number has too many digits") from error


def _json_fault(error: json.JSONDecodeError) -> str:
    """Where the text goes wrong, and why if it is a slip that people often type."""
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos : error.pos + 20]
    if before.endswith(",") and after.startswith(("]", "}")):
        cause = "no comma may follow the last item"
    elif after.startswith(("#", "//", "/*")):
        cause = "comments are not allowed"
    elif after.startswith(("'", "\u201c")):
        cause = 'text needs straight double quotes (")'
    else:
        cause = error.msg.removesuffix(" at") if after else "it ends too early"
    return f"{cause}, at {after!r} on line {error.lineno}, column {error.colno}"


def check_format(document: Any, name: str, version: int) -> Mapping[str, Any]:
    """`document`, if it declares the format `name` at a version that this release reads."""
    found = document.get("format") if isinstance(document, Mapping) else None
    if found != name:
        holds = f'its "format" is {found!r}' if found else f'it lacks "format": "{name}"'
        raise InputError(f"is not a {name} file: {holds}")
    stored = document.get("version")
    if isinstance(stored, bool) or not isinstance(stored, int | float) or stored % 1 or stored < 1:
        raise InputError(f'{name} needs a whole "version" such as {version}, not {stored!r}')
    if stored > version:
        raise InputError(
            f"is {name} version {stored}, newer than the version {version} that this release "
            "reads; upgrade LoopDraw"
        )
    return document
