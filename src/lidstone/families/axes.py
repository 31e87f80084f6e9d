"""Columns cut into a few bins, which are the axes of a cross's table."""

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lidstone.columns.categories import canonical, in_any_case
from lidstone.columns.column import Column
from lidstone.columns.naming import range_text
from lidstone.columns.rows import Rows
from lidstone.families.categorical import read_categories
from lidstone.families.formulas import Bins, KnownValues
from lidstone.families.numeric import measurements
from lidstone.kernels.arrays import Bytes, Bytes2, Floats, Out
from lidstone.kernels.compiler import kernel

MISSING = 255  # the bin of a missing cell


def category_key(value: str) -> int:
    """A cross knows a category by a short hash, so that it holds no name of its own."""
    return zlib.crc32(value.encode(errors="replace")) & 0xFFFFFF


class Axis(NamedTuple):
    """A column cut into a few bins: by the numbers that end them, or by its commonest values."""

    column: Column
    cuts: tuple[Any, ...]

    @property
    def size(self) -> int:
        return len(self.cuts) + 1  # the last bin takes all else

    def bins(self, rows: Rows) -> Bytes:
        if self.column.cells != "categories":
            values, bins = measurements(rows, [self.column])[:, 0], np.empty(len(rows), np.uint8)
            _cut(values, np.array(self.cuts, float), bins)
            return bins
        return read_categories(rows, self.column).mapped(self._bin_of)

    def _bin_of(self, value: str | None) -> int:
        def find(spelling: str) -> int | None:
            return self.cuts.index(key) if (key := category_key(spelling)) in self.cuts else None

        if value is None:
            return MISSING
        if self.column.format_1 and find(value) is None:
            return len(self.cuts)
        return in_any_case(find, value, len(self.cuts))

    def plain(self, known: KnownValues) -> Bins:
        name = self.column.name
        if self.column.cells != "categories":
            return Bins(name, self.size, cuts=np.array(self.cuts, float))
        return Bins(
            name, self.size, of_value=np.array([*map(self._bin_of, known[name]), len(self.cuts)])
        )

    def bin_text(self, at: int, rows: Rows, row: int) -> str:
        if at == MISSING:
            return ""
        if self.column.cells != "categories":
            return range_text(self.column, self.cuts, at, at + 1)
        codes, values = rows.categories(self.column)
        return "(other)" if at == len(self.cuts) else str(canonical(values[codes[row]]))


Cross = tuple[Axis, ...]


def cross_key(cross: Cross) -> tuple[Any, ...]:
    """Equal for crosses whose tables can be added."""
    return tuple((axis.column.name, axis.cuts) for axis in cross)


def read_bins(axes: Sequence[Axis], rows: Rows) -> Bytes2:
    """Each row's bin on each axis."""
    bins = np.empty((len(axes), len(rows)), np.uint8)
    for axis, out in zip(axes, bins, strict=True):
        out[:] = rows.remembered((axis.column.name, axis.cuts), axis.bins)
    return bins


@kernel
def _cut(values: Floats, cuts: Floats, out: Out[Bytes]) -> None:
    for row in range(len(values)):
        out[row] = 0 if values[row] == values[row] else MISSING
    for cut in cuts:
        for row in range(len(values)):
            out[row] += values[row] > cut
