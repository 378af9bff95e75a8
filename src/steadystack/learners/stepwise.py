"""Logistic regression with its terms chosen by AIC, stepping in both directions as R's `step` does.

R refits the model for every possible move. Here one sweep of the rows gives each move's Wald or score
statistic and a start for its refit, and only the moves that might be the best are refitted.
"""

import math
from dataclasses import dataclass

import numpy as np

from steadystack.arrays import Bools, Floats, Ints
from steadystack.features.views import Design
from steadystack.learners.contract import Task, Trial
from steadystack.learners.likelihood import Problem, sweep
from steadystack.learners.linear import Linear
from steadystack.learners.moves import ADD, DROP, REDUNDANT, propose
from steadystack.learners.newton import as_linear, iterate, null_start, pose
from steadystack.learners.triangular import factorise
from steadystack.threads import in_threads

_MOST_COLUMNS = 150
_MOST_PARAMETERS = 800
_GAIN = 3e-3
"""A refit stops when a step would gain less deviance than this, and counts that gain as made."""
_DOUBT = np.array([[0.6], [1.5]])
"""A drop is taken to cost at least this much of its Wald statistic, and an addition to gain at most this
much of its score statistic."""
_SLACK = 8.0
"""A losing drop is followed this far past the deviance that it had to beat, to learn a useful floor."""
_RIDGE = 0.5
_ABSENT_SCORE = -30.0
_LARGEST_ERROR = 10.0
"""The log-odds by which a finite coefficient may be uncertain, given those before it."""


@dataclass(frozen=True)
class Candidate:
    active: Ints
    """The rows of `Problem.columns` that are in the model, the intercept's first."""
    beta: Floats
    """(active, classes - 1)"""
    deviance: float
    """With any penalty; 0 for a model that separates the classes completely."""
    term: int = -1
    added: bool = False
    """The move that led to it."""

    @property
    def aic(self) -> float:
        return self.deviance + 2 * self.beta.size


def search(problem: Problem, source: Ints, start: Candidate | None) -> list[Candidate]:
    """The path from `start`, or from the intercept alone, to the chosen model.

    `source` (ascending) names the term of each column after the intercept. The path ends early at a model
    that separates the classes, since no likelihood ranks such models.
    """
    if start is None:
        active, beta = np.arange(1), null_start(problem, 1)
        start = Candidate(active, beta, _refit(problem, active, beta)[0])
    stepper, path = _Stepper(problem, source), [start]
    while path[-1].deviance > 0 and (better := stepper.best_move(path[-1])):
        path.append(better)
    return path


def full_model(problem: Problem) -> Candidate | None:
    """The model of every column that is not aliased, unless it is too large or separates the classes."""
    if len(problem.columns) > _most_columns(problem):
        return None
    active = np.flatnonzero(_independent(problem))
    beta = null_start(problem, len(active))
    deviance = _refit(problem, active, beta)[0]
    return Candidate(active, beta, deviance) if deviance > 0 else None


class _Stepper:
    def __init__(self, problem: Problem, source: Ints) -> None:
        self.problem, self.most = problem, _most_columns(problem)
        self.names, term = np.unique(source, return_inverse=True)
        self.bounds = 1 + np.searchsorted(term, np.arange(len(self.names) + 1))
        self.term = np.append(-1, term)
        # While terms only leave, the deviance that the model once had without a term is a floor for it.
        self.floor = np.zeros(len(self.names))

    def best_move(self, model: Candidate) -> Candidate | None:
        """The neighbouring model of least AIC, if that is less than this one's."""
        terms, free = len(self.names), model.beta.shape[1]
        statistic, df, starts = (
            np.empty((2, terms)),
            np.empty((2, terms)),
            np.empty((2, terms, model.beta.size)),
        )
        fresh, usable = np.empty((len(self.term), free)), np.empty(len(self.term), np.bool_)
        propose(
            self.problem, model.active, model.beta.ravel(), self.bounds, self.most,
            statistic, df, starts, fresh, usable,
        )  # fmt: skip
        statistic *= _DOUBT
        hopes = np.concatenate(
            [
                np.maximum(statistic[DROP], self.floor - model.deviance) - 2 * df[DROP],
                2 * df[ADD] - statistic[ADD],
            ]
        )
        moves = np.flatnonzero((hopes < 0) & (df.ravel() > 0))
        best, bar = None, model.aic - 1e-6
        for move in moves[hopes[moves].argsort()].tolist():
            if model.aic + hopes[move] >= bar:
                break
            kind, term = divmod(move, terms)
            beta = starts[kind, term].reshape(-1, free)
            if kind == DROP:
                stay = self.term[model.active] != term
                active, beta = model.active[stay], beta[stay]
            else:
                new = np.flatnonzero(usable & (self.term == term))
                active, beta = np.concatenate([model.active, new]), np.concatenate([beta, fresh[new]])
            ceiling = bar - 2 * beta.size + (_SLACK if kind == DROP else 0)
            deviance = _refit(self.problem, active, beta, ceiling)[0]
            if kind == DROP:
                self.floor[term] = min(deviance, ceiling)
            if deviance + 2 * beta.size < bar:
                best = Candidate(active, beta, deviance, int(self.names[term]), kind == ADD)
                bar = best.aic
        if best and best.added:
            self.floor[:] = 0
        return best


