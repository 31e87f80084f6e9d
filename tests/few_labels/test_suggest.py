"""`suggest` picks rows that teach more than random ones, and the estimate allows for that."""

import numpy as np
import polars as pl
import pytest
from core.made_up import tickets, topical
from few_labels.checks import public_texts

from lidstone import LidstoneError, NaiveBayes, load

ROWS, NEW = tickets(4000), tickets(3000, seed=1)


@pytest.fixture
def model():
    return NaiveBayes(char_ngrams=False).fit(ROWS[:300], "label")


def test_it_beats_random_choice(data):
    train, test = public_texts(data, "reuters-r8")
    model = NaiveBayes().fit(train[:100], "label")
    for _ in range(4):
        model.partial_fit(train[model.suggest(train, 100)], "label")
    by_chance = NaiveBayes().fit(train[:500], "label")
    assert model.score(test, "label") > by_chance.score(test, "label") + 0.01


def test_the_rows_are_doubtful_and_the_same_from_a_stream(model):
    picks, sure = model.suggest(ROWS, 100), model.predict_proba(ROWS).max(axis=1)
    assert len(set(picks)) == 100
    assert sure[picks].mean() < np.quantile(sure, 0.25)
    assert model.suggest(ROWS.to_arrow().to_reader(300), 100).tolist() == picks.tolist()


def test_learned_rows_come_last(model):
    assert sorted(model.suggest(ROWS[:400], 100)) == list(range(300, 400))


def test_near_repeats_of_texts_come_last():
    random = np.random.default_rng(0)
    y = random.integers(3, size=400)
    texts = topical(random, y, length=30, strength=0.1)
    model = NaiveBayes().fit(texts[:200], y[:200])
    pool = [f"{text}{end}" for text in texts[200:] for end in ("", "", " thanks", " !")]
    assert len(set(model.suggest(pool, 50) // 4)) == 50


def test_near_repeats_of_numbers_come_last():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 6))
    model = NaiveBayes().fit(X[:200], X[:200, 0] > 0)
    pool = X[200:].repeat(4, axis=0) + random.normal(0, 1e-3, (800, 6))
    assert len(set(model.suggest(pool, 50) // 4)) == 50


def test_how_many(model):
    assert [len(model.suggest(NEW[:size], n)) for size, n in [(5, 9), (5, 0), (0, 3)]] == [5, 0, 0]
    for n in (-1, 2.5, 10_001):
        with pytest.raises(LidstoneError):
            model.suggest(NEW, n)


@pytest.mark.parametrize("how", ["update", "fit", "fit with the pool"])
def test_the_estimate_does_not_say_that_the_model_is_worse(model, how, tmp_path):
    picks = model.suggest(ROWS, 300)
    model.save(tmp_path / "model.lid")
    model, rest = load(tmp_path / "model.lid"), np.setdiff1d(np.arange(300, len(ROWS)), picks)
    assert model.score(ROWS[picks], "label") < model.estimate_["accuracy"] - 0.15
    if how == "update":
        model.partial_fit(ROWS[picks], "label")
    else:
        pool = ROWS[rest].drop("label") if "pool" in how else None
        model.fit(pl.concat([ROWS[:300], ROWS[picks]]), "label", unlabelled=pool)
    if model.estimate_ or "pool" in how:
        low, high = model.estimate_["intervals"]["accuracy"]
        assert low < model.score(NEW, "label") < high
    else:
        assert "picked for being hard" in model.estimate_note_
