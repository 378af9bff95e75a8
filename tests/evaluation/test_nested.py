"""The outer folds, and that nothing a fold scores has touched what it fits."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, RepeatedStratifiedKFold

from steadystack.core.errors import SteadyError
from steadystack.core.parallel import thread_budget
from steadystack.evaluation.baseline import fit_baseline
from steadystack.evaluation.nested import Procedure, hold_out
from steadystack.evaluation.stability import draws
from steadystack.explain.effects import partial_dependence
from steadystack.explain.importance import Shuffled, importances
from steadystack.learners.contract import Declined
from steadystack.metrics.predictions import ClassPredictions
from steadystack.outcomes.classes import Classes
from steadystack.sampling.plan import outer_folds
from steadystack.sampling.sample import Sample
from steadystack.stack.fit import fit_stack
from steadystack.stack.presets import LEARNERS, make_recipe


def drawn(rows, columns=3, classes=2, seed=0, **rest):
    """Only the first column matters."""
    random = np.random.default_rng(seed)
    y = random.permutation(rows) % classes
    x = random.normal(size=(rows, columns))
    x[:, 0] += 1.5 * y
    return Sample(x, np.zeros(columns, np.intp), Classes(y, classes), np.ones(rows), **rest)


def held_out(sample, cv=4, threads=1, recipe=None):
    plan = outer_folds(sample, cv)
    with thread_budget(threads):
        return hold_out(sample, Procedure(recipe or make_recipe(), 0, ClassPredictions.of), plan)


@pytest.mark.parametrize(
    ("rows", "description"),
    [
        (200, "stratified 10-fold cross-validation, repeated 3 times"),
        (800, "stratified 10-fold cross-validation, repeated twice"),
        (3_000, "stratified 10-fold cross-validation"),
        (20_000, "stratified 5-fold cross-validation"),
        (150_000, "stratified 5-fold cross-validation, thinned to 1 of them (30,000 rows)"),
    ],
)
def test_small_tables_are_repeated_and_large_ones_thinned(rows, description):
    assert outer_folds(drawn(rows, 1)).describe() == description


def test_a_rare_class_keeps_a_large_table_from_being_thinned():
    sample = replace(
        drawn(150_000, 1),
        outcome=Classes((np.arange(150_000) < 300).astype(int), drawn(150_000, 1).n_classes),
    )
    assert outer_folds(sample).repeats[0].scored.all()


@given(st.integers(30, 120), st.booleans(), st.booleans(), st.integers(0, 99))
def test_every_split_respects_groups_and_time(rows, grouped, timed, seed):
    groups = np.arange(rows) // 3 if grouped else None
    time = np.arange(rows) // 2.0 if timed else None
    for split in outer_folds(drawn(rows, seed=seed, groups=groups, time=time), seed=seed).splits:
        assert not set(split.train) & set(split.test)
        assert groups is None or not set(groups[split.train]) & set(groups[split.test])
        assert time is None or time[split.train].max() < time[split.test].min()


def test_a_repeated_splitter_gives_repeats():
    plan = outer_folds(drawn(60), RepeatedStratifiedKFold(n_splits=3, n_repeats=4, random_state=0))
    assert [len(folds) for folds in plan.repeats] == [3] * 4


def test_given_splits_number_the_users_rows():
    splits = list(KFold(2).split(np.zeros(10)))
    plan = outer_folds(drawn(8), splits, kept=(np.arange(2, 10), 10))
    assert [split.test.tolist() for split in plan.splits] == [[0, 1, 2], [3, 4, 5, 6, 7]]


@pytest.mark.parametrize("cv", [1, "five", [], [([], [0])], [([0], [99])], [([0, 1], [1])]])
def test_faulty_folds_are_refused(cv):
    with pytest.raises(SteadyError, match="cv"):
        outer_folds(drawn(20), cv)


def test_a_member_that_some_folds_could_not_fit_gets_no_figures():
    def choosy(design, task):
        if len(task.y) < 31:
            raise Declined("there are too few rows")
        return LEARNERS["lda"].run(design, task)

    recipe = make_recipe(learners=["logistic", replace(LEARNERS["lda"], name="choosy", run=choosy)])
    uneven, even = (held_out(drawn(rows), recipe=recipe) for rows in (41, 44))
    assert list(uneven.members) == ["logistic"]
    assert list(even.members) == ["logistic", "choosy"]


def test_held_out_predictions_are_those_of_plain_refits_on_any_number_of_threads():
    sample = drawn(80)
    held = held_out(sample, threads=2)
    expected = [
        fit_stack(sample.take(split.train), make_recipe()).predict(sample.cells[split.test])
        for split in held.plan.splits
    ]
    np.testing.assert_array_equal(held.model[0].probabilities, np.concatenate(expected))


@pytest.mark.parametrize("preset", ["auto", "paper"])
def test_a_folds_labels_do_not_reach_its_predictions(preset):
    sample, splits = drawn(80), list(KFold(2).split(np.zeros(80)))
    flipped = replace(
        sample, outcome=Classes(np.where(np.arange(80) < 40, 1 - sample.y, sample.y), sample.n_classes)
    )
    one, other = (held_out(each, splits, recipe=make_recipe(preset)) for each in (sample, flipped))
    for part in ("model", "baseline"):
        first, second = (getattr(held, part)[0].probabilities[:40] for held in (one, other))
        np.testing.assert_array_equal(first, second)


def test_the_rival_is_the_equation_preset_and_its_own_rival_is_a_ridge_regression():
    sample = drawn(90, 4)
    stack, within, preset, ridge = (
        held_out(sample, recipe=make_recipe(**options, cv=5))
        for options in (
            {"learners": ["lda"]},
            {"learners": ["equation", "lda"]},
            {"preset": "equation"},
            {"learners": ["logistic"]},
        )
    )
    np.testing.assert_array_equal(stack.baseline[0].probabilities, preset.model[0].probabilities)
    np.testing.assert_array_equal(
        within.baseline[0].probabilities, within.members["equation"][0].probabilities
    )
    np.testing.assert_allclose(preset.baseline[0].probabilities, ridge.model[0].probabilities, atol=1e-9)


@pytest.mark.parametrize("rows", [2000, 9000])
def test_the_rival_of_many_classes_is_as_good_as_a_multinomial_fit(rows):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows + 3000, 6))
    y = (x @ random.normal(size=(6, 12)) * 1.5 + random.gumbel(size=(len(x), 12))).argmax(axis=1)
    sample = Sample(x[:rows], np.zeros(6, np.intp), Classes(y[:rows], 12), np.ones(rows))
    rival, against_the_rest, outside = (
        log_loss(y[rows:], predict(x[rows:]))
        for predict in (
            fit_baseline(sample, make_recipe(), 0).predict,
            fit_stack(sample, make_recipe(learners=["logistic"])).predict,
            LogisticRegression().fit(sample.cells, sample.y).predict_proba,
        )
    )
    assert rival < outside + 0.015 < against_the_rest


def test_the_rival_of_many_classes_bears_a_fold_that_lacks_one():
    sample = drawn(60, classes=2)
    lone = replace(sample, outcome=Classes(np.append(2, sample.y[1:]), 3))
    probabilities = held_out(lone, recipe=make_recipe(learners=["logistic"])).baseline[0].probabilities
    np.testing.assert_allclose(probabilities.sum(axis=1), np.ones(60))


def test_the_rival_is_tuned_so_that_noise_does_not_mislead_it():
    random = np.random.default_rng(0)
    sample = replace(drawn(120), cells=random.normal(size=(120, 60)), levels=np.zeros(60, np.intp))
    new, y = random.normal(size=(2000, 60)), np.arange(2000) % 2
    tuned = log_loss(y, fit_baseline(sample, make_recipe(), 0).predict(new))
    untuned = log_loss(y, LogisticRegression().fit(sample.cells, sample.y).predict_proba(new))
    assert tuned < 0.72 and untuned > 1


def test_a_fold_that_screened_a_column_out_does_not_count_as_no_rise():
    def fold(start, columns, skipped):
        rises = np.full((len(columns), 10), 0.3)
        return Shuffled(np.arange(start, start + 10), np.array(columns), rises, np.array(skipped, int))

    # Column 1 is screened out once and column 2 twice. Column 3 is not read by two of the stacks.
    folds = [fold(0, [0, 1, 2, 3], []), fold(10, [0, 1], [2]), fold(20, [0], [1, 2])]
    found = importances(folds, drawn(30, 4), "abcd").values()
    assert {one.name: one.rise.value for one in found} == pytest.approx({"a": 0.3, "b": 0.3, "d": 0.1})


@pytest.mark.parametrize("columns", [4, 100])
def test_importance_finds_the_one_column_that_matters(columns):
    sample = drawn(160, columns)
    first, second, *_ = importances(held_out(sample).shuffled, sample, range(columns)).values()
    assert first.name == 0 and first.rise.low > 0 and second.rise.value < first.rise.value / 4


def test_an_effect_curve_follows_the_true_risk():
    sample, values = drawn(400), np.array([-1, 0.75, 2.5])
    curve = partial_dependence(held_out(sample).backgrounds, 0, values)
    assert curve[:, 1] == pytest.approx(expit(1.5 * (values - 0.75)), abs=0.1)


def test_the_bootstrap_draws_whole_groups():
    times = draws(np.arange(60) // 3, np.random.default_rng(0)).reshape(20, 3)
    assert (times == times[:, :1]).all() and times.sum() == 60 and times.max() > 1
