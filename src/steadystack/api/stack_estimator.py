"""What the stack's classifier and regressor share: all but their parameters."""

from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from steadystack.api.estimator import TableEstimator
from steadystack.api.options import StackOptions
from steadystack.api.remembered import Remembered
from steadystack.api.training import train
from steadystack.core.blas import single_threaded_blas
from steadystack.core.notes import warn_of
from steadystack.core.parallel import thread_budget
from steadystack.core.text import Summary
from steadystack.core.types import ColumnLike, FilePath, RowsLike, TableLike
from steadystack.equation.printed import PrintedEquation
from steadystack.model.model import Model
from steadystack.study.outcome import AskedOutcome

if TYPE_CHECKING:
    import polars as pl


class StackEstimator(TableEstimator):
    """A subclass lists its parameters, which `StackOptions` reads, and says which outcome it predicts."""

    outcome: ClassVar[AskedOutcome]

    def fit(
        self,
        X: TableLike,
        y: ColumnLike,
        sample_weight: ColumnLike | None = None,
        groups: ColumnLike | None = None,
        time: ColumnLike | None = None,
    ) -> Self:
        """Type the columns, tune each learner on inner folds, and combine the members.

        Parameters
        ----------
        X : array, list of rows, or pandas or polars frame
            The predictors, with text and missing cells as they are.
        y : array, list or series
            Each row's class, or its number. A row without one is left out.
        sample_weight : array, list or series, optional
            Each row's weight, as `weights_as` reads it.
        groups : array, list or series, optional
            Rows with equal values stay on one side of every split.
        time : array, list or series, optional
            Dates or numbers. No row is scored by a model of later ones.

        Returns
        -------
        self
            This estimator, fitted.
        """
        options = StackOptions.of(self)
        X, y = self._fit_inputs(X, y)
        with thread_budget(options.n_jobs), single_threaded_blas():
            study = options.study(X, y, sample_weight, groups, time)
            self.model_ = train(study, options)
        self._remembered = Remembered.of(self.model_, study, options)
        warn_of(note for note in self.model_.notes if note.warning)
        return self

    def predict(self, X: RowsLike) -> np.ndarray:
        """Each row's label, as it was typed in training, or its predicted number.

        Parameters
        ----------
        X : record, list of records or rows, array, or pandas or polars frame
            A record is a dict, and one row. Its keys and a frame's columns are matched by name, and an
            array's columns by position.

        Returns
        -------
        ndarray of shape (rows,)
            The likeliest class or, with a `threshold`, the positive class from that probability up. For
            a number, the expected value in the target's own units.
        """
        X = self._predict_input(X)
        return self.model_.predict(X, self.n_jobs)

    def explain(self, X: RowsLike, *, permutations: int | None = None) -> "pl.DataFrame":
        """Each column's Shapley contribution to each row's log-odds or predicted number.

        Parameters
        ----------
        X, permutations
            As in `Model.explain`.

        Returns
        -------
        polars.DataFrame
            `base`, the mean over the model's background, and then one column per predictor.
        """
        X = self._predict_input(X)
        return self.model_.explain(X, self.n_jobs, permutations=permutations)

    def summary(self) -> Summary:
        """What was kept, and with what weight."""
        return self._fitted().summary()

    def save(self, path: FilePath) -> None:
        """Write the model file that `steadystack.load` reads.

        Parameters
        ----------
        path : str or path
            As in `Model.save`.
        """
        self._fitted().save(path)

    def export(self, path: FilePath, include_rows: bool = False) -> None:
        """Write the model for another program: an ONNX graph or, of an equation, SQL or a calculator.

        Parameters
        ----------
        path : str or path
            Its suffix chooses, as in `Model.export`.
        include_rows : bool
            Must be true if a member holds training rows, since the graph then does too.
        """
        self._fitted().export(path, include_rows)

    def equation(self) -> PrintedEquation:
        """The coefficients and the points of `preset="equation"`.

        Returns
        -------
        PrintedEquation
            As in `Model.equation`.
        """
        return self._fitted().equation()

    def _fitted(self) -> Model:
        check_is_fitted(self)
        return self.model_
