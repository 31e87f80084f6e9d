"""Several labels to a row: the models, their scores and their times."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks import data, encoding, markdown, measure, peers, synthetic
from benchmarks.data import Split
from benchmarks.fast_text import OneAgainstAll
from benchmarks.few_labels import ENCODED
from benchmarks.quality import DEFAULT, is_peer
from benchmarks.run import Figures, Run
from benchmarks.scores import LABEL_METRICS, Scores, per_set
from lidstone import NaiveBayes

TITLE = "Several labels"
SETS, TIMED_ON, ENCODED_ON = ("goemotions", "nlupp"), "goemotions", "nlupp"
SVM, FASTTEXT = peers.BALANCED_SVC.name, "fastText, one against all"
MADE_UP_ROWS, MADE_UP_LABELS = 50_000, 1000


def split(run: Run, name: str) -> Split:
    """Texts, and labels as a 0/1 matrix, which every model takes."""
    train, test = (
        pl.read_parquet(data.folder(name) / f"{part}.parquet", columns=["text", "label"])
        for part in ("train", "test")
    )
    if run.quick:
        train, test = (frame.sample(400, seed=0) for frame in (train, test))
    matrix = MultiLabelBinarizer().fit_transform(pl.concat([train, test])["label"].to_list())
    y, labels = np.split(matrix, [train.height])
    return Split(train["text"].to_list(), y, test["text"].to_list(), labels)


def _models(run: Run, name: str) -> Iterator[tuple[str, Callable[[], Any]]]:
    yield DEFAULT, NaiveBayes
    yield from (peers.BALANCED_SVC, peers.BALANCED_CHARACTER_SVC)
    yield FASTTEXT, partial(OneAgainstAll, run.scratch)
    if name == ENCODED_ON:
        yield ENCODED, partial(NaiveBayes, encoder=encoding.ENCODER)


def _score(run: Run, name: str, make: Callable[[], Any]) -> Figures:
    X, y, new, labels = split(run, name)
    model = make().fit(X, y)
    rank = model.predict_proba if hasattr(model, "predict_proba") else model.decision_function
    f1 = partial(f1_score, labels, model.predict(new), zero_division=0)
    return {
        "micro_f1": f1(average="micro"),
        "macro_f1": f1(average="macro"),
        "precision_at_1": float(labels[np.arange(len(labels)), rank(new).argmax(axis=1)].mean()),
    }


def scores(run: Run) -> Scores:
    return {
        name: {
            model: run.figures(f"{name}: {model}", is_peer(model), partial(_score, run, name, make))
            for model, make in _models(run, name)
        }
        for name in SETS
    }


def times(run: Run) -> Scores:
    """By input and model, fitting and predicting. Like all "speed" jobs, for a quiet machine."""
    real = cache(partial(split, run, TIMED_ON))
    made_up = partial(synthetic.tagged, run, MADE_UP_ROWS, MADE_UP_LABELS)

    def timed(load: Callable[[], Split], make: Callable[[], Any], warm_up: bool) -> Figures:
        X, y, new, _ = load()

        def work() -> None:
            make().fit(X, y).predict(new)

        if warm_up:
            work()
        return measure.call(work)

    found: Scores = {}
    for name, load, model, make in (
        (TIMED_ON, real, DEFAULT, NaiveBayes),
        (TIMED_ON, real, SVM, peers.BALANCED_SVC.make),
        (f"{MADE_UP_LABELS:,} made-up labels", made_up, DEFAULT, NaiveBayes),
    ):
        peer = is_peer(model)
        figures = run.figures(f"speed, {name}: {model}", peer, partial(timed, load, make, not peer))
        found.setdefault(name, {})[model] = figures
    return found


def sections(scores: Scores, times: Scores) -> dict[str, str]:
    tables = {f"{TITLE}: {label}": per_set(scores, m) for m, label in LABEL_METRICS.items()}
    rows = [
        {
            "Input": name,
            "Model": model,
            "Fit and predict": markdown.duration(figures["seconds"]),
            "Peak memory": markdown.size(figures["memory"]) if "memory" in figures else "",
        }
        for name, models in times.items()
        for model, figures in models.items()
        if figures
    ]
    return tables | {f"{TITLE}: time and memory": markdown.table(rows)}
