"""A least-squares SVM whose kernel falls with the sum of absolute differences."""

from steadystack.learners.contract import Design, Task, Trial
from steadystack.learners.machine import tune


def run(design: Design, task: Task) -> Trial:
    return tune(design.x, task, "laplace", {1.5: (0.02, 0.3)})
