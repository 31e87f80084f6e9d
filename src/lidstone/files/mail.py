"""A raw message as cells. Nothing here fails: spam is often malformed on purpose."""

import base64
import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from email.errors import MessageError
from email.header import decode_header
from email.message import Message
from email.parser import BytesParser
from email.policy import Compat32
from functools import lru_cache

import webencodings

from lidstone.files.markup import shown_text
from lidstone.files.stream import guess_encoding

MAX_MESSAGE_BYTES = 4 << 20
MAX_MULTIPARTS = 100
HIDDEN = "html: hidden"
_MAX_HEADER = 4_000

# Listed, so that verdicts, dates, ids and the flags that mailboxes add never get in. Received and
# mailing-list headers are left out too: they repeat one fact many times, which lowers accuracy.
_HEADERS = frozenset({
    "to", "cc", "reply-to", "organization", "x-mailer", "user-agent", "x-priority",
    "x-msmail-priority", "importance", "mime-version",
})  # fmt: skip
_READ = _HEADERS | {"subject", "from"}
_WELL_FORMED_HEAD = re.compile(rb"(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)+\n")
_FIELD = re.compile(r"(?:\A|\n)([!-9;-~]+):[ \t]*(.*(?:\n[ \t].*)*)")
_VERDICT = re.compile(
    r"(?:[\[{(]|\*+) ?(?:\w+ )?(?:spam|junk|unsure)\b[^\]})*]{0,20}(?:[\]})]|\*+):?", re.I
)
_END_OF_HEADERS = re.compile(rb"\n\r?\n")
_VERDICT_HEADERS = re.compile(rb"\n(?i:x-spam-).*(?:\n(?i:[ \t]|x-spam-).*)*\n?")
_FROM_ESCAPE = re.compile(rb"\n>+From ")
_ENCODED_WORDS = re.compile(r"(?:=\?[^?\s]+\?[bq]\?[^?]*\?=(?: (?==\?))?)+", re.I)
_COMMENT = re.compile(r"\([^()]*\)")
# Where Python's codec of that name decodes less than WHATWG's.
_WIDER = {"gbk": "gb18030", "iso-2022-jp": "iso2022_jp_ext"}
# Mailers declare ASCII for anything. The others are Python's codecs that are no charsets.
_NO_CHARSET = re.compile(r"(?:us-)?ascii|punycode|idna|.*escape")


class _Verbatim(Compat32):
    """Headers as they were written, where `email` would replace their 8-bit bytes."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        value = value[:_MAX_HEADER]
        # `email` decodes a part only if this header is exactly the encoding's name.
        return _token(value) if name.lower() == "content-transfer-encoding" else value


_POLICY = _Verbatim()
_PARSER = BytesParser(policy=_POLICY)


def message_cells(raw: bytes) -> tuple[str, str, str, str]:
    """Subject, sender, body and headers, the same wherever the message was stored."""
    raw = b"".join(unmarked(raw))  # in a malformed message, verdicts could pass for its text
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raw = raw.decode("utf-16", "replace").encode()
    raw = raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n").removeprefix(codecs.BOM_UTF8).lstrip()
    if raw.startswith(b"From "):
        raw = raw.partition(b"\n")[2]
    raw = _FROM_ESCAPE.sub(b"\nFrom ", raw)[:MAX_MESSAGE_BYTES].rstrip() + b"\n"
    try:
        message = _original(_parse(raw))
        contents = [_content(part) for part in _shown(message)]
        formats = [_format(part) for part in message.walk()]
    except RecursionError, ValueError, TypeError, LookupError:
        message, formats = _PARSER.parsebytes(raw, headersonly=True), []
        contents = [(_decode(raw.partition(b"\n\n")[2], None), False)]

    subject, sender, headers = "", "", []
    for name, value in message.raw_items():
        name = name.lower()
        if name == "subject":
            subject = subject or _VERDICT.sub("", _header(value))
        elif name == "from":
            sender = sender or _header(value)
        elif name in _HEADERS:
            headers.append(f"{name}: {_header(value)}")
    headers += formats + [HIDDEN] * any(hides for _, hides in contents)
    return subject, sender, "\n".join(text for text, _ in contents if text), "\n".join(headers)


def unmarked(raw: bytes) -> tuple[bytes, bytes]:
    """The headers without any filter's verdict, and the rest, byte for byte."""
    raw = b"\n" + raw  # so that the first line starts as the others do
    end = found.end() if (found := _END_OF_HEADERS.search(raw)) else len(raw)
    return _VERDICT_HEADERS.sub(b"\n", raw[:end])[1:], raw[end:]


def _parse(raw: bytes) -> Message:
    if (message := _parse_simple(raw)) is not None:
        return message
    return _PARSER.parsebytes(raw, headersonly=raw.lower().count(b"multipart/") > MAX_MULTIPARTS)


