"""What people read: messages, tables and progress. Users' text is never markup or control codes."""

import json
import shlex
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import typer

from lidstone.files.terminal import printable
from lidstone.files.terminal import shown as shown

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

_COLOURS = {"Error": "red", "Warning": "yellow"}
_FLAGS = {"kinds": "kind", "ngram_range": "ngrams", "priors": "prior", "costs": "cost"}
# Other flags have their setting's name.
_FLAGS |= {"n_jobs": "jobs", "random_state": "seed", "groups": "group"}


def say(message: str, kind: str = "") -> None:
    """A message on standard error. `kind` is "Error", "Warning" or nothing."""
    prefix = typer.style(f"{kind}: ", fg=_COLOURS[kind], bold=True) if kind else ""
    typer.echo(prefix + printable(message), file=sys.stderr)


def flag(name: str, value: object = None) -> str:
    """A setting as it is typed on the command line."""
    option = "--" + "no-" * (value is False) + _FLAGS.get(name, name).replace("_", "-")
    if value is None or isinstance(value, bool):
        return option
    if isinstance(value, dict):
        value = [f"{key}={item}" for key, item in value.items()]
    items = value if isinstance(value, list) else [value]
    return " ".join(f"{option} {shlex.quote(str(item))}" for item in items)


def print_json(value: object) -> None:
    # ASCII is valid in any encoding, and safe on a terminal.
    print(json.dumps(value, indent=2, default=str))


def console() -> Console:
    """Standard output. Into a file or a pipe, no line is wrapped or cut."""
    from rich.console import Console

    class Piped(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError

    width = None if sys.stdout.isatty() else 10_000
    return Piped(markup=False, emoji=False, highlight=False, width=width)


def table(
    headers: Sequence[str] | None, rows: Iterable[Sequence[str | Text]], align: str = "<"
) -> Table:
    """A plain table. `align` has < or > for each column, and its last stands for the rest."""
    from rich.table import Table
    from rich.text import Text

    cells = [[Text(printable(c)) if isinstance(c, str) else c for c in row] for row in rows]
    grid = Table(box=None, pad_edge=False, show_header=headers is not None)
    for at, header in enumerate(headers or [""] * max(map(len, cells), default=0)):
        left = align[min(at, len(align) - 1)] == "<"
        title = Text(printable(header))
        grid.add_column(title, justify="left" if left else "right", overflow="fold")
    for row in cells:
        grid.add_row(*row)
    return grid


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def decimal(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def amount(weight: float) -> str:
    """A number of rows, which weights may have made fractional."""
    return f"{weight:,.2f}".removesuffix(".00")


def counted(count: int, noun: str) -> str:
    """As in "1 row" and "1,200 classes"."""
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def listed(items: Sequence[str], most: int = 6) -> str:
    rest = len(items) - most
    return ", ".join(items) if rest <= 1 else f"{', '.join(items[:most])} and {rest:,} more"
