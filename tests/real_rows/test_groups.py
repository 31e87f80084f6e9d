"""Rows that belong together mislead neither the head nor the estimate."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from real_rows.judging import accuracy, estimate, fit, grown, is_honest, margin

from lidstone import LidstoneError, NaiveBayes

TEXT = pl.col("text")
COPIES = {
    "space": TEXT + " ",
    "capitals": TEXT.str.to_uppercase(),
    "reply": "Re: " + TEXT,
    "retweet": "RT: " + TEXT,
    "signature": TEXT + " Sent from my phone",
}


def assert_like_clean(model, clean, test):
    assert accuracy(model, test) > accuracy(clean, test) - max(1, 400 / test.height)
    assert abs(estimate(model) - accuracy(model, test)) < max(3, 1.5 * margin(model, test))


def jittered(frame, visits):
    random, again = np.random.default_rng(0), pl.concat([frame] * visits)
    numbers = [column for column in again if column.dtype.is_numeric()]
    return again.with_columns(
        column + random.normal(0, 0.03 * column.std(), again.height) for column in numbers
    )


@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize(("name", "rows"), [("banking77", 1000), ("ag-news", 4000), ("sst2", 3000)])
def test_near_copies_own_weights(split, caplog, name, rows, copy):
    train, test = split(name, rows)
    model = fit(pl.concat([train, train.with_columns(text=COPIES[copy])]))
    assert "held out together" in caplog.text
    assert_like_clean(model, fit(train), test)


@pytest.mark.parametrize(
    "edit",
    [
        TEXT.str.split(" ").list.reverse().list.join(" "),
        TEXT.str.head(TEXT.str.len_chars() // 2),
        TEXT.str.replace_all(r"e\b", ""),
    ],
    ids=["reversed", "halved", "misspelled"],
)
def test_edited_copies(split, edit):
    train, test = split("rt-polarity", 1500)
    assert_like_clean(fit(pl.concat([train, train.with_columns(text=edit)])), fit(train), test)


def test_near_copies_beyond_the_tuning_sample(split):
    train, test = split("imdb", 22_000)
    train, test = (part.with_columns(TEXT.str.head(200)) for part in (train, test))
    model = fit(pl.concat([train, train.with_columns(text=COPIES["reply"])]))
    assert_like_clean(model, fit(train), test)


@pytest.mark.parametrize("named", [False, True])
def test_visits_of_patients(table, named):
    frame = table("pbcseq")
    scores = []
    for fold in range(4):
        test, train = frame.filter(pl.col("id") % 4 == fold), frame.filter(pl.col("id") % 4 != fold)
        model = fit(train, groups="id") if named else fit(train.drop("id"))
        scores.append((estimate(model), accuracy(model, test.drop("id"))))
    said, real = np.mean(scores, axis=0)
    assert real > 76
    assert abs(said - real) < 3


@pytest.mark.parametrize("name", ["pima-diabetes", "credit-g", "heart-cleveland", "nafld"])
def test_jittered_visits(split, name):
    train, test = split(name, 2000)
    assert_like_clean(fit(jittered(train, 4)), fit(train), test)


@pytest.mark.parametrize("named", [False, True])
def test_copies_of_noise_teach_nothing(named):
    random, rows = np.random.default_rng(0), 10_000
    noise = pl.DataFrame(
        {
            "shop": [f"shop {shop}" for shop in random.integers(3000, size=rows)],
            "amount": random.normal(size=rows),
            "label": random.integers(2, size=rows),
        }
    )
    groups = np.tile(np.arange(rows), 10) if named else None
    assert estimate(fit(pl.concat([noise] * 10), groups=groups)) == pytest.approx(50, abs=3)


def test_named_groups_larger_than_the_sample_can_hold():
    random = np.random.default_rng(0)
    site = random.integers(200, size=60_000)
    frame = pl.DataFrame(
        {
            "machine": [f"machine {one}" for one in site],
            "reading": random.normal(size=len(site)),
            "label": random.integers(2, size=200)[site],
        }
    )
    model = fit(frame, groups=site)
    low, high = model.estimate_["intervals"]["accuracy"]
    assert low < 0.5 < high
    assert high - low > 0.1  # of 200 groups, not of 60,000 rows


@pytest.mark.parametrize("name", ["pima-diabetes", "credit-g"])
@pytest.mark.parametrize("column", [lambda i: i, lambda i: date(2020, 1, 1) + timedelta(i // 2)])
def test_a_counter_or_date_that_gives_the_label_away(split, caplog, name, column):
    train, test = split(name)
    clean = fit(train)
    train, test = (
        part.with_columns(seen=pl.Series([column(start + i) for i in range(part.height)]))
        for part, start in ((train.sort("label"), 0), (test, train.height))
    )
    model = fit(train)
    assert "gives the label away" in caplog.text
    assert_like_clean(model, clean, test)


@pytest.mark.parametrize("name", ["tic-tac-toe", "adult"])
def test_a_constant_sentence_makes_no_copies(split, name):
    train, test = split(name)
    note = pl.lit("This record was checked by the office and found complete").alias("note")
    model = fit(train.with_columns(note))
    assert model.estimate_
    assert accuracy(model, test.with_columns(note)) > accuracy(fit(train), test) - 1


def test_a_category_in_a_stock_sentence(split):
    train, test = split("adult", 20_000)
    wordy = "Works in the field of " + pl.col("occupation") + " at the moment"
    model = fit(train.with_columns(occupation=wordy))
    test_wordy = test.with_columns(occupation=wordy)
    assert accuracy(model, test_wordy) > accuracy(fit(train), test) - 1
    assert is_honest(model, test_wordy)


def test_stock_notes_that_one_class_mostly_lacks():
    random = np.random.default_rng(0)
    words = [f"word{i}" for i in range(300)]
    notes = np.array([" ".join(random.choice(words, 9)) for _ in range(50)])
    y = random.integers(2, size=6000)
    there = random.random(len(y)) < np.where(y, 0.9, 0.1)
    frame = pl.DataFrame({"note": random.choice(notes, len(y)), "x": random.normal(size=len(y))})
    frame = frame.with_columns(note=pl.when(pl.Series(there)).then("note"), label=y)
    model = fit(frame[:3000])
    assert accuracy(model, frame[3000:]) > 88.5
    assert is_honest(model, frame[3000:])


def test_with_an_order_the_estimate_is_of_later_rows():
    random, day = np.random.default_rng(0), np.arange(4000)
    y = random.integers(2, size=len(day))
    # A code word marks the class, and changes every hundred days.
    codes = random.integers(10**8, size=(40, 2))
    texts = [
        f"offer code{codes[t // 100, k]} word{random.integers(99)} n{t}"
        for t, k in zip(day, y, strict=True)
    ]
    frame = pl.DataFrame({"text": texts, "day": day, "label": y}).sample(4000, shuffle=True, seed=0)
    assert estimate(fit(frame.drop("day"))) > 95
    model = fit(frame, order="day")
    assert estimate(model) < 60
    assert list(model.feature_names_in_) == ["text"]


def test_groups_that_cannot_be_held_out():
    X, y = [[float(i)] for i in range(40)], [0, 1] * 20
    assert "in two groups" in NaiveBayes().fit(X, y, groups=[7] * 40).estimate_note_
    with pytest.raises(LidstoneError, match=r"40 rows but groups has 3"):
        NaiveBayes().fit(X, y, groups=[1, 2, 3])


def test_whole_numbers_do_not_make_groups(caplog):
    random = np.random.default_rng(0)
    y = random.integers(2, size=3000)
    model = NaiveBayes().fit(np.round(random.normal(50 + 15 * y[:, None], 10, (3000, 4))), y)
    assert np.ptp(model.estimate_["intervals"]["accuracy"]) < 0.03
    assert not caplog.text


@pytest.mark.parametrize(
    "column",
    [lambda i: f"P{i:04}", lambda i: i // 25, lambda i: i + 20 * np.sin(i * i)],
    ids=["code", "batch", "rough"],
)
def test_other_counters_in_rows_sorted_by_label(split, column):
    train, test = split("pima-diabetes")
    clean = fit(train)
    train, test = (
        part.with_columns(seen=pl.Series([column(start + i) for i in range(part.height)]))
        for part, start in ((train.sort("label"), 0), (test, train.height))
    )
    assert_like_clean(fit(train), clean, test)


def test_updates_keep_to_the_groups_of_the_fit(table, caplog):
    frame = table("pbcseq").sort("day", maintain_order=True)
    test, rows = frame.filter(pl.col("id") % 4 == 0), frame.filter(pl.col("id") % 4 > 0)
    model = grown(rows[700:], 100, fit(rows[:700], groups="id"))
    assert is_honest(model, test)
    model.partial_fit(test.drop("id"), "label")
    assert "these rows have none" in caplog.text


def test_groups_of_several_keys_and_one_group_at_a_time():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(200, 2)), random.integers(2, size=200)
    model = NaiveBayes().fit(X, y, groups=[(i % 4, i % 25) for i in range(200)])
    assert "new groups" in model.estimate_note_
    model = NaiveBayes().fit(X[:2], [0, 1]).partial_fit(X[2:40], y[2:40], groups=["one"] * 38)
    assert model.class_count_.sum() == 40


def test_near_copies_in_an_update_or_a_test_are_noticed(split, caplog):
    train, test = split("rt-polarity", 1500)
    model, copies = fit(train), train.with_columns(text=COPIES["reply"])
    model.evaluate(copies, "label")
    assert "near copies" in caplog.text
    assert is_honest(model.partial_fit(copies, "label"), test)
