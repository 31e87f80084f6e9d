"""Predictions as columns of a table."""

import numpy as np
import polars as pl

from lidstone.kernels.arrays import Floats2
from lidstone.model.decisions import UNSURE
from lidstone.model.model import Model


def answers(model: Model, proba: Floats2) -> dict[str, pl.Series]:
    """Each row's prediction, and its probability: that of the likeliest class, if unsure."""
    chosen, names = model.decider()(proba), pl.Series(model.classes.tolist())
    probability = proba[np.arange(len(proba)), chosen]
    if model.settings.min_confidence:  # -1 picks the last name
        names = names.cast(pl.String).extend_constant(UNSURE, 1)
        probability = np.where(chosen < 0, proba.max(axis=1), probability)
    return {"prediction": names.gather(chosen), "probability": pl.Series(probability)}
