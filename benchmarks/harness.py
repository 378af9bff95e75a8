"""Timing a job beside its peer."""

import os
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median

THREAD_SETTINGS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")


@dataclass(frozen=True)
class Measurement:
    job: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    target: float | None = None
    """How many times faster than the peer we mean to be."""
    remark: str = ""

    @property
    def ratio(self) -> float | None:
        return None if self.peer_seconds is None else self.peer_seconds / self.seconds


def seconds(job: Callable[[], object], budget: float = 1.0) -> float:
    """The median time of as many calls as fit in `budget` seconds, and at least one. Warm up first."""
    times: list[float] = []
    while not times or sum(times) + times[-1] < budget:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return median(times)


def process(command: Sequence[object], **options) -> tuple[float, float]:
    """Run a fresh process, and give its seconds and its peak memory in MB."""
    start = time.perf_counter()
    child = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, child.args)
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def overall(job: str, parts: Iterable[Measurement], target: float) -> Measurement:
    """The geometric mean of several tables' measurements, with the worst of them."""
    parts = list(parts)
    worst = min(parts, key=lambda part: part.ratio)
    return Measurement(
        job,
        geometric_mean(part.seconds for part in parts),
        parts[0].peer,
        geometric_mean(part.peer_seconds for part in parts),
        target,
        f"{len(parts)} tables; the worst is {worst.job} at {worst.ratio:.2f}x",
    )
