"""How many of a table's rows can be worked on within a budget of memory.

The figure follows from the table and the budget alone, and never from the machine, so a result is the same
everywhere. It is a forecast of the process's peak, which `benchmarks/large_tables.py memory` checks.
"""

import re
import sys
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral

import polars as pl

from steadystack.core import limits
from steadystack.core.errors import SteadyError
from steadystack.core.text import quoted
from steadystack.tables.forms import AtOnce
from steadystack.tables.large.reservoir import spelt

DEFAULT_MEMORY = "4GB"
"""Budget: what a laptop can spare."""
RESERVED_BYTES = 700_000_000
"""Tuned: the peak of a process that has hardly any rows: libraries, compiler, a batch and the report."""
FIT_BYTES = 250_000_000
"""Tuned: what one more fit at a time may take however few its rows, as for the additive member's matrices."""
FEWEST_ROWS = 200
"""Budget: a smaller sample is refused."""

_ROOM_PER_THREAD = 200_000_000
"""Tuned: each thread keeps some of the memory that it has freed. The costs allow one per so many bytes."""
_UNITS = {"m": 10**6, "g": 10**9, "t": 10**12}
_SIZE = re.compile(r"(\d+(?:\.\d+)?) *([mgt])(i?)b?")
_NUMBER = r"^\W{0,3}\d[\d.,' ]*(?:[eE][+-]?\d+)?\W{0,2}$"
_MOST_LEVELS, _MOST_INDICATORS, _DERIVED_COLUMNS = 256, 48, 6
"""Budget: a category has up to 48 indicators. A larger one, a date or a text gives a few columns."""
_HELD_CELL_BYTES = 16
"""polars holds a text as 16 bytes beside its characters (Arrow's string view)."""
_IDLE_CELL_BYTES = 32
"""Budget: for a cell of a column that is read but not used, beside the characters of any words."""


@dataclass(frozen=True)
class Costs:
    """The bytes that each row adds to the peak."""

    row: int
    each_class: int
    """Two classes, or a number, count as one."""
    column: int
    indicator: int
    """For each level of a category."""
    string: int
    character: int
    """These two are for a column of many different texts, which are held as Python's objects."""


TRAINING = Costs(row=380, each_class=420, column=80, indicator=50, string=400, character=6)
"""Budget: at or above what `train` was seen to take with the default stack."""
SCORING = Costs(row=450, each_class=250, column=50, indicator=0, string=400, character=5)
"""Budget: for `evaluate`."""


def bytes_of(memory: str | int | None) -> int:
    """`"800MB"`, `"16 GB"`, `"2GiB"` or a number of bytes. `None` is no limit."""
    if memory is None:
        return sys.maxsize
    if isinstance(memory, Integral):
        size = int(memory)
    elif found := _SIZE.fullmatch(str(memory).strip().lower()):
        unit = 1024 ** (2 + list(_UNITS).index(found[2])) if found[3] else _UNITS[found[2]]
        size = round(float(found[1]) * unit)
    else:
        raise SteadyError(f"--memory (memory) is a size such as 900MB or 16GB, not {quoted(memory)}.")
    if size <= RESERVED_BYTES:
        raise SteadyError(
            f"A budget of {worded_size(size)} leaves no room for rows: the program needs up to "
            f"{worded_size(RESERVED_BYTES)} itself. Give --memory (memory) 1GB or more."
        )
    return size


def worded_size(size: int) -> str:
    """`850 MB`, `4 GB`."""
    if size < _UNITS["m"]:
        return f"{size:,} bytes"
    return f"{size / _UNITS['m']:.4g} MB" if size < _UNITS["g"] else f"{size / _UNITS['g']:,.4g} GB"


def held_bytes(rows: pl.DataFrame) -> int:
    return int(rows.estimated_size()) + _HELD_CELL_BYTES * rows.height * rows.dtypes.count(pl.String())


@dataclass(frozen=True)
class Budget:
    memory: int
    costs: Costs

    @property
    def room(self) -> int:
        """The bytes that are left for rows."""
        return self.memory - RESERVED_BYTES

    def at_once(self, table_bytes: int) -> AtOnce:
        """For rows that cost so much."""
        return AtOnce(max(1, self.room // (table_bytes + FIT_BYTES)), 1 + self.room // _ROOM_PER_THREAD)

    def most_bytes(self, rows: int, columns: int, held: int) -> int:
        """The most that a table of `held` bytes costs, whatever its classes and the kinds of its columns."""
        costs = self.costs
        column = costs.column + max(costs.indicator * _MOST_INDICATORS, costs.column * _DERIVED_COLUMNS)
        row = costs.row + costs.each_class * limits.CLASSES.most + columns * (column + costs.string)
        return rows * row + held * costs.character

    def row_bytes(
        self, pilot: pl.DataFrame, classes: int, unused: Collection[str], levelled: Collection[str]
    ) -> int:
        """What one row costs, going by a random `pilot` sample. `levelled` columns are never numbers."""
        total = self.costs.row + self.costs.each_class * (classes if classes > 2 else 1)
        for column in pilot.iter_columns():
            words = column.name in levelled or _holds_words(column)
            characters = int(spelt(column).str.len_bytes().sum()) // len(column) if words else 0
            if column.name in unused:
                total += _IDLE_CELL_BYTES + characters
            else:
                total += self._cell_bytes(column, words, characters)
        return total

    def _cell_bytes(self, column: pl.Series, words: bool, characters: int) -> int:
        costs = self.costs
        if not words:
            return costs.column * (_DERIVED_COLUMNS if column.dtype.is_temporal() else 1)
        if (levels := column.n_unique()) <= min(_MOST_LEVELS, len(column) / 2):
            return costs.column + costs.indicator * min(levels, _MOST_INDICATORS)
        return costs.column * _DERIVED_COLUMNS + costs.string + costs.character * characters


def _holds_words(column: pl.Series) -> bool:
    if column.dtype == pl.String:
        return 2 * column.str.contains(_NUMBER).sum() < column.count()
    return isinstance(column.dtype, pl.Categorical | pl.Enum | pl.Binary)
