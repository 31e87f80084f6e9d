"""Works out what a head should do when cells are missing that were there in training."""

import numpy as np

from lidstone.columns.rows import Rows
from lidstone.families.numeric import measurements
from lidstone.model.missing import MissingCells, Surrogate
from lidstone.model.model import Model
from lidstone.tuning.constants import SURROGATE_CORRELATION, SURROGATES

_ROWS, _MOST_COLUMNS = 1000, 512  # enough to tell a strong correlation
_SELDOM = 0.02  # a column that is empty more often than this was tuned with its gaps


def missing_cells(model: Model, rows: Rows | None = None) -> MissingCells:
    """Given some of the learned rows, surrogates are chosen anew."""
    sizes, complete = {}, []
    for name, family in model.statistics.primary.items():
        weights = np.abs(model.head.weights[name]).reshape(family.slots, -1).sum(axis=1)
        for slot, column in enumerate(family.columns):
            if not column.is_matrix and family.empty_share(slot) <= _SELDOM:
                sizes[column.name] = float(weights[slot])
                complete += [column] * (column.cells == "numbers")
    total = sum(sizes.values()) or 1.0
    shares = {name: size / total for name, size in sizes.items() if size}
    if rows is None or len(complete) < 2 or len(rows) < 30:
        return model.head.missing._replace(bias_shares=shares)
    columns = sorted(complete, key=lambda column: -sizes[column.name])[:_MOST_COLUMNS]
    columns.sort(key=lambda column: column.position)
    values = measurements(rows[np.arange(0, len(rows), -(-len(rows) // _ROWS))], columns)
    means = np.nansum(values, axis=0) / np.maximum((values == values).sum(axis=0), 1)
    values = np.nan_to_num(values - means)
    spreads = np.sqrt((values**2).sum(axis=0))
    values /= np.where(spreads, spreads, 1.0)
    correlations = np.einsum("ni,nj->ij", values, values) - np.eye(len(columns)) * (spreads > 0)
    surrogates = {}
    for j in np.flatnonzero(np.abs(correlations).max(axis=1) > SURROGATE_CORRELATION):
        best = np.argsort(-np.abs(correlations[j]), kind="stable")[:SURROGATES]
        best = best[np.abs(correlations[j, best]) > SURROGATE_CORRELATION]
        slopes = correlations[j, best] * spreads[j] / spreads[best]
        lines = zip(best, (means[j] - slopes * means[best]).tolist(), slopes.tolist(), strict=True)
        surrogates[columns[j].name] = [Surrogate(columns[i].position, *line) for i, *line in lines]
    return MissingCells(shares, surrogates)
