"""Typicality is a rank that is uniform on usual rows, and low on strangers."""

import numpy as np
import polars as pl
import pytest
from core.made_up import tickets
from sklearn.metrics import roc_auc_score

from lidstone import LidstoneError, NaiveBayes, load

ROWS, NEW = tickets(2000), tickets(3000, seed=1).drop("label")
STRANGERS = pl.DataFrame({"body": ["zebra quartz"], "product": ["boat"], "amount": [1e6]})


def area(usual, strange):
    return roc_auc_score(np.repeat([1, 0], [len(usual), len(strange)]), np.append(usual, strange))


def assert_uniform(ranks, within=0.06):
    for share in (0.05, 0.25, 0.5, 0.9):
        assert (ranks < share).mean() == pytest.approx(share, abs=min(within, 0.6 * share))


@pytest.mark.parametrize(
    "columns", [["body"], ["product", "amount"], ["body", "product", "amount"]]
)
def test_it_is_uniform_on_usual_rows_and_least_on_a_stranger(columns):
    samples = (tickets(2000, seed) for seed in (0, 2, 3))
    models = [NaiveBayes().fit(rows.select(columns), rows["label"]) for rows in samples]
    assert_uniform(np.concatenate([model.typicality(NEW.select(columns)) for model in models]))
    assert all(model.typicality(STRANGERS.select(columns))[0] < 0.01 for model in models)


def test_it_stays_uniform_as_the_model_grows(split):
    train, test = split("banking77")
    model = NaiveBayes().fit(train[:1000], "label")
    for part in train[1000:].iter_slices(200):
        model.partial_fit(part, "label")
    assert_uniform(model.typicality(test.drop("label")), within=0.12)


def test_it_is_uniform_on_new_patients(table):
    visits, ranks = table("pbcseq"), []
    for fold in range(3):  # one fold's hundred patients would say little
        train, test = (visits.filter((pl.col("id") % 3 == fold) == side) for side in (False, True))
        model = NaiveBayes().fit(train, "label", groups="id")
        ranks.extend(model.typicality(test.drop("id", "label")))
    assert_uniform(np.array(ranks))


def test_requests_that_are_out_of_scope(data):
    train, test = (pl.read_parquet(data / "clinc150" / f"{p}.parquet") for p in ("train", "test"))
    ranks, out = NaiveBayes().fit(train, "label").typicality(test["text"]), test["label"] == "oos"
    assert area(ranks[~out.to_numpy()], ranks[out.to_numpy()]) > 0.945


@pytest.mark.parametrize("name", ["soybean", "crabs", "banking77"])
def test_classes_that_were_held_out(split, name):
    train, test = split(name)
    gone = pl.col("label").is_in(train["label"].unique().sort()[::4].to_list())
    model = NaiveBayes().fit(train.filter(~gone), "label")
    assert (
        area(*(model.typicality(test.filter(side).drop("label")) for side in (~gone, gone))) > 0.8
    )


def test_strangers_are_unsure(tmp_path):
    model = NaiveBayes().fit(ROWS, "label").set_params(min_typicality=0.05)
    model.save(tmp_path / "model.lid")
    rows = pl.concat([NEW, STRANGERS])
    unsure = load(tmp_path / "model.lid").predict(rows) == "unsure"
    assert unsure[-1] and (unsure == (model.typicality(rows) < 0.05)).all()
    labelled = tickets(3000, seed=1)
    assert model.evaluate(labelled, "label")["unsure"] == pytest.approx(unsure[:-1].mean())


def test_it_ignores_priors_and_the_batch():
    model = NaiveBayes().fit(ROWS, "label")
    ranks = model.typicality(NEW[:50])
    assert (model.set_params(priors="uniform").typicality(NEW[:50]) == ranks).all()
    assert [model.typicality(NEW[i])[0] for i in range(5)] == ranks[:5].tolist()


def test_it_needs_held_out_rows():
    with pytest.raises(LidstoneError, match="held-out rows"):
        NaiveBayes(textbook=True).fit(ROWS, "label").typicality(NEW)


def test_joined_classes_need_new_held_out_rows():
    first, second = ROWS["label"].unique().sort()[:2]
    model = NaiveBayes().fit(ROWS, "label").relabel({first: second})
    with pytest.raises(LidstoneError, match="Tune the model"):
        model.typicality(NEW)
    model.tune(ROWS.with_columns(pl.col("label").replace(first, second)), "label")
    assert_uniform(model.typicality(NEW), within=0.1)
