"""The methods in words, written from what ran, and what is needed to run it again."""

import hashlib
import platform
from collections.abc import Iterable
from importlib.metadata import version

import numpy as np

from steadystack.notes import counted
from steadystack.report import Data
from steadystack.report.checklist import checklist
from steadystack.report.numbers import percent
from steadystack.sample import Sample, row_hashes

_COMBINERS = {
    "blend": "a logistic meta-learner on their held-out log-probabilities, with non-negative weights",
    "pca-logistic": "a ridge logistic meta-learner on principal components of their held-out probabilities",
    "average": "a logistic meta-learner on their mean probability",
    "vote": "a majority vote",
}


def methods(data: Data, sample: Sample, seed: int) -> Data:
    paragraphs = [
        _table(data),
        _model(data) if data["kind"] == "validation" else _trained(data),
        _scoring(data),
    ]
    versions = {name: version(name) for name in ("steadystack", "numpy", "scipy", "numba")}
    return {
        "paragraphs": [" ".join(filter(None, sentences)) for sentences in paragraphs],
        "versions": versions | {"Python": platform.python_version()},
        "seed": seed,
        "checksum": checksum(sample),
        "checklist": checklist(data),
    }


def checksum(sample: Sample) -> str:
    """The same for the same rows, labels and weights, in any order and from any file format."""
    hashes = row_hashes(sample.cells)
    order, digest = np.lexsort((sample.weights, sample.y, hashes)), hashlib.sha256()
    for start in range(0, len(order), 4096):
        rows = order[start : start + 4096]
        block = np.c_[sample.cells[rows], sample.y[rows], sample.weights[rows]]
        digest.update(np.where(np.isnan(block), np.nan, block + 0.0).astype("<f8").tobytes())
    return digest.hexdigest()


def _series(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def _table(data: Data) -> list[str]:
    table, positive = data["data"], data["positive"]
    outcome = f"{len(data['classes'])} classes"
    if len(data["classes"]) == 2:
        events = table["class_rows"][data["classes"].index(positive)]
        outcome = f"“{positive}” in {events:,}, or {percent(events / data['rows'])}"
    groups = f" in {counted(table['groups'], 'group')}" if table["groups"] else ""
    left_out = table["rows_in"] - data["rows"]
    return [
        f"We analysed {counted(data['rows'], 'row')}{groups}, predicting “{data['target']}” ({outcome}) from "
        f"{counted(len(data['columns']['used']), 'predictor')}.",
        f"We excluded {counted(left_out, 'row')} with a missing outcome or a weight of zero."
        * (left_out > 0),
        "Rows were weighted, and the weights were treated as sampling weights." * table["weighted"],
        f"Missing cells were {percent(table['missing'])} of the predictors’ values. They took the "
        "training median, or formed a level of their own, and were flagged to the model."
        if table["missing"]
        else "No predictor value was missing.",
    ]


def _model(data: Data) -> list[str]:
    stack, inner = data["stack"], data["stack"]["inner_folds"]
    selection = ""
    if stack["selection"] is not None:
        selection = (
            "Predictors were chosen by correlation-based feature selection with a genetic search, afresh in "
            f"every fold; the final model kept {sum(column['selected'] for column in stack['selection']):,}."
        )
    if not data["members"]:
        return [selection, "No predictor was found informative, so the model predicts the class frequencies."]
    folds = "leave-one-out predictions"
    if inner["kind"] != "leave-one-out":
        folds = f"predictions of {inner['count']:,} inner folds ({inner['kind']})"
    return [
        selection,
        f"We stacked {counted(len(data['members']), 'learner')} with steadystack (preset {stack['preset']}): "
        f"{'; '.join(member['title'] for member in data['members'])}.",
        f"Each was tuned by log-loss on the {folds}.",
        "Members that failed a likelihood-ratio test (p > 0.05) were dropped, but never the best."
        * ("p_values" in stack["combiner"]),
        f"The members were combined by {_COMBINERS[stack['combine']]}.",
        "Classes were not resampled or rebalanced.",
    ]


def _trained(data: Data) -> list[str]:
    return [
        f"The model, a stack of {counted(len(data['members']), 'learner')}, had been trained with "
        f"steadystack on {counted(data['shift']['training_rows'], 'row')}.",
        "It was applied without refitting or recalibration.",
        "Each predictor was compared with training by the population stability index.",
    ]


def _scoring(data: Data) -> list[str]:
    table, nested = data["data"], data["kind"] == "validation"
    rule = "Each row was given its likeliest class."
    if data["threshold"] is not None:
        rule = f"Rows were labelled “{data['positive']}” from a probability of {data['threshold']:g}."
    common = [
        "We report the area under the ROC curve (AUC"
        + ", the mean of each class against the rest" * (len(data["classes"]) > 2)
        + "), accuracy, log-loss, the Brier score, calibration and net benefit.",
        rule,
        "The 95% intervals come from influence functions (for the AUC, DeLong’s method)"
        + ", clustered by group" * bool(table["groups"])
        + ", in Wilson’s form for proportions and for an AUC near 1, and on the log scale for losses.",
        f"Figures were also computed for each level of {data['subgroups']['name']}."
        if data["subgroups"]
        else "",
    ]
    if not nested:
        return common
    plan = data["validation"]
    rivals = ["the member with the best held-out log-loss"] * (len(data["comparisons"]) > 1)
    rivals.append(
        "a logistic regression on all predictors (standardised, ridge penalty C = 1"
        + ", fitted on a random part of each fold’s training rows" * data["baseline"]["thinned"]
        + ")"
    )
    return [
        f"Performance was estimated by nested {plan['description']}.",
        "Imputation, scaling, selection, tuning and combining were done afresh on each fold’s training rows.",
        "The rows of a group stayed on one side of every split."
        * (bool(table["groups"]) and plan["own_folds"]),
        *common,
        "Variances were multiplied by 1 + 100/n, and at most by 2, because the folds share training rows.",
        "For the AUC, rows were compared within their fold wherever the folds allowed it.",
        "Figures are means over the repeats, whose variance was added to that of the intervals."
        * (plan["repeats"] > 1),
        f"Paired tests of log-loss and AUC compared the stack with {_series(rivals)}, on the same folds.",
        "Importance was the rise in held-out log-loss on shuffling a predictor.",
        f"For stability, it was all repeated on {counted(data['stability']['refits'], 'bootstrap sample')}."
        if data["stability"]
        else "",
    ]
