"""The door through which every container's cells pass, to become a Polars series."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from lidstone.columns.categories import is_gap
from lidstone.errors import LidstoneError, reading_column
from lidstone.kernels.arrays import Array
from lidstone.lazy import pa, pl
from lidstone.text.given import BETWEEN

COMPLEX = "Complex data not supported. Pass real and imaginary parts apart."
_NONE = type(None)
_PLAIN = {str, float, int, bool, bytes, date, datetime, time, timedelta}


def refusals() -> tuple[type[Exception], ...]:
    """What Polars raises at values that it cannot hold."""
    return TypeError, ValueError, OverflowError, RuntimeError, pl.exceptions.PolarsError


def as_series(name: str, values: Any) -> pl.Series:
    """A value for each row, from any container."""
    with reading_column(name):
        if isinstance(values, list | tuple):
            return _from_objects(name, values)
        if isinstance(values, pl.Series):
            return _from_polars(values.alias(name))
        if hasattr(values, "iloc"):
            return _from_pandas(name, values)
        if isinstance(values, np.ndarray) and values.ndim == 1:
            return _from_numpy(name, values)
        if is_arrow(values):
            return _from_arrow(name, values)
        return _from_objects(name, list(values))


def column_of(frame: pl.DataFrame, name: str) -> pl.Series:
    """A frame's column, ready to be worked on."""
    series = _from_polars(frame.get_column(name))
    # Polars' methods take ^a$ for a pattern. Names are found in any spacing, so messages hold.
    return series.alias(f"{name} ") if name[:1] == "^" and name[-1] == "$" else series


def is_arrow(values: Any) -> bool:
    return hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__")


def as_text(series: pl.Series) -> pl.Series:
    if series.dtype == pl.String:
        return series
    with suppress(pl.exceptions.PolarsError):  # it has no text for durations, or lists of lists
        if series.dtype.base_type() in (pl.List, pl.Array):  # tags, or a text already split
            return series.cast(pl.List(pl.String)).list.join(" ")
        if series.dtype == pl.Struct:
            return series.struct.json_encode()
        return (series.fill_nan(None) if series.dtype.is_float() else series).cast(pl.String)
    return _texts(series.name, series.to_list())


def as_tokens(series: pl.Series) -> pl.Series:
    """Each cell's tokens with `BETWEEN` between them. A string is split at its spaces."""
    if isinstance(series.dtype, pl.List | pl.Array) and not series.dtype.inner.is_nested():
        with suppress(pl.exceptions.PolarsError):  # it has no text for durations
            return series.cast(pl.List(pl.String)).list.join(BETWEEN)
    return as_text(series).str.replace_all(r"\s+", BETWEEN)


def float_table(rows: Sequence[Any]) -> Array | None:
    """Long rows of floats as one array, far sooner than cell by cell. None for anything else."""
    if not (len(rows) and isinstance(rows[0], list | np.ndarray) and np.ndim(rows[0][:1]) == 1):
        return None
    if len(rows[0]) > 16 and isinstance(rows[0][0], float | np.floating):
        with suppress(ValueError):  # of several lengths
            return table if (table := np.array(rows)).dtype.kind == "f" else None
    return None


def _from_polars(series: pl.Series) -> pl.Series:
    kind = type(series.dtype)
    if kind is pl.Object:
        return _from_objects(series.name, series.to_list())
    if kind is pl.Extension:
        from lidstone.files.arrow import frame_of

        return frame_of(series.to_frame().to_arrow()).to_series()
    return series


def _from_arrow(name: str, values: Any) -> pl.Series:
    from lidstone.files.arrow import series_of

    if not isinstance(values, pa.Array | pa.ChunkedArray):
        stream = hasattr(values, "__arrow_c_stream__")
        values = pa.chunked_array(values) if stream else pa.array(values)
    return series_of(name, values)


