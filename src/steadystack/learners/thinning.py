"""A bounded stand-in for a large table's rows."""

import numpy as np

from steadystack.arrays import Floats, Ints
from steadystack.learners.contract import Task


def thin(task: Task, most: int) -> tuple[Ints, Floats]:
    """About `most` random rows, ascending, and weights of mean 1 that restore each class's share.

    Every class gets an equal quota, and what a rare class cannot fill goes to the others.
    """
    if len(task.y) <= most:
        return np.arange(len(task.y)), task.weights
    counts = np.bincount(task.y)
    rising = np.sort(counts)
    quota = int(np.ceil(((most - rising.cumsum() + rising) / np.arange(len(rising), 0, -1)).max()))
    order = np.random.default_rng(task.seed).permutation(len(task.y))
    order = order[np.argsort(task.y[order], kind="stable")]
    rows = np.sort(order[np.arange(len(order)) - (counts.cumsum() - counts)[task.y[order]] < quota])
    y, weights = task.y[rows], task.weights[rows]
    weights = weights * np.bincount(task.y, task.weights)[y] / np.bincount(y, weights)[y]
    return rows, weights / weights.mean()
