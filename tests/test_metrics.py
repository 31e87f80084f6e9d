import json

import numpy as np
import pytest
from pytest import approx
from scipy.special import log_softmax
from scipy.stats import binomtest
from sklearn import metrics as reference

from lidstone.evaluation import ranking
from lidstone.evaluation.expectation import estimate_of
from lidstone.evaluation.metrics import Scorecard, design_effect
from lidstone.evaluation.totals import judged

HEADLINE = ("accuracy", "macro_f1", "log_loss", "ece")


def calibrated(rows, classes, seed=0):
    """Labels drawn from their own predicted probabilities."""
    rng = np.random.default_rng(seed)
    log_proba = log_softmax(rng.normal(0, 2, (rows, classes)).round(2), axis=1)
    return (log_proba + rng.gumbel(size=log_proba.shape)).argmax(axis=1), log_proba


def estimate(truth, log_proba, weights, groups=None):
    return estimate_of(judged(truth, log_proba, None, weights), log_proba.shape[1], groups)


def scored(truth, log_proba, weights=None, **options):
    card = Scorecard(np.arange(log_proba.shape[1]), **options)
    for rows in np.array_split(np.arange(len(truth)), 7):
        card.add(truth[rows], log_proba[rows], weights=None if weights is None else weights[rows])
    json.dumps(card.summary(), allow_nan=False)
    return card


@pytest.mark.parametrize("weights", [None, np.linspace(0, 3, 500)])
def test_agrees_with_scikit_learn(weights):
    truth, log_proba = calibrated(500, 4)
    summary = scored(truth, log_proba, weights).summary()
    pair, weighted = (truth, log_proba.argmax(axis=1)), {"sample_weight": weights}
    assert summary["accuracy"] == approx(reference.accuracy_score(*pair, **weighted))
    assert summary["macro_f1"] == approx(reference.f1_score(*pair, average="macro", **weighted))
    assert summary["log_loss"] == approx(reference.log_loss(truth, np.exp(log_proba), **weighted))
    assert summary["confusion"] == approx(reference.confusion_matrix(*pair, **weighted))
    expected = reference.precision_recall_fscore_support(*pair, average=None, **weighted)
    for key, values in zip(("precision", "recall", "f1", "support"), expected, strict=True):
        assert [entry[key] for entry in summary["per_class"]] == approx(values)
    held_out = estimate(truth, log_proba, weights)
    assert [held_out[key] for key in HEADLINE] == approx([summary[key] for key in HEADLINE])


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("weights", [None, np.linspace(0, 3, 2000)])
def test_ranking_agrees_with_scikit_learn(positive, weights):
    truth, log_proba = calibrated(2000, 2)
    summary = scored(truth, log_proba, weights, positive=positive).summary()
    pair = truth == positive, log_proba[:, positive] - log_proba[:, 1 - positive]
    for key in ("roc_auc", "average_precision"):
        expected = getattr(reference, f"{key}_score")(*pair, sample_weight=weights)
        assert summary[key] == approx(expected, abs=1e-12)


def test_many_scores_are_rounded_together(monkeypatch):
    truth, log_proba = calibrated(5000, 2)
    exact = scored(truth, log_proba).summary()["roc_auc"]
    monkeypatch.setattr(ranking, "MAX_DISTINCT_SCORES", 300)
    card = scored(truth, log_proba)
    assert len(card.curve()[0]) <= 300
    assert card.summary()["roc_auc"] == approx(exact, abs=1e-3)


