"""The learners of the default stack, the slowest last."""

from functools import partial

from steadystack.learners import additive, laplace, lda, logistic, neighbours, rbf, warped
from steadystack.learners.contract import Learner

_learner = partial(Learner, closed_form=True)

LEARNERS = (
    _learner("logistic", "Ridge logistic regression", "scaled", logistic.run),
    _learner("lda", "Shrunk LDA", "scaled", lda.shrunk),
    _learner("additive", "Additive logistic regression", "slots", additive.run),
    _learner("neighbours", "Nearest neighbours", "ranked", neighbours.run, holds_rows=True),
    _learner("rbf", "RBF kernel", "scaled", rbf.run, holds_rows=True),
    _learner("whitened", "Whitened RBF kernel", "scaled", rbf.run_whitened, holds_rows=True),
    _learner("laplace", "Laplace kernel", "ranked", laplace.run, holds_rows=True),
    _learner("warped", "Learned Laplace kernel", "ranked", warped.run, holds_rows=True),
)
