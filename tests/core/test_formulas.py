"""The formulas of docs/method.md, in plain NumPy, give the families' evidence."""

import numpy as np
from core.made_up import topical
from numpy.testing import assert_allclose

from lidstone import NaiveBayes
from lidstone.columns.frames import as_rows
from lidstone.learning.learner import learner_of

Y = np.random.default_rng(0).choice(3, 600, p=[0.5, 0.3, 0.2])
MEMBERS, K = np.eye(3)[Y], 3
SHARES = MEMBERS.mean(axis=0)


def family_of(X, name, **settings):
    """The family, and its evidence for the first row by class and term."""
    model = learner_of(NaiveBayes(**settings).fit(X, Y)).snapshot()
    family = model.statistics.families[name]
    return family, family.evidence(family.read(as_rows(X[:1]).aligned(model.plan.columns)), 1.0)[0]


def shrunk(counts, shares=SHARES):
    return np.log((counts / shares + 5) / (counts.sum() + 5))


def test_text():
    random = np.random.default_rng(1)
    texts = [" ".join(t.split()[: random.integers(5, 13)]) for t in topical(random, Y, 12)]
    sets = [list(dict.fromkeys(text.split())) for text in texts]
    words = sorted(set().union(*sets))
    has = np.array([[word in own for word in words] for own in sets])
    counts = (has / np.sqrt(has.sum(axis=1, keepdims=True))).T @ MEMBERS
    counts *= has.sum() / counts.sum()
    n, totals = counts[[words.index(word) for word in sets[0]]], counts.sum(axis=0)
    m, size, both = len(n), len(words), n.sum(axis=1, keepdims=True)
    evened = n * (totals.sum() + K) / (totals + 1)
    share = evened / (evened.sum(axis=1, keepdims=True) + K)
    terms = [
        np.log((n + 0.03) / (totals + 0.03 * size)),
        np.log((n + 3) / (totals + 3 * size)),
        -np.log((both - n + 0.3) / (totals.sum() - totals + 0.3 * size)),
        share,
        share * np.sqrt(K) * share.std(axis=1, ddof=1, keepdims=True) * np.log(1 + both),
        share * (1 - (2 * np.arange(1, m + 1)[:, None] - 1) / m),
    ]
    expected = np.sum(terms, axis=1).T / np.sqrt(m)
    found = family_of(texts, "text0", ngram_range=(1, 1))[1]
    errors = np.abs((found - found[0]) - (expected - expected[0])).max(axis=0)
    assert (errors < [2e-3, 2e-3, 2e-3, 2e-3, 0.05, 2e-3]).all()  # decisive's log is a rough one


def test_a_category():
    X = np.array(list("abcde"))[(Y + np.random.default_rng(1).integers(3, size=600))[:, None]]
    assert_allclose(family_of(X, "categorical")[1][:, 0], shrunk((X[0] == X).T[0] @ MEMBERS))


def test_a_number():
    x = np.random.default_rng(1).normal(4 * Y, 5).round()
    ranks = (x[:, None] > x).sum(axis=1) + (x[:, None] == x).sum(axis=1) / 2
    u = np.abs(ranks - ranks[0]) / (0.25 * len(x) ** 0.8)
    centred, sizes = x - x.mean(), MEMBERS.sum(axis=0)
    means = centred @ MEMBERS / (sizes + 1)
    variance = (centred @ centred - (sizes + 1) @ means**2) / len(x)
    smooth = shrunk((1 + u) * np.exp(-u) @ MEMBERS)
    trend = means * (centred[0] - means / 2) / variance
    assert_allclose(family_of(x[:, None], "histogram")[1].T, [np.zeros(K), smooth, trend])


def test_a_number_that_stands_out_from_its_neighbours():
    x = np.random.default_rng(1).normal(size=600)
    x[(Y[0] == Y) & (np.arange(600) % 3 == 0)] = 0
    detail, smooth, _ = family_of(x[:, None], "histogram")[1].T
    assert_allclose(detail + smooth, shrunk((x == 0) @ MEMBERS))


def test_a_pair():
    a = np.random.default_rng(1).integers(3, size=600)
    X = np.array(list("abc"))[np.stack([a, (a + Y) % 3], axis=1)]
    family, found = family_of(X, "interactions")
    same = X[0] == X
    first, second = same.T @ MEMBERS
    apart = SHARES * (first / SHARES + 5) * (second / SHARES + 5)
    assert family.slots == 1
    assert_allclose(found[:, 0], shrunk(same.all(axis=1) @ MEMBERS, apart / apart.sum()))
