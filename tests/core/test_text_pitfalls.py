"""Texts on which Naive Bayes libraries are known to go wrong in silence."""

import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

from lidstone import LidstoneError, NaiveBayes

MESSAGES = ["win cash", "see you soon mum", "lottery jackpot bonus"], ["spam", "ham", "ham"]


@pytest.fixture(params=[True, False], ids=["textbook", "default"])
def model(request):
    return NaiveBayes(textbook=request.param)


def test_forgetting_equals_a_refit():
    model = NaiveBayes(textbook=True).fit(*MESSAGES).forget(["lottery jackpot bonus"], ["ham"])
    assert model.predict_proba(["win"])[0, 1] == approx(5 / 7)


def test_forgotten_words_leave_the_file(model, tmp_path):
    model.fit(*MESSAGES).save(path := tmp_path / "model.lid")
    assert b"lottery" in path.read_bytes()
    model.forget(["lottery jackpot bonus"], ["ham"]).save(path)
    assert b"lottery" not in path.read_bytes()


@pytest.mark.parametrize(
    ("texts", "labels"),
    [
        (["never seen"], ["ham"]),
        (["win cash"], ["ham"]),
        (["win cash"], ["eggs"]),
        (["win"], ["spam"]),
        (["win cash", "win cash"], ["spam", "spam"]),
        (["lottery jackpot bonus", "see you later"], ["ham", "ham"]),
    ],
)
def test_what_was_not_learned_cannot_be_forgotten(model, texts, labels):
    before = model.fit(*MESSAGES).predict_proba(MESSAGES[0])
    with pytest.raises(LidstoneError, match="has not learned"):
        model.forget(texts, labels)
    assert_array_equal(model.predict_proba(MESSAGES[0]), before)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_one_answer_for_each_row_of_a_frame(model, frame):
    proba = model.fit(*MESSAGES).predict_proba(frame({"body": ["win cash", "", None]}))
    assert_array_equal(proba, model.predict_proba(["win cash", "", ""]))
    assert proba[1] == approx([2 / 3, 1 / 3], abs=0.1)


@pytest.mark.parametrize(
    ("spam", "ham", "asked"),
    [
        ("None", "fine", "none"),
        ("N/A", "fine", "N/A"),
        ("nan", "fine", "NaN"),
        ("001", "1", "001"),
        ("मुझे पैसे दो", "कल मिलते हैं", "पैसे"),
        ("今天免费领取奖品", "明天下午开会", "免费领取"),
        ("รับเงินฟรี", "พบกันพรุ่งนี้", "เงินฟรี"),
        ("résumé", "resume", unicodedata.normalize("NFD", "résumé")),
        ("free", "lunch", "ＦＲＥＥ"),
        ("free", "lunch", "f\u200br\u00adee"),
        ("STRASSE", "weg", "straße"),
        ("😡", "😍", "so 😡😡"),
        ("win $5", "win 5", "$"),
        ("plan b", "plan a", "b"),
    ],
)
def test_it_is_evidence(model, spam, ham, asked):
    assert model.fit([spam, ham], ["spam", "ham"]).predict_proba([asked])[0, 1] > 0.55


def test_identifiers_keep_their_zeros(model):
    X = pl.DataFrame({"branch": ["001", "1", "01"] * 10, "other": "x"})
    model.set_params(kinds={"branch": "categorical"}).fit(X, X["branch"])
    assert model.predict(X[:3]).tolist() == ["001", "1", "01"]


def test_texts_in_any_container(model):
    texts, labels = MESSAGES
    expected = model.fit(texts, labels).predict_proba(texts)
    for form in (tuple, np.array, pd.Series, pl.Series, lambda t: pd.Series(t, dtype="category")):
        assert_allclose(model.fit(form(texts), form(labels)).predict_proba(form(texts)), expected)


def test_one_string_is_not_a_list_of_characters(model):
    with pytest.raises(LidstoneError, match=r"\[text\]"):
        model.fit(*MESSAGES).predict("win cash")
