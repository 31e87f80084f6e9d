"""Cuts UTF-8 strings into tokens: fold every character, then read boundaries off bit masks."""

import unicodedata
from typing import NamedTuple

import numpy as np

from lidstone.kernels.arrays import Bytes, Bytes2, Ints, Ints2, Keys, Longs, Longs2, Out, offsets_of
from lidstone.kernels.compiler import helper, kernel
from lidstone.kernels.lanes import (
    bits_above,
    bits_equal,
    bytes_at,
    count_ones,
    load_word,
    store_word,
    trailing_zeros,
)
from lidstone.kernels.strings import Strings, mix
from lidstone.text import characters
from lidstone.text.characters import GAP, LETTER, LONGEST, MARK, PUNCTUATION, SINGLE, TAIL, WANTED

SLACK = 128  # bytes after folded text, so that whole words and blocks can be read and written
_ONE, _ALL = np.uint64(1), np.uint64(2**64 - 1)
_HIGH = np.uint64(0x8080808080808080)  # the bits that no byte of ASCII has
# For a token of each length up to 16: the bytes that it has of its first eight, and of its next.
_MASKS = (np.tri(17, 16, -1, np.uint8) * np.uint8(255)).view(np.uint64)
_DOTLESS_I, _DOT = np.uint64(ord("ı")), np.uint64(0x307)  # İ comes just before ı
_CONTINUATION = -65  # read as signed, bytes up to this one continue a character


class Tokens(NamedTuple):
    text: Bytes  # all rows, folded
    spans: Ints2  # where tokens start in the text, and in a second row where they end
    keys: Keys  # one for each token; equal tokens have equal keys
    offsets: Longs  # where each row's tokens start

    def without(self, unwanted: Keys) -> Tokens:
        kept = ~np.isin(self.keys, unwanted)
        spans = np.ascontiguousarray(self.spans[:, : len(kept)][:, kept])
        return Tokens(self.text, spans, self.keys[kept], offsets_of(kept)[self.offsets])

    def folded(self) -> list[str]:
        spans = self.spans[:, : len(self.keys)].T.tolist()
        return [self.text[a:b].tobytes().decode() for a, b in spans]

    def spellings(self) -> list[str]:
        """The tokens as people write them, with accents and syllables composed again."""
        return [unicodedata.normalize("NFC", token) for token in self.folded()]


def tokenise(strings: Strings, punctuation: bool, one_i: bool = True) -> Tokens:
    """A token is a run of word characters, one symbol, or one character of an unspaced script.

    With `one_i`, İ and ı fold to i, since nothing says whether a capital I is Turkish.
    """
    rows = len(strings.spans)
    offsets = np.empty(rows + 1, np.int64)
    room = strings.size + strings.size // 2 + rows + 3 * SLACK
    while True:
        planes = np.empty((3, room), np.uint8)
        size = _fold(strings.spans, characters.ENTRIES, characters.POOL, one_i, planes, offsets)
        if size >= 0:
            break
        if size == -1:
            room *= 2
        else:
            characters.fill(np.flatnonzero(characters.ENTRIES[: -size + 1] == WANTED).tolist())
    spans, keys = np.empty((2, size + 64), np.int32), np.empty(size, np.uint64)
    count = _split(planes, size, punctuation, offsets, spans, keys)
    return Tokens(planes[0], spans, keys[:count], offsets)


def character_grams(tokens: Tokens, shortest: int, longest: int) -> Tokens:
    """Runs of characters in each row's tokens, taken with one space between and around them."""
    # Tokens lie in order, so they have no more bytes than there are up to the last one's end.
    count = len(tokens.keys)
    size = (tokens.spans.item(1, count - 1) if count else 0) + count + len(tokens.offsets)
    text, offsets = np.empty(size + SLACK, np.uint8), np.empty_like(tokens.offsets)
    room = size * (longest - shortest + 1)
    spans, keys = np.empty((2, room), np.int32), np.empty(room, np.uint64)
    count = _slide(*tokens[:2], tokens.offsets, shortest, longest, text, spans, keys, offsets)
    return Tokens(text, spans, keys[:count], offsets)


@helper
def token_key(text: Bytes, start: int, length: int) -> np.uint64:
    """The bytes themselves for a token of up to eight, else a hash. Reads up to 16 bytes past."""
    short = np.uint64(min(length, 16))
    key = load_word(text, start) & _MASKS[short, 0] ^ mix(
        load_word(text, start + 8) & _MASKS[short, 1]
    )
    at = 16
    while at < length:
        key = mix(key) ^ load_word(text, start + at) & _MASKS[np.uint64(min(length - at, 8)), 0]
        at += 8
    return np.uint64(key)