def test_a_worked_example_with_unknown_labels_unsure_rows_and_costs():
    spam = np.array([0.9, 0.9, 0.25, 0.55, 0.25])
    card = Scorecard(["ham", "spam"], costs=np.array([[0, 9], [1, 0]]))
    truth, decisions = np.array([1, 0, 0, 1, -1]), np.array([1, 1, 0, -1, -1])
    card.add(truth, np.log(np.c_[1 - spam, spam]), decisions)
    summary = card.summary()
    expected = {
        "rows": 5,
        "accuracy": 2 / 5,
        "baseline": 2 / 5,
        "unknown_labels": 1,
        "unsure": 2 / 5,
        "accuracy_when_sure": 2 / 3,
        "expected_cost": 9 / 3,
        "log_loss": -np.log([0.9, 0.1, 0.75, 0.55]).mean(),
        "ece": (2 * 0.4 + 2 * 0.25 + 0.45) / 5,
        "positive": "spam",
        "sensitivity": 1 / 2,
        "specificity": 1 / 2,
        "ppv": 1 / 2,
        "npv": 1,
    }
    assert {key: summary[key] for key in expected} == approx(expected)
    assert summary["confusion"] == [[1, 1], [0, 1]]
    assert summary["reliability"][-1] == approx({"confidence": 0.9, "accuracy": 0.5, "rows": 2})
    assert np.array(card.curve()) == approx(np.array([[0.9, 0.55, 0.25], [1, 1, 2], [1, 2, 2]]))


def test_undefined_metrics_are_none_and_losses_are_finite():
    empty = Scorecard("ab").summary()
    assert [empty[key] for key in (*HEADLINE, "roc_auc", "ppv")] == [None] * 6
    assert estimate(np.zeros(0, int), np.zeros((0, 2)), None)["intervals"]["ece"] is None
    summary = scored(np.array([0]), np.array([[-np.inf, 0]])).summary()
    assert summary["log_loss"] == approx(-np.log(1e-15))
    assert summary["roc_auc"] is summary["sensitivity"] is None


def test_many_classes_have_no_confusion_matrix():
    truth, log_proba = calibrated(20, 10_000)
    summary = scored(truth, log_proba).summary()
    assert summary["confusion"] is None
    assert summary["accuracy"] == np.mean(truth == log_proba.argmax(axis=1))


def test_the_accuracy_interval_is_wilsons():
    truth, log_proba = calibrated(80, 3)
    hits = int((truth == log_proba.argmax(axis=1)).sum())
    expected = binomtest(hits, 80).proportion_ci(method="wilson")
    assert estimate(truth, log_proba, None)["intervals"]["accuracy"] == approx(list(expected))


def test_copies_and_the_scale_of_weights_do_not_narrow_intervals():
    truth, log_proba = calibrated(200, 3)
    rows = np.tile(np.arange(200), 5)
    copied = estimate(truth[rows], log_proba[rows], np.full(1000, 30.0), groups=rows * 7)
    for key, interval in estimate(truth, log_proba, None)["intervals"].items():
        assert copied["intervals"][key] == approx(interval)


@pytest.mark.parametrize(
    ("truth", "log_proba"),
    [
        ([0, 1], np.log([[0.9, 0.1], [0.1, 0.9]])),
        ([1, 0], np.log([[0.9, 0.1], [0.1, 0.9]])),
        ([0, -1], np.log([[0.9, 0.1], [0.1, 0.9]])),
        ([0] * 3, [[0.0]] * 3),
        ([0] * 100, [[0, -np.inf]] * 100),
    ],
)
def test_intervals_never_collapse(truth, log_proba):
    result = estimate(np.array(truth), np.array(log_proba), np.linspace(0.1, 1, len(truth)))
    json.dumps(result, allow_nan=False)
    for key, (low, high) in result["intervals"].items():
        assert 0 <= low <= result[key] <= high
        assert high - low > 0.01


def test_intervals_cover_the_truth():
    truth, log_proba = calibrated(100_000, 4)
    population = estimate(truth, log_proba, None)
    weights = np.random.default_rng(1).uniform(0.2, 3, len(truth))
    samples = [
        estimate(truth[rows], log_proba[rows], weights[rows])["intervals"]
        for rows in np.arange(100_000).reshape(250, -1)
    ]
    for key in HEADLINE:
        low, high = np.array([sample[key] for sample in samples]).T
        coverage = np.mean((low <= population[key]) & (population[key] <= high))
        assert 0.91 <= coverage <= (1 if key == "ece" else 0.99)


def test_rows_that_are_right_or_wrong_together_count_as_one():
    right = np.repeat(np.random.default_rng(0).random(100) < 0.7, 5)
    assert design_effect(right, np.arange(500) // 5, 1) == pytest.approx(5)
    assert design_effect(right, np.arange(500), 1) == pytest.approx(1)
