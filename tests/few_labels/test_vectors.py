"""Cells that are vectors, in each form that they come in."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from few_labels.checks import explained
from numpy.testing import assert_allclose

from lidstone import LidstoneError, NaiveBayes, read


def clouds(rows, size=4, seed=0):
    """Three Gaussian classes with one covariance, which is far from diagonal."""
    shape, random = np.random.default_rng(0), np.random.default_rng(seed + 1)
    means, mixing = shape.normal(size=(3, size)), shape.normal(size=(size, size))
    y = random.integers(3, size=rows)
    return means[y] + random.normal(size=(rows, size)) @ mixing, y


def column(X):
    return pl.DataFrame({"v": list(X)}, {"v": pl.List(pl.Float64)})


def spelled(X, write):
    return pl.DataFrame({"v": [write(row) for row in X]})


FORMS = {
    "Polars arrays": lambda X: pl.DataFrame({"v": X}),
    "Arrow lists": lambda X: column(X).to_arrow(),
    "pandas cells of arrays": lambda X: pd.DataFrame({"v": list(X)}),
    "dicts of lists": lambda X: [{"v": row} for row in X.tolist()],
    "as JSON spells them": lambda X: spelled(X, lambda row: str(row.tolist())),
    "as NumPy prints them": lambda X: spelled(X, lambda row: np.array2string(row, 40, 17)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_model(form):
    (X, y), new = clouds(200), clouds(20, seed=1)[0]
    model = NaiveBayes().fit(FORMS[form](X), y)
    assert model.kinds_ == {"v": "vector"}
    expected = NaiveBayes().fit(column(X), y).predict_proba(column(new))
    assert_allclose(model.predict_proba(FORMS[form](new)), expected, atol=1e-5)
    assert_allclose(model.predict_proba(new), expected, atol=1e-5)


def test_a_csv_file_with_an_empty_cell(tmp_path):
    X, y = clouds(200)
    cells, labels = [None, *X[1:].tolist()], y.astype(str)
    frame = pl.DataFrame({"v": [cell and str(cell) for cell in cells], "label": labels})
    frame.write_csv(tmp_path / "rows.csv")
    model = NaiveBayes(textbook=True).fit(read(tmp_path / "rows.csv"), "label")
    expected = NaiveBayes(textbook=True).fit(column(cells), labels)
    assert_allclose(model.predict_proba(frame), expected.predict_proba(column(cells)), atol=1e-9)


def test_an_array_is_one_vector_if_it_looks_like_embeddings_or_on_request():
    X, y = clouds(300, size=32)
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    for embeddings in (unit, unit.astype(np.float32), unit.tolist()):
        assert NaiveBayes().fit(embeddings, y).kinds_ == {"x": "vector"}
    assert set(NaiveBayes(textbook=True).fit(X, y).kinds_.values()) == {"gaussian"}
    assert NaiveBayes(kinds={"x": "vector"}).fit(X, y).kinds_ == {"x": "vector"}


def test_whole_numbers_in_lists_of_several_lengths_are_tags():
    tags = pl.DataFrame({"tags": [[1, 2], [3], [1, 4, 5], [3, 6]] * 10})
    assert NaiveBayes().fit(tags, [0, 1] * 20).kinds_ == {"tags": "tokens"}


def test_gaps_are_integrated_out():
    (X, y), new = clouds(200), clouds(16, seed=1)[0]
    new[(np.arange(16)[:, None] >> np.arange(4)) % 2 == 1] = np.nan  # every pattern of gaps
    means = np.array([X[y == k].mean(axis=0) for k in range(3)])
    away = X - means[y]
    covariance = (away.T @ away + X.var(axis=0).mean() * np.eye(4)) / (len(X) + 1)

    def marginal(row):
        has = ~np.isnan(row)
        apart, inverse = (row - means)[:, has], np.linalg.inv(covariance[np.ix_(has, has)])
        joint = np.bincount(y) * np.exp(-0.5 * (apart @ inverse * apart).sum(axis=1))
        return joint / joint.sum()

    model = NaiveBayes(textbook=True).fit(column(X), y)
    assert_allclose(model.predict_proba(column(new)), list(map(marginal, new)), atol=1e-9)
    explained(model, column(new))


@pytest.mark.parametrize(
    ("cell", "problem"),
    [("[1.0, 2.0]", "2 numbers, not 4"), ("[1, 2, 3, 1e999]", "infinity"), ("soon", "no vector")],
)
def test_a_bad_cell_is_refused_with_its_column_and_changes_nothing(cell, problem):
    X, y = clouds(100)
    model, bad = NaiveBayes().fit(column(X), y), pl.DataFrame({"v": ["[1, 2, 3, 4]", cell]})
    before = model.predict_proba(X)
    for call in (lambda: model.predict(bad), lambda: model.partial_fit(bad, [0, 1])):
        with pytest.raises(LidstoneError, match=f"'v'.*{problem}"):
            call()
    assert_allclose(model.predict_proba(X), before)


def test_wrong_lengths_are_refused_in_a_fit_and_in_an_array():
    X, y = clouds(100)
    with pytest.raises(LidstoneError, match="3 numbers, not 4"):
        NaiveBayes().fit(column([*X[:-1], X[-1, :3]]), y)
    with pytest.raises(LidstoneError, match=r"3 .* 4"):
        NaiveBayes(kinds={"x": "vector"}).fit(X, y).predict(X[:, :3])
    with pytest.raises(LidstoneError, match="the limit is 4,096"):
        NaiveBayes().fit(column(np.full((2, 4097), 0.5)), [0, 1])


def test_samples_have_the_mean_and_covariance_of_their_class():
    X, y = clouds(3000)
    drawn, _ = NaiveBayes(kinds={"x": "vector"}).fit(X, y).sample(20_000, 1, random_state=0)
    away = X - np.array([X[y == k].mean(axis=0) for k in range(3)])[y]
    assert_allclose(drawn.mean(axis=0), X[y == 1].mean(axis=0), atol=0.1)
    assert_allclose(np.cov(drawn.T), np.cov(away.T), atol=0.2)
    frame, _ = NaiveBayes().fit(column(X), y).sample(5, random_state=0)
    assert frame["v"].to_numpy().shape == (5, 4)


def test_an_explanation_has_one_line_for_each_column():
    X, y = clouds(300, size=7)
    frame = pl.DataFrame({"v": X[:, :4], "w": X[:, 4:6], "amount": X[:, 6]})
    lines = explained(NaiveBayes().fit(frame, y), frame[:10])
    for row in lines.partition_by("row"):
        assert sorted(row["column"]) == ["(baseline)", "amount", "v", "w"]


def test_a_few_large_coordinates_do_not_drown_the_others():
    (X, y), (new, truth) = clouds(600, 32), clouds(600, 32, seed=1)
    scales = np.append([300, 5000], np.ones(30))
    model = NaiveBayes().fit(column(X * scales), y)
    plain = NaiveBayes().fit(column(X), y).score(column(new), truth)
    assert model.score(column(new * scales), truth) > plain - 0.02
    drawn = np.array(model.sample(2000)[0]["v"].to_list())
    assert_allclose(drawn.std(axis=0), (X * scales).std(axis=0), rtol=0.15)


def test_embeddings_need_not_be_of_unit_length():
    X, y = clouds(100, 256)
    assert NaiveBayes().fit(X.astype(np.float32), y).kinds_ == {"x": "vector"}
    assert NaiveBayes().fit(X[:, :40], np.eye(3)[y]).kinds_ == {"x": "vector"}
    for table in X, X[:, :40].astype(np.float32), (X * np.arange(256)).astype(np.float32):
        assert "x" not in NaiveBayes().fit(table, y).kinds_
