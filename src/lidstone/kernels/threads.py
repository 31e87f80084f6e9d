"""Threads for kernels. A pool lives for one call, so forks and callers' own threads are safe."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def thread_count(n_jobs: int | None) -> int:
    """Threads to use. As in joblib, -1 is all cores and -2 is all but one."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "")  # joblib and Spark set it in their workers
    if limit.isdecimal() and int(limit) > 0:
        cores = min(cores or 1, int(limit))
    return max(1, (cores or 1) + 1 + (n_jobs or -1))


def in_parallel(work: Callable[[T], R], items: Sequence[T], n_jobs: int | None) -> list[R]:
    """`work` applied to each item, in order. If several fail, the first item's error is raised."""
    threads = min(len(items), thread_count(n_jobs)) if len(items) > 1 else 1
    if threads == 1:
        return [work(item) for item in items]
    results: list[Future[R]] = [Future() for _ in items]
    waiting = deque(zip(items, results, strict=True))

    def drain() -> None:
        with suppress(IndexError):  # nothing is left
            while True:
                item, result = waiting.popleft()
                try:
                    result.set_result(work(item))
                except BaseException as error:
                    waiting.clear()
                    result.set_exception(error)

    with ThreadPoolExecutor(threads - 1) as pool:
        for _ in range(threads - 1):
            pool.submit(drain)
        drain()  # the caller works too: it is awake already, and its caches are warm
    return [result.result() for result in results]


def shares(items: Sequence[T], n_jobs: int | None) -> list[Sequence[T]]:
    """The items cut into one consecutive share for each thread."""
    count = min(len(items), thread_count(n_jobs))
    return [items[len(items) * i // count : len(items) * (i + 1) // count] for i in range(count)]


def slices(size: int, step: int) -> list[slice]:
    """`range(size)` cut into pieces of at most `step`."""
    step = max(step, 1)
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]
