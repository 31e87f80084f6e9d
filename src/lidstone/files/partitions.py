"""Partitions, which move a column out of the files, into folders named `column=value`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from lidstone.files.part import Block, Part

Values = dict[str, str | None]


def partition_values(path: Path) -> Values:
    values: Values = {}
    for folder in reversed(path.parent.parts):
        name, equals, value = map(unquote, folder.partition("="))
        if not (name and equals):
            break
        values[name] = None if value == "__HIVE_DEFAULT_PARTITION__" else value
    return values


class Partition(Part):
    """A table file, with the columns that its folders stand for."""

    def __init__(self, part: Part, values: Values) -> None:
        super().__init__(part.name, part.size)
        self.part, self.label, self.texts = part, part.label, part.texts
        self.moved = {name: value for name, value in values.items() if name not in part.schema}
        self.schema = part.schema | {name: pl.String() for name in self.moved}

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        stored = [name for name in columns if name not in self.moved]
        constants = [pl.lit(value, pl.String).alias(name) for name, value in self.moved.items()]
        for block in self.part.blocks(stored or list(self.part.schema)[:1]):
            yield block._replace(cells=block.cells.with_columns(constants))
