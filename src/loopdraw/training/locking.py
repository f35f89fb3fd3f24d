"""One training run to a folder at a time."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from loopdraw.errors import InputError

LOCK = ".lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold `folder`, or refuse at once if another run does. A killed process lets go of it.

    A folder that this made is removed again if it stays empty.
    """
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK, timeout=0, thread_local=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise InputError(
            f"{folder}: is in use: another run is training into it and holds its lock; "
            "wait for that run, or choose another -o"
        ) from error
    except NotImplementedError:  # some clusters' file systems have no locks
        pass
    try:
        yield
    finally:
        with suppress(OSError):  # on Windows, releasing removes it
            (folder / LOCK).unlink()
        lock.release()
        with suppress(OSError):
            for each in made:
                each.rmdir()
