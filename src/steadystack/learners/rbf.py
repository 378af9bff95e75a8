"""Least-squares SVMs with a Gaussian kernel, on the columns as they are or decorrelated."""

from dataclasses import dataclass, replace

import numpy as np

from steadystack.arrays import Floats
from steadystack.learners.contract import Design, Task, Trial
from steadystack.learners.kernel import Kernel
from steadystack.learners.machine import tune

GRID = {0.5: (0.1,), 1.5: (0.1,), 4.0: (0.1,)}
WHITENED_GRID = {0.15: (0.03,), 0.5: (0.3,), 1.5: (0.3,)}

_DAMPING = 0.1  # Added to each variance, so that a direction with none is not blown up.
_MOST_DIRECTIONS = 200
_COVARIANCE_CELLS = 2**21


@dataclass(frozen=True)
class Whitened:
    projection: Floats
    """(width, directions)"""
    kernel: Kernel

    def scores(self, x: Floats) -> Floats:
        return self.kernel.scores(x @ self.projection)


def run(design: Design, task: Task) -> Trial:
    return tune(design.x, task, "rbf", GRID)


def run_whitened(design: Design, task: Task) -> Trial:
    projection = _whitening(design.x[: max(500, _COVARIANCE_CELLS // design.x.shape[1])])
    trial = tune(design.x @ projection, task, "rbf", WHITENED_GRID)

    def finish(index: int) -> Whitened:
        kernel = trial.finish(index)
        assert isinstance(kernel, Kernel)
        return Whitened(projection, kernel)

    return replace(trial, finish=finish)


def _whitening(x: Floats) -> Floats:
    """The leading principal axes, each divided by its damped deviation."""
    x = (x - x.mean(axis=0)) / np.sqrt(len(x))
    wide = x.shape[1] > len(x)
    variances, axes = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    variances, axes = np.maximum(variances[-_MOST_DIRECTIONS:], 1e-9), axes[:, -_MOST_DIRECTIONS:]
    return (x.T @ axes / np.sqrt(variances) if wide else axes) / np.sqrt(variances + _DAMPING)
