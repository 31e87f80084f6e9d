"""A server's life: open the ports, save now and then, and save at the end."""

import asyncio
import gc
import logging
import re
import socket
import sys
import threading
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

from lidstone.errors import LidstoneError, needs_extra, notices

with needs_extra("serve"):
    import uvicorn

    from lidstone.server import messages
    from lidstone.server.connection import Connection
    from lidstone.server.http import application, is_loopback
    from lidstone.server.metrics import Metrics

from lidstone.server.routes import ROUTES
from lidstone.server.spamd import Spamd
from lidstone.server.store import Store
from lidstone.server.verdict import mail_labels
from lidstone.server.workers import Workers

_WATCH = 0.2  # seconds between looks at the model's file
_OF_A_COLUMN = re.compile(r"Column ('.*?'|\".*?\"):")


class Options(NamedTuple):
    host: str
    port: int
    spamd_port: int | None
    token: str | None
    read_only: bool
    save_every: float


def serve(path: Path, options: Options) -> None:
    if not (options.token or is_loopback(options.host)):
        raise LidstoneError(
            f"Other machines can reach {options.host}, so it needs a token. Set LIDSTONE_TOKEN."
        )
    if options.spamd_port is None or options.read_only:
        path.stat()  # only a mail filter starts from nothing
    with ExitStack() as stack:
        http = stack.enter_context(_listening(options.host, options.port))
        spamd = None
        if options.spamd_port is not None:  # the protocol has no password
            spamd = stack.enter_context(_listening("127.0.0.1", options.spamd_port))
        notices.addFilter(_without_cells)
        stack.callback(notices.removeFilter, _without_cells)
        store = stack.enter_context(closing(Store(path, options.read_only, bool(spamd))))
        if spamd and store.learner:
            store.read(mail_labels)
        _warm_up(store)
        workers, metrics, stop = Workers(store), Metrics(store), threading.Event()
        keeper = threading.Thread(target=_keep, args=(store, metrics, options.save_every, stop))
        keeper.start()
        for ending in (keeper.join, stop.set, workers.finish):
            stack.callback(ending)
        config = uvicorn.Config(
            application(store, workers, metrics, options.token),
            http=Connection,
            ws="none",
            lifespan="off",
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=10,
        )
        gc.freeze()  # a full collection would walk through all of Numba
        gc.set_threshold(10_000)
        sys.setswitchinterval(0.0005)  # how long teaching may keep a prediction waiting
        # Uvicorn stops gently on a signal, and then raises it again. That is no failure.
        with (
            suppress(SystemExit, KeyboardInterrupt),
            asyncio.Runner(loop_factory=config.get_loop_factory()) as runner,
        ):
            runner.run(_run(uvicorn.Server(config), http, spamd, Spamd(store, workers, metrics)))


async def _run(
    server: uvicorn.Server, http: socket.socket, spamd: socket.socket | None, speak: Spamd
) -> None:
    mail = spamd and await asyncio.start_server(speak, sock=spamd)
    host, port = http.getsockname()[:2]
    also = f", and spamd on 127.0.0.1:{spamd.getsockname()[1]}" if spamd else ""
    notices.info(f"Serving on http://{f'[{host}]' if ':' in host else host}:{port}{also}")
    try:
        await server.serve([http])
    finally:
        if mail:
            mail.close()


def _listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise LidstoneError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another."
        ) from error


def _warm_up(store: Store) -> None:
    """Load the kernels before a client waits for them."""
    with suppress(LidstoneError):
        columns = store.read(lambda model: model.plan.used)
        row = {column.name: "a" if column.cells == "text" else None for column in columns}
        ROUTES["/predict"].work(store, messages.Predict([row]))


def _keep(store: Store, metrics: Metrics, every: float, stop: threading.Event) -> None:
    due = time.monotonic() + every
    while not stop.wait(_WATCH):
        try:
            store.refresh()
            if time.monotonic() >= due:
                due = time.monotonic() + every
                store.save()
        except (LidstoneError, OSError) as error:
            metrics.failed_saves.inc()
            notices.warning(f"The model was not saved, but its journal has every change: {error}")
            stop.wait(every)


def _without_cells(record: logging.LogRecord) -> bool:
    """A warning about a column may quote a client's cell."""
    if about := _OF_A_COLUMN.match(record.getMessage()):
        record.msg, record.args = f"{about[0]} some values are unlike those learned.", ()
    return True
