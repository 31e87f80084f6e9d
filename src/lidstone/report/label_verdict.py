"""The top of the report for a model with several labels to a row."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lidstone.report.measures import MEASURES
from lidstone.report.points import FEW_OF_A_CLASS, FEW_ROWS, Figure, Point, Verdict
from lidstone.report.review import LabelReview
from lidstone.report.verdict import bins_of, calibration
from lidstone.report.wording import percent, quoted, rows

_MEANINGS = {
    **{key: MEASURES[key][1] for key in ("micro_precision", "micro_recall", "micro_f1")},
    "macro_f1": "when every label counts equally (macro F1)",
}
_LIKELY = 0.1  # nearly all probabilities are below this, and would hide errors in the rest
_WEAK = 0.5  # a label's F1 at which its mistakes are twice its hits


def label_verdict(found: LabelReview) -> Verdict:
    if found.learned:
        return _flattered(found)
    summary, trust = found.summary, _calibration(found)
    right, caught = summary["micro_precision"], summary["micro_recall"]
    plain = "The model gives these rows no label."
    if right is not None:
        plain = f"Of the labels that the model gives, {percent(right)} are right."
        plain += "" if caught is None else f" It finds {percent(caught)} of the true ones."
    figures = [Figure(summary[key], meaning) for key, meaning in _MEANINGS.items()]
    points = [_gain(found), trust, *_weakest(summary), *_cautions(summary)]
    if expected := found.model.expected:
        low, high = map(percent, expected["intervals"]["micro_f1"])
        lead = f"Training expected a micro F1 of {percent(expected['micro_f1'])}"
        points.append(Point("note", lead, f"({low} to {high}) on rows like those that it learned."))
    return Verdict.of(plain, figures, points, trust, False)


def weakest_first(summary: dict[str, Any]) -> list[dict[str, Any]]:
    """Labels with too few rows to judge come last. Of equals, the commoner matters more."""
    return sorted(
        summary["per_class"],
        key=lambda row: (not _judged(row), row["f1"] is None, row["f1"], -row["support"]),
    )


def _judged(label: dict[str, Any]) -> bool:
    return bool(label["support"] >= FEW_OF_A_CLASS)


def _flattered(found: LabelReview) -> Verdict:
    """Nothing that is measured on learned rows earns praise."""
    trust = Point("note", "Rows that it has learned cannot check its probabilities.", "")
    points = [trust, *_weakest(found.summary), *_cautions(found.summary)]
    if not (expected := found.model.expected):
        lead = "These rows cannot show how good the model is."
        return Verdict.of(lead, [], [Point("warn", lead, found.model.note), *points], trust, False)
    figures = [
        Figure(expected[key], f"expected {meaning}", expected["intervals"][key])
        for key, meaning in _MEANINGS.items()
        if key in expected
    ]
    score = percent(expected["micro_f1"])
    plain = f"On new rows, expect a score of {score} for giving the true labels and no others."
    return Verdict.of(plain, figures, points, trust, True)


def _gain(found: LabelReview) -> Point:
    """Against the best fixed answer, which is some number of the commonest labels."""
    summary = found.summary
    hits = np.sort([row["support"] for row in summary["per_class"]])[::-1].cumsum()
    if not hits[-1]:
        return Point("warn", "No row has any of the model's labels.", "There is nothing to find.")
    given = found.card.weight * np.arange(1, len(hits) + 1)
    fixed = float(np.max(2 * hits / (given + hits[-1] + summary["unknown_labels"])))
    detail = f"Giving every row the commonest labels would score {percent(fixed)} (micro F1)."
    if summary["micro_f1"] > fixed:
        return Point("good", "It does better than guessing.", detail)
    if summary["rows"] < FEW_ROWS:  # a fixed answer that is chosen on a few rows fits them well
        return Point("warn", "It does no better than guessing on these few rows.", detail)
    return Point("bad", "The model is no better than guessing.", detail)


def _calibration(found: LabelReview) -> Point:
    bins = bins_of(found.summary)
    bins = bins[bins[:, 0] >= _LIKELY]
    if not len(bins):
        return Point("note", f"It gives no label a probability of {_LIKELY:.0%} or more.", "")
    size = bins[:, 2].sum() * found.card.rows / found.card.weight  # weights add no certainty
    detail = f"Labels that it puts at {_LIKELY:.0%} or more average {{}}, and {{}} are true."
    trust = calibration(found.summary, bins, size, detail)
    if trust.tone != "warn":
        return trust
    # Averages can agree while each level is off, so name the level that matters most.
    stated, right, _ = map(percent, bins[np.argmax(bins[:, 2] * np.abs(bins[:, 0] - bins[:, 1]))])
    return trust._replace(detail=f"Of labels that it puts near {stated}, {right} are true.")


def _weakest(summary: dict[str, Any]) -> Iterator[Point]:
    weak = [row for row in weakest_first(summary) if _judged(row) and row["f1"] < _WEAK]
    if weak:
        lead = f"It is weak on {len(weak):,} of its {len(summary['per_class']):,} labels."
        names = ", ".join(quoted(row["label"]) for row in weak[:3])
        yield Point("warn", lead, f"F1 is under {_WEAK:.0%}, and lowest for {names}.")


def _cautions(summary: dict[str, Any]) -> Iterator[Point]:
    if unknown := summary["unknown_labels"]:
        lead = "Some rows have labels that the model does not know."
        yield Point("warn", lead, f"They count as missed: {unknown:,.0f} in all.")
    if summary["rows"] < FEW_ROWS:
        lead = f"This rests on only {rows(summary['rows'])}."
        yield Point("warn", lead, "Chance could move the figures a long way.")
