import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from steadystack import StackClassifier, StackRegressor, SteadyError, evaluate, load, update
from steadystack.metrics.thresholds import ByCapacity, BySensitivity


def cohort(rows, seed, intercept=-2.0, slope=1.0):
    rng = np.random.default_rng(seed)
    X = pl.DataFrame({"age": rng.normal(60, 10, rows), "marker": rng.normal(size=rows)})
    risk = expit(intercept + slope * ((X["age"].to_numpy() - 60) / 10 + X["marker"].to_numpy()))
    return X, pl.Series("y", np.where(rng.random(rows) < risk, "yes", "no"))


@pytest.fixture(scope="module")
def model():
    return StackClassifier(learners=["logistic", "lda"]).fit(*cohort(800, 0)).model_


@pytest.fixture(scope="module")
def local():
    """Twice the prevalence, and weaker effects."""
    return cohort(4000, 1, -0.6, 0.7)


@pytest.fixture(scope="module")
def later():
    return cohort(40_000, 2, -0.6, 0.7)


@pytest.fixture(scope="module")
def updated(model, local):
    return update(model, *local)


def test_after_an_update_new_rows_of_the_cohort_are_calibrated(model, updated, later):
    X, y = later
    events = (y == "yes").mean()
    assert events / model.predict_proba(X)[:, 1].mean() > 1.8
    assert events / updated.model.predict_proba(X)[:, 1].mean() == pytest.approx(1, abs=0.05)
    assert updated.model.predict_set(X)[np.arange(len(y)), (y == "yes").to_numpy() * 1].mean() > 0.88


def test_it_is_logistic_recalibration(model, updated, local):
    X, y = local
    scores = logit(model.predict_proba(X)[:, 1:])
    outside = LogisticRegression(C=1e9, tol=1e-9).fit(scores, y)
    np.testing.assert_allclose(updated.model.predict_proba(X), outside.predict_proba(scores), atol=0.003)


def test_the_figures_before_are_those_of_evaluate_and_the_ranking_stays(model, updated, local):
    found, unchanged = updated.to_dict(), evaluate(model, *local).metrics
    assert found["before"]["log_loss"]["value"] == pytest.approx(unchanged["log_loss"]["value"])
    assert found["after"]["auc"]["value"] == pytest.approx(found["before"]["auc"]["value"], abs=0.002)
    assert found["change"]["high"] < 0
    assert "Recalibration helps" in updated.summary()


def test_the_figures_after_are_not_those_of_the_rows_that_were_fitted(model):
    X, y = cohort(60, 3, -0.6)
    result = update(model, X, y)
    fitted = evaluate(result.model, X, y)
    assert result.record.after["log_loss"].value > fitted.metrics["log_loss"]["value"]
    assert any("updated on" in note.text and note.warning for note in fitted.notes)
    assert not any(note.warning for note in result.notes)
    assert any("already updated" in note.text and note.warning for note in update(result.model, X, y).notes)


@pytest.mark.parametrize("combine", ["blend", "pca-logistic"])
def test_many_classes_are_stretched_and_shifted_as_the_history_says(combine):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(700, 3))
    y = (x + np.where(np.arange(700)[:, None] < 300, 0, [1, 0, -1]) + rng.gumbel(size=x.shape)).argmax(axis=1)
    old = StackClassifier(learners=["logistic", "lda"], combine=combine).fit(x[:300], y[:300])
    new = update(old, x[300:], y[300:]).model
    (revision,) = new.history
    odds = old.predict_proba(x) ** revision.slope * np.exp(revision.offsets)
    np.testing.assert_allclose(new.predict_proba(x), odds / odds.sum(axis=1, keepdims=True), atol=1e-9)
    np.testing.assert_allclose(
        new.predict_proba(x[300:]).mean(axis=0), np.bincount(y[300:]) / 400, atol=0.005
    )


def test_a_number_is_recalibrated_with_its_intervals():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 2))
    old = StackRegressor(learners=["ridge"]).fit(x[:300], 100 + 10 * x[:300, 0] + rng.normal(size=300))
    y = 150 + 20 * x[:, 0] + 8 * rng.normal(size=6000)
    result = update(old, x[300:1300], y[300:1300])
    low, high = result.model.predict_interval(x[1300:]).T
    assert result.record.after["rmse"].value == pytest.approx(8, rel=0.06)
    assert ((low < y[1300:]) & (y[1300:] < high)).mean() == pytest.approx(0.9, abs=0.025)
    with pytest.raises(SteadyError, match="threshold is for classes"):
        update(old, x[300:], y[300:], capacity=0.1)


