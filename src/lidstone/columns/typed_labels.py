"""Labels as people type them into files: in any letter case, untidily, or not at all."""

import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from lidstone.columns.categories import Categories, canonical
from lidstone.columns.labels import Labels
from lidstone.errors import LidstoneError, notices, setting
from lidstone.kernels.arrays import Array
from lidstone.lazy import pl

_BLANKS = ("nan", "null", "n/a", "#n/a", "na", "-")
_FLAGS = {"true": 1, "false": 0}


class TypedLabels:
    """Gives each spelling of a label one class: a model's if it has one, else the commonest."""

    def __init__(
        self, classes: Array | None = None, missing: Sequence[Any] = (), exact: bool = False
    ) -> None:
        known = [] if classes is None else classes.tolist()
        self._missing, self._exact = tuple(map(str, missing)), exact
        self._type = type(known[0]) if known else None
        self._seen = {repr(label): label for label in known}  # so None and "None" differ
        self._classes = {self._key(label): label for label in reversed(known)}

    def _key(self, label: Any) -> str:
        if self._exact:
            return str(label).strip()
        text = canonical(label) or ""
        text = text.removesuffix(".") or text
        # A single letter's case may be the very thing to tell apart.
        return text if len(text) == 1 else " ".join(text.casefold().split())

    def read(self, column: pl.Series) -> Labels:
        codes, values = Categories.of_series(_plain(column))
        sizes = np.bincount(codes, minlength=len(values))
        if self._type is None and not self._exact:
            _refuse_non_classes(column.name, values, sizes)
        self._type = self._type or _type_of(values)
        meant = _meant([*map(str, values), *map(str, self._classes.values())])
        for at in np.argsort(-sizes, kind="stable"):
            if repr(values[at]) not in self._seen:
                self._seen[repr(values[at])] = self._class_of(values[at], meant)
        classes, lookup = Labels.of(np.array([self._seen[repr(value)] for value in values], object))
        return Labels(classes, lookup[codes])

    def _class_of(self, value: Any, meant: set[str]) -> Any:
        text, key = canonical(value, self._missing), self._key(value)
        if value is None:
            return None
        if key not in self._classes:
            blank = key in _BLANKS and not self._exact and text not in meant
            if text is None or blank:
                return None
            self._classes[key] = self._new_class(value, text)
        elif isinstance(value, str) and text != canonical(self._classes[key]):
            notices.warning(
                f"Reading the label {value!r} as {self._classes[key]!r}. "
                f"If each spelling is a class of its own, pass {_exactly()}."
            )
        return self._classes[key]

    def _new_class(self, value: Any, text: str) -> Any:
        if self._type is str:
            label = str(value).strip() if self._exact or text in _FLAGS else text
            if label.swapcase() in self._classes and not self._exact:
                notices.warning(f"The labels {label!r} and {label.swapcase()!r} are kept apart.")
            return label
        if text not in _FLAGS and not text.removeprefix("-").isdecimal():
            raise LidstoneError(f"The model's labels are numbers, and {value!r} is not one.")
        return (self._type or int)(_FLAGS[text] if text in _FLAGS else int(text))


def _exactly() -> str:
    return setting("exact_labels", python="a frame, such as lidstone.read(...).collect()")


def _meant(labels: list[str]) -> set[str]:
    """Blanks that are classes among these labels: NA beside codes such as EU, and - beside +."""
    codes = any(label != "NA" and len(label) == 2 and label.isupper() for label in labels)
    signs = any(set(label.strip()) == {"+"} for label in labels)
    return {blank for blank, is_class in (("NA", codes), ("-", signs)) if is_class}


def _plain(column: pl.Series) -> pl.Series:
    """Dates and bytes as text, which a model file can hold."""
    if column.dtype.is_temporal():
        return column.dt.to_string()
    if column.dtype == pl.Binary:
        return pl.Series(column.name, [(b or b"").decode(errors="replace") for b in column])
    return column


def _type_of(values: list[Any]) -> type | None:
    present = [value for value in values if canonical(value) is not None]
    if not present or all(isinstance(v, float) and v.is_integer() for v in present):
        return float if present else None
    return type(present[0]) if isinstance(present[0], int) else str


def _refuse_non_classes(name: str, values: list[Any], sizes: Array) -> None:
    labelled = [at for at, value in enumerate(values) if canonical(value) is not None]
    rows, count = int(sizes[labelled].sum()), len(labelled)
    if count <= 20:
        return
    numbers = pl.Series([str(values[at]).replace(",", ".") for at in labelled]).cast(
        float, strict=False
    )
    if numbers.null_count() < count / 10 and (numbers % 1 != 0).any():
        reason = "a measurement"
    elif count > 0.8 * rows:
        reason = "an identifier, a text or a measurement"
    else:
        return
    raise LidstoneError(
        f"The label column {name!r} looks like {reason}: it has {count:,} different values in "
        f"{rows:,} rows, such as {reprlib.repr(values[labelled[0]])}. Choose a column of classes. "
        f"If these are classes, pass {_exactly()}."
    )
