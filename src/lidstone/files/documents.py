"""Files that are rows in themselves: texts and messages, alone, in mailboxes or in folders."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from lidstone.errors import LidstoneError, setting
from lidstone.files.part import Block, Options, Part
from lidstone.files.stream import CHUNK_BYTES, MAX_ROW_BYTES, Chunk, File, guess_encoding
from lidstone.files.tidy import text_frame

_KEPT_BYTES = 10 << 20  # more of a message than is parsed, even with Windows line ends
# Stricter than the `mailbox` module, which splits a lone message at any line that starts "From ".
_ENVELOPE = re.compile(
    rb"\nFrom (?=[^\n]{0,300}\d:\d\d[^\n]{0,40}\d{4}[^\n]{0,40}\n[!-9;-~]{1,100}:)"
)
_HEADER_BLOCK = re.compile(rb"\s*(?:From .*\n)?((?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)+)")
_USUAL_HEADER = re.compile(
    rb"^(from|to|subject|date|received|return-path|message-id|content-type):", re.I | re.M
)


def looks_like_mail(head: bytes) -> bool:
    block = _HEADER_BLOCK.match(head)
    usual = set(_USUAL_HEADER.findall(block[1])) if block else set()
    return len(usual) > 1 or bool(_ENVELOPE.match(b"\n" + head))


class Document(NamedTuple):
    file: File
    label: str | None = None


class Documents(Part):
    """`format` is text or mail for one row to a file, or mbox where a file may hold several."""

    def __init__(self, name: str, documents: list[Document], format: str, options: Options) -> None:
        super().__init__(name, sum(document.file.size for document in documents))
        self.documents, self.format, self.encoding = documents, format, options.encoding
        self.texts = ("text",) if format == "text" else ("subject", "sender", "body", "headers")
        self.label = "label" if documents[0].label is not None else None
        self.schema = {column: pl.String() for column in (*self.texts, self.label) if column}

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        rows: list[Sequence[str | None]] = []
        places: list[str] = []
        held = before = 0
        for file, label in self.documents:
            for place, cells, done in self._rows(file):
                rows.append((*cells, label) if self.label else cells)
                places.append(place)
                held += sum(map(len, cells)) + 100
                if held > CHUNK_BYTES:
                    share = (before + done * file.size) / max(self.size, 1)
                    yield Block(text_frame(self.schema, rows), places, share)
                    rows, places, held = [], [], 0
            before += file.size
        if rows:
            yield Block(text_frame(self.schema, rows), places, 1.0)

    def _rows(self, file: File) -> Iterator[tuple[str, Sequence[str], float]]:
        if self.format == "text":
            yield file.name, [self._text(file)], 1.0
            return
        from lidstone.files.mail import message_cells

        # A file in a Maildir is one message, whatever it quotes.
        split = self.format == "mbox" and file.path.parent.name not in ("cur", "new")
        for number, (raw, last, done) in enumerate(_messages(file, split), 1):
            place = file.name if last and number == 1 else f"{file.name}, message {number:,}"
            yield place, message_cells(raw), done

    def _text(self, file: File) -> str:
        data = file.head(MAX_ROW_BYTES + 1)
        if len(data) > MAX_ROW_BYTES:
            raise LidstoneError(
                f"{file.name}: the text is longer than the limit of {MAX_ROW_BYTES >> 20} MB."
            )
        text = data.decode(self.encoding or guess_encoding(data), "replace")
        if "\0" in text[:1000].rstrip("\0"):
            raise LidstoneError(
                f"{file.name}: it is not text. Move it away, or give {setting('encoding')}."
            )
        return text.removeprefix("\ufeff").replace("\r\n", "\n")


def _messages(file: File, split: bool) -> Iterator[Chunk]:
    """The file as one message, or split at its envelope lines if it starts with one."""
    with file.open() as (stream, done):
        data = stream.read(_KEPT_BYTES).lstrip()
        more = split and data.startswith(b"From ")
        while more:
            start = 0
            for envelope in _ENVELOPE.finditer(data):
                yield Chunk(data[start : envelope.start()], False, done())
                start = envelope.start() + 1
            data = data[start:]
            if len(data) > 2 * _KEPT_BYTES:  # of the rest of a huge message, only its end matters
                data = data[:_KEPT_BYTES] + data[-1000:]
            chunk = stream.read(CHUNK_BYTES)
            data, more = data + chunk, bool(chunk)
        yield Chunk(data, True, 1.0)
