"""The pages of `compare` and `reproduce paper`."""

from typing import Any

from steadystack.report import Data, comparison_text
from steadystack.report.fold_charts import box_plot, scatter_matrix
from steadystack.report.page import render
from steadystack.report.style import chart_style, svg

_LEAST_FOLDS = 3


def comparison_page(data: Data, template: str = "comparison.html", **context: Any) -> str:
    with chart_style():
        charts = [_charts(table) for table in data["tables"]]
    return render(template, data=data, charts=charts, text=comparison_text, **context)


def _charts(table: Data) -> Data:
    charts: Data = {"rivals": [], "members": [], "scatter": None}
    if table["validation"]["folds"] < _LEAST_FOLDS:
        return charts
    names = [one["title"].removesuffix(" (stand-in)") for one in table["classifiers"]]
    for measure, title in (("accuracy", "Accuracy"), ("log_loss", "Log-loss (lower is better)")):
        values = [one["by_fold"][measure] for one in table["classifiers"]]
        charts["rivals"].append(svg(box_plot(names, values, title), f"{title} by fold"))
    if (paper := table["paper"]) and len(paper["members"]) > 1:
        own = next(one["by_fold"] for one in table["classifiers"] if one["name"] == "paper")
        for measure, values in paper["by_fold"].items():
            figure = box_plot(["stack", *paper["members"]], [own[measure], *values], measure.capitalize())
            charts["members"].append(svg(figure, f"The members’ {measure} by fold"))
        figure = scatter_matrix(paper["members"], paper["by_fold"]["accuracy"])
        charts["scatter"] = svg(figure, "The members’ accuracy against each other")
    return charts
