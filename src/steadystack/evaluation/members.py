"""The stack and its members: weights, settings, rivals, and how alike the members are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from steadystack.core.arrays import Floats
from steadystack.core.as_json import INLINE, OMITTED
from steadystack.core.notes import Note
from steadystack.core.subsample import systematic_rows
from steadystack.core.text import listed
from steadystack.evaluation.nested import HeldOut
from steadystack.features.calendar import Calendar
from steadystack.features.rates import LevelRates
from steadystack.features.text import TextScore
from steadystack.learners.contract import HoldOut, Settings
from steadystack.metrics.claims import RivalTest, against_rival
from steadystack.metrics.differences import fold_correlations
from steadystack.metrics.measure_set import Measures, Metrics
from steadystack.metrics.predictions import Repeats
from steadystack.stack.combiners.details import ScreenedDetails, screened_details
from steadystack.stack.fitted import Stack

CORRELATED_CELLS = 200_000
"""Budget: the probabilities of each member that the correlations rest on."""
FEWEST_FOLDS, FEWEST_ROWS_PER_FOLD = 3, 3
"""With fewer, the spread of the folds' figures would mean nothing."""


@dataclass(frozen=True)
class MemberResult:
    name: str
    title: str
    weight: float
    settings: Settings
    held_out: HoldOut | None
    """How its inner held-out scores were made. A model file of format 1 does not say."""
    metrics: Metrics | None
    """`None` on an external table, and for a member that some outer fold could not fit."""


@dataclass(frozen=True)
class BaselineResult:
    title: str
    is_member: bool
    metrics: Metrics
    member: str | None = field(metadata=OMITTED)
    """Its name, if it is one."""


class Rival(StrEnum):
    BEST_MEMBER = "best_member"
    BASELINE = "baseline"
    SCORE = "score"
    """The user's own, from `--against`."""


@dataclass(frozen=True)
class RivalComparison:
    against: Rival
    name: str
    title: str
    test: RivalTest = field(metadata=INLINE)


@dataclass(frozen=True)
class InnerFolds:
    kind: str
    count: int


@dataclass(frozen=True)
class SelectedColumn:
    name: str
    selected: bool
    """By the final model."""
    share_of_folds: float


@dataclass(frozen=True)
class ByFold:
    names: tuple[str, ...]
    """The stack comes first."""
    figures: Mapping[str, Floats] = field(metadata=INLINE)
    """By measure: (names, outer folds)."""

    @property
    def member_correlations(self) -> Floats:
        """Of the members' accuracies over the folds."""
        return fold_correlations(self.figures["accuracy"][1:])


@dataclass(frozen=True)
class Correlation:
    """Of the members' held-out predictions, each output about its own mean."""

    names: tuple[str, ...]
    matrix: Floats


@dataclass(frozen=True)
class StackResult:
    preset: str
    select: str
    combine: str
    inner_folds: InnerFolds
    order: tuple[str, ...]
    """The members, as the combiner's details list them."""
    combiner: ScreenedDetails | None
    """For the paper's combiners: their tests of the members, and their components."""
    selection: tuple[SelectedColumn, ...] | None
    by_fold: ByFold | None
    correlation: Correlation | None
    texts: tuple[str, ...]
    large_categories: tuple[str, ...]
    dates: tuple[str, ...]
    """The columns that were read by their words, by their levels' rates, and by their calendar parts."""


def member_results(stack: Stack | None, metrics: Mapping[str, Metrics]) -> tuple[MemberResult, ...]:
    """The final model's members, heaviest first. `metrics` has the figures of those that were held out."""
    if stack is None:
        return ()
    found = [
        MemberResult(
            one.name, one.title, float(share), dict(one.settings), one.held_out, metrics.get(one.name)
        )
        for one, share in zip(stack.members, stack.shares, strict=True)
    ]
    return tuple(sorted(found, key=lambda member: -member.weight))


def notes_on_members(members: Sequence[MemberResult]) -> tuple[Note, ...]:
    """After a validation, on those of the final model's members that have no held-out figures."""
    failed = [member.name for member in members if member.metrics is None]
    if not failed:
        return ()
    text = f"Some outer folds could not fit {listed(failed)}. Such a member has no figures of its own."
    return (Note("fold-failed", text),)


def comparisons(
    held: HeldOut, members: Sequence[MemberResult], measures: Measures, title: str
) -> tuple[RivalComparison, ...]:
    """Paired tests against the member with the best held-out loss, and the baseline, of this title."""
    test = against_rival(held.model, held.baseline, measures)
    found = [RivalComparison(Rival.BASELINE, "baseline", title, test)]
    losses = [(member.metrics[measures.loss].value, member) for member in members if member.metrics]
    if len(losses) > 1:
        best = min(losses, key=lambda pair: pair[0])[1]
        test = against_rival(held.model, held.members[best.name], measures)
        found.insert(0, RivalComparison(Rival.BEST_MEMBER, best.name, best.title, test))
    return tuple(found)


def stack_result(
    stack: Stack, held: HeldOut, members: Sequence[MemberResult], columns: Sequence[str], measures: Measures
) -> StackResult:
    scored = {member.name: held.members[member.name] for member in members if member.metrics}
    derivations = stack.expansion.derivations if stack.expansion else ()
    texts, large_categories, dates = (
        tuple(columns[at] for at, one in enumerate(derivations) if isinstance(one, kind))
        for kind in (TextScore, LevelRates, Calendar)
    )
    return StackResult(
        preset=stack.preset,
        select=stack.select,
        combine=stack.combine,
        inner_folds=InnerFolds(stack.fold_kind, stack.fold_count),
        order=tuple(member.name for member in stack.members),
        combiner=screened_details(stack.combiner),
        selection=None if stack.select == "none" else _selection(stack, held.selections, columns),
        by_fold=_by_fold([("stack", held.model), *scored.items()], held, measures),
        correlation=_correlation(scored) if len(scored) > 1 else None,
        texts=texts,
        large_categories=large_categories,
        dates=dates,
    )


def _selection(stack: Stack, shares: Floats, columns: Sequence[str]) -> tuple[SelectedColumn, ...]:
    chosen = set(stack.columns.tolist())
    found = [SelectedColumn(name, at in chosen, float(shares[at])) for at, name in enumerate(columns)]
    found.sort(key=lambda column: (not column.selected, -column.share_of_folds))
    return tuple(column for column in found if column.selected or column.share_of_folds > 0)


def _by_fold(rivals: Sequence[tuple[str, Repeats]], held: HeldOut, measures: Measures) -> ByFold | None:
    plan = held.plan
    rows_per_fold = len(plan.scored_rows[0]) / len(plan.repeats[0])
    if len(plan.splits) < FEWEST_FOLDS or rows_per_fold < FEWEST_ROWS_PER_FOLD:
        return None
    folds = [[part for scored in repeats for part in scored.by_fold()] for _, repeats in rivals]
    figures = {
        name: np.array([[measures.every[name](part).value for part in parts] for parts in folds])
        for name in measures.of_folds
    }
    return ByFold(tuple(name for name, _ in rivals), figures)


def _correlation(scored: Mapping[str, Repeats]) -> Correlation:
    firsts = [repeats[0].means for repeats in scored.values()]
    rows = systematic_rows(len(firsts[0]), max(1, CORRELATED_CELLS // firsts[0].shape[1]))
    with np.errstate(invalid="ignore", divide="ignore"):
        matrix = np.corrcoef([(p[rows] - p[rows].mean(axis=0)).ravel() for p in firsts])
    return Correlation(tuple(scored), matrix)
