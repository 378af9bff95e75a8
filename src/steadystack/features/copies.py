"""Finding rows that were copied, as opposed to rows that agree by chance."""

import numpy as np

from steadystack.arrays import Bools, Floats, Ints

_UNLIKELY = 0.05
_REFERENCE_ROWS = 5000
_PROBES = 15


def copied_rows(cells: Floats, hashes: Ints) -> Ints:
    """A code that the copies of a row share, and -1 for every other row.

    Equal rows are copies unless one of three things explains them: their values are so common that
    independent columns would give a twin; they are the table's default row, far more frequent than any
    other; or the table is so crowded that rows which differ in just one cell are common too.
    """
    none = np.full(len(cells), -1)
    ordered = np.sort(hashes)
    if (ordered[1:] != ordered[:-1]).all():
        return none
    _, first, pattern, sizes = np.unique(hashes, return_index=True, return_inverse=True, return_counts=True)
    repeated = np.flatnonzero(sizes > 1)
    fifth_largest = np.sort(sizes)[-5:][0]
    repeated = repeated[sizes[repeated] <= max(10, 5 * fifth_largest)]
    copied = repeated[_unlikely(cells, first, repeated)]
    if len(copied) == 0 or (2 * len(repeated) < len(sizes) and _crowded(cells, first[copied])):
        return none
    return np.where(np.isin(pattern, copied), pattern, -1)


def _unlikely(cells: Floats, first: Ints, repeated: Ints) -> Bools:
    """Whether independent columns would seldom give each repeated pattern a twin.

    Frequencies are among the other distinct rows, so that copying does not vouch for itself.
    """
    reference = np.sort(_comparable(cells[first[:_REFERENCE_ROWS]]).T, axis=1)
    own = repeated < _REFERENCE_ROWS
    log_twins = np.full(len(repeated), np.log(len(first)))
    for known, values in zip(reference, _comparable(cells[first[repeated]]).T, strict=True):
        others = known.searchsorted(values, "right") - known.searchsorted(values) - own
        log_twins += np.log((others + 0.1) / len(known))
    return log_twins < np.log(_UNLIKELY)


def _crowded(cells: Floats, rows: Ints) -> bool:
    """Whether most of a few such rows have a neighbour that differs in exactly one cell."""
    probes = _comparable(cells[rows[:_PROBES]])
    width = cells.shape[1]
    halves = _comparable(cells[:, [0, width // 2]]).T.copy()
    near = 0
    for probe in probes:
        likely = (halves[0] == probe[0]) | (halves[1] == probe[width // 2])
        near += ((_comparable(cells[likely]) != probe).sum(axis=1) == 1).any()
    return 2 * near > len(probes)


def _comparable(cells: Floats) -> Floats:
    """Missing cells as infinity, which no cell is, so that they equal each other."""
    return np.where(np.isnan(cells), np.inf, cells)
