"""Priors, costs and a least confidence change a fitted model's answers with no refit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from lidstone import LidstoneError, NaiveBayes

_random = np.random.default_rng(0)
CODES = _random.choice(3, 400, p=[0.6, 0.3, 0.1])
X, Y = _random.normal(CODES[:, None], 1, (400, 2)), np.array(["a", "b", "c"])[CODES]


@pytest.fixture(params=[True, False], ids=["textbook", "default"])
def model(request):
    return NaiveBayes(textbook=request.param).fit(X, Y)


@pytest.mark.parametrize(
    ("priors", "shares"),
    [
        ({"a": 0.2, "b": 0.3, "c": 0.5}, [0.2, 0.3, 0.5]),
        ("uniform", [1, 1, 1]),
        ({"c": 0.5}, [*np.bincount(CODES)[:2], np.sum(CODES < 2)]),
        ({"a": 0, "b": 0.5}, [0, 0.5, 0.5]),
    ],
)
def test_priors_follow_bayes_rule(model, priors, shares):
    before = model.predict_proba(X)
    expected = before * shares / model.class_count_
    found = model.set_params(priors=priors).predict_proba(X)
    assert_allclose(found, expected / expected.sum(axis=1, keepdims=True))
    assert_allclose(clone(model).fit(X, Y).predict_proba(X), found)
    assert_array_equal(model.set_params(priors=None).predict_proba(X), before)


def test_the_least_expected_cost_decides(model):
    proba, plain = model.predict_proba(X), model.predict(X)
    model.set_params(costs={("c", "a"): 10, ("c", "b"): 5, ("a", "a"): -0.5})
    costs = np.array([[-0.5, 1, 1], [1, 0, 1], [10, 5, 0]])
    assert_array_equal(model.predict(X), model.classes_[(proba @ costs).argmin(axis=1)])
    assert np.any(model.predict(X) != plain)
    assert_array_equal(model.predict_proba(X), proba)


def test_below_the_least_confidence_the_answer_is_unsure(model):
    expected = np.where(model.predict_proba(X).max(axis=1) < 0.8, "unsure", model.predict(X))
    assert_array_equal(model.set_params(min_confidence=0.8).predict(X), expected)
    assert 0 < np.mean(expected == "unsure") < 1


def test_numeric_labels_stay_numbers_beside_unsure():
    model = NaiveBayes(min_confidence=0.8).fit(X, CODES)
    assert {0, "unsure"} <= set(model.predict(X)) <= {0, 1, 2, "unsure"}


def test_the_four_ways_to_predict_agree(model):
    joint, proba = model.predict_joint_log_proba(X), model.predict_proba(X)
    assert_allclose(proba, np.exp(joint) / np.exp(joint).sum(axis=1, keepdims=True))
    assert_allclose(model.predict_log_proba(X), np.log(proba), atol=1e-12)
    assert_array_equal(model.predict(X), model.classes_[proba.argmax(axis=1)])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"priors": {"z": 0.5}}, "'z' is not a class"),
        ({"priors": {"a": 0.7, "b": 0.7}}, "sum"),
        ({"priors": {"a": np.nan}}, "(?i)priors"),
        ({"priors": {"a": "high"}}, "(?i)priors"),
        ({"costs": {("a", "z"): 2}}, "'z' is not a class"),
        ({"costs": {"a": 2}}, r"\(true, predicted\)"),
        ({"costs": {("a", "b"): np.nan}}, "costs"),
        ({"costs": {("a", "b"): "high"}}, "costs"),
        ({"min_confidence": 80}, "between 0 and 1"),
        ({"alpha": -1}, "alpha"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_a_bad_setting_is_refused_before_and_after_fitting(settings, message):
    with pytest.raises(LidstoneError, match=message):
        NaiveBayes(textbook=True, **settings).fit(X, Y)
    with pytest.raises(LidstoneError, match=message):
        NaiveBayes(textbook=True).fit(X, Y).set_params(**settings).predict(X)
