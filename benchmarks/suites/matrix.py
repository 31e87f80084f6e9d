"""Every operation over many shapes and containers. No cell may be slower than its peer."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from benchmarks import data, jobs, markdown, measure, peers, synthetic
from benchmarks.commands import Commands
from benchmarks.contest import TEXTBOOK, Contest
from benchmarks.data import Split
from benchmarks.run import Run
from lidstone import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB, NaiveBayes


def report(run: Run) -> str:
    results = jobs.compare(run, _jobs(run))
    worst = sorted((result.ratio, result.name) for result in results if result.ratio)[:5]
    one, two = (markdown.size(measure.bandwidth(threads)) for threads in (1, 2))
    return "\n\n".join(
        [
            f"Memory bandwidth: {one}/s on one thread, {two}/s on two.",
            jobs.table(results),
            "The five worst ratios:",
            markdown.table([{"Job": name, "Ratio": markdown.times(r)} for r, name in worst]),
        ]
    )


def _jobs(run: Run) -> Iterator[jobs.Job]:
    for name, load, ours, peer, operations in (*_arrays(run), *_tables(run), *_texts(run)):
        contest = Contest(run, name, load, ours, peer, threads=1 if "one thread" in name else 2)
        yield from contest.jobs(**dict.fromkeys(operations.split(), 1))

    def numbers() -> Any:
        return synthetic.parquet(run, synthetic.normal(run, 1_000_000, 12, 2))

    for files in (
        Commands(run, "Parquet 1,000,000 × 12", numbers, "--textbook"),
        Commands(run, "CSV, reuters-r8", partial(data.text_csv, run, "reuters-r8")),
    ):
        yield from (files.train(), files.predict())


def _cell(load: Callable[..., Split], *arguments: Any, into: Any = None, new: int = 0) -> Any:
    """Data to be made later: put `into` another container, and cut to `new` new rows."""

    def make() -> Split:
        split = load(*arguments).mapped(into) if into else load(*arguments)
        return split.first(new) if new else split

    return make


def _pandas(X: np.ndarray) -> pd.DataFrame:
    return synthetic.frame(X).to_pandas()


def _arrays(run: Run) -> Iterator[tuple]:
    normal, codes, counts = (
        partial(_cell, make, run)
        for make in (synthetic.normal, synthetic.categories, synthetic.counts)
    )
    gaussian = {
        "3,000,000 × 8, 2 classes": (normal(3_000_000, 8, 2), "fit predict probabilities"),
        "3,000,000 × 8, 2 classes, one thread": (normal(3_000_000, 8, 2), "fit predict"),
        "10,000 × 4,000 float32, 20 classes": (
            normal(10_000, 4000, 20, into=np.float32),
            "fit predict",
        ),
        "20,000 × 30, 1,000 classes": (normal(20_000, 30, 1000), "fit probabilities"),
        "1,000 × 12, 2 classes": (normal(1000, 12, 2), "fit probabilities"),
        "one row × 12, 20 classes": (normal(1000, 12, 20, new=1), "predict update"),
        "pandas 1,000,000 × 16, 2 classes": (normal(10**6, 16, 2, into=_pandas), "fit predict"),
    }
    categorical = {"2,000,000 × 7, 20 classes": (codes(2_000_000, 7, 20), "fit probabilities")}
    multinomial = {
        "CSR 20,000 × 20,000, 1,000 classes": (counts(20_000, 20_000, 1000), "fit predict"),
        "CSR 1,000 × 200,000, 20 classes": (counts(1000, 200_000, 20), "update"),
    }
    bernoulli = {"CSR 1,000,000 × 50,000, 2 classes": (counts(10**6, 50_000, 2, 15), "fit predict")}
    for model, cells in (
        (GaussianNB, gaussian),
        (CategoricalNB, categorical),
        (MultinomialNB, multinomial),
        (BernoulliNB, bernoulli),
    ):
        for shape, (load, operations) in cells.items():
            name = f"{model.__name__.removesuffix('NB')}, {shape}"
            yield name, load, model, peers.same_as(model), operations


def _tables(run: Run) -> Iterator[tuple]:
    polars = _cell(synthetic.normal, run, 1_000_000, 10, 20, into=synthetic.frame)
    name = "Textbook table, Polars 1,000,000 × 10, 20 classes"
    yield name, polars, TEXTBOOK, peers.same_as(GaussianNB), "fit predict"
    for shape, load, operations in (
        ("pandas 100,000 × 40", _cell(synthetic.tangled, run, 100_000, 40, into=_pandas), "fit"),
        ("1,000 × 12", _cell(synthetic.tangled, run, 1000, 12), "fit probabilities"),
        ("one pandas row", _cell(synthetic.tangled, run, 1000, 12, into=_pandas, new=1), "predict"),
    ):
        yield f"Default table, {shape}", load, NaiveBayes, peers.BOOSTING, operations


def _texts(run: Run) -> Iterator[tuple]:
    texts, cyrillic = partial(_cell, data.texts, run), partial(_cell, data.cyrillic, run)
    words, svc = peers.word_counts(), peers.linear_svc()
    textbook = {
        "list, reuters-r8": (texts("reuters-r8"), words, "fit explain save load update"),
        "list, reuters-r8, one thread": (texts("reuters-r8"), words, "fit"),
        "one text, ag-news": (texts("ag-news", new=1), words, "update"),
        "Polars, Cyrillic ag-news": (cyrillic("ag-news", into=pl.Series), words, "fit predict"),
    }
    default = {
        "pandas, banking77": (texts("banking77", into=pd.Series), svc, "fit predict save load"),
        "list, Chinese": (texts(data.CHINESE), peers.linear_svc("char"), "fit predict"),
        "1,000 texts, Cyrillic": (cyrillic("rt-polarity", new=1000), svc, "predict"),
    }
    for mode, model, cells in (("Textbook", TEXTBOOK, textbook), ("Default", NaiveBayes, default)):
        for shape, (load, peer, operations) in cells.items():
            yield f"{mode} text, {shape}", load, model, peer, operations
