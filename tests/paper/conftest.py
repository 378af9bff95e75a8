from functools import cache

import numpy as np
import pandas as pd
import pytest

from steadystack.features.views import Design
from steadystack.folds import make_folds
from steadystack.learners.contract import Task
from steadystack.sample import Sample


@pytest.fixture(scope="session")
def sample_of(bundled):
    """A bundled table with every column as Weka and R read it: `sample_of("pima")`."""

    @cache
    def load(name):
        table = pd.read_csv(bundled(name))
        classes, y = np.unique(table.pop("class"), return_inverse=True)
        text = [not pd.api.types.is_numeric_dtype(kind) for kind in table.dtypes]
        cells = table.apply(lambda column: column.map({"n": 0, "y": 1})) if any(text) else table
        cells = np.array(cells, float, order="C")
        return Sample(cells, 2 * np.array(text, np.intp), y, len(classes), np.ones(len(y)))

    return load


@pytest.fixture(scope="session")
def problem():
    """A seeded design and task, under one kind of folds."""

    def make(rows=120, width=4, classes=2, kind="stratified", weighted=False, seed=0, count=5):
        rng = np.random.default_rng(seed)
        y = rng.permutation(rows) % classes
        x = rng.normal(size=(rows, width)) + 0.8 * rng.normal(size=(classes, width))[y]
        weights = rng.uniform(0.2, 3, rows) if weighted else np.ones(rows)
        groups = rng.integers(rows // 4, size=rows) if kind == "grouped" else None
        time = rng.permutation(rows).astype(float) if kind == "time" else None
        sample = Sample(x, np.zeros(width, np.intp), y, classes, weights / weights.mean(), groups, time)
        folds = make_folds(sample, None if kind == "leave-one-out" else count, seed)
        if kind == "one fold":
            folds = folds.scoring(folds.fold == 1)
        return Design(x, np.arange(width)), Task(y, classes, sample.weights, folds)

    return make
