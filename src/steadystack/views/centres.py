"""Points that stand in for rows and are no one's: the means of disjoint sets of five subjects.

This is microaggregation (Domingo-Ferrer and Mateo-Sanz, 2002). No label is read, so a learner that stands on
these centres keeps its closed-form held-out scores.
"""

import numpy as np

from steadystack.core.arrays import Bools, Floats, Ints
from steadystack.core.disclosure import FEWEST_SUBJECTS
from steadystack.core.jit import vectorised
from steadystack.core.subsample import first_rows
from steadystack.solvers.distances import by_column

_CANDIDATES_PER_CENTRE = 12
"""Budget: the rows among which the sets are sought."""


def pooled_sets(x: Floats, subjects: Ints | None, most: int) -> Ints:
    """(at most `most`, 5) Rows of five subjects each, with no subject in two sets.

    Each row in turn, if its subject is still free, takes the four nearest free subjects. The rows are in a
    random order.
    """
    rows = first_rows(len(x), most * _CANDIDATES_PER_CENTRE)
    codes = rows if subjects is None else np.unique(subjects[rows], return_inverse=True)[1]
    sets = np.empty((min(most, (codes.max() + 1) // FEWEST_SUBJECTS), FEWEST_SUBJECTS), np.intp)
    taken, distances = np.zeros(codes.max() + 1, bool), np.empty(len(rows), np.float32)
    _gather(by_column(x[rows], np.float32), codes, sets, taken, distances)
    return sets


def pooled_centres(x: Floats, subjects: Ints | None, most: int) -> Floats:
    """(at most `most`, width) Distinct means of `pooled_sets`."""
    means = x[pooled_sets(x, subjects, most)].mean(axis=1)
    return means[np.sort(np.unique(means, axis=0, return_index=True)[1])]


@vectorised
def _gather(columns: Floats, subjects: Ints, sets: Ints, taken: Bools, distances: Floats) -> None:
    """`taken`, by subject, and `distances`, by row, are room to work in."""
    first = 0
    for number in range(len(sets)):
        while taken[subjects[first]]:
            first += 1
        for row in range(len(distances)):
            distances[row] = 0
        for column in range(len(columns)):
            own = columns[column, first]
            for row in range(len(distances)):
                step = columns[column, row] - own
                distances[row] += step * step
        for place in range(sets.shape[1]):
            nearest, least = -1, np.float32(np.inf)
            for row in range(first, len(distances)):
                if distances[row] < least and not taken[subjects[row]]:
                    nearest, least = row, distances[row]
            sets[number, place], taken[subjects[nearest]] = nearest, True
