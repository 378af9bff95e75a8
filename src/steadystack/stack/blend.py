"""The default combiner: a logistic model on the members' log-probabilities, one weight a member."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from steadystack.arrays import Floats
from steadystack.learners.calibration import as_scores, fit_slopes, log_softmax
from steadystack.learners.contract import Task

_PULL_TO_EQUAL = 10.0


@dataclass(frozen=True)
class Blend:
    weights: Floats
    """(members,) Not negative."""
    offsets: Floats
    """(score columns,)"""

    @property
    def shares(self) -> Floats:
        total = self.weights.sum()
        return self.weights / total if total > 0 else np.full(len(self.weights), 1 / len(self.weights))

    def combine(self, log_probabilities: Floats) -> Floats:
        pooled = np.einsum("m,mrk->rk", self.weights, log_probabilities)
        return np.exp(log_softmax(as_scores(pooled) + self.offsets))

    def details(self) -> dict[str, Any]:
        return {"weights": self.weights.tolist()}


def fit_blend(log_probabilities: Floats, task: Task) -> Blend:
    equal = np.full(len(log_probabilities), 1 / len(log_probabilities))
    weights, offsets, _ = fit_slopes(as_scores(log_probabilities), task.y, task.weights, equal, _PULL_TO_EQUAL)
    return Blend(np.where(weights > 1e-9, weights, 0.0), offsets)
