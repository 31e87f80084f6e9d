"""Finds columns that give the label away, whether or not the model uses them."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from lidstone.columns.column import Column
from lidstone.columns.frames import FrameRows
from lidstone.columns.rows import ArrayRows, Rows
from lidstone.families.family import LeftOut
from lidstone.families.text.bag_of_words import BagOfWords
from lidstone.insight.examined import Examined
from lidstone.kernels.arrays import Array, Ints
from lidstone.model.plan import Plan
from lidstone.text.lexicon import Grams

_LEFT = 0.05  # a leak leaves at most this share of the mistakes that guessing makes
_LEAST_MISTAKES = 20  # of guessing: with fewer, a column can be lucky


def leaks(plan: Plan, examined: Examined) -> list[tuple[str, float]]:
    """Such columns, with the accuracy of each alone. If all are such, the task is just easy."""
    if len(plan.columns) < 2:
        return []
    at = np.random.default_rng(0).permutation(_distinct(examined.sample.rows))
    rows, whole, y = examined.sample.rows[at], examined.whole[at], examined.sample.y[at]
    guessing = len(y) - (np.bincount(y) ** 2).sum() / len(y)
    if guessing < _LEAST_MISTAKES + 2 * len(np.unique(y)):
        return []
    mistakes = {
        column.name: min(_mistakes(column, whole if column.kind == "ignore" else rows, y))
        for column in plan.columns
    }
    # Twice a rule's mistakes are comparable with those of guessing at random.
    found = {name: wrong for name, wrong in mistakes.items() if 2 * wrong <= _LEFT * guessing}
    return [(n, 1 - wrong / len(y)) for n, wrong in found.items() if len(found) < len(mistakes)]


def _distinct(rows: Rows) -> Array:
    """A row's copy would vouch for any column. With few different rows, copies are no accident."""
    first = np.arange(len(rows))
    if isinstance(rows, FrameRows | ArrayRows) and rows.width:
        frame = (
            rows.frame if isinstance(rows, FrameRows) else pl.DataFrame(rows.array, orient="row")
        )
        first = np.unique(frame.hash_rows().to_numpy(), return_index=True)[1]
    return np.sort(first) if len(first) >= 100 else np.arange(len(rows))


def _mistakes(column: Column, rows: Rows, y: Ints) -> Iterator[float]:
    """How many rows each way of reading the column gets wrong."""
    yield len(y)
    if column.cells == "text":
        yield _by_words(column, rows, y)
    elif column.cells == "categories":
        yield _by_neighbour(rows.categories(column).codes, y)
    elif column.cells in ("numbers", "flags"):
        yield _by_neighbour(rows.numbers([column])[:, 0], y)
    is_code = column.kind == "ignore" or column.is_code
    if is_code and isinstance(rows, FrameRows) and column.name in rows.frame.columns:
        cells = rows.series(column.name).alias("cells")
        if cells.dtype == pl.String and column.dtype == "String":  # such as "case_DONOR17"
            words = cells.str.replace_all(r"[\d_]+", " ")
            yield _by_words(column, FrameRows(words.to_frame(column.name)), y)


def _by_neighbour(values: Array, y: Ints) -> float:
    """In order of value, a row of another class breaks a run twice: as it starts, and ends."""
    ordered = y[np.argsort(values, kind="stable")]
    return (np.count_nonzero(np.diff(ordered)) - len(np.unique(y)) + 1) / 2


def _by_words(column: Column, rows: Rows, y: Ints) -> float:
    family, weights = BagOfWords([column], int(y.max()) + 1, Grams()), np.ones(len(y))
    family.count(words := family.read(rows), y, weights)
    scores = family.evidence(words, 0.01, LeftOut(y, weights))[:, :, 0]
    guesses = (scores + np.log(family.class_weight + 1e-9)).argmax(axis=1)
    return float(np.count_nonzero(guesses != y))
