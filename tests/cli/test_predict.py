import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import lidstone

SPAM, HAM, BLAND = "win a free cash prize", "see you at lunch tomorrow", "call now"


def test_texts_get_a_prediction_and_a_probability_each(cli):
    table = cli.table("predict", "messages.lid", "--text", SPAM, "--text", HAM, "--text", "")
    assert list(table) == ["prediction", "probability"]
    assert table["prediction"] == ["spam", "ham", "ham"]
    expected = lidstone.load("messages.lid").predict_proba([SPAM, HAM, ""]).max(axis=1)
    assert list(map(float, table["probability"])) == pytest.approx(expected)


def test_lines_on_standard_input_are_texts(cli):
    table = cli.table("predict", "messages.lid", "-", stdin=f"{SPAM}\n\n{HAM}\n")
    assert table["prediction"] == ["spam", "ham", "ham"]


def test_more_columns_on_request(cli):
    flags = "--keep", "text", "--probabilities", "--top", 5, "--reasons", 2
    row = {n: c[0] for n, c in cli.table("predict", "messages.lid", "-t", SPAM, *flags).items()}
    assert (row["text"], row["label_1"], row["label_2"]) == (SPAM, "spam", "ham")
    assert row["probability"] == row["probability_1"] == row["p_spam"]
    assert row["probability_2"] == row["p_ham"] and "label_3" not in row
    assert row["reasons"].count("(+") == 2


def test_kept_cells_stay_as_written_and_in_order(cli, small_batches):
    table = cli.table("predict", "patients.lid", "patients.csv", "--keep", "ID,city", "--origin")
    assert list(table) == ["origin", "id", "city", "prediction", "probability"]
    assert table["id"] == [f"{row:04}" for row in range(120)]
    assert table["origin"] == [f"patients.csv, row {row}" for row in range(2, 122)]


def test_a_kept_column_gives_way_to_an_answer(cli):
    cli("predict", "messages.lid", "messages.csv", "--keep-all", "-o", "once.csv")
    table = cli.table("predict", "messages.lid", "once.csv", "--keep-all")
    assert table["input_prediction"] == table["prediction"]


def test_the_files_of_a_folder_are_named_by_origin(cli):
    Path("new").mkdir()
    Path("new/a.txt").write_text(SPAM)
    Path("new/b.txt").write_text(HAM)
    table = cli.table("predict", "messages.lid", "new", "--origin")
    assert (table["origin"], table["prediction"]) == (["new/a.txt", "new/b.txt"], ["spam", "ham"])


def test_a_column_is_read_under_the_models_name(cli):
    rows = f"id,message\n1,{SPAM}\n2,{HAM}\n"
    assert "no column 'text'" in cli.refusal("predict", "messages.lid", "-", stdin=rows)
    table = cli.table("predict", "messages.lid", "-", "--rename", "message=text", stdin=rows)
    assert table["prediction"] == ["spam", "ham"]


def test_a_stand_in_for_the_text_and_an_empty_column_are_reported(cli):
    result = cli("predict", "messages.lid", "-", "--header", stdin="id\n1\n2\n")
    assert "Taking column 'id' for the model's 'text'" in result.stderr
    pl.read_csv("patients.csv").with_columns(age=None).write_csv("ageless.csv")
    assert "No row has a value in 'age'" in cli("predict", "patients.lid", "ageless.csv").stderr


def test_a_row_gets_the_same_answer_alone(cli):
    header, *rows = Path("patients.csv").read_text().splitlines()
    alone = cli.table("predict", "patients.lid", "-", stdin=f"{header}\n{rows[7]}\n")
    among = cli.table("predict", "patients.lid", "patients.csv")
    assert float(alone["probability"][0]) == pytest.approx(float(among["probability"][7]))


@pytest.mark.parametrize(
    ("name", "header"), [("messages", "text"), ("patients", "age,weight,city,seen")]
)
def test_no_rows_give_a_header(cli, name, header):
    result = cli("predict", f"{name}.lid", "-", "--reasons", 1, stdin=f"{header}\n")
    assert result.stdout == "prediction,probability,reasons\n"


@pytest.mark.parametrize(
    ("name", "read"),
    [("o.csv", pl.read_csv), ("o.jsonl", pl.read_ndjson), ("o.parquet", pl.read_parquet)],
)
def test_the_extension_chooses_the_format(cli, small_batches, name, read):
    assert not cli("predict", "messages.lid", "messages.csv", "-o", name).stdout
    expected = lidstone.load("messages.lid").predict(pl.read_csv("messages.csv"))
    assert read(name)["prediction"].to_list() == expected.tolist()


