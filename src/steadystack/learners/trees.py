"""Gradient-boosted trees (Friedman, 2001) on the slots view, grown by LightGBM.

One model per fold grows in step with the others, and the candidates are numbers of rounds. Growth stops once
the held-out loss stops falling. The member is the mean of the folds' models. Where folds have training rows
of their own, as in time order, it is grown afresh on all rows.

A very large table has a single fold. Its rows are cut into up to four shares, each with a model of its own,
and their mean stands for the fold's. That costs no more, and keeps as many cores busy.

Under squared error, each model starts from a stiff additive fit, which spares the trees the smooth trends.
There a quarter more rows are worth more than the mean of four models, so the member is grown afresh.

Where columns have directions, the trees hold them by LightGBM's monotone constraints, and start from nothing.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from steadystack.core.arrays import Floats, Ints
from steadystack.core.parallel import parallel_map
from steadystack.core.subsample import first_rows
from steadystack.learners import additive
from steadystack.learners.additive import Additive
from steadystack.learners.contract import Declined, Design, Learner, Predictor, Settings, Task, Trial
from steadystack.learners.shared.directions import Imputation, Imputed
from steadystack.learners.shared.forest import Forest, forest_of, lightgbm_bins, summed
from steadystack.learners.shared.stages import MOST_FOLDS, in_fewest_folds, staged_trial
from steadystack.learners.shared.summed import Summed
from steadystack.solvers.lightgbm import Booster

ROUNDS = (16, 32, 56, 90, 140, 200, 280, 400)
"""Budget: the candidates."""
PARAMETERS = {"learning_rate": 0.1, "min_data_in_leaf": 10, "feature_fraction": 0.5, "lambda_l2": 1.0}
"""Tuned: LightGBM's."""
SMALL_TABLE = 1500
SMALL_TABLE_PARAMETERS = {"learning_rate": 0.2, "min_data_in_leaf": 5, "extra_trees": "true"}
"""Tuned: under this many rows, thresholds are drawn at random (Geurts, Ernst and Wehenkel, 2006)."""
FEWEST_BINS, MOST_BINS = 63, 255
"""Tuned: on any other table, a column's thresholds are the square root of the rows, within these."""
LARGE_TABLE, FASTEST_RATE = 20_000, 0.3
"""Tuned: above so many rows, the learning rate grows with their fourth root, up to this."""
EVERY_COLUMN_ROWS = 100_000
"""Tuned: from so many rows, a tree for classes sees every column. Noise matters less there than a rule that
needs several columns in one tree."""
SHARE_ROWS, SHARE_OF_A_STRATUM = 400_000, 2000
"""Tuned: the fewest rows in a share, and the fewest of its rarest stratum. Smaller shares would keep more
cores busy, but at half this size they raised the loss by up to 3% where there was little noise."""
SQUARED_ERROR_PARAMETERS = {
    "objective": "regression",
    "learning_rate": 0.25,
    "max_depth": 7,
    "min_data_in_leaf": 5,
    "feature_fraction_bynode": 0.4,
    "lambda_l2": 10.0,
    "min_data_in_bin": 1,
}
"""Tuned: LightGBM's, for a number."""
SQUARED_ERROR_LEAVES, SQUARED_ERROR_BINS = 32, 63
"""Tuned: the fewest leaves of a tree for a number, and the fewest bins of a column."""
START_PENALTY_PER_COLUMN = 10.0
"""Tuned: that of the additive fit."""
FINAL_STEP, FINAL_REACH = 0.5, 1.2
"""Tuned: a number's member is grown in steps of this size beside the folds', and goes this much further."""

