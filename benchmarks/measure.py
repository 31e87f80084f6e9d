"""Time and peak memory of calls and of processes, and this machine's memory bandwidth."""

import ctypes
import functools
import gc
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.run import Figures

HERE = Path(__file__).parent
CALL_BUDGET, PROCESS_BUDGET = 1.5, 3.0  # seconds, within which a job is repeated


def call(work: Callable[[], object], budget: float = CALL_BUDGET) -> Figures:
    """The median time of `work`, and how far its first run raised resident memory."""
    before = _reset_peak()
    times = [seconds(work)]
    memory = {"memory": max(0, _peak() - before)} if before else {}
    deadline = time.perf_counter() + budget - times[0]
    while time.perf_counter() < deadline:
        times.append(seconds(work))
    return {"seconds": statistics.median(times), **memory}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def process(command: Sequence[object], budget: float = PROCESS_BUDGET, **env: str) -> Figures:
    """The median time and peak resident memory of a whole process. Its output is discarded."""
    runs: list[Figures] = []
    while not runs or sum(run["seconds"] for run in runs) < budget:
        runs.append(
            json.loads(output([sys.executable, "-IS", HERE / "launch.py", *command], **env))
        )
    return {what: statistics.median(run[what] for run in runs) for what in runs[0]}


def output(command: Sequence[object], **env: str) -> bytes:
    words = list(map(str, command))
    done = subprocess.run(words, capture_output=True, env=os.environ | env)
    if done.returncode:
        raise RuntimeError(f"{' '.join(words)} failed:\n{done.stderr.decode(errors='replace')}")
    return done.stdout


@contextmanager
def limited_to(threads: int) -> Iterator[None]:
    """Lidstone reads the variable at each call; BLAS and OpenMP have to be told."""
    with mock.patch.dict(os.environ, OMP_NUM_THREADS=str(threads)), threadpool_limits(threads):
        yield


@functools.cache
def bandwidth(threads: int) -> float:
    """Bytes a second that these threads can read from an array far larger than the caches."""
    array = np.ones(2**29, np.uint8)
    parts = np.array_split(array, threads)
    with ThreadPoolExecutor(threads) as pool:
        return array.nbytes / min(seconds(lambda: list(pool.map(np.max, parts))) for _ in range(9))


def _reset_peak() -> int:
    """Hand freed memory back and restart the high-water mark. 0 on systems other than Linux."""
    gc.collect()
    with suppress(OSError, AttributeError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        return _peak()
    return 0


def _peak() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
