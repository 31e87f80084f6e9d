"""Explanations as a matrix of rows by columns, each row of which sums to its log-odds."""

from typing import Any

import numpy as np
import polars as pl

from lidstone.columns.pieces import rows_from
from lidstone.columns.rows import Rows
from lidstone.errors import LidstoneError, require_distinct, setting
from lidstone.insight.explain import BASELINE, explain
from lidstone.kernels.threads import slices
from lidstone.model.decisions import class_index
from lidstone.model.label_scorer import OTHER_LABELS
from lidstone.model.model import Model
from lidstone.model.statistics import INTERACTIONS

_ROWS = 20_000  # explained at once, since their lines take far more room than the matrix


def by_column(
    model: Model, rows: Rows, top: int | None = None, against: Any = None, toward: Any = None
) -> pl.DataFrame:
    """The baseline, then each of the model's columns. `NaiveBayes.explain` has more."""
    if top is not None:
        raise LidstoneError(
            f"{setting('by_column')} gives every column. Leave out {setting('top')}."
        )
    toward = usual_side(model, against) if toward is None else toward
    names = [BASELINE, *(column.name for column in model.plan.columns)]
    names += [OTHER_LABELS] * model.plan.several
    require_distinct(names)
    shares, table = _shares(model, names), np.zeros((len(rows), len(names)))
    for part in slices(len(rows), _ROWS):
        with rows_from(part.start):
            lines = explain(model, rows[part], None, against, toward)
        if model.plan.is_matrix:  # its features are to it as words are to a text
            own = pl.col("column").is_in(names)
            lines = lines.with_columns(
                column=pl.when(own).then("column").otherwise(pl.lit(names[1]))
            )
        lines = lines.join(shares, "column", maintain_order="left")
        cells = lines["row"].to_numpy(), lines["place"].to_numpy()
        np.add.at(table[part], cells, (lines["evidence"] * lines["share"]).to_numpy())
    return pl.DataFrame(table, names, orient="row")


def usual_side(model: Model, against: Any) -> Any:
    """The class whose sign is kept if none is named. None leaves it to each row's prediction."""
    if model.plan.several and against is None:
        raise LidstoneError(
            f"With several labels, {setting('by_column')} explains one. "
            f"Name it with {setting('toward')}."
        )
    if model.plan.several or len(model.labels) != 2:
        return None
    if against is None:
        return model.labels.tolist()[model.decider().positive]
    return model.labels.tolist()[1 - class_index(against, model.labels, "against")]


def _shares(model: Model, names: list[str]) -> pl.DataFrame:
    """For each name that a line can have, the places in `names` that share its evidence."""
    places = {name: place for place, name in enumerate(names)}
    owners = {name: [place] for name, place in places.items()}
    pairs: Any = model.statistics.families.get(INTERACTIONS)
    for slot, cross in enumerate(pairs.crosses if pairs else ()):
        owners.setdefault(pairs.name_of(slot), [places[axis.column.name] for axis in cross])
    shares = [(name, place, 1 / len(own)) for name, own in owners.items() for place in own]
    return pl.DataFrame(shares, ["column", "place", "share"], orient="row")
