"""What every format has in common: a part of the input that yields blocks of rows."""

from __future__ import annotations  # or a class's fields would import what is lazy

import json
import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lidstone.errors import LidstoneError, notices
from lidstone.lazy import pl

MAX_COLUMNS = 100_000
Schema = dict[str, "pl.DataType"]


@dataclass(frozen=True)
class Options:
    """What the user said about the input. None leaves the choice to the reader."""

    format: str | None = None
    separator: str | None = None
    quote: bool | None = None
    header: bool | None = None
    names: Sequence[str] | None = None
    skip_rows: int | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    expected: Sequence[str] = ()

    @property
    def sought(self) -> set[str]:
        """The folded names by which a header is recognised."""
        return {fold(name) for name in (*self.expected, *(self.names or ()))}


class Block(NamedTuple):
    cells: pl.DataFrame
    origins: Sequence[int] | Sequence[str] | pl.Series  # per row: its number, or its whole place
    done: float  # share of the part read so far


class Part(ABC):
    """One file, or one folder of documents."""

    schema: Schema
    label: str | None = None
    texts: Sequence[str] = ()

    def __init__(self, name: str, size: int) -> None:
        self.name, self.size = name, size
        self._told: set[str] = set()

    @abstractmethod
    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        """Read from the start. A block holds at least `columns`."""

    def place(self, origin: int | str) -> str:
        return origin if isinstance(origin, str) else f"{self.name}, row {origin:,}"

    def error(self, problem: str, row: int | None = None) -> LidstoneError:
        return LidstoneError(f"{self.place(row or self.name)}: {problem}")

    def tell(self, message: str, row: int | None = None, level: int = logging.INFO) -> None:
        """Give a notice once, however many rows and passes it applies to."""
        if message not in self._told:
            self._told.add(message)
            notices.log(level, f"{self.place(row or self.name)}: {message}")

    def warn(self, message: str, row: int | None = None) -> None:
        self.tell(message, row, logging.WARNING)

    def check_width(self, width: int) -> None:
        if width > MAX_COLUMNS:
            raise self.error(f"it has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")


class Given(Part):
    """Texts that are already in memory. They are numbered from 1, under `name`."""

    def __init__(self, name: str, cells: pl.DataFrame) -> None:
        super().__init__(name, cells.height)
        self.schema, self.texts, self._cells = dict(cells.schema), cells.columns, cells

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        yield Block(self._cells, range(1, self.size + 1), 1.0)


def fold(name: str) -> str:
    """A column's name without the differences of case, spacing, _ and -. A bare - stays itself."""
    return (re.sub(r"[\s_-]+", "", name) or name.strip()).casefold()


def common_type(dtypes: Iterable[pl.DataType]) -> pl.DataType:
    """The one type in which a column is read from all blocks and files."""
    kinds = {dtype for dtype in dtypes if dtype != pl.Null}
    if len(kinds) == 1:
        return kinds.pop()
    if kinds and all(dtype.is_numeric() for dtype in kinds):
        whole = all(dtype.is_integer() for dtype in kinds)
        if not whole:
            return pl.Float64()
        return pl.Int128() if kinds & {pl.UInt64(), pl.Int128()} else pl.Int64()
    return pl.String() if kinds else pl.Null()


def as_json(column: pl.Series) -> pl.Series:
    """Lists and records as text."""
    texts = [
        None if cell is None else json.dumps(cell, ensure_ascii=False, default=str)
        for cell in column.to_list()
    ]
    return pl.Series(column.name, texts, dtype=pl.String)