def _parse_simple(raw: bytes) -> Message | None:
    """A well-formed message of one part, as most are. `email` would walk through it by lines."""
    if b"\r" in raw or not (head := _WELL_FORMED_HEAD.match(raw)):
        return None
    message = Message(_POLICY)
    for name, value in _FIELD.findall(head[0].decode("ascii", "surrogateescape")):
        if (lower := name.lower()) in _READ or lower.startswith("content-"):
            message.set_raw(name, value)
    if message.get_content_maintype() in ("multipart", "message"):
        return None
    message.set_payload(raw[head.end() :].decode("ascii", "surrogateescape"))
    return message


def _children(part: Message) -> list[Message]:
    payload = part.get_payload() if part.is_multipart() else []
    children = [child for child in payload if isinstance(child, Message)]
    encoding = part.get("content-transfer-encoding")
    if encoding == "base64" and len(children) == 1 and not children[0].keys():
        # An attached message must not be encoded, so `email` took its code for its body.
        with suppress(ValueError):
            return [_parse(base64.b64decode(_payload(children[0])).replace(b"\r\n", b"\n"))]
    return children


def _original(message: Message) -> Message:
    """The message that SpamAssassin attached to its report, or else the message itself."""
    parts = _children(message)
    if len(parts) != 2 or parts[1].get_param("x-spam-type") != "original":
        return message
    [inner] = _children(parts[1])[:1] or [_parse(_payload(parts[1]))]
    return _original(inner)


def _shown(part: Message) -> Iterator[Message]:
    """The parts with content. Of alternatives, a mail program shows the last that it can."""
    children = _children(part)
    if not children:
        yield part
    elif part.get_content_subtype() == "alternative":
        children = [child for child in children if _is_body(child)][-1:] or children
    for child in children:
        yield from _shown(child)


def _is_body(part: Message) -> bool:
    is_text = _token(part.get_content_type()) in ("text/plain", "text/html")
    return part.is_multipart() or (is_text and bool(_payload(part).strip()))


def _payload(part: Message) -> bytes:
    data = part.get_payload(decode=True)
    return data if isinstance(data, bytes) else b""


@lru_cache(maxsize=256)
def _token(value: str) -> str:
    """The one name in a header's value, without comments, quotes and spaces."""
    name = re.search(r"[\w/.:+-]+", _COMMENT.sub(" ", value), re.ASCII)
    return name[0].lower() if name else ""


def _decode(data: bytes, charset: str | None) -> str:
    label = _token(charset or "")
    if label and not _NO_CHARSET.fullmatch(label):
        with suppress(LookupError, ValueError):  # the label is whatever the sender wrote
            known = webencodings.lookup(label)
            # Browsers refuse some charsets of mail, and know others not at all.
            if known and known.name != "replacement":
                label = _WIDER.get(known.name, known.codec_info.name)
            label = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else label
            return data.decode(label, "replace").encode(errors="replace").decode()
    return data.decode(guess_encoding(data), "replace")


def _header(value: str) -> str:
    text = _decode(value[:_MAX_HEADER].encode(errors="surrogateescape"), None)
    text = " ".join(text.split())
    return _ENCODED_WORDS.sub(_decode_words, text) if "=?" in text else text


def _decode_words(words: re.Match[str]) -> str:
    with suppress(MessageError, ValueError):
        pieces = decode_header(words[0])
        return "".join(p if isinstance(p, str) else _decode(p, charset) for p, charset in pieces)
    return words[0]


def _charset(part: Message) -> str:
    return _charset_in(part.get("content-type", ""))


@lru_cache(maxsize=256)
def _charset_in(content_type: str) -> str:
    """`email` is slow to read parameters, and most mail has the same few."""
    message = Message(_POLICY)
    message.set_raw("content-type", content_type)
    return message.get_content_charset("")


def _format(part: Message) -> str:
    encoding = part.get("content-transfer-encoding", "")
    return _header(f"{part.get_content_type()} {_charset(part)} {encoding}".lower())


def _content(part: Message) -> tuple[str, bool]:
    """A part's text or file name, and whether it hides words."""
    # A multipart that was not split holds its text as it came.
    if part.get_content_maintype() not in ("text", "multipart", "message"):
        name = part.get_param("filename", "", "content-disposition") or part.get_param("name", "")
        if isinstance(name, tuple):  # RFC 2231: charset, language, and bytes as Latin-1
            return _decode(name[2].encode("latin-1", "surrogateescape"), name[0]), False
        return _header(name), False
    text = _decode(_payload(part), _charset(part))
    is_html = _token(part.get_content_subtype()) == "html"
    return shown_text(text) if is_html else (text.strip(), False)