_COLUMNS_PER_ROOT = 4.0
"""Budget: a tree for a number sees this many times the square root of the number of columns."""
_NEARLY_ALL = 0.85
"""Budget: a model of this share of the rows is not grown again on all of them."""
_LEAVES_PER_ROOT_ROW, _FEWEST_LEAVES, _MOST_LEAVES = 0.15, 16, 64
"""Budget: a tree's leaves grow with the square root of the rows."""
_MOST_DEPTH = 12
"""Budget: an exported graph has one step per level."""
_MOST_TREES, _FEWEST_ROUNDS = 2000, 90
"""Budget: the trees of one fold, of which a round grows one per score column, and the rounds without which
boosting is not worth starting."""
_BINNED_ROWS = 50_000
"""Budget: the rows from which LightGBM finds its bins."""
_ORDERING_ROWS = 256
"""Budget: the rows by which columns are put in order."""
_LEAST_GAIN = 0.004
"""Budget: growth ends at the first candidate that lowers the held-out loss by less than this share."""


def run(design: Design, task: Task) -> Trial:
    if design.directions is None:
        return _boosted(design, task)
    imputation = Imputation.of(design)
    return _imputing(_boosted(replace(design, x=imputation(design.x)), task), imputation)


def _imputing(trial: Trial, imputation: Imputation) -> Trial:
    further = trial.further
    return replace(
        trial,
        finish=lambda index: Imputed(imputation, trial.finish(index)),
        further=further and (lambda: _imputing(further(), imputation)),
    )


def _boosted(design: Design, task: Task) -> Trial:
    x, rounds = design.x, [count for count in ROUNDS if count * task.targets.shape[1] <= _MOST_TREES]
    if max(rounds, default=0) < _FEWEST_ROUNDS:
        raise Declined("there are too many classes to grow trees for each")
    task = in_fewest_folds(task)
    splits = list(task.folds.splits())
    start = _starter(design, task)
    growers = parallel_map(lambda split: _Grower(design, task, split[0], start), splits, cells=x.size)
    scores = np.zeros(task.targets.shape)
    for grower, (_, test) in zip(growers, splits, strict=True):
        scores[test] = 0 if grower.start is None else grower.start.scores(x[test])
    stages: list[list[Forest]] = []

    def advance(stage: int) -> Floats:
        def one_fold(fold: int) -> Forest:
            forest, test = growers[fold].grow_to(rounds[stage]), splits[fold][1]
            scores[test] += forest.scores(x[test])
            return forest

        stages.append(parallel_map(one_fold, range(len(splits)), cells=x.size * rounds[stage]))
        return scores.copy()

    def finish(index: int) -> Predictor:
        enough = start is None or (len(splits) == 1 and len(splits[0][0]) >= _NEARLY_ALL * len(x))
        if task.folds.complementary and splits and enough:
            forests = [forest for stage in stages[: index + 1] for forest in stage]
            return growers[0].after_start(summed(forests, 1 / len(splits)))
        step, reach = (1.0, 1.0) if start is None else (FINAL_STEP, FINAL_REACH)
        grower = _Grower(design, task, np.arange(len(x)), start, step)
        return grower.after_start(grower.grow_to(round(rounds[index] * reach / step)))

    candidates: list[Settings] = [{"rounds": count} for count in rounds]
    return staged_trial(task, candidates, advance, finish, _LEAST_GAIN)


LEARNER = Learner("trees", "Boosted trees", "slots", run, max_folds=MOST_FOLDS, monotone=True)


def parameters(task: Task, rows_per_subject: float, columns: int = 1) -> dict[str, object]:
    """LightGBM's parameters for each fold of this task."""
    rows, n_scores = task.targets.shape
    chosen: dict = PARAMETERS | (SMALL_TABLE_PARAMETERS if rows < SMALL_TABLE else {})
    chosen["objective"] = "binary" if n_scores == 1 else "multiclass"
    if rows >= SMALL_TABLE:
        chosen["max_bin"] = int(np.clip(np.sqrt(rows), FEWEST_BINS, MOST_BINS))
    if rows > LARGE_TABLE:
        chosen["learning_rate"] = min(FASTEST_RATE, chosen["learning_rate"] * (rows / LARGE_TABLE) ** 0.25)
    if rows >= EVERY_COLUMN_ROWS:
        chosen["feature_fraction"] = 1
    if task.loss.is_quadratic:
        chosen = SQUARED_ERROR_PARAMETERS | {
            "feature_fraction": min(1, _COLUMNS_PER_ROOT / columns**0.5),
            "max_bin": max(SQUARED_ERROR_BINS, chosen.get("max_bin", 0)),
        }
    fewest_leaves = SQUARED_ERROR_LEAVES if task.loss.is_quadratic else _FEWEST_LEAVES
    return chosen | {
        "num_class": n_scores,
        "num_leaves": int(np.clip(_LEAVES_PER_ROOT_ROW * np.sqrt(rows), fewest_leaves, _MOST_LEAVES)),
        "max_depth": chosen.get("max_depth", _MOST_DEPTH),
        "bin_construct_sample_cnt": _BINNED_ROWS,
        "min_data_in_leaf": round(chosen["min_data_in_leaf"] * rows_per_subject),
        "seed": task.seed % 2**31,
    }


