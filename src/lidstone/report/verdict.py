"""The top of the report: a headline, a few figures, and what to know before relying on them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lidstone.evaluation.metrics import effective_rows, labels_of, supports
from lidstone.insight.reweighting import reweighting
from lidstone.kernels.arrays import Floats2
from lidstone.model.model import Model
from lidstone.report.jobs import LEADING, Job, headline, target
from lidstone.report.measures import measured, pair_of
from lidstone.report.points import CLOSE, FEW_OF_A_CLASS, FEW_ROWS, Figure, Point, Verdict
from lidstone.report.review import Review
from lidstone.report.risk_verdict import ranks, risk_calibration
from lidstone.report.wording import number, percent, quoted, ranged, rows

_SURE = 0.9
_FAMILIAR = 0.4  # fewer rows than this can be short, or ordinary repeats
_DRIFTED = 3  # columns that the verdict names. Diagnostics has the rest


def verdict(found: Review, job: Job) -> Verdict:
    estimate = _estimate(found) if job == "classifier" else None
    accuracy, trust = _accuracy(found, estimate), _calibration(found, job)
    points = [*_leaks(found), *target(found), _gain(found, job, accuracy), trust, *_drift(found)]
    if job == "classifier":
        points += [*_weakest(found.summary), *_shift(found, "accuracy", _expected(found.model))]
    elif job == "router":
        points += _weakest(found.summary)
    elif found.model.estimate:  # no prior, cost or threshold moves the AUC
        points += _shift(found, "roc_auc", found.model.estimate.to_dict())
    points += _cautions(found, job)
    plain = headline(found, job, accuracy, trust, bool(estimate))
    return Verdict.of(plain, list(_figures(found, job, accuracy)), points, trust, bool(estimate))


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


def _accuracy(found: Review, estimate: dict[str, Any] | None) -> Figure:
    if estimate:
        expected = "right on new rows, by training's own estimate"
        return Figure(estimate["accuracy"], expected, estimate["intervals"]["accuracy"])
    return measured(found.summary, "accuracy")


def _figures(found: Review, job: Job, accuracy: Figure) -> Iterator[Figure]:
    summary = found.summary
    for key in LEADING[job]:
        if summary.get(key) is not None:
            yield accuracy if key == "accuracy" else measured(summary, key)
    if job == "classifier" and "positive" not in summary:
        yield measured(summary, "macro_f1")
        for level, share, right in found.by_confidence():
            if level == _SURE:
                meaning = f"on the {share:.0%} of rows where it is {level:.0%} sure or more"
                yield Figure(right, meaning)


def _drift(found: Review) -> Iterator[Point]:
    for name, problem in found.drift[:_DRIFTED]:
        lead = f"The column {quoted(name)} is unlike what the model learned:"
        yield Point("warn", lead, problem)


def _leaks(found: Review) -> Iterator[Point]:
    for name in found.diagnosis.leaks.filter("used")["column"][:1]:
        detail = "Unless it is known before the label is, these scores are too good to be true."
        yield Point("bad", f"The column {quoted(name)} gives the answer away.", detail)


def _gain(found: Review, job: Job, accuracy: Figure) -> Point:
    summary, costs = found.summary, found.card.costs
    support = supports(summary)
    if np.count_nonzero(support) < 2:
        return Point("warn", "All rows have one class.", "They show only part of the picture.")
    if job == "router":
        lead = f"It leaves {percent(1 - summary['answered'])} of rows to a person, as “unsure”."
        forced = percent(found.by_confidence()[0][2])
        guess = f"always saying the commonest class on {percent(summary['baseline'])}"
        detail = f"Made to answer every row, it would be right on {forced}, and {guess}."
        return Point("note", lead, detail)
    if costs is not None:  # such a model gives up accuracy on purpose
        fixed, paid = support @ costs / support.sum(), summary["expected_cost"]
        always = quoted(labels_of(summary)[fixed.argmin()])
        detail = f"A row costs {paid:.3g}, against {fixed.min():.3g} for always saying {always}."
        if paid < fixed.min():
            return Point("good", "At the costs given, it beats any fixed answer.", detail)
        lead = "At the costs given, the model is no better than a fixed answer."
        return Point("bad", lead, detail)
    if job == "screen":
        return _ranking(summary, "Its threshold gives up accuracy to find more cases.")
    assert accuracy.range and accuracy.value is not None
    baseline, always = summary["baseline"], quoted(labels_of(summary)[support.argmax()])
    detail = f"Always saying {always} would be right on {percent(baseline)} of rows."
    if job == "risk":
        rarer = summary["per_class"][support.argmin()]
        return _ranking(
            summary,
            f"It needs a threshold to suit the job: its plain answers find "
            f"{percent(rarer['recall'])} of {quoted(rarer['label'])} rows. "
            f"Accuracy says little here. {detail}",
        )
    if accuracy.range[0] <= baseline:
        clearly = "not clearly" if accuracy.value > baseline else "no"
        return Point("bad", f"The model is {clearly} more accurate than guessing.", detail)
    spared = int(100 * (accuracy.value - baseline) / (1 - baseline))
    return Point("good", f"It makes {spared}% fewer mistakes than guessing.", detail)


def _ranking(summary: dict[str, Any], advice: str) -> Point:
    detail = f"Its AUC is {ranged(measured(summary, 'roc_auc'))}, where chance has 0.5. {advice}"
    if ranks(summary):
        return Point("good", "It tells the classes apart.", detail)
    return Point("bad", "The model does not clearly tell the classes apart.", detail)


def _calibration(found: Review, job: Job) -> Point:
    summary = found.summary
    if "positive" in summary:
        return risk_calibration(found)
    bins, size = bins_of(summary), effective_rows(summary, supports(summary))
    detail = "On average its first choice is {} sure, and {} right"
    if job == "router":
        detail += ", counting the rows that it leaves unanswered"
    elif found.card.costs is not None:
        detail += ", before the costs change its answers"
    elif _estimate(found):
        detail += ", on these rows and not by training's estimate"
    overconfident = found.diagnosis.calibration["overconfident"]
    return calibration(summary, bins, size, f"{detail}.", overconfident)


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
    if gap > max(2 * noise, noise + CLOSE):
        side = "surer than it should be" if sure > accuracy else "less sure than it could be"
        uneven = abs(sure - accuracy) < gap / 2
        return Point("warn", "Its probabilities are rough." if uneven else f"It is {side}.", detail)
    if summary["rows"] < FEW_ROWS:
        return Point("note", "There are too few rows to check its probabilities.", detail)
    if noise > CLOSE:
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


def _shift(found: Review, key: str, estimate: dict[str, Any] | None) -> Iterator[Point]:
    """Whether these rows score unlike those that training held out."""
    here = measured(found.summary, key)
    if found.left_out or not estimate or not here.range or not estimate["intervals"].get(key):
        return
    low, high = estimate["intervals"][key]
    name = "an AUC of " * (key == "roc_auc")
    expected = f"Training expected {name}{number(estimate[key], here.places)}."
    if here.range[0] > high:
        detail = f"{expected} They may be easier, or include rows that the model has learned."
        yield Point("warn", "These rows score better than new ones should.", detail)
    elif here.range[1] < low:
        detail = f"{expected} They may differ from what it learned: consider updating it."
        yield Point("warn", "These rows score worse than expected.", detail)


def _cautions(found: Review, job: Job) -> Iterator[Point]:
    summary = found.summary
    if job == "risk" and supports(summary).argmax() == found.card.positive:
        it, other = pair_of(summary)
        lead = f"The figures are for the risk of {it}, the commoner class."
        yield Point("note", lead, f"For the risk of {other}, make that the positive class.")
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
