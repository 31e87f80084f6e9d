"""One input file as bytes: spooled if it is a pipe, decompressed, and recoded as UTF-8."""

import io
import shutil
import tempfile
import weakref
from codecs import BOM_UTF8, getincrementaldecoder
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NamedTuple

import pyarrow as pa

from lidstone.errors import LidstoneError, setting
from lidstone.files.part import Options, Part

HEAD_BYTES = 1 << 20
CHUNK_BYTES = 4 << 20
MAX_ROW_BYTES = 32 << 20
STANDARD_INPUT = "standard input"

CODECS = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd", ".bz2": "bz2"}
_SIGNATURES = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"1AY&SY": "bz2"}
_EXTENSIONS = {
    "csv": [".csv"],
    "tsv": [".tsv", ".tab"],
    "jsonl": [".jsonl", ".ndjson", ".json"],
    "parquet": [".parquet", ".pq"],
    "excel": [".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"],
    "arff": [".arff"],
    "mail": [".eml"],
    "mbox": [".mbox"],
}


def named_format(path: Path) -> str | None:
    """The format that a file's extension announces."""
    suffix = (path.with_suffix("") if path.suffix.lower() in CODECS else path).suffix.lower()
    return next((name for name, suffixes in _EXTENSIONS.items() if suffix in suffixes), None)


def guess_encoding(sample: bytes) -> str:
    if sample.isascii() and b"\x1b$" not in sample:  # ISO-2022 is written in ASCII
        return "utf-8"
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    guess = chardet.detect(sample, encoding_era=era, prefer_superset=True, max_bytes=HEAD_BYTES)
    return guess["encoding"] or "utf-8"


def _is_utf8(start: bytes) -> bool:
    """Whether it plainly is, which is known sooner than chardet is imported."""
    try:
        getincrementaldecoder("utf-8")().decode(start)
    except UnicodeDecodeError:
        return False
    return not (start.startswith(BOM_UTF8) or b"\0" in start or b"\x1b" in start)


def _is_damaged_utf8(sample: bytes) -> bool:
    """Whether whole UTF-8 sequences match stray bytes in number, as they do not by chance."""
    text = sample.decode(errors="ignore")
    return len(text) - len(text.encode("ascii", "ignore")) >= len(sample) - len(text.encode()) > 0


class File:
    """An input that can be read many times. `name` is what messages call it."""

    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path, self.name = path, name or str(path)

    @classmethod
    def spool(cls, stream: BinaryIO, name: str) -> File:
        """Copy a stream to a temporary file that lasts as long as the result."""
        descriptor, path = tempfile.mkstemp(prefix="lidstone-")
        file = cls(Path(path), name)
        weakref.finalize(file, file.path.unlink, missing_ok=True)
        with io.FileIO(descriptor, "w") as raw, io.BufferedWriter(raw) as copy:
            shutil.copyfileobj(stream, copy)
        return file

    @cached_property
    def size(self) -> int:
        return self.path.stat().st_size

    @contextmanager
    def open(self) -> Iterator[tuple[BinaryIO, Callable[[], float]]]:
        """Yield the decompressed bytes, and a function that gives the share consumed."""
        try:
            with self.path.open("rb") as raw:
                start = raw.peek(10)
                start = start[4:] if start.startswith(b"BZh") else start
                codec = next((c for mark, c in _SIGNATURES.items() if start.startswith(mark)), None)
                stream = pa.CompressedInputStream(raw, codec) if codec else raw
                yield stream, lambda: raw.tell() / max(self.size, raw.tell(), 1)
        except OSError as error:
            reason = error.strerror or f"it is damaged or cut short ({error})"
            raise LidstoneError(f"Cannot read {self.name}: {reason}.") from error

    def head(self, size: int = HEAD_BYTES) -> bytes:
        with self.open() as (stream, _):
            return stream.read(size)

    def unpacked(self) -> File:
        """The same content without compression, for formats that need to seek."""
        with self.open() as (stream, _):
            return self if stream.seekable() else File.spool(stream, self.name)


class Chunk(NamedTuple):
    data: bytes
    last: bool
    done: float


class RowTooLong(Exception):
    """The row after the last chunk passes the limit. The reader of the chunks knows its number."""


class TextPart(Part):
    """A part that is one file of text."""

    def __init__(self, file: File, options: Options) -> None:
        super().__init__(file.name, file.size)
        self.file, self.options = file, options
        head = file.head()
        self.encoding = options.encoding or ("utf-8" if _is_utf8(head) else guess_encoding(head))
        if options.encoding or self.encoding.lower().startswith("utf"):
            return
        if _is_damaged_utf8(head):
            self.encoding = "utf-8"  # so that the reader refuses the bad byte, with its row
        else:
            self.tell(
                f"read as {self.encoding}. If letters look wrong, give {setting('encoding')}."
            )

    def chunks(self, cut: Callable[[bytes], int], size: int | None = None) -> Iterator[Chunk]:
        """UTF-8 in pieces of whole rows. `cut` says where the last whole row of some data ends."""
        size = size or CHUNK_BYTES
        with self.file.open() as (stream, done):
            if self.encoding.lower() not in ("utf-8", "utf8", "utf-8-sig"):
                stream = pa.transcoding_input_stream(pa.input_stream(stream), self.encoding, "utf8")
            try:
                data = _without_marks(stream.read(size))
                while more := stream.read(size):
                    if end := cut(data):
                        yield Chunk(data[:end], False, done())
                    elif len(data) > MAX_ROW_BYTES:
                        raise RowTooLong
                    data = _without_marks(data[end:] + more)
                yield Chunk(data, True, 1.0)
            except UnicodeError as error:
                raise self.undecodable() from error

    def too_long(self, row: int) -> LidstoneError:
        return self.error(
            f"the row is longer than the limit of {MAX_ROW_BYTES >> 20} MB. "
            "Look for a quote that is never closed, or shorten the row.",
            row,
        )

    def undecodable(self, row: int | None = None) -> LidstoneError:
        return self.error(
            f"the text is not valid {self.encoding}. "
            f"Name its encoding, such as {setting('encoding', 'cp1252')}.",
            row,
        )


def _without_marks(data: bytes) -> bytes:
    """Files joined with `cat` have a byte-order mark wherever one of them starts."""
    if BOM_UTF8[:1] not in data:  # one byte is found much sooner than three
        return data
    return data.removeprefix(BOM_UTF8).replace(b"\n" + BOM_UTF8, b"\n")


def last_line_end(data: bytes, stop: int | None = None) -> int:
    stop = stop or len(data)
    # A final carriage return may be the first half of a Windows line end.
    return data.rfind(b"\n", 0, stop) + 1 or data.rfind(b"\r", 0, stop - 1) + 1
