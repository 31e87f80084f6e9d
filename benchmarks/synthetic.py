"""Seeded arrays of any shape, for timing. Their rows are predicted as well as learned."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.datasets import make_classification

from benchmarks.data import Split
from benchmarks.run import Run


def _start(run: Run, rows: int, classes: int) -> tuple[np.random.Generator, np.ndarray]:
    random = np.random.default_rng(0)
    return random, random.permutation(run.size(rows, max(1000, 3 * classes))) % classes


def normal(run: Run, rows: int, columns: int, classes: int) -> Split:
    random, y = _start(run, rows, classes)
    X = random.standard_normal((len(y), columns))
    X += random.normal(0, columns**-0.5, (classes, columns))[y]
    return Split(X, y, X, y)


def categories(run: Run, rows: int, columns: int, classes: int) -> Split:
    """Ten levels a column."""
    random, y = _start(run, rows, classes)
    X = random.integers(0, 8, (len(y), columns))
    X += random.integers(0, 3, (classes, columns))[y]
    return Split(X, y, X, y)


def counts(run: Run, rows: int, columns: int, classes: int, words: int = 60) -> Split:
    """A CSR matrix of `words` draws a row, with Zipf's frequencies, scattered over the columns."""
    random, y = _start(run, rows, classes)
    columns = run.size(columns)
    ranks = (columns ** random.random((len(y), words))).astype(np.int32)
    ranks[:, 0] = y % columns  # something to learn
    indices = random.permutation(columns).astype(np.int32)[ranks.ravel()]
    starts = np.arange(0, indices.size + 1, words, dtype=np.int32)
    X = sparse.csr_matrix((np.ones(indices.size), indices, starts), (len(y), columns))
    X.sum_duplicates()
    return Split(X, y, X, y)


def hashed(run: Run, rows: int, columns: int, classes: int, words: int = 40) -> Split:
    """A CSR matrix of `words` draws a row, with all columns equally likely."""
    random, y = _start(run, rows, classes)
    shape = len(y), run.size(columns)
    cells = np.arange(len(y)).repeat(words), random.integers(0, shape[1], words * len(y))
    X = sparse.csr_matrix((np.ones(words * len(y)), cells), shape)
    return Split(X, y, X, y)


def tangled(run: Run, rows: int, columns: int) -> Split:
    """Two classes with correlated, redundant and useless columns, so that tuning has work to do."""
    X, y = make_classification(run.size(rows), columns, n_informative=columns // 2, random_state=0)
    return Split(X, y, X, y)


def frame(X: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame({f"x{j}": column for j, column in enumerate(X.T)})


def parquet(run: Run, split: Split) -> Path:
    path = run.scratch / "numbers.parquet"
    frame(split.X).with_columns(label=split.y).write_parquet(path)
    return path


def tagged(run: Run, rows: int, labels: int, words: int = 30) -> Split:
    """Texts with up to three labels each. A tenth as many are predicted as are learned.

    Words and labels follow Zipf's law, but a row's first label is any, so that all occur. Each
    label gives the text two of its own ten words.
    """
    random, first = _start(run, rows, labels)
    tags = np.column_stack([first, (labels ** random.random((len(first), 2))).astype(int) - 1])
    own = 10 * tags.repeat(2, axis=1) + random.integers(0, 10, (len(tags), 6))
    common = 10 * labels + (50_000 ** random.random((len(tags), words - 6))).astype(int)
    drawn = random.permuted(np.hstack([own, common]), axis=1)
    X, y = [" ".join(f"w{word}" for word in row) for row in drawn.tolist()], tags.tolist()
    return Split(X, y, X[: len(X) // 10], y[: len(X) // 10])
