"""The default fit on each table of the suite, beside default CatBoost and scikit-learn's stack.

Each starts from the same pandas table: the training rows of the first fold.
"""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Measurement, fresh, overall, seconds
from benchmarks.peers import PEERS, stack
from benchmarks.tables import Table, read_suite

TARGETS = {"catboost": ("CatBoost", 10), "sklearn-stack": ("scikit-learn's stack", 1)}
LEAST = {"catboost": 2}
"""On any one table."""
WARMED_UP_TO = 5000
"""Rows. The larger tables come last, and need no loop that a smaller one does not."""


def fit(table: Table, threads: int, peer: str | None = None) -> None:
    X, y, _ = table.split(0)
    with warnings.catch_warnings(action="ignore"):
        (PEERS[peer] if peer else stack)(X, y, threads)


def run(suite: Path, threads: int, quick: bool) -> Iterator[Measurement]:
    tables = read_suite(suite)[: 2 if quick else None]
    for peer in None, *TARGETS:
        fit(tables[0], threads, peer)
    found: dict[str, list[Measurement]] = {peer: [] for peer in TARGETS}
    for table in tables:
        if len(table.y) < WARMED_UP_TO:
            fit(table, threads)  # It may be the first table to need some compiled loop.
        ours = seconds(partial(fit, table, threads), 0.5)
        for peer, (title, _) in TARGETS.items():
            theirs = seconds(partial(fit, table, threads, peer), 0.5)
            shape = f"{(table.fold != 0).sum():,} x {table.X.shape[1]}"
            found[peer].append(
                Measurement(f"fit on {table.name}", ours, title, theirs, LEAST.get(peer), shape)
            )
            yield found[peer][-1]
    for peer, (_, target) in TARGETS.items():
        yield overall("default fit", found[peer], target)
    largest = max(tables, key=lambda table: len(table.y))
    took, peak = fresh(seconds, partial(fit, largest, threads), 0)
    yield Measurement(f"first fit of a fresh process, on {largest.name}", took, remark=f"peak {peak:,.0f} MB")
