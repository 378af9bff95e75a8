"""How much of the default fit is serial, and the speed-up that this implies on more cores.

One fit on one thread records the CPU time of every piece that it hands to the scheduler, and of all that lies
between. Those times are then replayed on more cores, each piece starting as soon as what it waits for is done
and a core is free. The replay knows nothing of Python's lock or of shared caches, so it is an upper bound.
With `--threads` over 1, the measured speed-up stands beside it.
"""

import heapq
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from unittest.mock import patch

from benchmarks.field_peer import field_tables
from benchmarks.harness import Measurement, seconds
from benchmarks.jobs import million
from benchmarks.jobs.field_fit import fit
from benchmarks.peers import stack
from steadystack import StackOptions, validate
from steadystack.core.parallel import FEWEST_CELLS_FOR_THREADS, parallel_map

CORES = (2, 8, 16)


class Trace:
    """Spells of CPU time, each with the earlier spells that it waits for."""

    def __init__(self, job: Callable[[], object]) -> None:
        self.spells: list[tuple[float, list[int]]] = []
        self.serial = 0.0
        """The time outside any piece."""
        self._after: list[int] = []
        self._depth = 0
        with ExitStack() as patches:
            for name, module in list(sys.modules.items()):
                if name.startswith("steadystack") and vars(module).get("parallel_map") is parallel_map:
                    patches.enter_context(patch.object(module, "parallel_map", self._map))
            self._since = time.thread_time()
            job()
            self._close()

    @property
    def total(self) -> float:
        return sum(length for length, _ in self.spells)

    def _close(self) -> list[int]:
        length = time.thread_time() - self._since
        self.spells.append((length, self._after))
        self.serial += 0 if self._depth else length
        self._since += length
        return [len(self.spells) - 1]

    def _map(self, function: Callable, items: Iterable, *, cells: int, **options: object) -> list:
        items = list(items)
        if len(items) < 2 or cells < FEWEST_CELLS_FOR_THREADS:
            return [function(item) for item in items]
        fork, ends, results = self._close(), [], []
        self._depth += 1
        for item in items:
            self._after = fork
            results.append(function(item))
            ends += self._close()
        self._depth, self._after = self._depth - 1, ends
        return results

    def replayed(self, cores: int) -> float:
        """The seconds from start to end."""
        awaited, followers = [len(earlier) for _, earlier in self.spells], defaultdict(list)
        for spell, (_, earlier) in enumerate(self.spells):
            for one in earlier:
                followers[one].append(spell)
        ready, running, now = [0], [], 0.0
        while ready or running:
            while ready and len(running) < cores:
                spell = heapq.heappop(ready)
                heapq.heappush(running, (now + self.spells[spell][0], spell))
            now, spell = heapq.heappop(running)
            for follower in followers[spell]:
                awaited[follower] -= 1
                if not awaited[follower]:
                    heapq.heappush(ready, follower)
        return now


def described(serial: float, longest: float, implied: Iterable[float]) -> str:
    speed_ups = ", ".join(f"{times:.1f}x on {cores}" for times, cores in zip(implied, CORES, strict=True))
    return f"serial {serial:.0%}; longest piece {longest:.0%}; at most {speed_ups}"


def run(suite: Path, threads: int, quick: bool) -> Iterator[Measurement]:
    def measured(job: str, alone: float, together: float, *shares: float) -> Measurement:
        remark = described(shares[0], shares[1], shares[2:])
        return Measurement(job, together, "One thread", alone if threads > 1 else None, remark=remark)

    def figures(job: Callable[[int], object]) -> tuple[float, ...]:
        trace = Trace(partial(job, 1))
        together = seconds(partial(job, threads), 0) if threads > 1 else trace.total
        longest = max(length for length, _ in trace.spells)
        implied = (trace.total / trace.replayed(cores) for cores in CORES)
        return trace.total, together, trace.serial / trace.total, longest / trace.total, *implied

    found = []
    for table in field_tables(suite, quick):
        fit(table, 1, rows=400)
        found.append(figures(partial(fit, table)))
        yield measured(f"fit on {table.name}", *found[-1])
    yield measured(f"geometric mean of {len(found)} tables", *map(geometric_mean, zip(*found, strict=True)))
    X, y = million.table(5_000 if quick else 1_000_000, problem=million.rules)
    yield measured(f"fit on {len(y):,} rows of sharp rules", *figures(partial(stack, X, y)))
    table = field_tables(suite, quick=True)[0]
    X, y, _ = table.split(0)
    whole = figures(lambda jobs: validate(StackOptions(same_subjects=True, n_jobs=jobs), X, y))
    yield measured(f"validate on {table.name}", *whole)
