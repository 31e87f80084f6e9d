"""What to expect of a model on new rows."""

from typing import Any, NamedTuple

import numpy as np

from lidstone.model.statistics import Sizes


class Estimate(NamedTuple):
    rows: int  # that were held out and scored
    accuracy: float
    baseline: float  # the accuracy of always saying the commonest class
    macro_f1: float
    log_loss: float
    ece: float
    intervals: dict[str, list[float]]  # 95%, for each of the four metrics
    model_rows: int  # that the model had learned when this was measured
    model_mix: list[float]  # and its classes' shares

    def holds_for(self, sizes: Sizes) -> bool:
        """Not once the model has lost a fifth of its rows, or its mix of classes has shifted."""
        now, then = sizes.mix(), self.model_mix
        alike = len(then) == len(now) and np.abs(now - then).sum() < 0.3
        return bool(alike and sizes.rows > 0.8 * self.model_rows)

    def to_dict(self) -> dict[str, Any]:
        """As users get it."""
        figures = self._asdict() | {"intervals": {k: list(v) for k, v in self.intervals.items()}}
        del figures["model_mix"]
        return figures
