"""The one contract that joins a learner to the stack.

A learner takes a view and a `Task` and returns a `Trial`: held-out scores for each of its candidates, and a
way to fit the chosen one on all rows. Scores have the columns of `task.targets`: one for two classes (larger
favours class 1), and otherwise one per class.

A learner may count on three things, and must allow for two.

- The rows come in a scrambled order, so the first few are a random sample.
- The view is finite, and the weights are positive with a mean of 1.
- It gets no more folds than its `max_folds`, unless they have training rows of their own.
- A fold may have training rows of its own, as in time order. `task.folds.splits()` always gives the right
  ones, and only a shortcut that deletes a fold from a fit to all rows need ask `task.folds.complementary`.
- A fold's training rows may lack a class. See `outcomes/base_rates.py`.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Protocol

from steadystack.core.arrays import Floats, Ints
from steadystack.core.folds import Folds
from steadystack.core.records import Sizes, record
from steadystack.core.subsample import balanced_rows
from steadystack.outcomes.base import Outcome
from steadystack.outcomes.calibration import Calibration
from steadystack.outcomes.classes import Classes
from steadystack.outcomes.loss import Loss
from steadystack.views.encoder import Design as Design

Settings = dict[str, float | int | str]

ANY_NUMBER = sys.maxsize
"""The `max_folds` of a learner that can leave out each row in turn at about the price of one fit."""


class Declined(Exception):
    """A learner's reason for sitting out a table. It is no failure."""


class Predictor(Protocol):
    """A small frozen record of arrays."""

    def scores(self, x: Floats) -> Floats:
        """(rows, width of the view) to (rows, score columns). Each row's result stands alone."""


@dataclass(frozen=True)
class Task:
    """What a learner is to predict, and the folds in which to hold it out."""

    outcome: Outcome
    """Of classes, every one has a row, but the training rows of one fold may lack a class."""
    weights: Floats
    """(rows,) Positive, with mean 1."""
    folds: Folds
    seed: int = 0
    groups: Ints | None = None
    subjects: Ints | None = None
    """(rows,) Rows with equal codes are about one person or thing. `None` if each row is its own subject."""

    def take(self, rows: Ints) -> "Task":
        return replace(
            self,
            outcome=self.outcome.take(rows),
            weights=self.weights[rows],
            folds=self.folds.take(rows),
            groups=None if self.groups is None else self.groups[rows],
            subjects=None if self.subjects is None else self.subjects[rows],
        )

    def subsample(self, most: int) -> tuple[Ints, Floats]:
        """About `most` random rows, with a like number of each class, and weights that restore the shares."""
        return balanced_rows(self.outcome.strata, self.weights, most, self.seed)

    def in_folds(self, most: int) -> "Task":
        """This task with its folds merged into at most `most`. No fold is split."""
        return replace(self, folds=self.folds.coarsened(most, self.outcome.strata))

    @property
    def y(self) -> Ints:
        return self.outcome.y

    @property
    def n_classes(self) -> int:
        assert isinstance(self.outcome, Classes)
        return self.outcome.n_classes

    @property
    def targets(self) -> Floats:
        return self.outcome.targets

    @property
    def loss(self) -> Loss:
        return self.outcome.loss


class HoldOutMethod(StrEnum):
    CLOSED_FORM = "closed form"
    """Deleted from the fit to all rows, which equals a refit without each fold."""
    ONE_STEP = "one step"
    """Approximate: one Newton step from the fit to all rows toward that refit."""
    REFIT = "refit"
    """Fitted to each fold's training rows."""
    CROSS_FITTED = "cross-fitted"
    """A first stage is refitted in a few merged folds. Given that, the stack's own folds are left out."""


@record
@dataclass(frozen=True)
class HoldOut:
    """How a member's held-out scores were made."""

    method: HoldOutMethod
    folds: int
    """Fewer than the stack's own where the learner merged those."""

    def is_consistent(self, sizes: Sizes) -> bool:
        return self.folds >= 0


@dataclass(frozen=True)
class Trial:
    """What a learner found."""

    candidates: Sequence[Settings]
    """Settings are relative to the view, so that they mean the same on any subset of its columns."""
    scores: Floats
    """(candidates, rows, score columns), finite on the rows that `task.folds` scores."""
    finish: Callable[[int], Predictor]
    """Fits the candidate at this position on all rows."""
    method: HoldOutMethod = HoldOutMethod.REFIT
    folds: int | None = None
    """How many folds made the scores, if not those of the task."""
    further: Callable[[], "Trial"] | None = None
    """Gives this trial with one more, dearer candidate, if that may be better. The stack may not ask."""
    calibrated: tuple[tuple[Calibration, float], ...] = ()
    """What `calibrate` made of each candidate's scores for the task as given, if the learner had to ask."""

    def completed(self) -> "Trial":
        """With every further candidate."""
        return self if self.further is None else self.further().completed()


@dataclass(frozen=True)
class Learner:
    """A way to learn, and what the stack must know of it."""

    name: str
    """What `learners=` calls it."""
    title: str
    """What a report calls it."""
    view: str
    run: Callable[[Any, Task], Trial]
    """Takes the view's `Design`, or what `stage` made of it."""
    calibrate: bool = True
    """False where the scores are already log-odds (two classes) or log-probabilities, to use as they are."""
    holds_rows: bool = False
    """Whether its member keeps encoded training rows."""
    max_folds: int | None = None
    """The most folds that it can afford; any more are merged. If it names none, it gets ten, or the folds
    that the user asked for."""
    stage: Callable[[Design, Task], Any] | None = None
    """Work that is done once for all the learners that name it and read the same view."""
    outcome: type = Classes
    """The subclass of `Outcome` that it can learn, or `Outcome` itself for any kind."""
    monotone: bool = False
    """Whether its member obeys `Design.directions`."""
    sample_first: bool = False
    """Whether, on a large table, it must earn weight on a sample before it is fitted to all the rows."""

    def trial(self, design: Design, task: Task, staged: Any = None) -> Trial:
        """As `start`, with every further candidate."""
        return self.start(design, task, staged).completed()

    def start(self, design: Design, task: Task, staged: Any = None) -> Trial:
        """Run it in the folds that it can afford. `staged` is the result of `stage`, if that is at hand."""
        if self.stage and staged is None:
            staged = self.stage(design, task)
        task = task.in_folds(self.max_folds or ANY_NUMBER)
        trial = self.run(staged if self.stage else design, task)
        return replace(trial, folds=len(task.folds)) if trial.folds is None else trial
