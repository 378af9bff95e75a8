"""Checking a record's arrays against its declared layout.

Compiled loops do not check their indices, so nothing read from a file reaches one before this has passed.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from steadystack.arrays import Ints

Sizes = dict[str, int]
"""The length that each named dimension has been found to have."""


class Damaged(Exception):
    """What is wrong inside a model file."""


def require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise Damaged(otherwise)


@dataclass(frozen=True)
class Layout:
    module: str
    """Where the record's class is, under `steadystack`."""
    arrays: dict[str, str] = field(default_factory=dict)
    """Each array's type and shape, as `float64 (rows, 3)`. A `?` after the type admits NaN and infinity."""
    holds: Callable[[Any, Sizes], Any] = lambda record, sizes: True
    """What else must be true of it, such as that its indices are in range."""
    labels: tuple[str, ...] = ()
    """The fields that hold users' labels, which are written as JSON."""
    inner_width: Callable[[Any], int] | None = None
    """How many columns it hands to its `inner` member, if it transforms the view for one."""

    def check(self, record: Any, known: Sizes) -> Sizes:
        """Raise `Damaged` unless the record fits. Gives `known` with the record's own dimensions added."""
        name, sizes = type(record).__name__, dict(known)
        for part, layout in self.arrays.items():
            array, (kind, *dimensions) = getattr(record, part), re.findall(r"[\w?|]+", layout)
            fault = f"{name}.{part} is not {layout}"
            require(array.dtype.name in kind.rstrip("?").split("|") and array.ndim == len(dimensions), fault)
            require(kind.endswith("?") or np.isfinite(array).all(), f"{name}.{part} is not finite")
            for length, size in zip(array.shape, dimensions, strict=True):
                require(length == (int(size) if size.isdigit() else sizes.setdefault(size, length)), fault)
        require(self.holds(record, sizes), f"the fields of a {name} do not agree")
        return sizes


def within(indices: Ints, low: Any, high: Any) -> bool:
    """Whether every index is at least `low` and under `high`."""
    return bool(((indices >= low) & (indices < high)).all())


def ascending(indices: Ints, high: int) -> bool:
    """Whether they are distinct positions among `high`, in order."""
    return within(indices, 0, high) and bool((np.diff(indices) > 0).all())
