import json
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from core.figures import assert_same_figures
from sklearn import metrics

import lidstone
from lidstone.corpus import streams


def scores(cli, *arguments, stdin=None):
    return json.loads(cli("evaluate", *arguments, "--json", stdin=stdin).stdout)


def test_the_figures_are_scikit_learns(cli, small_batches):
    model, rows = lidstone.load("patients.lid"), lidstone.read("patients.csv").collect()
    y, predicted, proba = rows["label"], model.predict(rows), model.predict_proba(rows)
    found = scores(cli, "patients.lid", "patients.csv", "--positive", "ill")
    expected = {
        "rows": 120,
        "accuracy": metrics.accuracy_score(y, predicted),
        "baseline": (y == "well").mean(),
        "macro_f1": metrics.f1_score(y, predicted, average="macro"),
        "log_loss": metrics.log_loss(y, proba),
        "roc_auc": metrics.roc_auc_score(y == "ill", proba[:, 0]),
        "sensitivity": metrics.recall_score(y, predicted, pos_label="ill"),
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected)
    assert found["confusion"] == metrics.confusion_matrix(y, predicted).tolist()


CONTAINERS = {
    "polars": lambda rows: rows,
    "pandas": pl.DataFrame.to_pandas,
    "lazy": pl.DataFrame.lazy,
    "arrow reader": lambda rows: pa.RecordBatchReader.from_batches(
        rows.to_arrow().schema, rows.to_arrow().to_batches(7)
    ),
    "files": lambda _: lidstone.read("weighted.csv"),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    ("options", "settings", "keywords"),
    [
        ("", {}, {}),
        ("--positive ill", {}, {"positive": "ill"}),
        ("--weight n", {}, {"sample_weight": "n"}),
        ("--prior ill=0.1", {"priors": {"ill": 0.1}}, {}),
        ("--cost ill:well=5", {"costs": {("ill", "well"): 5}}, {}),
        ("--min-confidence 0.8", {"min_confidence": 0.8}, {}),
        (
            "--prior ill=0.1 --cost ill:well=5 --weight n --positive ill",
            {"priors": {"ill": 0.1}, "costs": {("ill", "well"): 5}},
            {"sample_weight": "n", "positive": "ill"},
        ),
    ],
)
def test_python_gives_the_same_figures(
    cli, small_batches, monkeypatch, container, options, settings, keywords
):
    monkeypatch.setattr(streams, "_BATCH_BYTES", 1000)
    rows = pl.read_csv("patients.csv").with_columns(n=pl.int_range(120) % 4 / 2)
    rows.write_csv("weighted.csv")
    expected = scores(cli, "patients.lid", "weighted.csv", *options.split())
    assert not options or expected != scores(cli, "patients.lid", "weighted.csv")
    model = lidstone.load("patients.lid").set_params(**settings)
    assert_same_figures(model.evaluate(CONTAINERS[container](rows), "label", **keywords), expected)


def test_python_takes_labels_and_weights_beside_a_list_own_weights(cli):
    rows = pl.read_csv("messages.csv").with_columns(n=pl.int_range(120) % 3 + 1)
    expected = scores(cli, "messages.lid", "-", "--weight", "n", stdin=rows.write_csv())
    found = lidstone.load("messages.lid").evaluate(*(column.to_list() for column in rows))
    assert_same_figures(found, expected)


def test_python_refuses_what_the_command_does(cli):
    model = lidstone.load("messages.lid")
    with pytest.raises(lidstone.LidstoneError, match=r"^positive.*'eggs'"):
        model.evaluate(["win"], ["spam"], positive="eggs")
    with pytest.raises(lidstone.LidstoneError, match="no labelled rows"):
        model.evaluate(["win"], [None])


def test_the_page_shows_the_same_figures(cli):
    arguments = "patients.lid", "patients.csv", "--cost", "ill:well=5", "--min-confidence", 0.7
    found, page = scores(cli, *arguments), " ".join(cli("evaluate", *arguments).stdout.split())
    (hits, misses), _ = found["confusion"]
    low, high = found["intervals"]["accuracy"]
    for line in (
        f"95% interval Answered {1 - found['unsure']:.1%} (",
        f"unsure Precision {found['accuracy_when_sure']:.1%} (",
        f"Accuracy {found['accuracy']:.1%} ({low:.1%} to {high:.1%})",
        f"Baseline {found['baseline']:.1%}",
        f"Calibration error {found['ece']:.3f}",
        f"Expected cost {found['expected_cost']:.3f}",
        f"Specificity {found['specificity']:.1%}",
        f"ill {found['per_class'][0]['precision']:.1%}",
        f"ill well ill {hits} {misses or '.'}",
    ):
        assert line in page


