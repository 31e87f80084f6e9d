"""A table's numbers are weighed together where that helps."""

import numpy as np
import polars as pl
import pytest
from few_labels.checks import explained, statistics
from numpy.testing import assert_allclose

from lidstone import NaiveBayes, merge


def shells(rows, seed=0, size=10.0):
    """Five lengths that all grow with a shell's size. The label shows only in its shape."""
    random = np.random.default_rng(seed)
    y = random.integers(2, size=rows)
    X = random.normal(50, size, (rows, 1)) + random.normal(size=(rows, 5))
    return pl.DataFrame(X + np.outer(y, [2, -2, 1.5, -1.5, 0]), list("abcde")), y


def with_gaps(X, share):
    empty = np.random.default_rng(0).random(X.shape) < share
    return pl.DataFrame(np.where(empty, np.nan, X.to_numpy()), X.columns)


NEW, TRUTH = shells(2000, seed=9)


@pytest.fixture(scope="module")
def model():
    return NaiveBayes().fit(*shells(400))


def test_correlated_numbers_join_the_model(model):
    assert statistics(model).correlated
    assert NaiveBayes(textbook=True).fit(*shells(400)).score(NEW, TRUTH) < 0.7
    assert model.score(NEW, TRUTH) > 0.94  # the best possible is 0.96
    assert model.estimate_["accuracy"] == pytest.approx(model.score(NEW, TRUTH), abs=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_independent_numbers_stay_apart(seed):
    X, y = shells(400, seed, size=0)
    assert not statistics(NaiveBayes().fit(X, y)).correlated
    assert not statistics(NaiveBayes().fit(shells(400, seed)[0], y[::-1])).correlated


@pytest.mark.parametrize("learned_gaps", [0, 0.1])
def test_rows_with_empty_cells_are_judged_by_the_rest(learned_gaps):
    X, y = shells(600)
    model, new = NaiveBayes().fit(with_gaps(X, learned_gaps), y), with_gaps(NEW, 0.2)
    assert statistics(model).correlated
    assert model.score(new, TRUTH) > 0.88
    assert model.evaluate(new, TRUTH)["ece"] < 0.05
    assert_allclose(model.predict_proba(with_gaps(NEW[:1], 1))[0, 1], y.mean(), atol=0.05)


@pytest.mark.parametrize("gaps", [0, 0.3])
def test_an_explanation_gives_each_column_its_part_in_one_line(model, gaps):
    lines = explained(model, with_gaps(NEW[:200], gaps)).filter(pl.col("column").is_in(NEW.columns))
    assert not lines.select("row", "column").is_duplicated().any()
    assert lines["evidence"].abs().sum() > 200


def test_one_wild_value_does_not_spoil_the_others():
    X, y = shells(400)
    X[0, "a"] = 1e9
    assert NaiveBayes().fit(X, y).score(NEW, TRUTH) > 0.94


def test_models_that_were_tuned_apart_merge_exactly(model):
    (X, y), (more, labels) = shells(400), shells(400, seed=1, size=20)
    other = NaiveBayes().fit(more, labels)
    assert statistics(other).correlated
    both = merge([model, other])
    whole = NaiveBayes().fit(pl.concat([X, more]), np.append(y, labels), like=model)
    found, expected = (statistics(m).correlated.state() for m in (both, whole))
    for name in expected:
        assert_allclose(found[name], expected[name], atol=1e-8, err_msg=name)
    assert both.score(NEW, TRUTH) > 0.94


def test_merging_with_a_model_that_has_none_and_tuning_again(model):
    (X, y), (few, labels) = shells(400), shells(4, seed=2)
    other = NaiveBayes(kinds=model.kinds_).fit(few, labels)
    assert not statistics(other).correlated
    both = merge([other, model])
    assert statistics(both).correlated.inexact
    assert both.score(NEW, TRUTH) > 0.93
    both.tune(pl.concat([X, few]), np.append(y, labels))
    assert statistics(both).correlated.counts.weight.sum() == 404


def test_thousands_of_noisy_columns_do_not_flatter_the_estimate():
    """Some of them follow the labels by chance, in held-out rows too."""
    random = np.random.default_rng(0)
    X = random.normal(size=(100, 2000)) + random.normal(size=(100, 1)) * (np.arange(2000) < 40)
    assert NaiveBayes().fit(X, random.integers(2, size=100)).estimate_["accuracy"] < 0.65
