"""The default model does not get worse on public data. docs/accuracy.md describes the sets."""

import numpy as np
import polars as pl
import pytest
from public_sets import TABLES, TEXTS, table_splits, text_splits

from lidstone import NaiveBayes

ENOUGH = 2000  # scored rows, after which no more folds are run


def measured(splits, **settings):
    """Accuracy in percent and log loss, over the test rows of all splits."""
    right, losses = [], []
    for train, test in splits:
        model = NaiveBayes(**settings).fit(train, "label")
        log_proba = model.predict_log_proba(test.drop("label"))
        truth = np.searchsorted(model.classes_, test["label"].to_numpy())
        right += (log_proba.argmax(axis=1) == truth).tolist()
        losses += (-log_proba[np.arange(len(test)), truth]).tolist()
        if len(right) >= ENOUGH:
            break
    return 100 * np.mean(right), np.mean(losses)


@pytest.mark.parametrize("name", TEXTS | TABLES)
def test_accuracy_and_log_loss(data, name):
    floor, ceiling = (TEXTS | TABLES)[name]
    accuracy, log_loss = measured((text_splits if name in TEXTS else table_splits)(data / name))
    assert accuracy >= floor
    assert log_loss <= ceiling


@pytest.mark.parametrize("name", ["ag-news", "banking77", "chnsenticorp-hotel"])
def test_refining_improves_the_answers_on_new_texts(data, name):
    refined, plain = (measured(text_splits(data / name), refine=on) for on in (True, False))
    assert refined[0] > plain[0] and refined[1] < 0.96 * plain[1]


@pytest.mark.parametrize(
    ("name", "micro", "macro"), [("goemotions", 55.1, 43.5), ("nlupp", 85.0, 86.7)]
)
def test_f1_with_several_labels(data, name, micro, macro):
    train, test = (pl.read_parquet(data / name / f"{part}.parquet") for part in ("train", "test"))
    model = NaiveBayes().fit(train["text"], train["label"])
    found = model.evaluate(test["text"], test["label"])
    assert 100 * found["micro_f1"] >= micro and 100 * found["macro_f1"] >= macro


def test_many_faint_pairs_are_found_together(data):
    """In these few games of tic-tac-toe, no pair of squares stands out alone."""
    for train, test in table_splits(data / "tic-tac-toe"):
        model = NaiveBayes().fit(train.sample(520, seed=0), "label")
        assert model.score(test, "label") > 0.95
