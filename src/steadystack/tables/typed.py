"""Text cells to typed columns, a whole column at a time. A column stays text unless every cell agrees."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from steadystack.errors import SteadyError
from steadystack.tables.dates import is_date, read_dates
from steadystack.tables.identifiers import Hint, hint_of
from steadystack.tables.names import BLANKS, MISSING_NUMBERS
from steadystack.tables.numbers import DecimalMark, is_missing, read_numbers
from steadystack.tables.quantities import CORRECT_IT, place, wrong_cell

_HEAD = 50


def type_columns(
    text: pl.DataFrame, mark: DecimalMark, as_text: Collection[str], target: str | None
) -> pl.DataFrame:
    """Numbers and dates get their types. Codes such as `007`, identifiers and labels keep their spelling."""
    kept = {*as_text, target}
    literal = [name for name in text.columns if name == target or hint_of(name) in (Hint.SUBJECT, Hint.ID)]
    candidates = [name for name in text.columns if name not in kept and name not in literal]
    numbers = _numbers(text[candidates], mark)
    typed = {
        name: column
        for name, column in numbers.items()
        if column.null_count() < len(column) or _blank(text[name])
    }
    typed = {name: column for name, column in typed.items() if not _loses_cells(text[name], column)}
    typed |= _whole_numbers(text, typed)
    columns = []
    for column in text.get_columns():
        if column.name in typed:
            columns.append(typed[column.name])
            continue
        column = column.str.strip_chars().replace("", None)
        if column.name in literal and column.name not in as_text:
            column = _if_unchanged(column)
        elif column.name not in kept:
            column = _if_dates(column)
        columns.append(column)
    return pl.DataFrame(columns)


def require_numbers(
    text: pl.DataFrame, names: Sequence[str], mark: DecimalMark, rows_before: int
) -> pl.DataFrame:
    """These columns as numbers, or an error that names the first cell that is none."""
    numbers = _numbers(text[list(names)], mark, insist=True)
    for name, column in list(numbers.items()):
        odd = _odd_rows(text[name], column)
        if (
            len(odd)
            and text[name].gather(odd).str.strip_chars().str.to_lowercase().is_in(["true", "false"]).all()
        ):
            del numbers[name]  # The schema reads truth values as 1 and 0.
        elif len(odd):
            raise wrong_cell(name, place(rows_before + odd[0]), text[name][odd[0]], "a number", 1, CORRECT_IT)
    return text.with_columns(numbers.values())


def _numbers(text: pl.DataFrame, mark: DecimalMark, insist: bool = False) -> dict[str, pl.Series]:
    """The columns that may be numeric, with null for each cell that is no number.

    Plain numbers cost one cast. Only the others go through the patterns for every spelling.
    """
    if text.width == 0:
        return {}
    head = text.head(_HEAD)
    digits = head.select(pl.all().str.contains("[0-9]").sum()).row(0)
    words = pl.concat(head.get_columns()).to_frame("cell").select(~is_missing(pl.col("cell")))
    present = words.to_numpy().reshape(text.width, -1).sum(axis=1)
    hopeful = [name for at, name in enumerate(text.columns) if insist or 2 * digits[at] >= present[at]]
    numbers = text[hopeful].select(pl.all().cast(pl.Float64, strict=False).fill_nan(None)).to_dict()
    spelt = [name for name in hopeful if _loses_cells(text[name], numbers[name])]
    plain = sorted(set(hopeful) - set(spelt))
    if not (mark.surely_point and not spelt) and plain and _prove_point(head[plain]):
        mark.note(".")
    spelt = [name for name in spelt if insist or not _hopeless(head[name])]
    numbers |= read_numbers(text[spelt], mark)
    if not mark.surely_point and plain:
        dotted = text[plain].select(
            pl.all().str.contains(r"\.[0-9]{3}$" if mark.given is None else r"\.").any()
        )
        numbers |= read_numbers(
            text[[name for name, has in zip(plain, dotted.row(0), strict=True) if has]], mark
        )
    return numbers


def _prove_point(plain: pl.DataFrame) -> bool:
    """Whether a point in these plain numbers stands where it cannot separate thousands."""
    proof = r"\.(?:[0-9]{0,2}|[0-9]{4,})$|^[+-]?(?:0?|[0-9]{4,})\."
    return bool(pl.concat(plain.get_columns()).str.contains(proof).any())


def _hopeless(head: pl.Series) -> bool:
    """Dates, codes and prose show themselves in the first cells."""
    return bool(head.str.contains(r"[0-9][-/:][0-9]|\pL{4}|\pL[0-9]{4}").sum() > len(head) / 2)


def _odd_rows(text: pl.Series, numbers: pl.Series) -> pl.Series:
    if numbers.null_count() == text.null_count():
        return pl.Series(dtype=pl.UInt32)
    rows = (numbers.is_null() & text.is_not_null()).arg_true()
    return rows.filter(~pl.select(is_missing(pl.lit(text.gather(rows)))).to_series())


def _loses_cells(text: pl.Series, numbers: pl.Series) -> bool:
    return len(_odd_rows(text, numbers)) > 0


def _blank(text: pl.Series) -> bool:
    return bool(text.str.strip_chars().str.to_lowercase().is_in(sorted(BLANKS)).all())


def _whole_numbers(text: pl.DataFrame, typed: dict[str, pl.Series]) -> dict[str, pl.Series]:
    """Columns of bare digits: Int64, or text where that would lose a leading zero or overflow."""
    if not typed:
        return {}
    marked = text[list(typed)].head(_HEAD).select(pl.all().str.contains("[0-9][.,][0-9]").any()).row(0)
    changed = {}
    for name in (name for name, has_mark in zip(typed, marked, strict=True) if not has_mark):
        cells, numbers = text[name], typed[name]
        whole = cells.cast(pl.Int64, strict=False)
        if whole.null_count() != numbers.null_count():
            cells = cells.str.strip_chars()
            whole = cells.cast(pl.Int64, strict=False)
        if whole.null_count() != numbers.null_count():
            if cells.filter(numbers.is_not_null()).str.contains("^[0-9]{16,}$").all():
                changed[name] = cells
        elif (cells.str.starts_with("0") & (cells.str.len_bytes() > 1)).any():
            changed[name] = cells.replace("", None)
        else:
            changed[name] = whole
    return changed


def _if_unchanged(text: pl.Series) -> pl.Series:
    """As numbers if they would be written back just as they are spelt."""
    for dtype in (pl.Int64, pl.Float64):
        numbers = text.cast(dtype, strict=False)
        if text.count() and numbers.cast(pl.String).equals(text) and numbers.is_finite().all():
            return numbers
    return text


def _if_dates(text: pl.Series) -> pl.Series:
    """Dates whose day and month could be swapped stay text: they matter only if they are used."""
    head = [
        cell.casefold() for cell in text.drop_nulls().head(_HEAD) if cell.casefold() not in MISSING_NUMBERS
    ]
    if not head or not all(is_date(cell) and not cell.isdigit() and len(cell) > 7 for cell in head):
        return text
    spellings = text.filter(~pl.select(is_missing(pl.lit(text))).to_series()).unique()
    try:
        days, _ = read_dates(spellings.str.to_lowercase().to_list(), text.name)
    except SteadyError:
        return text
    if np.isnan(days).any():
        return text
    times = pl.Series(np.rint(days * 86_400_000).astype("datetime64[ms]"))
    return text.replace_strict(spellings, times if (days % 1).any() else times.cast(pl.Date), default=None)
