"""Explanations of one sign, as a matrix and as a nomogram."""

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy.sparse import csr_array

from lidstone import NaiveBayes
from lidstone.errors import LidstoneError
from lidstone.plot.nomogram import nomogram


def odds(model, X, first=1, second=0):
    logs = model.predict_log_proba(X)
    return logs[:, first] - logs[:, second]


@pytest.fixture(scope="module")
def crossed():
    random = np.random.default_rng(0)
    a, b, y = *random.integers(0, 2, (2, 800)), random.random(800) < 0.1
    y = y ^ (a != b)
    words = [" ".join(random.choice(["red", "sky", "tea", "up" if k else "down"], 5)) for k in y]
    X = pl.DataFrame({"a": a, "b": b, "size": random.normal(y), "note": words})
    return NaiveBayes(kinds={"note": "text"}).fit(X, y), X


def test_a_matrix_sums_words_and_shares_pairs(crossed):
    model, X = crossed
    matrix, lines = model.explain(X, by_column=True), model.explain(X, toward=True)
    assert matrix.columns == ["(baseline)", *X.columns]
    assert np.allclose(matrix.sum_horizontal(), odds(model, X))
    assert "a × b" in lines["column"] or "b × a" in lines["column"]
    parts = pl.col("column").str.split(" × ")
    for name in X.columns:
        own = (pl.col("evidence") * parts.list.contains(name) / parts.list.len()).sum()
        assert np.allclose(matrix[name], lines.group_by("row").agg(own).sort("row")["evidence"])
    assert np.allclose(model.explain(X, toward=False, by_column=True), -matrix.to_numpy())
    assert model.explain(X[:0], by_column=True).shape == (0, 5)


def test_toward_one_of_three_classes():
    y = np.arange(300) % 3
    X = np.random.default_rng(0).normal(y[:, None], 1, (300, 2))
    model = NaiveBayes().fit(X, y)
    best = np.minimum(odds(model, X, 1, 0), odds(model, X, 1, 2))
    assert np.allclose(model.explain(X, toward=1, by_column=True).sum_horizontal(), best)
    named = model.explain(X, toward=1, against=2, by_column=True)
    assert np.allclose(named.sum_horizontal(), odds(model, X, 1, 2))
    with pytest.raises(LidstoneError, match="same class"):
        model.explain(X, toward=1, against=1)
    with pytest.raises(LidstoneError, match="two classes"):
        nomogram(model, X)


@pytest.mark.parametrize("textbook", [False, True])
def test_a_sparse_matrix_sums_too(textbook):
    y = np.arange(200) % 2
    X = csr_array(np.random.default_rng(0).poisson(0.02 + 0.03 * y[:, None], (200, 600)))
    model = NaiveBayes(textbook=textbook).fit(X, y)
    assert np.allclose(model.explain(X, by_column=True).sum_horizontal(), odds(model, X))


def test_several_labels_explain_the_named_one():
    texts = ["red sky at night", "green tea at noon", "red tea for two"] * 20
    model = NaiveBayes().fit(texts, [["red"], ["tea"], ["red", "tea"]] * 20)
    total = model.explain(texts, toward="tea", by_column=True).sum_horizontal().to_numpy()
    assert np.allclose(1 / (1 + np.exp(-total)), model.predict_proba(texts)[:, 1])
    with pytest.raises(LidstoneError, match="toward"):
        model.explain(texts, by_column=True)


def test_a_nomogram_draws_the_lines_of_explain(crossed):
    model, X = crossed
    ax = nomogram(model, X, ax=Figure().subplots())
    panels = {panel.get_title(): panel for panel in ax.child_axes}
    lines = model.explain(X.sort("size"), toward=True).filter(column="size")
    assert np.allclose(panels["size"].lines[-1].get_ydata(), lines["evidence"])
    assert len({panel.get_ylim() for panel in panels.values()}) == 1
    note = " ".join(ax.texts[-1].get_text().split())
    assert "pairs (" in note and "note" in note
