"""The `lidstone` command and its list of subcommands."""

from typing import Annotated

import typer

from lidstone import __version__
from lidstone.cli import (
    change,
    compile,
    evaluate,
    export,
    insight,
    predict,
    report,
    serve,
    suggest,
    train,
)
from lidstone.cli.command import command

COMMANDS = (
    train.train,
    predict.predict,
    evaluate.evaluate,
    change.update,
    change.forget,
    change.tune,
    change.edit,
    change.merge,
    suggest.suggest,
    insight.explain,
    insight.inspect,
    insight.sample,
    report.report,
    export.export,
    serve.serve,
    serve.filter,
    compile.compile,
)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for function in COMMANDS:
    app.command()(command(function))


def run(arguments: list[str]) -> None:
    """Typer is slow to prepare every command, so it gets only the one that is named, if any."""
    pairs = zip(COMMANDS, app.registered_commands, strict=True)
    if named := [known for function, known in pairs if function.__name__ in arguments[:1]]:
        app.registered_commands = named
    app(prog_name="lidstone")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"lidstone {__version__}")
        raise typer.Exit


@app.callback()
def lidstone(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Naive Bayes for text and tables: fast, calibrated and explainable.

    Examples:
      lidstone train messages.csv --label label -o spam.lid
      lidstone predict spam.lid --text "You have won a prize"
    """
