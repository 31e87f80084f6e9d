"""With several labels: what the counts say of each label against the rows without it."""

from typing import Any

import numpy as np

from lidstone.columns.rows import Rows
from lidstone.families.text.corrections import ngram_sets
from lidstone.kernels.arrays import Floats, Floats2, Floats3
from lidstone.model.statistics import Statistics

_MOST_TERMS = 45  # past this, a table's columns share a weight for each view
_LEAST_REST = 0.02  # a smoothed view may leave less than nothing for the rows without a label
# Three more terms, and about what tuning finds for them: the best evidence for another label,
# since labels compete; a constant; and the label's usual log-odds, as rare ones differ.
_EXTRAS = (-1.0, -3.0, -1.0)
RIVAL, CONSTANTS = -3, slice(-2, None)


class LabelTerms:
    def __init__(self, statistics: Statistics, alpha: float) -> None:
        self.statistics, self.alpha = statistics, alpha
        terms = statistics.terms()
        if len(terms) > _MOST_TERMS:
            terms = [term if term.view.own_weight else term._replace(column="") for term in terms]
        numbers = {term: at for at, term in enumerate(dict.fromkeys(terms))}
        self.groups = np.array([numbers[term] for term in terms], int)
        defaults = np.array([term.view.default for term in numbers])
        # Each is scaled so that a weight of about 1 suits it, which is what the prior assumes.
        sizes = np.bincount(self.groups, minlength=len(defaults))
        self.scales = (np.minimum(defaults, 1) / np.sqrt(sizes))[self.groups]
        self._defaults = np.maximum(defaults, 1)
        weight = statistics.class_weight
        unit = next(iter(statistics.families.values())).unit
        self.shares = (weight[1:] + unit / 2) / (weight[:1] + unit)
        self.log_odds: Floats = np.log(self.shares) - np.log1p(-np.minimum(self.shares, 1 - 1e-9))

    @property
    def default_weights(self) -> Floats:
        """Lifts are never negative, so beside a text the extra terms must offset them."""
        return np.append(
            self._defaults, np.array(_EXTRAS) * bool(ngram_sets(self.statistics.families))
        )

    def of_family(self, family: Any, data: Any) -> Floats3:
        """By row, label and term."""
        evidence = family.evidence(data, self.alpha)
        lift: Floats3 = evidence[:, 1:] - evidence[:, :1]
        if family.views[0].own_weight:  # a text's are so already, and a vector's up to a factor
            return lift
        # P(cell | without the label) = (P(cell) - share × P(cell | label)) / (1 - share)
        share, lift = self.shares[:, None], np.clip(lift, -30, 30)
        rest = (1 - share * np.exp(lift)) / np.maximum(1 - share, 1e-9)
        return lift - np.log(np.maximum(rest, _LEAST_REST))

    def of(self, rows: Rows) -> Floats3:
        """By row and label, the terms that the head weighs."""
        families = self.statistics.families.values()
        parts = [self.of_family(family, family.read(rows)) for family in families]
        evidence, size = (
            np.concatenate(parts, axis=2) if parts[1:] else parts[0],
            len(self._defaults),
        )
        out = np.empty((*evidence.shape[:2], size + len(_EXTRAS)))
        if size == len(self.groups):
            np.multiply(evidence, self.scales, out=out[:, :, :size])
        else:
            members = np.eye(size)[self.groups] * self.scales[:, None]
            out[:, :, :size] = np.einsum("nlt,tg->nlg", evidence, members)
        out[:, :, RIVAL] = _rivals(np.einsum("nlt,t->nl", out[:, :, :size], self._defaults))
        out[:, :, CONSTANTS] = self.constants()
        return out

    def constants(self) -> Floats2:
        return np.stack([np.ones(len(self.shares)), self.log_odds / 2 + 2], axis=1)


def _rivals(scores: Floats2) -> Floats2:
    """For each label, the highest score among the others, squashed."""
    top = np.partition(np.pad(scores, [(0, 0), (2, 0)]), -2, axis=1)
    rivals: Floats2 = np.where(scores == top[:, -1:], top[:, -2:-1], top[:, -1:])
    return 3 * np.tanh(rivals / 12)
