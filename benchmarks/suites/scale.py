"""The command line on ever larger files: time should grow in step, and memory not at all."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import polars as pl

from benchmarks import data, markdown, measure
from benchmarks.commands import LIDSTONE
from benchmarks.run import Figures, Run

MEMORY_LIMIT = 10**9


def report(run: Run) -> str:
    texts = data.text_frame(run, "imdb")
    table = pl.read_csv(data.folder("adult") / "train.csv", infer_schema=False)
    cases = (
        ("Textbook text, imdb", texts, "--textbook"),
        ("Default text, imdb", texts),
        ("Default table, adult", table.rename({"income": "label"})),
    )
    return markdown.table([row for case in cases for row in _rows(run, *case)])


def _rows(run: Run, name: str, frame: pl.DataFrame, *options: str) -> Iterator[dict[str, str]]:
    model = run.scratch / "model.lid"

    def execute(verb: str, file: Path) -> Figures:
        train = [file, "--label", "label", "-o", model, *options]
        return measure.process([LIDSTONE, verb, *(train if verb == "train" else [model, file])], 0)

    @cache
    def warm_up() -> None:
        file = data.repeated_csv(run, frame, 0.1)
        execute("train", file)
        execute("predict", file)

    def timed(verb: str, gigabytes: float) -> Figures:
        warm_up()
        file = data.repeated_csv(run, frame, gigabytes)
        return execute(verb, file) | {"bytes": file.stat().st_size}

    for verb in ("train", "predict"):
        for gigabytes in run.gigabytes:
            job = f"{name}: {verb}"
            if found := run.figures(
                f"{job}, {gigabytes:g} GB", False, partial(timed, verb, gigabytes)
            ):
                yield {
                    "Job": job,
                    "Input": markdown.size(found["bytes"]),
                    "Time": markdown.duration(found["seconds"]),
                    "Time per GB": markdown.duration(found["seconds"] / found["bytes"] * 1e9),
                    "Peak memory": markdown.size(found["memory"]),
                    "Target": f"under {markdown.size(MEMORY_LIMIT)}",
                    "Met": markdown.VERDICTS[found["memory"] < MEMORY_LIMIT],
                }
