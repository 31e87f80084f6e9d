"""The laws of a model that gives a row several labels."""

import numpy as np
import polars as pl
import pytest
from core.subjects import SEVERAL
from core.test_interrupts import assert_all_or_nothing
from core.test_laws import (
    WEIGHTS,
    assert_same,
    assert_weight_equals_repetition,
    assert_whole_equals_parts,
    law,
)
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lidstone import LidstoneError, NaiveBayes, load
from lidstone.columns.batch import Batch
from lidstone.learning.learner import learner_of
from lidstone.model.label_terms import LabelTerms


@pytest.fixture(scope="session", params=SEVERAL)
def subject(request):
    return SEVERAL[request.param]


@law
@given(st.data())
def test_whole_equals_chunked_equals_merged(subject, data):
    assert_whole_equals_parts(subject, data)


@law
@given(st.data())
def test_weight_equals_repetition(subject, data):
    assert_weight_equals_repetition(subject, data, fixed_rows=3)


@law
@given(st.data())
def test_forgetting_undoes_an_update(subject, data):
    rows, more = (data.draw(subject.rows(WEIGHTS)) for _ in "12")
    model = subject.fit(rows).partial_fit(**subject.data(more)).forget(**subject.data(more))
    assert_same(subject, model, subject.fit(rows))


def test_rows_without_a_label_are_learned_and_forgotten(subject):
    rows, bare = subject.many(30), [(a, b, (), 1.0) for a, b, *_ in subject.many(5)]
    model = subject.fit(rows).partial_fit(**subject.data(bare))
    assert_same(subject, model, subject.fit(rows + bare))
    assert not np.allclose(subject.evidence(model), subject.evidence(subject.fit(rows)))
    assert_same(subject, model.forget(**subject.data(bare)), subject.fit(rows))


@law
@given(st.data())
def test_saved_equals_loaded(subject, path, data):
    for model in subject.plan, subject.fit(data.draw(subject.rows(WEIGHTS))):
        model.save(path, overwrite=True)
        loaded, X = load(path), subject.probe
        assert_allclose(loaded.predict_proba(X), model.predict_proba(X), 1e-12)
        assert loaded.predict(X).tolist() == model.predict(X).tolist()
        assert (loaded.get_params(), loaded.estimate_) == (model.get_params(), model.estimate_)


@law
@given(st.data())
def test_a_row_alone_is_answered_as_in_a_batch(subject, data):
    rows = data.draw(subject.rows())
    alone = [subject.plan.predict_proba(subject.table([row]))[0] for row in rows]
    assert_allclose(alone, subject.plan.predict_proba(subject.table(rows)), atol=1e-9)


