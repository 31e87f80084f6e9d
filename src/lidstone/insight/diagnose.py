"""The ways in which Naive Bayes fails, checked on labelled rows and told in plain words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from lidstone.columns.column import Column
from lidstone.columns.frames import FrameRows
from lidstone.corpus.corpus import Corpus
from lidstone.insight import shapes
from lidstone.insight.dependence import dependent
from lidstone.insight.examined import Examined, examine
from lidstone.insight.findings import findings
from lidstone.insight.layout import Readable, Section, brief
from lidstone.insight.leaks import leaks
from lidstone.insight.telling import ranked_profiles
from lidstone.insight.weights import column_weights
from lidstone.model.model import Model

_MOST_COLUMNS = 500  # of numbers and categories, the most informative first
_UNLIKELY = 0.1  # a suspect's label is at most this probable, next to the likeliest
_SHOWN_SUSPECTS = 10


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis(Readable):
    """What to distrust about a model, as frames. Print it to read it.

    Attributes
    ----------
    rows, total : int
        How many rows were examined, and how many they were drawn from.
    learned : bool
        Whether the model has learned them. If so, each is scored with its own counts left out.
    findings : kind, columns, message
        The problems, gravest first: "leak", "overconfidence", "placeholder", "dependence", "shape".
    leaks : column, accuracy, used
    dependent : column, other, dependence, weight, other_weight
    placeholders : column, value, share
    shapes : column, distance, shape
    calibration : dict
        The mean `confidence` in the likeliest class, its `accuracy`, and if it is `overconfident`.
    suspects : row, label, predicted, probability, text
        Rows whose label the model finds unlikely, the least likely first. `probability` is that
        of the given `label`, and `text` is the start of the row's text, if it has one.
    """

    rows: int
    total: int
    learned: bool
    findings: pl.DataFrame
    leaks: pl.DataFrame
    dependent: pl.DataFrame
    placeholders: pl.DataFrame
    shapes: pl.DataFrame
    calibration: dict[str, Any]
    suspects: pl.DataFrame

    def sections(self) -> Iterator[Section]:
        some = f"{self.rows:,}" + (f" of {self.total:,}" if self.rows < self.total else "")
        how = (
            "The model has learned them, so each is scored with its own counts left out."
            if self.learned
            else "They are scored as new rows. Any that the model has learned will flatter it."
        )
        problems = [f"- {message}" for message in self.findings["message"]]
        yield Section(f"Diagnosis, on {some} rows", [how, *(problems or ["No problems found."])])
        if self.suspects.height:
            yield self._suspects()

    def _suspects(self) -> Section:
        shown = self.suspects.head(_SHOWN_SUSPECTS)
        width = 4 + bool(shown["text"].count())
        rows = [
            [str(row), brief(label), brief(other), _chance(p), brief(text or "", 60)][:width]
            for row, label, other, p, text in shown.iter_rows()
        ]
        headers = ["Row", "Label", "Looks like", "P(label)", "Text"][:width]
        title = "Labels most worth checking"
        note = "Either the label is wrong or the row is unusual. Rows count from 0."
        return Section(title, [note], headers, rows, "><<><"[:width])


def diagnose(model: Model, corpus: Corpus) -> Diagnosis:
    """Check the model on a sample of labelled rows: those that it learned, or new ones."""
    return diagnosis_of(model, examine(model, corpus))


def diagnosis_of(model: Model, examined: Examined) -> Diagnosis:
    weights = column_weights(model)
    columns = [profile.column for profile, _ in ranked_profiles(model)[:_MOST_COLUMNS]]
    pairs = [(a, b, s, weights[a], weights[b]) for a, b, s in dependent(columns, examined.sample)]
    given_away = [(name, right, name in weights) for name, right in leaks(model.plan, examined)]
    placeholders, misfits = _numbers(columns, examined)
    parts: dict[str, Any] = {
        "leaks": _frame(given_away, column=str, accuracy=float, used=bool),
        "calibration": _calibration(examined),
        "placeholders": _frame(placeholders, column=str, value=float, share=float),
        "dependent": _frame(
            pairs, column=str, other=str, dependence=float, weight=float, other_weight=float
        ).sort("dependence", descending=True, maintain_order=True),
        "shapes": _frame(misfits, column=str, distance=float, shape=str).sort(
            "distance", descending=True, maintain_order=True
        ),
    }
    told = list(findings(model.plan.textbook, **parts))
    return Diagnosis(
        rows=len(examined.sample),
        total=examined.total,
        learned=examined.learned,
        findings=_frame(told, kind=str, columns=pl.List(str), message=str),
        suspects=_suspects(model, examined),
        **parts,
    )


def _numbers(columns: Sequence[Column], examined: Examined) -> tuple[list[Any], list[Any]]:
    placeholders, misfits, sample = [], [], examined.sample
    for column in columns:
        if column.cells == "numbers":
            values = sample.rows.numbers([column])[:, 0]
            if stand_in := shapes.placeholder(values):
                placeholders.append((column.name, *stand_in))
            if column.kind == "gaussian" and (bad := shapes.misfit(column, values, sample.y)):
                misfits.append((column.name, *bad))
    return placeholders, misfits


def _calibration(examined: Examined) -> dict[str, Any]:
    sample, log_proba = examined.sample, examined.log_proba
    weights, sure = sample.importance(), np.exp(log_proba.max(axis=1))
    confidence = float(np.average(sure, weights=weights))
    accuracy = float(np.average(log_proba.argmax(axis=1) == sample.y, weights=weights))
    gap, observations = confidence - accuracy, sample.n_groups / np.mean(weights**2)
    beyond_chance = gap > 3 * np.sqrt((accuracy * (1 - accuracy) + 1 / observations) / observations)
    matters = gap > min(0.03, 1 - confidence)  # three points, or twice the mistakes that it expects
    overconfident = bool(beyond_chance and matters)
    return {"confidence": confidence, "accuracy": accuracy, "overconfident": overconfident}


def _suspects(model: Model, examined: Examined) -> pl.DataFrame:
    sample, log_proba = examined.sample, examined.log_proba
    own = log_proba[np.arange(len(sample)), sample.y]
    unlikely = own - log_proba.max(axis=1) < np.log(_UNLIKELY)
    if examined.learned:  # left out, the only row of a class has nothing to resemble
        unlikely &= sample.has_classmates(model.statistics.class_weight)
    at = np.flatnonzero(unlikely)
    at = at[np.lexsort((sample.numbers[at], own[at]))]
    labels, text = pl.Series(model.classes.tolist()), pl.Series([None] * len(at), dtype=pl.String)
    if isinstance(sample.rows, FrameRows):
        cells = (sample.rows.series(column.name) for column in model.plan.texts)
        text = next((c.gather(at).str.head(200) for c in cells if c.dtype == pl.String), text)
    return pl.DataFrame(
        {
            "row": sample.numbers[at],
            "label": labels.gather(sample.y[at]),
            "predicted": labels.gather(log_proba[at].argmax(axis=1)),
            "probability": np.exp(own[at]),
            "text": text,
        }
    )


def _frame(rows: Sequence[Any], **schema: Any) -> pl.DataFrame:
    return pl.DataFrame(rows, schema, orient="row")


def _chance(probability: float) -> str:
    return "< 0.1%" if probability < 0.001 else f"{probability:.1%}"
