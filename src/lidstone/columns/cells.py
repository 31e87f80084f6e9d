"""Turn columns into numbers: `detect` finds a column's spelling once, and `parse` follows it."""

import reprlib
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import compress
from math import nan

import numpy as np
from numpy.typing import NDArray

from lidstone.columns.dates import (
    DAY_FIRST,
    FIRST_YEAR,
    ISO,
    MICROSECONDS_A_DAY,
    MONTH_FIRST,
    cast_dates,
    read_date,
)
from lidstone.columns.numbers import BOUND, COMMA, POINT, cast_numbers, read_number
from lidstone.errors import CellError, notices, setting
from lidstone.kernels.forks import require_polars_threads
from lidstone.lazy import pl

SPELLINGS = frozenset({POINT, COMMA, ISO, DAY_FIRST, MONTH_FIRST})
MISSING = frozenset(
    {"", "?", ".", "-", "--", "–", "—", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null"}
    | {"none", "\\n", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)

_FROM = " from "
_LONGEST_CELL = 80
_STRAY_SHARE = 0.02
_MOST_LEVELS = 12  # more different numbers than this are a measurement
_FEW_WORDS = 8  # different ones, such as "not done", that may stand among measurements
_CODE = r"^\s*0\d+\s*$"
# Multiples of the golden ratio cover a column evenly, and no period in the rows lines up with them.
_PROBES = np.arange(1, 17) * 0.6180339887 % 1


def is_date(spelling: str) -> bool:
    return spelling.startswith((ISO, DAY_FIRST, MONTH_FIRST))


def _parts(spelling: str) -> tuple[str, int]:
    """A spelling without what `qualified` adds, and the first year that two digits stand for."""
    plain, _, year = spelling.removesuffix("%").partition(_FROM)
    return plain, int(year) if len(year) == 4 and year.isdecimal() else FIRST_YEAR


def detect(sample: pl.Series, missing: Sequence[str] = ()) -> str | None:
    """The spelling of a column of numbers or dates; None for any other column."""
    dtype = sample.dtype
    if sample.null_count() == len(sample) or dtype.is_nested() or dtype == pl.Boolean:
        return None
    if dtype in (pl.Date, pl.Datetime):
        return ISO
    if dtype.is_numeric() or dtype.is_temporal():
        return None if dtype.is_float() and np.isnan(sample.to_numpy()).all() else POINT
    text = _as_text(sample)
    text = text.drop_nulls() if text.has_nulls() else text
    probe = _probe(text)
    return _detect_numbers(text, probe, missing) or _detect_dates(text, probe, missing)


def qualified(spelling: str, sample: pl.Series, values: NDArray[np.float64]) -> str:
    """The spelling, with what later cells may leave out: "1.5%" or "d/m/y from 1900".

    `values` are the sample's cells, parsed.
    """
    if not is_date(spelling):
        if sample.dtype != pl.String:
            return spelling
        probe = [cell for cell in _probe(sample.drop_nulls()) if any(map(str.isdecimal, cell))]
        return spelling + "%" * (2 * sum("%" in cell for cell in probe) > len(probe))
    if sample.dtype == pl.String:
        values = values[sample.str.contains(r"\d{4}").fill_null(False).to_numpy()]
    years = 1970 + values / 365.25
    years = years[(years > 1901) & (years < FIRST_YEAR + 100)]  # 1900 and 9999 are stand-ins
    if not len(years) or years.min() >= 2000:
        return spelling
    first = max((years.min() + years.max()) / 2 - 50, years.max() - 85)
    return f"{spelling}{_FROM}{int(first) // 5 * 5}"


def parse(column: pl.Series, spelling: str, missing: Sequence[str] = ()) -> NDArray[np.float64]:
    """A column of any type as floats, NaN where missing. The result may be read-only.

    Dates become days since 1970 (UTC); times of day and durations become hours.
    """
    values = _parse_native(column, spelling)
    if values is None:
        values = _parse_text(_as_text(column), spelling, missing)
    if missing:
        # By value, so that a declared -999 also covers "-999.0" and columns of native numbers.
        declared = np.isin(values, declared_values(tuple(missing), spelling))
        values = np.where(declared, nan, values)
    if np.count_nonzero(infinite := np.isinf(values)):
        raise _unreadable(_as_text(column), int(infinite.argmax()), "is not a finite number")
    if spelling.endswith("%") and (large := np.abs(values) > 1).any():
        text = _as_text(column)
        if (bare := large & ~text.str.contains("[%％]").fill_null(True).to_numpy()).any():
            raise _without_percent(text, int(bare.argmax()), spelling)
    return values


def restore(values: NDArray[np.float64], spelling: str) -> pl.Series:
    """Undo `parse`. Dates come back as Date if all are whole days, and else as Datetime."""
    if spelling.endswith("%") and (np.abs(values) > 1).any():  # which `parse` would refuse bare
        cells = pl.Series([f"{100 * v:.12g}%" if v == v else None for v in values.tolist()])
        return cells.str.replace(".", ",", literal=True) if spelling.startswith(COMMA) else cells
    if not is_date(spelling):
        return pl.Series(values, nan_to_null=True)
    microseconds = pl.Series(np.rint(values * MICROSECONDS_A_DAY)).cast(pl.Int64, strict=False)
    moments = microseconds.cast(pl.Datetime("us"))
    return moments if (values % 1 > 0).any() else moments.dt.date()


class _Readings:
    """Cells read in both rival spellings: point and comma, or day first and month first."""

    def __init__(
        self, cells: list[str], dates: bool, missing: Sequence[str], first_year: int = FIRST_YEAR
    ) -> None:
        read = partial(read_date, first_year=first_year) if dates else read_number
        markers = MISSING.union(word.strip().lower() for word in missing)
        self.rivals = (DAY_FIRST, MONTH_FIRST) if dates else (POINT, COMMA)
        self.cells = cells
        pairs, blank = [], []
        for cell in map(str.strip, cells):
            too_long = len(cell) > _LONGEST_CELL
            blank.append(not too_long and cell.lower() in markers)
            pairs.append((nan, nan) if too_long or blank[-1] else read(cell))
        self.first, self.second = np.array(pairs, dtype=np.float64).reshape(-1, 2).T
        is_first, is_second = ~np.isnan(self.first), ~np.isnan(self.second)
        self.readable = is_first | is_second
        self.stray = ~(self.readable | np.array(blank, dtype=bool))
        self.ambiguous = is_first & is_second & (self.first != self.second)
        self.only = {self.rivals[0]: is_first & ~is_second, self.rivals[1]: is_second & ~is_first}

    def values(self, spelling: str) -> NDArray[np.float64]:
        """Each cell's value in this spelling, or in the rival one if it has no other."""
        use_second = self.only[self.rivals[1]] | (self.ambiguous & (spelling == self.rivals[1]))
        return np.where(use_second, self.second, self.first)

    def against(self, spelling: str) -> str | None:
        """A cell that can only be read in the rival of this spelling."""
        if spelling not in self.rivals:
            return None
        return self.example(self.only[self.rivals[spelling == self.rivals[0]]])

    def favourite(self) -> str | None:
        """The spelling that more cells demand, if any cell demands one."""
        spelling = max(self.rivals, key=lambda rival: np.count_nonzero(self.only[rival]))
        return spelling if self.only[spelling].any() else None

    def example(self, mask: NDArray[np.bool_]) -> str | None:
        return self.cells[mask.argmax()] if mask.any() else None

    def mostly_stray(self) -> bool:
        return bool(2 * np.count_nonzero(self.stray) > len(self.cells))


def _read_distinct(
    text: pl.Series, dates: bool, missing: Sequence[str], first_year: int = FIRST_YEAR
) -> tuple[_Readings, NDArray[np.intp]]:
    """The readings of the distinct cells, and each row's index among them."""
    indices: dict[str, int] = {}
    rows = [indices.setdefault(cell, len(indices)) for cell in text.to_list()]
    return _Readings(list(indices), dates, missing, first_year), np.array(rows, dtype=np.intp)


def _probe(text: pl.Series) -> list[str]:
    if len(text) <= len(_PROBES):
        return text.to_list()
    return [text.item(row) for row in (_PROBES * len(text)).astype(int).tolist()]


def _detect_numbers(text: pl.Series, probe: list[str], missing: Sequence[str]) -> str | None:
    glimpse = _Readings(probe, False, missing)
    words = set(compress(probe, glimpse.stray))
    if glimpse.mostly_stray() and (len(words) > _FEW_WORDS or text.n_unique() <= _MOST_LEVELS):
        return None
    require_polars_threads("Reading numbers out of strings")
    padded = text.str.contains(_CODE)
    if padded.any() and not text.filter(padded).str.strip_chars().is_in(list(missing)).all():
        return None
    marked = text
    if not glimpse.favourite():  # only cells with a point or a comma can settle the spelling
        marked = text.filter(text.str.contains("[.,]"))
        glimpse = _Readings(_probe(marked), False, missing)
    values = cast_numbers(text, glimpse.favourite() or POINT)
    failed = np.isnan(values)
    rest, indices = _read_distinct(text.filter(failed), False, missing)
    # Among few numbers, a bound is a level like any word: <30 and >30 must stay apart.
    bounds = rest.readable & np.array([bool(BOUND.match(cell)) for cell in rest.cells], bool)
    values[failed] = np.where(bounds, nan, rest.values(POINT))[indices]
    values = values[~np.isnan(values)]
    strays = indices[(rest.stray | bounds)[indices]]
    slips = _few_enough(len(strays), len(values)) and not _is_level(strays, values)
    if not (slips or _is_measurement(values, np.count_nonzero(rest.stray))):
        return None
    spelling = glimpse.favourite() or rest.favourite()
    doubt = rest.example(rest.ambiguous) or glimpse.example(glimpse.ambiguous)
    # If every number is like 1.234, these are three decimals: thousands would vary in length.
    if doubt and not spelling and ("," in doubt or len(marked) < len(values)):
        _warn_of_guess(text, doubt, "with the point as the decimal mark", COMMA)
    return spelling or POINT


def _detect_dates(text: pl.Series, probe: list[str], missing: Sequence[str]) -> str | None:
    if _Readings(probe, True, missing).mostly_stray():
        return None
    readings, indices = _read_distinct(text, True, missing)
    if not _few_enough(readings.stray[indices].sum(), int(readings.readable[indices].sum())):
        return None
    if spelling := readings.favourite():
        return spelling
    if doubt := readings.example(readings.ambiguous):
        _warn_of_guess(text, doubt, "with the day first", MONTH_FIRST)
        return DAY_FIRST
    return ISO


def _few_enough(strays: int, readable: int) -> bool:
    return readable > strays and strays <= max(1, _STRAY_SHARE * (readable + strays))


def _is_measurement(values: NDArray[np.float64], words: int | np.integer) -> bool:
    """Whether there are many different numbers and few different words, in however many rows."""
    return bool(words <= _FEW_WORDS and len(np.unique(values)) > max(_MOST_LEVELS, 3 * words))


def _is_level(strays: NDArray[np.intp], values: NDArray[np.float64]) -> bool:
    """Whether the words among small whole numbers are a level of their own, as in 1, 2, more."""
    regular = len(strays) > len(set(strays.tolist())) or (len(strays) > 0 and len(values) < 10)
    if not regular:
        return False
    codes = set(np.unique(values))
    return len(codes) <= _MOST_LEVELS and codes <= set(range(-9, 100))


def _warn_of_guess(text: pl.Series, cell: str, choice: str, rival: str) -> None:
    notices.warning(
        f"Column {text.name!r}: {cell!r} can be read in two ways, and is read {choice}. "
        f"If that is wrong, use {_kind_option(text, rival)}."
    )


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        cells = [
            cell.decode(errors="replace") if isinstance(cell, bytes) else cell
            for cell in column.to_list()
        ]
        return pl.Series(column.name, [c if c is None else str(c) for c in cells], pl.String)
    return column.cast(pl.String)


def _parse_native(column: pl.Series, spelling: str) -> NDArray[np.float64] | None:
    """The values of a column whose type suits the spelling; None for any other."""
    dtype = column.dtype
    if is_date(spelling):
        if dtype not in (pl.Date, pl.Datetime):
            return None
        return _in_units(column.dt.epoch("us"), MICROSECONDS_A_DAY)
    if dtype.is_numeric() or dtype == pl.Boolean:
        return (column if dtype == pl.Float64 else column.cast(pl.Float64)).to_numpy()
    if dtype == pl.Time:
        return _in_units(column.to_physical(), 3600e9)
    if dtype == pl.Duration:
        return _in_units(column.dt.total_microseconds(), 3600e6)
    return None


def _in_units(ticks: pl.Series, unit: float) -> NDArray[np.float64]:
    return np.asarray(ticks.to_numpy() / unit)


def _parse_text(text: pl.Series, spelling: str, missing: Sequence[str]) -> NDArray[np.float64]:
    dates, (spelling, first_year) = is_date(spelling), _parts(spelling)
    values = cast_dates(text) if dates else cast_numbers(text, spelling)
    unread = np.isnan(values)
    if np.count_nonzero(unread) == text.null_count():
        return values
    present = text.is_not_null().to_numpy()
    unread &= present
    readings, indices = _read_distinct(text.filter(unread), dates, missing, first_year)
    witness = readings.against(spelling)
    if witness and not dates:  # the cast may have misread a cell such as 1.234
        unread = present
        readings, indices = _read_distinct(text.filter(unread), dates, missing)
    refused = readings.stray | (readings.ambiguous & bool(witness or spelling == ISO))
    if refused.any():
        first = refused[indices].argmax()
        row = int(np.flatnonzero(unread)[first])
        if readings.ambiguous[indices[first]]:
            raise _ambiguous(text, row, spelling, witness)
        raise _unreadable(text, row, "is not a date" if dates else "is not a number")
    values[unread] = readings.values(spelling)[indices]
    return values


@lru_cache(maxsize=32)
def declared_values(missing: tuple[str, ...], spelling: str) -> NDArray[np.float64]:
    exact = [word for word in missing if not BOUND.match(word)]  # <8 does not cover 8
    spelling, first_year = _parts(spelling)
    values = _Readings(exact, is_date(spelling), (), first_year).values(spelling)
    if is_date(spelling):
        return values
    return np.append(values, cast_numbers(pl.Series(missing), spelling))  # the cast reads "inf"


def _kind_option(text: pl.Series, kind: str) -> str:
    return setting("kinds", {text.name: kind})


def _unreadable(text: pl.Series, row: int, problem: str) -> CellError:
    return CellError(
        row,
        text.name,
        f"{reprlib.repr(text[row])} {problem}. Correct the cell, declare it missing with "
        f"{setting('missing')}, or read the column as categories with "
        f"{_kind_option(text, 'categorical')}.",
    )


def _without_percent(text: pl.Series, row: int, spelling: str) -> CellError:
    return CellError(
        row,
        text.name,
        f"{text[row]!r} has no % sign in a column of percentages, so it would count a hundredfold. "
        f"Add the sign, or train with {_kind_option(text, _parts(spelling)[0])} to allow both.",
    )


def _ambiguous(text: pl.Series, row: int, spelling: str, witness: str | None) -> CellError:
    if witness:
        cause = f"the model expects the spelling {spelling}, which {witness!r} does not follow"
        remedy = f"Write the whole column as {spelling}"
    else:
        cause = "the model's dates do not tell whether the day or the month comes first"
        remedy = (
            f"Write dates as 2024-12-31, or train with {_kind_option(text, DAY_FIRST)} "
            f"or {MONTH_FIRST}"
        )
    return CellError(row, text.name, f"{text[row]!r} can be read in two ways: {cause}. {remedy}.")
