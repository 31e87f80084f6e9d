"""What is probably a mistake, but may not be, is named once."""

import numpy as np
import polars as pl
import pytest
from core.made_up import tickets

from lidstone import NaiveBayes

ROWS = tickets(300).drop("body")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (pl.col("product").str.slice(0, 1), "'product': most values are new"),
        (pl.col("amount") + 1000, "'amount': most values are outside"),
    ],
)
def test_a_column_unlike_what_was_learned(caplog, change, message):
    model = NaiveBayes().fit(ROWS, "label")
    model.predict(tickets(300, seed=1))
    assert not caplog.messages
    for _ in range(2):
        model.predict(ROWS.with_columns(change))
    assert len(caplog.messages) == 1
    assert message in caplog.text


@pytest.mark.parametrize("method, labels", [("explain", ()), ("partial_fit", ("label",))])
def test_another_unit_is_noticed_beyond_predicting(caplog, method, labels):
    model = NaiveBayes().fit(ROWS, "label")
    getattr(model, method)(ROWS.with_columns(pl.col("amount") * 1e6), *labels)
    assert "Column 'amount': most values are outside" in caplog.text


@pytest.mark.parametrize("twin", ["Tech Support", "tech_support", "tech support ", "tech suport"])
def test_classes_that_look_alike(caplog, twin):
    labels = ["tech support"] * 20 + ["billing"] * 20 + [twin]
    assert len(NaiveBayes().fit(np.arange(41)[:, None], labels).classes_) == 3
    assert f"{twin!r} and 'tech support'" in caplog.text


def test_classes_that_only_seem_to(caplog):
    NaiveBayes().fit(np.arange(24)[:, None], ["stage 1"] * 19 + ["stage 2", "a", "A", "1", "-1"])
    assert not caplog.messages


def test_an_alpha_that_has_no_effect(caplog):
    NaiveBayes(alpha=50).fit(ROWS, "label")
    assert "alpha has no effect" in caplog.text
