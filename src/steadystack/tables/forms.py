"""How a column's cells are written, and what else reading a file found out about it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from steadystack.core.notes import Note
from steadystack.core.records import Sizes, record
from steadystack.tables.cells import ValueLabels
from steadystack.tables.names import key

Mark = Literal[".", ","]
Clock = Literal["h:mm", "m:ss"]

LEVELS_NAMESPACE = "steadystack"
"""Marks a polars `Categories` whose name is JSON of a file's declared `order` and value `labels`.

A type goes wherever its column goes, so a target taken out of its frame still knows its codes.
"""


@record
@dataclass(frozen=True)
class Form:
    """How one column is written. A model stores it as the contract by which every later table is read."""

    fixed: bool = False
    """Whether training has settled it. If not, what it leaves open is settled by the cells at hand."""
    decimal: Mark | None = None
    """The decimal mark, if the text showed one."""
    unit: str = ""
    """The currency or percent sign beside the numbers."""
    percent: float | None = None
    """The number that `1%` stands for: 1, or 0.01 in a column of fractions. None if nothing tells."""
    span: tuple[float, float] | None = None
    """Powers of ten that bound the sizes of the numbers, zero apart. For dates, days that bound them."""
    whole: bool = False
    """Whether every number is whole."""
    clock: Clock | None = None
    """For durations and times of day, which count in days: what a cell such as `12:30` means."""
    date: bool = False
    """Whether the cells are dates, which count in days since 1970."""
    day_first: bool | None = None
    """For dates: whether the day comes before the month, if the text showed that."""
    labels: ValueLabels = ()
    """Codes and their value labels. A cell may hold either."""
    missing: tuple[str, ...] = ()
    """The keys of the markers that the user declared to mean a missing cell."""

    @property
    def words(self) -> set[str]:
        """The keys that may stand among the column's numbers."""
        return {*self.missing, *(key(label) for _, label in self.labels)}

    def is_consistent(self, sizes: Sizes) -> bool:
        bounded = self.span is None or (self.span[0] <= self.span[1] and (self.date or self.span[0] > 0))
        return bounded and (self.percent is None or self.percent > 0)


class Part(StrEnum):
    """What of a model can be refitted to all the rows of a sampled table."""

    RATES = "rates"
    ADDITIVE = "additive"

    @property
    def phrase(self) -> str:
        return "the rates of the large categories" if self is Part.RATES else "the additive member"


@dataclass(frozen=True)
class Finishing:
    """A refit to the rows of a sampled table, judged on some that were kept out of it."""

    part: Part
    rows: int
    check_rows: int
    gain: float
    """The share by which the model's loss on those fell."""
    kept: bool


@dataclass(frozen=True)
class Sampled:
    """How some rows came to stand for a table that did not fit in a budget of memory."""

    table_rows: int
    labelled_rows: int
    rows: int
    files: int
    memory: int
    """The budget, in bytes."""
    rare_classes: int
    """How many classes were given more than their share of the sample."""
    weighted: bool
    """Whether the rows' chances of being drawn differed, so that they need their weights."""
    whole_groups: bool
    split_groups: int
    """Whether small groups were taken or left whole, and how many groups were too large for that."""
    finishing: Finishing | None = None


@dataclass(frozen=True)
class AtOnce:
    """The most refits and threads that may work on a table side by side. No result depends on them."""

    refits: int | None = None
    threads: int | None = None


@dataclass(frozen=True)
class Provenance:
    """What reading a file found out, and a frame's types cannot hold."""

    forms: Mapping[str, Form] = field(default_factory=dict)
    """By name, the columns that were not written plainly."""
    notes: tuple[Note, ...] = ()
    weights: str | None = None
    """The column that holds the weights that the file declares."""
    guessed_encoding: str | None = None
    """Set where the text was not Unicode, and the user did not say what it was."""
    sampled: Sampled | None = None
    checksum: int | None = None
    """Of the files, by which a table that was sampled for training can be known again."""
    at_once: AtOnce = AtOnce()
    """What the budget of memory has room for, if the rows were read within one."""
