"""Columns of UTF-8 strings as kernels see them: an address and a length for each row."""

import ctypes
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lidstone.kernels.arrays import Array, Bytes, Ints2, Keys, Longs, Longs2, Out
from lidstone.kernels.compiler import helper, kernel
from lidstone.kernels.lanes import bytes_at, folded_product, load_word

if TYPE_CHECKING:
    import polars as pl

_MIX = np.uint64(0xD6E8FEB86659FD93)


class Strings(NamedTuple):
    spans: Longs2  # address and length; a null has length 0
    size: int  # bytes in all
    owner: object  # keeps the memory alive

    @classmethod
    def of_series(cls, series: pl.Series) -> Strings:
        """Point into the Arrow buffers of a String series. No text is copied."""
        import polars as pl

        array = series.to_arrow(compat_level=pl.CompatLevel.newest())
        spans = np.empty((len(array), 2), np.int64)
        if not len(array):
            return cls(spans, 0, None)
        _, views, *buffers = array.buffers()
        rows = np.frombuffer(views, np.int32, 4 * len(array), 16 * array.offset).reshape(-1, 4)
        extents = np.array([(b.address, b.size) if b else (0, 0) for b in buffers], np.int64)
        size = _follow_views(rows, views.address + 16 * array.offset, extents.reshape(-1, 2), spans)
        if size < 0:
            raise ValueError(f"The Arrow buffers of column {series.name!r} are damaged.")
        if array.null_count:
            spans[series.is_null().to_numpy(), 1] = 0
            size = int(spans[:, 1].sum())
        return cls(spans, size, array)

    @classmethod
    def of_list(cls, texts: Sequence[str]) -> Strings:
        encoded = [text.encode("utf-8", "replace") for text in texts]
        data, spans = b"".join(encoded), np.empty((len(texts), 2), np.int64)
        _lay_out(np.frombuffer(data, np.uint8), np.array([*map(len, encoded)], np.int64), spans)
        return cls(spans, len(data), data)

    @classmethod
    def of_records(cls, array: Array) -> Strings:
        """Each item of a NumPy array, such as a fixed-width string, as raw bytes."""
        data = np.ascontiguousarray(array).view(np.uint8)
        spans = np.empty((len(array), 2), np.int64)
        _lay_out(data, np.full(len(array), array.itemsize), spans)
        return cls(spans, len(data), data)

    def take(self, rows: Array | slice) -> Strings:
        spans = self.spans[rows]
        return Strings(spans, int(spans[:, 1].sum()), self.owner)

    def starts(self, size: int) -> list[str]:
        """Each string's first `size` bytes."""
        cut = (ctypes.string_at(at, min(n, size)) if n else b"" for at, n in self.spans.tolist())
        return [start.decode(errors="ignore") for start in cut]

    def keys(self) -> Keys:
        """A 64-bit hash of each string: 0 for an empty one, and the same on every machine."""
        keys = np.empty(len(self.spans), np.uint64)
        _hash_strings(self.spans, keys)
        return keys


@helper
def mix(state: np.uint64) -> np.uint64:
    """Scramble the bits, leaving 0 as it is."""
    return np.uint64(folded_product(state, _MIX))


@kernel
def _follow_views(views: Ints2, address: int, buffers: Longs2, spans: Out[Longs2]) -> int:
    size = 0
    for i in range(len(views)):
        length, buffer, offset = np.int64(views[i, 0]), views[i, 2], views[i, 3]
        if 0 <= length <= 12:  # Arrow keeps a short string inside its view
            spans[i, 0] = address + 16 * i + 4
        elif 0 <= buffer < len(buffers) and 0 <= offset <= offset + length <= buffers[buffer, 1]:
            spans[i, 0] = buffers[buffer, 0] + offset
        else:
            return -1
        spans[i, 1] = length
        size += int(length)
    return size


@kernel
def _lay_out(data: Bytes, lengths: Longs, spans: Out[Longs2]) -> None:
    address = np.int64(data.ctypes.data)
    for i in range(len(lengths)):
        spans[i, 0], spans[i, 1] = address, lengths[i]
        address += lengths[i]


@kernel
def _hash_strings(spans: Longs2, keys: Out[Keys]) -> None:
    for i in range(len(spans)):
        text = bytes_at(spans[i, 0], spans[i, 1])
        key, last = mix(np.uint64(len(text))), np.uint64(0)
        if len(text) >= 8:
            for at in range(0, len(text) - 8, 8):
                key = mix(key ^ load_word(text, at))
            last = load_word(text, len(text) - 8)
        else:
            for at in range(len(text)):
                last = last << np.uint64(8) | np.uint64(text[at])
        keys[i] = mix(key ^ last)
