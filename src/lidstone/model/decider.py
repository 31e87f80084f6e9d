"""From probabilities to answers, under a model's costs, least confidence and target."""

from typing import Any, NamedTuple

import numpy as np

from lidstone.errors import LidstoneError, setting
from lidstone.kernels.arrays import Array, Floats, Floats2, Ints
from lidstone.model import decisions, targets
from lidstone.model.estimate import Outcomes
from lidstone.model.settings import Settings
from lidstone.model.targets import Target


def require_two_classes(settings: Settings, classes: Array) -> None:
    if (settings.min_sensitivity or settings.positive is not None) and len(classes) > 2:
        name = "min_sensitivity" if settings.min_sensitivity else "positive"
        raise LidstoneError(
            f"{setting(name)} is for two classes, and these rows make {len(classes):,}: "
            f"{', '.join(map(repr, classes.tolist()[:5]))}. Correct the labels, or leave it out."
        )


class Rule(NamedTuple):
    """A `Decider` as plain numbers, for export. Its steps apply in this order."""

    # True class, answer and extra cost. The likeliest answer, less those, is chosen.
    costs: list[tuple[int, int, float]]
    least: float  # it is unsure if no class is this probable
    # Unsure too if, with the probabilities so scaled and normalised, the answer's is below `sure`
    # or, of over two classes, is not the highest.
    scales: Floats | None = None
    sure: float = 0.0
    # This class is answered from `threshold` up, and below that only if costs chose it.
    positive: int | None = None
    threshold: float = 0.0


