"""Nearest rows, found at a cost that grows about as the rows do."""

from collections.abc import Iterator

import numpy as np

from steadystack.core.arrays import Floats, Ints
from steadystack.core.parallel import parallel_map, row_blocks

LEAF_ROWS = 2000
"""Budget: every row's neighbours are sought among at most so many, once per tree."""
TREES = 4
"""Budget: close rows that one random-projection tree parts are seldom parted by all."""
PARTS = 4
"""Budget: the parts into which the columns are dealt, to find rows that are equal but for one part."""
DISTANCES, FEWEST_PROBES, MOST_DISTANCES = 2**18, 8, 2**25
"""Budget: the distances in one thread's block, its fewest rows, and the distances in all threads' blocks."""
BLOCK_CELLS = 2**21
"""Budget: the cells that are hashed at once."""


def nearest(points: Floats, probes: Ints, count: int) -> Ints:
    """(probes, count) The other rows that are nearest by Euclidean distance, in no order."""
    half_norms = np.einsum("ij,ij->i", points, points) / 2
    rows = np.empty((len(probes), count), np.intp)

    def fill(block: slice) -> None:
        scores = points[probes[block]] @ points.T
        np.subtract(half_norms, scores, out=scores)
        scores[np.arange(len(scores)), probes[block]] = np.inf
        rows[block] = np.argpartition(scores, count - 1, axis=1)[:, :count]

    blocks = row_blocks(len(probes), max(FEWEST_PROBES, DISTANCES // len(points)))
    parallel_map(
        fill, blocks, cells=points.size, at_once=max(2, MOST_DISTANCES // (FEWEST_PROBES * len(points)))
    )
    return rows


def neighbourhoods(points: Floats, count: int) -> Iterator[tuple[Ints, Ints]]:
    """Some rows and their `nearest` rows, until every row has come at least once.

    A large table is searched within the leaves of random-projection trees (Dasgupta and Freund, 2008).
    """
    random = np.random.default_rng(0)
    pending = [np.arange(len(points))] * (1 if len(points) <= LEAF_ROWS else TREES)
    while pending:
        rows = pending.pop()
        if len(rows) > LEAF_ROWS:
            first, second = points[random.choice(rows, 2, replace=False)]
            pending += np.array_split(rows[np.argsort(points[rows] @ (first - second))], 2)
        else:
            yield rows, rows[nearest(points[rows], np.arange(len(rows)), count)]


def by_distance(near: Ints, distances: Floats) -> tuple[Ints, Floats]:
    """Each row's neighbours and their distances, nearest first."""
    ranks = np.argsort(distances, axis=1)
    return np.take_along_axis(near, ranks, 1), np.take_along_axis(distances, ranks, 1)


def partial_twins(points: Floats, source: Ints) -> Ints:
    """(rows, PARTS) For each part of the columns, a row that is equal in all the others, or the row itself.

    One blank or changed cell can put a copy further off than many other rows. `source` is each axis's column.
    """
    part = np.unique(source, return_inverse=True)[1] % PARTS
    salts = np.random.default_rng(0).integers(2**63, size=(len(source), 1), dtype=np.uint64)
    salts = salts * (part[:, None] != np.arange(PARTS))
    bits = (points + np.float32(0)).view(np.uint32)
    keys = np.concatenate(
        [bits[rows] @ salts for rows in row_blocks(len(points), BLOCK_CELLS // len(source))]
    )
    twins = np.repeat(np.arange(len(points))[:, None], PARTS, axis=1)

    def pair(part: int) -> None:
        key, twin = keys[:, part], twins[:, part]
        order = np.argsort(key, kind="stable")
        equal = np.flatnonzero(np.diff(key[order]) == 0)
        twin[order[equal]], twin[order[equal + 1]] = order[equal + 1], order[equal]

    parallel_map(pair, range(PARTS), cells=len(points))
    return twins
