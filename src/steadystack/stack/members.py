"""From a learner to a member: held-out scores, the choice of candidate, calibration and the final fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from steadystack.core.arrays import Bools, Floats, Ints
from steadystack.core.parallel import lazy, parallel_map
from steadystack.learners.calibration import calibrate
from steadystack.learners.contract import HoldOut, Learner, Task, Trial
from steadystack.learners.shared.directions import with_directions
from steadystack.outcomes.calibration import Calibration
from steadystack.sampling.sample import Sample
from steadystack.stack.fitted import Member
from steadystack.stack.recipe import Recipe, Select
from steadystack.views.encoder import Design, Encoder, fit_encoder

LARGEST_SAMPLE = 0.25
"""Budget: a learner is first tried on the scored rows alone where they are no more than this share."""


@dataclass(frozen=True)
class Subset:
    """Some columns, encoded, and the rows whose folds selected just those."""

    columns: Ints
    rows: Bools
    encoder: Encoder
    designs: dict[str, Design]

    @property
    def empty(self) -> bool:
        return len(self.encoder.source) == 0


def column_subsets(sample: Sample, task: Task, select: Select | None, recipe: Recipe) -> list[Subset]:
    """Select afresh in every fold. The first subset is the one selected on all rows."""
    if select is None:
        chosen = {tuple(range(sample.cells.shape[1])): task.folds.scored}
    else:
        splits = list(task.folds.splits())
        parts = [np.arange(len(sample))] + [train for train, _ in splits]
        selections = parallel_map(
            lambda rows: tuple(select(sample.take(rows), task.seed)), parts, cells=sample.cells.size
        )
        chosen = {selection: np.zeros(len(sample), bool) for selection in selections}
        for selection, (_, test) in zip(selections[1:], splits, strict=True):
            chosen[selection][test] = True

    subsets, views = [], {learner.view for learner in recipe.learners}
    for selection, rows in chosen.items():
        columns = np.array(selection, np.intp)
        part = sample if select is None else sample.keep_columns(columns)
        encoder = fit_encoder(part, recipe.pooled)
        made = encoder.designs(views, part.cells)
        designs = {view: with_directions(design, part.directions) for view, design in made.items()}
        subsets.append(Subset(columns, rows, encoder, designs))
    return subsets


def staged_designs(learner: Learner, subsets: list[Subset], task: Task) -> list[Any]:
    """The result of the learner's stage on each subset that has columns; `None` where it names no stage."""
    return [
        learner.stage(design, own) if learner.stage else None for design, own in _runs(learner, subsets, task)
    ]


@dataclass(frozen=True)
class Entrant:
    """A learner's trial so far, with each candidate calibrated."""

    learner: Learner
    trial: Trial
    task: Task
    informed: Bools
    """(rows,) The scored rows whose fold selected any column."""
    wide: bool
    """Whether its view has more columns than rows."""
    earlier: tuple[tuple[Calibration, float], ...] = ()
    """The first of `fits`, where they are already known."""
    on_all_rows: Callable[[], "Entrant"] | None = None
    """Makes the trial again, where this one was on a sample."""

    @lazy
    def null(self) -> Floats:
        return self.task.loss.link(self.task.outcome.narrowed(self.task.weights)[1].prediction)

    @lazy
    def fits(self) -> tuple[tuple[Calibration, float], ...]:
        """Each candidate's calibration and mean held-out loss."""
        task = replace(self.task, folds=self.task.folds.scoring(self.informed))
        if not self.informed.any():
            return ((Calibration(0.0, task.loss.scores(self.null), task.loss), 0.0),)
        fit = partial(calibrate, wide=self.wide) if self.learner.calibrate else _as_given
        known = self.trial.calibrated if self.learner.calibrate and not self.wide else ()
        known = known or self.earlier
        return known + tuple(fit(scores, task) for scores in self.trial.scores[len(known) :])

    @property
    def best(self) -> int:
        return int(np.argmin([loss for _, loss in self.fits]))

    @property
    def loss(self) -> float:
        return self.fits[self.best][1]

    @lazy
    def held_out(self) -> Floats:
        """The best candidate's predictions: for classes, (scored rows, classes) logarithms."""
        scored = self.task.folds.scored
        predictions = self.fits[self.best][0].predict(self.trial.scores[self.best][scored])
        predictions[~self.informed[scored]] = self.null
        return predictions

    def further(self) -> "Entrant":
        assert self.trial.further
        return replace(self, trial=self.trial.further(), earlier=self.fits).judged()

    def enlarged(self) -> "Entrant":
        assert self.on_all_rows
        return self.on_all_rows()

    def judged(self) -> "Entrant":
        """Itself, with its calibrations made now, on this thread."""
        _ = self.held_out
        return self

    def member(self) -> Member:
        learner, trial = self.learner, self.trial
        return Member(
            learner.name, learner.title, learner.view, dict(trial.candidates[self.best]), learner.holds_rows,
            trial.finish(self.best), self.fits[self.best][0], HoldOut(trial.method, trial.folds or 0),
        )  # fmt: skip


