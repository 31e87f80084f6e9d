"""Frames to CSV, TSV, JSON Lines or Parquet, a batch at a time."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import polars as pl
import pyarrow as pa

from lidstone.errors import LidstoneError
from lidstone.files.atomic import atomic, refuse_overwrite
from lidstone.files.part import as_json
from lidstone.files.stream import CODECS, named_format
from lidstone.files.terminal import printable

Write = Callable[[pl.DataFrame], None]

OUTPUT_FORMATS = ("csv", "tsv", "jsonl", "parquet")
_FORMULA = r"^\s*[=+\-@]"
_NUMBER_OR_SIGN = r"^\s*(?:[+\-][\d.,]+(?:[eE][+\-]?\d+)?%?|[+\-]+|-inf)\s*$"


@contextmanager
def writer(
    path: Path | None, *, format: str | None = None, inputs: Sequence[Path] = ()
) -> Iterator[Write]:
    """Yield a function that appends a frame to `path`, or to standard output for None or "-"."""
    path = Path("/dev/stdout") if path is None or str(path) == "-" else path
    format = format or named_format(path) or "csv"
    if format not in OUTPUT_FORMATS:
        raise LidstoneError(
            f"Cannot write {format!r} output. Choose one of {', '.join(OUTPUT_FORMATS)}."
        )
    refuse_overwrite(path, inputs)
    with atomic(path) as file:
        if format == "parquet":
            yield from _parquet(file)
        else:
            yield _text(file, format, CODECS.get(path.suffix.lower()))


def _parquet(file: BinaryIO) -> Iterator[Write]:
    import pyarrow.parquet as pq

    if file.isatty():
        raise LidstoneError("Parquet cannot be shown on a terminal. Name a file with -o.")
    sink = None

    def write(frame: pl.DataFrame) -> None:
        nonlocal sink
        table = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
        sink = sink or pq.ParquetWriter(file, table.schema, compression="zstd")
        sink.write_table(table)

    try:
        yield write
        if sink is None:
            write(pl.DataFrame())
    finally:
        if sink is not None:
            sink.close()


def _text(file: BinaryIO, format: str, codec: str | None) -> Write:
    first = True

    def write(frame: pl.DataFrame) -> None:
        nonlocal first
        # Rendered in memory, so that a closed pipe reaches the caller as BrokenPipeError.
        rendered = io.BytesIO()
        frame = frame.with_columns(_as_text(column, format) for column in frame)
        if format == "jsonl":
            frame.write_ndjson(rendered)
        else:
            frame.columns = _defuse(pl.Series(frame.columns, dtype=pl.String)).to_list()
            separator = "\t" if format == "tsv" else ","
            frame.write_csv(rendered, include_header=first, separator=separator)
        data = rendered.getvalue()
        if file.isatty():
            data = printable(data.decode()).encode()
        file.write(_compress(data, codec) if codec else data)
        file.flush()
        first = False

    return write


def _compress(data: bytes, codec: str) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, codec) as stream:
        stream.write(data)
    return bytes(sink.getvalue())


def _as_text(column: pl.Series, format: str) -> pl.Series:
    """The column in a type that the format can hold."""
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    if format == "jsonl":
        return column
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    if column.dtype.is_nested():
        return as_json(column)
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        return _defuse(column.cast(pl.String))
    return column


def _defuse(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    live = cells.str.contains(_FORMULA)
    if not live.any():
        return cells
    live &= ~cells.str.contains(_NUMBER_OR_SIGN)
    return ("'" + cells).zip_with(live, cells).alias(cells.name)
