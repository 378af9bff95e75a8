"""Reading a table of any size within a budget of memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import numpy as np
import polars as pl

from steadystack.api.options import seed_of
from steadystack.api.reading import FormReader
from steadystack.core.arrays import Floats
from steadystack.core.notes import Note, warn_of
from steadystack.core.text import counted
from steadystack.core.types import FilePath, Progress, Seed
from steadystack.study.rows import unlabelled_note
from steadystack.tables.folder import filled_files
from steadystack.tables.forms import Sampled
from steadystack.tables.frames import as_cells
from steadystack.tables.header import Wanted
from steadystack.tables.large.budget import DEFAULT_MEMORY, SCORING, TRAINING, Budget, bytes_of, worded_size
from steadystack.tables.large.sample import Request, SampledTable, Taken, take_from_file, take_from_folder
from steadystack.tables.names import find_column
from steadystack.tables.options import ReadKeywords, ReadOptions
from steadystack.tables.parse.quantities import as_numbers
from steadystack.tables.read import open_table
from steadystack.tables.read_frame import provenance_of, with_provenance

if TYPE_CHECKING:
    from steadystack.api.stack_estimator import StackEstimator
    from steadystack.model.model import Model

__all__ = ["DEFAULT_MEMORY", "TableSample", "read_sample"]

AMPLE_ROWS = 100_000
"""Budget: the note on a smaller sample is a warning, since more rows would plainly help."""


@dataclass(frozen=True)
class TableSample:
    """What `read_sample` gives."""

    table: pl.DataFrame
    """Every column of the rows that were taken, in the table's order."""
    weights: pl.Series | None
    """To be given as `sample_weight`: each row's own weight, over its probability of being taken."""
    sampled: Sampled | None
    """What was done, or `None` if the whole table fitted."""
    source: SampledTable | None = field(repr=False)
    reading: ReadKeywords = field(repr=False)
    weight_column: str | None = field(repr=False)
    """These three let `finish` read the table again."""


def read_sample(
    source: FilePath,
    *,
    target: str | None,
    memory: str | int | None = DEFAULT_MEMORY,
    model: "Model | StackEstimator | None" = None,
    group: str | None = None,
    weight: str | None = None,
    drop: Sequence[str] = (),
    columns: Sequence[str] | None = None,
    as_text: Sequence[str] = (),
    random_state: Seed = 0,
    progress: Progress | None = None,
    **reading: Unpack[ReadKeywords],
) -> TableSample:
    """Read a table whole if it can be worked on within `memory`, and otherwise take a weighted sample of it.

    Under joblib's Dask back end, the workers read a folder's files, and the sample is the same.

    Parameters
    ----------
    source : str or path
        A file that `read_table` reads, or a folder of Parquet files.
    target : str or None
        The column to predict. A sample has more than its share of a rare class, and no unlabelled row.
    memory : str, int or None, default "4GB"
        The peak that `validate`, or `evaluate`, should stay under: a size such as "16GB", or bytes.
        `None` reads every row.
    model : StackClassifier, StackRegressor or Model, optional
        A trained model to evaluate. The rows are then read by its forms, as in `read_for`.
    group : str, optional
        A column of groups. Small ones are taken or left whole, and large ones are sampled within.
    weight : str, optional
        A column of weights, which are multiplied into the sample's.
    drop, columns : sequence of str, optional
        Columns that will not be used, or the only ones that will. The rest then leave room for more rows.
    as_text : sequence of str, default=()
        Columns to leave as text, as in `read_table`.
    random_state : int, default 0
        The seed of the sample.
    progress : callable, optional
        Called with what is being done, how many rows are done, and how many there are, or 0 if unknown.
    **reading
        `sheet`, `encoding`, `decimal`, `date_order`, `missing` and `skip_rows`, as in `read_table`.

    Returns
    -------
    TableSample
        With `table`, `weights` to give as `sample_weight` (`None` if there are none), and `sampled`.

    Raises
    ------
    SteadyError
        If the table cannot be read, or the budget has no room for a useful sample.

    Warns
    -----
    NoteWarning
        If a sample was taken, and of whatever `read_table` would warn of.
    """
    request = Request(
        budget=Budget(bytes_of(memory), TRAINING if model is None else SCORING),
        # Evaluation draws other lots, or on the training table it would score the very rows of training.
        seed=(seed_of(random_state), int(model is not None)),
        target=target,
        may_lack_target=model is not None,
        group=group,
        missing=reading.get("missing"),
        dropped=drop,
        only=columns,
        levelled=as_text,
        progress=progress,
    )
    if model is None:
        table, taken = _to_train_on(source, request, ReadOptions(**reading))
    else:
        table, taken = _to_score(
            source, request, FormReader(model, target, [weight] if weight else [], reading)
        )
    known = provenance_of(table)
    notes = (*known.notes, *(_notes(taken.sampled, target) if taken.sampled else ()))
    warn_of(notes)
    known = replace(known, notes=notes, sampled=taken.sampled, checksum=taken.checksum, at_once=taken.at_once)
    table = with_provenance(table, known)
    column = known.weights if weight is None else find_column(weight, table.columns)
    # Weights that the file declares are left to `validate`, unless they must be multiplied.
    own = None if column is None or (weight is None and taken.weights is None) else table[column]
    return TableSample(table, _product(own, taken.weights), taken.sampled, taken.source, reading, column)


