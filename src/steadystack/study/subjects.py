"""The column that marks repeated subjects, found from the values and not from its name.

A column's *own correlation* in some quantity is the correlation between two rows that share a value of the
column (the intraclass correlation), less that between rows with adjacent values. For a measurement, which
acts smoothly, the two are equal and nothing is left. For a label of subjects, much is. The signs are:

- *outcome*: the column has an own correlation in the outcome, or in what a straight line leaves of it;
- *recognisable*: it has one in the other columns, so a row can be placed without it;
- *panel*: no value meets the same value of some other column twice, or all have the same mean in it, as with
  subjects and the times of their visits;
- *balanced*: nearly all values have the same number of rows, which chance does not give.

`_verdict` weighs them. No one sign is enough, since a diagnosis also settles the outcome.
"""

from dataclasses import dataclass

import numpy as np

from steadystack.core.arrays import Bools, Floats, Ints
from steadystack.core.parallel import lazy, parallel_map
from steadystack.sampling.linking import ALONE
from steadystack.sampling.sample import cell_hashes
from steadystack.study.dependence import Evidence, Grouping, Status
from steadystack.study.space import Space, ridge_prediction, unit_variance

FEWEST_LEVELS = 5
"""Tuned: the effective number of values, 1 / sum(share²), below which a column is never a subject's."""
SOME_LEVELS, MANY_LEVELS, CROWD = 8, 18, 45
"""Tuned: the effective numbers of values from which ever weaker signs will do."""
FEW_ROWS, SOME_ROWS, MOST_ROWS = 12, 40, 2000
"""Tuned: likewise the rows per value, up to which they will."""
LEAST_REPEATED, MOSTLY_REPEATED = 0.2, 0.75
"""Tuned: the share of the rows that must share their value with another, and that which weaker signs need."""
SLIGHT, CLEAR, STRONG, CONSTANT = 0.06, 0.25, 0.6, 0.85
"""Tuned: own correlations."""
SURE, NEARLY_SURE = 3.5, 2.0
"""Tuned: the standard errors by which a sign must stand out, and the outcome's once others are plain."""
FEWEST_AGREEING = 5
"""Tuned: the rows of the rarer outcome that an own correlation must amount to, lest two or three make it."""
BALANCED = 0.75
"""Tuned: the share of the values that have the commonest number of rows, in a balanced column."""
FEWEST_MEETINGS, SLIPS = 8, 0.1
"""Tuned: in a panel, chance would repeat at least 8 pairs of values, and under a tenth as many do repeat."""
SHUFFLES = 3
"""Budget: the shuffles that show what chance would do."""
SHORTLIST = 6
"""Budget: the columns that are compared with all the others."""
COMPARED_ROWS = 3000
"""Budget: the rows on which they are."""


@dataclass(frozen=True)
class Candidate:
    """A column of the user's table, whether or not it is a predictor."""

    name: str
    values: Floats
    """(rows,) Its numbers, or else exact codes. NaN is missing."""
    ordered: bool
    """Whether the values are numbers."""
    coded: bool = True
    """Whether they are numbers or codes such as `K07`, as opposed to words."""
    column: int | None = None
    """Its place among the sample's columns."""
    suggestive: bool = False
    """Whether its name could be a subject's."""


@dataclass(frozen=True)
class Marker:
    """A column that marks subjects."""

    grouping: Grouping
    is_label: bool
    """Whether it is text, or numbers that cannot be a measurement."""
    is_whole: bool
    """Whether it is text or whole numbers."""
    is_designed: bool
    """Whether it is balanced, or makes a panel."""
    is_identifier: bool
    """Whether it is a label, and the other columns show that without the outcome."""


