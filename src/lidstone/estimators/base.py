"""The four ways to predict, for any estimator that can turn rows into scores."""

import copy
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from lidstone.columns.frames import as_rows
from lidstone.columns.labels import positions
from lidstone.columns.rows import Rows
from lidstone.kernels.arrays import Array
from lidstone.lazy import lazily
from lidstone.learning.change import Change
from lidstone.learning.learner import Learner
from lidstone.model import decisions
from lidstone.model.model import Model
from lidstone.model.scorer import Finish

if TYPE_CHECKING:
    from lidstone.corpus import streams
else:
    streams = lazily("lidstone.corpus.streams")

_FIRST_FITS: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()


class Predictor(ABC):
    _learner: Learner

    @abstractmethod
    def _apply(self, X: Any, finish: Finish) -> Array: ...

    def __lidstone_learner__(self) -> Learner:
        """What `learner_of` gives to reports and Spark."""
        if "_learner" not in self.__dict__:
            from sklearn.exceptions import NotFittedError

            name = type(self).__name__
            raise NotFittedError(f"This {name} is not fitted yet. Call 'fit' first.")
        return self._learner

    def __lidstone_view__(self, X: Any, names: Any) -> tuple[Model, Rows]:
        """For plots: a snapshot of the model, and X as its rows. `names` are a pipeline's."""
        model = self.__lidstone_learner__().snapshot()
        model.plan.require_one_label("Plotting")
        return model, as_rows(X).aligned(model.plan.columns)

    def _read[R](self, work: Callable[..., R], *arguments: Any) -> R:
        return self.__lidstone_learner__().read(work, *arguments)

    @property
    def classes_(self) -> Array:
        """The labels, sorted."""
        return self._read(lambda model: model.all_classes.copy())  # type: ignore[no-any-return]

    @classes_.setter
    def classes_(self, names: Any) -> None:
        def rename(model: Model) -> Change:
            statistics = model.statistics.with_families(model.statistics.families)
            every = np.array(names).reshape(model.all_classes.shape)
            if model.declared is None:
                statistics.classes = every
                return Change(model.replace(statistics=statistics))
            statistics.classes = every[positions(model.classes, model.all_classes)]
            return Change(model.replace(statistics=statistics, declared=every))

        self.__lidstone_learner__().change(rename)

    @property
    def class_count_(self) -> Array:
        """The weight of the rows learned in each class."""
        return self._read(lambda model: model.widened(model.label_weight.copy(), 0.0))  # type: ignore[no-any-return]

    def predict_proba(self, X: Any) -> Array:
        """Each class's probability: a row for each row of X, in the order of `classes_`."""
        return self._apply(X, decisions.probabilities)

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of `predict_proba`, exact even where it rounds to zero."""
        return self._apply(X, decisions.log_probabilities)

    def predict_joint_log_proba(self, X: Any) -> Array:
        """Log prior plus evidence, not normalised: log P(row, class) in a textbook model."""
        return self._apply(X, decisions.joint)

    def __copy__(self) -> Any:
        """Two estimators must not share counts that change in place."""
        twin: Any = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        if self.__sklearn_is_fitted__():
            twin._learner = copy.deepcopy(self._learner)
        return twin

    def __sklearn_is_fitted__(self) -> bool:
        return "_learner" in self.__dict__


def first_fit_lock(estimator: Predictor) -> Any:
    """Of threads that bring an estimator its first rows, one fits and the others then update."""
    return _FIRST_FITS.setdefault(estimator, threading.RLock())


def flat(y: Any, several: bool = False) -> Any:
    """A one-column table of labels as a vector, with scikit-learn's usual warning.

    With `several`, a wider one is passed on.
    """
    if isinstance(y, list):
        return y
    arrow = hasattr(y, "__arrow_c_array__") or hasattr(y, "__arrow_c_stream__")
    if hasattr(y, "__array__") and not hasattr(y, "shape") and not arrow:
        y = y.__array__()
    shape: Any = getattr(y, "shape", ())
    if len(shape) != 2 or (several and shape[1] > 1):
        return y
    from sklearn.utils.validation import column_or_1d

    return column_or_1d(y, warn=True)


def given_of(y: Any, *sides: Any) -> streams.Given:
    return streams.Given(flat(y, several=True), *sides)
