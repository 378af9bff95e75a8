"""`train`, `evaluate` and `finish` on a table that does not fit in its budget."""

import gc
import json
from dataclasses import replace
from time import sleep

import numpy as np
import polars as pl
import pytest

from steadystack import StackOptions, finish, load, read_sample, validate
from steadystack.api.training import train
from steadystack.cli.main import run
from steadystack.solvers.lightgbm import Booster
from steadystack.stack.presets import LEARNERS
from steadystack.tables.large.budget import RESERVED_BYTES
from tests.fixtures.large import many_levels

pytestmark = pytest.mark.filterwarnings("ignore::steadystack.NoteWarning")

MEMORY = RESERVED_BYTES + 4_000_000


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "table.parquet"
    many_levels(12_000).write_parquet(path)
    return path


def validated(path, target, weight=None, time=None, **options):
    sample = read_sample(path, target=target, memory=MEMORY, weight=weight, columns=["x", "shop"])
    table, options = sample.table, StackOptions(learners=["additive"], columns=["x", "shop"], **options)
    return sample, validate(
        options, table.drop(target), table[target], sample.weights, None, time and table[time], cv=2
    )


@pytest.mark.parametrize(("target", "weight"), [("event", None), ("amount", "w")])
def test_a_finished_member_is_as_good_as_one_fitted_to_the_whole_table(path, target, weight):
    sample, before = validated(path, target, weight)
    after = finish(before, sample)
    table, new = pl.read_parquet(path), many_levels(5000, seed=1)
    options = StackOptions(learners=["additive"])
    whole = train(options.study(table["x", "shop"], table[target], weight and table[weight]), options)

    def error(model):
        means = model.predict_proba(new)[:, 1] if target == "event" else model.predict(new)
        return np.mean((means - new[f"true_{target}"].to_numpy()) ** 2)

    assert error(after.model) < min(1.5 * error(whole), error(before.model) / 3)
    assert after.metrics == before.metrics
    finishing = after.to_dict()["data"]["sampled"]["finishing"]
    assert finishing["kept"] and finishing["rows"] + finishing["check_rows"] == table.height
    assert after.notes[-1] == after.model.notes[-1] and after.notes[-1].kind == "finished"


def test_finished_rates_of_a_large_category_are_nearer_the_truth(tmp_path):
    many_levels(20_000, levels=130).write_parquet(tmp_path / "t.parquet")
    sample, before = validated(tmp_path / "t.parquet", "amount", outcome="auto", decline="shop")
    after, new = finish(before, sample), many_levels(5000, seed=1, levels=130)
    errors = [
        np.mean((one.model.predict(new) - new["true_amount"].to_numpy()) ** 2) for one in (before, after)
    ]
    assert after.to_dict()["data"]["sampled"]["finishing"]["part"] == "rates"
    assert errors[1] < 0.7 * errors[0]
    after.model.save(tmp_path / "m.steady")
    assert np.array_equal(load(tmp_path / "m.steady").predict(new), after.model.predict(new))


def test_a_refit_that_the_check_does_not_bear_out_is_undone(path, tmp_path):
    table = pl.read_parquet(path)
    table.write_parquet(tmp_path / "t.parquet")
    sample, before = validated(tmp_path / "t.parquet", "event")
    # The same lots fall to the same places, so this spoils only the rows that the refit sums.
    lots = np.random.default_rng(sample.source.drawing.seed).random(table.height)
    spoilt = pl.Series(lots < 1 - sample.table.height / table.height)
    table.with_columns(pl.col("event") ^ spoilt).write_parquet(tmp_path / "t.parquet")
    after = finish(before, sample)
    assert after.model.stack is before.model.stack
    assert after.to_dict()["data"]["sampled"]["finishing"]["gain"] < 0


@pytest.mark.parametrize("options", [{"time": "days"}, {"follow_up": "days", "horizon": 0.5}])
def test_a_fit_that_is_no_plain_sum_is_left_alone(path, options):
    sample, result = validated(path, "event", **options)
    assert finish(result, sample) is result


def test_the_commands_say_what_was_done_and_know_the_training_table(path, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    budget = ["--memory", "704MB", "--json"]
    line = "--target rare --columns x --learners logistic --folds 2 --weight w --weights-as counts"
    assert run(["train", path, *line.split(), *budget]) == 0
    trained = json.loads(capfd.readouterr().out)
    assert run(["evaluate", "table.steady", path, *budget]) == 0
    evaluated = json.loads(capfd.readouterr().out)
    for result in (trained, evaluated):
        sampled = result["data"]["sampled"]
        assert result["rows"] == sampled["rows"] < sampled["table_rows"] == 12_000
        assert sampled["weighted"] and "inverse of its probability" in json.dumps(result["methods"])
    assert evaluated["shift"]["same_table"]
    table = pl.read_parquet(path)
    assert load("table.steady").predict_proba(table)[:, 1].mean() == pytest.approx(
        table["rare"].mean(), rel=0.2
    )


def test_no_output_replaces_a_file_of_the_folder(path, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    assert run(["train", path.parent, "--target", "event", "-o", path]) == 2
    assert "it is an input file" in capfd.readouterr().err


@pytest.mark.parametrize(("memory", "side_by_side"), [("1GB", False), ("4GB", True)])
def test_outer_folds_run_side_by_side_only_where_the_budget_has_room(path, memory, side_by_side):
    running, counts = [], []

    def counted(design, task):
        running.append(None)
        sleep(0.1)
        counts.append(len(running))
        running.pop()
        return LEARNERS["lda"].run(design, task)

    table = read_sample(path, target="event", memory=memory, columns=["x"]).table
    options = StackOptions(learners=[replace(LEARNERS["lda"], name="counted", run=counted)], n_jobs=4)
    validate(options, table.select("x"), table["event"], cv=4)
    assert (max(counts) > 1) == side_by_side


def test_a_fit_frees_its_trees_without_the_garbage_collector(path):
    table, options = pl.read_parquet(path)[:500], StackOptions(learners=["trees", "network"], n_jobs=1)
    gc.collect()
    gc.disable()
    try:
        validate(options, table.select("x"), table["event"], cv=2)
        assert not [one for one in gc.get_objects() if type(one) is Booster]
    finally:
        gc.enable()
