"""A progress bar on a terminal or in a notebook, for work that turns out to be slow."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lidstone.errors import notices

_PATIENCE = 1.0  # seconds of work that need no progress bar
_tasks: list[tuple[str, Callable[[], float]]] = []  # the bar shows the latest


@contextmanager
def progress(title: str, share: Callable[[], float] = float) -> Iterator[None]:
    """Show a bar if the block lasts. It pulses while `share()` is 0 or 1."""
    done, task = threading.Event(), (title, share)
    painter = threading.Thread(target=_paint, args=(done,), daemon=True)
    _tasks.append(task)
    if title and _tasks[0] is task and _is_watched():
        painter.start()
    try:
        yield
    finally:
        done.set()
        if painter.is_alive():
            painter.join()
        _tasks.remove(task)


def _is_watched() -> bool:
    shows = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return shows and notices.level <= logging.INFO


def _paint(done: threading.Event) -> None:
    if done.wait(_PATIENCE):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    errors = Console(stderr=True, markup=False)
    with Progress(*columns, console=errors, transient=True, redirect_stdout=False) as bar:
        bar.add_task(_tasks[0][0], total=None)
        while not done.wait(0.1):
            task, (title, share) = bar.tasks[0], _tasks[-1]
            task.description, task.completed = title, share()
            task.total = 1 if 0 < task.completed < 1 else None