def enter(learner: Learner, subsets: list[Subset], task: Task, staged: list[Any], racing: bool) -> Entrant:
    """The learner's whole trial or, if `racing`, its first stage."""
    design, scored = subsets[0].designs[learner.view], task.folds.scored
    wide = design.x.shape[1] > len(task.y)
    if len(subsets) > 1:
        trial, informed = _try_on_subsets(learner, subsets, task, staged)
        return Entrant(learner, trial, task, informed, wide).judged()
    if racing and learner.sample_first and _scores_a_sample(task):
        rows = np.flatnonzero(scored)
        part, whole = task.take(rows), partial(enter, learner, subsets, task, staged, racing=False)
        trial = learner.trial(replace(design, x=design.x[rows]), part)
        return Entrant(learner, trial, part, part.folds.scored, wide, on_all_rows=whole).judged()
    trial = (learner.start if racing else learner.trial)(design, task, staged[0])
    return Entrant(learner, trial, task, scored, wide).judged()


def _scores_a_sample(task: Task) -> bool:
    """Whether the scored rows are a small share of the table, which can stand for it."""
    folds, strata = task.folds, task.outcome.strata
    small = folds.complementary and len(folds) > 1 and folds.scored.mean() <= LARGEST_SAMPLE
    return bool(small and len(np.unique(strata[folds.scored])) == len(np.unique(strata)))


def _runs(learner: Learner, subsets: list[Subset], task: Task) -> list[tuple[Design, Task]]:
    """For each subset that has columns, its view, and the task that scores only its folds."""
    if len(subsets) == 1:
        return [(subsets[0].designs[learner.view], task)]
    return [
        (subset.designs[learner.view], replace(task, folds=task.folds.scoring(subset.rows)))
        for subset in subsets
        if not subset.empty
    ]


def _try_on_subsets(
    learner: Learner, subsets: list[Subset], task: Task, staged: list[Any]
) -> tuple[Trial, Bools]:
    """One trial pieced together from each subset's folds, and the rows whose fold selected anything."""
    runs = _runs(learner, subsets, task)
    trials = [learner.trial(design, own, ready) for (design, own), ready in zip(runs, staged, strict=True)]
    whole = trials[0]
    scores = np.zeros_like(whole.scores)
    for (_, own), trial in zip(runs, trials, strict=True):
        # Where a search stopped short of a candidate, the last one that it tried stands in.
        places = [trial.candidates.index(c) if c in trial.candidates else -1 for c in whole.candidates]
        scores[:, own.folds.scored] = trial.scores[places][:, own.folds.scored]
    informed = np.any([own.folds.scored for _, own in runs], axis=0)
    folds = sum(trial.folds or 0 for trial in trials)
    return replace(whole, scores=scores, folds=folds, calibrated=()), informed


def _as_given(scores: Floats, task: Task) -> tuple[Calibration, float]:
    scored = task.folds.scored
    identity = Calibration(1.0, np.zeros(scores.shape[1]), task.loss)
    if np.isnan(scores[scored]).any():
        raise FloatingPointError("its held-out scores are not finite")
    losses = task.loss.losses(identity.predict(scores[scored]), task.y[scored])
    return identity, float(np.average(losses, weights=task.weights[scored]))
