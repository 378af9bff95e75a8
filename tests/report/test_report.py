"""`validate` and `evaluate`: their data, their page and their summary."""

import json
import re
from html import unescape
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss, roc_auc_score

from steadystack import StackClassifier, evaluate, load, validate
from steadystack.cli.main import run
from steadystack.core.errors import SteadyError

AWKWARD = ["<script>alert(1)</script>", "$x^2$", "[bold]", "{{7*7}}", "年龄"]
QUICK = {"learners": ["logistic", "plain-lda"], "n_jobs": 1}


def patients(rows=160, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "patient_id": [f"P{seed}-{7919 * row:07d}" for row in range(rows)],
            "dose": random.normal(50, 10, rows),
            "age": random.normal(60, 8, rows),
            "site": random.choice(["north", "south"], rows),
        }
    )
    y = np.where((X["dose"] - 50) / 5 + random.logistic(size=rows) > 0.5, "ill", "well")
    return X, pd.Series(y, name="outcome")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text.append(data)


@pytest.fixture(scope="module")
def result():
    X, y = patients()
    return validate(
        StackClassifier(positive="ill", threshold=0.3, n_jobs=1), X, y, subgroup="site", stability=4
    )


@pytest.fixture(scope="module")
def page(result):
    return result.to_html()


def test_the_data_is_json_with_intervals_for_the_stack_and_each_member(result):
    data = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert (data["rows"], data["classes"], data["positive"]) == (160, ["ill", "well"], "ill")
    assert data["columns"] == {"used": ["dose", "age", "site"], "dropped": {"patient_id": "identifier"}}
    assert data["validation"]["repeats"] == 3
    for figures in (data["metrics"], data["baseline"]["metrics"], *(m["metrics"] for m in data["members"])):
        for name in ("auc", "accuracy", "log_loss", "brier"):
            assert figures[name]["low"] < figures[name]["value"] < figures[name]["high"]
    assert sum(member["weight"] for member in data["members"]) == pytest.approx(1)
    assert data["explanation"]["importance"][0]["name"] == data["explanation"]["effects"][0]["name"] == "dose"
    assert sum(level["rows"] for level in data["subgroups"]["levels"]) == 160
    assert 0 < data["stability"]["mean_move"] < 0.2


def test_the_threshold_sets_the_confusion_matrix_and_the_marked_row(result):
    data = result.to_dict()
    (found, missed), _ = data["performance"]["confusion"]
    (marked,) = [row for row in data["performance"]["curves"][0]["thresholds"] if row["in_use"]]
    assert marked["threshold"] == 0.3
    assert f"It finds {found / (found + missed):.0%} of “ill” rows" in result.summary()
    assert marked["sensitivity"] == data["metrics"]["sensitivity"]
    assert marked["sensitivity"]["value"] == pytest.approx(found / (found + missed))


def test_a_stack_is_not_said_to_beat_the_equation_on_a_linear_truth(result):
    assert "The stack is not shown to beat one readable equation. --preset equation" in result.summary()


def test_a_stack_is_said_to_beat_the_equation_where_columns_interact():
    X = np.random.default_rng(0).normal(size=(200, 2))
    found = validate(StackClassifier(learners=["logistic", "knn"]), X, X[:, 0] * X[:, 1] > 0, cv=4)
    assert "The stack beats one readable equation." in found.summary()


@pytest.mark.parametrize("preset", ["auto", "paper"])
def test_noise_is_called_chance(preset):
    X, y = np.random.default_rng(1).normal(size=(60, 120)), np.arange(60) % 2
    found = validate(StackClassifier(preset=preset, n_jobs=1), X, y, cv=5)
    assert found.summary().startswith("The model is not shown to do better than chance.")
    assert found.metrics["auc"]["low"] < 0.5 < found.metrics["auc"]["high"]
    page = found.to_html()
    assert "60 rows cannot determine 120 parameters" in page
    assert len(set(re.findall(r">x\d+<", page))) <= 45


