"""The paper preset beside GridSearchCV and StackingClassifier, on the same grids and folds.

Our time runs from the typed table. The peer is handed the standardised matrix, fits plain logistic
regression where we search stepwise, and stacks the SVM's decision values without Platt scaling.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from benchmarks.harness import Measurement, overall, process, seconds
from steadystack import StackClassifier, read_table
from steadystack.learners import knn, svm
from steadystack.sampling.splitting import make_folds
from steadystack.study.prepare import prepare
from steadystack.views.encoder import fit_encoder

_LARGE = """
import numpy as np
from steadystack import StackClassifier
rng = np.random.default_rng(0)
x = rng.normal(size=({rows}, 30))
y = x[:, :10].sum(axis=1) / 2 + x[:, 0] * x[:, 1] + rng.logistic(size=len(x)) > 0
StackClassifier(preset="paper", n_jobs={threads}).fit(x, y)
"""


def peer(x: np.ndarray, y: np.ndarray, splits: list, threads: int) -> StackingClassifier:
    gammas = [gamma / x.shape[1] for gamma in svm.GAMMAS]
    searches = {
        "knn": GridSearchCV(KNeighborsClassifier(), {"n_neighbors": knn.NEIGHBOURS}),
        "svm": GridSearchCV(SVC(), {"C": svm.COSTS, "gamma": gammas}),
    }
    members = [("logistic", LogisticRegression()), ("lda", LinearDiscriminantAnalysis())]
    for name, search in searches.items():
        search.set_params(cv=splits, refit=False, n_jobs=threads).fit(x, y)
        members.append((name, search.estimator.set_params(**search.best_params_)))
    return StackingClassifier(members, cv=splits, n_jobs=threads).fit(x, y)


def measure(path: Path, threads: int) -> Measurement | None:
    """None for a table so large that our folds train on part of it, which would not be a like contest."""
    table = read_table(path)
    X, y = table[:, :-1], table[:, -1]
    sample = prepare(X, y).sample
    if len(sample) > svm.TUNING_ROWS:
        return None
    x, splits = fit_encoder(sample).view("standard", sample.cells), list(make_folds(sample, 10, 0).splits())
    model = StackClassifier(preset="paper", select="none", n_jobs=threads).fit(X, y)
    ours = seconds(lambda: model.fit(X, y))
    theirs = seconds(lambda: peer(x, sample.y, splits, threads))
    return Measurement(f"paper preset on {path.stem}", ours, "GridSearchCV + StackingClassifier", theirs, 8)


def run(suite: Path, threads: int, quick: bool) -> list[Measurement]:
    paths = sorted(suite.glob("*.csv"), key=lambda path: path.stat().st_size)[: 2 if quick else None]
    with warnings.catch_warnings(action="ignore"):
        peer(np.arange(200.0).reshape(100, 2), np.arange(100) % 2, 2, threads)  # Starts its workers.
        tables = [found for path in paths if (found := measure(path, threads))]
    rows = 2_000 if quick else 100_000
    took, peak = process([sys.executable, "-c", _LARGE.format(rows=rows, threads=threads)])
    large = Measurement(f"paper preset on {rows:,} x 30, whole process", took, remark=f"peak {peak:,.0f} MB")
    return [*tables, overall('paper preset, select="none"', tables, 30), large]
