"""Explanations on a terminal: a text with its words coloured, and a bar for each item."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from lidstone.cli.terminal import shown, table
from lidstone.columns.frames import FrameRows
from lidstone.columns.series import as_text
from lidstone.files import printable
from lidstone.insight.explain import BASELINE, OTHER, explain
from lidstone.insight.highlight import highlights
from lidstone.insight.naming import item_name, word_columns
from lidstone.model.decisions import probabilities
from lidstone.model.model import Model
from lidstone.model.plan import Plan

# Blue for and orange against, from pale to full. Colour-blind readers can tell these apart.
_FOR, _AGAINST = (153, 111, 33), (223, 215, 208)
_LONGEST_TEXT = 1500  # characters
_PLAIN = {BASELINE: "(baseline)", OTHER: "(all others)"}
_FAINTEST = 0.05  # log-odds


def pictures(
    model: Model, frame: pl.DataFrame, top: int, against: str | None, toward: str | None, width: int
) -> Iterator[tuple[int, RenderableType]]:
    """For each row, or each of its labels: the verdict, its texts, and bars for its `top` items."""
    rows, labels = FrameRows(frame).aligned(model.plan.columns), model.labels.tolist()
    alone, every_proba = len(model.plan.used) == 1, model.apply(rows, probabilities)
    lines = (
        explain(model, rows, n, against, toward).partition_by("row", "label") for n in (None, top)
    )
    for every, strongest in zip(*lines, strict=True):
        row, label, rival = every.row(0)[:3]
        proba = every_proba[row]
        sides = [(label, p := proba[labels.index(label)])]
        sides.append(
            (f"not {label}", 1 - p) if rival is None else (rival, proba[labels.index(rival)])
        )
        parts: list[RenderableType] = []
        for name in (column.name for column in model.plan.texts):
            assert isinstance(rows, FrameRows)
            if text := as_text(rows.series(name)[row : row + 1])[0]:
                coloured = _coloured(model.plan, str(text), every.filter(column=name))
                parts += [coloured if alone else Text(f"{shown(name)}: ", "dim") + coloured, ""]
        parts.append(_bars(strongest, word_columns(model.plan), width))
        if model.plan.several:
            lead = "Given: " if p >= model.thresholds[labels.index(label)] else "Not given: "
        elif toward is not None:
            lead = "Evidence for "
        else:
            lead = "Unsure, leaning to " * bool(
                model.decide(rows[row : row + 1], proba[None])[0] < 0
            )
        yield row, Group(_verdict(sides, lead), Padding(Group(*parts), (0, 0, 0, 2), expand=False))


def _verdict(sides: list[tuple[object, float]], lead: str) -> Text:
    first, second = (
        Text.assemble((shown(label), f"bold color({shades[-1]})"), f" ({_percent(p)})")
        for (label, p), shades in zip(sides, (_FOR, _AGAINST), strict=True)
    )
    return Text.assemble(lead, first, " rather than ", second)


def _percent(p: float) -> str:
    return "over 99.9%" if p > 0.999 else "under 0.1%" if p < 0.001 else f"{p:.1%}"


def _coloured(plan: Plan, text: str, lines: pl.DataFrame) -> Text:
    start = " ".join(text[:_LONGEST_TEXT].split())
    words = highlights(plan, start, lines["value"].to_list(), lines["evidence"].to_list())
    full = max([3 * _FAINTEST, *(abs(evidence) for *_, evidence in words)])
    coloured, done = Text(), 0
    for first, end, evidence in words:
        if abs(evidence) >= max(_FAINTEST, full / 8) and end > done:
            shades = _FOR if evidence > 0 else _AGAINST
            shade = shades[math.ceil(abs(evidence) / full * len(shades)) - 1]
            coloured.append(printable(start[done:first]))
            word = start[max(first, done) : end]
            coloured.append(printable(word), f"color(16) on color({shade})")
            done = end
    return coloured.append(printable(start[done:]) + "…" * (len(text) > _LONGEST_TEXT))


def _bars(lines: pl.DataFrame, words: list[str], width: int) -> RenderableType:
    """Evidence against goes left of the axis, and evidence for goes right."""
    lines = pl.concat([lines[1:], lines[:1]])  # the baseline last, above the total
    names = [
        item_name(words, column, value) if value is not None else _PLAIN.get(column, column)
        for column, value in lines.select("column", "value").iter_rows()
    ]
    evidence = lines["evidence"].to_numpy()
    low, high = max(-evidence.min(), 0), max(evidence.max(), 0)
    room = min(width // 3, 40)
    lengths = np.rint(evidence * room / (low + high or 1)).astype(int).tolist()
    left = max(-min(lengths), 0)
    rows: list[list[str | Text]] = [
        [shown(name, max(width - room - 16, 10)), f"{amount:+.2f}", _bar(length, left)]
        for name, amount, length in zip(names, evidence, lengths, strict=True)
    ]
    total = [Text("log-odds", "bold"), Text(f"{evidence.sum():+.2f}", "bold")]
    return table(None, [*rows, total], "<><")


def _bar(length: int, left: int) -> Text:
    against = ("█" * -length).rjust(left), f"color({_AGAINST[-1]})"
    return Text.assemble(against, ("│", "dim"), ("█" * length, f"color({_FOR[-1]})"))
