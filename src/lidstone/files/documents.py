"""Files that are rows in themselves: texts and messages, alone, in mailboxes or in folders."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from lidstone.errors import LidstoneError
from lidstone.files.part import Block, Options, Part
from lidstone.files.stream import CHUNK_BYTES, MAX_ROW_BYTES, File, guess_encoding
from lidstone.files.tidy import trim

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

        def block(done: float) -> Block:
            cells = zip(self.schema, zip(*rows, strict=True), strict=False)
            frame = pl.DataFrame(trim(pl.Series(name, column, pl.String)) for name, column in cells)
            return Block(frame, places, done)

        for file, label in self.documents:
            for place, cells, done in self._rows(file):
                rows.append((*cells, label))
                places.append(place)
                held += sum(map(len, cells)) + 100
                if held > CHUNK_BYTES:
                    yield block((before + done * file.size) / max(self.size, 1))
                    rows, places, held = [], [], 0
            before += file.size
        if rows:
            yield block(1.0)

    def _rows(self, file: File) -> Iterator[tuple[str, Sequence[str], float]]:
        if self.format == "text":
            yield file.name, [self._text(file)], 1.0
            return
        from lidstone.files.mail import message_cells

        with file.open() as (stream, done):
            data = stream.read(CHUNK_BYTES)
            # A file in a Maildir is one message, whatever it quotes.
            is_mbox = (
                self.format == "mbox"
                and data.lstrip().startswith(b"From ")
                and file.path.parent.name not in ("cur", "new")
            )
            number = 0
            while more := stream.read(CHUNK_BYTES) if is_mbox or len(data) < MAX_ROW_BYTES else b"":
                data += more
                if is_mbox:
                    *whole, data = _split(data)
                    for message in whole:
                        number += 1
                        yield f"{file.name}, message {number:,}", message_cells(message), done()
                    if len(data) > 3 * CHUNK_BYTES:  # past what is parsed: only look for its end
                        data = data[: 2 * CHUNK_BYTES] + data[-1000:]
            rest = _split(data) if is_mbox else [data]
            for index, message in enumerate(rest, number + 1):
                place = f"{file.name}, message {index:,}" if number or len(rest) > 1 else file.name
                yield place, message_cells(message), 1.0

    def _text(self, file: File) -> str:
        data = file.head(MAX_ROW_BYTES + 1)
        if len(data) > MAX_ROW_BYTES:
            raise LidstoneError(
                f"{file.name}: the text is longer than the limit of {MAX_ROW_BYTES >> 20} MB."
            )
        text = data.decode(self.encoding or guess_encoding(data), "replace")
        if "\0" in text[:1000].rstrip("\0"):
            raise LidstoneError(f"{file.name}: it is not text. Move it away, or give --encoding.")
        return text.removeprefix("\ufeff").replace("\r\n", "\n")


def _split(mbox: bytes) -> list[bytes]:
    starts = [0, *(match.start() + 1 for match in _ENVELOPE.finditer(mbox))]
    messages = [mbox[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=True)]
    return [message for message in messages if not message.isspace()]
