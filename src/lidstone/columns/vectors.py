"""Cells that are vectors: lists of numbers, or such lists as a CSV file spells them."""

import numpy as np

from lidstone.errors import CellError, LidstoneError
from lidstone.kernels.arrays import Floats2
from lidstone.lazy import pl

LONGEST = 4096  # a covariance takes the square of this in memory, and the cube in time
_NUMBER = r"(?:[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|null))"
_SPELLED = rf"^\s*\[\s*{_NUMBER}(?:[\s,]+{_NUMBER})+\s*\]\s*$"
_MANY_TAGS, _SHORTEST_EMBEDDING, _USUAL_EMBEDDING = 8, 32, 256


def are_vectors(series: pl.Series) -> bool:
    """Lists of about one length. A few whole numbers are tags, and "[0, 2.5]" is a range."""
    if series.dtype == pl.String:
        series = series.drop_nulls().head(50)
        if not (
            len(series) and series[0].lstrip()[:1] == "[" and series.str.contains(_SPELLED).all()
        ):
            return False
        fractions = series.str.contains(".", literal=True).any() and 2 * series.n_unique() > len(
            series
        )
    elif isinstance(series.dtype, pl.List | pl.Array) and series.dtype.inner.is_numeric():
        fractions = not series.dtype.inner.is_integer()
    else:
        return False
    by_length = np.bincount(_lengths(_as_lists(series)), minlength=2)[1:]
    size, share = by_length.argmax() + 1, by_length.max() / (by_length.sum() or 1)
    return bool((size > 1 and share > 0.7) if fractions else (size >= _MANY_TAGS and share == 1))


def are_embeddings(table: Floats2, several_labels: bool) -> bool:
    """Whether an array's rows are long and signed, as encoders make them.

    They are of unit length, or else their numbers are all on one scale. A table of measurements
    may be so too, and one class to a row has pairs and correlated numbers to serve it. So there
    they must also be as long as encoders' vectors are, and of their precision.
    """
    if not _SHORTEST_EMBEDDING <= table.shape[1] <= LONGEST or table.dtype.kind != "f":
        return False
    rows = table[:200].astype(float)
    if not (rows < 0).mean() > 0.2:
        return False
    if (np.abs(np.linalg.norm(rows, axis=1) - 1) < 0.01).mean() > 0.9:
        return True
    if not (several_labels or (table.itemsize <= 4 and table.shape[1] >= _USUAL_EMBEDDING)):
        return False
    low, high = np.quantile(rows.std(axis=0), [0.1, 0.9])
    return bool(high < 3 * low)


def usual_length(series: pl.Series) -> int:
    return checked_length(
        int(np.bincount(_lengths(_as_lists(series)), minlength=2)[1:].argmax()) + 1
    )


def checked_length(size: int) -> int:
    if size > LONGEST:
        raise LidstoneError(
            f"The vectors have {size:,} numbers, and the limit is {LONGEST:,}. Shorten them, as "
            "with principal components."
        )
    return size


def as_table(series: pl.Series, size: int) -> Floats2:
    """A row for each cell, of NaN if it is empty."""
    lengths = _lengths(lists := _as_lists(series))
    if (wrong := (lengths > 0) & (lengths != size)).any():
        problem = (
            f"the vector has {lengths[wrong][0]:,} numbers, not {size:,}. Give all one length."
        )
        raise CellError(int(wrong.argmax()), series.name, problem)
    if lengths.all():
        return np.ascontiguousarray(lists.list.to_array(size).to_numpy(), float).reshape(-1, size)
    table = np.full((len(lists), size), np.nan)
    table[lengths > 0] = as_table(lists[np.flatnonzero(lengths)], size)
    return table


def _lengths(lists: pl.Series) -> np.ndarray:
    return lists.list.len().fill_null(0).to_numpy().astype(int)


def _as_lists(series: pl.Series) -> pl.Series:
    if isinstance(series.dtype, pl.List | pl.Array):
        return series.cast(pl.List(pl.Float64))
    text = series.cast(pl.String).str.to_lowercase().str.strip_chars().replace(["", "nan"], None)
    if (wrong := ~text.str.contains(_SPELLED) & (text != "[]")).any():
        problem = "the cell is no vector. Give a list of numbers, such as [0.1, -0.2], or none."
        raise CellError(int(wrong.arg_max() or 0), series.name, problem)
    return text.str.extract_all(_NUMBER).cast(pl.List(pl.Float64), strict=False)
