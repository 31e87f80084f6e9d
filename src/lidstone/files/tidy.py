"""The rows of a grid that are no data: empty ones, repeated headers and a last row of totals."""

import re
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from lidstone.files.layout import NUMBER, Layout
from lidstone.files.part import Block, Part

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
    held = None  # only the last block can end in totals
    for block in blocks:
        if len(layout.names) > 1:
            block = _drop_headers(_drop_empty(_name(block, layout, part), part), layout, part)
        else:
            block = _name(block, layout, part)
        if block.cells.height:
            if held:
                yield held
            held = block
    if held and len(layout.names) > 1:
        yield _drop_totals(held, part)
    elif held:
        # In a list of texts an empty line is an empty text, so that output lines up with input.
        yield _keep(held, held.cells.to_series().is_not_null().cum_sum(reverse=True) > 0)


def _keep(block: Block, mask: pl.Series) -> Block:
    return Block(block.cells.filter(mask), pl.Series(block.origins).filter(mask), block.done)


def _first(block: Block, mask: pl.Series) -> int:
    return int(block.origins[mask.arg_true()[0]])


def _name(block: Block, layout: Layout, part: Part) -> Block:
    named = []
    for name, cells in zip(layout.names, block.cells.get_columns(), strict=True):
        if name is not None:
            named.append(cells.alias(name))
        elif cells.null_count() < len(cells):
            part.warn(
                "left out cells in columns that have no name and are almost empty. "
                "To keep them, name them in the header.",
                _first(block, cells.is_not_null()),
            )
    return block._replace(cells=pl.DataFrame(named))


def _drop_empty(block: Block, part: Part) -> Block:
    if not all(cells.has_nulls() for cells in block.cells):
        return block
    empty = block.cells.select(pl.all_horizontal(pl.all().is_null())).to_series()
    if not empty.any():
        return block
    part.tell("skipped this empty row, and any later ones.", _first(block, empty))
    return _keep(block, ~empty)


def _drop_headers(block: Block, layout: Layout, part: Part) -> Block:
    """Files joined with `cat` repeat their header."""
    if layout.header is None or block.cells.width < 2:
        return block
    titles = [title for title, name in zip(layout.header, layout.names, strict=True) if name]
    repeated = pl.Series([True])
    for title, cells in zip(titles, block.cells, strict=True):
        repeated = (cells == title if title else cells.is_null()) & repeated
        if not repeated.any():
            return block
    part.tell("skipped this repeat of the header, and any later ones.", _first(block, repeated))
    return _keep(block, ~repeated.fill_null(False))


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
