"""JSON Lines. Any line may bring a new key or type, so opening one reads it through."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

import polars as pl

from lidstone.files.part import Block, Options, Schema, common_type
from lidstone.files.stream import File, RowTooLong, TextPart, last_line_end

# Python's `json` writes NaN and Infinity, which JSON lacks.
_STRING_OR_CONSTANT = re.compile(rb'"(?:[^"\\\n]++|\\.)*+"?|-?(?:NaN|Infinity)')
_CONSTANTS = {b"NaN": b"null", b"-NaN": b"null", b"Infinity": b'"inf"', b"-Infinity": b'"-inf"'}


class JsonLines(TextPart):
    def __init__(self, file: File, options: Options) -> None:
        super().__init__(file, options)
        if file.head(100).lstrip().startswith(b"["):
            raise self.error("it is a JSON array. Write one object to a line, as jq -c '.[]' does.")
        seen = defaultdict(set)
        for block in self._read(None):
            for name, dtype in block.cells.schema.items():
                seen[name].add(dtype)
            self.check_width(len(seen))
        if not seen:
            raise self.error("it is empty.")
        self.schema = {name: common_type(dtypes) for name, dtypes in seen.items()}

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        return self._read({name: self.schema[name] for name in columns})

    def _read(self, schema: Schema | None) -> Iterator[Block]:
        row = 1
        try:
            for data, _, done in self.chunks(last_line_end):
                data = data if b"\n" in data else data.replace(b"\r", b"\n")
                if not data.strip():
                    row += data.count(b"\n")
                    continue
                try:
                    cells = self._parse(data, schema)
                except pl.exceptions.PolarsError as error:
                    raise self._fault(data, row, error) from None
                origins: Sequence[int] = range(row, row + data.count(b"\n") + (data[-1:] != b"\n"))
                row += len(origins)
                if len(origins) != cells.height:
                    lines = zip(origins, data.split(b"\n"), strict=False)
                    origins = [number for number, line in lines if line.strip()]
                yield Block(cells, origins, done)
        except RowTooLong:
            raise self.too_long(row) from None

    def _parse(self, data: bytes, schema: Schema | None) -> pl.DataFrame:
        try:
            return pl.read_ndjson(data, schema=schema) if schema else self._infer(data)
        except pl.exceptions.PolarsError:
            mended = _STRING_OR_CONSTANT.sub(lambda m: _CONSTANTS.get(m[0], m[0]), data)
            if mended == data:
                raise
            return self._parse(mended, schema)

    def _infer(self, data: bytes) -> pl.DataFrame:
        schema = pl.scan_ndjson(data, infer_schema_length=None).collect_schema()
        self.check_width(len(schema))
        with suppress(pl.exceptions.ComputeError):
            return pl.read_ndjson(data, schema=schema)
        # Polars infers a type for some mixtures, such as true and 2, that it then cannot read.
        cells = pl.read_ndjson(data, schema=dict.fromkeys(schema, pl.String))
        for name, dtype in schema.items():
            with suppress(pl.exceptions.ComputeError):
                cells = cells.with_columns(pl.read_ndjson(data, schema={name: dtype}))
        return cells

    def _fault(self, data: bytes, first: int, cause: Exception) -> Exception:
        for row, line in enumerate(data.split(b"\n"), first):
            try:
                if not line.strip() or isinstance(json.loads(line), dict):
                    continue
            except UnicodeDecodeError:
                return self.undecodable(row)
            except ValueError, RecursionError:
                pass
            return self.error("the line is not one valid JSON object. Mend or delete it.", row)
        return self.error(f"it cannot be read as JSON Lines ({cause}).")
