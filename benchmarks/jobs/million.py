"""The default fit on a million made-up rows beside default CatBoost, each in a fresh process.

Times cover the fit alone. Peak memory covers the whole process, which holds the table too.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.harness import Measurement, fresh, seconds
from benchmarks.peers import Predict, catboost, stack
from benchmarks.tables import made_up

COLUMNS = 30
NEW_ROWS = 50_000
MOST_MB, AUC_ALLOWANCE = 4096, 0.003


def table(rows: int, seed: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    x, y = made_up(rows, COLUMNS, seed=seed)
    return pd.DataFrame(x, columns=[f"x{index}" for index in range(COLUMNS)], copy=False), y


def time_and_auc(fit: Callable[..., Predict], rows: int, threads: int) -> tuple[float, float]:
    fit(*table(200), threads)
    (X, y), (new, truth), fitted = table(rows), table(min(rows, NEW_ROWS), seed=1), []
    took = seconds(lambda: fitted.append(fit(X, y, threads)), 0)
    return took, roc_auc_score(truth, fitted[0](new)[:, 1])


def run(suite: Path, threads: int, quick: bool) -> list[Measurement]:
    rows = 2_000 if quick else 1_000_000
    stack(*table(200), threads)  # Compiles, if that is still to be done.
    (ours, auc), peak = fresh(time_and_auc, stack, rows, threads)
    (theirs, peer_auc), peer_peak = fresh(time_and_auc, catboost, rows, threads)
    remark = (
        f"peak {peak:,.0f} MB against {peer_peak:,.0f}{', missed' if peak > MOST_MB else ''}; "
        f"AUC {auc:.4f} against {peer_auc:.4f}{', missed' if auc < peer_auc - AUC_ALLOWANCE else ''}"
    )
    return [Measurement(f"fit on {rows:,} x {COLUMNS}", ours, "CatBoost", theirs, 2, remark)]
