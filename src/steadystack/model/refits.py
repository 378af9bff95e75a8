"""The parts of a fitted stack that are sums over rows, and so can be refitted in one pass over any number."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from steadystack.core.arrays import Floats
from steadystack.core.blas import single_threaded_blas
from steadystack.features.rates import SMOOTHINGS, LevelRates, rows_of
from steadystack.learners import additive
from steadystack.outcomes.calibration import Calibration
from steadystack.solvers.linalg.cholesky import Cholesky
from steadystack.solvers.spline_basis import SplineBasis
from steadystack.stack.fitted import Stack
from steadystack.tables.forms import Part

LEAST_PROMISE = 0.001
"""Budget: a refit is tried only if the loss may fall by this share. Estimating an effect from n rows costs
about 1/n of the loss, so the promise is the part's effects per row of the sample."""
SMOOTHING = SMOOTHINGS[len(SMOOTHINGS) // 2]
"""The middle one of those that training tries."""
_MOST_SLOTS = 3000
"""Budget: the side of the matrix that each file's rows are summed into."""


@dataclass(frozen=True)
class Rates:
    """The large categories' smoothed rates, from every row, on the scale that the members learned."""

    stack: Stack
    rates: dict[int, LevelRates]
    """By column of the cells."""
    part: ClassVar = Part.RATES

    def sums(self, cells: Floats, targets: Floats, weights: Floats) -> list[Floats]:
        """For each category, (codes, 1 + scores) totals of the weights and of the weighted targets."""
        terms = [weights, *(weights * targets.T)]
        return [
            np.column_stack([np.bincount(rows_of(cells[:, at]), term, len(own.values)) for term in terms])
            for at, own in self.rates.items()
        ]

    def refitted(self, sums: Sequence[Floats]) -> Stack:
        assert self.stack.expansion is not None
        derivations = list(self.stack.expansion.derivations)
        for (at, own), totals in zip(self.rates.items(), sums, strict=True):
            mean = totals[:, 1:].sum(axis=0) / totals[:, 0].sum()
            # Missing and unseen cells, which may be few subjects', keep their rates.
            values, sizes, old = own.values.copy(), totals[2:, :1], own.values[2:, 1:]
            new = (totals[2:, 1:] - sizes * mean) / (sizes + SMOOTHING)
            # The members learned to undo the old rates' shrinkage, which this regression measures.
            agreement = (sizes * new * old).sum()
            if agreement > 0:
                values[2:, 1:] = new * (sizes * old**2).sum() / agreement
            derivations[at] = LevelRates(values)
        return replace(self.stack, expansion=replace(self.stack.expansion, derivations=tuple(derivations)))


@dataclass(frozen=True)
class Effects:
    """The additive member, by one step of iteratively reweighted least squares from its calibrated scores.

    That needs only B'WB and B'Wz for its basis B (Nelder and Wedderburn, 1972).
    """

    stack: Stack
    at: int
    part: ClassVar = Part.ADDITIVE

    def sums(self, cells: Floats, targets: Floats, weights: Floats) -> list[Floats]:
        member, x = self.stack.members[self.at], self.stack.views(cells)["slots"]
        calibration = member.calibration
        eta = (calibration.slope * member.predictor.scores(x) + calibration.offsets)[:, 0]
        slope, curvature = calibration.loss.derivatives(targets[:, 0], eta)
        basis = SplineBasis(x, len(self.stack.encoder.slots.scaled))
        return list(basis.normal((eta + slope / curvature)[:, None], weights * curvature))

    def refitted(self, sums: Sequence[Floats]) -> Stack:
        (gram, moment), slots, members = sums, self.stack.encoder.slots, list(self.stack.members)
        member = members[self.at]
        with single_threaded_blas():
            prior = Cholesky(additive.prior_times(slots, np.eye(len(gram)))).matrix_inverse()
            effects = Cholesky(gram + float(member.settings["penalty"]) * prior).solve(moment)
        as_it_is = Calibration(1.0, np.zeros(1), member.calibration.loss)
        members[self.at] = replace(member, predictor=additive.Additive(effects), calibration=as_it_is)
        return replace(self.stack, members=tuple(members))


def promising_refit(stack: Stack, n_rows: int) -> Rates | Effects | None:
    """The part that has most to gain from more rows, if that is enough.

    Where there are rates it is never the additive member, which would read its rows' own labels through them.
    """
    if not stack.members or stack.null_model.width != len(stack.null_model.prediction):
        return None
    n_scores = len(stack.members[0].calibration.offsets)
    derivations = enumerate(stack.expansion.derivations if stack.expansion else ())
    learned = {at: one for at, one in derivations if isinstance(one, LevelRates) and len(one.levels) > 1}
    if learned:
        rates = {at: one for at, one in learned.items() if len(one.levels) == 1 + n_scores}
        effects = sum(len(one.values) for one in rates.values()) * n_scores
        return Rates(stack, rates) if effects >= LEAST_PROMISE * n_rows else None
    slots = len(stack.encoder.slots.scaled)
    for at, member in enumerate(stack.members):
        if member.name == additive.LEARNER.name and n_scores == 1 and slots <= _MOST_SLOTS:
            return Effects(stack, at) if stack.shares[at] * slots >= LEAST_PROMISE * n_rows else None
    return None
