import json

import polars as pl
import pytest

from steadystack.cli.main import run


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*words):
        status = run(words)
        return status, *capsys.readouterr()

    return call


def test_logistic_prints_the_table_and_json(command, bundled, reference):
    status, out, _ = command("logistic", bundled("pima"), "--target", "class")
    assert status == 0 and "Odds of pos against neg" in out and "AIC 741.45" in out
    found = json.loads(command("logistic", bundled("pima"), "--target", "class", "--stepwise", "--json")[1])
    assert found["aic"] == pytest.approx(reference("glm")["pima_step"]["aic"], abs=1e-6)
    assert found["stepwise"][1]["column"] == "triceps"


def test_logistic_tests_and_plots(command, bundled, tmp_path):
    table = pl.read_csv(bundled("breast-cancer")).rename({"cell_size": "$x^2$ [bold]"})
    table[:500].write_csv("train.csv")
    table[500:].select(reversed(table.columns)).write_csv("test.csv", separator=";")
    status, out, _ = command(
        "logistic", "train.csv", "--target", "class", "--columns", "$x^2$ [bold]", "cell_shape",
        "--solver", "gd", "--test", "test.csv", "--plot", "line.svg", "--json",
    )  # fmt: skip
    found = json.loads(out)
    assert status == 0 and found["rows"] == 500 and len(found["loss_history"]) == 501
    assert found["test"]["rows"] == 199 and found["test"]["metrics"]["auc"]["value"] > 0.97
    assert "$x^2$ [bold]" in (tmp_path / "line.svg").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["logistic", "--plot", "line.png"], "two numeric columns"),
        (["logistic", "--plot", "line.doc"], ".png, .svg or .pdf"),
        (["logistic", "--columns", "glucos"], "'glucose'"),
        (["logistic", "--columns", "class"], "is the target"),
        (["logistic", "--solver", "sgd"], "newton and gd"),
        (["logistic", "--solver", "gd", "--stepwise"], "needs the newton solver"),
        (["logistic", "--solver", "gd", "--max-iter", "0"], "above 0"),
        (["logistic", "--test", "absent.csv"], "absent.csv"),
        (["compare", "--folds", "1"], "at least 2"),
        (["compare", "--repeats", "0"], "above 0"),
        (["compare", "--report", "absent/page.html"], "does not exist"),
    ],
)
def test_a_mistake_is_one_message_and_no_file(command, bundled, tmp_path, words, message):
    status, out, err = command(words[0], bundled("pima"), "--target", "class", *words[1:])
    assert (status, out) == (2, "") and message in err
    assert not list(tmp_path.iterdir())


def test_compare_takes_several_tables(command, bundled, tmp_path):
    status, out, _ = command(
        "compare", bundled("pima"), bundled("house-votes"), "--target", "class",
        "--classifiers", "lda,cart", "--folds", "3", "--repeats", "1", "--report", "page.html",
    )  # fmt: skip
    assert status == 0 and "Mean rank over 2 tables" in out
    assert "house-votes" in (tmp_path / "page.html").read_text()


def test_reproduce_tutorial(command, tmp_path):
    found = json.loads(command("reproduce", "tutorial", "--json", "--report", "page.html")[1])
    expected = [-5.32254849526503, 0.6502885276214001, 0.8723222841029723]
    assert [term["coefficient"] for term in found["terms"]] == pytest.approx(expected, rel=0, abs=1e-9)
    assert (found["test"]["correct"], found["test"]["rows"]) == (164, 175)
    assert (tmp_path / "page.html").read_text().count("<svg") == 4


def test_reproduce_paper(command, tmp_path):
    status, out, _ = command("reproduce", "paper", "--quick", "--report", "page.html")
    assert status == 0
    for exhibit in (
        "Without selection",
        "Without PCA",
        "Bagged SVM (stand-in)",
        "random 80/20",
        "Components",
    ):
        assert exhibit in out
        assert exhibit in (tmp_path / "page.html").read_text()
