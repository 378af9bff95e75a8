"""The rules that choose a threshold. A row is flagged when its risk reaches it."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from math import ceil, isfinite
from numbers import Real
from typing import Protocol

import numpy as np

from steadystack.core.arrays import Bools, Floats
from steadystack.core.errors import SteadyError
from steadystack.metrics.predictions import ClassPredictions
from steadystack.metrics.statistic import Scale, Statistic, mean
from steadystack.outcomes.decision import check_threshold

_DIGITS = 3
"""A convention: the significant digits of a chosen threshold, or of its distance from 1."""
_NEAREST_END = 1e-12
"""Rounding: a threshold stays this far from 0 and 1."""


class ThresholdRule(Protocol):
    @property
    def fewest_events(self) -> int: ...

    @property
    def counts_events(self) -> bool:
        """If so, censored rows give their weight to the others. If not, they are flagged like any row."""

    def choose(self, risks: Floats, events: Bools, weights: Floats) -> float: ...

    def described(self) -> str: ...


@dataclass(frozen=True)
class Given:
    threshold: float
    fewest_events, counts_events = 0, False

    def __post_init__(self) -> None:
        check_threshold(self.threshold)

    def choose(self, risks: Floats, events: Bools, weights: Floats) -> float:
        return float(self.threshold)

    def described(self) -> str:
        return "as given"


@dataclass(frozen=True)
class ByCost:
    """With calibrated risks, the expected cost is least at 1 / (1 + ratio) (Elkan, 2001)."""

    ratio: float
    """How many false alarms cost as much as one missed event."""
    fewest_events, counts_events = 0, False

    def __post_init__(self) -> None:
        if not (isinstance(self.ratio, Real) and isfinite(self.ratio) and self.ratio > 0):
            raise SteadyError(
                f"The cost is how many false alarms are as bad as one miss, such as 5, not {self.ratio!r}."
            )

    def choose(self, risks: Floats, events: Bools, weights: Floats) -> float:
        return _rounded(1 / (1 + self.ratio), up=False)

    def described(self) -> str:
        return f"for a miss that costs {self.ratio:g} times a false alarm"

    def cost(self, scored: ClassPredictions, positive: int) -> Statistic:
        """The mean cost of a row, in false alarms."""
        flagged, events = scored.predicted == positive, scored.y == positive
        return mean(self.ratio * (events & ~flagged) + (flagged & ~events), scored.design, Scale.POSITIVE)


@dataclass(frozen=True)
class BySensitivity:
    """A new event's risk is under the k-th lowest of n with probability k / (n + 1), which sets k."""

    sensitivity: float
    counts_events = True

    def __post_init__(self) -> None:
        _check_share("sensitivity", self.sensitivity, "0.9")

    @property
    def fewest_events(self) -> int:
        return ceil(round(self.sensitivity / (1 - self.sensitivity), 9))

    def choose(self, risks: Floats, events: Bools, weights: Floats) -> float:
        order = np.argsort(risks[events], kind="stable")
        shares = weights[events][order] / weights[events].sum()
        allowed = (1 - self.sensitivity) * (1 + shares @ shares) + _NEAREST_END
        place = max(0, int(np.count_nonzero(shares.cumsum() <= allowed)) - 1)
        return _rounded(risks[events][order[place]], up=False)

    def described(self) -> str:
        return f"for a sensitivity of {100 * self.sensitivity:g}%"


@dataclass(frozen=True)
class ByCapacity:
    """The lowest threshold that flags no more than a share of the rows."""

    share: float
    fewest_events, counts_events = 0, False

    def __post_init__(self) -> None:
        _check_share("capacity", self.share, "0.1")

    def choose(self, risks: Floats, events: Bools, weights: Floats) -> float:
        order = np.argsort(-risks, kind="stable")
        shares = weights[order].cumsum() / weights.sum()
        within = int(np.count_nonzero(shares <= self.share + _NEAREST_END))
        return _rounded(np.nextafter(risks[order[min(within, len(order) - 1)]], 1), up=True)

    def described(self) -> str:
        return f"to flag {100 * self.share:g}% of the rows"


def _check_share(name: str, share: float, example: str) -> None:
    if not (isinstance(share, Real) and 0 < share < 1):
        raise SteadyError(f"The {name} is a number between 0 and 1, such as {example}, not {share!r}.")


def _rounded(threshold: float, up: bool) -> float:
    exact = Decimal(repr(float(np.clip(threshold, _NEAREST_END, 1 - _NEAREST_END))))
    near_one = exact > Decimal("0.9")
    context = Context(prec=_DIGITS, rounding=ROUND_CEILING if up != near_one else ROUND_FLOOR)
    return float(1 - context.plus(1 - exact) if near_one else context.plus(exact))
