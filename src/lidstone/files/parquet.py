"""Parquet, read page by page, since one row group may be larger than memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from json import JSONDecodeError

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from polars.exceptions import PanicException

from lidstone.files.arrow import frame_of
from lidstone.files.part import Block, Options, Part, fold
from lidstone.files.stream import File

_BLOCK_BYTES = 16 << 20


class Parquet(Part):
    def __init__(self, file: File, options: Options) -> None:
        super().__init__(file.name, file.size)
        self.file = file.unpacked()
        with self._open() as parquet:
            stored = parquet.schema_arrow
            index = (stored.pandas_metadata or {}).get("index_columns", [])
            self.check_width(len(stored))
            if len(set(stored.names)) < len(stored):
                raise self.error("two of its columns have the same name. Rename one.")
            empty = _frame(pa.Table.from_batches([], stored))
        self.schema = {
            name: pl.String() if dtype in (pl.Categorical, pl.Enum) else dtype
            for name, dtype in empty.schema.items()
            if not name.startswith("__index_level_")  # pandas' row numbers
        }
        for name in list(self.schema):
            if name in index and fold(name) not in options.sought:
                del self.schema[name]
                self.tell(
                    f"left out {name!r}, pandas' index. To keep it, save after reset_index()."
                )
        if not self.schema:
            raise self.error("it has no columns.")

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        try:
            # Spark's INT96 times would wrap round as nanoseconds, which end in the year 2262.
            with pq.ParquetFile(
                self.file.path,
                pre_buffer=False,
                buffer_size=1 << 20,
                coerce_int96_timestamp_unit="us",
            ) as parquet:
                yield parquet
        except (pa.ArrowException, OSError, UnicodeError, JSONDecodeError, PanicException) as error:
            raise self.error(f"it is damaged, or is not Parquet ({error}).") from error

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        stored = list(columns)
        with self._open() as parquet:
            row, total = 0, parquet.metadata.num_rows
            for group in range(parquet.num_row_groups):
                rows = _rows_per_block(parquet, group, stored)
                for batch in parquet.iter_batches(rows, [group], stored):
                    origins = range(row + 1, row + len(batch) + 1)
                    row += len(batch)
                    yield Block(_frame(batch), origins, row / total)


def _frame(rows: pa.Table | pa.RecordBatch) -> pl.DataFrame:
    """Polars panics at bytes that are not UTF-8, which a file's metadata may rightly hold."""
    return frame_of(rows.replace_schema_metadata())


def _rows_per_block(parquet: pq.ParquetFile, group: int, columns: list[str]) -> int:
    # The stored size understates repeated texts, which are kept once, so some rows are weighed too.
    about = parquet.metadata.row_group(group)
    probe = next(parquet.iter_batches(64, [group], columns), None)
    if not probe:
        return 1
    row_bytes = max(about.total_byte_size / about.num_rows, probe.nbytes / len(probe), 1)
    return max(int(_BLOCK_BYTES / (row_bytes + 8 * len(columns))), 1)
