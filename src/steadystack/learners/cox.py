"""Cox regression (Cox, 1972), with straight lines or with curves: the members that learn from event times.

They are the linear and the additive learner under `outcomes/hazard_loss.py`. All of the follow-up counts,
also that past the horizon. The score is then calibrated to the risk by the horizon, like any other member's.
"""

from collections.abc import Callable
from dataclasses import replace

from steadystack.learners import additive, logistic
from steadystack.learners.contract import Design, Task, Trial
from steadystack.outcomes.follow_up import Counted


def run_linear(design: Design, task: Task) -> Trial:
    return _by_hazard(logistic.run, design, task)


def run_additive(design: Design, task: Task) -> Trial:
    return _by_hazard(additive.run, design, task)


def _by_hazard(run: Callable[[Design, Task], Trial], design: Design, task: Task) -> Trial:
    assert isinstance(task.outcome, Counted)
    trial = run(design, replace(task, outcome=replace(task.outcome, by_hazard=True)))
    return replace(trial, calibrated=())  # Those were to the hazard, and the stack's are to the risk.


LINEAR = replace(logistic.LEARNER, name="cox", title="Ridge Cox regression", run=run_linear, outcome=Counted)
ADDITIVE = replace(
    additive.LEARNER, name="additive-cox", title="Additive Cox regression", run=run_additive, outcome=Counted
)
