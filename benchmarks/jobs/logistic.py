"""The unpenalised logistic fit with standard errors, beside the faster of statsmodels and scikit-learn.

Ours is the whole of `LogisticClassifier.fit`, with its column roles and guards. The peers are handed a
ready matrix, and scikit-learn computes no standard errors.
"""

from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from statsmodels.discrete.discrete_model import Logit

from benchmarks.harness import Measurement, overall, seconds
from steadystack import LogisticClassifier

ROWS = (1_000, 10_000, 100_000, 1_000_000)
WIDTHS = (8, 30)


def measure(rows: int, width: int, budget: float) -> Measurement:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, width))
    y = (x @ rng.normal(size=width) * 1.5 / np.sqrt(width) + rng.logistic(size=rows) > 0.5).astype(int)
    design = np.column_stack([np.ones(rows), x])
    jobs = {
        "ours": lambda: LogisticClassifier().fit(x, y).inference_.standard_errors[:, 0],
        "statsmodels Logit": lambda: Logit(y, design).fit(disp=False).bse,
        "scikit-learn newton-cholesky": lambda: LogisticRegression(C=np.inf, solver="newton-cholesky").fit(
            x, y
        ),
    }
    ours, theirs, _ = (job() for job in jobs.values())
    np.testing.assert_allclose(ours, theirs, rtol=1e-6)
    times = {name: seconds(job, budget) for name, job in jobs.items()}
    took, peer = times.pop("ours"), min(times, key=times.get)
    return Measurement(f"logistic fit, {rows:,} x {width}", took, peer, times[peer], 2)


def run(suite: Path, threads: int, quick: bool) -> list[Measurement]:
    sizes = ROWS[:2] if quick else ROWS
    parts = [measure(rows, width, 0.1 if quick else 1.0) for rows in sizes for width in WIDTHS]
    return [*parts, overall("logistic fit with standard errors", parts, 2)]
