"""The rows of a grid that are no data: empty ones, repeated headers, totals and a footer."""

import re
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from lidstone.files.layout import NUMBER, PLACEHOLDERS, SAMPLE_ROWS, Layout, Row, is_figure
from lidstone.files.part import Block, Part

_FOOTER_ROWS = 10
_TOTAL = re.compile(r"(?:grand )?totals?|sum|summe|gesamt|totale|totaal|итого|合计|合計", re.I)


def trim(cells: pl.Series) -> pl.Series:
    """Cells without the spaces around them, and null where nothing is left."""
    cells = cells.str.strip_chars()
    empty = cells == ""
    return cells.set(empty, None) if empty.any() else cells


def text_frame(names: Iterable[str], rows: Sequence[Sequence[str | None]]) -> pl.DataFrame:
    """Rows of Python strings as trimmed columns."""
    columns = zip(names, zip(*rows, strict=True), strict=True)
    return pl.DataFrame([trim(pl.Series(name, cells, pl.String)) for name, cells in columns])


def tidy(blocks: Iterable[Block], layout: Layout, part: Part) -> Iterator[Block]:
    """Turn blocks of trimmed cells, with every column of the grid, into the table."""
    held: list[Block] = []  # a footer is judged by the rows above, which may be a block earlier
    for block in blocks:
        block = _name(block, layout, part)
        if len(layout.names) > 1:
            block = _drop_empty(block, part)
            for header in layout.headers:
                block = _drop_header(block, header, layout, part)
        if block.cells.height:
            held.append(block)
            while sum(later.cells.height for later in held[1:]) > 2 * _FOOTER_ROWS:
                yield held.pop(0)
    if not held:
        return
    last = held[0]
    if len(held) > 1:
        origins = pl.concat([pl.Series(block.origins) for block in held])
        last = Block(pl.concat([block.cells for block in held]), origins, held[-1].done)
    if len(layout.names) > 1:
        yield _drop_totals(_drop_footer(last, part), part)
    else:
        # In a list of texts an empty line is an empty text, so that output lines up with input.
        yield _keep(last, last.cells.to_series().is_not_null().cum_sum(reverse=True) > 0)


def _keep(block: Block, mask: pl.Series) -> Block:
    return Block(block.cells.filter(mask), pl.Series(block.origins).filter(mask), block.done)


def _first(block: Block, mask: pl.Series) -> int:
    return int(block.origins[mask.arg_true()[0]])


def _name(block: Block, layout: Layout, part: Part) -> Block:
    named, columns = [], block.cells.get_columns()
    joined = {index for indices in layout.repeats.values() for index in indices}
    for index, (name, cells) in enumerate(zip(layout.names, columns, strict=True)):
        if name in layout.repeats:
            cells = _join([columns[other] for other in layout.repeats[name]])
        if name is not None:
            named.append(cells.alias(name))
        elif index not in joined and cells.null_count() < len(cells):
            part.warn(
                "left out cells in columns that have no name and are almost empty. "
                "To keep them, name them in the header.",
                _first(block, cells.is_not_null()),
            )
    return block._replace(cells=pl.DataFrame(named))


def _join(columns: list[pl.Series]) -> pl.Series:
    """Each row's different values, as one text."""
    values = pl.concat_list(pl.all()).list.drop_nulls().list.unique(maintain_order=True)
    return trim(pl.DataFrame(columns).select(values.list.join(" ")).to_series())


def _drop_empty(block: Block, part: Part) -> Block:
    if not all(cells.has_nulls() for cells in block.cells):
        return block
    empty = block.cells.select(pl.all_horizontal(pl.all().is_null())).to_series()
    if not empty.any():
        return block
    part.tell("skipped this empty row, and any later ones.", _first(block, empty))
    return _keep(block, ~empty)


def _drop_header(block: Block, header: Row, layout: Layout, part: Part) -> Block:
    """Files joined with `cat` repeat their header."""
    if block.cells.width < 2:
        return block
    padded = zip([*header, *[""] * len(layout.names)], layout.names, strict=False)
    titles = [title for title, name in padded if name]
    repeated = pl.Series([True])
    for title, cells in zip(titles, block.cells, strict=True):
        repeated = (cells == title if title else cells.is_null()) & repeated
        if not repeated.any():
            return block
    part.tell("skipped this repeat of the header, and any later ones.", _first(block, repeated))
    return _keep(block, ~repeated.fill_null(False))


def _drop_footer(block: Block, part: Part) -> Block:
    """Last rows such as a closing balance, with words where figures belong and cells left out."""
    height = block.cells.height
    for start in range(max(height - _FOOTER_ROWS, 0), height):
        if _starts_footer(block.cells, start):
            part.warn(
                "skipped as a footer, with any rows below. If it is data, fill its cells.",
                int(block.origins[start]),
            )
            return Block(block.cells[:start], block.origins[:start], block.done)
    return block


def _starts_footer(table: pl.DataFrame, row: int) -> bool:
    cells = table.row(row)
    index, first = next((index, cell) for index, cell in enumerate(cells) if cell)
    if all(cells) or first.lower() in PLACEHOLDERS or _TOTAL.fullmatch(first.rstrip(":")):
        return False
    if any(map(is_figure, table.to_series(index)[row:].drop_nulls())):  # the table goes on
        return False
    if any(map(all, table[row:].iter_rows())):  # a whole row is no part of a footer
        return False
    above = table[max(row - SAMPLE_ROWS, 0) : row]
    column = above.to_series(index).drop_nulls()
    gap = any(not cell and not own.has_nulls() for cell, own in zip(cells, above, strict=True))
    return gap and len(column) > 1 and all(map(is_figure, column))


def _drop_totals(block: Block, part: Part) -> Block:
    last = dict(zip(block.cells.columns, block.cells.row(-1), strict=True))
    words = [name for name, cell in last.items() if cell and not NUMBER.fullmatch(cell)]
    numbers = [name for name, cell in last.items() if cell and name not in words]
    if len(words) != 1 or not _TOTAL.fullmatch(last[words[0]].rstrip(":")):
        return block
    above = block.cells.head(-1)

    def outgrows(name: str) -> bool:
        """Whether the cell is larger than any above it, as a sum or a count is and a label not."""
        values = block.cells[name].str.replace_all(",", ".").cast(pl.Float64, strict=False)
        return bool(values[-1] is None or (values.head(-1) < values[-1]).all())

    if above.is_empty() or (above[words[0]] == last[words[0]]).any():
        return block
    row = int(block.origins[-1])
    if not any(map(outgrows, numbers)):
        part.warn("read as data, though it may be a row of totals. If it is, delete it.", row)
        return block
    part.warn(f"skipped as a row of totals. To keep it, reword {last[words[0]]!r}.", row)
    return Block(above, block.origins[:-1], block.done)
