"""What to expect of a model on new rows."""

from typing import Any, NamedTuple

import numpy as np

from lidstone.kernels.arrays import Array, Ints
from lidstone.model.statistics import Sizes

_MOST = 5000  # outcomes: enough to know an accuracy to about a point
OUTCOME_TYPES = *[np.int32] * 2, *[np.float32] * 3, np.uint32, np.int64, np.int64


class Estimate(NamedTuple):
    rows: int  # that were held out and scored
    accuracy: float
    baseline: float  # the accuracy of always saying the commonest class
    macro_f1: float
    log_loss: float
    ece: float
    intervals: dict[str, list[float]]  # 95%, for each metric but the baseline
    model_rows: int  # that the model had learned when this was measured
    model_mix: list[float]  # and its classes' shares
    roc_auc: float | None = None  # of two classes

    def holds_for(self, sizes: Sizes) -> bool:
        """Not once the model has shrunk or grown much, or its mix of classes has shifted."""
        now, then = sizes.mix(), self.model_mix
        alike = len(then) == len(now) and np.abs(now - then).sum() < 0.3
        return bool(alike and 0.8 * self.model_rows < sizes.rows <= 2 * self.model_rows)

    def to_dict(self) -> dict[str, Any]:
        """As users get it."""
        figures = self._asdict() | {"intervals": {k: list(v) for k, v in self.intervals.items()}}
        del figures["model_mix"]
        if self.roc_auc is None:
            del figures["roc_auc"]
        return figures


class Outcomes(NamedTuple):
    """How the latest held-out rows fared. It has none of their cells."""

    y: Ints
    said: Ints  # the likeliest class
    confidence: Array  # its probability
    loss: Array
    weight: Array  # 0 if the row came among others that the model got suspiciously wrong
    group: Array
    clock: Array  # rows that the model had ever learned, then
    size: Array  # and that it had

    @classmethod
    def none(cls) -> Outcomes:
        return cls(*(np.zeros(0, dtype) for dtype in OUTCOME_TYPES))

    def take(self, at: Array | slice) -> Outcomes:
        return Outcomes(*(array[at] for array in self))

    def plus(self, later: Outcomes) -> Outcomes:
        earlier = np.unique(self.group, return_inverse=True)[1]
        later = later._replace(group=later.group + len(earlier))
        both = zip(self._replace(group=earlier), later, OUTCOME_TYPES, strict=True)
        return Outcomes(*(np.append(a, b).astype(dtype)[-_MOST:] for a, b, dtype in both))

    def relabelled(self, classes: Ints) -> Outcomes:
        new = self._replace(y=classes[self.y], said=classes[self.said])
        return new.take((new.y >= 0) & (new.said >= 0))
