"""docs/cli.md ends with a reference made from the app. Run this file to write it again."""

import inspect
import re
import shlex
from collections import defaultdict
from pathlib import Path

import pytest
from typer.main import get_command

import lidstone
from lidstone.cli.app import app

PAGE = Path(__file__).parents[2] / "docs" / "cli.md"
MARK = "<!-- The rest is written by: python tests/cli/test_reference.py -->\n"
COMMANDS = get_command(app).commands


def options(command):
    return [p for p in command.params if p.param_type_name == "option"]


def described(command):
    """The command's description, and its examples."""
    description, examples = re.split(r"\n\nExamples?:\n", inspect.cleandoc(command.help))
    return description, [line.strip() for line in examples.splitlines()]


def panels(command):
    rows = defaultdict(str)
    for option in options(command):
        names = ", ".join(option.opts + option.secondary_opts)
        usage = f"`{names} {option.metavar}`" if option.metavar else f"`{names}`"
        meaning = option.help + " Required." * option.required
        rows[option.rich_help_panel] += f"| {usage} | {meaning} |\n"
    return rows


def table(rows):
    return f"| Option | Meaning |\n| --- | --- |\n{rows}"


def reference():
    every = [panel for command in COMMANDS.values() for panel in panels(command).items()]
    shared = {title: rows for title, rows in every if title and every.count((title, rows)) > 1}
    parts = []
    for name, command in COMMANDS.items():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        usage = " ".join(p.metavar + "..." * (p.nargs != 1) for p in arguments)
        description, examples = described(command)
        own = {t: rows for t, rows in panels(command).items() if shared.get(t) != rows}
        links = [f"[{t}](#{t.lower().replace(' ', '-')})" for t in panels(command) if t not in own]
        parts += [f"## {name}\n", f"`lidstone {name} {usage}`\n", f"{description}\n"]
        parts += ["```sh\n" + "\n".join(examples) + "\n```\n", table("".join(own.values()))]
        parts += [f"Shared options: {', '.join(links)}.\n"] * bool(links)
    parts.append("## Shared options\n")
    parts += [f"### {title}\n\n{table(rows)}" for title, rows in shared.items()]
    return PAGE.read_text("utf-8").partition(MARK)[0] + "\n".join([MARK, *parts])


def test_the_reference_is_current():
    assert PAGE.read_text("utf-8") == reference(), "run: python tests/cli/test_reference.py"


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples_that_parse(cli, name):
    assert f"lidstone {name}" in cli(name, "--help").stdout
    _, examples = described(COMMANDS[name])
    for example in examples:
        words = shlex.split(re.split(r" [<>|] ", example[example.index(f"lidstone {name}") :])[0])
        assert COMMANDS[name].make_context(name, words[2:]).params


def test_every_flag_that_a_message_or_the_data_page_names_exists():
    flags = {f for c in COMMANDS.values() for o in options(c) for f in o.opts + o.secondary_opts}
    paths = [*Path(lidstone.__file__).parent.rglob("*.py"), PAGE, PAGE.with_name("data.md")]
    named = {
        f
        for p in paths
        for f in re.findall(r"(?<![\w-])--[a-z][a-z-]++(?!:\S)", p.read_text("utf-8"))
    }
    assert named - flags <= {"--help", "--version"}


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
