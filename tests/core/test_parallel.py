import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import ThreadpoolController, threadpool_limits

from steadystack import SteadyError
from steadystack.core.blas import single_threaded_blas
from steadystack.core.parallel import available_cores, parallel_map, thread_budget

LARGE = 10**6


class Meter:
    """Counts the threads that are computing at once."""

    def __init__(self):
        self.lock, self.now, self.most = threading.Lock(), 0, 0

    def work(self, item):
        with self.lock:
            self.now += 1
            self.most = max(self.most, self.now)
        time.sleep(0.001)
        with self.lock:
            self.now -= 1
        return item


@given(st.integers(1, 4), st.lists(st.integers(0, 5), max_size=5))
def test_nested_maps_keep_their_order_and_stay_within_the_budget(n_jobs, sizes):
    meter = Meter()
    with thread_budget(n_jobs), thread_budget(16):
        found = parallel_map(
            lambda size: parallel_map(meter.work, range(size), cells=LARGE), sizes, cells=LARGE
        )
    assert found == [list(range(size)) for size in sizes]
    assert meter.most <= n_jobs


def test_a_core_that_falls_free_joins_a_map_whose_caller_is_busy():
    """The inner map starts with no core to spare, and its first item cannot end until its second starts."""
    started, both = threading.Event(), threading.Barrier(2, timeout=30)

    def inner(item):
        started.set()
        return both.wait()

    jobs = [lambda: parallel_map(inner, range(2), cells=LARGE), lambda: started.wait(30)]
    for order in jobs, jobs[::-1]:
        started.clear()
        with thread_budget(2):
            found = parallel_map(lambda job: job(), order, cells=LARGE)
        assert sorted(found[order.index(jobs[0])]) == [0, 1]


def test_a_map_under_a_lock_ends_while_every_other_thread_waits_for_that_lock():
    lock, meter = threading.Lock(), Meter()

    def locked(item):
        with lock:
            return sum(parallel_map(meter.work, range(5), cells=LARGE))

    with thread_budget(3):
        assert parallel_map(locked, range(20), cells=LARGE) == [10] * 20


def test_the_whole_budget_is_used_again_after_an_error():
    barrier = threading.Barrier(3, timeout=30)
    with thread_budget(3):
        with pytest.raises(ZeroDivisionError):
            parallel_map(lambda item: 1 / item, [1, 0, 2], cells=LARGE)
        time.sleep(0.2)  # Its other threads end by themselves.
        assert sorted(parallel_map(lambda _: barrier.wait(), range(3), cells=LARGE)) == [0, 1, 2]


def test_progress_is_told_in_order_on_the_callers_thread():
    told, meter = [], Meter()
    with thread_budget(4):
        parallel_map(
            meter.work,
            range(9),
            cells=LARGE,
            at_once=2,
            on_done=lambda n: told.append((n, threading.get_ident())),
        )
    assert told == [(done, threading.get_ident()) for done in range(1, 10)]
    assert meter.most <= 2


def test_a_workers_share_and_a_containers_quota_bound_the_default(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 6)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert available_cores() == 6
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert available_cores() == 2


def test_no_jobs_is_refused():
    with pytest.raises(SteadyError, match="cannot be 0"), thread_budget(0):
        pass


def blas_threads():
    return {library["num_threads"] for library in ThreadpoolController().select(user_api="blas").info()}


def test_overlapping_calls_leave_blas_as_they_found_it():
    """The thread that sets the limit leaves first and stays alive, as in a web server."""
    entered, may_leave, left, may_end = (threading.Event() for _ in range(4))

    def first():
        with single_threaded_blas():
            entered.set()
            may_leave.wait()
        left.set()
        may_end.wait()

    with single_threaded_blas():
        pass  # Loads SciPy's BLAS too.
    setter = threading.Thread(target=lambda: limits.append(threadpool_limits(2, "blas")))
    limits = []
    setter.start()
    setter.join()
    before = blas_threads()
    threading.Thread(target=first, daemon=True).start()
    entered.wait()
    with single_threaded_blas():
        may_leave.set()
        left.wait()
        during = blas_threads()
    after = blas_threads()
    may_end.set()
    limits[0].restore_original_limits()
    assert (during, after) == ({1} if before else set(), before)


@pytest.mark.parametrize(("n_jobs", "most", "expected"), [(8, 3, 3), (2, 3, 2), (3, None, 3)])
def test_a_budget_has_no_more_threads_than_its_cap(n_jobs, most, expected):
    meter, together = Meter(), threading.Barrier(expected, timeout=10)
    with thread_budget(n_jobs, most):
        parallel_map(lambda _: together.wait(), range(expected), cells=LARGE)
        parallel_map(meter.work, range(50), cells=LARGE)
    assert meter.most <= expected
