"""Logistic regression with its terms chosen by AIC, stepping in both directions as R's `step` does.

R refits the model for every possible move. Here one sweep of the rows gives each move's Wald or score
statistic and a start for its refit, and only the moves that might be the best are refitted.
"""

import math
from dataclasses import dataclass

import numpy as np

from steadystack.arrays import Bools, Floats, Ints
from steadystack.learners.contract import Design, Task, Trial
from steadystack.learners.likelihood import Problem
from steadystack.learners.linear import Linear
from steadystack.learners.moves import ADD, DROP, propose
from steadystack.learners.newton import as_linear, iterate, null_start, pose
from steadystack.threads import in_threads

_MOST_COLUMNS = 150
_MOST_PARAMETERS = 800
_GAIN = 1e-4
"""A refit stops when a step would gain less deviance than this."""
_DOUBT = np.array([[0.6], [1.5]])
"""A drop is taken to cost at least this much of its Wald statistic, and an addition to gain at most this
much of its score statistic."""
_SEPARATED_PENALTY = 0.5
_ABSENT_SCORE = -30.0


@dataclass(frozen=True)
class Search:
    active: Ints
    """The rows of `Problem.columns` in the chosen model, the intercept's first."""
    beta: Floats
    """(active, classes - 1)"""
    start_aic: float
    from_full: bool
    moves: tuple[tuple[int, bool, float], ...]
    """Each step's term, whether it was added, and the AIC after it."""


def search(problem: Problem, source: Ints, from_full: bool = True) -> Search:
    """Choose among terms, where `source` (ascending) gives the term of each column after the intercept.

    The search starts from the full model where that can be estimated, and otherwise from the intercept. It
    ends early on reaching a model that separates the classes, since no likelihood ranks such models.
    """
    free = len(problem.offset)
    names, term = np.unique(source, return_inverse=True)
    bounds = 1 + np.searchsorted(term, np.arange(len(names) + 1))
    term = np.append(-1, term)
    most = min(_MOST_COLUMNS, _MOST_PARAMETERS // free, np.count_nonzero(problem.weights))
    deviance = 0.0
    if from_full and len(term) <= most:
        active = np.arange(len(term))
        beta = null_start(problem, len(active))
        active = active[_independent(problem, active)]
        beta = beta[: len(active)]
        deviance = _refit(problem, active, beta, math.inf)
    from_full = deviance > 0
    if not from_full:
        active, beta = np.arange(1), null_start(problem, 1)
        deviance = _refit(problem, active, beta, math.inf, stop_if_separated=False)
    start_aic = aic = deviance + 2 * beta.size
    moves = []
    # While terms only leave, the deviance that a model without a term once had is a floor for it.
    floor = np.zeros(len(names))
    statistic, df = np.empty((2, len(names))), np.empty((2, len(names)))
    fresh, usable = np.empty((len(term), free)), np.empty(len(term), np.bool_)
    while deviance > 0:
        starts = np.empty((2, len(names), beta.size))
        propose(problem, active, beta.ravel(), bounds, most, statistic, df, starts, fresh, usable)
        change = statistic * _DOUBT
        change[DROP] = np.maximum(change[DROP], floor - deviance)
        hopes = np.where(df > 0, (change - 2 * df) * [[1], [-1]] + aic, math.inf).ravel()
        best, bar = None, aic - 1e-7
        for move in hopes.argsort():
            if hopes[move] >= bar:
                break
            kind, chosen = divmod(move, len(names))
            start = starts[kind, chosen].reshape(-1, free)
            if kind == DROP:
                stay = term[active] != chosen
                columns, start = active[stay], start[stay]
            else:
                new = np.flatnonzero(usable & (term == chosen))
                columns, start = np.concatenate([active, new]), np.concatenate([start, fresh[new]])
            ceiling = bar - 2 * start.size
            found = _refit(problem, columns, start, ceiling if kind == ADD else ceiling + 8)
            if kind == DROP:
                floor[chosen] = min(found, ceiling + 8)
            if found < ceiling:
                best, bar = (kind, chosen, columns, start, found), found + 2 * start.size
        if best is None:
            break
        (kind, chosen, active, beta, deviance), aic = best, bar
        moves.append((int(names[chosen]), bool(kind == ADD), aic))
        if kind == ADD:
            floor[:] = 0
    return Search(active, beta, start_aic, from_full, tuple(moves))


def _refit(
    problem: Problem, active: Ints, beta: Floats, ceiling: float, stop_if_separated: bool = True
) -> float:
    factor = np.empty((beta.size, beta.size))
    return iterate(problem, active, beta.ravel(), factor, _GAIN, 50, ceiling, stop_if_separated)[1]


def _independent(problem: Problem, active: Ints) -> Bools:
    """Which columns the earlier ones do not determine. That does not depend on the classes."""
    binary = problem._replace(y=np.minimum(problem.y, 1), offset=np.empty((1, 0)))
    factor = np.empty((len(active), len(active)))
    iterate(binary, active, np.zeros(len(active)), factor, 0.0, 0, math.inf, False)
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
    """Search, then fit the chosen terms: exactly or, where they separate the classes, with a ridge."""
    n_classes = len(problem.offset) + 1
    present = np.flatnonzero(np.bincount(problem.y, minlength=n_classes))
    scores = np.zeros((len(problem.columns), n_classes))
    scores[0] = _ABSENT_SCORE
    scores[:, present] = 0
    if len(present) > 1:
        problem = problem._replace(
            y=np.searchsorted(present, problem.y), offset=np.empty((len(present) - 1, 0))
        )
        found = search(problem, source)
        beta, factor = found.beta, np.empty((found.beta.size, found.beta.size))
        converged = iterate(problem, found.active, beta.ravel(), factor, 1e-9, 4, math.inf, True)[3]
        if not (converged and factor.diagonal().all()):
            ridge = np.full(len(problem.columns), _SEPARATED_PENALTY)
            ridge[0] = 0
            beta = null_start(problem, len(beta))
            _refit(problem._replace(penalty=ridge), found.active, beta, math.inf, stop_if_separated=False)
        scores[found.active[:, None], present[1:]] = beta
    return as_linear(scores[:, 1:] - scores[:, :1])
