"""A plain logistic regression as a `Stack`, so that it is saved, scored and exported as any model is.

It has one linear member. Its encoder only centres: nothing is winsorised or scaled, and a
missing cell or an unseen level stands at the training mean, as in `Inference.log_odds`.
"""

import numpy as np

from steadystack.core.arrays import Ints
from steadystack.core.folds import FoldKind
from steadystack.learners.linear import Linear
from steadystack.logistic.design import NUMBER
from steadystack.logistic.table import LARGEST_CELL, Inference
from steadystack.model.model import PLAIN_LOGISTIC
from steadystack.outcomes.calibration import Calibration
from steadystack.outcomes.scores import as_scores
from steadystack.sampling.sample import Sample
from steadystack.stack.combiners.blend import Blend
from steadystack.stack.fitted import Member, Stack
from steadystack.views.encoder import SOFT_LIMIT, VALUE, Encoder


def as_stack(inference: Inference, sample: Sample) -> Stack:
    """`sample` is what it was fitted to, incomplete rows and all."""
    linear, loss = _linear(inference), sample.outcome.loss
    no_offsets = np.zeros(len(linear.intercepts))
    member = Member(
        name="plain-logistic",
        title="Unpenalised logistic regression",
        view="standard",
        settings={"method": str(inference.method)},
        holds_rows=False,
        predictor=linear,
        calibration=Calibration(1.0, no_offsets, loss),
        held_out=None,
    )
    return Stack(
        preset=PLAIN_LOGISTIC,
        select="none",
        combine="blend",
        fold_kind=FoldKind.STRATIFIED,
        fold_count=0,
        columns=np.arange(len(sample.levels)),
        encoder=_encoder(inference, sample.levels),
        members=(member,),
        combiner=Blend(np.ones(1), 0.0, no_offsets, loss),
        null_model=sample.outcome.narrowed(sample.weights)[1],
        notes=(),
    )


def _linear(inference: Inference) -> Linear:
    """On the centred features."""
    by_class = np.zeros((len(inference.coefficients), len(inference.classes)))
    by_class[:, inference.order[1:]] = inference.coefficients
    table = as_scores(by_class)
    return Linear(np.ascontiguousarray(table[1:]), table[0] + inference.means @ table[1:])


def _encoder(inference: Inference, levels: Ints) -> Encoder:
    coding, width = inference.coding, len(levels)
    numeric = coding.level == NUMBER
    bounds = np.tile([0.0, -LARGEST_CELL, LARGEST_CELL], (width, 1))
    bounds[coding.source[numeric], 0] = inference.means[numeric]
    return Encoder(
        levels=levels.astype(np.intp),
        had_missing=np.zeros(width, np.intp),
        bounds=bounds,
        knots=np.zeros((width, 1)),
        ranks=np.zeros((width, 1)),
        source=np.ascontiguousarray(coding.source),
        feature_kind=np.where(numeric, VALUE, coding.level),
        means=inference.means,
        deviations=np.ones(len(coding)),
        soft_limit=SOFT_LIMIT,
    )
