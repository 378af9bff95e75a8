"""The member that kernel learners yield: a weighted sum of bumps at some of the training rows."""

from dataclasses import dataclass

import numpy as np

from steadystack.arrays import Floats
from steadystack.learners.distances import manhattan, squared
from steadystack.threads import row_blocks

DISTANCES = {"rbf": squared, "laplace": manhattan}


def similarities(distances: Floats, gamma: float) -> Floats:
    """exp(-gamma * distances), in place."""
    distances *= -gamma
    return np.exp(distances, out=distances)


@dataclass(frozen=True)
class Kernel:
    kind: str
    """`rbf` for squared Euclidean distance, `laplace` for the sum of absolute differences."""
    gamma: float
    centres: Floats
    """(width, centres) Encoded training rows, by column."""
    coefficients: Floats
    """(centres, score columns)"""
    intercepts: Floats
    """(score columns,)"""

    def scores(self, x: Floats, precision: type = np.float64) -> Floats:
        """exp(-gamma * distance(x, centres)) @ coefficients + intercepts."""
        centres: Floats = self.centres.astype(precision, copy=False)
        coefficients: Floats = self.coefficients.astype(precision, copy=False)
        out = np.empty((len(x), len(self.intercepts)))
        for rows in row_blocks(len(x), max(64, 2**16 // max(1, len(coefficients)))):
            out[rows] = similarities(DISTANCES[self.kind](x[rows], centres), self.gamma) @ coefficients
        return out + self.intercepts
