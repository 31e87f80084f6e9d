"""Commands that show why: `explain`, `inspect` and `sample`."""

import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lidstone.cli.options import (
    AsJson,
    Data,
    Decisions,
    Jobs,
    Labelling,
    ModelFile,
    Output,
    OutputFormat,
)
from lidstone.cli.terminal import console, print_json
from lidstone.errors import LidstoneError, notices
from lidstone.files import printable

if TYPE_CHECKING:
    from lidstone.cli.inputs import Input
    from lidstone.model.model import Model

_SHOWN_ROWS, _SHOWN_ITEMS = 20, 10  # on a terminal
_EXPLAINED_ROWS, _SAMPLED_CELLS = 20_000, 1 << 20  # in one batch


def explain(
    model_file: ModelFile,
    data: Data,
    decisions: Decisions,
    top: Annotated[
        int | None,
        Option(metavar="N", min=0, help="List only the strongest N. A terminal shows 10."),
    ] = None,
    against: Annotated[
        str | None, Option(metavar="LABEL", help="Compare with this class, not the runner-up.")
    ] = None,
    output: Output = None,
    output_format: OutputFormat = None,
    jobs: Jobs = None,
) -> None:
    """Show the evidence of each word and column behind each prediction.

    A row's evidence sums to the log-odds of its predicted class against the runner-up.

    A terminal gets coloured text and bars. A pipe or a file gets a table.

    Examples:
      lidstone explain spam.lid --text "You have won a prize"
      lidstone explain risk.lid patients.csv --top 5 --against well -o reasons.csv
    """
    from lidstone.cli import inputs, models

    model = models.load(model_file, decisions, jobs, data.encoder)
    on_screen = not output and sys.stdout.isatty()
    with inputs.opened(data, model, "" if on_screen else "Explaining") as found:
        if on_screen and not output_format:
            _show(model, found, _SHOWN_ITEMS if top is None else top, against)
        else:
            _tabulate(model, found, top, against, output, output_format, model_file)


def _show(model: "Model", found: "Input", top: int, against: str | None) -> None:
    from lidstone.cli.evidence import pictures

    screen, room = console(), _SHOWN_ROWS
    for frame in found.frames():
        drawn = pictures(model, frame.head(room), top, against, screen.width)
        for row, picture in drawn:
            screen.print(f"\n{printable(found.place(row))}", style="dim")
            screen.print(picture)
        if (room := room - frame.height) < 0:
            notices.info(
                f"\nThese are the first {_SHOWN_ROWS} rows. For all, write a table with -o."
            )
            return


def _tabulate(
    model: "Model",
    found: "Input",
    top: int | None,
    against: str | None,
    output: Path | None,
    output_format: str | None,
    model_file: Path,
) -> None:
    import polars as pl

    from lidstone.columns.frames import FrameRows
    from lidstone.columns.pieces import rows_from
    from lidstone.files import writer
    from lidstone.insight import explain
    from lidstone.kernels.threads import slices

    done = 0
    with writer(output, format=output_format, inputs=[model_file, *found.source.paths]) as write:
        for frame in found.frames():
            for part in slices(frame.height, _EXPLAINED_ROWS):
                with rows_from(part.start):
                    lines = explain.explain(model, FrameRows(frame[part]), top, against)
                write(lines.with_columns(pl.col("row") + done + part.start))
            done += frame.height
        if not done:  # the header is still due
            write(explain.explain(model, FrameRows(found.source.collect()), top, against))


def inspect(
    model_file: ModelFile,
    data: Data,
    labelling: Labelling,
    top: Annotated[
        int, Option(metavar="N", min=0, help="Telling words and values for each class.")
    ] = 10,
    as_json: AsJson = False,
    jobs: Jobs = None,
) -> None:
    """Show what a model has learned and, given labelled DATA, what to distrust.

    DATA may be rows that the model has learned, or new ones.

    It is checked for leaks, dependent columns, odd numbers, overconfidence and wrong labels.

    Examples:
      lidstone inspect spam.lid
      lidstone inspect risk.lid patients.csv --json
    """
    from lidstone.cli import inputs, models
    from lidstone.insight import diagnose, inspect

    model = models.load(model_file, None, jobs, data.encoder)
    summary, diagnosis = inspect.inspect(model, top), None
    if data.paths or data.texts:
        with inputs.opened(data, model, "Diagnosing", labelling) as found:
            diagnosis = diagnose.diagnose(model, found.corpus())
    if as_json:
        parts = summary.to_dict() | ({"diagnosis": diagnosis.to_dict()} if diagnosis else {})
        print_json(parts)
    else:
        width = shutil.get_terminal_size((100, 0)).columns
        print("\n\n".join(part.to_text(width) for part in (summary, diagnosis) if part))


def sample(
    model_file: ModelFile,
    n: Annotated[int, Option("--rows", "-n", metavar="N", min=0, help="How many rows.")] = 10,
    label: Annotated[
        str | None, Option("--label", metavar="LABEL", help="Draw only rows of this class.")
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", min=0, help="The same seed gives the same rows.")
    ] = None,
    output: Output = None,
    output_format: OutputFormat = None,
) -> None:
    """Draw rows from a model: a class, then each column given that class.

    Examples:
      lidstone sample spam.lid -n 5 --label spam
      lidstone sample risk.lid -n 10000 --seed 1 -o synthetic.csv
    """
    import numpy as np
    import polars as pl

    from lidstone.cli import models
    from lidstone.files import writer
    from lidstone.insight.sample import sample_table
    from lidstone.kernels.threads import slices

    model, random = models.load(model_file), np.random.default_rng(seed)
    if model.plan.is_sparse:
        raise LidstoneError("This model's rows are a sparse matrix. Sample it from Python.")
    name, columns = model.label or "label", model.plan.columns
    while any(column.name == name for column in columns):
        name += "_"
    cells = len(columns) + 100 * len(model.plan.texts) + sum(column.size for column in columns)
    with writer(output, format=output_format, inputs=[model_file]) as write:
        for part in slices(n, _SAMPLED_CELLS // cells) or [slice(0, 0)]:
            frame, y = sample_table(model, part.stop - part.start, label, random)
            labels = pl.Series(name, y.tolist(), pl.Series(model.classes.tolist()).dtype)
            write(frame.with_columns(labels))
