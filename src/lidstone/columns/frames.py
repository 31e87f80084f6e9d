"""Tables and lists of texts as `Rows`, and the door through which any input becomes `Rows`."""

import difflib
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from lidstone.columns import cells
from lidstone.columns.categories import Categories
from lidstone.columns.column import Column, width_of
from lidstone.columns.rows import ArrayRows, Rows, SparseRows, even_pieces, is_sparse
from lidstone.errors import CellError, LidstoneError
from lidstone.files.part import fold
from lidstone.kernels.arrays import Array, Floats, Floats2, offsets_of
from lidstone.kernels.strings import Strings

LONGEST_TEXT = 1 << 26  # bytes
_PIECE_BYTES = 1 << 19
_COMPLEX = "Complex data not supported. Pass real and imaginary parts apart."
_FLAGS = {"true": "1", "yes": "1", "y": "1", "t": "1", "false": "0", "no": "0", "n": "0", "f": "0"}


class FrameRows(Rows):
    """A Polars frame. `texts` names the columns known to be free text."""

    def __init__(self, frame: pl.DataFrame, named: bool = True, texts: Sequence[str] = ()) -> None:
        self.frame, self.width, self.known_texts = frame, frame.width, texts
        self.names = frame.columns if named else None
        self._strings: dict[str, Strings] = {}
        self._numbers: dict[str, Floats] = {}
        self._categories: dict[str, Categories] = {}

    @classmethod
    def of_parsed(cls, columns: dict[str, pl.Series]) -> "FrameRows":
        """Rows whose floats are taken as they are, even in a column of dates."""
        rows = cls(pl.DataFrame(columns))
        rows._numbers = {
            name: one.to_numpy() for name, one in columns.items() if one.dtype.is_float()
        }
        return rows

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the parsed columns: addresses mean nothing in another process."""
        return FrameRows, (self.frame, self.names is not None, self.known_texts)

    def __len__(self) -> int:
        return self.frame.height

    def __getitem__(self, rows: slice | Array) -> Self:
        if isinstance(rows, slice) or not self.width:
            frame = self.frame[rows]
        else:
            # Column by column, since a frame gathers on Polars' threads, which a fork leaves dead.
            # Strings are copied if they come from several chunks, and else only pointed to.
            most = 2 * len(rows) > len(self)
            frame = pl.DataFrame([(one.rechunk() if most else one)[rows] for one in self.frame])
        part = FrameRows(frame, self.names is not None, self.known_texts)
        part._strings = {name: strings.take(rows) for name, strings in self._strings.items()}
        part._numbers = {name: values[rows] for name, values in self._numbers.items()}
        part._categories = {name: cells.take(rows) for name, cells in self._categories.items()}
        return part  # type: ignore[return-value]

    def pieces(self, most: int) -> list[slice]:
        # Each column of each piece costs a few calls, so wider tables get larger pieces.
        others = self.width - len(self._strings)
        most = min(most, max(2048, min(1 << 15, (1 << 21) // max(others, 1))))
        lengths = sum((s.spans[:, 1] for s in self._strings.values()), np.zeros(len(self), int))
        return even_pieces(offsets_of(lengths), _PIECE_BYTES * min(1 + others, 8), most)

    def aligned(self, columns: Sequence[Column]) -> Rows:
        used = [column for column in columns if column.kind != "ignore"]
        if columns[0].is_matrix:
            return ArrayRows(self.numbers(_positional(self.frame.columns))).aligned(columns)
        sources = self._sources(columns, used)
        frame, names = self.frame, [column.name for column in used]
        if not frame.columns == sources == names:
            chosen = zip(sources, names, strict=True)
            frame = pl.DataFrame([frame.get_column(old).alias(new) for old, new in chosen])
        rows = FrameRows(frame if used else pl.DataFrame(height=len(self)))
        for column in used:
            if column.cells == "text":
                rows.texts(column)
        return rows

    def _sources(self, columns: Sequence[Column], used: list[Column]) -> list[str]:
        """The frame's column for each of the model's."""
        have = self.frame.columns
        if len(have) == len(used) == 1 and used[0].kind == "text":
            return have
        exact = set(have)
        if self.names is None or not (columns[0].named or exact.issuperset(c.name for c in used)):
            super().aligned(columns)
            return [have[column.position] for column in used]
        return [c.name if c.name in exact else find_column(c.name, have) for c in used]

    def numbers(self, columns: Sequence[Column]) -> Floats2:
        table = np.empty((len(columns), len(self)))
        for j, column in enumerate(columns):
            if column.name not in self._numbers:
                self._numbers[column.name] = _parse(self.frame.get_column(column.name), column)
            table[j] = self._numbers[column.name]
        return np.ascontiguousarray(table.T)

    def categories(self, column: Column) -> Categories:
        if column.name not in self._categories:
            series = self.frame.get_column(column.name)
            if series.dtype.is_nested():
                series = as_text(series)
            self._categories[column.name] = Categories.of_series(series)
        return self._categories[column.name]

    def texts(self, column: Column) -> Strings:
        if column.name not in self._strings:
            strings = Strings.of_series(as_text(self.frame.get_column(column.name)))
            self._strings[column.name] = _within_limit(strings, column)
        return self._strings[column.name]


class FewTexts(FrameRows):
    """A short list of texts, which is classified sooner than a frame is built."""

    names, width, known_texts = None, 1, ("text",)

    def __init__(self, texts: Sequence[str], name: str = "text") -> None:
        self._texts, self._name = texts, name
        self._strings, self._numbers, self._categories = {}, {}, {}

    @cached_property
    def frame(self) -> pl.DataFrame:  # type: ignore[override]
        return _series(self._name, self._texts).cast(pl.String).to_frame()

    def __len__(self) -> int:
        return len(self._texts)

    def pieces(self, most: int) -> list[slice]:
        return [slice(0, len(self))] if self._texts else []

    def aligned(self, columns: Sequence[Column]) -> Rows:
        if len(columns) == 1 and columns[0].cells == "text":
            return self if columns[0].name == self._name else FewTexts(self._texts, columns[0].name)
        if not self._texts:  # no rows fit any model
            return ArrayRows(np.empty((0, width_of(columns))))
        return super().aligned(columns)

    def texts(self, column: Column) -> Strings:
        if not self._strings:
            self._strings[self._name] = _within_limit(Strings.of_list(self._texts), column)
        return self._strings[self._name]


def as_rows(X: Any) -> Rows:
    """Texts, a table of pandas, Polars or Arrow, an array or a sparse matrix, as `Rows`."""
    if isinstance(X, (list, tuple)):
        if len(X) <= 8 and {str}.issuperset(map(type, X)):
            return FewTexts(X)
        if isinstance(X[0], dict):
            return FrameRows(pl.DataFrame(X, infer_schema_length=None, strict=False))
        if not np.ndim(X[0]):
            return _single_column(_series("text", X))
        X = np.array(X, dtype=object)
    if isinstance(X, np.ndarray):
        return _array_rows(X)
    if isinstance(X, Rows):
        return X
    if isinstance(X, pl.DataFrame):
        return FrameRows(X)
    if is_sparse(X):
        X = X.tocsr()
        return SparseRows(X) if X.ndim == 2 else _array_rows(X.toarray())
    if isinstance(X, str | bytes):
        raise LidstoneError("X is one string. Pass a list of texts, such as [text].")
    if isinstance(X, dict):
        return FrameRows(pl.DataFrame(X, strict=False))
    if hasattr(X, "iloc"):
        return _pandas_rows(X) if X.ndim == 2 else _single_column(_from_pandas("text", X))
    if hasattr(X, "__arrow_c_stream__") or hasattr(X, "__arrow_c_array__"):
        series = X if isinstance(X, pl.Series) else pl.Series(X)
        table = series.dtype == pl.Struct
        return FrameRows(series.struct.unnest()) if table else _single_column(series)
    if hasattr(X, "__array__"):
        return _array_rows(np.asarray(X))
    if not isinstance(X, Iterable):
        raise LidstoneError(f"X is {type(X).__name__}. Pass a table, or a list of texts.")
    return as_rows(list(X))


def stacked(first: Rows, second: Rows) -> Rows:
    """Two tables' rows, copied: a view would keep the whole of its batch in memory."""
    assert isinstance(first, FrameRows) and isinstance(second, FrameRows)
    frame = pl.concat([first.frame, second.frame], how="diagonal_relaxed")
    return FrameRows(pl.DataFrame(frame.to_arrow()), first.names is not None, first.known_texts)


