"""Answers that a clinician would accept."""

from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from real_rows.judging import accuracy, fit, log_loss

from lidstone import LidstoneError, NaiveBayes


def risks(model, row, column, values):
    rows = pl.concat([row.drop("label")] * len(values)).with_columns(pl.Series(column, values))
    return model.predict_proba(rows)[:, 1]


@pytest.mark.parametrize(
    ("name", "column", "values"),
    [
        ("lending-club", "annual_inc", [62_446.0, 62_500.0, 62_600.0]),
        ("spambase", "capital_run_length_longest", [114, 115, 116]),
        ("pima-diabetes", "mass", [33.5, 33.6, 33.65, 33.7]),
        ("credit-g", "credit_amount", [1257, 1258, 1260, 1262]),
    ],
)
def test_risk_is_smooth_in_a_measurement(split, name, column, values):
    train, test = split(name, 10_000)
    model = fit(train)
    doubtful = np.argsort(model.predict_proba(test.drop("label")).max(axis=1))[:10]
    assert (
        np.median([np.ptp(risks(model, test[int(at)], column, values)) for at in doubtful]) < 0.02
    )


def test_a_value_that_has_earned_a_spike_keeps_it():
    random = np.random.default_rng(0)
    x = random.integers(200, size=20_000)
    frame = pl.DataFrame({"x": x, "label": random.random(len(x)) < np.where(x == 99, 0.95, 0.2)})
    below, at, above = risks(fit(frame), frame[0], "x", [98, 99, 100])
    assert at > 0.8 > 0.35 > max(below, above)


def test_between_two_values_the_nearer_wins():
    model = NaiveBayes().fit([[0.0]] * 100 + [[5.0]] * 100, [0] * 100 + [1] * 100)
    risk = model.predict_proba([[0.1], [2.5], [4.9]])[:, 1]
    assert risk == pytest.approx([0, 0.5, 1], abs=0.05)


@pytest.mark.parametrize("textbook", [False, True])
@pytest.mark.parametrize("dtype", [pl.Float32, pl.Decimal(38, 10), pl.String])
def test_a_number_means_the_same_in_every_type(dtype, textbook):
    doses = [Decimal(d) / 10 for d in [1, 2, 3, 4, 5] * 60]
    frame = pl.DataFrame({"dose": [float(d) for d in doses], "flag": [0, 1, 1, 0] * 75})
    y = [(i % 5 + flag) % 2 for i, flag in enumerate(frame["flag"])]
    proba = NaiveBayes(textbook=textbook).fit(frame, y).predict_proba(frame)
    for fitted, asked in ((frame, frame.cast(dtype)), (frame.cast(dtype), frame)):
        model = NaiveBayes(textbook=textbook).fit(fitted, y)
        assert model.predict_proba(asked) == pytest.approx(proba, abs=1e-6)


@pytest.mark.parametrize("name", ["meats", "pima-diabetes", "spambase", "sms-spam"])
def test_with_no_cells_the_answer_is_the_prior(split, name):
    train, _ = split(name)
    prevalence = train["label"].value_counts(normalize=True).sort("label")["proportion"]
    proba = fit(train).predict_proba(train.drop("label").clear(1))[0]
    assert proba == pytest.approx(prevalence.to_numpy(), abs=0.01)


@pytest.mark.parametrize(("name", "step"), [("meats", 7), ("pima-diabetes", 2)])
def test_a_blank_column_is_about_as_a_refit_without_it(table, name, step):
    frame = table(name).sample(fraction=1, shuffle=True, seed=0)
    frame = frame.select(*frame.columns[:-1][:56], "label")
    train, test = frame[::2], frame[1::2]
    model, ratios = fit(train), []
    for column in frame.columns[:-1:step]:
        blank = test.with_columns(pl.lit(None, pl.Float64).alias(column))
        ratios.append(log_loss(model, blank) / log_loss(fit(train.drop(column)), test.drop(column)))
    assert max(ratios) < 1.15


