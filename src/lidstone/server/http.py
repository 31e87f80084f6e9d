"""The HTTP server's application: who may ask, how much, and how a refusal is told."""

import asyncio
import hmac
import ipaddress
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from lidstone.errors import LidstoneError
from lidstone.server import limits, messages, routes
from lidstone.server.metrics import Metrics
from lidstone.server.store import Store
from lidstone.server.workers import Workers

Handler = Callable[[Request], Awaitable[Response]]


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host.lower() == "localhost"


def application(store: Store, workers: Workers, metrics: Metrics, token: str | None) -> Starlette:
    def guarded(path: str, handler: Handler) -> Handler:
        async def endpoint(request: Request) -> Response:
            start = time.perf_counter()
            try:
                _admit(request, token, needed=path != "/health")
                response = await handler(request)
            except HTTPException as error:
                response = await _refusal(request, error)
            metrics.answered(path, response.status_code, time.perf_counter() - start)
            return response

        return endpoint

    async def post(route: routes.Route, request: Request) -> Response:
        body, teaches = await _body(request), route.takes is messages.Teach
        if teaches and not store.journal:
            raise HTTPException(403, "This server is read-only.")
        work = partial(_answer, store, route, body)
        if teaches:
            return await workers.teach(work)
        return await workers.read(work, len(body), slow=route.takes is messages.Explain)

    async def health(_: Request) -> Response:
        return _json({"status": "ok"})

    async def measures(_: Request) -> Response:
        text = await asyncio.to_thread(generate_latest, metrics.registry)
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    async def description(_: Request) -> Response:
        return _json(routes.openapi())

    gets = {"/health": health, "/metrics": measures, "/openapi.json": description}
    return Starlette(
        routes=[
            Route(path, guarded(path, partial(post, route)), methods=["POST"])
            for path, route in routes.ROUTES.items()
        ]
        + [Route(path, guarded(path, handler)) for path, handler in gets.items()],
        exception_handlers={HTTPException: _refusal},
    )


def _admit(request: Request, token: str | None, needed: bool) -> None:
    headers = dict(request.scope["headers"])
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
    host = headers.get(b"host", b"localhost").decode("latin-1")
    name, _, port = host.rpartition(":")
    if not is_loopback(name if name and port.isdecimal() else host):
        raise HTTPException(403, "Without a token, the Host must be localhost or its address.")


async def _body(request: Request) -> bytes:
    if (
        request.headers.get("content-type", "").partition(";")[0].strip().lower()
        != "application/json"
    ):
        raise HTTPException(415, "Send JSON, with 'Content-Type: application/json'.")
    body, declared = bytearray(), int(request.headers.get("content-length", 0))
    try:
        if declared <= limits.MOST_BYTES:
            async for piece in request.stream():
                body += piece
                if len(body) > limits.MOST_BYTES:
                    break
    except ClientDisconnect:
        raise HTTPException(400, "The body was cut short.") from None
    if max(declared, len(body)) > limits.MOST_BYTES:
        raise HTTPException(413, f"The limit is {limits.MOST_BYTES >> 20} MB. Send fewer rows.")
    return bytes(body)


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


async def _refusal(_: Request, error: Any) -> Response:
    return _json(messages.Refusal(error.detail), error.status_code, error.headers)


def _json(value: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")
