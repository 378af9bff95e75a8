"""The heavy kernels, beside as many operations at this machine's matrix-multiply rate.

All run on one thread, as they do in a fit. An exponential or an absolute value counts as one operation.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from benchmarks.harness import Measurement, seconds
from steadystack.core.blas import single_threaded_blas
from steadystack.learners.network import Networks
from steadystack.learners.shared.kernel import Kernel
from steadystack.solvers.distances import by_column
from steadystack.solvers.linalg.cholesky import Cholesky
from steadystack.solvers.perceptron import ITERATIONS, Perceptron, Ramps, train
from steadystack.solvers.ridge import Rows

Work = tuple[str, float, Callable[[], object]]
"""A name, a count of floating-point operations, and the call that does them."""


def kernels(precision: type, size: int) -> Iterator[Work]:
    rng, rows = np.random.default_rng(0), 10 * size
    for width in 10, 30, 100:
        x = rng.normal(size=(rows, width))
        for kind, title, each in ("rbf", "RBF", 2), ("laplace", "Manhattan", 3):
            kernel = Kernel(kind, 1 / width, by_column(x[:size]), x[:size, :1].copy(), np.zeros(1))
            name = f"{title} kernel, {rows:,} x {size:,} on {width} columns"
            yield name, rows * size * (each * width + 4), partial(kernel.scores, x, precision)

    block, ones = Rows(rng.normal(size=(rows, size)).astype(precision)), np.ones((rows, 1))
    sums = partial(block.normal, ones, ones[:, 0])
    gram = sums()[0]
    square = gram.astype(precision)
    yield f"Cholesky with its inverse, {size:,}", 2 * size**3 / 3, lambda: Cholesky(square).inverse
    yield f"Landmark sums, {rows:,} x {size:,}", rows * size * (size + 4), sums
    leverages = partial(block.leverage, Cholesky(gram), ones[:size], np.arange(rows))
    yield f"Landmark leverages, {rows:,} x {size:,}", rows * size * (size + 4), leverages


def networks(precision: type, size: int) -> Iterator[Work]:
    """Training, which is in single precision, or predicting in double. Only matrix products are counted."""
    rng = np.random.default_rng(0)
    for rows, batch, units in (2_000, 178, 32), (20_000, 565, 56):
        x, inputs, steps = rng.normal(size=(rows, 10)), 51, size // 10
        ramps = Ramps(np.arange(inputs) % 10, *rng.uniform(-1, 1, (2, inputs)).astype(np.float32))
        shapes = (1, inputs), (inputs, units), (2, units, units), (units, 1)
        net = Perceptron(*(rng.normal(0, 0.1, shape).astype(np.float32) for shape in shapes))
        first, hidden = inputs * units, 2 * units**2
        if precision is np.float32:
            orthogonalising = ITERATIONS * units * (4 * (first + hidden) + 6 * units**2)
            each_step, batches = batch * (4 * first + 6 * hidden), rng.integers(rows, size=(steps, batch))
            call = partial(train, net, ramps, np.zeros(1), x, 1.0 * (x[:, :1] > 0), batches, False)
            yield f"A network of {units} units", steps * (each_step + orthogonalising), call
        else:
            member = Networks(*ramps, net.first[None], net.hidden[:, None], net.last[None], np.zeros(1))
            yield f"A network of {units} units", 2 * rows * (first + hidden), partial(member.scores, x)


def run(suite: Path, threads: int, quick: bool) -> Iterator[Measurement]:
    size, budget = (200, 0.05) if quick else (1_200, 2.0)
    with single_threaded_blas():
        for precision in np.float32, np.float64:
            square, label = np.ones((2 * size, 2 * size), precision), precision.__name__
            took = seconds(partial(np.matmul, square, square.copy()), budget)
            rate = 2 * len(square) ** 3 / took
            yield Measurement(
                f"Matrix multiply, {len(square):,}, {label}", took, remark=f"{rate / 1e9:.1f} GFLOP/s"
            )
            for name, operations, call in chain(networks(precision, size), kernels(precision, size)):
                call()
                took = seconds(call, budget)
                remark = f"{operations / took / 1e9:.1f} GFLOP/s"
                yield Measurement(
                    f"{name}, {label}", took, "matrix multiply", operations / rate, remark=remark
                )
