"""Several labels to a row: as lists, a 0/1 matrix, or cells such as "billing;urgent"."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from lidstone.columns.categories import is_gap
from lidstone.columns.frames import find_column
from lidstone.columns.labels import Labels, positions, union
from lidstone.columns.rows import is_sparse
from lidstone.columns.series import as_series, is_arrow
from lidstone.errors import LidstoneError
from lidstone.kernels.arrays import Array, Ints, Keys, Longs, offsets_of, owners_of
from lidstone.kernels.strings import Strings
from lidstone.lazy import pl

NOT_LABELLED = "?"  # as a cell, since an empty one says that no label applies
_JSON_ITEM = r'\s*(?:"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"|-?(?:0|[1-9]\d*))\s*'
_JSON_LIST = rf"^\[(?:{_JSON_ITEM}(?:,{_JSON_ITEM})*)?\]$"
_LISTS = (list, tuple, set, frozenset, np.ndarray)


class LabelStyle(NamedTuple):
    """What is known of the labels before they are read."""

    separator: str | None = None
    several: bool = False  # whether even one label stands for a set of one
    lists: bool = False  # whether lists of 0 and 1 are labels, and no matrix
    columns: tuple[str, ...] = ()  # of the matrix that the model learned from, if it had names


@dataclass(frozen=True)
class LabelSets:
    classes: Array  # sorted
    offsets: Longs  # where each row's labels start
    codes: Ints  # in order within a row, and each once
    known: Array  # False for a row that is not labelled, unlike one that has no label
    matrix: bool = False  # whether they came as one
    columns: tuple[str, ...] = ()  # its columns' names, if it was a table

    def __len__(self) -> int:
        return len(self.known)

    def __getitem__(self, rows: Array | slice) -> LabelSets:
        starts, sizes = self.offsets[:-1][rows], np.diff(self.offsets)[rows]
        offsets = offsets_of(sizes)
        at = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)
        return replace(self, offsets=offsets, codes=self.codes[at], known=self.known[rows])

    def joined(self, other: LabelSets) -> LabelSets:
        classes, both = union(self.classes, other.classes), (self, other)
        codes = np.concatenate([positions(one.classes, classes)[one.codes] for one in both])
        offsets = np.append(self.offsets, self.offsets[-1] + other.offsets[1:])
        return LabelSets(classes, offsets, codes, np.append(self.known, other.known), self.matrix)

    def keys(self) -> Keys:
        """A hash of each row's set."""
        own = Strings.of_list(list(map(str, self.classes.tolist()))).keys()[self.codes]
        return np.diff(np.append(np.uint64(0), own.cumsum())[self.offsets])

    def table(self, labels: Array) -> Array:
        """By row and label, whether the row has it. A last column counts those that it lacks."""
        table = np.zeros((len(self), len(labels) + 1), np.int32)
        np.add.at(table, (owners_of(self.offsets), positions(self.classes, labels)[self.codes]), 1)
        return table

    def as_classes(self, known: Array) -> tuple[Array, Labels]:
        """Rows and classes to count: every row under a class of all rows, and under each label.

        That class comes first, so "not this label" is the first class less that label's.
        """
        present, codes = np.unique(self.codes, return_inverse=True)
        everyone = class_of_all(self.classes if len(present) else known)
        classes = np.concatenate([everyone, self.classes[present]]) if len(present) else everyone
        rows = np.append(np.arange(len(self)), owners_of(self.offsets))
        return rows, Labels(classes, np.append(np.zeros(len(self)), codes + 1).astype(np.int32))


def class_of_all(labels: Array) -> Array:
    """A name that sorts before these labels, and that none can have."""
    return np.array([-(2**62)] if labels.dtype.kind in "iu" else [""])


def read_labels(y: Any, read: Callable[[Any], Labels], style: LabelStyle) -> Labels | LabelSets:
    """`read` takes a flat series or list of labels."""
    if type(y) is list and not (style.several or style.separator) and {*map(type, y)} == {str}:
        return read(y)
    if isinstance(y, Iterator):
        y = list(y)
    elif is_arrow(y) and len(getattr(y, "shape", ())) < 2 and not hasattr(y, "iloc"):
        y = y if isinstance(y, pl.Series) else as_series("y", y)
    names = [*getattr(y, "columns", ())]
    names = names if all(isinstance(name, str) for name in names) else []
    if names and style.columns:
        y = y[[find_column(name, names) for name in style.columns]]
    if (matrix := _as_matrix(y, style)) is not None:
        return replace(_of_matrix(matrix), columns=tuple(names))
    if isinstance(y, pl.Series) and isinstance(y.dtype, pl.List | pl.Array):
        return _of_lists(y.cast(pl.List(y.dtype.inner)), read)
    if not isinstance(y, pl.Series) and (lists := _as_lists(y, style)) is not None:
        sizes = np.array([0 if row is None else len(row) for row in lists])
        known = np.array([row is not None for row in lists])
        return _of_flat(read([*chain.from_iterable(filter(None, lists))]), sizes, known)
    if style.separator and y is not None:
        return _of_cells(
            y if isinstance(y, pl.Series) else as_series("y", y), read, style.separator
        )
    if style.several and isinstance(y, pl.Series) and y.dtype == pl.String:
        return _of_cells(y, read, None)
    labels = read(y)
    ones = np.ones(len(labels.codes), int)
    known = (labels.codes >= 0) | isinstance(y, pl.Series)  # in a file, an empty cell is no label
    return _of_flat(labels, ones, known) if style.several else labels


