"""Parquet, read page by page, since one row group may be larger than memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import unquote

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from lidstone.files.arrow import frame_of
from lidstone.files.part import Block, Part
from lidstone.files.stream import File

_BLOCK_BYTES = 16 << 20


class Parquet(Part):
    def __init__(self, file: File) -> None:
        super().__init__(file.name, file.size)
        self.file = file.unpacked()
        with self._open() as parquet:
            stored = parquet.schema_arrow
        self.check_width(len(stored))
        if len(set(stored.names)) < len(stored):
            raise self.error("two of its columns have the same name. Rename one.")
        self.stored = {
            name: pl.String() if dtype in (pl.Categorical, pl.Enum) else dtype
            for name, dtype in frame_of(pa.Table.from_batches([], stored)).schema.items()
            if not name.startswith("__index_level_")  # pandas' row numbers
        }
        # Spark's partitionBy moves a column out of the files, into folders named column=value.
        self.partitions: dict[str, str | None] = {}
        for folder in reversed(file.path.parent.parts):
            name, equals, value = map(unquote, folder.partition("="))
            if not equals:
                break
            self.partitions[name] = None if value == "__HIVE_DEFAULT_PARTITION__" else value
        moved = {name: pl.String() for name in self.partitions if name not in self.stored}
        self.schema = self.stored | moved

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        try:
            with pq.ParquetFile(self.file.path, pre_buffer=False, buffer_size=1 << 20) as parquet:
                yield parquet
        except (pa.ArrowException, OSError) as error:
            raise self.error(f"it is damaged, or is not Parquet ({error}).") from error

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        stored = [name for name in columns if name in self.stored] or list(self.stored)[:1]
        constants = {
            name: pl.lit(self.partitions[name], pl.String)
            for name in columns
            if name not in self.stored
        }
        with self._open() as parquet:
            row, total = 0, parquet.metadata.num_rows
            for group in range(parquet.num_row_groups):
                rows = _rows_per_block(parquet, group, stored)
                for batch in parquet.iter_batches(rows, [group], stored):
                    origins = range(row + 1, row + len(batch) + 1)
                    row += len(batch)
                    yield Block(frame_of(batch).with_columns(**constants), origins, row / total)


def _rows_per_block(parquet: pq.ParquetFile, group: int, columns: list[str]) -> int:
    # The stored size understates repeated texts, which are kept once, so some rows are weighed too.
    about = parquet.metadata.row_group(group)
    probe = next(parquet.iter_batches(64, [group], columns), None)
    if not probe:
        return 1
    row_bytes = max(about.total_byte_size / about.num_rows, probe.nbytes / len(probe), 1)
    return max(int(_BLOCK_BYTES / (row_bytes + 8 * len(columns))), 1)
