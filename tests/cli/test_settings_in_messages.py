"""A message names a setting as the interface in use spells it."""

from pathlib import Path

import pytest

import lidstone
from lidstone.cli.terminal import flag
from lidstone.errors import LidstoneError, setting


@pytest.mark.parametrize(
    ("name", "value", "python", "command_line"),
    [
        ("skip_rows", None, "`skip_rows`", "--skip-rows"),
        ("separator", ";", "separator=';'", "--separator ';'"),
        ("header", True, "header=True", "--header"),
        ("quote", False, "quote=False", "--no-quote"),
        ("kinds", {"a b": "text"}, "kinds={'a b': 'text'}", "--kind 'a b=text'"),
        ("missing", ["x", 0], "missing=['x', 0]", "--missing x --missing 0"),
    ],
)
def test_spellings(name, value, python, command_line):
    assert (setting(name, value), flag(name, value)) == (python, command_line)


def test_each_interface_gets_its_own_and_the_users_text_stays(cli):
    Path(name := "`quote` --no-quote quote=False.csv").write_text('text,label\na,"open\nb,x\n')
    line = cli.refusal("train", name, "-o", "m.lid")
    assert name in line and "give --no-quote if" in line
    with pytest.raises(LidstoneError, match="give quote=False if") as caught:
        lidstone.read(name).collect()
    assert name in str(caught.value)


def test_the_python_remedy_for_merged_labels_works(cli, caplog):
    Path("cases.csv").write_text("size,label\n" + "1,ab\n2,AB\n3,cd\n" * 5)
    assert "pass --exact-labels." in cli("train", "cases.csv", "-o", "m.lid").stderr
    assert len(lidstone.NaiveBayes().fit(lidstone.read("cases.csv"), "label").classes_) == 2
    assert "pass a frame, such as lidstone.read(...).collect()." in caplog.text
    model = lidstone.NaiveBayes().fit(lidstone.read("cases.csv").collect(), "label")
    assert len(model.classes_) == 3