def test_missing_cells_are_evidence_unless_turned_off():
    random = np.random.default_rng(0)
    y = random.integers(2, size=1000)
    taken = random.random(len(y)) < np.where(y, 0.9, 0.1)  # the test is run on those who seem ill
    frame = pl.DataFrame(
        {"lactate": np.where(taken, random.normal(size=len(y)), np.nan), "label": y}
    )
    blank = frame.drop("label").clear(1)
    assert fit(frame).predict_proba(blank)[0, 1] == pytest.approx(0.1, abs=0.04)
    off = NaiveBayes(informative_missing=False).fit(frame, "label")
    assert off.predict_proba(blank)[0, 1] == pytest.approx(y.mean(), abs=0.01)


def test_one_row_in_the_wrong_unit_gets_a_warning(split, caplog):
    train, test = split("pima-diabetes")
    model = fit(train)
    model.predict(test.drop("label"))
    assert "'mass'" not in caplog.text
    model.predict(test[:1].drop("label").with_columns(mass=3360.0))
    assert "'mass'" in caplog.text


@pytest.mark.parametrize(("name", "rows"), [("adult", 30_000), ("credit-g", 700), ("sst2", 4000)])
def test_the_order_of_rows_does_not_matter(split, name, rows):
    train, test = split(name, rows)
    proba = [fit(part).predict_proba(test.drop("label")) for part in (train, train.sort(pl.all()))]
    assert proba[0] == pytest.approx(proba[1], abs=1e-4)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("name", ["credit-g", "sms-spam"])
def test_forgetting_rows_of_very_different_weights(split, name, seed):
    train, _ = split(name, 600)
    weights = 10 ** np.random.default_rng(seed).uniform(-3, 6, train.height)
    model, order = fit(train, sample_weight=weights), np.argsort(-weights)
    for at in np.array_split(order[:500], 5):
        model.forget(train[at], "label", sample_weight=weights[at])
    assert model.class_count_.sum() == pytest.approx(weights[order[500:]].sum(), rel=1e-4)


@pytest.mark.parametrize(
    ("word", "asked"), [("istanbul", "İstanbul"), ("indirim", "İNDİRİM"), ("kırmızı", "KIRMIZI")]
)
def test_turkish_capitals_match(word, asked):
    model = NaiveBayes().fit([f"bu {word} var", "bu başka var"] * 5, [1, 0] * 5)
    assert model.predict_proba([asked]) == pytest.approx(model.predict_proba([word]))
    assert model.predict_proba([asked])[0, 1] > 0.6


@pytest.mark.parametrize("alone", [False, True])
def test_codes_are_learned_by_their_characters(alone):
    random = np.random.default_rng(0)
    y = random.integers(2, size=1200)
    codes = [f"{['TFL', 'AMZN'][k]}*{random.integers(16**7):07X}" for k in y]
    frame = pl.DataFrame({"merchant": codes, "amount": random.normal(size=len(y)), "label": y})
    frame = frame.drop("amount") if alone else frame
    assert accuracy(fit(frame[:800]), frame[800:]) > 98


def test_sequences_beside_an_identifier_are_learned():
    random = np.random.default_rng(0)
    y = random.integers(2, size=300)

    def bases(count):
        return "".join(random.choice(list("ACGT"), count))

    motifs = bases(20), bases(20)
    reads = [bases(15) + motifs[k] + bases(15) for k in y]
    frame = pl.DataFrame({"id": [f"s{i}" for i in range(len(y))], "sequence": reads, "label": y})
    assert accuracy(fit(frame[:200]), frame[200:]) > 95


@pytest.mark.parametrize("cells", [[None] * 60, [""] * 60])
def test_nothing_to_learn_from_is_said(cells):
    frame = pl.DataFrame(
        {"id": range(60), "text": pl.Series(cells, dtype=pl.String), "label": [0, 1] * 30}
    )
    with pytest.raises(LidstoneError, match="No column can be learned from"):
        fit(frame)
