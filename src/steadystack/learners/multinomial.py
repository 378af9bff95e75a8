"""Ridge multinomial logistic regression: the equation's rival where there are over two classes.

The `logistic` member fits each class against the rest. That gives it held-out scores at the price of one fit,
but it trails this model where the truth is linear, so beating it would show little.
"""

import numpy as np

from steadystack.core.arrays import Floats, Ints
from steadystack.learners.calibration import calibrate, is_falling
from steadystack.learners.contract import Design, Learner, Settings, Task, Trial
from steadystack.learners.linear import Linear
from steadystack.learners.logistic import PENALTIES
from steadystack.solvers.softmax_ridge import fit_softmax_ridge

FOLDS, TUNING_ROWS = 3, 4000
"""Budget: the folds that choose the penalty, and the most rows that each trains on."""
LEAST_GAIN = 0.001
"""Budget: the path ends at the first penalty that lowers the held-out loss by less than this share."""


def run(design: Design, task: Task) -> Trial:
    """Try falling penalties while the held-out loss falls, each fit warm from the last."""

    def fit(rows: Ints | slice, penalty: float, start: Floats) -> Floats:
        # With the same total weight, a fold's fit shrinks as the final one does: one calibration suits both.
        weights = task.weights[rows] * len(design.x) / task.weights[rows].sum()
        return fit_softmax_ridge(design.x[rows], task.targets[rows], weights, penalty, start)

    splits = list(task.folds.splits())
    betas = [np.zeros((1 + design.x.shape[1], task.n_classes)) for _ in splits]
    scores, starts, calibrated = [], [], []
    for penalty in PENALTIES:
        held_out = np.zeros_like(task.targets)
        for fold, (train, test) in enumerate(splits):
            betas[fold] = fit(train[:TUNING_ROWS], penalty, betas[fold])
            held_out[test] = _linear(betas[fold]).scores(design.x[test])
        scores.append(held_out)
        starts.append(np.mean(betas, axis=0))
        calibrated.append(calibrate(held_out, task))
        if not is_falling(calibrated, LEAST_GAIN):
            break
    candidates: list[Settings] = [{"penalty": penalty} for penalty in PENALTIES[: len(scores)]]
    return Trial(
        candidates, np.stack(scores), lambda index: _linear(fit(slice(None), PENALTIES[index], starts[index]))
    )


def _linear(beta: Floats) -> Linear:
    return Linear(np.ascontiguousarray(beta[1:]), beta[0].copy())


LEARNER = Learner("multinomial", "Ridge multinomial logistic regression", "scaled", run, max_folds=FOLDS)
