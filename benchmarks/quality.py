"""The models whose accuracy is compared, and how each is scored on a data set."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks import boosting, data, peers, tabular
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
MORE_TEXTS = ("clinc150", "sst2", "tatoeba")


def _plain_fit(name: str, model: Any, X: Any, y: np.ndarray) -> Any:
    return model.fit(X, y)


class Field(NamedTuple):
    """One comparison: the data sets, and for each its models and its splits."""

    title: str
    sets: tuple[str, ...]
    models: Callable[[str], dict[str, Callable[[], Any]]]
    splits: Callable[[str], list[Split]]
    fit: Callable[[str, Any, Any, np.ndarray], Any] = _plain_fit  # given the model's name first
    variant: str = ""  # follows the set's name in a job's, unless all rows are learned

    def score(self, name: str, model: str) -> Figures:
        make = self.models(name)[model]
        return score(lambda X, y: self.fit(model, make(), X, y), partial(self.splits, name))


def is_peer(model: str) -> bool:
    return not model.startswith(DEFAULT)


def fields(run: Run) -> tuple[Field, ...]:
    """The sets that the targets for means were set on, each followed by the others of its kind."""

    def for_text(name: str) -> dict[str, Callable[[], Any]]:
        analyzer = "char" if name == data.CHINESE else "word"
        budget = run.size(AUTOTUNE_SECONDS, 5)
        linear = (peers.word_counts, peers.linear_svc, peers.character_svc, peers.text_logistic)
        models = {
            DEFAULT: NaiveBayes,
            REFINED: partial(NaiveBayes, refine=True),
            PLAIN: TEXTBOOK,
            **dict(p(analyzer) for p in linear),
            "fastText": partial(FastText, run.scratch),
        }
        if name in TEXTS:
            models["fastText, autotune"] = partial(FastText, run.scratch, autotune=budget)
        return models

    def text_splits(name: str) -> list[Split]:
        return [data.texts(run, name)]

    for_tables = {DEFAULT: NaiveBayes, PLAIN: TEXTBOOK}
    for_tables.update([peers.ONE_HOT_GAUSSIAN, peers.LOGISTIC, peers.BOOSTING])
    for_tables.update([boosting.LIGHTGBM, boosting.CATBOOST])
    table_splits = partial(tabular.splits, run)
    return (
        Field("Text", TEXTS, for_text, text_splits),
        Field("More text", MORE_TEXTS, for_text, text_splits),
        Field("Tables", (*tabular.TABLES,), lambda _: for_tables, table_splits),
        Field("More tables", (*tabular.MORE_TABLES,), lambda _: for_tables, table_splits),
    )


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
