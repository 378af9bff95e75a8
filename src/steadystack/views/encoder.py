"""The numeric encodings of the cells. None of them sees a label.

`standard`  z-scores of the winsorised values, with missing cells at the median, and indicators for levels
            and for missing cells
`scaled`    the same, softly clipped
`ranked`    the mean of the scaled value and the standardised mid-rank
`slots`     one number per column: the cell's index in a linear B-spline basis on that column's knots, or
            among its levels

A view is a method of `Encoder`, named in `VIEWS`, with a twin in `persist/onnx/views.py`.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from steadystack.core.arrays import Floats, Ints
from steadystack.core.jit import compiled
from steadystack.core.parallel import parallel_map, row_blocks
from steadystack.core.records import Array, Sizes, record, within
from steadystack.core.subsample import systematic_rows
from steadystack.sampling.sample import Sample
from steadystack.views.knots import summarise

SOFT_LIMIT = 4.0
"""Tuned: the z-score that the scaled view approaches and never reaches."""
VALUE, MISSING = -1, -2
"""The kind of a feature that is not the indicator of a level."""

_VAST = 1e153
"""Larger than any value in a true encoder, and small enough that no view can overflow to NaN."""
_MOST_INDICATORS = 48
"""Budget: for one category. The slots view keeps every level."""
_KNOTS = 700
"""Budget: shared among the numeric columns, since the additive fit costs the cube of their number."""
_USUAL_INTERVALS, _FEWEST_INTERVALS, _MOST_INTERVALS = 6, 3, 32
"""Tuned: a column has `sqrt(rows) / 2` intervals between knots, and fewer than usual only on a wide table."""
_BLOCK_CELLS = 2**16
"""Budget: the cells of a view that stay in the cache."""
_SUMMARY_ROWS = 30_000
"""Budget: the rows that are sorted to find the knots."""


@dataclass(frozen=True)
class Slots:
    """The layout of the slots view. A cell at 7.25 is a quarter of the way from slot 7 to slot 8."""

    starts: Ints
    """(columns + 1,) A column's slots are its knots or levels, one for missing, and one for unseen."""
    knots: Ints
    """(columns,) How many of its slots are ordered knots; 0 for a category."""
    scaled: Floats
    """(slots,) The scaled value at each knot."""
    values: Floats
    """(slots,) The number at each knot, and its median at the two slots that follow; 0 for a category."""


@dataclass(frozen=True)
class Design:
    """Training rows in one view."""

    x: Floats
    """(rows, width) float64, C-ordered and finite."""
    source: Ints
    """(width,) The table column that each of the view's columns comes from, ascending."""
    slots: Slots | None = None
    directions: Ints | None = None
    """(width,) In the slots view: 1 where the score must not fall as a cell rises, -1 for the reverse."""


