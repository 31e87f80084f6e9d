"""Where the rows of delimited text end, and whether its quotes can be trusted.

The fast parsers forgive an unclosed quote by joining rows, so text reaches them only after
`plain_quotes` has passed it. The rest goes through `records`, which is slower and names the fault.
"""

import csv
import re
from collections.abc import Iterator
from importlib.util import find_spec, module_from_spec
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lidstone.files.stream import last_line_end

UNSPLIT = "\x1f"  # the separator of a file with one column
_MANY_LINES = 10  # no prose has the same number of commas on so many

# The limit on a cell's size belongs to the module, so a private instance spares the process's.
_spec: Any = find_spec("_csv")
_parser = module_from_spec(_spec)
_spec.loader.exec_module(_parser)
_parser.field_size_limit(2**31 - 1)  # rows have a limit of their own


class Dialect(NamedTuple):
    separator: str
    quote: bool


class Record(NamedTuple):
    cells: list[str]
    end: int  # in bytes
    unclosed: bool  # a quote opens here and runs over line ends without a proper close


def records(data: bytes, dialect: Dialect) -> Iterator[Record]:
    """The rows of some text. Undecodable bytes become lone surrogates."""
    lines = data.splitlines(keepends=True)

    def parse(lines: list[bytes], strict: bool) -> Any:
        return _parser.reader(
            (line.decode(errors="surrogateescape") for line in lines),
            delimiter=dialect.separator,
            quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )

    reader, first, end = parse(lines, strict=False), 0, 0
    for cells in reader:
        own, first, unclosed = lines[first : reader.line_num], reader.line_num, False
        if len(own) > 1:  # within one line, an odd quote harms no other row
            try:
                next(parse(own, strict=True))
            except _parser.Error:
                unclosed = True
        end += sum(map(len, own))
        yield Record(
            [UNSPLIT.join(cells)] if dialect.separator == UNSPLIT else cells, end, unclosed
        )


def plain_quotes(data: bytes, dialect: Dialect) -> NDArray[np.intp] | None:
    """The offsets of the quotes, or None if one stands where RFC 4180 has none."""
    if not dialect.quote or b'"' not in data:
        return np.empty(0, np.intp)
    text = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(text == ord('"'))
    border = np.zeros(256, bool)
    border[list(b'"\r\n' + dialect.separator.encode())] = True
    # At either end of the data, clipping makes a quote its own neighbour, which passes.
    before = text.take(quotes[::2] - 1, mode="clip")
    after = text.take(quotes[1::2] + 1, mode="clip")
    return quotes if border.take(before).all() and border.take(after).all() else None


def last_row_end(data: bytes, dialect: Dialect) -> tuple[int, bool]:
    """Where the last row that is surely whole ends, and whether the quotes are plain."""
    quotes = plain_quotes(data, dialect)
    if quotes is None:
        ends = [0, *(record.end for record in records(data, dialect))]
        return ends[-2], False
    end = last_line_end(data)
    while (before := int(quotes.searchsorted(end))) % 2:  # inside a cell: go back to its start
        end = last_line_end(data, int(quotes[before - 1]) + 1)
    return end, True


def swallowed(data: bytes, table: pl.DataFrame, separator: str) -> Iterator[tuple[int, int]]:
    """The row and number of lines of each quoted cell whose lines are all whole rows.

    A stray quote that opens one cell and another that ends a later one make such a cell.
    """
    if table.width < 2 or b'"' not in data:
        return
    end = b"\n" if b"\n" in data else b"\r"
    if np.count_nonzero(np.frombuffer(data, np.uint8)[:-1] == ord(end)) < table.height:
        return
    for index, cells in enumerate(table):
        broken = cells.str.contains(end.decode(), literal=True).arg_true()
        if broken.is_empty():
            continue
        cells = cells.gather(broken)
        breaks = cells.str.count_matches(r"[\r\n]+")
        even = cells.str.count_matches(separator, literal=True) == breaks * (table.width - 1)
        pauses = cells.str.contains_any([separator + space for space in " \r\n"])
        prose = pauses & (breaks < _MANY_LINES)
        suspects = even & ~prose
        for row, cell in zip(broken.filter(suspects), cells.filter(suspects), strict=True):
            lines = re.split(r"[\r\n]+", separator * index + cell)
            if all(line.count(separator) == table.width - 1 for line in lines[:-1]):
                yield row, len(lines)


def bare_quotes(data: bytes, dialect: Dialect, width: int) -> bool:
    """Whether this is tab-separated text that ignores quoting, with one whole row to a line.

    Such files are common, and a message in one may well open a quote that a later one closes.
    """
    if dialect != ("\t", True) or width < 2 or b'"' not in data:
        return False
    lines = [line for line in data.splitlines() if line]
    return all(line.count(b"\t") == width - 1 for line in lines) and any(
        line.count(b'"') % 2 for line in lines
    )
