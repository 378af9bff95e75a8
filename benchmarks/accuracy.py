"""The default stack's log-loss on a folder of tables, beside its peers on the same folds.

python -m benchmarks.accuracy SUITE [--afresh PEER ...] [--members] [--tables NAME ...] [--jobs N]

Peers' figures come from `SUITE/../peers.csv`, where there is one, unless they are run afresh.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from benchmarks.peers import PEERS, Predict
from benchmarks.tables import FOLDS, Table, read_suite
from steadystack import LogisticClassifier, StackClassifier
from steadystack.stack.auto import LEARNERS

Fit = Callable[[pd.DataFrame, np.ndarray, int], Predict]
CLIP = 1e-6
OURS = "steadystack"


def stack(X: pd.DataFrame, y: np.ndarray, threads: int, **options) -> Predict:
    return StackClassifier(n_jobs=threads, **options).fit(X, y).predict_proba


def score(table: Table, fit: Fit) -> dict[str, float]:
    """The figures of the test predictions of all folds, pooled."""
    classes = np.arange(table.y.max() + 1)
    p = np.zeros((len(table.y), len(classes)))
    with warnings.catch_warnings(action="ignore"):
        for fold in range(FOLDS):
            X, y, test = table.split(fold)
            p[np.ix_(table.fold == fold, np.unique(y))] = fit(X, y, 1)(test)
        p, events = np.clip(p[table.scored], CLIP, 1 - CLIP), table.y[table.scored, None] == classes
        judged = slice(1, None) if len(classes) == 2 else events.any(axis=0)
        line = LogisticClassifier().fit(logit(p[:, judged]).reshape(-1, 1), events[:, judged].ravel())
    return {
        "log_loss": -np.log(p[events]).mean(),
        "accuracy": (p.argmax(axis=1) == events.argmax(axis=1)).mean(),
        "auc": roc_auc_score(events[:, judged], p[:, judged]),
        "slope": np.ravel(line.coef_)[0],
    }


def scores(tables: list[Table], fit: Fit, jobs: int) -> pd.DataFrame:
    found = Parallel(jobs)(delayed(score)(table, fit) for table in tables)
    return pd.DataFrame(found, [table.name for table in tables])


def ratios(ours: pd.Series, theirs: pd.Series | pd.DataFrame) -> pd.Series:
    return ((ours + 0.01) / (theirs + 0.01)).dropna()


def show(header: list[str], rows: list[list]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row), "|")
    print(flush=True)


def show_peers(ours: pd.DataFrame, peers: dict[str, pd.DataFrame]) -> None:
    rows = [[OURS, "", "", f"{ours.accuracy.mean():.4f}", f"{ours.auc.mean():.4f}"]]
    for name, peer in peers.items():
        ratio = ratios(ours.log_loss, peer.log_loss)
        means = [f"{peer[figure].reindex(ratio.index).mean():.4f}" for figure in ("accuracy", "auc")]
        rows.append([name, geometric_mean(ratio), f"{(ratio < 1).sum()} of {len(ratio)}", *means])
    show(["Classifier", "Our ratio", "Tables we win", "Mean accuracy", "Mean AUC"], rows)
    print(f"Median calibration slope: {ours.slope.median():.3f}\n")


def show_tables(tables: list[Table], ours: pd.DataFrame, peers: dict[str, pd.DataFrame]) -> None:
    losses = pd.DataFrame({name: peer.log_loss for name, peer in peers.items()}).reindex(ours.index)
    named = [name for name in ("catboost", "autogluon") if name in peers]
    behind = ratios(ours.log_loss, losses.min(axis=1))
    rows = [
        [t.name, f"{len(t.y):,} x {t.X.shape[1]}", t.y.max() + 1, ours.log_loss[t.name],
         *losses.loc[t.name, named], losses.loc[t.name].idxmin(), behind[t.name]]
        for t in sorted(tables, key=lambda table: behind[table.name])
    ]  # fmt: skip
    show(["Table", "Size", "Classes", OURS, *named, "Best peer", "Our ratio to it"], rows)


def show_members(tables: list[Table], ours: pd.DataFrame, jobs: int) -> None:
    names = [learner.name for learner in LEARNERS]
    variants = {f"without `{gone}`": {"learners": [name for name in names if name != gone]} for gone in names}
    rows = []
    for label, options in (variants | {"`--no-rows`": {"rows": False}}).items():
        ratio = ratios(scores(tables, partial(stack, **options), jobs).log_loss, ours.log_loss)
        rows.append([label, geometric_mean(ratio), f"{ratio.idxmax()}, {ratio.max():.2f}"])
    show(["Stack", "Ratio to the whole stack", "Worst table"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path, help="a folder of CSV tables, each with its target last")
    parser.add_argument("--afresh", nargs="+", choices=PEERS, default=[], help="peers to run")
    parser.add_argument("--members", action="store_true", help="also leave out each member in turn")
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--jobs", type=int, default=1, help="tables at a time; each fit has one thread")
    arguments = parser.parse_args()

    tables, recorded = read_suite(arguments.suite, arguments.tables), arguments.suite.parent / "peers.csv"
    peers = dict(list(pd.read_csv(recorded, index_col="table").groupby("peer"))) if recorded.exists() else {}
    peers |= {name: scores(tables, PEERS[name], arguments.jobs) for name in arguments.afresh}
    if not peers:
        parser.error(f"There is no {recorded}, so name some peers with --afresh.")
    ours = scores(tables, stack, arguments.jobs)
    show_peers(ours, peers)
    show_tables(tables, ours, peers)
    if arguments.members:
        show_members(tables, ours, arguments.jobs)


if __name__ == "__main__":
    main()
