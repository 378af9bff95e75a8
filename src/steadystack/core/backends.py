"""Running independent refits on this machine's threads, or on the user's joblib back end."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from joblib import Parallel, delayed
from joblib.parallel import ThreadingBackend, get_active_backend

from steadystack.core.blas import single_threaded_blas
from steadystack.core.errors import SteadyError
from steadystack.core.parallel import parallel_map
from steadystack.core.progress import FEWEST_CELLS, portion, tracking
from steadystack.core.types import Progress
from steadystack.core.version import __version__

Result = TypeVar("Result")


_SIDE_BY_SIDE_CELLS = 10_000_000
"""Budget: each refit copies its rows. Where no other limit is set, so many cells are refitted at once."""
PATIENCE_SECONDS = 5
"""Budget: how long a scheduler may take to answer, and a worker to join or restart."""
_POLL_SECONDS = 1
"""Budget: how long to wait for a result before counting the workers."""

_refits_at_once: ContextVar[int | None] = ContextVar("refits_at_once", default=None)


@contextmanager
def refits_at_once(most: int | None) -> Iterator[None]:
    """Hold `distribute` to so many pieces side by side on this machine. They still share all its cores."""
    token = _refits_at_once.set(most)
    try:
        yield
    finally:
        _refits_at_once.reset(token)


def is_distributed() -> bool:
    """Whether the user has chosen a joblib back end, such as Dask."""
    return not isinstance(get_active_backend(prefer="threads")[0], ThreadingBackend)


def distribute(
    work: Callable[[int], Result], count: int, *, cells: int, what: str, progress: Progress | None
) -> list[Result]:
    """`work(index)` for each index below `count`, in order.

    `work` holds the table, of `cells` cells. A Dask cluster is sent it once.
    """
    backend, chosen_jobs = get_active_backend(prefer="threads")

    def report(done: int) -> None:
        if progress:
            progress(what, done, count)

    at_once = _refits_at_once.get() or max(1, _SIDE_BY_SIDE_CELLS // max(1, cells))
    if not is_distributed() and progress and cells >= FEWEST_CELLS:
        with tracking(progress, what):
            return parallel_map(
                partial(_run_portion, work, count), range(count), cells=cells, at_once=at_once
            )
    report(0)
    if not is_distributed():
        return parallel_map(partial(_run, work), range(count), cells=cells, at_once=at_once, on_done=report)
    if client := getattr(backend, "client", None):
        return _on_dask(client, work, count, report)
    results: list[Result] = []
    parallel = Parallel(chosen_jobs or -1, batch_size=1, return_as="generator")
    for result in parallel(delayed(_run)(work, index) for index in range(count)):
        results.append(result)
        report(len(results))
    return results


def _on_dask(
    client: Any, work: Callable[[int], Result], count: int, report: Callable[[int], None]
) -> list[Result]:
    """Dask would wait in silence for workers that never come back, so they are counted between results."""
    from distributed import wait

    _require_this_version(client)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # As a task's result the table stays with the scheduler. Scattered data would die with its worker.
        shared = client.submit(_same, work, pure=False)
    futures = [client.submit(_run, shared, index, pure=False) for index in range(count)]
    pending, told = futures, 0
    while pending:
        try:
            finished, pending = wait(pending, timeout=_POLL_SECONDS, return_when="FIRST_COMPLETED")
        except TimeoutError:
            require_workers(client)
            continue
        for future in finished:
            if future.status == "error":
                future.result()
            report(told := told + 1)
    while True:  # A result that died with its worker is worked out again.
        try:
            return [future.result(timeout=_POLL_SECONDS) for future in futures]
        except TimeoutError:
            require_workers(client)


def require_workers(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
    except TimeoutError as error:
        address = client.scheduler.address
        raise SteadyError(
            f"The cluster at {address} has no workers. Start one with: dask worker {address}"
        ) from error


def _require_this_version(client: Any) -> None:
    def installed() -> str | None:  # Defined here so that it is sent whole, to a worker that may lack us.
        try:
            return __import__("steadystack").__version__
        except ImportError:
            return None

    for worker, version in client.run(installed, on_error="ignore").items():
        if version != __version__:
            has = "does not have steadystack" if version is None else f"has steadystack {version}"
            raise SteadyError(f"The worker at {worker} {has}. Install version {__version__} on every worker.")


def _same(work: Result) -> Result:
    return work


def _run_portion(work: Callable[[int], Result], count: int, index: int) -> Result:
    with portion(1 / count):
        return _run(work, index)


def _run(work: Callable[[int], Result], index: int) -> Result:
    with single_threaded_blas():
        return work(index)
