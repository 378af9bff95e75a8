"""Ridge logistic regression."""

import numpy as np

from steadystack.learners.contract import Design, Task, Trial
from steadystack.learners.linear import Linear
from steadystack.learners.path import logistic_path
from steadystack.learners.ridge import Dual, Primal, Rows

PENALTIES = (1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01)
INTERCEPT = 30.0
"""A constant column this large is hardly penalised."""


def run(design: Design, task: Task) -> Trial:
    x = np.column_stack([design.x, np.full(len(design.x), INTERCEPT)])

    def build(beta: np.ndarray) -> Linear:
        return Linear(np.ascontiguousarray(beta[:-1]), INTERCEPT * beta[-1])

    if x.shape[1] > len(x):
        return logistic_path(Dual(x @ x.T), task, PENALTIES[2:], lambda alpha: build(x.T @ alpha))
    return logistic_path(Primal(Rows(x), np.eye(x.shape[1])), task, PENALTIES[2:], build)
