"""What the head's weights are believed to be before any row is seen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lidstone.families.family import Term
from lidstone.kernels.arrays import Floats
from lidstone.model.head import biases
from lidstone.tuning.newton import Prior

# A weight's variance is 1 around its default, unless it belongs to one column among several.
# Then the columns share that much, and each differs from the rest with this precision.
_COLUMN = {"exact": 9.0, "trend": 1.2}
_OTHER_COLUMN = 3.0
_FEW, _TINY = 50, 10  # texts in a class


def is_text(term: Term) -> bool:
    return " " in term.view


class Doubt(NamedTuple):
    """How far the rows can be trusted to set the weights of a text's views."""

    precision: float = 1.0
    cautious: bool = False

    @classmethod
    def of(cls, shares: Floats, rows: float, copies: float = 1.0) -> "Doubt":
        """Given the classes' shares of so many rows, and the rows for each distinct text.

        With few texts in a class, leaving one out leaves a hole that the views could learn to
        spot. And views that cancel each other in the large classes do not in a tiny one, so a
        cautious head gives none of them a negative weight.
        """
        in_a_class = rows / copies * (1 - (shares**2).sum()) / max(len(shares) - 1, 1)
        precision = copies * max(_FEW / max(float(in_a_class), 0.1), 1.0)
        return cls(precision, bool(shares.min() * rows < _TINY))


def prior_for(terms: Sequence[Term], n_classes: int, doubt: Doubt) -> Prior:
    """For these terms' weights, then the biases."""
    size = len(terms) + biases(n_classes)
    precision, mean, lowest = np.eye(size), np.zeros(size), np.full(size, -np.inf)
    mean[: len(terms)] = [term.default for term in terms]
    views = np.array([term.view for term in terms])
    for view in dict.fromkeys(views.tolist()):
        members = np.flatnonzero(views == view)
        term = terms[members[0]]
        if is_text(term):
            precision[members, members] = doubt.precision
            lowest[members] = 0 if doubt.cautious and not view.endswith("early") else -np.inf
            continue
        # A negative weight could read the label off the hole that leaving a row out makes. A line
        # through two classes leaves the smallest hole, and needs the sign to cancel correlation.
        if not (view == "trend" and term.column and n_classes == 2):
            lowest[members] = 0
        if term.column and view != "interaction":
            precision[members, members] = own = _COLUMN.get(view, _OTHER_COLUMN)
            if term.default:
                precision[np.ix_(members, members)] -= own**2 / (1 + len(members) * own)
    return Prior(mean, precision, np.zeros(size), lowest)
