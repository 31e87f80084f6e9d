"""The commonest jobs, which are small, and those with very many classes or columns."""

import statistics
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

from benchmarks import data, jobs, markdown, measure, peers, synthetic, tabular
from benchmarks.contest import Contest
from benchmarks.data import Split
from benchmarks.jobs import Job
from benchmarks.run import Figures, Run
from lidstone import NaiveBayes

LIGHTGBM = peers.Peer("LightGBM", partial(LGBMClassifier, verbose=-1, n_jobs=2))
TEXTS = {
    "sms-spam": (300, 4000),
    "sst2": (1000,),
    "rt-polarity": (2000, 8000),
    "banking77": (1000, 8000),
    "ag-news": (500, 5000),
    "reuters-r8": (3000,),
    "imdb": (300, 1500, 8000),
    "20newsgroups": (1500, 6000),
}
MADE_UP = (200, 5), (300, 750), (1000, 200), (5000, 20), (10_000, 100)


def report(run: Run) -> str:
    parts = []
    for kind, group, target in (("tables", _tables(run), 2), ("texts", _texts(run), 10)):
        results = jobs.compare(run, group)
        if ratios := [one.ratio for one in results if one.ratio]:
            median, least = (markdown.times(of(ratios)) for of in (statistics.median, min))
            summary = (
                f"For {kind}, the median is {median} (target {target}×) and the least {least}."
            )
            parts += [summary, jobs.table(results)]
    return "\n\n".join([*parts, jobs.table(jobs.compare(run, _extremes(run)))])


def _drawn(split: Split, rows: int) -> Split:
    at = np.sort(np.random.default_rng(0).permutation(len(split.y))[:rows])
    X = split.X.iloc[at] if hasattr(split.X, "iloc") else [split.X[row] for row in at]
    return split._replace(X=X, y=split.y[at])


def _fit(contest: Contest) -> Iterator[Job]:
    contest.budget /= 3
    return contest.jobs(fit=0)


def _tables(run: Run) -> Iterator[Job]:
    for name in tabular.TABLES | tabular.MORE_TABLES:
        split = _drawn(tabular.splits(run, name)[0], 10_000)
        # LightGBM refuses some characters in names.
        split = split.mapped(lambda X: X.set_axis(range(X.shape[1]), axis=1).add_prefix("c"))
        if len(split.y) >= 200:
            title = "{}, {:,} × {}".format(name, *split.X.shape)
            yield from _fit(Contest(run, title, lambda s=split: s, NaiveBayes, LIGHTGBM))
    for shape in MADE_UP:
        title, load = "Made up, {:,} × {}".format(*shape), partial(synthetic.tangled, run, *shape)
        yield from _fit(Contest(run, title, load, NaiveBayes, LIGHTGBM))


def _texts(run: Run) -> Iterator[Job]:
    for name, sizes in TEXTS.items():
        for rows in sizes:
            load = partial(lambda name, rows: _drawn(data.texts(run, name), rows), name, rows)
            yield from _fit(Contest(run, f"{name}, {rows:,}", load, NaiveBayes, peers.linear_svc()))


def _extremes(run: Run) -> Iterator[Job]:
    def timed(kind: str, classes: int) -> Figures:
        X, y, _, _ = _many_classes(run, kind, classes)
        NaiveBayes().fit(data.head(X, 600), y[:600])  # loads the kernels
        return measure.call(lambda: NaiveBayes().fit(X, y), 0)

    for kind in ("texts", "rows"):
        for classes in (5000, 20_000):
            name = f"{4 * classes:,} {kind} in {classes:,} classes: fit"
            yield Job(name, partial(timed, kind, classes), target=classes / 1000)
    wide = partial(synthetic.normal, run, 2000, run.size(10_000, 100), 2)
    yield from Contest(run, "2,000 × 10,000", wide, NaiveBayes, LIGHTGBM).jobs(fit=2)


def _many_classes(run: Run, kind: str, classes: int) -> Split:
    """Texts of ten words, or rows of eight numbers and two categories."""
    classes = run.size(classes, 300)
    split = synthetic.normal(run, 4 * classes, 8, classes)
    random, y = np.random.default_rng(0), split.y
    if kind == "rows":
        X = pd.DataFrame(split.X).add_prefix("x")
        return split._replace(
            X=X.assign(a=[f"a{k % 50}" for k in y], b=random.choice([*"uvw"], len(y)))
        )
    own = 4 * y[:, None] + random.integers(0, 4, (len(y), 3))
    common = 4 * classes + (30_000 ** random.random((len(y), 7))).astype(int)
    return split._replace(
        X=[" ".join(f"w{w}" for w in row) for row in np.hstack([own, common]).tolist()]
    )
