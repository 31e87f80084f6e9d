"""Targets hold on new rows, or are declined, whatever the prior and the model's history."""

import pickle

import numpy as np
import polars as pl
import pytest
from core.made_up import tickets

from lidstone import LidstoneError, NaiveBayes, load, merge

ROWS, NEW = tickets(3000), tickets(6000, seed=1)
FRAUD, NEW_FRAUD = (t.with_columns(label=pl.col("label") == "fraud") for t in (ROWS, NEW))


def precision(model, test):
    """Of the answers, and the share of rows that get one."""
    said, truth = model.predict(test.drop("label")), test["label"].to_numpy()
    answered = said != "unsure"
    return (said == truth)[answered].mean() if answered.any() else 1.0, answered.mean()


def sensitivity(model, test, positive):
    sought = (test["label"] == positive).to_numpy()
    return (model.predict(test.drop("label"))[sought] == positive).mean()


@pytest.mark.parametrize("name", ["banking77", "ag-news", "adult"])
def test_a_precision_is_met_and_costs_little(split, name):
    train, test = split(name, 3000)
    model = NaiveBayes(min_precision=0.95).fit(train, "label")
    found, answered = precision(model, test)
    proba = model.predict_proba(test.drop("label"))
    right = (model.classes_[proba.argmax(1)] == test["label"].to_numpy())[np.argsort(-proba.max(1))]
    in_hindsight = np.flatnonzero(right.cumsum() >= 0.95 * np.arange(1, len(test) + 1))[-1]
    by_chance = np.sqrt(0.95 * 0.05 / (answered * len(test)))  # the test rows' own error
    assert found >= 0.95 - by_chance and answered * len(test) >= 0.8 * in_hindsight
    assert model.target_["answered"] == pytest.approx(answered, abs=0.08)


def test_on_few_rows_a_precision_is_met_or_declined():
    models = (
        NaiveBayes(min_precision=0.9).fit(tickets(300, seed), "label") for seed in range(2, 22)
    )
    found = np.array([precision(model, NEW) for model in models])
    assert (found[:, 0] >= 0.9).sum() >= 18 and (found[:, 1] > 0.3).sum() >= 15


@pytest.mark.parametrize("positive", [True, False])
def test_a_sensitivity_is_met_and_no_prior_changes_the_answers(positive):
    model = NaiveBayes().fit(FRAUD, "label").set_params(min_sensitivity=0.95, positive=positive)
    said = model.predict(X := NEW_FRAUD.drop("label"))
    assert 0.95 <= sensitivity(model, NEW_FRAUD, positive) < 0.985
    cleared = (said != positive)[(NEW_FRAUD["label"] != positive).to_numpy()].mean()
    assert model.target_["specificity"] == pytest.approx(cleared, abs=0.05)
    assert (model.set_params(priors={positive: 0.01}).predict(X) == said).all()
    flagged = model.predict_proba(X)[:, int(positive)] >= model.target_["threshold"]
    assert (flagged == (said == positive)).all()


@pytest.mark.parametrize("rows", [(ROWS, NEW, "fraud"), (FRAUD, NEW_FRAUD, True)])
def test_a_precision_holds_at_another_prior(rows):
    train, test, common = rows
    others = test.filter(pl.col("label") != common)
    test = pl.concat([others[:450], test.filter(pl.col("label") == common)])
    share = 1 - 450 / len(test)
    model = NaiveBayes(min_precision=0.97, priors={common: share}).fit(train, "label")
    found, answered = precision(model, test)
    assert found >= 0.965 and answered > 0.3


@pytest.mark.parametrize("step", [1, 50, 1000])
def test_targets_go_on_holding_through_updates(step):
    model = NaiveBayes(min_sensitivity=0.9).fit(FRAUD[:600], "label")
    for part in FRAUD[600 : 1500 if step == 1 else None].iter_slices(step):
        model.partial_fit(part, "label")
    assert model.target_["promised"] and 0.9 <= sensitivity(model, NEW_FRAUD, True) < 0.98
    found, answered = precision(model.set_params(min_sensitivity=0, min_precision=0.95), NEW_FRAUD)
    assert found >= 0.95 and answered > 0.5


def test_a_run_of_one_class_does_not_lose_cases_silently(caplog):
    model = NaiveBayes(min_sensitivity=0.9).fit(FRAUD[:1500], "label")
    for part in FRAUD[1500:].filter(~pl.col("label")).iter_slices(100):
        model.partial_fit(part, "label")
    assert sensitivity(model, NEW_FRAUD, True) >= 0.88
    assert "may no longer hold" in caplog.text or "cannot be promised" in caplog.text


