"""What the families of numbers share: refusing extreme cells, and showing a cell as text."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lidstone.columns.column import Column
from lidstone.columns.rows import Sparse
from lidstone.families.family import Contrast, Family
from lidstone.kernels.arrays import Array, Floats2, Ints2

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


def number_text(column: Column, value: float) -> str:
    if value != value:
        return ""
    if column.dtype in ("Date", "Datetime"):
        moment = np.datetime64(round(value * 86400), "s")
        return str(moment.astype("M8[D]") if column.dtype == "Date" else moment)
    return f"{value:.12g}"


def cell_contrast(
    family: Family[Any], table: Floats2, evidence_of: Callable[[Array], Floats2], pairs: Ints2
) -> Contrast:
    """One item for each cell. `evidence_of` gives the cells' evidence for one class a row."""
    width = table.shape[1]

    def describe(items: Array) -> tuple[Any, Any]:
        cells = list(zip((items % width).tolist(), table.flat[items].tolist(), strict=True))
        columns = family.columns * (family.width // len(family.columns))
        return [family.name_of(j) for j, _ in cells], [number_text(columns[j], x) for j, x in cells]

    evidence = np.nan_to_num(evidence_of(pairs[0]) - evidence_of(pairs[1]))
    return Contrast(np.arange(len(table) + 1) * width, evidence.ravel(), describe)
