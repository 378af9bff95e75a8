"""Linear discriminant analysis without shrinkage, as R's `MASS::lda`.

The pooled covariance has the divisor rows - classes, and the priors are the training rows' class
shares. The scatter of all rows is summed once, and each fold subtracts its own.
"""

import numpy as np

from steadystack.arrays import Floats, Ints
from steadystack.learners.calibration import FLOOR, as_scores
from steadystack.learners.cholesky import Cholesky
from steadystack.learners.contract import Design, Task, Trial
from steadystack.learners.linear import Linear
from steadystack.learners.ridge import Rows

_JITTER = 1e-10
"""Added to each variance, so that collinear columns share their coefficient."""


def run(design: Design, task: Task) -> Trial:
    x, every = design.x, np.arange(len(task.y))
    indicators = np.eye(task.n_classes)[task.y]
    spare_rows = len(x) - task.n_classes - x.shape[1]
    whole = Rows(x).normal(indicators, task.weights) if spare_rows > 0 else None

    def fit(train: Ints, test: Ints) -> Linear:
        totals = np.bincount(task.y[train], task.weights[train], task.n_classes)
        freedom = max(len(train) - int(np.count_nonzero(totals)), 1)
        scale = freedom / len(train) * totals.sum()
        if whole is None or freedom <= x.shape[1]:
            return _wide(x[train], task.y[train], task.weights[train], totals, scale)
        if task.folds.trains is None:
            gram, sums = Rows(x).normal(indicators, task.weights, test)
            return _tall(whole[0] - gram, whole[1] - sums, totals, scale)
        return _tall(*Rows(x).normal(indicators, task.weights, train), totals, scale)

    scores = np.zeros((1, *task.targets.shape))
    for train, test in task.folds.splits():
        scores[0, test] = fit(train, test).scores(x[test])
    return Trial([{}], scores, lambda _: fit(every, every[:0]))


def _tall(gram: Floats, sums: Floats, totals: Floats, scale: float) -> Linear:
    means = sums / np.where(totals > 0, totals, 1)
    factor = Cholesky((gram - sums @ means.T) / scale, _JITTER)
    return _member(factor.solve(_offsets(means, totals)), means, totals)


def _wide(x: Floats, y: Ints, weights: Floats, totals: Floats, scale: float) -> Linear:
    """Too few rows for the width: keep the directions in which the classes have spread, as MASS does."""
    means = x.T @ (np.eye(len(totals))[y] * (weights / totals[y])[:, None])
    spread = (x - means.T[y]) * np.sqrt(weights / scale)[:, None]
    variances, axes = np.linalg.eigh(spread @ spread.T)
    axes = axes[:, variances > 1e-8] / variances[variances > 1e-8]
    return _member(spread.T @ (axes @ (axes.T @ (spread @ _offsets(means, totals)))), means, totals)


def _offsets(means: Floats, totals: Floats) -> Floats:
    """(width, classes) Each class's mean less the mean of all rows; 0 for a class without rows."""
    return (means - (means @ totals / totals.sum())[:, None]) * (totals > 0)


def _member(directions: Floats, means: Floats, totals: Floats) -> Linear:
    log_priors = np.log(np.maximum(totals / totals.sum(), np.exp(FLOOR)))
    midpoints = means - _offsets(means, totals) / 2
    intercepts = log_priors - (directions * midpoints).sum(axis=0)
    return Linear(np.ascontiguousarray(as_scores(directions)), as_scores(intercepts))
