"""The whole `train` process, report included, against a process that cross-validates default CatBoost."""

import os
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import THREAD_SETTINGS, Measurement, process

CATBOOST = """
import sys
import pandas as pd
from catboost import CatBoostClassifier
from sklearn.model_selection import StratifiedKFold

table = pd.read_csv(sys.argv[1])
X, y = table.drop(columns="class"), table["class"]
for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(X, y):
    model = CatBoostClassifier(thread_count=int(sys.argv[2]), verbose=0, allow_writing_files=False)
    model.fit(X.iloc[train], y.iloc[train]).predict_proba(X.iloc[test])
"""


def run(suite: Path, threads: int, quick: bool) -> list[Measurement]:
    table = (suite / "pima.csv").resolve()
    ours = [
        sys.executable,
        "-m",
        "steadystack",
        "train",
        table,
        "--target",
        "class",
        "--force",
        "--jobs",
        threads,
    ]
    peer = [sys.executable, "-c", CATBOOST, table, threads]
    with TemporaryDirectory() as folder:
        options = {"cwd": folder, "env": os.environ | dict.fromkeys(THREAD_SETTINGS, str(threads))}
        process(ours, **options)  # Compiles, if that is still to be done.
        pairs = [
            [process(command, **options)[0] for command in (ours, peer)] for _ in range(1 if quick else 3)
        ]
    seconds, peer_seconds = map(median, zip(*pairs, strict=True))
    return [
        Measurement("train on Pima, with its report", seconds, "CatBoost, 10-fold", peer_seconds, target=1)
    ]
