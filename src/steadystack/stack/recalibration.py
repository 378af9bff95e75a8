"""A fitted stack with its final scores stretched and shifted, to suit other rows than it was trained on."""

from dataclasses import replace

import numpy as np

from steadystack.core.arrays import Floats
from steadystack.core.errors import SteadyError
from steadystack.core.folds import FoldKind, Folds
from steadystack.core.subsample import random_rows
from steadystack.learners.contract import Task
from steadystack.outcomes.calibration import Calibration
from steadystack.outcomes.squared_error import SquaredError
from steadystack.sampling.sample import Sample
from steadystack.stack.combiners.blend import Blend
from steadystack.stack.combiners.pca_logistic import MetaLogistic
from steadystack.stack.conformal.fit import MOST_ROWS, fit_conformal
from steadystack.stack.fitted import Stack
from steadystack.stack.score_profile import fit_score_profile


def scoring_combiner(stack: Stack) -> Blend | MetaLogistic:
    """The combiner, if it has scores to recalibrate."""
    if not isinstance(stack.combiner, Blend | MetaLogistic):
        what = "predicts the same for every row" if stack.combiner is None else "counts votes"
        raise SteadyError(f"This model {what}, so it cannot be recalibrated. Train another.")
    return stack.combiner


def without_floor(stack: Stack, cells: Floats, means: Floats) -> Floats:
    """The stack's `means` of these cells, with each number that was raised to 0 as it was before.

    Recalibration acts on those, and the floor comes after it.
    """
    blend, floored = stack.combiner, means[:, 0] == 0
    if not (isinstance(blend, Blend) and isinstance(blend.loss, SquaredError) and floored.any()):
        return means
    scores = blend.scores(stack.member_predictions(stack.views(cells[floored])))
    means = means.copy()
    means[floored] = replace(blend.loss, never_negative=False).inverse_link(scores)
    return means


def recalibrated(stack: Stack, calibration: Calibration, sample: Sample) -> Stack:
    """Its sets or intervals and its scores' deciles come from `sample`, which no member was trained on."""
    combiner = scoring_combiner(stack).recalibrated(calibration.slope, calibration.offsets)
    sample = sample.take(random_rows(len(sample), MOST_ROWS)).for_fitting()
    views = stack.reading(sample.texts).views(sample.cells)
    whole = Folds(np.zeros(len(sample), np.intp), FoldKind.EXPLICIT)
    task = Task(sample.outcome, sample.weights, whole, subjects=sample.subjects)
    predictions = stack.member_predictions(views)
    conformal = fit_conformal(
        predictions,
        combiner,
        calibration.loss,
        task,
        lambda name, rows: views[name][rows],
    )
    scores = fit_score_profile(predictions, combiner, stack.null_model, task)
    return replace(
        stack, combiner=combiner, conformal=conformal, score_profile=scores, own_score_profile=None
    )
