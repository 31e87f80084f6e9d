"""The few numbers that weigh the default model's terms, and how firmly they are known."""

from dataclasses import dataclass, field, replace

import numpy as np

from lidstone.families.family import moved
from lidstone.kernels.arrays import Array, Floats, Floats2, Ints

MOST_BIASES = 256  # with more classes than this, a sample has too few rows of each to fit one


@dataclass
class Head:
    """A normal belief about the free terms' weights, followed by each class's bias.

    The weights in use are on the families. They catch up with `mean` every so many rows, so that
    saving a model, which has to absorb the rows still waiting, changes none of its answers.
    """

    bias: Floats  # in use
    free: Array  # which terms go on learning
    mean: Floats
    curvature: Floats2  # of the log loss: what rows have added to the precision
    recent: Floats  # the classes of the last few rows
    anchor: Floats  # an earlier `mean`, from which it may stray only as far as the model has grown
    anchor_weight: Floats  # of each class, then
    absorbed: int = 0  # rows in `mean` since the weights in use caught up with it
    # Evidence, classes and weights of rows that are not absorbed yet. Never saved.
    waiting: list[tuple[Array, Ints, Floats]] = field(default_factory=list)
    waiting_rows: int = 0

    @classmethod
    def at(
        cls,
        weights: Floats,
        bias: Floats,
        free: Array,
        class_weight: Floats,
        curvature: Floats2 | None = None,
    ) -> "Head":
        mean = np.concatenate([weights[free], bias[: biases(len(bias))]])
        curvature = np.zeros((len(mean), len(mean))) if curvature is None else curvature
        return cls(bias, free, mean, curvature, np.zeros(len(bias)), mean, class_weight.copy())

    def relabelled(self, classes: Ints, n_classes: int) -> "Head":
        """The head with class k as classes[k]. Rows that were waiting are dropped."""
        terms, size = len(self.free), len(self.free) + biases(n_classes)
        kept = np.where(classes >= 0, classes + terms, -1) if size > terms else classes * 0 - 1
        places = np.concatenate([np.arange(terms), kept[: len(self.mean) - terms]]).astype(np.int32)
        return replace(
            self,
            bias=moved(self.bias, 0, classes, n_classes),
            mean=moved(self.mean, 0, places, size),
            curvature=moved(moved(self.curvature, 0, places, size), 1, places, size),
            recent=moved(self.recent, 0, classes, n_classes),
            anchor=moved(self.anchor, 0, places, size),
            anchor_weight=moved(self.anchor_weight, 0, classes, n_classes),
            waiting=[],
            waiting_rows=0,
        )


def biases(n_classes: int) -> int:
    return n_classes if n_classes <= MOST_BIASES else 0
