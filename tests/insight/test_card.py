import json
import re

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from lidstone import NaiveBayes
from lidstone.errors import LidstoneError
from lidstone.insight.auc import auc


def patients(rows, seed=0):
    random = np.random.default_rng(seed)
    y = random.random(rows) < 0.3
    age = random.normal(50 + 10 * y, 10)
    X = {
        "age": age,
        "marker": pl.Series(
            np.where(random.random(rows) < 0.1, np.nan, random.normal(y)), nan_to_null=True
        ),
        "ward": np.where(random.random(rows) < 0.2 + 0.4 * y, "<b>", "west"),
        "day": pl.Series(random.integers(0, 300, rows) + 19000 + 60 * y).cast(pl.Date),
        "noise": random.normal(size=rows),
    }
    return pl.DataFrame(X), y.astype(int)


@pytest.fixture(scope="module")
def made():
    X, y = patients(1500)
    model = NaiveBayes(min_sensitivity=0.9).fit(X, y)
    return model, model.card(X, y, columns=4)


def test_what_a_card_says_holds_on_new_rows(made):
    (model, card), (X, y) = made, patients(20_000, 1)
    totals, area = card.points(X), roc_auc_score(y, card.points(X))
    assert card.estimate["interval"][0] < area < card.estimate["interval"][1]
    assert area > roc_auc_score(y, model.predict_proba(X)[:, 1]) - 0.025
    assert card.risk(X).mean() == pytest.approx(y.mean(), abs=0.02)
    assert 0.9 <= (totals[y == 1] >= card.referral["total"]).mean() < 0.97


def test_the_printed_bands_give_the_totals(made):
    card, X = made[1], patients(200, 2)[0].drop("noise")
    X = X.with_columns(ward=pl.Series(["new", None, "<b>", "west"] * 50))

    def holds(band, cell):
        if cell is None or band[0] == "(":
            return band == {None: "(empty)", "new": "(any other)"}.get(cell)
        if isinstance(cell, str):
            return band == cell
        read, words = float if isinstance(cell, float) else type(cell).fromisoformat, band.split()
        if words[0] == "≥":
            return cell >= read(words[1])
        return cell < read(words[-1]) and (words[0] == "<" or cell >= read(words[0]))

    by_hand = [
        sum(points for name, band, points in card.bands.iter_rows() if holds(band, row[name]))
        for row in X.iter_rows(named=True)
    ]
    assert card.points(X).tolist() == by_hand
    assert card.bands["column"].n_unique() == 4
    assert "<td" in card.to_html() and "&lt;b&gt;" in card.to_html()
    assert json.loads(json.dumps(card.to_dict()))["referral"]["promised"]


def test_priors_move_the_risks_alone(made):
    X, y = patients(1500)
    rare = NaiveBayes(priors={1: 0.02}).fit(X, y).card(X, y, columns=4)
    assert rare.bands.equals(made[1].bands)
    weights = np.where(y, 0.02 / y.mean(), 0.98 / (1 - y.mean()))
    assert np.average(rare.risk(X), weights=weights) == pytest.approx(0.02, abs=0.002)


def test_noise_in_remembered_groups_is_at_chance():
    random = np.random.default_rng(0)
    who = np.repeat(np.arange(150), 6)
    X = pl.DataFrame(random.normal(size=(150, 30))[who] + random.normal(0, 0.01, (900, 30)))
    X, y = X.with_columns(who=who), random.integers(0, 2, 150)[who]
    card = NaiveBayes().fit(X, y, groups="who").card(X, y)
    assert roc_auc_score(y, card.points(X)) > 0.7
    for estimate in (card.estimate, card.model_estimate):
        assert estimate["interval"][0] < 0.5
        assert np.ptp(estimate["interval"]) > 0.12


def test_a_part_of_the_learned_rows_is_not_taken_for_new(made):
    X, y = patients(1500)
    assert "held out" in made[0].card(X[:400], y[:400]).model_estimate["note"]
    assert "new" in made[0].card(*patients(400, 3)).model_estimate["note"]


def test_a_target_that_few_rows_cannot_promise_refers_all(made):
    card = made[0].card(*patients(50, 4))
    assert (card.referral["promised"], card.referral["total"]) == (False, 0)
    assert "cannot be promised" in card.to_text()


def test_refusals(made):
    X, y = patients(90)
    with pytest.raises(LidstoneError, match="bands must be"):
        made[0].card(X, y, bands=1)
    with pytest.raises(LidstoneError, match="too few rows"):
        made[0].card(X, 0 * y)
    with pytest.raises(LidstoneError, match="two classes"):
        NaiveBayes().fit(X, np.arange(90) % 3).card(X, y)


def test_auc_allows_for_ties_weights_and_groups():
    random = np.random.default_rng(0)
    y, weights, groups = random.random(300) < 0.4, random.random(300), np.arange(300)
    scores = random.normal(y).round()
    once = auc(scores, y, weights, groups)
    assert once["auc"] == pytest.approx(roc_auc_score(y, scores, sample_weight=weights))
    copied = auc(*(np.tile(array, 5) for array in (scores, y, weights, groups)))
    assert copied["interval"] == pytest.approx(once["interval"])


def test_percentages_are_cut_at_round_percentages():
    y = np.arange(1000) % 2
    oxygen = np.random.default_rng(0).normal(96 - 4 * y, 2).clip(max=100)
    X = pl.DataFrame({"oxygen": [f"{value:.1f}%" for value in oxygen]})
    cuts = re.findall(r"[<≥] (\S+)", str(NaiveBayes().fit(X, y).card(X, y)))
    assert cuts and all(re.fullmatch(r"\d+(\.\d)?%", cut) for cut in cuts)