def test_decisions_change_with_no_refit(cli, untouched):
    def answer(*flags):
        table = cli.table("predict", "messages.lid", "--text", BLAND, *flags)
        return table["prediction"][0], float(table["probability"][0])

    ham, spam = cli.probabilities("messages.lid", "--text", BLAND)
    assert answer("--cost", "spam:ham=1000") == ("spam", spam)
    assert answer("--cost", "ham:spam=1000") == ("ham", ham)
    assert answer("--min-confidence", 0.999) == ("unsure", max(ham, spam))
    assert answer("--prior", "spam=0.999")[0] == "spam"
    assert untouched()


def test_saved_decisions_apply_until_they_are_overridden(cli):
    flags = "--prior", "spam=0.9", "--cost", "spam:ham=9", "--min-confidence", 0.99
    cli("train", "messages.csv", "-o", "m.lid", *flags)
    plain = cli.table("predict", "messages.lid", "messages.csv")
    assert cli.table("predict", "m.lid", "messages.csv") != plain
    assert cli.table("predict", "m.lid", "messages.csv") == cli.table(
        "predict", "messages.lid", "messages.csv", *flags
    )
    undo = "--prior", "learned", "--cost", "none", "--min-confidence", 0
    assert cli.table("predict", "m.lid", "messages.csv", *undo) == plain


def test_labels_may_hold_the_signs_that_options_use(cli):
    lidstone.NaiveBayes().fit(["low", "high"], ["<=50K", "a:b"]).save("m.lid")
    flags = "--cost", "a:b:<=50K=1000", "--prior", "<=50K=0.5"
    assert cli.table("predict", "m.lid", "--text", "low", *flags)["prediction"] == ["a:b"]


def test_a_model_of_an_array_reads_columns_by_position_and_keeps_its_label_type(cli):
    X = np.array([[0.0, 1], [1, 2], [8, 1], [9, 2]])
    lidstone.NaiveBayes(textbook=True).fit(X, [-1, -1, 1, 1]).save("m.lid")
    result = cli("predict", "m.lid", "-", "--output-format", "jsonl", stdin="a,b\n0,1\n9,1\n")
    assert [json.loads(line)["prediction"] for line in result.stdout.splitlines()] == [-1, 1]


def test_a_formula_is_not_passed_through_live(cli):
    table = cli.table("predict", "messages.lid", "--text", "=1+1", "--keep", "text")
    assert table["text"] == ["'=1+1"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.lid messages.csv", "absent.lid: No such file"),
        ("messages.csv messages.lid", "messages.csv is not a Lidstone model"),
        ("messages.lid", "Give DATA"),
        ("patients.lid messages.csv", "no column 'age'"),
        ("patients.lid --text hello", "--text is for a model with one text column"),
        ("patients.lid patients.csv --keep town", "no column 'town'"),
        ("patients.lid patients.csv --rename age=city", "the same name"),
        ("patients.lid patients.csv --prior ill=2", "sum of the priors"),
        ("patients.lid patients.csv -o patients.csv", "part of the input"),
        ("patients.lid patients.csv -o patients.lid", "part of the input"),
        ("patients.lid patients.csv -o absent/o.csv", "Cannot write absent/o.csv"),
        ("patients.lid patients.csv -o o.xlsx", "Cannot write 'excel'"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(cli, untouched, arguments, message):
    assert message in cli.refusal("predict", *arguments.split())
    assert untouched()


@pytest.mark.parametrize(
    "labels",
    [("ham", "thé vert"), ("=1+1", "a,b"), ('"', "-x"), (0, -1), (1.0, 2.0), (True, False)],
)
@pytest.mark.parametrize("options", [(), ("--min-confidence", "0.99")])
def test_texts_are_answered_alike_with_and_without_a_named_format(cli, labels, options):
    texts = ["win cash now", "see you at lunch"]
    lidstone.NaiveBayes(textbook=True).fit(texts, labels).save("m.lid")
    given = [f"--text={text}" for text in [*texts, "", "win " * 99]]
    arguments = "predict", "m.lid", *options, *given
    assert cli(*arguments).stdout == cli(*arguments, "--output-format", "csv").stdout
