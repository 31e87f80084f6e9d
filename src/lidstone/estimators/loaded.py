"""A model that was loaded before scikit-learn, whose import takes far longer than predicting."""

import sys
from typing import TYPE_CHECKING, Any, cast

from lidstone.estimators.changing import Changing
from lidstone.lazy import lazily
from lidstone.learning.learner import Learner

if TYPE_CHECKING:
    from lidstone.estimators import naive_bayes
else:
    naive_bayes = lazily("lidstone.estimators.naive_bayes")

_set_class = vars(object)["__class__"].__set__


def estimator_of(learner: Learner) -> naive_bayes.NaiveBayes:
    kind = naive_bayes.NaiveBayes if _has_scikit_learn() else NaiveBayes
    return cast("naive_bayes.NaiveBayes", kind._of(learner))


class NaiveBayes(Changing):
    """It has all of Lidstone's methods, and turns into `lidstone.NaiveBayes` for any other."""

    def __new__(cls, **settings: Any) -> Any:
        return naive_bayes.NaiveBayes(**settings)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks for this when the type is not the one that it looks for."""
        return naive_bayes.NaiveBayes if _has_scikit_learn() else type(self)

    def __getattr__(self, name: str) -> Any:
        return getattr(_completed(self), name)

    def __repr__(self) -> str:
        return repr(_completed(self))

    def __dir__(self) -> list[str]:
        return dir(_completed(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _completed(self).__reduce_ex__(protocol)


def _has_scikit_learn() -> bool:
    return "sklearn.base" in sys.modules


def _completed(model: NaiveBayes) -> Any:
    _set_class(model, naive_bayes.NaiveBayes)
    return model
