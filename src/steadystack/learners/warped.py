"""A Laplace-kernel machine on a learned metric, fitted to the rows near the boundary.

It alternates two steps: stretch the columns (see `warp`), and set aside the rows that are already
classified with room to spare, as a squared-hinge SVM does. Both steps read labels, so it has no closed
form. It is cross-fitted instead: each of a few merged folds is scored by a machine that never saw its
labels. The final member averages those machines' metrics.
"""

from dataclasses import dataclass, replace

import numpy as np

from steadystack.arrays import Floats, Ints
from steadystack.learners.contract import Design, Task, Trial
from steadystack.learners.kernel import Kernel
from steadystack.learners.machine import CONSTANT, Machine, typical_distance
from steadystack.learners.thinning import thin
from steadystack.learners.warp import Warp, identity
from steadystack.threads import in_threads

PENALTIES = (0.005, 0.08, 1.0)
_FOLDS = 3
_ROUNDS = 2
_SHARPNESS = 1.5
_PILOT_PENALTY = 0.1
_FIRST_ROWS = 400
_PILOT_ROWS = 900
_POOL_ROWS = 20_000
_MARGIN = 0.95
_EXACT_ROWS = 2200
_LANDMARKS = 1200


@dataclass(frozen=True)
class Warped:
    warp: Warp
    kernel: Kernel

    def scores(self, x: Floats) -> Floats:
        return self.kernel.scores(self.warp(x))


def run(design: Design, task: Task) -> Trial:
    x, every = design.x, np.arange(len(task.y))
    start = identity(x, int(np.clip(len(x) // 24, 24, 128)))
    # Where most rows are never scored, one machine on those rows can score all the rest.
    splits = list(task.folds.coarsened(_FOLDS if task.folds.scored.mean() > 0.4 else 1, task.y).splits())
    scores = np.zeros((len(PENALTIES), *task.targets.shape))

    def cross_fit(split: tuple[Ints, Ints]) -> tuple[Warp, Floats]:
        train, test = split
        warp, margins = _learn(x, task, train, start)
        pruned = warp.pruned()
        members = _solve(pruned(x[train]), task.take(train), margins, PENALTIES)
        both = replace(
            members[0],
            coefficients=np.hstack([m.coefficients for m in members]),
            intercepts=np.hstack([m.intercepts for m in members]),
        )
        scores[:, test] = (
            both.scores(pruned(x[test]), np.float32).reshape(len(test), len(members), -1).swapaxes(0, 1)
        )
        seen = np.full(len(x), np.inf)
        seen[train] = margins
        return warp, seen

    fits = in_threads(cross_fit, splits, task.threads if len(x) > 1000 else 1)

    def finish(index: int) -> Warped:
        if fits and task.folds.trains is None:
            warp = replace(start, heights=np.mean([warp.heights for warp, _ in fits], axis=0))
            held_out = np.where(task.folds.scored, _margins(scores[index], task.y), np.inf)
            margins = np.min(
                [held_out if len(fits) == 1 else fits[0][1], *(seen for _, seen in fits)], axis=0
            )
        else:
            warp, margins = _learn(x, task, every, start)
        warp = warp.pruned()
        return Warped(warp, _solve(warp(x), task, margins, PENALTIES[index : index + 1])[0])

    return Trial([{"penalty": penalty} for penalty in PENALTIES], scores, finish)


def _learn(x: Floats, task: Task, rows: Ints, warp: Warp) -> tuple[Warp, Floats]:
    """A metric from these rows alone, and their margins under the last pilot machine."""
    task, x = task.take(rows), x[rows]
    pool = thin(task, _POOL_ROWS)[0]
    active = thin(task, _FIRST_ROWS)[0]
    rng = np.random.default_rng(task.seed)
    for round_ in range(_ROUNDS + 1):
        judged = pool if round_ < _ROUNDS else np.arange(len(x))
        machine, centre = _machine(
            warp(x[active]), task.take(active), typical_distance("laplace", warp(x[:256]))
        )
        alpha = machine.solve(_PILOT_PENALTY).coefficients
        margins = _margins(machine.member(alpha, centre).scores(warp(x[judged]), np.float32), task.y[judged])
        if round_ > 0:
            warp = warp.stretched(x[active], machine.gram - np.float32(CONSTANT), alpha)
        active = judged[_hard(margins, task.y[judged])]
        if len(active) > _PILOT_ROWS:
            active = np.sort(rng.choice(active, _PILOT_ROWS, replace=False))
    return warp, margins


def _solve(z: Floats, task: Task, margins: Floats, penalties: tuple[float, ...]) -> list[Kernel]:
    """A machine on the hard rows for each penalty. Landmarks fall more often where the margin is short."""
    active = _hard(margins, task.y)
    landmarks = None
    if len(active) > _EXACT_ROWS:
        shortfall = np.clip(1 - margins[active], 0.1, 1)
        draws = np.random.default_rng(task.seed).exponential(size=len(active)) / shortfall
        landmarks = np.sort(np.argpartition(draws, _LANDMARKS)[:_LANDMARKS])
    machine, centre = _machine(z[active], task.take(active), typical_distance("laplace", z), landmarks)
    return [machine.member(machine.solve(penalty).coefficients, centre) for penalty in penalties]


def _machine(z: Floats, task: Task, scale: float, landmarks: Ints | None = None) -> tuple[Machine, Floats]:
    centre = task.weights @ task.targets / task.weights.sum()
    return Machine(z, task.targets - centre, task.weights, "laplace", _SHARPNESS / scale, landmarks), centre


def _margins(scores: Floats, y: Ints) -> Floats:
    """How far the row's own class leads the next; 1 where the indicators are fitted exactly."""
    if scores.shape[1] == 1:
        return (2 * scores[:, 0] - 1) * (2 * y - 1)
    own = np.arange(scores.shape[1]) == y[:, None]
    return scores[own] - np.where(own, -np.inf, scores).max(axis=1)


def _hard(margins: Floats, y: Ints) -> Ints:
    """The rows short of the margin, and the hardest few of each class in any case."""
    hard = margins < _MARGIN
    for label in np.flatnonzero(np.bincount(y, hard) < 5):
        rows = np.flatnonzero(y == label)
        hard[rows[np.argsort(margins[rows], kind="stable")[:5]]] = True
    return np.flatnonzero(hard)