@pytest.mark.filterwarnings("ignore::steadystack.NoteWarning")
def test_a_numbers_line_is_fitted_to_its_predictions_before_their_floor_at_zero():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 1))
    above = x[x[:, 0] > 0][:300]
    old = StackRegressor(learners=["ridge"]).fit(above, 10 * above[:, 0] + rng.random(300))
    assert (old.predict(x) == 0).mean() > 0.3
    y = 40 + 10 * x[:, 0] + rng.normal(size=3000)
    result = update(old, x, y, allow_shift=True)
    error = np.sqrt(np.mean((result.model.predict(x) - y) ** 2))
    assert result.record.after["rmse"].value == pytest.approx(error, rel=0.01)


def test_each_rule_meets_its_aim_on_new_rows(model, local, later):
    X, events = later[0], (later[1] == "yes").to_numpy()
    flagged = {
        name: update(model, *local, **{name: value}).model.predict(X) == "yes"
        for name, value in {"sensitivity": 0.9, "capacity": 0.15, "cost": 4}.items()
    }
    assert flagged["sensitivity"][events].mean() == pytest.approx(0.9, abs=0.02)
    assert flagged["capacity"].mean() == pytest.approx(0.15, abs=0.015)
    cost = {name: (4 * (events & ~own) + (own & ~events)).mean() for name, own in flagged.items()}
    assert min(cost, key=cost.get) == "cost"


@given(st.lists(st.floats(1e-6, 1 - 1e-6), min_size=20, max_size=60), st.floats(0.05, 0.95))
def test_on_its_own_rows_a_rule_never_falls_short(risks, share):
    risks, ones = np.array(risks), np.ones(len(risks))
    assert (risks >= ByCapacity(share).choose(risks, ones > 0, ones)).mean() <= share + 1e-9
    assert (risks >= BySensitivity(share).choose(risks, ones > 0, ones)).mean() >= share - 1e-9


def test_a_threshold_alone_leaves_the_probabilities(model, local):
    new = update(model, *local, recalibrate=False, cost=3).model
    assert new.threshold == 0.25
    np.testing.assert_array_equal(new.predict_proba(local[0]), model.predict_proba(local[0]))


def test_the_command_writes_a_new_model_with_its_history(cli, model, local):
    model.save("old.steady")
    before, table = Path("old.steady").read_bytes(), cli.saved(local[0].with_columns(local[1])[:400])
    status, out, _ = cli("update", "old.steady", table, "-o", "new.steady", "--sensitivity", 0.9, "--json")
    assert status == 0
    assert json.loads(out)["after"]["sensitivity"]["value"] == pytest.approx(0.9, abs=0.03)
    assert cli("update", "new.steady", table, "-o", "newer.steady", "--no-recalibrate", "--cost", 3)[0] == 0
    assert [one.rule for one in load("newer.steady").history] == [
        "for a sensitivity of 90%",
        "for a miss that costs 3 times a false alarm",
    ]
    assert load("newer.steady").summary().count("Updated on") == 2
    assert Path("old.steady").read_bytes() == before


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (20, [], "at least 30"),
        (100, ["--sensitivity", 0.99], "at least 99 subjects of the class 'yes'"),
        (100, ["--sensitivity", 90], "between 0 and 1"),
        (100, ["--capacity", 0], "between 0 and 1"),
        (100, ["--cost", -1], "false alarms"),
        (100, ["--cost", 2, "--capacity", 0.1], "only one"),
        (100, ["--no-recalibrate"], "nothing to update"),
        (100, ["--target", "z"], "'z'"),
        (100, ["-o", "old.steady"], "old.steady"),
    ],
)
def test_a_mistake_gets_one_message_and_no_file(cli, model, local, rows, options, message):
    model.save("old.steady")
    table = cli.saved(local[0].with_columns(local[1])[:rows])
    assert message in cli.refusal("update", "old.steady", table, "-o", "new.steady", *options)
    assert not Path("new.steady").exists()


def test_the_training_table_and_other_units_are_refused(model, local):
    with pytest.raises(SteadyError, match="was trained on"):
        update(model, *cohort(800, 0))
    with pytest.raises(SteadyError, match="allow-shift"):
        update(model, local[0].with_columns(pl.col("age") * 12), local[1])


def test_predict_takes_a_threshold(cli, model, local):
    model.save("model.steady")
    table = cli.saved(local[0][:200])
    assert cli("predict", "model.steady", table, "--threshold", 0.1, "-o", "out.csv")[0] == 0
    out = pl.read_csv("out.csv")
    assert ((out["label"] == "yes") == (out["p_yes"] >= 0.1)).all()
    assert "between 0 and 1" in cli.refusal("predict", "model.steady", table, "--threshold", 10)
