"""What the passes that score rows share, for one class to a row or several labels."""

from typing import Any, Self

from lidstone.corpus.corpus import Pass
from lidstone.evaluation.breakdown import Breakdown


class Scored(Pass):
    card: Any
    checked: int
    seen: int
    breakdown: Breakdown[Any] | None

    def merge(self, other: Self) -> None:
        super().merge(other)
        self.card.merge(other.card)
        self.checked, self.seen = self.checked + other.checked, self.seen + other.seen
        if self.breakdown and other.breakdown:
            self.breakdown.merge(other.breakdown)

    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = self.card.summary()
        return summary | ({"by": self.breakdown.summary()} if self.breakdown else {})
