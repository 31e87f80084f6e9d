"""The base of the drop-in estimators: one family over a matrix of numbers."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_array

from lidstone.columns.column import Column
from lidstone.columns.labels import Labels, as_weights, union
from lidstone.columns.rows import ArrayRows, Rows, SparseRows, is_sparse
from lidstone.errors import CellError, LidstoneError
from lidstone.estimators.base import Classifier, flat
from lidstone.families.family import Family
from lidstone.kernels.arrays import Array, Floats, Floats2
from lidstone.model import decisions
from lidstone.model.statistics import Batch, Statistics

_FEW_ROWS = 1000  # up to here, checking a pandas frame takes longer than classifying it


class MatrixClassifier(Classifier):
    _statistics: Statistics
    _alpha: Any = 1.0

    @abstractmethod
    def _new_family(self, columns: list[Column]) -> Family[Any]: ...

    @abstractmethod
    def _settle(self, classes: Array, width: int) -> Callable[[], None]:
        """Check the parameters. Returns what applies them, once the rows have been counted."""

    @abstractmethod
    def _offset(self) -> Floats: ...

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from scratch. NaN is a missing cell, and a weight of w counts as w copies."""
        return self._learn(X, y, None, sample_weight, fresh=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more rows, which may bring new classes. If it fails, the model is unchanged."""
        return self._learn(X, y, classes, sample_weight, fresh=not hasattr(self, "classes_"))

    def predict(self, X: Any) -> Array:
        """The most probable class of each row."""
        best = self._apply(X, decisions.likeliest)
        return self.classes_.take(best)

    def _learn(self, X: Any, y: Any, classes: Any, sample_weight: Any, fresh: bool) -> Self:
        rows, labels = self._rows(X, fresh), Labels.of(flat(y))
        if len(labels.codes) != len(rows):
            sizes = [len(rows), len(labels.codes)]
            raise LidstoneError(
                f"Found input variables with inconsistent numbers of samples: {sizes}"
            )
        if labels.codes.min() < 0:
            raise CellError(int(labels.codes.argmin()), "y", "Input y contains NaN or no label.")
        weights = as_weights(sample_weight, len(rows))
        if fresh and weights is not None and not weights.any():
            raise LidstoneError("Sample weights must contain at least one non-zero number.")
        if fresh:
            family = self._new_family([Column("x", type(self).__name__, width=rows.width)])
            statistics = Statistics(np.zeros(0), {"x": family})
        else:
            statistics = self._statistics
        if classes is not None:
            statistics = statistics.over(union(statistics.classes, Labels.of(classes).classes))
        apply = self._settle(union(statistics.classes, labels.classes), rows.width)
        self._statistics = statistics.learned(Batch(rows, labels, weights), None)
        self.classes_ = self._statistics.classes
        self.class_count_ = self._statistics.class_weight.copy()
        if fresh:
            self.n_features_in_ = rows.width
            self.__dict__.pop("feature_names_in_", None)
            if (names := _names(X)) is not None:
                self.feature_names_in_ = np.array(names, object)
        apply()
        return self

    def _rows(self, X: Any, fresh: bool) -> Rows:
        if not fresh and hasattr(self, "feature_names_in_") and (names := _names(X)) is not None:
            wanted = self.feature_names_in_.tolist()
            if names != wanted:
                if absent := [name for name in wanted if name not in set(names)]:
                    raise LidstoneError(
                        f"X has no column {absent[0]!r}, which was there at fit time."
                    )
                X = X.select(wanted) if hasattr(X, "select") else X[wanted]
        if hasattr(X, "iloc") and X.ndim == 2 and len(X) <= _FEW_ROWS:
            X = cells if (cells := X.to_numpy()).dtype.kind in "fiub" else X
        usual = type(X) is np.ndarray or (is_sparse(X) and X.format == "csr")
        if not (usual and X.ndim == 2 and X.dtype.kind in "fiub" and all(X.shape)):
            X = check_array(X, accept_sparse="csr", ensure_all_finite=False, estimator=self)
        if not fresh and X.shape[1] != self.n_features_in_:
            raise LidstoneError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return ArrayRows(X) if isinstance(X, np.ndarray) else SparseRows(X)

    @property
    def _family(self) -> Any:
        if "_statistics" not in vars(self):
            raise self._not_fitted()
        return self._statistics.families["x"]

    def _apply(self, X: Any, finish: Callable[[Floats2], Array]) -> Array:
        if "_statistics" not in vars(self):
            raise self._not_fitted()
        rows = self._rows(X, fresh=False)
        return decisions.finished(self._statistics, rows, self._alpha, self._offset(), finish, None)


def _names(X: Any) -> list[str] | None:
    columns = X.columns.tolist() if hasattr(X, "iloc") and X.ndim == 2 else None
    names = columns or list(getattr(X, "column_names", getattr(X, "columns", ())))
    return names if names and all(isinstance(name, str) for name in names) else None


def frozen(array: Array) -> Array:
    """A copy that cannot be edited: it is derived, so an edit would change no prediction."""
    array = np.array(array)
    array.flags.writeable = False
    return array
