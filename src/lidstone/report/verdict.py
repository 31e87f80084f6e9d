"""The top of the report: a headline, a few figures, and what to know before relying on them."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from lidstone.evaluation.metrics import effective_rows, labels_of, supports
from lidstone.insight.reweighting import reweighting
from lidstone.kernels.arrays import Floats2
from lidstone.model.model import Model
from lidstone.report.review import Review
from lidstone.report.wording import interval, percent, quoted, rows

FEW_ROWS, FEW_OF_A_CLASS = 100, 5
_SURE = 0.9
_FAMILIAR = 0.4  # fewer rows than this can be short, or ordinary repeats
_TELLING = 0.75  # a ROC AUC at which some threshold is of use
_CLOSE = 0.02  # a gap between confidence and accuracy that changes no decision


class Figure(NamedTuple):
    value: float | None
    meaning: str
    range: tuple[float, float] | None = None


class Point(NamedTuple):
    tone: Literal["good", "note", "warn", "bad"]
    lead: str
    detail: str


class Verdict(NamedTuple):
    headline: str
    figures: list[Figure]
    points: list[Point]
    calibration: Point
    estimated: bool  # whether the headline is training's estimate, and not measured here

    @classmethod
    def of(
        cls, plain: str, figures: list[Figure], points: list[Point], trust: Point, estimated: bool
    ) -> "Verdict":
        """Bad news comes first, and takes the headline."""
        points = sorted(points, key=lambda point: ("bad", "good", "warn", "note").index(point.tone))
        headline = points[0].lead if points[0].tone == "bad" else plain
        return cls(headline, figures, points, trust, estimated)


def verdict(found: Review) -> Verdict:
    accuracy, trust = _accuracy(found), _calibration(found)
    points = [*_leaks(found), _gain(found, accuracy), trust, *_weakest(found.summary)]
    points += [*_shift(found, accuracy), *_cautions(found)]
    right = percent(accuracy.value)
    plain = f"The model is right on {right} of rows."
    if _estimate(found):
        plain = f"Expect the model to be right on {right} of new rows."
    elif "reweighted" in found.summary:
        guess = percent(found.summary["baseline"])
        plain = (
            f"At the prior given, the model is right on {right} of rows, and guessing on {guess}."
        )
    return Verdict.of(plain, [accuracy, *_figures(found)], points, trust, bool(_estimate(found)))


def _estimate(found: Review) -> dict[str, Any] | None:
    """For learned rows, training's own estimate, which also allows for the tuning done on them."""
    return _expected(found.model) if found.left_out and found.model.posterior else None


def _expected(model: Model) -> dict[str, Any] | None:
    """Training's estimate, unless priors, costs or doubt have changed the answers."""
    settings = model.settings
    changed = (
        settings.priors is not None
        or settings.costs
        or settings.abstains
        or settings.min_sensitivity
    )
    return None if changed or not model.estimate else model.estimate.to_dict()


def _accuracy(found: Review) -> Figure:
    if estimate := _estimate(found):
        expected = "right on new rows, by training's own estimate"
        return Figure(estimate["accuracy"], expected, estimate["intervals"]["accuracy"])
    summary = found.summary
    accuracy = summary["accuracy"]
    return Figure(
        accuracy, "of rows get the right answer", interval(accuracy, supports(summary), summary)
    )


def _figures(found: Review) -> Iterator[Figure]:
    summary = found.summary
    if "positive" not in summary:
        yield Figure(summary["macro_f1"], "when every class counts equally (macro F1)")
        for level, share, right in found.by_confidence():
            if level == _SURE:
                meaning = f"on the {share:.0%} of rows where it is {level:.0%} sure or more"
                yield Figure(right, meaning)
        return
    matrix, k = np.array(summary["confusion"]), labels_of(summary).index(summary["positive"])
    it, other = quoted(summary["positive"]), quoted(labels_of(summary)[1 - k])
    support = np.diag(supports(summary))
    # Under a prior, precision turns on the few rows that weigh most: count all answers as such.
    answers = matrix[:, k].sum() * np.eye(2)[np.argmax(summary.get("reweighted", 0))]
    for key, weight, meaning in (
        ("sensitivity", support[k], f"of {it} rows are found (sensitivity)"),
        ("specificity", support[1 - k], f"of {other} rows are cleared (specificity)"),
        ("ppv", answers, f"of {it} answers are right (precision)"),
    ):
        if (share := summary[key]) is not None:
            yield Figure(share, meaning, interval(share, weight, summary))


def _leaks(found: Review) -> Iterator[Point]:
    for name in found.diagnosis.leaks.filter("used")["column"][:1]:
        detail = "Unless it is known before the label is, these scores are too good to be true."
        yield Point("bad", f"The column {quoted(name)} gives the answer away.", detail)


