"""The member that every linear learner yields."""

from dataclasses import dataclass

from steadystack.arrays import Floats


@dataclass(frozen=True)
class Linear:
    coefficients: Floats
    """(width, score columns)"""
    intercepts: Floats
    """(score columns,)"""

    def scores(self, x: Floats) -> Floats:
        return x @ self.coefficients + self.intercepts
