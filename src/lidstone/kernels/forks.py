"""Polars' threads do not survive a fork, and a child that hands them work waits for ever."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from lidstone.errors import LidstoneError

_started = _lost = False


def require_polars_threads(job: str) -> None:
    if _lost:
        raise LidstoneError(
            f"{job} needs Polars' threads, which this process lost when it was forked. Start it "
            "with 'spawn', as in multiprocessing.get_context('spawn'), or fork before using Polars."
        )


def _before_fork() -> None:
    global _started
    if sys.platform != "linux":  # which alone lists threads by name
        _started = "polars" in sys.modules
    for name in () if _started else Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # the thread has ended
            _started |= name.read_text().removeprefix("polars-").strip().isdecimal()


def _in_child() -> None:
    global _lost
    _lost = _started


if sys.platform != "win32":
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
