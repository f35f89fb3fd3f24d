"""Where prepared data and compiled code are kept, even for a user who has no home to write to."""

import os
import stat
import sys
import tempfile
from pathlib import Path

import platformdirs

from loopdraw.files import can_write_in


def cache_root() -> Path:
    """`$LOOPDRAW_CACHE`, else the user's cache folder, else a private temporary one."""
    if chosen := os.environ.get("LOOPDRAW_CACHE"):
        return Path(chosen)
    usual = platformdirs.user_cache_path("loopdraw")
    return usual if can_write_in(usual) else _private_folder()


def _private_folder() -> Path:
    """The same folder on every run, unless someone else could have put code in it."""
    if sys.platform != "win32":
        folder = Path(tempfile.gettempdir()) / f"loopdraw-{os.getuid()}"
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
        if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o22:
            return folder
    return Path(tempfile.mkdtemp(prefix="loopdraw-"))


def place_compiled_code(package: Path) -> None:
    """Give numba a cache folder if it can write neither in `package` nor in the user's home."""
    usual = package / "__pycache__", platformdirs.user_cache_path("numba")
    if not os.environ.get("NUMBA_CACHE_DIR") and not any(map(can_write_in, usual)):
        os.environ["NUMBA_CACHE_DIR"] = str(cache_root() / "compiled")
        if "numba" in sys.modules:
            sys.modules["numba"].config.reload_config()
