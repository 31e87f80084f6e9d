"""Writes the program that a file's name asks for, and says what pruning it cost."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lidstone.columns.dates import ISO
from lidstone.columns.numbers import POINT
from lidstone.corpus.corpus import Corpus
from lidstone.errors import LidstoneError, needs_extra, notices, require_count, setting
from lidstone.evaluation.evaluate import evaluate, summary_of
from lidstone.export import scripts, sql
from lidstone.export.plain import PlainModel, plain
from lidstone.export.pruning import Program, Render, pruned
from lidstone.files import atomic, refuse_overwrite
from lidstone.model.model import Model


def _onnx(model: PlainModel) -> bytes:
    with needs_extra("onnx"):
        from lidstone.export.onnx import graph
    return graph(model)


_FORMATS: dict[str, Render] = {
    ".sql": sql.select,
    ".onnx": _onnx,
    ".py": scripts.python,
    ".mjs": scripts.javascript,
}


def export(
    model: Model,
    path: Path,
    sources: Iterable[str | Path],
    max_bytes: int | None = None,
    corpus: Corpus | None = None,
) -> dict[str, Any]:
    """The program holds the model's words and categories, so it is as private as the `sources`."""
    if (render := _FORMATS.get(path.suffix.lower())) is None:
        raise LidstoneError(f"Cannot export to {path}. End its name in {', '.join(_FORMATS)}.")
    refuse_overwrite(path, ())
    program = Program(model, render(plain(model)))
    if max_bytes is not None:
        require_count(setting("max_bytes"), max_bytes)
        program = pruned(model, render, max_bytes) if len(program.content) > max_bytes else program
    small, content, features, information = program
    report = {"bytes": len(content), "features_kept": features, "information_kept": information}
    if corpus:
        whole = summary_of(model, corpus)
        part = whole if small is model else evaluate(small, corpus).summary()
        for measure in ("accuracy", "log_loss"):
            report |= {measure: part[measure], f"unpruned_{measure}": whole[measure]}
    with atomic(path, sources=list(sources)) as file:
        file.write(content)
    for column in model.plan.used:
        if column.spelling.partition(" ")[0] not in (POINT, ISO):
            notices.warning(
                f"Column {column.name!r} was learned from cells written like {column.spelling}. "
                "Give the export plain numbers and dates, such as 0.015 and 2024-12-31."
            )
    if small is not model:
        notices.info(_cost(report))
    return report


def _cost(report: dict[str, Any]) -> str:
    kept = (
        f"Pruning kept {report['features_kept']:.1%} of the features, which hold "
        f"{report['information_kept']:.1%} of their information."
    )
    if "accuracy" not in report:
        return f"{kept} Give labelled rows to see what that costs in accuracy."
    return (
        f"{kept} Accuracy goes from {report['unpruned_accuracy']:.1%} to {report['accuracy']:.1%}, "
        f"and log loss from {report['unpruned_log_loss']:.3f} to {report['log_loss']:.3f}."
    )
