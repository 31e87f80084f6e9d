"""Thresholds that meet a target on new rows, chosen from how held-out rows fared."""

from typing import Any, NamedTuple

import numpy as np

from lidstone.kernels.arrays import Array, Floats
from lidstone.model.estimate import Outcomes

_Z = 2.0  # standard errors of margin. It also allows for held-out scores being a little flat
_FEWEST = 10  # observations. With fewer, the bound's normal approximation is too kind


class Target(NamedTuple):
    name: str  # of its setting
    wanted: float
    cut: float | None  # the least score that meets it. None if none can be promised to
    rows: int  # that were held out to choose it
    expected: float | None = None  # the precision or sensitivity on those
    kept: float = 0.0  # what it costs: the share of rows answered, or the specificity

    @property
    def measures(self) -> tuple[str, str]:
        return (
            ("precision", "answered")
            if self.name == "min_precision"
            else ("sensitivity", "specificity")
        )

    def to_dict(self, threshold: float | None) -> dict[str, Any]:
        measure, cost = self.measures
        return {
            "target": self.name,
            "value": self.wanted,
            "promised": self.cut is not None,
            "threshold": threshold,
            measure: self.expected,
            cost: self.kept,
            "rows": self.rows,
        }


def for_precision(
    wanted: float, confidence: Floats, right: Array, weights: Floats, groups: Array
) -> Target:
    """The lowest confidence at and above which the answers are surely right so often."""
    order = np.argsort(-confidence, kind="stable")
    ranked, answered = confidence[order], weights[order].cumsum()
    precision = (weights * right)[order].cumsum() / answered
    sizes = answered**2 / (weights[order] ** 2).cumsum() / _design_effect(right, weights, groups)
    ends = np.diff(ranked, append=-np.inf) < 0  # equal scores are answered together
    if not len(at := np.flatnonzero(ends & _surely(precision, sizes, wanted))):
        return Target("min_precision", wanted, None, len(order))
    cut = -np.inf if at[-1] == len(order) - 1 else float(ranked[at[-1] : at[-1] + 2].mean())
    return Target("min_precision", wanted, cut, len(order))


def for_sensitivity(
    wanted: float, odds: Floats, sought: Array, weights: Floats, groups: Array
) -> Target:
    """The highest log-odds at and above which so many of the sought rows surely lie."""
    order = np.flatnonzero(sought)[np.argsort(-odds[sought], kind="stable")]
    ranked, own = odds[order], weights[order]
    if len(order):
        found = own.cumsum() / own.sum()
        # Whether groups matter is judged on a cut that leaves enough rows on each side.
        effect = _design_effect(ranked >= np.quantile(ranked, 0.2), own, groups[order])
        size = own.sum() ** 2 / (own @ own) / effect
        at = np.flatnonzero(_surely(found, size, wanted))
    if not len(order) or not len(at):
        return Target("min_sensitivity", wanted, None, len(odds))
    cut = _below_ties(float(ranked[at[0]]), odds, float(2 * ranked.std() / size**0.5))
    return Target("min_sensitivity", wanted, cut, len(odds))


def _below_ties(cut: float, odds: Floats, noise: float) -> float:
    """The cut, moved into a gap if one lies just below it.

    Equal rows get one score from the model, but held out they scatter around it by about `noise`.
    A cut among them would find some of those, and none of the new ones.
    """
    below = np.append(np.sort(odds[odds <= cut])[::-1], -np.inf)
    last = float(below[np.argmax(-np.diff(below) > noise)])
    cut = last - noise if cut - last < 4 * noise else cut
    return cut - 1e-4  # outcomes are in single precision


def log_odds(outcomes: Outcomes, positive: int) -> Floats:
    """Of two classes, from each row's loss, which keeps more digits than its confidence."""
    of_true = -np.log(np.expm1(np.maximum(outcomes.loss.astype(float), 1e-15)))
    return np.where(outcomes.y == positive, of_true, -of_true)  # type: ignore[no-any-return]


def _surely(share: Floats, size: Any, wanted: float) -> Array:
    """The score test, corrected for continuity, that a share of so many is above `wanted`."""
    margin = _Z * np.sqrt(wanted * (1 - wanted) / size)
    return (share - wanted >= margin + 0.25 / size) & (size >= _FEWEST)  # type: ignore[no-any-return]


def _design_effect(hits: Array, weights: Floats, groups: Array) -> float:
    """How many rows tell as much as one does, given that those of a group fare alike."""
    errors = weights * (hits - np.average(hits, weights=weights)) if len(hits) else weights
    groups = np.unique(groups, return_inverse=True)[1]
    if not errors.any():
        return len(groups) / (groups.max(initial=0) + 1) or 1.0
    return max(float((np.bincount(groups, errors) ** 2).sum() / (errors @ errors)), 1.0)
