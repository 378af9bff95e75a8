"""One sweep over the rows for a logistic model's deviance, gradient and information.

Class 0 is the reference, so each column has `classes - 1` parameters, stored side by side. The design
is held transposed, and a tile of rows at a time stays in cache while every sum is taken along it.
"""

import math
from typing import NamedTuple

import numpy as np

from steadystack.arrays import Floats, Ints
from steadystack.compiled import vectorised

_TILE = 384
_FAR = -200.0  # Smaller probabilities change no sum, and their products would be slow subnormal numbers.


class Problem(NamedTuple):
    columns: Floats
    """(1 + width, rows) The design, transposed, under a row of ones."""
    y: Ints
    weights: Floats
    """(rows,) A row of weight 0 takes no part."""
    offset: Floats
    """(classes - 1, rows) Added to the log-odds; (classes - 1, 0) for none."""
    penalty: Floats
    """(1 + width,) The ridge penalty on each column."""


@vectorised
def transpose(x: Floats, centre: Floats, out: Floats) -> None:
    """Fill `out` as `Problem.columns`, with `x - centre`."""
    for first in range(0, len(x), 64):
        last = min(first + 64, len(x))
        for i in range(first, last):
            out[0, i] = 1.0
        for j in range(x.shape[1]):
            for i in range(first, last):
                out[j + 1, np.uintp(i)] = x[np.uintp(i), j] - centre[j]


@vectorised
def _add_products(x: Floats, active: Ints, first: int, factor: Floats, scaled: Floats, out: Floats) -> None:
    """Add one tile's x' diag(factor) x to the lower triangle of `out`, which is padded to a multiple of 4.

    Eight sums at a time stay in registers. At these widths that beats BLAS, which first packs its inputs.
    """
    top, size, start = len(active) - 1, np.uintp(len(factor)), np.uintp(first)
    for j in range(0, top + 1, 4):
        for lane in range(4):
            column = np.uintp(active[min(j + lane, top)])
            for i in range(size):
                scaled[lane, i] = x[column, start + i] * factor[i]
        for k in range(0, min(j + 4, top + 1), 2):
            left, right = np.uintp(active[k]), np.uintp(active[min(k + 1, top)])
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = 0.0
            for i in range(size):
                a, b = x[left, start + i], x[right, start + i]
                u0, u1, u2, u3 = scaled[0, i], scaled[1, i], scaled[2, i], scaled[3, i]
                a0, a1, a2, a3 = a0 + a * u0, a1 + a * u1, a2 + a * u2, a3 + a * u3
                b0, b1, b2, b3 = b0 + b * u0, b1 + b * u1, b2 + b * u2, b3 + b * u3
            for lane, (a, b) in enumerate(((a0, b0), (a1, b1), (a2, b2), (a3, b3))):
                out[j + lane, k] += a
                out[j + lane, k + 1] += b


@vectorised
def sweep(problem: Problem, active: Ints, beta: Floats, gradient: Floats, information: Floats) -> tuple:
    """Fill the penalised log-likelihood's `gradient` and `information` for the `active` columns at `beta`.

    Returns the deviance, the penalty to add to it, and the largest log-loss of any row.
    """
    x, y, weights, offset, penalty = problem
    width, free = len(active), len(offset)
    padded = (width + 3) // 4 * 4
    products = np.zeros((free * (free + 1) // 2, padded, padded))
    p, scaled, work = np.empty((free, _TILE)), np.empty((4, _TILE)), np.empty((3, _TILE))
    top, total, factor = work[0], work[1], work[2]
    for j in range(width * free):
        gradient[j] = 0.0
    deviance = worst = 0.0
    for first in range(0, len(y), _TILE):
        size, start = np.uintp(min(_TILE, len(y) - first)), np.uintp(first)
        for i in range(size):
            top[i] = 0.0
        for a in range(free):
            for i in range(size):
                p[a, i] = offset[a, start + i] if offset.shape[1] else 0.0
            for j in range(width):
                column, slope = np.uintp(active[j]), beta[j * free + a]
                for i in range(size):
                    p[a, i] += slope * x[column, start + i]
            for i in range(size):
                top[i] = max(top[i], p[a, i])
        for i in range(size):
            label = y[start + i]
            loss = top[i] - (p[label - 1, i] if label else 0.0)
            if free == 1:  # One of the two exponentials is 1, and this spares it without a branch.
                small = math.exp(max(-abs(p[0, i]), _FAR))
                p[0, i], total[i] = 1.0 if top[i] > 0 else small, 1.0 + small
            else:
                total[i] = math.exp(max(-top[i], _FAR))
                for a in range(free):
                    p[a, i] = math.exp(max(p[a, i] - top[i], _FAR))
                    total[i] += p[a, i]
            loss += math.log(total[i])
            deviance += 2.0 * weights[start + i] * loss
            worst = max(worst, loss if weights[start + i] > 0 else 0.0)
        for a in range(free):
            for i in range(size):
                p[a, i] /= total[i]
                factor[i] = weights[start + i] * ((y[start + i] == a + 1) - p[a, i])
            for j in range(width):
                column, score = np.uintp(active[j]), 0.0
                for i in range(size):
                    score += factor[i] * x[column, start + i]
                gradient[j * free + a] += score
            for b in range(a + 1):
                for i in range(size):
                    factor[i] = weights[start + i] * p[a, i] * ((a == b) - p[b, i])
                _add_products(x, active, first, factor[:size], scaled, products[a * (a + 1) // 2 + b])

    # The penalty is on each class's distance from the mean over all classes, so no class is special.
    cost = 0.0
    for j in range(width):
        for a in range(free):
            for b in range(free):
                pair = max(a, b) * (max(a, b) + 1) // 2 + min(a, b)
                for k in range(j + 1):
                    value = products[pair, j, k]
                    information[j * free + a, k * free + b] = information[k * free + b, j * free + a] = value
    for j in range(width):
        for a in range(free):
            for b in range(free):
                ridge = penalty[active[j]] * (1.0 if free == 1 else (a == b) - 1.0 / (free + 1))
                information[j * free + a, j * free + b] += ridge
                gradient[j * free + a] -= ridge * beta[j * free + b]
                cost += ridge * beta[j * free + a] * beta[j * free + b]
    return deviance, cost, worst
