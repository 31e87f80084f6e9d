"""The public tables as pandas frames, and their splits. Every model is given the same frame."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from benchmarks import data
from benchmarks.data import Split
from benchmarks.run import Run


class Table(NamedTuple):
    label: str = ""  # by default, the last column
    dropped: tuple[str, ...] = ()
    folds: int = 3  # how many of the three are used, where there is no standard split
    separator: str = ","
    nominal: bool = False  # its numbers are names
    group: str = ""  # rows that agree in this column stay in one fold. It is no feature


TABLES = {
    "adult": Table(),
    "bank-marketing": Table(folds=1, separator=";"),
    "breast-cancer-wisconsin": Table(dropped=("id",)),
    "credit-g": Table(),
    "heart-cleveland": Table(),
    "house-votes-84": Table(),
    "kr-vs-kp": Table(),
    "letter": Table(folds=1),
    "monks-1": Table(nominal=True),
    "mushroom": Table(),
    "pima-diabetes": Table(),
    "soybean": Table(),
    "spambase": Table(),
    "splice": Table(dropped=("Instance_name",)),
    "tic-tac-toe": Table(),
    "titanic": Table("Survived", ("PassengerId", "Name", "Ticket")),
}
MORE_TABLES = {
    "crabs": Table(),
    "lending-club": Table(),
    "meats": Table(),
    "nafld": Table(),
    "pbcseq": Table(group="id"),
    "steroid-toxicity": Table(),
}


def splits(run: Run, name: str, text: str = "") -> list[Split]:
    """The standard split, or stratified folds. A `text` column is kept, and stays text."""
    table = (TABLES | MORE_TABLES)[name]
    files = sorted(data.folder(name).glob("*.csv"), reverse=True)
    missing = {"na_values": ["?", ""], "keep_default_na": False}
    parts = [pd.read_csv(file, sep=table.separator, **missing) for file in files]
    X = pd.concat(parts, ignore_index=True).drop(columns=list({*table.dropped} - {text}))
    y = X.pop(table.label or X.columns[-1]).to_numpy().astype(str)
    words = X.columns if table.nominal else X.select_dtypes(exclude="number").columns
    X = X.astype({column: "category" for column in words if column != text})
    if len(parts) == 2:  # train.csv, then test.csv
        folds = [np.split(np.arange(len(y)), [len(parts[0])])]
    elif table.group:
        groups = X.pop(table.group)
        folds = list(StratifiedGroupKFold(3).split(X, y, groups))
    else:
        folds = list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))[: table.folds]
    if run.quick:
        folds = [[rows[:: 1 + len(rows) // 700] for rows in folds[0]]]
    return [Split(X.iloc[train], y[train], X.iloc[test], y[test]) for train, test in folds]


def posts(run: Run) -> list[Split]:
    """20newsgroups as a table: each post's body, and four columns from its headers."""
    parts = pl.col("text").str.splitn("\n\n", 2).struct
    headers = parts[0].str
    columns = {
        "body": parts[1].fill_null(""),
        "domain": headers.extract(r"(?m)^From:.*@([\w.-]+)").cast(pl.Categorical),
        "organisation": headers.extract(r"(?m)^Organization: (.*)").cast(pl.Categorical),
        "lines": headers.extract(r"(?m)^Lines: (\d+)").cast(pl.Float64),
        "reply": headers.contains(r"(?m)^Subject: Re:"),
    }
    train, test = (data.text_frame(run, "20newsgroups", part) for part in ("train", "test"))
    X, new = (frame.select(**columns).to_pandas() for frame in (train, test))
    return [Split(X, data.labels(train), new, data.labels(test))]
