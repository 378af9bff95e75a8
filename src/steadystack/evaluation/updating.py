"""Adapting a trained model to local rows, and what that is worth by cross-validation.

Recalibration fits one slope and an offset per score, which is logistic recalibration for classes (Steyerberg
et al., 2004) and a straight line for a number. A threshold is chosen after it, on the recalibrated risks.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import cast

import numpy as np

from steadystack.core.arrays import Floats, Ints
from steadystack.core.disclosure import FEWEST_SUBJECTS, subjects_per_code
from steadystack.core.errors import SteadyError
from steadystack.core.text import quoted
from steadystack.core.types import Label
from steadystack.evaluation.assessments import assessment_of
from steadystack.evaluation.nested import gathered
from steadystack.metrics.design import SamplingDesign
from steadystack.metrics.estimates import difference, estimates
from steadystack.metrics.intervals import Difference
from steadystack.metrics.measure_set import Metrics
from steadystack.metrics.measures import Measure
from steadystack.metrics.predictions import ClassPredictions, ClassRepeats, Repeats
from steadystack.metrics.thresholds import ByCost, ThresholdRule
from steadystack.model.history import Revision
from steadystack.model.model import Model
from steadystack.outcomes.calibration import Calibration
from steadystack.outcomes.classes import Classes
from steadystack.outcomes.decision import decide
from steadystack.sampling.plan import Plan, outer_folds
from steadystack.sampling.sample import Sample
from steadystack.schema.profile import checksum
from steadystack.stack.recalibration import recalibrated, scoring_combiner, without_floor

FEWEST_ROWS = 30
"""Budget: with fewer, a fold has too little to judge an update by."""
_SLOPE_PENALTY = 10.0
"""The slope is drawn toward 1 as by a prior with a standard deviation of 0.3, so few rows move it little."""
_LEAST_SLOPE = 1e-6
"""Rounding: the slope stays positive, so that the rows keep their order and the members their shares."""
_OF_CALIBRATION = ("observed_expected", "calibration_slope")
_OF_A_THRESHOLD = ("sensitivity", "specificity", "ppv", "share_flagged")


@dataclass(frozen=True)
class UpdateResults:
    target: str
    rows: int
    positive: Label | None
    validation: str
    """How the folds were drawn."""
    before: Metrics
    after: Metrics
    """Each row is scored by an update that was fitted without it."""
    loss: str
    change: Difference
    """Of that measure, after minus before."""
    history: tuple[Revision, ...]
    """This update comes last."""


@dataclass(frozen=True)
class Adjustment:
    calibration: Calibration | None
    threshold: float | None

    def applied(self, means: Floats) -> Floats:
        if self.calibration is None:
            return means
        loss = self.calibration.loss
        return loss.inverse_link(self.calibration.predict(loss.scores(loss.link(means))))


@dataclass(frozen=True)
class Updating:
    """What is to be changed in a model."""

    model: Model
    recalibrate: bool
    rule: ThresholdRule | None

    def run(self, sample: Sample, seed: int) -> tuple[Model, UpdateResults]:
        self._check(sample)
        stack, plan = self.model.stack.reading(sample.texts), outer_folds(sample, None, seed)
        means = stack.predict(sample.cells)
        unfloored = without_floor(stack, sample.cells, means)
        updated = self._updated(sample, self._fit(sample, np.arange(len(sample)), unfloored))
        pair = assessment_of(self.model).pair
        before = gathered(sample, pair, plan, [means[split.test] for split in plan.splits])
        after = self._held_out(sample, unfloored, plan)
        measures = assessment_of(updated).measures(after[0])
        named = self._shown(measures.every, *measures.headline, measures.loss)
        positive = self.model.target.positive
        return updated, UpdateResults(
            target=self.model.target.name,
            rows=len(sample),
            positive=None if positive is None else self.model.classes_.tolist()[positive],
            validation=plan.describe(),
            before=estimates(named, before),
            after=estimates(named, after),
            loss=measures.loss,
            change=difference(measures.every[measures.loss], after, before),
            history=updated.history,
        )

    def _check(self, sample: Sample) -> None:
        if len(sample) < FEWEST_ROWS:
            raise SteadyError(f"An update needs at least {FEWEST_ROWS} labelled rows, not {len(sample)}.")
        if not isinstance(sample.outcome, Classes):
            return
        counts = subjects_per_code(sample.y, sample.n_classes, sample.subjects)
        fewest = np.full(len(counts), FEWEST_SUBJECTS)
        if self.rule is not None:
            fewest[self.model.target.positive] = max(FEWEST_SUBJECTS, self.rule.fewest_events)
        for label, count, needed in zip(self.model.classes_.tolist(), counts.tolist(), fewest, strict=True):
            if count < needed:
                raise SteadyError(
                    f"This update needs at least {needed} subjects of the class {quoted(label)}, and the "
                    f"table has {count:,}. Collect more rows."
                )

    def _fit(self, sample: Sample, rows: Ints, means: Floats) -> Adjustment:
        """`means` are those of the whole sample."""
        part, means = sample.take(rows), means[rows]
        found = Adjustment(None, self.model.threshold)
        if self.recalibrate:
            loss, counted = scoring_combiner(self.model.stack).loss, part.for_fitting()
            scores = loss.scores(loss.link(means))[None]
            weights = counted.weights / counted.weights.mean()
            (slope,), offsets, _ = loss.fit_slopes(scores, counted.y, weights, np.ones(1), _SLOPE_PENALTY)
            found = replace(found, calibration=Calibration(max(float(slope), _LEAST_SLOPE), offsets, loss))
        if self.rule is None:
            return found
        positive = self.model.target.positive
        weights = SamplingDesign.of(part).weights if self.rule.counts_events else part.weights
        risks = found.applied(means)[:, positive]
        return replace(found, threshold=self.rule.choose(risks, part.y == positive, weights))

    def _updated(self, sample: Sample, found: Adjustment) -> Model:
        model, calibration = self.model, found.calibration
        revision = Revision(
            date=date.today().isoformat(),
            rows=len(sample),
            checksum=checksum(sample),
            slope=None if calibration is None else calibration.slope,
            offsets=() if calibration is None else tuple(calibration.offsets.tolist()),
            threshold=found.threshold,
            rule=None if self.rule is None else self.rule.described(),
        )
        stack = model.stack if calibration is None else recalibrated(model.stack, calibration, sample)
        return replace(model, stack=stack, threshold=found.threshold, history=(*model.history, revision))

    def _held_out(self, sample: Sample, means: Floats, plan: Plan) -> Repeats:
        """Each row as scored by an update that was fitted without it."""
        found = [self._fit(sample, split.train, means) for split in plan.splits]
        adjusted = [own.applied(means[split.test]) for own, split in zip(found, plan.splits, strict=True)]
        repeats = gathered(sample, assessment_of(self.model).pair, plan, adjusted)
        if not isinstance(repeats[0], ClassPredictions):
            return repeats
        positive = self.model.target.positive  # Each fold chose a threshold of its own.
        labels = [decide(risks, positive, own.threshold) for risks, own in zip(adjusted, found, strict=True)]
        return [
            replace(scored, predicted=np.concatenate(parts))
            for scored, parts in zip(cast(ClassRepeats, repeats), plan.by_repeat(labels), strict=True)
        ]

    def _shown(self, every: Mapping[str, Measure], *leading: str) -> dict[str, Measure]:
        labels_change = self.rule is not None or self.model.threshold is not None
        names = (*leading, *_OF_CALIBRATION, *(_OF_A_THRESHOLD if labels_change else ()))
        shown = {name: every[name] for name in names if name in every}
        if isinstance(self.rule, ByCost):
            positive = self.model.target.positive
            assert positive is not None
            shown["cost"] = partial(self.rule.cost, positive=positive)
        return shown
