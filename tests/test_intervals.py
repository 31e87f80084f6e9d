import json

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit, log_expit
from scipy.stats import binomtest, t
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, class_likelihood_ratios

from lidstone.evaluation import clusters
from lidstone.evaluation.bounds import student
from lidstone.evaluation.metrics import Scorecard


def visits(rng, patients, each=1):
    """Made-up outcomes, overconfident log-odds and patients, whose visits are much alike."""
    patient = np.repeat(np.arange(patients), each)
    signal = rng.normal(-1, 1.3, patients)[patient] + rng.normal(0, 0.5, len(patient))
    luck = rng.logistic(size=patients)[patient]
    luck = np.where(rng.random(len(patient)) < 0.8, luck, rng.logistic(size=len(patient)))
    return (signal > luck).astype(int), 1.2 * signal + 0.3, patient.astype(np.uint64) + 1


def card_of(truth, odds, groups, weights=None, prior=None):
    card = Scorecard([0, 1], abstains=True)
    if prior:
        card.reweight(np.array([1 - prior, prior]), np.bincount(truth, weights))
    decisions = np.where(abs(odds) < 0.3, -1, odds > 0)
    card.add(truth, np.c_[log_expit(-odds), log_expit(odds)], decisions, weights, groups)
    return card


def coverage(patients, each, weighted=False, prior=None, samples=200, grouped=True):
    """By metric, the share of samples whose interval holds the figure of the population."""
    rng = np.random.default_rng(0)
    population = card_of(*visits(rng, 400_000)[:2], None, prior=prior).summary()
    held = {}
    for _ in range(samples):
        truth, odds, groups = visits(rng, patients, each)
        groups = groups if grouped else np.arange(len(truth), dtype=np.uint64)
        weights = rng.uniform(0.2, 3, len(truth)) if weighted else None
        for key, ends in (
            card_of(truth, odds, groups, weights, prior).summary()["intervals"].items()
        ):
            held.setdefault(key, []).append(not ends or ends[0] <= population[key] <= ends[1])
    return {key: np.mean(hits) for key, hits in held.items()}


@pytest.mark.parametrize(
    "design", [(300, 1), (100, 8), (400, 1, True), (400, 1, False, 0.05)], ids=str
)
def test_intervals_cover_the_truth(design):
    found = coverage(*design)
    assert len(found) == 15
    assert min(found.values()) >= 0.9, found
    assert np.mean(list(found.values())) < 0.98


def test_intervals_that_ignore_groups_would_not():
    assert max(coverage(100, 8, samples=60, grouped=False).values()) < 0.9


def test_risk_figures_agree_with_scikit_learn():
    truth, odds, groups = visits(np.random.default_rng(1), 1000)
    odds, weights = odds + 0.3 * np.sign(odds), np.linspace(0.1, 3, 1000)
    found = card_of(truth, odds, groups, weights).summary()
    line = LogisticRegression(alpha=1e-12, tol=1e-9).fit(odds[:, None], truth, weights)
    assert found["calibration_slope"] == approx(line.coef_[0, 0], rel=1e-4)
    assert found["brier"] == approx(brier_score_loss(truth, expit(odds), sample_weight=weights))
    assert found["observed_over_expected"] == approx(weights @ truth / (weights @ expit(odds)))
    ratios = class_likelihood_ratios(truth, odds > 0, sample_weight=weights)
    assert (found["lr_positive"], found["lr_negative"]) == approx(ratios)
    assert (found["answered"], found["precision"]) == approx((1, found["accuracy"]))


def test_risk_groups_are_tenths_with_wilsons_intervals():
    truth, odds, groups = visits(np.random.default_rng(2), 500)
    tenths = np.argsort(odds).reshape(10, 50)
    for group, at in zip(
        card_of(truth, odds, groups).summary()["risk_groups"], tenths, strict=True
    ):
        expected = 50, expit(odds[at]).mean(), truth[at].mean()
        assert (group["rows"], group["risk"], group["observed"]) == approx(expected)
        ends = binomtest(truth[at].sum(), 50).proportion_ci(method="wilson")
        assert group["interval"] == approx(list(ends))


@pytest.mark.parametrize("each", [1, 6])
def test_pooled_and_merged_cards_give_much_the_same_intervals(monkeypatch, each):
    rows = visits(np.random.default_rng(3), 30_000 // each, each)
    exact = card_of(*rows).summary()["intervals"]
    monkeypatch.setattr(clusters, "MOST_ROWS", 2000)
    whole, merged = card_of(*rows).summary()["intervals"], Scorecard([0, 1], abstains=True)
    for start in range(20):  # which parts each patient's visits
        merged.merge(card_of(*(side[start::20] for side in rows)))
    for key, ends in merged.summary()["intervals"].items():
        assert ends == approx(whole[key])
        assert np.ptp(ends) == approx(np.ptp(exact[key]), rel=0.12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(
    ("truth", "odds"),
    [
        ([1], [2]),
        ([0, 1], [-2, 2]),
        ([1, 0], [-2, 2]),
        ([0, 1, 0, 1], [0] * 4),
        ([0, 1, 0, 1], [-2, -1, 1, 2]),
        ([0, -1], [1, 1]),
        ([-1, -1], [1, 1]),
        ([0] * 50, [-np.inf] * 50),
        ([0, 1] * 20, [-800, 800] * 20),
    ],
)
def test_intervals_never_collapse(truth, odds, together):
    groups = np.arange(len(truth), dtype=np.uint64) * (not together)
    found = card_of(np.array(truth), np.array(odds, float), groups).summary()
    json.dumps(found, allow_nan=False)
    assert found["intervals"]["accuracy"]
    for key, ends in found["intervals"].items():
        assert not ends or (ends[0] <= found[key] <= ends[1] and np.ptp(ends) > 0.01), key


def test_students_quantile():
    for freedom in (1, 2, 3, 5, 10, 100):
        assert student(freedom) == approx(t.ppf(0.975, freedom), rel=0.01)
