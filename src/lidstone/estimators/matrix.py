"""The base of the drop-in estimators: one family over a matrix of numbers."""

import copy
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_array

from lidstone.columns.batch import Batch
from lidstone.columns.column import Column
from lidstone.columns.labels import Labels, as_weights, union
from lidstone.columns.rows import ArrayRows, Rows, SparseRows, is_sparse
from lidstone.errors import CellError, LidstoneError
from lidstone.estimators.base import first_fit_lock, flat
from lidstone.estimators.classifier import Classifier
from lidstone.families.family import Family
from lidstone.families.kinds import KINDS
from lidstone.kernels.arrays import Array, Floats
from lidstone.kernels.undo import UndoLog
from lidstone.learning.change import Change
from lidstone.learning.learner import Learner, learner_of
from lidstone.learning.update import add_batch
from lidstone.model import decisions
from lidstone.model.head import Head
from lidstone.model.model import Model
from lidstone.model.plan import Plan
from lidstone.model.scorer import Finish
from lidstone.model.settings import Settings
from lidstone.model.statistics import NO_CLASSES, Statistics

_FEW_ROWS = 1000  # up to here, checking a pandas frame takes longer than classifying it
_SETTINGS = Settings(textbook=True, alpha="auto")  # alpha and the prior are in the head


class MatrixClassifier(Classifier):
    _kind: ClassVar[str]

    @abstractmethod
    def _new_family(self, columns: list[Column]) -> Family[Any]: ...

    @abstractmethod
    def _head(self, head: Head, classes: Array, class_weight: Floats, width: int) -> Head:
        """Check the parameters, and put the smoothing and the prior into the head."""

    def _configure(self, family: Any) -> None:
        """Give the family those parameters that `partial_fit` takes up."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from scratch. NaN is a missing cell, and a weight of w counts as w copies."""
        return self._learn(X, y, None, sample_weight, fresh=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more rows, which may bring new classes. If it fails, the model is unchanged."""
        if not self.__sklearn_is_fitted__():
            with first_fit_lock(self):
                return self._learn(X, y, classes, sample_weight, not self.__sklearn_is_fitted__())
        return self._learn(X, y, classes, sample_weight, fresh=False)

    def predict(self, X: Any) -> Array:
        """The most probable class of each row."""
        return self._read(lambda m: m.classes.take(self._finished(m, X, decisions.likeliest)))  # type: ignore[no-any-return]

    def _apply(self, X: Any, finish: Finish) -> Array:
        return self._read(self._finished, X, finish)

    def _finished(self, model: Model, X: Any, finish: Finish) -> Array:
        return model.scorer.map_scores(self._rows(X), finish)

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
        if classes is not None:
            declared = union(labels.classes, Labels.of(classes).classes)
            labels = Labels(declared, labels.among(declared))
        learner = Learner(self._blank(rows.width)) if fresh else self._learner
        learner.change(self._update, Batch(rows, labels, weights))
        if fresh:
            self.n_features_in_ = rows.width
            self.__dict__.pop("feature_names_in_", None)
            if (names := _names(X)) is not None:
                self.feature_names_in_ = np.array(names, object)
            self._learner = learner
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_statistics" in state:  # or it would pass for unfitted, and partial_fit start anew
            raise LidstoneError("This model was pickled by an earlier Lidstone. Fit it again.")
        super().__setstate__(state)

    def _blank(self, width: int) -> Model:
        column = Column("x", self._kind, width=width, named=False)
        statistics = Statistics(NO_CLASSES, {"x": self._new_family([column])})
        plan = Plan(True, (column,), _SETTINGS.grams)
        return Model(_SETTINGS, plan, statistics, Head.default(statistics))

    def _update(self, model: Model, batch: Batch) -> Change:
        add, classes, sizes = add_batch(model, batch)
        head = model.head if classes is model.classes else model.for_classes(classes).head
        head = self._head(head, classes, sizes.class_weight, batch.rows.width)

        def edit(model: Model, undo: UndoLog) -> Model:
            self._configure(add(model, undo).statistics.families["x"])
            return model

        return Change(model.replace(head=head), edit)

    def _set_log_prior(self, log_prior: Any) -> None:
        def change(model: Model) -> Change:
            values = np.array(log_prior, float).reshape(model.classes.shape)
            return Change(model.replace(head=model.head._replace(log_prior=values)))

        learner_of(self).change(change)

    def _derived(self, work: Any) -> Any:
        """work(family, alpha), on counts that do not change meanwhile."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._read(lambda model: work(model.statistics.families["x"], model.alpha))

    def __lidstone_view__(self, X: Any, names: Iterable[Any] | None) -> tuple[Model, Rows]:
        """Here each feature becomes a column with a name."""
        model = learner_of(self).snapshot()
        family = copy.copy(model.statistics.families["x"])
        if names is None:
            names = getattr(self, "feature_names_in_", map(family.name_of, range(family.width)))
        cells = KINDS[self._kind].cells
        family.columns = [Column(str(n), self._kind, j, cells=cells) for j, n in enumerate(names)]
        plan = Plan(True, tuple(family.columns), model.plan.grams)
        statistics = model.statistics.with_families({"x": family})
        return model.replace(plan=plan, statistics=statistics), self._rows(X)

    def _rows(self, X: Any, fresh: bool = False) -> Rows:
        if not fresh and hasattr(self, "feature_names_in_") and (names := _names(X)) is not None:
            wanted = self.feature_names_in_.tolist()
            if names != wanted:
                if absent := [name for name in wanted if name not in set(names)]:
                    raise LidstoneError(
                        f"X has no column {absent[0]!r}, which was there at fit time."
                    )
                X = X.select(wanted) if hasattr(type(X), "column_names") else X[wanted]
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


def _names(X: Any) -> list[str] | None:
    columns = X.columns.tolist() if hasattr(X, "iloc") and X.ndim == 2 else None
    names = columns or list(getattr(X, "column_names", getattr(X, "columns", ())))
    return names if names and all(isinstance(name, str) for name in names) else None


def frozen(array: Array) -> Array:
    """A copy that cannot be edited: it is derived, so an edit would change no prediction."""
    array = np.array(array)
    array.flags.writeable = False
    return array
