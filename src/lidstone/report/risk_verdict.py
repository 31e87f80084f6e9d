"""For two classes: whether the model ranks rows by risk, and whether those risks come true."""

from typing import Any

import numpy as np

from lidstone.evaluation.metrics import supports
from lidstone.report.measures import measured, pair_of
from lidstone.report.points import CLOSE, FEW_ROWS, Point
from lidstone.report.review import Review
from lidstone.report.wording import percent, ranged, rows

# Factors by which observed over expected, or the slope, may differ from 1.
_SLIGHT = 1.1  # a proven difference below this is not worth a warning
_TOLERABLE = 1.25  # intervals within this earn "at face value"
_FEW_CASES = 10
_STRAY_GROUPS = 3  # of ten, chance leaves fewer than this outside their intervals 99 times in 100


def ranks(summary: dict[str, Any]) -> bool:
    """Whether the AUC is clearly above chance."""
    ends = measured(summary, "roc_auc").range
    return bool(ends and ends[0] > 0.5)


def flat_brier(summary: dict[str, Any]) -> float:
    """The Brier score of giving every row the observed rate."""
    return float(np.prod(supports(summary) / supports(summary).sum()))


def risk_calibration(found: Review) -> Point:
    summary = found.summary
    if not supports(summary).all():
        return Point("note", "Its risks cannot be checked on rows of one class.", "")
    name, observed, expected, ends = _rarer(summary)
    slope = measured(summary, "calibration_slope")
    detail = f"Its risks add up to {rows(expected)} of {name}, and there are {observed:,.0f}."
    if ends and _off(observed / expected, ends):
        lead = f"Its risks of {name} are too {'high' if observed < expected else 'low'}."
        return Point("warn", lead, detail + _other_mix(found))
    if slope.value is not None:
        detail += f" The calibration slope is {ranged(slope)}, where 1 is ideal."
    tilted = slope.value if slope.range and _off(slope.value, slope.range) else 1
    if (tilted or 0) < 1 or found.diagnosis.calibration["overconfident"]:
        return Point("warn", "It is surer than it should be.", detail)
    if tilted != 1:
        return Point("warn", "It is less sure than it could be.", detail)
    if sum(map(_strays, summary["risk_groups"])) >= _STRAY_GROUPS:
        return Point("warn", "Its probabilities are rough.", detail)
    cases = int(found.census.rows.min())
    if summary["rows"] < FEW_ROWS or cases < _FEW_CASES:
        return Point("note", "There are too few rows to check its probabilities.", detail)
    if summary["brier"] >= flat_brier(summary):
        return Point("warn", "Its risks are no better than one risk for all rows.", detail)
    if all(e and e[0] > 1 / _TOLERABLE and e[1] < _TOLERABLE for e in (ends, slope.range)):
        return Point("good", "Its probabilities can be taken at face value.", detail)
    lead = f"Its probabilities look honest, as far as {rows(summary['rows'])} can tell."
    return Point("good", lead, detail)


def _rarer(summary: dict[str, Any]) -> tuple[str, float, float, tuple[float, float] | None]:
    """The rarer class, its observed and expected rows, and the interval of their ratio.

    The commoner class's ratio stays near 1 even when the other's risks are out by a factor.
    """
    (it, other), total = pair_of(summary), float(supports(summary).sum())
    observed, expected = summary["observed"], summary["expected"]
    ends = measured(summary, "observed_over_expected").range
    if 2 * observed <= total:
        return it, observed, expected, ends
    rest = max(total - expected, 1e-9)
    if ends:
        ends = (total - ends[1] * expected) / rest, (total - ends[0] * expected) / rest
    return other, total - observed, rest, ends


def _off(ratio: float | None, ends: tuple[float, float]) -> bool:
    proven = not ends[0] <= 1 <= ends[1]
    return proven and ratio is not None and not 1 / _SLIGHT < ratio < _SLIGHT


def _strays(group: dict[str, Any]) -> bool:
    low, high = group["interval"]
    return not low <= group["risk"] <= high and abs(group["risk"] - group["observed"]) > CLOSE


def _other_mix(found: Review) -> str:
    """The usual cause of risks that are all too high or too low, and its remedy."""
    here = supports(found.summary) / supports(found.summary).sum()
    learned, k = found.model.prior(), int(here.argmin())
    if 1 / _SLIGHT < learned[k] / here[k] < _SLIGHT:
        return ""
    return (
        f" They are {percent(here[k])} of these rows, and the model assumes {percent(learned[k])}."
        " Give it the right prior."
    )
