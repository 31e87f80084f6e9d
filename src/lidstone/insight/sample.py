"""Draws rows from a model: a class from the prior, then each column given that class."""

from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from lidstone.columns import cells
from lidstone.columns.column import Column
from lidstone.errors import LidstoneError
from lidstone.families.family import Family
from lidstone.kernels.arrays import Array, Ints
from lidstone.model.decisions import class_index
from lidstone.model.model import Model
from lidstone.model.scorer import require_rows

_HOUR = 3600e9  # in nanoseconds


def sample(model: Model, n: int, label: Any = None, random_state: Any = None) -> tuple[Any, Array]:
    """Rows in the kind of container that the model was fitted on, and their labels."""
    X, y = sample_table(model, n, label, random_state)
    columns = model.plan.columns
    if [(column.name, column.kind) for column in columns] in (
        [("text", "text")],
        [("text", "tokens")],
    ):
        return X.to_series().to_list(), y
    if columns[0].cells == "vector" and not columns[0].named and len(columns) == 1:
        return X.to_series().to_numpy(), y
    if not (columns[0].named or model.plan.is_matrix):
        return X.to_numpy(order="c"), y
    return X, y


def sample_table(
    model: Model, n: int, label: Any = None, random_state: Any = None
) -> tuple[Any, Array]:
    """Rows as a frame, or for a model of a sparse matrix as one of those, and their labels."""
    if not (isinstance(n, Integral) and n >= 0):
        raise LidstoneError(f"n must be a whole number of rows from 0 up, not {n!r}.")
    require_rows(model.statistics)
    model.plan.require_one_label("Sampling")
    prior, alpha, random = model.prior(), model.scorer.alpha, np.random.default_rng(random_state)
    if label is None:
        y = random.choice(len(prior), n, p=prior / prior.sum()).astype(np.int32)
    else:
        y = np.full(n, class_index(label, model.classes, "label"), np.int32)
    families = list(model.statistics.primary.values())
    if model.plan.is_sparse:
        return _sparse(families[0], y, alpha, random), model.classes.take(y)
    drawn = {c.name: pl.repeat(None, n, dtype=_type(c), eager=True) for c in model.plan.columns}
    for family in families:
        for slot, values in enumerate(family.sample(y, alpha, random)):
            drawn[family.columns[slot].name] = _restored(values, family.columns[slot])
    return pl.DataFrame(drawn), model.classes.take(y)


def _sparse(family: Family[Any], y: Ints, alpha: float, random: np.random.Generator) -> Any:
    from scipy.sparse import csr_array

    offsets, features, values = family.sample(y, alpha, random)[0]
    return csr_array((values, features, offsets), (len(y), family.width))


def _type(column: Column) -> Any:
    """The column's Polars type, or the nearest that needs no parameters."""
    name = {"Enum": "Categorical", "Decimal": "Float64"}.get(column.dtype, column.dtype)
    dtype = getattr(pl, name, None)
    known = isinstance(dtype, type) and issubclass(dtype, pl.DataType)
    return dtype if known and dtype and not dtype.is_nested() and dtype != pl.Object else pl.String


def _restored(values: Any, column: Column) -> pl.Series:
    if column.cells == "vector" or column.kind == "tokens":
        return pl.Series(values, dtype=pl.List(pl.String) if column.kind == "tokens" else None)
    if column.cells in ("text", "categories"):
        return _from_text(pl.Series(values, dtype=pl.String), _type(column))
    return _from_numbers(np.asarray(values, float), column)


def _from_text(values: pl.Series, dtype: Any) -> pl.Series:
    """Categories are kept as text. Those that do not fit the column's type leave it as text."""
    if dtype == pl.Boolean:
        typed = values.replace_strict({"true": True, "false": False}, default=None)
    elif dtype in (pl.Date, pl.Datetime, pl.Time):
        typed = values.str.strptime(dtype, strict=False)
    else:
        typed = values.cast(dtype, strict=False)
    return typed if typed.null_count() == values.null_count() else values


def _from_numbers(values: Array, column: Column) -> pl.Series:
    dtype = _type(column)
    whole = column.is_whole and not (values % 1 > 0).any()
    series = cells.restore(values, column.spelling)
    if dtype == pl.Duration:
        return (series * _HOUR).cast(pl.Int64, strict=False).cast(pl.Duration("ns"))
    if dtype == pl.Time:
        return (series % 24 * _HOUR).cast(pl.Int64).cast(pl.Time)
    if not (whole or dtype.is_float() or dtype == pl.Datetime):
        return series
    typed = series.cast(dtype, strict=False)  # a Gaussian can stray outside a small type
    return typed if typed.null_count() == series.null_count() else series
