"""Predictions as columns of a table."""

import numpy as np
import polars as pl
import pyarrow as pa

from lidstone.columns.rows import Rows
from lidstone.kernels.arrays import Floats2, offsets_of
from lidstone.model.decisions import UNSURE
from lidstone.model.model import Model


def answers(model: Model, rows: Rows, proba: Floats2) -> dict[str, pl.Series]:
    """Each row's prediction, and its probability: that of the likeliest class, if unsure."""
    if model.plan.several:
        return _label_answers(model, proba)
    chosen, names = model.decide(rows, proba), pl.Series(model.classes.tolist())
    probability = proba[np.arange(len(proba)), chosen]
    if model.settings.abstains:  # -1 picks the last name
        names = names.cast(pl.String).extend_constant(UNSURE, 1)
        probability = np.where(chosen < 0, proba.max(axis=1), probability)
    return {"prediction": names.gather(chosen), "probability": pl.Series(probability)}


def _label_answers(model: Model, proba: Floats2) -> dict[str, pl.Series]:
    """A list of labels for each row, the likeliest first, and a list of their probabilities."""
    rows, labels = np.nonzero(proba >= model.thresholds)
    order = np.lexsort((-proba[rows, labels], rows))
    offsets = offsets_of(np.bincount(rows, minlength=len(proba)))

    def lists(values: pl.Series) -> pl.Series:
        return pl.Series(pa.LargeListArray.from_arrays(offsets, values.to_arrow()))

    names = pl.Series(model.classes.tolist()).gather(labels[order] + 1)
    return {"prediction": lists(names), "probability": lists(pl.Series(proba[rows, labels][order]))}
