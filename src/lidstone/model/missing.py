"""Keeps a head right when cells are missing that were always there while it was fitted."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lidstone.columns.column import Column
from lidstone.columns.rows import Rows
from lidstone.kernels.arrays import Floats2


class Surrogate(NamedTuple):
    """Another column that nearly tells a column's value: that is intercept + slope × this one."""

    position: int
    intercept: float
    slope: float


class MissingCells(NamedTuple):
    # By column: the part of the biases that offsets its evidence, and so goes when that does.
    bias_shares: Mapping[str, float] = {}
    # By column, the best first. The weights of correlated columns cancel, so none may drop out.
    surrogates: Mapping[str, Sequence[Surrogate]] = {}

    def filled(self, rows: Rows, columns: Sequence[Column]) -> Rows:
        """The rows, with each missing number estimated from its first surrogate that is there."""
        numbers = rows.numbers

        def estimated(wanted: Sequence[Column]) -> Floats2:
            values = numbers(wanted)
            if not (holes := np.isnan(values)).any():
                return values
            values = values.copy()
            for j in np.flatnonzero(holes.any(axis=0)).tolist():
                for position, intercept, slope in self.surrogates.get(wanted[j].name, ()):
                    at = np.flatnonzero(np.isnan(values[:, j]))
                    if len(at):
                        values[at, j] = intercept + slope * numbers([columns[position]])[at, 0]
            return values

        twin: Any = object.__new__(type(rows))
        twin.__dict__.update(
            rows.__dict__, numbers=estimated, remembered=lambda _, work: work(twin)
        )
        return twin  # type: ignore[no-any-return]
