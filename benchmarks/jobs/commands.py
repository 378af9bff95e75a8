"""Every command that reads a table or a model, as a whole process, on made-up rows and on ten times as many.

The table has ten numbers and two categories. Whatever validates uses three folds at both sizes.
"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.harness import Measurement, process
from benchmarks.tables import made_up

ROWS, GROWTH = 3_000, 10
COMMANDS = (
    "train table.csv --target y --folds 3",
    "train table.csv --target y --folds 3 --preset equation -o equation.steady --report equation.html",
    "predict table.steady new.csv -o scored.csv",
    "predict table.steady new.csv -o reasons.csv --reasons 3 --coverage 0.9",
    "explain table.steady new.csv --row 1",
    "evaluate table.steady new.csv",
    "update table.steady new.csv -o updated.steady",
    "export table.steady -o table.onnx",
    "export equation.steady -o equation.sql",
    "select table.csv --target y",
    "logistic table.csv --target y",
    "compare table.csv --target y --folds 3 --repeats 1 --classifiers auto,logistic",
)


def table(rows: int, seed: int) -> pl.DataFrame:
    x, y = made_up(rows, 12, seed=seed)
    levels = (pl.format("level {}", (pl.nth(k) * 2).round().cast(int)).alias(f"x{k}") for k in (8, 9))
    return pl.DataFrame(x.round(4), [f"x{k}" for k in range(12)]).with_columns(*levels, y=y)


def times(rows: int, threads: int) -> list[tuple[float, float]]:
    with TemporaryDirectory() as folder:
        for seed, name in enumerate(["table.csv", "new.csv"]):
            table(rows, seed).write_csv(Path(folder, name))
        lines = [command.split() for command in COMMANDS]
        lines = [line if line[0] in ("export", "logistic") else [*line, "--jobs", threads] for line in lines]
        start = [sys.executable, "-m", "steadystack"]
        return [process([*start, *line], cwd=folder, stderr=subprocess.DEVNULL) for line in lines]


def run(suite: Path, threads: int, quick: bool) -> Iterator[Measurement]:
    rows = 100 if quick else ROWS
    times(300, threads)  # Compiles, if that is still to be done.
    usual, large = times(rows, threads), times(rows * GROWTH, threads)
    for command, (before, _), (took, peak) in zip(COMMANDS, usual, large, strict=True):
        remark = f"{took / before:.1f} times the {before:.3g} s at {rows:,} rows; peak {peak:,.0f} MB"
        yield Measurement(f"`{command}`, {rows * GROWTH:,} rows", took, remark=remark)
