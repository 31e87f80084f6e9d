"""Worked examples from textbooks, to every digit that they print."""

import numpy as np
import pytest
from core.made_up import HAM, SPAM
from pytest import approx
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from lidstone import BernoulliNB, GaussianNB, MultinomialNB, NaiveBayes

CHINA = ["Chinese Beijing Chinese", "Chinese Chinese Shanghai", "Chinese Macao"]
CHAPTER_13 = [*CHINA, "Tokyo Japan Chinese"], ["china"] * 3 + ["other"]
QUESTION = ["Chinese Chinese Chinese Tokyo Japan"]


@pytest.fixture(params=["drop-in", "textbook"])
def word_counts(request):
    if request.param == "textbook":
        return lambda alpha: NaiveBayes(textbook=True, alpha=alpha)
    return lambda alpha: make_pipeline(CountVectorizer(), MultinomialNB(alpha=alpha))


def joint(model, texts):
    if isinstance(model, NaiveBayes):
        return model.predict_joint_log_proba(texts)
    return model[1].predict_joint_log_proba(model[0].transform(texts))


def test_free_lunch(word_counts):
    model = word_counts(1).fit(SPAM + HAM, ["spam"] * 6 + ["ham"] * 6)
    assert joint(model, ["free lunch"])[0] == approx([-3.113515, -4.162349], abs=5e-7)
    assert model.predict_proba(["free lunch"])[0, 0] == approx(0.740551, abs=5e-7)


def test_free_lunch_is_impossible_spam_without_smoothing(word_counts):
    model = word_counts(0).fit(SPAM + HAM, ["spam"] * 6 + ["ham"] * 6)
    assert joint(model, ["free lunch"])[0] == approx([np.log(1 / 2 * 1 / 12 * 9 / 12), -np.inf])
    assert model.predict_proba(["free lunch"]).tolist() == [[1, 0]]


def test_manning_raghavan_schuetze_multinomial(word_counts):
    model = word_counts(1).fit(*CHAPTER_13)
    assert model.predict_proba(QUESTION)[0, 0] == approx(0.689759, abs=5e-7)


@pytest.mark.parametrize(
    "model", [BernoulliNB(), NaiveBayes(textbook=True, kinds=dict.fromkeys(range(6), "bernoulli"))]
)
def test_manning_raghavan_schuetze_bernoulli(model):
    model = make_pipeline(CountVectorizer(), model).fit(*CHAPTER_13)
    assert model.predict_proba(QUESTION)[0, 0] == approx(0.191067, abs=5e-7)


@pytest.mark.parametrize("model", [GaussianNB(), NaiveBayes(textbook=True)])
def test_three_blobs(model):
    X, y = make_blobs(600, centers=3, cluster_std=1.8, random_state=42)
    assert model.fit(X, y).score(X, y) == approx(0.997, abs=5e-4)


@pytest.fixture(scope="module")
def topics():
    random, documents = np.random.default_rng(42), []
    for topic in range(3):
        weights = np.ones(60)
        weights[16 * topic : 16 * topic + 22] = 2.5
        for _ in range(300):
            documents.append(random.multinomial(random.integers(8, 18), weights / weights.sum()))
    y = np.repeat(range(3), 300)
    return train_test_split(
        sparse.csr_array(documents), y, test_size=0.3, random_state=42, stratify=y
    )


@pytest.mark.parametrize("model", [MultinomialNB(), NaiveBayes(textbook=True)])
@pytest.mark.parametrize("alpha", [0.001, 0.01, 0.1, 0.5, 1, 5])
def test_smoothing_sweep(topics, model, alpha):
    X, X_test, y, y_test = topics
    predicted = model.set_params(alpha=alpha).fit(X, y).predict(X_test)
    scores = np.mean(predicted == y_test), f1_score(y_test, predicted, average="macro")
    assert scores == approx((0.7852, 0.7847) if alpha == 5 else (0.7778, 0.7774), abs=5e-5)
