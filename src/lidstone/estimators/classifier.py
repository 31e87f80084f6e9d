"""What makes a `Predictor` one of scikit-learn's classifiers."""

from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin

from lidstone.estimators.base import Predictor


class Classifier(Predictor, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
