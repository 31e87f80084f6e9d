"""One client's HTTP connection: Uvicorn's, with a deadline and fewer writes."""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from lidstone.server import limits


class Connection(HttpToolsProtocol):
    """Uvicorn drops an idle client, but would wait for ever for a request that trickles in."""

    _deadline: asyncio.TimerHandle | None = None
    _incomplete = True

    def connection_made(self, transport: Any) -> None:
        self._joining = _Joining(transport)
        super().connection_made(cast(asyncio.Transport, self._joining))
        self._start_waiting()

    def data_received(self, data: bytes | memoryview) -> None:
        self._incomplete = True
        super().data_received(data)
        if self._incomplete:  # most requests come whole, and need no timer
            self._start_waiting()

    def on_message_begin(self) -> None:
        self._incomplete = True
        super().on_message_begin()

    def on_message_complete(self) -> None:
        self._stop_waiting()
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._joining.flush()
        super().on_response_complete()

    def connection_lost(self, error: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(error)

    def _start_waiting(self) -> None:
        self._deadline = self._deadline or self.loop.call_later(
            limits.SECONDS, self.transport.abort
        )

    def _stop_waiting(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline, self._incomplete = None, False


class _Joining:
    """A transport that sends a success's head with its body. Apart, each would wake the client."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._head = transport, b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._head and data.startswith(b"HTTP/1.1 200 "):
            self._head = data
        else:
            data, self._head = self._head + data, b""
            self._transport.write(data)

    def flush(self) -> None:
        """Send a head that no body followed, as when only the head was asked for."""
        if self._head:
            self.write(b"")

    def close(self) -> None:
        self.flush()
        self._transport.close()
