"""Calibrating held-out scores with one non-negative slope and offsets, as in Platt scaling (Platt, 1999).

The slope stays non-negative because a heavily shrunk leave-one-out score is anti-correlated with its own
label, and a free slope would read that as signal.
"""

from collections.abc import Sequence

import numpy as np

from steadystack.core.arrays import Floats
from steadystack.learners.contract import Task
from steadystack.outcomes.calibration import Calibration
from steadystack.outcomes.scores import as_scores as as_scores

_PENALTY, _WIDE_PENALTY = 1e-3, 2.0
"""Tuned: the ridge on the slope of standardised scores. With more columns than rows, held-out scores often
fit by chance, so the slope needs more evidence."""
_CHANCE_DEVIANCE = 5.0
"""Tuned: there the slope is also multiplied by `1 - this / (the deviance that it explains)`, or by 0, as in
the heuristic shrinkage of van Houwelingen and le Cessie (1990)."""


def calibrate(scores: Floats, task: Task, wide: bool = False) -> tuple[Calibration, float]:
    """Calibrate (rows, score columns) held-out scores on the task's scored rows. Gives the mean loss too."""
    scored = task.folds.scored
    scores, y, weights = scores[scored].astype(np.float64), task.y[scored], task.weights[scored]
    if not np.isfinite(scores).all():
        raise FloatingPointError("its held-out scores are not finite")
    centre = scores.mean(axis=0)
    deviation = float(np.sqrt(np.mean((scores - centre) ** 2)))
    scale = 1 / deviation if deviation > 1e-9 else 0.0
    standardised, penalty = ((scores - centre) * scale)[None], _WIDE_PENALTY if wide else _PENALTY
    (slope,), offsets, loss = task.loss.fit_slopes(standardised, y, weights, np.zeros(1), penalty)
    if wide:
        _, null_offsets, null_loss = task.loss.fit_slopes(0 * standardised, y, weights, np.zeros(1), penalty)
        deviance = 2 * weights.sum() * (null_loss - loss)
        kept = 1 - _CHANCE_DEVIANCE / max(deviance, _CHANCE_DEVIANCE)
        slope, offsets = kept * slope, kept * offsets + (1 - kept) * null_offsets
    slope = float(slope * scale)
    return Calibration(slope, offsets - slope * centre, task.loss), loss


def is_falling(calibrated: Sequence[tuple[Calibration, float]], least_gain: float) -> bool:
    """Whether the last of these results of `calibrate` lowered the loss by such a share, or is the first."""
    return len(calibrated) < 2 or calibrated[-1][1] <= calibrated[-2][1] * (1 - least_gain)
