"""The thread budget: how work is spread over this machine's cores.

A public call opens `thread_budget(n_jobs)`, and the code below it calls `parallel_map`. Maps may nest, and
all draw on that one budget, so no more than `n_jobs` threads ever compute at once. A core that falls free
goes straight to a map that still has items. BLAS runs on one thread.

The pieces and the order of their sums never depend on the number of threads, so neither does any result.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from functools import cached_property
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from steadystack.core import blas
from steadystack.core.errors import SteadyError
from steadystack.core.progress import tick

Item = TypeVar("Item")
Result = TypeVar("Result")

FEWEST_CELLS_FOR_THREADS = 2500
"""Tuned: work on fewer cells is mostly Python's own, which threads only slow."""


def check_n_jobs(n_jobs: int | None) -> None:
    if n_jobs == 0:
        raise SteadyError("The number of jobs cannot be 0. Give a positive number, or -1 for every core.")


class _Budget:
    def __init__(self, n_jobs: int | None, most: int | None) -> None:
        self.n_jobs, self.most = n_jobs, most
        self.maps: list[_Map] = []
        """Those that may have items left, from the earliest."""

    def pass_on(self) -> None:
        """Give up this thread's core. The latest map has the first call on it, as others wait for that."""
        self.spare.release()
        for each in self.maps[::-1]:
            each.recruit()

    @cached_property
    def spare(self) -> threading.Semaphore:
        """One permit for each thread that may compute beside the caller's."""
        asked = self.n_jobs or -1
        threads = asked if asked > 0 else max(1, available_cores() + 1 + asked)
        return threading.Semaphore(min(threads, self.most or threads) - 1)


def available_cores() -> int:
    """The cores that this process may use, under its affinity and any container's quota.

    joblib and Dask tell each worker its share of the machine in `OMP_NUM_THREADS`.
    """
    from joblib import cpu_count

    share = os.environ.get("OMP_NUM_THREADS", "")
    return min(cpu_count(), int(share)) if share.isdecimal() and int(share) > 0 else cpu_count()


_budget: ContextVar[_Budget | None] = ContextVar("budget", default=None)


@contextmanager
def thread_budget(n_jobs: int | None, most: int | None = None) -> Iterator[None]:
    """`None` and -1 mean every core that this process may use, -2 all but one, and so on, up to `most`.

    Outside any budget, all work stays on the caller's thread. Inside another, the outer one holds.
    """
    check_n_jobs(n_jobs)
    token = _budget.set(_budget.get() or _Budget(n_jobs, most))
    try:
        yield
    finally:
        _budget.reset(token)


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    cells: int,
    at_once: int | None = None,
    on_done: Callable[[int], None] | None = None,
) -> list[Result]:
    """`function` of each item, in order. The caller's thread works too, and is joined by any that fall free.

    `cells` is the size of the data that one item works on. `at_once` caps the items in hand, to bound memory.
    `on_done` is told, on the caller's thread, how many items are done.
    """
    items, budget = list(items), _budget.get()
    most = min(len(items), at_once or len(items))
    if budget and most > 1 and cells >= FEWEST_CELLS_FOR_THREADS:
        return _Map(function, items, budget, most, on_done).run()
    results = []
    for item in items:
        results.append(function(item))
        _report(len(results), on_done)
    return results


def _report(done: int, on_done: Callable[[int], None] | None) -> None:
    tick()
    if on_done:
        on_done(done)


class _Map:
    """One call of `parallel_map` that other threads may join, up to `most` with the caller's."""

    def __init__(
        self,
        function: Callable[[Any], Any],
        items: list[Any],
        budget: _Budget,
        most: int,
        on_done: Callable[[int], None] | None,
    ) -> None:
        self._function, self._budget, self._most, self._on_done = function, budget, most, on_done
        self._waiting, self._context = deque(enumerate(items)), copy_context()
        self._results: list[Any] = [None] * len(items)
        self._finished: SimpleQueue[BaseException | None] = SimpleQueue()
        self._lock = threading.Lock()
        self._helpers = self._done = 0
        self._core_owed, self._core_returned = False, threading.Event()

    def run(self) -> list[Any]:
        task = self._take()
        try:
            self._budget.maps.append(self)
            while task:
                self.recruit()
                self._work(*task)
                while not self._finished.empty():
                    self._collect()
                task = self._take()
        finally:
            self._waiting.clear()
            self._budget.maps.remove(self)
        if self._done < len(self._results):
            self._wait_for_helpers()
        return self._results

    def recruit(self) -> None:
        """Start a helper on each free core that there is an item for."""
        with self._lock:
            while self._waiting and self._helpers + 1 < self._most and self._budget.spare.acquire(False):
                self._helpers += 1
                threading.Thread(target=self._context.copy().run, args=(self._help,), daemon=True).start()

    def _take(self) -> tuple[int, Any] | None:
        try:
            return self._waiting.popleft()
        except IndexError:
            return None

    def _work(self, index: int, item: Any) -> None:
        self._results[index] = self._function(item)
        self._finished.put(None)

    def _help(self) -> None:
        failed = False
        try:
            with blas.single_threaded_blas() if blas.is_held() else nullcontext():
                while task := self._take():
                    self._work(*task)
        except BaseException as error:
            failed = True
            self._waiting.clear()
            self._finished.put(error)
        with self._lock:
            self._helpers -= 1
            if self._core_owed and (failed or not self._helpers):
                self._core_owed = False
                self._core_returned.set()
                return
        self._budget.pass_on()

    def _collect(self) -> None:
        if error := self._finished.get():
            raise error
        self._done += 1
        _report(self._done, self._on_done)

    def _wait_for_helpers(self) -> None:
        """Meanwhile another map may use this thread's core. It goes on with that of its last helper."""
        with self._lock:
            self._core_owed = self._helpers > 0
            lends = self._core_owed
        if lends:
            self._budget.pass_on()
        else:
            self._core_returned.set()
        try:
            while self._done < len(self._results):
                self._collect()
        except Exception:
            self._core_returned.wait()
            raise
        self._core_returned.wait()  # Not in a `finally`: Ctrl-C must not wait for a core.


class lazy(Generic[Result]):
    """`cached_property` without a lock. Python 3.11's has one for all instances, so threads would queue."""

    def __init__(self, method: Callable[[Any], Result]) -> None:
        self.method, self.__doc__ = method, method.__doc__

    def __get__(self, instance: Any, owner: type) -> Result:
        value = vars(instance)[self.method.__name__] = self.method(instance)
        return value


def row_blocks(n_rows: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` rows."""
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
