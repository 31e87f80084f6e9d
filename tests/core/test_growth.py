"""A default model stays accurate and calibrated however its rows arrive."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from core.made_up import tickets, topical
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from sklearn.metrics import log_loss

from lidstone import LidstoneError, NaiveBayes, merge
from lidstone.columns import frames
from lidstone.corpus import streams

ROWS, NEW = tickets(1500), tickets(2000, seed=1)
PARTS = {"text": ["body"], "table": ["product", "amount"], "both": ["body", "product", "amount"]}


def quality(model, test):
    """Accuracy, and top-label calibration error in 15 bins."""
    proba = model.predict_proba(test.drop("label"))
    right, confidence = model.classes_[proba.argmax(1)] == test["label"].to_numpy(), proba.max(1)
    gaps = np.bincount(np.minimum(confidence * 15, 14).astype(int), right - confidence)
    return right.mean(), np.abs(gaps).sum() / len(test)


def assert_as_good(model, whole, test, margin):
    (accuracy, error), (best, least) = quality(model, test), quality(whole, test)
    assert accuracy > best - margin
    assert error < least + 0.02


def updated(rows, step):
    model = NaiveBayes()
    for part in rows.iter_slices(step):
        model.partial_fit(part, "label")
    return model


@pytest.fixture(scope="module", params=PARTS)
def task(request):
    rows, new = (frame.select(*PARTS[request.param], "label") for frame in (ROWS, NEW))
    return rows, new, NaiveBayes().fit(rows, "label")


def test_growing_from_one_row(task):
    rows, new, whole = task
    model = updated(rows[:300], 1)
    for part in rows[300:].iter_slices(12):
        model.partial_fit(part, "label")
    assert model.kinds_ == whole.kinds_
    assert_as_good(model, whole, new, 0.02)


def test_updates_sorted_by_label_lose_little_though_they_teach_the_head_nothing(task):
    rows, new, whole = task
    assert quality(updated(rows.sort("label"), 150), new)[0] > quality(whole, new)[0] - 0.07


def test_a_class_that_an_update_brings_is_learned():
    rows = ROWS.select("body", "label")
    late, early = (rows.filter((pl.col("label") == "help") == side) for side in (True, False))
    whole = NaiveBayes().fit(pl.concat([early, late]), "label")
    model = NaiveBayes().fit(early, "label").partial_fit(late, "label")
    found, expected = (m.evaluate(NEW.select("body", "label"), "label") for m in (model, whole))
    assert found["per_class"][2]["recall"] > 0.7 * expected["per_class"][2]["recall"] > 0.4
    assert found["accuracy"] > expected["accuracy"] - 0.07  # a run of one class teaches no head


def test_tuning_on_all_rows_gives_a_fit(task):
    rows, new, whole = task
    model = updated(rows.sort("label"), 500).tune(rows, "label")
    assert_allclose(*(m.predict_proba(new.drop("label")) for m in (model, whole)), atol=0.02)
    with pytest.raises(LidstoneError, match="has not learned"):
        model.tune(new, "label")


def test_mislabelled_rows_can_be_taken_back(task):
    _, new, whole = task
    wrong = new[:400].with_columns(pl.col("label").shuffle(0))
    model = merge([whole]).partial_fit(wrong, "label").forget(wrong, "label")
    assert_allclose(*(m.predict_proba(new) for m in (model, whole)), atol=0.01)  # coarser buckets


def test_a_run_of_corrections_does_not_turn_the_head_round():
    random = np.random.default_rng(0)
    y = random.integers(2, size=700)
    texts = topical(random, y, length=150, strength=0.15)
    model = NaiveBayes().fit(texts[:200], y[:200])
    for text, label in zip(texts[200:300], y[200:300].tolist(), strict=True):
        model.partial_fit([text], [1 - label]).forget([text], [1 - label])
        model.partial_fit([text], [label])
    whole = NaiveBayes().fit(texts[:300], y[:300])
    assert model.score(texts[300:], y[300:]) > whole.score(texts[300:], y[300:]) - 0.02


@pytest.fixture(scope="module", params=["sms-spam", "20newsgroups", "adult"])
def public(request, data):
    folder, parts = data / request.param, ("train", "test")
    if request.param == "adult":
        frames = (pl.read_csv(folder / f"{part}.csv") for part in parts)
        rows, new = (frame.rename({frame.columns[-1]: "label"}) for frame in frames)
    else:
        rows, new = (pl.read_parquet(folder / f"{part}.parquet") for part in parts)
    return rows, new, NaiveBayes().fit(rows, "label")


def test_ten_updates_on_public_data(public):
    rows, new, whole = public
    assert_as_good(updated(rows, len(rows) // 10 + 1), whole, new, 0.005)


def test_four_shards_on_public_data(public):
    rows, new, whole = public
    first, *others = rows.iter_slices(len(rows) // 4 + 1)
    plan = NaiveBayes().fit(first, "label")
    shards = [NaiveBayes().fit(part, "label", like=plan) for part in others]
    assert_as_good(merge([plan, *shards]), whole, new, 0.005)


def test_text_models_merge_with_no_shared_plan():
    rows, new = (frame.select("body", "label") for frame in (ROWS, NEW))
    shards = [NaiveBayes().fit(part, "label") for part in rows.iter_slices(400)]
    assert_as_good(merge(shards), NaiveBayes().fit(rows, "label"), new, 0.01)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"textbook": False}, "textbook"),
        ({"kinds": {"amount": "histogram"}}, "'amount' is gaussian in one and histogram"),
        ({"kinds": {"product": "ignore"}}, "only one of them uses column 'product'"),
        ({"ngram_range": (1, 2)}, "n-gram"),
    ],
)
def test_conflicting_plans_are_refused_with_cause_and_remedy(settings, cause):
    models = [NaiveBayes(**{"textbook": True} | s).fit(ROWS[:100], "label") for s in ({}, settings)]
    with pytest.raises(LidstoneError, match=f"{cause}.*like=model"):
        merge(models)


def test_merged_shards_still_merge_after_a_large_update():
    random = np.random.default_rng(0)
    X = random.integers(2, size=(2000, 4))
    first, y = NaiveBayes().fit(X[:400], X[:400, 0] ^ X[:400, 1]), X[:, 2] ^ X[:, 3]
    a, b, c = (NaiveBayes().fit(X[i : i + 20], y[i : i + 20], like=first) for i in (0, 20, 40))
    assert merge([merge([a, b]).partial_fit(X[60:], y[60:]), c]).class_count_.sum() == 2000


def arrow_reader(frame):
    table = frame.to_arrow()
    return pa.RecordBatchReader.from_batches(table.schema, table.to_batches(100))


@pytest.fixture(params=[pl.DataFrame.lazy, arrow_reader])
def stream(request, monkeypatch):
    monkeypatch.setattr(streams, "_BATCH_BYTES", 10_000)
    return request.param


def test_a_stream_gives_the_textbook_model_of_its_rows(stream):
    expected = NaiveBayes(textbook=True).fit(ROWS, "label").predict_proba(NEW)
    model = NaiveBayes(textbook=True).fit(stream(ROWS.drop("label")), ROWS["label"])
    assert_allclose(model.predict_proba(stream(NEW)), expected)
    model.partial_fit(stream(NEW), "label").forget(stream(NEW), "label")
    assert_allclose(model.predict_proba(NEW), expected)


def test_a_stream_own_weights_is_counted_once_as_new_classes_arrive(stream, monkeypatch):
    monkeypatch.setattr(frames, "_PIECE_BYTES", 500)
    rows, new = ROWS.sort("label", descending=True).select("body", "label"), NEW.select("body")
    whole, streamed = (
        NaiveBayes(textbook=True, n_jobs=3).fit(X, "label") for X in (rows, stream(rows))
    )
    assert_allclose(streamed.class_count_, whole.class_count_)
    assert_allclose(streamed.predict_proba(new), whole.predict_proba(new))


def test_a_stream_sorted_by_label_is_as_good_as_a_shuffled_one(stream):
    models = [NaiveBayes().fit(rows, "label") for rows in (stream(ROWS.sort("label")), ROWS)]
    found, expected = (log_loss(NEW["label"], model.predict_proba(NEW)) for model in models)
    assert found == approx(expected, abs=0.005)


def test_a_stream_is_planned_on_all_of_its_rows(stream):
    rows = tickets(8000).with_columns(late=pl.when(pl.int_range(8000) > 1000).then("amount"))
    assert NaiveBayes(textbook=True).fit(stream(rows), "label").kinds_["late"] == "gaussian"


def test_a_bad_cell_deep_in_a_stream_is_named_and_changes_nothing(stream):
    model = NaiveBayes().fit(ROWS[:200], "label")
    before, bad = model.predict_proba(NEW), NEW.clone()
    bad[1900, "amount"] = np.inf
    for action in (model.predict, lambda X: model.partial_fit(X, "label")):
        with pytest.raises(LidstoneError, match="Row 1900, column 'amount'"):
            action(stream(bad))
    assert_array_equal(model.predict_proba(NEW), before)


@pytest.mark.parametrize("textbook", [True, False])
def test_a_column_that_starts_empty_is_used_once_it_has_values(textbook):
    first = ROWS[:100].with_columns(amount=pl.lit(None, pl.String))
    model = NaiveBayes(textbook=textbook).fit(first, "label").partial_fit(ROWS[100:300], "label")
    assert model.kinds_["amount"] in ("gaussian", "histogram")
    assert model.forget(first, "label").class_count_.sum() == 200


def test_histograms_coarsen_alike_in_any_order():
    rows = tickets(5000).select("amount", "label")
    settings = {"textbook": True, "kinds": {"amount": "histogram"}}
    parts = [NaiveBayes(**settings).fit(p, "label") for p in rows.sort("amount").iter_slices(700)]
    model = merge(parts).forget(rows[:1], "label").partial_fit(rows[:1], "label")
    assert_allclose(
        model.predict_proba(NEW), NaiveBayes(**settings).fit(rows, "label").predict_proba(NEW)
    )


@pytest.mark.parametrize("outlier", [1e6, 1e9, 1e12])
def test_forgetting_an_outlier_restores_the_variance(outlier):
    model = NaiveBayes(textbook=True).fit([[0.1], [2.1], [4.1], [6.1]], [0, 0, 1, 1])
    model.partial_fit([[outlier]], [1]).forget([[outlier]], [1])
    assert model.predict_proba([[4.1]])[0, 1] == approx(0.982014, abs=1e-5)


def test_an_open_ended_vocabulary_meets_its_limit(caplog, path):
    model = NaiveBayes(max_features=2000)
    hashes = ROWS.select("label", body=pl.format("{} h{}", "body", pl.int_range(len(ROWS))))
    model.fit(hashes, "label").save(path)
    assert "max_features" in caplog.text
    assert path.stat().st_size < 2000 * 60 + 20_000  # and typicality's 1,000 rows of signs
    assert quality(model, NEW.select("body", "label"))[0] > 0.55
