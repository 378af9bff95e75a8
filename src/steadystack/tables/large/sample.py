"""A file or a folder within a budget of memory: whole if it fits, and otherwise a weighted sample of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from hashlib import blake2b
from itertools import chain
from pathlib import Path

import polars as pl

from steadystack.core.arrays import Floats
from steadystack.core.errors import SteadyError
from steadystack.core.text import counted
from steadystack.core.types import Progress
from steadystack.tables.folder import blamed_on, filled_files, with_partition_columns
from steadystack.tables.forms import AtOnce, Sampled
from steadystack.tables.large.budget import (
    FEWEST_ROWS,
    FIT_BYTES,
    RESERVED_BYTES,
    Budget,
    held_bytes,
    worded_size,
)
from steadystack.tables.large.census import Census, Roles
from steadystack.tables.large.draw import Lottery, draw
from steadystack.tables.large.passes import Folder, Gathered, OneFile, Pass, Reader, signature
from steadystack.tables.names import find_column, positions
from steadystack.tables.options import Missing, markers_by_column

_HELD_SHARE = 0.5
"""Budget: a file whose batches take no more than this share of the room is read only once."""
_LATER_FILES = 8
"""Budget: the files in flight in a later pass, whose tally of each may be a large matrix."""
_CHECKED_BYTES = 2**16
"""Budget: how much of each end of a file goes into its checksum."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the rows are wanted for. Columns are named as the user spelt them."""

    budget: Budget
    seed: tuple[int, ...]
    target: str | None
    may_lack_target: bool
    group: str | None
    missing: Missing
    dropped: Sequence[str]
    only: Sequence[str] | None
    levelled: Sequence[str]
    """Columns that will not be used, the only ones that will, and those to be read as levels."""
    progress: Progress | None


@dataclass(frozen=True)
class SampledTable:
    """A table that was sampled, for a later pass in which each row draws the same lot again."""

    files: Path | Folder
    lottery: Lottery
    drawing: Pass

    def tally(self, tally: Gathered, read: Reader, what: str, progress: Progress | None) -> Gathered:
        files = self.files
        again = replace(files, read=read) if isinstance(files, Folder) else OneFile(partial(read, files))
        return again.tally(
            tally, replace(self.drawing, what=what, progress=progress, files_in_flight=_LATER_FILES)
        )


@dataclass(frozen=True)
class Taken:
    rows: pl.DataFrame
    checksum: int | None
    at_once: AtOnce
    sampled: Sampled | None = None
    weights: Floats | None = None
    """(rows,) The inverse of each one's probability of being drawn, where those differ."""
    source: SampledTable | None = None
    """Set for a sample of anything but a pipe."""


def take_from_file(path: Path, batches: Iterator[pl.DataFrame], read: Reader, request: Request) -> Taken:
    """`batches` is a first reading of the file. `read` makes any others."""
    held, size, budget = [], 0, request.budget
    for batch in batches:
        held.append(batch)
        size += held_bytes(batch)
        if size > _HELD_SHARE * budget.room:
            break
    columns, checksum = held[0].columns, _checksum([path]) if path.is_file() else None
    if size <= _HELD_SHARE * budget.room:
        whole = pl.concat(held, rechunk=False)
        # On a larger table this loose bound would allow too few refits at once, so its rows are costed.
        if (cost := budget.most_bytes(*whole.shape, size)) <= min(budget.room, FIT_BYTES):
            return Taken(whole, checksum, budget.at_once(cost))
        first = again = OneFile(lambda: held)
    elif checksum is None:
        raise SteadyError(
            f"The table does not fit in {worded_size(budget.memory)}, and a pipe cannot be read twice to "
            "sample it. Save it to a file, or raise --memory."
        )
    else:
        first, again = OneFile(partial(chain, _emptying(held), batches)), OneFile(partial(read, path))
    return _take(first, again, columns, request, checksum, None if checksum is None else path)


