"""Jobs on the command line: whole processes, from their start to their exit."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks import measure
from benchmarks.jobs import Job
from benchmarks.run import Figures, Run

LIDSTONE = Path(sys.executable).with_name("lidstone")
SCRIPT = "pandas + scikit-learn script"


def lidstone(run: Run, *arguments: object) -> Figures:
    measure.process([LIDSTONE, *arguments], budget=0)  # compiles any kernel that is not cached
    return repeated(run, LIDSTONE, *arguments)


def program(run: Run, code: str) -> Figures:
    """A Python program that uses Lidstone, in a new process."""
    command = [sys.executable, "-P", "-c", code]
    measure.process(command, budget=0)
    return repeated(run, *command)


def script(run: Run, *arguments: object) -> Figures:
    return repeated(run, sys.executable, "-P", measure.HERE / "script.py", *arguments)


def repeated(run: Run, *command: object) -> Figures:
    return measure.process(command, 0 if run.quick else measure.PROCESS_BUDGET)


class Commands:
    """`lidstone` and script.py on one file, which is written only when a job needs it."""

    def __init__(self, run: Run, name: str, file: Callable[[], Path], *options: str) -> None:
        self.run, self.name, self.file, self.options = run, name, functools.cache(file), options
        self.model, self.pickle = run.scratch / "command.lid", run.scratch / "command.pickle"
        self._train_ours = functools.cache(lambda: lidstone(run, *self.training()))
        self._train_theirs = functools.cache(lambda: script(run, "train", self.file(), self.pickle))

    def training(self) -> list[object]:
        return ["train", self.file(), "--label", "label", "-o", self.model, *self.options]

    def train(self, target: float = 1, memory_target: float = 0) -> Job:
        name = f"`{' '.join(['lidstone train', *self.options])}`, {self.name}"
        return Job(name, self._train_ours, self._train_theirs, SCRIPT, target, memory_target)

    def predict(self) -> Job:
        def ours() -> Figures:
            self._train_ours()
            return lidstone(self.run, "predict", self.model, self.file())

        def theirs() -> Figures:
            self._train_theirs()
            return script(self.run, "predict", self.pickle, self.file())

        return Job(f"`lidstone predict`, {self.name}", ours, theirs, SCRIPT)
