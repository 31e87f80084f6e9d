"""Which thread does a request's work, so that slow work never holds up a quick prediction."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from lidstone.server import limits
from lidstone.server.store import Store

R = TypeVar("R")


class Workers:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._teacher = ThreadPoolExecutor(1)  # changes take turns, and must not fill the readers'

    async def read(self, work: Callable[[], R], size: int, slow: bool = False) -> R:
        learner = self._store.learner
        if slow or size > limits.QUICK_BYTES or (learner and learner.settings.encoder):
            return await asyncio.to_thread(work)
        return work()

    async def teach(self, work: Callable[[], R]) -> R:
        return await asyncio.get_running_loop().run_in_executor(self._teacher, work)

    def finish(self) -> None:
        self._teacher.shutdown()
