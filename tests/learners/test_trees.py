"""The boosted trees, against LightGBM's own Python package, and the subjects in their leaves."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from steadystack.learners import trees
from steadystack.learners.contract import Declined
from steadystack.learners.shared.forest import LEAF, forest_of, lightgbm_bins, summed
from steadystack.outcomes.classes import Classes
from steadystack.sampling.sample import Sample
from steadystack.solvers.lightgbm import Booster
from steadystack.views.encoder import fit_encoder

QUIET = {"verbosity": -1, "num_threads": 1, "deterministic": True, "force_col_wise": True}


def leaves_of(forest, x):
    """(trees, rows) The leaf that each row reaches, found by giving each leaf its own number as its score."""
    numbered = np.where(forest.left == LEAF, np.arange(len(forest.left)), forest.values)
    each = replace(forest, values=numbered, outputs=np.arange(len(forest.roots)))
    return replace(each, intercepts=np.zeros(len(forest.roots))).scores(x).T.astype(int)


@pytest.mark.parametrize("classes", [2, 3])
def test_our_loop_predicts_what_lightgbm_does(classes):
    """With two categories, one of more levels than a 32-bit word holds, and with gaps and unseen levels."""
    rng = np.random.default_rng(0)
    cells = np.column_stack([rng.integers(70, size=3000), rng.normal(size=3000), rng.integers(6, size=3000)])
    y = (cells[:, 0] % 3 + (cells[:, 1] > 0.3) + cells[:, 2] % 2 + (rng.random(3000) < 0.2)).astype(
        int
    ) % classes
    cells[rng.random(cells.shape) < 0.05], cells[-20:, 0] = np.nan, -1
    weights = rng.uniform(0.5, 2, 2500)
    encoder = fit_encoder(Sample(cells[:2500], np.array([70, 0, 6]), Classes(y[:2500], classes), weights))
    x, slots, scores = encoder.view("slots", cells), encoder.slots, 1 if classes == 2 else classes
    bins = lightgbm_bins(x, slots)
    chosen = {"objective": "binary" if classes == 2 else "multiclass", "num_class": scores, "cat_smooth": 1}

    booster = Booster(bins[:2500], y[:2500], weights, chosen | {"categorical_feature": "0,2"})
    ours = summed([forest_of(booster.grow(rounds), slots, scores, x, None) for rounds in (3, 5)], 1.0)
    rows = lightgbm.Dataset(bins[:2500], y[:2500], weight=weights, categorical_feature=[0, 2])
    theirs = lightgbm.train(chosen | QUIET, rows, 8).predict(bins, raw_score=True)
    assert set(ours.columns[ours.left != LEAF]) == {0, 1, 2}
    assert_allclose(ours.scores(x), theirs.reshape(3000, -1), atol=1e-12)


@pytest.mark.parametrize("visits", [1, 6])
def test_no_leaf_holds_fewer_than_five_subjects(problem, visits):
    design, task = problem(rows=50, width=3, view="slots", mixed=True)
    subjects = np.repeat(np.arange(50), visits)
    x, slots = design.x[subjects], design.slots
    chosen = {"objective": "binary", "min_data_in_leaf": 1, "min_data_in_bin": 1, "categorical_feature": "0"}
    grown = Booster(lightgbm_bins(x, slots), task.y[subjects], np.ones(len(x)), chosen).grow(30)
    assert grown.leaf_rows.min() < 5 * visits

    forest = forest_of(grown, slots, 1, x, subjects if visits > 1 else None)
    reached = leaves_of(forest, x)
    counts = [
        len(set(subjects[(reached == leaf).any(axis=0)])) for leaf in np.flatnonzero(forest.left == LEAF)
    ]
    assert len(counts) > 60
    assert min(counts) >= 5


@pytest.mark.parametrize("kind", ["k folds", "groups", "time"])
def test_held_out_scores_come_from_lightgbm_on_each_folds_training_rows(problem, refits, kind, monkeypatch):
    """Without the draws that depend on the columns' places, and with leaves too large to be pruned."""
    monkeypatch.setattr(trees, "SMALL_TABLE_PARAMETERS", {"feature_fraction": 1, "min_data_in_leaf": 20})
    design, task = problem(kind, True, rows=400, width=1, view="slots", signal=3)
    trial, bins = trees.LEARNER.trial(design, task), lightgbm_bins(design.x, design.slots)

    def predict(train, test):
        rows = lightgbm.Dataset(bins[train], task.y[train], weight=task.weights[train])
        return lightgbm.train(trees.parameters(task, 1) | QUIET, rows, 16).predict(bins[test], raw_score=True)

    merged = task.in_folds(4)
    assert_allclose(trial.scores[0], refits(merged, predict), atol=1e-9)
    every = np.arange(400)
    parts = [every] if kind == "time" else [train for train, _ in merged.folds.splits()]
    expected = np.mean([predict(train, every) for train in parts], axis=0)
    assert_allclose(trial.finish(0).scores(design.x)[:, 0], expected, atol=1e-9)


def test_a_very_large_fold_is_the_mean_of_lightgbm_on_each_share(problem, monkeypatch):
    monkeypatch.setattr(trees, "SMALL_TABLE_PARAMETERS", {"feature_fraction": 1, "min_data_in_leaf": 20})
    monkeypatch.setattr(trees, "SHARE_ROWS", 150)
    monkeypatch.setattr(trees, "SHARE_OF_A_STRATUM", 20)
    design, task = problem("leave-one-out", True, rows=520, width=1, view="slots", signal=3)
    task = replace(task, folds=task.folds.scoring(np.arange(520) < 40))
    trial, bins = trees.LEARNER.trial(design, task), lightgbm_bins(design.x, design.slots)

    def predict(share):
        rows = lightgbm.Dataset(bins[share], task.y[share], weight=task.weights[share])
        return lightgbm.train(trees.parameters(task, 1) | QUIET, rows, 16).predict(bins, raw_score=True)

    expected = np.mean([predict(share) for share in np.split(np.arange(40, 520), 3)], axis=0)
    assert_allclose(trial.scores[0, :40, 0], expected[:40], atol=1e-9)
    assert_allclose(trial.finish(0).scores(design.x)[:, 0], expected, atol=1e-9)


def test_a_rare_class_is_not_shared_out(problem, monkeypatch):
    monkeypatch.setattr(trees, "SHARE_ROWS", 50)
    _, task = problem(rows=400)
    assert trees.share_count(task, np.arange(400)) == 1
    monkeypatch.setattr(trees, "SHARE_OF_A_STRATUM", 10)
    assert trees.share_count(task, np.arange(400)) == 4


def test_where_nothing_can_be_split_it_is_constant_and_silent(problem, capfd):
    design, task = problem(rows=10, view="slots")
    trial = trees.LEARNER.trial(design, task)
    assert_array_equal(np.ptp(trial.finish(len(trial.candidates) - 1).scores(design.x)), 0)
    assert capfd.readouterr() == ("", "")


def test_a_table_with_few_scored_rows_needs_one_fold(problem):
    design, task = problem("leave-one-out", rows=400, view="slots")
    thinned = replace(task, folds=task.folds.scoring(np.arange(400) < 40))
    assert (trees.LEARNER.trial(design, task).folds, trees.LEARNER.trial(design, thinned).folds) == (4, 1)


def test_it_declines_very_many_classes(problem):
    with pytest.raises(Declined, match="too many classes"):
        trees.LEARNER.trial(*problem(rows=200, classes=70, view="slots"))
