"""Small neural networks on the ranked view: the member for smooth interactions.

One multilayer perceptron per fold minimises the outcome's loss (`solvers/perceptron.py`). Its inputs are the
view's columns, and a few ramps across each number, which let it bend sharply in one column: a piecewise
linear encoding (Gorishniy, Rubachev and Babenko, 2022). The candidates are ever longer cycles of the learning
rate. The member is the mean of the folds' networks. Where folds have training rows of their own, as in time
order, it is trained afresh on all rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np

from steadystack.core.arrays import Floats, Ints
from steadystack.core.jit import compiled
from steadystack.core.parallel import parallel_map, row_blocks
from steadystack.core.records import Array, Sizes, record, within
from steadystack.core.subsample import first_rows
from steadystack.learners.contract import Declined, Design, Learner, Settings, Task, Trial
from steadystack.learners.shared.stages import MOST_FOLDS, in_fewest_folds, staged_trial
from steadystack.outcomes.base import Outcome
from steadystack.solvers.perceptron import Perceptron, Ramps, activate, train
from steadystack.views.encoder import SOFT_LIMIT

CYCLES, FEWEST_ROWS = (0.5, 1.25, 3.0, 6.0), 2000
"""Tuned: the steps of each cycle, per square root of the rows. A smaller table gets the steps of these."""
LAYERS = 3
"""Tuned: the layers of hidden units."""
RAMPS, RAMPS_REACH, RAMP_GATE = 4, 1.5, 0.3
"""Tuned: a number's ramps are centred in equal parts of the view from minus to plus the reach, and overlap
by half. They start with this gate, where a column itself has 1."""
SUBJECTS_PER_INPUT = 2
"""The first layer's weights are sums of training rows. With fewer subjects they would come near to spanning
those rows, so the learner does without ramps, or declines."""

_UNITS_PER_FOURTH_ROOT, _FEWEST_UNITS, _MOST_UNITS = 5, 24, 64
"""Tuned: a layer's units grow with the fourth root of the rows, and are no fewer than the score columns."""
_BATCH_PER_ROOT, _LARGEST_BATCH = 4, 1024
"""Tuned: a step's rows grow with the square root of the rows."""
_MOST_INPUTS = 160
"""Budget: a view gets only as many ramps as keep the inputs within this."""
_MOST_COLUMNS = 1000
"""Budget: the width of the view."""
_SURVEYED_ROWS, _FEWEST_VALUES = 500, 5
"""Budget: a column is a number if these rows show so many values. They also put the columns in order."""
_LEAST_GAIN = 0.01
"""Budget: training ends at the first cycle that lowers the held-out loss by less than this share."""
_BLOCK_ROWS = 256
"""Budget: the rows whose units stay in the cache."""


@record
@dataclass(frozen=True)
class Networks:
    columns: Annotated[Ints, Array("inputs", dtype="int64")]
    slopes: Annotated[Floats, Array("inputs", dtype="float32")]
    shifts: Annotated[Floats, Array("inputs", dtype="float32")]
    """(inputs,) Each is `clip(slope * x[column] + shift, -1, 1)`."""
    first: Annotated[Floats, Array("networks", "inputs", "units", dtype="float32")]
    hidden: Annotated[Floats, Array("layers", "networks", "units", "units", dtype="float32")]
    last: Annotated[Floats, Array("networks", "units", "scores", dtype="float32")]
    intercepts: Annotated[Floats, Array("scores")]

    def scores(self, x: Floats, precision: type = np.float64) -> Floats:
        """The sum of the networks' outputs, plus the intercepts."""
        first, hidden, last = (
            self._doubles if precision is np.float64 else (self.first, self.hidden, self.last)
        )
        out = np.empty((len(x), len(self.intercepts)))
        for rows in row_blocks(len(x), _BLOCK_ROWS):
            units: Floats = _ramped(np.ascontiguousarray(x[rows]), self.columns, *self._ramps).astype(
                precision, copy=False
            )
            for matrix in (first, *hidden):
                units = units @ matrix
                activate(units.reshape(-1))
            out[rows] = (units @ last).sum(axis=0)
        return out + self.intercepts

    @cached_property
    def _doubles(self) -> tuple[Floats, ...]:
        return tuple(matrix.astype(np.float64) for matrix in (self.first, self.hidden, self.last))

    @cached_property
    def _ramps(self) -> tuple[Floats, Floats]:
        return self.slopes.astype(np.float64), self.shifts.astype(np.float64)

    def is_consistent(self, sizes: Sizes) -> bool:
        return within(self.columns, 0, sizes["width"]) and sizes["networks"] > 0


@compiled
def _ramped(x: Floats, columns: Ints, slopes: Floats, shifts: Floats) -> Floats:
    out = np.empty((len(x), len(columns)))
    for row in range(len(x)):
        for at, column in enumerate(columns):
            out[row, at] = min(max(x[row, np.uintp(column)] * slopes[at] + shifts[at], -1.0), 1.0)
    return out


