"""How hot loops are compiled, by numba.

A first run's time is mostly compilation, which grows with the length of the code and with each
new signature. So kernels are plain loops over arrays that their callers allocate, C-ordered and
writable. They release the GIL, and divide by zero as numpy does.
"""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from inspect import getmodule
from pathlib import Path
from typing import Any, TypeVar

from numba import njit
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from loopdraw.caching import place_compiled_code

place_compiled_code(Path(__file__).parent)

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_DECORATORS = {"kernel", "subroutine", "intrinsic"}


@cache
def _fingerprint(name: str) -> str:
    """A digest of the module `name`, and of its package's modules whose compiled code it uses."""
    module, package = sys.modules[name], name.partition(".")[0] + "."
    origins = filter(None, map(getmodule, vars(module).values()))
    callees = {each.__name__ for each in origins if _DECORATORS & vars(each).keys()} - {name}
    digests = "".join(_fingerprint(each) for each in sorted(callees) if each.startswith(package))
    source = Path(str(module.__file__)).read_bytes()
    return hashlib.sha256(source + digests.encode()).hexdigest()[:12]


class _Cache(FunctionCache):
    """Numba's cache on disk, made safe across upgrades and quicker to load."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        # Numba watches only the kernel's own file, and gives old and new code the same file name.
        stamp = _fingerprint(function.__module__)
        name = f"{self._impl.filename_base}.{stamp}"
        self._cache_file = IndexDataCacheFile(self._cache_path, name, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """As numba's, less the import of its whole compiler that precedes each load."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(*, allocates: bool = False, fastmath: bool = False) -> Callable[[F], F]:
    """Compile a function when Python first calls it, and keep the result on disk.

    Args:
        allocates: It makes arrays, or calls a kernel that does. Others count no references.
        fastmath: Let the compiler reorder arithmetic, and assume that all numbers are finite.
    """

    def compiled(function: F) -> F:
        options: Any = _OPTIONS | {"nogil": True, "_nrt": allocates, "fastmath": fastmath}
        dispatcher: Any = njit(**options)(function)
        dispatcher._cache = _Cache(function)
        return dispatcher

    return compiled


def is_compiled(module: str) -> bool:
    """Whether the cache on disk holds today's code for some kernel of the `module` so named."""
    own = (x for x in vars(import_module(module)).values() if isinstance(x, Dispatcher))
    kernels: list[Any] = [each for each in own if each.__module__ == module]
    return any(each._cache._cache_file._load_index() for each in kernels)


def subroutine(function: F) -> F:
    """Let kernels call `function`, which is inlined in them. From Python it runs uncompiled."""
    return register_jitable(forceinline=True, _nrt=False, **_OPTIONS)(function)
