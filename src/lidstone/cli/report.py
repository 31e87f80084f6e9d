"""`lidstone report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from lidstone.cli.options import By, Data, Decisions, Jobs, Labelling, ModelFile
from lidstone.cli.terminal import listed, shown
from lidstone.errors import notices
from lidstone.files import atomic, refuse_overwrite


def report(
    model_file: ModelFile,
    data: Data,
    labelling: Labelling,
    decisions: Decisions,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="The page, or - for standard output.")
    ] = Path("report.html"),
    title: Annotated[
        str | None, Option(metavar="TEXT", help="The heading. By default the model's file name.")
    ] = None,
    mistakes: Annotated[
        int, Option(metavar="N", min=0, help="How many mistakes to quote. 0 quotes no row.")
    ] = 8,
    by: By = None,
    jobs: Jobs = None,
) -> None:
    """Write one HTML page on how far to trust a model, judged on labelled rows.

    Examples:
      lidstone report spam.lid held_out.csv -o report.html
      lidstone report risk.lid visits.csv --group patient --by site
      lidstone report risk.lid trial.csv --positive ill --cost ill:well=20 --mistakes 0
    """
    from lidstone.cli import inputs, models
    from lidstone.report.page import render
    from lidstone.report.review import Review, review_of

    model, piped = models.load(model_file, decisions, jobs, data.encoder), str(output) == "-"
    with atomic("/dev/stdout" if piped else output) as file:
        with inputs.opened(data, model, "Reporting", labelling, by=by) as rows:
            refuse_overwrite(output, [model_file, *rows.source.paths])
            found = review_of(model, rows.corpus(), None, mistakes, rows.source)
            names = listed([path.name for path in rows.source.paths], 3)
            page = render(found, title or f"Report on {model_file.name}", names)
        file.write(page.encode())
    if not isinstance(found, Review):
        if found.learned:
            notices.warning(f"{found.learned} The figures on them flatter it.")
    elif found.left_out:
        notices.warning("These look like the training rows, so each is scored as if left out.")
    if not piped:
        notices.info(f"Wrote {shown(output, 1000)}.")