def test_the_remainder_of_a_fold_equals_a_refit_without_it(subject):
    rows = subject.many(400)
    whole, refit = (learner_of(subject.fit(some)).snapshot() for some in (rows, rows[25:]))
    batch = Batch.of(*subject.data(rows[:25]).values(), whole.label_style)
    held, counts = batch.rows.aligned(whole.plan.columns), whole.statistics
    fold = counts.of_batch(batch._replace(rows=held), 1)
    rest = counts.with_families(
        {name: family.remainder(fold.families[name]) for name, family in counts.families.items()}
    )
    rest.class_weight = counts.sizes_without(fold).class_weight
    found, expected = (LabelTerms(one, 1.0).of(held) for one in (rest, refit.statistics))
    assert_allclose(found, expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("top", [None, 1])
def test_explanations_sum_to_the_log_odds(subject, top):
    model, X = subject.plan, subject.probe
    proba, labels = model.predict_proba(X), model.classes_.tolist()
    sums = model.explain(X, top=top).group_by("row", "label").agg(pl.sum("evidence"))
    for row, label, evidence in sums.iter_rows():
        assert 1 / (1 + np.exp(-evidence)) == pytest.approx(proba[row, labels.index(label)])
    for row, said in enumerate(model.predict(X)):
        assert set(sums.filter(row=row)["label"]) == (set(said) or {labels[proba[row].argmax()]})


def test_one_thread_equals_many(subject):
    X, y, _ = subject.data(subject.many(500)).values()
    chosen = np.random.default_rng(0).integers(len(y), size=40_000)
    X, y = X[chosen], pl.Series(y)[chosen]
    one, many = (NaiveBayes(n_jobs=n).fit(X, y, like=subject.plan) for n in (1, 3))
    assert_same(subject, many, one)
    assert_allclose(many.predict_proba(X[:9000]), one.predict_proba(X[:9000]), atol=1e-9)


def test_forgetting_too_much_changes_nothing(subject):
    model = subject.fit(rows := subject.many(30))
    with pytest.raises(LidstoneError, match="has not learned"):
        model.forget(**subject.data([*rows, rows[0]]))
    assert_same(subject, model, subject.fit(rows))


def test_a_row_cannot_be_forgotten_without_its_labels(subject):
    rows = [(a, b, ("class 00",), 1.0) for a, b, *_ in subject.many(5)]
    model = subject.fit(rows)
    with pytest.raises(LidstoneError, match="has not learned"):
        model.forget(subject.table(rows[:1]), [[]])
    assert_same(subject, model, subject.fit(rows))


def test_renaming_and_dropping_labels_keep_the_rows(subject):
    rows, names = subject.many(300), {"class 00": "last", "class 01": None}
    edited = [
        (a, b, tuple(filter(None, (names.get(label, label) for label in labels))), weight)
        for a, b, labels, weight in rows
    ]
    model, refit = subject.fit(rows).relabel(names), subject.fit(edited)
    if "vector" in subject.kinds:  # the pooled scatter keeps the dropped label's share
        assert_allclose(model.class_count_, refit.class_count_)
        assert_allclose(subject.evidence(model), subject.evidence(refit), rtol=0.2, atol=0.01)
    else:
        assert_same(subject, model, refit)


def test_a_renamed_label_keeps_its_answers(subject):
    model = subject.fit(subject.many(300))
    proba, thresholds = model.predict_proba(subject.probe), model.thresholds_
    model.relabel({"class 00": "last"})
    assert_allclose(model.predict_proba(subject.probe), np.roll(proba, -1, axis=1), atol=1e-9)
    assert_allclose(model.thresholds_, np.roll(thresholds, -1))


def test_labels_are_not_joined_without_their_rows(subject):
    model = subject.fit(rows := subject.many(30))
    with pytest.raises(LidstoneError, match="cannot be joined"):
        model.relabel(dict.fromkeys(model.classes_.tolist()[:2], "both"))
    assert_same(subject, model, subject.fit(rows))


def test_fading_equals_weights(subject):
    rows = subject.many(300)
    weighted = subject.fit([(*row[:3], 0.5) for row in rows])
    assert_same(subject, subject.fit(rows).fade(0.5), weighted)


def test_moving_equals_a_refit(subject):
    rows = subject.many(300)
    moved = [(a, b, ("class 02", "new")[: i % 3], 1.0) for i, (a, b, *_) in enumerate(rows[:6])]
    X, old, _ = subject.data(rows[:6]).values()
    model = subject.fit(rows).move(X, old, subject.data(moved)["y"])
    assert_same(subject, model, subject.fit(moved + rows[6:]))


@pytest.mark.parametrize("verb", ["partial_fit", "forget"])
def test_an_interrupted_change_is_all_or_nothing(subject, verb):
    rows, novel = subject.many(200), [(*subject.many(1)[0][:2], ("class 00", "new"), 1.0)]
    start, data = subject.fit(rows + novel * (verb == "forget")), subject.data(novel + rows[:3])
    assert_all_or_nothing(start, lambda m: getattr(m, verb)(**data), subject.probe, tries=8)
