"""SPSS, Stata and SAS files, with their value labels and missing codes."""

from collections.abc import Collection
from typing import Any

import polars as pl

from steadystack.errors import import_extra
from steadystack.tables.names import distinct_names, key, spelling
from steadystack.tables.source import Source

PROGRAMS = {"sav": "SPSS", "por": "SPSS", "dta": "Stata", "sas7bdat": "SAS", "xport": "SAS"}
_MOST_CODES = 10


def read_labelled(source: Source, encoding: str | None, numeric: Collection[str]) -> pl.DataFrame:
    """Declared missing codes are null. Labels replace codes, except in the `numeric` columns.

    A SAS file takes its labels from a catalogue beside it: NAME.sas7bcat or formats.sas7bcat.
    """
    program = PROGRAMS[source.format]
    pyreadstat = import_extra("pyreadstat", "stats", f"Reading a file from {program}")
    options: dict[str, Any] = {"encoding": encoding} if encoding and source.format != "por" else {}
    with source.parsing(f"a file from {program}"):
        read = getattr(pyreadstat, f"read_{source.format}")
        frame, meta = read(source.path or source.file(), output_format="polars", **options)
        labels = meta.variable_value_labels
        if source.format == "sas7bdat" and source.path:
            places = (source.path.with_suffix(".sas7bcat"), source.path.with_name("formats.sas7bcat"))
            if catalogue := next((place for place in places if place.is_file()), None):
                formats = pyreadstat.read_sas7bcat(catalogue, output_format="dict", **options)[1].value_labels
                labels = {name: formats.get(used, {}) for name, used in meta.variable_to_label.items()}
    measures, unlabelled = meta.variable_measure, set(map(key, numeric))
    frame = frame.with_columns(
        _labelled(frame[name], codes, measures.get(name) == "scale")
        for name, codes in labels.items()
        if codes and key(name) not in unlabelled
    )
    frame.columns = distinct_names(frame.columns)
    return frame


def _labelled(column: pl.Series, labels: dict[Any, str], scale: bool) -> pl.Series:
    """Labels for a few values of a measurement, such as the ends of a scale, do not make it a category."""
    values = column.drop_nulls().unique().to_list()
    share = sum(value in labels for value in values) / max(1, len(values))
    if column.dtype.is_numeric() and share < 1 and (scale or share <= 0.5 or len(values) > _MOST_CODES):
        return column
    words = [labels.get(value) or spelling(value) for value in values]
    return column.replace_strict(values, words, default=None, return_dtype=pl.String).cast(pl.Categorical)
