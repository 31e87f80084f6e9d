"""Rows without labels help, or are left out. The twins that count them obey the laws."""

import copy

import numpy as np
import polars as pl
import pytest
from core.made_up import topical
from few_labels.checks import assert_same_counts, evidence, explained, public_texts, statistics
from numpy.testing import assert_allclose

from lidstone import LidstoneError, NaiveBayes, load, merge
from lidstone.learning import unlabelled
from lidstone.learning.learner import learner_of


def rows(size, seed):
    random = np.random.default_rng(seed)
    y = random.integers(3, size=size)
    texts = topical(random, y, length=12, strength=0.35)
    return pl.DataFrame({"text": texts, "label": np.array(["a", "b", "c"])[y]})


FEW, POOL, NEW, MORE = rows(60, 0), rows(2000, 1).drop("label"), rows(2000, 2), rows(30, 3)
PROBE = NEW["text"][:30].to_list()


def fit(X=FEW, **arguments):
    return NaiveBayes(char_ngrams=False).fit(X, "label", **arguments)


@pytest.fixture(scope="module")
def taught():
    model = fit(unlabelled=POOL)
    assert statistics(model).twinned
    return model


@pytest.fixture
def model(taught):
    return copy.deepcopy(taught)


def test_they_help_on_news_and_the_estimate_is_honest(data):
    train, test = public_texts(data, "ag-news")
    plain = NaiveBayes().fit(train[:200], "label")
    model = NaiveBayes().fit(train[:200], "label", unlabelled=train[200:].drop("label"))
    low, high = model.estimate_["intervals"]["accuracy"]
    assert low < (accuracy := model.score(test, "label")) < high
    assert accuracy > plain.score(test, "label") + 0.05


def test_they_do_no_harm_where_words_cluster_by_topic_and_not_by_label(data):
    train, test = public_texts(data, "rt-polarity")
    plain = NaiveBayes().fit(train[:300], "label")
    model = NaiveBayes().fit(train[:300], "label", unlabelled=train[300:3300].drop("label"))
    assert model.score(test, "label") > plain.score(test, "label") - 0.015


@pytest.mark.parametrize("seed", range(3))
def test_random_labels_get_an_estimate_of_chance(seed):
    labels = np.random.default_rng(seed).permutation(NEW["label"])[:150]
    model = fit(NEW[:150].with_columns(label=labels), unlabelled=POOL)
    assert model.estimate_["intervals"]["accuracy"][0] < 0.36


def test_rows_that_do_not_help_change_no_answer(caplog):
    model = fit(unlabelled=pl.DataFrame({"text": [f"other{n} words{n}" for n in range(200)]}))
    assert "did not help" in caplog.text
    assert_allclose(model.predict_proba(PROBE), fit().predict_proba(PROBE))


def test_every_way_to_give_them_gives_one_model(model, tmp_path):
    POOL.write_csv(tmp_path / "pool.csv")
    forms = (
        POOL["text"].to_list(),
        pl.scan_csv(tmp_path / "pool.csv"),
        POOL.to_arrow().to_reader(99),
    )
    others = [fit(unlabelled=form) for form in forms]
    others.append(fit(pl.concat([POOL, FEW], how="diagonal"), unlabelled=True))
    for other in others:
        assert_allclose(other.predict_proba(PROBE), model.predict_proba(PROBE), atol=1e-4)
        assert other.class_count_.sum() == len(FEW)


def test_a_stream_is_counted_beyond_its_sample(monkeypatch):
    monkeypatch.setattr(unlabelled.c, "UNLABELLED_ROWS", 700)
    marked = POOL.with_row_index().select(text=pl.format("{} only{}", "text", "index"))
    model = fit(unlabelled=marked.to_arrow().to_reader(300))
    said = evidence(model, [f"only{n}" for n in range(len(POOL))])["unlabelled.text0"]
    assert said.any(axis=(1, 2)).sum() > 1400
    assert model.score(NEW, "label") > fit().score(NEW, "label") + 0.03


def test_what_cannot_use_them_is_refused(model):
    with pytest.raises(LidstoneError, match="no unlabelled rows"):
        fit(unlabelled=True)
    with pytest.raises(LidstoneError, match="Leave out `like`"):
        fit(unlabelled=POOL, like=model)
    for name in ("textbook", "refine"):
        with pytest.raises(LidstoneError, match=f"Leave out `{name}`"):
            NaiveBayes(**{name: True}).fit(FEW, "label", unlabelled=POOL)


def test_whole_equals_chunked_equals_merged(model):
    whole = copy.deepcopy(model).partial_fit(MORE, "label")
    assert_same_counts(merge([model, fit(MORE, like=model)]), whole, PROBE)
    assert_same_counts(merge([fit(MORE), model]), whole, PROBE)
    assert_same_counts(whole, fit(pl.concat([FEW, MORE])), PROBE, families=["text0"])
    for chunk in MORE.iter_slices(7):
        model.partial_fit(chunk, "label")
    assert_same_counts(model, whole, PROBE)


def test_forgetting_undoes_an_update(model, taught):
    model.partial_fit(MORE, "label").forget(MORE, "label")
    with pytest.raises(LidstoneError, match="has not learned"):
        model.forget(MORE, "label")
    assert_same_counts(model, taught, PROBE)
    assert_allclose(model.predict_proba(PROBE), taught.predict_proba(PROBE), atol=1e-6)


def test_a_large_update_keeps_them(model):
    assert statistics(model.partial_fit(NEW[:150], "label")).twinned


def test_saved_equals_loaded_and_alone_equals_in_a_batch(model, tmp_path):
    model.save(tmp_path / "model.lid")
    loaded = load(tmp_path / "model.lid")
    alone = [loaded.predict_proba([text])[0] for text in PROBE]
    assert_allclose(alone, model.predict_proba(PROBE), atol=1e-9)
    assert loaded.estimate_ == model.estimate_


def test_scores_are_weighted_evidence_and_each_word_is_explained_once(model):
    core = learner_of(model).snapshot()
    scores = model.predict_joint_log_proba(PROBE) - core.scorer.intercept()
    weighted = np.concatenate([*evidence(model, PROBE).values()], axis=2) @ core.head.flat
    assert_allclose(scores - scores[:, :1], weighted, rtol=1e-6, atol=1e-6)
    assert not explained(model, PROBE).select("row", "value").is_duplicated().any()


def test_tuning_drops_them_and_says_so(model, caplog):
    assert_same_counts(model.tune(FEW, "label"), fit(), PROBE)
    assert "Tuning drops what the model learned from unlabelled rows" in caplog.text
