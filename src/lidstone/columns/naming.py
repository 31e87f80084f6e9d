"""Numbers and ranges of a column, written for people."""

from collections.abc import Sequence

import numpy as np

from lidstone.columns.column import Column


def number_text(column: Column, value: float) -> str:
    if value != value:
        return ""
    if column.dtype in ("Date", "Datetime"):
        moment = np.datetime64(round(value * 86400), "s")
        return str(moment.astype("M8[D]") if column.dtype == "Date" else moment)
    return f"{value:.12g}"


def range_text(column: Column, cuts: Sequence[float], first: int, stop: int) -> str:
    """The name of the bins from `first` up to `stop`, where bin i ends at cuts[i]."""
    if not first:
        return f"≤ {number_text(column, cuts[stop - 1])}" if stop <= len(cuts) else "any"
    low = number_text(column, cuts[first - 1])
    return f"({low}, {number_text(column, cuts[stop - 1])}]" if stop <= len(cuts) else f"> {low}"
