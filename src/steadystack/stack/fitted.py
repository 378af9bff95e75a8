"""A fitted stack: encoded cells in, means out. The means are probabilities, or a predicted number."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np

from steadystack.core.arrays import Floats, Ints
from steadystack.core.blas import single_threaded_blas
from steadystack.core.folds import FoldKind
from steadystack.core.notes import Note
from steadystack.core.parallel import parallel_map, row_blocks
from steadystack.core.records import Array, Sizes, ascending, check, record
from steadystack.features.expansion import Expansion
from steadystack.learners.contract import HoldOut, Predictor, Settings
from steadystack.outcomes.base import NullModel
from steadystack.outcomes.base_rates import BaseRates
from steadystack.outcomes.calibration import Calibration
from steadystack.outcomes.loss import Loss
from steadystack.sampling.texts import Texts
from steadystack.stack.conformal.intervals import VIEW, Evidence, Intervals
from steadystack.stack.conformal.sets import Sets
from steadystack.stack.recipe import Combiner
from steadystack.stack.score_profile import ScoreProfile
from steadystack.views.encoder import VIEWS, Encoder, ViewCache

_BLOCK_ROWS = 2048
"""Budget: the rows that one thread predicts at a time."""


@record
@dataclass(frozen=True)
class Member:
    name: str
    title: str
    view: str
    settings: Settings
    """The candidate that was chosen."""
    holds_rows: bool
    predictor: Predictor
    calibration: Calibration
    held_out: HoldOut | None
    """How its held-out scores were made. A model file of format 1 does not say."""

    def is_consistent(self, sizes: Sizes) -> bool:
        # A predictor that indexes by its view says which view that must be.
        return self.view in getattr(self.predictor, "views", VIEWS)


class _Consulted(NamedTuple):
    """Some members, with their calibrations side by side. For one row, a call costs more than its sums."""

    places: Ints
    members: list[Member]
    slopes: Floats
    offsets: Floats
    """(members, 1, 1) and (members, 1, score columns)"""


def _consulted(members: tuple[Member, ...], places: Ints) -> _Consulted:
    chosen = [members[place] for place in places]
    slopes = np.array([member.calibration.slope for member in chosen])
    offsets = np.array([member.calibration.offsets for member in chosen])
    return _Consulted(places, chosen, slopes[:, None, None], offsets[:, None])


@record
@dataclass(frozen=True)
class Stack:
    preset: str
    select: str
    combine: str
    fold_kind: FoldKind
    fold_count: int
    """The inner folds that tuned the members and fitted the combiner."""
    columns: Annotated[Ints, Array("selected", dtype="int64")]
    """The selected columns of the cells."""
    encoder: Encoder
    members: tuple[Member, ...]
    """Empty where there was nothing to learn from; the stack then predicts as `null_model` does."""
    combiner: Combiner | None
    null_model: NullModel
    notes: tuple[Note, ...]
    expansion: Expansion | None = None
    """What makes the encoder's columns of texts, dates and large categories, if there are any."""
    conformal: Sets | Intervals | None = None
    score_profile: ScoreProfile | None = None
    """Both are `None` without members, and from a model file of format 1."""
    own_score_profile: ScoreProfile | None = None
    """Of its own predictions of its training rows. `score_profile` is of held-out ones."""

    @cached_property
    def shares(self) -> Floats:
        """(members,) Each member's part in the answer."""
        return np.zeros(0) if self.combiner is None else self.combiner.shares

    @property
    def holds_rows(self) -> bool:
        return any(member.holds_rows for member in self.members)

    @property
    def classes(self) -> Ints:
        """The classes that had training rows. Any other keeps its tiny base rate."""
        assert isinstance(self.null_model, BaseRates)
        return self.null_model.seen

    @property
    def base_rates(self) -> Floats:
        """(all classes,)"""
        return self.null_model.prediction

    @property
    def sources(self) -> Ints:
        """The column of the cells behind each of the encoder's."""
        return self.columns if self.expansion is None else self.expansion.sources

    def reading(self, texts: Texts) -> Self:
        """This stack, ready to predict from cells that stand for these texts."""
        return replace(self, expansion=self.expansion.reading(texts)) if texts and self.expansion else self

    def expanded(self, cells: Floats) -> Floats:
        """(rows, columns) cells to the (rows, sources) columns that the encoder reads."""
        return self.expansion.apply(cells) if self.expansion else cells.take(self.columns, axis=1)

    def predict(self, cells: Floats) -> Floats:
        """(rows, columns) cells to (rows, outputs) means."""
        return self._in_blocks(cells, with_members=False)[0]

    def predict_with_members(self, cells: Floats) -> tuple[Floats, Floats]:
        """The stack's means, and each member's own as (members, rows, outputs)."""
        means = self._in_blocks(cells, with_members=True)
        return means[0], means[1:]

    def reaches(self, coverage: float) -> bool:
        """Whether enough rows were held out to give sets or intervals of this coverage."""
        return self.conformal is not None and coverage <= self.conformal.cuts.most

    def predict_with_intervals(self, cells: Floats, coverage: float) -> tuple[Floats, Floats]:
        """For a number: the (rows, 1) means, and the (rows, 2) bounds."""
        intervals, combiner = self.conformal, self.combiner
        assert isinstance(intervals, Intervals) and combiner is not None

        def block(rows: slice) -> Floats:
            views = self.views(cells[rows])
            predictions = self.member_predictions(views)
            means, own = combiner.combine(predictions), self._loss.inverse_link(predictions)
            evidence = Evidence.of(means, own, self.shares, views[VIEW])
            return np.hstack([means, intervals.of(evidence, coverage)])

        blocks = row_blocks(max(1, len(cells)), _BLOCK_ROWS)
        with single_threaded_blas():
            found = np.vstack(parallel_map(block, blocks, cells=cells.size))
        return found[:, :1], found[:, 1:]

    def views(self, cells: Floats) -> ViewCache:
        return self.encoder.views(self.expanded(cells))

    def member_predictions(self, views: ViewCache, every: bool = False) -> Floats:
        """(members, rows, outputs) on the scale of the link. Unless `every`, one with no share gives 0."""
        predictions = np.zeros((len(self.members), len(views.cells), self.null_model.width))
        places, members, slopes, offsets = self._every_member if every else self._sharing_members
        scores = np.array([member.predictor.scores(views[member.view]) for member in members], np.float64)
        calibrated = self._loss.predictions((slopes * scores + offsets).reshape(-1, scores.shape[2]))
        predictions[places] = calibrated.reshape(len(members), *predictions.shape[1:])
        return predictions

    @cached_property
    def _every_member(self) -> _Consulted:
        return _consulted(self.members, np.arange(len(self.members)))

    @cached_property
    def _sharing_members(self) -> _Consulted:
        return _consulted(self.members, np.flatnonzero(self.shares))

    @property
    def _loss(self) -> Loss:
        return self.members[0].calibration.loss

    def _in_blocks(self, cells: Floats, with_members: bool) -> Floats:
        if not self.members:
            return np.tile(self.null_model.prediction, (1, len(cells), 1))
        if len(cells) <= _BLOCK_ROWS:
            return self._block(cells, with_members)
        depth = 1 + len(self.members) if with_members else 1
        out = np.empty((depth, len(cells), len(self.null_model.prediction)))

        def fill(rows: slice) -> None:
            out[:, rows] = self._block(cells[rows], with_members)

        with single_threaded_blas():
            parallel_map(fill, row_blocks(len(cells), _BLOCK_ROWS), cells=cells.size)
        return out

    def _block(self, cells: Floats, with_members: bool) -> Floats:
        assert self.combiner is not None
        predictions = self.member_predictions(self.views(cells), every=with_members)
        means = self.combiner.combine(predictions)[None]
        if with_members:
            means = np.concatenate([means, self._loss.inverse_link(predictions)])
        return self.null_model.widen(means)

    def is_consistent(self, sizes: Sizes) -> bool:
        check(self.null_model, sizes)
        return bool(
            ascending(self.columns, sizes["columns"])
            and (self.combiner is None) == (not self.members)
            and (self.null_model.varies or not self.members)
        )
