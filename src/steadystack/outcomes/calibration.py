"""One slope and an offset per score, which take a learner's scores to predictions."""

from dataclasses import dataclass
from typing import Annotated

from steadystack.core.arrays import Floats
from steadystack.core.records import Array, record
from steadystack.outcomes.loss import Loss


@record
@dataclass(frozen=True)
class Calibration:
    slope: float
    offsets: Annotated[Floats, Array("scores")]
    """(score columns,)"""
    loss: Loss

    def predict(self, scores: Floats) -> Floats:
        """(rows, score columns) to the loss's predictions: for classes, (rows, classes) log-probabilities."""
        return self.loss.predictions(self.slope * scores + self.offsets)
