"""Labels and weights: checked, numbered for the kernels, and given back in their own type."""

from collections.abc import Callable, Iterator
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from lidstone.columns.categories import Categories, is_gap
from lidstone.errors import CellError, LidstoneError
from lidstone.kernels.arrays import Array, Floats, Ints

MOST_CLASSES = 20_000
_FIRST = np.zeros(1, np.int32)
# Labels that JSON lacks are stored as text. A datetime is a date too, so it comes first.
_AS_TEXT: dict[str, tuple[type, Callable[[str], Any]]] = {
    "decimal": (Decimal, Decimal),
    "datetime": (datetime, datetime.fromisoformat),
    "date": (date, date.fromisoformat),
    "time": (time, time.fromisoformat),
}
_INTEGERS = {"Int8": np.int8, "Int16": np.int16, "Int32": np.int32}


class Labels(NamedTuple):
    classes: Array  # sorted
    codes: Ints  # each row's index in `classes`, or -1 if it has no label

    @classmethod
    def of(cls, y: Any) -> Labels:
        if y is None:
            raise LidstoneError("This requires y to be passed, but the target y is None.")
        if type(y) is list and len(y) == 1 and type(y[0]) is str and y[0].strip():
            return cls(np.array(y), _FIRST)  # message by message, the rest would cost a fifth
        found, dtype = _distinct(y)
        present = [i for i, label in enumerate(found.values) if not _is_missing(label)]
        values = [found.values[i] for i in present]
        _check(values)
        classes, ranks = _as_array(values, dtype), np.zeros(len(values), np.intp)
        if len(values) > 1:
            classes, ranks = np.unique(classes, return_inverse=True)
        if ranks.tolist() == list(range(len(found.values))):  # in order, and none is missing
            return cls(classes, found.codes)
        lookup = np.full(len(found.values), -1, np.int32)
        lookup[present] = ranks
        return cls(classes, lookup.take(found.codes))

    def among(self, classes: Array) -> Ints:
        """Each row's index in other classes, or -1."""
        if (places := _positions(self.classes, classes)) == list(range(len(places))):
            return self.codes
        if self.codes is _FIRST:
            return np.array(places, np.int32)
        return np.array([*places, -1], np.int32).take(self.codes)


def positions(labels: Array, classes: Array) -> Ints:
    """The index of each label among the classes, or -1."""
    return np.array(_positions(labels, classes), np.int32)


def _positions(labels: Array, classes: Array) -> list[int]:
    wanted, known = labels.tolist(), classes.tolist()
    if len(wanted) == 1 and wanted[0] in known:
        return [known.index(wanted[0])]
    _check(wanted[:1] + known[:1])
    index = {label: k for k, label in enumerate(known)}
    return [index.get(label, -1) for label in wanted]


def union(classes: Array, labels: Array) -> Array:
    """The classes with any new labels added, in the classes' type."""
    new = labels[positions(labels, classes) < 0]
    if not len(new) or not len(classes):
        return classes if len(classes) else labels
    if classes.dtype.kind in "iu" and np.result_type(classes, new).kind == "f":
        classes, new = classes.astype(np.int64), new.astype(np.int64)
    merged = np.unique(np.concatenate([classes, new]))
    _check(merged.tolist())
    return merged


def stored(classes: Array) -> tuple[list[Any], str]:
    """The classes as JSON can hold them, and the name of their type."""
    labels = (classes.astype(np.int64) if classes.dtype.kind in "mM" else classes).tolist()
    for name, (kind, _) in _AS_TEXT.items():
        if labels and isinstance(labels[0], kind):
            return list(map(str, labels)), name
    return labels, classes.dtype.str


def restored(labels: list[Any], type_name: str) -> Array:
    """Undo `stored`."""
    if type_name in _AS_TEXT:
        try:
            return np.array(list(map(_AS_TEXT[type_name][1], labels)), object)
        except ArithmeticError as error:  # what Decimal raises
            raise ValueError("a class is not a number") from error
    dtype = np.dtype(type_name)
    # Text is as wide as its longest label, whatever width the name claims.
    return np.array(labels, dtype.kind if dtype.kind in "US" else dtype)


def as_weights(sample_weight: Any, rows: int, name: str = "sample_weight") -> Floats | None:
    if sample_weight is None:
        return None
    try:
        weights = np.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise LidstoneError(f"{name} must hold a number for every row ({error}).") from None
    weights = np.ascontiguousarray(weights if weights.ndim else np.full(rows, weights))
    if weights.shape != (rows,):
        raise LidstoneError(f"sample_weight has shape {weights.shape}, but X has {rows:,} rows.")
    if rows and not 0 <= weights.min() <= weights.max() <= 1e15:
        row = int(np.argmin((weights >= 0) & (weights <= 1e15)))
        raise CellError(row, name, f"a weight must be between 0 and 1e15, not {weights[row]}.")
    return weights


def _distinct(y: Any) -> tuple[Categories, Any]:
    """The labels as categories, and the type that an array of them should have."""
    if isinstance(y, (list, tuple)) and y and (isinstance(y[0], (str, int, float)) or is_gap(y[0])):
        return Categories.of_list(y), None
    if hasattr(y, "iloc") and y.ndim == 1 and not isinstance(y.dtype, np.dtype):
        codes, values = y.factorize(use_na_sentinel=False)
        return Categories(
            codes.astype(np.int32), values.to_numpy(object, na_value=None).tolist()
        ), object
    if not hasattr(y, "iloc") and hasattr(y, "__arrow_c_stream__"):
        import polars as pl

        from lidstone.columns.series import as_series

        series = as_series("y", y)
        if series.dtype != pl.Struct:
            return Categories.of_series(series), _INTEGERS.get(str(series.dtype), object)
    array = np.asarray(list(y) if isinstance(y, Iterator) else y)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise LidstoneError(f"y should be a 1d array, one label for each row, not {array.shape}.")
    return Categories.of_array(array), array.dtype


def _as_array(values: list[Any], dtype: Any) -> Array:
    numbers = values and isinstance(values[0], (int, float, np.number, np.bool_))
    return np.array(values, None if numbers and dtype in (object, None) else dtype)


def _is_missing(label: Any) -> bool:
    if isinstance(label, str):
        return not label.strip()
    return is_gap(label)


def _check(labels: list[Any]) -> None:
    if len(labels) > MOST_CLASSES:
        raise LidstoneError(
            f"There are over {MOST_CLASSES:,} classes, the limit. The label is probably an "
            "identifier or a measurement: choose a column of classes."
        )
    texts = [label for label in labels if isinstance(label, str)]
    if 0 < len(texts) < len(labels):
        other = next(label for label in labels if not isinstance(label, str))
        raise LidstoneError(
            f"Labels of two types are mixed: the text {texts[0]!r} and the "
            f"{type(other).__name__} {other!r}. Convert them to one type. Labels that are read "
            "from a CSV file are text, even if they are digits."
        )
    for label in labels:
        if isinstance(label, float) and not label.is_integer():
            raise LidstoneError(
                f"Unknown label type: continuous. The label {label} is a measurement, not a "
                "class. Cut the values into ranges, or convert them to text."
            )
