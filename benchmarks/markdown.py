"""Figures as Markdown, and their place in the docs."""

import os
import platform
import re
import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

import psutil

from benchmarks.run import Run

DOCS = Path(__file__).parents[1] / "docs"
VERDICTS = {True: "yes", False: "**no**", None: "–"}
_LIBRARIES = (
    "numpy",
    "polars",
    "pandas",
    "fasttext",
    "lightgbm",
    "catboost",
    "onnxruntime",
    "river",
    "pyspark",
)


def table(rows: Sequence[Mapping[str, str]]) -> str:
    """A row for each mapping. Columns that are empty throughout are left out."""
    names = [name for name in dict.fromkeys(n for row in rows for n in row) if _used(name, rows)]
    lines = [names, ["---"] * len(names), *([row.get(n, "") for n in names] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else "No figures."


def _used(name: str, rows: Sequence[Mapping[str, str]]) -> bool:
    return any(row.get(name) for row in rows)


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{_rounded(seconds * scale)} {unit}"


def size(count: float) -> str:
    if count < 1e5:
        return "<0.1 MB"
    return f"{_rounded(count / 1e9)} GB" if count >= 1e9 else f"{_rounded(count / 1e6)} MB"


def times(ratio: float) -> str:
    return f"{_rounded(ratio)}×"


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"


def conditions(run: Run) -> str:
    """The line above every table: hardware, versions, and anything that limits the figures."""
    info = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    libraries = ["lidstone", "numba", "scikit-learn", *(n for n in _LIBRARIES if n in sys.modules)]
    line = (
        f"{models[0] if models else platform.machine()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}. "
        f"Python {platform.python_version()}, "
        f"{', '.join(f'{name} {version(name)}' for name in libraries)}."
    )
    if run.reused:
        line += " Some figures were saved by an earlier run on this machine."
    if run.quick:
        line += " Quick run on tiny inputs: the figures mean nothing."
    return line


def replace(page: Path, name: str, text: str) -> None:
    """Put `text` between the page's `<!-- name -->` and `<!-- /name -->`."""
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, rest = page.read_text(encoding="utf-8").split(start)
    page.write_text(f"{before}{start}\n{text}\n{end}{rest.split(end)[1]}", encoding="utf-8")