def test_the_page_is_self_contained_and_has_no_script(page):
    parsed = Page(page)
    assert not {"script", "link", "img", "iframe"} & set(parsed.tags)
    links = [value for name, value in parsed.attributes if name in ("href", "xlink:href", "src")]
    anchors = {value for name, value in parsed.attributes if name == "id"}
    assert links and all(link[0] == "#" and link[1:] in anchors for link in links)


def test_the_report_holds_no_identifier_and_no_row(result, page):
    X, _ = patients()
    text = page + json.dumps(result.to_dict())
    assert not any(name in text for name in X["patient_id"])
    # A percentile may be some row's value, but no two cells of a row stand in the report.
    assert not any(f"{row.dose:.6f}"[:-1] in text and f"{row.age:.6f}"[:-1] in text for row in X.itertuples())


def test_a_kept_identifier_and_rare_levels_are_not_named():
    X, y = patients(240)
    X["patient_id"] = np.repeat(X["patient_id"][:40].to_numpy(), 6)
    X.loc[:1, "site"] = "Dr Solo"
    found = validate(StackClassifier(keep=["patient_id"], **QUICK), X, y, cv=3, subgroup="site")
    text = found.to_html() + json.dumps(found.to_dict())
    assert "Dr Solo" not in text and "P0-" not in text


def test_users_text_stays_text(tmp_path, capsys, monkeypatch):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(150, 5)), columns=AWKWARD)
    y = np.where(X.sum(axis=1) + random.normal(size=150) > 0, "<b>是</b>", "$no$ [red]")
    X.assign(**{"<i>": y, "{{s}}": random.choice(["<u>", "[/]"], 150)}).to_csv(
        tmp_path / "t.csv", index=False
    )
    monkeypatch.chdir(tmp_path)
    assert run(["train", "t.csv", "--target", "<i>", "--subgroup", "{{s}}", "--learners", "logistic"]) == 0
    page = (tmp_path / "t.html").read_text(encoding="utf-8")
    assert not {"script", "u"} & set(Page(page).tags) and "<b>是" not in page
    in_charts = {unescape(text) for text in re.findall(r"<text[^>]*>([^<]*)</text>", page)}
    assert set(AWKWARD) <= in_charts
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("<b>是</b>", "$no$ [red]", "By {{s}}", "  [/]"))


def test_a_notebook_gets_the_page_in_a_frame(result, page, tmp_path):
    assert dict(Page(result._repr_html_()).attributes)["srcdoc"] == page
    assert result.to_html(tmp_path / "r.html") == (tmp_path / "r.html").read_text(encoding="utf-8")


def test_the_result_does_not_depend_on_threads_or_row_order():
    X, y = patients(90)
    order = np.random.default_rng(0).permutation(90)
    first = validate(StackClassifier(n_jobs=1), X, y, cv=3, stability=2).to_dict()
    assert validate(StackClassifier(n_jobs=3), X, y, cv=3, stability=2).to_dict() == first
    shuffled = validate(StackClassifier(n_jobs=1), X.iloc[order], y.iloc[order], cv=3, stability=2).to_dict()
    assert shuffled["metrics"]["log_loss"] == pytest.approx(first["metrics"]["log_loss"])
    assert shuffled["stability"]["mean_move"] == pytest.approx(first["stability"]["mean_move"])
    assert shuffled["explanation"]["importance"][0] == pytest.approx(first["explanation"]["importance"][0])
    assert shuffled["methods"]["checksum"] == first["methods"]["checksum"]


def test_the_scale_of_the_weights_does_not_narrow_the_odds_ratios():
    (X, y), weights = patients(), np.arange(160) % 3 + 1
    small, large = (
        validate(StackClassifier(**QUICK), X, y, scale * weights, cv=2).to_dict()["explanation"][
            "odds_ratios"
        ]
        for scale in (0.1, 1000)
    )
    assert large["errors"] == "sandwich"
    assert large["terms"][0]["odds_ratio"] == pytest.approx(small["terms"][0]["odds_ratio"])


