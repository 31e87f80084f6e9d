"""Any number of inputs as one table that can be read many times, a batch at a time."""

import glob
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from lidstone.errors import LidstoneError, notices, setting
from lidstone.files.formats import DOCUMENT_FORMATS, TABLE_FORMATS, open_file, open_folder
from lidstone.files.memory import Held, spooled
from lidstone.files.part import Block, Options, Part, as_json, common_type, fold
from lidstone.files.stream import STANDARD_INPUT, File
from lidstone.files.terminal import printable

BATCH_BYTES = 16 << 20
_STDIN = Path("/dev/stdin")  # as a path, it also guards a file that the shell redirected


def read(
    *data: str | os.PathLike[str] | Held,
    format: str | None = None,
    separator: str | None = None,
    quote: bool | None = None,
    header: bool | None = None,
    names: Sequence[str] | None = None,
    skip_rows: int | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    expected: Sequence[str] = (),
) -> Source:
    """Open files, globs, folders or "-" (standard input) as one table.

    Mail may also be given as bytes, an `email.message.Message` or a binary file object.

    Parameters
    ----------
    format : str, optional
        csv, tsv, spaces, hive, arff, lines, fasttext, jsonl, parquet, excel, text, mail or mbox.
    separator, quote, encoding : optional
        How a text file is written. `quote=False` reads quotes as ordinary characters.
    header, names, skip_rows : optional
        Whether there is a header, names to use instead, and the number of rows above the table.
    sheet : str or int, optional
        A workbook's sheet, by name or counting from 1.
    expected : sequence of str
        Column names that the caller needs, by which the header is recognised.

    Options left as None are inferred for each file.
    """
    options = Options(format, separator, quote, header, names, skip_rows, encoding, sheet, expected)
    _check(options)
    named = [item for item in data if isinstance(item, str | os.PathLike)]
    if data and not named:
        return Source([_held(item, number, options) for number, item in enumerate(data, 1)], [])
    if len(named) < len(data):
        raise LidstoneError("Give either paths or data in memory, not both in one call.")
    paths = once_each(path for item in named for path in _expand(os.fspath(item)))
    if not paths:
        raise LidstoneError("No data was given. Name a file, a folder, or - for standard input.")
    several_folders = sum(path.is_dir() for path in paths) > 1
    parts: list[Part] = []
    for path in paths:
        found = open_folder(path, options, several_folders) if path.is_dir() else [_file(path)]
        if isinstance(found, Part):
            parts.append(found)
            continue
        for file in found:
            parts.append(open_file(file, options, path.is_dir()))
            options = replace(options, expected=[*expected, *parts[0].schema])
    return Source(parts, paths)


def once_each(paths: Iterable[Path]) -> list[Path]:
    """Without those that name a file again, whose rows would count twice."""
    found: dict[str, Path] = {}
    for path in paths:
        if (real := os.path.realpath(path)) in found:
            notices.warning(f"{path} is named more than once, and is read once.")
        found.setdefault(real, path)
    return list(found.values())


