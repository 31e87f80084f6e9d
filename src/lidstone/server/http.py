"""The HTTP server's application: who may ask, how much, and how a refusal is told."""

import asyncio
import hmac
import ipaddress
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import msgspec
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from lidstone.errors import LidstoneError
from lidstone.server import limits, messages, routes
from lidstone.server.metrics import Metrics
from lidstone.server.store import Store
from lidstone.server.workers import Workers

Headers = dict[bytes, bytes]
Handler = Callable[[Headers, Receive], Awaitable[Response]]


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host.lower() == "localhost"


def application(store: Store, workers: Workers, metrics: Metrics, token: str | None) -> ASGIApp:
    """Plain ASGI: a framework's router and middleware would cost as much as scoring a text."""

    async def post(route: routes.Route, headers: Headers, receive: Receive) -> Response:
        body, teaches = await _body(headers, receive), route.takes is messages.Teach
        if teaches and not store.journal:
            raise HTTPException(403, "This server is read-only.")
        work = partial(_answer, store, route, body)
        if teaches:
            return await workers.teach(work)
        return await workers.read(work, len(body), slow=route.takes is messages.Explain)

    async def health(*_: Any) -> Response:
        return _json({"status": "ok"})

    async def measures(*_: Any) -> Response:
        text = await asyncio.to_thread(generate_latest, metrics.registry)
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    async def description(*_: Any) -> Response:
        return _json(routes.openapi())

    handlers: dict[str, Handler] = {
        **{path: partial(post, route) for path, route in routes.ROUTES.items()},
        "/health": health,
        "/metrics": measures,
        "/openapi.json": description,
    }

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        start, path = time.perf_counter(), scope["path"].rstrip("/")
        methods = ("POST",) if path in routes.ROUTES else ("GET", "HEAD")
        if path not in handlers:
            response = _refusal(HTTPException(404))
        elif scope["method"] not in methods:
            response = _refusal(HTTPException(405, headers={"Allow": ", ".join(methods)}))
        else:
            try:
                _admit(headers := dict(scope["headers"]), token, needed=path != "/health")
                response = await handlers[path](headers, receive)
            except HTTPException as error:
                response = _refusal(error)
            metrics.answered(path, response.status_code, time.perf_counter() - start)
        await response(scope, receive, send)

    return app


def _admit(headers: Headers, token: str | None, needed: bool) -> None:
    if b"origin" in headers or headers.get(b"sec-fetch-site", b"none") != b"none":
        raise HTTPException(403, "Web pages may not use this server. Call it from your back end.")
    if token:
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        if needed and not (
            scheme.lower() == b"bearer" and hmac.compare_digest(given, token.encode())
        ):
            raise HTTPException(
                401, "Send 'Authorization: Bearer TOKEN'.", {"WWW-Authenticate": "Bearer"}
            )
        return
    # A page can point its own name at loopback, and then counts as of the same origin.
    if not _names_loopback(headers.get(b"host", b"localhost")):
        raise HTTPException(403, "Without a token, the Host must be localhost or its address.")


@lru_cache(maxsize=16)
def _names_loopback(header: bytes) -> bool:
    name, _, port = (host := header.decode("latin-1")).rpartition(":")
    return is_loopback(name if name and port.isdecimal() else host)


async def _body(headers: Headers, receive: Receive) -> bytes:
    if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() != b"application/json":
        raise HTTPException(415, "Send JSON, with 'Content-Type: application/json'.")
    body, declared = bytearray(), int(headers.get(b"content-length", 0))
    while max(declared, len(body)) <= limits.MOST_BYTES:
        if (message := await receive())["type"] == "http.disconnect":
            raise HTTPException(400, "The body was cut short.")
        body += message["body"]
        if not message["more_body"] and len(body) <= limits.MOST_BYTES:
            return bytes(body)
    raise HTTPException(413, f"The limit is {limits.MOST_BYTES >> 20} MB. Send fewer rows.")


def _answer(store: Store, route: routes.Route, body: bytes) -> Response:
    try:
        asked = msgspec.json.decode(body, type=route.takes)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise HTTPException(400, f"Cannot read the request: {error}.") from None
    try:
        return _json(route.work(store, asked))
    except LidstoneError as error:
        raise HTTPException(422, str(error)) from None
    except OSError as error:
        raise HTTPException(507, f"{error.strerror or error}. Nothing was changed.") from None


def _refusal(error: HTTPException) -> Response:
    return _json(messages.Refusal(error.detail), error.status_code, error.headers)


def _json(value: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")
