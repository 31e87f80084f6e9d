"""How far tuning has discounted each column, as one number."""

from collections import defaultdict

import numpy as np

from lidstone.columns.frames import FrameRows
from lidstone.insight.sample import sample_table
from lidstone.kernels.arrays import Floats
from lidstone.model.leave_out import evidence_of
from lidstone.model.model import Model

_CELLS = 4_000_000  # rows times classes times terms


def column_weights(model: Model) -> dict[str, float]:
    """The size of each column's evidence, where 1 is its size before tuning.

    Numbers and texts have several terms, whose weights may cancel. So their evidence is measured,
    on rows drawn from the model.
    """
    if model.label_head:
        return _shared_weights(model, model.label_head.shared)
    weights: dict[str, float] = {}
    n_classes, drawn = len(model.classes), None
    for name, family in model.statistics.primary.items():
        names = [column.name for column in family.columns]
        tuned = model.head.weights[name].reshape(len(names), -1)
        plain = family.default_weights().reshape(tuned.shape)
        if model.plan.is_matrix or np.array_equal(tuned, plain):
            ratios = np.ones(len(names))
        elif tuned.shape[1] == 1:
            ratios = (tuned / plain)[:, 0]
        else:
            size = min(max(_CELLS // (n_classes * len(model.head.flat)), 20), 1000)
            drawn = drawn or FrameRows(sample_table(model, size, None, 0)[0])
            alone = model.statistics.with_families({name: family})
            terms = evidence_of(alone, drawn, None, model.scorer.alpha, 1)
            terms = (terms - terms.mean(axis=1, keepdims=True)).reshape(-1, *tuned.shape)
            now, before = (np.linalg.norm((terms * w).sum(axis=2), axis=0) for w in (tuned, plain))
            ratios = now / np.where(before, before, np.inf)
        weights |= zip(names, ratios.tolist(), strict=True)
    return weights


def _shared_weights(model: Model, shared: Floats) -> dict[str, float]:
    """With several labels: the sum of a column's shared weights, over that before tuning."""
    terms, sums = model.label_scorer.terms, defaultdict[str, Floats](lambda: np.zeros(2))
    both = np.stack([shared, terms.default_weights], axis=1)[terms.groups]
    for term, weights in zip(model.statistics.terms(), both, strict=True):
        sums[term.column] += weights
    return {name: float(now / before) for name, (now, before) in sums.items()}