def _starter(design: Design, task: Task) -> Callable[[Ints], Additive] | None:
    if not task.loss.is_quadratic or design.directions is not None:
        return None
    return additive.refitter(design, task, START_PENALTY_PER_COLUMN * design.x.shape[1])


def share_count(task: Task, rows: Ints) -> int:
    """Into how many equal shares these training rows are cut, each for a model of its own."""
    counts = np.bincount(task.outcome.strata[rows])
    affordable = min(len(rows) // SHARE_ROWS, counts[counts > 0].min() // SHARE_OF_A_STRATUM)
    return int(np.clip(affordable, 1, MOST_FOLDS))


class _Grower:
    """Boosting on some of the rows: the mean of one model for each share of them."""

    def __init__(
        self,
        design: Design,
        task: Task,
        rows: Ints,
        start: Callable[[Ints], Additive] | None,
        step: float = 1.0,
    ) -> None:
        self.start = None if start is None else start(rows)
        labels = task.targets[:, 0] if task.loss.is_quadratic else task.y
        labels = labels if self.start is None else labels - self.start.scores(design.x)[:, 0]
        self._cells = design.x.size
        shares = np.array_split(rows, share_count(task, rows))
        self._models = parallel_map(partial(_Model, design, task, labels, step), shares, cells=self._cells)

    def after_start(self, forest: Forest) -> Predictor:
        return forest if self.start is None else Summed((self.start, forest))

    def grow_to(self, rounds: int) -> Forest:
        """The trees that bring it to this many rounds."""
        forests = parallel_map(lambda model: model.grow_to(rounds), self._models, cells=self._cells)
        return summed(forests, 1 / len(forests))


class _Model:
    """One of LightGBM's."""

    def __init__(self, design: Design, task: Task, labels: Floats, step: float, rows: Ints) -> None:
        assert design.slots is not None
        self._x, self._slots, self._rows, self._rounds = design.x, design.slots, rows, 0
        self._n_scores = task.targets.shape[1]
        self._subjects = None if task.subjects is None else task.subjects[rows]
        n_subjects = len(rows if self._subjects is None else np.unique(self._subjects))
        bins = lightgbm_bins(design.x[rows], design.slots)
        # LightGBM draws columns by their place, so they go to it in an order that only their values decide.
        self._order = np.lexsort(bins[first_rows(len(bins), _ORDERING_ROWS)])
        categories = np.flatnonzero(design.slots.knots[self._order] == 0)
        chosen: dict = parameters(task, len(rows) / n_subjects, len(self._order)) | {
            "categorical_feature": ",".join(map(str, categories))
        }
        chosen["learning_rate"] *= step
        self._monotone = design.directions is not None
        if design.directions is not None:
            chosen["monotone_constraints"] = ",".join(map(str, design.directions[self._order]))
        self._booster = Booster(bins.take(self._order, axis=1), labels[rows], task.weights[rows], chosen)

    def grow_to(self, rounds: int) -> Forest:
        grown, self._rounds = self._booster.grow(rounds - self._rounds), rounds
        grown = replace(grown, columns=self._order[grown.columns])
        x = self._x[:0] if self._subjects is None else self._x[self._rows]
        return forest_of(grown, self._slots, self._n_scores, x, self._subjects, self._monotone)