def test_visits_of_one_patient_count_as_fewer(table):
    visits = table("pbcseq")
    found = NaiveBayes(min_sensitivity=0.9).fit(visits, "label", groups="id").target_
    cases = (visits["label"] == visits["label"].max()).sum()
    assert found["sensitivity"] > 0.9 + 1.3 * 1.75 * np.sqrt(0.09 / cases)  # a wider margin


@pytest.mark.parametrize(
    ("settings", "answer"),
    [({"min_precision": 0.999}, "unsure"), ({"min_sensitivity": 0.999}, True)],
)
def test_a_target_that_cannot_be_promised_is_declined(caplog, settings, answer):
    model = NaiveBayes(**settings).fit(FRAUD[:200], "label")
    assert set(model.predict(NEW_FRAUD.drop("label"))) == {answer}
    assert not model.target_["promised"] and caplog.text.count("cannot be promised") == 1


def test_a_target_is_saved_and_merged(tmp_path):
    model, X = NaiveBayes(min_precision=0.95).fit(ROWS[:1500], "label"), NEW.drop("label")
    model.save(tmp_path / "model.lid")
    for again in load(tmp_path / "model.lid"), pickle.loads(pickle.dumps(model)):
        assert (again.predict(X) == model.predict(X)).all()
    both = merge([model, NaiveBayes().fit(ROWS[1500:], "label", like=model)])
    assert precision(both, NEW)[0] >= 0.95


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_sensitivity": 0.9}, "is for two classes"),
        ({"min_precision": 95}, "below 1"),
        ({"min_precision": 0.9, "min_sensitivity": 0.9}, "0 if a precision"),
        ({"min_precision": 0.9, "textbook": True}, "default model"),
    ],
)
def test_targets_that_are_refused(settings, message):
    with pytest.raises(LidstoneError, match=message):
        NaiveBayes(**settings).fit(ROWS[:200], "label")


def test_renaming_keeps_the_class_that_is_sought():
    model = NaiveBayes(min_sensitivity=0.9).fit(FRAUD, "label")
    found = model.predict(NEW_FRAUD)
    assert (
        (model.relabel({True: "bad", False: "good"}).predict(NEW_FRAUD) == "bad") == found
    ).all()


def test_a_stranger_that_is_found_stays_found():
    model = NaiveBayes(min_sensitivity=0.9).fit(FRAUD, "label")
    found = model.predict(NEW_FRAUD)
    said = model.set_params(min_typicality=0.2).predict(NEW_FRAUD)
    assert said[found].tolist() == [True] * found.sum() and "unsure" in said[~found].tolist()


@pytest.mark.parametrize(
    ("settings", "cost"),
    [
        ({"min_sensitivity": 0.8, "costs": {(True, False): 50}}, "specificity"),
        ({"min_sensitivity": 0.8, "min_confidence": 0.95}, "specificity"),
        ({"min_precision": 0.8, "min_confidence": 0.95}, "answered"),
    ],
)
def test_the_stated_cost_allows_for_other_settings(settings, cost):
    model = NaiveBayes(**settings).fit(FRAUD, "label")
    assert model.target_[cost] == pytest.approx(model.evaluate(NEW_FRAUD, "label")[cost], abs=0.05)


@pytest.mark.parametrize("rows", [1, 500])
def test_a_third_class_is_refused_and_changes_nothing(rows):
    two = ROWS.filter(pl.col("label").is_in(ROWS["label"].unique().sort()[:2].to_list()))
    model = NaiveBayes(min_sensitivity=0.9).fit(two, "label")
    before = model.predict_proba(NEW)
    with pytest.raises(LidstoneError, match="is for two classes"):
        model.partial_fit(NEW[:rows].drop("label"), ["typo"] * rows)
    assert (model.predict_proba(NEW) == before).all()


def symptoms(rows, seed):
    random = np.random.default_rng(seed)
    y = random.random(rows) < 0.3
    there = random.random((rows, 3)) < np.where(y, 0.6, 0.2)[:, None]
    return pl.DataFrame(np.where(there, "yes", "no"), list("abc")).with_columns(label=y)


def test_a_sensitivity_is_met_where_many_rows_are_equal():
    new, models = (
        symptoms(20_000, 99),
        [NaiveBayes().fit(symptoms(2000, s), "label") for s in range(10)],
    )
    for wanted in 0.75, 0.85:
        found = [sensitivity(m.set_params(min_sensitivity=wanted), new, True) for m in models]
        assert sum(wanted <= share < 1 for share in found) >= 9


def test_equal_rows_do_not_lower_the_estimated_auc():
    models = (NaiveBayes().fit(symptoms(2000, s)["a", "label"], "label") for s in range(10))
    assert np.mean([m.estimate_["roc_auc"] for m in models]) == pytest.approx(0.7, abs=0.02)
