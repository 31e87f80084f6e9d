"""Where the table lies in a grid of cells: under which titles, and with which names."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from lidstone.errors import setting
from lidstone.files.part import Options, Part, fold

SAMPLE_ROWS = 250
TITLE_ROWS = 30
NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?")
PLACEHOLDERS = {"?", "-", "na", "n/a", "nan", "null", "none"}
_MOST_SUBHEADERS = 3
_DATE_WORDS = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|[ap]m|(?<=\d)[tz]")
# What survey and statistics programs write under a name: its id, type or role.
_ANNOTATION = re.compile(
    r'\{"importid".*|continuous|discrete|nominal|numeric|categorical|string|integer|float|double'
    r"|boolean|datetime|class|meta|ignore|feature|target|open-ended response"
)

Row = Sequence[str]


class Layout(NamedTuple):
    start: int  # rows above the data
    names: list[str | None]  # None for a column that is left out
    headers: list[Row]  # the names, then any rows that describe the columns
    repeats: dict[str, list[int]]  # the columns whose cells are joined under one name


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
        names, repeats = _name_columns([""] * width, rows, options, part)
        if options.header is None and not options.names and width > 1:
            part.tell(
                f"no header found, so the columns are column_1 to column_{width}. "
                f"Name them with {setting('names')}, or give {setting('header', True)}.",
            )
        return Layout(numbers[0] - 1 if width > 1 else skipped, names, [], repeats)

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
    last = at
    if options.skip_rows is None:
        last += _count_subheaders(rows[at], rows[at + 1 :])
    for number in numbers[at + 1 : last + 1]:
        part.warn(
            f"skipped as units or a further header, down to row {numbers[last]:,}. "
            f"To keep it, give {setting('skip_rows')}.",
            number,
        )
    names, repeats = _name_columns(rows[at], rows[last + 1 :], options, part)
    return Layout(numbers[last], names, list(rows[at : last + 1]), repeats)


def is_figure(cell: str) -> bool:
    """Whether a cell looks like an amount, a date or a time, in any spelling."""
    rest = _DATE_WORDS.sub("", cell[:80].lower())
    return any(map(str.isdecimal, rest)) and not any(map(str.isalpha, rest))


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


def _count_subheaders(header: Row, below: Sequence[Row]) -> int:
    """How many rows under the header hold units, descriptions, types or roles."""
    below = list(takewhile(lambda row: row != header, below))  # a joined file has them again
    wordy = len(list(takewhile(_is_wordy, below[:_MOST_SUBHEADERS])))
    for count in range(wordy, 0, -1):
        if all(_describes(below[at], header, below[count:], at == 0) for at in range(count)):
            return count
    return 0


def _is_wordy(row: Row) -> bool:
    return not any(
        is_figure(cell) or NUMBER.fullmatch(cell) or cell.lower() in PLACEHOLDERS - {"-"}
        for cell in row
    )


def _describes(row: Row, header: Row, data: Sequence[Row], first: bool) -> bool:
    """Whether a row is about its columns, as "kg" is above numbers, and holds no value of them."""
    annotations, units, names, mentions, others = set(), set(), 0, 0, 0
    for index, (cell, name) in enumerate(zip(row, header, strict=False)):
        if not cell:
            continue
        column = _column(data, index)
        if cell in column:
            return False
        if len(header) > 1 and _ANNOTATION.fullmatch(cell.lower()):
            annotations.add(cell)
        elif fold(cell) == fold(name):
            names += 1
        elif len(data) > 1 and _is_numeric(column):
            units.add(cell)
        elif name and fold(name) in map(fold, re.findall(r"\w+", cell)):
            mentions += 1  # which a text may do as well
        else:
            others += not (cell[0] in "-([" and len(cell) < 16)
    if not others and (units or (annotations and (not first or all(row)))):
        return True
    # Beside free text, a word among numbers is more likely a cell such as "unknown".
    signs = (
        len(annotations) + names + sum(not (unit.isalpha() and unit.islower()) for unit in units)
    )
    return signs > 0 and signs + mentions > 1


def _name_columns(
    header: Row, below: Sequence[Row], options: Options, part: Part
) -> tuple[list[str | None], dict[str, list[int]]]:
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
    repeats = _find_repeats(header, below, options)
    for index, given in enumerate(header):
        # Spreadsheets export stray cells beside the table as columns of their own.
        stray = not given and titled and 5 * len(_column(below, index)) <= len(below)
        if stray or (given in repeats and given in taken):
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
    for name in repeats:
        part.tell(f"the name {name!r} repeats, so its cells are read as one text.")
    return names, repeats


def _find_repeats(header: Row, below: Sequence[Row], options: Options) -> dict[str, list[int]]:
    """Neighbours of one name, as trackers write a list: in as many columns as the longest needs."""
    repeats = {}
    for name, count in Counter(header).items():
        if name and count > 1 and fold(f"{name}_2") not in options.sought:
            first = header.index(name)
            indices = list(range(first, first + count))
            cells = [cell for index in indices for cell in _column(below, index)]
            measured = 2 * sum(map(is_figure, cells)) > len(cells)
            ragged = len(cells) < 0.9 * count * len(below) or not below  # else places have meanings
            if all(header[index] == name for index in indices) and ragged and not measured:
                repeats[name] = indices
    return repeats


def _column(rows: Sequence[Row], index: int) -> list[str]:
    return [row[index] for row in rows if index < len(row) and row[index]]


def _filled(row: Row) -> set[int]:
    return {index for index, cell in enumerate(row) if cell}


def _used_columns(rows: Sequence[Row]) -> set[int]:
    counts = Counter(index for row in rows for index in _filled(row))
    return {index for index, count in counts.items() if 2 * count > len(rows)}


def _is_numeric(column: Sequence[str]) -> bool:
    return sum(bool(NUMBER.fullmatch(cell)) for cell in column) > 0.8 * len(column)