def _from_pandas(name: str, series: Any) -> pl.Series:
    if isinstance(series.dtype, np.dtype) and series.dtype != object:
        return _from_numpy(name, series.to_numpy())
    kind = type(series.dtype).__name__
    if kind == "CategoricalDtype":  # of numbers or intervals too
        values = _texts(name, [*map(str, series.array.categories.tolist()), None]).cast(
            pl.Categorical
        )
        codes: Array = series.array.codes.astype(np.int64)
        return values[codes]
    if kind == "SparseDtype":
        return _from_pandas(name, series.sparse.to_dense())
    if kind in ("ArrowDtype", "DatetimeTZDtype", "PeriodDtype"):
        return _from_arrow(name, pa.array(series))
    if kind == "StringDtype" or series.dtype.kind in "fiub":
        with suppress(*refusals()):
            return pl.Series(name, series)
    return _from_objects(name, series.to_numpy(object, na_value=None).tolist())


def _from_numpy(name: str, array: Array) -> pl.Series:
    kind = array.dtype.kind
    if isinstance(array, np.ma.MaskedArray):
        return _from_numpy(name, array.data).clone().scatter(np.flatnonzero(array.mask), None)
    if kind == "c":
        raise LidstoneError(f"Column {name!r}: {COMPLEX}")
    if kind in "mM":
        usual = np.datetime_data(array.dtype) in (("ms", 1), ("us", 1), ("ns", 1))
        return pl.Series(name, array if usual else _in_python_units(array))
    if kind in "fiub":
        usual = array.dtype.isnative and array.itemsize <= 8
        return pl.Series(name, array if usual else array.astype(float if kind == "f" else int))
    return _from_objects(name, array.tolist())


def _in_python_units(moments: Any) -> Any:
    days = moments.dtype.kind == "M" and np.datetime_data(moments.dtype)[0] in "YMWD"
    return moments.astype("M8[D]" if days else f"{moments.dtype.kind}8[us]")


def _from_objects(name: str, values: Sequence[Any]) -> pl.Series:
    """All the cells settle the type, whichever comes first. Mixed types become text."""
    if values and type(values[0]) is str:
        with suppress(*refusals()):
            return pl.Series(name, values, pl.String)
    if (table := float_table(values)) is not None:
        return pl.Series(name, table)
    types = set(map(type, values)) - {_NONE}
    if len(types) > 1 or not types <= _PLAIN:
        values = list(map(_plain, values))
        types = set(map(type, values)) - {_NONE}
    if types == {date, datetime}:
        values = [datetime.combine(v, time()) if type(v) is date else v for v in values]
        types = {datetime}
    if types == {list} and {type(x) for v in values for x in v or ()} - {_NONE} == {int, float}:
        return pl.Series(name, values, pl.List(pl.Float64), strict=False)
    if len(types) <= 1:
        with suppress(*refusals()):
            if (series := pl.Series(name, values)).dtype != pl.Object:
                return series
    if all(issubclass(kind, Real | Decimal) for kind in types):
        with suppress(OverflowError):
            return pl.Series(name, np.array(values, float))
    return _texts(name, values)


def _plain(value: Any) -> Any:
    """A cell in Python's own types, and None for every library's missing value."""
    if type(value) in _PLAIN:
        return value if value == value else None
    if value is None:
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):
        return _in_python_units(value).item()
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if is_gap(value):
        return None
    if isinstance(value, Decimal):
        return value if value.is_finite() else float(value)
    value = getattr(value, "start_time", value)  # of a pandas period
    if hasattr(value, "to_pydatetime"):
        return value.to_pydatetime(warn=False)
    return value.to_pytimedelta() if hasattr(value, "to_pytimedelta") else value


def _texts(name: str, values: Sequence[Any]) -> pl.Series:
    return pl.Series(name, [None if v is None else _text(v) for v in values], pl.String)


def _text(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(_text(item) for item in value if item is not None)
    data = value if isinstance(value, bytes) else str(value).encode(errors="replace")
    return data.decode(errors="replace")
