"""CSV, TSV and one text to a line, parsed a chunk at a time on several threads."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv

from lidstone.errors import setting
from lidstone.files.dialect import choose_dialect
from lidstone.files.layout import SAMPLE_ROWS, find_layout, matches
from lidstone.files.part import Block, Options
from lidstone.files.records import (
    UNSPLIT,
    bare_quotes,
    last_row_end,
    plain_quotes,
    records,
    swallowed,
)
from lidstone.files.stream import HEAD_BYTES, Chunk, File, RowTooLong, TextPart, last_line_end
from lidstone.files.tidy import text_frame, tidy, trim

_MAX_THREADS = 4  # each holds a chunk, and more would outrun whatever reads the batches
_SPACE = ord(" ")
_BINARY = bytes([0, *range(2, 9), *range(14, 27)])  # control codes that text has no use for
_BARE_QUOTES = "its quotes do not enclose cells, so each line is read as one row."

_Joined = list[tuple[int, int]]  # cells that may have swallowed rows: their row, and their lines


class Delimited(TextPart):
    def __init__(self, file: File, options: Options, format: str | None) -> None:
        super().__init__(file, options)
        head = self._head()
        self.dialect = choose_dialect(head, options, format)
        if self.dialect == ("\t", False) and options.quote is None:
            self.tell(_BARE_QUOTES)
        sample = list(islice(records(head, self.dialect), (options.skip_rows or 0) + SAMPLE_ROWS))
        grid = [row.cells for row in sample]
        if self.dialect.separator == UNSPLIT and format not in ("csv", "tsv"):
            # A plain list of texts has a header only if that is a name the caller expects.
            first = next((row for row in grid[options.skip_rows :] if any(row)), [])
            if options.header is None:
                options = replace(options, header=bool(matches(first, options.sought)))
        self._check_bytes(head[: sample[-1].end] if sample else b"", 1)
        self.layout = find_layout(grid, options, self)
        self.texts = [*self.texts, *self.layout.repeats]
        for number, row in enumerate(sample[: self.layout.start], 1):
            if row.unclosed:
                raise self._unclosed(number)
        self.offset = sample[self.layout.start - 1].end if self.layout.start else 0
        self.fields = [str(index) for index in range(len(self.layout.names))]
        self.schema = {name: pl.String() for name in self.layout.names if name is not None}

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        return tidy(self._grid(), self.layout, self)

    def _head(self) -> bytes:
        """Whole lines from the start: some tens of them, even if they are very long."""
        head = b""
        try:
            for chunk in self.chunks(last_line_end, HEAD_BYTES):
                head += chunk.data
                enough = head.count(b"\n") > (self.options.skip_rows or 0) + 30
                if enough or len(head) > 8 * HEAD_BYTES:
                    break
        except RowTooLong:
            raise self.too_long(head.count(b"\n") + 1) from None
        start = head[:10_000]
        if len(start.translate(None, _BINARY)) < 0.95 * len(start) - 1:
            raise self.error(
                f"it is not text. Give {setting('encoding')} (such as utf-16-le) "
                f"or {setting('format')}."
            )
        return head

    def _grid(self) -> Iterator[Block]:
        """Every row below the header, in order."""
        threads = min(pl.thread_pool_size(), _MAX_THREADS)
        pending: deque[tuple[Chunk, Future[tuple[pl.DataFrame | None, _Joined]]]] = deque()
        row, skip, checked = self.layout.start + 1, self.offset, False

        def cut(data: bytes) -> int:
            nonlocal checked
            end, checked = last_row_end(data, self.dialect)
            return end

        def parse(data: bytes, quotes_checked: bool) -> tuple[pl.DataFrame | None, _Joined]:
            cells = self._parse(data, quotes_checked)
            return cells, [] if cells is None else self._swallowed(data, cells)

        def drain(keep: int) -> Iterator[Block]:
            nonlocal row
            while len(pending) > keep:
                chunk, parsed = pending.popleft()
                cells, joined = parsed.result()
                if cells is None:
                    cells = self._parse_with_care(chunk.data, row)
                    joined = self._swallowed(chunk.data, cells)
                self._report_quotes(joined, row)
                yield Block(cells, range(row, row + cells.height), chunk.done)
                row += cells.height

        with ThreadPoolExecutor(threads) as pool:
            try:
                for chunk in self.chunks(cut):
                    data, skip = chunk.data[skip:], max(skip - len(chunk.data), 0)
                    if data:
                        parsed = pool.submit(parse, data, checked and not chunk.last)
                        pending.append((chunk._replace(data=data), parsed))
                    yield from drain(keep=threads)
            except RowTooLong:
                yield from drain(keep=0)
                raise self.too_long(row) from None
            yield from drain(keep=0)

    def _parse(self, data: bytes, quotes_checked: bool) -> pl.DataFrame | None:
        """The cells of a regular chunk, or None if it needs a closer look."""
        dialect = self.dialect
        if self.options.quote is None and bare_quotes(data, dialect, len(self.fields)):
            dialect = dialect._replace(quote=False)
            self.tell(_BARE_QUOTES)
        if not quotes_checked:
            quotes = plain_quotes(data, dialect)
            if quotes is None or len(quotes) % 2:
                return None
        try:
            table = pa.csv.read_csv(
                pa.BufferReader(data),
                pa.csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=self.fields
                ),
                pa.csv.ParseOptions(
                    delimiter=dialect.separator,
                    quote_char=dialect.quote and '"',
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                ),
                pa.csv.ConvertOptions(
                    column_types=dict.fromkeys(self.fields, pa.string()),
                    check_utf8=not data.isascii(),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        frame = pl.Series(table.to_struct_array()).struct.unnest()  # one handover for all columns
        return pl.DataFrame(list(map(_trimmed, frame.get_columns(), table.columns, strict=True)))

    def _parse_with_care(self, data: bytes, first: int) -> pl.DataFrame:
        """Read what is odd but harmless, and name the row of what is not."""
        self._check_bytes(data, first)
        width, rows = len(self.fields), []
        needed = max((index for index, name in enumerate(self.layout.names, 1) if name), default=0)
        lone = short = None
        for number, (cells, _, unclosed) in enumerate(records(data, self.dialect), first):
            if unclosed:
                raise self._unclosed(number)
            if len(cells) > width and any(map(str.strip, cells[width:])):
                raise self._ragged(len(cells), number)
            if len(cells) < needed and any(map(str.strip, cells)):
                if any("\n" in cell for cell in cells):  # a stray quote may have taken the rest
                    raise self._ragged(len(cells), number)
                short, lone = short or number, lone or (number if len(cells) == 1 else None)
            elif lone and any(cells):  # not a footer, so the end of a cell with a line break
                raise self._ragged(1, lone)
            rows.append(cells if len(cells) == width else (cells + [""] * width)[:width])
        if short:
            self.warn(
                "it has fewer cells than the table, so its last ones are empty, as in any later "
                "such rows. If a line break cut it short, quote that cell.",
                short,
            )
        return text_frame(self.fields, rows)

    def _check_bytes(self, data: bytes, first: int) -> None:
        try:
            data.decode()
        except UnicodeDecodeError as error:
            above = sum(row.end <= error.start for row in records(data, self.dialect))
            raise self.undecodable(first + above) from None

    def _swallowed(self, data: bytes, cells: pl.DataFrame) -> _Joined:
        guessed = self.options.quote is None
        return list(swallowed(data, cells, self.dialect.separator)) if guessed else []

    def _report_quotes(self, joined: _Joined, first: int) -> None:
        for row, lines in joined:
            problem = (
                f"a quote opens here and joins {lines:,} lines that each look like a whole row. "
                f"Give {setting('quote', False)} if they are rows, "
                f"or {setting('quote', True)} if they are one cell."
            )
            if lines > 2:
                raise self.error(problem, first + row)
            self.warn(problem, first + row)  # two lines may well do so by chance

    def _ragged(self, cells: int, row: int) -> Exception:
        return self.error(
            f"it has {cells:,} cell(s) where the table has {len(self.fields):,}. Quote cells "
            f"that hold {self.dialect.separator!r} or a line break, or check "
            f"{setting('separator')}, {setting('quote', False)} and {setting('skip_rows')}.",
            row,
        )

    def _unclosed(self, row: int) -> Exception:
        return self.error(
            "a quote opens here and is not properly closed, so it would swallow the rows below. "
            f"Mend the cell, or give {setting('quote', False)} if the file "
            "does not quote its cells.",
            row,
        )


def _trimmed(cells: pl.Series, column: pa.ChunkedArray) -> pl.Series:
    """`trim`, on only the cells whose first or last byte may be a space."""
    first = 0
    for chunk in column.chunks:
        _, offsets, data = chunk.buffers()
        ends = np.frombuffer(offsets, np.int32, len(chunk) + 1)
        text = np.frombuffer(data or b"", np.int8, ends[-1])  # signed: beyond ASCII is negative
        # The edges of long cells are sooner read than all their bytes.
        if len(text) > 64 * len(chunk) or (len(text) and text.min() <= _SPACE):
            edges = np.minimum(text.take(ends[:-1], mode="clip"), text.take(ends[1:] - 1))
            suspects = first + np.flatnonzero(edges <= _SPACE)
            if 8 * len(suspects) > len(cells):
                return trim(cells)
            if len(suspects):
                cells = cells.scatter(suspects, trim(cells[suspects]))
        first += len(chunk)
    return cells
