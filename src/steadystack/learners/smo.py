"""Sequential minimal optimisation of the hinge-loss SVM's dual, from any start.

With labels s of -1 and 1, it minimises `beta' K beta / 2 - s' beta` with `sum(beta)` fixed and each
beta between 0 and its `limit`, which is s times the row's cost. The `residual` is `s - K beta`. At the
optimum, the intercept is at least the residual of every beta that can rise, and at most that of every
beta that can fall. Pairs are chosen by the second-order rule of Fan, Chen and Lin (2005).

Each round copies the rows that break or nearly break that rule into short float32 arrays, takes its
steps there, and then brings all the residuals up to date in float64.
"""

import numpy as np

from steadystack.arrays import Floats, Ints
from steadystack.compiled import compiled, vectorised

# The compiler vectorises an integer maximum but not a search for a float's position. So a float's
# bits are compared as an integer, with the position in place of the last few.
_POSITION = 2**13 - 1
MOST_ROWS = _POSITION + 1

_BARRED = np.float32(1e30)
_MOST_ROUNDS = 200
_MOST_STEPS = 200
"""For each row of a round."""


@compiled
def solve(kernel: Floats, limits: Floats, betas: Floats, residuals: Floats, tolerance: float) -> Floats:
    """Solve (problems, rows) problems in place on one float32 kernel matrix, and give their intercepts.

    The kernel's diagonal is 1. A start may break its limits, and a row whose limit is 0 takes no part.
    """
    n_rows = len(kernel)
    intercepts = np.empty(len(limits))
    rows, moved = np.empty(n_rows, np.uint32), np.empty(n_rows + 3, np.uint32)
    exact, short = np.empty((4, n_rows + 3)), np.empty((3, n_rows), np.float32)
    cache, cached = np.empty((n_rows // 2) ** 2, np.float32), np.empty(n_rows, np.intp)
    value, low, high, changes = exact[0], exact[1], exact[2], exact[3]
    for problem in range(len(limits)):
        limit, beta, residual = limits[problem], betas[problem], residuals[problem]
        count = _enter_limits(limit, beta, residual, moved, changes)
        for turn in range(_MOST_ROUNDS + 1):
            _subtract(kernel, moved, changes, count, residual)
            top, bottom = -np.inf, np.inf
            for row in range(n_rows):
                top = max(top, residual[row] if beta[row] < max(limit[row], 0.0) else -np.inf)
                bottom = min(bottom, residual[row] if beta[row] > min(limit[row], 0.0) else np.inf)
            gap = top - bottom
            middle = bottom if top == -np.inf else top if bottom == np.inf else (top + bottom) / 2
            if gap < tolerance or turn == _MOST_ROUNDS:
                intercepts[problem] = middle if abs(middle) < np.inf else 0.0
                break

            size, reach = 0, min(gap / 2, 0.3) + 0.03
            for row in range(n_rows):
                rows[size] = row
                size += ((beta[row] < max(limit[row], 0.0)) & (residual[row] > middle - reach)) | (
                    (beta[row] > min(limit[row], 0.0)) & (residual[row] < middle + reach)
                )
            if 2 * size > n_rows:  # Copying so many of the kernel's columns would not pay.
                size = n_rows
                for row in range(n_rows):
                    rows[row] = row
            for place in range(size):
                row = rows[place]
                value[place], low[place], high[place] = beta[row], min(limit[row], 0.0), max(limit[row], 0.0)
                short[0, place], cached[place] = residual[row] - middle, -1
            _steps(kernel, rows[:size], exact, short, cache, cached, max(0.9 * tolerance, 0.1 * gap))
            count = 0
            for place in range(size):
                row = rows[place]
                moved[count], changes[count] = row, value[place] - beta[row]
                count += value[place] != beta[row]
                beta[row] = value[place]
    return intercepts


@compiled
def _enter_limits(limit: Floats, beta: Floats, residual: Floats, moved: Ints, changes: Floats) -> int:
    """Clip `beta`, and restore its sum on the rows that lose least by it. Lists and counts the changes."""
    owed = 0.0
    for row in range(len(beta)):
        changes[row] = beta[row]
        beta[row] = min(max(beta[row], min(limit[row], 0.0)), max(limit[row], 0.0))
        owed += changes[row] - beta[row]
    way = 1.0 if owed > 0 else -1.0
    while owed * way > 1e-12:
        best, most = -1, -np.inf
        for row in range(len(beta)):
            if residual[row] * way > most and beta[row] * way < max(limit[row] * way, 0.0):
                best, most = row, residual[row] * way
        if best < 0:
            break
        reached = way * min((beta[best] + owed) * way, max(limit[best] * way, 0.0))
        owed -= reached - beta[best]
        beta[best] = reached
    count = 0
    for row in range(len(beta)):
        moved[count], changes[count] = row, beta[row] - changes[row]
        count += changes[count] != 0
    return count


@vectorised
def _subtract(kernel: Floats, moved: Ints, changes: Floats, count: int, residual: Floats) -> None:
    """Take `count` multiples of kernel rows off the residuals, four at a time."""
    for spare in range(count, count + 3):
        moved[spare], changes[spare] = 0, 0.0
    for at in range(0, count, 4):
        a, b, c, d = changes[at], changes[at + 1], changes[at + 2], changes[at + 3]
        p, q, r, s = moved[at], moved[at + 1], moved[at + 2], moved[at + 3]
        for row in range(len(residual)):
            residual[row] -= a * kernel[p, row] + b * kernel[q, row] + c * kernel[r, row] + d * kernel[s, row]


@compiled
def _key(value: np.float32, position: int) -> np.int32:
    """Orders positive values, to three digits, and remembers where they came from."""
    return np.int32((np.float32(value).view(np.int32) & ~_POSITION) | position)


@vectorised
def _steps(
    kernel: Floats, rows: Ints, exact: Floats, short: Floats, cache: Floats, cached: Ints, goal: float
) -> None:
    """Move pairs among `rows` until none breaks the rule by more than `goal`."""
    size, flat = len(rows), kernel.ravel()
    store = flat if size == len(kernel) else cache
    value, low, high = exact[0], exact[1], exact[2]
    residual, no_rise, no_fall = short[0], short[1], short[2]
    zero, floor, filled = np.float32(0), np.float32(0), 0
    for t in range(size):
        no_rise[t] = 0 if value[t] < high[t] else _BARRED
        no_fall[t] = 0 if value[t] > low[t] else _BARRED
        floor = min(floor, residual[t] + no_fall[t])
        if size == len(kernel):
            cached[t] = t * size
    step, i, j, at_i, at_j = zero, 0, 0, np.uintp(0), np.uintp(0)
    for taken in range(_MOST_STEPS * size):
        # Residuals are measured from the lowest that could fall, so three digits tell the leaders apart.
        first = np.int32(-(2**31))
        for t in range(size):
            change = step * (store[at_i + np.uintp(t)] - store[at_j + np.uintp(t)]) if taken else zero
            residual[t] -= change + floor
            first = max(first, _key(max(residual[t] - no_rise[t], zero), t))
        i = first & _POSITION
        if first <= _POSITION:
            return
        filled = _fetch(kernel, rows, i, cache, cached, filled)
        at_i, top = np.uintp(cached[i]), residual[i]
        second = widest = np.int32(0)
        for t in range(size):
            gap = max(top - residual[t] - no_fall[t], zero)
            curvature = max(np.float32(1) - store[at_i + np.uintp(t)], np.float32(1e-6))
            second, widest = max(second, _key(gap * gap / curvature, t)), max(widest, _key(gap, 0))
        if widest <= _key(np.float32(goal), 0):
            return
        j = second & _POSITION
        filled = _fetch(kernel, rows, j, cache, cached, filled)
        at_j = np.uintp(cached[j])
        ideal = (top - residual[j]) / (2 * max(1 - store[at_i + np.uintp(j)], 1e-6))
        rise, fall = high[i] - value[i], value[j] - low[j]
        move = min(ideal, rise, fall)
        value[i] = high[i] if move >= rise - 1e-13 else value[i] + move
        value[j] = low[j] if move >= fall - 1e-13 else value[j] - move
        no_fall[i], no_rise[i] = 0, 0 if value[i] < high[i] else _BARRED
        no_rise[j], no_fall[j] = 0, 0 if value[j] > low[j] else _BARRED
        step, floor = np.float32(move), top - np.int32(widest).view(np.float32)


@compiled
def _fetch(kernel: Floats, rows: Ints, place: int, cache: Floats, cached: Ints, filled: int) -> int:
    """Copy one row of the kernel among `rows` to the end of the cache, unless it is there. Gives the end."""
    if cached[place] >= 0:
        return filled
    cached[place], row = filled, rows[place]
    for t in range(len(rows)):
        cache[np.uintp(filled + t)] = kernel[row, rows[t]]
    return filled + len(rows)
