"""What every learner of the default stack promises, above all that no label scores its own row."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

from steadystack.learners import additive, logistic, network
from steadystack.learners.calibration import calibrate
from steadystack.learners.contract import HoldOutMethod
from steadystack.outcomes.classes import Classes
from steadystack.stack import auto

SINGLE_PRECISION = 0.03
ONE_STEP = 0.06
"""Limits on a held-out score's response to its fold's labels, as a share of the full fit's response."""


@pytest.fixture(params=auto.EVERY, ids=lambda learner: learner.name)
def learner(request):
    return request.param


def on_shapes(name, tall, wide):
    """Each learner on both shapes of table, but for the networks, which decline a wide one."""
    pairs = [(each, shape) for each in auto.EVERY for shape in (tall, wide)]
    pairs.remove((network.LEARNER, wide))
    ids = [f"{each.name}-{'tall' if shape is tall else 'wide'}" for each, shape in pairs]
    return pytest.mark.parametrize(("learner", name), pairs, ids=ids)


def relabelled(task, rows):
    """The labels and weights of `rows`, passed on to the next. Class totals stay as they were."""
    source = np.arange(len(task.y))
    source[rows] = np.roll(rows, 1)
    return replace(task, outcome=Classes(task.y[source], task.n_classes), weights=task.weights[source])


def assert_blind_to_own_labels(learner, design, task):
    test = max((test for _, test in task.folds.splits()), key=len)
    changed = relabelled(task, test[1:61])  # The class of a fold's first row decides which folds merge.
    assert (changed.y != task.y).any()
    before, after = learner.trial(design, task), learner.trial(design, changed)
    shared = [candidate for candidate in before.candidates if candidate in after.candidates]
    assert shared
    bound = ONE_STEP if before.method is HoldOutMethod.ONE_STEP else SINGLE_PRECISION
    for candidate in shared:
        old, new = before.candidates.index(candidate), after.candidates.index(candidate)
        held_out = after.scores[new, test] - before.scores[old, test]
        fitted = after.finish(new).scores(design.x[test]) - before.finish(old).scores(design.x[test])
        assert np.linalg.norm(held_out) < bound * np.linalg.norm(fitted), candidate
    return before.method


@pytest.mark.parametrize("kind", ["groups", "k folds", "time", "some folds", "own training rows"])
@on_shapes("shape", {"classes": 3, "weighted": True}, {"width": 100, "signal": 0.1})
def test_a_folds_labels_do_not_move_its_scores(problem, learner, kind, shape):
    assert_blind_to_own_labels(learner, *problem(kind, rows=80, view=learner.view, mixed=True, **shape))


@pytest.mark.slow
def test_nor_do_they_on_a_table_large_enough_for_landmarks(problem, learner):
    assert_blind_to_own_labels(learner, *problem(weighted=True, rows=2800, view=learner.view, signal=0.4))


@pytest.mark.parametrize("learner", [logistic.LEARNER, additive.LEARNER], ids=["logistic", "additive"])
def test_nor_do_they_where_one_step_stands_in_for_a_refit(problem, learner):
    design, task = problem("groups", weighted=True, rows=900, view=learner.view, signal=0.4)
    assert assert_blind_to_own_labels(learner, design, task) is HoldOutMethod.ONE_STEP


@pytest.mark.parametrize("learner", [logistic.LEARNER, additive.LEARNER], ids=["logistic", "additive"])
@pytest.mark.parametrize("width", [8, 100], ids=["tall", "wide"])
def test_on_a_small_table_no_rows_label_moves_its_leave_one_out_score(problem, learner, width):
    design, task = problem("leave-one-out", rows=50, width=width, view=learner.view, signal=2 / width**0.5)
    before = learner.trial(design, task)
    for row in range(4):
        after = learner.trial(design, replace(task, outcome=Classes(task.y ^ (np.arange(50) == row), 2)))
        last = min(len(before.candidates), len(after.candidates)) - 1
        pull = after.finish(last).scores(design.x)[row] - before.finish(last).scores(design.x)[row]
        assert abs(after.scores[last, row] - before.scores[last, row]) < SINGLE_PRECISION * abs(pull)


def test_later_labels_do_not_move_earlier_scores(problem, learner):
    design, task = problem("time", True, rows=90, view=learner.view)
    later = task.folds.fold >= 2
    earlier = task.folds.scored & (task.folds.fold <= 2)
    before, after = (
        learner.trial(design, task),
        learner.trial(design, replace(task, outcome=Classes(task.y ^ later, task.n_classes))),
    )
    count = min(len(before.scores), len(after.scores))
    assert_allclose(after.scores[:count, earlier], before.scores[:count, earlier], atol=1e-3)


@on_shapes("width", 5, 400)
def test_leaving_one_out_finds_nothing_in_noise(problem, learner, width):
    """Each AUC has a standard error of about 0.07, and their mean one of 0.025."""
    aucs = []
    for seed in range(8):
        design, task = problem("leave-one-out", rows=120, width=width, view=learner.view, signal=0, seed=seed)
        aucs.append(roc_auc_score(task.y, learner.trial(design, task).scores[-1]))
    assert np.mean(aucs) < 0.6


@pytest.mark.parametrize("classes", [2, 4])
def test_held_out_scores_and_members_find_a_plain_signal(problem, learner, classes):
    design, task = problem(
        "leave-one-out", rows=160, classes=classes, view=learner.view, signal=2, mixed=True
    )
    trial = learner.trial(design, task)
    assert trial.scores.shape == (len(trial.candidates), *task.targets.shape)
    for index, scores in enumerate(trial.scores):
        member = trial.finish(index)
        fitted = member.scores(design.x)
        assert roc_auc_score(task.targets, scores) > 0.85
        assert roc_auc_score(task.targets, fitted) > 0.85
        assert_allclose(member.scores(design.x[5:6]), fitted[5:6], atol=1e-9)


def test_a_class_that_some_training_rows_lack_gets_finite_scores(problem, learner, kind):
    design, task = problem(kind, view=learner.view)
    y = task.y.copy()
    y[task.folds.blocks[0][-1]] = 2
    trial = learner.trial(design, replace(task, outcome=Classes(y, 3)))
    assert np.isfinite(trial.scores).all()
    assert np.isfinite(trial.finish(0).scores(design.x)).all()


def test_a_learner_changes_none_of_its_inputs(problem, learner):
    (design, task), (fresh_design, fresh) = (problem(weighted=True, view=learner.view) for _ in range(2))
    learner.trial(design, task).finish(0).scores(design.x)
    assert_array_equal(design.x, fresh_design.x)
    assert_array_equal(task.targets, fresh.targets)
    assert_array_equal(task.weights, fresh.weights)
    assert_array_equal(task.folds.fold, fresh.folds.fold)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_calibrations_that_a_trial_hands_on_are_those_of_its_scores(problem, learner, classes):
    design, task = problem("k folds", True, classes=classes, view=learner.view)
    trial = learner.trial(design, task)
    if learner in (logistic.LEARNER, additive.LEARNER, network.LEARNER):
        assert len(trial.calibrated) == len(trial.scores)
    for (calibration, loss), scores in zip(trial.calibrated, trial.scores, strict=False):
        afresh, same_loss = calibrate(scores, task)
        assert (calibration.slope, loss) == (afresh.slope, same_loss)
