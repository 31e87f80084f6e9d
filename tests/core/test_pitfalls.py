"""Numbers and counts on which Naive Bayes libraries are known to go wrong in silence."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy import sparse
from sklearn.base import clone

from lidstone import (
    BernoulliNB,
    CategoricalNB,
    ComplementNB,
    GaussianNB,
    LidstoneError,
    MultinomialNB,
    NaiveBayes,
)

X4, Y4, AT_FOUR = np.array([[0.0], [2], [4], [6]]), np.array([0, 0, 1, 1]), 0.982014
COUNTS = np.array([[2.0, 0, 1], [0, 2, 1]])
COUNTED = dict.fromkeys(range(3), "multinomial")


def each(name, *models):
    def fresh(request):
        return clone(request.param)

    return pytest.fixture(fresh, params=models, ids=lambda model: repr(model)[:40], name=name)


_normal = GaussianNB(), NaiveBayes(textbook=True)
_counts = MultinomialNB(), NaiveBayes(textbook=True, kinds=COUNTED)
_others = BernoulliNB(), ComplementNB(), CategoricalNB(), NaiveBayes()
normal_models, count_models = each("normal", *_normal), each("multinomial", *_counts)
number_models = each("numeric", *_normal, NaiveBayes())
all_models = each("model", *_normal, *_counts, *_others)


def second(model, *row):
    """The probability of the second class."""
    return model.predict_proba(np.array([row], float))[0, 1]


def test_a_small_unit_is_not_drowned_by_a_large_one(normal):
    normal.fit(np.column_stack([X4 / 1000, [-1e6, 1e6, -1e6, 1e6]]), Y4)
    assert second(normal, 0.004, 0) == approx(AT_FOUR, abs=5e-7)


@pytest.mark.parametrize("unit", [1e-30, 1e-3, 2.54, 1e12])
def test_no_unit_changes_any_answer(numeric, unit):
    random = np.random.default_rng(0)
    y = random.integers(0, 3, 300)
    X, units = random.normal(y[:, None], 1, (300, 2)), np.array([unit, 1])
    expected = numeric.fit(X, y).predict_proba(X)
    assert_allclose(numeric.fit(X * units, y).predict_proba(X * units), expected, atol=1e-4)


def test_a_constant_column_is_no_evidence(numeric):
    alone = second(numeric.fit(X4, Y4), 4)
    numeric.fit(np.column_stack([X4, [7] * 4]), Y4)
    assert second(numeric, 4, 100000) == approx(second(numeric, 4, 7))
    assert second(numeric, 4, 7) == approx(alone, 0.03 if is_tuned(numeric) else 1e-9)


@pytest.mark.parametrize("constant", [7, 0.1, 0, 1e15 / 3])
def test_constant_columns_alone_give_the_prior(normal, constant):
    normal.fit(np.full((5, 2), constant), [0, 0, 1, 1, 1])
    assert [second(normal, constant, 100000), second(normal, -1, 3)] == approx([0.6, 0.6])


def test_a_class_without_spread_borrows_some(numeric):
    assert second(numeric.fit([[0], [1], [2], [10]], [0, 0, 0, 1]), 10.01) > 0.5


def test_single_precision_far_from_zero(normal):
    X, y = np.tile(X4 + 1e6, (5000, 1)).astype(np.float32), np.tile(Y4, 5000)
    assert second(normal.fit(X, y), 1e6 + 4) == approx(AT_FOUR, abs=5e-7)
    assert GaussianNB().fit(X, y).var_.tolist() == [[1], [1]]


def test_a_row_of_no_weight_is_not_there(numeric):
    expected = second(numeric.fit(X4, Y4), 4)
    numeric.fit([*X4, [1e9]], [*Y4, 1], sample_weight=[1, 1, 1, 1, 0])
    assert second(numeric, 4) == approx(expected)


def test_tiny_weights_are_not_drowned(numeric):
    expected = second(numeric.fit(X4, Y4), 4)
    assert second(numeric.fit(X4, Y4, sample_weight=[1e-9] * 4), 4) == approx(expected)


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_a_senseless_weight_is_refused(model, weight):
    with pytest.raises(LidstoneError, match=r"Row 1.*sample_weight"):
        model.fit(COUNTS, [0, 1], sample_weight=[1, weight])


def test_a_missing_cell_is_left_out(normal):
    normal.fit([[0], [2], [np.nan], [4], [6]], [0, 0, 0, 1, 1])
    assert [second(normal, 4), second(normal, np.nan)] == approx([0.97326, 0.4], abs=5e-6)


def test_a_row_of_missing_cells_gives_the_prior(model):
    model.fit(COUNTS[[0, 0, 0, 1, 1]], [0, 0, 0, 1, 1])
    prior = 0.5 if isinstance(model, ComplementNB) else 0.4
    assert second(model, *[np.nan] * 3) == approx(prior, abs=0.05 * is_tuned(model) + 1e-9)


def is_tuned(model):
    return not getattr(model, "textbook", True)


def test_an_unseen_category_gives_the_prior():
    y, expected = [0, 0, 1, 1, 1], [[5 / 7, 2 / 7], [0.4, 0.6]]
    codes = CategoricalNB().fit([[0], [0], [1], [1], [1]], y)
    assert_allclose(codes.predict_proba([[0], [2]]), expected)
    known, asked = (
        pl.DataFrame({"c": list("aabbb"), "d": 1}),
        pl.DataFrame({"c": list("ac"), "d": 1}),
    )
    assert_allclose(NaiveBayes(textbook=True).fit(known, y).predict_proba(asked), expected)
    assert NaiveBayes().fit(known, y).predict_proba(asked)[1] == approx([0.4, 0.6], abs=0.05)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_no_smoothing(multinomial, form):
    multinomial.set_params(alpha=0).fit(form(COUNTS), [0, 1])
    assert multinomial.predict_proba(form([[0, 1, 0], [1, 1, 0]])).tolist() == [[0, 1], [0.5, 0.5]]


@pytest.mark.parametrize("kind", [BernoulliNB, CategoricalNB, ComplementNB])
def test_no_smoothing_never_gives_nan(kind):
    proba = kind(alpha=0).fit(COUNTS, [0, 1]).predict_proba([[0, 2, 1], [2, 2, 0], [0, 0, 0]])
    assert proba[0] == approx([0, 1])
    assert proba.sum(axis=1) == approx(1)


def test_an_update_may_bring_a_class(model):
    model.fit(COUNTS, ["a", "b"]).partial_fit([[1, 1, 5]], ["c"])
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.class_count_.tolist() == [1, 1, 1]


def test_an_update_may_bring_a_longer_label(model):
    model.fit(COUNTS, np.array(["a", "b"])).partial_fit([[1, 1, 5]], np.array(["aardvark"]))
    assert model.classes_.tolist() == ["a", "aardvark", "b"]


def test_text_is_not_taken_for_a_numeric_label(model):
    with pytest.raises(LidstoneError, match="two types"):
        model.fit(COUNTS, [0, 1]).partial_fit([[1, 1, 1]], ["1"])


@pytest.mark.parametrize("dtype", [np.int8, np.uint64, np.float32, bool, "U1", object])
def test_labels_come_back_in_their_type(model, dtype):
    y = np.array(["0", "1"] if dtype is object else [0, 1], dtype)
    predicted = model.fit(COUNTS, y).predict(COUNTS)
    assert_array_equal(predicted, y, strict=True)


@pytest.mark.parametrize("rows", [2, 500])
@pytest.mark.parametrize("label", [0, 7])
@pytest.mark.parametrize("fault", ["infinity", "width", "weight", "labels"])
def test_a_failed_update_changes_nothing(model, rows, label, fault):
    before = model.fit(np.vstack([COUNTS, COUNTS + 1]), [0, 1, 0, 1]).predict_proba(COUNTS)
    X, weights = np.full((rows, 3 + (fault == "width")), 9.0), None
    X[-1, -1] = np.inf if fault == "infinity" else 1
    weights = np.arange(rows)[::-1] - 1 if fault == "weight" else None
    with pytest.raises(LidstoneError):
        model.partial_fit(X, [label] * (rows + (fault == "labels")), sample_weight=weights)
    assert_array_equal(model.predict_proba(COUNTS), before)
    assert model.class_count_.tolist() == [2, 2]


@pytest.mark.parametrize("value", [-5, np.inf, -np.inf])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_an_impossible_count_is_named(multinomial, value, form):
    with pytest.raises(LidstoneError, match=rf"Row 1, column '?x?2'?: .*{value}"):
        multinomial.fit(COUNTS, [0, 1]).predict(form([[1, 0, 0], [0, 0, value]]))


def test_infinity_is_named_by_every_model(model):
    X = np.array([[1, 0, 0], [0, 0, np.inf]])
    with pytest.raises(LidstoneError, match=r"Row 1, column '?x?2'?: .*inf"):
        model.fit(X, [0, 1])
    with pytest.raises(LidstoneError, match=r"Row 1, column '?x?2'?: .*inf"):
        model.fit(COUNTS, [0, 1]).predict(X)


def with_prior(model, prior):
    return model.set_params(**{"priors" if "priors" in vars(model) else "class_prior": prior})


def test_an_explicit_prior_is_honoured(model):
    even, skewed = (
        with_prior(model, prior).fit(COUNTS, [0, 1]).predict_proba([[1, 1, 1]])[0]
        for prior in ([0.5, 0.5], [0.99, 0.01])
    )
    assert skewed[0] / skewed[1] == approx(99 * even[0] / even[1])


@pytest.mark.parametrize("prior", [[0.9, 0.9], [1.5, -0.5], [1], [np.nan, 1], "flat"])
def test_an_invalid_prior_is_refused(model, prior):
    with pytest.raises(LidstoneError, match=r"(?i)priors"):
        with_prior(model, prior).fit(COUNTS, [0, 1])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_columns_are_matched_by_name(model, frame):
    columns = dict(zip(["age", "bmi", "pulse"], COUNTS.T, strict=True))
    expected = model.fit(frame(columns), [0, 1]).predict_proba(frame(columns))
    shuffled = frame({"note": ["x", "y"]} | dict(reversed(columns.items())))
    assert_array_equal(model.predict_proba(shuffled), expected)
    with pytest.raises(LidstoneError, match="no column 'bmi'"):
        model.predict(shuffled[["age", "pulse", "note"]])


@pytest.mark.parametrize("kind", [GaussianNB, MultinomialNB, BernoulliNB, CategoricalNB])
def test_many_classes_need_no_matrix_of_rows_by_classes(kind):
    X, y = np.random.default_rng(0).integers(0, 3, (3000, 4)), np.arange(3000) % 1000
    kind().fit(X, y)
    tracemalloc.start()
    kind().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000 * 1000
