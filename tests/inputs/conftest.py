import io
import json
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

from steadystack.cli.main import run


@dataclass
class Terminal:
    """The command line, run in an empty folder."""

    capsys: object

    def __call__(self, *words):
        status = run(words)
        return (status, *self.capsys.readouterr())

    def saved(self, table, name="table.csv"):
        if not isinstance(table, pl.DataFrame):
            return table
        table.write_csv(name)
        return name

    def train(self, table, *options, target="y"):
        """Train one quick learner into model.steady, and give the JSON result."""
        quick = () if "--preset" in options else ("--learners", "logistic")
        files = ("-o", "model.steady", "--report", "report.html", "--json", "--jobs", 1)
        status, out, err = self("train", self.saved(table), "--target", target, *files, *quick, *options)
        assert status == 0, err
        return json.loads(out)

    def predict(self, table):
        """The predictions, as text, and the notes."""
        status, out, err = self("predict", "model.steady", self.saved(table, "new.csv"))
        assert status == 0, err
        return pl.read_csv(io.StringIO(out), infer_schema=False), " ".join(err.split())

    def refusal(self, *words):
        status, out, err = self(*words)
        assert (status, out) == (2, "")
        assert "Traceback" not in err
        assert len(err.strip().splitlines()) == 1
        return err


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Terminal(capsys)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def clinic(rng):
    """80 patients whose outcome `y` depends on `dose` and `ward`."""
    dose, ward = rng.gamma(4, 2, 80).round(2), rng.choice(["east", "west", "Zürich"], 80)
    risk = (dose - 8) / 3 + (ward == "east") + rng.logistic(size=80)
    income = rng.choice(np.arange(500, 90_000), 80, replace=False)
    return pl.DataFrame(
        {"dose": dose, "income": income, "ward": ward, "y": np.where(risk > 0.5, "yes", "no")}
    )
