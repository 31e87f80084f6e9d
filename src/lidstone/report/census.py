"""Counts the rows of each class, and their missing cells."""

import numpy as np

from lidstone.columns.categories import canonical
from lidstone.columns.column import Column
from lidstone.columns.rows import Rows
from lidstone.kernels.arrays import Array, Ints
from lidstone.model.model import Model


class Census:
    """Plain counts: neither weights nor a prior change them."""

    def __init__(self, model: Model) -> None:
        self.columns = [c for c in model.plan.used if c.cells != "vector" and not c.is_matrix]
        self.rows = np.zeros(len(model.classes), np.int64)
        self._missing = np.zeros((len(self.columns), len(self.rows)), np.int64)

    def add(self, rows: Rows, truth: Ints) -> None:
        known = truth >= 0
        self.rows += np.bincount(truth[known], minlength=len(self.rows))
        for counts, column in zip(self._missing, self.columns, strict=True):
            counts += np.bincount(truth[known & _empty(rows, column)], minlength=len(counts))

    def missing(self) -> list[tuple[str, Array]]:
        """The columns that lack any cell, the emptiest first, with their counts by class."""
        totals = self._missing.sum(axis=1)
        order = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
        return [(self.columns[j].name, self._missing[j]) for j in order]


def _empty(rows: Rows, column: Column) -> Array:
    if column.cells == "text":
        return np.asarray(rows.texts(column).spans[:, 1] == 0)
    if column.cells == "categories":
        codes, values = rows.categories(column)
        return np.array([canonical(v, column.missing) is None for v in values], bool)[codes]
    return np.isnan(rows.numbers([column])[:, 0])
