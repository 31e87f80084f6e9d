"""The code in the README, the docs and the docstrings runs, and the API reference is current.

A page's blocks run in order, in one namespace, in a folder that holds a copy of examples/.

    ```python            runs
    ```python fragment   is only parsed: it needs something that the page does not provide
    ```output            is what the block before it prints
    ```sh run            runs; other shell blocks do not
"""

import doctest
import importlib
import inspect
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from textwrap import dedent

import pytest
from filelock import FileLock

import lidstone

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^( *)```([^\n]*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
REFERENCE, MARK = ROOT / "docs/api.md", "<!-- The rest is written by: python tests/test_docs.py -->"
MODULES = ["lidstone", "lidstone.plot", "lidstone.report", "lidstone.spark"]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each(PAGES)
def test_the_code_runs(page, tmp_path, monkeypatch, capfd):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    text, namespace, printed = page.read_text("utf-8"), {}, ""
    for block in BLOCK.finditer(text):
        kind, body = block[2], dedent(block[3])
        if kind in ("python", "sh run") and re.search("onnxruntime|encoder[= ]", body):
            pytest.importorskip("onnxruntime")
        if kind.startswith("python"):
            code = compile("\n" * text.count("\n", 0, block.start(3)) + body, str(page), "exec")
            if kind == "python":
                exec(code, namespace)
        elif kind == "sh run":
            # The pages name fixed ports, which another run of the tests may want too.
            with FileLock(Path(tempfile.gettempdir(), f"lidstone-docs-{os.getuid()}.lock")):
                subprocess.run(["sh", "-ec", body], check=True)
        elif kind == "output":
            assert printed == body
        printed = capfd.readouterr().out


@each(PAGES)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", BLOCK.sub("", page.read_text("utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_docstring_examples_run():
    sources = (ROOT / "src").rglob("*.py")
    for path in (path for path in sources if ">>> " in path.read_text("utf-8")):
        name = ".".join(path.relative_to(ROOT / "src").with_suffix("").parts)
        results = doctest.testmod(importlib.import_module(name.removesuffix(".__init__")))
        assert results.attempted and not results.failed, name


def test_the_api_reference_is_current():
    for extra in ("matplotlib", "jinja2", "pyspark"):
        pytest.importorskip(extra)
    assert REFERENCE.read_text("utf-8") == reference(), "run: python tests/test_docs.py"


def public(module):
    names = getattr(module, "__all__", None) or [
        name
        for name, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__ == module.__name__ and name[0] != "_"
    ]
    main_first = sorted(
        names, key=lambda name: (name != "NaiveBayes", name == "LidstoneError", not name.islower())
    )
    return [(name, getattr(module, name)) for name in main_first]


def call(name, function):
    """How to call it, without annotations."""
    parameters = inspect.signature(function).parameters.values()
    plain = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return f"`{name}{inspect.Signature(plain)}`"


def cell(text):
    return " ".join(text.split()).replace("|", r"\|")


def table(titles, rows):
    return "\n".join([f"| {' | '.join(titles)} |", "| --- " * len(titles) + "|", *rows])


def markdown(docstring):
    """A NumPy docstring, with its parameters as a table and its examples as a block."""
    summary, *sections = re.split(r"\n\n(\w+)\n-+\n", docstring)
    parts = [summary]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Parameters":
            entries = re.findall(r"^(\S.*?)(?: : (.*))?\n((?: .*\n?)+)", body, re.MULTILINE)
            rows = [f"| `{name}` | {cell(kind)} | {cell(text)} |" for name, kind, text in entries]
            parts.append(table(["Parameter", "Type", "Meaning"], rows))
        else:
            parts.append(f"```pycon\n{body}\n```" if title == "Examples" else f"{title}: {body}")
    return "\n\n".join(parts)


def members(owner, described):
    """What Lidstone's own classes give it. `described` holds what the page has shown already."""
    found = {}
    for base in (base for base in owner.__mro__ if base.__module__.startswith("lidstone")):
        for name, member in vars(base).items():
            if name[0] != "_" and (callable(member) or isinstance(member, property)):
                found.setdefault(name, member)
    rows, repeated = [], []
    for name, member in sorted(found.items(), key=lambda item: item[0].endswith("_")):
        if member in described:
            repeated.append(f"`{name}`")
        else:
            shown = call(name, member) if callable(member) else f"`{name}`"
            rows.append(f"| {shown} | {cell(inspect.getdoc(member))} |")
    described.update(found.values())
    parts = [table(["Member", "Meaning"], rows)] if rows else []
    return [*parts, f"As above: {', '.join(repeated)}."] if repeated else parts


def reference():
    parts, described = [MARK], set()
    for module in map(importlib.import_module, MODULES):
        parts += [f"## {module.__name__}", inspect.getdoc(module)]
        for name, value in public(module):
            parts.append(f"### {name}")
            parts += [] if value is lidstone.LidstoneError else [call(name, value)]
            parts.append(markdown(inspect.getdoc(value)))
            parts += members(value, described) if hasattr(value, "fit") else []
    return REFERENCE.read_text("utf-8").partition(MARK)[0] + "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    REFERENCE.write_text(reference(), "utf-8")
