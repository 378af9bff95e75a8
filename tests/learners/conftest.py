from dataclasses import replace

import numpy as np
import pytest

from steadystack.features.views import fit_encoder
from steadystack.folds import explicit_folds, make_folds
from steadystack.learners.contract import Task
from steadystack.sample import Sample
from steadystack.threads import single_threaded_blas

KINDS = ("leave-one-out", "groups", "k folds", "time", "some folds", "own training rows")


@pytest.fixture(autouse=True)
def _one_blas_thread():
    with single_threaded_blas():
        yield


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["plain", "weighted"])
def weighted(request):
    return request.param


@pytest.fixture(scope="session")
def problem():
    """A seeded design and task. A `mixed` table has a category first and missing cells in two columns."""

    def make(
        kind="k folds", weighted=False, rows=60, width=4, classes=2, view="scaled", mixed=False, signal=0.7,
        seed=0,
    ):  # fmt: skip
        rng = np.random.default_rng(seed)
        y = rng.permutation(rows) % classes
        cells = rng.normal(size=(rows, width)) + signal * rng.normal(size=(classes, width))[y]
        levels = np.zeros(width, np.intp)
        if mixed:
            cells[:, 0], levels[0] = np.digitize(cells[:, 0], [-0.5, 0.5]), 3
            cells[:, :2][rng.random((rows, 2)) < 0.1] = np.nan
        weights = rng.uniform(0.2, 3, rows) if weighted else np.ones(rows)
        sample = Sample(cells, levels, y, classes, weights / weights.mean())
        if kind == "groups":
            sample = replace(sample, groups=rng.integers(rows // 3, size=rows))
        if kind == "time":
            sample = replace(sample, time=rng.integers(rows // 2, size=rows).astype(float))
        folds = make_folds(sample, None if kind in ("leave-one-out", "groups") else 5, seed)
        if kind == "some folds":
            folds = folds.scoring(folds.fold % 2 == 1)
        if kind == "own training rows":
            folds = explicit_folds([(train[5:], test) for train, test in folds.splits()], rows)
        task = Task(y, classes, sample.weights, folds, groups=sample.groups)
        return fit_encoder(sample).design(view, cells), task

    return make


@pytest.fixture(scope="session")
def refits():
    """Held-out scores by brute force: `predict(train, test)` for each fold, and 0 for an unscored row."""

    def refit(task, predict):
        out = np.zeros_like(task.targets)
        for train, test in task.folds.splits():
            out[test] = np.reshape(predict(train, test), (len(test), -1))
        return out

    return refit
