"""The ways in which a category may be written, for SQL and ONNX, which cannot fold text."""

import functools
import re
import unicodedata
from collections.abc import Callable

from lidstone.columns.categories import canonical, in_any_case
from lidstone.export.plain import Input

EMPTY = -1
# Each holds characters that NFKC replaces and that people type together: full-width punctuation,
# digits and letters; half-width katakana; the vowel AM of Thai and Lao; units; and two more.
_STYLES = (
    "！（），：；？",
    "".join(map(chr, [*range(0xFF10, 0xFF1A), *range(0xFF21, 0xFF3B), *range(0xFF41, 0xFF5B)])),
    "".join(map(chr, range(0xFF61, 0xFFA0))),
    "ำຳµ℃…",
    "²³ºª",
    "\u00a0",
)


def spellings(column: Input) -> dict[str, int]:
    """For each spelling, the category's place among the known ones, or EMPTY."""
    places = {value: at for at, value in enumerate(column.categories)}
    written = {variant for value in [*places, *column.missing_words] for variant in _cases(value)}
    if not all(map(str.isascii, places)):
        written |= {unicodedata.normalize("NFD", value) for value in written}
        for style in _STYLES:
            written |= set(map(_restyler(style), written))
    found = {}
    for spelling in sorted(written):
        value = canonical(spelling, tuple(column.missing_words))
        found[spelling] = EMPTY if value is None else in_any_case(places.get, value, len(places))
    if column.boolean:  # SQLite has only numbers for them
        found = {n: places[v] for n, v in (("0", "false"), ("1", "true")) if v in places} | found
    return {spelling: at for spelling, at in found.items() if at < len(places)}


def _cases(value: str) -> set[str]:
    if value.lstrip("-").isdecimal():
        return {value, f"{value}.0"}
    return {value, value.lower(), value.upper(), value.title(), value.capitalize()}


@functools.cache
def _restyler(style: str) -> Callable[[str], str]:
    original = {unicodedata.normalize("NFKD", character): character for character in style}
    return functools.partial(
        re.compile("|".join(map(re.escape, original))).sub, lambda match: original[match[0]]
    )
