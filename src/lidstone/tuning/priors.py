"""What the head's weights are believed to be before any row is seen."""

from collections.abc import Sequence

import numpy as np

from lidstone.families.family import Term
from lidstone.kernels.arrays import Floats
from lidstone.model.head import biases
from lidstone.tuning.newton import Prior

# A weight's variance is 1 around its default, unless it belongs to one column among several.
# Then the columns share that much, and each differs from the rest with this precision.
_COLUMN = {"exact": 9.0, "trend": 1.2}
_OTHER_COLUMN = 3.0
_FEW = 50  # texts in a class


def is_text(term: Term) -> bool:
    return " " in term.view


def stiffness(mix: Floats, rows: float, copies: float = 1.0) -> float:
    """The precision of text weights, given the classes' log shares and the rows for each text.

    With few texts in a class, leaving one out leaves a hole that the views could learn to spot.
    """
    in_a_class = rows / copies * (1 - np.exp(2 * mix).sum()) / max(len(mix) - 1, 1)
    return copies * max(_FEW / max(float(in_a_class), 0.1), 1.0)


def prior_for(terms: Sequence[Term], n_classes: int, text_precision: float = 1.0) -> Prior:
    """For these terms' weights, then the biases."""
    size = len(terms) + biases(n_classes)
    precision, mean, lowest = np.eye(size), np.zeros(size), np.full(size, -np.inf)
    mean[: len(terms)] = [term.default for term in terms]
    views = np.array([term.view for term in terms])
    for view in dict.fromkeys(views.tolist()):
        members = np.flatnonzero(views == view)
        term = terms[members[0]]
        if is_text(term):
            precision[members, members] = text_precision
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
