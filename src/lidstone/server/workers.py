"""Which thread does a request's work, so that slow work never holds up a quick prediction."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from lidstone.server import limits
from lidstone.server.store import Store

_HEAD_START = 0.001  # seconds, in which a few rows are learned


class Workers:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._teacher = ThreadPoolExecutor(1)  # changes take turns, and must not fill the readers'
        self._latest: Future[Any] | None = None

    async def read[R](self, work: Callable[[], R], size: int, slow: bool = False) -> R:
        learner = self._store.learner
        if slow or size > limits.QUICK_BYTES or (learner and learner.settings.encoder):
            return await asyncio.to_thread(work)
        return work()

    async def teach[R](self, work: Callable[[], R]) -> R:
        idle = self._latest is None or self._latest.done()
        self._latest = change = self._teacher.submit(work)
        # Two busy threads would swap the GIL at every kernel, which costs more than the change.
        with suppress(TimeoutError):
            change.exception(_HEAD_START * idle)
        return change.result() if change.done() else await asyncio.wrap_future(change)

    def finish(self) -> None:
        self._teacher.shutdown()
