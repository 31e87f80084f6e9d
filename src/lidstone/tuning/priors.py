"""What the head's weights are believed to be before any row is seen."""

from collections.abc import Sequence

import numpy as np

from lidstone.families.family import Term
from lidstone.model.head import biases
from lidstone.tuning.newton import Prior

# Precisions: one over the variance of ...
_TEXT = 1.0  # a text view's weight around its default
_SHARED = 1.0  # the weight that all columns share in one view
_COLUMN = 5.0  # one column's weight around that
_INTERACTION = 1.0
_BIAS = 1.0


def is_text(term: Term) -> bool:
    return " " in term.view


def prior_for(terms: Sequence[Term], n_classes: int, copies: float = 1.0) -> Prior:
    """For these terms' weights, then the biases. Each text stands `copies` times in the rows."""
    size = len(terms) + biases(n_classes)
    precision, mean = _BIAS * np.eye(size), np.zeros(size)
    mean[: len(terms)] = [term.default for term in terms]
    lowest = np.full(size, -np.inf)
    views = np.array([term.view for term in terms])
    for view in dict.fromkeys(views.tolist()):
        members = np.flatnonzero(views == view)
        if is_text(terms[members[0]]):
            precision[members, members] = _TEXT * copies
            continue
        # Negative weights could read the label off the hole that leaving a row out makes.
        lowest[members] = 0
        if view == "interaction":
            precision[members, members] = _INTERACTION
        elif not terms[members[0]].column:  # already shared
            precision[members, members] = _SHARED
        else:
            precision[members, members] = _COLUMN
            if terms[members[0]].default:
                precision[np.ix_(members, members)] -= _COLUMN**2 / (
                    _SHARED + len(members) * _COLUMN
                )
    return Prior(mean, precision, np.zeros(size), lowest)
