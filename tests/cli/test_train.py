import json
import tarfile
from datetime import date
from pathlib import Path

import polars as pl
import pytest

import lidstone


def test_the_summary_says_what_was_read_and_what_to_expect(cli):
    result = cli("train", "patients.csv", "--label", "label", "-o", "m.lid")
    estimate = lidstone.load("m.lid").estimate_
    low, high = estimate["intervals"]["accuracy"]
    summary = " ".join(result.stdout.split())
    for part in ("120 rows", "2 classes well", "3 histogram age, weight, seen", "1 ignored id"):
        assert part in summary
    assert f"Accuracy {estimate['accuracy']:.1%} ({low:.1%} to {high:.1%})" in summary
    assert "Ignoring column 'id'" in result.stderr


@pytest.mark.parametrize("name", ["messages", "patients"])
def test_python_and_the_command_line_make_the_same_model(cli, name):
    model = lidstone.NaiveBayes().fit(lidstone.read(f"{name}.csv"), "label")
    model.save("python.lid")
    expected = model.predict_proba(lidstone.read(f"{name}.csv")).T.ravel()
    assert cli.probabilities("python.lid", f"{name}.csv") == pytest.approx(expected)
    assert cli.probabilities(f"{name}.lid", f"{name}.csv") == pytest.approx(expected)


def test_the_textbook_model_gives_the_textbooks_answer(cli):
    Path("china.txt").write_text(
        "__label__china Chinese Beijing Chinese\n__label__china Chinese Chinese Shanghai\n"
        "__label__china Chinese Macao\n__label__other Tokyo Japan Chinese\n"
    )
    cli("train", "china.txt", "--textbook", "-o", "m.lid")
    china, _ = cli.probabilities("m.lid", "--text", "Chinese Chinese Chinese Tokyo Japan")
    assert china == pytest.approx(0.689759, abs=1e-6)


@pytest.mark.parametrize(
    ("flags", "setting", "value"),
    [
        ("--textbook --alpha 0.5", "alpha", 0.5),
        ("--textbook --alpha auto", "alpha", "auto"),
        ("--refine", "refine", True),
        ("--kind text=categorical", "kinds", {"text": "categorical"}),
        ("--ngrams 1-3", "ngram_range", (1, 3)),
        ("--char-ngrams 3,5", "char_ngrams", (3, 5)),
        ("--min-df 2", "min_df", 2),
        ("--max-features 100", "max_features", 100),
        ("--missing -999 --missing x", "missing", ("-999", "x")),
        ("--seed 7", "random_state", 7),
        ("--jobs 1", "n_jobs", 1),
        ("--prior spam=0.1", "priors", {"spam": 0.1}),
        ("--prior spam=2%", "priors", {"spam": 0.02}),
        ("--prior uniform", "priors", "uniform"),
        ("--cost ham:spam=9", "costs", {("ham", "spam"): 9}),
        ("--min-confidence 0.8", "min_confidence", 0.8),
    ],
)
def test_each_setting_has_a_flag(cli, flags, setting, value):
    cli("train", "messages.csv", "-o", "m.lid", *flags.split())
    saved = lidstone.load("m.lid").get_params()[setting]
    assert (tuple(saved) if isinstance(saved, list) else saved) == value


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--label lable", "The nearest: 'label'"),
        ("--label id", "looks like an identifier"),
        ("--label weight", "looks like a measurement"),
        ("--label label --as ill", "--label or --as"),
        ("--alpha 2", "--alpha needs --textbook"),
        ("--textbook --alpha much", "--alpha must be a number"),
        ("--textbook --refine", "--refine or --textbook"),
        ("--refine", "no column is text"),
        ("--kind age", "--kind COLUMN=KIND"),
        ("--kind age=tall", "'tall' is no kind"),
        ("--kind aeg=gaussian", "The nearest: 'age'"),
        ("--ngrams two", "--ngrams MIN-MAX"),
        ("--ngrams 3-1", "--ngrams must be"),
        ("--prior ill=lots", "--prior LABEL=SHARE"),
        ("--prior sick=0.1", "'sick' is not a class"),
        ("--cost ill=3", "--cost TRUE:PREDICTED=COST"),
        ("--weight city", "patients.csv, row 2"),
        ("--like messages.csv", "not a Lidstone model"),
        ("--text hello", "DATA or --text"),
        ("absent.csv", "No file or folder matches"),
        ("~nobody-here/a.csv", "No file or folder matches"),
        ("--missing \udcff", "not valid text"),
        ("-o patients.csv", "part of the input"),
        ("--like patients.lid -o patients.lid", "part of the input"),
        ("-o absent/m.lid", "there is no folder"),
        ("-o .", "Name a file"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(cli, untouched, flags, message):
    assert message in cli.refusal("train", "patients.csv", "-o", "m.lid", *flags.split())
    assert untouched()


def test_without_a_label_the_columns_are_listed(cli):
    message = cli.refusal("train", "-", "-o", "m.lid", stdin="a,kind\n1,x\n2,y\n3,x\n")
    assert "--label" in message and "'a', 'kind'" in message


def test_a_weight_counts_like_copies(cli):
    frame = pl.read_csv("messages.csv")
    frame.with_columns(times=pl.int_range(pl.len()) % 2 * 2).write_csv("weighted.csv")
    pl.concat([frame[1::2]] * 2).write_csv("copied.csv")
    cli("train", "weighted.csv", "--weight", "times", "--textbook", "-o", "a.lid")
    cli("train", "copied.csv", "--textbook", "-o", "b.lid")
    expected = cli.probabilities("b.lid", "messages.csv")
    assert cli.probabilities("a.lid", "messages.csv") == pytest.approx(expected)


def test_spellings_of_a_label_are_one_class_unless_they_are_exact(cli):
    rows = "text,label\nwin a prize,spam\nfree cash,spam\nwin cash,Spam \nat lunch,ham\nhm,\n"
    notices = cli("train", "-", "-o", "m.lid", stdin=rows).stderr
    assert lidstone.load("m.lid").classes_.tolist() == ["ham", "spam"]
    assert "--exact-labels" in notices and "Skipped 1 row without a label" in notices
    cli("train", "-", "-o", "m.lid", "--exact-labels", stdin=rows)
    assert lidstone.load("m.lid").classes_.tolist() == ["Spam", "ham", "spam"]


def test_a_class_called_none_does_not_take_the_unlabelled_rows(cli):
    cli("train", "-", "-o", "m.lid", stdin="dose,label\n1,None\n2,None\n3,\n8,Mild\n")
    cli("update", "m.lid", "-", stdin="dose,label\n4,\n")
    model = lidstone.load("m.lid")
    assert (model.classes_.tolist(), model.class_count_.tolist()) == (["Mild", "None"], [1, 2])


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([True, False], [False, True]),
        ([b"a", b"b"], ["a", "b"]),
        ([date.min, None], ["0001-01-01"]),
    ],
)
def test_typed_labels_from_parquet(cli, labels, classes):
    pl.DataFrame({"size": [1, 2], "label": labels}).write_parquet("typed.parquet")
    cli("train", "typed.parquet", "-o", "m.lid")
    assert lidstone.load("m.lid").classes_.tolist() == classes


