"""Each kind of member's scores, as nodes."""

from functools import singledispatch
from typing import Any

import numpy as np

from steadystack.arrays import Floats
from steadystack.errors import SteadyError
from steadystack.learners import knn
from steadystack.learners.calibration import FLOOR
from steadystack.learners.kernel import Kernel
from steadystack.learners.linear import Linear
from steadystack.stack.onnx.graph import DOUBLE, INT64, Tensor


def log_softmax(logits: Tensor, n_classes: int) -> Tensor:
    full = logits @ np.array([[0.0, 1.0]]) if n_classes == 2 else logits
    return full.op("LogSoftmax", axis=1).op("Max", FLOOR)


def as_scores(logs: Tensor, n_classes: int) -> Tensor:
    return logs @ np.array([[-1.0], [1.0]]) if n_classes == 2 else logs


def squared(x: Tensor, centres: Floats) -> Tensor:
    lengths = np.square(centres, dtype=np.float64).sum(axis=0)
    return (x * x).sum(1) + (x * -2.0) @ x.graph.constant(centres).to() + lengths


def manhattan(x: Tensor, centres: Floats) -> Tensor:
    """A loop over the columns, so that no (rows, width, centres) array is ever held."""
    body = x.graph.inner()
    total, column, along = (body.input(None, DOUBLE) for _ in range(3))
    body.output(total + (column.new_axis(1) - along).op("Abs"), None, DOUBLE)
    start = x.columns([0]) * np.zeros(centres.shape[1])
    scanned = (x.op("Transpose"), x.graph.constant(centres).to())
    return start.op("Scan", *scanned, body=body.finish("manhattan"), num_scan_inputs=2)


@singledispatch
def scores(predictor: Any, x: Tensor) -> Tensor:
    raise SteadyError(f"A {type(predictor).__name__} member cannot be exported.")


@scores.register
def _linear(member: Linear, x: Tensor) -> Tensor:
    return x @ member.coefficients + member.intercepts


@scores.register
def _kernel(member: Kernel, x: Tensor) -> Tensor:
    if not len(member.coefficients):
        return x.columns([0]) * 0.0 + member.intercepts
    distances = {"rbf": squared, "laplace": manhattan}[member.kind](x, member.centres)
    return (distances * -float(member.gamma)).op("Exp") @ member.coefficients.astype(
        np.float64
    ) + member.intercepts


@scores.register
def _voters(member: knn.Voters, x: Tensor) -> Tensor:
    distances = squared(x, member.points)
    near, nearest = x.graph.ops("TopK", 2, distances, [min(member.k, len(member.counts))], largest=0)
    short = nearest.pick(member.counts).op("CumSum", 1) < float(min(member.k, member.counts.sum()))
    radius = near.op("GatherElements", short.to(INT64).sum(1), axis=1)
    inside = (distances <= radius + knn.TIE * (1.0 + radius)).to()
    votes = inside @ member.votes
    shares = votes / votes.sum(1) + knn.SMOOTHING / (inside @ member.counts[:, None])
    return as_scores(shares.op("Log"), member.votes.shape[1])
