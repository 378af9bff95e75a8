"""The default combiner: stacking with non-negative weights (Breiman, 1996), on the scale of the link.

For classes, it is a logistic model on the members' log-probabilities with one weight per member: a
logarithmic opinion pool. That lets one confident member overrule the rest, and a linear pool, the weighted
mean probability, does not. So a second step weighs the two pools against each other.

Each step minimises the outcome's held-out loss plus `penalty / 2 * |weights - prior|^2`.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from steadystack.core.arrays import Floats
from steadystack.core.records import Array, record
from steadystack.learners.contract import Task
from steadystack.outcomes.loss import Loss

_PRIOR_POWER = 4.0
"""Tuned: a member's prior weight is in proportion to its held-out loss to the power of minus this."""
_LOSS_OFFSET = 1.0
"""Added to each member's summed loss, so that the prior is even among members that are nearly perfect."""
_PENALTY, _POOL_PENALTY = 60.0, 10.0
"""Tuned: the ridge toward the prior of the members' weights, and toward an even mix of the two pools."""
_LEAST_SHARE = 0.07
"""Budget: a member with less than this share of the largest weight gets none, and is not consulted."""


@record
@dataclass(frozen=True)
class Blend:
    weights: Annotated[Floats, Array("members")]
    """(members,) Not negative."""
    mixture: float
    """The weight of the linear pool."""
    offsets: Annotated[Floats, Array("scores")]
    """(score columns,)"""
    loss: Loss

    @cached_property
    def shares(self) -> Floats:
        total = self.weights.sum()
        return self.weights / total if total > 0 else np.full(len(self.weights), 1 / len(self.weights))

    def combine(self, predictions: Floats) -> Floats:
        return self.loss.inverse_link(self.loss.predictions(self.scores(predictions)))

    def scores(self, predictions: Floats) -> Floats:
        logarithmic, linear = self.pools(predictions)
        return logarithmic + self.mixture * linear + self.offsets

    def recalibrated(self, slope: float, offsets: Floats) -> Self:
        """With `slope * scores + offsets` in place of its scores."""
        return replace(
            self,
            weights=slope * self.weights,
            mixture=slope * self.mixture,
            offsets=slope * self.offsets + offsets,
        )

    def pools(self, predictions: Floats) -> tuple[Floats, Floats]:
        """The weighted sum of the members' predictions, and the link of their weighted mean, as scores."""
        logarithmic = np.einsum("m,mrk->rk", self.weights, predictions)
        linear = self.loss.link(np.einsum("m,mrk->rk", self.shares, self.loss.inverse_link(predictions)))
        return self.loss.scores(logarithmic), self.loss.scores(linear)


def fit_blend(predictions: Floats, task: Task) -> Blend:
    """From held-out (members, rows, outputs) predictions. The prior favours the members with lower loss."""
    loss, scores = task.loss, task.loss.scores(predictions)
    totals = loss.losses(predictions, task.y) @ task.weights + _LOSS_OFFSET
    prior = (totals.min() / totals) ** _PRIOR_POWER
    weights = loss.fit_slopes(scores, task.y, task.weights, prior / prior.sum(), _PENALTY)[0]
    weights = np.where(weights > _LEAST_SHARE * weights.max() + 1e-9, weights, 0.0)
    pools = np.stack(Blend(weights, 0.0, np.zeros(scores.shape[2]), loss).pools(predictions))
    (logarithmic, linear), offsets, _ = loss.fit_slopes(
        pools, task.y, task.weights, np.full(2, 0.5), _POOL_PENALTY
    )
    return Blend(weights * max(logarithmic, 1e-6), float(linear), offsets, loss)
