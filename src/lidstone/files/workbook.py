"""One sheet of an Excel or OpenDocument workbook, held in memory."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import polars as pl

from lidstone.errors import needs_extra, setting
from lidstone.files.layout import SAMPLE_ROWS, TITLE_ROWS, find_layout, matches
from lidstone.files.part import Block, Options, Part
from lidstone.files.stream import File
from lidstone.files.tidy import tidy, trim

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_BLOCK_CELLS = 1 << 20


class Workbook(Part):
    def __init__(self, file: File, options: Options) -> None:
        super().__init__(file.name, file.size)
        with needs_extra("excel"):
            import fastexcel
        with file.open() as (stream, _):
            content = stream.read()
        try:
            self._load(fastexcel.read_excel(content), options)
        except fastexcel.FastExcelError as error:
            reason = str(error).splitlines()[0]
            raise self.error(f"it is damaged, locked or not a workbook ({reason}).") from error
        self.schema = dict(self.cells.schema)

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        step, height = _BLOCK_CELLS // self.cells.width + 1, self.cells.height
        for start in range(0, height, step):
            stop = min(start + step, height)
            yield Block(self.cells[start:stop], self.rows[start:stop], stop / height)

    def _load(self, book: "ExcelReader", options: Options) -> None:
        """Find the table among the sheet's cells as text, then read its rows with their types."""
        sheet = self._choose_sheet(book, options)
        texts = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
        grid = pl.DataFrame([trim(cells) for cells in texts])
        head = grid.head((options.skip_rows or 0) + SAMPLE_ROWS).fill_null("").rows()
        layout = find_layout(head, options, self)
        below = Block(grid[layout.start :], range(layout.start + 1, grid.height + 1), 1.0)
        table = next(tidy([below], layout, self), None)
        if table is None or table.cells.is_empty():
            self.cells = pl.DataFrame(schema={name: pl.String for name in layout.names if name})
            return
        self.rows = pl.Series(table.origins)
        first, last = self.rows[0], self.rows[-1]
        typed = book.load_sheet(
            sheet,
            header_row=None,
            skip_rows=first - 1,
            n_rows=last - first + 1,
            schema_sample_rows=None,
        ).to_polars()[self.rows - first]
        named = zip(layout.names, typed, strict=True)
        self.cells = pl.DataFrame(
            [_native(cells.alias(name), table.cells[name]) for name, cells in named if name]
        )

    def _choose_sheet(self, book: "ExcelReader", options: Options) -> str:
        """The named sheet, or the first visible one with expected names, or with a table."""
        names, listed = book.sheet_names, ", ".join(map(repr, book.sheet_names))
        if options.sheet is not None:
            known = {str(number): name for number, name in enumerate(names, 1)}
            known |= {name.casefold(): name for name in names}
            if (choice := str(options.sheet).casefold()) not in known:
                raise self.error(
                    f"it has no sheet {choice!r}. Give {setting('sheet')} one of {listed}."
                )
            return known[choice]
        if len(names) == 1:
            return names[0]

        def promise(name: str) -> tuple[bool, ...]:
            sheet = book.load_sheet(name, header_row=None, n_rows=TITLE_ROWS, dtypes="string")
            rows = sheet.to_polars().fill_null("").rows()
            named = any(matches(row, options.sought) for row in rows)
            return bool(rows), sheet.visible == "visible", named, sheet.width > 1

        best = max(names, key=promise)
        self.tell(f"read sheet {best!r} of {listed}. Choose another with {setting('sheet')}.")
        return best


def _native(typed: pl.Series, text: pl.Series) -> pl.Series:
    """The column in its own type, or as text where it mixes types."""
    if typed.dtype in (pl.String, pl.Null) or typed.null_count() != text.null_count():
        return text
    if typed.dtype == pl.Float64 and ((typed % 1 == 0) & (typed.abs() < 2**53)).all():
        return typed.cast(pl.Int64)  # workbooks store every number as a float
    if typed.dtype == pl.Datetime and (typed == typed.dt.truncate("1d")).all():
        return typed.dt.date()
    return typed
