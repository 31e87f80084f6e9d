"""Mail that is given from Python: as bytes, as `email` messages or as open files."""

import io
from contextlib import suppress
from email.generator import BytesGenerator
from email.message import Message
from email.policy import Compat32
from typing import IO, Any

import polars as pl

from lidstone.errors import LidstoneError
from lidstone.files.documents import MAIL_COLUMNS
from lidstone.files.mailboxes import check_text, header_block, holds_several, looks_like_mail
from lidstone.files.stream import File
from lidstone.files.tidy import text_frame

Held = bytes | bytearray | memoryview | Message | IO[bytes]
_BYTES = (bytes, bytearray, memoryview)


class _Unfolded(Compat32):
    """Headers as they are held: folding them again would change or refuse malformed ones."""

    def fold_binary(self, name: str, value: str) -> bytes:
        return f"{name}: {value}\n".encode(errors="surrogateescape")


class _Writer(BytesGenerator):
    """Also writes a message that was parsed from a string, whose text is no longer bytes."""

    def flatten(self, msg: Any, unixfrom: bool = False, linesep: str | None = None) -> None:
        self.charset = msg.get_content_charset("utf-8")
        super().flatten(msg, unixfrom, linesep)

    def write(self, s: str) -> None:
        for charset in ("ascii", self.charset, "utf-8"):
            with suppress(LookupError, ValueError):
                data = s.encode(charset, "surrogateescape")
                return super().write(data.decode("ascii", "surrogateescape"))
        return super().write(s.encode("ascii", "replace").decode())


def _stream(item: Any, name: str) -> Any:
    if isinstance(item, _BYTES):
        return io.BytesIO(item)
    if isinstance(item, Message):
        stream = io.BytesIO()
        try:
            _Writer(stream, mangle_from_=False, policy=_Unfolded()).flatten(item)
        except (RecursionError, ValueError, TypeError, LookupError) as error:
            raise LidstoneError(
                f"{name}: the message is too malformed to write out. Give its bytes instead."
            ) from error
        return io.BytesIO(stream.getvalue())
    if not _is_binary_file(item):
        raise LidstoneError(
            f"{name} is {type(item).__name__}. Give bytes, an email.message.Message, "
            'or a file that is open in mode "rb".'
        )
    return item


def _is_binary_file(item: Any) -> bool:
    try:
        return isinstance(item.read(0), bytes)
    except AttributeError, TypeError, ValueError, OSError:  # no file, closed, or for writing
        return False


def spooled(item: Held, name: str) -> tuple[File, str | None]:
    """The item as a file, and its format if it is mail."""
    file = File.spool(_stream(item, name), name)
    if isinstance(item, Message):
        return file, "mail"
    return file, "mbox" if header_block(file.head()) else None


def mail_frame(X: Any) -> pl.DataFrame | None:
    """A row for a message or for each of a list. None if X is something else."""
    items = X if isinstance(X, list | tuple) else [X]
    if not items or isinstance(items[0], str):
        return None
    if isinstance(items[0], _BYTES):  # which may as well be texts
        sample = items[:: len(items) // 50 + 1]
        mail = sum(isinstance(one, _BYTES) and looks_like_mail(bytes(one)) for one in sample)
        if 2 * mail < len(sample):
            return None
    elif not (isinstance(items[0], Message) or _is_binary_file(items[0])):
        return None
    from lidstone.files.mail import message_cells

    rows = []
    for index, item in enumerate(items):
        name = f"X[{index}]" if items is X else "X"
        raw = _stream(item, name).read()
        check_text(raw, name)
        if holds_several(raw):
            raise LidstoneError(f"{name} holds several messages. Open it with lidstone.read.")
        rows.append(message_cells(raw))
    return text_frame(MAIL_COLUMNS, rows)
