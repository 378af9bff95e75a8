"""Rows that were made up by blending two others of their class, as SMOTE does (Chawla et al., 2002).

A blend tells of both its parents, and the parents of one are those of the next, so no split can keep them all
on one side. But it lies on the straight line between two of its neighbours, which a real row in four or more
dimensions does not, and it can be left out at no loss.
"""

import numpy as np

from steadystack.core.arrays import Bools, Floats, Ints
from steadystack.core.parallel import parallel_map, row_blocks
from steadystack.study.neighbours import nearest, neighbourhoods
from steadystack.study.space import BLOCK_CELLS, SCALING_ROWS, Space

FEWEST_COLUMNS, FEWEST_VALUES, FEWEST_ROWS = 4, 20, 60
"""Tuned: chance puts rows in line unless 4 numeric columns have over 20 values each, in 60 rows or more."""
MOST_COLUMNS = 20
"""Budget: the numeric columns that are looked at."""
PROBES, NEIGHBOURS = 32, 24
"""Budget: the rows that clear most tables, and the neighbours among which parents are sought."""
CLASS_PROBES = 256
"""Budget: the rows of each class that clear a grid, where every class has rows in line."""
STRAIGHT = 0.998
"""Tuned: the least cosine of the bend at a blend. It allows for values rounded to two decimals."""
SOME, MANY, NONE = 0.08, 0.2, 0.03
"""Tuned: the shares of blends among the probes, in an oversampled class, and in a class that was not."""
LARGE = 0.25
"""Tuned: an oversampled class has at least this share of the rows of the largest."""
MOVING = 0.7
"""Tuned: a blend differs from a parent in this share of the columns. Rows along one real scale do not."""
ROUNDS = 3
"""Budget: crowded blends hide each other's parents, so the search is repeated without those found."""


def blended_rows(space: Space) -> Bools | None:
    """(rows,) Which are blends, or `None` unless some class has many and another has none, unlike a grid."""
    sample = space.sample
    if len(sample) < FEWEST_ROWS or (x := _measurements(space)) is None:
        return None
    if _share_in_line(x, PROBES) < SOME:
        return None
    labels, blends = sample.outcome.strata[space.order], np.zeros(len(x), bool)
    sizes, shares = np.bincount(labels), []
    large = np.flatnonzero(sizes > max(NEIGHBOURS, LARGE * sizes.max()))
    classes = [np.flatnonzero(labels == label) for label in large]
    if all(_share_in_line(x[own], CLASS_PROBES) >= SOME for own in classes):
        return None
    for own in classes:
        found = _blends_among(x[own])
        shares.append(found.mean())
        blends[own] = found & (found.mean() >= MANY)
    if not blends.any() or min(shares) > NONE:
        return None
    return blends[np.argsort(space.order)]


def _share_in_line(x: Floats, most_probes: int) -> float:
    """The share of the first rows that lie between two of their neighbours."""
    probes = np.arange(min(most_probes, len(x)))
    return _lie_between(x, probes, nearest(x, probes, NEIGHBOURS)).mean()


def _measurements(space: Space) -> Floats | None:
    """The complete numeric columns with many values, as standard scores, in the space's order of rows."""
    cells, order = space.sample.cells, space.order
    columns = np.unique(space.source[space.sample.levels[space.source] == 0])
    first = np.sort(cells[order[:SCALING_ROWS]][:, columns], axis=0)
    with np.errstate(all="ignore"):
        scale = first.std(axis=0)
        usable = (
            ((np.diff(first, axis=0) > 0).sum(axis=0) >= FEWEST_VALUES) & (scale > 0) & np.isfinite(scale)
        )
    chosen = np.flatnonzero(usable)[:MOST_COLUMNS]
    if len(chosen) < FEWEST_COLUMNS:
        return None

    def scored(rows: slice) -> Floats:
        with np.errstate(all="ignore"):
            block = cells[order[rows]].take(columns[chosen], axis=1)
            scores = (block - first[len(first) // 2, chosen]) / scale[chosen]
        return np.nan_to_num(scores.clip(-1e6, 1e6).astype(np.float32))

    blocks = row_blocks(len(cells), max(1, BLOCK_CELLS // cells.shape[1]))
    return np.concatenate(parallel_map(scored, blocks, cells=cells.size))


def _blends_among(x: Floats) -> Bools:
    blends = np.zeros(len(x), bool)
    for _ in range(ROUNDS):
        left = np.flatnonzero(~blends)
        for rows, near in neighbourhoods(x[left], min(NEIGHBOURS, len(left) - 1)):
            blends[left[rows]] |= _lie_between(x, left[rows], left[near])
        if blends.mean() < MANY:
            break
    return blends


def _lie_between(x: Floats, rows: Ints, near: Ints) -> Bools:
    """Whether two of each row's neighbours lie in opposite directions from it."""
    steps = x[near] - x[rows, None]
    steps *= (steps != 0).mean(axis=2, keepdims=True) >= MOVING
    directions = steps / np.maximum(np.linalg.norm(steps, axis=2, keepdims=True), 1e-12)
    return (directions @ directions.transpose(0, 2, 1)).min(axis=(1, 2)) <= -STRAIGHT
