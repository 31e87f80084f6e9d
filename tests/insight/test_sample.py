from datetime import date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from lidstone import LidstoneError, NaiveBayes
from lidstone.learning.learner import learner_of

PARAMETERS = {
    "gaussian": lambda f: np.stack([f.normals().mean, f.normals().variance ** 0.5]),
    "bernoulli": lambda f: np.exp(f.log_probabilities(1.0)),
    "multinomial": lambda f: np.exp(f.log_probabilities(1.0)),
    "poisson": lambda f: f.rates(f.totals(1.0)),
    "categorical": lambda f: (f.state()["counts"][f.width :] + 1) / (f.class_weight + 3),
    "histogram": lambda f: f.buckets.centres @ f.counts / f.class_weight,
}


@pytest.fixture(scope="module")
def twins(table, every_kind):
    X, y = table()
    X = X.with_columns(shape=pl.col("size").abs())
    settings = {"textbook": True, "kinds": every_kind | {"shape": "histogram"}}
    model = NaiveBayes(**settings).fit(X, y)
    return model, NaiveBayes(**settings).fit(*model.sample(60_000, random_state=0))


@pytest.mark.parametrize("kind", PARAMETERS)
def test_a_refit_recovers_the_parameters(twins, kind):
    first, second = (
        PARAMETERS[kind](learner_of(m).snapshot().statistics.families[kind]) for m in twins
    )
    np.testing.assert_allclose(second, first, rtol=0.02, atol=0.015)


def test_a_refit_recovers_the_prior_and_the_words(twins, table):
    X = table(1)[0].clear(4).with_columns(note=pl.Series(["", "win", "lunch", "card"]), shape=None)
    first, second = (np.exp(model.predict_joint_log_proba(X)) for model in twins)
    np.testing.assert_allclose(second, first, rtol=0.06)


def test_small_whole_numbers_keep_their_variance():
    X = np.random.default_rng(0).integers([0, 0], [2, 100], (500, 2))
    model = NaiveBayes(textbook=True, kinds={0: "gaussian"}).fit(X, np.arange(500) % 2)
    drawn, _ = model.sample(40_000, random_state=0)
    np.testing.assert_allclose(drawn.var(axis=0), X.var(axis=0), rtol=0.03)
    assert (drawn[:, 1] % 1 == 0).all()


@pytest.mark.parametrize("textbook", [False, True])
def test_columns_and_types_are_the_inputs(textbook):
    n = np.arange(60)
    X = pl.DataFrame(
        {
            "id": n,
            "age": pl.Series(20 + n, dtype=pl.Int16),
            "ratio": pl.Series(n / 7, dtype=pl.Float32),
            "member": n % 3 == 0,
            "grade": n % 4,
            "town": pl.Series(["Oslo", "Lima", "Pune"] * 20, dtype=pl.Categorical),
            "day": [date(2020, 1, 1) + timedelta(int(i)) for i in n],
            "moment": [datetime(2020, 1, 1) + timedelta(hours=5 * int(i)) for i in n],
            "clock": [time(12, int(i)) for i in n],
            "wait": pl.Series([timedelta(minutes=int(i)) for i in n], dtype=pl.Duration("ns")),
        }
    )
    kinds = {"grade": "categorical", "clock": "histogram", "wait": "gaussian"}
    model = NaiveBayes(textbook=textbook, kinds=kinds).fit(X, n % 2)
    drawn, y = model.sample(50, random_state=0)
    assert drawn.schema == X.schema
    assert drawn.null_count().row(0) == (50,) + (0,) * 9
    assert len(model.predict(drawn)) == len(model.fit(drawn, y).predict(drawn)) == 50


@pytest.mark.parametrize("textbook", [False, True])
@pytest.mark.parametrize(
    "X",
    [
        ["win cash now", "see you at lunch"] * 20,
        np.random.default_rng(0).normal(size=(40, 3)),
        sparse.random_array((40, 500), density=0.05, rng=0).tocsr(),
    ],
    ids=["list", "array", "sparse"],
)
def test_the_container_is_the_inputs(X, textbook):
    model = NaiveBayes(textbook=textbook).fit(X, np.arange(40) % 2)
    drawn, y = model.sample(30, random_state=0)
    assert type(drawn) is type(X)
    assert len(model.predict(drawn)) == len(model.fit(drawn, y).predict(drawn)) == 30
    assert len(model.sample(0)[1]) == 0


def test_seeds_labels_and_priors(table):
    model = NaiveBayes(refine=True, priors={"cat": 0.9}).fit(*table())
    (X, y), (again, _) = (model.sample(1000, random_state=1) for _ in range(2))
    assert X.equals(again)
    assert np.mean(y == "cat") == pytest.approx(0.9, abs=0.03)
    assert set(model.sample(9, label="bee")[1]) == {"bee"}
    with pytest.raises(LidstoneError, match="'dog' is not a class"):
        model.sample(1, label="dog")
    with pytest.raises(LidstoneError, match="whole number"):
        model.sample(-1)
