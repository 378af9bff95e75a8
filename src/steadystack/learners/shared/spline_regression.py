"""The ridge regression behind an equation: its design on some rows, its fit, and its choice of knots."""

from dataclasses import replace
from typing import Self

import numpy as np

from steadystack.core.arrays import Floats, Ints
from steadystack.core.parallel import row_blocks
from steadystack.learners.contract import Task
from steadystack.learners.shared.pieces import Equation, Terms
from steadystack.outcomes.scores import log_softmax
from steadystack.solvers.forward_scores import forward_by_score
from steadystack.solvers.signed_glm import fit_signed_glm
from steadystack.solvers.softmax_ridge import fit_softmax_ridge

INTERCEPT = 100.0
"""A constant column this large is hardly penalised."""
MOST_KNOTS = 24
"""Budget: in the whole equation, so that it can be read."""
LEVEL_SCALE = 1.5
"""A convention: the prior standard deviation of a level's effect, where a standardised number's is 1. Two
equally common levels are then penalised about as a number with two values is."""
LEAST_DEVIATION = 1 / 6
"""A convention: a piece's standard deviation counts as at least this share of its length, as a normal
column's would be. A rare value then cannot get a large effect cheaply."""

_ROWS_PER_COEFFICIENT, _MOST_TESTED = 3, 1000
"""Budget: with fewer rows per coefficient, or with more coefficients and possible knots, nothing bends."""
_BLOCK_CELLS = 2**20
"""Budget: the cells of the lines that are copied at once."""


class SplineRegression:
    """`x` has a constant, and then each piece and each indicator, centred and scaled. `beta` is the fit."""

    def __init__(self, terms: Terms, cells: Floats, task: Task, knots: Ints) -> None:
        self.terms, self.cells, self.task, self.knots = terms, cells, task, knots
        self.owners, self.lows, self.highs = terms.pieces(knots)
        self.shares = task.weights / task.weights.sum()
        pieces, levels = terms.along(cells, self.owners, self.lows, self.highs), terms.indicated(cells)
        self.x = np.hstack([np.ones((len(cells), 1)), pieces, levels])
        means = np.append(0, self.shares @ self.x[:, 1:])
        self.x -= means
        deviations = np.sqrt(self.shares @ self.x[:, 1 : 1 + len(self.owners)] ** 2).clip(LEAST_DEVIATION)
        scales = np.concatenate([[INTERCEPT], 1 / deviations, np.full(levels.shape[1], LEVEL_SCALE)])
        self.x *= scales
        units = np.concatenate([[1], self.highs - self.lows, np.ones(levels.shape[1])])
        self.means, self.scales = means * units, scales / units
        self.beta = np.zeros((len(scales), task.targets.shape[1]))
        self.beta[0] = task.loss.start(task.targets, task.weights) / INTERCEPT

    @classmethod
    def of_lines(cls, terms: Terms, x: Floats, task: Task, rows: Ints, most: int) -> Self:
        """With no knots, on at most about `most` of these rows. A rare class is kept whole."""
        kept, weights = task.take(rows).subsample(most)
        return cls(
            terms, x[rows[kept]], replace(task.take(rows[kept]), weights=weights), np.empty(0, np.intp)
        )

    def fit(self, penalty: float, least_gain: float) -> None:
        """From the last fit. With one score column, it ends at a step that gains under `least_gain`."""
        task = self.task
        if task.targets.shape[1] > 1:
            unit = np.append(INTERCEPT, np.ones(len(self.beta) - 1))[:, None]
            start = self.beta * unit
            self.beta = fit_softmax_ridge(self.x[:, 1:], task.targets, task.weights, penalty, start) / unit
            return
        signs = np.zeros(len(self.beta), np.intp)
        signs[1 : 1 + len(self.owners)] = self.terms.directions[self.owners]
        self.beta = fit_signed_glm(
            self.x, task.targets[:, 0], task.weights, task.loss, penalty, signs, self.beta[:, 0], least_gain
        )[:, None]

    def bent(self, penalty: float) -> Self:
        """From straight lines, fitted with this penalty, to the same lines with the knots that pass."""
        terms, task, (rows, width) = self.terms, self.task, self.x.shape
        if not len(terms.knots) or width > min(rows / _ROWS_PER_COEFFICIENT, _MOST_TESTED - len(terms.knots)):
            return self
        eta = self.x @ self.beta
        if eta.shape[1] > 1:
            probabilities = np.exp(log_softmax(eta))
            errors, variances = task.targets - probabilities, probabilities * (1 - probabilities)
        else:
            errors, variances = task.loss.derivatives(task.targets, eta)
        # Schwarz's (1978) price for a knot's first coefficient, and Akaike's (1974) for each other class's.
        threshold = np.log(rows) + 2 * max(eta.shape[1] - 2, 0)
        knots = forward_by_score(
            self.x, self._bends(), errors, variances, task.weights, penalty, threshold, MOST_KNOTS
        )
        if not len(knots):
            return self
        bent = type(self)(terms, self.cells, task, knots)
        before = np.concatenate([[0], 1 + bent.owners, np.arange(1 + len(terms.numbers), width)])
        bent.beta = self.beta[before] * (self.scales[before] / bent.scales)[:, None]
        return bent

    def _bends(self) -> Floats:
        """Each possible knot's standardised bend, less what its own straight line can say."""
        terms = self.terms
        bends = terms.along(self.cells, terms.owners, terms.knots, terms.limits[terms.owners, 1])

        def mean_products(left: Floats, right: Floats) -> Floats:
            return np.einsum("r,rk,rk->k", self.shares, left, right)

        bends -= self.shares @ bends
        for knots in row_blocks(len(terms.knots), max(1, _BLOCK_CELLS // len(bends))):
            own, lines = bends[:, knots], self.x[:, 1 + terms.owners[knots]]
            lines *= mean_products(own, lines) / mean_products(lines, lines).clip(np.finfo(float).eps)
            own -= lines
        bends /= np.sqrt(mean_products(bends, bends)).clip(LEAST_DEVIATION**2)
        return bends

    def equation(self) -> Equation:
        """The fit in the columns' own units. A level without an indicator gets its column's mean effect."""
        slots, indicators = self.terms.slots, self.terms.indicators
        coefficients, first = self.beta * self.scales[:, None], 1 + len(self.owners)
        effects, is_set = np.zeros((len(indicators), self.beta.shape[1])), indicators >= 0
        effects[is_set] = coefficients[first + indicators[is_set]]
        column, means = np.repeat(np.arange(len(slots.knots)), np.diff(slots.starts)), np.zeros_like(effects)
        one_slot = np.flatnonzero(is_set)[np.unique(indicators[is_set], return_index=True)[1]]
        np.add.at(means, column[one_slot], self.means[first:, None] * coefficients[first:])
        unknown = ~is_set & (slots.knots[column] == 0)
        effects[unknown] = means[column[unknown]]
        return Equation(
            slots.values, self.terms.numbers[self.owners], self.lows, self.highs, coefficients[1:first],
            effects, coefficients[0] - self.means @ coefficients,
        )  # fmt: skip
