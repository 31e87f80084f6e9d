"""What the tests of this folder ask of a model."""

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

from lidstone.columns.frames import as_rows
from lidstone.learning.learner import learner_of


def statistics(model):
    return learner_of(model).snapshot().statistics


def evidence(model, X):
    """By family: all that the counts say of each row and class, whatever the head makes of it."""
    rows = as_rows(X).aligned(learner_of(model).snapshot().plan.columns)
    found = {name: f.evidence(f.read(rows), 1.0) for name, f in statistics(model).families.items()}
    return {name: own - own[:, :1] for name, own in found.items()}


def assert_same_counts(model, expected, X, families=None):
    found, wanted = evidence(model, X), evidence(expected, X)
    assert families or found.keys() == wanted.keys()
    for name in families or wanted:
        assert_allclose(found[name], wanted[name], rtol=1e-6, atol=1e-6, err_msg=name)


def explained(model, X):
    """The model's explanations, once each row's is seen to sum to its log-odds."""
    lines, scores = model.explain(X), np.sort(model.predict_joint_log_proba(X))
    sums = lines.group_by("row", maintain_order=True).agg(pl.sum("evidence"))["evidence"]
    assert_allclose(sums, scores[:, -1] - scores[:, -2], rtol=1e-6, atol=1e-6)
    return lines


def public_texts(data, name):
    """The training rows, shuffled, and the test rows."""
    train, test = (pl.read_parquet(data / name / f"{part}.parquet") for part in ("train", "test"))
    return train[np.random.default_rng(0).permutation(len(train))], test
