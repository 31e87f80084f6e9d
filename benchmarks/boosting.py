"""LightGBM and CatBoost with their defaults, given a pandas frame with categories."""

from typing import Self

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks.peers import Peer


class _CatBoost:
    """It must be told which columns are categories, and takes no missing ones."""

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        self.categories = X.select_dtypes("category").columns.tolist()
        self.model = CatBoostClassifier(verbose=False, allow_writing_files=False)
        self.classes_ = self.model.fit(self._coded(X), y, cat_features=self.categories).classes_
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict_proba(self._coded(X))

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _coded(self, X: pd.DataFrame) -> pd.DataFrame:
        """Both parts of a split are cut from one frame, so their codes agree. Missing is -1."""
        return X.assign(**{name: X[name].cat.codes for name in self.categories})


def _lightgbm() -> Pipeline:
    """It refuses some characters in the names of columns, so they are numbered."""
    numbered = FunctionTransformer(lambda X: X.set_axis(range(X.shape[1]), axis=1))
    return make_pipeline(numbered, LGBMClassifier(verbose=-1))


LIGHTGBM = Peer("LightGBM", _lightgbm)
CATBOOST = Peer("CatBoost", _CatBoost)
