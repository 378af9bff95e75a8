"""From a study and a model to results: by nested cross-validation, or on an external table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from steadystack.core.arrays import Floats
from steadystack.core.notes import Note
from steadystack.core.types import CrossValidation, Progress
from steadystack.evaluation import baseline
from steadystack.evaluation.against import Score, set_against
from steadystack.evaluation.assessments import assessment_of
from steadystack.evaluation.breakdown import by_period, by_site, by_subgroup
from steadystack.evaluation.description import describe
from steadystack.evaluation.designs import other_designs
from steadystack.evaluation.explanation import explain
from steadystack.evaluation.follow_up import follow_up_result
from steadystack.evaluation.judged import Judged
from steadystack.evaluation.members import (
    BaselineResult,
    MemberResult,
    comparisons,
    member_results,
    notes_on_members,
    stack_result,
)
from steadystack.evaluation.nested import Procedure, hold_out
from steadystack.evaluation.performance import ScoredStudy
from steadystack.evaluation.provenance import provenance
from steadystack.evaluation.results import (
    EvaluationResults,
    Kind,
    OuterFolds,
    Results,
    ValidationResults,
)
from steadystack.evaluation.shift import shift
from steadystack.evaluation.stability import stability
from steadystack.evaluation.subgroups import Levels
from steadystack.explain.importance import importances
from steadystack.explain.swaps import Fitted
from steadystack.metrics.design import SamplingDesign
from steadystack.metrics.estimates import estimates
from steadystack.metrics.method import interval_method
from steadystack.sampling.cv import is_given
from steadystack.sampling.plan import Plan, leaky_splits
from steadystack.schema.profile import checksum
from steadystack.schema.units import Mismatch
from steadystack.study.study import Study


def validate_nested(
    study: Study,
    model: Judged,
    final: Fitted,
    procedure: Procedure,
    plan: Plan,
    *,
    cv: CrossValidation,
    subgroups: Sequence[Levels],
    score: Score | None,
    refits: int,
    progress: Progress | None,
) -> tuple[ValidationResults, ScoredStudy]:
    """`final` is what `procedure` gave on all the rows, and `plan` the outer folds that `cv` asked for."""
    sample = study.sample
    held, leaks = hold_out(sample, procedure, plan, progress), leaky_splits(sample, plan)
    if progress:
        progress("Working out the figures", 0, 0)
    assessment = assessment_of(model)
    measures = assessment.measures(held.model[0])
    scored = ScoredStudy(study, held.model, plan.scored_rows, measures)
    importance = importances(held.shuffled, sample, study.schema.names, assessment.unit_of_loss(sample))
    figures = {name: measures.estimates(measures.of_rivals, own) for name, own in held.members.items()}
    members = member_results(model.stack, figures)
    notes = (*model.notes, *notes_on_members(members), *leaks)
    common = _results(Kind.VALIDATION, scored, model, members, subgroups, list(importance), notes)
    title, member = baseline.title(procedure.recipe, sample), procedure.rival_member(sample)
    common = replace(common, comparisons=comparisons(held, members, measures, title))
    if score is not None:
        common = _with_score(common, score, scored, plan, model)
    results: ValidationResults = ValidationResults(
        **vars(common),
        validation=OuterFolds(
            description=plan.describe(),
            folds=len(plan.repeats[0]),
            repeats=len(plan.repeats),
            thinned=plan.thinned_from is not None,
            own_folds=not is_given(cv),
            respected=not leaks,
            scored_rows=len(plan.scored_rows[0]),
        ),
        periods=by_period(scored, plan),
        other_designs=other_designs(study, procedure, cv, measures, common.metrics, progress),
        baseline=BaselineResult(
            title,
            member is not None,
            measures.estimates(measures.of_rivals, held.baseline),
            member,
        ),
        stack=stack_result(model.stack, held, members, study.schema.names, measures) if model.stack else None,
        explanation=explain(study, held, common.data, importance),
        stability=stability(sample, procedure, model, final, refits, progress) if refits else None,
    )
    return results, scored


def evaluate_external(
    study: Study,
    model: Judged,
    means: Floats,
    subgroups: Sequence[Levels],
    score: Score | None,
    mismatches: Sequence[Mismatch],
) -> tuple[EvaluationResults, ScoredStudy]:
    """`means` are the model's, for the study's rows."""
    sample, assessment = study.sample, assessment_of(model)
    predictions = assessment.pair(sample.outcome, means, SamplingDesign.of(sample))
    scored = ScoredStudy(study, [predictions], [np.arange(len(sample))], assessment.measures(predictions))
    moved, notes = shift(model.profile, study) if model.profile else None, study.notes
    if moved and moved.same_table:
        text = "This looks like the training table, so these figures flatter the model. Use new rows."
        notes = (Note("training-table", text, warning=True), *notes)
    elif model.updated_on and checksum(sample) in model.updated_on:
        text = "The model was updated on this table, so these figures flatter it. Use new rows."
        notes = (Note("training-table", text, warning=True), *notes)
    places = {name: at for at, name in enumerate(study.schema.names)}
    ranked = [places[column.name] for column in moved.columns] if moved else []
    common = _results(
        Kind.EVALUATION, scored, model, member_results(model.stack, {}), subgroups, ranked, notes
    )
    if score is not None:
        common = _with_score(common, score, scored, None, model)
    return EvaluationResults(**vars(common), mismatches=tuple(mismatches), shift=moved), scored


def _with_score(
    results: Results, score: Score, scored: ScoredStudy, plan: Plan | None, model: Judged
) -> Results:
    found, test, notes = set_against(score, scored, plan, assessment_of(model).pair, results.performance)
    return replace(
        results, against=found, comparisons=(*results.comparisons, test), notes=(*results.notes, *notes)
    )


def _results(
    kind: Kind,
    scored: ScoredStudy,
    model: Judged,
    members: tuple[MemberResult, ...],
    subgroups: Sequence[Levels],
    ranked: Sequence[int],
    notes: tuple[Note, ...],
) -> Results:
    """`ranked` has the columns that matter most, first."""
    study, labels, positive = scored.study, scored.study.labels, model.target.positive
    metrics = estimates(scored.measures.every, scored.repeats)
    return Results(
        kind=kind,
        model=model.about,
        target=model.target.name,
        outcome=model.target.kind,
        rows=len(study.sample),
        classes=labels,
        positive=None if positive is None else labels[positive],
        threshold=model.threshold,
        columns=model.columns,
        metrics=metrics,
        intervals=interval_method(scored.repeats),
        performance=assessment_of(model).performance(scored, metrics),
        follow_up=follow_up_result(scored),
        subgroups=by_subgroup(scored, subgroups),
        sites=by_site(scored),
        members=members,
        comparisons=(),
        against=None,
        equation=model.equation,
        data=describe(study, ranked),
        provenance=provenance(study.sample, model.seed),
        notes=notes,
    )
