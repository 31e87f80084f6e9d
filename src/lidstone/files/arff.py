"""Weka's and OpenML's ARFF, dense or sparse."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import arff
import polars as pl

from lidstone.errors import LidstoneError
from lidstone.files.part import Block, Options
from lidstone.files.stream import File, RowTooLong, TextPart, last_line_end
from lidstone.files.tidy import trim

_BLOCK_CELLS = 1 << 18
_ATTRIBUTE = re.compile(r"""\s*@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(.*)""", re.I)
# The library has no dates, and cuts the fraction off an integer, which Weka keeps.
_READ_AS = {"date": "string", "integer": "numeric"}


class Arff(TextPart):
    def __init__(self, file: File, options: Options) -> None:
        super().__init__(file, options)
        with self._open() as (content, _):
            self.schema = {
                name: pl.Float64() if kind in ("NUMERIC", "REAL") else pl.String()
                for name, kind in content["attributes"]
            }
        self.check_width(len(self.schema))

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        with self._open() as (content, lines):
            numbered = ((row, lines.number) for row in content["data"])
            while batch := list(islice(numbered, _BLOCK_CELLS // len(self.schema) + 1)):
                rows, origins = zip(*batch, strict=True)
                cells = pl.DataFrame(rows, self.schema, orient="row")
                tidied = [trim(c) if c.dtype == pl.String else c for c in cells]
                yield Block(pl.DataFrame(tidied), origins, lines.done)

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, _Lines]]:
        lines = _Lines(self)
        try:
            yield arff.load(iter(lines), return_type=arff.DENSE_GEN), lines
        except RowTooLong:
            raise self.too_long(lines.number + 1) from None
        except UnicodeDecodeError:
            raise self.undecodable(lines.number) from None
        except (arff.ArffException, ValueError, IndexError, TypeError) as error:
            if isinstance(error, LidstoneError):
                raise
            if not lines.number:
                raise self.error("it is empty.") from None
            raise self.error(
                "the line is not valid ARFF. Attributes need different names and a type other than "
                "relational, and rows need a value of the declared type for each.",
                lines.number,
            ) from error


class _Lines:
    """The lines as the library takes them, and how far it has read."""

    def __init__(self, part: TextPart) -> None:
        self.part, self.number, self.done = part, 0, 0.0

    def __iter__(self) -> Iterator[str]:
        for chunk in self.part.chunks(last_line_end):
            self.done = chunk.done
            for raw in chunk.data.splitlines():
                self.number += 1
                line = raw.decode().strip()
                if match := _ATTRIBUTE.match(line):
                    kind = _READ_AS.get(re.split(r"\s", match[2].lower())[0], match[2])
                    line = f"@attribute {match[1]} {kind}"
                yield "@relation table" if line.lower().startswith("@relation") else line