class Source:
    """The rows of all inputs, in order, under the first input's column names."""

    def __init__(self, parts: list[Part], paths: list[Path]) -> None:
        self.paths = paths
        self.columns = list(parts[0].schema)
        self.label, self.texts = parts[0].label, list(parts[0].texts)
        self.progress = 0.0
        self.read_ahead = False  # whether a thread reads the next batch while one is in use
        self._added: dict[str, Callable[[Part, Block], Any]] = {}
        self._parts = [(part, _match_names(part, parts[0])) for part in parts]
        self._schema = {
            name: common_type(part.schema[own[name]] for part, own in self._parts)
            for name in self.columns
        }
        if any(part.schema.get(part.label or "") == pl.List(pl.String) for part in parts):
            self._schema[self.label or ""] = pl.List(pl.String)  # as in some of fastText's files
        # Where the latest rows came from. Keeping that for all rows would grow with the input.
        self._recent: deque[tuple[int, Part, Block]] = deque(maxlen=64)

    def label_all(self, column: str, label: str) -> None:
        """Give every row this label, in place of what that column may hold."""
        self.label = column
        self._add(column, lambda _, block: pl.repeat(label, block.cells.height, eager=True))

    def add_places(self, column: str) -> None:
        """Add a column that says where each row came from."""
        self._add(column, lambda part, block: [printable(part.place(o)) for o in block.origins])

    def _add(self, column: str, cells: Callable[[Part, Block], Any]) -> None:
        self._added[column], self._schema[column] = cells, pl.String()
        self.columns = list(self._schema)

    def rename(self, names: Mapping[str, str]) -> None:
        """Read columns under other names, given as old: new."""
        new = {name: names.get(name, name) for name in self.columns}
        if len(set(new.values())) < len(new):
            raise LidstoneError(f"{setting('rename')} gives two columns the same name.")
        self._parts = [(part, {new[n]: own[n] for n in own}) for part, own in self._parts]
        self._schema = {new[name]: dtype for name, dtype in self._schema.items()}
        self.columns, self.texts = list(self._schema), [new[name] for name in self.texts]
        self.label = self.label and new[self.label]

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pl.DataFrame]:
        """Read from the start, in frames of about 16 MB that are never empty."""
        columns = self.columns if columns is None else list(dict.fromkeys(columns))
        for name in columns:
            if name not in self._schema:
                raise LidstoneError(f"{self._parts[0][0].name} has no column {name!r}.")
        self.progress = 0.0
        batches = self._batches(columns or self.columns[:1])
        for frame, done in _ahead(batches) if self.read_ahead else batches:
            self.progress = done
            yield frame
        self.progress = 1.0

    def _batches(self, columns: list[str]) -> Iterator[tuple[pl.DataFrame, float]]:
        frames: list[pl.DataFrame] = []
        size = 0.0
        for frame, done in self._frames(columns):
            frames.append(frame)
            size += frame.estimated_size() + 16 * frame.height * frame.width  # a view per string
            if size >= BATCH_BYTES:
                frames, size = [pl.concat(frames, rechunk=False)], 0
                yield frames.pop(), done
        if frames:
            yield pl.concat(frames, rechunk=False), 1.0

    def collect(self) -> pl.DataFrame:
        """All rows in one frame."""
        return pl.concat([pl.DataFrame(schema=self._schema), *self.batches()])

    def place(self, row: int) -> str:
        """Where a user finds the data row with this index. A row read long ago is sought again."""
        frames = self._frames(self.columns[:1])
        while (place := self._recall(row)) is None:
            if next(frames, None) is None:
                raise IndexError(f"The input has no row {row}.")
        return place

    def _recall(self, row: int) -> str | None:
        for first, part, block in reversed(self._recent.copy()):
            if first <= row < first + len(block.origins):
                return part.place(block.origins[row - first])
        return None

    def _frames(self, columns: list[str]) -> Iterator[tuple[pl.DataFrame, float]]:
        total, before, row = sum(part.size for part, _ in self._parts) or 1, 0, 0
        for part, own in self._parts:
            stored = [own[name] for name in columns if name not in self._added]
            for block in part.blocks(stored or list(part.schema)[:1]):
                if block.cells.height:
                    self._recent.append((row, part, block._replace(cells=pl.DataFrame())))
                    row += block.cells.height
                    cells = [
                        pl.Series(name, self._added[name](part, block))
                        if name in self._added
                        else self._conform(block.cells[own[name]], name)
                        for name in columns
                    ]
                    frame = pl.DataFrame(dict(zip(columns, cells, strict=True)))  # a list loses ""
                    yield frame, (before + block.done * part.size) / total
            before += part.size

    def _conform(self, cells: pl.Series, name: str) -> pl.Series:
        dtype = self._schema[name]
        if cells.dtype == pl.String and dtype == pl.List(pl.String):
            cells = cells.reshape((-1, 1)).arr.to_list().list.drop_nulls()
        elif cells.dtype != dtype:
            nested = dtype == pl.String and cells.dtype.is_nested()
            cells = as_json(cells) if nested else cells.cast(dtype)
        return cells.alias(name)


def _ahead[T](items: Iterator[T]) -> Iterator[T]:
    """The same items, each fetched by a thread while the one before it is in use."""
    item = next(items, None)
    with ThreadPoolExecutor(1) as pool:
        while item is not None:
            coming = pool.submit(next, items, None)
            yield item
            item = coming.result()


def _check(options: Options) -> None:
    formats = (*TABLE_FORMATS, *DOCUMENT_FORMATS)
    if options.format not in (None, *formats):
        raise LidstoneError(
            f"{setting('format', options.format)} is not one of {', '.join(formats)}."
        )
    if not 0 <= (options.skip_rows or 0) <= 10**12:
        raise LidstoneError(f"{setting('skip_rows')} cannot be negative, or above a trillion.")
    try:
        "a".encode(options.encoding or "utf-8")
    except LookupError:
        raise LidstoneError(
            f"{setting('encoding', options.encoding)} is not known. Try utf-8, utf-16 or cp1252."
        ) from None


def _expand(item: str) -> list[Path]:
    if item == "-":
        return [_STDIN]
    path = Path(os.path.expanduser(item))  # noqa: PTH111 (Path's own raises on a name such as ~old)
    if item and os.path.lexists(path):  # a name such as "sales [2].csv" is no pattern
        return [path]
    found = sorted(glob.glob(str(path), recursive=True)) if item else []  # noqa: PTH207
    if not found:
        raise LidstoneError(f"No file or folder matches {item!r}.")
    # "**" lists folders as well as the files in them.
    return [Path(name) for name in found if "**" not in item or not Path(name).is_dir()]


def _file(path: Path) -> File:
    if path == _STDIN:
        return File.spool(sys.stdin.buffer, STANDARD_INPUT)
    if path.is_fifo():
        with path.open("rb") as pipe:
            return File.spool(pipe, str(path))
    if not path.is_file():
        raise LidstoneError(f"{path} is not a file, a folder or a pipe.")
    return File(path)


def _held(item: Any, number: int, options: Options) -> Part:
    file, format = spooled(item, f"input {number:,}")
    return open_file(file, replace(options, format=options.format or format))


def _match_names(part: Part, first: Part) -> dict[str, str]:
    """The part's own spelling of each column of the first part."""
    alike = {fold(name): name for name in part.schema if name not in first.schema}
    own = {n: n if n in part.schema else alike.pop(fold(n), None) for n in first.schema}
    missing = [name for name, spelling in own.items() if spelling is None]
    taken = set(own.values())
    spare = [name for name in part.schema if name not in taken]
    if missing or spare:
        if missing:
            difference = f"lacks the column {missing[0]!r} of"
        else:
            difference = f"has a column {spare[0]!r} that is not in"
        raise part.error(
            f"it {difference} {first.name}. Files read together need the same columns."
        )
    return {name: spelling for name, spelling in own.items() if spelling is not None}
