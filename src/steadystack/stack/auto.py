"""The learners of the default stack, the slowest last."""

from steadystack.learners import logistic
from steadystack.learners.contract import Learner

LEARNERS = (Learner("logistic", "Ridge logistic regression", "scaled", logistic.run, closed_form=True),)
