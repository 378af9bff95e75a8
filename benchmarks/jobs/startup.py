"""Whole processes: `--help`, a small `predict`, and what compiling adds to the very first `train`."""

import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import Measurement, process
from steadystack import data

STEADYSTACK = [sys.executable, "-m", "steadystack"]
PEER = "import sklearn.ensemble"
FIRST_RUN_ALLOWANCE = 20.0


def run(suite: Path, threads: int, quick: bool) -> list[Measurement]:
    table = data.path("pima")
    with TemporaryDirectory() as folder:
        Path(folder, "rows.csv").write_text("".join(table.read_text().splitlines(keepends=True)[:101]))
        environment = os.environ if quick else os.environ | {"NUMBA_CACHE_DIR": f"{folder}/cache"}

        def timed(command: list) -> float:
            return process(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL)[0]

        train = [*STEADYSTACK, "train", table, "--target", "class", "--force", "--jobs", threads]
        first, second = timed(train), timed(train)
        commands = (
            [sys.executable, "-c", PEER],
            [*STEADYSTACK, "--help"],
            [*STEADYSTACK, "predict", "pima.steady", "rows.csv", "-o", "scored.csv", "--jobs", threads],
        )
        rounds = [[timed(command) for command in commands] for _ in range(3 if quick else 10)]
    peer, helping, predicting = (median(times[1:]) for times in zip(*rounds, strict=True))
    return [
        Measurement("`steadystack --help`, whole process", helping, PEER, peer, 4),
        Measurement("`steadystack predict` on 100 rows, whole process", predicting, PEER, peer, 1),
        Measurement(
            "Compiling, in the very first `train`", first - second, "the allowance", FIRST_RUN_ALLOWANCE, 1
        ),
    ]
