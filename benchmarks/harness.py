"""Timing a job beside its peer."""

import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory
from typing import TypeVar

THREAD_SETTINGS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")

Result = TypeVar("Result")

# Linux starts a child's peak memory at its parent's, so a small process stands between the two.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_CALLER = """
import pathlib, pickle, sys
path = pathlib.Path(sys.argv[1])
path.write_bytes(pickle.dumps(pickle.loads(path.read_bytes())()))
"""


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
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    took, peak = subprocess.run(launch, stdout=subprocess.PIPE, check=True, **options).stdout.split()
    return float(took), int(peak) / 1024


def fresh(function: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    """Call a module's function in a fresh process, and give its result and the peak memory in MB."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "call")
        path.write_bytes(pickle.dumps(partial(function, *arguments)))
        peak = process([sys.executable, "-c", _CALLER, path], cwd=Path(__file__).parents[1])[1]
        return pickle.loads(path.read_bytes()), peak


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
