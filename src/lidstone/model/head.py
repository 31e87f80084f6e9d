"""The head: the few numbers that tuning fits on top of the counts."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from lidstone.families.counts import reindexed
from lidstone.kernels.arrays import Array, Floats, Floats2, Ints, offsets_of
from lidstone.model.statistics import Statistics

MOST_BIASES = 256  # with more classes than this, a sample has too few rows of each to fit one


class Head(NamedTuple):
    """score[class] = log prior + bias[class] + the sum over terms of weight × evidence."""

    weights: Mapping[str, Floats]  # by family, one for each of its terms
    bias: Floats
    alpha: Any = 1.0  # the pseudocount that alpha="auto" stands for
    # The scikit-learn drop-ins follow its rules for the prior, in place of the setting `priors`.
    log_prior: Floats | None = None
    uses_prior: bool = True

    @classmethod
    def default(cls, statistics: Statistics) -> "Head":
        """The head before tuning, which a textbook model keeps."""
        weights = {name: f.default_weights() for name, f in statistics.families.items()}
        return cls(weights, np.zeros(len(statistics.classes)))

    @property
    def flat(self) -> Floats:
        """A copy of all families' weights, end to end."""
        return np.concatenate([np.zeros(0), *self.weights.values()])

    def with_flat(self, weights: Floats, bias: Floats) -> "Head":
        ends = offsets_of(np.array([len(own) for own in self.weights.values()], int))[1:-1]
        by_family = dict(zip(self.weights, np.split(weights, ends), strict=False))
        return self._replace(weights=by_family, bias=bias)

    def relabelled(self, classes: Ints, n_classes: int) -> "Head":
        """With class k as classes[k], or without it if that is -1."""
        return self._replace(bias=reindexed(self.bias, 0, classes, n_classes))


class Pending(NamedTuple):
    """Rows that are counted, but not yet in the posterior."""

    evidence: Array
    y: Ints
    importance: Floats
    rows: int  # that these were sampled from


class Posterior(NamedTuple):
    """A Laplace approximation over the free terms' weights and then the biases, for updates.

    The head catches up with `mean` only every so many rows.
    """

    free: Array  # which terms go on learning
    mean: Floats
    curvature: Floats2  # of the log loss: what rows have added to the precision
    recent: Floats  # the classes of the last few rows
    anchor: Floats  # the centre of the trust region: an earlier `mean`
    anchor_weight: Floats  # of each class, then
    lag: int = 0  # rows learned since the head caught up
    pending: tuple[Pending, ...] = ()

    @classmethod
    def at(
        cls, head: Head, free: Array, class_weight: Floats, curvature: Floats2 | None = None
    ) -> "Posterior":
        mean = np.concatenate([head.flat[free], head.bias[: biases(len(head.bias))]])
        curvature = np.zeros((len(mean), len(mean))) if curvature is None else curvature
        return cls(free, mean, curvature, np.zeros(len(head.bias)), mean, class_weight)

    def relabelled(self, classes: Ints, n_classes: int) -> "Posterior":
        """With class k as classes[k]. Pending rows are dropped."""
        terms, size = len(self.free), len(self.free) + biases(n_classes)
        kept = np.where(classes >= 0, classes + terms, -1) if size > terms else classes * 0 - 1
        places = np.concatenate([np.arange(terms), kept[: len(self.mean) - terms]]).astype(np.int32)
        return self._replace(
            mean=reindexed(self.mean, 0, places, size),
            curvature=reindexed(reindexed(self.curvature, 0, places, size), 1, places, size),
            recent=reindexed(self.recent, 0, classes, n_classes),
            anchor=reindexed(self.anchor, 0, places, size),
            anchor_weight=reindexed(self.anchor_weight, 0, classes, n_classes),
            lag=self.lag - sum(some.rows for some in self.pending),
            pending=(),
        )


def biases(n_classes: int) -> int:
    """How many biases are fitted."""
    return n_classes if n_classes <= MOST_BIASES else 0
