"""`lidstone predict`."""

import re
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lidstone.cli.options import Data, Decisions, Jobs, ModelFile, Output, OutputFormat
from lidstone.files import atomic, refuse_overwrite
from lidstone.lazy import pl

if TYPE_CHECKING:
    from lidstone.model.model import Model

_columns = partial(Option, rich_help_panel="More columns")
_STANDARD_OUTPUT = Path("/dev/stdout")
# Cells that CSV holds just as Python prints them: no quotes, formulas or exponents.
_PLAIN = {str: r"\w[\w ./:&+-]*", int: r"-?\d+", float: r"-?\d+\.\d+"}


@dataclass
class Extras:
    keep: Annotated[
        list[str] | None,
        _columns("--keep", "-k", metavar="COLUMN", help="Pass a column through. Repeatable."),
    ] = None
    keep_all: Annotated[bool, _columns("--keep-all", help="Pass every column through.")] = False
    origin: Annotated[
        bool, _columns("--origin", help="Each row's file, and its row or message there.")
    ] = False
    probabilities: Annotated[
        bool, _columns("--probabilities", "-p", help="Each class's probability, as p_LABEL.")
    ] = False
    top: Annotated[
        int | None,
        _columns(metavar="K", min=1, help="The likeliest classes, as label_1, probability_1, ..."),
    ] = None
    typicality: Annotated[
        bool, _columns("--typicality", help="How like the learned rows each is, from 0 to 1.")
    ] = False
    reasons: Annotated[
        int | None, _columns(metavar="N", min=1, help="The strongest evidence for the prediction.")
    ] = None

    def kept(self, columns: list[str]) -> list[str]:
        """The data's own names for the columns to pass through. "a,b" may name two."""
        from lidstone.columns.frames import find_column

        if self.keep_all:
            return columns
        given = ([item] if item in columns else item.split(",") for item in self.keep or ())
        return list(dict.fromkeys(find_column(name, columns) for names in given for name in names))


def predict(
    model_file: ModelFile,
    data: Data,
    extras: Extras,
    decisions: Decisions,
    output: Output = None,
    output_format: OutputFormat = None,
    jobs: Jobs = None,
) -> None:
    """Classify rows: a prediction and its probability for each, in order.

    Examples:
      lidstone predict spam.lid --text "You have won a prize"
      lidstone predict spam.lid inbox.csv --keep id --reasons 3 -o verdicts.csv
      lidstone predict risk.lid patients.csv --prior ill=0.02 --cost ill:well=20
    """
    from lidstone.cli import models

    model = models.load(model_file, decisions, jobs, data.encoder)
    if not (output or output_format) and extras == Extras() and (lines := _plain_csv(model, data)):
        refuse_overwrite(_STANDARD_OUTPUT, [model_file])
        with atomic(_STANDARD_OUTPUT) as file:
            file.write(lines)
        return

    from lidstone.cli import inputs
    from lidstone.files import writer

    title = "" if not output and sys.stdout.isatty() else "Predicting"  # rows would break the bar
    asked = [name for item in extras.keep or () for name in item.split(",")]
    with inputs.opened(data, model, title, also=asked) as found:
        source = found.source
        kept, own = extras.kept(source.columns), set(source.columns)
        if extras.origin:
            kept = [_unused("origin", own), *kept]
            source.add_places(kept[0])
        with writer(output, format=output_format, inputs=[model_file, *source.paths]) as write:
            for frame in found.frames(kept, at_least_one=True):
                rows = frame.drop(set(kept) - own) if extras.origin else frame
                answers = _answers(model, rows, extras)
                taken = {*answers, *kept}
                passed = {_unused(n, taken) if n in answers else n: frame[n] for n in kept}
                write(pl.DataFrame(passed | answers))


def _plain_csv(model: Model, data: Data) -> bytes | None:
    """The answers for --text if they are plain, which spares importing Polars to write them."""
    from lidstone.columns.frames import as_rows
    from lidstone.model import decisions
    from lidstone.model.answers import plain_answers

    if not data.texts or data.paths or [column.kind for column in model.plan.columns] != ["text"]:
        return None
    rows = as_rows(data.texts)
    labels, shares = plain_answers(model, rows, model.apply(rows, decisions.probabilities))
    if not all(re.fullmatch(_PLAIN.get(type(c), ""), str(c)) for c in labels + shares):
        return None
    lines = [("prediction", "probability"), *zip(labels, shares, strict=True)]
    return "".join(f"{label},{share}\n" for label, share in lines).encode()


def _answers(model: Model, frame: pl.DataFrame, extras: Extras) -> dict[str, pl.Series]:
    import numpy as np

    from lidstone.columns.frames import FrameRows
    from lidstone.model import decisions
    from lidstone.model.answers import answers

    rows, every = FrameRows(frame), np.arange(frame.height)
    proba = model.apply(rows, decisions.probabilities)
    classes, columns = pl.Series(model.labels.tolist()), answers(model, rows, proba)
    if separator := model.plan.several and model.settings.label_separator:
        columns = {n: c.cast(pl.List(pl.String)).list.join(separator) for n, c in columns.items()}
    if extras.top:
        ranked = np.argsort(-proba, axis=1, kind="stable")[:, : extras.top]
        for rank, at in enumerate(ranked.T, 1):
            columns[f"label_{rank}"] = classes.gather(at)
            columns[f"probability_{rank}"] = pl.Series(proba[every, at])
    if extras.probabilities:
        columns |= {f"p_{c}": pl.Series(p) for c, p in zip(classes, proba.T, strict=True)}
    if extras.typicality:
        columns["typicality"] = pl.Series(model.typicality(rows))
    if extras.reasons:
        from lidstone.insight.explain import reasons

        columns["reasons"] = reasons(model, rows, extras.reasons)
    return columns


def _unused(name: str, taken: set[str]) -> str:
    return _unused(f"input_{name}", taken) if name in taken else name
