"""Several labels to a row, and edits, from the command line."""

import json
from pathlib import Path

import polars as pl
import pytest

from lidstone import load

TAGS = {"invoice": "billing", "asap": "urgent", "login": "account"}


@pytest.fixture
def tags(cli):
    """tags.csv, in which each word brings its label, and a model of it."""
    rows = [[word for at, word in enumerate(TAGS) if i >> at & 1] for i in range(160)]
    texts = [" ".join(["hello", *row, f"w{i % 23}"]) for i, row in enumerate(rows)]
    labels = [";".join(TAGS[word] for word in row) for row in rows]
    pl.DataFrame({"text": texts, "label": labels}).write_csv("tags.csv")
    return cli("train", "tags.csv", "--label-separator", ";", "-o", "tags.lid")


def counts(name):
    model = load(name)
    return dict(zip(model.classes_.tolist(), model.class_count_.tolist(), strict=True))


def test_train_predict_and_evaluate(cli, tags):
    assert "3 labels" in tags.stdout and "Micro F1" in tags.stdout
    assert counts("tags.lid") == dict.fromkeys(TAGS.values(), 80)
    said = cli.table("predict", "tags.lid", "tags.csv")["prediction"]
    assert said[:4] == ["", "billing", "urgent", "billing;urgent"]
    assert "Precision at 1" in cli("evaluate", "tags.lid", "tags.csv").stdout
    figures = json.loads(cli("evaluate", "tags.lid", "tags.csv", "--json").stdout)
    assert (figures["rows"], figures["micro_f1"]) == (160, 1)


def test_explain_inspect_and_suggest(cli, tags):
    shown = cli("explain", "tags.lid", "--text", "hello invoice asap").stdout
    assert "billing" in shown and "urgent" in shown and "account" not in shown
    assert all(word in cli("inspect", "tags.lid").stdout for word in [*TAGS, *TAGS.values()])
    assert len(cli.table("suggest", "tags.lid", "tags.csv", "-n", 3)["text"]) == 3


def test_update_move_forget_and_merge(cli, tags):
    before, row = counts("tags.lid"), ["tags.lid", "--text", "parcel lost"]
    cli("update", *row, "--as", "urgent;post")
    assert counts("tags.lid") == before | {"urgent": 81, "post": 1}
    cli("update", *row, "--from", "urgent;post", "--as", "billing")
    assert counts("tags.lid") == before | {"billing": 81}
    cli("forget", *row, "--as", "billing")
    assert counts("tags.lid") == before
    cli("train", "tags.csv", "--like", "tags.lid", "-o", "shard.lid")
    cli("merge", "tags.lid", "shard.lid", "-o", "both.lid")
    assert counts("both.lid") == dict.fromkeys(before, 160)
    assert "several labels" in cli.refusal("merge", "tags.lid", "messages.lid", "-o", "no.lid")


def test_fasttext_lines_are_answered_as_csv(cli):
    Path("a.txt").write_text("__label__a __label__b red blue\n__label__a red\nplain\n" * 20)
    cli("train", "a.txt", "-o", "a.lid")
    assert counts("a.lid") == {"a": 40, "b": 20}
    first, second, _ = cli.table("predict", "a.lid", "a.txt")["prediction"][:3]
    assert "a" in first and "b" in first and "b" not in second


def test_edit(cli, tags):
    cli("edit", "tags.lid", "--relabel", "billing=money", "--drop", "urgent", "--fade", 0.5)
    assert counts("tags.lid") == {"account": 40, "money": 40}
    before = counts("messages.lid")
    cli("edit", "messages.lid", "--relabel", "spam=junk", "-o", "new.lid")
    assert counts("new.lid") == {"ham": before["ham"], "junk": before["spam"]}
    assert counts("messages.lid") == before


def test_update_from_moves_a_row(cli):
    before, row = counts("messages.lid"), ["messages.lid", "--text", "a fine offer"]
    cli("update", *row, "--as", "ham")
    assert "Moved 1 row" in cli("update", *row, "--from", "ham", "--as", "spam").stderr
    assert counts("messages.lid") == before | {"spam": before["spam"] + 1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("edit", "--relabel, --drop or --fade"),
        ("edit --relabel spam", "OLD=NEW"),
        ("edit --relabel eggs=ham", "eggs"),
        ("edit --drop spam --drop ham", "every class"),
        ("edit --relabel spam=junk --fade 2", "above 0"),
        ("update --text unheard --from ham --as spam", "has not learned"),
    ],
)
def test_a_refused_edit_leaves_the_file(cli, untouched, arguments, message):
    command, *options = arguments.split()
    assert message in cli.refusal(command, "messages.lid", *options)
    assert untouched()


def test_suggested_rows_that_nobody_labelled_are_skipped(cli, tags):
    pl.read_csv("tags.csv").select(pl.col("text") + " again").write_csv("inbox.csv")
    cli("suggest", "tags.lid", "inbox.csv", "-n", 5, "-o", "todo.csv")
    todo = pl.read_csv("todo.csv")
    assert todo["label"].to_list() == ["?"] * 5
    todo.with_columns(label=pl.Series(["urgent", None, "?", "?", "?"])).write_csv("todo.csv")
    assert "Learned 2 rows" in cli("update", "tags.lid", "todo.csv").stderr


def test_lists_that_a_command_wrote_are_read_back(cli, tags):
    lists = pl.col("label").str.extract_all("[a-z]+").fill_null([])
    pl.read_csv("tags.csv").with_columns(lists).write_ndjson("tags.jsonl")
    cli("train", "tags.jsonl", "-o", "lists.lid")
    cli("predict", "lists.lid", "tags.jsonl", "--keep", "text", "-o", "said.csv")
    cli("update", "lists.lid", "said.csv", "--label", "prediction")
    cli("update", "lists.lid", "--text", "parcel", "--as", "urgent", "--as", "billing")
    assert counts("lists.lid") == {"account": 160, "billing": 161, "urgent": 161}
