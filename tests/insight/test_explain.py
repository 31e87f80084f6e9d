import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from lidstone import LidstoneError, NaiveBayes
from lidstone.columns.frames import as_rows
from lidstone.insight.explain import reasons
from lidstone.learning.learner import learner_of

SETTINGS = {
    "textbook": {"textbook": True, "ngram_range": (1, 2)},
    "default": {"char_ngrams": (3, 4), "min_df": 2},
    "histograms": {"kinds": {"note": "text"}},
    "refined": {"refine": True},
}


@pytest.fixture(scope="module", params=SETTINGS)
def model(request, table, every_kind):
    return NaiveBayes(**{"kinds": every_kind} | SETTINGS[request.param]).fit(*table())


def assert_exact(model, X, **options):
    lines = model.explain(X, **options)
    rows = lines.group_by("row", "label", "against", maintain_order=True).agg(pl.sum("evidence"))
    logs = model.predict_log_proba(X)
    label, against = (
        np.searchsorted(model.classes_, rows[c].to_list()) for c in ("label", "against")
    )
    assert rows["row"].to_list() == list(range(len(logs)))
    assert rows["label"].to_list() == model.predict(X).tolist()
    expected = logs[rows["row"], label] - logs[rows["row"], against]
    np.testing.assert_allclose(rows["evidence"], expected, rtol=1e-9, atol=1e-9)
    return lines


@given(
    seed=st.integers(1, 1000),
    top=st.none() | st.integers(0, 40),
    against=st.sampled_from([None, "ant", "cat"]),
    priors=st.sampled_from([None, "uniform", {"cat": 0.9}]),
    costs=st.sampled_from([None, {("cat", "ant"): 20}]),
)
def test_evidence_sums_to_the_log_odds(model, table, seed, top, against, priors, costs):
    X, _ = table(12, seed)
    holes = np.random.default_rng(seed).random(X.shape) < 0.15
    X = X.select(pl.when(~holes[:, j]).then(name) for j, name in enumerate(X.columns))
    try:
        assert_exact(model.set_params(priors=priors, costs=costs), X, top=top, against=against)
    finally:
        model.set_params(priors=None, costs=None)


def test_pairs_are_explained(table):
    X, y = table()
    columns = NaiveBayes().fit(X, y).explain(X)["column"].unique()
    assert any({"left", "right"} <= set(name.split(" × ")) for name in columns)


@pytest.mark.parametrize("settings", [{"textbook": True}, {}, {"refine": True}])
def test_sparse_matrices(settings):
    X = sparse.random_array((200, 400), density=0.03, rng=0).tocsr()
    assert_exact(NaiveBayes(**settings).fit(X, np.arange(200) % 3), X, top=4)


def test_top_keeps_the_strongest_and_a_word_appears_once(table):
    X, y = table()
    model = NaiveBayes(refine=True).fit(X["note"], y)
    whole, short = (model.explain(X["note"], top).drop_nulls("value") for top in (None, 3))
    assert not whole.select("row", "value").is_duplicated().any()
    assert short.equals(whole.filter(pl.int_range(pl.len()).over("row") < 3))


def test_the_rival_is_the_runner_up_unless_another_is_named(model, table):
    X, _ = table(50, 1)
    second = model.classes_[model.predict_proba(X).argsort()[:, -2]]
    for against in (None, "bee"):
        rows = model.explain(X, 0, against).unique("row", maintain_order=True)
        named = (rows["label"] != "bee").to_numpy() & (against is not None)
        assert rows["against"].to_list() == np.where(named, "bee", second).tolist()


def test_what_says_nothing_is_left_out():
    model = NaiveBayes(textbook=True).fit(["win cash", "at lunch"], ["spam", "ham"])
    lines = model.explain(["win zebras", ""], top=5)
    assert lines.select("row", "column", "value").rows() == [
        (0, "(baseline)", None),
        (0, "text", "win"),
        (1, "(baseline)", None),
    ]
    assert lines["evidence"][1] == pytest.approx(np.log(2))
    assert model.explain([]).schema == lines.schema


def test_no_smoothing_and_one_class_give_finite_evidence():
    for labels in (["spam", "ham"], ["spam", "spam"]):
        model = NaiveBayes(textbook=True, alpha=0).fit(["win cash", "at lunch"], labels)
        assert model.explain(["win", "win lunch"])["evidence"].is_finite().all()


def test_many_pieces_and_streams_keep_their_row_numbers(table):
    X, y = table()
    model, many = NaiveBayes(textbook=True).fit(X, y), pl.concat([X] * 100)
    assert assert_exact(model, many, top=2).equals(model.explain(many.lazy(), top=2))


def test_reasons_name_only_evidence_for_the_prediction():
    X = pl.DataFrame({"text": ["win cash", "at lunch"], "day": ["sun", "mon"]})
    model = NaiveBayes(textbook=True, kinds={"text": "text"}).fit(X, ["spam", "ham"])
    rows = as_rows(pl.DataFrame({"text": ["win win lunch", None], "day": ["sun", None]}))
    assert reasons(learner_of(model).snapshot(), rows, 3).to_list() == [
        "win (+1.4); day=sun (+0.69)",
        "",
    ]


@pytest.mark.parametrize(("option", "value"), [("top", -1), ("top", 1.5), ("against", "dog")])
def test_bad_options_are_named(model, table, option, value):
    with pytest.raises(LidstoneError, match=option):
        model.explain(table(3)[0], **{option: value})
