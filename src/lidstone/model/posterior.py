"""What a model keeps so that its head can go on learning, with no rows."""

from typing import NamedTuple

import numpy as np

from lidstone.families.counts import reindexed
from lidstone.kernels.arrays import Array, Floats, Floats2, Ints, Keys
from lidstone.model.estimate import Estimate
from lidstone.model.head import Head, biases


class Quadratic(NamedTuple):
    """The log loss of some rows near the present head: a Laplace approximation."""

    slope: Floats
    curvature: Floats2

    @classmethod
    def flat(cls, size: int) -> Quadratic:
        return cls(np.zeros(size), np.zeros((size, size)))

    def plus(self, other: Quadratic, weight: float = 1.0) -> Quadratic:
        return Quadratic(
            self.slope + weight * other.slope, self.curvature + weight * other.curvature
        )

    def scaled(self, weight: float) -> Quadratic:
        return Quadratic(weight * self.slope, weight * self.curvature)

    def moved(self, step: Floats) -> Quadratic:
        """The same loss, seen from a head that has taken this step."""
        return self._replace(slope=self.slope + np.einsum("ij,j->i", self.curvature, step))

    def reindexed(self, places: Ints, size: int) -> Quadratic:
        curvature = reindexed(reindexed(self.curvature, 0, places, size), 1, places, size)
        return Quadratic(reindexed(self.slope, 0, places, size), curvature)


class Posterior(NamedTuple):
    """Over the free terms' weights, then the biases. The head moves once a window of rows."""

    free: Array  # which terms go on learning
    earlier: Quadratic  # of the rows before this window, discounted as the counts have changed
    taught: float  # how many of the model's rows that stands for
    class_weight: Floats  # when the window began
    window: Quadratic
    arrived: Floats  # by class: the rows in `window`
    surplus: float = 0.0  # how many more of them the model got wrong than it expected to
    changed: int = 0  # rows learned or forgotten in the window
    clock: int = 0  # rows ever learned before the window
    offsets: Floats = np.zeros(0)  # of the biases from centred ones, while class sizes shift

    @classmethod
    def start(
        cls, free: Array, earlier: Quadratic, taught: float, class_weight: Floats, clock: int = 0
    ) -> Posterior:
        empty = Quadratic.flat(len(earlier.slope)), np.zeros(len(class_weight))
        return cls(free, earlier, taught, class_weight, *empty, clock=clock)

    def parameters(self, head: Head) -> Floats:
        return np.append(head.flat[self.free], head.bias[: biases(len(head.bias))])

    def reindexed(self, terms: Ints, free: Array, classes: Ints, n_classes: int) -> Posterior:
        """With term t as terms[t] and class k as classes[k], or without those that are -1."""
        slots = np.full(max(terms.max(initial=0), free.max(initial=0)) + 2, -1, np.int32)
        slots[free] = np.arange(len(free))
        fitted = np.where((classes >= 0) & bool(biases(n_classes)), classes + len(free), -1)
        places = np.append(slots[terms[self.free]], fitted[: biases(len(classes))])
        size = len(free) + biases(n_classes)
        return self._replace(
            free=free,
            offsets=np.zeros(0),
            earlier=self.earlier.reindexed(places, size),
            class_weight=reindexed(self.class_weight, 0, classes, n_classes),
            window=self.window.reindexed(places, size),
            arrived=reindexed(self.arrived, 0, classes, n_classes),
        )


class Pending(NamedTuple):
    """Rows that are counted, with their held-out evidence. They are summed up before saving."""

    evidence: Array
    y: Ints
    importance: Floats
    fingerprints: Keys
    groups: Keys  # 0 if none was named


class Checkpoint(NamedTuple):
    """The head from before an update, for when that update is forgotten."""

    head: Head
    estimate: Estimate | None
    before: int  # the digest of the rows until then
    update: int  # and of the update's
    clock: int
