"""The trial of a learner that is a penalised generalised linear model."""

from collections.abc import Callable, Sequence

import numpy as np

from steadystack.core.arrays import Floats
from steadystack.learners.calibration import calibrate, is_falling
from steadystack.learners.contract import HoldOutMethod, Predictor, Settings, Task, Trial
from steadystack.outcomes.loss import Loss
from steadystack.solvers.glm_path import glm_path
from steadystack.solvers.ridge import Ridge

_LEAST_GAIN = 0.001
"""Budget: the path ends at the first penalty that lowers the held-out loss by less than this share."""


def path_trial(
    ridge: Ridge, task: Task, penalties: Sequence[float], build: Callable[[Floats], Predictor],
    fitted_by: Loss | None = None,
) -> Trial:  # fmt: skip
    """Try falling penalties while the held-out loss falls. `build` makes a predictor of the coefficients.

    The coefficients minimise the task's own loss, unless they are `fitted_by` another.
    """
    points, calibrated, fitted_by = [], [], fitted_by or task.loss
    for point in glm_path(ridge, fitted_by, task.targets, task.weights, task.folds, penalties):
        points.append(point)
        if task.folds.scored.any():
            calibrated.append(calibrate(point.held_out, task))
        if not is_falling(calibrated, _LEAST_GAIN):
            break
    candidates: list[Settings] = [{"penalty": point.penalty} for point in points]
    shortcut = HoldOutMethod.CLOSED_FORM if fitted_by.is_quadratic else HoldOutMethod.ONE_STEP
    return Trial(
        candidates,
        np.stack([point.held_out for point in points]),
        lambda index: build(points[index].coefficients),
        HoldOutMethod.REFIT if points[0].refitted else shortcut,
        calibrated=tuple(calibrated),
    )
