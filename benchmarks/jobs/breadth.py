"""Every public call on made-up tables of many shapes, at a usual size and at ten times it.

The wide table grows in columns and the rest in rows. `validate` and `compare` use three folds at both
sizes, since their own choice of folds would hide the growth. `compare` runs both presets and one quick
rival. `predict`, `sets` and `explain` score the same number of rows at both sizes, and `evaluate` and
`update` get as many new rows as the model was trained on. For a number, `sets` are intervals.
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
    StackRegressor,
    compare,
    evaluate,
    load,
    read_table,
    update,
    validate,
)

GROWTH, FOLDS, NEW_ROWS, EXPLAINED_ROWS = 10, 3, 2_000, 100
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
    Shape("number", 300),
    Shape("follow-up", 300),
)


def table(shape: Shape, seed: int = 0) -> tuple[pl.DataFrame, np.ndarray, dict[str, np.ndarray]]:
    """The columns, the outcome, and any groups or weights."""
    x, y = made_up(shape.rows, shape.columns, shape.classes, seed)
    X, rng = pl.DataFrame(x.round(5)), np.random.default_rng(seed)
    if shape.name == "number":
        y = y + x[:, 0] + rng.normal(size=len(y))
    if shape.name == "follow-up":
        event, leaves = rng.exponential(8 - 5 * y), rng.exponential(8, len(y))
        X, y = X.with_columns(years=np.minimum(event, leaves)), event < leaves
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
    (X, y, roles), later = table(shape), table(shape, seed=1)[:2]
    number, timed = (
        shape.name == "number",
        {"follow_up": "years", "horizon": 3} if "years" in X.columns else {},
    )
    model = (StackRegressor if number else StackClassifier)(n_jobs=threads, **timed)
    new, found = X.sample(NEW_ROWS, with_replacement=True, seed=0), []
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        csv, file = Path(folder, "table.csv"), Path(folder, "model.steady")
        X.with_columns(label=y).write_csv(csv)
        calls = {
            "read": lambda: read_table(csv, target="label"),
            "fit": lambda: model.fit(X, y, **roles),
            "predict": lambda: (model.predict if number else model.predict_proba)(new),
            "sets": lambda: (model.predict_interval if number else model.predict_set)(new),
            "explain": lambda: model.explain(new[:EXPLAINED_ROWS]),
            "save": lambda: model.save(file),
            "load": lambda: load(file),
            "export": lambda: model.export(file.with_suffix(".onnx")),
            "evaluate": lambda: evaluate(model, *later, n_jobs=threads),
            "update": lambda: update(model, *later, n_jobs=threads),
            "validate": lambda: found.append(validate(model, X, y, cv=FOLDS, **roles)),
            "report": lambda: found[0].to_html(),
        }
        if shape.name == "text-heavy":
            del calls["export"]  # A graph cannot read free text.
        if not (number or timed):
            calls |= {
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
            shape = replace(shape, rows=100, columns=min(shape.columns, 30), classes=min(shape.classes, 4))
        grown = shape.scaled(GROWTH)
        usual, large = times(shape, threads, budget), times(grown, threads, budget)
        for call, took in large.items():
            remark = f"{took / usual[call]:.1f} times the {usual[call]:.3g} s at {shape}"
            yield Measurement(f"{call}, {shape.name}, {grown}", took, remark=remark)