def run(design: Design, task: Task) -> Trial:
    x, every = design.x, np.arange(len(design.x))
    n_subjects = len(x if task.subjects is None else np.unique(task.subjects))
    if x.shape[1] > _MOST_COLUMNS:
        raise Declined(f"it reads at most {_MOST_COLUMNS:,} encoded columns")
    if x.shape[1] * SUBJECTS_PER_INPUT > n_subjects:
        raise Declined(f"it needs {SUBJECTS_PER_INPUT} subjects per encoded column")
    ramps, gates = _inputs(x, min(_MOST_INPUTS, n_subjects // SUBJECTS_PER_INPUT))
    task = in_fewest_folds(task)
    splits = list(task.folds.splits())
    trainers = [_Trainer(x, task, train, ramps, gates, fold) for fold, (train, _) in enumerate(splits)]
    stages: list[list[Networks]] = []

    def advance(cycle: int) -> Floats:
        scores = np.zeros(task.targets.shape)

        def one_fold(fold: int) -> Networks:
            network, test = trainers[fold].after(cycle), splits[fold][1]
            scores[test] = network.scores(x[test], np.float32)
            return network

        cells = max(len(x), FEWEST_ROWS) * len(gates)
        stages.append(parallel_map(one_fold, range(len(splits)), cells=cells))
        return scores

    def finish(index: int) -> Networks:
        if task.folds.complementary and splits:
            return _mean(stages[index])
        trainer = _Trainer(x, task, every, ramps, gates, len(splits))
        return [trainer.after(cycle) for cycle in range(index + 1)][-1]

    candidates: list[Settings] = [{"cycles": count + 1} for count in range(len(CYCLES))]
    return staged_trial(task, candidates, advance, finish, _LEAST_GAIN)


LEARNER = Learner("network", "Neural networks", "ranked", run, max_folds=MOST_FOLDS, outcome=Outcome)


def _inputs(x: Floats, most: int) -> tuple[Ramps, Floats]:
    """A constant, the columns themselves and the numbers' ramps, with the gates that they start from."""
    head = x[first_rows(len(x), _SURVEYED_ROWS)]
    # Random weights go to the inputs by their place, so they stand in an order that only values decide.
    columns = np.lexsort(head[::-1].astype(np.float32))
    values = 1 + np.count_nonzero(np.diff(np.sort(head, axis=0), axis=0), axis=0)
    numbers = columns[values[columns] >= _FEWEST_VALUES]
    count = min(RAMPS, (most - len(columns)) // max(len(numbers), 1))
    # A rare level's indicator is large once standardised, and would be learned first. It spans 1 instead.
    gates = SOFT_LIMIT / np.where(values <= 2, np.maximum(np.ptp(x, axis=0), 1), 1)
    steep = count / RAMPS_REACH
    centres = RAMPS_REACH * ((2 * np.arange(count) + 1) / count - 1) if count > 1 else np.empty(0)
    inputs = np.array(
        [(0, 0, 1, np.sqrt(len(columns)) / 2)]
        + [(column, 1 / SOFT_LIMIT, 0, gates[column]) for column in columns]
        + [(column, steep, -steep * centre, RAMP_GATE) for column in numbers for centre in centres],
        np.float32,
    ).T.copy()
    return Ramps(inputs[0].astype(np.intp), inputs[1], inputs[2]), inputs[3]


class _Trainer:
    """One network on some of the rows."""

    def __init__(self, x: Floats, task: Task, rows: Ints, ramps: Ramps, gates: Floats, fold: int) -> None:
        self._x, self._task, self._rows, self._ramps = x, task, rows, ramps
        self._rng = rng = np.random.default_rng([task.seed, fold])
        self._intercepts = task.loss.start(task.targets[rows], task.weights[rows])
        wanted = max(_UNITS_PER_FOURTH_ROOT * len(x) ** 0.25, len(self._intercepts))
        units = 8 * round(np.clip(wanted, _FEWEST_UNITS, _MOST_UNITS) / 8)  # Whole vector registers.
        self._perceptron = Perceptron(
            gates[None].copy(),
            rng.normal(0, x.shape[1] ** -0.5, (len(gates), units)).astype(np.float32),
            rng.normal(0, units**-0.5, (LAYERS - 1, units, units)).astype(np.float32),
            np.zeros((units, len(self._intercepts)), np.float32),
        )

    def after(self, cycle: int) -> Networks:
        """Train for one more cycle, which is the one at this position."""
        task, root = self._task, np.sqrt(max(len(self._x), FEWEST_ROWS))
        size = int(min(_BATCH_PER_ROOT * root, _LARGEST_BATCH, len(self._rows)))
        shape = round(CYCLES[cycle] * root), size
        drawn = _drawn_by_weight(task.weights[self._rows], shape[0] * shape[1], self._rng)
        batches = self._rows[drawn].reshape(shape)
        train(
            self._perceptron, self._ramps, self._intercepts, self._x, task.targets, batches,
            task.loss.is_quadratic,
        )  # fmt: skip
        gates, first, hidden, last = self._perceptron
        return Networks(
            *self._ramps, (gates.T * first)[None], hidden[:, None].copy(), last[None].copy(), self._intercepts
        )


def _drawn_by_weight(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Rows in a random order, each as often as its weight asks to within one: systematic resampling."""
    ends = np.floor(weights.cumsum() * (count / weights.sum()) + rng.random()).astype(np.intp)
    ends[-1] = count
    return rng.permutation(np.repeat(np.arange(len(weights)), np.diff(np.minimum(ends, count), prepend=0)))


def _mean(parts: list[Networks]) -> Networks:
    return replace(
        parts[0],
        first=np.concatenate([part.first for part in parts]),
        hidden=np.concatenate([part.hidden for part in parts], axis=1),
        last=np.concatenate([part.last for part in parts]) / np.float32(len(parts)),
        intercepts=np.mean([part.intercepts for part in parts], axis=0),
    )
