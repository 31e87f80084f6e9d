"""Models in the hands of scikit-learn's wrappers, explainers, file objects and forked workers."""

import io
import multiprocessing
import os

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.multiclass import OneVsRestClassifier

import lidstone
from lidstone import LidstoneError, NaiveBayes

Y = np.arange(120) % 2
RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame({"dose": RANDOM.normal(Y), "ward": RANDOM.choice(["north", "south"], len(Y))})
LAZY = pl.LazyFrame(FRAME)


def stored(model):
    model.save(file := io.BytesIO())
    return lidstone.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("textbook", [True, False])
def test_a_declared_class_has_a_column_before_it_has_rows(textbook):
    plain = NaiveBayes(textbook=textbook).fit(FRAME, 2 * Y)
    model = stored(NaiveBayes(textbook=textbook).partial_fit(FRAME, 2 * Y, classes=[0, 1, 2]))
    assert (model.classes_.tolist(), model.class_count_.tolist()) == ([0, 1, 2], [60, 0, 60])
    assert_allclose(model.predict_proba(FRAME), np.insert(plain.predict_proba(FRAME), 1, 0, axis=1))
    assert np.isneginf(model.predict_log_proba(FRAME)[:, 1]).all()
    assert model.partial_fit(FRAME[:5], [1] * 5).predict_proba(FRAME).all()


def test_a_class_of_weight_zero_keeps_its_column():
    y = np.arange(len(Y)) % 3
    model = NaiveBayes().fit(FRAME, y, sample_weight=y)
    assert model.classes_.tolist() == [0, 1, 2]
    assert not model.predict_proba(FRAME)[:, 0].any()


def test_one_against_the_rest_learns_in_batches():
    X = FRAME[["dose"]].to_numpy()
    wrapper = OneVsRestClassifier(NaiveBayes()).partial_fit(X, Y, classes=[0, 1, 2])
    assert not wrapper.predict_proba(X)[:, 2].any()
    assert wrapper.partial_fit(X + 20, [2] * len(X)).predict([[21.0]]).tolist() == [2]


def test_the_names_may_be_cleared_as_shap_does():
    model = NaiveBayes().fit(FRAME, Y)
    model.feature_names_in_ = None
    assert_allclose(model.predict_proba(FRAME.to_numpy()), model.predict_proba(FRAME))
    with pytest.raises(AttributeError, match="comes from the frame"):
        model.feature_names_in_ = ["a", "b"]


def test_a_file_object_must_hold_a_model():
    with pytest.raises(LidstoneError, match="not a Lidstone model"):
        lidstone.load(io.BytesIO(b"dose,ward"))


def grow(model):
    for step in range(12):
        model.partial_fit(
            FRAME.assign(dose=FRAME["dose"] + step / 100)[step % 2 :: 2], Y[step % 2 :: 2]
        )


FORKED = {
    "label": ("works", lambda _: NaiveBayes().fit(FRAME.assign(ill=Y), "ill")),
    "groups": ("works", lambda _: NaiveBayes().fit(FRAME, Y, groups=np.arange(len(Y)) // 4)),
    "growth": ("works", grow),
    "strings": ("spawn", lambda model: model.predict(FRAME.astype(str))),
    "detect": ("spawn", lambda _: NaiveBayes().fit(FRAME.astype(str), Y)),
    "explain": ("spawn", lambda model: model.explain(FRAME)),
    "inspect": ("spawn", lambda model: model.inspect()),
    "diagnose": ("spawn", lambda model: model.diagnose(FRAME, Y)),
    "sample": ("spawn", lambda model: model.sample(3)),
    "lazy": ("spawn", lambda model: model.predict(LAZY)),
}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("name", FORKED)
def test_a_forked_child_works_or_says_why_not(name):
    (expected, job), context = FORKED[name], multiprocessing.get_context("fork")
    model, answers = NaiveBayes().fit(FRAME[:60], Y[:60]), context.Queue()
    model.explain(FRAME)  # starts Polars' threads

    def attempt():
        try:
            job(model)
        except LidstoneError as error:
            return answers.put(str(error))
        return answers.put("works")

    child = context.Process(target=attempt)
    child.start()
    try:
        assert expected in answers.get(timeout=60)
    finally:
        child.kill()
