"""Short texts are also read by their runs of characters, where that helps."""

import numpy as np
import pytest
from core.made_up import topical
from few_labels.checks import assert_same_counts, explained, public_texts

from lidstone import NaiveBayes, merge
from lidstone.learning.learner import learner_of

LETTERS = list("abcdefghijklmnopqrstuvwxyz")


def inflected(rows, words=4, seed=0):
    """Words that never recur, and whose endings tell the label."""
    random = np.random.default_rng(seed)
    y = np.arange(rows) % 2
    stems = random.choice(LETTERS, (rows, words, 5))
    endings = np.array(["ung", "ion"])[y[:, None] ^ (random.random((rows, words)) < 0.1)]
    pairs = zip(stems, endings, strict=True)
    return [" ".join("".join([*s, e]) for s, e in zip(*row, strict=True)) for row in pairs], y


def has_characters(model):
    plan = learner_of(model).snapshot().plan
    return bool(plan.grams_of(plan.texts[0]).characters)


@pytest.fixture(scope="module")
def model():
    return NaiveBayes().fit(*inflected(300))


def test_they_are_chosen_where_they_help(model):
    assert has_characters(model)
    assert model.score(*inflected(500, seed=1)) > 0.9


def test_they_tell_languages_apart(data):
    train, test = (rows.sample(3000, seed=0) for rows in public_texts(data, "tatoeba"))
    chosen, without = (NaiveBayes(char_ngrams=c).fit(train, "label") for c in (None, False))
    assert chosen.score(test, "label") > without.score(test, "label") + 0.05


def test_they_stay_out_where_they_add_nothing():
    random = np.random.default_rng(0)
    y = random.integers(2, size=1000)
    assert not has_characters(NaiveBayes().fit(topical(random, y), random.permutation(y)))


def test_long_texts_get_them_only_on_request():
    long = inflected(100, words=30)
    assert not has_characters(NaiveBayes().fit(*long))
    assert has_characters(NaiveBayes(char_ngrams=(3, 5)).fit(*long))


@pytest.mark.parametrize(
    "settings", [{"char_ngrams": False}, {"ngram_range": (1, 2)}, {"textbook": True}], ids=str
)
def test_settings_that_turn_them_off(settings):
    assert not has_characters(NaiveBayes(**settings).fit(*inflected(300)))


def test_an_explanation_names_whole_words(model):
    lines = explained(model, ["Blorfung zapion", "", "blorfung, blorfung é 免费"])
    evidence = dict(lines.filter(row=0, column="text").select("value", "evidence").rows())
    assert evidence.keys() == {"blorfung", "zapion"}
    assert evidence["blorfung"] * evidence["zapion"] < 0
    assert lines.filter(row=2, value="blorfung").height == 1


@pytest.mark.parametrize("characters", [False, (2, 5)])
@pytest.mark.parametrize("word", ["haven't", "haven’t"])
def test_a_word_with_an_apostrophe_stays_whole(word, characters):
    texts = [f"I {word} got it", f"we {word} paid", "I have got it", "we have paid"]
    model = NaiveBayes(char_ngrams=characters).fit(texts, [0, 0, 1, 1])
    values = explained(model, texts[:1]).filter(column="text")["value"].to_list()
    assert word in values
    assert set(" ".join(values).split()) <= {"i", word, "got", "it"}


def test_merging_with_a_model_that_has_none_leaves_the_words(model, caplog):
    (texts, y), (more, labels) = inflected(300), inflected(20, seed=1)
    few = NaiveBayes().fit(more, labels)
    assert not has_characters(few)
    words = NaiveBayes(char_ngrams=False).fit(texts + more, np.append(y, labels))
    for both in (merge([model, few]), merge([few, model])):
        assert_same_counts(both, words, texts[:10] + more)
    assert "Only some of the models count runs of characters" in caplog.text
    assert has_characters(model)
    assert has_characters(both.tune(texts + more, np.append(y, labels)))
    assert has_characters(merge([model, NaiveBayes().fit(more, labels, like=model)]))
