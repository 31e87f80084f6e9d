"""Naive Bayes for text and tables: fast, calibrated and explainable."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lidstone.errors import LidstoneError
    from lidstone.estimators.drop_ins import (
        BernoulliNB,
        CategoricalNB,
        ComplementNB,
        GaussianNB,
        MultinomialNB,
    )
    from lidstone.estimators.functions import editing, load, merge
    from lidstone.estimators.naive_bayes import NaiveBayes
    from lidstone.files import read

__version__ = "0.1.0"
__all__ = [
    "BernoulliNB",
    "CategoricalNB",
    "ComplementNB",
    "GaussianNB",
    "LidstoneError",
    "MultinomialNB",
    "NaiveBayes",
    "editing",
    "load",
    "merge",
    "read",
]


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line never pays for scikit-learn."""
    if name in ("plot", "report", "spark"):
        return importlib.import_module(f"lidstone.{name}")
    if name not in __all__:
        raise AttributeError(f"module 'lidstone' has no attribute {name!r}")
    homes = {"LidstoneError": "errors", "read": "files", "NaiveBayes": "estimators.naive_bayes"}
    default = "estimators.drop_ins" if name.endswith("NB") else "estimators.functions"
    return getattr(importlib.import_module(f"lidstone.{homes.get(name, default)}"), name)


def __dir__() -> list[str]:
    return __all__
