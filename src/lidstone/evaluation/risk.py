"""How well the predicted risks of one of two classes match what happened."""

from typing import Any, NamedTuple

import numpy as np

from lidstone.evaluation.clusters import Spread
from lidstone.evaluation.totals import MAX_LOSS, Floats, counts, ratio

_GROUPS, _MOST_STEPS = 10, 100


def risk_of(odds: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -odds))


class Line(NamedTuple):
    """The logistic regression of the outcome on the predicted log-odds."""

    slope: float
    fitted: Floats  # each score's probability
    leverage: Floats  # how far a unit of residual at each score moves the slope


def calibration_line(odds: Floats, negatives: Floats, positives: Floats) -> Line | None:
    """None if the scores of the classes do not overlap, for then no slope is best."""
    odds, weight = np.clip(odds, -MAX_LOSS, MAX_LOSS), negatives + positives
    low, high = odds[negatives > 0], odds[positives > 0]
    if not len(low) or not len(high) or low.max() <= high.min() or high.max() <= low.min():
        return None
    # Newton's method, from a flat line: from a steep one it overshoots if the model is too sure.
    line = np.full(len(odds), np.log(positives.sum() / negatives.sum()))
    slope, reach = 0.0, np.inf
    for _ in range(_MOST_STEPS):
        fitted = risk_of(line)
        residuals, curvature = positives - weight * fitted, weight * fitted * (1 - fitted)
        centred = odds - (curvature * odds).sum() / curvature.sum()
        if not (information := (curvature * centred**2).sum()) > 0:
            break
        step = (residuals * centred).sum() / information
        move = residuals.sum() / curvature.sum() + step * centred
        reach = np.sqrt((curvature * move**2).sum() / curvature.sum())
        line, slope = line + move / max(reach, 1), slope + step / max(reach, 1)
        if reach < 1e-7:
            return Line(float(slope), fitted, centred / information)
    return None


def risk_figures(table: Floats) -> dict[str, Any]:
    """`table` has log-odds, and the negative and positive weight at each."""
    odds, negatives, positives = table
    risk, weight, line = risk_of(odds), negatives + positives, calibration_line(*table)
    expected = float((weight * risk).sum())
    return {
        "brier": ratio((negatives * risk**2 + positives * (1 - risk) ** 2).sum(), weight.sum()),
        "observed": counts(positives.sum()),
        "expected": expected,
        "observed_over_expected": ratio(positives.sum(), expected),
        "calibration_slope": line.slope if line else None,
    }


def risk_groups(table: Floats, spread: Spread, positive: int) -> list[dict[str, Any]]:
    """Groups of about equal weight, from the lowest risk up. Equal risks stay together."""
    odds, negatives, positives = table[:, ::-1]
    weight, groups = negatives + positives, []
    tenths = ((weight.cumsum() - weight / 2) / (weight.sum() or 1) * _GROUPS).astype(int)
    for tenth in np.unique(tenths := np.minimum(tenths, _GROUPS - 1)):
        own = tenths == tenth
        rows, among = weight[own].sum(), spread.between(odds[own][0], odds[own][-1])
        rate = float(positives[own].sum() / rows)
        variance = spread.of_mean(spread.cells.truth == positive, among)
        ends = spread.share(rate, variance, among, rows / spread.weight(among))
        groups.append(
            {
                "rows": counts(rows),
                "risk": float(np.average(risk_of(odds[own]), weights=weight[own])),
                "observed": rate,
                "interval": list(map(float, ends)),
            }
        )
    return groups
