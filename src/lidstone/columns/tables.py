"""Tables of pandas, Arrow, NumPy and Python as Polars frames, column by column."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from lidstone.columns.series import as_series, is_arrow, refusals
from lidstone.errors import LidstoneError, require_distinct
from lidstone.lazy import pl

Table = tuple["pl.DataFrame", bool]  # and whether its columns came with names
_SCALARS = {str, float, int, bool, type(None)}


def of_columns(keys: Iterable[Any], columns: Iterable[Any]) -> Table:
    names, named = _names(list(keys))
    series = {name: as_series(name, cells) for name, cells in zip(names, columns, strict=True)}
    for name in names[1:]:
        if len(series[name]) != len(series[names[0]]):
            raise LidstoneError(
                f"Column {name!r} has {len(series[name]):,} cells but {names[0]!r} has "
                f"{len(series[names[0]]):,}. Give each a cell for every row, None if it is missing."
            )
    return frame_of_series(series), named


def frame_of_series(columns: Mapping[str, pl.Series]) -> pl.DataFrame:
    """A list is quicker than a dict, but from one Polars renames a column without a name."""
    return pl.DataFrame(columns if "" in columns else list(columns.values()))


def of_pandas(frame: Any) -> Table:
    if all(isinstance(d, np.dtype) and d.kind == "f" and d.itemsize <= 8 for d in frame.dtypes):
        names, named = _names(list(frame.columns))
        if "" not in names:
            return pl.DataFrame(frame.to_numpy(), names, orient="row"), named
    return of_columns(frame.columns, (cells for _, cells in frame.items()))


def of_records(records: Sequence[Any]) -> Table:
    first = records[0]
    if len(records) == 1 and "" not in first and _SCALARS.issuperset(map(type, first.values())):
        with suppress(*refusals()):  # one plain row has no types to reconcile
            return pl.DataFrame(records), True
    for row, record in enumerate(records):
        if not isinstance(record, dict | Mapping):
            raise LidstoneError(f"Row {row} is {type(record).__name__}. Make every row a dict.")
    keys = dict.fromkeys(chain.from_iterable(records))
    return of_columns(keys, ([record.get(key) for record in records] for key in keys))


def of_mapping(columns: Mapping[Any, Any]) -> Table:
    """A lone value stands for every row, so a dict of them is one row."""
    values = list(columns.values())
    if values and all(isinstance(cells, Mapping) for cells in values):  # as from pandas' to_dict()
        rows = dict.fromkeys(chain.from_iterable(values))
        return of_columns(columns, ([cells.get(row) for row in rows] for cells in values))
    if not any(map(_is_column, values)):
        return of_records([dict(columns)])
    values = [list(v) if _is_column(v) and not hasattr(v, "__len__") else v for v in values]
    height = len(next(filter(_is_column, values)))
    return of_columns(columns, (v if _is_column(v) else [v] * height for v in values))


def _is_column(value: Any) -> bool:
    many = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    return many or is_arrow(value)


def _names(keys: list[Any]) -> tuple[list[str], bool]:
    named = keys != list(range(len(keys)))  # else an array in a frame
    names = [str(key) if named else f"x{key}" for key in keys]
    require_distinct(names)
    return names, named
