from pathlib import Path

import polars as pl
import pytest

import lidstone


def mail(subject, body):
    return f"From: ann@example.org\nTo: bo@example.org\nSubject: {subject}\n\n{body}\n"


def halve(name):
    frame = pl.read_csv(f"{name}.csv", infer_schema=False)
    frame[:60].write_csv("first.csv")
    frame[60:].write_csv("second.csv")


def rows(model):
    return lidstone.load(model).class_count_.sum()


@pytest.mark.parametrize("name", ["messages", "patients"])
def test_update_merge_and_forget_equal_one_fit(cli, name):
    def answers(model):
        return pytest.approx(cli.probabilities(model, f"{name}.csv"))

    halve(name)
    cli("train", f"{name}.csv", "--textbook", "-o", "whole.lid")
    cli("train", "first.csv", "--textbook", "-o", "first.lid")
    cli("train", "second.csv", "--like", "first.lid", "-o", "second.lid")
    assert "120 rows" in cli("merge", "first.lid", "second.lid", "-o", "merged.lid").stdout
    cli("update", "first.lid", "second.csv", "-o", "updated.lid")
    whole = cli.probabilities("whole.lid", f"{name}.csv")
    assert whole == answers("merged.lid") and whole == answers("updated.lid")
    assert "Forgot 60 rows" in cli("forget", "whole.lid", "second.csv").stderr
    assert cli.probabilities("whole.lid", f"{name}.csv") == answers("first.lid")


@pytest.mark.parametrize(
    "command", ["train messages.csv m*.csv", "merge messages.lid ./messages.lid"]
)
def test_a_file_named_twice_counts_once(cli, command):
    result = cli(*command.split(), "-o", "m.lid")
    assert "Learned 120 rows" in result.stdout and "named more than once" in result.stderr


def test_like_says_which_options_it_overrules(cli):
    result = cli("train", "messages.csv", "--like", "messages.lid", "--min-df", 3, "-o", "m.lid")
    assert "Ignoring --min-df" in result.stderr


def test_a_forgotten_text_leaves_the_file(cli):
    result = cli("update", "messages.lid", "--text", "zanzibar tickets", "--as", "travel")
    assert "1 new class: 'travel'" in result.stderr and not result.stdout
    assert b"zanzibar" in Path("messages.lid").read_bytes()
    assert not cli(
        "forget", "messages.lid", "-t", "zanzibar tickets", "--as", "travel", "-q"
    ).output
    assert b"zanzibar" not in Path("messages.lid").read_bytes()
    assert lidstone.load("messages.lid").classes_.tolist() == ["ham", "spam"]


def test_as_takes_the_place_of_the_files_labels(cli):
    before = lidstone.load("patients.lid").class_count_
    cli("update", "patients.lid", "patients.csv", "--as", "ILL")
    assert (lidstone.load("patients.lid").class_count_ - before).tolist() == [120, 0]


def test_a_mail_filter_grows_from_one_message(cli):
    lunch, prize = mail("Lunch", "See you at noon"), mail("Prize", "Claim your cash now")
    cli("train", "--as", "ham", "-o", "m.lid", stdin=lunch)
    cli("update", "m.lid", "--as", "spam", stdin=prize)
    assert cli.table("predict", "m.lid", "-", stdin=prize)["prediction"] == ["spam"]
    assert cli.table("predict", "m.lid", "--text", "claim cash")["prediction"] == ["spam"]
    assert len(cli.table("predict", "m.lid", "-", stdin=b"\xff\x00 no: mail")["prediction"]) == 1
    cli("forget", "m.lid", "--as", "spam", "--format", "mail", stdin=prize)
    assert rows("m.lid") == 1


def test_tune_renews_the_estimate(cli):
    halve("patients")
    cli("train", "first.csv", "-o", "m.lid")
    assert "has not learned" in cli.refusal("tune", "m.lid", "patients.csv")
    cli("update", "m.lid", "second.csv")
    assert "Expected on new rows" in cli("tune", "m.lid", "patients.csv").stdout
    assert lidstone.load("m.lid").estimate_["rows"] == 120


def test_a_refinement_is_dropped_only_on_request(cli):
    halve("messages")
    cli("train", "messages.csv", "--refine", "-o", "m.lid")
    for command in ("merge m.lid messages.lid -o both.lid", "forget m.lid first.csv"):
        assert "--drop-refinement" in cli.refusal(*command.split())
        cli(*command.split(), "--drop-refinement")
    assert (rows("both.lid"), rows("m.lid")) == (240, 60)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("update absent.lid messages.csv", "absent.lid: No such file"),
        ("update messages.lid --text hello", "--as"),
        ("update messages.lid messages.csv -o messages.csv", "is not a model"),
        ("update messages.lid --text hello --as=", "--as needs a label"),
        ("update patients.lid patients.csv --label city", "predicts from that column"),
        ("update patients.lid messages.csv", "no column 'age'"),
        ("forget messages.lid --text unheard --as spam", "has not learned"),
        ("update messages.lid --as spam --format mail", "Standard input is empty"),
        ("train messages.csv -o patients.csv", "is not a model"),
        ("predict messages.lid messages.csv -o patients.lid", "is a model"),
        ("merge messages.lid patients.lid -o m.lid", "--like"),
        ("merge messages.lid messages.lid -o messages.lid", "part of the input"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(cli, untouched, command, message):
    assert message in cli.refusal(*command.split())
    assert untouched()
