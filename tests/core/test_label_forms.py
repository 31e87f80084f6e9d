"""The forms that several labels come in, and the figures that judge them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from core.subjects import SEVERAL
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import metrics

from lidstone import LidstoneError, NaiveBayes, merge, read

SUBJECT = SEVERAL["several-text"]
ROWS = SUBJECT.many(200)
X = [f"{a or ''} w{i % 9}".strip() for i, (a, *_) in enumerate(ROWS)]
Y = [sorted({label[-2:].replace("0", "k", 1) for label in row[2]}) for row in ROWS]
NAMES = ["k0", "k1", "k2"]
MATRIX = np.array([[name in row for name in NAMES] for row in Y], int)


@pytest.fixture(scope="module")
def model():
    return NaiveBayes().fit(X, Y)


def assert_same_model(found, model):
    assert_array_equal(found.class_count_, MATRIX.sum(axis=0))
    assert_allclose(found.predict_proba(X), model.predict_proba(X), atol=1e-6)


LISTS = {
    "sets": lambda: list(map(set, Y)),
    "tuples": lambda: tuple(map(tuple, Y)),
    "repeats": lambda: [row[::-1] + row for row in Y],
    "objects": lambda: np.array(Y, object),
    "polars": lambda: pl.Series(Y),
    "polars categories": lambda: pl.Series(Y).cast(pl.List(pl.Categorical)),
    "pandas": lambda: pd.Series(Y, index=range(200, 0, -1)),
    "pandas arrow": lambda: pd.Series(Y, dtype=pd.ArrowDtype(pa.list_(pa.string()))),
    "arrow": lambda: pa.array(Y),
    "arrow chunks": lambda: pa.chunked_array([Y[:50], Y[50:]]),
}


@pytest.mark.parametrize("form", LISTS)
def test_lists(model, form):
    assert_same_model(found := NaiveBayes().fit(X, LISTS[form]()), model)
    assert found.classes_.tolist() == NAMES
    assert found.predict(X).tolist() == model.predict(X).tolist()


@pytest.mark.parametrize("form", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table])
def test_a_column_of_lists(model, form):
    assert_same_model(NaiveBayes().fit(form({"text": X, "tags": Y}), "tags"), model)


@pytest.mark.parametrize(
    "form",
    [np.array, np.bool_, np.float32, np.ndarray.tolist, sparse.csr_array, sparse.coo_matrix],
)
def test_a_matrix_is_answered_with_a_matrix(form):
    model = NaiveBayes().fit(X, pl.Series([np.flatnonzero(row).tolist() for row in MATRIX]))
    assert_same_model(found := NaiveBayes().fit(X, form(MATRIX)), model)
    assert_array_equal(found.predict(X), model.predict_proba(X) >= model.thresholds_)


def test_a_matrix_keeps_a_column_without_rows():
    found = NaiveBayes().fit(X, np.insert(MATRIX, 1, 0, axis=1))
    assert found.predict(X).shape == (200, 4) and not found.predict(X)[:, 1].any()


def test_a_matrix_of_other_numbers_is_refused():
    with pytest.raises(LidstoneError, match="0 and 1"):
        NaiveBayes().fit(X, 2 * MATRIX)


def test_a_separator(model):
    found = NaiveBayes(label_separator=";").fit(X, ["; ".join(row) for row in Y])
    assert_same_model(found, model)
    assert found.partial_fit(["win"], ["k0;k9"]).classes_.tolist() == [*NAMES, "k9"]


def test_fasttext_lines(model, tmp_path):
    lines = ["".join(f"__label__{k} " for k in row) + text for text, row in zip(X, Y, strict=True)]
    (tmp_path / "train.txt").write_text("\n".join(lines), "utf-8")
    assert_same_model(NaiveBayes().fit(read(tmp_path / "train.txt"), "label"), model)


@pytest.mark.parametrize("form", [list, pl.Series, pd.Series, pa.array])
def test_none_is_not_labelled_and_an_empty_list_has_no_label(model, form):
    assert_same_model(NaiveBayes().fit(["win"] * 50 + X, form([None] * 50 + Y)), model)
    bare = NaiveBayes().fit(X + ["w0"] * 50, form(Y + [[]] * 50))
    assert bare.predict_proba(["w0"]).sum() < model.predict_proba(["w0"]).sum()


def test_the_textbook_model_refuses_several_labels():
    with pytest.raises(LidstoneError, match="one class to a row"):
        NaiveBayes(textbook=True).fit(X, Y)


def test_no_label_at_all_is_refused():
    with pytest.raises(LidstoneError, match="label"):
        NaiveBayes().fit(X, [[] for _ in X])


def test_one_label_updates_a_model_of_several_but_not_the_reverse():
    model = NaiveBayes().fit(X, Y).partial_fit(["win"], ["k0"]).partial_fit(["win"], [["k0"]])
    assert_array_equal(model.class_count_ - MATRIX.sum(axis=0), [2, 0, 0])
    with pytest.raises(LidstoneError, match="lists of labels"):
        NaiveBayes().fit(["a", "b"], ["k0", "k1"]).partial_fit(X, Y)


@pytest.mark.parametrize("weights", [None, np.arange(200) % 3 + 0.5])
def test_evaluate_agrees_with_scikit_learn(model, weights):
    found, proba = model.evaluate(X, Y, weights), model.predict_proba(X)
    said = np.array([[name in row for name in NAMES] for row in model.predict(X)], int)
    options = {"y_true": MATRIX, "y_pred": said, "sample_weight": weights}
    expected = {
        "micro_f1": metrics.f1_score(**options, average="micro"),
        "macro_f1": metrics.f1_score(**options, average="macro"),
        "micro_precision": metrics.precision_score(**options, average="micro"),
        "micro_recall": metrics.recall_score(**options, average="micro"),
        "accuracy": metrics.accuracy_score(**options),
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected)
    assert model.score(X, Y, weights) == pytest.approx(expected["accuracy"])
    table = [
        [r[key] for r in found["per_class"]] for key in ("precision", "recall", "f1", "support")
    ]
    assert_allclose(table, metrics.precision_recall_fscore_support(**options, average=None))
    first = MATRIX[np.arange(200), proba.argmax(axis=1)]
    assert found["precision_at"]["1"] == pytest.approx(np.average(first, weights=weights))


def test_a_label_that_the_model_lacks_counts_as_missed(model):
    known, found = model.evaluate(X, Y), model.evaluate(X, [[*row, "other"] for row in Y])
    share = MATRIX.sum() / (MATRIX.sum() + 200)
    assert found["micro_recall"] == pytest.approx(known["micro_recall"] * share)
    assert (found["unknown_labels"], found["accuracy"]) == (200, 0)


def test_tables_of_labels_merge_only_in_one_order(model):
    table = pd.DataFrame(MATRIX, columns=NAMES)
    first, turned = NaiveBayes().fit(X, table), table[NAMES[::-1]]
    with pytest.raises(LidstoneError, match="another order"):
        merge([first, NaiveBayes().fit(X, turned)])
    with pytest.raises(LidstoneError, match="from a matrix"):
        merge([first, model])
    both = merge([first, NaiveBayes().fit(X, turned, like=first)])
    assert_array_equal(both.class_count_, 2 * MATRIX.sum(axis=0))


def test_fading_keeps_fractions_and_some_label():
    assert_allclose(NaiveBayes().fit(X, MATRIX).fade(0.33).class_count_, 0.33 * MATRIX.sum(axis=0))
    model = NaiveBayes().fit(X, [["rare"] * (at < 5) for at in range(len(X))])
    with pytest.raises(LidstoneError, match="would leave nothing"):
        model.fade(0.001)
    assert model.classes_.tolist() == ["rare"]