def test_a_prior_reweights_the_rows(cli, small_batches):
    arguments = "patients.lid patients.csv --positive ill --prior ill=0.02 --cost ill:well=20"
    found = scores(cli, *arguments.split())
    hits, alarms = 0.02 * found["sensitivity"], 0.98 * (1 - found["specificity"])
    assert found["ppv"] == pytest.approx(hits / (hits + alarms))
    assert found["expected_cost"] == pytest.approx(20 * (0.02 - hits) + alarms)
    assert (found["rows"], found["baseline"]) == (120, pytest.approx(0.98))
    assert (
        "reweighted to the prior (ill 2%, well 98%)" in cli("evaluate", *arguments.split()).stderr
    )


def test_costs_move_the_decisions(cli):
    arguments = "patients.lid", "patients.csv", "--positive", "ill"
    plain, wary = scores(cli, *arguments), scores(cli, *arguments, "--cost", "ill:well=50")
    assert wary["sensitivity"] > plain["sensitivity"]
    (_, missed), (alarms, _) = wary["confusion"]
    assert wary["expected_cost"] == pytest.approx((50 * missed + alarms) / 120)


@pytest.mark.parametrize(("classes", "sign"), [(20, "18 19 20"), (77, "commonest 15 of 77")])
def test_the_confusion_of_many_classes_fits_a_screen(cli, classes, sign):
    labels = [f"a_long_name_of_a_class_{k:02}" for k in range(classes)]
    words = [f"word{k}" for k in range(classes)]
    lidstone.NaiveBayes(textbook=True).fit(words, labels).save("m.lid")
    pl.DataFrame({"text": words, "label": labels[1:] + labels[:1]}).write_csv("shifted.csv")
    page = cli("evaluate", "m.lid", "shifted.csv").stdout
    assert sign in " ".join(page.split())
    assert max(map(len, page.splitlines())) <= 130


def test_unlabelled_rows_are_skipped_and_unknown_labels_are_wrong(cli):
    rows = "text,label\nwin cash prize,SPAM\nsee you,\nlunch,eggs\n"
    result = cli("evaluate", "messages.lid", "-", "--json", stdin=rows)
    found = json.loads(result.stdout)
    assert (found["rows"], found["accuracy"], found["unknown_labels"]) == (2, 0.5, 1)
    assert "Skipped 1 row without a label" in result.stderr and "as wrong: 1 row" in result.stderr


def test_weights_count(cli):
    rows = "text,label,n\nwin cash prize,spam,3\nwin cash prize,ham,1\n"
    assert scores(cli, "messages.lid", "-", "--weight", "n", stdin=rows)["accuracy"] == 0.75


def test_the_label_of_a_model_from_python_is_the_column_left_over(cli):
    lidstone.NaiveBayes().fit(["win", "lunch"], [1, 0]).save("m.lid")
    assert scores(cli, "m.lid", "-", stdin="text,junk\nwin,1\nlunch,0\n")["accuracy"] == 1


def test_users_text_is_neither_markup_nor_control_codes(cli):
    labels = ["[bold]a[/red]", "\x1b[2Jb:smile:"]
    pl.DataFrame({"\x1b[1m": ["win cash", "at lunch"], "label": labels}).write_csv("odd.csv")
    for command in ("train odd.csv -o m.lid", "evaluate m.lid odd.csv"):
        page = cli(*command.split()).stdout
        assert "[bold]a[/red]" in page and "\\u001b[2Jb:smile:" in page and "\x1b" not in page


def test_nothing_to_score_is_refused(cli):
    Path("bare.csv").write_text("text,id\nwin cash,1\n")
    assert "no column 'label'" in cli.refusal("evaluate", "messages.lid", "bare.csv")
    assert "no labelled rows" in cli.refusal("evaluate", "messages.lid", "-", stdin="text,label\n")


def test_the_models_label_is_found_however_its_words_are_joined(cli):
    cli("train", "-", "-l", "is_spam", "-o", "m.lid", stdin="text,is_spam\nwin,y\nlunch,n\n")
    assert scores(cli, "m.lid", "-", stdin="text,Is Spam\nwin,y\nlunch,n\n")["accuracy"] == 1


def test_a_rare_class_is_judged_by_its_auc_and_broken_down_by_site(cli, tmp_path):
    rng = np.random.default_rng(0)
    ill = rng.random(2000) < 0.05
    rows = pl.DataFrame({"level": rng.normal(ill * 1.0), "label": ill.astype(int)})
    rows.write_csv(data := tmp_path / "rare.csv")
    page = cli("train", data, "-o", model := tmp_path / "rare.lid").stdout
    assert "ROC AUC" in page
    assert "ranks rows clearly better than chance" in page
    rows.with_columns(site=pl.Series(["north", None] * 1000)).write_csv(data)
    page = " ".join(cli("evaluate", model, data, "--by", "site").stdout.split())
    north, empty = scores(cli, model, data, "--by", "site")["by"]["groups"]
    assert f"north 1,000 {north['roc_auc']:.3f}" in page
    assert f"(empty) 1,000 {empty['roc_auc']:.3f}" in page
    assert "({:.3f} to {:.3f})".format(*north["intervals"]["roc_auc"]) in page
    assert len(scores(cli, model, data, "--by", "level")["by"]["groups"]) == 5
