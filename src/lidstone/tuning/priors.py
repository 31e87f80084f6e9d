"""What the head's weights are believed to be before any row is seen."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lidstone.families.terms import Term
from lidstone.kernels.arrays import Floats
from lidstone.model.head import biases
from lidstone.tuning.constants import FEW_TEXTS, TINY_CLASS
from lidstone.tuning.newton import Prior


class TextPrior(NamedTuple):
    """How far the rows can be trusted to set the weights of a text's views."""

    precision: float = 1.0
    cautious: bool = False

    @classmethod
    def of(cls, shares: Floats, rows: float) -> TextPrior:
        """Given the classes' shares of so many rows.

        With few texts in a class, leaving one out leaves a gap that the views could learn to
        spot. And views that cancel each other in the large classes do not in a tiny one, so a
        cautious head gives none of them a negative weight.
        """
        in_a_class = rows * (1 - (shares**2).sum()) / max(len(shares) - 1, 1)
        precision = max(FEW_TEXTS / max(float(in_a_class), 0.1), 1.0)
        return cls(precision, bool(shares.min() * rows < TINY_CLASS))


def prior_for(terms: Sequence[Term], n_classes: int, text: TextPrior) -> Prior:
    """For these terms' weights, then the biases: normal, of variance 1 unless a view says else."""
    size = len(terms) + biases(n_classes)
    precision, mean, lowest = np.eye(size), np.zeros(size), np.full(size, -np.inf)
    mean[: len(terms)] = [term.view.default for term in terms]
    by_view = defaultdict(list)
    for at, term in enumerate(terms):
        by_view[term.view].append(at)
    for view, members in by_view.items():
        shared = not terms[members[0]].column  # one weight that stands for many columns
        signed = {
            "never": False,
            "with two classes": n_classes == 2 and not shared,
            "with enough rows": not text.cautious,
            "always": True,
        }
        lowest[members] = -np.inf if signed[view.negative] else 0
        if view.own_weight:
            precision[members, members] = text.precision
        elif view.pooling and not shared:
            precision[members, members] = own = view.pooling
            if view.default:  # the columns' common weight, of variance 1, is integrated out
                precision[np.ix_(members, members)] -= own**2 / (1 + len(members) * own)
    return Prior(mean, precision, np.zeros(size), lowest)
