"""Dates as people write them, read as days since 1970."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from math import nan

import numpy as np
from numpy.typing import NDArray

from lidstone.columns.numbers import read_clock
from lidstone.lazy import pl

ISO, DAY_FIRST, MONTH_FIRST = "y-m-d", "d/m/y", "m/d/y"
MICROSECONDS_A_DAY = 86_400e6
FIRST_YEAR = 1969  # of the hundred that two digits stand for, as in POSIX

_EPOCH, _EPOCH_UTC, _DAY = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC), timedelta(1)
# Spelled out because the calendar module follows the machine's locale.
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
_ZONES = {"": 0, "z": 0, "ut": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2}
_ZONES |= {"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}

_ISO_START = re.compile(r"\d{4}-\d\d-\d\d(?:$|[T ])")
# Polars would also take the year 0 and leap seconds, and round far fractions differently.
_PLAIN = r"^(?:19|20)\d\d-\d\d-\d\d(?:[T ]\d\d:\d\d:[0-5]\d(?:\.\d{1,6})?Z?)?$"
_FEW = 500  # up to here, Python is quicker than Polars' overhead
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_TIME = re.compile(
    r"(?:,? (?:at )?|t)(?P<clock>\d\d?(?::\d\d(?::[\d.,]+)?(?: ?[ap]\.?m\.?)?| ?[ap]\.?m\.?))"
    r" ?(?P<zone>[a-z]*) ?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>[0-5]\d)?)?"
    r"(?: \(.*\))?(?P<year> \d{4})?$"
)
_YEAR, _NAME, _ORDINAL = r"(?P<y>\d{4}|\d\d)", r"(?P<m>[a-z]+)\.?", r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_EITHER_ORDER = re.compile(
    r"(?!\d\.\d\d?\.\d\d$|\d\d\.\d\.\d\d$)"  # 1.2.10 is a version
    rf"(\d\d?)([-/.]) ?(\d\d?)\2 ?{_YEAR}"
)
_ONE_ORDER = [
    re.compile(pattern)
    for pattern in (
        r"(?P<y>\d{4})([-/.])(?P<m>\d\d?|[a-z]+)\2(?P<d>\d\d?)",
        rf"{_ORDINAL}\.?[-/ ]?{_NAME},?[-/ ]?{_YEAR}",
        rf"{_NAME}[-/ ]{_ORDINAL}(?:, ?|[-/ ]){_YEAR}",
        r"(?P<y>[12]\d{3})[-/](?P<m>\d\d)",
        r"(?P<m>\d\d|[a-z]+)[-/ ](?P<y>[12]\d{3})",
        r"(?P<y>[12]\d{3})(?P<m>\d\d)(?P<d>\d\d)",
    )
]


def cast_dates(text: pl.Series) -> NDArray[np.float64]:
    """Read the plain ISO cells of a long column at once, and leave the others NaN."""
    if len(text) <= _FEW or not (plain := text.str.contains(_PLAIN)).any():
        return np.full(len(text), nan)
    like = text[int(plain.arg_true()[0])]  # cells of another form than the first are left
    time = like[10:11] + "%H:%M:%S" + "%.f" * ("." in like) + "Z" * ("Z" in like)
    form = "%Y-%m-%d" + time * (":" in like)
    moments = text.str.to_datetime(form, time_unit="us", strict=False)
    days = moments.dt.epoch("us").to_numpy() / MICROSECONDS_A_DAY
    return np.where(plain.fill_null(False).to_numpy(), days, nan)


def read_date(cell: str, first_year: int = FIRST_YEAR) -> tuple[float, float]:
    """A cell's value with the day first and with the month first; NaN where it has none.

    A date with dots, such as 07.08.2025, always has the day first.
    """
    if _ISO_START.match(cell):
        with suppress(ValueError):
            moment = datetime.fromisoformat(cell)
            days = (moment - (_EPOCH_UTC if moment.tzinfo else _EPOCH)) / _DAY
            return days, days
    cell, seconds = _split_time(_WEEKDAY.sub("", " ".join(cell.lower().split())))
    if match := _EITHER_ORDER.fullmatch(cell):
        first, mark, second, year = match.groups()
        days = _days(year, second, first, seconds, first_year)
        return days, days if mark == "." else _days(year, first, second, seconds, first_year)
    for pattern in _ONE_ORDER:
        if match := pattern.fullmatch(cell):
            day = match.groupdict().get("d", "1")
            days = _days(match["y"], match["m"], day, seconds, first_year)
            return days, days
    return nan, nan


def _split_time(cell: str) -> tuple[str, float]:
    """The cell without its time, and that time in seconds after midnight UTC."""
    match = _TIME.search(cell)
    if not match:
        return cell, 0
    seconds = read_clock(match["clock"])
    shift = int(match["hours"] or 0) * 3600 + int(match["minutes"] or 0) * 60
    offset = _ZONES.get(match["zone"], nan) * 3600 + (-shift if match["sign"] == "-" else shift)
    day = cell[: match.start()] + (match["year"] or "")
    return day, seconds - offset if seconds <= 86_400 else nan


def _days(year: str, month: str, day: str, seconds: float, first_year: int) -> float:
    full = int(year) if len(year) == 4 else first_year + (int(year) - first_year) % 100
    try:
        midnight = date(full, _MONTHS.get(month) or int(month), int(day))
        return (midnight - _EPOCH.date() + timedelta(seconds=seconds)) / _DAY
    except ValueError:  # no such day, or no such time
        return nan