def take_from_folder(path: Path, read: Reader, request: Request) -> Taken:
    counts = filled_files(path)
    names, path = list(counts), path.resolve()
    with blamed_on(names[0]):
        columns = with_partition_columns(next(read(path / names[0])), names[0]).columns
    folder = Folder(
        path, names, list(counts.values()), [signature(path / name) for name in names], read, columns
    )
    checksum = _checksum([path / name for name in names])
    return _take(folder, folder, columns, request, checksum, folder)


def _take(
    first: OneFile | Folder,
    again: OneFile | Folder,
    columns: Sequence[str],
    request: Request,
    checksum: int | None,
    files: Path | Folder | None,
) -> Taken:
    n_rows, n_files = (sum(files.rows), len(files.names)) if isinstance(files, Folder) else (0, 1)
    counting = Pass("Reading the table", (*request.seed, 0), request.progress, n_rows)
    census = first.tally(Census.of(_roles(request, columns), len(columns)), counting)
    cost = _row_bytes(census, request, columns)
    most = _most_rows(census, request.budget, cost)
    # With no target, every row counts as labelled. A table that fits keeps its unlabelled rows.
    if census.rows <= most or not census.labelled:
        census = replace(census, roles=replace(census.roles, target=None), labelled=census.rows, classes=None)
    drawing = Pass("Taking rows", (*request.seed, 1), request.progress, census.rows)
    drawn = draw(again, census, most, drawing)
    at_once = request.budget.at_once(drawn.rows.height * cost)
    if census.rows <= most:
        return Taken(drawn.rows, checksum, at_once)
    weighted = bool(drawn.weights.max() > drawn.weights.min())
    sampled = Sampled(
        table_rows=census.rows,
        labelled_rows=census.labelled,
        rows=drawn.rows.height,
        files=n_files,
        memory=request.budget.memory,
        rare_classes=len(drawn.lottery.class_lifts) if weighted else 0,
        weighted=weighted,
        whole_groups=drawn.whole_groups,
        split_groups=len(drawn.lottery.large_groups),
    )
    source = None if files is None else SampledTable(files, drawn.lottery, replace(drawing, progress=None))
    return Taken(drawn.rows, checksum, at_once, sampled, drawn.weights if weighted else None, source)


def _roles(request: Request, columns: Sequence[str]) -> Roles:
    lacking = request.may_lack_target and positions([request.target or ""], columns) == [None]
    wanted = (None if lacking else request.target, request.group)
    target, group = (name and find_column(name, columns) for name in wanted)
    markers = markers_by_column(request.missing, columns).get(target or "", ())
    seed = int.from_bytes(blake2b(repr(request.seed).encode(), digest_size=4).digest())
    return Roles(target, markers, group, seed)


def _row_bytes(census: Census, request: Request, columns: Sequence[str]) -> int:
    def present(names: Sequence[str]) -> set[str]:
        return {columns[at] for at in positions(names, columns) if at is not None}

    unused = present([*request.dropped, census.roles.target or ""])
    if request.only is not None:
        unused |= set(columns) - present(request.only)
    classes = len(census.classes or [None])
    return request.budget.row_bytes(census.pilot.sample().rows, classes, unused, present(request.levelled))


def _most_rows(census: Census, budget: Budget, cost: int) -> int:
    if (most := budget.room // cost) < (fewest := min(FEWEST_ROWS, census.rows)):
        raise SteadyError(
            f"A budget of {worded_size(budget.memory)} has room for only {counted(most, 'row')} of this "
            f"table. Give --memory (memory) {(RESERVED_BYTES + fewest * cost) // 10**6 + 1}MB or more, or "
            "use fewer columns."
        )
    return most


def _emptying(held: list[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    while held:
        yield held.pop(0)


def _checksum(files: Sequence[Path]) -> int:
    """32 bits that follow from the files' sizes and ends, whatever their names."""
    total = 0
    for file in files:
        size = file.stat().st_size
        with file.open("rb") as stream:
            start = stream.read(_CHECKED_BYTES)
            stream.seek(max(0, size - _CHECKED_BYTES))
            total += size + int.from_bytes(blake2b(start + stream.read(), digest_size=4).digest())
    return total % 2**32
