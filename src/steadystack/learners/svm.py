"""A hinge-loss support vector machine with an RBF kernel; beyond two classes, one against the rest.

One kernel matrix serves every cost, class and fold. The machine for all rows is solved along rising
costs, and each fold starts from it. A fold that trains on its own rows, as in time order, starts afresh.
"""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np

from steadystack.arrays import Bools, Floats, Ints
from steadystack.learners.contract import Design, Settings, Task, Trial
from steadystack.learners.distances import by_column, squared
from steadystack.learners.kernel import Kernel, similarities
from steadystack.learners.smo import solve
from steadystack.learners.thinning import thin
from steadystack.threads import in_threads, row_blocks

COSTS = (0.25, 1.0, 4.0, 16.0)
GAMMAS = (0.25, 1.0, 4.0)
"""Each is four times the last, and is divided by the width of the view."""
TUNING_ROWS = 6_000
"""The most rows that the folds train on. Their kernel matrix takes 144 MB."""
FINAL_ROWS = 40_000
"""The most rows that the member trains on. It holds the kernel of `BLOCK_ROWS` of them at a time."""
BLOCK_ROWS = 3_000

_TOLERANCE = 1e-3
_FOLD_TOLERANCE = 4e-3
_FOLDS_AT_ONCE = 10
_MOST_BLOCKS = 1_000


def run(design: Design, task: Task) -> Trial:
    x, signs = design.x, np.ascontiguousarray(2 * task.targets.T - 1)
    grid = list(product(GAMMAS, COSTS))
    scores = np.zeros((len(GAMMAS), len(COSTS), *task.targets.shape))
    if len(task.folds):
        rows, weights = thin(task, TUNING_ROWS)
        kernel = _kernel(x[rows], by_column(x[rows], np.float32), GAMMAS[0] / x.shape[1])
        for gamma, out in zip(GAMMAS, scores, strict=True):
            if gamma > GAMMAS[0]:
                _narrow(kernel)
            _hold_out(x, rows, signs[:, rows] * weights, kernel, gamma / x.shape[1], task, out)

    def finish(index: int) -> Kernel:
        (gamma, cost), (rows, weights) = grid[index], thin(task, FINAL_ROWS)
        return _member(x[rows], signs[:, rows] * weights * cost, gamma / x.shape[1], task.threads)

    candidates: list[Settings] = [{"C": cost, "gamma_times_columns": gamma} for gamma, cost in grid]
    return Trial(candidates, scores.reshape(len(grid), *task.targets.shape), finish)


