"""A fitted model: raw columns in, labels and probabilities, or numbers, out."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from steadystack.core.arrays import Bools, Floats
from steadystack.core.errors import SteadyError
from steadystack.core.notes import Note, warn_of, worded
from steadystack.core.parallel import lazy, thread_budget
from steadystack.core.records import Sizes, record
from steadystack.core.text import Summary, aligned, counted, free_name
from steadystack.core.types import FilePath, RowsLike
from steadystack.model.history import Revision
from steadystack.model.reasons.background import Background, background_of_profile
from steadystack.model.reasons.explainer import Explainer
from steadystack.model.reasons.scales import Scale, scale_of
from steadystack.outcomes.decision import check_threshold
from steadystack.persist.checks import require_records
from steadystack.persist.file import write
from steadystack.schema.columns import Schema
from steadystack.schema.follow_up_target import FollowUpTarget
from steadystack.schema.number_target import NumberTarget
from steadystack.schema.profile import Profile
from steadystack.schema.ranges import Ranges
from steadystack.schema.target import Target
from steadystack.schema.units import check_units
from steadystack.stack.conformal.sets import Sets
from steadystack.stack.fitted import Member, Stack

if TYPE_CHECKING:
    import polars as pl

    from steadystack.equation.printed import PrintedEquation
    from steadystack.persist.onnx.export import Exported

PLAIN_LOGISTIC = "logistic"
"""What a saved `LogisticClassifier` has for its preset."""


@record
@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """A fitted stack with the schema that reads its input. `load` gives one, and so does `model_`.

    Attributes
    ----------
    classes_ : ndarray
        The labels as typed, in the order of the columns of `predict_proba`.
    schema : Schema
        The training table's columns. `schema.dropped` says why each unused one was left out.
    notes : tuple of Note
        What was noticed or decided in training.
    history : tuple of Revision
        What each `update` has changed since, oldest first.
    """

    schema: Schema
    target: Target | NumberTarget | FollowUpTarget
    stack: Stack
    threshold: float | None
    notes: tuple[Note, ...]
    profile: Profile
    ranges: Ranges | None
    """`None` in a model from a format 1 file, which holds none."""
    n_rows: int
    """How many rows it was trained on."""
    options: dict[str, Any]
    """The estimator's other parameters that train it again, as JSON values."""
    background: Background | None
    """What `explain` compares a row with. `None` in a model from a format 1 file."""
    history: tuple[Revision, ...] = ()

    @property
    def classes_(self) -> np.ndarray:
        return self.target.classes

    def predict_proba(self, X: RowsLike, n_jobs: int | None = None) -> Floats:
        """Each row's probability of each class.

        Parameters
        ----------
        X : record, list of records or rows, array, or pandas or polars frame
            A record is a dict, and one row. Its keys and a frame's columns are matched by name, and an
            array's columns by position.
        n_jobs : int, optional
            How many threads; every core by default.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`.
        """
        _ = self.classes_  # A number has none, and says so.
        return self._means(X, n_jobs)

    def _means(self, X: RowsLike, n_jobs: int | None) -> Floats:
        with thread_budget(n_jobs):
            return self.means_of(X, self._cells(X))

    def _cells(self, X: RowsLike) -> Floats:
        cells, notes = self.schema.encode(X)
        _, unit_notes = check_units(self.schema, self.ranges, X, cells)
        warn_of([*unit_notes, *notes])
        return cells

    def means_of(self, X: RowsLike, cells: Floats) -> Floats:
        """(rows, classes) probabilities or (rows, 1) numbers, of a table that is encoded as `cells`."""
        return self._valid(self.stack.reading(self.schema.texts(X)).predict(cells))

    def _valid(self, means: Floats) -> Floats:
        if not self.target.are_valid(means):
            raise SteadyError(
                "The model's arithmetic overflowed, and gave no probabilities or numbers. Unless its file "
                "was altered, this is a bug in steadystack: please report it."
            )
        return means

    def predict(self, X: RowsLike, n_jobs: int | None = None) -> np.ndarray:
        """Each row's label, as it was typed in training, or its predicted number.

        Parameters
        ----------
        X, n_jobs
            As in `predict_proba`.

        Returns
        -------
        ndarray of shape (rows,)
            The likeliest class or, with a threshold, the positive class from that probability up. For a
            number, the expected value in the target's own units.
        """
        return self.target.predicted(self._means(X, n_jobs), self.threshold)

    def predict_set(self, X: RowsLike, coverage: float = 0.9, n_jobs: int | None = None) -> Bools:
        """Each row's conformal set of classes, which is never empty.

        Parameters
        ----------
        X, n_jobs
            As in `predict_proba`.
        coverage : float, default 0.9
            The share of new rows whose set is to hold their class, if they are like the training rows.

        Returns
        -------
        ndarray of bool, of shape (rows, classes)
            Whether each of `classes_` is in the set.
        """
        if isinstance(self.target, NumberTarget):
            raise SteadyError("This model predicts a number, so it has no sets. Call predict_interval.")
        return self.sets_of(self.predict_proba(X, n_jobs), coverage)

    def sets_of(self, probabilities: Floats, coverage: float) -> Bools:
        """`predict_set`, from the probabilities."""
        self.check_coverage(coverage)
        assert isinstance(self.stack.conformal, Sets)
        return self.stack.conformal.of(probabilities, coverage)

    def predict_interval(self, X: RowsLike, coverage: float = 0.9, n_jobs: int | None = None) -> Floats:
        """Each row's prediction interval for a number, wider where the model is less sure.

        Parameters
        ----------
        X, n_jobs
            As in `predict_proba`.
        coverage : float, default 0.9
            The share of new rows whose interval is to hold their outcome, if they are like the training rows.

        Returns
        -------
        ndarray of shape (rows, 2)
            The lower and upper bounds, in the target's own units.
        """
        if not isinstance(self.target, NumberTarget):
            raise SteadyError(
                "This model predicts classes, so it has sets and no intervals. Call predict_set."
            )
        with thread_budget(n_jobs):
            _, bounds = self.intervals_of(X, self._cells(X), coverage)
        return bounds

    def intervals_of(self, X: RowsLike, cells: Floats, coverage: float) -> tuple[Floats, Floats]:
        """`means_of` and `predict_interval`, from one pass over the members."""
        self.check_coverage(coverage)
        means, bounds = self.stack.reading(self.schema.texts(X)).predict_with_intervals(cells, coverage)
        return self._valid(means), bounds

    def check_coverage(self, coverage: float) -> None:
        """Raise a `SteadyError` unless the model can give sets or intervals of this coverage."""
        if self.stack.conformal is None:
            if not self.stack.members:
                raise SteadyError("This model found nothing to learn from, so it has no sets or intervals.")
            if self.stack.preset == PLAIN_LOGISTIC:
                raise SteadyError(
                    "A plain logistic model has no held-out rows for sets. Update it on other rows, or use "
                    "train."
                )
            raise SteadyError("This model's file is too old to give sets. Train it again, or update it.")
        self.stack.conformal.cuts.at(coverage)

    def with_threshold(self, threshold: float | None) -> Self:
        """The same model, labelling a row as positive from another probability up.

        Parameters
        ----------
        threshold : float or None
            With `None`, the model's own rule stays.

        Returns
        -------
        Model
            This one is not changed.
        """
        if threshold is None:
            return self
        check_threshold(threshold)
        self.target.check_takes_threshold()
        return replace(self, threshold=float(threshold))

    def explain(
        self, X: RowsLike, n_jobs: int | None = None, *, permutations: int | None = None
    ) -> "pl.DataFrame":
        """Each column's Shapley contribution to each row's prediction.

        A row of the result sums to the log-odds of the positive class (among more than two classes, of the
        predicted one), or to the predicted number.

        Parameters
        ----------
        X, n_jobs
            As in `predict_proba`.
        permutations : int, optional
            How many orders of the columns to walk, each both ways. More are slower and more exact. By
            default there are 24 for a few columns, 6 for twenty, and fewer for more.

        Returns
        -------
        polars.DataFrame
            `base`, the mean over the model's background, and then one column per predictor.
        """
        import polars as pl

        cells, names = self._cells(X), self.schema.names
        with thread_budget(n_jobs):
            explainer = self.explainer.with_orders(permutations)
            found = explainer.explain(cells, self.schema.texts(X), self.means_of(X, cells))
        return pl.DataFrame(
            {free_name("base", names): found.base, **dict(zip(names, found.values.T, strict=True))}
        )

    @lazy
    def explainer(self) -> Explainer:
        background = self.background or background_of_profile(self.profile, self.stack)
        return Explainer(self.stack, background, self.scale)

    @property
    def scale(self) -> Scale:
        return scale_of(self.target, self.threshold)

    def save(self, path: FilePath) -> None:
        """Write the model file that `steadystack.load` reads, whole or not at all.

        Parameters
        ----------
        path : str or path
            On Linux and macOS only its owner may read it. On Windows it has its folder's permissions.
        """
        require_records(self.stack, "saved in a model file")
        write(self, Path(path))

    def export(self, path: FilePath, include_rows: bool = False) -> "Exported":
        """Write the model for another program: an ONNX graph or, of an equation, SQL or a calculator.

        Parameters
        ----------
        path : str or path
            Where to write it. `.sql` gives one SELECT, `.html` one offline page, and any other suffix a graph
            from raw columns to `probabilities` and `label`. A graph or a query is run before it is written.
        include_rows : bool
            Must be true if a member holds training rows, since the graph then does too.

        Returns
        -------
        Exported
            The inputs and outputs, and how closely it agreed with the model.
        """
        from steadystack.equation.export import BY_SUFFIX
        from steadystack.persist.onnx.export import export

        write_equation = BY_SUFFIX.get(Path(path).suffix.lower())
        return write_equation(self, Path(path)) if write_equation else export(self, Path(path), include_rows)

    def equation(self) -> "PrintedEquation":
        """The coefficients and the points of a model that was trained with `preset="equation"`.

        Returns
        -------
        PrintedEquation
            Print it to read it. `formula`, `coefficients` and `points` hold its parts.
        """
        from steadystack.equation.printed import required_equation

        return required_equation(self, "be printed")

    def summary(self) -> Summary:
        """What was kept, and with what weight; or the equation."""
        from steadystack.equation.printed import printed_equation

        stack, equation = self.stack, printed_equation(self)
        if equation:
            what = f"Equation for '{self.target.name}'"
        elif stack.preset == PLAIN_LOGISTIC:
            what = f"Logistic regression for '{self.target.name}'"
        else:
            what = f"Stack for '{self.target.name}' (preset {stack.preset}, combiner {stack.combine})"
        lines = [
            f"{what}, trained on {counted(self.n_rows, 'row')} and {counted(len(stack.columns), 'column')}",
            *self.target.described(self.threshold),
            *(revision.described() for revision in self.history),
        ]
        if equation:
            lines += ["", *equation.equation_lines()]
        elif stack.members:
            lines += ["", *_members_table(stack)]
        if self.notes:
            lines += ["", *worded(self.notes)]
        return Summary("\n".join(lines))

    def fit(self, *arguments: Any, **keywords: Any) -> NoReturn:
        """Refused. scikit-learn's `FrozenEstimator` asks that the method exist, and never calls it."""
        raise SteadyError(
            "A loaded model cannot be fitted again. Wrap it in scikit-learn's FrozenEstimator to use it as "
            "it is, or fit a new estimator."
        )

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        is_number = isinstance(self.target, NumberTarget)
        return Tags(
            estimator_type="regressor" if is_number else "classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=None if is_number else ClassifierTags(),
            regressor_tags=RegressorTags() if is_number else None,
            input_tags=InputTags(allow_nan=True, string=True, categorical=True),
        )

    def __repr__(self) -> str:
        members = counted(len(self.stack.members), "member")
        return f"<steadystack model of {self.target.name!r}: preset {self.stack.preset}, {members}>"

    def is_consistent(self, sizes: Sizes) -> bool:
        return bool(self.threshold is None or 0 < self.threshold < 1)


def fitted_model(given: Any) -> Model:
    """The model of a fitted estimator, or a loaded model itself."""
    model = getattr(given, "model_", given)
    if not isinstance(model, Model):
        raise SteadyError(
            "This needs a fitted StackClassifier or StackRegressor, or a loaded model. "
            "Call fit or load first."
        )
    return model


def _members_table(stack: Stack) -> list[str]:
    heaviest_first = sorted(zip(stack.shares, stack.members, strict=True), key=lambda pair: -pair[0])
    rows = [[member.name, f"{share:.1%}", _settings(member)] for share, member in heaviest_first]
    return aligned([["Member", "Weight", "Settings"], *rows], text_columns=(0, 2))


def _settings(member: Member) -> str:
    return ", ".join(
        f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in member.settings.items()
    )
