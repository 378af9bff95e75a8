"""Running independent refits on this machine's threads, or on the user's joblib back end."""

import warnings
from collections.abc import Callable
from typing import TypeVar

from joblib import Parallel, delayed
from joblib.parallel import ThreadingBackend, get_active_backend

from steadystack.threads import single_threaded_blas, useful_threads

Result = TypeVar("Result")

Progress = Callable[[str, int, int], None]
"""Told what is being done, how many steps are done, and how many there are."""

_SIDE_BY_SIDE_CELLS = 10_000_000
"""Each refit copies its rows, so no more than this many cells are being refitted at once."""


def spread(
    work: Callable[[int, int], Result],
    count: int,
    *,
    cells: int,
    threads: int,
    what: str,
    progress: Progress | None,
) -> list[Result]:
    """`work(index, threads)` for each index below `count`, in order.

    `work` holds the table, of `cells` cells. A Dask cluster is sent it once.
    """
    backend, chosen_jobs = get_active_backend(prefer="threads")
    jobs = chosen_jobs or -1
    each = 1
    if isinstance(backend, ThreadingBackend):
        jobs = max(1, min(useful_threads(threads, cells), count, _SIDE_BY_SIDE_CELLS // max(1, cells)))
        each = max(1, threads // jobs)
    elif client := getattr(backend, "client", None):
        # As a task's result it stays with the scheduler. Scattered data would die with its worker.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            work = client.submit(_same, work, pure=False)
    results: list[Result] = []
    if progress:
        progress(what, 0, count)
    parallel = Parallel(jobs, prefer="threads", batch_size=1, return_as="generator")
    for result in parallel(delayed(_run)(work, index, each) for index in range(count)):
        results.append(result)
        if progress:
            progress(what, len(results), count)
    return results


def _same(work: Result) -> Result:
    return work


def _run(work: Callable[[int, int], Result], index: int, threads: int) -> Result:
    with single_threaded_blas():
        return work(index, threads)
