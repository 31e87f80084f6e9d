"""95% intervals for the metrics of a scorecard."""

from typing import Any

import numpy as np

from lidstone.evaluation.bounds import Ends, Z, around_loss, quotient, wilson
from lidstone.evaluation.clusters import Spread
from lidstone.evaluation.risk import calibration_line, risk_of
from lidstone.evaluation.totals import MAX_LOSS, Floats, Totals
from lidstone.kernels.arrays import Array

Summary = dict[str, Any]


def intervals_of(
    summary: Summary, totals: Totals, spread: Spread, positive: int
) -> dict[str, list[float] | None]:
    """None where the metric is undefined, or the rows put no bound on it."""
    cells = spread.cells
    known, sure, every = cells.truth >= 0, cells.decisions >= 0, np.ones(len(cells.truth), bool)
    right = known & (cells.truth == cells.decisions)
    ends = {"accuracy": _share(spread, right, every), "macro_f1": None}
    if (f1 := summary["macro_f1"]) is not None:
        influence = totals.f1_influence(cells.truth, cells.decisions) / totals.weight
        ends["macro_f1"] = spread.share(f1, spread.variance(influence), every)
    losses, guess = cells.loss / cells.weight, np.log(max(2, len(totals.support)))
    ends["log_loss"] = _loss(summary["log_loss"], spread, losses, guess, MAX_LOSS)
    if "answered" in summary:
        ends |= {"answered": _share(spread, sure, every), "precision": _share(spread, right, sure)}
    if "positive" in summary:
        ends |= _of_decisions(spread, positive) | _of_risks(summary, spread, positive)
    # Rounding must not leave a metric outside its own interval.
    return {
        key: [float(min(pair[0], summary[key])), float(max(pair[1], summary[key]))]
        if pair and summary[key] is not None and np.isfinite(pair).all()
        else None
        for key, pair in ends.items()
    }


def auc_interval(auc: float, spread: Spread, positive: int) -> Ends:
    """DeLong's variance, in Obuchowski's form for groups, within Wilson's interval."""
    cells = spread.cells
    sides = cells.truth == positive, cells.truth == 1 - positive
    rank, influence = np.unique(cells.odds, return_inverse=True)[1], np.zeros(len(cells.odds))
    for sign, own, other in ((1, *sides), (-1, *sides[::-1])):
        shares = np.bincount(rank, cells.weight * other) / spread.weight(other)
        below = (shares.cumsum() - shares / 2)[rank]
        centre = np.average(below[own], weights=cells.weight[own])
        influence += sign * own * (below - centre) / spread.weight(own)
    sizes = [spread.size(side) for side in sides]
    variance = spread.variance(influence) * max(size.stretch for size in sizes)
    if 1e-12 < auc < 1 - 1e-12 and min(size.freedom for size in sizes) > 1e-9:
        # Random scores have the variance of a share of this many, and few rows may show less.
        most = 3 / sum(1 / size.rows for size in sizes) / spread.design_effect(influence)
        return wilson(auc, variance, most)
    return wilson(auc, 0, min(size.groups for size in sizes))


def _rate(spread: Spread, hits: Array, among: Array) -> float:
    return spread.weight(hits & among) / spread.weight(among)


def _share(spread: Spread, hits: Array, among: Array) -> Ends | None:
    if not among.any():
        return None
    return spread.share(_rate(spread, hits, among), spread.of_mean(hits, among), among)


def _loss(
    mean: float | None, spread: Spread, losses: Floats, guess: float, worst: float
) -> Ends | None:
    if mean is None:
        return None
    size = spread.size(known := spread.cells.truth >= 0)
    if size.freedom < 1e-9:
        return 0, worst
    margin = Z * (spread.of_mean(losses, known) * size.stretch) ** 0.5
    low, high = around_loss(mean, margin, size.rows, guess)
    return low, min(high, worst)


def _of_decisions(spread: Spread, positive: int) -> dict[str, Ends | None]:
    cells = spread.cells
    cases, others = cells.truth == positive, cells.truth == 1 - positive
    flagged, cleared = cells.decisions == positive, cells.decisions == 1 - positive

    def likelihood_ratio(said: Array) -> Ends | None:
        above, below = _share(spread, said, cases), _share(spread, said, others)
        if not above or not below:
            return None
        return quotient(_rate(spread, said, cases), above, _rate(spread, said, others), below)

    def predictive_value(right: Array, wrong: Array, said: Array) -> Ends | None:
        ends = _share(spread, right, said)
        if not (ends and spread.fixed_mix and right.any() and wrong.any()):
            return ends
        # At a prior, one mistake that did not happen to occur may outweigh all the hits.
        above, below = _share(spread, said, right), _share(spread, said, wrong)
        assert above and below
        ratio = quotient(_rate(spread, said, wrong), below, _rate(spread, said, right), above)
        odds_against = spread.weight(wrong) / spread.weight(right)
        return 1 / (1 + odds_against * ratio[1]), 1 / (1 + odds_against * ratio[0])

    return {
        "sensitivity": _share(spread, flagged, cases),
        "specificity": _share(spread, cleared, others),
        "ppv": predictive_value(cases, others, flagged),
        "npv": predictive_value(others, cases, cleared),
        "lr_positive": likelihood_ratio(flagged),
        "lr_negative": likelihood_ratio(cleared),
    }


def _of_risks(summary: Summary, spread: Spread, positive: int) -> dict[str, Ends | None]:
    cells, auc = spread.cells, summary["roc_auc"]
    known, cases, risk = cells.truth >= 0, cells.truth == positive, risk_of(cells.odds)
    ends = {
        "roc_auc": None if auc is None else auc_interval(auc, spread, positive),
        "brier": _loss(summary["brier"], spread, (cases - risk) ** 2, 0.25, 1),
        "observed_over_expected": None,
        "calibration_slope": None,
    }
    if not known.any() or (size := spread.size(known)).freedom < 1e-9:
        return ends
    if (excess := summary["observed_over_expected"]) is not None:
        # The observed rate, with only the variance that the predicted risks leave.
        variance = spread.of_mean(cases - excess * risk, known) * size.stretch + size.rows**-2
        rate, expected = _rate(spread, cases, known), summary["expected"] / spread.weight(known)
        low, high = wilson(rate, variance, np.inf if 0 < rate < 1 else size.groups)
        ends["observed_over_expected"] = low / expected, high / expected
    others, slope = known & ~cases, summary["calibration_slope"]
    if slope is not None and (
        line := calibration_line(cells.odds, cells.weight * others, cells.weight * cases)
    ):
        stretch = max(spread.size(side).stretch for side in (cases, others))
        variance = spread.variance(known * (cases - line.fitted) * line.leverage)
        margin = Z * (variance * stretch) ** 0.5
        ends["calibration_slope"] = slope - margin, slope + margin
    return ends
