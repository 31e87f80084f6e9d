"""Targets and typicality mean on the command line what they mean in Python."""

import polars as pl
import pytest
from core.made_up import tickets

from lidstone import load

ROWS = tickets(1500).with_columns(
    label=pl.when(pl.col("label") == "fraud").then(pl.lit("fraud")).otherwise(pl.lit("other"))
)
NEW = tickets(400, seed=1).drop("label")


@pytest.fixture
def trained(cli):
    ROWS.write_csv("rows.csv")
    NEW.write_csv("new.csv")
    return lambda *options: cli("train", "rows.csv", "-o", "m.lid", *options)


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("--min-precision 0.98", {"min_precision": 0.98}),
        ("--min-sensitivity 0.95 --positive fraud", {"min_sensitivity": 0.95, "positive": "fraud"}),
        ("--min-typicality 0.1", {"min_typicality": 0.1}),
    ],
)
def test_a_setting_is_saved_or_given_for_one_run(cli, trained, options, settings):
    trained()
    plain = load("m.lid").predict(NEW).tolist()
    expected = load("m.lid").set_params(**settings).predict(NEW).tolist()
    assert expected != plain
    assert cli.table("predict", "m.lid", "new.csv", *options.split())["prediction"] == expected
    trained(*options.split())
    assert cli.table("predict", "m.lid", "new.csv")["prediction"] == expected


def test_train_says_what_a_target_costs(trained):
    result = trained("--min-sensitivity", 0.9, "--positive", "fraud")
    assert f"the specificity is about {load('m.lid').target_['specificity']:.0%}" in result.output


def test_typicality_is_a_column(cli, trained):
    trained()
    ranks = cli.table("predict", "m.lid", "new.csv", "--typicality")["typicality"]
    assert list(map(float, ranks)) == pytest.approx(load("m.lid").typicality(NEW), abs=2e-3)


def test_a_percentage_is_refused_by_its_flag(cli):
    result = cli.refusal("predict", "messages.lid", "messages.csv", "--min-precision", 95)
    assert "--min-precision" in result
