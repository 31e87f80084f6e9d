"""One sheet of an Excel or OpenDocument workbook, held in memory."""

import io
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING

import polars as pl

from lidstone.errors import needs_extra, setting
from lidstone.files.layout import SAMPLE_ROWS, TITLE_ROWS, find_layout, matches
from lidstone.files.part import Block, Options, Part
from lidstone.files.stream import File
from lidstone.files.tidy import tidy, trim

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

_BLOCK_CELLS = 1 << 20


class Workbook(Part):
    def __init__(self, file: File, options: Options) -> None:
        super().__init__(file.name, file.size)
        with needs_extra("excel"):
            from python_calamine import CalamineError, CalamineWorkbook
        with file.open() as (stream, _):
            content = io.BytesIO(stream.read())
        try:
            book = CalamineWorkbook.from_filelike(content)
            name = self._choose_sheet(book, options)
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            above = (None,) * (sheet.start or (0, 0))[0]
            rows = sheet.to_python(empty_as_none=True)
        except (CalamineError, OSError) as error:
            raise self.error(f"it is damaged, locked or not a workbook ({error}).") from error
        self._load([above + column for column in zip(*rows, strict=True)], options)
        self.schema = dict(self.cells.schema)

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        step, height = _BLOCK_CELLS // self.cells.width + 1, self.cells.height
        for start in range(0, height, step):
            stop = min(start + step, height)
            yield Block(self.cells[start:stop], self.rows[start:stop], stop / height)

    def _load(self, columns: Sequence[Sequence[object]], options: Options) -> None:
        """Find the table among the cells as text, then give its columns their types."""
        grid = pl.DataFrame(
            [trim(pl.Series(list(map(_text, cells)), dtype=pl.String)) for cells in columns]
        )
        head = grid.head((options.skip_rows or 0) + SAMPLE_ROWS).fill_null("").rows()
        layout = find_layout(head, options, self)
        below = Block(grid[layout.start :], range(layout.start + 1, grid.height + 1), 1.0)
        table = next(tidy([below], layout, self), None)
        if table is None or table.cells.is_empty():
            self.cells = pl.DataFrame(schema={name: pl.String for name in layout.names if name})
            return
        self.rows = pl.Series(table.origins)
        kept = (self.rows - 1).to_list()
        self.cells = table.cells.with_columns(
            _native([cells[row] for row in kept], table.cells[name])
            for name, cells in zip(layout.names, columns, strict=True)
            if name in table.cells.columns
        )

    def _choose_sheet(self, book: CalamineWorkbook, options: Options) -> str:
        """The named sheet, or the first visible one with expected names, or with a table."""
        from python_calamine import SheetVisibleEnum

        names, listed = book.sheet_names, ", ".join(map(repr, book.sheet_names))
        if not names:
            raise self.error("it has no sheets.")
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
        visible = {s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible}

        def promise(name: str) -> tuple[bool, ...]:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            rows = sheet.to_python(nrows=TITLE_ROWS)
            named = any(matches(list(map(_text, row)), options.sought) for row in rows)
            return bool(rows), name in visible, named, sheet.width > 1

        best = max(names, key=promise)
        self.tell(f"read sheet {best!r} of {listed}. Choose another with {setting('sheet')}.")
        return best


def _text(cell: object) -> str:
    """A cell as a CSV file would hold it, with every digit."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, timedelta):
        hours, rest = divmod(abs(cell), timedelta(hours=1))
        return f"{'-' * (cell.days < 0)}{hours}{str(rest)[1:]}"
    return "" if cell is None else str(cell)


def _native(cells: list[object], text: pl.Series) -> pl.Series:
    """The column in its own type, or as text where it mixes types."""
    types = {type(cell) for cell in cells if cell not in (None, "")}
    if types and types <= {int, float}:
        numbers = text.cast(pl.Float64)  # workbooks store every number as a float
        whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
        return numbers.cast(pl.Int64) if whole else numbers
    if types == {date, datetime}:  # midnight arrives as a date
        cells = [datetime.combine(c, time()) if type(c) is date else c for c in cells]
    elif len(types) != 1 or str in types:
        return text
    return pl.Series(text.name, [None if cell == "" else cell for cell in cells])
