"""Tables and lists of texts as `Rows`, and the door through which any input becomes `Rows`."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from lidstone.columns import cells, tables, vectors
from lidstone.columns.categories import Categories
from lidstone.columns.column import Column, width_of
from lidstone.columns.rows import ArrayRows, Rows, SparseRows, even_pieces, is_sparse
from lidstone.columns.series import (
    COMPLEX,
    as_series,
    as_text,
    as_tokens,
    column_of,
    float_table,
    is_arrow,
)
from lidstone.errors import CellError, LidstoneError, reading_column
from lidstone.files.part import fold
from lidstone.kernels.arrays import Array, Floats, Floats2, offsets_of
from lidstone.kernels.strings import Strings
from lidstone.kernels.threads import slices
from lidstone.lazy import lazily, pa, pl

if TYPE_CHECKING:
    from lidstone.files import memory
else:
    memory = lazily("lidstone.files.memory")

LONGEST_TEXT = 1 << 26  # bytes
_PIECE_BYTES = 1 << 19
_FLAGS = {"true": "1", "yes": "1", "y": "1", "t": "1", "false": "0", "no": "0", "n": "0", "f": "0"}


class FrameRows(Rows):
    """A Polars frame. `texts` names the columns known to be free text."""

    _density = 1  # of the densest text that has been read

    def __init__(self, frame: pl.DataFrame, named: bool = True, texts: Sequence[str] = ()) -> None:
        self.frame, self.width, self.known_texts = frame, frame.width, texts
        self.names = frame.columns if named else None
        self._strings: dict[str, Strings] = {}
        self._numbers: dict[str, Floats] = {}
        self._categories: dict[str, Categories] = {}

    @classmethod
    def of_parsed(cls, columns: dict[str, pl.Series]) -> FrameRows:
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
            frame = tables.frame_of_series(
                {one.name: (one.rechunk() if most else one)[rows] for one in self.frame}
            )
        part = FrameRows(frame, self.names is not None, self.known_texts)
        part._density = self._density
        part._strings = {name: strings.take(rows) for name, strings in self._strings.items()}
        part._numbers = {name: values[rows] for name, values in self._numbers.items()}
        part._categories = {name: cells.take(rows) for name, cells in self._categories.items()}
        return part  # type: ignore[return-value]

    def pieces(self, most: int) -> list[slice]:
        # Each column of each piece costs a few calls, so wider tables get larger pieces.
        others = self.width - len(self._strings)
        most = min(most, max(2048, min(1 << 15, (1 << 21) // max(others, 1))))
        if not self._strings:
            return slices(len(self), most)
        lengths = sum((s.spans[:, 1] for s in self._strings.values()), np.zeros(len(self), int))
        size = _PIECE_BYTES * min(1 + others, 8) // self._density
        return even_pieces(offsets_of(lengths), size, most)

    def aligned(self, columns: Sequence[Column]) -> Rows:
        used = [column for column in columns if column.kind != "ignore"]
        if columns[0].is_matrix and columns[0].cells == "vector" and self.width == 1:
            return ArrayRows(self.vectors(replace(columns[0], name=self.frame.columns[0])))
        if columns[0].is_matrix:
            return ArrayRows(self.numbers(_positional(self.frame.columns))).aligned(columns)
        sources = self._sources(columns, used)
        frame, names = self.frame, [column.name for column in used]
        if not frame.columns == sources == names:
            chosen = zip(sources, names, strict=True)
            frame = tables.frame_of_series(
                {new: frame.get_column(old).alias(new) for old, new in chosen}
            )
        rows = FrameRows(frame if used else pl.DataFrame(height=len(self)))
        for column in used:
            if column.cells == "text":
                rows.texts(column)
        return rows

    def _sources(self, columns: Sequence[Column], used: list[Column]) -> list[str]:
        """The frame's column for each of the model's."""
        have = self.frame.columns
        if len(have) == len(used) == 1 and used[0].cells in ("text", "vector"):
            return have
        exact = set(have)
        if self.names is None or (not columns[0].named and exact.isdisjoint(c.name for c in used)):
            super().aligned(columns)
            return [have[column.position] for column in used]
        return [c.name if c.name in exact else find_column(c.name, have) for c in used]

    def series(self, name: str) -> pl.Series:
        return column_of(self.frame, name)

    def numbers(self, columns: Sequence[Column]) -> Floats2:
        table = np.empty((len(columns), len(self)))
        for j, column in enumerate(columns):
            if column.name not in self._numbers:
                with reading_column(column.name):
                    self._numbers[column.name] = _parse(self.series(column.name), column)
            table[j] = self._numbers[column.name]
        return np.ascontiguousarray(table.T)

    def categories(self, column: Column) -> Categories:
        if column.name not in self._categories:
            with reading_column(column.name):
                series = self.series(column.name)
                series = as_text(series) if series.dtype.is_nested() else series
                self._categories[column.name] = Categories.of_series(series)
        return self._categories[column.name]

    def vectors(self, column: Column) -> Floats2:
        with reading_column(column.name):
            return vectors.as_table(self.series(column.name), column.size)

    def texts(self, column: Column) -> Strings:
        if column.name not in self._strings:
            with reading_column(column.name):
                convert = as_tokens if column.kind == "tokens" else as_text
                strings = Strings.of_series(convert(self.series(column.name)))
            self._strings[column.name] = _within_limit(strings, column)
            self._density = max(self._density, column.density)
        return self._strings[column.name]


class FewTexts(FrameRows):
    """A short list of texts, which is classified sooner than a frame is built."""

    names, width, known_texts = None, 1, ("text",)

    def __init__(self, texts: Sequence[str], name: str = "text") -> None:
        self._texts, self._name = texts, name
        self._strings, self._numbers, self._categories = {}, {}, {}

    @cached_property
    def frame(self) -> pl.DataFrame:  # type: ignore[override]
        return as_series(self._name, self._texts).cast(pl.String).to_frame()

    def __len__(self) -> int:
        return len(self._texts)

    def pieces(self, most: int) -> list[slice]:
        return [slice(0, len(self))] if self._texts else []

    def aligned(self, columns: Sequence[Column]) -> Rows:
        if len(columns) == 1 and columns[0].kind == "text":
            return self if columns[0].name == self._name else FewTexts(self._texts, columns[0].name)
        if not self._texts:  # no rows fit any model
            return ArrayRows(np.empty((0, width_of(columns))))
        return super().aligned(columns)

    def texts(self, column: Column) -> Strings:
        if column.kind == "tokens":
            return super().texts(column)
        if not self._strings:
            self._strings[self._name] = _within_limit(Strings.of_list(self._texts), column)
        return self._strings[self._name]


def as_rows(X: Any, columns: Sequence[Column] = ()) -> Rows:
    """Texts, a table of pandas, Polars or Arrow, an array or a sparse matrix, as `Rows`.

    A model's `columns` tell a pandas series that is a row from one that is a column.
    """
    if isinstance(X, (list, tuple)) and len(X) <= 8 and {str}.issuperset(map(type, X)):
        return FewTexts(X)
    if len(columns) == 1 and columns[0].cells == "vector" and not columns[0].is_matrix:
        if isinstance(rows := as_rows(X), ArrayRows):  # the model learned them as a column
            return FrameRows(pl.Series(columns[0].name, rows.array).to_frame())
        return rows
    if (
        len(columns) == 1
        and columns[0].kind == "tokens"
        and isinstance(X, list | tuple | np.ndarray)
    ):
        return token_rows(X, columns[0].name)
    if isinstance(X, (list, tuple)) and isinstance(X[0], dict | Mapping):
        return FrameRows(*tables.of_records(X))
    if not isinstance(X, np.ndarray) and (mail := memory.mail_frame(X)) is not None:
        return FrameRows(mail, texts=mail.columns)
    if isinstance(X, (list, tuple)):
        if all(hasattr(row, "iloc") for row in X):
            return as_rows([row.to_dict() for row in X])
        if not isinstance(X[0], list | tuple) and not np.ndim(X[0]):
            return _single_column(as_series("text", X))
        if (table := float_table(X)) is not None:
            return ArrayRows(table)
        timed = isinstance(X[0], np.ndarray) and X[0].dtype.kind in "mM"  # as objects, integers
        X = np.array(X, dtype=None if timed else object)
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
    if isinstance(X, Mapping):
        return FrameRows(*tables.of_mapping(X))
    if hasattr(X, "iloc") and X.ndim == 2:
        return FrameRows(*tables.of_pandas(X))
    if hasattr(X, "iloc"):
        by_position = len(columns) > 1 and not columns[0].named and len(X) == len(columns)
        is_row = by_position or any(column.name in X.index for column in columns)
        return as_rows([X]) if is_row else _single_column(as_series("text", X))
    if is_arrow(X):
        return _arrow_rows(X)
    if hasattr(X, "__array__"):
        return _array_rows(np.asarray(X))
    if not isinstance(X, Iterable):
        raise LidstoneError(f"X is {type(X).__name__}. Pass a table, or a list of texts.")
    return as_rows(list(X))


def token_rows(X: Any, name: str) -> Rows:
    """Lists of tokens as one column, even if all are of one length and so look like a table."""
    if len(X) and isinstance(X[0], Mapping):
        return as_rows(X)
    return FrameRows(as_series(name, list(X)).to_frame(), named=False)


def stacked(first: Rows, second: Rows) -> Rows:
    """Two tables' rows, copied: a view would keep the whole of its batch in memory."""
    assert isinstance(first, FrameRows) and isinstance(second, FrameRows)
    frames = (tables.of_columns(part.frame.columns, part.frame)[0] for part in (first, second))
    frame = pl.concat(frames, how="diagonal_relaxed")
    copy = pl.DataFrame(frame.to_arrow())
    copy.columns = frame.columns  # Polars renames a column without a name
    return FrameRows(copy, first.names is not None, first.known_texts)


