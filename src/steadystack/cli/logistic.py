"""`steadystack logistic`: a plain logistic regression and its odds ratios."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from steadystack.cli import options as shared
from steadystack.cli.options import Inputs, listed, option, read_inputs
from steadystack.cli.terminal import plain, print_json, progress, say, show_notes
from steadystack.errors import SteadyError
from steadystack.tables.output import check_writable

if TYPE_CHECKING:
    import polars as pl

    from steadystack.api.regression import LogisticModel

Test = Annotated[str | None, option("Score the model on this labelled table.", "DATA", "Results")]
Plot = Annotated[Path | None, option("Draw the decision line of two columns.", "FILE", "Results")]
Columns = Annotated[list[str] | None, option("Use only these columns.", "COLS", "Model")]
SolverName = Annotated[str, option("Newton's method, or gradient descent.", "newton|gd", "Model")]
Stepwise = Annotated[bool, option("Choose the columns by AIC.", None, "Model", "--stepwise")]
Rate = Annotated[float, option("The step size. 0.001 by default.", "X", "Gradient descent")]
Steps = Annotated[int, option("The number of steps. 500 by default.", "N", "Gradient descent")]
Init = Annotated[float, option("Every weight's first value. 1 by default.", "X", "Gradient descent")]


def command(
    data: shared.Data,
    target: shared.Target,
    columns: Columns = None,
    stepwise: Stepwise = False,
    solver: SolverName = "newton",
    learning_rate: Rate = 0.001,
    max_iter: Steps = 500,
    init: Init = 1.0,
    test: Test = None,
    plot: Plot = None,
    json: shared.Json = False,
    positive: shared.Positive = None,
    group: shared.Group = None,
    time: shared.Time = None,
    weight: shared.Weight = None,
    drop: shared.Drop = None,
    keep: shared.Keep = None,
    categorical: shared.Categorical = None,
    sheet: shared.Sheet = None,
    encoding: shared.Encoding = None,
    decimal: shared.Decimal = None,
) -> None:
    """Fit a plain logistic regression, and print its odds ratios."""
    if plot is not None:
        check_writable(plot, inputs=[data, test or data])
        from steadystack.report.logistic_charts import picture_format

        picture_format(plot)

    from steadystack.api.regression import Solver, fit_regression
    from steadystack.report.odds_text import describe, describe_test

    how = Solver(solver, stepwise, learning_rate, max_iter, init)
    with progress("Fitting"):
        inputs = read_inputs(
            data, target, sheet=sheet, encoding=encoding, decimal=decimal, positive=positive, group=group,
            time=time, weight=weight, drop=drop, keep=keep, categorical=categorical,
        )  # fmt: skip
        model = fit_regression(_only(inputs, columns).study(), how, grouped=group is not None)
        result, shown = model.to_dict(), (inputs.X, inputs.y)
        if test is not None:
            table, y = _read_test(test, model, sheet=sheet, encoding=encoding, decimal=decimal)
            result["test"] = model.test(table, y, _if_present(table, weight), _if_present(table, group))
            shown = table, y
        if plot is not None:
            model.plot(*shown, plot)
    if json:
        print_json(result)
    else:
        lines = describe(result) + ([] if test is None else ["", *describe_test(result["test"])])
        print("\n".join(map(plain, lines)), flush=True)
    show_notes(model.notes)
    for text in result["test"]["notes"] if test is not None else ():
        say(f"Note: in the test table: {text}")
    if plot is not None:
        say(f"Wrote {plot}.")


def _only(inputs: Inputs, columns: list[str] | None) -> Inputs:
    from steadystack.tables.names import find_column, quoted

    if not columns:
        return inputs
    names = [*inputs.X.columns, inputs.y.name]
    wanted = tuple(find_column(name, names) for name in listed(columns, names))
    if inputs.y.name in wanted:
        raise SteadyError(f"{quoted(inputs.y.name)} is the target, so it cannot also be given to --columns.")
    others = [name for name in inputs.X.columns if name not in wanted]
    categorical = tuple(name for name in inputs.categorical if name in wanted)
    return replace(inputs, drop=(*inputs.drop, *others), keep=wanted, categorical=categorical)


def _read_test(path: str, model: "LogisticModel", **reading: Any) -> tuple["pl.DataFrame", "pl.Series"]:
    """By the model's own schema, so that no column is typed afresh."""
    import polars as pl

    from steadystack.tables.read import read_batches

    names = [*model.schema.names, model.target.name]
    table = pl.concat(read_batches(path, columns=names, numeric=model.schema.numeric, **reading))
    labels = shared.column_of(table, model.target.name)
    assert labels is not None
    return table, labels


def _if_present(table: "pl.DataFrame", name: str | None) -> "pl.Series | None":
    """A test table need not have the training table's weights or groups."""
    from steadystack.tables.names import positions

    (place,) = [None] if name is None else positions([name], table.columns)
    return None if place is None else table.to_series(place)
