"""How hot loops are compiled, by numba.

A first run's time is mostly compilation, which grows with the length of the code and with each
new signature. So kernels are plain loops over arrays that their callers allocate, C-ordered and
writable. They release the GIL, and divide by zero as numpy does.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from loopdraw.caching import place_compiled_code

place_compiled_code(Path(__file__).parent)

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


class _Cache(FunctionCache):
    """Numba's cache on disk, less the import of its whole compiler that precedes each load."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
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


def is_compiled(function: Any) -> bool:
    """Whether the cache on disk holds today's code for the kernel `function`."""
    return bool(function._cache._cache_file._load_index())


def subroutine(function: F) -> F:
    """Let kernels call `function`, which is inlined in them. From Python it runs uncompiled."""
    return register_jitable(forceinline=True, _nrt=False, **_OPTIONS)(function)
