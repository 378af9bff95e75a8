"""The records that a model file may hold, and what must be true of each.

`classes`, `scores` (1 for two classes, else the classes), `members`, `columns`, `slots` and `width` are fixed
by the records above; any other dimension only has to agree within its record.
"""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from steadystack.errors import SteadyError
from steadystack.features.views import MISSING, VALUE, VIEWS
from steadystack.learners.additive import Additive
from steadystack.learners.kernel import Kernel
from steadystack.learners.neighbours import Neighbours
from steadystack.learners.novelty import most_of_a_class
from steadystack.learners.outside import Outside
from steadystack.stack.model import Model
from steadystack.stack.shapes import Damaged, Layout, Sizes, ascending, require, within
from steadystack.tables.names import listed

_VAST = 1e153
"""Larger than any value in a true encoder, and small enough that no view can overflow to NaN."""


def _encoder_holds(encoder: Any, sizes: Sizes) -> bool:
    knots, source = encoder.knots, encoder.source
    if not (sizes["knots"] > 0 and within(source, 0, sizes["columns"]) and within(encoder.had_missing, 0, 2)):
        return False
    rising = (knots[:, 1:] > knots[:, :-1]) | (knots[:, 1:] == np.inf)
    extremes = np.where(encoder.shows[:, None] == VALUE, encoder.bounds[source], [0, 0, 1])
    scores = (extremes - encoder.means[:, None]) / encoder.deviations[:, None]
    numbers = (knots[:, 0], knots[knots != np.inf], encoder.ranks, encoder.bounds, scores)
    return bool(
        rising.all()
        and all((np.abs(part) < _VAST).all() for part in numbers)
        and within(encoder.shows, MISSING, encoder.levels[source])
        and not encoder.levels[source[encoder.shows == VALUE]].any()
    )


def _member_holds(member: Any, sizes: Sizes) -> bool:
    """An additive member indexes by its view, which must therefore be the slots."""
    return member.view in (("slots",) if isinstance(member.predictor, Additive) else VIEWS)


_SCORES = {"intercepts": "float64 (scores)"}

LAYOUTS = {
    "Model": Layout("stack.model", holds=lambda model, _: model.threshold is None or 0 < model.threshold < 1),
    "Note": Layout("notes"),
    "Schema": Layout("features.schema"),
    "Column": Layout("features.schema", holds=lambda column, _: column.levels or not column.pooled),
    "Target": Layout(
        "features.target",
        holds=lambda target, _: target.positive is None or 0 <= target.positive < len(target.classes),
        labels=("classes",),
    ),
    "Profile": Layout(
        "features.profile",
        {
            "marks": "float64? (columns, 9)",
            "shares": "float64 (columns, 11)",
            "class_shares": "float64 (classes)",
        },
    ),
    "Stack": Layout(
        "stack.fitted",
        {"columns": "int64 (selected)", "classes": "int64 (seen)", "base_rates": "float64 (classes)"},
        lambda stack, sizes: (
            ascending(stack.columns, sizes["columns"])
            and ascending(stack.classes, sizes["classes"])
            and (stack.combiner is None) == (not stack.members)
            and sizes["seen"] > bool(stack.members)
            and (stack.base_rates > 0).all()
        ),
    ),
    "Encoder": Layout(
        "features.views",
        {
            "levels": "int64 (columns)",
            "had_missing": "int64 (columns)",
            "bounds": "float64 (columns, 3)",
            "knots": "float64? (columns, knots)",
            "ranks": "float64 (columns, knots)",
            "source": "int64 (features)",
            "shows": "int64 (features)",
            "means": "float64 (features)",
            "deviations": "float64 (features)",
        },
        _encoder_holds,
    ),
    "Member": Layout("stack.fitted", holds=_member_holds),
    "Calibration": Layout("learners.calibration", {"offsets": "float64 (scores)"}),
    "Linear": Layout("learners.linear", {"coefficients": "float64 (width, scores)", **_SCORES}),
    "Kernel": Layout(
        "learners.kernel",
        {
            "centres": "float64|float32 (width, centres)",
            "coefficients": "float64|float32 (centres, scores)",
            **_SCORES,
        },
        lambda kernel, _: kernel.kind in ("rbf", "laplace") and kernel.gamma >= 0,
    ),
    "Additive": Layout("learners.additive", {"effects": "float64 (slots, scores)"}),
    "Quadratic": Layout(
        "learners.qda",
        {
            "axes": "float64 (width, classes, directions)",
            "centres": "float64 (classes, directions)",
            "intercepts": "float64 (classes)",
        },
    ),
    "Novelty": Layout(
        "learners.novelty",
        {"centres": "float64 (width, centres)", "counts": "int64 (classes)"},
        lambda novelty, sizes: (
            novelty.gamma >= 0
            and within(novelty.counts, 1, most_of_a_class(sizes["classes"]) + 1)
            and novelty.counts.sum() == sizes["centres"]
        ),
    ),
    "Warped": Layout(
        "learners.metric",
        holds=lambda warped, _: isinstance(warped.inner, Kernel | Neighbours),
        inner_width=lambda warped: len(warped.warp.columns),
    ),
    "Warp": Layout(
        "learners.warp",
        {
            "columns": "int64 (kept)",
            "lows": "float64 (kept)",
            "steps": "float64 (kept)",
            "heights": "float64 (kept, edges)",
        },
        lambda warp, sizes: (
            ascending(warp.columns, sizes["width"]) and sizes["edges"] > 1 and (warp.steps > 0).all()
        ),
    ),
    "Neighbours": Layout(
        "learners.neighbours",
        {
            "points": "float32 (width, points)",
            "labels": "int64 (points)",
            "weights": "float64 (points)",
            "rates": "float64 (classes)",
        },
        lambda near, sizes: (
            near.bandwidth > 0 and sizes["points"] > 0 and within(near.labels, 0, sizes["classes"])
        ),
    ),
    "Voters": Layout(
        "learners.knn",
        {
            "points": "float64 (width, points)",
            "counts": "float64 (points)",
            "votes": "float64 (points, classes)",
        },
        lambda voters, sizes: (
            0 < voters.k < 2**31
            and sizes["points"] > 0
            and (voters.counts >= 1).all()
            and (voters.votes >= 0).all()
            and voters.votes.any(axis=1).all()
        ),
    ),
    "Blend": Layout("stack.blend", {"weights": "float64 (members)", "offsets": "float64 (scores)"}),
    "Screen": Layout(
        "stack.screen",
        {"p_values": "float64 (members)", "drop_one_p_values": "float64 (members)", "kept": "bool (members)"},
        lambda screen, _: screen.kept.any(),
    ),
    "Vote": Layout("stack.vote"),
    "MetaLogistic": Layout(
        "stack.pca_logistic",
        {"shares": "float64 (members)", "coefficients": "float64 (members, scores, scores)", **_SCORES},
    ),
}


