"""The public data sets under LIDSTONE_DATA, and the forms in which jobs take data."""

import os
import string
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from benchmarks.run import Run

CHINESE = "chnsenticorp-hotel"
_MOST_TRAINING_ROWS = {"tatoeba": 15_000}
_NO_CLASS = "oos"  # the label of clinc150's test rows that are out of scope
_LETTERS = "абцдефгхийклмнопщрстувшжыз"
_CYRILLIC = str.maketrans(string.ascii_letters, _LETTERS + _LETTERS.upper())


class Split(NamedTuple):
    """Rows to learn from, and new ones to predict or to update with."""

    X: Any
    y: np.ndarray
    new: Any
    labels: np.ndarray

    def mapped(self, change: Callable[[Any], Any]) -> Split:
        X = change(self.X)
        return self._replace(X=X, new=X if self.new is self.X else change(self.new))

    def first(self, rows: int) -> Split:
        """With only this many new rows."""
        return self._replace(new=head(self.new, rows), labels=self.labels[:rows])


def head(X: Any, rows: int) -> Any:
    return X.iloc[:rows] if hasattr(X, "iloc") else X[:rows]


def weight(X: Any) -> int:
    """The bytes of an array or a sparse matrix; 0 for anything else."""
    if sparse.issparse(X):
        return X.data.nbytes + X.indices.nbytes + X.indptr.nbytes
    return X.nbytes if isinstance(X, np.ndarray) else 0


def folder(name: str) -> Path:
    path = Path(os.environ.get("LIDSTONE_DATA", "data")) / name
    if not path.is_dir():
        sys.exit(f"{path} is missing. Set LIDSTONE_DATA to the folder of data sets.")
    return path.resolve()


def text_frame(run: Run, name: str, part: str = "train") -> pl.DataFrame:
    frame = pl.read_parquet(folder(name) / f"{part}.parquet").filter(pl.col("label") != _NO_CLASS)
    if part == "train" and name in _MOST_TRAINING_ROWS:
        frame = frame[
            np.random.default_rng(0).permutation(frame.height)[: _MOST_TRAINING_ROWS[name]]
        ]
    return frame.sample(run.size(frame.height, 400), seed=0) if run.quick else frame


def texts(run: Run, name: str) -> Split:
    train, test = (text_frame(run, name, part) for part in ("train", "test"))
    return Split(train["text"].to_list(), labels(train), test["text"].to_list(), labels(test))


def labels(frame: pl.DataFrame) -> np.ndarray:
    return frame["label"].to_numpy().astype(str)


def cyrillic(run: Run, name: str) -> Split:
    """An English set with each letter replaced by a Cyrillic one: the bytes, not the language."""
    return texts(run, name).mapped(lambda rows: [text.translate(_CYRILLIC) for text in rows])


def text_csv(run: Run, name: str, gigabytes: float = 0) -> Path:
    return repeated_csv(run, text_frame(run, name), gigabytes)


def repeated_csv(run: Run, frame: pl.DataFrame, gigabytes: float) -> Path:
    """The frame as CSV, repeated to about this size. It replaces the last such file."""
    path = run.scratch / "repeated.csv"
    header, rows = frame.write_csv().encode().split(b"\n", 1)
    with path.open("wb") as file:
        file.write(header + b"\n" + rows)
        while file.tell() + len(rows) / 2 < gigabytes * run.size(10**9, 10**6):
            file.write(rows)
        os.fsync(file.fileno())  # or else the disk would be busy during the job
    return path
