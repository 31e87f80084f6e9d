"""What a model is for, which decides the headline and the figures under it."""

from collections.abc import Iterator
from typing import Literal

from lidstone.evaluation.metrics import supports
from lidstone.report.measures import measured, pair_of
from lidstone.report.points import Figure, Point
from lidstone.report.review import Review
from lidstone.report.risk_verdict import ranks
from lidstone.report.wording import percent, ranged

Job = Literal["router", "screen", "risk", "classifier"]

LEADING: dict[Job, tuple[str, ...]] = {
    "router": ("answered", "precision"),
    "screen": ("sensitivity", "specificity", "ppv", "npv"),
    "risk": ("roc_auc", "observed_over_expected", "calibration_slope", "brier"),
    "classifier": ("accuracy", "sensitivity", "specificity", "ppv"),
}


def job_of(found: Review) -> Job:
    summary, settings = found.summary, found.model.settings
    both = "positive" in summary and supports(summary).all()
    if settings.min_sensitivity and both:
        return "screen"
    if settings.abstains:
        return "router"
    if not both:
        return "classifier"
    if settings.costs:
        return "screen"
    # Its answers say little, as when a class is rare, and yet its probabilities say something.
    accuracy = measured(summary, "accuracy").range
    misses_most = min(summary["sensitivity"], summary["specificity"]) < 0.5
    guesses = accuracy is not None and accuracy[0] <= summary["baseline"]
    return "risk" if (misses_most or guesses) and ranks(summary) else "classifier"


def headline(found: Review, job: Job, accuracy: Figure, trust: Point, estimated: bool) -> str:
    summary = found.summary
    if job == "router":
        if not summary["answered"]:
            return "It answers “unsure” on 100% of rows."
        answered, right = percent(summary["answered"]), percent(summary["precision"])
        return f"The model answers {answered} of rows, and is right on {right} of those."
    if job == "screen":
        it, other = pair_of(summary)
        caught, cleared = percent(summary["sensitivity"]), percent(summary["specificity"])
        return f"The model finds {caught} of {it} rows, and clears {cleared} of {other} rows."
    if job == "risk":
        ranking = f"The model ranks rows by risk with an AUC of {summary['roc_auc']:.2f}"
        but = f", but {trust.lead[0].lower()}{trust.lead[1:]}"
        return ranking + (but if trust.tone == "warn" else ".")
    right = percent(accuracy.value)
    if estimated:
        return f"Expect the model to be right on {right} of new rows."
    if "reweighted" in summary:
        guess = percent(summary["baseline"])
        return (
            f"At the prior given, the model is right on {right} of rows, and guessing on {guess}."
        )
    return f"The model is right on {right} of rows."


def target(found: Review) -> Iterator[Point]:
    """Whether the model's target, if it has one, was met on these rows."""
    decider = found.model.decider()
    if not (goal := decider.target):
        return
    name = f"target of {100 * goal.wanted:g}% {goal.measures[0]}"
    if goal.cut is None:
        yield Point("bad", f"The {name} cannot be promised.", decider.describe())
        return
    # The page may be about the other class than the target is.
    turned = goal.name == "min_sensitivity" and found.card.positive != decider.positive
    reached = measured(found.summary, goal.measures[turned])
    promise = f"From training: {decider.describe()}"
    if reached.value is None:
        yield Point("warn", f"These rows cannot test the {name}.", promise)
        return
    detail, (low, high) = f"It is {ranged(reached)} here", reached.range or (0, 1)
    if found.left_out:
        promise = "The threshold was chosen on these rows, so only new ones can test it."
    if reached.value >= goal.wanted:
        doubt = ", so more rows could still fall short" if low < goal.wanted else ""
        yield Point("good", f"The {name} was met on these rows.", f"{detail}{doubt}. {promise}")
    elif high >= goal.wanted:
        lead = f"The {name} was missed on these rows, by no more than chance could explain."
        yield Point("warn", lead, f"{detail}. {promise}")
    else:
        yield Point("bad", f"The {name} was missed on these rows.", f"{detail}. {promise}")
