"""What the default model adds to the textbook one: calibration, pairs and an honest estimate."""

import numpy as np
import polars as pl
import pytest
from core.made_up import topical
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from sklearn.metrics import log_loss

from lidstone import LidstoneError, NaiveBayes, load, merge


@pytest.fixture
def random():
    return np.random.default_rng(0)


def held_out(X, y, rows, **settings):
    """A model of the first rows, with its accuracy and log loss on the others."""
    model = NaiveBayes(**settings).fit(X[:rows], y[:rows])
    loss = log_loss(y[rows:], model.predict_proba(X[rows:]), labels=model.classes_)
    return model, model.score(X[rows:], y[rows:]), loss


def test_xor_among_noise_columns(random):
    X = random.normal(size=(3000, 32))
    _, accuracy, _ = held_out(X, (X[:, 7] > 0) ^ (X[:, 19] > 0), 1000)
    assert accuracy > 0.9


@pytest.mark.parametrize("dtype", [int, bool, str])
@pytest.mark.parametrize("copies", [10, 1000])
def test_xor_of_two_columns_with_only_four_different_rows(dtype, copies):
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * copies).astype(dtype), [0, 1, 1, 0] * copies
    model = NaiveBayes().fit(X, y)
    assert model.score(X, y) == 1
    assert model.estimate_["accuracy"] > 0.95


def test_wide_noise_is_known_for_noise(random):
    model, _, loss = held_out(random.normal(size=(1400, 500)), random.integers(2, size=1400), 400)
    assert model.estimate_["accuracy"] == approx(0.5, abs=0.08)
    assert loss < 0.75


def test_repeated_evidence_counts_once(random):
    y = random.integers(2, size=4000)
    x = random.normal(y)[:, None]
    assert held_out(np.tile(x, 20), y, 1000)[2] == approx(held_out(x, y, 1000)[2], abs=0.02)


@pytest.mark.parametrize("settings", [{}, {"refine": True}, {"textbook": True, "alpha": "auto"}])
def test_copies_of_a_text_are_left_out_together(random, settings):
    def estimate():
        texts, y = topical(random, np.zeros(40, int), strength=0), random.permutation(40) % 2
        return NaiveBayes(**settings).fit(texts * 3, np.tile(y, 3)).estimate_["accuracy"]

    assert np.mean([estimate() for _ in range(5)]) < 0.62


def test_peaks_that_no_gaussian_fits(random):
    x = random.uniform(0, 6, (3000, 1))
    assert held_out(np.exp(x), x[:, 0].astype(int) % 2, 1000)[1] > 0.9


def test_text_and_columns_beat_either_alone(random):
    y = random.integers(3, size=4000)
    X = pl.DataFrame({"body": topical(random, y, strength=0.15), "amount": random.lognormal(y)})
    both, *alone = (held_out(part, y, 2000) for part in (X, X[["body"]], X[["amount"]]))
    assert both[1] > max(part[1] for part in alone) + 0.03
    assert both[2] < min(part[2] for part in alone) - 0.05


@pytest.mark.parametrize("kind", ["text", "table"])
def test_the_estimate_is_what_new_rows_get(random, kind):
    y = random.integers(3, size=7000)
    X = topical(random, y) if kind == "text" else random.normal(y[:, None] / 2, 1, (7000, 6))
    model, accuracy, loss = held_out(X, y, 1000)
    low, high = model.estimate_["intervals"]["accuracy"]
    assert low - 0.01 < accuracy < high + 0.01
    assert model.estimate_["log_loss"] == approx(loss, abs=0.06)
    assert model.predict_proba(X[1000:]).max(axis=1).mean() == approx(accuracy, abs=0.04)


def test_the_same_input_gives_the_same_model_on_any_number_of_threads(random):
    y = random.integers(3, size=600)
    X = pl.DataFrame({"body": topical(random, y), "a": random.normal(y), "b": random.normal(y)})
    one, many = (NaiveBayes(n_jobs=n).fit(X, y).predict_proba(X) for n in (1, 4))
    assert_allclose(many, one, atol=1e-9)


@pytest.mark.parametrize("X", [["win cash", "see you"], [[1.5], [9.0]], [["a", "x"], ["b", "y"]]])
def test_two_rows(X):
    assert NaiveBayes().fit(X, ["spam", "ham"]).predict(X).tolist() == ["spam", "ham"]


@pytest.mark.parametrize("X", [["win cash", "see you"], [[1.5], [9.0]]])
def test_one_class(X):
    model = NaiveBayes().fit(X, ["spam", "spam"])
    assert model.predict_proba(X).tolist() == [[1], [1]]
    assert model.estimate_ is None


def test_a_class_of_one_row(random):
    y = random.integers(2, size=300)
    model = NaiveBayes().fit([*topical(random, y), "lost my card abroad"], [*y, 2])
    assert model.predict_proba(["lost my card abroad"])[0, 2] > 30 / 301  # 30 times its prior
    assert np.mean(model.predict(topical(random, y)) == 2) < 0.02


def test_one_positive_in_a_hundred(random):
    y = random.random(23_000) < 0.01
    model, _, loss = held_out(X := random.normal(y[:, None], 1, (23_000, 5)), y, 3000)
    assert model.predict_proba(X)[:, 1].mean() == approx(0.01, abs=0.004)
    assert loss < 0.75 * log_loss(y, np.full(len(y), 0.01))