def find_marker(
    space: Space, rows: Ints, candidates: list[Candidate], partners: list[Floats]
) -> Marker | None:
    """The candidate that most plainly marks subjects among `rows`. Each of them `may_mark`."""
    columns = parallel_map(lambda one: _Signs(one, space, rows, partners), candidates, cells=len(rows))
    shortlist = sorted((signs for signs in columns if signs.promise > 0), key=lambda signs: -signs.promise)
    verdicts = parallel_map(_verdict, shortlist[:SHORTLIST], cells=len(rows))
    judged = [(signs, status) for signs, status in zip(shortlist, verdicts, strict=False) if status]
    if not judged:
        return None
    signs, status = max(judged, key=lambda pair: (pair[1] is Status.APPLIED, pair[0].merit))
    # A measurement taken once per subject marks the same sets as their numbers, which name them better.
    alike = [one for one, own in judged if own is status and _same_sets(one, signs)]
    signs = max(alike, key=lambda one: (one.whole, one.merit))
    values = signs.candidate.values
    codes = np.where(np.isnan(values), ALONE, np.unique(values, return_inverse=True)[1])
    grouping = Grouping(Evidence.VALUES, codes, signs.candidate.name, status)
    is_label = signs.is_label and status is Status.APPLIED
    designed = signs.panel or signs.balanced
    return Marker(grouping, is_label, signs.whole, designed, is_label and designed and signs.recognisable)


def _same_sets(one: "_Signs", other: "_Signs") -> bool:
    if len(one.sizes) != len(other.sizes) or not np.array_equal(one.rows, other.rows):
        return False
    return len(np.unique(one.level * len(other.sizes) + other.level)) == len(one.sizes)


def may_mark(values: Floats) -> bool:
    """Whether a column has enough values, that repeat enough. One sort clears most columns."""
    ordered = np.sort(values)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    sizes = np.diff(np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1])), append=len(ordered))
    if sizes[sizes > 1].sum() < LEAST_REPEATED * len(values) or np.count_nonzero(sizes > 1) < FEWEST_LEVELS:
        return False
    typical_size = (sizes @ sizes) / len(ordered)
    return bool(typical_size <= min(MOST_ROWS, len(ordered) / FEWEST_LEVELS))


def _verdict(signs: "_Signs") -> Status | None:
    if signs.levels < SOME_LEVELS:
        found = signs.size <= SOME_ROWS and signs.panel and signs.outcome >= CLEAR and signs.recognisable
    elif signs.size > SOME_ROWS:
        found = _marks_large_subjects(signs)
    else:
        found = _marks_small_subjects(signs)
    if found:
        return Status.APPLIED
    enough = signs.levels >= (SOME_LEVELS if signs.balanced and signs.candidate.coded else MANY_LEVELS)
    small = signs.whole and signs.size <= SOME_ROWS and signs.repeated >= MOSTLY_REPEATED
    return Status.DOUBTFUL if enough and small and signs.outcome >= CLEAR else None


def _marks_large_subjects(signs: "_Signs") -> bool:
    """Values with many rows each are nearly always a category's, unless the table is laid out by them."""
    if signs.outcome < SLIGHT:
        return False
    if signs.panel:
        return signs.recognisable or (signs.has_visits and signs.outcome >= 2 * SLIGHT)
    alike = signs.columns_alike(CLEAR) >= 3 or signs.columns_alike(STRONG) >= 2
    labels = signs.is_label or (signs.whole and signs.flat)
    return alike and (signs.balanced or (labels and signs.levels >= MANY_LEVELS))


def _marks_small_subjects(signs: "_Signs") -> bool:
    many = signs.levels >= MANY_LEVELS
    if signs.recognisable and (signs.panel or signs.balanced or (many and signs.serial and signs.is_label)):
        return True
    if many and signs.is_label and signs.columns_alike(STRONG) >= 3:
        return True
    if signs.outcome < SLIGHT:
        return False
    if signs.has_visits or (signs.candidate.suggestive and (many or signs.even)):
        return True
    mostly = signs.repeated >= MOSTLY_REPEATED
    if signs.whole and mostly and signs.outcome >= CLEAR and signs.levels >= CROWD and signs.size <= FEW_ROWS:
        return True
    if not (signs.recognisable and (many or signs.even or (signs.flat and signs.columns_alike(STRONG) >= 2))):
        return False
    # Equal values of a measurement often go with equal values of those that it is computed from.
    plain = mostly and (signs.outcome >= CLEAR or signs.columns_alike(STRONG) >= 2)
    return (
        signs.is_label
        or plain
        or (signs.columns_alike(CONSTANT) >= 2 and (signs.sizes > 1).sum() >= MANY_LEVELS)
    )


