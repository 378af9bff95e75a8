"""How work is spread over this machine's cores.

BLAS always runs on one thread, and we run independent pieces side by side. The pieces and the order
of their sums never depend on the number of threads, so neither does any result.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache, cached_property
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from steadystack.errors import SteadyError

Item = TypeVar("Item")
Result = TypeVar("Result")

_TINY_CELLS = 2500

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0


def thread_count(n_jobs: int | None) -> int:
    """`None` and -1 mean every core that this process may use, -2 all but one, and so on."""
    if n_jobs == 0:
        raise SteadyError("The number of jobs cannot be 0. Give a positive number, or -1 for every core.")
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, cores + 1 + (n_jobs or -1))


def useful_threads(threads: int, cells: int) -> int:
    """Fitting a tiny table is mostly Python's work, which threads only slow."""
    return threads if cells >= _TINY_CELLS else 1


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 - SciPy ships its own BLAS, which must be loaded to be found.

    return ThreadpoolController()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread. The limit is process-wide, so the last holder to leave lifts it."""
    global _holders
    with _lock:
        if _holders == 0:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _limit.close()


def in_threads(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """`function` of each item, in order."""
    items = list(items)
    if threads == 1 or len(items) < 2:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(min(threads, len(items)))
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def lazy(method: Callable[[Any], Result]) -> cached_property[Result]:
    """`cached_property` for heavy work. Python 3.11 gives all instances one lock, so threads would queue."""
    attribute = cached_property(method)
    vars(attribute)["lock"] = nullcontext()
    return attribute


def row_blocks(n_rows: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` rows."""
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
