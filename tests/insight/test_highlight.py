import pytest

from lidstone import NaiveBayes
from lidstone.insight.highlight import highlights
from lidstone.learning.learner import learner_of


def highlighted(text, **settings):
    model = NaiveBayes(**settings).fit([text, "other words"], ["a", "b"])
    lines = model.explain([text]).drop_nulls("value")
    plan = learner_of(model).snapshot().plan
    spans = highlights(plan, text, lines["value"].to_list(), lines["evidence"].to_list())
    assert sum(share for *_, share in spans) == pytest.approx(lines["evidence"].sum())
    return [text[start:end] for start, end, _ in spans]


@pytest.mark.parametrize("settings", [{}, {"char_ngrams": (3, 4)}, {"ngram_range": (2, 3)}])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Win, WIN £5", ["Win", ",", "WIN", "£", "5"]),
        ("Straße ﬁne Café", ["Straße", "ﬁne", "Café"]),
        ("很干净 ok 한국어", ["很", "干", "净", "ok", "한국어"]),
    ],
)
def test_evidence_lands_on_the_words_as_written(text, words, settings):
    assert highlighted(text, **settings) == words


def test_the_textbook_model_skips_punctuation():
    assert highlighted("a cat, a hat!", textbook=True) == ["a", "cat", "a", "hat"]
