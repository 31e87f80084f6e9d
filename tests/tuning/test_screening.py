"""The score test finds the interaction that was planted, and none in noise."""

import numpy as np
import polars as pl
import pytest
from scipy import special

from lidstone.columns.frames import as_rows
from lidstone.model.plan import Plan
from lidstone.model.settings import Settings
from lidstone.tuning.screening import Screen

ROWS, WIDTH = 2000, 12
CHANCE = 4  # a z that the best of a few hundred crosses of noise stays under


@pytest.fixture
def random():
    return np.random.default_rng(0)


def score_test(X, y, proba=None, parents=(), n_jobs=1):
    """The z of every pair, or of every cross that grows from these parents, best first."""
    rows, shares = as_rows(X), np.bincount(y) / len(y)
    columns = Plan.infer(Settings(), rows).crossable
    screen = Screen(columns, rows, y.astype(np.int32), np.ones(len(y)), len(shares))
    crosses = screen.grown(parents) if parents else screen.pairs()
    proba = np.tile(shares, (len(y), 1)) if proba is None else proba
    z, _ = screen.score_test(crosses, proba, n_jobs)
    return sorted(zip(z.tolist(), crosses, strict=True), reverse=True)


def blurred(random, y):
    """With a fifth of the labels drawn again."""
    return np.where(random.random(len(y)) < 0.2, random.permutation(y), y).astype(int)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_a_pair_of_numbers(random, missing):
    X = random.normal(size=(ROWS, WIDTH))
    y = blurred(random, (X[:, 3] > 0) ^ (X[:, 8] > 0))
    X[random.random(X.shape) < missing] = np.nan
    (best, pair), (second, _), *_ = score_test(X, y)
    assert pair == (3, 8) and best > 3 * CHANCE > 3 * second


@pytest.mark.parametrize("n_classes", [2, 3, 9])
def test_a_pair_of_categories(random, n_classes):
    codes = random.integers(n_classes, size=(ROWS, WIDTH))
    y = blurred(random, (codes[:, 0] + codes[:, 11]) % n_classes)
    X = pl.DataFrame(np.array(list("abcdefghi"))[codes])
    (best, pair), (second, _), *_ = score_test(X, y)
    assert pair == (0, 11) and best > 3 * CHANCE > 3 * second


def test_three_columns_of_which_no_two_say_anything(random):
    X = random.integers(2, size=(ROWS, WIDTH))
    y = blurred(random, X[:, 1] ^ X[:, 4] ^ X[:, 6])
    assert score_test(X, y)[0][0] < CHANCE
    (best, cross), (second, _), *_ = score_test(X, y, parents=[(0, 2), (1, 4)])
    assert cross == (1, 4, 6) and best > 3 * CHANCE > 3 * second


@pytest.mark.parametrize("n_classes", [2, 3, 9])
def test_noise(random, n_classes):
    """Each row is left out of its own cell. Otherwise every one of these would look good."""
    found = score_test(random.normal(size=(ROWS, 25)), random.integers(n_classes, size=ROWS))
    z = np.array([z for z, _ in found])
    assert len(z) == 300 and z.max() < CHANCE
    assert -1.5 < z.mean() < 0.3  # the test errs on the side of caution in sparse tables
    assert 0.7 < z.std() < 1.6


def test_what_the_model_already_knows_is_not_found_again(random):
    X = random.normal(size=(ROWS, WIDTH))
    chance = special.expit(X[:, 0] + X[:, 1] + 2 * np.sign(X[:, 3] * X[:, 8]))
    y = (random.random(ROWS) < chance).astype(int)
    assert score_test(X, y)[0][1] == (3, 8)
    assert score_test(X, y, np.stack([1 - chance, chance], axis=1))[0][0] < CHANCE


def test_threads_give_the_same_scores(random):
    X, y = random.normal(size=(ROWS, WIDTH)), random.integers(3, size=ROWS)
    assert score_test(X, y, n_jobs=3) == score_test(X, y)