def own_correlation(level: Ints, sizes: Ints, values: Floats, ordered: bool) -> tuple[Floats, float]:
    """The own covariance in each column of centred `values`, and its standard error for independent rows.

    `level` is each row's place among the column's ascending values, and `sizes` their numbers of rows.
    """
    width = values.shape[1]
    cells = (level[:, None] * width + np.arange(width)).ravel()
    sums, squares = (
        np.bincount(cells, part.ravel(), len(sizes) * width).reshape(-1, width)
        for part in (values, values**2)
    )
    pairs = np.maximum(sizes * (sizes - 1.0), 1)
    products, variances = (sums**2 - squares) / pairs[:, None], 2 / pairs
    weights = np.where(sizes > 1, sizes, 0.0)
    if ordered:
        means = sums / sizes[:, None]
        products[1:-1] -= means[1:-1] * (means[:-2] + means[2:]) / 2
        variances[1:-1] += (1 / sizes[:-2] + 1 / sizes[2:]) / (2 * sizes[1:-1])
        weights[[0, -1]] = 0
    if not weights.any():
        return np.zeros(width), np.inf
    weights /= weights.sum()
    return weights @ products, float(np.sqrt(weights**2 @ variances))


class _Signs:
    """The signs in one column, each computed when it is first asked for."""

    def __init__(self, candidate: Candidate, space: Space, rows: Ints, partners: list[Floats]) -> None:
        self.candidate, self.space, self.partners = candidate, space, partners
        self.rows = rows[~np.isnan(candidate.values[rows])]
        self.distinct, self.level, self.sizes = np.unique(
            candidate.values[self.rows], return_inverse=True, return_counts=True
        )
        self.size = float(self.sizes @ self.sizes) / len(self.rows)
        """The rows that a typical row's value has."""
        self.levels = len(self.rows) / self.size
        self.repeated = self.sizes[self.sizes > 1].sum() / len(rows)
        self.even = self.sizes.var() < self.sizes.mean() / 2 and self.sizes.mean() >= 2
        self.flat = self.levels >= BALANCED * len(self.sizes)
        self.balanced = np.bincount(self.sizes)[2:].max() >= BALANCED * len(self.sizes)
        self.whole = not candidate.ordered or bool((self.distinct == np.rint(self.distinct)).all())
        self.consecutive = self.whole and np.ptp(self.distinct) < len(self.distinct) / BALANCED
        self.serial = candidate.ordered and self.consecutive and self.distinct[0] == 1
        self.plain_outcome = self._in_outcome(space.targets[self.rows], self.level, self.sizes, SURE)

    @property
    def is_label(self) -> bool:
        """A count also runs 1, 2, 3, but its small values are the common ones."""
        numbering = self.serial and self.levels >= len(self.distinct) / 2
        return not self.candidate.ordered or numbering or (self.consecutive and self.panel)

    @property
    def has_visits(self) -> bool:
        """A few words that make a panel with many rows are more often treatments, or school subjects."""
        return self.panel and (self.candidate.coded or self.levels >= min(self.size, MANY_LEVELS))

    @lazy
    def promise(self) -> float:
        """Above 0 if the column is worth comparing with the others, and higher if it is more so."""
        scattered = self.whole and self.repeated >= MOSTLY_REPEATED and np.ptp(self.distinct) > len(self.rows)
        forms = (
            not self.candidate.ordered,
            scattered,
            self.serial,
            self.even,
            self.balanced,
            self.candidate.suggestive,
        )
        if self.levels < SOME_LEVELS and self.size > SOME_ROWS:
            return 0.0
        if self.size > SOME_ROWS and not (self.plain_outcome or self.even):
            return 0.0
        return self.plain_outcome + SLIGHT * sum(forms)

    @property
    def merit(self) -> float:
        """Of two columns that both pass, a subject's explains more than one that several subjects share."""
        explained = self.repeated * (self.outcome + self._in_others.mean())
        return float(explained + CLEAR * (self.panel + self.is_label) + SLIGHT * np.log(self.levels))

    @lazy
    def outcome(self) -> float:
        """The own correlation in the outcome, or 0 if chance explains it."""
        rows, level, sizes = self._compared
        points, targets = self.space.points[rows][:, ~self._own_axes], self.space.targets[rows]
        residuals = unit_variance(targets - ridge_prediction(points, targets, points))
        sure = NEARLY_SURE if self.panel or self.columns_alike(STRONG) >= 2 else SURE
        return max(
            self.plain_outcome, *(self._in_outcome(part, level, sizes, sure) for part in (targets, residuals))
        )

    def _in_outcome(self, targets: Floats, level: Ints, sizes: Ints, sure: float) -> float:
        targets = unit_variance(targets)
        covariances, error = own_correlation(level, sizes, targets, self.candidate.ordered)
        squares = np.square(targets).sum(axis=1)
        rarer_rows = squares.sum() ** 2 / max(squares @ squares, 1)
        own = float(covariances.sum())
        return own if own >= max(sure * error, FEWEST_AGREEING / max(rarer_rows, 1)) else 0.0

    def columns_alike(self, least: float) -> int:
        """The other columns in which the own correlation is at least `least`."""
        return int((self._in_others >= least).sum())

    @property
    def recognisable(self) -> bool:
        """One category may be a mere heading over this one, as a chapter is over its diagnoses."""
        numbers = self.space.sample.levels[np.unique(self.space.source)] == 0
        alone = self._in_others[numbers | self.panel]
        return (
            self.columns_alike(CLEAR) >= 2
            or self.columns_alike(2 * SLIGHT) >= 4
            or bool((alone >= STRONG).any())
        )

    @lazy
    def _in_others(self) -> Floats:
        """(columns,) The own correlation in each of the sample's columns, or 0."""
        rows, level, sizes = self._compared
        points = self.space.points[rows].astype(np.float64)
        points -= points.mean(axis=0)
        covariances, error = own_correlation(level, sizes, points, self.candidate.ordered)
        column = np.unique(self.space.source, return_inverse=True)[1]
        variances = np.bincount(column, points.var(axis=0))
        own = np.bincount(column, covariances * ~self._own_axes) / np.maximum(variances, CLEAR)
        return np.where(own >= SURE * error, own, 0)

    @lazy
    def _own_axes(self) -> Bools:
        return self.space.source == self.candidate.column

    @lazy
    def panel(self) -> bool:
        rows, level, sizes = self._compared
        partners = np.array([values[rows] for values in self.partners])
        bits = np.nan_to_num(partners + 0.0, nan=np.inf).view(np.uint64)
        random = np.random.default_rng(0)
        by_chance = sum(_repeated_pairs(random.permutation(level), bits) for _ in range(SHUFFLES)) / SHUFFLES
        if ((by_chance >= FEWEST_MEETINGS) & (_repeated_pairs(level, bits) <= SLIPS * by_chance)).any():
            return True
        return self.whole and self.even and _share_a_schedule(level, sizes, partners)

    @lazy
    def _compared(self) -> tuple[Ints, Ints, Ints]:
        """A bounded number of rows, with their levels and the levels' sizes: those of the middle values."""
        if len(self.rows) <= COMPARED_ROWS:
            return self.rows, self.level, self.sizes
        count = int(max(2 * MANY_LEVELS, len(self.sizes) * COMPARED_ROWS / len(self.rows)))
        first = max(0, int(np.searchsorted(np.cumsum(self.sizes), len(self.rows) / 2)) - count // 2)
        chosen = np.flatnonzero((self.level >= first) & (self.level < first + count))[: 2 * COMPARED_ROWS]
        _, level, sizes = np.unique(self.level[chosen], return_inverse=True, return_counts=True)
        return self.rows[chosen], level, sizes


def _repeated_pairs(level: Ints, bits: Ints) -> Ints:
    """(partners,) The rows whose level and partner's value an earlier row also has."""
    pairs = np.sort(bits + cell_hashes(level[:, None].astype(np.float64))[:, 0], axis=1)
    return (pairs[:, 1:] == pairs[:, :-1]).sum(axis=1)


def _share_a_schedule(level: Ints, sizes: Ints, partners: Floats) -> bool:
    """Whether the levels' means of some partner are far more alike than chance allows, as of visits' times.

    The between-level variance is judged by the cube-root approximation to chi-squared (Wilson and Hilferty,
    1931).
    """
    freedom = len(sizes) - 1
    with np.errstate(all="ignore"):
        centred = partners - partners.mean(axis=1, keepdims=True)
        sums = np.array([np.bincount(level, values) for values in centred])
        ratios = (sums**2 / sizes).sum(axis=1) / freedom / centred.var(axis=1)
        z = (np.cbrt(ratios) - 1 + 2 / (9 * freedom)) * np.sqrt(9 * freedom / 2)
    varies = np.ptp(partners, axis=1) > 0
    return bool((varies & (z <= -SURE) & (ratios <= SLIPS)).any())
