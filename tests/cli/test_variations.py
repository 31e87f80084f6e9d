"""However a file was saved, it gives the clean file's model and predictions."""

import gzip
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest


def csv(frame, **options):
    return frame.write_csv(**options)


def parquet(frame):
    frame.write_parquet("data.parquet")
    return ["data.parquet"]


def workbook(frame):
    pytest.importorskip("python_calamine")
    frame.write_excel("data.xlsx", worksheet="Data", position="B3")
    return ["data.xlsx", "--sheet", "Data"]


def several_files(frame):
    frame[:50].write_csv("part1.csv")
    frame[50:].select(reversed(frame.columns)).write_csv("part2.csv")
    return ["part*.csv"]


def no_header(frame):
    frame.write_csv("data.csv", include_header=False)
    return ["data.csv", "--names", ",".join(frame.columns)]


def every_option(frame):
    Path("data.dat").write_text("a~b\n" * 2 + csv(frame, separator="~"), "cp850")
    options = "--format csv --separator ~ --no-quote --header --skip-rows 2 --encoding cp850"
    return ["data.dat", *options.split()]


def with_cells(change):
    return lambda frame: csv(frame.with_columns(change))


# Each gives the file's content, or writes files itself and gives the arguments that read them.
VARIATIONS = {
    "tabs": lambda frame: csv(frame, separator="\t"),
    "decimal commas": lambda frame: csv(frame, separator=";", decimal_comma=True),
    "byte-order mark": lambda frame: csv(frame, include_bom=True),
    "utf-16": lambda frame: csv(frame).encode("utf-16"),
    "windows-1252": lambda frame: csv(frame).encode("cp1252"),
    "crlf": lambda frame: csv(frame, line_terminator="\r\n"),
    "all quoted": lambda frame: csv(frame, quote_style="always"),
    "quoted line breaks": with_cells(pl.col("^text$").str.replace(" ", "\n")),
    "title": lambda frame: "Export of March\n\n" + csv(frame),
    "empty rows": lambda frame: csv(frame).replace("\n", "\n\n", 9) + "\n\n",
    "empty columns": lambda frame: csv(frame).replace("\n", ",,\n"),
    "padded cells": with_cells(pl.all().cast(str).str.replace("(.+)", " $1 ")),
    "padded names": lambda frame: csv(frame.rename(lambda name: f" {name} ")),
    "label spellings": with_cells(
        pl.when(pl.int_range(pl.len()) % 9 == 8)
        .then(pl.col("label").str.to_titlecase() + " ")
        .otherwise("label")
    ),
    "full stops": with_cells(
        pl.when(pl.int_range(pl.len()) % 9 == 8).then(pl.col("label") + ".").otherwise("label")
    ),
    "spelled dates": with_cells(pl.col("^seen$").str.to_date().dt.strftime("%d %b %Y")),
    "gzip": lambda frame: gzip.compress(csv(frame).encode()),
    "zstd": lambda frame: pa.compress(csv(frame).encode(), "zstd", asbytes=True),
    "json lines": lambda frame: frame.write_ndjson(),
    "parquet": parquet,
    "workbook": workbook,
    "several files": several_files,
    "no header": no_header,
    "every option": every_option,
}


@pytest.mark.parametrize("name", ["messages", "patients"])
@pytest.mark.parametrize("variation", VARIATIONS)
def test_a_variation_changes_no_prediction(cli, name, variation):
    data = VARIATIONS[variation](pl.read_csv(f"{name}.csv"))
    if not isinstance(data, list):
        Path("data").write_bytes(data if isinstance(data, bytes) else data.encode())
        data = ["data"]
    cli("train", f"{name}.csv", "--textbook", "-o", "clean.lid")
    cli("train", *data, "--label", "label", "--textbook", "-o", "varied.lid")
    expected = pytest.approx(cli.probabilities("clean.lid", f"{name}.csv"))
    assert cli.probabilities("varied.lid", *data) == expected
    assert cli.probabilities("clean.lid", *data) == expected


@pytest.mark.parametrize(
    "command",
    [
        "train patients.csv stray.csv -o out",
        "predict patients.lid patients.csv stray.csv -o out",
        "evaluate patients.lid patients.csv stray.csv",
        "update patients.lid patients.csv stray.csv -o out",
    ],
)
def test_a_stray_word_is_named_by_file_and_row(cli, small_batches, command):
    frame = pl.read_csv("patients.csv", infer_schema=False)
    frame[100, "age"], frame[98, "label"] = "forty", None
    frame.write_csv("stray.csv")
    message = cli.refusal(*command.split())
    assert "stray.csv, row 102, column 'age'" in message and "'forty'" in message
    assert not list(Path().glob("*out*"))


def test_declared_and_usual_blanks_are_missing(cli):
    cli("train", "patients.csv", "--missing", "-999", "-o", "m.lid")
    rows = "".join(f"{age},80,Leeds,2024-05-01\n" for age in ("", "?", "NA", "-999"))
    table = cli.table("predict", "m.lid", "-", stdin="age,weight,city,seen\n" + rows)
    assert len(table["probability"]) == 4 and len(set(table["probability"])) == 1
