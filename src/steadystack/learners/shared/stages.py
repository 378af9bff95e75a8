"""The trial of a learner that improves in stages, each dearer than the last."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from steadystack.core.arrays import Floats
from steadystack.learners.calibration import calibrate, is_falling
from steadystack.learners.contract import Predictor, Settings, Task, Trial
from steadystack.outcomes.calibration import Calibration

MOST_FOLDS, _FOLDS_PER_SCORED_SHARE = 4, 8
"""Budget: where a large table has only a share of its rows scored, fewer folds train on as much."""


def in_fewest_folds(task: Task) -> Task:
    """The task in as few folds as leave each fold most of the rows to train on."""
    return task.in_folds(int(np.ceil(_FOLDS_PER_SCORED_SHARE * task.folds.scored.mean())))


def staged_trial(
    task: Task,
    candidates: Sequence[Settings],
    advance: Callable[[int], Floats],
    finish: Callable[[int], Predictor],
    least_gain: float,
    scores: tuple[Floats, ...] = (),
    calibrated: tuple[tuple[Calibration, float], ...] = (),
) -> Trial:
    """The next stage, and the way to each later one for as long as the held-out loss falls by `least_gain`.

    `advance` brings the folds' models to the candidate at a position, and gives their held-out scores.
    `scores` and `calibrated` are those of the stages so far.
    """
    scores += (advance(len(scores)),)
    if len(task.folds):
        calibrated += (calibrate(scores[-1], task),)
    going = len(scores) < len(candidates) and is_falling(calibrated, least_gain)
    further = partial(staged_trial, task, candidates, advance, finish, least_gain, scores, calibrated)
    return Trial(
        candidates[: len(scores)],
        np.stack(scores),
        finish,
        folds=len(task.folds),
        further=further if going else None,
        calibrated=calibrated,
    )
