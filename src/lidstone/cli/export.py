"""`lidstone export`."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from lidstone.cli.options import Data, Decisions, Jobs, Labelling, ModelFile
from lidstone.cli.terminal import shown
from lidstone.errors import notices
from lidstone.files import refuse_overwrite


def _bytes(text: str) -> int:
    if not (size := re.fullmatch(r"(\d+(?:\.\d+)?) ?([km]?)b?", text.lower())):
        raise BadParameter("give a size such as 200000, 200k or 1.5M.")
    return int(float(size[1]) * {"": 1, "k": 1e3, "m": 1e6}[size[2]])


def export(
    model_file: ModelFile,
    data: Data,
    labelling: Labelling,
    decisions: Decisions,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="A .sql, .onnx, .py or .mjs file.")
    ],
    max_bytes: Annotated[
        int | None,
        Option(metavar="SIZE", parser=_bytes, help="Drop words until it fits, as in 200k."),
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Write a program that gives the model's answers without Lidstone.

    Labelled rows in DATA show what --max-bytes costs.

    Examples:
      lidstone export risk.lid -o risk.sql --prior ill=2%
      lidstone export spam.lid held_out.csv -o spam.mjs --max-bytes 200k
    """
    from lidstone.cli import inputs, models
    from lidstone.export import formats

    model, corpus = models.load(model_file, decisions, jobs), None
    with ExitStack() as stack:
        if data.paths or data.texts:
            rows = stack.enter_context(inputs.opened(data, model, "Evaluating", labelling))
            refuse_overwrite(output, rows.source.paths)
            corpus = rows.corpus()
        report = formats.export(model, output, [model_file], max_bytes, corpus)
    notices.info(f"Wrote {shown(output, 1000)}, of {report['bytes']:,} bytes.")
