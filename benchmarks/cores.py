"""Large jobs in Python, to see how they would fare on many cores.

As a program, it runs each job on one core, under a frame of the job's name, for py-spy to watch.
"""

import pickle
import re
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from unittest import mock

import polars as pl

from benchmarks import data, measure, synthetic
from benchmarks.contest import TEXTBOOK, Entrant, Work
from benchmarks.data import Split
from benchmarks.run import Figures, Run
from lidstone import NaiveBayes

_LEAST_SECONDS = 0.5  # of each job under py-spy


def jobs(run: Run) -> Iterator[tuple[str, Entrant, str]]:
    """Each job's name, estimator and operation."""

    def texts() -> Split:
        frame = data.text_frame(run, "imdb")
        return Split(*(frame["text"], frame["label"]) * 2)

    def table() -> Split:
        frame = pl.read_csv(data.folder("adult") / "train.csv")
        frame = frame.sample(run.size(1_000_000), with_replacement=True, seed=0)
        return Split(*(frame.drop("income"), frame["income"]) * 2)

    for name, load in (
        ("text, imdb", texts),
        ("table, adult drawn to 1,000,000 rows", table),
        ("CSR 300,000 × 100,000, 50 classes", partial(synthetic.counts, run, 300_000, 100_000, 50)),
    ):
        split = cache(load)
        for mode, make in (("Textbook", TEXTBOOK), ("Default", NaiveBayes)):
            entrant = Entrant(make, split, run.scratch / "model.lid")
            for operation in ("fit", "predict"):
                yield f"{mode} {name}: {operation}", entrant, operation


def memory(entrant: Entrant, operation: str) -> Figures:
    """Peak memory, by the number of cores that Lidstone is led to see."""
    work, figures = getattr(entrant, operation)(), {}
    work()  # loads the kernels
    for cores in (2, 64):
        with mock.patch("lidstone.kernels.threads.usable_cores", return_value=cores):
            figures[f"{cores} cores"] = measure.call(work, 0).get("memory", 0)
    return figures


def serial_shares(run: Run) -> dict[str, Figures]:
    """By job, the shares of its time outside `in_parallel`, and inside but holding the GIL."""
    (options := run.scratch / "run.pickle").write_bytes(pickle.dumps(run))
    stacks, spy = run.scratch / "stacks.txt", Path(sys.executable).with_name("py-spy")
    record = [spy, "record", "--nonblocking", "--rate=400", "-fraw", "-o", stacks]

    def samples(*flags: str) -> Counter[tuple[str, bool]]:
        """A second for each job, divided by where it is spent."""
        program = [sys.executable, "-m", "benchmarks.cores", options]
        printed = measure.output([*record, *flags, "--", *program], OMP_NUM_THREADS="1").decode()
        seconds = dict(re.findall(r"(.+)\t(.+)", printed))
        found: Counter[tuple[str, bool]] = Counter()
        for name, stack, count in re.findall(r";\[(.+?)\] (.*) (\d+)\n", stacks.read_text()):
            found[name, "in_parallel" in stack] += int(count) / 400 / float(seconds[name])
        return found

    every, locked = samples("--idle"), samples("--gil")
    return {
        name: {
            "outside": every[name, False] / (every[name, False] + every[name, True]),
            "locked": locked[name, True],
        }
        for name, _ in every
    }


def _repeat(work: Work, least: float) -> float:
    seconds = 0.0
    while seconds < least:
        seconds += measure.seconds(work)
    return seconds


def _watched(run: Run) -> None:
    for name, entrant, operation in jobs(run):
        if run.selects(name):
            (work := getattr(entrant, operation)())()
            code = _repeat.__code__.replace(co_name=f"[{name}]", co_qualname=f"[{name}]")
            seconds = FunctionType(code, globals())(work, 0.1 if run.quick else _LEAST_SECONDS)
            print(name, seconds, sep="\t", flush=True)


if __name__ == "__main__":
    _watched(pickle.loads(Path(sys.argv[1]).read_bytes()))
