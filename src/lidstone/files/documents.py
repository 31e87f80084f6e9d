"""Files that are rows in themselves: texts and messages, alone, in mailboxes or in folders."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from lidstone.errors import LidstoneError, setting
from lidstone.files import mailboxes
from lidstone.files.part import Block, Options, Part
from lidstone.files.stream import CHUNK_BYTES, MAX_ROW_BYTES, File, guess_encoding
from lidstone.files.tidy import text_frame

MAIL_COLUMNS = ("subject", "sender", "body", "headers")
DELETED = "skipped messages that are marked as deleted."


class Document(NamedTuple):
    file: File
    label: str | None = None


class Documents(Part):
    """`format` is text or mail for one row to a file, or mbox where a file may hold several."""

    def __init__(self, name: str, documents: list[Document], format: str, options: Options) -> None:
        super().__init__(name, sum(document.file.size for document in documents))
        self.documents, self.format, self.encoding = documents, format, options.encoding
        self.texts = ("text",) if format == "text" else MAIL_COLUMNS
        self.label = "label" if documents[0].label is not None else None
        self.schema = {column: pl.String() for column in (*self.texts, self.label) if column}
        self._read: set[File] = set()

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
        if file.name != self.name and mailboxes.is_trashed(Path(file.name)):
            self.tell(DELETED)
            return
        try:
            yield from self._messages(file)
            self._read.add(file)
        except mailboxes.Removed:
            if file in self._read:  # passes over the data must agree
                raise
            self.warn("skipped messages that were removed while it was read.")

    def _messages(self, file: File) -> Iterator[tuple[str, Sequence[str], float]]:
        from lidstone.files.mail import message_cells

        # A file in a Maildir is one message, whatever it quotes.
        split = self.format == "mbox" and file.path.parent.name not in ("cur", "new")
        for number, (raw, last, done) in enumerate(mailboxes.messages(file, split), 1):
            alone = last and number == 1
            place = file.name if alone else f"{file.name}, message {number:,}"
            # A message that is piped in gets its row, whatever flags its sender forged.
            piped = alone and file.name != str(file.path)
            if split and not piped and mailboxes.is_mbox(raw) and mailboxes.is_deleted(raw):
                self.tell(DELETED)
                continue
            if number == 1:
                mailboxes.check_text(raw, place, piped)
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


def documents_of(paths: list[Path], labels: Sequence[str | None]) -> list[Document]:
    """The files of a folder, of which those in a Maildir may be renamed at any time."""
    listing: dict[tuple[Path, str], Path] = {}
    folders = {path.parent for path in paths}
    live = {folder for folder in folders if mailboxes.in_maildir(folder.absolute())}
    return [
        Document(mailboxes.MaildirFile(path, listing) if path.parent in live else File(path), label)
        for path, label in zip(paths, labels, strict=True)
    ]
