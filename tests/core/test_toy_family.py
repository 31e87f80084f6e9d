"""A family that is defined and registered here works everywhere, with no change to the source."""

import numpy as np
import polars as pl
import pytest
from core.made_up import tickets
from numpy.testing import assert_allclose
from pytest import approx

from lidstone import LidstoneError, NaiveBayes, load, merge
from lidstone.families.counts import checked, combined, exceeds, reindexed
from lidstone.families.family import Family
from lidstone.families.kinds import KINDS, Kind
from lidstone.families.profiles import Profile
from lidstone.families.terms import View

NAMES = ["negative", "positive"]


class Sign(Family):
    """Whether a number is positive. counts[class, column, sign]."""

    views = (View("sign"),)

    def _reset(self, n_classes):
        self.counts = np.zeros((n_classes, self.width, 2))

    def read(self, rows):
        values = rows.numbers(self.columns)
        return np.stack([values <= 0, values > 0], axis=2)  # neither, if it is missing

    def _count(self, data, y, weights, undo):
        undo.cells(self.counts)
        np.add.at(self.counts, y, data * weights[:, None, None])

    def _add(self, other, sign, undo):
        self.counts = combined(self.counts, other.counts, sign)

    def _fade(self, factor, least):
        self.counts = self.counts * factor

    def subtraction_error(self, other):
        return "such signs" if exceeds(other.counts, self.counts).any() else None

    def _copy(self, source, classes, n_classes):
        self.counts = reindexed(source.counts, 0, classes, n_classes)

    def state(self):
        return {"counts": self.counts}

    def restore(self, state):
        self.counts = checked(state, "counts", float, *self.counts.shape)

    def evidence(self, data, alpha, left_out=None):
        counts = np.repeat(self.counts[None] + alpha, len(data), axis=0)
        if left_out:
            counts[np.arange(len(data)), left_out.y] -= data * left_out.weights[:, None, None]
        return (np.log(counts / counts.sum(axis=3, keepdims=True)) * data[:, None]).sum(axis=3)

    def cell_text(self, data, row, slot):
        return NAMES[data[row, slot].argmax()] if data[row, slot].any() else ""

    def profiles(self, alpha):
        return (Profile(c, self.counts[:, j].T, NAMES) for j, c in enumerate(self.columns))

    def sample(self, y, alpha, random):
        chance = self.counts[y, :, 1] / self.counts[y].sum(axis=2)
        return list(np.where(random.random(chance.shape) < chance, 1.0, -1.0).T)


def rows(size, seed):
    frame, noise = tickets(size, seed), np.random.default_rng(seed).normal(size=size)
    balance = (frame["label"] == "fraud").to_numpy() * -4 + 2 + noise
    return frame.select("product", "amount", "label", balance=balance, twice=2 * balance)


ROWS, NEW = rows(600, 0), rows(1000, 1)


@pytest.fixture(params=[False, True], ids=["default", "textbook"])
def model(request, monkeypatch):
    monkeypatch.setitem(KINDS, "sign", Kind("numbers", Sign, Sign))
    kinds = {"balance": "sign", "twice": "sign"}
    return NaiveBayes(textbook=request.param, kinds=kinds).fit(ROWS, "label")


def test_training(model):
    without = NaiveBayes(textbook=model.textbook).fit(ROWS.drop("balance", "twice"), "label")
    assert model.kinds_["balance"] == "sign"
    assert model.evaluate(NEW, "label")["accuracy"] > without.score(NEW, "label") + 0.1


def test_updating_merging_and_forgetting(model):
    def counts(model):
        return model.inspect().telling.filter(column="balance")["support"].to_list()

    whole = NaiveBayes().fit(pl.concat([ROWS, NEW]), "label", like=model)
    assert counts(merge([model, NaiveBayes().fit(NEW, "label", like=model)])) == counts(whole)
    before = counts(model)
    for part in (NEW[:3], NEW[3:70], NEW[70:]):
        model.partial_fit(part, "label")
    assert counts(model) == counts(whole) != before
    assert counts(model.forget(NEW, "label")) == before
    with pytest.raises(LidstoneError, match="such signs"):
        model.forget(ROWS[:100].with_columns(-pl.col("balance")), "label")


def test_saving(model, tmp_path):
    model.save(tmp_path / "m.lid")
    assert_allclose(load(tmp_path / "m.lid").predict_proba(NEW), model.predict_proba(NEW))


def test_explaining(model):
    lines, scores = model.explain(NEW[:1]), np.sort(model.predict_log_proba(NEW[:1])[0])
    assert lines["evidence"].sum() == approx(scores[-1] - scores[-2])
    assert lines.filter(column="balance")["value"].item() == NAMES[NEW["balance"][0] > 0]


def test_inspecting(model):
    found = model.inspect()
    assert found.telling.filter(label="fraud").row(0)[1:3] == ("balance", "negative")
    weight, information = found.columns.filter(column="balance").row(0)[2:4]
    assert information > 0.3
    assert weight == 1 if model.textbook else weight < 0.8  # the column is there twice


def test_diagnosing(model):
    found = model.diagnose(ROWS, "label")
    assert found.learned and not model.diagnose(NEW, "label").learned
    assert {*found.dependent.row(0)[:2]} == {"balance", "twice"}


def test_sampling(model):
    X, _ = model.sample(2000, label="fraud", random_state=0)
    expected = (ROWS.filter(label="fraud")["balance"] > 0).mean()
    assert (X["balance"] > 0).mean() == approx(expected, abs=0.02)
