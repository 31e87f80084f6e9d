"""What each character becomes, and its role in a token. Filled in as characters are first met."""

import functools
import threading
import unicodedata
from typing import Any

import numpy as np

# The role of one byte of folded text.
GAP = 0  # between tokens
LETTER = 1  # in a run of word characters
SINGLE = 2  # starts a token of one character: a symbol, or a character of an unspaced script
TAIL = 3  # the rest of that character, and its marks
PUNCTUATION = 4  # like SINGLE, for tokens that the textbook model leaves out
MARK = 5  # only in the table: a combining mark takes its role from what precedes it

# An entry is 0 until it is filled. Most hold their answer: -length << 56 | roles << 24 | bytes.
# Those with marks or over three bytes point to it: offset in the pool << 8 | length.
LONGEST = 64  # bytes; the longest expansion, of U+FDFA, has 33
WANTED = 1  # a kernel met the character and asks for its entry

ENTRIES = np.zeros(1 << 21, np.int64)  # all that four bytes can encode; untouched pages are free
POOL = np.zeros((3, 1 << 23), np.uint8)  # rows: folded bytes, roles, combining classes

SYMBOLS = "#%&@"  # Unicode files these under punctuation, but people read them as symbols
HIDDEN = r"\p{Default_Ignorable_Code_Point}"
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Yi}\p{Ideographic}\p{Line_Break=SA}ー]"

_used = 1
_lock = threading.Lock()


def fold(character: str) -> str:
    """Compatibility decomposition and case folding: all spellings of a character become one."""
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    return "".join(c for c in folded.casefold() if c.isascii() or not _pattern().match(c)["hidden"])


def role(character: str) -> int:
    category = unicodedata.category(character)
    if category[0] == "M":
        return MARK
    if category[0] == "Z" or category in ("Cc", "Cs"):
        return GAP
    if category[0] in "LN" or character == "_":
        unspaced = not character.isascii() and _pattern().match(character)["unspaced"]
        return SINGLE if unspaced and category != "Nd" else LETTER
    return PUNCTUATION if category[0] == "P" and character not in SYMBOLS else SINGLE


def fill(points: list[int]) -> None:
    """Write the entries of these code points."""
    global _used
    with _lock:
        for point in points:
            if ENTRIES[point] not in (0, WANTED):
                continue
            start, marks = _used, point == ord("ı")  # which the kernel must notice
            for character in fold(chr(point)) if point <= 0x10FFFF else " ":
                kind = role(character)
                data = b" " if kind == GAP else character.encode()
                rest = TAIL if kind in (SINGLE, PUNCTUATION) else kind
                span = slice(_used, _used + len(data))
                POOL[0, span] = list(data)
                POOL[1, span] = [kind] + [rest] * (len(data) - 1)
                POOL[2, span] = unicodedata.combining(character)
                marks |= kind == MARK
                _used += len(data)
            if marks or not 0 < (length := _used - start) <= 3:
                ENTRIES[point] = start << 8 | _used - start
            else:
                text, roles = (int.from_bytes(row, "little") for row in POOL[:2, start:_used])
                ENTRIES[point] = -length << 56 | roles << 24 | text


@functools.cache
def _pattern() -> Any:
    import regex  # the standard library does not know scripts

    return regex.compile(rf"(?<hidden>{HIDDEN})|(?<unspaced>{UNSPACED})|")


fill(list(range(128)))
