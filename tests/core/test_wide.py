"""Wide sparse matrices, whose tables list only the features that occur."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import naive_bayes

import lidstone
from lidstone import NaiveBayes
from lidstone.families import sums
from lidstone.kernels.undo import UndoLog

WIDTH = 2000


@pytest.fixture(autouse=True)
def every_table_is_large(monkeypatch):
    monkeypatch.setattr(sums, "_SMALL", 0)


def rows(seed, features, size=60):
    random = np.random.default_rng(seed)
    cells = (
        np.arange(size).repeat(15),
        random.permutation(WIDTH)[random.choice(features, 15 * size)],
    )
    X = sparse.csr_array((random.integers(1, 4, 15 * size), cells), (size, WIDTH), float)
    return X, np.arange(size) % 3


def saved(model, path):
    model.save(path, overwrite=True)
    return lidstone.load(path)


@pytest.mark.parametrize("later", [50, WIDTH], ids=["stays listed", "fills up"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("MultinomialNB", {}),
        ("MultinomialNB", {"alpha": np.linspace(0.1, 2, WIDTH)}),
        ("ComplementNB", {"norm": True}),
        ("BernoulliNB", {"alpha": 0.3}),
    ],
)
def test_the_drop_ins_agree_with_scikit_learn(name, options, later):
    ours, theirs = (getattr(library, name)(**options) for library in (lidstone, naive_bayes))
    new = rows(9, WIDTH)[0]
    for X, y in (rows(0, 50), rows(1, 50, 3), rows(2, later, 3), rows(3, later, 3000)):
        for cells in (X, X[:3].toarray()):
            for model in (ours, theirs):
                model.partial_fit(cells, y[: cells.shape[0]], classes=[0, 1, 2])
        np.testing.assert_array_equal(ours.feature_count_, theirs.feature_count_)
        for cells in (new[:1], new, new.toarray()):
            np.testing.assert_allclose(
                ours.predict_joint_log_proba(cells), theirs.predict_joint_log_proba(cells)
            )
    np.testing.assert_allclose(ours.feature_log_prob_, theirs.feature_log_prob_)


def test_missing_cells_count_as_in_a_whole_table(monkeypatch):
    (X, y), new = rows(0, 50), rows(1, WIDTH)[0]
    X.data[::7] = new.data[::5] = np.nan
    listed = lidstone.BernoulliNB().fit(X, y).predict_joint_log_proba(new)
    monkeypatch.undo()
    np.testing.assert_allclose(
        listed, lidstone.BernoulliNB().fit(X, y).predict_joint_log_proba(new)
    )


@pytest.mark.parametrize("later", [50, WIDTH])
def test_what_is_merged_can_be_saved_and_forgotten(later, tmp_path):
    first, second, new = rows(0, 50), rows(1, later, 300), rows(2, WIDTH)[0]
    a, b = (NaiveBayes(textbook=True).fit(*part) for part in (first, second))
    whole = naive_bayes.MultinomialNB().fit(*first).partial_fit(*second).predict_proba(new)
    with pytest.raises(lidstone.LidstoneError, match="a value of column"):
        a.forget(*rows(3, 50, 3))
    for pair in ([a, b], [b, a]):
        both = saved(lidstone.merge(pair), tmp_path / "both.lid")
        np.testing.assert_allclose(both.predict_proba(new), whole)
        left = saved(both.forget(*second), tmp_path / "left.lid")
        np.testing.assert_allclose(left.predict_proba(new), a.predict_proba(new))


def test_a_state_lists_only_the_features_that_are_left():
    def counted(table):
        own = sums.Sums(1, WIDTH)
        own.count(table, np.zeros(1, np.int32), np.ones(1), np.zeros(1), UndoLog())
        return own

    kept, gone = counted(np.eye(1, WIDTH, 7)), counted(np.eye(1, WIDTH, 3))
    kept.add(gone, 1, UndoLog())
    kept.add(gone, -1, UndoLog())
    assert kept.state("sums")["sums.features"].tolist() == [7]
    for other in (gone, counted(np.ones((1, WIDTH)))):
        kept.add(other, 1, undo := UndoLog())
        undo.roll_back()
        np.testing.assert_array_equal(kept[:], np.eye(1, WIDTH, 7))