@kernel
def _fold(
    spans: Longs2,
    entries: Out[Longs],
    pool: Bytes2,
    one_i: bool,
    out: Out[Bytes2],
    rows: Out[Longs],
) -> int:
    """Write folded bytes and their roles. Returns their number, -1 if they do not fit, or minus
    the highest code point whose entry is wanted."""
    text, roles, orders = out[0], out[1], out[2]
    limit = len(text) - 2 * SLACK - LONGEST  # room for 64 more bytes, folded, and the slack
    text[0], roles[0] = 32, GAP
    size, highest, marks, marks_end = 1, 0, 0, 0
    for row in range(len(spans)):
        source = bytes_at(spans[row, 0], spans[row, 1])
        rows[row], end = size, len(source)
        for at in range(0, end, 64):
            if size > limit:
                return -1
            if at + 64 <= end and bits_above(source, at, -1) == _ALL:
                _fold_ascii(source[at:], text[size:], roles[size:])
                size += 64
                continue
            starts = _character_starts(source, at)  # so that no character waits for the last
            while starts:
                point = _decode(_word_at(source, at + trailing_zeros(starts)))
                starts &= starts - _ONE
                entry = entries[point]
                if entry < 0:
                    store_word(text, size, entry)
                    store_word(roles, size, entry >> 24)
                    size -= entry >> 56
                elif entry <= WANTED:
                    entries[point], highest = WANTED, max(highest, int(np.int64(point)))
                elif one_i and (
                    point | _ONE == _DOTLESS_I or (point == _DOT and text[size - 1] == 105)
                ):
                    text[size], roles[size] = 105, LETTER
                    size += point != _DOT
                else:
                    start, length = entry >> 8, entry & (LONGEST - 1)
                    marks = marks if size == marks_end else size
                    for i in range(length):
                        marks = _place(pool, start + i, text, roles, orders, size + i, marks)
                    size = marks_end = size + length
                    if size > limit:
                        return -1
        if size > limit:
            return -1
        text[size], roles[size] = 32, GAP
        size += 1
    rows[len(spans)] = size
    for i in range(SLACK):
        text[size + i], roles[size + i] = 32, GAP
    return -highest if highest else size


@helper
def _character_starts(source: Bytes, at: int) -> np.uint64:
    """One bit for each of the next 64 bytes, or as many as are left."""
    if len(source) >= 64:
        first = min(at, len(source) - 64)
        return np.uint64(bits_above(source, first, _CONTINUATION) >> np.uint64(at - first))
    bits = np.uint64(0)
    for i in range(len(source)):
        bits |= np.uint64(np.int8(source[i]) > _CONTINUATION) << np.uint64(i)
    return bits


@helper
def _fold_ascii(source: Bytes, text: Bytes, roles: Bytes) -> None:
    """64 bytes at once: the rules of `characters`, as arithmetic that vectorises."""
    for i in range(64):
        c = source[i]
        letter = np.uint8((c | 32) - 97) < 26
        word = letter | (np.uint8(c - 48) < 10) | (c == 95)
        symbol = (np.uint8(c - 35) < 4) | (np.uint8(c - 60) < 3) | (c == 43) | (c == 64)
        symbol |= (c == 94) | (c == 96) | (c == 124) | (c == 126)
        other = np.uint8(SINGLE) if symbol else np.uint8(PUNCTUATION)
        other = other if np.uint8(c - 33) < 94 else np.uint8(GAP)
        text[i] = np.uint8(c | 32) if letter else c
        roles[i] = np.uint8(LETTER) if word else other


@helper
def _word_at(source: Bytes, at: int) -> int:
    """At least four bytes, or as many as are left."""
    if at + 8 <= len(source):
        return int(np.int64(load_word(source, at)))
    word = 0
    for i in range(4):
        word |= int(np.int64(source[np.uint64(min(at + i, len(source) - 1))])) << 8 * i
    return word


@helper
def _decode(word: int) -> np.uint64:
    """A code point. Even invalid UTF-8 stays within the table."""
    a, b = word & 255, word >> 8 & 63
    if a < 0xE0:  # no branch between one and two bytes, which alternate in most alphabets
        wide = a >> 7
        return np.uint64(a ^ -wide & (a ^ ((a & 31) << 6 | b)))
    if a < 0xF0:
        return np.uint64((a & 15) << 12 | b << 6 | word >> 16 & 63)
    return np.uint64((a & 7) << 18 | b << 12 | (word >> 16 & 63) << 6 | word >> 24 & 63)


