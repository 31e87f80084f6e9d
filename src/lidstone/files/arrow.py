"""Arrow data as Polars data. Polars refuses some of Arrow's types, and panics at others."""

import json
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from lidstone.errors import reading_column, require_distinct

_STRINGS = pa.string(), pa.large_string(), pa.string_view()
_NAME, _DETAILS = b"ARROW:extension:name", b"ARROW:extension:metadata"


def frame_of(table: pa.Table | pa.RecordBatch) -> pl.DataFrame:
    names = table.schema.names
    require_distinct(names)
    for j, (field, cells) in enumerate(zip(table.schema, table.columns, strict=True)):
        if not _is_plain(field, cells):
            with reading_column(field.name):
                table = table.set_column(j, field.name, _plain(field, cells))
    frame = pl.DataFrame(table)
    if "" in names:  # which Polars renames
        frame.columns = names
    return frame


def series_of(name: str, cells: pa.Array | pa.ChunkedArray) -> pl.Series:
    return frame_of(pa.table([cells], [name])).to_series()


def _is_plain(field: pa.Field, cells: Any) -> bool:
    if _NAME in (field.metadata or ()) or _readable(field.type) != field.type:
        return False
    try:
        # Neither Arrow's readers nor Polars check that strings are UTF-8.
        cells.validate(full=not pa.types.is_primitive(field.type))
    except pa.ArrowInvalid:
        return False
    return True


def _plain(field: pa.Field, cells: Any) -> pa.Array:
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    notes = field.metadata or {}  # where an extension is described if its library is not loaded
    if getattr(field.type, "extension_name", "") == "pandas.period":
        return _period_starts(cells.storage, field.type.freq)
    if notes.get(_NAME) == b"pandas.period":
        return _period_starts(cells, json.loads(notes[_DETAILS])["freq"])
    cells = cells.storage if isinstance(cells, pa.ExtensionArray) else cells
    target = _readable(cells.type)
    try:
        if not isinstance(cells, pa.ListViewArray | pa.LargeListViewArray):  # whose cast is wrong
            cast = cells.cast(target)
            cast.validate(full=True)
            return cast
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        pass
    try:
        values = cells.to_pylist()
    except UnicodeDecodeError:
        values = cells.cast(_readable(cells.type, as_bytes=True)).to_pylist()
    if target in _STRINGS:
        values = [v if v is None or isinstance(v, bytes) else str(v) for v in values]
    return pa.array(_decoded(values), target)


@lru_cache(maxsize=256)
def _readable(kind: pa.DataType, as_bytes: bool = False) -> pa.DataType:
    """The nearest type that Polars has."""

    def inner(field: pa.Field) -> pa.Field:
        return field.with_type(_readable(field.type, as_bytes))

    if isinstance(kind, pa.BaseExtensionType):
        return _readable(kind.storage_type, as_bytes)
    if pa.types.is_decimal256(kind):
        return pa.float64()
    if pa.types.is_struct(kind):
        return pa.struct(map(inner, kind))
    if pa.types.is_map(kind):
        return pa.map_(inner(kind.key_field), inner(kind.item_field), kind.keys_sorted)
    if hasattr(kind, "value_type"):  # a list, or an encoding
        values = _readable(kind.value_type, as_bytes)
        if values == kind.value_type and _known(kind):
            return kind
        return pa.large_list(values) if hasattr(kind, "value_field") else values
    if as_bytes and kind in _STRINGS:
        return pa.large_binary()
    if _known(kind):
        return kind
    # A zone such as +05:30 only says how to show the moments, which are stored in UTC.
    return pa.timestamp(kind.unit, "UTC") if pa.types.is_timestamp(kind) else pa.large_string()


def _known(kind: pa.DataType) -> bool:
    try:
        pl.Series(pa.nulls(0, kind))
    except pl.exceptions.PolarsError:
        return False
    return True


def _decoded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _decoded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_decoded, value))
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _period_starts(ordinals: pa.Array, frequency: str) -> pa.Array:
    try:
        import pandas as pd
    except ImportError:  # the periods' numbers keep their order and spacing
        return ordinals
    numbers = ordinals.fill_null(np.iinfo(np.int64).min).to_numpy()  # pandas' NaT
    return pa.array(pd.PeriodIndex.from_ordinals(numbers, freq=frequency).start_time)
