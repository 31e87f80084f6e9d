"""A model after each history, beside one fit on the same rows, and whether its estimate is true."""

import math
from functools import partial

import numpy as np

from benchmarks import data, markdown, tabular
from benchmarks.data import Split
from benchmarks.histories import HISTORIES, Rows
from benchmarks.run import Figures, Run
from lidstone import NaiveBayes

TEXTS = ("sms-spam", "rt-polarity", "reuters-r8", "ag-news", "banking77")
TABLES = ("adult", "spambase", "credit-g", "splice", "tic-tac-toe", "letter")
MOST_ROWS = 5000
POINTS, LOG_LOSS = 1.5, 0.15  # the target: no further behind one fit than this


def report(run: Run) -> str:
    sections = []
    for title, sets in (("Text", TEXTS), ("Tables", TABLES)):
        rows = []
        for history in HISTORIES:
            jobs = {name: partial(measured, run, name, history) for name in sets}
            found = {n: run.figures(f"{n}: {history}", False, job) for n, job in jobs.items()}
            rows.append({"History": history} | {n: cell(f) for n, f in found.items() if f})
        sections.append(f"### {title}\n\n{markdown.table(rows)}")
    return "\n\n".join(sections)


def measured(run: Run, name: str, history: str) -> Figures:
    split = data.texts(run, name) if name in TEXTS else tabular.splits(run, name)[0]
    order = np.random.default_rng(0).permutation(len(split.y))[: run.size(MOST_ROWS, 300)]
    path = run.scratch / "history.lidstone"
    rows = Rows(*Rows(split.X, split.y, path)[order], path)
    model, kept = HISTORIES[history](rows)
    accuracy, log_loss = _scores(model, split)
    whole = _scores(NaiveBayes().fit(*rows[kept]), split)
    figures = {"accuracy": accuracy, "log_loss": log_loss}
    figures |= {"one_fit_accuracy": whole[0], "one_fit_log_loss": whole[1]}
    if model.estimate_:
        # The test rows are a sample too, so the truth has an interval of its own.
        margin = 1.96 * math.sqrt(accuracy * (1 - accuracy) / len(split.labels))
        low, high = model.estimate_["intervals"]["accuracy"]
        figures["estimate"] = model.estimate_["accuracy"]
        figures["covered"] = float(low - margin <= accuracy <= high + margin)
    return figures


def _scores(model: NaiveBayes, split: Split) -> tuple[float, float]:
    known = np.isin(split.labels, model.classes_)
    proba, y = (
        model.predict_proba(split.new)[known],
        model.classes_.searchsorted(split.labels[known]),
    )
    likelihood = proba[np.arange(len(y)), y].clip(1e-15)
    return float(np.sum(proba.argmax(axis=1) == y) / len(known)), -float(np.log(likelihood).mean())


def cell(figures: Figures) -> str:
    """Points of accuracy and share of log loss beside one fit, in bold if that is a miss."""
    points = 100 * (figures["accuracy"] - figures["one_fit_accuracy"])
    share = figures["log_loss"] / figures["one_fit_log_loss"] - 1
    text = f"{points:+.1f}, {share:+.0%}".replace("-", "−")
    text = f"**{text}**" if points < -POINTS or share > LOG_LOSS else text
    return text + {None: " ○", 0.0: " ✗", 1.0: ""}[figures.get("covered")]
