"""Users' text, made safe to show on a terminal."""

import re

# Controls other than tab and line feed, bidi overrides and isolates, and undecodable bytes.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def shown(value: object, width: int = 60) -> str:
    """A user's label, name or cell on one line, safe to print, of at most `width` characters."""
    line = printable(" ".join(str(value).split()))
    return line if len(line) <= width else line[: width - 1] + "…"


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey, in a way that keeps JSON valid."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
