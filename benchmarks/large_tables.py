"""Two checks of training on a sample, on made-up tables.

python -m benchmarks.large_tables memory [--megabytes N]   the peaks of `train` and `evaluate` (Linux)
python -m benchmarks.large_tables finishing                what the parts that are sums gain from more rows
"""

import argparse
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

import steadystack
from benchmarks.harness import process
from benchmarks.raw_columns import texts
from benchmarks.tables import made_up

SUMS = ("logistic", "lda", "qda", "additive")
"""The members whose fit is a sum over rows."""
TABLE_ROWS, NEW_ROWS = 500_000, 100_000


def numbers(rows: int, seed: int, classes: int = 2, columns: int = 20) -> pl.DataFrame:
    x, y = made_up(rows, columns, classes, seed)
    return pl.DataFrame(x.astype(np.float32), [f"x{index}" for index in range(columns)]).with_columns(y=y)


def levels(rows: int, seed: int) -> pl.DataFrame:
    """Five numbers and five categories of 200 levels, which add up: what suits those members best."""
    rng, effects = np.random.default_rng(seed), np.random.default_rng(0).normal(0, 0.4, (5, 200))
    x, codes = rng.normal(size=(rows, 5)), rng.integers(200, size=(5, rows))
    logits = x.sum(axis=1) / 2 + np.take_along_axis(effects, codes, 1).sum(axis=0)
    named = {f"c{index}": "level " + pl.Series(own).cast(pl.String) for index, own in enumerate(codes)}
    return pl.DataFrame(x).with_columns(**named, y=logits + rng.logistic(size=rows) > 0)


def notes(rows: int, seed: int) -> pl.DataFrame:
    return numbers(rows, seed, columns=5).with_columns(
        note=pl.Series(texts(np.random.default_rng(seed), rows, 40))
    )


SHAPES: dict[str, tuple[Callable[[int, int], pl.DataFrame], str, int]] = {
    "20 numbers, Parquet": (numbers, "parquet", 1500),
    "20 numbers, CSV": (numbers, "csv", 1500),
    "4 numbers": (lambda rows, seed: numbers(rows, seed, columns=4), "parquet", 4000),
    "200 numbers": (lambda rows, seed: numbers(rows, seed, columns=200), "parquet", 200),
    "10 classes": (lambda rows, seed: numbers(rows, seed, classes=10), "parquet", 1000),
    "5 categories of 200 levels": (levels, "csv", 500),
    "texts of 40 words": (notes, "csv", 500),
}
"""Each one's maker, format, and rows for each MB of room: enough to be sampled."""


def memory(megabytes: int, jobs: int, only: list[str]) -> None:
    for name, (make, kind, rows_per_mb) in SHAPES.items():
        if only and not any(word in name for word in only):
            continue
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder, f"table.{kind}")
            getattr(make(rows_per_mb * (megabytes - 600), 1), f"write_{kind}")(table)
            start = [sys.executable, "-m", "steadystack"]
            limits = ["--memory", f"{megabytes}MB", "--jobs", jobs]
            training, scoring = (
                process([*start, *command, *limits], cwd=folder)[1] * 2**20 / 1e6
                for command in (["train", table, "--target", "y"], ["evaluate", "table.steady", table])
            )
            rows = steadystack.load(Path(folder, "table.steady")).n_rows
        print(f"{name}: {rows:,} rows; peaks of {training:,.0f} and {scoring:,.0f} MB", flush=True)


def finishing() -> None:
    """A sample's stack: as it is, after `finish`, and with every member that is a sum fitted to all rows."""
    for name, make, budget in (
        ("20 numbers", numbers, "850MB"),
        ("5 categories of 200 levels", levels, "1.5GB"),
    ):
        table, new = make(TABLE_ROWS, 1), make(NEW_ROWS, 2)
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            table.write_parquet(path := Path(folder, "table.parquet"))
            sample = steadystack.read_sample(path, target="y", memory=budget)
            result = steadystack.validate(
                steadystack.StackOptions(), sample.table.drop("y"), sample.table["y"], cv=2
            )
            model, finished = result.model, steadystack.finish(result, sample).model
            own = members(model, new)
            sums = steadystack.StackClassifier(learners=[member for member in own if member in SUMS])
            own |= members(sums.fit(table.drop("y"), table["y"]).model_, new)
        every = model.stack.combiner.combine(np.log(list(own.values())))
        before, *after = (
            -np.log(means[np.arange(NEW_ROWS), new["y"].cast(int)]).mean()
            for means in (model.predict_proba(new), finished.predict_proba(new), every)
        )
        gains = 1 - np.array(after) / before
        print(
            f"{name}: log-loss {before:.4f} from {model.n_rows:,} rows; {gains[0]:.2%} less after finish, "
            f"and {gains[1]:.2%} less with every sum refitted",
            flush=True,
        )


def members(model: steadystack.Model, table: pl.DataFrame) -> dict[str, np.ndarray]:
    own = model.stack.predict_with_members(model.schema.encode(table.drop("y"))[0])[1]
    return {member.name: means for member, means in zip(model.stack.members, own, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("check", choices=["memory", "finishing"])
    parser.add_argument("--megabytes", type=int, default=1000, help="the budget")
    parser.add_argument("--jobs", type=int, default=16, help="threads, which take memory on any machine")
    parser.add_argument("--only", nargs="+", default=[], help="words from the names of some shapes")
    given = parser.parse_args()
    if given.check == "memory":
        memory(given.megabytes, given.jobs, given.only)
    else:
        finishing()


if __name__ == "__main__":
    main()
