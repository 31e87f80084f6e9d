import json
import math
import os
import re
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest

from lidstone.cli import insight

STYLE = re.compile(r"\x1b\[[0-9;]*m")


def on_terminal(cli, *arguments):
    pty = pytest.importorskip("pty")
    screen, device = pty.openpty()
    environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": "80", "NO_COLOR": ""}
    process, shown = cli.spawn(*arguments, stdout=device, env=environment), b""
    os.close(device)
    with suppress(OSError):  # how a terminal says that it was closed
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    errors = process.communicate()[1]
    assert process.returncode == 0, errors
    return shown.decode(), errors


@pytest.mark.parametrize("name", ["messages", "patients"])
def test_piped_evidence_sums_to_the_log_odds(cli, small_batches, monkeypatch, name):
    monkeypatch.setattr(insight, "_EXPLAINED_ROWS", 7)
    lines = pl.read_csv(cli("explain", f"{name}.lid", f"{name}.csv", "--top", 2).stdout_bytes)
    sums = lines.group_by("row", maintain_order=True).agg(pl.sum("evidence"), pl.len())
    expected = cli.table("predict", f"{name}.lid", f"{name}.csv")["probability"]
    assert (sums["row"].to_list(), sums["len"].max()) == (list(range(120)), 4)
    assert [1 / (1 + math.exp(-x)) for x in sums["evidence"]] == pytest.approx(
        list(map(float, expected))
    )


def test_explain_writes_files_and_a_header_for_no_rows(cli):
    cli("explain", "messages.lid", "--text", "win cash", "-o", "why.parquet")
    assert "cash" in pl.read_parquet("why.parquet")["value"]
    Path("none.csv").write_text("text,label\n")
    assert cli.table("explain", "messages.lid", "none.csv")["evidence"] == []
    assert "not a class" in cli.refusal("explain", "messages.lid", "-t", "hi", "--against", "eggs")


def test_a_terminal_colours_words_and_obeys_none_of_them(cli):
    text = "PRIZE [red]cash[/red] mum \x1b]0;title\x07 :smile:"
    shown, _ = on_terminal(cli, "explain", "messages.lid", "--text", text, "--text", "")
    plain = STYLE.sub("", shown)
    assert "PRIZE [red]cash[/red] mum \\u001b]0;title\\u0007 :smile:" in plain
    assert "\x1b" not in plain
    shade = {word: re.search(rf"48;5;(\d+)m{word}", shown)[1] for word in ("PRIZE", "mum")}
    assert int(shade["PRIZE"]) < 200 < int(shade["mum"])  # blue, and orange


def test_a_terminal_shows_bars_for_the_first_rows(cli):
    shown, errors = on_terminal(cli, "explain", "patients.lid", "patients.csv")
    plain = STYLE.sub("", shown)
    assert plain.count("rather than") == 20
    assert "first 20 rows" in errors
    assert re.search(r"age=\d+ +\+\d\.\d\d +│█", plain)
    assert max(map(len, plain.splitlines())) <= 80


def test_inspect_diagnoses_only_with_data(cli):
    assert "Diagnosis" not in (summary := cli("inspect", "patients.lid").stdout)
    assert "city=Besançon" in summary
    assert "Diagnosis, on 120 rows" in cli("inspect", "patients.lid", "patients.csv").stdout
    found = json.loads(cli("inspect", "messages.lid", "messages.csv", "--json", "--top", 2).stdout)
    assert [item["label"] for item in found["telling"]] == ["ham", "ham", "spam", "spam"]
    assert found["diagnosis"]["learned"]


def test_inspect_places_a_bad_cell(cli):
    frame = pl.read_csv("patients.csv", infer_schema=False)
    frame.with_columns(frame["age"].scatter(50, "old")).write_csv("bad.csv")
    assert "bad.csv, row 52" in cli.refusal("inspect", "patients.lid", "bad.csv")


def test_samples_are_seeded_and_can_be_learned(cli, monkeypatch):
    monkeypatch.setattr(insight, "_SAMPLED_CELLS", 50)
    first, again = (cli.table("sample", "patients.lid", "-n", 30, "--seed", 1) for _ in range(2))
    assert first == again
    assert list(first) == pl.read_csv("patients.csv").columns
    assert len(set(first["weight"])) > 15
    assert set(cli.table("sample", "messages.lid", "--label", "spam")["label"]) == {"spam"}
    assert cli.table("sample", "messages.lid", "-n", 0) == {"text": [], "label": []}
    cli("sample", "patients.lid", "-n", 30, "-o", "more.csv")
    assert "Learned 30 rows" in cli("update", "patients.lid", "more.csv").stderr


@pytest.mark.parametrize("name", ["messages", "patients"])
@pytest.mark.parametrize("command", ["explain", "inspect", "sample"])
def test_nothing_heavy_is_imported(cli, command, name):
    prelude = "import sys; sys.modules.update(sklearn=None, scipy=None, pandas=None)"
    data = [] if command == "sample" else [f"{name}.csv"]
    process = cli.spawn(command, f"{name}.lid", *data, prelude=prelude)
    errors = process.communicate()[1]
    assert process.returncode == 0, errors