def _kernel(x: Floats, centres: Floats, gamma: float) -> Floats:
    """(rows, centres) in float32, made in strips that stay in the cache."""
    out = np.empty((len(x), centres.shape[1]), np.float32)
    for rows in row_blocks(len(x), max(2**17 // max(1, centres.shape[1]), min(4 * x.shape[1], 1024))):
        # The cap keeps clear of subnormal numbers, which are slow.
        similarities(np.clip(squared(x[rows], centres), 0, 30 / gamma, out=out[rows]), gamma)
    return out


def _narrow(kernel: Floats) -> None:
    """Quadruple a kernel's gamma in place."""
    for rows in row_blocks(len(kernel), max(1, 2**16 // len(kernel))):
        strip = kernel[rows]
        strip *= strip
        strip += np.float32(1e-9)  # Keeps clear of subnormal numbers.
        strip *= strip


def _hold_out(
    x: Floats, rows: Ints, limits: Floats, kernel: Floats, gamma: float, task: Task, out: Floats
) -> None:
    """Fill `out`, (costs, rows, machines), with held-out decision values from the kernel of `rows`."""
    limits, centres = np.ascontiguousarray(limits), by_column(x[rows], np.float32)
    shared = task.folds.trains is None and len(task.folds) > 2
    starts = list(_along_costs(kernel, limits, np.sign(limits))) if shared else None
    threads = task.threads if len(rows) > 500 else 1

    def fit(train: Bools, machine: int) -> Iterator[tuple[Floats, Floats, Floats]]:
        """One machine's betas, residuals and intercepts for some folds, a cost at a time."""
        own = limits[machine] * train
        if starts is None:
            yield from _along_costs(kernel, own, np.tile(np.sign(limits[machine]), (len(own), 1)))
        for cost, start in zip(COSTS, starts or (), strict=False):
            betas, residuals = (part[[machine] * len(own)] for part in start[:2])
            yield betas, residuals, solve(kernel, own * cost, betas, residuals, _FOLD_TOLERANCE)

    def score(splits: list[tuple[Ints, Ints]]) -> None:
        train = np.zeros((len(splits), len(x)), bool)
        for mask, (kept, _) in zip(train, splits, strict=True):
            mask[kept] = True
        train = np.ascontiguousarray(train[:, rows])
        betas = np.empty((len(splits), len(COSTS), len(limits), len(rows)), np.float32)
        intercepts = np.empty(betas.shape[:3])
        for machine in range(len(limits)):
            for place, (beta, _, intercept) in enumerate(fit(train, machine)):
                betas[:, place, machine], intercepts[:, place, machine] = beta, intercept
        for (_, test), beta, intercept in zip(splits, betas, intercepts, strict=True):
            for block in row_blocks(len(test), 512):
                part = test[block]
                near = kernel[part] if len(rows) == len(x) else _kernel(x[part], centres, gamma)
                values = (near @ beta.reshape(-1, len(rows)).T).reshape(len(part), *intercept.shape)
                out[:, part] = (values + intercept).transpose(1, 0, 2)

    splits = task.folds.splits()
    at_once = _FOLDS_AT_ONCE if len(rows) <= 500 else 1
    in_threads(score, iter(lambda: list(islice(splits, at_once)), []), threads)


def _along_costs(kernel: Floats, limits: Floats, signs: Floats) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Betas, residuals and intercepts at each cost. Each starts from the one before, scaled up."""
    betas, residuals, last = np.zeros_like(limits), signs, COSTS[0]
    for cost in COSTS:
        betas, residuals, last = betas * (cost / last), signs - (signs - residuals) * (cost / last), cost
        yield betas, residuals, solve(kernel, limits * cost, betas, residuals, _FOLD_TOLERANCE)


def _member(x: Floats, limits: Floats, gamma: float, threads: int) -> Kernel:
    limits, centres = np.ascontiguousarray(limits), by_column(x, np.float32)
    if len(x) <= BLOCK_ROWS:
        betas = np.zeros_like(limits)
        intercepts = solve(_kernel(x, centres, gamma), limits, betas, np.sign(limits), _TOLERANCE)
    else:
        machines = in_threads(lambda limit: _in_blocks(x, limit, gamma), limits, threads)
        betas, intercepts = (np.array(part) for part in zip(*machines, strict=True))
    support = betas.any(axis=0)
    return Kernel("rbf", gamma, by_column(x[support]), by_column(betas[:, support]), intercepts)


def _in_blocks(x: Floats, limit: Floats, gamma: float) -> tuple[Floats, float]:
    """One machine, solved a block of rows at a time while the rest stand still.

    A block is drawn at random from the rows that break the optimality rule or nearly do. Taking the worst
    of them would swing the boundary back and forth.
    """
    beta, residual, intercept = np.zeros(len(x)), np.sign(limit), 0.0
    rng = np.random.default_rng(0)
    for _ in range(_MOST_BLOCKS):
        rising = np.where(beta < np.maximum(limit, 0), residual, -np.inf)
        falling = np.where(beta > np.minimum(limit, 0), residual, np.inf)
        gap = rising.max() - falling.min()
        if gap < 2 * _TOLERANCE:
            return beta, intercept
        breach = np.maximum(rising - intercept, intercept - falling)
        urgency = np.where(breach > -_TOLERANCE, rng.random(len(x)), breach)
        urgency[[rising.argmax(), falling.argmin()]] = 1
        rows = np.sort(np.argsort(-urgency, kind="stable")[:BLOCK_ROWS])
        block, kernel = beta[None, rows].copy(), _kernel(x[rows], by_column(x[rows], np.float32), gamma)
        goal = max(_TOLERANCE, 0.02 * gap)
        (intercept,) = solve(kernel, limit[None, rows].copy(), block, residual[None, rows].copy(), goal)
        change, beta[rows] = block[0] - beta[rows], block[0]
        moved, change = by_column(x[rows[change != 0]], np.float32), change[change != 0].astype(np.float32)
        for strip in row_blocks(len(x), 2**18 // max(1, len(change))):
            residual[strip] -= _kernel(x[strip], moved, gamma) @ change
    raise ArithmeticError("its solver did not converge")