def test_batches_and_threads_do_not_change_the_counts(cli, request):
    cli("train", "patients.csv", "--textbook", "-j", 1, "-o", "whole.lid")
    request.getfixturevalue("small_batches")
    cli("train", "patients.csv", "--textbook", "-j", 2, "-o", "batched.lid")
    expected = cli.probabilities("whole.lid", "patients.csv")
    assert cli.probabilities("batched.lid", "patients.csv") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("path", "flags", "rows", "least"),
    [
        ("sms-spam/raw/spam.csv", "--label v1", 5572, 0.98),
        ("sms-spam/raw/SMSSpamCollection", "--label column_1", 5574, 0.98),
        ("bank-marketing/bank-additional-full.csv", "--label y", 41188, 0.9),
        ("titanic/train.csv", "--label Survived", 891, 0.78),
    ],
)
def test_public_files_train_unchanged(cli, data, path, flags, rows, least):
    assert f"Learned {rows:,} rows" in cli("train", data / path, *flags.split(), "-o", "m").stdout
    assert lidstone.load("m").estimate_["accuracy"] > least
    assert len(cli.table("predict", "m", data / path)["prediction"]) == rows


def test_folders_of_raw_mail_train_unchanged(cli, data):
    with tarfile.open(data / "spamassassin/raw/messages.tar.gz") as archive:
        archive.extractall("mail", filter="data")
    folder = next(Path("mail").rglob("spam")).parent
    assert "Learned 600 rows" in cli("train", folder, "-o", "m.lid").stdout
    assert lidstone.load("m.lid").estimate_["accuracy"] > 0.95
    assert json.loads(cli("evaluate", "m.lid", folder, "--json").stdout)["rows"] == 600


@pytest.mark.parametrize(("other", "classes"), [("b", ["a", "b"]), ("+", ["+", "-", "a"])])
def test_a_dash_is_no_label_except_beside_a_plus(cli, other, classes):
    cli("train", "-", "-o", "m.lid", stdin=f"text,label\nwin,a\nlunch,{other}\nsoon,-\n")
    assert lidstone.load("m.lid").classes_.tolist() == classes


def test_the_summary_says_when_a_model_is_no_better_than_the_baseline(cli):
    noise = "x,label\n" + "".join(f"{n // 2 % 5},{'ab'[n % 2]}\n" for n in range(200))
    assert "not clearly more accurate" in cli("train", "-", "-o", "m.lid", stdin=noise).stdout
    assert "not clearly" not in cli("train", "messages.csv", "-o", "m.lid").stdout


def test_groups_and_order_are_named_by_column(cli):
    rows = pl.read_csv("patients.csv").with_columns(ward=pl.int_range(pl.len()) % 40)
    rows.write_csv("wards.csv")
    cli("train", "wards.csv", "--group", "ward", "--order", "seen", "-o", "wards.lid")
    model = lidstone.load("wards.lid")
    assert not {"ward", "seen"} & set(model.kinds_)
    assert "latest rows" in model.estimate_note_
