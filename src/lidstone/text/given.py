"""Texts that the user has split already. Their tokens are taken as they are."""

import numpy as np

from lidstone.kernels.arrays import Bytes, Ints2, Keys, Longs, Longs2, Out
from lidstone.kernels.compiler import kernel
from lidstone.kernels.lanes import bytes_at
from lidstone.kernels.strings import Strings
from lidstone.text.tokens import SLACK, Tokens, token_key

BETWEEN = "\0"  # stands between the tokens of such a text


def as_given(strings: Strings) -> Tokens:
    size = strings.size + len(strings.spans)
    text, offsets = np.zeros(size + SLACK, np.uint8), np.zeros(len(strings.spans) + 1, np.int64)
    spans, keys = np.empty((2, size // 2 + 1), np.int32), np.empty(size // 2 + 1, np.uint64)
    _cut(strings.spans, text, spans, keys, offsets)
    return Tokens(text, spans, keys[: offsets[-1]], offsets)


@kernel
def _cut(
    rows: Longs2, text: Out[Bytes], spans: Out[Ints2], keys: Out[Keys], offsets: Out[Longs]
) -> None:
    size = count = 0
    for row in range(len(rows)):
        source, start = bytes_at(rows[row, 0], rows[row, 1]), size
        for at in range(len(source) + 1):
            text[size] = source[at] if at < len(source) else 0
            if not text[size]:
                if size > start:
                    spans[0, count], spans[1, count] = start, size
                    keys[count] = token_key(text, start, size - start)
                    count += 1
                start = size + 1
            size += 1
        offsets[row + 1] = count
