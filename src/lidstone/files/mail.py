"""A raw message as cells. Nothing here fails: spam is often malformed on purpose."""

import re
from contextlib import suppress
from email.errors import MessageError
from email.header import decode_header
from email.message import Message
from email.parser import BytesParser

from selectolax.lexbor import LexborHTMLParser

from lidstone.files.stream import guess_encoding

MAX_MESSAGE_BYTES = 4 << 20
MAX_MULTIPARTS = 100
_MAX_HEADER = 4_000
_MAX_TAGS = 20_000

# Listed, so that verdicts, dates, ids and the flags that mailboxes add never get in. Received and
# mailing-list headers are left out too: they repeat one fact many times, which lowers accuracy.
_HEADERS = frozenset({
    "to", "cc", "reply-to", "organization", "x-mailer", "user-agent", "x-priority",
    "x-msmail-priority", "importance", "mime-version",
})  # fmt: skip
_VERDICT = re.compile(
    r"(?:[\[{(]|\*+) ?(?:\w+ )?(?:spam|junk|unsure)\b[^\]})*]{0,20}(?:[\]})]|\*+):?", re.I
)
_FROM_ESCAPE = re.compile(rb"\n>+From ")
_INLINE_TAGS = ["a", "b", "big", "em", "font", "i", "small", "span", "strong", "u"]


def message_cells(raw: bytes) -> tuple[str, str, str, str]:
    """Subject, sender, body and headers, the same wherever the message was stored."""
    raw = raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n").removeprefix(b"\xef\xbb\xbf").lstrip()
    if raw.startswith(b"From "):
        raw = raw.partition(b"\n")[2]
    raw = _FROM_ESCAPE.sub(b"\nFrom ", raw)[:MAX_MESSAGE_BYTES].rstrip() + b"\n"
    try:
        tangled = raw.lower().count(b"multipart/") > MAX_MULTIPARTS
        message = BytesParser().parsebytes(raw, headersonly=tangled)
        parts = [message] if tangled else list(message.walk())
        contents = [_content(part) for part in parts if not part.is_multipart()]
    except (RecursionError, ValueError, TypeError, LookupError):
        message, parts = BytesParser().parsebytes(raw, headersonly=True), []
        contents = [_decode(raw.partition(b"\n\n")[2], None)]

    subject, sender, headers = "", "", []
    for name, value in message.raw_items():
        name = name.lower()
        if name == "subject":
            subject = subject or _VERDICT.sub("", _header(value))
        elif name == "from":
            sender = sender or _header(value)
        elif name in _HEADERS:
            headers.append(f"{name}: {_header(value)}")
    headers += [_format(part) for part in parts]
    return subject, sender, "\n".join(filter(None, contents)), "\n".join(headers)


def _decode(data: bytes, charset: str | None) -> str:
    if charset and charset != "us-ascii":  # which mailers declare for anything
        with suppress(LookupError, ValueError):  # the name is whatever the sender wrote
            return data.decode(charset, "replace").encode(errors="replace").decode()
    return data.decode(guess_encoding(data), "replace")


def _header(value: str) -> str:
    text = " ".join(_decode(value[:_MAX_HEADER].encode(errors="surrogateescape"), None).split())
    if "=?" not in text:
        return text
    with suppress(MessageError, ValueError):
        return "".join(
            piece if isinstance(piece, str) else _decode(piece, charset or "raw-unicode-escape")
            for piece, charset in decode_header(text)
        )
    return text


def _format(part: Message) -> str:
    encoding = part.get("content-transfer-encoding", "")
    return _header(f"{part.get_content_type()} {part.get_content_charset('')} {encoding}".lower())


def _content(part: Message) -> str:
    # A multipart that was not split holds its text as it came.
    if part.get_content_maintype() not in ("text", "multipart", "message"):
        return _decode(str(part.get_filename("")).encode(errors="replace"), None)
    data = part.get_payload(decode=True)
    text = _decode(data, part.get_content_charset()) if isinstance(data, bytes) else ""
    return _html_text(text) if part.get_content_subtype() == "html" else text.strip()


def _html_text(html: str) -> str:
    """What a reader sees, followed by the targets of links and images."""
    # The parser's time grows with the square of the nesting.
    page = LexborHTMLParser("<".join(html.split("<", _MAX_TAGS + 1)[: _MAX_TAGS + 1]))
    page.strip_tags(["script", "style"])
    links = [
        node.attributes.get("href") or node.attributes.get("src") or ""
        for node in page.css("a[href], area[href], img[src]")
    ]
    # Spammers break words with tags and comments, which a reader does not see.
    page.unwrap_tags(_INLINE_TAGS, delete_empty=True)
    for node in page.css("*"):
        if node.parent is not None and node.tag not in ("html", "head"):
            node.insert_before(" ")
            node.insert_after(" ")
    targets = [link for link in links if not link.startswith(("data:", "cid:"))]
    return " ".join([*page.text().split(), *targets])