def test_a_rare_class_survives_the_tuning_sample(random):
    y = np.arange(60_000) < 12
    model = NaiveBayes().fit(random.normal(8 * y[:, None], 1, (60_000, 2)), y)
    assert model.predict([[8, 8], [0, 0]]).tolist() == [True, False]


def test_a_thousand_classes(random):
    y = np.arange(4000) % 1000
    assert held_out(topical(random, y, strength=0.9), y, 3000)[1] > 0.9


def test_ten_thousand_columns(random):
    y = np.arange(160) % 2
    X = random.normal(size=(160, 10_000))
    X[:, :100] += 1.5 * y[:, None]
    assert held_out(X, y, 60)[1] > 0.9


def test_alpha_is_picked_by_leave_one_out(random):
    y = random.integers(2, size=400)
    noisy, clean = topical(random, y, strength=0.03), topical(random, y, 2, strength=1)
    picked = [NaiveBayes(textbook=True, alpha="auto").fit(X, y) for X in (noisy, clean)]
    assert picked[0].alpha_ > 1 > picked[1].alpha_
    fixed = NaiveBayes(textbook=True, alpha=picked[0].alpha_).fit(noisy, y)
    assert_array_equal(picked[0].predict_proba(noisy), fixed.predict_proba(noisy))


def test_character_grams_see_through_misspelling():
    model = NaiveBayes(char_ngrams=(3, 5)).fit(["free lottery", "team meeting"], ["spam", "ham"])
    assert model.predict(["lotttery", "meetng"]).tolist() == ["spam", "ham"]


def test_a_refinement_is_saved_and_can_be_dropped(random, path):
    X = topical(random, y := random.integers(2, size=1000))
    fitted, plain = (NaiveBayes(refine=refine).fit(X[:500], y[:500]) for refine in (True, False))
    fitted.save(path)
    refined, new = load(path), X[500:]
    assert_allclose(refined.predict_proba(new), fitted.predict_proba(new), atol=1e-9)
    assert np.abs(refined.predict_proba(new) - plain.predict_proba(new)).max() > 0.01
    for refused in (lambda: refined.forget(X[:1], y[:1]), lambda: merge([plain, refined])):
        with pytest.raises(LidstoneError, match="refine=False"):
            refused()
    refined.set_params(refine=False)
    assert_allclose(refined.predict_proba(X), plain.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("width", [2, 10])
def test_copies_of_a_table_row_are_left_out_together(random, width):
    X, y = random.normal(size=(80, width)), np.arange(80) % 2
    model = NaiveBayes().fit(np.tile(X, (4, 1)), np.tile(y, 4))
    assert model.estimate_["intervals"]["accuracy"][0] < 0.6  # what 80 rows may show by chance
    assert np.abs(model.predict_proba(random.normal(size=(500, width))) - 0.5).mean() < 0.15


def test_oversampling_a_rare_class_does_not_flatter_the_estimate(random):
    y = np.arange(2330) % 11 == 0
    X = random.normal(y[:, None] * 0.4, 1, (2330, 8)).round(1)
    rows, new = (np.repeat(np.arange(a, b), 1 + 9 * y[a:b]) for a, b in ((0, 330), (330, 2330)))
    model = NaiveBayes().fit(X[rows], y[rows])
    assert model.estimate_["accuracy"] < model.score(X[new], y[new]) + 0.1


def test_the_estimate_on_noise_is_chance_on_average():
    """A head must not profit from held-out rows that are still in the counts."""
    y, randoms = np.arange(1000) % 2, map(np.random.default_rng, range(12))
    models = (NaiveBayes().fit(random.normal(size=(1000, 10)), y) for random in randoms)
    assert np.mean([model.estimate_["accuracy"] for model in models]) < 0.518


def test_few_texts_of_noise_get_an_estimate_of_chance():
    """With classes of equal size, a head could learn to spot the gap that a left-out text makes."""
    estimates = []
    for random in map(np.random.default_rng, range(12)):
        words = (3000 ** random.random((100, 15))).astype(int)
        texts = [" ".join(f"w{word}" for word in row) for row in words]
        estimates.append(NaiveBayes().fit(texts, np.arange(100) % 2).estimate_["accuracy"])
    assert np.mean(estimates) < 0.56


def test_thousands_of_classes_have_a_head_and_an_honest_estimate():
    random, y = np.random.default_rng(0), np.arange(10_500) % 2100
    means, noise = random.normal(size=(2100, 6)), random.normal(0, 0.25, (10_500, 6))
    by_chance = random.integers(2100, size=10_500)
    model = NaiveBayes().fit((X := means[by_chance] + noise)[:8400], by_chance[:8400])
    accuracy = model.score(X[8400:], by_chance[8400:])
    assert -0.06 < model.estimate_["accuracy"] - accuracy < 0.03

    model = NaiveBayes().fit((X := means[y] + noise)[:8400], y[:8400])
    assert model.estimate_ is None and "under 5 rows" in model.estimate_note_
    assert (accuracy := model.score(X[8400:], y[8400:])) > 0.6
    assert model.predict_proba(X[8400:]).max(axis=1).mean() == pytest.approx(accuracy, abs=0.1)
    model.partial_fit(X[8400:], y[8400:]).forget(X[:2100], y[:2100])
    assert model.class_count_.tolist() == [4] * 2100
