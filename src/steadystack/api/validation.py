"""`validate`: how good a procedure is on its own table."""

import warnings
from contextlib import nullcontext
from numbers import Integral
from typing import TYPE_CHECKING

from steadystack.api.options import ColumnOptions, StackOptions
from steadystack.api.results import Validation
from steadystack.api.side_columns import Subgroup, score_of, subgroups_of
from steadystack.api.trainers import Trained, is_stack, refuse_options, stack_trainer
from steadystack.core.backends import refits_at_once
from steadystack.core.blas import single_threaded_blas
from steadystack.core.errors import SteadyError
from steadystack.core.notes import NoteWarning
from steadystack.core.parallel import thread_budget
from steadystack.core.progress import tracking
from steadystack.core.types import ColumnLike, CrossValidation, Progress, TableLike
from steadystack.evaluation.designs import has_drift
from steadystack.evaluation.performance import ScoredStudy
from steadystack.evaluation.results import ValidationResults
from steadystack.evaluation.rows import Labelled, RowPredictions
from steadystack.evaluation.run import validate_nested
from steadystack.model.model import Model
from steadystack.report.document import report_of
from steadystack.sampling.plan import outer_folds
from steadystack.study.follow_up import check_scored_rows
from steadystack.study.study import Study

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


def validate(
    model: "BaseEstimator | StackOptions | Model",
    X: TableLike,
    y: ColumnLike,
    sample_weight: ColumnLike | None = None,
    groups: ColumnLike | None = None,
    time: ColumnLike | None = None,
    *,
    cv: CrossValidation = None,
    subgroup: Subgroup | None = None,
    against: str | ColumnLike | None = None,
    stability: int = 0,
    options: ColumnOptions | None = None,
    progress: Progress | None = None,
) -> Validation:
    """Train a model, and estimate how good it is by nested cross-validation of its whole procedure.

    Parameters
    ----------
    model : estimator, StackOptions or Model
        One of ours, or any scikit-learn classifier, regressor or pipeline, which is cloned in every fold and
        given the rows of `X` as they are. It need not be fitted, and is not changed. A stack that was
        fitted on these very rows is not fitted on them again.
    X : array, list of rows, or pandas or polars frame
        The predictors, with text and missing cells as they are.
    y : array, list or series
        Each row's class, or its number.
    sample_weight : array, list or series, optional
        Each row's weight.
    groups : array, list or series, optional
        Rows with equal values stay on one side of every split. Sites are also reported one by one.
    time : array, list or series, optional
        Dates or numbers. Rows are predicted from earlier rows only, and each period is reported.
    cv : int, splitter or list of (train, test) pairs, optional
        The outer folds. By default they are chosen from the table's size.
    subgroup : str, array, series, or a list of these, optional
        The columns by whose levels the main figures are repeated, by name or as one value per row.
    against : str, array or series, optional
        A score to compare with, higher meaning riskier, by name or as one value per row. It is no predictor.
    stability : int, default 0
        The number of bootstrap refits that show how far single predictions move.
    options : ColumnOptions or StackOptions, optional
        For scikit-learn's estimators: `positive`, `threshold`, `same_subjects`, `random_state` and so on.
    progress : callable, optional
        Called with what is being done, how many of its steps are done, and how many there are, or 0 if
        that is unknown. It may be called on any thread, but by one at a time.

    Returns
    -------
    Validation
        With `model`, `metrics`, `predictions`, `notes`, `summary()`, `to_dict()`, `to_html(path)` and
        `to_figures(folder)`.

    Raises
    ------
    SteadyError
        If an argument is wrong, or the table cannot be validated.
    """
    if not isinstance(stability, Integral) or stability < 0:
        raise SteadyError(f"stability is a number of refits, such as 200, not {stability!r}.")
    if is_stack(model):
        refuse_options(options)
        trainer = stack_trainer(model, X, against)
    else:
        from steadystack.api.estimator_trainers import estimator_trainer

        trainer = estimator_trainer(model, options, X, (y, sample_weight, groups, time), against)
    if progress:
        progress("Checking the table", 0, 0)
    with thread_budget(trainer.options.n_jobs), single_threaded_blas():
        study = trainer.options.study(X, y, sample_weight, groups, time)
    subgroups, score = subgroups_of(subgroup, X, study), score_of(against, X, study)
    labelled = Labelled.of(X, y, study)
    del X  # The study has its own cells, so a caller that keeps no reference can free the table.

    def validated(study: Study) -> tuple[Trained, ValidationResults, ScoredStudy]:
        plan = outer_folds(study.sample, cv, trainer.options.seed, kept=(study.rows, study.rows_in))
        check_scored_rows(study, plan.scored_rows[0])
        with tracking(progress, "Fitting the model"):
            trained = trainer.train(study)
        results, scored = validate_nested(
            study, trained.judged, trained.fitted, trained.procedure, plan,
            cv=cv, subgroups=subgroups, score=score, refits=stability, progress=progress,
        )  # fmt: skip
        return trained, results, scored

    # Where the folds call one of our estimators, each would repeat the result's notes as Python warnings.
    quietly = (
        nullcontext() if is_stack(model) else warnings.catch_warnings(action="ignore", category=NoteWarning)
    )
    most = study.origin.at_once
    threads = thread_budget(trainer.options.n_jobs, most.threads)
    with threads, refits_at_once(most.refits), single_threaded_blas(), quietly:
        trained, results, scored = validated(study)
        if has_drift(results.other_designs) and (forward := study.with_time_order(True)):
            trained, results, scored = validated(forward)
        rows = RowPredictions.of(labelled, scored, trained.judged)
        return Validation(report_of(results), results.notes, trained.model, rows)
