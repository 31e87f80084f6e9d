"""Six sets of short texts: with an encoder, with few labels, and with labels that are asked for."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks import data, encoding, peers
from benchmarks.data import Split
from benchmarks.quality import DEFAULT, Field
from benchmarks.run import Run
from lidstone import NaiveBayes

SETS = ("ag-news", "banking77", "clinc150", "rt-polarity", "sms-spam", "sst2")
_QUICK_SETS = ("ag-news", "sst2")  # a small sample has enough of each class to cross-validate
ALL_ROWS, FEW_ROWS, CHOSEN_ROWS = "All rows", "Few rows", "1,000 labels"
ENCODED, UNLABELLED = "Lidstone, encoder", "Lidstone, unlabelled"
BOTH = "Lidstone, encoder and unlabelled"
RANDOM, SUGGESTED = "Lidstone, random", "Lidstone, `suggest`"
MOST_UNLABELLED = 10_000
FIRST, ROUND, LABELS = 300, 175, 1000


class _Pool(NamedTuple):
    labelled: list[str]
    unlabelled: list[str]


def fields(run: Run) -> tuple[Field, ...]:
    sets = _QUICK_SETS if run.quick else SETS
    encoded = partial(NaiveBayes, encoder=encoding.ENCODER)
    theirs = dict([peers.linear_svc(), peers.character_svc(), encoding.LOGISTIC])
    for_all = {DEFAULT: NaiveBayes, ENCODED: encoded} | theirs
    for_few = {DEFAULT: NaiveBayes, UNLABELLED: NaiveBayes, ENCODED: encoded, BOTH: encoded}
    for_chosen = dict.fromkeys([RANDOM, SUGGESTED], NaiveBayes)

    def seeded(draw: Callable[[Split, int], Split], seeds: int, name: str) -> list[Split]:
        whole = data.texts(run, name)
        return [draw(whole, seed) for seed in range(run.size(seeds, 1))]

    few, shuffled = partial(seeded, _few, 5), partial(seeded, _shuffled, 3)
    return (
        Field(ALL_ROWS, sets, lambda _: for_all, lambda name: [data.texts(run, name)]),
        Field(FEW_ROWS, sets, lambda _: for_few | theirs, few, _fit_few, ", few rows"),
        Field(CHOSEN_ROWS, sets, lambda _: for_chosen, shuffled, _fit_chosen, ", chosen rows"),
    )


def _at(texts: list[str], rows: np.ndarray) -> list[str]:
    return [texts[row] for row in rows]


def _few(whole: Split, seed: int) -> Split:
    """Equally many rows of each class, and others without their labels."""
    shuffled, classes = np.random.default_rng(seed).permutation, np.unique(whole.y)
    each = max(10, 100 // len(classes))
    rows = shuffled(
        np.concatenate([shuffled(np.flatnonzero(whole.y == c))[:each] for c in classes])
    )
    others = shuffled(np.setdiff1d(np.arange(len(whole.y)), rows))[:MOST_UNLABELLED]
    return whole._replace(X=_Pool(_at(whole.X, rows), _at(whole.X, others)), y=whole.y[rows])


def _fit_few(name: str, model: Any, X: _Pool, y: np.ndarray) -> Any:
    more = {"unlabelled": X.unlabelled} if name in (UNLABELLED, BOTH) and X.unlabelled else {}
    return model.fit(X.labelled, y, **more)


def _shuffled(whole: Split, seed: int) -> Split:
    rows = np.random.default_rng(seed).permutation(len(whole.y))
    return whole._replace(X=_at(whole.X, rows), y=whole.y[rows])


def _fit_chosen(name: str, model: NaiveBayes, X: list[str], y: np.ndarray) -> NaiveBayes:
    """Both ways start from the same rows, and end with one fit to all that were labelled."""
    every = np.arange(len(y))
    rows = every[: FIRST if name == SUGGESTED else LABELS]
    model.fit(_at(X, rows), y[rows])
    while len(rows) < min(LABELS, len(y)):
        left = np.setdiff1d(every, rows)
        rows = np.append(rows, left[model.suggest(_at(X, left), ROUND)])
        model.fit(_at(X, rows), y[rows])
    return model
