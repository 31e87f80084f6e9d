"""SpamAssassin's spamd protocol, as `spamc`, Exim and milters speak it."""

import asyncio
import json
import re
import time
import zlib
from contextlib import suppress
from functools import partial

from lidstone.errors import LidstoneError, notices
from lidstone.server import limits
from lidstone.server.journal import Feedback
from lidstone.server.metrics import Metrics
from lidstone.server.store import Store
from lidstone.server.verdict import THRESHOLD, Verdict, judge, mail_labels, marked, row_of
from lidstone.server.workers import Workers

_REQUEST = re.compile(
    r"(CHECK|SYMBOLS|REPORT|REPORT_IFSPAM|PROCESS|HEADERS|TELL|PING|SKIP) SPAMC/1\.\d+\s*"
)
_OK = "0 EX_OK"
_MOST_HEADERS = 50


class Spamd:
    def __init__(self, store: Store, workers: Workers, metrics: Metrics) -> None:
        self._store, self._workers, self._metrics = store, workers, metrics

    async def __call__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """One request to a connection. On any failure, clients deliver the mail as it is."""
        command, start = "", time.perf_counter()
        try:
            async with asyncio.timeout(limits.SECONDS):
                command, headers, raw = await _request(reader)
            reply = await self._answer(command, headers, raw)
        except LidstoneError as error:
            notices.warning(f"spamd refused a {command or 'request'}: {error}")
            reply = _reply("65 EX_DATAERR")
        except TimeoutError:
            reply = _reply("79 EX_TIMEOUT")
        except ValueError, EOFError, zlib.error, ConnectionError:
            reply = _reply("76 EX_PROTOCOL")
        except OSError:
            reply = _reply("74 EX_IOERR")
        status = reply.split(b" ", 2)[1].decode() if reply else "0"
        with suppress(OSError):
            writer.write(reply)
            writer.close()
            self._metrics.answered(f"spamd {command}".strip(), status, time.perf_counter() - start)
            async with asyncio.timeout(limits.SECONDS):
                await writer.wait_closed()
        writer.transport.abort()

    async def _answer(self, command: str, headers: dict[str, str], raw: bytes) -> bytes:
        if command in ("PING", "SKIP"):
            return b"SPAMD/1.5 0 PONG\r\n" * (command == "PING")
        if command == "TELL":
            return await self._workers.teach(partial(self._tell, headers, raw))
        return await self._workers.read(partial(self._check, command, raw), len(raw))

    def _check(self, command: str, raw: bytes) -> bytes:
        verdict = self._store.read(judge, raw) if self._store.learner else Verdict()
        line = f"Spam: {verdict.spam} ; {verdict.score:.1f} / {THRESHOLD}"
        if command == "CHECK":
            return _reply(_OK, line)
        if command in ("PROCESS", "HEADERS"):
            head, rest = marked(raw, verdict)
            body = head + rest if command == "PROCESS" else head
        elif command == "SYMBOLS":
            body = verdict.symbol.encode()
        else:
            report = f"{verdict.symbol}: the probability of spam is {verdict.probability:.1%}.\n"
            body = report.encode() * (command == "REPORT" or verdict.spam)
        # Exim expects the length first.
        return _reply(_OK, f"Content-length: {len(body)}", line) + body

    def _tell(self, headers: dict[str, str], raw: bytes) -> bytes:
        learning, forgetting = ("local" in headers.get(name, "") for name in ("set", "remove"))
        if learning == forgetting:  # there is nobody remote to tell
            return _reply(_OK)
        model = self._store.read(lambda model: model) if self._store.learner else None
        if learning and headers.get("message-class") not in ("ham", "spam"):
            raise ValueError
        label = mail_labels(model)[headers["message-class"]] if learning else None
        row = row_of(model, raw)  # which has no verdicts, so it names the message however marked
        counts = self._store.teach([Feedback(row, label, f"mail {json.dumps(row)}")], forgetting)
        done = [] if counts["repeated"] else ["DidSet: local" if learning else "DidRemove: local"]
        return _reply(_OK, *done)


async def _request(reader: asyncio.StreamReader) -> tuple[str, dict[str, str], bytes]:
    # This also turns away a web page, whose first line is HTTP's.
    if not (first := _REQUEST.fullmatch((await reader.readline()).decode("latin-1"))):
        raise ValueError
    headers: dict[str, str] = {}
    if first[1] in ("PING", "SKIP"):
        return first[1], headers, b""
    while line := (await reader.readline()).decode("latin-1").strip().lower():
        name, _, value = line.partition(":")
        headers[name.strip()] = value.strip()
        if len(headers) > _MOST_HEADERS:
            raise ValueError
    most, raw = limits.MOST_MAIL_BYTES, bytearray()
    if "content-length" not in headers:  # the client ends its side instead
        while len(raw) <= most and (piece := await reader.read(1 << 20)):
            raw += piece
    elif (size := int(headers["content-length"])) <= most:
        raw += await reader.readexactly(size)
    else:
        raise _too_large()
    if headers.get("compress") == "zlib":
        raw = bytearray(zlib.decompressobj().decompress(raw, most + 1))
    if len(raw) > most:
        raise _too_large()
    return first[1], headers, bytes(raw)


def _too_large() -> LidstoneError:
    return LidstoneError(f"The message is over the limit of {limits.MOST_MAIL_BYTES >> 20} MB.")


def _reply(status: str, *headers: str) -> bytes:
    return "\r\n".join([f"SPAMD/1.1 {status}", *headers, "", ""]).encode()