def require_built_in(model: Model, purpose: str) -> None:
    outsiders = [member.name for member in model.stack.members if isinstance(member.predictor, Outside)]
    if outsiders:
        raise SteadyError(
            f"A scikit-learn member cannot be {purpose}, and this stack has {listed(outsiders)}. "
            "Train with built-in learners only, or keep the estimator with pickle or joblib."
        )


@np.errstate(all="ignore")
def check_model(model: Model) -> None:
    """Raise `Damaged` unless every record fits its layout and its neighbours, and the model can predict."""
    stack, used = model.stack, model.schema.used
    whole = {"columns": len(used), "classes": len(model.classes_)}
    require(len(set(map(str, model.classes_))) == whole["classes"] > 1, "its classes are not distinct")
    for record in (model, stack):
        LAYOUTS[type(record).__name__].check(record, whole)
    for part in (model.schema, model.target, model.profile):
        _check(part, whole)
    levels = [len(used[column].levels) for column in stack.columns]
    require(np.array_equal(stack.encoder.levels, levels), "the encoder does not fit the columns")
    _check(stack.encoder, {"columns": len(levels)})

    seen = len(stack.classes)
    sizes = {"classes": seen, "scores": seen if seen > 2 else 1, "members": len(stack.members)}
    _check(stack.combiner, sizes)
    for member in stack.members:
        width = len(levels) if member.view == "slots" else len(stack.encoder.source)
        _check(member, sizes | {"width": width, "slots": int(stack.encoder.slots.starts[-1])})

    try:
        total = stack.predict(np.zeros((1, len(used)))).sum()
    except (ArithmeticError, LookupError, ValueError) as error:
        raise Damaged("it cannot predict") from error
    require(abs(total - 1) < 1e-6, "its probabilities do not sum to 1")


def _check(value: Any, sizes: Sizes) -> None:
    """A record or a tuple of them, and all the records inside."""
    if isinstance(value, tuple):
        for part in value:
            _check(part, sizes)
    elif is_dataclass(value):
        layout = LAYOUTS[type(value).__name__]
        sizes = layout.check(value, sizes)
        for field in fields(value):
            inner = (
                {"width": layout.inner_width(value)} if layout.inner_width and field.name == "inner" else {}
            )
            _check(getattr(value, field.name), sizes | inner)
