"""Lets threads predict at the same time, but never while the model is being changed."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

R = TypeVar("R")


class Gate:
    """`with gate:` admits one writer, once the readers have left."""

    def __init__(self) -> None:
        self.turn = threading.RLock()  # held through a whole change, while readers may go on
        self._lock = threading.RLock()
        self._readers: list[int] = []  # their threads; appending and removing are atomic

    def reading(self, work: Callable[..., R], *arguments: Any) -> R:
        if (thread := threading.get_ident()) in self._readers:
            return work(*arguments)
        with self._lock:
            self._readers.append(thread)
        try:
            return work(*arguments)
        finally:
            self._readers.remove(thread)

    def __enter__(self) -> None:
        self._lock.acquire()
        try:
            while self._readers:
                time.sleep(1e-4)
        except BaseException:
            self._lock.release()
            raise

    def __exit__(self, *_: object) -> None:
        self._lock.release()
