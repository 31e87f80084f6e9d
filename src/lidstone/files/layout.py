"""Where the table lies in a grid of cells: under which titles, and with which names."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from lidstone.errors import setting
from lidstone.files.part import Options, Part, fold

SAMPLE_ROWS = 250
TITLE_ROWS = 30
NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?")
_PLACEHOLDERS = {"?", "na", "n/a", "nan", "null", "none"}

Row = Sequence[str]


class Layout(NamedTuple):
    start: int  # rows above the data
    names: list[str | None]  # None for a column that is left out
    header: Row | None


def find_layout(grid: Sequence[Row], options: Options, part: Part) -> Layout:
    """Lay out a file from its first rows, and report what was skipped or guessed."""
    skipped = options.skip_rows or 0
    trimmed = ([cell.strip() for cell in row] for row in grid[skipped:])
    filled = [(number, row) for number, row in enumerate(trimmed, skipped + 1) if any(row)]
    if not filled:
        raise part.error(
            f"it has no rows after {setting('skip_rows', skipped)}." if skipped else "it is empty."
        )
    numbers, rows = zip(*filled, strict=True)
    part.check_width(max(map(len, rows)))

    at = _find_header(rows, options)
    if at is None:
        width = len(rows[0])
        names = _name_columns([""] * width, rows, options, part)
        if options.header is None and not options.names and width > 1:
            part.tell(
                f"no header found, so the columns are column_1 to column_{width}. "
                f"Name them with {setting('names')}, or give {setting('header', True)}.",
            )
        return Layout(numbers[0] - 1 if width > 1 else skipped, names, None)

    if at:
        part.tell(
            f"taken as the header, and the {at} filled row(s) above it as titles. "
            f"If that is wrong, give {setting('skip_rows')}.",
            numbers[at],
        )
    elif options.header is None and options.sought and not matches(rows[0], options.sought):
        part.tell(
            f"taken as the header. If it is data, give {setting('header', False)}.", numbers[0]
        )
    start, below = numbers[at], rows[at + 1 :]
    if options.skip_rows is None and len(below) > 2 and _is_units(below[0], below[1:]):
        start, below = numbers[at + 1], below[1:]
        part.warn(
            f"skipped as units or a second header. To keep it, give {setting('skip_rows')}.", start
        )
    return Layout(start, _name_columns(rows[at], below, options, part), rows[at])


def matches(row: Row, sought: set[str]) -> int:
    return len(sought.intersection(fold(cell) for cell in row)) if sought else 0


def _find_header(rows: Sequence[Row], options: Options) -> int | None:
    if options.header is False:
        return None
    sought, lone = options.sought, len(rows[0]) == max(map(len, rows)) == 1
    depth = 1 if lone or options.skip_rows is not None else min(TITLE_ROWS, len(rows))

    def names_found(at: int) -> int:
        # A name that turns up again in its column is a value, unless the whole header repeats.
        others = [row for row in rows if row != rows[at]]
        unique = [
            cell
            for index, cell in enumerate(rows[at])
            if fold(cell) in sought and cell not in _column(others, index)
        ]
        return len(unique) if unique and (at == 0 or _under_titles(rows, at, len(unique))) else 0

    best = max(range(depth), key=names_found)
    if names_found(best):
        return best

    # Where there is reason to expect no header, it takes evidence to find one.
    numbered = bool(sought) and all(re.fullmatch(r"column_\d+", name) for name in sought)
    needed = int(bool(options.names) or numbered or (lone and bool(sought)))
    used = _used_columns(rows) - {0}  # a data frame's index has no name
    first_full = next((at for at in range(depth) if used <= _filled(rows[at])), 0)
    if first_full and _header_evidence(rows[first_full], rows[first_full + 1 :]) >= needed:
        return first_full
    return 0 if options.header or _header_evidence(rows[0], rows[1:]) >= needed else None


def _under_titles(rows: Sequence[Row], at: int, found: int) -> bool:
    """Whether a row with expected names is a header, and no data row that happens to hold one."""
    sparse = all(len(_filled(row)) < len(_filled(rows[at])) for row in rows[:at])
    return found > 1 or sparse or _header_evidence(rows[at], rows[at + 1 :]) > 0


def _header_evidence(row: Row, below: Sequence[Row]) -> int:
    """Positive if the cells of `row` stand out from their columns, negative if they blend in."""
    counting = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 6]
    # Names such as 0, 1, 2 or 2023, 2024, 2025.
    serial = len(counting) > 2 and counting == list(range(counting[0], counting[0] + len(counting)))
    evidence = 0
    if len(row) > 1:  # files joined with `cat` repeat their header
        below = [other for other in below if other != row]
    for index, cell in enumerate(row[:200]):
        column = _column(below, index)
        if not cell or (serial and cell.isdecimal()):
            continue
        if NUMBER.fullmatch(cell) or column.count(cell) > 1:
            evidence -= 1
        elif _is_numeric(column) or 0 < 2 * len(set(column)) <= len(column):
            evidence += cell not in column
        elif len(cell.split()) > 3 or cell in column:
            evidence -= 2
        elif len(row) == 1 and cell.isidentifier() and column:
            evidence += 2 * sum(" " in text for text in column) > len(column)
    return evidence


def _is_units(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row has words only above columns of numbers, as in "kg" or "(years)"."""
    units = 0
    for index, cell in enumerate(row):
        if not cell:
            continue
        if NUMBER.fullmatch(cell) or cell.lower() in _PLACEHOLDERS:
            return False
        column = _column(below, index)
        if cell in column or not (_is_numeric(column) or (cell[0] in "-([" and len(cell) < 16)):
            return False
        units += _is_numeric(column)
    return units > 0


def _name_columns(
    header: Row, below: Sequence[Row], options: Options, part: Part
) -> list[str | None]:
    if options.names:
        width = max(_filled(header) | _used_columns(below), default=0) + 1
        if not width <= len(options.names) <= len(header):
            raise part.error(
                f"it has {width} column(s), but {setting('names')} gives {len(options.names)}."
            )
        header = [*map(str.strip, options.names), *[""] * (len(header) - len(options.names))]
    names: list[str | None] = []
    taken: set[str] = set()
    copies: Counter[str] = Counter()
    reserved, titled = set(header), any(header)
    for index, given in enumerate(header):
        # Spreadsheets export stray cells beside the table as columns of their own.
        if not given and titled and 5 * len(_column(below, index)) <= len(below):
            names.append(None)
            continue
        name = base = given or f"column_{index + 1}"
        while name in taken or (name != given and name in reserved):
            copies[base] += 1
            name = f"{base}_{copies[base] + 1}"
        if name != base:
            part.warn(f"the name {base!r} repeats, so its later columns get a number after it.")
        taken.add(name)
        names.append(name)
    return names


def _column(rows: Sequence[Row], index: int) -> list[str]:
    return [row[index] for row in rows if index < len(row) and row[index]]


def _filled(row: Row) -> set[int]:
    return {index for index, cell in enumerate(row) if cell}


def _used_columns(rows: Sequence[Row]) -> set[int]:
    counts = Counter(index for row in rows for index in _filled(row))
    return {index for index, count in counts.items() if 2 * count > len(rows)}


def _is_numeric(column: Sequence[str]) -> bool:
    return sum(bool(NUMBER.fullmatch(cell)) for cell in column) > 0.8 * len(column)
