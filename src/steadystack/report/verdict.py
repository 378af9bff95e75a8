"""What the figures come to, in plain words. Each finding is a short answer and the evidence for it."""

from statistics import NormalDist

from steadystack.notes import counted
from steadystack.report import Data
from steadystack.report.numbers import fixed, p_value, percent, span, with_span

_GRADES = ((0.9, "very well"), (0.8, "well"), (0.7, "moderately well"), (0.0, "only weakly"))
_SLIGHT = 0.1
"""On many rows any miscalibration is significant. A slope or an intercept must also be off by this."""


def verdict(data: Data) -> list[Data]:
    findings = [("discrimination", *_discrimination(data))]
    low = data["metrics"]["auc"]["low"]
    if (low is None or low > 0.5) and (calibration := _calibration(data)):
        findings.append(("calibration", *calibration))
    findings += [(test["against"], *_comparison(test)) for test in data.get("comparisons", [])]
    if data.get("stability"):
        findings.append(("stability", *_stability(data["stability"])))
    if data.get("shift"):
        findings.append(("shift", *_shift(data["shift"])))
    return [{"topic": topic, "answer": answer, "evidence": evidence} for topic, answer, evidence in findings]


def _discrimination(data: Data) -> tuple[str, str]:
    auc, two = data["metrics"]["auc"], len(data["classes"]) == 2
    right = (
        f"It labels {percent(data['metrics']['accuracy']['value'])} of rows correctly; always naming the "
        f"commonest class gets {percent(data['performance']['guessing']['accuracy'])}."
    )
    if auc["value"] is None:
        return "The scored rows hold one class only, so nothing shows how well classes are told apart.", right
    if auc["low"] is None:
        return "The scored rows are all in one group, so these figures have no intervals.", right
    figure = f"Its {'' if two else 'mean '}AUC is {fixed(auc['value'])} (95% interval {span(auc)})"
    if auc["low"] <= 0.5:
        return "The model is not shown to do better than chance.", f"{figure}, and chance is 0.5. {right}"
    grade = next(words for floor, words in _GRADES if auc["value"] >= floor)
    if not two:
        return f"The model tells the {len(data['classes'])} classes apart {grade}.", f"{figure}. {right}"
    other = next(label for label in data["classes"] if label != data["positive"])
    return f"The model tells “{data['positive']}” from “{other}” {grade}.", f"{figure}. {right}"


def _calibration(data: Data) -> tuple[str, str] | None:
    if len(data["classes"]) > 2:
        return _calibration_by_class(data["performance"]["classes"])
    slope, ratio = data["metrics"]["calibration_slope"], data["metrics"]["observed_expected"]
    intercept = data["metrics"]["calibration_intercept"]
    if None in (slope["low"], intercept["low"]):
        return None
    faults = {
        "too high on average": intercept["high"] < 0 and intercept["value"] < -_SLIGHT,
        "too low on average": intercept["low"] > 0 and intercept["value"] > _SLIGHT,
        "too extreme": slope["high"] < 1 and slope["value"] < 1 - _SLIGHT,
        "too cautious": slope["low"] > 1 and slope["value"] > 1 + _SLIGHT,
    }
    evidence = (
        f"The calibration slope is {with_span(slope, digits=2)} and observed over expected is "
        f"{with_span(ratio, digits=2)}; 1 is ideal for both."
    )
    if found := [fault for fault, shown in faults.items() if shown]:
        return f"Its probabilities are {' and '.join(found)}.", evidence
    if slope["high"] - slope["low"] > 1:
        return "These rows cannot settle whether its probabilities are reliable.", evidence
    return "Its probabilities are close to what was observed.", evidence


def _calibration_by_class(classes: list[Data]) -> tuple[str, str] | None:
    slopes = {one["label"]: one["calibration_slope"] for one in classes}
    if not (slopes := {label: slope for label, slope in slopes.items() if slope["low"] is not None}):
        return None
    values = [slope["value"] for slope in slopes.values()]
    evidence = f"Calibration slopes run from {fixed(min(values), 2)} to {fixed(max(values), 2)}; 1 is ideal."
    # Bonferroni's widening, or some one class among many would always be off by chance.
    wider = NormalDist().inv_cdf(1 - 0.025 / len(slopes)) / NormalDist().inv_cdf(0.975)
    margins = {name: max(_SLIGHT, wider * (s["high"] - s["value"])) for name, s in slopes.items()}
    off = [name for name, margin in margins.items() if abs(slopes[name]["value"] - 1) > margin]
    if off:
        which = f"{len(off)} of the classes" if len(off) > 1 else f"the class “{off[0]}”"
        return f"Its probabilities are too extreme or too cautious for {which}.", evidence
    return "No class’s probabilities are clearly too extreme or too cautious.", evidence


def _comparison(test: Data) -> tuple[str, str]:
    rival = (
        "plain logistic regression" if test["against"] == "baseline" else f"its best member, {test['name']}"
    )
    answer = {
        "better": f"The stack beats {rival}.",
        "worse": f"The stack does worse than {rival}.",
        "unclear": f"The stack is not shown to beat {rival}.",
    }[test["outcome"]]
    loss, p = test["log_loss"], p_value(test["log_loss"]["p"])
    evidence = f"The difference in log-loss is {with_span(loss, digits=4)}; below 0 favours the stack."
    if loss["p"] is not None:
        evidence = f"{evidence[:-1]} (paired test, p {p if p.startswith('<') else '= ' + p})."
    return answer, evidence


def _stability(stability: Data) -> tuple[str, str]:
    return (
        f"A row’s probability moves by {100 * stability['mean_move']:.1f} points in 100 between refits.",
        f"Over {counted(stability['refits'], 'bootstrap refit')}, "
        f"{percent(stability['labels_changed'])} of labels changed.",
    )


def _shift(shift: Data) -> tuple[str, str]:
    names, total = [column["name"] for column in shift["columns"] if column["shifted"]], len(shift["columns"])
    if not names:
        return "No column has clearly shifted from training.", "Any difference is small or within chance."
    return (
        f"{len(names):,} of {total:,} columns {'has' if len(names) == 1 else 'have'} shifted from training.",
        f"{'The most shifted: ' if len(names) > 3 else 'Shifted: '}{', '.join(names[:3])}.",
    )