def _gain(found: Review, accuracy: Figure) -> Point:
    summary, costs = found.summary, found.card.costs
    support = supports(summary)
    if np.count_nonzero(support) < 2:
        return Point("warn", "All rows have one class.", "They show only part of the picture.")
    if "unsure" in summary:
        detail = f"On the rest it is right on {percent(summary['accuracy_when_sure'])}."
        lead = f"It answers “unsure” on {percent(summary['unsure'])} of rows, which count as wrong."
        return Point("note", lead, detail if summary["unsure"] < 1 else "")
    if costs is not None:  # such a model gives up accuracy on purpose
        fixed, paid = support @ costs / support.sum(), summary["expected_cost"]
        always = quoted(labels_of(summary)[fixed.argmin()])
        detail = f"A row costs {paid:.3g}, against {fixed.min():.3g} for always saying {always}."
        if paid < fixed.min():
            return Point("good", "At the costs given, it beats any fixed answer.", detail)
        lead = "At the costs given, the model is no better than a fixed answer."
        return Point("bad", lead, detail)
    assert accuracy.range and accuracy.value is not None
    baseline, always = summary["baseline"], quoted(labels_of(summary)[support.argmax()])
    detail = f"Always saying {always} would be right on {percent(baseline)} of rows."
    if accuracy.range[0] <= baseline:
        clearly = "not clearly" if accuracy.value > baseline else "no"
        if "reweighted" in summary and (summary.get("roc_auc") or 0) > _TELLING:
            lead = "It tells the classes apart, but at this prior accuracy cannot show it."
            detail += f" Its ROC AUC is {summary['roc_auc']:.2f}. Give it the costs of mistakes."
            return Point("warn", lead, detail)
        return Point("bad", f"The model is {clearly} more accurate than guessing.", detail)
    spared = int(100 * (accuracy.value - baseline) / (1 - baseline))
    return Point("good", f"It makes {spared}% fewer mistakes than guessing.", detail)


def _calibration(found: Review) -> Point:
    summary = found.summary
    bins, size = bins_of(summary), effective_rows(summary, supports(summary))
    detail = "On average its first choice is {} sure, and {} right."
    return calibration(summary, bins, size, detail, found.diagnosis.calibration["overconfident"])


def bins_of(summary: dict[str, Any]) -> Floats2:
    """For each bin: the probability stated, the share that was right, and the weight."""
    return np.array([list(bin.values()) for bin in summary["reliability"]])


def calibration(
    summary: dict[str, Any], bins: Floats2, size: float, detail: str, overconfident: bool = False
) -> Point:
    """The bins hold `size` answers. `detail` has places for how sure and how right those are."""
    stated, right, weight = bins.T
    share = weight / weight.sum()
    # The gap that chance alone would open in these bins, if every probability were true.
    noise = np.sqrt(share * stated * (1 - stated) * 2 / np.pi / size).sum()
    sure, accuracy, gap = share @ stated, share @ right, share @ np.abs(stated - right)
    detail = detail.format(percent(sure), percent(accuracy))
    if overconfident:
        return Point("warn", "It is surer than it should be.", detail)
    if gap > max(2 * noise, noise + _CLOSE):
        side = "surer than it should be" if sure > accuracy else "less sure than it could be"
        uneven = abs(sure - accuracy) < gap / 2
        return Point("warn", "Its probabilities are rough." if uneven else f"It is {side}.", detail)
    if summary["rows"] < FEW_ROWS:
        return Point("note", "There are too few rows to check its probabilities.", detail)
    if noise > _CLOSE:
        lead = f"Its probabilities look honest, as far as {rows(summary['rows'])} can tell."
        return Point("good", lead, detail)
    return Point("good", "Its probabilities can be taken at face value.", detail)


def _weakest(summary: dict[str, Any]) -> Iterator[Point]:
    factors = np.asarray(summary.get("reweighted", 1))
    given = zip(
        summary["per_class"], supports(summary) / np.where(factors, factors, 1), strict=True
    )
    classes = [row | {"support": size} for row, size in given if size >= FEW_OF_A_CLASS]
    weakest = min(classes, key=lambda row: row["recall"], default=None)
    if weakest and weakest["recall"] < min(0.9, summary["accuracy"] - 0.05):
        missed = weakest["support"] * (1 - weakest["recall"])
        lead = f"It misses {percent(1 - weakest['recall'])} of {quoted(weakest['label'])}."
        detail = (
            f"That is {missed:,.0f} of {rows(weakest['support'])}, the highest share of any class."
        )
        yield Point("warn", lead, detail)


def _shift(found: Review, accuracy: Figure) -> Iterator[Point]:
    """Whether these rows score unlike those that training held out."""
    estimate = _expected(found.model)
    if found.left_out or not estimate or not accuracy.range:
        return
    low, high = estimate["intervals"]["accuracy"]
    expected = f"Training expected {percent(estimate['accuracy'])}."
    if accuracy.range[0] > high:
        detail = f"{expected} They may be easier, or include rows that the model has learned."
        yield Point("warn", "These rows score better than new ones should.", detail)
    elif accuracy.range[1] < low:
        detail = f"{expected} They may differ from what it learned: consider updating it."
        yield Point("warn", "These rows score worse than expected.", detail)


def _cautions(found: Review) -> Iterator[Point]:
    summary = found.summary
    if not found.left_out and (share := found.familiar()) > _FAMILIAR:
        detail = f"About {round(share, 1):.0%} hold nothing that is new to it, which flatters it."
        yield Point("warn", "The model seems to have learned many of these rows.", detail)
    if unknown := summary["unknown_labels"]:
        lead = f"The model does not know the label of {rows(unknown)}."
        yield Point("warn", lead, "They count as wrong.")
    if summary["rows"] < FEW_ROWS:
        yield Point("warn", f"This rests on only {rows(summary['rows'])}.", "Mind the wide ranges.")
    if "reweighted" in summary:
        yield Point("note", "The model was told how common each class is.", reweighting(summary))
