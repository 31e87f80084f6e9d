from pathlib import Path

import numpy as np
import polars as pl
import pytest
from core.made_up import topical
from numpy.testing import assert_allclose

from lidstone import NaiveBayes, load


@pytest.fixture
def rows(cli):
    """few.csv has labels for the first 60 of these rows, and pool.csv has the others."""
    random = np.random.default_rng(0)
    y = random.integers(3, size=1500)
    texts = topical(random, y, length=12, strength=0.35)
    frame = pl.DataFrame({"text": texts, "label": np.array(["a", "b", "c"])[y]})
    frame[:60].write_csv("few.csv")
    frame[60:].select("text").with_row_index("id", 60).write_csv("pool.csv")
    return frame


def test_unlabelled_rows_from_other_files_or_the_same(cli, rows):
    pl.concat([rows[:60], rows[60:].drop("label")], how="diagonal").write_csv("mixed.csv")
    rows[60:].with_columns(label=pl.lit("wrong")).write_csv("passed_over.csv")
    expected = NaiveBayes().fit(rows[:60], "label", unlabelled=rows[60:].drop("label"))
    for arguments in (
        ["few.csv", "--unlabelled", "pool.csv"],
        ["few.csv", "--unlabelled", "passed_over.csv"],
        ["mixed.csv", "--use-unlabelled"],
    ):
        output = cli("train", *arguments, "-o", "model.lid").output
        assert "Unlabelled rows" in output and "kipped" not in output
        assert_allclose(
            load("model.lid").predict_proba(rows), expected.predict_proba(rows), atol=1e-4
        )
    assert "Unlabelled rows" not in cli("train", "mixed.csv", "-o", "model.lid").output


def test_unlabelled_rows_that_are_refused(cli, rows):
    train = "train", "few.csv", "-o", "model.lid"
    assert "not both" in cli.refusal(*train, "--unlabelled", "pool.csv", "--use-unlabelled")
    assert "--textbook" in cli.refusal(*train, "--unlabelled", "pool.csv", "--textbook")
    assert "no unlabelled rows. Give some" in cli.refusal(*train, "--use-unlabelled")
    assert not Path("model.lid").exists()


def test_suggest_label_and_update(cli, rows, small_batches):
    cli("train", "few.csv", "-o", "model.lid")
    before = load("model.lid")
    table = cli.table("suggest", "model.lid", "pool.csv", "-n", 60)
    picks = list(map(int, table["id"]))
    assert picks == (60 + before.suggest(rows[60:], 60)).tolist()
    assert (table["text"], table["label"]) == (rows["text"][picks].to_list(), [""] * 60)
    rows[picks].write_csv("labelled.csv")
    cli("update", "model.lid", "labelled.csv")
    after = load("model.lid")
    assert after.class_count_.sum() == 120
    if after.estimate_:
        assert after.estimate_["intervals"]["accuracy"][1] > after.score(rows[60:], "label")
    else:
        assert "picked for being hard" in after.estimate_note_


def test_characters_can_be_turned_off(cli):
    cli("train", "messages.csv", "--char-ngrams", "off", "-o", "model.lid")
    assert load("model.lid").char_ngrams is False
