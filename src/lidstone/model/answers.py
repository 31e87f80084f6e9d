"""Predictions as columns of a table."""

from typing import Any

import numpy as np

from lidstone.columns.rows import Rows
from lidstone.kernels.arrays import Floats, Floats2, Ints, offsets_of
from lidstone.lazy import pa, pl
from lidstone.model.decisions import UNSURE
from lidstone.model.model import Model


def answers(model: Model, rows: Rows, proba: Floats2) -> dict[str, pl.Series]:
    """Each row's prediction, and its probability: that of the likeliest class, if unsure."""
    if model.plan.several:
        return _label_answers(model, proba)
    chosen, probability = _chosen(model, rows, proba)
    names = pl.Series(model.classes.tolist())
    if model.settings.abstains:  # -1 picks the last name
        names = names.cast(pl.String).extend_constant(UNSURE, 1)
    return {"prediction": names.gather(chosen), "probability": pl.Series(probability)}


def plain_answers(model: Model, rows: Rows, proba: Floats2) -> list[list[Any]]:
    """The same two columns as lists, which for a few rows is much quicker."""
    if model.plan.several:
        return [column.to_list() for column in _label_answers(model, proba).values()]
    (chosen, probability), names = _chosen(model, rows, proba), [*model.classes.tolist(), UNSURE]
    return [[names[k] for k in chosen.tolist()], probability.tolist()]


def _chosen(model: Model, rows: Rows, proba: Floats2) -> tuple[Ints, Floats]:
    chosen = model.decide(rows, proba)
    shown = (
        np.where(chosen < 0, proba.argmax(axis=1), chosen) if model.settings.abstains else chosen
    )
    return chosen, proba[np.arange(len(proba)), shown]


def _label_answers(model: Model, proba: Floats2) -> dict[str, pl.Series]:
    """A list of labels for each row, the likeliest first, and a list of their probabilities."""
    rows, labels = np.nonzero(proba >= model.thresholds)
    order = np.lexsort((-proba[rows, labels], rows))
    offsets = offsets_of(np.bincount(rows, minlength=len(proba)))

    def lists(values: pl.Series) -> pl.Series:
        return pl.Series(pa.LargeListArray.from_arrays(offsets, values.to_arrow()))

    names = pl.Series(model.classes.tolist()).gather(labels[order] + 1)
    return {"prediction": lists(names), "probability": lists(pl.Series(proba[rows, labels][order]))}