def without(frame: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """Unlike `drop`, it takes no name for a pattern."""
    dropped = set(names)
    return tables.frame_of_series({one.name: one for one in frame if one.name not in dropped})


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


def _positional(names: Sequence[str]) -> list[Column]:
    return [Column(name, "gaussian") for name in names]


def _array_rows(array: Array) -> Rows:
    if array.dtype.kind == "c":
        raise LidstoneError(COMPLEX)
    if array.ndim == 2 and array.dtype.kind in "fiub":
        masked = type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray)
        return ArrayRows(np.asarray(np.ma.filled(array.astype(float), np.nan) if masked else array))
    if array.ndim == 2:
        array = np.asarray(array) if isinstance(array, np.matrix) else array
        return FrameRows(tables.of_columns(range(array.shape[1]), array.T)[0], named=False)
    if array.ndim == 1 and (names := array.dtype.names):
        return FrameRows(*tables.of_columns(names, (array[name] for name in names)))
    if array.ndim == 1:
        return _single_column(as_series("text", array))
    raise LidstoneError(f"X has {array.ndim} dimensions. Pass a table, or a list of texts.")


def _arrow_rows(X: Any) -> Rows:
    if not isinstance(X, pl.Series):
        from lidstone.files.arrow import frame_of

        if not isinstance(X, pa.Table | pa.RecordBatch):
            X = pa.chunked_array(X) if hasattr(X, "__arrow_c_stream__") else pa.array(X)
            if not pa.types.is_struct(X.type):
                return _single_column(as_series("text", X))
            X = pa.table(X.flatten(), [field.name for field in X.type])
        return FrameRows(frame_of(X))
    if X.dtype == pl.Struct:
        return FrameRows(X.struct.unnest())
    return _single_column(as_series("text", X))


def _single_column(series: pl.Series) -> Rows:
    if series.dtype.is_numeric() and not series.cast(float).fill_nan(None).is_null().all():
        raise LidstoneError(
            "X is a flat list of numbers. Reshape your data: X.reshape(-1, 1) for one column, "
            "or X.reshape(1, -1) for one row."
        )
    if series.dtype.is_nested() and vectors.are_vectors(series):
        return FrameRows(series.alias("vector").to_frame(), named=False)
    texts = () if isinstance(series.dtype, pl.List | pl.Array) else ("text",)
    return FrameRows(series.alias("text").to_frame(), named=False, texts=texts)


def _within_limit(strings: Strings, column: Column) -> Strings:
    if strings.size > LONGEST_TEXT and strings.spans[:, 1].max() > LONGEST_TEXT:
        problem = f"the text exceeds the limit of {LONGEST_TEXT >> 20} MB. Cut it, or split it."
        raise CellError(int(strings.spans[:, 1].argmax()), column.name, problem)
    return strings


def _parse(series: pl.Series, column: Column) -> Floats:
    if column.cells == "flags" and series.dtype == pl.String:
        series = series.str.strip_chars().str.to_lowercase().replace(_FLAGS)
    return cells.parse(series, column.spelling, column.missing)
