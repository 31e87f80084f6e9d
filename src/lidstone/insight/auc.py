"""The area under the ROC curve of held-out scores, with an interval that respects groups."""

from typing import Any

import numpy as np

from lidstone.evaluation.clusters import Cells, Spread
from lidstone.evaluation.intervals import auc_interval
from lidstone.kernels.arrays import Array, Floats


def auc(scores: Floats, sought: Array, weights: Floats, groups: Array) -> dict[str, Any]:
    """`auc` and its 95% `interval`, as `evaluate` gives them."""
    ranks, side = np.unique(scores, return_inverse=True)[1], sought.astype(int)
    shares = weights / np.bincount(side, weights)[side]
    others, own = (np.bincount(ranks, shares * (side == k)) for k in (0, 1))
    area = float(np.clip(own @ (others.cumsum() - others / 2), 0, 1))
    cells = Cells(groups, side, side, scores, weights, 0 * weights, weights**2, weights)
    ends = auc_interval(area, Spread(cells, pooled=False, fixed_mix=False), 1)
    return {"auc": area, "interval": [float(end) for end in ends]}
