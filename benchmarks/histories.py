"""Ordinary ways in which a model comes by its rows. It is saved and loaded between the steps."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

import lidstone
from lidstone import NaiveBayes

BATCH = 100


class Rows:
    """Training rows in random order, and the file that their model lives in."""

    def __init__(self, X: Any, y: np.ndarray, path: Path) -> None:
        self.X, self.y, self.path, self.all = X, y, path, np.arange(len(y))

    def __getitem__(self, at: np.ndarray) -> tuple[Any, np.ndarray]:
        X = self.X
        return [X[i] for i in at] if isinstance(X, list) else X.iloc[at], self.y[at]

    def stored(self, model: NaiveBayes) -> NaiveBayes:
        model.save(self.path, overwrite=True)
        return lidstone.load(self.path)

    def learned(self, batches: Iterable[np.ndarray], model: NaiveBayes | None = None) -> NaiveBayes:
        model = model or NaiveBayes()
        for at in batches:
            model = self.stored(model.partial_fit(*self[at]))
        return model


Result = tuple[NaiveBayes, np.ndarray]  # a model, and the rows that it has in the end


def _batches(at: np.ndarray, size: int = BATCH) -> list[np.ndarray]:
    return np.split(at, range(size, len(at), size))


def grown(rows: Rows) -> Result:
    return rows.learned([*_batches(rows.all[:20], 2), *_batches(rows.all[20:100], 10),
                         *_batches(rows.all[100:])]), rows.all  # fmt: skip


def sorted_by_label(rows: Rows) -> Result:
    return rows.learned(_batches(np.argsort(rows.y, kind="stable"))), rows.all


def one_class(rows: Rows) -> Result:
    """A third of the rows, and then the rest of the commonest class."""
    first, rest = np.split(rows.all, [len(rows.y) // 3])
    classes, sizes = np.unique(rows.y, return_counts=True)
    rest = rest[rows.y[rest] == classes[sizes.argmax()]]
    return rows.learned([first, *_batches(rest, 25)]), np.append(first, rest)


def corrections(rows: Rows) -> Result:
    """Half of the rows, and of the rest only those that the model gets wrong."""
    first, rest = np.split(rows.all, [len(rows.y) // 2])
    model, taken = rows.learned([first]), [first]
    for at in _batches(rest):
        if len(wrong := at[model.predict(rows[at][0]) != rows.y[at]]):
            model, taken = rows.learned([wrong], model), [*taken, wrong]
    return model, np.concatenate(taken)


def twice(rows: Rows) -> Result:
    return rows.learned([rows.all, *_batches(rows.all)]), np.tile(rows.all, 2)


def sliding_window(rows: Rows) -> Result:
    batches, width = np.array_split(rows.all, 30), 10
    model = rows.learned([np.concatenate(batches[:width])])
    for old, new in zip(batches, batches[width:], strict=False):
        model = rows.stored(rows.learned([new], model).forget(*rows[old]))
    return model, np.concatenate(batches[-width:])


def bad_update(rows: Rows) -> Result:
    """Half of the rows with shuffled labels, forgotten after a further, good update."""
    first, good, bad = np.split(rows.all, [len(rows.y) * 2 // 5, len(rows.y) // 2])
    X, y = rows[bad][0], np.random.default_rng(0).permutation(rows.y[bad])
    model = rows.learned([good], rows.stored(rows.learned([first]).partial_fit(X, y)))
    return rows.stored(model.forget(X, y)), np.append(first, good)


def shards(rows: Rows) -> Result:
    first, *rest = np.array_split(rows.all, 20)
    like = rows.learned([first])
    parts = [rows.stored(NaiveBayes().fit(*rows[at], like=like)) for at in rest]
    return rows.stored(lidstone.merge([like, *parts])), rows.all


HISTORIES: dict[str, Callable[[Rows], Result]] = {
    "Grown from two rows": grown,
    "Sorted by label": sorted_by_label,
    "One class for long": one_class,
    "Corrections only": corrections,
    "Learned twice": twice,
    "Sliding window": sliding_window,
    "Bad update forgotten": bad_update,
    "Twenty shards": shards,
}
