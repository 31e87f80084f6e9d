"""A column as a code for each row and its few distinct values, so Python sees each value once."""

import unicodedata
from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lidstone.kernels.arrays import Array, Ints
from lidstone.kernels.decimals import as_decimals
from lidstone.kernels.index import factorise
from lidstone.kernels.strings import Strings

if TYPE_CHECKING:
    import polars as pl

_FEW = 32  # up to here, a Python loop is quicker than the kernels' overhead
_OFFSET = np.uint64(0x5851F42D4C957F2D)  # moves the common value 0 away from "no key"


class Categories(NamedTuple):
    codes: Ints
    values: list[Any]

    @classmethod
    def of_list(cls, cells: Sequence[Any]) -> Categories:
        if len(cells) == 1:
            return cls(np.zeros(1, np.int32), [cells[0]])
        numbers = {value: code for code, value in enumerate(dict.fromkeys(cells))}
        return cls(np.fromiter(map(numbers.get, cells), np.int32, len(cells)), list(numbers))

    @classmethod
    def of_array(cls, array: Array) -> Categories:
        if array.dtype == object or len(array) <= _FEW:
            return cls.of_list(array.tolist())
        if array.dtype.kind in "iu" and (count := _numbered(array)):
            return cls(array.astype(np.int32), list(range(count)))
        if array.dtype.kind in "iub" or array.dtype == np.float64:
            bits = array if array.itemsize == 8 else array.astype(np.int64)
            keys = bits.view(np.uint64) ^ _OFFSET
        else:
            keys = Strings.of_records(array).keys()
        codes, firsts = factorise(keys)
        return cls(codes, array[firsts].tolist()).with_blank()

    @classmethod
    def of_series(cls, series: pl.Series) -> Categories:
        import polars as pl

        if len(series) <= _FEW:
            return cls.of_list(series.to_list())
        keys = Strings.of_series(series).keys() if series.dtype == pl.String else None
        codes, firsts = factorise(series.hash().to_numpy() if keys is None else keys)
        return cls(codes, series[firsts].to_list()).with_blank()  # `gather` holds the GIL longer

    def take(self, rows: slice | Array) -> Categories:
        """Some rows, with only their values."""
        codes = self.codes[rows]
        there = np.bincount(codes, minlength=len(self.values)) > 0
        numbers = np.cumsum(there, dtype=np.int32) - np.int32(1)
        return Categories(numbers[codes], list(compress(self.values, there.tolist())))

    def with_blank(self) -> Categories:
        """Give the rows without a key, whose code is -1, the value None."""
        if self.codes.min() >= 0:
            return self
        codes = np.where(self.codes < 0, np.int32(len(self.values)), self.codes)
        return Categories(codes, [*self.values, None])

    def mapped(self, lookup: Callable[[Any], int]) -> Ints:
        """The lookup's answer for each row."""
        answers = np.fromiter(map(lookup, self.values), np.int32, len(self.values))
        return answers.take(self.codes)


def _numbered(array: Array) -> int:
    """n if a few of the values prove that they are 0 to n - 1 with none left out, and else 0."""
    some = np.unique(array[:: len(array) // 4096 + 1])
    return len(some) if some[-1] == len(some) - 1 == array.max() and array.min() == 0 else 0


def is_gap(value: Any) -> bool:
    """Whether this is None or unequal to itself, as NaN, NaT and pandas' NA are."""
    same = value is not None and value == value
    return same is not True and same is not np.True_ and not hasattr(same, "__len__")


def canonical(value: object, missing: tuple[str, ...] = ()) -> str | None:
    """A category as text, the same from a typed file as from a typed frame. None if missing."""
    if isinstance(value, float | np.floating | Decimal):
        number = float(as_decimals(np.array([[value]], float))[0, 0])
        value = None if value != value else int(value) if number.is_integer() else number
    if value is None:
        return None
    text = str(value).strip()
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
    if text.lower() in ("true", "false"):
        text = text.lower()
    elif text.endswith(".0") and text[:-2].lstrip("-").isdecimal():
        text = text[:-2]
    declared = missing and any(text.lower() == word.lower() for word in missing)
    return None if text in ("", "?") or declared else text


def in_any_case(find: Callable[[str], int | None], value: str, unseen: int) -> int:
    """An unseen spelling that differs from just one category in letter case is that category."""
    if (found := find(value)) is not None:
        return found
    alike = [
        at for at in {*map(find, (value.lower(), value.upper(), value.title()))} if at is not None
    ]
    return alike[0] if len(alike) == 1 and len(value) > 1 else unseen
