"""Numbers as people write them."""

import re
from math import nan

import numpy as np
from numpy.typing import NDArray

from lidstone.kernels.forks import require_polars_threads
from lidstone.lazy import pl

POINT, COMMA = "1.5", "1,5"
BOUND = re.compile(r"^\s*(?:[<>＜＞]=?|[≤≥])")  # as in <8, which is read as 8

# Not NFKC, which would turn 10² into 102.
_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "−–’\u00a0\u2009\u202f", "--'   "
)
_CURRENCY = re.compile(r"(?:US|[ACR])?\$|[¢-¥₠-⃀￠￡￥]|USD|EUR|GBP|JPY|CHF|kr\b|zł|Kč")
# Not after a lone digit, since 2DR and 4DR are cars.
_LEDGER = re.compile(r"(?<=[\d ¤])(?<!^\d)(?<!^\d )[DC]R\.?$|^[DC]R\.? (?=.*[.,]\d\d$)", re.I)
_AFFIXED = re.compile(r"([-+( ¤]*)([\d.,][\d.,' ]*?(?:[eE][-+]?\d+)?)([-) ¤%]*)")
_SIGNS = {("", ""): 1, ("+", ""): 1, ("-", ""): -1, ("", "-"): -1, ("(", ")"): -1}
_NOT_SIGNS = str.maketrans("", "", " ¤%")
_CLOCK = re.compile(
    r"(\d{1,3})(?::([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?)? ?(?:([ap])\.?m\.?)?", re.IGNORECASE
)


def _digits(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}([{thousands}' ])(?:\d{{2,3}}\1)*\d{{3}}"  # pairs: 12,34,567
    fraction = rf"(?:[{decimal}]\d*)?"
    plain = rf"(?:\d+{fraction}|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    return re.compile(f"{plain}|{grouped}{fraction}")


_WITH_POINT, _WITH_COMMA = _digits(".", ","), _digits(",", ".")
_FROM_POINT, _FROM_COMMA = str.maketrans("", "", ",' "), str.maketrans(",", ".", ".' ")


def cast_numbers(text: pl.Series, spelling: str) -> NDArray[np.float64]:
    """Read the plain cells of a column at once, and leave the others NaN."""
    require_polars_threads("Reading numbers out of strings")
    if spelling == COMMA:
        # A point may separate thousands here, so it must fail the cast.
        text = text.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    values = text.cast(pl.Float64, strict=False)
    if values.null_count() > text.null_count():
        values = text.str.strip_chars(" $€£").cast(pl.Float64, strict=False)
    return values.to_numpy(writable=True)


def read_number(cell: str) -> tuple[float, float]:
    """A cell's value with a decimal point and with a decimal comma; NaN where it has none."""
    cell = BOUND.sub("", cell).translate(_TO_ASCII)
    match = _AFFIXED.fullmatch(plain := _CURRENCY.sub("¤", cell))
    if not match and (mark := _LEDGER.search(plain)):  # a debit is negative, as on a statement
        sign_text = "-" if "d" in mark[0].lower() else "+"
        match = _AFFIXED.fullmatch(sign_text + _LEDGER.sub("", plain))
    if not match:
        hours = read_clock(cell) / 3600
        return hours, hours
    before, digits, after = match.groups()
    sign = _SIGNS.get((before.translate(_NOT_SIGNS), after.translate(_NOT_SIGNS)), nan)
    divisor = sign * (100 if "%" in after else 1)
    point = float(digits.translate(_FROM_POINT)) if _WITH_POINT.fullmatch(digits) else nan
    comma = float(digits.translate(_FROM_COMMA)) if _WITH_COMMA.fullmatch(digits) else nan
    return point / divisor, comma / divisor


def read_clock(cell: str) -> float:
    """The seconds in 14:30, 14:30:05.5 or 2:30 pm; NaN for anything else."""
    match = _CLOCK.fullmatch(cell)
    if not match:
        return nan
    hours, minutes, seconds, half = match.groups("")
    hour = int(hours)
    if half:
        if hour > 12:
            return nan
        hour = hour % 12 + 12 * (half in "pP")
    return hour * 3600 + int(minutes or 0) * 60 + float(seconds.replace(",", ".") or 0)