@record
@dataclass(frozen=True)
class Encoder:
    levels: Annotated[Ints, Array("columns", dtype="int64")]
    """(columns,) 0 for a numeric column."""
    had_missing: Annotated[Ints, Array("columns", dtype="int64")]
    """(columns,) 1 where training had missing cells."""
    bounds: Annotated[Floats, Array("columns", 3)]
    """(columns, 3) The median, and the low and high fences."""
    knots: Annotated[Floats, Array("columns", "knots", finite=False)]
    """(columns, most knots) Ascending, padded with infinity."""
    ranks: Annotated[Floats, Array("columns", "knots")]
    """(columns, most knots)"""
    source: Annotated[Ints, Array("features", dtype="int64")]
    """(features,) The column of each feature of the standard, scaled and ranked views."""
    feature_kind: Annotated[Ints, Array("features", dtype="int64")]
    """(features,) `VALUE`, `MISSING` or the code of the level that it indicates."""
    means: Annotated[Floats, Array("features")]
    deviations: Annotated[Floats, Array("features")]
    """(features,)"""
    soft_limit: float

    @cached_property
    def slots(self) -> Slots:
        knots = np.isfinite(self.knots).sum(axis=1) * (self.levels == 0)
        starts = np.concatenate([[0], np.cumsum(knots + self.levels + 2)])
        scaled = np.zeros(starts[-1])
        for feature in np.flatnonzero(self.feature_kind == VALUE):
            column = self.source[feature]
            z = (self.knots[column, : knots[column]] - self.means[feature]) / self.deviations[feature]
            scaled[starts[column] : starts[column] + len(z)] = z / np.hypot(1, z / self.soft_limit)
        values = np.repeat(self.bounds[:, 0], np.diff(starts))
        is_knot = np.arange(self.knots.shape[1]) < knots[:, None]
        values[(starts[:-1, None] + np.arange(self.knots.shape[1]))[is_knot]] = self.knots[is_knot]
        return Slots(starts, knots, scaled, values)

    def view(self, name: str, cells: Floats) -> Floats:
        return self.views(cells)[name]

    def standard(self, cells: Floats) -> Floats:
        out = np.empty((len(cells), len(self.source)))
        _standardise(
            cells, self.levels, self.had_missing, self.bounds, self.source, self.feature_kind, self.means,
            self.deviations, out,
        )  # fmt: skip
        return out

    def scaled(self, cells: Floats) -> Floats:
        out = self.standard(cells)
        _clip_softly(out, self.soft_limit)
        return out

    def ranked(self, cells: Floats, scaled: Floats | None = None) -> Floats:
        """`scaled` is that view of the same cells, if it is at hand."""
        out = self.scaled(cells) if scaled is None else scaled.copy()
        _average_with_ranks(
            cells, self.bounds, self.knots, self.slots.knots, self.ranks, self.source, self.feature_kind, out
        )
        return out

    def in_slots(self, cells: Floats) -> Floats:
        out, layout = np.empty(cells.shape), self.slots
        _find_slots(
            cells, self.levels, self.had_missing, self.bounds, self.knots, layout.knots, layout.starts, out
        )
        return out

    def views(self, cells: Floats) -> "ViewCache":
        return ViewCache(self, cells)

    def design(self, name: str, cells: Floats) -> Design:
        return self.designs([name], cells)[name]

    def designs(self, names: Collection[str], cells: Floats) -> dict[str, Design]:
        """Several views of the same cells, made a block of rows at a time."""

        def blank(name: str) -> Design:
            source, slots = (
                (np.arange(len(self.levels)), self.slots) if name == "slots" else (self.source, None)
            )
            return Design(np.empty((len(cells), len(source))), source, slots)

        designs = {name: blank(name) for name in VIEWS if name in names}

        def fill(rows: slice) -> None:
            views = self.views(cells[rows])
            for name, design in designs.items():
                design.x[rows] = views[name]

        blocks = row_blocks(len(cells), max(1, _BLOCK_CELLS // max(1, len(self.source))))
        parallel_map(fill, blocks, cells=cells.size)
        return designs

    def is_consistent(self, sizes: Sizes) -> bool:
        knots, source = self.knots, self.source
        if not (
            sizes["knots"] > 0 and within(source, 0, sizes["columns"]) and within(self.had_missing, 0, 2)
        ):
            return False
        rising = (knots[:, 1:] > knots[:, :-1]) | (knots[:, 1:] == np.inf)
        extremes = np.where(self.feature_kind[:, None] == VALUE, self.bounds[source], [0, 0, 1])
        scores = (extremes - self.means[:, None]) / self.deviations[:, None]
        numbers = (knots[:, 0], knots[knots != np.inf], self.ranks, self.bounds, scores)
        return bool(
            rising.all()
            and self.soft_limit >= 1
            and all((np.abs(part) < _VAST).all() for part in numbers)
            and within(self.feature_kind, MISSING, self.levels[source])
            and (not self.levels[source[self.feature_kind == VALUE]].any())
        )


VIEWS = {
    "standard": Encoder.standard,
    "scaled": Encoder.scaled,
    "ranked": Encoder.ranked,
    "slots": Encoder.in_slots,
}


class ViewCache(dict[str, Floats]):
    """Each view of some cells, made when it is first asked for."""

    def __init__(self, encoder: Encoder, cells: Floats) -> None:
        cells = np.ascontiguousarray(cells)  # Any other layout would be compiled for afresh.
        self._encoder, self.cells = encoder, cells if cells.flags.writeable else cells.copy()

    def __missing__(self, name: str) -> Floats:
        if name == "ranked":
            view = self[name] = self._encoder.ranked(self.cells, self.get("scaled"))
        else:
            view = self[name] = VIEWS[name](self._encoder, self.cells)
        return view


def fit_encoder(sample: Sample, pooled: bool = False) -> Encoder:
    """Constant columns get no feature, so the dense views may have a width of 0.

    If `pooled`, each median, fence and knot pools five subjects, and a number that cannot show two such
    values counts as constant.
    """
    cells, weights = sample.cells, sample.weights / sample.weights.sum()
    absent = np.isnan(cells)
    n_absent = absent.sum(axis=0)
    numeric = np.flatnonzero((sample.levels == 0) & (n_absent < len(cells)))

    # A thinned summary would miss the values of a column that is nearly all one value, or missing.
    rows = systematic_rows(len(cells), _SUMMARY_ROWS)
    thinned = cells[rows].T[numeric]
    wanted = min(max(np.sqrt(len(cells)) / 2, _USUAL_INTERVALS), _KNOTS / max(len(numeric), 1))
    intervals = int(np.clip(wanted, _FEWEST_INTERVALS, _MOST_INTERVALS))
    if len(cells) > _SUMMARY_ROWS and not (np.fmin.reduce(thinned, 1) < np.fmax.reduce(thinned, 1)).all():
        rows, thinned = slice(None), cells.T[numeric]
    subjects = np.arange(len(cells)) if sample.subjects is None else sample.subjects
    summary = summarise(thinned, weights[rows].copy(), intervals, subjects[rows].copy() if pooled else None)

    bounds = np.zeros((cells.shape[1], 3))
    bounds[numeric] = np.column_stack([summary.median, summary.low, summary.high])
    knots = np.full((cells.shape[1], summary.knots.shape[1]), np.inf)
    knots[:, 0] = 0
    ranks = np.zeros_like(knots)
    knots[numeric], ranks[numeric] = summary.knots, summary.ranks

    varies = summary.low < summary.high
    values = np.column_stack([numeric, np.full(len(numeric), VALUE), summary.mean, summary.deviation])
    features = [values[varies]]
    for column in np.flatnonzero((sample.levels > 0) | (n_absent > 0)).tolist():
        features.append(_indicators(column, cells[:, column], sample.levels[column], weights))
    table = np.concatenate(features)
    source, kinds, means, deviations = table[np.argsort(table[:, 0], kind="stable")].T.copy()
    return Encoder(
        sample.levels.astype(np.intp), (n_absent > 0).astype(np.intp), bounds, knots, ranks,
        source.astype(np.intp), kinds.astype(np.intp), means, deviations, SOFT_LIMIT,
    )  # fmt: skip


def _indicators(column: int, cells: Floats, levels: int, weights: Floats) -> Floats:
    """Rows of (source, kinds, mean, deviation) for a column's commonest levels and its missing cells."""
    # An unseen level has the code of `VALUE`, and like it gets no indicator.
    codes = np.where(np.isnan(cells), MISSING, cells if levels else VALUE).astype(np.intp)
    shares = np.bincount(codes - MISSING, weights, minlength=2)
    shown = np.flatnonzero(shares)
    if len(shown) == 1:
        return np.empty((0, 4))
    if len(shown) == 2:  # One indicator says it all.
        shown = shown[:1] if shown[0] == 0 else shown[1:]
    shown = shown[shown != VALUE - MISSING]
    shown = np.sort(shown[np.argsort(-shares[shown], kind="stable")[:_MOST_INDICATORS]])
    share = shares[shown]
    deviation = np.sqrt(np.maximum(share * (1 - share), 1e-12))
    return np.column_stack([np.full(len(shown), column), shown + MISSING, share, deviation])


@compiled
def _winsorised(value: float, bounds: Floats, column: int) -> float:
    return bounds[column, 0] if value != value else min(max(value, bounds[column, 1]), bounds[column, 2])


@compiled
def _among_knots(value: float, knots: Floats, column: int, count: int) -> tuple[int, float]:
    """The knot below the value, and how far the value is toward the next."""
    if count < 2:
        return 0, 0.0
    knot = 0
    for inner in range(1, count - 1):
        knot += value >= knots[column, inner]
    part = (value - knots[column, knot]) / (knots[column, knot + 1] - knots[column, knot])
    return knot, min(max(part, 0.0), 1.0)


@compiled
def _standardise(
    cells: Floats, levels: Ints, had_missing: Ints, bounds: Floats, source: Ints, kinds: Ints, means: Floats,
    deviations: Floats, out: Floats,
) -> None:  # fmt: skip
    for row in range(len(cells)):
        for feature, column in enumerate(source):
            value = cells[row, column]
            missing = value != value
            seen = had_missing[column] == 1 if missing else 0 <= value < levels[column]
            if kinds[feature] == VALUE:
                value = _winsorised(value, bounds, column)
            elif seen or levels[column] == 0:
                value = 1.0 * (missing if kinds[feature] == MISSING else value == kinds[feature])
            else:
                value = means[feature]
            out[row, feature] = (value - means[feature]) / deviations[feature]


@compiled
def _clip_softly(z: Floats, limit: float) -> None:
    for row in range(len(z)):
        for feature in range(z.shape[1]):
            z[row, feature] /= np.sqrt(1 + (z[row, feature] / limit) ** 2)


@compiled
def _average_with_ranks(
    cells: Floats, bounds: Floats, knots: Floats, n_knots: Ints, ranks: Floats, source: Ints, kinds: Ints,
    z: Floats,
) -> None:  # fmt: skip
    for row in range(len(cells)):
        for feature, column in enumerate(source):
            if kinds[feature] == VALUE and n_knots[column] > 1:
                value = _winsorised(cells[row, column], bounds, column)
                knot, part = _among_knots(value, knots, column, n_knots[column])
                below, above = ranks[column, knot], ranks[column, knot + 1]
                z[row, feature] = (z[row, feature] + (1 - part) * below + part * above) / 2


@compiled
def _find_slots(
    cells: Floats, levels: Ints, had_missing: Ints, bounds: Floats, knots: Floats, n_knots: Ints,
    starts: Ints, out: Floats,
) -> None:  # fmt: skip
    for row in range(len(cells)):
        for column in range(len(levels)):
            value, unseen = cells[row, column], starts[column + 1] - 1
            if value != value and had_missing[column] == 1:
                out[row, column] = unseen - 1
            elif levels[column] > 0:
                out[row, column] = starts[column] + value if 0 <= value < levels[column] else unseen
            else:
                knot, part = _among_knots(_winsorised(value, bounds, column), knots, column, n_knots[column])
                out[row, column] = starts[column] + (knot + part)
