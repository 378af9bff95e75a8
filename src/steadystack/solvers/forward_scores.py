"""Forward selection by score tests (Rao, 1948), with no refit.

Near a fitted model the objective is quadratic. A candidate column h would lower twice the loss by

    (h' W errors)^2 / (h' W h)

once the model's own columns are partialled out of it. The best candidate enters, is partialled out of the
rest in turn, and so on. With several score columns the statistics are summed. They share one weight matrix W,
of which each takes its share of the variance.
"""

import numpy as np

from steadystack.core.arrays import Floats, Ints
from steadystack.solvers.linalg.cholesky import Cholesky
from steadystack.solvers.ridge import Rows

_MOST_RIDGE = 1.0
"""A convention: on a candidate. The model's own penalty, heavy where it says little, would hide one."""


class _SideBySide(Rows):
    """Two matrices as one, without a copy of the whole."""

    def __init__(self, left: Floats, right: Floats) -> None:
        super().__init__(left, left.shape[1] + right.shape[1])
        self.right = right

    def dense(self, rows: Ints | slice) -> Floats:
        return np.hstack([self.x[rows], self.right[rows]])


def forward_by_score(
    x: Floats, candidates: Floats, errors: Floats, variances: Floats, weights: Floats, penalty: float,
    threshold: float, most: int,
) -> Ints:  # fmt: skip
    """At most `most` of the `candidates`' columns, each of which had a chi-square above `threshold`.

    `x` is the design of a model with this ridge `penalty`. The (rows, score columns) `errors` and `variances`
    are the derivatives of its loss. Pearson's dispersion allows for unequal weights and a number's variance.
    """
    weighted_errors, by_score = weights[:, None] * errors, weights @ variances
    dispersion = (weighted_errors**2).sum() / by_score.sum()
    scales = dispersion * by_score / by_score.sum()
    width, no_response = x.shape[1], np.empty((len(x), 0))
    gram, _ = _SideBySide(x, candidates).normal(no_response, weights * variances.sum(axis=1))
    overlap = Cholesky(gram[:width, :width], penalty).whiten(gram[width:, :width])
    ridge = min(penalty, _MOST_RIDGE)
    gram = gram[width:, width:] - overlap @ overlap.T + ridge * np.eye(len(overlap))
    gradient = candidates.T @ weighted_errors

    chosen: list[int] = []
    while len(chosen) < most and dispersion > 0:
        statistics = (gradient**2 / scales).sum(axis=1) / np.maximum(gram.diagonal(), ridge)
        best = int(statistics.argmax())
        if not statistics[best] > threshold:
            break
        chosen.append(best)
        share = gram[best] / gram[best, best]
        gradient, gram = gradient - np.outer(share, gradient[best]), gram - np.outer(share, gram[best])
    return np.sort(np.array(chosen, np.intp))
