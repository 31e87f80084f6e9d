"""The four ways to predict, for any estimator that can turn rows into scores."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import column_or_1d

from lidstone.kernels.arrays import Array, Floats2
from lidstone.model import decisions


class Classifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    @abstractmethod
    def _apply(self, X: Any, finish: Callable[[Floats2], Array]) -> Array: ...

    def predict_proba(self, X: Any) -> Array:
        """Each class's probability: a row for each row of X, in the order of `classes_`."""
        return self._apply(X, decisions.probabilities)

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of `predict_proba`, exact even where it rounds to zero."""
        return self._apply(X, decisions.log_probabilities)

    def predict_joint_log_proba(self, X: Any) -> Array:
        """Log prior plus evidence, not normalised: log P(row, class) in a textbook model."""
        return self._apply(X, decisions.joint)

    def _not_fitted(self) -> Exception:
        return NotFittedError(f"This {type(self).__name__} is not fitted yet. Call 'fit' first.")  # type: ignore[no-any-return]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def flat(y: Any) -> Any:
    """A one-column table of labels as a vector, with scikit-learn's usual warning."""
    if isinstance(y, list):
        return y
    arrow = hasattr(y, "__arrow_c_array__") or hasattr(y, "__arrow_c_stream__")
    if hasattr(y, "__array__") and not hasattr(y, "shape") and not arrow:
        y = y.__array__()
    return column_or_1d(y, warn=True) if len(getattr(y, "shape", ())) == 2 else y
