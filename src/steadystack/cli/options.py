"""The options that several commands share, and reading DATA as they direct.

`--help` imports this file, so everything heavy is imported where it is used.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from steadystack.errors import SteadyError

if TYPE_CHECKING:
    import polars as pl

    from steadystack.features.study import Study


def option(text: str, metavar: str | None = None, panel: str | None = None, *names: str) -> Any:
    """`metavar` names the value in the help; a flag has none."""
    return Option(*names, help=text, metavar=metavar or " ", rich_help_panel=panel, show_default=False)


Data = Annotated[
    str,
    Argument(metavar="DATA", help="A table: CSV, Excel, Parquet, ARFF, SPSS, Stata or SAS; - reads stdin."),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file that train wrote.")]
Target = Annotated[str, option("The column to predict.", "COL")]

Sheet = Annotated[str | None, option("The sheet of a workbook.", "NAME", "Reading")]
Encoding = Annotated[str | None, option("The text encoding, such as cp1252.", "NAME", "Reading")]
Decimal = Annotated[str | None, option("The decimal mark, where a file leaves it open.", ".|,", "Reading")]

Positive = Annotated[str | None, option("The class that counts as the event.", "LABEL", "Columns")]
Group = Annotated[str | None, option("Keep rows with equal values together in splits.", "COL", "Columns")]
Time = Annotated[str | None, option("Predict rows from earlier rows only.", "COL", "Columns")]
Weight = Annotated[str | None, option("Weight each row by this column.", "COL", "Columns")]
Drop = Annotated[list[str] | None, option("Leave a column out. Repeat for more.", "COL", "Columns")]
Keep = Annotated[list[str] | None, option("Use a column that would be left out.", "COL", "Columns")]
Categorical = Annotated[list[str] | None, option("Read a column's values as levels.", "COL", "Columns")]
Subgroup = Annotated[str | None, option("Repeat the headline figures by level.", "COL", "Results")]

Report = Annotated[Path | None, option("Where to write the report.", "HTML", "Results")]
Json = Annotated[bool, option("Print the results as one JSON object.", None, "Results", "--json")]

Seed = Annotated[int, option("The seed of every random choice. 0 by default.", "N", "Running")]
Jobs = Annotated[int | None, option("How many cores to use. All by default.", "N", "Running")]
Cluster = Annotated[str | None, option("The scheduler of a trusted Dask cluster.", "ADDRESS", "Running")]


def listed(words: Sequence[str] | None, columns: Sequence[str] = ()) -> tuple[str, ...]:
    """The values of a repeated option, split at commas, except where a value is the name of a column."""
    whole = {name.strip().casefold() for name in columns}
    parts = ([word] if word.strip().casefold() in whole else word.split(",") for word in words or ())
    return tuple(name.strip() for names in parts for name in names if name.strip())


def column_of(table: "pl.DataFrame", name: str | None) -> "pl.Series | None":
    """The column that an option names, if it was given."""
    from steadystack.tables.names import find_column

    return None if name is None else table[find_column(name, table.columns)]


@dataclass(frozen=True)
class Inputs:
    """A table, taken apart as the library's calls want it."""

    X: "pl.DataFrame"
    """Every column but the target. Those that give weights, groups or time are named in `drop`."""
    y: "pl.Series"
    sample_weight: "pl.Series | None"
    groups: "pl.Series | None"
    time: "pl.Series | None"
    positive: str | None
    drop: tuple[str, ...]
    keep: tuple[str, ...]
    categorical: tuple[str, ...]

    def study(self) -> "Study":
        from steadystack.features.study import prepare

        return prepare(**vars(self))


def read_inputs(
    data: str | Path,
    target: str,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    positive: str | None = None,
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    drop: Sequence[str] | None = None,
    keep: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
) -> Inputs:
    from steadystack.tables.names import find_column
    from steadystack.tables.read import read_table

    as_text = [*(categorical or ()), *listed(categorical), *([] if group is None else [group])]
    table = read_table(data, target=target, sheet=sheet, encoding=encoding, decimal=decimal, as_text=as_text)
    y = table[find_column(target, table.columns)]

    def predictors(flag: str, words: Sequence[str] | None) -> tuple[str, ...]:
        names = tuple(find_column(name, table.columns) for name in listed(words, table.columns))
        if y.name in names:
            raise SteadyError(f"'{y.name}' is the target, so it cannot also be given to {flag}.")
        return names

    kept = predictors("--keep", keep)
    roles = {"--weight": weight, "--group": group, "--time": time}
    taken = [name for flag, word in roles.items() if word is not None for name in predictors(flag, [word])]
    return Inputs(
        table.drop(y.name),
        y,
        column_of(table, weight),
        column_of(table, group),
        column_of(table, time),
        positive,
        (*predictors("--drop", drop), *(name for name in taken if name not in kept)),
        kept,
        tuple(
            find_column(name, table.columns) for name in listed(categorical, table.columns) if name != y.name
        ),
    )
