"""What the families of numbers share: refusing extreme cells, and showing a cell as text."""

from typing import Any

import numpy as np

from lidstone.columns.naming import number_text
from lidstone.columns.rows import Sparse
from lidstone.families.family import Family
from lidstone.kernels.arrays import Array, Floats2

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
