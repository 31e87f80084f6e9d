"""The models whose accuracy is compared, and how each is scored on a data set."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks import data, peers, tabular
from benchmarks.contest import TEXTBOOK
from benchmarks.data import Split
from benchmarks.fast_text import FastText
from benchmarks.run import Figures, Run
from lidstone import NaiveBayes
from lidstone.evaluation.metrics import Scorecard

DEFAULT, REFINED, PLAIN = "Lidstone", "Lidstone, refine", "Lidstone, textbook"
AUTOTUNE_SECONDS = 60
TEXTS = (
    *("20newsgroups", "ag-news", "banking77", data.CHINESE),
    *("imdb", "reuters-r8", "rt-polarity", "sms-spam"),
)


class Field(NamedTuple):
    """Texts or tables: the data sets, and for each its models and its splits."""

    title: str
    sets: tuple[str, ...]
    models: Callable[[str], dict[str, Callable[[], Any]]]
    splits: Callable[[str], list[Split]]


def is_peer(model: str) -> bool:
    return not model.startswith(DEFAULT)


def fields(run: Run) -> tuple[Field, Field]:
    def for_text(name: str) -> dict[str, Callable[[], Any]]:
        analyzer = "char" if name == data.CHINESE else "word"
        budget = run.size(AUTOTUNE_SECONDS, 5)
        return {
            DEFAULT: NaiveBayes,
            REFINED: partial(NaiveBayes, refine=True),
            PLAIN: TEXTBOOK,
            **dict(p(analyzer) for p in (peers.word_counts, peers.linear_svc, peers.text_logistic)),
            "fastText": partial(FastText, run.scratch),
            "fastText, autotune": partial(FastText, run.scratch, autotune=budget),
        }

    for_tables = {DEFAULT: NaiveBayes, PLAIN: TEXTBOOK}
    for_tables.update([peers.ONE_HOT_GAUSSIAN, peers.LOGISTIC, peers.BOOSTING])
    return (
        Field("Text", TEXTS, for_text, lambda name: [data.texts(run, name)]),
        Field("Tables", (*tabular.TABLES,), lambda _: for_tables, partial(tabular.splits, run)),
    )


def fitter(make: Callable[[], Any]) -> Callable[[Any, np.ndarray], Any]:
    return lambda X, y: make().fit(X, y)


def score(fit: Callable[[Any, np.ndarray], Any], load: Callable[[], list[Split]]) -> Figures:
    """Accuracy, log loss and calibration error over the held-out rows of all splits together."""
    splits = load()
    classes = np.unique(np.concatenate([splits[0].y, splits[0].labels]))
    card, hits = Scorecard(classes), []
    for X, y, new, labels in splits:
        model = fit(X, y)
        if not hasattr(model, "predict_proba"):
            hits.append(model.predict(new) == labels)
            continue
        proba = np.zeros((len(labels), len(classes)))
        proba[:, np.searchsorted(classes, model.classes_)] = model.predict_proba(new)
        with np.errstate(divide="ignore"):
            card.add(np.searchsorted(classes, labels), np.log(proba))
    if hits:
        return {"accuracy": float(np.concatenate(hits).mean())}
    return {metric: card.summary()[metric] for metric in ("accuracy", "log_loss", "ece")}
