"""Spread work that releases the GIL over the cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from loopdraw.progress import track

S = TypeVar("S")
T = TypeVar("T")


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_all_cores(work: Callable[[S], T], items: Sequence[S], label: str) -> list[T]:
    """The result of `work` on each of `items`, in order, from one thread a core.

    A progress bar shows `label`. An error or Ctrl-C cancels the items not yet begun.
    """
    pool, context = ThreadPoolExecutor(cores()), copy_context()  # it holds where warnings go
    try:
        results = pool.map(lambda item: context.copy().run(work, item), items)
        return list(track(results, label, len(items)))
    finally:
        pool.shutdown(cancel_futures=True)
