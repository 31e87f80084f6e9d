"""Options that commands share. A parameter typed as one of these classes stands for its fields."""

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from lidstone.cli.terminal import flag
from lidstone.errors import LidstoneError
from lidstone.kernels.threads import usable_cores

_NUMBER = r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?"


def _limit_threads(jobs: int | None) -> int | None:
    """Polars and BLAS size their own pools, once, when they are imported."""
    if jobs == 0:
        raise BadParameter("give 1 or more, or -1 for all cores.")
    threads = jobs if jobs and jobs > 0 else usable_cores()
    if threads < (os.cpu_count() or 1) and "numpy" not in sys.modules:
        for variable in ("POLARS_MAX_THREADS", "OMP_NUM_THREADS"):
            os.environ.setdefault(variable, str(threads))
    return jobs


ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
NewModelFile = Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")]
Output = Annotated[
    Path | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Write to this .csv, .tsv, .jsonl or .parquet file, not to standard output.",
    ),
]
OutputFormat = Annotated[
    str | None,
    Option(metavar="FORMAT", help="csv, tsv, jsonl or parquet, whatever the output's name."),
]
By = Annotated[
    str | None,
    Option(metavar="COLUMN", help="Break the figures down by a column, such as a site or a date."),
]
RowCount = Annotated[int, Option("--rows", "-n", metavar="N", min=0, help="How many rows.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Jobs = Annotated[
    int | None,
    Option(
        "--jobs", "-j", metavar="N", callback=_limit_threads, help="Threads. All cores by default."
    ),
]

_reading = partial(Option, rich_help_panel="Reading DATA")
_labels = partial(Option, rich_help_panel="Labels")
_decisions = partial(Option, rich_help_panel="Decisions")


@dataclass
class Data:
    """DATA or --text, and how to read it. `inputs.opened` does."""

    paths: Annotated[
        list[str] | None,
        Argument(metavar="DATA", help="Files, globs, folders, or - for standard input."),
    ] = None
    texts: Annotated[
        list[str] | None,
        Option("--text", "-t", metavar="TEXT", help="A text in place of DATA. Repeatable."),
    ] = None
    format: Annotated[
        str | None,
        _reading(
            "--format",
            metavar="FORMAT",
            help="csv, tsv, spaces, hive, arff, lines, fasttext, jsonl, parquet, excel, text, "
            "mail or mbox.",
        ),
    ] = None
    separator: Annotated[
        str | None, _reading(metavar="CHAR", help="The character between cells, or tab.")
    ] = None
    quote: Annotated[
        bool | None, _reading("--quote/--no-quote", help="Whether quotes enclose cells.")
    ] = None
    header: Annotated[
        bool | None, _reading("--header/--no-header", help="Whether a row names the columns.")
    ] = None
    names: Annotated[str | None, _reading(metavar="A,B,...", help="Names for the columns.")] = None
    skip_rows: Annotated[int | None, _reading(metavar="N", help="Rows above the table.")] = None
    encoding: Annotated[
        str | None, _reading(metavar="NAME", help="Such as utf-8, utf-16 or cp1252.")
    ] = None
    sheet: Annotated[
        str | None, _reading(metavar="NAME", help="A workbook's sheet, by name or number.")
    ] = None
    rename: Annotated[
        list[str] | None,
        _reading(metavar="OLD=NEW", help="Read a column under the model's name. Repeatable."),
    ] = None
    encoder: Annotated[
        str | None,
        _reading(
            metavar="NAME",
            help="A sentence encoder to read texts with too: a name on the Hugging Face hub, or a "
            "folder. After training, only to say where the same one now is.",
        ),
    ] = None


@dataclass
class Labelling:
    """Where rows get their labels, weights, groups and times."""

    label: Annotated[
        str | None,
        _labels(
            "--label",
            "-l",
            metavar="COLUMN",
            help="The column of classes. By default the model's, or the one named label.",
        ),
    ] = None
    as_labels: Annotated[
        list[str] | None,
        _labels(
            "--as",
            metavar="LABEL",
            help="Give every row this label. Without DATA, standard input is read. "
            "Repeatable, if a row has several.",
        ),
    ] = None
    weight: Annotated[
        str | None, _labels(metavar="COLUMN", help="A column that says how much each row counts.")
    ] = None
    group: Annotated[
        str | None,
        _labels(metavar="COLUMN", help="A column, such as a patient, whose rows belong together."),
    ] = None
    order: Annotated[
        str | None,
        _labels(metavar="COLUMN", help="A column of times. The estimate is from the latest rows."),
    ] = None
    label_separator: Annotated[
        str | None,
        _labels(
            metavar="CHAR",
            help="What stands between a row's labels, as in billing;urgent. A model remembers it.",
        ),
    ] = None
    exact_labels: Annotated[
        bool, _labels("--exact-labels", help="Take each spelling of a label as its own class.")
    ] = False

    @property
    def columns(self) -> dict[str, str | None]:
        """Those that are neither the label nor features."""
        return {"--weight": self.weight, "--group": self.group, "--order": self.order}

    def __post_init__(self) -> None:
        if self.as_labels and self.label is not None:
            raise LidstoneError("Give --label or --as, not both.")
        if not all(map(str.strip, self.as_labels or ())):
            raise LidstoneError("--as needs a label, and was given an empty one.")


@dataclass
class Decisions:
    """How probabilities become answers. `models.load` applies them, with no refit."""

    priors: Annotated[
        list[str] | None,
        _decisions(
            "--prior",
            metavar="LABEL=SHARE",
            help="A class's share where the model is used, as 0.02 or 2%; other classes share "
            "the rest. Repeatable. Or the word uniform, or learned.",
        ),
    ] = None
    costs: Annotated[
        list[str] | None,
        _decisions(
            "--cost",
            metavar="TRUE:PREDICTED=COST",
            help="The cost of a mistake; others cost 1. The least expected cost decides. "
            "Repeatable. Or the word none.",
        ),
    ] = None
    min_confidence: Annotated[
        float | None,
        _decisions(metavar="P", min=0, max=1, help="Answer unsure if no class is this probable."),
    ] = None
    min_precision: Annotated[
        float | None,
        _decisions(
            metavar="P",
            help="Answer unsure for as few rows as leave this share of the answers right.",
        ),
    ] = None
    min_sensitivity: Annotated[
        float | None,
        _decisions(metavar="P", help="Of two classes: find this share of the positive rows."),
    ] = None
    positive: Annotated[
        str | None,
        _decisions(
            metavar="LABEL", help="Of two classes, the one to detect. By default the later one."
        ),
    ] = None
    min_typicality: Annotated[
        float | None,
        _decisions(
            metavar="P",
            help="Answer unsure for a row whose typicality is below this.",
        ),
    ] = None

    def __post_init__(self) -> None:
        for name in ("min_precision", "min_sensitivity", "min_typicality"):
            if not 0 <= (getattr(self, name) or 0) < 1:
                raise LidstoneError(
                    f"{flag(name)} must be from 0 to below 1, such as 0.95 or 0.05."
                )
        if self.min_precision and self.min_sensitivity:
            raise LidstoneError("Give --min-precision or --min-sensitivity, not both.")
        # A slip is better refused before training than after.
        self.shares()
        self.mistakes()

    def shares(self) -> list[tuple[str, float]]:
        given = [] if self.priors in (["uniform"], ["learned"]) else self.priors
        form = "--prior LABEL=SHARE, as in spam=0.2"
        return [
            (name, float(n.removesuffix("%")) / (100 if n.endswith("%") else 1))
            for name, n in assignments(given, form, value=rf"{_NUMBER}\s*%?")
        ]

    def mistakes(self) -> list[tuple[str, float]]:
        given = [] if self.costs == ["none"] else self.costs
        form = "--cost TRUE:PREDICTED=COST, as in ham:spam=10"
        return [(name, float(n)) for name, n in assignments(given, form, ".+:.+", _NUMBER)]


def assignments(
    given: list[str] | None, form: str, name: str = ".+", value: str = "[^=]+"
) -> Iterator[tuple[str, str]]:
    """Both sides of each NAME=VALUE. The name may hold = too, as the label <=50K does."""
    for item in given or ():
        if not (sides := re.fullmatch(rf"({name})=\s*({value})", item.strip())):
            raise LidstoneError(f"Write {form}, not {item!r}.")
        yield sides[1].strip(), sides[2]
