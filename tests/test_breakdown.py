from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from pytest import approx

import lidstone
from lidstone import LidstoneError, NaiveBayes
from lidstone.corpus import streams
from lidstone.evaluation.clusters import Clusters


def patients(seed, rows=600):
    rng = np.random.default_rng(seed)
    ill, sex = rng.random(rows) < 0.3, rng.choice(["f", "m"], rows)
    level = rng.normal(ill * 1.5 + (sex == "m"))
    return pl.DataFrame({"level": level, "sex": sex, "ill": ill.astype(int)})


@pytest.fixture(scope="module")
def model():
    return NaiveBayes().fit(patients(0), "ill")


@pytest.fixture
def new():
    return patients(1).with_columns(site=pl.Series(["b", "a", None, " "] * 150))


def sizes(found):
    return {group["value"]: group["rows"] for group in found["by"]["groups"]}


@pytest.mark.parametrize("by", ["sex", "site"])
def test_a_group_has_the_figures_of_its_rows_alone(model, new, by):
    found = model.evaluate(new, "ill", by=by)
    assert found.pop("by")["column"] == by
    assert found == model.evaluate(new, "ill")
    for group in model.evaluate(new, "ill", by=by)["by"]["groups"][:2]:
        alone = model.evaluate(new.filter(pl.col(by) == group.pop("value")), "ill")
        for key, ends in group.pop("intervals").items():
            assert ends == approx(alone["intervals"][key])
        assert group == approx({key: alone[key] for key in group})


def test_empty_cells_are_the_last_group_from_any_input(model, new, tmp_path):
    new.write_csv(path := tmp_path / "new.csv")
    for X, y, by in [
        (new, "ill", "Site"),
        (new.lazy(), "ill", new["site"].to_list()),
        (new.drop("ill"), new["ill"], new["site"]),
        (lidstone.read(path), "ill", "site"),
    ]:
        found = sizes(model.evaluate(X, y, by=by))
        assert list(found.items()) == [("a", 150), ("b", 150), (None, 300)]


def test_a_column_that_the_model_does_not_read_is_set_aside():
    texts = pl.DataFrame({"message": ["good day", "bad day"] * 10, "site": [10, 9] * 10})
    model = NaiveBayes().fit(texts["message"].to_list(), y := [0, 1] * 10)
    assert list(sizes(model.evaluate(texts, y, by="site"))) == ["9", "10"]


@pytest.mark.parametrize("written", [lambda day: day, lambda day: day.strftime("%d/%m/%Y")])
def test_many_days_become_months_or_years(model, new, written):
    days = [written(date(2024, 12, 1) + timedelta(n // 10)) for n in range(599)]
    found = sizes(model.evaluate(new, "ill", by=[*days, None]))
    assert found == {"2024-12": 310, "2025-01": 289, None: 1}
    days = [written(date(2000, 1, 1) + timedelta(n * 4)) for n in range(600)]
    assert list(sizes(model.evaluate(new, "ill", by=days))) == [str(n) for n in range(2000, 2007)]


def test_many_numbers_become_bands_over_all_batches(model, new, monkeypatch):
    monkeypatch.setattr(streams, "_BATCH_BYTES", 1)
    assert sizes(model.evaluate(new.lazy(), "ill", by=np.arange(600))) == {
        "under 120": 120,
        "120 to under 240": 120,
        "240 to under 360": 120,
        "360 to under 480": 120,
        "480 and over": 120,
    }
    mostly_zero = np.maximum(np.arange(600) - 549, 0)
    assert sizes(model.evaluate(new, "ill", by=mostly_zero)) == {"under 1": 550, "1 and over": 50}


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ([f"ward {chr(200 + n)}" for n in range(600)], "at most 60 groups"),
        ("cite", "no column 'cite'"),
        ([1, 2], "more rows than the 2 of by"),
        (3, "a column's name or a value for each row"),
    ],
)
def test_refusals(model, new, by, message):
    with pytest.raises(LidstoneError, match=message):
        model.evaluate(new, "ill", by=by)


def test_several_labels():
    texts = [f"{words} {n}" for n in range(40) for words in ("red big", "red", "big")]
    labels = [text.split()[:-1] for text in texts]
    found = NaiveBayes().fit(texts, labels).evaluate(texts, labels, by=["x", "y", "y"] * 40)
    assert sizes(found) == {"x": 40, "y": 80}
    assert found["by"]["groups"][0]["micro_precision"] == 1


def test_copies_in_a_group_do_not_narrow_the_intervals(model, new):
    copies = pl.concat([new.with_row_index("patient")] * 4)
    grouped = model.evaluate(copies, "ill", groups="patient")["intervals"]
    for key, ends in model.evaluate(new, "ill")["intervals"].items():
        assert np.ptp(grouped[key]) == approx(np.ptp(ends), rel=0.05), key


def test_score_does_no_work_for_intervals(model, new, monkeypatch):
    expected = model.evaluate(new, "ill")["accuracy"]
    monkeypatch.delattr(Clusters, "add")
    assert model.score(new, "ill") == expected


def test_the_estimate_has_the_auc_of_two_classes_only(model):
    low, high = model.estimate_["intervals"]["roc_auc"]
    assert low < model.evaluate(patients(2, 20_000), "ill")["roc_auc"] < high < low + 0.1
    assert low < model.estimate_["roc_auc"] < high
    three = NaiveBayes().fit(patients(0).drop("ill"), np.arange(600) % 3).estimate_
    assert "roc_auc" not in three | three["intervals"]
