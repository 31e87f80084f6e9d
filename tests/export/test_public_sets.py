"""Exports agree with the model on public data, with gaps and unseen values added."""

import functools

import numpy as np
import polars as pl
import pytest
from public_sets import TABLES, TEXTS, table_splits, text_splits

from lidstone import NaiveBayes


@functools.cache
def table(folder):
    train, test = next(table_splits(folder))
    X, random = (
        test.drop("label").sample(48, seed=0, with_replacement=True),
        np.random.default_rng(0),
    )
    gaps = (
        random.random(X.shape) < np.append(np.zeros(32), [0.03] * 12 + [0.2, 0.2, 0.5, 1])[:, None]
    )
    columns = [one.cast(float if one.dtype.is_numeric() else str) for one in X]
    strange = [
        one.clone().scatter(j % 8, 1e4 if one.dtype.is_float() else "new")
        for j, one in enumerate(columns)
    ]
    X = pl.DataFrame(
        [one.scatter(np.flatnonzero(at), None) for one, at in zip(strange, gaps.T, strict=True)]
    )
    model = NaiveBayes().fit(train, "label")
    if texts := [name for name, kind in model.kinds_.items() if kind == "text"]:
        model = NaiveBayes().fit(train.drop(texts), "label")
    return model, X


@pytest.mark.parametrize("name", TABLES)
def test_tables(data, name, place):
    place.check(*table(data / name))


@pytest.mark.parametrize("name", TEXTS)
def test_texts(data, name, script):
    train, test = (
        part.sample(n, seed=0)
        for part, n in zip(next(text_splits(data / name)), (600, 100), strict=True)
    )
    script.check(NaiveBayes().fit(train["text"], train["label"]), test["text"].to_list())
