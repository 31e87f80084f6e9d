"""Delimited text that is not CSV: columns lined up with spaces, and Hive's text files."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from lidstone.files.delimited import Delimited
from lidstone.files.layout import NUMBER, SAMPLE_ROWS, matches
from lidstone.files.part import Block, Options
from lidstone.files.stream import Chunk, File, last_line_end

HIVE_SEPARATOR = "\x01"
_CELL = r'"[^"]*"(?!\S)|\S+'
_CELL_IN_BYTES = re.compile(_CELL.encode())


class Spaced(Delimited):
    def __init__(self, file: File, options: Options) -> None:
        super().__init__(file, replace(options, separator="\t"), "tsv")

    def chunks(self, cut: Callable[[bytes], int], size: int | None = None) -> Iterator[Chunk]:
        for chunk in super().chunks(last_line_end, size):
            rows = (b"\t".join(_CELL_IN_BYTES.findall(line)) for line in chunk.data.splitlines())
            yield chunk._replace(data=b"".join(row + b"\n" for row in rows))


def looks_spaced(lines: Sequence[str], options: Options) -> bool:
    """Whether these are rows of a table. Short texts, too, may have equally many words."""
    lines = lines[options.skip_rows :][:SAMPLE_ROWS]
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines if line.strip()]
    if any(all(mark in line for line in bare) for mark in ",;|\t"):
        return False
    rows = [[cell.strip('"') for cell in re.findall(_CELL, line)] for line in lines if line.strip()]
    width, sought = len(rows[0]), options.sought
    if width < 2 or sum(len(row) == width for row in rows) < 0.9 * len(rows):
        return False
    named = matches(rows[0], sought)
    if named > 1:
        return True
    numbered = all(re.fullmatch(r"column\d+", name) for name in sought)
    cells = [cell for row in rows[1:] or rows for cell in row]
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in cells) / len(cells)
    words = [set(column) for column in zip(*rows, strict=False) if not NUMBER.fullmatch(column[-1])]
    if words and len(rows) > 2 and max(map(len, words)) == 1:  # one sentence with other numbers
        return False
    wordy = not any(map(NUMBER.fullmatch, rows[0]))
    plausible = (named and wordy) or numbered or len(options.names or ()) == width
    headed = wordy and (named or len(rows) >= 10)
    enough = 0.1 if headed else 0.3 if len(rows) >= 10 else 0.6
    return bool(plausible) and numbers >= enough


class HiveText(Delimited):
    def __init__(self, file: File, options: Options) -> None:
        options = replace(
            options, separator=HIVE_SEPARATOR, quote=False, header=bool(options.header)
        )
        super().__init__(file, options, "csv")

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        for block in super().blocks(columns):
            cells = block.cells.with_columns(c.replace("\\N", None) for c in block.cells)
            yield block._replace(cells=cells)
