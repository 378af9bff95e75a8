"""The rows as points, on one scale and in one order, for the checks that ask which rows are alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steadystack.core.arrays import Floats, Ints
from steadystack.core.parallel import parallel_map, row_blocks
from steadystack.sampling.linking import joined
from steadystack.sampling.sample import Sample, row_hashes

MOST_COLUMNS = 128
"""Budget: a wider table is judged on so many of its columns, evenly spread."""
SCALING_ROWS = 1000
"""Budget: the rows that set each column's centre and scale."""
BLOCK_CELLS = 2**18
"""Budget: the cells that one thread scales at a time."""
CATEGORY_AXES = 4
"""Budget: a category's levels are random points in so many dimensions, in place of one indicator each."""
TEXT_CODES = 2**15
"""Budget: free text counts as a category, with its keys folded into so many levels."""
FENCE = 4.0
"""Tuned: standard scores are winsorised here, so that no rare value outweighs the rest of its row."""
RIDGE = 10.0
"""Tuned: the penalty of the rough least-squares fits, on columns of unit variance."""
MOST_TARGETS = 10
"""Budget: of more classes than this, the commonest are looked at."""


@dataclass(frozen=True)
class Space:
    """Everything is computed when it is first asked for, as most tables are cleared without it."""

    sample: Sample

    @cached_property
    def hashes(self) -> Ints:
        return row_hashes(self.sample.cells)

    @cached_property
    def order(self) -> Ints:
        """The rows in a random order that does not depend on the order they came in."""
        order = np.lexsort((self.sample.y, self.hashes))
        return order[np.random.default_rng(0).permutation(len(order))]

    def one_of_each(self, codings: list[Ints]) -> Ints:
        """One row from each set that `codings` tie together, and every other row, in a random order."""
        if not codings:
            return self.order
        first = np.unique(joined(codings)[self.order], return_index=True)[1]
        return self.order[np.sort(first)]

    @cached_property
    def targets(self) -> Floats:
        """(rows, targets) The outcome's least-squares targets, centred, with a total variance of 1."""
        targets = self.sample.outcome.targets
        if targets.shape[1] > MOST_TARGETS:
            targets = targets[:, np.argsort(-targets.var(axis=0), kind="stable")[:MOST_TARGETS]]
        return unit_variance(targets)

    @cached_property
    def source(self) -> Ints:
        """(axes,) The column of the sample behind each axis, ascending."""
        levels = self._levels
        columns = np.unique(np.linspace(0, len(levels) - 1, min(len(levels), MOST_COLUMNS)).astype(np.intp))
        return np.repeat(columns, np.clip(levels[columns] - 1, 1, CATEGORY_AXES))

    @cached_property
    def points(self) -> Floats:
        """(rows, axes) float32. Each column has a variance of about 1, and a missing cell is at its centre.

        Numbers go through the inverse hyperbolic sine, which is straight near the median and logarithmic
        in a long tail.
        """
        first = self._axes(self.order[:SCALING_ROWS])
        centre = np.sort(first, axis=0)[
            (first == first).sum(axis=0) // 2 - (len(first) == 1), np.arange(first.shape[1])
        ]
        points = np.empty((len(self.sample), len(self.source)), np.float32)
        with np.errstate(all="ignore"):
            spread = 2 * np.nan_to_num(np.abs(first - centre)).mean(axis=0)
            squashed = _finite(np.arcsinh((first - centre) / spread))
            mean, scale = squashed.mean(axis=0), squashed.std(axis=0)
        share = np.bincount(self.source)[self.source] ** -0.5

        def fill(rows: slice) -> None:
            with np.errstate(all="ignore"):
                squashed = np.arcsinh(((self._axes(rows) - centre) / spread).astype(np.float32))
                points[rows] = _finite(np.clip((squashed - mean) / scale, -FENCE, FENCE)) * share

        parallel_map(
            fill, row_blocks(len(points), max(1, BLOCK_CELLS // len(self.source))), cells=points.size
        )
        return points

    @cached_property
    def _levels(self) -> Ints:
        levels = self.sample.levels.copy()
        levels[list(self.sample.texts)] = TEXT_CODES
        return levels

    def _axes(self, rows: Ints | slice) -> Floats:
        axes = self.sample.cells[rows][:, self.source]
        axes[:, np.isin(self.source, list(self.sample.texts))] %= TEXT_CODES
        coded = np.flatnonzero(self._levels[self.source] > 2)
        if len(coded):
            places = np.random.default_rng(0).normal(size=(self._levels.max() + 1, CATEGORY_AXES))
            codes = np.nan_to_num(axes[:, coded], nan=-1).astype(np.intp)
            axes[:, coded] = places[codes, coded % CATEGORY_AXES]
        return axes


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, 0)


def unit_variance(values: Floats) -> Floats:
    """(rows, columns) values, centred, and scaled so that their variances sum to 1."""
    centred = values - values.mean(axis=0)
    return centred / (np.sqrt(np.square(centred).sum() / len(values)) or 1.0)


def ridge_prediction(x: Floats, targets: Floats, new: Floats, penalty: float = RIDGE) -> Floats:
    """Predictions at the rows of `new`, from a ridge regression with a free intercept."""
    centre, level = x.mean(axis=0), targets.mean(axis=0)
    x = (x - centre).astype(np.float64)
    slopes = np.linalg.solve(x.T @ x + penalty * np.eye(x.shape[1]), x.T @ (targets - level))
    return level + (new - centre) @ slopes
