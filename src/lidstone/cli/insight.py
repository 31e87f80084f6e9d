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
    RowCount,
)
from lidstone.cli.terminal import console, print_json, shown
from lidstone.errors import LidstoneError, notices
from lidstone.files import atomic, printable, refuse_overwrite

if TYPE_CHECKING:
    from lidstone.cli.inputs import Input
    from lidstone.insight.layout import Readable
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
    toward: Annotated[
        str | None, Option(metavar="LABEL", help="Give evidence for this class in every row.")
    ] = None,
    by_column: Annotated[
        bool, Option("--by-column", help="Write a matrix: each row's evidence in each column.")
    ] = False,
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
      lidstone explain risk.lid patients.csv --toward ill --by-column -o matrix.csv
    """
    from lidstone.cli import inputs, models

    model = models.load(model_file, decisions, jobs, data.encoder)
    on_screen = not output and sys.stdout.isatty()
    with inputs.opened(data, model, "" if on_screen else "Explaining") as found:
        if on_screen and not (output_format or by_column):
            _show(model, found, _SHOWN_ITEMS if top is None else top, against, toward)
        else:
            _tabulate(
                model, found, top, against, toward, by_column, output, output_format, model_file
            )


def _show(model: Model, found: Input, top: int, against: str | None, toward: str | None) -> None:
    from lidstone.cli.evidence import pictures

    screen, room = console(), _SHOWN_ROWS
    for frame in found.frames():
        drawn = pictures(model, frame.head(room), top, against, toward, screen.width)
        for row, picture in drawn:
            screen.print(f"\n{printable(found.place(row))}", style="dim")
            screen.print(picture)
        if (room := room - frame.height) < 0:
            notices.info(
                f"\nThese are the first {_SHOWN_ROWS} rows. For all, write a table with -o."
            )
            return


def _tabulate(
    model: Model,
    found: Input,
    top: int | None,
    against: str | None,
    toward: str | None,
    by_column: bool,
    output: Path | None,
    output_format: str | None,
    model_file: Path,
) -> None:
    import polars as pl

    from lidstone.columns.frames import FrameRows
    from lidstone.columns.pieces import rows_from
    from lidstone.files import writer
    from lidstone.insight.by_column import by_column as matrix
    from lidstone.insight.explain import explain
    from lidstone.kernels.threads import slices

    done, work = 0, matrix if by_column else explain
    with writer(output, format=output_format, inputs=[model_file, *found.source.paths]) as write:
        for frame in found.frames():
            for part in slices(frame.height, _EXPLAINED_ROWS):
                with rows_from(part.start):
                    lines = work(model, FrameRows(frame[part]), top, against, toward)
                write(lines if by_column else lines.with_columns(pl.col("row") + done + part.start))
            done += frame.height
        if not done:  # the header is still due
            write(work(model, FrameRows(found.source.collect()), top, against, toward))


def inspect(
    model_file: ModelFile,
    data: Data,
    labelling: Labelling,
    top: Annotated[
        int, Option(metavar="N", min=0, help="Telling words and values for each class.")
    ] = 10,
    card: Annotated[
        bool, Option("--card", help="Make a points card from DATA, for a table of two classes.")
    ] = False,
    card_columns: Annotated[
        int, Option(metavar="N", min=1, help="The most columns on the card.")
    ] = 6,
    card_bands: Annotated[
        int, Option(metavar="N", min=2, help="The most bands of a column on the card.")
    ] = 4,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Also write the card as a printable page."),
    ] = None,
    as_json: AsJson = False,
    jobs: Jobs = None,
) -> None:
    """Show what a model has learned and, given labelled DATA, what to distrust.

    DATA may be rows that the model has learned, or new ones.

    It is checked for leaks, dependent columns, odd numbers, overconfidence and wrong labels.

    Examples:
      lidstone inspect spam.lid
      lidstone inspect risk.lid patients.csv --json
      lidstone inspect risk.lid patients.csv --card -o card.html
    """
    from lidstone.cli import inputs, models
    from lidstone.insight import diagnose, inspect
    from lidstone.insight.card_making import make_card

    model = models.load(model_file, None, jobs, data.encoder)
    summary: Readable
    diagnosis, has_data = None, data.paths or data.texts
    if output and not (card and output.suffix.lower() in (".html", ".htm")):
        raise LidstoneError(
            "-o writes a card as a page. Give --card, and a name that ends in .html."
        )
    if card and not has_data:
        raise LidstoneError("A card is made from labelled rows. Name their file after the model.")
    if card:
        with inputs.opened(data, model, "Making a card", labelling) as found:
            if output:
                refuse_overwrite(output, [model_file, *found.source.paths])
            summary = make_card(model, found.corpus(), card_columns, card_bands)
    else:
        summary = inspect.inspect(model, top)
        if has_data:
            with inputs.opened(data, model, "Diagnosing", labelling) as found:
                diagnosis = diagnose.diagnose(model, found.corpus())
    if output:
        with atomic(output) as file:
            file.write(summary.to_html().encode())
        notices.info(f"Wrote {shown(output, 1000)}.")
    if as_json:
        parts = summary.to_dict() | ({"diagnosis": diagnosis.to_dict()} if diagnosis else {})
        print_json(parts)
    else:
        width = shutil.get_terminal_size((100, 0)).columns
        print("\n\n".join(part.to_text(width) for part in (summary, diagnosis) if part))


def sample(
    model_file: ModelFile,
    n: RowCount = 10,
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