def _of_cells(y: pl.Series, read: Callable[[Any], Labels], separator: str | None) -> LabelSets:
    """An empty cell has no label. A list in JSON, as the commands write one, has its own."""
    cells = y.cast(pl.String).fill_null("").str.strip_chars()
    lists = cells.str.split(separator or "\0").list.eval(pl.element().str.strip_chars())
    if (spelled := cells.str.contains(_JSON_LIST)).any():
        decoded = cells.set(~spelled, "[]").str.json_decode(pl.List(pl.String))
        lists = decoded.zip_with(spelled, lists)
    found = _of_lists(lists, read)
    return replace(found, known=(cells != NOT_LABELLED).to_numpy())


def _as_matrix(y: Any, style: LabelStyle) -> Any:
    if is_sparse(y):
        return y
    shape: Any = getattr(y, "shape", ())
    if len(shape) == 2:
        return np.asarray(y) if shape[-1] > 1 else None
    rows = isinstance(y, list | tuple) or len(shape) == 1
    # Iterating over a Polars series converts thousands of cells at once.
    first = (
        next(iter(y[:1] if isinstance(y, pl.Series) else y), None)
        if rows and not style.lists
        else None
    )
    if not (
        isinstance(first, list | tuple | np.ndarray | pl.Series)
        and len(first) > 1
        and {*first} <= {0, 1}
    ):
        return None
    lists = y.to_list() if isinstance(y, pl.Series) else list(y)
    alike = all(isinstance(row, _LISTS) and len(row) == len(first) for row in lists)
    return np.array(lists) if alike and {*chain.from_iterable(lists)} <= {0, 1} else None


def _of_matrix(matrix: Any) -> LabelSets:
    values = matrix.tocoo().data if is_sparse(matrix) else matrix
    if values.dtype.kind not in "biuf" or not np.isin(values, (0, 1)).all():
        raise LidstoneError(
            f"y should be a 1d array of labels, a list of labels for each row, or a matrix of 0 "
            f"and 1. This one has shape {matrix.shape}, and other values."
        )
    rows, codes = matrix.tocsr().nonzero() if is_sparse(matrix) else matrix.nonzero()
    size, width = matrix.shape
    labels = Labels(np.arange(width), codes.astype(np.int32))
    sets = _of_flat(labels, np.bincount(rows, minlength=size), np.ones(size, bool))
    return replace(sets, matrix=True)


def _as_lists(y: Any, style: LabelStyle) -> list[list[Any] | None] | None:
    """None unless some cells are lists. One number in each is a column, as in scikit-learn."""
    if not (isinstance(y, list | tuple) or (getattr(y, "ndim", 0) == 1 and y.dtype.kind == "O")):
        return None
    if not any(issubclass(kind, _LISTS) for kind in {*map(type, y)}):
        return None
    lists = [[*row] if isinstance(row, _LISTS) else None if is_gap(row) else [row] for row in y]
    column = all(row and len(row) == 1 and not isinstance(row[0], str) for row in lists)
    return None if column and isinstance(y, list | tuple) and not style.several else lists


def _of_lists(lists: pl.Series, read: Callable[[Any], Labels]) -> LabelSets:
    sizes = lists.list.len().fill_null(0).to_numpy().astype(int)
    flat = lists[np.flatnonzero(sizes)].explode()
    return _of_flat(read(flat), sizes, lists.is_not_null().to_numpy())


def _of_flat(labels: Labels, sizes: Array, known: Array) -> LabelSets:
    classes, width = labels.classes, max(len(labels.classes), 1)
    if len(classes) and classes.dtype.kind not in "iu" and not isinstance(classes[0], str):
        raise LidstoneError(
            f"In a list, a label is text or a whole number, not {classes.tolist()[0]!r}."
        )
    cells = owners_of(offsets_of(sizes)).astype(np.int64) * width + labels.codes
    rows, codes = np.divmod(np.unique(cells[labels.codes >= 0]), width)
    offsets = offsets_of(np.bincount(rows, minlength=len(sizes)))
    return LabelSets(classes, offsets, codes.astype(np.int32), known)
