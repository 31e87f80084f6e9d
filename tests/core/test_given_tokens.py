"""The user's own tokens, stop words, and sequences without words."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from lidstone import LidstoneError, NaiveBayes, load

TOKENS = [["C++", "v1.2.3"], ["C", "v1", "new york"], ["c++"], ["C++", "C++", "new"], []]
LABELS = ["a", "b", "b", "a", "b"]
FORMS = {
    "lists": list,
    "polars": lambda rows: pl.Series("text", rows, pl.List(pl.String)),
    "pandas": lambda rows: pd.DataFrame({"text": rows}),
    "arrow": lambda rows: pa.table({"text": pa.array(rows, pa.list_(pa.string()))}),
}


def reference(analyzer, texts, labels, probe):
    counter = CountVectorizer(analyzer=analyzer)
    model = MultinomialNB().fit(counter.fit_transform(texts), labels)
    return model.predict_proba(counter.transform(probe))


@pytest.mark.parametrize("form", FORMS)
def test_tokens_are_taken_as_given_whatever_the_batch(form):
    model = NaiveBayes(textbook=True).fit(FORMS[form](TOKENS), LABELS)
    assert model.kinds_ == {"text": "tokens"}
    even = [["C++", "C"], ["v1.2.3", "york"]]
    for batch in TOKENS, even, [["C++"], ["c++"]], [["1", "2"]], *([row] for row in TOKENS):
        expected = reference(list, TOKENS, LABELS, batch)
        assert_allclose(model.predict_proba(FORMS[form](batch)), expected)


@pytest.mark.parametrize("form", FORMS)
def test_rows_of_tokens_are_learned_and_forgotten_one_at_a_time(form):
    model = NaiveBayes(textbook=True).fit(FORMS[form](TOKENS), LABELS)
    for verb, times in (model.partial_fit, 2), (model.forget, 1):
        for row, label in zip(TOKENS, LABELS, strict=True):
            verb(FORMS[form]([row]), [label])
        expected = reference(list, TOKENS * times, LABELS * times, TOKENS)
        assert_allclose(model.predict_proba(FORMS[form](TOKENS)), expected)


def test_lists_of_one_length_are_tokens_if_declared():
    rows = [["C++", "C"], ["v1.2.3", "C"]]
    model = NaiveBayes(textbook=True, kinds={"text": "tokens"}).fit(rows, [0, 1])
    assert_allclose(model.predict_proba(TOKENS), reference(list, rows, [0, 1], TOKENS))


def test_explanations_spell_tokens_as_given():
    model = NaiveBayes(ngram_range=(1, 1)).fit(TOKENS * 20, LABELS * 20)
    assert {"C++", "v1.2.3"} <= set(model.explain(TOKENS[:1], top=None)["value"])


@pytest.mark.parametrize("stop_words", ["english", ["the", "and"], {"The", "AND"}])
def test_stop_words_are_as_if_never_written(path, stop_words):
    texts, bare = ["The cat and the dog", "the bird AND fish", "the"], ["cat dog", "bird fish", ""]
    settings = {"textbook": True, "ngram_range": (1, 2)}
    NaiveBayes(**settings, stop_words=stop_words).fit(texts, [0, 1, 1]).save(path, overwrite=True)
    expected = NaiveBayes(**settings).fit(bare, [0, 1, 1]).predict_proba(bare)
    assert_allclose(load(path).predict_proba(texts), expected)
    assert_allclose([load(path).predict_proba([text])[0] for text in texts], expected)


def test_stop_words_leave_given_tokens():
    model = NaiveBayes(textbook=True, stop_words=["C++"]).fit(TOKENS, LABELS)
    expected = reference(lambda row: [t for t in row if t != "C++"], TOKENS, LABELS, TOKENS)
    assert_allclose(model.predict_proba(TOKENS), expected)


@pytest.mark.parametrize("settings", [{"stop_words": "french"}, {"ngram_range": False}])
def test_bad_settings(settings):
    with pytest.raises(LidstoneError, match=next(iter(settings))):
        NaiveBayes(**settings).fit(["a b", "c"], [0, 1])


@pytest.mark.parametrize("textbook", [True, False])
def test_dna(path, textbook):
    random = np.random.default_rng(0)
    genomes = ["".join(random.choice([*"ACGT"], 600)) for _ in range(3)]
    y, starts = random.integers(3, size=300), random.integers(540, size=300)
    reads = [genomes[k][at : at + 60] for k, at in zip(y, starts, strict=True)]
    model = NaiveBayes(textbook=textbook, ngram_range=False, char_ngrams=(12, 12))
    model.fit(reads[:200], y[:200]).save(path, overwrite=True)
    assert load(path).score(reads[200:], y[200:]) > 0.97
    assert_allclose(*model.predict_proba([genomes[0][:9], genomes[1][:9]]))  # too short for a run
    assert model.explain(reads[:1]).height > 1
