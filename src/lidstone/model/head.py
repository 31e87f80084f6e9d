"""The head: the few numbers that tuning fits on top of the counts."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from lidstone.families.counts import reindexed
from lidstone.kernels.arrays import Floats, Ints, offsets_of
from lidstone.model.missing import MissingCells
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
    missing: MissingCells = MissingCells()

    @classmethod
    def default(cls, statistics: Statistics) -> Head:
        """The head before tuning, which a textbook model keeps."""
        weights = {name: f.default_weights() for name, f in statistics.families.items()}
        return cls(weights, np.zeros(len(statistics.classes)))

    @property
    def flat(self) -> Floats:
        """A copy of all families' weights, end to end."""
        return np.concatenate([np.zeros(0), *self.weights.values()])

    def with_flat(self, weights: Floats, bias: Floats) -> Head:
        ends = offsets_of(np.array([len(own) for own in self.weights.values()], int))[1:-1]
        by_family = dict(zip(self.weights, np.split(weights, ends), strict=False))
        return self._replace(weights=by_family, bias=bias)

    def relabelled(self, classes: Ints, n_classes: int) -> Head:
        """With class k as classes[k], or without it if that is -1."""
        return self._replace(bias=reindexed(self.bias, 0, classes, n_classes))


def biases(n_classes: int) -> int:
    """How many biases are fitted."""
    return n_classes if n_classes <= MOST_BIASES else 0
