"""Every public call on made-up tables of many shapes, at a usual size and at ten times it.

The wide table grows in columns and the rest in rows. `validate` and `compare` use three folds at both
sizes, since their own choice of folds would hide the growth. `compare` runs both presets and one quick
rival, and `predict` scores the same number of rows at both sizes.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.harness import Measurement, seconds
from benchmarks.tables import made_up
from steadystack import (
    CfsGaSelector,
    LogisticClassifier,
    StackClassifier,
    compare,
    load,
    read_table,
    validate,
)

GROWTH, FOLDS, NEW_ROWS = 10, 3, 2_000
CONTENDERS = ("auto", "paper", "logistic")


@dataclass(frozen=True)
class Shape:
    name: str
    rows: int
    columns: int = 10
    classes: int = 2

    def scaled(self, factor: float) -> "Shape":
        grows = "columns" if self.name == "wide" else "rows"
        return replace(self, **{grows: round(getattr(self, grows) * factor)})

    def __str__(self) -> str:
        return f"{self.rows:,} x {self.columns:,}"


SHAPES = (
    Shape("small", 100),
    Shape("tall", 2_000),
    Shape("wide", 100, 300),
    Shape("many-class", 300, classes=12),
    Shape("text-heavy", 300, 12),
    Shape("grouped", 300),
    Shape("weighted", 300),
)


def table(shape: Shape) -> tuple[pl.DataFrame, np.ndarray, dict[str, np.ndarray]]:
    """The columns, the classes, and any groups or weights."""
    x, y = made_up(shape.rows, shape.columns, shape.classes)
    X, rng = pl.DataFrame(x.round(5)), np.random.default_rng(0)
    if shape.name == "text-heavy":  # Eight categories of 3 to 24 levels, an identifier and a remark.
        words = rng.choice(
            ["pain", "mild", "left", "since", "fever", "none", "noted", "at", "rest"], (len(y), 9)
        )
        X = X[:, :-2].with_columns(
            *(
                pl.format("level {}", (pl.nth(k).rank("ordinal") - 1) * 3 * (k + 1) // len(y)).alias(
                    X.columns[k]
                )
                for k in range(8)
            ),
            patient=pl.format("P-{}", pl.int_range(len(y))),
            remark=pl.Series([" ".join(line) for line in words]),
        )
    roles = {
        "grouped": {"groups": rng.integers(len(y) // 4, size=len(y))},
        "weighted": {"sample_weight": rng.uniform(0.2, 3, len(y))},
    }
    return X, y, roles.get(shape.name, {})


def times(shape: Shape, threads: int, budget: float) -> dict[str, float]:
    X, y, roles = table(shape)
    model, new, found = StackClassifier(n_jobs=threads), X.sample(NEW_ROWS, with_replacement=True, seed=0), []
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        csv, file = Path(folder, "table.csv"), Path(folder, "model.steady")
        X.with_columns(label=y).write_csv(csv)
        calls = {
            "read": lambda: read_table(csv, target="label"),
            "fit": lambda: model.fit(X, y, **roles),
            "predict": lambda: model.predict_proba(new),
            "save": lambda: model.save(file),
            "load": lambda: load(file),
            "validate": lambda: found.append(validate(model, X, y, cv=FOLDS, **roles)),
            "report": lambda: found[0].to_html(),
            "select": lambda: CfsGaSelector(n_jobs=threads).fit(X, y, **roles),
            "logistic": lambda: LogisticClassifier(stepwise=shape.name == "wide").fit(X, y, **roles),
            "compare": lambda: compare(
                X, y, classifiers=CONTENDERS, cv=FOLDS, repeats=1, n_jobs=threads, **roles
            ),
        }
        return {name: seconds(call, budget) for name, call in calls.items()}


def run(suite: Path, threads: int, quick: bool) -> Iterator[Measurement]:
    budget = 0 if quick else 0.3
    times(SHAPES[0], threads, 0)
    for shape in SHAPES:
        if quick:
            shape = replace(shape, rows=60, columns=min(shape.columns, 30), classes=min(shape.classes, 4))
        grown = shape.scaled(GROWTH)
        usual, large = times(shape, threads, budget), times(grown, threads, budget)
        for call, took in large.items():
            remark = f"{took / usual[call]:.1f} times the {usual[call]:.3g} s at {shape}"
            yield Measurement(f"{call}, {shape.name}, {grown}", took, remark=remark)
