import io
import os
import sys
from pathlib import Path

import polars as pl
import pytest

from lidstone.errors import LidstoneError
from lidstone.files import atomic, printable, read, writer

FRAME = pl.DataFrame({"text": ['a, "b"\nc', None], "label": ["-1", "001"]})


@pytest.mark.parametrize(
    "name", ["a.csv", "a.TSV", "a.jsonl", "a.parquet", "a.csv.gz", "a.jsonl.zst"]
)
def test_batches_are_read_back(tmp_path, name):
    with writer(tmp_path / name) as write:
        write(FRAME), write(FRAME)
    assert read(tmp_path / name).collect().equals(pl.concat([FRAME, FRAME]))


def test_formulas_are_defused_and_numbers_stay(capfd):
    live, inert = ["=A1", "+A1", "-1+2", "@x", " =A1"], ["-1", "+2.5e3", "-5%", "-", "a=b"]
    frame = pl.DataFrame({"=name": live + inert})
    with writer(None) as write:
        write(frame)
    assert capfd.readouterr().out.splitlines() == [f"'{cell}" for cell in ["=name", *live]] + inert
    assert frame.columns == ["=name"]


def test_csv_holds_nested_cells_as_json(capfd):
    with writer(None) as write:
        write(pl.DataFrame({"tags": [[1, 2]], "raw": [b"\xff"]}))
    assert capfd.readouterr().out == 'tags,raw\n"[1, 2]",ff\n'


def test_a_terminal_gets_no_control_sequence(monkeypatch):
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(Terminal()))
    with writer(None) as write:
        write(pl.DataFrame({"text": ["\x1b[2J"]}))
    assert sys.stdout.buffer.getvalue() == b"text\n\\u001b[2J\n"
    with pytest.raises(LidstoneError, match="terminal"), writer(None, format="parquet"):
        pass


def test_printable():
    assert printable("é\t\n\r\x9b\u202e") == "é\t\n\\u000d\\u009b\\u202e"


def test_an_input_is_never_overwritten(make, tmp_path):
    path, link = make("kept", "in/data.csv"), tmp_path / "link.csv"
    link.symlink_to(path)
    for output, given in [(path, path), (link, path), (path, path.parent)]:
        with (
            pytest.raises(LidstoneError, match="part of the input"),
            writer(output, inputs=[given]),
        ):
            pass
    assert path.read_text() == "kept"


@pytest.mark.parametrize("name", ["old.csv", "old.parquet"])
def test_a_failure_leaves_the_old_file_and_nothing_else(make, tmp_path, name):
    path = make("old", name)
    with pytest.raises(KeyboardInterrupt), writer(path) as write:
        write(FRAME)
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_atomic_keeps_permissions_and_links(make, tmp_path):
    path, link = make("old"), tmp_path / "link"
    path.chmod(0o640)
    link.symlink_to(path)
    with atomic(link) as file:
        file.write(b"new")
        assert path.read_text() == "old"
    assert link.is_symlink()
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o640)


def test_atomic_writes_into_a_pipe_without_replacing_it(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as other_end:
        with atomic(pipe) as file:
            file.write(b"new")
        assert other_end.read() == b"new"
    assert pipe.is_fifo()


@pytest.mark.parametrize("name", ["missing/a.csv", "a.xlsx", "."])
def test_an_impossible_output_is_refused(tmp_path, name):
    with pytest.raises(LidstoneError, match="Cannot write"), writer(Path(tmp_path, name)):
        pass