def find_column(name: str, names: Sequence[str]) -> str:
    """The column of that name, in any letter case and spacing, or an error with the nearest."""
    if name in names:
        return name
    alike = [other for other in names if fold(other) == fold(name)]
    if len(alike) == 1:
        return alike[0]
    nearest = alike or difflib.get_close_matches(name, names, cutoff=0.5)
    shown = ", ".join(repr(other[:40]) for other in nearest or names[:12])
    hint = (
        f"The nearest: {shown}."
        if nearest
        else f"The columns{' begin' * (len(names) > 12)}: {shown}."
    )
    raise LidstoneError(f"The data has no column {name!r}. {hint}")


def as_series(name: str, values: Any) -> pl.Series:
    """A value for each row, from any container."""
    if hasattr(values, "iloc"):
        return _from_pandas(name, values)
    arrow = hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__")
    typed = isinstance(values, np.ndarray) and values.dtype != object and values.ndim == 1
    return pl.Series(name, values) if arrow or typed else _series(name, list(values))


def _positional(names: Sequence[str]) -> list[Column]:
    return [Column(name, "gaussian") for name in names]


def _array_rows(array: Array) -> Rows:
    if array.dtype.kind == "c":
        raise LidstoneError(_COMPLEX)
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(object if array.dtype.kind in "OUS" else float), np.nan)
    if array.ndim == 2 and array.dtype.kind in "fiub":
        return ArrayRows(np.asarray(array))
    if array.ndim == 2:
        columns = [_series(f"x{j}", array[:, j].tolist()) for j in range(array.shape[1])]
        return FrameRows(pl.DataFrame(columns), named=False)
    if array.ndim == 1 and array.dtype.names:
        return FrameRows(pl.DataFrame(array))
    if array.ndim == 1:
        return _single_column(_series("text", array.tolist()))
    raise LidstoneError(f"X has {array.ndim} dimensions. Pass a table, or a list of texts.")


