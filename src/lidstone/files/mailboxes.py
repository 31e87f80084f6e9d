"""How messages are stored: what looks like one, where an mbox splits, and Maildirs."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from lidstone.errors import LidstoneError
from lidstone.files.stream import CHUNK_BYTES, Chunk, File

KEPT_BYTES = 10 << 20  # more of a message than is parsed, even with Windows line ends
_HEAD_BYTES = 1 << 16
_BOM = b"\xef\xbb\xbf"
_PACKED = (b"\xfd7zXZ\0", b"\x04\x22\x4d\x18", b"Dovecot-LZ4", b"CRYPTED\x03\x07")
_NAME = rb"[!-9;-~]{1,100}:"
_FIELD = _NAME + rb".*\n(?:[ \t].*\n)*+"
_USUAL = rb"(?i:from|to|subject|date|received|return-path|message-id|content-type):"
# A line that starts "From " and has mail headers below it, or has no words but a sender and date.
# The `mailbox` module takes any such line, and so cuts up a lone message from a delivery agent.
_ENVELOPE = re.compile(
    rb"\nFrom (?=.{0,300}\n(?:%b){0,100}?%b|(?:[ -]*|.{0,300}\d:\d\d.{0,40}\d{4}.{0,40})\r?\n%b"
    rb"|(?:[ -]*|\S+ +\w{3} \w{3} [ \d]\d [\d:]{8} \d{4})\r?\n\r?\n)" % (_FIELD, _USUAL, _NAME)
)
_HEADER_BLOCK = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:From .*\n)?((?:%b)*)" % _FIELD)
_DELETED = re.compile(
    rb"^(?:X-Mozilla-Status: *\w{3}[89a-f]\b"  # Thunderbird: expunged
    rb"|X-Mozilla-Status2: *\w\w[2367abef]\w{5}\b"  # Thunderbird: deleted on the server
    rb"|X-Status: *[AFT]*D[AFT]*\s*$"  # Mutt, Pine and Dovecot
    rb"|X-IMAP: *\d+ \d+)",  # no message, but the folder's own data
    re.I | re.M,
)
_FLAGS = re.compile(r"[:;!]2,([A-Za-z]*)$")  # where a name cannot hold a colon, ; or ! stands in


def header_block(head: bytes) -> bytes:
    """The headers with which the data starts, if any."""
    block = _HEADER_BLOCK.match(head[:_HEAD_BYTES])
    return block[1] if block else b""


def looks_like_mail(head: bytes) -> bool:
    usual = set(re.findall(b"(?m)^" + _USUAL, header_block(head)))
    return len(usual) > 1 or bool(_ENVELOPE.match(b"\n" + _start(head)))


def check_text(raw: bytes, place: str, piped: bool = False) -> None:
    """A pipeline needs a verdict on any rubbish, so only what is surely packed stops one."""
    is_utf16 = raw.startswith((b"\xff\xfe", b"\xfe\xff"))
    binary = b"\0" in raw[:1000].rstrip(b"\0") and not is_utf16 and not header_block(raw)
    if raw.startswith(_PACKED) or (binary and not piped):
        raise LidstoneError(
            f"{place}: it is not text, so it is no message. Unpack or decrypt it, or move it away."
        )


def is_mbox(data: bytes) -> bool:
    return _start(data).startswith(b"From ")


def holds_several(data: bytes) -> bool:
    return is_mbox(data) and bool(_ENVELOPE.search(_start(data)))


def is_deleted(raw: bytes) -> bool:
    """Whether a message of an mbox only waits for the file to be compacted."""
    return bool(_DELETED.search(header_block(raw)))


def _start(data: bytes) -> bytes:
    return data.removeprefix(_BOM).lstrip()


def messages(file: File, split: bool) -> Iterator[Chunk]:
    """The file as one message, or split at its envelope lines if it starts with one."""
    with file.open() as (stream, done):
        data = _start(stream.read(KEPT_BYTES))
        more = split and is_mbox(data)
        classic_mac = b"\n" not in data and b"\r" in data[:-1]
        while more:
            start, data = 0, data.replace(b"\r", b"\n") if classic_mac else data
            for envelope in _ENVELOPE.finditer(data):
                yield Chunk(data[start : envelope.start()], False, done())
                start = envelope.start() + 1
            data = data[start:]
            if len(data) > 2 * KEPT_BYTES + _HEAD_BYTES:  # of the rest, only the end matters
                data = data[:KEPT_BYTES] + data[-_HEAD_BYTES:]
            chunk = stream.read(CHUNK_BYTES)
            data, more = data + chunk, bool(chunk)
        yield Chunk(data, True, 1.0)


def is_maildir(folder: Path) -> bool:
    """A copy may lack the folders that were empty."""
    if not (folder / "cur").is_dir():
        return False
    names = {one.name for one in folder.iterdir() if one.is_dir() and one.name[0] != "."}
    return "new" in names or names <= {"cur", "tmp"}


def in_maildir(folder: Path) -> bool:
    """Whether this is one of the two folders in which a Maildir keeps messages."""
    return folder.name in ("cur", "new") and is_maildir(folder.parent)


def is_trashed(path: Path) -> bool:
    flags = _FLAGS.search(path.name)
    return flags is not None and "T" in flags[1]


class Removed(LidstoneError):
    """A message has left its Maildir since the folder was listed."""


class MaildirFile(File):
    """A message that is followed when a mail program renames it, as it does to mark it read."""

    def __init__(self, path: Path, listing: dict[tuple[Path, str], Path]) -> None:
        super().__init__(path)
        self._listing = listing  # shared, so that renaming all messages costs one more listing

    @cached_property
    def size(self) -> int:
        with suppress(FileNotFoundError):  # it serves only to show progress
            return self.path.stat().st_size
        return 0

    @contextmanager
    def open(self) -> Iterator[tuple[BinaryIO, Callable[[], float]]]:
        with ExitStack() as stack:
            while True:
                try:
                    opened = stack.enter_context(super().open())
                    break
                except LidstoneError as error:
                    if not isinstance(error.__cause__, FileNotFoundError):
                        raise
                    self._follow()
            yield opened

    def head(self, size: int = _HEAD_BYTES) -> bytes:
        with suppress(Removed):
            return super().head(size)
        return b""

    def _follow(self) -> None:
        key = _key(self.path)
        if self._listing.get(key, self.path) == self.path:
            for folder in (key[0] / "new", key[0] / "cur"):  # in the order in which messages move
                with suppress(OSError):
                    self._listing |= {_key(path): path for path in folder.iterdir()}
        if self._listing.get(key, self.path) == self.path:
            raise Removed(
                f"{self.name} was removed while its folder was read. Run again, or read a copy."
            )
        self.path = self._listing[key]


def _key(path: Path) -> tuple[Path, str]:
    maildir = Path(os.path.abspath(path)).parent.parent  # noqa: PTH100 (links are not followed)
    return maildir, _FLAGS.sub("", path.name)
