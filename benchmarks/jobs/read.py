"""Reading and typing a clean CSV, beside polars' own reader."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Measurement, process, seconds
from steadystack.tables.read import read_table

COLUMNS = 30


def run(suite: Path, threads: int, quick: bool) -> list[Measurement]:
    rows = 50_000 if quick else 1_000_000
    with tempfile.TemporaryDirectory() as folder:
        return [
            _measure(Path(folder, "table.csv"), kind, count)
            for kind, count in (("numeric", rows // 10), ("numeric", rows), ("mixed", rows))
        ]


def _measure(path: Path, kind: str, rows: int) -> Measurement:
    _table(kind, rows).write_csv(path)
    read_table(path, target="class")
    ours, peer = seconds(lambda: read_table(path, target="class"), 5), seconds(lambda: pl.read_csv(path), 5)
    script = "import sys, steadystack; steadystack.read_table(sys.argv[1], target='class')"
    _, memory = process([sys.executable, "-c", script, path])
    remark = f"the file has {path.stat().st_size / 2**20:,.0f} MB; the process peaks at {memory:,.0f} MB"
    return Measurement(f"read {rows:,} x {COLUMNS}, {kind}", ours, "polars read_csv", peer, 1 / 3, remark)


def _table(kind: str, rows: int) -> pl.DataFrame:
    """Six-decimal numbers; in a mixed table, a third of the columns are counts and a sixth are words."""
    rng = np.random.default_rng(0)
    words = pl.Series(["north", "south", "east", "west"])
    columns = {}
    for index in range(COLUMNS):
        if kind == "numeric" or index % 2:
            columns[f"x{index}"] = pl.Series(rng.normal(size=rows).round(6))
        elif index % 3:
            columns[f"x{index}"] = pl.Series(rng.poisson(40, rows))
        else:
            columns[f"x{index}"] = words.gather(rng.integers(4, size=rows))
    return pl.DataFrame(columns | {"class": pl.Series(rng.integers(2, size=rows))})
