"""Threads for kernels. A pool lives for one call, so forks and callers' own threads are safe."""

import math
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import product
from pathlib import Path

_ROOT = Path("/")
_QUOTA_FILES = {
    "sys/fs/cgroup": ["cpu.max"],  # version 2
    "sys/fs/cgroup/cpu": ["cpu.cfs_quota_us", "cpu.cfs_period_us"],
}


def thread_count(n_jobs: int | None) -> int:
    """Threads to use. As in joblib, -1 is all cores and -2 is all but one."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores = usable_cores()
    limit = os.environ.get("OMP_NUM_THREADS", "")  # joblib and Spark set it in their workers
    if limit.isdecimal() and int(limit) > 0:
        cores = min(cores, int(limit))
    return max(1, cores + 1 + (n_jobs or -1))


def usable_cores() -> int:
    """The cores that this process may run on, or its container's CPU quota if that is less."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *_quotas(_ROOT)])


@cache
def _quotas(root: Path) -> list[int]:
    """In cores, of this process's control group and of those above it.

    joblib's `cpu_count` reads only the topmost, and imports NumPy, whose pool this must size.
    """
    groups, quotas = {Path()}, []
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                own = Path(name.lstrip("/"))
                groups |= {own, *own.parents}
    for group, (mount, names) in product(groups, _QUOTA_FILES.items()):
        with suppress(OSError, ValueError, ZeroDivisionError):  # no quota is "max", or -1
            text = " ".join((root / mount / group / name).read_text() for name in names)
            quota, period = map(int, text.split())
            quotas += [math.ceil(quota / period)] * (quota > 0)
    return quotas


def in_parallel[T, R](work: Callable[[T], R], items: Sequence[T], n_jobs: int | None) -> list[R]:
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


def shares[T](items: Sequence[T], n_jobs: int | None) -> list[Sequence[T]]:
    """The items cut into one consecutive share for each thread."""
    count = min(len(items), thread_count(n_jobs))
    return [items[len(items) * i // count : len(items) * (i + 1) // count] for i in range(count)]


def slices(size: int, step: int) -> list[slice]:
    """`range(size)` cut into pieces of at most `step`."""
    step = max(step, 1)
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]