class Decider:
    """Held-out rows were scored at the learned mix of classes, so targets allow for the prior."""

    def __init__(
        self, settings: Settings, classes: Array, mix: Floats, outcomes: Outcomes, current: bool
    ) -> None:
        """`current` says whether the outcomes still speak for the model."""
        self._least, self._costs = (
            settings.min_confidence,
            decisions.cost_cells(settings.costs, classes),
        )
        self.target: Target | None = None
        self.positive = 1
        if settings.positive is not None and len(classes) > 1:
            self.positive = decisions.class_index(settings.positive, classes, "positive")
        require_two_classes(settings, classes)
        if not (settings.min_precision or settings.min_sensitivity):
            return
        self._classes, self._two = classes, len(classes) == 2
        self._ratios = decisions.prior_of(settings.priors, classes, mix) / mix + 1e-300
        self._doubt = ""
        if settings.min_sensitivity and settings.positive is None and self._two and mix[1] > 0.6:
            self._doubt = (
                f" That is the commoner class. To find {classes.tolist()[0]!r}, make it the "
                "positive one."
            )
        fair = outcomes.take(outcomes.weight > 0)
        weights = fair.weight * self._ratios[fair.y]
        if self._two:
            theirs = np.bincount(fair.y, fair.weight, 2) + 1e-9
            # After a run of one class, every row's odds have moved with the mix.
            drift = 0.0 if current else self._odds(mix) - self._odds(theirs)
            odds = targets.log_odds(fair, self.positive) + drift + self._odds(self._ratios)
            proba = np.exp(-np.logaddexp(0, np.outer(odds, [1, -1] if self.positive else [-1, 1])))
        if settings.min_sensitivity:
            odds = odds if self._two else np.zeros(len(fair.y))
            sought = fair.y == self.positive
            self.target = targets.for_sensitivity(
                settings.min_sensitivity, odds, sought, weights, fair.group
            )
            if self.target.cut is not None:
                right = self(proba) == fair.y
                self._measure(weights, (right, sought), (right, ~sought))
            return
        confidence, said = fair.confidence.astype(float), fair.said
        if self._two:
            said = decisions.decide(proba, self._costs, 0.0)
            confidence = self._confidence(proba, said)
        self.target = targets.for_precision(
            settings.min_precision, confidence, said == fair.y, weights, fair.group
        )
        if self.target.cut is not None:
            given = (
                self(proba) >= 0 if self._two else confidence >= max(self.target.cut, self._least)
            )
            self._measure(weights, (said == fair.y, given), (given, np.ones_like(given)))

    def _measure(self, weights: Floats, *shares: tuple[Array, Array]) -> None:
        """What the target gives and costs, under the costs and the least confidence too."""
        assert self.target
        expected, kept = (
            float(weights @ (hits & among) / (weights @ among or 1)) for hits, among in shares
        )
        self.target = self.target._replace(expected=expected, kept=kept)

    def turn_away(self, chosen: Ints, strangers: Array) -> None:
        """Make them unsure, except for those that a sensitivity counts on."""
        if self.target and self.target.name == "min_sensitivity":
            strangers = strangers & (chosen != self.positive)
        chosen[strangers] = -1

    def __call__(self, proba: Floats2) -> Ints:
        """Class indices, with -1 for unsure."""
        chosen, target = decisions.decide(proba, self._costs, self._least), self.target
        if target is None:
            return chosen
        if target.name == "min_precision":
            return np.where(
                target.cut is not None and self._confidence(proba, chosen) >= target.cut, chosen, -1
            ).astype(np.int32)
        if not self._two:
            return chosen
        with np.errstate(divide="ignore"):
            found = target.cut is None or self._odds(proba.T) >= target.cut
        found = found | (bool(self._costs) & (chosen == self.positive))
        return np.where(found, self.positive, np.where(chosen < 0, -1, 1 - self.positive)).astype(
            np.int32
        )

    def _odds(self, pair: Array) -> Any:
        return np.log(pair[self.positive]) - np.log(pair[1 - self.positive])

    def _confidence(self, proba: Floats2, chosen: Ints) -> Floats:
        """Of more than two classes, outcomes know only the likeliest at the learned mix. So an
        answer counts as that one's confidence if it is that one, and else as none."""
        rows = np.arange(len(proba))
        if self._two:
            return proba[rows, chosen]
        learned = proba / self._ratios
        learned /= learned.sum(axis=1, keepdims=True)
        return np.where(learned.argmax(axis=1) == chosen, learned[rows, chosen], -1.0)

    def rule(self) -> Rule:
        costs = [(true, said, cost - (true != said)) for true, said, cost in self._costs]
        rule, target = Rule(costs, float(self._least)), self.target
        if target and target.name == "min_precision":
            cut = 2.0 if target.cut is None else float(target.cut)
            scales = np.ones(2) if self._two else 1 / self._ratios
            return rule if cut <= -1 else rule._replace(sure=cut, scales=scales / scales.max())
        if target and self._two:
            threshold = 0.0 if target.cut is None else float(np.exp(-np.logaddexp(0, -target.cut)))
            return rule._replace(positive=self.positive, threshold=threshold)
        return rule

    def summary(self) -> dict[str, Any] | None:
        """The target as users get it. Its threshold is a probability."""
        if not (target := self.target):
            return None
        if target.cut is None or target.name == "min_precision":
            return target.to_dict(target.cut and max(target.cut, 0.0))
        return target.to_dict(float(np.exp(-np.logaddexp(0, -target.cut))))

    def describe(self) -> str:
        """What the target costs, or that it cannot be promised and what to do."""
        target = self.target
        assert target
        measure, rows = (
            f"{target.wanted * 100:g}% {target.measures[0]}",
            f"{target.rows:,} held-out rows",
        )
        is_precision = target.name == "min_precision"
        if target.cut is None:
            label = "unsure" if is_precision else self._classes.tolist()[self.positive * self._two]
            return (
                f"{measure} cannot be promised from {rows}, so every answer is {label!r}. "
                "Add labelled rows, tune the model, or lower the target."
            )
        cost = (
            "about {:.0%} of rows are answered"
            if is_precision
            else "the specificity is about {:.0%}"
        )
        if not is_precision:
            measure += f" for {self._classes.tolist()[self.positive]!r}"
        return f"At {measure}, {cost.format(target.kept)}, going by {rows}.{self._doubt}"
