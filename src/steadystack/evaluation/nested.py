"""Nested cross-validation: the whole procedure is run again in every outer fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from steadystack.core.arrays import Floats, Ints
from steadystack.core.types import Progress
from steadystack.evaluation import baseline
from steadystack.evaluation.answers import answers
from steadystack.explain.effects import Background, background, background_folds
from steadystack.explain.importance import Shuffled, shuffle_columns
from steadystack.explain.swaps import Fitted, Predictor
from steadystack.metrics.design import SamplingDesign
from steadystack.metrics.predictions import Pairing, Repeats
from steadystack.sampling.cv import of_training_rows
from steadystack.sampling.plan import Plan, Split, cross_validate
from steadystack.sampling.sample import Sample
from steadystack.stack.fit import fit_stack
from steadystack.stack.fitted import Stack
from steadystack.stack.recipe import Recipe


@dataclass(frozen=True)
class FittedStack:
    stack: Stack

    def on(self, rows: Ints) -> Stack:
        """A stack reads nothing but the cells."""
        return self.stack


@dataclass(frozen=True)
class Procedure:
    """How to train a stack on some rows, and to score others. A subclass fits another model."""

    recipe: Recipe
    seed: int
    pair: Pairing

    @property
    def members(self) -> list[str]:
        return [learner.name for learner in self.recipe.learners]

    def rival_member(self, sample: Sample) -> str | None:
        """The member that is also the rival, if there is one."""
        name = baseline.member_name(self.recipe, sample)
        return name if name in self.members else None

    def recipe_for(self, sample: Sample, rows: Ints) -> Recipe:
        return replace(self.recipe, cv=of_training_rows(self.recipe.cv, sample, rows))

    def fit(self, sample: Sample, rows: Ints) -> Fitted:
        stack = fit_stack(sample.take(rows), self.recipe_for(sample, rows), self.seed)
        return FittedStack(stack.reading(sample.texts))


@dataclass(frozen=True)
class HeldOut:
    """The predictions of each repeat follow the order of `plan.scored_rows`."""

    plan: Plan
    model: Repeats
    baseline: Repeats
    members: dict[str, Repeats]
    """By name, for the members that every fold fitted."""
    selections: Floats
    """(columns,) The share of the folds that selected each column."""
    shuffled: list[Shuffled]
    backgrounds: list[Background]


@dataclass(frozen=True)
class _Fold:
    model: Floats
    baseline: Floats
    members: dict[str, Floats]
    columns: Ints
    shuffled: Shuffled | None
    background: Background | None


def hold_out(sample: Sample, procedure: Procedure, plan: Plan, progress: Progress | None = None) -> HeldOut:
    """The held-out predictions of the model, any members and its rival, and what explains the model's."""
    job = partial(_score_fold, procedure, len(plan.scored_rows[0]), background_folds(plan))
    folds = cross_validate(job, sample, plan, progress)
    gather = partial(gathered, sample, procedure.pair, plan)
    names = [name for name in procedure.members if all(name in fold.members for fold in folds)]
    selected = np.bincount(np.concatenate([fold.columns for fold in folds]), minlength=len(sample.levels))
    return HeldOut(
        plan=plan,
        model=gather([fold.model for fold in folds]),
        baseline=gather([fold.baseline for fold in folds]),
        members={name: gather([fold.members.pop(name) for fold in folds]) for name in names},
        selections=selected / len(folds),
        shuffled=[fold.shuffled for fold in folds if fold.shuffled is not None],
        backgrounds=[fold.background for fold in folds if fold.background is not None],
    )


def predict_held_out(
    sample: Sample, procedure: Procedure, plan: Plan, progress: Progress | None, what: str
) -> Repeats:
    """The held-out predictions of the model alone. `what` is told to `progress`."""
    folds = cross_validate(partial(_predict_fold, procedure), sample, plan, progress, what)
    return gathered(sample, procedure.pair, plan, folds)


def gathered(sample: Sample, pair: Pairing, plan: Plan, by_split: Sequence[Floats]) -> Repeats:
    """The predictions of each split's test rows, as one set of predictions for each repeat."""
    repeats = []
    for parts, rows, folds in zip(plan.by_repeat(by_split), plan.scored_rows, plan.repeats, strict=True):
        design = SamplingDesign.of(sample, rows, folds.fold[rows])
        repeats.append(pair(sample.outcome.take(rows), np.concatenate(parts), design))
    return repeats


def _predict_fold(procedure: Procedure, sample: Sample, split: Split) -> Floats:
    return procedure.fit(sample, split.train).on(split.test).predict(sample.cells[split.test])


def _score_fold(
    procedure: Procedure, n_scored: int, background_rows: dict[int, int], sample: Sample, split: Split
) -> _Fold:
    seed, cells, fitted = procedure.seed, sample.cells[split.test], procedure.fit(sample, split.train)
    model = fitted.on(split.test)
    means, members = _with_members(model, cells, procedure.members)
    if isinstance(model, Stack) and (name := procedure.rival_member(sample)) in members:
        rival, rival_means = model, members[name]
    else:
        rival = baseline.fit_baseline(
            sample.take(split.train), procedure.recipe_for(sample, split.train), seed
        )
        rival_means = rival.predict(cells)
    shuffled = kept = None
    if split.repeat == 0:
        guide = model if isinstance(model, Stack) and procedure.recipe.readable else rival
        leading, share = baseline.leading_columns(guide, sample, split.train), len(split.test) / n_scored
        shuffled = shuffle_columns(
            fitted, procedure.pair, sample, split.test, means, leading, share, seed + split.fold
        )
        if split.fold in background_rows:
            kept = background(fitted, sample, split.test, background_rows[split.fold], seed)
    given = answers(model, cells, means) if isinstance(model, Stack) else means
    return _Fold(given, rival_means, members, model.columns, shuffled, kept)


def _with_members(model: Predictor, cells: Floats, names: Sequence[str]) -> tuple[Floats, dict[str, Floats]]:
    if not isinstance(model, Stack):
        return model.predict(cells), {}
    means, own = model.predict_with_members(cells)
    members = {member.name: p for member, p in zip(model.members, own, strict=True)}
    # With no column to learn from, every member would predict the base rates too.
    return means, members or dict.fromkeys(names, means)