def _to_train_on(source: FilePath, request: Request, options: ReadOptions) -> tuple[pl.DataFrame, Taken]:
    path, wanted = Path(source).expanduser(), Wanted(request.target, (), options.markers)
    read = partial(_batches, wanted, options)
    if path.is_dir():
        taken = take_from_folder(path, read, request)
        with open_table(path / next(iter(filled_files(path))), wanted, options) as first:
            return first.typed(taken.rows, request.target, request.levelled), taken
    with open_table(source, wanted, options) as file:
        taken = take_from_file(path, file.batches(), read, request)
        return file.typed(taken.rows, request.target, request.levelled), taken


def _batches(wanted: Wanted, options: ReadOptions, path: Path) -> Iterator[pl.DataFrame]:
    with open_table(path, wanted, options) as table:
        yield from table.batches()


def _to_score(source: FilePath, request: Request, read: FormReader) -> tuple[pl.DataFrame, Taken]:
    path = Path(source).expanduser()
    taken = (
        take_from_folder(path, read, request)
        if path.is_dir()
        else take_from_file(path, read(source), read, request)
    )
    return read.joined(taken.rows), taken


def _product(own: pl.Series | None, of_sample: Floats | None) -> pl.Series | None:
    if of_sample is None:
        return own
    if own is None:
        return pl.Series(of_sample)
    numbers = as_numbers(as_cells(own, own.name), own.name, np.arange(len(own)), "Correct such cells.")
    return pl.Series(own.name, numbers * of_sample)


def _notes(sampled: Sampled, target: str | None) -> Iterator[Note]:
    parts = [
        f"The table’s {counted(sampled.table_rows, 'row')} do not fit in {worded_size(sampled.memory)}, so "
        + (
            f"only the {sampled.rows:,} with a label were held."
            if sampled.rows == sampled.labelled_rows
            else f"a random sample of {sampled.rows:,} stands for them. Counts of rows are the sample’s."
        )
    ]
    if sampled.rare_classes:
        rare = counted(sampled.rare_classes, "rare outcome")
        parts.append(f"It favours {rare}, and weights restore the table’s shares.")
    if sampled.whole_groups:
        but = f", except {counted(sampled.split_groups, 'large one')}" if sampled.split_groups else ""
        parts.append(f"Groups were taken whole{but}.")
    if sampled.rows < sampled.labelled_rows:
        parts.append("A larger --memory takes more rows.")
    yield Note("sampled", " ".join(parts), warning=sampled.rows < min(AMPLE_ROWS, sampled.labelled_rows))
    if target is not None and sampled.labelled_rows < sampled.table_rows:
        yield unlabelled_note(sampled.table_rows - sampled.labelled_rows, sampled.table_rows, target)
