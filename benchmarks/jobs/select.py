"""CFS-GA on Sonar beside Weka in a warm JVM, and `steadystack select` on wide tables.

Weka is timed where Java and its jar are installed: Debian's `weka` package, or the jar that WEKA_JAR names.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.harness import Measurement, process, seconds
from steadystack import CfsGaSelector, data, read_table


def weka_seconds(table: Path, runs: int) -> float | None:
    jar = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))
    if not (jar.exists() and shutil.which("javac")):
        return None
    command = ["java", "-cp", jar, Path(__file__).with_name("WekaCfs.java"), table, str(runs)]
    return float(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-1])


def sonar(runs: int) -> Measurement:
    table = read_table(data.path("sonar"))
    X, y = table[:, :-1], table[:, -1]
    selector = CfsGaSelector().fit(X, y)
    ours, weka = seconds(lambda: selector.fit(X, y)), weka_seconds(data.path("sonar"), runs)
    remark = f"merit {selector.search_merit_:.4f}" + ("" if weka else "; Weka is not installed")
    return Measurement("CFS-GA on Sonar", ours, "Weka, warm", weka, 2, remark)


def wide(columns: int, informative: int, threads: int) -> Measurement:
    rng = np.random.default_rng(0)
    y, x = np.arange(200) % 2, rng.normal(size=(200, columns))
    x[:, :informative] += y[:, None]
    with TemporaryDirectory() as folder:
        path = Path(folder) / "wide.csv"
        pl.DataFrame(x.round(4)).with_columns(label=y).write_csv(path)
        command = [sys.executable, "-m", "steadystack", "select", path, "--target=label", f"--jobs={threads}"]
        took, peak = process(command)
    job = f"steadystack select on 200 x {columns:,} ({informative:,} informative), 10 folds, whole process"
    return Measurement(job, took, remark=f"peak {peak:,.0f} MB")


def run(suite: Path, threads: int, quick: bool) -> list[Measurement]:
    columns = 500 if quick else 5_000
    return [sonar(20 if quick else 500), wide(columns, 20, threads), wide(columns, columns // 10, threads)]