def test_an_odds_ratio_is_per_a_unit_that_suits_its_column():
    X, y = patients()
    small, large = (
        validate(StackClassifier(**QUICK), X.assign(dose=X["dose"] * scale), y, cv=2).to_dict()["explanation"]
        for scale in (0.5, 50_000)
    )
    one, other = (found["odds_ratios"]["terms"][0] for found in (small, large))
    assert (one["column"], one["unit"], other["unit"]) == ("dose", 1, 100_000)
    assert other["odds_ratio"] == pytest.approx(one["odds_ratio"])


def test_characteristics_count_missing_cells_and_two_valued_numbers_by_class():
    X, y = patients()
    X["sex"] = np.arange(160) % 2 + 1
    X.loc[np.flatnonzero(y == "ill")[:12], "age"] = np.nan
    found = validate(StackClassifier(**QUICK), X, y, cv=2).to_dict()["data"]["characteristics"]
    columns = {column["name"]: column for column in found["columns"]}
    assert columns["age"]["missing"]["rows"] == [12, 12, 0]
    assert [(level["level"], level["rows"][0]) for level in columns["sex"]["levels"]] == [
        ("1", 80),
        ("2", 80),
    ]


def test_the_paper_preset_shows_its_own_steps():
    X, y = patients()
    page = validate(StackClassifier(preset="paper"), X, y, cv=3).to_html()
    assert all(text in page for text in ("Selected columns", "p, drop-one", "principal component", "Kappa"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subgroup": "patient_id"}, "is an identifier"),
        ({"subgroup": "cite"}, "site"),
        ({"subgroup": [1, 2]}, "subgroup has 2"),
        ({"stability": -1}, "number of refits"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(SteadyError, match=message):
        validate(StackClassifier(**QUICK), *patients(), **options)


def test_evaluate_scores_the_saved_model_and_finds_the_shifted_column(result, tmp_path):
    result.model.save(tmp_path / "m.steady")
    model, (X, y) = load(tmp_path / "m.steady"), patients(300, seed=1)
    X["age"] += 12
    weights = np.random.default_rng(0).uniform(0.5, 2, 300)
    found = evaluate(model, X, y, sample_weight=weights, subgroup="age")
    p, data = model.predict_proba(X), found.to_dict()
    assert data["metrics"]["auc"]["value"] == pytest.approx(roc_auc_score(y, p[:, 1], sample_weight=weights))
    assert data["metrics"]["log_loss"]["value"] == pytest.approx(log_loss(y, p, sample_weight=weights))
    assert [column["name"] for column in data["shift"]["columns"] if column["shifted"]] == ["age"]
    assert len(data["subgroups"]["levels"]) == 4
    assert all(
        text in found.to_html() for text in ("Shift from training", "Decision curve", "1 of 3 columns")
    )


def test_evaluate_warns_of_the_training_table(result):
    assert "looks like the training table" in evaluate(result.model, *patients()).to_dict()["warnings"][0]


@pytest.mark.parametrize("duty", ["sample_weight", "groups"])
def test_the_training_table_is_known_without_its_weights_or_groups(duty):
    X, y = patients()
    model = StackClassifier(**QUICK).fit(X, y, **{duty: 1 + np.arange(160) % 40})
    tables = (X[::-1], y[::-1]), patients(seed=1)
    assert [evaluate(model, *table).to_dict()["shift"]["same_table"] for table in tables] == [True, False]


def test_evaluate_keeps_a_repeated_patient_from_narrowing_its_intervals(result):
    X, y = patients(100, seed=2)
    rows = np.repeat(np.arange(100), 4)
    visits = X.iloc[rows].assign(age=X["age"].to_numpy()[rows] + np.arange(400) * 1e-6)
    once, often = (
        evaluate(result.model, *table).metrics["auc"] for table in ((X, y), (visits, y.iloc[rows]))
    )
    assert often["high"] - often["low"] == pytest.approx(once["high"] - once["low"], rel=0.1)


@pytest.mark.parametrize("rows", [1, 30])
def test_evaluate_copes_with_one_class(result, rows):
    X, y = patients(seed=3)
    found = evaluate(result.model, X[y == "ill"][:rows], y[y == "ill"][:rows])
    assert found.metrics["auc"]["value"] is None
    assert "one class only" in found.to_html()


def test_evaluate_names_labels_that_were_swapped(result):
    X, y = patients(seed=4)
    found = evaluate(result.model, X, y.map({"ill": "well", "well": "ill"}))
    assert found.summary().startswith("The model does worse than chance")


def test_evaluate_finds_that_one_of_three_classes_has_become_rarer():
    random = np.random.default_rng(0)
    y = np.arange(3000) % 3
    X = np.eye(3)[y] + random.normal(size=(3000, 3))
    model = StackClassifier(**QUICK).fit(X[:1500], y[:1500])
    same, fewer = np.arange(1500, 3000), 1500 + np.flatnonzero((y[1500:] > 0) | (np.arange(1500) % 15 == 0))
    assert "clearly off" not in evaluate(model, X[same], y[same]).summary()
    assert (
        "probabilities are clearly off for 3 of the classes." in evaluate(model, X[fewer], y[fewer]).summary()
    )


def test_evaluate_needs_a_fitted_model():
    with pytest.raises(SteadyError, match="fit or load first"):
        evaluate(StackClassifier(), *patients())


@pytest.mark.slow
@settings(max_examples=12)
@given(
    st.integers(4, 40),
    st.integers(2, 4),
    st.sampled_from(["", "groups", "time", "sample_weight"]),
    st.integers(0, 99),
)
def test_any_small_table_of_two_or_more_classes_gives_a_report(rows, classes, extra, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"a": random.normal(size=rows).round(1), "b": random.choice(["p", "q", None], rows)})
    y = random.choice(classes, rows, p=random.dirichlet(np.ones(classes)))
    extras = {extra: random.integers(1, 6, rows)} if extra else {}
    if len(set(y)) == 1:
        with pytest.raises(SteadyError, match="one class"):
            validate(StackClassifier(**QUICK), X, y, **extras)
        return
    found = validate(StackClassifier(**QUICK), X, y, stability=2, **extras)
    assert not {"learner-failed", "fold-failed"} & {note.kind for note in found.notes}
    json.dumps(found.to_dict(), allow_nan=False)
    assert not re.search(r"\b(nan|None|inf)\b", " ".join(Page(found.to_html()).text))


def test_a_duration_is_shown_with_its_unit():
    X, y = patients()
    X = X.assign(dose=pd.to_timedelta(X["dose"].round(), unit="h"))
    found = validate(StackClassifier(**QUICK), X, y, cv=2)
    text = " ".join("".join(Page(found.to_html()).text).split())
    assert "dose in days" in text and "dose per 1 day" in text and "age in days" not in text
    assert "dose, in days" in found.to_html()
    assert "median, in days" in evaluate(found.model, X[:80], y[:80]).to_html()


@pytest.mark.parametrize(
    ("rows", "kinds"), [(5, {"learner-declined"}), (8, {"fold-failed"}), (16, set())]
)  # The networks need two rows per column, and an outer fold trains on half of the rows.
def test_a_member_that_is_missing_anywhere_gets_one_note(rows, kinds):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(10 * rows, 30)), np.arange(10 * rows) % 2
    found = validate(StackClassifier(learners=["lda", "network"]), X, y, cv=2)
    notes = [note for note in found.notes if note.kind in ("learner-declined", "fold-failed")]
    assert {note.kind for note in notes} == kinds and all("network" in note.text for note in notes)