def _most_columns(problem: Problem) -> int:
    return min(_MOST_COLUMNS, _MOST_PARAMETERS // len(problem.offset), len(problem.y))


def _refit(
    problem: Problem,
    active: Ints,
    beta: Floats,
    ceiling: float = math.inf,
    gain: float = _GAIN,
    steps: int = 50,
) -> tuple[float, Floats]:
    """Fit `beta` in place. Returns the deviance with any penalty, and the factor of the information."""
    factor = np.zeros((beta.size, beta.size))
    return iterate(problem, active, beta.ravel(), factor, gain, steps, ceiling, not problem.penalty[-1])[
        1
    ], factor


def _is_finite(problem: Problem, active: Ints, beta: Floats) -> bool:
    """Take a fit of standardised columns on to its optimum, and say whether it has one.

    Under separation each further step loses information about some coefficient.
    """
    deviance, factor = _refit(problem, active, beta, gain=1e-9, steps=5)
    errors = factor.diagonal()
    return deviance > 0 and errors.min() > 0 and errors.max() < _LARGEST_ERROR


def _independent(problem: Problem) -> Bools:
    """Which columns the earlier ones do not determine. That does not depend on the classes."""
    width = len(problem.columns)
    binary = problem._replace(y=np.minimum(problem.y, 1), offset=np.empty((1, 0)))
    information, factor = np.empty((width, width)), np.empty((width, width))
    sweep(binary, np.arange(width), np.zeros(width), np.empty(width), information)
    factorise(information, width, REDUNDANT, factor)
    return factor.diagonal() > 0


def run(design: Design, task: Task) -> Trial:
    """Search afresh inside each fold. The scores are log-odds or, up to a constant, log-probabilities."""
    whole = pose(design.x, task.y, task.weights, task.n_classes)

    def held_out(split: tuple[Ints, Ints]) -> None:
        train, test = split
        rows = whole._replace(
            columns=whole.columns.take(train, axis=1), y=whole.y[train], weights=whole.weights[train]
        )
        scores[0, test] = _fit(rows, design.source).scores(design.x[test])

    scores = np.zeros((1, *task.targets.shape))
    in_threads(held_out, task.folds.splits(), task.threads if design.x.size > 20_000 else 1)
    return Trial([{}], scores, lambda _: _fit(whole, design.source))


def _fit(problem: Problem, source: Ints) -> Linear:
    """A class that these rows lack gets a score that means no chance."""
    n_classes = len(problem.offset) + 1
    present = np.flatnonzero(np.bincount(problem.y))
    scores = np.zeros((len(problem.columns), n_classes))
    scores[0] = _ABSENT_SCORE
    scores[0, present] = 0
    if len(present) > 1:
        codes, offset = np.searchsorted(present, problem.y), np.empty((len(present) - 1, 0))
        active, beta = _choose(problem._replace(y=codes, offset=offset), source)
        scores[active[:, None], present[1:]] = beta
    return as_linear(scores[:, 1:] - scores[:, :1])


def _choose(problem: Problem, source: Ints) -> tuple[Ints, Floats]:
    """The chosen columns, and their coefficients: exact or, where the classes separate, with a ridge."""
    ridge = np.full(len(problem.columns), _RIDGE)
    ridge[0] = 0
    ridged = problem._replace(penalty=ridge)
    start = full_model(problem)
    if len(problem.offset) > 1 and not (start and _is_finite(problem, start.active, start.beta)):
        # With whole classes apart, most likelihoods only creep toward a limit, so compare ridge fits.
        model = search(ridged, source, start and full_model(ridged))[-1]
        return model.active, model.beta
    model = search(problem, source, start)[-1]
    beta = model.beta
    if not _is_finite(problem, model.active, beta):
        beta = null_start(problem, len(beta))
        _refit(ridged, model.active, beta)
    return model.active, beta