@helper
def _place(
    pool: Bytes2, source: int, text: Bytes, roles: Bytes, orders: Bytes, at: int, marks: int
) -> int:
    """Append one byte, keeping the run of marks that starts at `marks` in canonical order."""
    role, order = pool[1, source], pool[2, source]
    if role == MARK:
        role = LETTER if roles[at - 1] <= LETTER else TAIL
    roles[at] = role
    lowest = max(marks, at - LONGEST)  # a bound, or a heap of marks would take quadratic time
    while order and at > lowest and orders[at - 1] > order:
        text[at], orders[at] = text[at - 1], orders[at - 1]
        at -= 1
    text[at], orders[at] = pool[0, source], order
    return marks if order else at + 1


@kernel
def _split(
    planes: Bytes2,
    size: int,
    punctuation: bool,
    rows: Out[Longs],
    spans: Out[Ints2],
    keys: Out[Keys],
) -> int:
    """Find the tokens. `rows` goes in as byte positions and comes out as token positions."""
    text, roles, starts, ends = planes[0], planes[1], spans[0], spans[1]
    started = ended = row = 0
    after_letter = after_token = after_dropped = np.uint64(0)
    for at in range(0, size + 1, 64):
        letters, singles = bits_equal(roles, at, LETTER), bits_equal(roles, at, SINGLE)
        marks, tails = bits_equal(roles, at, PUNCTUATION), bits_equal(roles, at, TAIL)
        if punctuation:
            singles |= marks
        else:  # a carry runs through each tail that follows punctuation, and clears it
            kept = tails & (tails + ((marks << _ONE | after_dropped) & tails))
            after_dropped, tails = (marks | tails ^ kept) >> np.uint64(63), kept
        inside = letters | singles | tails
        first = singles | letters & ~(letters << _ONE | after_letter)
        past = (inside << _ONE | after_token) & (first | ~inside)
        after_letter, after_token = letters >> np.uint64(63), inside >> np.uint64(63)
        while row < len(rows) and rows[row] < at + 64:
            rows[row] = started + count_ones(first & ~(_ALL << np.uint64(rows[row] - at)))
            row += 1
        started += _positions(first, at, starts, started)
        ended += _positions(past, at, ends, ended)
    for i in range(started):
        keys[i] = token_key(text, starts[i], ends[i] - starts[i])
    return started


@helper
def _positions(bits: np.uint64, base: int, out: Ints, size: int) -> int:
    """Append the positions of the set bits, 16 at a time so that the branch is predictable."""
    count: int = count_ones(bits)
    while bits:
        for i in range(16):
            out[np.uint64(size + i)] = base + trailing_zeros(bits)
            bits &= bits - _ONE
        size += 16
    return count


@kernel
def _slide(
    source: Bytes,
    words: Ints2,
    rows: Longs,
    shortest: int,
    longest: int,
    text: Out[Bytes],
    spans: Out[Ints2],
    keys: Out[Keys],
    offsets: Out[Longs],
) -> int:
    size = count = offsets[0] = 0
    for row in range(len(rows) - 1):
        first, text[size] = size, 32
        for word in range(rows[row], rows[row + 1]):
            for at in range(words[0, word], words[1, word]):
                size += 1
                text[size] = source[at]
            size += 1
            text[size] = 32
        size += 1
        for start in range(first, size):
            ahead = load_word(text, start)
            if longest <= 8 and start + longest <= size and not ahead & _MASKS[longest, 0] & _HIGH:
                for length in range(shortest, longest + 1):  # a byte is a character, and a key
                    slot = np.uint64(count)
                    spans[0, slot], spans[1, slot] = start, start + length
                    keys[slot], count = ahead & _MASKS[np.uint64(length), 0], count + 1
                continue
            end, length = start, 0
            while length < longest and end < size and text[start] >> 6 != 2:
                end, length = end + 1, length + 1
                while end < size and text[end] >> 6 == 2:  # continuation bytes
                    end += 1
                if length >= shortest:
                    spans[0, count], spans[1, count] = start, end
                    keys[count] = token_key(text, start, end - start)
                    count += 1
        offsets[row + 1] = count
    return count
