"""Where size is the difficulty: millions of features, many cores, and a large table in a file."""

from collections.abc import Iterator
from functools import cache, partial

import polars as pl

from benchmarks import cores, data, jobs, markdown, measure, peers, synthetic
from benchmarks.commands import LIDSTONE, script
from benchmarks.contest import TEXTBOOK, Contest
from benchmarks.run import Figures, Run
from lidstone import BernoulliNB, ComplementNB, MultinomialNB

MOST_SERIAL = 0.1


def report(run: Run) -> str:
    compared = jobs.compare(run, [*_wide(run), _table_file(run)])
    return f"{jobs.table(compared)}\n\n{markdown.table(list(_many_cores(run)))}"


def _wide(run: Run) -> Iterator[jobs.Job]:
    load = cache(partial(synthetic.hashed, run, 2000, 1 << 22, 50))
    shape = "CSR 2,000 × 4,194,304, 50 classes"
    for model in (MultinomialNB, ComplementNB, BernoulliNB):
        name = f"{model.__name__.removesuffix('NB')}, {shape}"
        yield from Contest(run, name, load, model, peers.same_as(model)).jobs(fit=1)
    contest = Contest(run, f"Textbook, {shape}", load, TEXTBOOK, peers.same_as(MultinomialNB))
    yield from contest.jobs(fit=1, predict=1, update=1)


def _table_file(run: Run) -> jobs.Job:
    table = pl.read_csv(data.folder("adult") / "train.csv", infer_schema=False)
    write = partial(data.repeated_csv, run, table.rename({"income": "label"}))
    file, model = cache(partial(write, 1)), run.scratch / "table.lid"

    def ours() -> Figures:
        train = [LIDSTONE, "train", "--label", "label", "-o", model]
        measure.process([*train, write(0.02)], 0)  # compiles any kernel that is not cached
        return measure.process([*train, file()], 0)

    def theirs() -> Figures:
        return script(run, "boost", file(), run.scratch / "table.pickle")

    name = "`lidstone train`, 1 GB CSV, adult"
    return jobs.Job(name, ours, theirs, "pandas + LightGBM script", 5, 4)


def _many_cores(run: Run) -> Iterator[dict[str, str]]:
    shares = cache(partial(cores.serial_shares, run))

    def measured(name: str, *job: object) -> Figures:
        return cores.memory(*job) | shares()[name]

    for name, *job in cores.jobs(run):
        if found := run.figures(name, False, partial(measured, name, *job)):
            yield {
                "Job": name,
                "Memory, 2 cores": markdown.size(found["2 cores"]),
                "Memory, 64 cores": markdown.size(found["64 cores"]),
                "Outside threads": f"{found['outside']:.0%}",
                "Holding the GIL": f"{found['locked']:.0%}",
                "Target": f"under {MOST_SERIAL:.0%} together",
                "Met": markdown.VERDICTS[found["outside"] + found["locked"] < MOST_SERIAL],
            }