def _single_column(series: pl.Series) -> Rows:
    if series.dtype.is_numeric() and not series.cast(float).fill_nan(None).is_null().all():
        raise LidstoneError(
            "X is a flat list of numbers. Reshape your data: X.reshape(-1, 1) for one column, "
            "or X.reshape(1, -1) for one row."
        )
    return FrameRows(series.alias("text").to_frame(), named=False, texts=("text",))


def _pandas_rows(frame: Any) -> Rows:
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise LidstoneError(f"Two columns are named {twice!r}. Rename or drop one.")
    named = list(frame.columns) != list(range(frame.shape[1]))  # else an array in a frame
    names = [str(name) if named else f"x{name}" for name in frame.columns]
    if all(isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in frame.dtypes):
        return FrameRows(pl.DataFrame(frame.to_numpy(), names, orient="row"), named)
    columns = zip(names, frame.items(), strict=True)
    return FrameRows(pl.DataFrame([_from_pandas(name, s) for name, (_, s) in columns]), named)


def _from_pandas(name: str, series: Any) -> pl.Series:
    kind = type(series.dtype).__name__
    if kind == "CategoricalDtype":  # of numbers or intervals too
        values = _series(name, [*map(str, series.cat.categories), None])
        return values.cast(pl.Categorical).gather(series.cat.codes.to_numpy(np.int64))
    if kind == "SparseDtype":
        return _from_pandas(name, series.sparse.to_dense())
    if kind == "PeriodDtype":
        return _from_pandas(name, series.dt.start_time)
    if series.dtype.kind == "c":
        raise LidstoneError(f"Column {name!r}: {_COMPLEX}")
    if series.dtype == object or kind == "IntervalDtype":
        return _series(name, series.to_numpy(object, na_value=None).tolist())
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiub":
        return pl.Series(name, series.to_numpy())
    return pl.Series(name, series)


def _series(name: str, values: Sequence[Any]) -> pl.Series:
    """Python values as a column. Mixed types become text, and NaN among texts is missing."""
    try:
        series = pl.Series(name, values)
        if series.dtype != pl.Object:
            return series
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        pass
    if all(value is None or isinstance(value, int | float | np.number) for value in values):
        return pl.Series(name, np.array(values, dtype=float))
    texts = (None if v is None or (isinstance(v, float) and v != v) else str(v) for v in values)
    return pl.Series(name, [t and t.encode(errors="replace").decode() for t in texts], pl.String)


def as_text(series: pl.Series) -> pl.Series:
    if series.dtype == pl.String:
        return series
    if series.dtype.base_type() in (pl.List, pl.Array):  # tags, or a text already split
        return series.cast(pl.List(pl.String)).list.join(" ")
    if series.dtype == pl.Struct:
        return series.struct.json_encode()
    if series.dtype == pl.Binary:
        return _series(series.name, [b and b.decode(errors="replace") for b in series]).cast(str)
    return (series.fill_nan(None) if series.dtype.is_float() else series).cast(pl.String)


def _within_limit(strings: Strings, column: Column) -> Strings:
    if strings.size > LONGEST_TEXT and strings.spans[:, 1].max() > LONGEST_TEXT:
        problem = f"the text exceeds the limit of {LONGEST_TEXT >> 20} MB. Cut it, or split it."
        raise CellError(int(strings.spans[:, 1].argmax()), column.name, problem)
    return strings


def _parse(series: pl.Series, column: Column) -> Floats:
    if column.cells == "flags" and series.dtype == pl.String:
        series = series.str.strip_chars().str.to_lowercase().replace(_FLAGS)
    return cells.parse(series, column.spelling, column.missing)
