"""What the families of numbers share: refusing extreme cells, and showing a cell as text."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lidstone.columns.column import Column
from lidstone.columns.naming import number_text
from lidstone.columns.rows import Rows, Sparse
from lidstone.families.family import Family
from lidstone.kernels.arrays import ROUNDING, Array, Floats, Floats2, owners_of
from lidstone.kernels.decimals import as_decimals

LARGEST = 1e140  # squares of anything larger overflow in sums

Matrix = Floats2 | Sparse


def values_of(data: Matrix) -> Array:
    return data.values if isinstance(data, Sparse) else data


def dense(data: Matrix, width: int) -> Floats2:
    return data.dense(width) if isinstance(data, Sparse) else data


def refuse_where(family: Family[Any], data: Matrix, bad: Array, problem: str) -> None:
    """Raise for the first cell that is marked, with its value in place of {} in the message."""
    if bad.any():
        at = int(bad.argmax())
        if isinstance(data, Sparse):
            row, feature = int(np.searchsorted(data.offsets, at, "right")) - 1, data.features[at]
        else:
            row, feature = divmod(at, data.shape[1])
        raise family.refuse(row, feature, problem.format(values_of(data).flat[at]))


def refuse_extremes(family: Family[Any], data: Matrix) -> None:
    problem = "{} is infinity or too large. Correct it, or use NaN for a missing cell."
    refuse_where(family, data, np.abs(values_of(data)) > LARGEST, problem)


def matrix_text(family: Family[Any], data: Matrix, row: int, slot: int) -> str:
    if isinstance(data, Sparse):
        cells = slice(*data.offsets[row : row + 2])
        value = data.values[cells][data.features[cells] == slot].sum()
    else:
        value = data[row, slot]
    return number_text(family.columns[0 if family.columns[0].is_matrix else slot], value)


def measurements(rows: Rows, columns: Sequence[Column]) -> Floats2:
    """The columns' numbers, the same whichever type they came in."""
    values = rows.numbers(columns)
    return values if columns[0].format_1 else as_decimals(values)


def where(data: Matrix, test: Callable[[Array], Array], width: int) -> Array:
    """By row and column, whether the cell passes a test that 0 fails."""
    if not isinstance(data, Sparse):
        return test(data)
    found = np.zeros((len(data.offsets) - 1, width), bool)
    found[owners_of(data.offsets), data.features] = test(data.values)
    return found


def tail_surprise(
    away: Floats2, rows: Floats2, squares: Floats2, own: Floats, prior: Floats, unit: float
) -> Array:
    """By row: how far out its numbers lie, under Student's t with 4 degrees. NaN is ordinary.

    They are `away` from the mean of so many `rows`, which have this sum of `squares`, and which
    count the row itself `own` times. Three more rows are added, with the `prior` variance.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        rest = np.maximum(rows - own[:, None], 0)
        growth = np.where(rest > ROUNDING * rows, rows / (rest + 1e-300), 1.0)
        squares = np.fmax(squares - own[:, None] * growth * away**2, 0)
        variance = (squares + 3 * unit * prior) / (rest + 3 * unit)
        ratios = np.minimum((growth * away) ** 2 / (variance + 1e-300), 1e12)
    return 2.5 * np.log1p(np.where(np.isnan(away), 0.7, ratios) / 4).sum(axis=1)  # type: ignore[no-any-return]
